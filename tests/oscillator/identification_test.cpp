#include <Eigen/Cholesky>
#include <numbers>

#include "greyfit/analysis/ranking.hpp"
#include "greyfit/ode/ensemble.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/weak_form.hpp"
#include "oscillator/paper.hpp"
#include "support/conformance.hpp"
#include "support/systems.hpp"

namespace identification_test {

using namespace greyfit;
using paper::Truth;

const std::array<std::string, 7> names{"linear_damping", "quadratic_damping", "frequency",
                                       "amplitude[1]",   "phase[1]",          "amplitude[2]",
                                       "phase[2]"};

// The Cramer-Rao bounds of those parameters for unit noise, by differences of the tests' own
// integrator.
Eigen::VectorXd cramer_rao(double amplitude) {
  const std::array members{&Truth::c1, &Truth::c2, &Truth::frequency, &Truth::amplitude,
                           &Truth::phase};
  Eigen::MatrixXd jacobian = Eigen::MatrixXd::Zero(4002, 7);
  for (Index run = 0; run < 2; ++run) {
    for (Index k = 0; k < 5; ++k) {
      Truth up{.amplitude = amplitude * static_cast<double>(run + 1)};
      Truth down = up;
      up.*members[k] += 1e-5;
      down.*members[k] -= 1e-5;
      jacobian.block(2001 * run, k < 3 ? k : k + 2 * run, 2001, 1) =
          (paper::run(up).outputs - paper::run(down).outputs) / 2e-5;
    }
  }
  const Eigen::MatrixXd information = jacobian.transpose().lazyProduct(jacobian);
  return information.llt().solve(Eigen::MatrixXd::Identity(7, 7)).diagonal().cwiseSqrt();
}

TEST_CASE("the default reaches the Cramer-Rao bound with intervals that cover", "[slow]") {
  const double amplitude = GENERATE(1.0, 30.0);
  const std::array clean{paper::run({.amplitude = amplitude}),
                         paper::run({.amplitude = 2 * amplitude})};
  const std::array truth{4.0, 2.0, 4.0, amplitude, 0.0, 2 * amplitude, 0.0};
  const Eigen::VectorXd bounds = cramer_rao(amplitude);
  for (const double share : {0.001, 0.01, 0.05}) {
    const double sd =
        share * std::hypot(paper::rms(clean[0]), paper::rms(clean[1])) / std::numbers::sqrt2;
    Eigen::VectorXd squares = Eigen::VectorXd::Zero(7);
    double coverage = 0;
    for (int seed = 0; seed < 200; ++seed) {
      Random random(seed, std::lround(1000 * share));
      auto problem = paper::with_known_stiffness(
          {paper::noisy(clean[0], sd, random), paper::noisy(clean[1], sd, random)});
      for (const char* known : {"initial_displacement", "initial_velocity", "output_offset"}) {
        problem.fix(known, 0);
      }
      const Estimate fit = OutputError{}.estimate(problem);
      REQUIRE(fit.status == Status::converged);
      for (Index k = 0; k < 7; ++k) {
        const double error = fit[names[k]].value - truth[k];
        squares[k] += error * error / 200;
        coverage += std::abs(error) <= 1.96 * fit[names[k]].sd ? 1 / 1400.0 : 0;
      }
    }
    const double worst = squares.cwiseSqrt().cwiseQuotient(sd * bounds).maxCoeff();
    INFO("amplitude " << amplitude << " noise " << share << ": " << worst
                      << " of the bound, coverage " << coverage);
    CHECK(worst <= 1.25);
    CHECK(Interval{0.90, 0.99}.contains(coverage));
  }
}

TEST_CASE("the steady state alone is unidentifiable and the transient is not") {
  Random random(GENERATE(range(0, 5)));
  std::vector<Experiment> whole;
  std::vector<Experiment> steady;
  for (const double amplitude : {1.0, 2.0}) {
    const Experiment clean = paper::run({.amplitude = amplitude});
    whole.push_back(paper::noisy(clean, 0.01 * paper::rms(clean), random));
    steady.push_back(whole.back().segment(Interval{8, 20}));
  }
  CHECK(OutputError{}
            .estimate(Problem{OscillatorModel{{.forcing = Forcing::harmonic}}, steady})
            .has_warning("unidentifiable"));
  CHECK(OutputError{}.estimate(paper::with_known_stiffness(whole)).warnings.empty());
}

TEST_CASE("random oscillators are identified from any sensor with no start") {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const double pace = std::pow(10, random.uniform(-1, 3));
    const double size = std::pow(10, random.uniform(-4, 1));
    const bool forced = seed % 2 == 1;
    const Truth truth{
        .amplitude = forced ? 0.5 * size * pace * pace : 0,
        .phase = random.uniform(-3, 3),
        .frequency = pace * (seed % 4 == 1 ? random.uniform(0.4, 0.8) : random.uniform(1.5, 2.5)),
        .c1 = pace * std::pow(10, random.uniform(-2, -0.7)),
        .c2 = random.uniform(0, 0.1) / size,
        .k = pace * pace,
        .k3 = random.uniform(0, 0.3) * pace * pace / (size * size),
        .q0 = size * random.uniform(0.5, 1),
        .v0 = size * pace * random.uniform(-0.5, 0.5)};
    const double interval = 2 * std::numbers::pi / pace / random.uniform(25, 120);
    const Experiment clean =
        paper::run(truth, time_range(7 * interval, interval, 1500 * interval), seed % 3);
    Experiment run = paper::noisy(clean, 0.02 * paper::rms(clean), random);
    run.outputs.array() += 3 * random.normal() * paper::rms(clean);
    const Oscillator oscillator{.forcing = forced ? Forcing::harmonic : Forcing::none,
                                .measured = static_cast<Measured>(seed % 3)};
    const Estimate fit = OutputError{}.estimate(Problem{OscillatorModel{oscillator}, run});
    INFO("seed " << seed);
    CHECK(fit.status == Status::converged);
    CHECK_THAT(fit.rmse, WithinRel(0.02 * paper::rms(clean), 0.08));
    CHECK_THAT(fit["linear_damping"].value, WithinAbs(truth.c1, 4.5 * fit["linear_damping"].sd));
    CHECK_THAT(fit["cubic_stiffness"].value, WithinAbs(truth.k3, 4.5 * fit["cubic_stiffness"].sd));
  }
}

TEST_CASE("the weak form is close by itself for every sensor") {
  const int sensor = GENERATE(0, 1, 2);
  Random random(sensor);
  const Experiment clean = paper::run({.amplitude = 5, .phase = 1, .c1 = 0.3, .c2 = 0.1, .q0 = 1},
                                      time_range(0, 0.01, 30), sensor);
  const Problem problem{
      OscillatorModel{{.forcing = Forcing::harmonic, .measured = static_cast<Measured>(sensor)}},
      paper::noisy(clean, 0.002 * paper::rms(clean), random)};
  const Estimate fit = testing::check_estimator(WeakForm{}, problem);
  CHECK_THAT(fit["linear_stiffness"].value, WithinRel(40.0, 0.01));
  CHECK_THAT(fit["linear_damping"].value, WithinRel(0.3, 0.1));
  CHECK_THAT(fit["amplitude"].value, WithinRel(5.0, 0.02));
  CHECK_THAT(fit["phase"].value, WithinAbs(1, 0.02));
  CHECK(fit.rmse < 0.1 * paper::rms(clean));
}

TEST_CASE("a sampled input with offsets is identified from every sensor") {
  const int sensor = GENERATE(0, 1, 2);
  Random random(sensor);
  const Experiment clean = paper::run({.amplitude = 20, .c1 = 0.5, .c2 = 0, .k3 = 0, .q0 = 1},
                                      time_range(0, 0.02, 20), sensor);
  Experiment run = paper::noisy(clean, 0.01 * paper::rms(clean), random);
  run.inputs = 0.01 * (4 * run.axis).array().cos() + 0.003;
  const Problem problem{OscillatorModel{{.terms = {"linear_damping", "linear_stiffness"},
                                         .forcing = Forcing::input,
                                         .measured = static_cast<Measured>(sensor)}},
                        run};
  const Estimate fit = testing::check_estimator(OutputError{}, problem);
  CHECK((fit["input_offset"].fixed && fit.warnings.empty()));
  CHECK_THAT(fit["input_gain"].value, WithinAbs(2000, 4 * fit["input_gain"].sd));
  CHECK_THAT(fit.rmse, WithinRel(0.01 * paper::rms(clean), 0.1));
}

TEST_CASE("Coulomb friction is found in a decay that sticks") {
  // Each half cycle is a cosine about +-friction / k, until the spring cannot overcome the
  // friction.
  const Eigen::VectorXd time = time_range(0, 0.02, 12);
  Experiment run{.axis = time, .outputs = Eigen::VectorXd(time.size())};
  for (Index i = 0; i < time.size(); ++i) {
    const double half = std::min(std::floor(6 * time[i] / std::numbers::pi), 17.0);
    const double side = std::fmod(half, 2) == 0 ? 1 : -1;
    const double swing = half == 17 ? side : std::cos(6 * time[i]);
    run.outputs(i, 0) = side * 0.03 + (1 - (2 * half + 1) * 0.03) * swing;
  }
  Random random(1);
  const OscillatorModel model{
      {.terms = {"linear_damping", "coulomb_friction", "linear_stiffness"}}};
  const Estimate fit = OutputError{}.estimate(Problem{model, paper::noisy(run, 0.003, random)});
  CHECK(fit.status == Status::converged);
  CHECK_THAT(fit["coulomb_friction"].value, WithinRel(36 * 0.03, 0.01));
  CHECK(fit["friction_smoothing"].value == 0);
}

TEST_CASE("a record may start mid-swing about an offset of pi with gaps and a term of one's own") {
  const Term hardening{{.name = "hardening"}, [](auto q, auto) { return q * q * q; }};
  const OscillatorModel model{{.terms = {"linear_damping", "linear_stiffness", hardening}}};
  Random random(2);
  const auto swing = [&](double q0, double v0) {
    Experiment run = paper::noisy(
        paper::run({.amplitude = 0, .c1 = 0.2, .c2 = 0, .q0 = q0, .v0 = v0}), 0.005, random);
    run.outputs.array() += std::numbers::pi;
    run.outputs.middleRows(300, 40).setConstant(missing);
    return run;
  };
  const Estimate fit = OutputError{}.estimate(Problem{model, swing(0.3, -5)});
  CHECK_THAT(fit["output_offset"].value, WithinAbs(std::numbers::pi, 1e-3));
  CHECK_THAT(fit["hardening"].value, WithinAbs(10, 4 * fit["hardening"].sd));
  CHECK(validate(model, fit, swing(-0.6, 2)).rmse < 0.006);
}

TEST_CASE("the same terms are selected in metres and in millimetres", "[slow]") {
  Random random(3);
  const Experiment clean =
      paper::run({.amplitude = 0, .c1 = 0.05, .c2 = 0, .k = 1e4, .k3 = 1e8, .q0 = 5e-3},
                 time_range(0, 0.002, 6));
  const Experiment metres = paper::noisy(clean, 0.001 * paper::rms(clean), random);
  const std::vector<std::string> terms{"linear_damping", "quadratic_stiffness", "cubic_stiffness"};
  for (const double unit : {1.0, 1000.0}) {
    const Problem problem{
        OscillatorModel{{.terms = {"linear_stiffness", terms[0], terms[1], terms[2]}}},
        Experiment{.axis = metres.axis, .outputs = unit * metres.outputs}};
    CHECK(rank_terms(OutputError{}, problem, {.terms = terms}).front().terms ==
          std::vector{terms[0], terms[2]});
  }
}

TEST_CASE("the oscillator conforms with every term and forcing") {
  Oscillator oscillator;
  oscillator.terms = {Term{{.name = "gust"}, [](auto q, auto, double t) { return cos(q) * t; }}};
  for (const detail::TermEntry& entry : detail::term_table) {
    oscillator.terms.emplace_back(std::string(entry.name));
  }
  const Eigen::VectorXd time = time_range(1, 0.05, 3);
  const Experiment run{.axis = time, .inputs = time.cwiseAbs2(), .outputs = time};
  for (const Forcing forcing : {Forcing::harmonic, Forcing::quadrature, Forcing::input}) {
    oscillator.forcing = forcing;
    oscillator.measured = static_cast<Measured>(static_cast<int>(forcing) - 1);
    const OscillatorModel model{oscillator, {.steps_per_sample = 8}};
    Problem problem{model, run};
    for (const Parameter& parameter : oscillator.parameters()) {
      problem.parameter(parameter.name).value = parameter.name == "linear_stiffness" ? 9 : 0.7;
      problem.parameter(parameter.name).fixed = parameter.name == "friction_smoothing";
    }
    CHECK(check_jacobian(problem).error < 1e-5);
    const Eigen::VectorXd values = problem.model_values(problem.values(), 0);
    CHECK((predict_ensemble(model, values.transpose(), run).front() -
           problem.predict(problem.values()))
              .norm() < 1e-12);
  }
  testing::check_model(OscillatorModel{{}}, run);
}

TEST_CASE("records that cannot be identified are refused by name") {
  const auto fit = [](const Eigen::VectorXd& time, const Eigen::VectorXd& output) {
    return OutputError{}.estimate(
        Problem{OscillatorModel{{}}, Experiment{.axis = time, .outputs = output}});
  };
  CHECK_THROWS_WITH(fit(time_range(0, 1, 99), Eigen::VectorXd::Ones(100)), Says("constant"));
  CHECK_THROWS_WITH(fit(time_range(0, 1, 5), time_range(0, 1, 5)), Says("too few samples: 6"));
  CHECK_THROWS_WITH(Term("stiffness"), Says("choose from linear_damping"));
}

}  // namespace identification_test
