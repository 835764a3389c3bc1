/// @file
/// Central differences of evenly sampled signals. They delay nothing, and their
/// error falls with the square of the interval, at the ends too. They amplify
/// noise, so smooth a measured signal with zero_phase() first.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/signal/signal_checks.hpp"

namespace greyfit {

/// The slope of each column, per unit of `interval`.
/// @throws InvalidArgument if there are fewer than 3 rows, or the interval is not positive.
[[nodiscard]] inline Eigen::MatrixXd first_derivative(
    const Eigen::Ref<const Eigen::MatrixXd>& columns, double interval) {
  detail::require_sample_interval(interval);
  const Index last = columns.rows() - 1;
  detail::require(last >= 2, "a derivative needs at least 3 samples, not ", last + 1);
  Eigen::MatrixXd change(columns.rows(), columns.cols());
  change.middleRows(1, last - 1) = columns.bottomRows(last - 1) - columns.topRows(last - 1);
  change.row(0) = 4 * (columns.row(1) - columns.row(0)) - change.row(1);
  change.row(last) = 4 * (columns.row(last) - columns.row(last - 1)) - change.row(last - 1);
  change /= 2 * interval;
  return change;
}

/// The second derivative of each column, per unit of `interval` squared.
/// @throws InvalidArgument if there are fewer than 4 rows, or the interval is not positive.
[[nodiscard]] inline Eigen::MatrixXd second_derivative(
    const Eigen::Ref<const Eigen::MatrixXd>& columns, double interval) {
  detail::require_sample_interval(interval);
  const Index last = columns.rows() - 1;
  detail::require(last >= 3, "a second derivative needs at least 4 samples, not ", last + 1);
  const Eigen::MatrixXd steps = columns.bottomRows(last) - columns.topRows(last);
  Eigen::MatrixXd change(columns.rows(), columns.cols());
  change.middleRows(1, last - 1) = steps.bottomRows(last - 1) - steps.topRows(last - 1);
  change.row(0) = 2 * change.row(1) - change.row(2);
  change.row(last) = 2 * change.row(last - 1) - change.row(last - 2);
  change /= interval * interval;
  return change;
}

}  // namespace greyfit
