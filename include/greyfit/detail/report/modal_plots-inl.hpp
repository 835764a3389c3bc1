/// @file
/// The bodies of report/modal_plots.hpp.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/report/digits.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/modal_plots.hpp"

namespace greyfit {

GREYFIT_INLINE Table mode_table(const std::vector<Mode>& modes) {
  Table table{.header = {"mode", "frequency [Hz]", "damping [%]"}};
  for (const Mode& mode : modes) {
    table.rows.push_back({std::to_string(table.rows.size() + 1),
                          format_with_sd(mode.frequency_hz, mode.frequency_sd_hz),
                          format_with_sd(100 * mode.damping_ratio, 100 * mode.damping_sd)});
  }
  return table;
}

GREYFIT_INLINE Table mac_table(const std::vector<Mode>& modes) {
  const Eigen::MatrixXd values = mac(modes, modes);
  Table table{.header = {"MAC"}};
  for (Index row = 0; row < values.rows(); ++row) {
    table.header.push_back(std::to_string(row + 1));
    std::vector<std::string>& cells = table.rows.emplace_back(1, table.header.back());
    for (Index column = 0; column < values.cols(); ++column) {
      cells.push_back(detail::with_decimals(values(row, column), 2));
    }
  }
  return table;
}

GREYFIT_INLINE Figure shape_plots(const std::vector<Mode>& modes) {
  Figure figure{.columns = 3};
  for (const Mode& mode : modes) {
    const Eigen::VectorXd shape = real_shape(mode.shape);
    const Eigen::VectorXd numbers =
        Eigen::VectorXd::LinSpaced(shape.size(), 1, static_cast<double>(shape.size()));
    Plot plot{.title = detail::concat("Mode ", figure.plots.size() + 1, ", ",
                                      format_number(mode.frequency_hz), " Hz"),
              .x = {.label = "response", .step = 1},
              .y = {.range = {-1.1, 1.1}},
              .width = 240,
              .height = 130};
    plot.horizontal_line(0, {.colour = PlotStyle::grey})
        .line(numbers, shape, {.colour = 0})
        .points(numbers, shape, {.colour = 0});
    figure.plots.push_back(std::move(plot));
  }
  return figure;
}

GREYFIT_INLINE Figure synthesis_plot(const FrequencyResponse& measured,
                                     const FittedResponse& fitted) {
  const ComplexExperiment lines = measured.experiment().segment(fitted.band_hz);
  BodePlot bode(detail::concat(fitted.name, ", FRAC ", detail::with_decimals(fitted.frac, 3)),
                measured.unit.empty() ? "magnitude" : "magnitude [" + measured.unit + "]");
  return bode.points(lines.axis, lines.outputs, {.label = "measured", .colour = PlotStyle::grey})
      .line(lines.axis, fitted.synthesise(lines.axis), {.label = "synthesised", .colour = 0})
      .figure();
}

GREYFIT_INLINE Plot stabilisation_plot(const std::vector<StabilisationPole>& poles,
                                       const ModalEstimate& fit) {
  Plot plot{.title = "Stabilisation diagram",
            .x = {.label = "frequency [Hz]"},
            .y = {.label = "pole pairs"},
            .height = 300};
  for (std::size_t m = 0; m < fit.modes.size(); ++m) {
    plot.vertical_line(fit.modes[m].frequency_hz,
                       {.label = m == 0 ? "mode" : "", .colour = 1, .width = 1});
  }
  for (const bool stable : {false, true}) {
    std::vector<double> hz;
    std::vector<double> orders;
    for (const StabilisationPole& pole : poles) {
      if (pole.stable == stable) {
        hz.push_back(pole.frequency_hz);
        orders.push_back(static_cast<double>(pole.order));
      }
    }
    plot.points(detail::as_vector(hz), detail::as_vector(orders),
                {.label = stable ? "stable" : "moving",
                 .colour = stable ? 0 : PlotStyle::grey,
                 .width = stable ? 7.0 : 4.0});
  }
  return plot;
}

}  // namespace greyfit
