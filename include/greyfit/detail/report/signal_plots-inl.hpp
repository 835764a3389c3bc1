/// @file
/// The bodies of report/signal_plots.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/report/signal_plots.hpp"

namespace greyfit {

namespace detail {

[[nodiscard]] inline Plot labelled_plot(std::string title, const Labels& labels) {
  const Labels names = completed(labels, 1, "axis");
  return {.title = std::move(title), .x = {.label = names.axis}, .y = {.label = names.outputs[0]}};
}

GREYFIT_LAZY bool runs_one_way(const Eigen::VectorXd& axis) {
  return std::is_sorted(axis.begin(), axis.end()) ||
         std::is_sorted(axis.begin(), axis.end(), std::greater{});
}

GREYFIT_LAZY void add_samples(Plot& plot, const Eigen::VectorXd& axis,
                              const Eigen::VectorXd& values, const PlotStyle& style) {
  if (axis.size() > plot.width && runs_one_way(axis)) {
    plot.line(axis, values, style);
  } else {
    plot.points(axis, values, style);
  }
}

/// A line, unless the axis is in no order.
GREYFIT_LAZY inline void add_curve(Plot& plot, const Eigen::VectorXd& axis,
                                   const Eigen::VectorXd& values, const PlotStyle& style) {
  if (runs_one_way(axis)) {
    plot.line(axis, values, style);
  } else {
    plot.points(axis, values, style);
  }
}

GREYFIT_LAZY void add_measured(Plot& plot, const Eigen::VectorXd& axis,
                               const Eigen::VectorXd& values) {
  add_samples(plot, axis, values,
              {.label = "measured",
               .colour = PlotStyle::grey,
               .width = axis.size() > plot.width ? 3.0 : 0.0});
}

}  // namespace detail

GREYFIT_LAZY Plot prediction_plot(const Eigen::VectorXd& axis, const Eigen::VectorXd& measured,
                                  const Eigen::VectorXd& predicted, const Labels& labels) {
  Plot plot = detail::labelled_plot("Measurement and model", labels);
  detail::add_measured(plot, axis, measured);
  detail::add_curve(plot, axis, predicted, {.label = "model"});
  return plot;
}

GREYFIT_LAZY Plot residual_plot(const Eigen::VectorXd& axis, const Eigen::VectorXd& residuals,
                                const Labels& labels) {
  Plot plot = detail::labelled_plot("Residuals", labels);
  plot.height = 140;
  detail::add_samples(plot, axis, residuals, {.colour = 0});
  plot.horizontal_line(0, {.colour = PlotStyle::black});
  return plot;
}

GREYFIT_LAZY Plot autocorrelation_plot(const Eigen::VectorXd& residuals) {
  Plot plot{.title = "Autocorrelation of the residuals",
            .x = {.label = "lag [samples]"},
            .y = {.label = "correlation"},
            .height = 140};
  double count = 0;
  double sum = 0;
  for (const double value : residuals) {
    count += std::isfinite(value) ? 1 : 0;
    sum += std::isfinite(value) ? value : 0;
  }
  Eigen::VectorXd centred = residuals;
  for (double& value : centred) {
    value = std::isfinite(value) ? value - sum / count : 0;
  }
  const Index lags = std::min<Index>(100, residuals.size() / 4);
  const double power = centred.squaredNorm();
  Eigen::VectorXd lag(lags);
  Eigen::VectorXd correlation(lags);
  for (Index i = 0; i < lags; ++i) {
    lag[i] = static_cast<double>(i + 1);
    correlation[i] = std::inner_product(centred.data() + i + 1, centred.data() + centred.size(),
                                        centred.data(), 0.0) /
                     power;
  }
  const Eigen::VectorXd limit = Eigen::VectorXd::Constant(lags, 1.96 / std::sqrt(count));
  plot.band(lag, -limit, limit, {.label = "95% of white noise", .colour = PlotStyle::grey});
  plot.points(lag, correlation, {.width = 4});
  return plot;
}

GREYFIT_INLINE Plot phase_portrait(const Eigen::VectorXd& displacement,
                                   const Eigen::VectorXd& velocity,
                                   const std::string& displacement_label,
                                   const std::string& velocity_label) {
  Plot plot{.title = "Phase portrait",
            .x = {.label = displacement_label},
            .y = {.label = velocity_label},
            .width = 420,
            .height = 360};
  plot.line(displacement, velocity, {.width = 1});
  return plot;
}

GREYFIT_LAZY Plot zero_crossing_plot(const Eigen::VectorXd& time, const Eigen::VectorXd& values,
                                     const std::vector<Crossing>& crossings, const Labels& labels,
                                     double level) {
  Plot plot = detail::labelled_plot("Zero crossings", labels);
  plot.horizontal_line(level, {.colour = PlotStyle::grey}).line(time, values);
  Eigen::VectorXd times(std::ssize(crossings));
  std::ranges::transform(crossings, times.begin(), &Crossing::time);
  plot.points(times, Eigen::VectorXd::Constant(times.size(), level), {.label = "crossings"});
  return plot;
}

GREYFIT_LAZY Plot friction_plot(const Eigen::VectorXd& velocity, const Eigen::VectorXd& measured,
                                const std::function<double(double)>& force, const Labels& labels) {
  Plot plot = detail::labelled_plot("Friction", labels);
  plot.points(velocity, measured, {.label = "measured", .colour = PlotStyle::grey});
  Interval range{infinity, -infinity};
  for (const double value : velocity) {
    if (std::isfinite(value)) {
      range = {std::min(range.lower, value), std::max(range.upper, value)};
    }
  }
  if (range.lower < range.upper) {
    const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(1000, range.lower, range.upper);
    Eigen::VectorXd law(grid.size());
    std::transform(grid.begin(), grid.end(), law.begin(), force);
    plot.line(grid, law, {.label = "model", .width = 2});
  }
  return plot;
}

}  // namespace greyfit
