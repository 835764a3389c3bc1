/// @file
/// Moving signals to other instants: even steps for jittered stamps, or a lower rate.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/signal/filter.hpp"

namespace greyfit {

/// The columns at `new_time`, from the cubic through the four nearest samples.
/// Neither axis need be even. A missing value makes its neighbourhood missing.
/// Nothing is filtered: to lower the rate, use decimate().
/// @throws InvalidArgument if `time` does not increase or match the rows, or if a
/// new instant lies outside it.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd resample(
    const Eigen::VectorXd& time, const Eigen::Ref<const Eigen::MatrixXd>& columns,
    const Eigen::VectorXd& new_time);

/// The experiment at steps of `interval` from its first instant.
/// @throws InvalidArgument as above, or if it has weights, which cannot be interpolated.
GREYFIT_LAZY [[nodiscard]] Experiment resample(const Experiment& experiment, double interval);

/// Rows 0, `factor`, 2 `factor`, ... of evenly sampled columns, after a zero-phase
/// low-pass of order 8 at 80% of the new Nyquist frequency.
/// @throws InvalidArgument if `factor` is not positive, or a value is not finite.
[[nodiscard]] Eigen::MatrixXd decimate(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                       Index factor);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/resample-inl.hpp"
#endif
