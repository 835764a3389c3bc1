#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/curve_fit.hpp"
#include "greyfit/numeric/dual.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "support/catch.hpp"

namespace curve_test {

using namespace greyfit;

double drain(double level) { return 2 * level + std::tanh(3 * level); }

/// x' = u - drain(x), with noise of 0.005.
Experiment measured(int seed) {
  const TextModel truth("state x\ninput u\nx' = u - 2*x - tanh(3*x)\noutput x");
  Experiment run{.axis = time_range(0, 0.05, 20)};
  run.inputs = 2 * (1.1 * run.axis.array()).sin() + (3.7 * run.axis.array()).sin();
  run.outputs =
      predict(truth, Eigen::VectorXd::Zero(1), run) + 0.005 * Random(seed).normals(run.samples());
  return run;
}

void check_drain(const Curve& curve, const Estimate& fit) {
  CHECK(fit.verdict == Verdict::good);
  CHECK(curve.range(fit).upper > 0.7);
  for (const CurvePoint& point : curve.table(fit)) {
    CAPTURE(point.at, point.value);
    CHECK(std::abs(point.value - drain(point.at)) < 4 * point.sd);
    CHECK(point.sd < 0.05);
  }
}

struct Tank {
  static constexpr int states = 1;
  std::array<Curve, 1> curves{{{.name = "drain", .first = 1}}};

  std::vector<Parameter> parameters() const {
    return with_curves({{.name = "gain", .value = 2}}, curves);
  }

  void derivative(const auto& at, auto& rate) const {
    rate[0] = at.parameters[0] * at.input[0] - curves[0](at.parameters, at.state[0]);
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

TEST_CASE("A curve's parameters mean what they are named") {
  const Curve curve{.name = "f"};
  Random random(1);
  std::vector<double> values;
  for (Index k = 0; const Parameter& parameter : curve.parameters()) {
    values.push_back(k++ < Curve::coefficients ? random.normal()
                                               : parameter.value + random.uniform(0, 0.05));
  }
  const auto at = [&](double x) { return curve(values, Dual<1>::variable(x, 0)); };
  CHECK(at(0).value() == Approx(values[0]));
  CHECK(at(0).derivative(0) == Approx(values[1]));
  CHECK(at(2).derivative(0) - at(-2).derivative(0) ==
        Approx(detail::as_vector(values).segment(2, Curve::bends).sum()));
  CHECK(at(3).derivative(0) == Approx(at(2).derivative(0)));
  CHECK_THROWS_WITH(with_curves({{.name = "a"}}, std::array{curve}), Says("begin at 1"));
}

TEST_CASE("A curve in a model file is found within its error bars") {
  const TextModel model("curve drain\nstate x\ninput u\nx' = u - drain(x)\noutput x");
  CHECK(model.events().empty());
  Problem problem{model, measured(1)};
  check_drain(model.curves().at(0), fit_curves(problem));
}

TEST_CASE("A curve is found beside a limit, where the steps are adaptive") {
  const TextModel model("curve drain\nstate x = 0.5 in -5:5\ninput u\nx' = u - drain(x)\noutput x");
  Problem problem{model, measured(4).segment(40, 300)};
  check_drain(model.curves().at(0), fit_curves(problem));
}

TEST_CASE("Knots gather at a step", "[slow]") {
  const auto law = [](double x) { return 2 * x + 0.5 * std::tanh(40 * x); };
  Experiment run = measured(5);
  run.outputs = predict(TextModel("state x\ninput u\nx' = u - 2*x - 0.5*tanh(40*x)\noutput x"),
                        Eigen::VectorXd::Zero(1), run) +
                0.001 * Random(5).normals(run.samples());
  const TextModel model("curve drain\nstate x\ninput u\nx' = u - drain(x)\noutput x");
  Problem problem{model, run};
  const Estimate fit = fit_curves(problem);
  for (const double x : {-0.1, -0.05, -0.02, 0.02, 0.05, 0.1}) {
    CHECK_THAT(model.curves()[0].at(fit, x).value, WithinAbs(law(x), 0.03));
  }
}

TEST_CASE("A curve in a compiled system is found too", "[slow]") {
  Problem problem{OdeModel{Tank{}}, measured(2)};
  const Estimate fit = fit_curves(problem);
  CHECK(fit["gain"].value == Approx(1).epsilon(0.02));
  check_drain(Tank{}.curves[0], fit);
}

TEST_CASE("A scale or an offset that a curve shares is named", "[slow]") {
  const TextModel model(
      "parameter scale = 2\nparameter bias\nparameter gain = 2\ncurve drain\nstate x\ninput u\n"
      "x' = gain*u + bias - scale*drain(x)\noutput x");
  Problem problem{model, measured(3)};
  const Estimate fit = fit_curves(problem);
  CHECK(fit.verdict == Verdict::unreliable);
  CHECK_THAT(fit.reason, Says("scale, bias") && !Says("gain"));
  CHECK(std::isinf(fit["scale"].sd));
  CHECK(fit["gain"].value == Approx(1).epsilon(0.02));

  Problem settled{model, measured(3)};
  settled.fix("scale", 1);
  settled.fix("drain.at_0", 0);
  check_drain(model.curves()[0], fit_curves(settled));
}

}  // namespace curve_test
