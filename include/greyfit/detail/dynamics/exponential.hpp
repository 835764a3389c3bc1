/// @file
/// The exponential of a matrix.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// exp(m) - I by scaling and squaring. Leaving I out keeps the slow pole of a stiff system, which
/// Eigen's exp() rounds away. It keeps its storage, since a sweep takes thousands of small ones.
class ExponentialLessIdentity {
 public:
  /// Of the series: 11 are exact but for rounding, and 4 good to a millionth.
  explicit ExponentialLessIdentity(int terms = 11) : terms_(terms) {}

  /// Valid until the next call.
  [[nodiscard]] const Eigen::MatrixXd& operator()(const Eigen::MatrixXd& m) {
    const double norm = m.norm();
    const int squarings = std::isnormal(norm) ? std::max(0, std::ilogb(norm) + 4) : 0;
    small_ = std::ldexp(1.0, -squarings) * m;
    sum_ = small_ / terms_;
    for (int term = terms_ - 1; term > 0; --term) {
      product_.noalias() = small_ * sum_;
      sum_ = (product_ + small_) * (1.0 / term);
    }
    for (int i = 0; i < squarings; ++i) {
      product_.noalias() = sum_ * sum_;
      sum_ = 2 * sum_ + product_;
    }
    return sum_;
  }

 private:
  int terms_;
  Eigen::MatrixXd small_;
  Eigen::MatrixXd sum_;
  Eigen::MatrixXd product_;
};

}  // namespace greyfit::detail
