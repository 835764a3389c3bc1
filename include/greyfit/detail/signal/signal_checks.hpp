/// @file
/// What filters, differences and resampling ask of their arguments.
#pragma once

#include <cmath>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit::detail {

inline void require_sample_interval(double interval) {
  require(interval > 0 && std::isfinite(interval), "the sample interval must be positive, not ",
          interval);
}

/// A recursive filter would spread one missing value over the whole signal.
inline void require_gapless(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                            std::string_view action) {
  for (Index column = 0; column < columns.cols(); ++column) {
    for (Index row = 0; row < columns.rows(); ++row) {
      if (!std::isfinite(columns(row, column))) {
        fail("cannot ", action, " a signal that is missing or infinite in row ", row + 1,
             "; fill the gap, or split the record there");
      }
    }
  }
}

}  // namespace greyfit::detail
