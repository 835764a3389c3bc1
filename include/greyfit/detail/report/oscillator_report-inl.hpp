/// @file
/// The bodies of report/oscillator_report.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/report/fit_report.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/oscillator_report.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {
namespace detail {

[[nodiscard]] inline std::string with_sd(const Uncertain& derived) {
  return format_with_sd(derived.value, derived.sd);
}

[[nodiscard]] inline std::vector<std::string> resonance_lines(const Uncertain& frequency_hz,
                                                              const Uncertain& damping_ratio) {
  return {"natural frequency: " + with_sd(frequency_hz) + " Hz",
          "damping ratio: " + with_sd(damping_ratio)};
}

[[nodiscard]] inline bool changes_with_amplitude(const OscillatorEstimate& estimate) {
  const auto differ = [](const Uncertain& one, const Uncertain& other) {
    return std::abs(one.value - other.value) > 1e-6 * std::abs(one.value);
  };
  return !estimate.backbone.empty() &&
         (differ(estimate.backbone.front().frequency_hz, estimate.backbone.back().frequency_hz) ||
          differ(estimate.backbone.front().damping_ratio, estimate.backbone.back().damping_ratio));
}

[[nodiscard]] inline std::vector<std::string> headlines(const OscillatorEstimate& estimate,
                                                        const std::string& unit) {
  if (std::isnan(estimate.typical.frequency_hz.value)) {
    return {};
  }
  std::vector<std::string> lines =
      resonance_lines(estimate.typical.frequency_hz, estimate.typical.damping_ratio);
  lines.push_back(concat("at an amplitude of ", format_number(estimate.typical.amplitude, 3),
                         unit.empty() ? "" : " ", unit,
                         changes_with_amplitude(estimate)
                             ? "; both depend on it"
                             : "; the model is linear, so they hold at any"));
  return lines;
}

[[nodiscard]] inline std::vector<std::string> headlines(const ResonanceCurveEstimate& estimate,
                                                        const std::string& unit) {
  std::vector<std::string> lines =
      resonance_lines(estimate.natural_frequency_hz, estimate.damping_ratio);
  if (!estimate.backbone.empty()) {
    lines[0] += ", of small swings";
  }
  if (!std::isnan(estimate.at_amplitude)) {
    lines[1] += concat(", at an amplitude of ", format_number(estimate.at_amplitude, 3),
                       unit.empty() ? "" : " ", unit);
  }
  lines.push_back(concat(
      "the curve is taken for that of ",
      std::array{"a displacement", "a velocity",
                 "an acceleration"}[static_cast<int>(estimate.measured)],
      std::array{"", ", under a force that grows as the frequency squared, as from a moving base",
                 ", with that of a moving base in it"}[static_cast<int>(estimate.drive)]));
  return lines;
}

/// A fitted curve, dashed where its frequency falls, which is where it is unstable.
GREYFIT_LAZY inline void add_arc(Plot& plot, const Eigen::VectorXd& hz,
                                 const Eigen::VectorXd& values, int colour) {
  for (Index first = 0, last = 0; first + 1 < hz.size(); first = last) {
    const bool falls = hz[first + 1] < hz[first];
    do {
      ++last;
    } while (last + 1 < hz.size() && (hz[last + 1] < hz[last]) == falls);
    plot.line(hz.segment(first, last - first + 1), values.segment(first, last - first + 1),
              {.colour = colour, .dashed = falls});
  }
}

GREYFIT_LAZY [[nodiscard]] inline Plot curves_plot(const ResonanceCurveEstimate& estimate,
                                                   Eigen::VectorXd ResonanceCurve::* values,
                                                   const std::string& label) {
  Plot plot{.x = {.label = "frequency [Hz]"}, .y = {.label = label}};
  for (std::size_t k = 0; k < estimate.curves.size(); ++k) {
    const ResonanceCurve& curve = estimate.curves[k];
    const int colour = static_cast<int>(k % PlotStyle::black);
    if ((curve.*values).size() > 0) {
      add_arc(plot, estimate.models[k].frequency_hz, estimate.models[k].*values, colour);
      plot.points(curve.frequency_hz, curve.*values,
                  {.label = values == &ResonanceCurve::amplitude ? curve.name : "",
                   .colour = colour,
                   .width = 5});
    }
  }
  return plot;
}

/// Every `stride`th row of the backbone.
[[nodiscard]] inline Table backbone_table(const std::vector<EquivalentLinear>& backbone,
                                          const std::string& unit, std::size_t stride) {
  Table table{.header = {with_unit("amplitude", unit), "frequency [Hz]", "damping ratio"}};
  for (std::size_t row = 0; row < backbone.size(); row += stride) {
    const EquivalentLinear& at = backbone[row];
    table.rows.push_back(
        {format_number(at.amplitude, 3), with_sd(at.frequency_hz), with_sd(at.damping_ratio)});
  }
  return table;
}

GREYFIT_LAZY [[nodiscard]] inline std::string headed_summary(const Estimate& estimate,
                                                             const std::vector<std::string>& lines,
                                                             const std::string& table,
                                                             SummaryOptions options) {
  std::string text = options.verdict
                         ? verdict_text(estimate.verdict, estimate.reason, estimate.advice) + "\n"
                         : "";
  options.verdict = false;
  for (const std::string& line : lines) {
    text += printable(line) + "\n";
  }
  return concat(text, lines.empty() ? "" : "\n", table, table.empty() ? "" : "\n",
                summary(estimate, options));
}

GREYFIT_LAZY [[nodiscard]] inline Report headed_report(const Estimate& estimate,
                                                       const std::vector<std::string>& lines,
                                                       SummaryOptions options) {
  Report report("Oscillator");
  if (options.verdict) {
    report.add_verdict(estimate.verdict, estimate.reason, estimate.advice);
  }
  options.verdict = false;
  for (const std::string& line : lines) {
    report.text(line);
  }
  return report.heading("Parameters").add(estimate, options);
}

GREYFIT_LAZY [[nodiscard]] inline Plot against_amplitude(const OscillatorEstimate& estimate,
                                                         Uncertain EquivalentLinear::* fitted,
                                                         double MeasuredCycle::* measured,
                                                         const std::string& unit,
                                                         const std::string& label) {
  Eigen::MatrixXd model(std::ssize(estimate.backbone), 3);
  for (Index row = 0; const EquivalentLinear& at : estimate.backbone) {
    model.row(row++) << at.amplitude, (at.*fitted).value, 1.96 * (at.*fitted).sd;
  }
  Eigen::MatrixXd cycles(std::ssize(estimate.cycles), 2);
  for (Index row = 0; const MeasuredCycle& cycle : estimate.cycles) {
    cycles.row(row++) << cycle.amplitude, cycle.*measured;
  }
  Plot plot{.x = {.label = with_unit("amplitude", unit)}, .y = {.label = label}, .height = 190};
  plot.band(model.col(0), model.col(1) - model.col(2), model.col(1) + model.col(2), {.colour = 0});
  if (cycles.rows() > 0) {
    plot.points(cycles.col(0), cycles.col(1),
                {.label = "measured cycles", .colour = PlotStyle::grey});
  }
  return plot.line(model.col(0), model.col(1), {.label = "model, with its 95% band", .colour = 0});
}

}  // namespace detail

GREYFIT_LAZY std::string summary(const OscillatorEstimate& estimate,
                                 const SummaryOptions& options) {
  constexpr std::size_t stride = 4;
  const std::string table =
      detail::changes_with_amplitude(estimate)
          ? to_string(detail::backbone_table(estimate.backbone, options.output_unit, stride))
          : "";
  return detail::headed_summary(estimate, detail::headlines(estimate, options.output_unit), table,
                                options);
}

GREYFIT_LAZY std::string summary(const ResonanceCurveEstimate& estimate,
                                 const SummaryOptions& options) {
  constexpr std::size_t stride = 4;
  const std::string table =
      estimate.backbone.empty()
          ? ""
          : to_string(detail::backbone_table(estimate.backbone, options.output_unit, stride));
  return detail::headed_summary(estimate, detail::headlines(estimate, options.output_unit), table,
                                options);
}

GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const OscillatorEstimate& estimate) {
  return stream << summary(estimate);
}

GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream,
                                      const ResonanceCurveEstimate& estimate) {
  return stream << summary(estimate);
}

GREYFIT_LAZY Figure backbone_plot(const OscillatorEstimate& estimate, const std::string& unit) {
  if (estimate.backbone.empty()) {
    return {};
  }
  return {
      .plots = {
          detail::against_amplitude(estimate, &EquivalentLinear::frequency_hz,
                                    &MeasuredCycle::frequency_hz, unit, "natural frequency [Hz]"),
          detail::against_amplitude(estimate, &EquivalentLinear::damping_ratio,
                                    &MeasuredCycle::damping_ratio, unit, "damping ratio")}};
}

GREYFIT_LAZY Plot record_plot(const std::vector<Experiment>& records, Index record,
                              const OscillatorEstimate& estimate, const Labels& labels) {
  detail::require(
      records.size() == estimate.faults.size() && record >= 0 && record < std::ssize(records),
      "the estimate has no record ", record, " among these ", records.size());
  const Experiment& whole = records[record];
  const Labels names = detail::completed(labels, 1, "time [s]");
  Eigen::VectorXd left_out = whole.outputs.col(0);
  Eigen::VectorXd fitted = Eigen::VectorXd::Constant(whole.samples(), missing);
  Eigen::VectorXd model = fitted;
  for (const FittedSpan& span : estimate.spans) {
    if (span.record == record) {
      detail::require(span.first + span.samples <= whole.samples(),
                      "the estimate is of a longer record");
      fitted.segment(span.first, span.samples).swap(left_out.segment(span.first, span.samples));
      model.segment(span.first, span.samples) = span.predicted;
    }
  }
  const Eigen::VectorXd faulty =
      (estimate.faults[record].weights(whole.samples()).array() == 0).select(fitted, missing);
  Plot plot{
      .title = "What was fitted", .x = {.label = names.axis}, .y = {.label = names.outputs[0]}};
  if (!left_out.array().isNaN().all()) {
    detail::add_samples(plot, whole.axis, left_out, {.label = "left out", .colour = 1});
  }
  if (!fitted.array().isNaN().all()) {
    detail::add_samples(plot, whole.axis, fitted,
                        {.label = "fitted", .colour = PlotStyle::grey, .width = 3});
    plot.line(whole.axis, model, {.label = "model", .colour = 0, .width = 1});
  }
  if (!faulty.array().isNaN().all()) {
    plot.points(whole.axis, faulty, {.label = "sensor's faults", .colour = 3, .width = 4});
  }
  return plot;
}

GREYFIT_LAZY Report oscillator_report(const std::vector<Experiment>& records,
                                      const OscillatorEstimate& estimate, const Labels& labels,
                                      const SummaryOptions& options) {
  const Labels names = detail::completed(labels, 1, "time [s]");
  const std::vector<Experiment> runs = fitted_runs(records, estimate);
  Report report =
      detail::headed_report(estimate, detail::headlines(estimate, options.output_unit), options);
  for (Index record = 0; record < std::ssize(records); ++record) {
    report.heading("Record: " + detail::label_of(records[record], record))
        .add(record_plot(records, record, estimate, labels));
  }
  if (!estimate.backbone.empty()) {
    report.heading("Frequency and damping against amplitude")
        .add(backbone_plot(estimate, options.output_unit));
    if (detail::changes_with_amplitude(estimate)) {
      report.add(detail::backbone_table(estimate.backbone, options.output_unit, 1));
    }
  }
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const Experiment& run = runs[k];
    Eigen::VectorXd measured = run.outputs.col(0);
    if (run.weights.size() > 0) {
      measured = (run.weights.col(0).array() > 0).select(measured, missing);
    }
    const Eigen::VectorXd residuals = estimate.spans[k].predicted - measured;
    detail::add_comparison(report.heading("Fit to " + run.name), run.axis, measured,
                           estimate.spans[k].predicted, names);
    report
        .add(residual_plot(run.axis, residuals,
                           {names.axis, {with_unit("model - measured", options.output_unit)}}))
        .add(autocorrelation_plot(residuals));
  }
  return report;
}

GREYFIT_LAZY Report oscillator_report(const ResonanceCurveEstimate& estimate,
                                      const std::string& amplitude, const SummaryOptions& options) {
  Figure figure{.plots = {detail::curves_plot(estimate, &ResonanceCurve::amplitude, amplitude),
                          detail::curves_plot(estimate, &ResonanceCurve::phase, "phase [rad]")}};
  if (figure.plots[1].series.empty()) {
    figure.plots.pop_back();
  }
  Eigen::MatrixXd backbone(std::ssize(estimate.backbone), 2);
  for (Index row = 0; const EquivalentLinear& at : estimate.backbone) {
    backbone.row(row++) << at.frequency_hz.value, at.amplitude;
  }
  if (backbone.rows() > 0) {
    figure.plots[0].line(backbone.col(0), backbone.col(1),
                         {.label = "backbone", .colour = PlotStyle::black, .width = 0.8});
  }
  return detail::headed_report(estimate, detail::headlines(estimate, options.output_unit), options)
      .heading("Resonance curve")
      .text("The lines are the model, dashed where it is unstable.")
      .add(figure);
}

GREYFIT_LAZY Figure crossing_plot(const RunCrossings& run) {
  const auto plot_of = [&](const Eigen::VectorXd& values, double zero, const std::string& label) {
    Plot plot{.x = {.label = "time [s]"}, .y = {.label = label}, .height = 150};
    return plot.horizontal_line(0, {.colour = PlotStyle::grey})
        .line(run.time, values, {.colour = 0})
        .points(Eigen::VectorXd::Constant(1, zero), Eigen::VectorXd::Zero(1),
                {.label = "the zero at " + format_number(zero, 7) + " s", .colour = 3, .width = 8});
  };
  return {.plots = {plot_of(run.force, run.used.force_zero_time, "J"),
                    plot_of(run.acceleration, run.used.acceleration_zero_time, "acceleration")}};
}

}  // namespace greyfit
