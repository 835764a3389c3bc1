/// @file
/// The bodies of report/dynamics_report.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <string>
#include <vector>

#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/dynamics_report.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {
namespace detail::dynamics {

/// Nothing where there are no error bars.
GREYFIT_LAZY inline void add_band(Plot& plot, const Eigen::VectorXd& axis,
                                  const Eigen::VectorXd& value, const Eigen::VectorXd& sd) {
  if ((sd.array() > 0).any()) {
    plot.band(axis, value - 1.96 * sd, value + 1.96 * sd, {.colour = 0});
  }
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd column_of(std::span<const SteadyPoint> points,
                                                            double SteadyPoint::* member) {
  Eigen::VectorXd values(std::ssize(points));
  std::ranges::transform(points, values.begin(),
                         [&](const SteadyPoint& point) { return point.*member; });
  return values;
}

/// A line for each run of points that are alike in stability, joined to the next on its branch.
GREYFIT_LAZY inline void add_branches(Plot& plot, const std::vector<SteadyPoint>& points,
                                      double SteadyPoint::* value, double SteadyPoint::* sd,
                                      bool legend) {
  std::vector<std::string> labels{legend ? "unstable" : "", legend ? "stable" : ""};
  for (auto first = points.begin(); first != points.end();) {
    const auto end = std::find_if(first, points.end(), [&](const SteadyPoint& point) {
      return point.stable != first->stable || point.branch != first->branch;
    });
    // The band leaves out a point next to a fold, whose error bar has no limit.
    const std::span run(first == points.begin() ? first : first + 1,
                        end == points.end() || end - first < 2 ? end : end - 1);
    const std::span joined(first,
                           end != points.end() && end->branch == first->branch ? end + 1 : end);
    if (first->stable) {
      add_band(plot, column_of(run, &SteadyPoint::frequency_hz), column_of(run, value),
               column_of(run, sd));
    }
    std::string& label = labels[first->stable ? 1 : 0];
    plot.line(column_of(joined, &SteadyPoint::frequency_hz), column_of(joined, value),
              {.label = label, .colour = 0, .dashed = !first->stable});
    label.clear();
    first = end;
  }
}

}  // namespace detail::dynamics

GREYFIT_LAZY Figure forecast_plot(const Experiment& experiment, const Forecast& forecast,
                                  const Labels& labels) {
  const Labels names = detail::completed(labels, forecast.value.cols(), "time [s]");
  Figure figure;
  for (Index k = 0; k < forecast.value.cols(); ++k) {
    Plot plot{.x = {.label = names.axis}, .y = {.label = names.outputs[k]}};
    if (k < experiment.outputs.cols() && !experiment.outputs.col(k).array().isNaN().all()) {
      detail::add_measured(plot, experiment.axis, experiment.outputs.col(k));
    }
    if ((forecast.sd.col(k).array() > 0).any()) {
      plot.band(experiment.axis, forecast.band.lower.col(k), forecast.band.upper.col(k),
                {.label = "95% band", .colour = 0});
    }
    figure.plots.push_back(
        plot.line(experiment.axis, forecast.value.col(k), {.label = "model", .colour = 0}));
  }
  return figure;
}

GREYFIT_INLINE Table pole_table(const LinearForm& form) {
  const auto text = [](const Uncertain& number) {
    return std::isfinite(number.value) ? format_with_sd(number.value, number.sd) : "";
  };
  Table table{.header = {"pole [1/s]", "imaginary [1/s]", "time constant [s]", "frequency [Hz]",
                         "damping ratio"}};
  for (const UncertainPole& pole : form.poles) {
    if (pole.imaginary.value > 0) {
      table.rows.push_back({text(pole.real), text(pole.imaginary), text(pole.time_constant),
                            text(pole.frequency_hz), text(pole.damping_ratio)});
    } else if (pole.imaginary.value == 0) {
      table.rows.push_back({text(pole.real), "0", text(pole.time_constant)});
    }
  }
  if (std::ranges::all_of(table.rows, [](const auto& row) { return row.size() == 3; })) {
    table.header.resize(3);
  }
  return table;
}

GREYFIT_LAZY Figure bode_plot(const LinearForm& form, Index output, Index input,
                              const std::string& title) {
  constexpr double degrees = 180 / std::numbers::pi;
  detail::require(output >= 0 && output < std::ssize(form.responses) && input >= 0 &&
                      input < std::ssize(form.responses[output]),
                  "the linear form has no output ", output, " with an input ", input);
  const LinearResponse& response = form.responses[output][input];
  BodePlot bode(title);
  bode.magnitude.x.log = true;
  detail::dynamics::add_band(bode.magnitude, form.frequency_hz, response.magnitude,
                             response.magnitude_sd);
  detail::dynamics::add_band(bode.phase, form.frequency_hz, degrees * response.phase,
                             degrees * response.phase_sd);
  bode.magnitude.line(form.frequency_hz, response.magnitude, {.colour = 0});
  bode.phase.line(form.frequency_hz, degrees * response.phase, {.colour = 0});
  return bode.figure();
}

GREYFIT_LAZY Figure forced_response_plot(const ForcedResponse& curve,
                                         const std::string& amplitude) {
  using detail::dynamics::column_of;
  Plot above{.x = {.numbers = false}, .y = {.label = amplitude}, .height = 280};
  Plot below{.x = {.label = "frequency [Hz]"}, .y = {.label = "phase [rad]"}, .height = 150};
  detail::dynamics::add_branches(above, curve.points, &SteadyPoint::amplitude,
                                 &SteadyPoint::amplitude_sd, true);
  detail::dynamics::add_branches(below, curve.points, &SteadyPoint::phase, &SteadyPoint::phase_sd,
                                 false);
  if (!curve.backbone.empty()) {
    above.line(column_of(curve.backbone, &SteadyPoint::frequency_hz),
               column_of(curve.backbone, &SteadyPoint::amplitude),
               {.label = "backbone", .colour = PlotStyle::black, .width = 0.8});
  }
  if (!curve.folds.empty()) {
    above.points(column_of(curve.folds, &SteadyPoint::frequency_hz),
                 column_of(curve.folds, &SteadyPoint::amplitude),
                 {.label = "folds", .colour = 3, .width = 7});
  }
  if (const Eigen::VectorXd hz = column_of(curve.points, &SteadyPoint::frequency_hz);
      hz.size() > 1) {
    above.x.range = below.x.range = {hz.minCoeff(), hz.maxCoeff()};
  }
  return {.plots = {above, below}};
}

}  // namespace greyfit
