/// @file
/// Butterworth filters, run forwards and backwards so that nothing is delayed.
///
///     const Eigen::MatrixXd smooth = zero_phase({.cutoff_hz = 20}, columns, interval);
///
/// The two passes square the gain: at a frequency f it is 1 / (1 + r^(2 order)) for
/// a low-pass, with r = tan(pi f interval) / tan(pi cutoff interval), so 1/2 at
/// the cutoff. Each end is continued by its point reflection, which keeps a
/// straight line straight; curvature is wrong within about 2 / cutoff of an end.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/signal/signal_checks.hpp"

namespace greyfit {

/// The design of one pass of a filter.
struct Butterworth {
  int order = 4;           ///< From 1 to 16.
  double cutoff_hz = 0;    ///< Between 0 and half the sample rate.
  bool high_pass = false;  ///< Keeps what lies above the cutoff, not below.
};

namespace detail {

/// The samples over which the slowest pole decays to about 1e-9.
[[nodiscard]] Index settling_samples(const Butterworth& filter, double interval);

}  // namespace detail

/// Filters each column, whose rows are `interval` seconds apart.
/// @throws InvalidArgument if the design does not suit the rate, or a value is not finite.
[[nodiscard]] Eigen::MatrixXd zero_phase(const Butterworth& filter,
                                         const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                         double interval);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/filter-inl.hpp"
#endif
