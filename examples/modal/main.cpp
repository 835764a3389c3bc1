// The modes of a structure, from its frequency responses or time records. See docs/modal.md.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/modal/modal_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/modal_plots.hpp"
#include "support/modes.hpp"
#include "support/responses.hpp"

namespace {

using namespace greyfit;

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

Report make_report(const ModalFit& estimator, const std::vector<MeasuredFrf>& responses,
                   const ModalEstimate& fit) {
  constexpr std::size_t most_plots = 12;
  Report report("Modal analysis");
  report.add_verdict(fit.verdict, fit.reason, fit.advice).add(mode_table(fit.modes));
  for (const Warning& warning : fit.warnings) {
    report.add(warning);
  }
  if (responses.size() > 1 && !fit.modes.empty()) {
    report.heading("Shapes").add(shape_plots(fit.modes)).add(mac_table(fit.modes));
  }
  const Index orders = 2 * std::ssize(fit.modes) + 10;
  report.heading("Stabilisation")
      .text("The poles of the structure stay in place as the order rises; the others wander.")
      .add(stabilisation_plot(estimator.stabilisation(responses, orders), fit));
  report.heading("Responses").add(response_table(fit)).text("The worst fits come first.");
  std::vector<std::size_t> order;
  while (order.size() < responses.size()) {
    order.push_back(order.size());
  }
  std::ranges::sort(order, {}, [&](std::size_t k) { return fit.responses[k].frac; });
  order.resize(std::min(order.size(), most_plots));
  for (const std::size_t k : order) {
    report.add(synthesis_plot(responses[k], fit.responses[k]));
  }
  return report;
}

void run(const ModalFit& estimator, const support::ResponseFlags& flags,
         support::Program& program) {
  support::require(!program.given("--modes") || estimator.modes > 0, "--modes must be positive");
  std::vector<MeasuredFrf> responses = flags.read(program);
  if (flags.files.empty()) {
    responses = simulate(program.seed());
  }
  const ModalEstimate fit = estimator.estimate(responses);
  program.note(fit);
  program.out() << verdict_text(fit.verdict, fit.reason, fit.advice) << '\n'
                << mode_table(fit.modes) << '\n'
                << response_table(fit);
  support::Json json = support::to_json(fit);
  json["modes"] = support::to_json(fit.modes);
  for (const FittedResponse& response : fit.responses) {
    json["frac"].push_back(response.frac);
    json["responses"].push_back(response.name);
  }
  program.print(json);
  if (program.wants_report()) {
    program.write(make_report(estimator, responses, fit));
  }
}

}  // namespace

int main(int argc, char** argv) {
  support::Program program("modal",
                           "Finds the frequencies, damping and shapes of a structure's modes.");
  ModalFit estimator;
  support::ResponseFlags flags;
  program.option("FILE...", flags.files,
                 "Frequency responses of one structure, or time records. None simulates some");
  program.option("--from HZ", estimator.band_hz.lower, "Leave out the lines below");
  program.option("--to HZ", estimator.band_hz.upper, "Leave out the lines above");
  program.option("--modes N", estimator.modes, "How many to give; by default the data decide");
  program.add_study_flags();
  flags.declare(program);
  return program.run(argc, argv, [&] { run(estimator, flags, program); });
}
