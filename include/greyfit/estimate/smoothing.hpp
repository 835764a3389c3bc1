/// @file
/// What a Kalman filter says of a whole record: its likelihood, the states, and predictions.
///
///     const FilterValues values = filter_values(model, fit);
///     const Smoothed motion = smooth_states(model, values, run);
///     const NormalBand ahead = forecast(model, values, run, 10);
///
/// Times may be uneven, outputs may be missing, and weights divide the measurement noise. The bands
/// take the values as exact. Unless the model sets `steps_per_sample`, the steps are chosen.
/// Each function throws InvalidArgument if the values or the experiment do not suit the model, and
/// EvaluationError if the filter blows up.
#pragma once

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit {

/// Normal distributions, with a row for each sample. 95% lie within 1.96 sds of the mean.
struct NormalBand {
  Eigen::MatrixXd mean{};  ///< A column for each state or output.
  Eigen::MatrixXd sd{};    ///< Likewise.
};

/// The motion at each sample, given the samples before and after it.
struct Smoothed {
  NormalBand states{};   ///< Also those that no sensor reads.
  NormalBand outputs{};  ///< Without the measurement noise, and also where they are missing.
};

namespace detail {

GREYFIT_LAZY [[nodiscard]] double filter_likelihood(const ErasedOdeModel& model,
                                                    const FilterValues& values,
                                                    const Experiment& experiment);

GREYFIT_LAZY [[nodiscard]] Smoothed smooth_record(const ErasedOdeModel& model,
                                                  const FilterValues& values,
                                                  const Experiment& experiment);

GREYFIT_LAZY [[nodiscard]] NormalBand forecast_record(const ErasedOdeModel& model,
                                                      const FilterValues& values,
                                                      const Experiment& experiment, Index horizon);

}  // namespace detail

/// The log of the probability density of an experiment's outputs; exact for a linear system.
template <detail::Filterable M>
[[nodiscard]] double filter_log_likelihood(const M& model, const FilterValues& values,
                                           const Experiment& experiment) {
  return detail::filter_likelihood(detail::erase_type(model), values, experiment);
}

/// The states and outputs that an experiment's measurements imply.
template <detail::Filterable M>
[[nodiscard]] Smoothed smooth_states(const M& model, const FilterValues& values,
                                     const Experiment& experiment) {
  return detail::smooth_record(detail::erase_type(model), values, experiment);
}

/// Each measurement as it is predicted from those `horizon` or more samples before it, with the
/// measurement noise in its band. The first `horizon` rows are NaN. To look beyond the end of a
/// record, add rows whose outputs are missing. The work is `horizon` times that of a filter.
/// @throws InvalidArgument also unless the horizon is at least 1 and less than the samples.
template <detail::Filterable M>
[[nodiscard]] NormalBand forecast(const M& model, const FilterValues& values,
                                  const Experiment& experiment, Index horizon = 1) {
  return detail::forecast_record(detail::erase_type(model), values, experiment, horizon);
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/smoothing-inl.hpp"
#endif
