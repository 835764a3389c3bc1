/// @file
/// Plots of Sobol indices and of Monte Carlo predictions.
#pragma once

#include <string>
#include <vector>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/analysis/sobol.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {

/// Each parameter's first-order and total index, with their 95% intervals.
[[nodiscard]] inline Plot sobol_plot(const Sensitivity& sensitivity) {
  std::vector<std::string> names;
  Eigen::MatrixXd table(std::ssize(sensitivity.indices), 6);
  for (const SobolIndex& index : sensitivity.indices) {
    table.row(std::ssize(names)) << index.first_order, index.first_order_interval.lower,
        index.first_order_interval.upper, index.total, index.total_interval.lower,
        index.total_interval.upper;
    names.push_back(index.name);
  }
  Plot plot{.title = "Sobol indices", .y = {.label = "share of the variance"}};
  plot.bars(names, table.col(0), {.label = "first order"}, table.col(1), table.col(2));
  plot.bars(names, table.col(3), {.label = "total"}, table.col(4), table.col(5));
  return plot;
}

/// Adds the envelope, the central band and the median of one output, counted from 0, to a plot:
/// to a BodePlot's `magnitude`, say.
/// @throws InvalidArgument if there is no such output, or not a row for each point of the axis.
inline void add_envelope(Plot& plot, const Eigen::VectorXd& axis, const Prediction& prediction,
                         Index output = 0) {
  const auto column = [&](const Eigen::MatrixXd& all) -> Eigen::VectorXd {
    detail::require(output >= 0 && output < all.cols(), "the prediction has ", all.cols(),
                    " outputs, so there is no output ", output, ", counting from 0");
    return all.col(output);
  };
  plot.band(axis, column(prediction.envelope.lower), column(prediction.envelope.upper),
            {.label = "envelope", .colour = 5});
  plot.band(axis, column(prediction.band.lower), column(prediction.band.upper),
            {.label = "central band", .colour = 0});
  plot.line(axis, column(prediction.median), {.label = "median", .colour = 0});
}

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
