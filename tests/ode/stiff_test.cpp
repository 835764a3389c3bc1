// Stiff systems, with no option set unless a test says so.
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/ode/solution.hpp"
#include "support/boehm.hpp"
#include "support/data.hpp"
#include "support/sensitivities.hpp"
#include "support/systems.hpp"

namespace stiff_test {

using namespace greyfit;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using testing::Duffing;
using testing::sensitivities;
using testing::values;

// Prothero and Robinson's test: whatever the pull, x = sin(frequency t) if it starts at 0.
struct Follower {
  static constexpr int states = 1;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "frequency"}, {.name = "pull"}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [frequency, pull] = at.parameters;
    const auto target = sin(frequency * at.time);
    const auto miss = at.state[0] - target;
    rate[0] = frequency * cos(frequency * at.time) - pull * miss * (1 + at.state[0] * at.state[0]);
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// A mass under a force, with LuGre friction whose bristles bend by a micrometre.
struct LuGreAxis {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "mass", .value = 1.3, .lower = 0},
                                     {.name = "coulomb", .value = 0.7, .lower = 0},
                                     {.name = "excess", .value = 0.3, .lower = 0},
                                     {.name = "viscous", .value = 1, .lower = 0}});
  }
  static auto initial_state() {
    return std::to_array<Parameter>({{.name = "v", .fixed = true}, {.name = "z", .fixed = true}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [mass, coulomb, excess, viscous] = at.parameters;
    const auto& [v, z] = at.state;
    const auto bending = v - 1e6 * abs(v) * z / (coulomb + excess * exp(-v * v / 0.01));
    rate = {(at.input[0] - 1e6 * z - 1e3 * bending - viscous * v) / mass, bending};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

TEST_CASE("a stiff nonlinear system and its derivatives follow the closed form") {
  const double pull = GENERATE(1e2, 1e5, 1e9);
  const Experiment run{.axis = time_range(0, GENERATE(0.05, 2.5), 10)};
  const VectorXd p = values({1.7, pull, 0});
  const MatrixXd given = sensitivities(OdeModel{Follower{}}, p, run, 1);
  const Eigen::ArrayXd phase = 1.7 * run.axis;
  INFO(pull << " " << run.samples());
  CHECK((given.col(1).array() - phase.sin()).abs().maxCoeff() < 1e-8);
  CHECK((given.col(0).array() - run.axis.array() * phase.cos()).abs().maxCoeff() < 1e-7);
  const OdeSolution solution = solve(OdeModel{Follower{}}, p, run);
  CHECK_THAT(solution(6.543)[0], WithinAbs(std::sin(1.7 * 6.543), 1e-7));
}

TEST_CASE("an overdamped oscillator is simulated in few steps whatever its stiffness") {
  const double fast = GENERATE(1e3, 1e7, 1e11);
  const Experiment run{.axis = time_range(0, 0.5, 8)};
  const auto exact = [&](const VectorXd& p) -> MatrixXd {
    const double quick = p[0] / 2 + std::sqrt(p[0] * p[0] / 4 - p[1]);
    const double slow = p[1] / quick;
    return (quick * (-slow * run.axis).array().exp() - slow * (-quick * run.axis).array().exp()) /
           (quick - slow);
  };
  const VectorXd p = values({fast + 1, fast, 0, 1, 0});
  const MatrixXd given = sensitivities(OdeModel{Duffing{}, {.max_steps = 1000}}, p, run, 2);
  CHECK(testing::error_against(given, p, exact, 1e-3) < 1e-8);
}

TEST_CASE("the choice of an integrator is honoured") {
  const Experiment run{.axis = time_range(0, 0.7, 10)};
  const auto simulate = [&](const Integration& options, double damping) {
    return predict(OdeModel{Duffing{}, options}, values({damping, 30, 0, 1, 0}), run);
  };
  const MatrixXd implicit = simulate({.integrator = Integrator::radau}, 0.5);
  CHECK((implicit - testing::linear_decay(run.axis, 0.5, 30, 1, 0)).norm() < 1e-9);
  CHECK(simulate({}, 0.5) == simulate({.integrator = Integrator::dormand_prince}, 0.5));
  CHECK(simulate({}, 0.5) != implicit);
  CHECK_THROWS_WITH(simulate({.integrator = Integrator::dormand_prince}, 1e7), Says("stiff"));
  CHECK_THROWS_WITH(simulate({.steps_per_sample = 1, .integrator = Integrator::radau}, 1),
                    Says("adaptive steps only"));
}

TEST_CASE("a LuGre axis is fitted", "[slow]") {
  const OdeModel model{LuGreAxis{}};
  Experiment run{.axis = time_range(0, 0.02, 6)};
  run.inputs = 2.5 * (2 * run.axis).array().sin() + (5.3 * run.axis).array().sin();
  const VectorXd truth = values({1, 1, 0.5, 0.4, 0, 0});
  const OdeModel independent{LuGreAxis{},
                             {.max_steps = 10'000'000, .integrator = Integrator::dormand_prince}};
  const MatrixXd clean = predict(independent, truth, run);
  CHECK((predict(model, truth, run) - clean).cwiseAbs().maxCoeff() < 1e-7);
  run.outputs = testing::with_noise(clean, 0.002, 1);
  const Estimate fit = LeastSquares{}.estimate(Problem{model, run});
  CHECK(fit.verdict == Verdict::good);
  for (Index k = 0; k < 4; ++k) {
    CHECK_THAT(fit.parameters[k].value, WithinAbs(truth[k], 4 * fit.parameters[k].sd));
    CHECK(fit.parameters[k].sd < 0.02);
  }
}

TEST_CASE("Boehm's model reaches its published likelihood") {
  REQUIRE_DATA("boehm/boehm.csv");
  const Record record = read_record(testing::data_path("boehm/boehm.csv"));
  Problem problem{
      OdeModel{testing::Boehm{}},
      to_experiment(record, {.outputs = {"pSTAT5A_rel", "pSTAT5B_rel", "rSTAT5A_rel"}})};
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.status == Status::converged);
  CHECK(-fit.log_likelihood <= 138.25);
  CHECK_FALSE(fit.has_warning("hidden_jump"));

  VectorXd published = problem.values();
  std::ranges::copy(testing::Boehm::published, published.data());
  problem.set_values(published);
  CHECK_THAT(-LeastSquares{.max_iterations = 0}.estimate(problem).log_likelihood,
             WithinAbs(138.222, 5e-4));
}

}  // namespace stiff_test
