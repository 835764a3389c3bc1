#include <numbers>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"
#include "support/systems.hpp"

namespace ode_fit_test {

using namespace greyfit;
using testing::Duffing;
using testing::linear_decay;
using testing::with_noise;

constexpr double two_pi = 2 * std::numbers::pi;

Experiment decay(const Eigen::VectorXd& time, double c, double k, double q0, double v0, int seed) {
  return {.axis = time, .outputs = with_noise(linear_decay(time, c, k, q0, v0), 0.01, seed)};
}

TEST_CASE("a fit finds thirty cycles at 5 Hz from a start far off") {
  const double start_hz = GENERATE(0.5, 3.0, 9.0);
  const double stiffness = std::pow(two_pi * 5, 2);
  Problem problem{OdeModel{Duffing{}, {.steps_per_sample = 2}},
                  decay(time_range(0, 0.005, 6), 0.4, stiffness, 0.6, 20, 1)};
  problem.parameter("stiffness").value = std::pow(two_pi * start_hz, 2);
  problem.parameter("q0").value = 0;
  const Estimate fit = testing::check_estimator(LeastSquares{}, problem);
  CHECK_THAT(fit["stiffness"].value, WithinRel(stiffness, 1e-3));
  CHECK(fit.warnings.empty());
}

TEST_CASE("a fit rejects steps that blow up and goes on") {
  const OdeModel model{Duffing{}};
  Experiment run{.axis = time_range(0, 0.05, 3)};
  run.outputs = predict(model, testing::values({0.1, 30, -29.5, 1, 0}), run);
  int failures = 0;
  struct Counting : OdeModel<Duffing> {
    int* count;
    [[nodiscard]] Counting prepare(const Experiment&) const { return *this; }
    void jacobian(std::span<const double> p, const Experiment& e, JacobianRows& rows) const {
      ++*count;
      OdeModel::jacobian(p, e, rows);
      --*count;
    }
  };
  const Estimate fit = LeastSquares{}.estimate(Problem{Counting{model, &failures}, run});
  CHECK(failures > 0);
  CHECK(fit.status == Status::converged);
  CHECK_THAT(fit["hardening"].value, WithinRel(-29.5, 1e-5));
}

TEST_CASE("a fit uses the true time stamps at any origin") {
  Eigen::VectorXd time = time_range(0, 1.0 / 64, 8);
  Random random(2);
  for (double& stamp : time) {
    stamp += std::round(random.uniform(-6, 6)) / 1024;
  }
  const OdeModel model{Duffing{}, {.steps_per_sample = GENERATE(0, 2)}};
  Experiment run = decay(time, 0.4, 32, 1, 0, 2);
  const Estimate fit = LeastSquares{}.estimate(Problem{model, run});
  CHECK_THAT(fit.rmse, WithinRel(0.01, 0.1));
  run.axis.array() += 1.7e9;
  CHECK(LeastSquares{}.estimate(Problem{model, run}).values() == fit.values());
}

TEST_CASE("runs of different length and rate share parameters", "[threads]") {
  const Problem problem{OdeModel{Duffing{}},
                        {decay(time_range(0, 0.05, 4.95), 0.4, 32, 1, 0, 3),
                         decay(time_range(7, 0.03, 11.08), 0.4, 32, -0.5, 2, 4)}};
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.observations == 237);
  CHECK_THAT(fit["stiffness"].value, WithinRel(32, 0.01));
  for (const auto& [name, truth] : {std::pair("damping", 0.4),
                                    {"stiffness", 32},
                                    {"q0[1]", 1},
                                    {"q0[2]", -0.5},
                                    {"v0[2]", 2}}) {
    CHECK_THAT(fit[name].value, WithinAbs(truth, 4 * fit[name].sd));
  }
  CHECK(LeastSquares{.executor = ThreadExecutor{2}}.estimate(problem).values() == fit.values());
}

}  // namespace ode_fit_test
