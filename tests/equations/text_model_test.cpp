#include "greyfit/equations/text_model.hpp"

#include <numbers>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"

namespace text_model_test {

using namespace greyfit;

/// The first output at the last time, and then its derivatives by the free parameters.
Eigen::VectorXd final_output(const TextModel& model, Experiment run) {
  run.outputs.setZero(run.samples(), model.outputs());
  const Problem problem{model, run};
  const Index last = run.samples() - 1;
  const std::vector<Index> free = problem.free_parameters();
  const Eigen::MatrixXd slopes = problem.jacobian(problem.values(), 0);
  Eigen::VectorXd result(1 + free.size());
  result[0] = problem.predict(problem.values())(last, 0);
  for (std::size_t k = 0; k < free.size(); ++k) {
    result[1 + k] = slopes(last, free[k]);
  }
  return result;
}

TEST_CASE("A model from text switches at the exact instant") {
  const double e = std::numbers::e;
  // Each gives x at t = 2, and its derivative by p.
  const auto [equations, value, slope] = GENERATE_COPY(table<std::string, double, double>(
      {{"state x = 0 fixed\nx' = if(t > p, 3, 1)", 4.6, -2},
       {"state x = 0 fixed\nx' = 1 + 2*(x >= p)", 4.6, -2},
       {"state x = 0 fixed\nx' = abs(t - p)", (0.49 + 1.69) / 2, -0.6},
       {"state x = 0 fixed\nx' = max(p - t, 0)^1.5", std::pow(0.7, 2.5) / 2.5, std::pow(0.7, 1.5)},
       {"state x = 0 fixed\nx' = if(t < p, (p - t)^1.5, 0)", std::pow(0.7, 2.5) / 2.5,
        std::pow(0.7, 1.5)},
       {"state x = 0 fixed\nstate v = 1 fixed\nx' = v\nv' = -p*sign(v)", 1 / 1.4, -1 / 0.98},
       {"state x = 0 fixed\nstate h = 0 in 0:p fixed\nh' = 1\nx' = if(h >= p, h', 0)", 1.3, -1},
       {"state x = p^2 fixed\nx' = -x/2", 0.49 / e, 1.4 / e},
       {"state x = 0 fixed\nstate y = 5 fixed\nx' = 1\ny' = 0\nwhen t > p: x = y, y = x", 6.3, -1},
       {"state x = 0 fixed\nstate on = 0 fixed\nx' = on > 0\non' = 0\nwhen t >= p: on = 1", 1.3,
        -1}}));
  CAPTURE(equations);
  const TextModel model("parameter p = 0.7\noutput x\n" + equations);
  const Eigen::VectorXd found = final_output(model, {.axis = time_range(0, 0.5, 2)});
  CHECK(found[0] == Approx(value).epsilon(1e-7));
  CHECK(found[1] == Approx(slope).epsilon(1e-6));
}

TEST_CASE("An input that comes to exactly zero compares as zero and may be late") {
  Experiment run{.axis = time_range(0, 1, 4), .inputs = Eigen::VectorXd(5)};
  run.inputs << 0, 1, 0, -1, 0;
  const auto area = [&](const std::string& rate) {
    return final_output(TextModel("parameter lag = 0.25\ninput u delay lag\nstate x = 0 fixed\n"
                                  "output x\nx' = " +
                                      rate,
                                  {.interpolation = Interpolation::hold}),
                        run);
  };
  CHECK(area("u > 0").isApprox(Eigen::Vector2d(1, 0)));
  CHECK(area("u >= 0").isApprox(Eigen::Vector2d(3.25, 1)));
  CHECK(area("sign(u)").isApprox(Eigen::Vector2d(0.25, 1)));
  CHECK_THROWS_WITH(predict(TextModel("input u\nstate x\nx' = u\noutput x"),
                            Eigen::VectorXd::Zero(1), {.axis = run.axis}),
                    Says("needs the input 'u'"));
}

const std::string driven = R"(
  parameter k = 4
  parameter c = 0.5 per_run
  input u
  state q = 0.5
  state v = 0
  q' = v
  v' = u - k*sin(q) - c*abs(v)*v
  noise v
  output q
  output a = k*v + t
)";

struct Driven {
  static constexpr int states = 2;
  static constexpr int outputs = 2;
  static auto parameters() { return std::to_array<Parameter>({{.name = "k"}, {.name = "c"}}); }
  void derivative(const auto& at, auto& rate) const {
    const auto& [q, v] = at.state;
    rate = {v, at.input[0] - at.parameters[0] * sin(q) - at.parameters[1] * abs(v) * v};
  }
  void output(const auto& at, auto& measured) const {
    measured = {at.state[0], at.parameters[0] * at.state[1] + at.time};
  }
};

Experiment driven_run() {
  Experiment run{.axis = time_range(1, 0.05, 6)};
  run.inputs = (1.3 * run.axis).array().sin();
  run.outputs = predict(OdeModel{Driven{}}, Eigen::Vector4d(4.2, 0.4, 0.5, 0), run) +
                0.01 * Random(1).normals(2 * run.samples()).reshaped(run.samples(), 2);
  return run;
}

TEST_CASE("A model from text is a model like any other") {
  const Index steps = GENERATE(0, 3);
  const TextModel model(driven, {.steps_per_sample = steps});
  const Experiment run = driven_run();
  testing::check_model(model, run);
  const Eigen::Vector4d values(4.2, 0.4, 0.5, 0.1);
  CHECK(predict(model, values, run)
            .isApprox(predict(OdeModel{Driven{}, model.integration()}, values, run),
                      steps > 0 ? 1e-13 : 1e-7));
  const Estimate fit = testing::check_estimator(LeastSquares{}, Problem{model, {run, run}});
  CHECK(std::abs(fit["c[2]"].value - 0.4) < 4 * fit["c[2]"].sd);
}

TEST_CASE("A Kalman filter follows a model from text as it does a compiled one") {
  const FilterValues values{.model = Eigen::Vector4d(4.2, 0.4, 0.5, 0),
                            .process_noise = Eigen::Vector2d(0, 0.1),
                            .measurement_noise = Eigen::Vector2d(0.01, 0.02)};
  const Experiment run = driven_run();
  CHECK(filter_log_likelihood(TextModel(driven), values, run) ==
        Approx(filter_log_likelihood(OdeModel{Driven{}}, values, run)).epsilon(1e-9));
  CHECK_THROWS_WITH(filter_log_likelihood(TextModel(driven + "when q < 0: v = -v"), values, run),
                    Says("model:12:1") && Says("cannot follow a reset"));
}

/// Of 20 masses.
std::string chain_text() {
  constexpr int masses = 20;
  std::string text =
      "parameter k = 95\nparameter cubic = 0\nparameter c = 0.3\ninput u\nf21 = -u\n"
      "constant q0 = 0\noutput q5\noutput q10\noutput q15\noutput q20\n";
  for (int mass = 1; mass <= masses; ++mass) {
    const auto named = [&](const char* name, int shift = 0) {
      return name + std::to_string(mass + shift);
    };
    text += "state " + named("q") + " = 0 fixed\nstate " + named("v") + " = 0 fixed\n";
    text += named("s") + " = " + named("q") + " - " + named("q", -1) + "\n";
    text += named("f") + " = k*" + named("s") + " + cubic*" + named("s") + "^3\n";
    text += named("q") + "' = " + named("v") + "\n";
    text += named("v") + "' = " + named("f", 1) + " - " + named("f") + " - c*" + named("v") + "\n";
  }
  return text;
}

TEST_CASE("A large system in lanes has the slopes of its adaptive simulation") {
  Experiment run{.axis = time_range(0, 0.01, 7)};
  run.inputs = (5 * run.axis).array().sin();
  run.outputs.setZero(run.samples(), 4);
  const auto slopes = [&](const Integration& integration) {
    Problem problem{TextModel(chain_text(), integration), run};
    problem.parameter("q7[1]").fixed = false;
    return problem.jacobian(problem.values(), 0);
  };
  const Eigen::MatrixXd exact = slopes({.tolerance = 1e-8});
  const Eigen::MatrixXd errors = slopes({.steps_per_sample = 3}) - exact;
  CHECK((errors.colwise().norm().array() <= 1e-4 * exact.colwise().norm().array()).all());
}

TEST_CASE("Parameters that are nearly or wholly alike keep their error bars in lanes") {
  const auto model = [](const std::string& drive) {
    return TextModel("parameter a = 1\nparameter b = 1\ninput u\nstate x = 0 fixed\nx' = " + drive +
                     " - x\noutput x\n");
  };
  Experiment run{.axis = time_range(0, 0.05, 100)};
  run.inputs = run.axis.array().sin();
  const TextModel apart = model("a*u + b");
  run.outputs =
      predict(apart, Eigen::Vector3d(2, 0, 0), run) + 0.01 * Random(1).normals(run.samples());
  const auto fit_of = [&](const TextModel& one) {
    return LeastSquares{.challenge = false}.estimate(Problem{one, run});
  };
  CHECK(1e-7 * fit_of(model("a*u + b*(u + 1e-7)"))["b"].sd ==
        Approx(fit_of(apart)["b"].sd).epsilon(1e-3));
  CHECK(fit_of(model("a*b*u")).has_warning("unidentifiable"));
}

TEST_CASE("What many parameters take from the noise is neither a pattern nor hides one") {
  std::string text = "state x = 0 fixed\noutput x\nparameter g = 10\n";
  std::string rate = "x' = g*sin(70*t) - 2*x";
  for (int k = 1; k <= 40; ++k) {
    const std::string n = std::to_string(k);
    text += detail::concat("parameter a", n, " = 0\nparameter b", n, " = 0\n");
    rate += detail::concat(" + a", n, "*cos(", n, "*t) + b", n, "*sin(", n, "*t)");
  }
  const TextModel model(text + rate);
  Experiment run{.axis = time_range(0, 0.01, 6.28)};
  const Eigen::VectorXd clean = predict(model, Eigen::VectorXd::Unit(82, 0) * 10, run);
  Eigen::VectorXd noise = 0.001 * Random(1).normals(run.samples());
  run.outputs = clean + noise;
  CHECK(LeastSquares{}.estimate(Problem{model, run}).verdict == Verdict::good);
  for (Index i = 1; i < noise.size(); ++i) {
    noise[i] += 0.4 * noise[i - 1];
  }
  run.outputs = clean + noise;
  CHECK(LeastSquares{.challenge = false}
            .estimate(Problem{model, run})
            .has_warning("correlated_residuals"));
}

TEST_CASE("A chain of 20 masses with 40 states fits", "[slow]") {
  constexpr int masses = 20;
  const TextModel model(chain_text());
  REQUIRE(model.states() == 2 * masses);
  Random random(1);
  Experiment run{.axis = time_range(0, 0.02, 20)};
  run.inputs = 20 * random.normals(run.samples());
  Eigen::VectorXd truth = Eigen::VectorXd::Zero(3 + 2 * masses);
  truth.head(3) << 100, 500, 0.2;
  run.outputs = predict(model, truth, run) +
                0.005 * random.normals(4 * run.samples()).reshaped(run.samples(), 4);
  const Estimate fit = LeastSquares{}.estimate(Problem{model, run});
  CHECK(fit.verdict == Verdict::good);
  for (Index k = 0; k < 3; ++k) {
    CHECK(std::abs(fit.parameters[k].value - truth[k]) < 4 * fit.parameters[k].sd);
  }
}

}  // namespace text_model_test
