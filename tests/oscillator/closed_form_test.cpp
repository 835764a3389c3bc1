#include "greyfit/ode/solution.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/signal/zero_crossings.hpp"
#include "oscillator/paper.hpp"
#include "support/conformance.hpp"
#include "support/json.hpp"
#include "support/systems.hpp"

namespace closed_form_test {

using namespace greyfit;

template <typename Scalar>
ClosedForm<Scalar> solve_case(const nlohmann::json& entry) {
  const auto run = [&](int i) {
    const auto get = [&](const char* key) {
      return static_cast<Scalar>(entry[key][i].template get<double>());
    };
    return CrossingData<Scalar>{get("t_J"), get("v_at_t_J"), get("t_acc"), get("J_dot_at_t_acc")};
  };
  return solve_closed_form(run(0), run(1), 4);
}

TEST_CASE("the paper's crossing times") {
  const nlohmann::json reference = testing::reference("oscillator");
  for (const nlohmann::json& run : reference["runs"]) {
    const double amplitude = run["model"]["gamma"];
    const OdeSolution solution =
        solve(OscillatorModel{{.forcing = Forcing::harmonic}, {.tolerance = 1e-14}},
              testing::values({1, 4, 2, 40, 10, 4, amplitude, 0, 0, 0, 0}),
              {.axis = Eigen::Vector2d(0, 10)});
    const std::function force = [&](double t) {
      const double v = solution(t)[1];
      return amplitude * std::cos(4 * t) - 4 * v - 2 * std::abs(v) * v;
    };
    const std::function acceleration = [&](double t) {
      return force(t) - 40 * solution(t)[0] - 10 * std::pow(solution(t)[0], 3);
    };
    for (const auto& [key, function] : {std::pair("zeros_J", force), {"zeros_acc", acceleration}}) {
      const std::vector<Crossing> crossings = zero_crossings(function, solution.times());
      REQUIRE(crossings.size() == run[key].size());
      for (std::size_t k = 0; k < crossings.size(); ++k) {
        CHECK_THAT(crossings[k].time, WithinAbs(run[key][k].get<double>(), 1e-9));
      }
    }
  }
}

TEST_CASE("the paper's solutions and condition numbers in every scalar") {
  const nlohmann::json reference = testing::reference("oscillator");
  for (const nlohmann::json& entry : reference["cases"]) {
    const ClosedForm<double> result = solve_case<double>(entry);
    const std::array found{result.amplitudes[0], result.amplitudes[1], result.linear_damping,
                           result.quadratic_damping};
    for (int k = 0; k < 4; ++k) {
      CHECK_THAT(found[k], WithinRel(entry["x"][k].get<double>(), 1e-11));
    }
    CHECK_THAT(result.condition_number, WithinRel(entry["cond2"].get<double>(), 1e-10));
    CHECK_THAT(value_of(solve_case<float>(entry).quadratic_damping), WithinRel(found[3], 1e-3));
    CHECK_THAT(value_of(solve_case<long double>(entry).quadratic_damping),
               WithinRel(found[3], 1e-11));
    CHECK_THAT(value_of(solve_case<Dual<2>>(entry).delta), WithinRel(result.delta, 1e-11));
  }
}

TEST_CASE("a vanishing delta names the factor that vanished") {
  const CrossingData<double> run{0.5, -0.1, 0.2, -2.5};
  CHECK_THROWS_WITH(solve_closed_form(run, run, 4), Says("same speed"));
  CHECK_THROWS_WITH(solve_closed_form(run, {0.5, 0, 0.2, 1}, 4), Says("run 2 is at rest"));
  CHECK_THROWS_WITH(solve_closed_form({0.5, 1, std::numbers::pi / 4, 1}, run, 4),
                    Says("sin(w ta) vanishes in run 1"));
}

TEST_CASE("clean displacement samples alone give the closed form five digits") {
  const Eigen::VectorXd time = time_range(0, 0.01, 10);
  auto problem = paper::with_known_stiffness(
      {paper::run({.amplitude = 1}, time), paper::run({.amplitude = 2}, time)});
  CHECK_THROWS_WITH(ZeroCrossing{}.estimate(problem), Says("fix 'frequency'"));
  problem.fix("frequency", 4);
  for (const CrossingChoice choice :
       {CrossingChoice::steady, CrossingChoice::transient, CrossingChoice::mixed}) {
    const Estimate fit = testing::check_estimator(ZeroCrossing{choice}, problem);
    CHECK_THAT(fit["amplitude[1]"].value, WithinAbs(1, 1e-5));
    CHECK_THAT(fit["amplitude[2]"].value, WithinAbs(2, 1e-5));
    CHECK_THAT(fit["linear_damping"].value, WithinAbs(4, 1e-5));
    CHECK_THAT(fit["quadratic_damping"].value, WithinAbs(2, 1e-5));
    CHECK((std::isnan(fit["linear_damping"].sd) && !fit.has_warning("poor_fit")));
  }
}

}  // namespace closed_form_test
