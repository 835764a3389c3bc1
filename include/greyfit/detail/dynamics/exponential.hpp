/// @file
/// The exponential of a matrix.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// exp(m) - I by scaling and squaring. Leaving I out keeps the slow pole of a stiff system, which
/// Eigen's exp() rounds away. It keeps its storage, since a sweep takes thousands of small ones.
template <int Size = Eigen::Dynamic>
class ExponentialLessIdentity {
 public:
  using Square = Eigen::Matrix<double, Size, Size>;

  /// Of the series: 11 are exact but for rounding, and 4 good to a millionth.
  explicit ExponentialLessIdentity(int terms = 11) : terms_(terms) {}

  /// Valid until the next call.
  [[nodiscard]] const Square& operator()(const Square& m) {
    constexpr double small_enough = 1.0 / 64;  // A squared norm.
    int squarings = 0;
    for (small_ = m; small_.squaredNorm() > small_enough && m.allFinite(); ++squarings) {
      small_ *= 0.5;
    }
    sum_ = small_ * (1.0 / terms_);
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
  Square small_;
  Square sum_;
  Square product_;
};

}  // namespace greyfit::detail
