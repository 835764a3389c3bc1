/// @file
/// The bodies of detail/numeric/median.hpp.
#pragma once

#include <algorithm>

#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

GREYFIT_INLINE double middle_value(Eigen::VectorXd values) {
  double* const middle = values.data() + values.size() / 2;
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

}  // namespace greyfit::detail
