/// @file
/// The middle of a set of values, in linear time.
#pragma once

#include <algorithm>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The median of at least one value; of an even number, the upper of the middle two.
[[nodiscard]] inline double middle_value(Eigen::VectorXd values) {
  double* const middle = values.data() + values.size() / 2;
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

}  // namespace greyfit::detail
