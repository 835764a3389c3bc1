/// @file
/// The bodies of detail/numeric/scaled_svd.hpp.
#pragma once

#include <Eigen/SVD>
#include <algorithm>

#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Eigen::MatrixXd product(const Eigen::MatrixXd& left, const Eigen::MatrixXd& right) {
  return left.lazyProduct(right);
}

GREYFIT_INLINE ScaledSvd::ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales,
                                    double tolerance, double whole)
    : inverse_scales_((scales.array() > 0).select(scales.cwiseInverse(), 0.0)) {
  if (square.cols() == 0) {
    return;
  }
  const Eigen::MatrixXd scaled = square * inverse_scales_.asDiagonal();
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  constexpr int options = static_cast<int>(Eigen::NoQRPreconditioner) |
                          static_cast<int>(Eigen::ComputeFullU) | Eigen::ComputeFullV;
  const Eigen::JacobiSVD<Eigen::MatrixXd, options> svd(scaled);
#else
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
      scaled, Eigen::ComputeFullU | Eigen::ComputeFullV);
#endif
  values_ = svd.singularValues();
  left_ =
      svd.matrixU().leftCols((values_.array() > tolerance * std::max(values_[0], whole)).count());
  right_ = svd.matrixV();
}

GREYFIT_INLINE double ScaledSvd::condition_number() const {
  return rank() > 0 && rank() == right_.cols() ? values_[0] / values_[rank() - 1] : infinity;
}

GREYFIT_INLINE Eigen::MatrixXd ScaledSvd::null_space() const {
  return right_.rightCols(right_.cols() - rank());
}

GREYFIT_INLINE Eigen::MatrixXd ScaledSvd::inverse_root() const {
  return inverse_scales_.asDiagonal() * right_.leftCols(rank()) *
         values_.head(rank()).cwiseInverse().asDiagonal();
}

GREYFIT_INLINE Eigen::VectorXd ScaledSvd::step(const Eigen::VectorXd& residual,
                                               double radius) const {
  const Eigen::VectorXd along = left_.transpose() * residual;
  Eigen::VectorXd step(rank());
  DampingSearch search(radius);
  double squares = 0;
  double slope = 0;
  do {
    squares = slope = 0;
    for (Index k = 0; k < rank(); ++k) {
      const double curvature = values_[k] * values_[k] + search.damping();
      step[k] = -values_[k] * along[k] / curvature;
      squares += step[k] * step[k];
      slope += step[k] * step[k] / curvature;
    }
  } while (search.raise(squares, slope));
  return inverse_scales_.cwiseProduct(right_.leftCols(rank()) * step);
}

}  // namespace greyfit::detail
