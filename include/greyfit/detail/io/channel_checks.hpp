/// @file
/// Refuses channels that no fit can use, by the line of the file.
#pragma once

#include <cmath>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/column_names.hpp"
#include "greyfit/detail/io/numbers.hpp"

namespace greyfit::detail::reading {

/// No measurement is this large, and the sums of squares and cubes in a fit would overflow.
inline constexpr double largest_measurement = 1e100;

inline void require_plausible(const Record& record, const Channel& channel) {
  for (const Eigen::VectorXd* part : {&channel.values, &channel.imaginary}) {
    for (Index row = 0; row < part->size(); ++row) {
      if (std::abs((*part)[row]) > largest_measurement) {
        fail(place_of(record, row), ": ", (*part)[row], " in column '", channel.name,
             "' is too large for a measurement; correct or empty the cell");
      }
    }
  }
}

GREYFIT_LAZY inline void require_numbers(const Record& record, const Channel& channel) {
  if (!channel.labels.empty()) {
    fail(record.name, ": column '", channel.name, "' holds text such as ",
         excerpt(channel.labels.front()), ", not numbers",
         starts_with_number(channel.labels.front())
             ? "; put one unit in the heading, and plain numbers in the cells"
             : "");
  }
  require(!channel.values.array().isNaN().all(), record.name, ": column '", channel.name,
          "' has no values");
  require_plausible(record, channel);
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
