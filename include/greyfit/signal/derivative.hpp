/// @file
/// Central differences of evenly sampled signals. They delay nothing, and their
/// error falls with the square of the interval, at the ends too. They amplify
/// noise, so smooth a measured signal with zero_phase() first.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/signal/signal_checks.hpp"

namespace greyfit {

/// The slope of each column, per unit of `interval`.
/// @throws InvalidArgument if there are fewer than 3 rows, or the interval is not positive.
[[nodiscard]] Eigen::MatrixXd first_derivative(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                               double interval);

/// The second derivative of each column, per unit of `interval` squared.
/// @throws InvalidArgument if there are fewer than 4 rows, or the interval is not positive.
[[nodiscard]] Eigen::MatrixXd second_derivative(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                                double interval);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/derivative-inl.hpp"
#endif
