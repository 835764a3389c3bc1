/// @file
/// Plots of Sobol indices and of Monte Carlo predictions.
#pragma once

#include <concepts>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/analysis/sobol.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {

/// Each parameter's first-order and total index, with their 95% intervals.
GREYFIT_LAZY [[nodiscard]] Plot sobol_plot(const Sensitivity& sensitivity);

/// Adds the envelope, the central band and the median of one output, counted from 0, to a plot:
/// to a BodePlot's `magnitude`, say.
/// @throws InvalidArgument if there is no such output, or not a row for each point of the axis.
GREYFIT_LAZY void add_envelope(Plot& plot, const Eigen::VectorXd& axis,
                               const Prediction& prediction, Index output = 0);

/// One output's envelope with its measurement; of a complex output, the magnitude on a log scale.
/// @throws InvalidArgument as add_envelope() does, or if the labels do not fit.
template <Measurable Value>
[[nodiscard]] Plot envelope_plot(const BasicExperiment<Value>& experiment,
                                 const Prediction& prediction, const Labels& labels = {},
                                 Index output = 0) {
  constexpr bool real = std::same_as<Value, double>;
  Plot plot{.title = "Spread of the prediction", .y = {.log = !real}};
  if (output >= 0 && output < experiment.outputs.cols()) {
    if constexpr (real) {
      detail::add_measured(plot, experiment.axis, experiment.outputs.col(output));
    } else {
      detail::add_measured(plot, experiment.axis, experiment.outputs.col(output).cwiseAbs());
    }
  }
  add_envelope(plot, experiment.axis, prediction, output);
  const Labels names = detail::completed(labels, prediction.median.cols(), "axis");
  plot.x.label = names.axis;
  plot.y.label = names.outputs[output];
  return plot;
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/analysis_plots-inl.hpp"
#endif
