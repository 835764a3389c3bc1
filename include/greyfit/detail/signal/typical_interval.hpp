/// @file
/// The usual step of an axis that may have gaps.
#pragma once

#include <vector>

#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

/// The median interval, judged from up to a thousand of them; 0 if there is none.
GREYFIT_LAZY [[nodiscard]] inline double typical_interval(const Eigen::VectorXd& time) {
  std::vector<double> intervals;
  for (Index i = 1; i < time.size(); i += 1 + time.size() / 1000) {
    intervals.push_back(time[i] - time[i - 1]);
  }
  return intervals.empty() ? 0 : middle_value(as_vector(intervals));
}

}  // namespace greyfit::detail
