/// @file
/// The bodies of report/modal_plots.hpp.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/report/digits.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/modal_plots.hpp"

namespace greyfit {
namespace detail {

/// More curves than colours cannot be told apart.
inline constexpr std::size_t most_modal_curves = 8;

/// In dB, on the lines of the first response.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd summed_response(
    const std::vector<MeasuredFrf>& responses) {
  const Eigen::VectorXd& axis = responses.front().frequency_hz;
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(axis.size());
  for (const MeasuredFrf& response : responses) {
    const Eigen::VectorXd& hz = response.frequency_hz;
    const double typical = middle_value(response.values.cwiseAbs2());
    for (Index line = 0, own = 0; line < axis.size(); ++line) {
      while (own + 1 < hz.size() && hz[own] + hz[own + 1] < 2 * axis[line]) {
        ++own;
      }
      sum[line] += std::norm(response.values[own]) / typical;
    }
  }
  return 10 * (sum / static_cast<double>(responses.size())).log10();
}

GREYFIT_LAZY inline void mark_modes(Plot& plot, const std::vector<Mode>& modes) {
  for (std::size_t m = 0; m < modes.size(); ++m) {
    plot.vertical_line(modes[m].frequency_hz,
                       {.label = m == 0 ? "mode" : "", .colour = 1, .width = 1});
  }
}

}  // namespace detail

GREYFIT_INLINE Table mode_table(const std::vector<Mode>& modes) {
  Table table{.header = {"mode", "frequency [Hz]", "damping [%]"}};
  const bool any_doubtful = std::ranges::any_of(modes, &Mode::doubtful);
  table.header.resize(any_doubtful ? 4 : 3, "note");
  for (const Mode& mode : modes) {
    table.rows.push_back({std::to_string(table.rows.size() + 1),
                          format_with_sd(mode.frequency_hz, mode.frequency_sd_hz),
                          format_with_sd(100 * mode.damping_ratio, 100 * mode.damping_sd)});
    if (any_doubtful) {
      table.rows.back().emplace_back(mode.doubtful ? "doubtful" : "");
    }
  }
  return table;
}

GREYFIT_LAZY Table mac_table(const std::vector<Mode>& modes) {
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

GREYFIT_LAZY Figure shape_plots(const std::vector<Mode>& modes) {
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
    plot.horizontal_line(0, {.colour = PlotStyle::grey}).line(numbers, shape, {.colour = 0});
    if (mode.shape_sd.size() == shape.size() && shape.size() > 0) {
      const Eigen::VectorXd reach = 2 * mode.shape_sd / mode.shape.cwiseAbs().maxCoeff();
      plot.error_bars(numbers, shape, shape - reach, shape + reach, {.colour = 0});
    } else {
      plot.points(numbers, shape, {.colour = 0});
    }
    figure.plots.push_back(std::move(plot));
  }
  return figure;
}

GREYFIT_LAZY Figure synthesis_plot(const FrequencyResponse& measured,
                                   const FittedResponse& fitted) {
  const ComplexExperiment lines = measured.experiment().segment(fitted.band_hz);
  BodePlot bode(detail::concat(fitted.name, ", FRAC ", detail::with_decimals(fitted.frac, 3)),
                measured.unit.empty() ? "magnitude" : "magnitude [" + measured.unit + "]");
  return bode.points(lines.axis, lines.outputs, {.label = "measured", .colour = PlotStyle::grey})
      .line(lines.axis, fitted.synthesise(lines.axis), {.label = "synthesised", .colour = 0})
      .figure();
}

GREYFIT_LAZY Plot stabilisation_plot(const std::vector<StabilisationPole>& poles,
                                     const ModalEstimate& fit) {
  Plot plot{.title = "Stabilisation diagram",
            .x = {.label = "frequency [Hz]"},
            .y = {.label = "pole pairs"},
            .height = 300};
  if (!fit.measured.empty() && !poles.empty()) {
    const Eigen::ArrayXd level = detail::summed_response(fit.measured);
    const auto top =
        static_cast<double>(std::ranges::max(poles, {}, &StabilisationPole::order).order);
    plot.line(fit.measured.front().frequency_hz,
              top * (level - level.minCoeff()) / (level.maxCoeff() - level.minCoeff()),
              {.label = "summed response, in dB", .colour = PlotStyle::black, .width = 1});
  }
  detail::mark_modes(plot, fit.modes);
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

GREYFIT_LAZY Plot summed_response_plot(const ModalEstimate& fit) {
  detail::require(!fit.measured.empty(), "the fit holds no measured lines");
  Plot plot{
      .title = "Summed response", .x = {.label = "frequency [Hz]"}, .y = {.label = "power [dB]"}};
  plot.line(fit.measured.front().frequency_hz, detail::summed_response(fit.measured),
            {.colour = 0, .width = 1});
  detail::mark_modes(plot, fit.modes);
  return plot;
}

GREYFIT_LAZY Plot coherence_plot(const std::vector<MeasuredFrf>& responses) {
  Plot plot{.title = "Coherence",
            .x = {.label = "frequency [Hz]"},
            .y = {.range = {0, 1.05}},
            .height = 150};
  for (const MeasuredFrf& response : responses) {
    if (response.coherence.array().isFinite().any() &&
        plot.series.size() < detail::most_modal_curves) {
      plot.line(response.frequency_hz, response.coherence, {.label = response.name, .width = 1});
    }
  }
  return plot;
}

GREYFIT_LAZY Plot force_spectrum_plot(const std::vector<ModalRecord>& records) {
  Plot plot{.title = "Spectrum of the force",
            .x = {.label = "frequency [Hz]"},
            .y = {.label = "amplitude in 1 Hz", .log = true},
            .height = 150};
  for (const ModalRecord& record : records) {
    detail::check_modal_record(record);
    const Experiment& run = record.runs.front();
    for (Index k = 0; k < run.inputs.cols() && plot.series.size() < detail::most_modal_curves;
         ++k) {
      const Welch whole{.segment_length = run.samples(), .window = Window::rectangular};
      const CrossSpectra spectra =
          cross_spectra(run.inputs.col(k), run.inputs.col(k), detail::even_interval(run.axis),
                        detail::is_hammer_test(record) ? whole : Welch{});
      const Index lines = spectra.frequency_hz.size() - 1;
      plot.line(
          spectra.frequency_hz.tail(lines), spectra.input_power.tail(lines).cwiseSqrt(),
          {.label = record.inputs.empty() ? run.name : run.name + ", " + record.inputs[k].name,
           .width = 1});
    }
  }
  return plot;
}

}  // namespace greyfit
