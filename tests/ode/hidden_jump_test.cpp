// Systems that branch without declaring an event.
#include "greyfit/estimate/least_squares.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace hidden_jump_test {

using namespace greyfit;
using testing::values;

// An oscillator with friction, on which a push starts at an instant. Its `gap` is never reached.
struct Branching {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "stiffness"},
                                     {.name = "friction"},
                                     {.name = "instant"},
                                     {.name = "push"},
                                     {.name = "gap"}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [stiffness, friction, instant, push, gap] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -stiffness * (q + max(q - gap, 0)) - friction * sign(v)};
    if (at.time > instant) {
      rate[1] += push;
    }
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

Estimate fit_from(const Eigen::VectorXd& start, const Eigen::VectorXd& truth,
                  std::initializer_list<const char*> fixed, Index steps = 0) {
  Experiment run{.axis = time_range(0, 0.02, 5)};
  run.outputs = testing::with_noise(predict(OdeModel{Branching{}}, truth, run), 0.005, 1);
  Problem problem{OdeModel{Branching{}, {.steps_per_sample = steps}}, run};
  problem.set_values(start);
  for (const char* name : fixed) {
    problem.parameter(name).fixed = true;
  }
  return LeastSquares{}.estimate(problem);
}

std::string warnings_of(const Estimate& estimate) {
  std::string text;
  for (const Warning& warning : estimate.warnings) {
    text += warning.code + ": " + warning.message + '\n';
  }
  return text;
}

TEST_CASE("an undeclared switching instant is noticed and found by differences") {
  const Eigen::VectorXd start = values({15, 0, 2.1, 4, 9, 1, 0.1});
  const Eigen::VectorXd truth = values({16, 0, 2.234, 5, 9, 1, 0});
  const Estimate fit = fit_from(start, truth, {"friction", "gap"});
  CHECK_THAT(warnings_of(fit), Says("hidden_jump") && Says("'instant'") && !Says("no effect"));
  CHECK(fit.verdict == Verdict::approximate);
  CHECK_THAT(fit["instant"].value, WithinAbs(2.234, 4 * fit["instant"].sd));
  CHECK(fit["instant"].sd < 0.002);

  const Estimate stepped = fit_from(start, truth, {"friction", "gap"}, 2);
  CHECK_THAT(warnings_of(stepped), Says("hidden_jump") && Says("'instant'"));
  CHECK(stepped.verdict != Verdict::good);
}

TEST_CASE("undeclared dry friction is noticed") {
  const Estimate fit = fit_from(values({15, 0.5, 9, 0, 9, 1, 0.1}),
                                values({16, 0.9, 9, 0, 9, 1, 0.2}), {"instant", "push", "gap"});
  CHECK_THAT(warnings_of(fit), Says("hidden_jump"));
  CHECK_THAT(fit["friction"].value, WithinAbs(0.9, 4 * fit["friction"].sd));
}

TEST_CASE("a kink and a parameter that truly has no effect raise no alarm") {
  const double gap = GENERATE(0.5, 1.02, 9.0);
  const Estimate fit = fit_from(values({15.5, 0, 9, 0, gap, 1, 0}),
                                values({16, 0, 9, 0, gap, 1, 0}), {"friction", "push"});
  CHECK_THAT(warnings_of(fit), Says("'instant' has no effect") && !Says("hidden_jump"));
}

}  // namespace hidden_jump_test
