// The study as one HTML page.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/posterior_plots.hpp"
#include "study.hpp"

namespace study {
namespace {

using greyfit::Plot;
using greyfit::PlotStyle;
using View = Eigen::MatrixXd (*)(const Eigen::MatrixXcd&);

// The extremes of the curves measured within 2% of a load, interpolated at the grid's lines.
greyfit::Band measured_envelope(const Results& results, double load, View view) {
  const Eigen::VectorXd& hz = results.grid.frequency_hz;
  greyfit::Band band;
  band.lower = band.upper = Eigen::VectorXd::Constant(hz.size(), greyfit::missing);
  for (const Specimen& specimen : results.specimens) {
    for (const auto& [own_load, response] : specimen.curves) {
      const Eigen::VectorXd& own = response.frequency_hz;
      if (std::abs(own_load - load) > 0.02 * std::abs(load) || own.size() < 2) {
        continue;
      }
      const Eigen::MatrixXd values = view(response.values);
      for (Index i = 0; i < hz.size(); ++i) {
        const Index next = std::lower_bound(own.begin() + 1, own.end() - 1, hz[i]) - own.begin();
        const double place = (hz[i] - own[next - 1]) / (own[next] - own[next - 1]);
        if (place >= 0 && place <= 1) {
          const double value = std::lerp(values(next - 1), values(next), place);
          band.lower(i) = std::fmin(band.lower(i), value);
          band.upper(i) = std::fmax(band.upper(i), value);
        }
      }
    }
  }
  return band;
}

// One panel of the figure below. A `relative` one shows distances from the method's median.
Plot envelope_panel(const Outcome& outcome, const Results& results, Index load, bool phase,
                    bool relative) {
  const auto& [loads, hz] = results.grid;
  const greyfit::Prediction& prior = phase ? results.prior.phase : results.prior.magnitude;
  const greyfit::Prediction& own = phase ? outcome.bands.phase : outcome.bands.magnitude;
  const auto curve = [&](const Eigen::MatrixXd& values, Index column) {
    Eigen::VectorXd shown(values.rows());
    for (Index row = 0; row < shown.size(); ++row) {
      shown[row] = values(row, column) - (relative ? own.median(row, load) : 0);
    }
    return shown;
  };
  Plot plot{.height = phase ? 110 : 170};
  const auto shade = [&](const greyfit::Band& band, int colour) {
    plot.band(hz, curve(band.lower, load), curve(band.upper, load), {.colour = colour});
  };
  shade(prior.envelope, PlotStyle::grey);
  shade(own.envelope, 0);
  if (!relative) {
    plot.y.step = phase ? 90 : 0;
    return plot.line(hz, curve(own.median, load), {.colour = 0});
  }
  shade(own.band, 1);
  const greyfit::Band measured =
      measured_envelope(results, loads[load], phase ? degrees : decibels);
  plot.y.range = phase ? greyfit::Interval{-20, 20} : greyfit::Interval{-4, 4};
  return plot.line(hz, curve(measured.lower, 0), {.colour = PlotStyle::black})
      .line(hz, curve(measured.upper, 0), {.colour = PlotStyle::black});
}

// The paper's fig. 5 for one method, at a low, a middle and a high load.
greyfit::Figure envelope_figure(const Outcome& outcome, const Results& results) {
  const Eigen::VectorXd& loads = results.grid.loads;
  std::vector<Index> shown{0, loads.size() / 2, loads.size() - 1};
  shown.erase(std::unique(shown.begin(), shown.end()), shown.end());
  greyfit::Figure figure{.columns = static_cast<int>(shown.size())};
  constexpr std::array labels{"dB re 1 strain/V", "less the median [dB]", "phase [\xC2\xB0]",
                              "less the median [\xC2\xB0]"};
  for (int row = 0; row < 4; ++row) {
    for (const Index load : shown) {
      Plot plot = envelope_panel(outcome, results, load, row >= 2, row % 2 == 1);
      plot.title = row == 0 ? greyfit::format_number(loads[load]) + " N" : "";
      plot.x = {.label = row == 3 ? "frequency [Hz]" : "", .numbers = row == 3};
      plot.y.label = load == 0 ? labels[row] : "";
      plot.width = 810 / figure.columns - 30;
      figure.plots.push_back(std::move(plot));
    }
  }
  return figure;
}

// The paper's fig. 3: the specimens' values, and the normal that describes a new one.
greyfit::Figure histogram_figure(const greyfit::Population& population) {
  greyfit::Figure figure{.columns = 3};
  for (Index k = 0; k < std::ssize(population.parameters); ++k) {
    const greyfit::ParameterEstimate& parameter = population.parameters[k];
    if (parameter.fixed) {
      continue;
    }
    Plot plot{.x = {.label = greyfit::with_unit(parameter.name, parameter.unit)},
              .y = {.label = "density", .numbers = false},
              .width = 240,
              .height = 130};
    plot.histogram(population.specimen_values.col(k), {.colour = 0});
    if (const double sd = parameter.sd; sd > 0 && std::isfinite(sd)) {
      const Eigen::VectorXd places =
          Eigen::VectorXd::LinSpaced(81, parameter.value - 3.2 * sd, parameter.value + 3.2 * sd);
      Eigen::VectorXd density = places;
      for (double& value : density) {
        value = std::exp(-0.5 * std::pow((value - parameter.value) / sd, 2)) /
                (sd * std::sqrt(2 * std::numbers::pi));
      }
      plot.line(places, density, {.colour = 1});
      for (const double side : {-1.96, 1.96}) {
        plot.vertical_line(parameter.value + side * sd, {.colour = 1, .dashed = true});
      }
    }
    figure.plots.push_back(std::move(plot));
  }
  return figure;
}

// The specimen that the model fits worst, so that a misfit cannot hide.
greyfit::Figure fit_figure(const greyfit::Population& population, const Results& results,
                           const Context& context) {
  const auto worst = std::ranges::max_element(
      population.specimens, {}, [](const greyfit::Estimate& fit) { return fit.noise_sd[0]; });
  const Specimen& specimen = results.specimens[worst - population.specimens.begin()];
  const greyfit::Beam beam = context.model.beam(worst->values());
  greyfit::BodePlot bode("Specimen " + specimen.name + ", the worst fit", "magnitude [strain/V]");
  for (const Curve& curve : specimen.curves) {
    bode.points(curve.response.frequency_hz, curve.response.values, {.colour = PlotStyle::grey});
  }
  for (const auto& [load, response] : specimen.curves) {
    bode.line(response.frequency_hz, greyfit::frequency_response(beam, response.frequency_hz, load),
              {.label = greyfit::format_number(load) + " N"});
  }
  return bode.figure();
}

// A good method narrows the envelope, and still covers 95%.
Plot comparison_plot(const Results& results) {
  std::vector<std::string> names;
  Eigen::VectorXd reduction(std::ssize(results.methods));
  Eigen::VectorXd coverage(reduction.size());
  for (const Outcome& outcome : results.methods) {
    reduction[std::ssize(names)] = 100 * outcome.area_reduction;
    coverage[std::ssize(names)] = 100 * outcome.coverage.with_noise;
    names.push_back(outcome.name);
  }
  Plot plot{.title = "How tight each prediction is, and whether it holds", .y = {.label = "%"}};
  plot.bars(names, reduction, {.label = "area reduction"});
  plot.bars(names, coverage, {.label = "coverage"});
  return plot.horizontal_line(95, {.label = "95%", .colour = PlotStyle::black, .dashed = true});
}

void add_method(greyfit::Report& report, const Outcome& outcome, const Results& results,
                const Context& context) {
  const greyfit::Population& estimate = outcome.estimate;
  report.heading("Method: " + outcome.name).text(outcome.description);
  if (estimate.chains > 1) {
    report.add(estimate, summary_options(results));
  } else {
    report.add(static_cast<const greyfit::Estimate&>(estimate), summary_options(results));
  }
  if (outcome.bands.magnitude.median.size() > 0) {
    report
        .text(
            "Grey: the prior's envelope. Blue: this method's envelope and median. Brown: its 95% "
            "band. Black: the extremes of the measured curves, with their noise.")
        .add(envelope_figure(outcome, results));
  }
  if (calibration(outcome, context).is_pooled()) {
    report.add(greyfit::corner_plot(estimate));
    return;
  }
  if (estimate.specimens.size() > 1) {
    report.text("The specimens' values, with the normal and 95% range of a new specimen.")
        .add(histogram_figure(estimate));
  }
  if (outcome.kind == Method::Kind::forward || results.methods.size() == 1) {
    report.add(fit_figure(estimate, results, context));
  }
}

}  // namespace

greyfit::Report make_report(const Results& results, const Context& context) {
  greyfit::Report report("Calibration of a beam-column");
  if (const Outcome* best = tightest(results)) {
    report.add_verdict(best->estimate.verdict, best->estimate.reason, best->estimate.advice);
  }
  for (const std::string& line : answer_lines(results)) {
    report.text(line);
  }
  report.add(comparison_plot(results)).text(introduction(results));
  if (results.truth) {
    report.text(
        "The geometry and loads are the paper's; the parameters' values are our assumption.");
  }
  report.heading("Which prediction can be trusted").add(comparison_table(results));
  report.text(coverage_note(results));
  report.add_folded("Prior bounds and 95% ranges", range_table(results, context));
  report.heading("Screening")
      .text(
          "Total Sobol indices over the prior, as means over the loads. They show a weak "
          "parameter, but not two that are confounded.")
      .add(sensitivity_table(results));
  for (const Outcome& outcome : results.methods) {
    add_method(report, outcome, results, context);
  }
  return report;
}

}  // namespace study
