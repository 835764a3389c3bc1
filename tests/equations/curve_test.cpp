#include <array>
#include <cmath>
#include <iostream>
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

/// The share of a law, written in x, that the 95% band covers over 100 records of a forced mass.
/// x is the displacement for a spring, and otherwise the velocity.
double band_coverage(const std::string& law, bool spring) {
  constexpr int records = 100;
  constexpr Index points = 41;
  const std::string mass = "state q = 0\nstate v = 0\ninput u\nq' = v\noutput q\n" +
                           std::string(spring ? "parameter c = 1\nx = q\nv' = u - c*v - f\n"
                                              : "parameter k = 40\nx = v\nv' = u - k*q - f\n");
  const TextModel truth(mass + "f = " + law);
  const TextModel model(mass + "f = law(x)\ncurve law slope " + (spring ? "40" : "1"));
  const TextModel function("state s = 0\ninput x\ns' = 0\noutput y = s + " + law);
  Experiment run{.axis = time_range(0, 0.02, 15)};
  const Eigen::ArrayXd time = run.axis;
  run.inputs = 6 * (2.1 * time).sin() + 4 * (5.3 * time).sin() + 5 * (8.9 * time).sin();
  const Eigen::MatrixXd clean = predict(truth, Eigen::Vector3d(spring ? 1 : 40, 0, 0), run);
  const double noise = 0.02 * std::sqrt(clean.array().square().mean());
  Experiment arguments{.axis = time_range(0, 1, points - 1), .inputs = Eigen::MatrixXd(points, 1)};
  double covered = 0;
  for (int seed = 0; seed < records; ++seed) {
    run.outputs = clean + noise * Random(seed).normals(run.samples());
    Problem problem{model, run};
    const std::vector<CurvePoint> found =
        model.curves()[0].table(fit_curves(problem, {.search = false}), points);
    for (Index k = 0; k < points; ++k) {
      arguments.inputs(k) = found[k].at;
    }
    const Eigen::MatrixXd wanted = predict(function, Eigen::VectorXd::Zero(1), arguments);
    for (Index k = 0; k < points; ++k) {
      covered += std::abs(found[k].value - wanted(k)) < 1.96 * found[k].sd ? 1 : 0;
    }
  }
  return covered / (records * points);
}

TEST_CASE("the study of curves", "[.study]") {
  const auto [law, spring] =
      GENERATE(table<std::string, bool>({{"40*x", true},
                                         {"40*x + 30*x^3", true},
                                         {"40*x + 80*max(x - 0.3, 0)", true},
                                         {"40*(max(x - 0.1, 0) + min(x + 0.1, 0))", true},
                                         {"x + 2*tanh(x/0.3)", false},
                                         {"x + (1.5 + exp(-(x/0.5)^2))*tanh(x/0.04)", false}}));
  const double coverage = band_coverage(law, spring);
  std::cout << law << ": " << 100 * coverage << "% covered\n";
  CHECK(Interval{0.88, 0.99}.contains(coverage));
}

}  // namespace curve_test
