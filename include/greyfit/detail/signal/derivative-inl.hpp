/// @file
/// The bodies of signal/derivative.hpp.
#pragma once

#include "greyfit/signal/derivative.hpp"

namespace greyfit {

GREYFIT_INLINE Eigen::MatrixXd first_derivative(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                                double interval) {
  detail::require_sample_interval(interval);
  const Index last = columns.rows() - 1;
  detail::require(last >= 2, "a derivative needs at least 3 samples, not ", last + 1);
  Eigen::MatrixXd change(columns.rows(), columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) {
    const auto slope = [&](Index from, Index to) {
      return (columns(to, k) - columns(from, k)) / (static_cast<double>(to - from) * interval);
    };
    for (Index i = 1; i < last; ++i) {
      change(i, k) = slope(i - 1, i + 1);
    }
    change(0, k) = 2 * slope(0, 1) - change(1, k);
    change(last, k) = 2 * slope(last - 1, last) - change(last - 1, k);
  }
  return change;
}

GREYFIT_INLINE Eigen::MatrixXd second_derivative(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                                 double interval) {
  detail::require_sample_interval(interval);
  const Index last = columns.rows() - 1;
  detail::require(last >= 3, "a second derivative needs at least 4 samples, not ", last + 1);
  Eigen::MatrixXd change(columns.rows(), columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) {
    for (Index i = 1; i < last; ++i) {
      change(i, k) = ((columns(i + 1, k) - columns(i, k)) - (columns(i, k) - columns(i - 1, k))) /
                     (interval * interval);
    }
    change(0, k) = 2 * change(1, k) - change(2, k);
    change(last, k) = 2 * change(last - 1, k) - change(last - 2, k);
  }
  return change;
}

}  // namespace greyfit
