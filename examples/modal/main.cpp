// The modes of a structure, from its frequency responses or time records. See docs/modal.md.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>

#include "greyfit/io/write_file.hpp"
#include "greyfit/modal/modal_fit.hpp"
#include "greyfit/modal/read_test.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/modal_plots.hpp"
#include "greyfit/report/shape_drawing.hpp"
#include "support/modes.hpp"
#include "support/responses.hpp"

namespace {

using namespace greyfit;

struct Options {
  ModalFit estimator;
  support::ResponseFlags flags;
  std::string geometry;
  std::string frf_file;
  std::string modes_file;
  std::string animation_file;
};

// Eight points of a structure with 3% noise. The second and third mode are one half-power bandwidth
// apart, the fourth is weak, and the last lies above the band.
std::vector<MeasuredFrf> simulate(std::uint64_t seed) {
  struct Term {
    double hz;
    double damping;
    double strength;
  };
  const std::vector<Term> terms{{55, 0.015, 1},     {140, 0.01, 1},  {142.8, 0.01, 1},
                                {230, 0.012, 0.03}, {330, 0.008, 1}, {440, 0.01, 1}};
  constexpr int points = 8;
  Random random(seed);
  std::vector<MeasuredFrf> responses;
  for (int point = 1; point <= points; ++point) {
    MeasuredFrf& frf = responses.emplace_back(
        MeasuredFrf{{.frequency_hz = Eigen::VectorXd::LinSpaced(761, 20, 400),
                     .values = Eigen::VectorXcd::Zero(761),
                     .kind = ResponseKind::accelerance,
                     .unit = "1/kg",
                     .name = support::concat("simulated point ", point)}});
    for (Index line = 0; line < frf.values.size(); ++line) {
      for (int m = 0; m < std::ssize(terms); ++m) {
        const double x = frf.frequency_hz[line] / terms[m].hz;
        const double shape = std::sin(std::numbers::pi * (m + 1) * point / (points + 1));
        frf.values[line] -=
            terms[m].strength * shape * x * x / std::complex(1 - x * x, 2 * terms[m].damping * x);
      }
      frf.values[line] *= 1.0 + 0.03 * std::complex<double>{random.normal(), random.normal()};
    }
  }
  return responses;
}

Table response_table(const ModalEstimate& fit) {
  Table table{.header = {"response", "FRAC", "name"}};
  for (const FittedResponse& response : fit.responses) {
    table.rows.push_back(
        {std::to_string(table.rows.size() + 1), format_number(response.frac, 3), response.name});
  }
  return table;
}

// What an engineer checks before believing a fit: the force, and the coherence.
void add_measurement(Report& report, const ModalTest& test, const ModalEstimate& fit) {
  std::vector<MeasuredFrf> coherent = fit.measured;
  for (const ModalRecord& record : test.records) {
    if (record.runs.front().inputs.cols() == 1) {
      try {
        std::ranges::move(frequency_responses(record), std::back_inserter(coherent));
      } catch (const InvalidArgument& error) {
        report.text(support::concat("No coherence is shown: ", error.what(), "."));
      }
    }
  }
  for (const Plot& plot : {force_spectrum_plot(test.records), coherence_plot(coherent)}) {
    if (!plot.series.empty()) {
      report.add(plot);
    }
  }
}

void add_responses(Report& report, const ModalFit& estimator, const ModalEstimate& fit) {
  constexpr std::size_t most_plots = 12;
  const Index orders = 2 * std::ssize(fit.modes) + 10;
  report.heading("Stabilisation")
      .text("The poles of the structure stay in place as the order rises; the others wander.")
      .add(stabilisation_plot(estimator.stabilisation(fit.measured, orders), fit));
  report.heading("Responses").add(response_table(fit)).text("The worst fits come first.");
  std::vector<std::size_t> order(fit.responses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return fit.responses[k].frac; });
  order.resize(std::min(order.size(), most_plots));
  for (const std::size_t k : order) {
    report.add(synthesis_plot(fit.measured[k], fit.responses[k]));
  }
}

// The spectra of a random force that was not measured are not fitted line by line.
bool has_functions(const ModalEstimate& fit) { return !std::isnan(fit.responses.front().frac); }

Report make_report(const ModalFit& estimator, const ModalTest& test, const ModalEstimate& fit,
                   const Geometry& geometry) {
  Report report("Modal analysis");
  report.add_verdict(fit.verdict, fit.reason, fit.advice)
      .add(summed_response_plot(fit))
      .add(mode_table(fit.modes));
  for (const Warning& warning : fit.warnings) {
    report.add(warning);
  }
  if (fit.responses.size() > 1 && !fit.modes.empty()) {
    report.heading("Shapes");
    if (!geometry.nodes.empty()) {
      report.add(shape_drawings(fit, geometry)).picture(shape_animation(fit, geometry));
    }
    report.text("The bars are two sds long each way.")
        .add(shape_plots(fit.modes))
        .add(mac_table(fit.modes));
  }
  if (has_functions(fit)) {
    add_responses(report, estimator, fit);
    add_measurement(report, test, fit);
  }
  return report;
}

void run(Options& options, support::Program& program) {
  ModalFit& estimator = options.estimator;
  const support::ResponseFlags& flags = options.flags;
  support::require(!program.given("--modes") || estimator.modes > 0, "--modes must be positive");
  support::require(options.animation_file.empty() || !options.geometry.empty(),
                   "--animate needs --geometry");
  const Geometry geometry = options.geometry.empty() ? Geometry{} : read_geometry(options.geometry);
  ModalTest test = flags.read(program);
  if (flags.files.empty()) {
    test.responses = simulate(program.seed());
  }
  if (!options.frf_file.empty()) {
    save_responses(options.frf_file, flags.classical(test));
  }
  estimator.progress = program.progress();
  ModalEstimate fit = estimator.estimate_test(flags.as_asked(test));
  for (Warning& warning : fit.warnings) {
    warning.message = program.in_flags(warning.message);
  }
  if (!geometry.nodes.empty() && !fit.modes.empty()) {
    static_cast<void>(nodal_shape(fit, 0, geometry));  // It refuses a geometry that does not suit.
  }
  program.note(fit);
  program.out() << verdict_text(fit.verdict, fit.reason, fit.advice) << '\n'
                << mode_table(fit.modes);
  if (has_functions(fit)) {
    program.out() << '\n' << response_table(fit);
  }
  support::Json json = support::to_json(fit);
  json["modes"] = support::to_json(fit.modes);
  for (const FittedResponse& response : fit.responses) {
    json["frac"].push_back(response.frac);
    json["responses"].push_back(response.name);
  }
  program.print(json);
  if (program.wants_report()) {
    program.write(make_report(estimator, test, fit, geometry));
  }
  if (!options.modes_file.empty()) {
    save_modes(options.modes_file, fit, geometry);
  }
  if (!options.animation_file.empty()) {
    write_file(options.animation_file, shape_animation(fit, geometry));
  }
}

}  // namespace

int main(int argc, char** argv) {
  support::Program program("modal",
                           "Finds the frequencies, damping and shapes of a structure's modes.");
  Options options;
  program.option("FILE...", options.flags.files,
                 "Frequency responses of one structure, or time records. None simulates some");
  support::add_mode_flags(program, options.estimator);
  program.option("--modes N", options.estimator.modes,
                 "How many to give, up to 150; by default the data decide");
  program.option("--references N", options.estimator.references,
                 "The responses are those to so many references in turn, if they name no nodes");
  program.option("--geometry FILE", options.geometry,
                 "Nodes to draw the shapes on: a Universal File, or a table of x, y and z");
  program.output("--animate OUT.svg", options.animation_file, "Write the shapes in motion");
  program.output("--save-modes OUT.unv", options.modes_file, "Write the shapes as dataset 55");
  program.output("--save-frf OUT.csv", options.frf_file, "Write H1 or H2 with its coherence");
  program.add_study_flags();
  options.flags.declare(program);
  return program.run(argc, argv, [&] { run(options, program); });
}
