/// @file
/// Refuses channels that no fit can use, by the line of the file.
#pragma once

#include <cmath>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/column_names.hpp"

namespace greyfit::detail::reading {

inline void require_numbers(const Record& record, const Channel& channel) {
  if (!channel.labels.empty()) {
    fail(record.name, ": column '", channel.name, "' holds text such as ",
         excerpt(channel.labels.front()), ", not numbers");
  }
  require(!channel.values.array().isNaN().all(), record.name, ": column '", channel.name,
          "' has no values");
}

inline void require_no_gaps(const Record& record, const Channel& channel, std::string_view what) {
  for (Index row = 0; row < channel.values.size(); ++row) {
    if (!std::isfinite(channel.values[row])) {
      fail(place_of(record, row), ": ", what, " '", channel.name,
           "' is missing; fill the cell or remove the row, since only outputs may have gaps");
    }
  }
}

}  // namespace greyfit::detail::reading
