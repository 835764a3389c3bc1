#include <algorithm>
#include <string>
#include <vector>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/estimate/as_fitted.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/system_fit.hpp"
#include "greyfit/io/load_estimate.hpp"
#include "greyfit/io/save_estimate.hpp"
#include "support/catch.hpp"
#include "support/spoilt_rig.hpp"

namespace challenge_test {

using namespace greyfit;
using testing::Faults;
using testing::spoilt_run;
using testing::SpringMass;

Problem<OdeModel<SpringMass>> spoilt(const Faults& faults, std::uint64_t seed = 1) {
  return {OdeModel{SpringMass{}}, spoilt_run(faults, seed)};
}

// The search for starts has tests of its own.
const SystemFit from_the_start{.fit = {.search = false}};

double worst_sds(const Estimate& fit) {
  double worst = 0;
  for (std::size_t k = 0; k < SpringMass::truth.size(); ++k) {
    worst = std::max(
        worst, std::abs(fit.parameters[k].value - SpringMass::truth[k]) / fit.parameters[k].sd);
  }
  return worst;
}

std::vector<std::string> repairs_of(const Estimate& fit) {
  std::vector<std::string> names(fit.repairs.size());
  std::ranges::transform(fit.repairs, names.begin(),
                         [](const Repair& repair) { return std::string(to_string(repair.kind)); });
  std::ranges::sort(names);
  return names;
}

struct Case {
  Faults faults;
  std::vector<std::string> repairs;
};

const std::vector<Case> single_faults{{{.offset = 0.2}, {"offset"}},
                                      {{.drift = 0.3}, {"drift"}},
                                      {{.hum = 0.1}, {"hum"}},
                                      {{.lag = 1.2}, {"sensor_lag"}},
                                      {{.coupling = 150}, {"ac_coupling"}},
                                      {{.delay = 1.4}, {"delay"}},
                                      {{.limit = 1.5}, {"clipped"}},
                                      {{.outliers = 6}, {"outliers"}},
                                      {{.dropout = 15}, {"dropouts"}},
                                      {{.gap = 30}, {"gap"}},
                                      {{.relative_noise = 0.05}, {"unequal_noise"}},
                                      {{.held = true}, {"held_input"}}};

const std::vector<Case> double_faults{
    {{.offset = 0.3, .delay = 2.3}, {"delay", "offset"}},
    {{.hum = 0.1, .outliers = 6}, {"hum", "outliers"}},
    {{.drift = 0.3, .lag = 1}, {"drift", "sensor_lag"}},
    {{.limit = 1.6, .held = true}, {"clipped", "held_input"}},
    {{.outliers = 6, .disturbance = 0.3}, {"disturbance", "outliers"}},
    {{.delay = 2, .disturbance = 0.3}, {"delay", "disturbance"}}};

TEST_CASE("A clean record is good and gets no repair") {
  const auto problem = spoilt({});
  const Estimate plain = LeastSquares{.challenge = false}.estimate(problem);
  for (const Estimate& fit : {LeastSquares{}.estimate(problem), SystemFit{}.estimate(problem)}) {
    CHECK(fit.verdict == Verdict::good);
    CHECK(fit.warnings.empty());
    CHECK(worst_sds(fit) < 4);
    CHECK_THAT(fit["damping"].sd, WithinRel(plain["damping"].sd, 0.01));
  }
}

TEST_CASE("SystemFit repairs each fault of a sensor or the drive") {
  const Case one = GENERATE(from_range(single_faults));
  CAPTURE(one.repairs);
  const auto problem = spoilt(one.faults);
  const Estimate fit = from_the_start.estimate(problem);
  CHECK(repairs_of(fit) == one.repairs);
  CHECK(fit.has_warning(one.repairs.front()));
  CHECK(fit.verdict == Verdict::good);
  CHECK(worst_sds(fit) < 4);
  CHECK(fit["damping"].sd < 0.01 * SpringMass::truth[0]);
  CHECK(fit.parameters[0].name == "damping");
}

TEST_CASE("Repairs combine", "[slow]") {
  const Case one = GENERATE(from_range(double_faults));
  CAPTURE(one.repairs);
  const Estimate fit = from_the_start.estimate(spoilt(one.faults));
  CHECK(repairs_of(fit) == one.repairs);
  CHECK(fit.verdict == Verdict::good);
  CHECK(worst_sds(fit) < 4);
}

TEST_CASE("A disturbance takes a fit over to the filter") {
  const Estimate fit = from_the_start.estimate(spoilt({.offset = 0.5, .disturbance = 0.3}));
  CHECK(repairs_of(fit) == std::vector<std::string>{"disturbance", "offset"});
  CHECK(fit.verdict == Verdict::good);
  CHECK(worst_sds(fit) < 4);
  // A force that is held for an interval h has the density size * sqrt(h).
  CHECK_THAT(fit["process_noise_2"].value, WithinRel(12 * 0.3 * std::sqrt(0.03), 0.2));
}

TEST_CASE("A disturbance does not hide the bias of a missing term", "[slow]") {
  const double drag = GENERATE(0.5, 0.7, 1.0, 1.4);
  const Estimate fit = from_the_start.estimate(spoilt({.disturbance = 0.3, .drag = drag}));
  CAPTURE(drag, fit["damping"].value, fit["damping"].sd);
  CHECK(fit.has_warning("disturbance"));
  CHECK(worst_sds(fit) < 4);
}

TEST_CASE("LeastSquares names a rival and widens its error bars for it") {
  const auto [faults, code] = GENERATE(std::pair{Faults{.delay = 1.4}, "delay"},
                                       std::pair{Faults{.coupling = 150}, "ac_coupling"},
                                       std::pair{Faults{.drag = 0.4}, "missing_term"});
  CAPTURE(code);
  const auto problem = spoilt(faults);
  const Estimate plain = LeastSquares{.challenge = false}.estimate(problem);
  const Estimate fit = LeastSquares{.search = false}.estimate(problem);
  CHECK(fit.values().isApprox(plain.values(), 1e-3));
  CHECK(fit.repairs.empty());
  CHECK(fit.has_warning(code));
  CHECK(fit.verdict != Verdict::good);
  CHECK(worst_sds(fit) < 4);
  CHECK(fit["damping"].sd > plain["damping"].sd);
}

TEST_CASE("A missing term is suggested and not added") {
  const Estimate fit = from_the_start.estimate(spoilt({.drag = 0.4}));
  REQUIRE(!fit.suggestions.empty());
  CHECK(fit.suggestions[0].state == "v");
  CHECK(fit.suggestions[0].term == "v*abs(v)");
  CHECK_THAT(fit.suggestions[0].value, WithinRel(-0.4, 0.1));
  CHECK(fit.parameters.size() == 5);
  CHECK(fit.verdict == Verdict::approximate);

  const CandidateTerm own{"drag", [](auto state, auto) { return -state[1] * std::abs(state[1]); }};
  const Estimate told =
      SystemFit{.fit = {.search = false}, .terms = {own}}.estimate(spoilt({.drag = 0.4}));
  REQUIRE(!told.suggestions.empty());
  CHECK_THAT(std::abs(told.suggestions[0].value), WithinRel(0.4, 0.1));
}

TEST_CASE("Every estimator finds a held input unless it is told otherwise") {
  const auto problem = spoilt({.held = true});
  const std::vector<Repair> held{{Repair::Kind::held_input, 0}};
  const Estimate fit = LeastSquares{.search = false}.estimate(problem);
  CHECK(fit.repairs == held);
  CHECK(worst_sds(fit) < 4);
  const Experiment& run = problem.experiments()[0];
  CHECK((predict(problem.model(), fit, run) - run.outputs).norm() < 0.012 * run.outputs.norm());
  CHECK(PredictionError{.disturbances = {{.state = 1}}}
            .estimate(spoilt({.held = true, .disturbance = 0.05}))
            .repairs == held);

  const Estimate told = LeastSquares{.search = false}.estimate(
      problem.with_model(OdeModel{SpringMass{}, {.interpolation = Interpolation::cubic}}));
  CHECK(told.repairs.empty());
  CHECK(told.verdict != Verdict::good);
}

TEST_CASE("Repairs are saved and serve predictions and validation") {
  const Faults faults{.offset = 0.2, .delay = 2, .gap = 30};
  const auto problem = spoilt(faults);
  Estimate fit = from_the_start.estimate(problem);
  CHECK_THAT(fit["output_1.delay"].value, WithinRel(2 * 0.03, 0.02));
  fit.suggestions = {{"v", "q^3", -2, 0.5}};
  fit.other_solutions = 2 * fit.values().transpose();
  const Estimate loaded = estimate_from_json(to_json(fit));
  CHECK(loaded.repairs == fit.repairs);
  CHECK(loaded.suggestions.at(0).term == "q^3");
  CHECK(loaded.other_solutions == fit.other_solutions);

  const Objective fitted = as_fitted(problem, loaded);
  const Eigen::VectorXd errors = fitted.residuals(fitted.values(), 0);
  CHECK(errors.segment(205, 260).norm() <
        0.015 * problem.experiments()[0].outputs.middleRows(205, 260).norm());
  CHECK(validate(problem.model(), loaded, spoilt_run({.offset = 0.2, .delay = 2}, 2)).fit_percent >
        97);
}

TEST_CASE("The verdict keeps its promise over many spoilt records", "[slow]") {
  int covered = 0;
  int intervals = 0;
  for (std::uint64_t seed = 100; seed < 104; ++seed) {
    for (const Case& one : single_faults) {
      CAPTURE(seed, one.repairs);
      const auto problem = spoilt(one.faults, seed);
      const Estimate repaired = from_the_start.estimate(problem);
      const Estimate named = LeastSquares{.search = false}.estimate(problem);
      CHECK(repaired.verdict != Verdict::unreliable);
      CHECK(worst_sds(repaired) < 4);
      CHECK((named.verdict == Verdict::unreliable || worst_sds(named) < 4));
      for (std::size_t k = 0; k < SpringMass::truth.size(); ++k, ++intervals) {
        const ParameterEstimate& found = repaired.parameters[k];
        covered += std::abs(found.value - SpringMass::truth[k]) < 1.96 * found.sd ? 1 : 0;
      }
    }
  }
  CHECK(covered > 0.85 * intervals);
}

TEST_CASE("A compiled system needs no starting values") {
  auto problem = spoilt({});
  problem.set_values(0 * problem.values());
  const Estimate fit = SystemFit{}.estimate(problem);
  CHECK(fit.verdict == Verdict::good);
  CHECK(worst_sds(fit) < 4);
}

TEST_CASE("A large offset and a long delay are found though they lead the first fit astray") {
  const Estimate fit = from_the_start.estimate(spoilt({.offset = 30, .delay = 8}));
  CHECK(repairs_of(fit) == std::vector<std::string>{"delay", "offset"});
  CHECK(fit.verdict == Verdict::good);
  CHECK(worst_sds(fit) < 4);
}

TEST_CASE("The search for starts can be cancelled") {
  const ProgressCallback stop = [](const Progress&) { return false; };
  const Estimate fit = SystemFit{.fit = {.progress = stop}}.estimate(spoilt({.offset = 0.2}));
  CHECK(fit.status == Status::cancelled);
  CHECK(fit.verdict == Verdict::unreliable);
}

}  // namespace challenge_test
