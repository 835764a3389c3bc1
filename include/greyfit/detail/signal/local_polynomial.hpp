/// @file
/// A polynomial fitted to a stretch of samples, for smoothing and for high derivatives.
#pragma once

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit::detail {

class LocalPolynomial {
 public:
  /// Least squares, with these factors on the residuals, if any. The samples must be finite,
  /// more than `degree`, and in order of time.
  GREYFIT_LAZY LocalPolynomial(const Eigen::Ref<const Eigen::VectorXd>& time,
                               const Eigen::Ref<const Eigen::VectorXd>& values, Index degree,
                               const Eigen::VectorXd& weights = {})
      : half_width_((time[time.size() - 1] - time[0]) / 2), centre_(time[0] + half_width_) {
    Eigen::MatrixXd rows(time.size(), degree + 2);
    for (Index i = 0; i < time.size(); ++i) {
      double power = weights.size() > 0 ? weights[i] : 1;
      rows(i, degree + 1) = power * values[i];
      for (Index k = 0; k <= degree; ++k) {
        rows(i, k) = power;
        power *= (time[i] - centre_) / half_width_;
      }
    }
    const Eigen::MatrixXd factor = triangular_factor(rows);
    coefficients_ = factor.col(degree + 1).head(degree + 1);
    for (Index k = degree; k >= 0; --k) {
      coefficients_[k] /= factor(k, k);
      coefficients_.head(k) -= double{coefficients_[k]} * factor.col(k).head(k);
    }
  }

  /// The derivative of this order at a time; order 0 is the value.
  [[nodiscard]] double operator()(double time, Index order = 0) const {
    const double x = (time - centre_) / half_width_;
    double sum = 0;
    for (Index k = coefficients_.size() - 1; k >= order; --k) {
      double coefficient = coefficients_[k];
      for (Index j = 0; j < order; ++j) {
        coefficient *= static_cast<double>(k - j) / half_width_;
      }
      sum = sum * x + coefficient;
    }
    return sum;
  }

 private:
  double half_width_;
  double centre_;
  Eigen::VectorXd coefficients_;
};

}  // namespace greyfit::detail
