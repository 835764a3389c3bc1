// Forecasts, linear forms and forced responses, against closed forms and long simulations.
#include <cmath>
#include <complex>
#include <numbers>

#include "greyfit/analysis/forced_response.hpp"
#include "greyfit/equations/text_system.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace fitted_model_test {

using namespace greyfit;
using std::numbers::pi;

struct Duffing {
  static constexpr int states = 2;
  static auto parameters() {
    return std::to_array<Parameter>(
        {{.name = "c", .value = 0.1}, {.name = "k", .value = 1}, {.name = "k3", .value = 0.1}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, at.input[0] - c * v - (k + k3 * q * q) * q};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

TextModel spring(const std::string& force) {
  return TextModel("input u\nstate q = 0\nstate v = 0\nq' = v\noutput q\nv' = " + force);
}

// Steps the drive through the frequencies, and gives the first harmonic of the last cycle at each.
std::vector<std::complex<double>> stepped_sine(const FittedModel& model, double amplitude,
                                               const std::vector<double>& hz, Index cycles) {
  constexpr Index each = 64;
  const Index dwell = cycles * each;
  const Index rows = dwell * std::ssize(hz) + each;
  Experiment run{.axis = Eigen::VectorXd::Zero(rows), .inputs = Eigen::MatrixXd::Zero(rows, 1)};
  for (Index row = 1; row < rows; ++row) {
    const double now = hz[std::min((row - 1) / dwell, std::ssize(hz) - 1)];
    run.axis[row] = run.axis[row - 1] + 1 / (now * each);
    run.inputs(row) = amplitude * std::cos(2 * pi * static_cast<double>(row) / each);
  }
  const Eigen::MatrixXd motion = forecast(model, run).value;
  std::vector<std::complex<double>> found(hz.size());
  for (Index row = 0; row < rows - each; ++row) {
    if (row % dwell >= dwell - each) {
      found[row / dwell] +=
          motion(row, 0) * std::polar(2.0 / each, -2 * pi * static_cast<double>(row) / each);
    }
  }
  return found;
}

// Approaches a point along its own stable branch, as a rig would.
void check_by_simulation(const FittedModel& model, const SineSweep& sweep, double tolerance) {
  const ForcedResponse curve = forced_response(model, sweep);
  CHECK(curve.warnings.empty());
  CHECK_THAT(curve.points.front().frequency_hz, WithinRel(sweep.hz.lower, 1e-12));
  CHECK_THAT(curve.points.back().frequency_hz, WithinRel(sweep.hz.upper, 1e-12));
  for (const Index way : {1, -1}) {
    std::vector<SteadyPoint> points;
    std::vector<double> hz;
    const Index count = std::ssize(curve.points);
    const auto at = [&](Index k) { return curve.points[way > 0 ? k : count - 1 - k]; };
    for (Index k = 0; k + 12 < count && at(k + 12).stable && at(k + 6).stable; k += 6) {
      points.push_back(at(k));
      hz.push_back(at(k).frequency_hz);
    }
    REQUIRE(points.size() > 4);
    const auto simulated = stepped_sine(model, sweep.amplitude, hz, 100);
    for (std::size_t k = 0; k < points.size(); ++k) {
      INFO(hz[k]);
      CHECK(std::abs(simulated[k] / std::polar(points[k].amplitude, points[k].phase) - 1.0) <
            tolerance);
    }
    if (curve.folds.empty()) {
      break;
    }
  }
}

TEST_CASE("the linear form of a pendulum is its closed form") {
  const FittedModel model = fitted_model(TextModel(R"(
    parameter g = 9
    input u
    state q = 0.3
    state v = 1
    q' = v
    v' = 2*tanh(u) - g*sin(q) - 0.4*v - v*abs(v)
    output height = cos(q)
    output a = v')"));
  Random random(1);
  for (int trial = 0; trial < 10; ++trial) {
    const double u = random.uniform(-2, 2);
    const bool upright = trial % 2 == 1;
    const double low = std::asin(2 * std::tanh(u) / 9);
    const double q = upright ? pi - low : low;
    const LinearForm form = linear_form(
        model, {Eigen::VectorXd::Constant(1, u), Eigen::Vector2d(upright ? 3 : 0.3, 0)});
    const double gain = 2 / std::pow(std::cosh(u), 2);
    CHECK_THAT(form.equilibrium[0], WithinAbs(q, 1e-12));
    CHECK_THAT(form.system.a(1, 0), WithinRel(-9 * std::cos(q), 1e-9));
    CHECK_THAT(form.system.a(1, 1), WithinRel(-0.4, 1e-9));
    CHECK_THAT(form.system.b(1, 0), WithinRel(gain, 1e-9));
    CHECK_THAT(form.system.c(0, 0), WithinRel(-std::sin(q), 1e-9));
    CHECK_THAT(form.system.d(1, 0), WithinRel(gain, 1e-9));
    CHECK_THAT(form.responses[0][0].gain.value, WithinRel(-std::tan(q) * gain / 9, 1e-9));
    CHECK(form.warnings.size() == (upright ? 1 : 0));
    const std::complex<double> root = -0.2 + std::sqrt(std::complex(0.04 - 9 * std::cos(q), 0.0));
    CHECK_THAT(form.poles[0].real.value, WithinRel(root.real(), 1e-9));
    CHECK_THAT(form.poles[0].imaginary.value, WithinAbs(root.imag(), 1e-9));
    CHECK(std::isnan(form.poles[0].real.sd));
  }
}

TEST_CASE("a sampled state space is exact for held inputs") {
  FittedModel model = fitted_model(OdeModel{Duffing{}});
  model.set("c", 0);
  model.set("k", 4);
  const StateSpace sampled = discretised(linear_form(model).system, 0.7);
  CHECK_THAT(sampled.a(0, 0), WithinAbs(std::cos(1.4), 1e-13));
  CHECK_THAT(sampled.a(1, 0), WithinAbs(-2 * std::sin(1.4), 1e-13));
  CHECK_THAT(sampled.b(0, 0), WithinAbs((1 - std::cos(1.4)) / 4, 1e-10));
  CHECK_THAT(transfer_matrix(sampled, 0)(0, 0).real(), WithinAbs(0.25, 1e-10));
  CHECK_THROWS_WITH(discretised(sampled, 1), Says("sampled already"));
}

TEST_CASE("equilibria that Newton's method alone does not find or that have no slope") {
  const FittedModel tank =
      fitted_model(TextModel("input u\nstate h = 0 in 0:10\nh' = u - 0.5*sqrt(h)\noutput h"));
  CHECK_THAT(linear_form(tank, {Eigen::VectorXd::Ones(1)}).equilibrium[0], WithinRel(4, 1e-12));
  CHECK_THROWS_WITH(linear_form(tank, {Eigen::VectorXd::Constant(1, 2)}), Says("its limit"));
  CHECK_THROWS_WITH(linear_form(fitted_model(spring("u - q - sign(v)"))), Says("on a switch"));
  CHECK_THROWS_WITH(linear_form(fitted_model(spring("u + 1 - v"))), Says("no equilibrium"));
  CHECK(linear_form(fitted_model(spring("u - v"))).poles[0].real.value == 0);
  CHECK_THROWS_WITH(forced_response(fitted_model(spring("u - q*cos(t)")), {.hz = {1, 2}}),
                    Says("depend on the time"));
}

TEST_CASE("a linear sweep is the transfer function with or without a delay or a spring") {
  for (const auto& [stiffness, delay] : {std::pair{1.0, 0.0}, {0.0, 0.0}, {1.0, 2.5}}) {
    const FittedModel model = fitted_model(TextModel(detail::concat(
        "input u", delay > 0 ? " delay 2.5" : "", "\nstate q = 0\nstate v = 0\nq' = v\noutput q\n",
        "v' = u - 0.2*v - q*", stiffness)));
    const ForcedResponse curve = forced_response(model, {.hz = {0.05, 0.4}, .points = 20});
    REQUIRE(curve.points.size() > 10);
    for (const SteadyPoint& point : curve.points) {
      const std::complex<double> s(0, 2 * pi * point.frequency_hz);
      const auto exact = std::exp(-s * delay) / (s * s + 0.2 * s + stiffness);
      CHECK(std::abs(std::polar(point.amplitude, point.phase) / exact - 1.0) < 1e-5);
      CHECK(point.stable);
    }
  }
}

TEST_CASE("a Duffing oscillator's branches and folds are those of simulations", "[slow]") {
  const FittedModel model = fitted_model(OdeModel{Duffing{}});
  const SineSweep sweep{.hz = {0.1, 0.3}, .amplitude = 0.4};
  check_by_simulation(model, sweep, 1e-4);
  const ForcedResponse curve = forced_response(model, sweep);
  REQUIRE(curve.folds.size() == 2);
  for (const Index k : {0, 1}) {
    const double way = k == 0 ? 1 : -1;
    const SteadyPoint& fold = curve.folds[k];
    std::vector<double> hz;
    for (const double share : {-0.2, -0.1, -0.05, -0.02, -0.01, -0.004, -0.002, -0.001, 0.001}) {
      hz.push_back(fold.frequency_hz * (1 + way * share));
    }
    const auto swept = stepped_sine(model, sweep.amplitude, hz, 150);
    CHECK_THAT(std::abs(swept[7]), WithinRel(fold.amplitude, 0.1));
    CHECK(std::abs(std::log(std::abs(swept[8]) / fold.amplitude)) > 0.5);
  }
}

TEST_CASE("between its folds a bent curve is unstable and its backbone is the free vibration") {
  const FittedModel model = fitted_model(OdeModel{Duffing{}});
  const ForcedResponse curve = forced_response(model, {.hz = {0.1, 0.3}, .amplitude = 0.4});
  REQUIRE(curve.folds.size() == 2);
  for (const SteadyPoint& point : curve.points) {
    CHECK(point.stable ==
          !(point.phase < curve.folds[0].phase && point.phase > curve.folds[1].phase));
  }
  REQUIRE(curve.backbone.size() > 10);
  for (const SteadyPoint& point : curve.backbone) {
    CHECK_THAT(2 * pi * point.frequency_hz,
               WithinRel(std::sqrt(1 + 0.075 * point.amplitude * point.amplitude), 0.004));
  }
  // A range that ends between the folds has all three solutions at that end.
  const double end = (curve.folds[0].frequency_hz + curve.folds[1].frequency_hz) / 2;
  const ForcedResponse cut = forced_response(model, {.hz = {0.1, end}, .amplitude = 0.4});
  CHECK(std::ranges::count_if(cut.points, [&](const SteadyPoint& point) {
          return point.frequency_hz > end * (1 - 1e-12);
        }) == 3);
}

TEST_CASE("sweeps of two masses and of dry friction agree with simulations", "[slow]") {
  check_by_simulation(fitted_model(TextModel(R"(
    input u
    state a = 0
    state b = 0
    state va = 0
    state vb = 0
    a' = va
    b' = vb
    va' = u - 0.15*va - a - 0.3*a^3 - 0.2*a^2 - (a - b)
    vb' = (a - b) - 0.15*vb - b
    output b)")),
                      {.hz = {0.08, 0.4}, .amplitude = 0.25, .points = 100}, 1e-3);
  // With no spring, every position is as good as another.
  check_by_simulation(fitted_model(spring("u - 0.1*v - 0.3*sign(v)")),
                      {.hz = {0.1, 0.3}, .amplitude = 1, .points = 80}, 0.01);
  // It sticks in each cycle at the lower frequencies.
  check_by_simulation(fitted_model(spring("u - 0.1*v - q - 0.5*sign(v)")),
                      {.hz = {0.04, 0.3}, .amplitude = 1, .points = 100}, 0.01);
}

TEST_CASE("a model that is symmetric only in small swings agrees with simulations", "[slow]") {
  check_by_simulation(fitted_model(spring("u - 0.2*v - q - 0.02*(q - 1 + abs(q - 1))^3")),
                      {.hz = {0.1, 0.3}, .amplitude = 0.4, .points = 80}, 1e-3);
}

TEST_CASE("an estimate is taken by name and its doubts are passed on") {
  FittedModel model = fitted_model(TextModel(
      "parameter a = 1\nparameter start = 0 per_run\nstate x = start fixed\nx' = -a*x\noutput x"));
  const Estimate fit{.parameters = {{.name = "offset", .value = 1, .sd = 1},
                                    {.name = "start[1]", .value = 3, .sd = 0.3},
                                    {.name = "start[2]", .value = 5, .sd = 0.1},
                                    {.name = "a", .value = 2, .sd = infinity}}};
  const std::vector<Warning> warnings = model.use(fit, 1);
  REQUIRE(warnings.size() == 2);
  CHECK_THAT(warnings[0].message, Says("has 'offset', which"));
  const Experiment run{.axis = Eigen::Vector2d(0, 1)};
  CHECK(std::isinf(forecast(model, run).sd(1)));
  model.set("a", 1);
  CHECK_THAT(forecast(model, run).value(1), WithinRel(5 / std::numbers::e, 1e-8));
  CHECK_THAT(forecast(model, run).sd(1), WithinRel(0.1 / std::numbers::e, 1e-5));
  CHECK_THROWS_WITH(forecast(fitted_model(spring("-k*q\nparameter k")), run),
                    Says("'k' has no value"));
  CHECK_THROWS_WITH(model.set("x", 1), Says("works out"));
  CHECK_THROWS_WITH(model.use(Estimate{.parameters = {{.name = "b"}}}), Says("another model"));

  Posterior posterior{{.parameters = {{.name = "start[1]", .value = 1, .sd = 0.3}}}};
  posterior.draws = Eigen::VectorXd::LinSpaced(201, 0, 2);
  model.use(posterior);
  CHECK_THAT(forecast(model, run).band.upper(0), WithinAbs(1.95, 1e-9));
}

TEST_CASE("the bands of a fitted model cover the truth", "[slow]") {
  const OdeModel system{Duffing{}};
  const FittedModel truth = fitted_model(system);
  Experiment run{.axis = time_range(0, 0.25, 50)};
  run.inputs = (0.02 * run.axis.array().square()).sin() * 0.5;
  const Experiment plan{.axis = time_range(0, 0.5, 20), .inputs = Eigen::MatrixXd::Ones(41, 1)};
  const SineSweep sweep{.hz = {0.15, 0.3}, .amplitude = 0.4, .points = 20, .backbone = false};
  const auto figures = [&](const FittedModel& model) {
    const Forecast planned = forecast(model, plan);
    const LinearForm form = linear_form(model, {Eigen::VectorXd::Ones(1)});
    const ForcedResponse curve = forced_response(model, sweep);
    return std::vector<Uncertain>{{planned.value(40), planned.sd(40)},
                                  form.poles[0].real,
                                  form.responses[0][0].gain,
                                  {curve.points[0].amplitude, curve.points[0].amplitude_sd},
                                  {curve.folds.at(0).frequency_hz, curve.folds[0].frequency_hz_sd}};
  };
  const std::vector<Uncertain> exact = figures(truth);
  const Eigen::MatrixXd clean = forecast(truth, run).value;
  Eigen::ArrayXi covered = Eigen::ArrayXi::Zero(5);
  for (int seed = 0; seed < 100; ++seed) {
    run.outputs = clean + 0.03 * Random(seed).normals(run.samples());
    FittedModel model = truth;
    model.use(LeastSquares{.check_residuals = false}.estimate(Problem{system, run}));
    for (Index k = 0; const Uncertain& found : figures(model)) {
      covered[k] += std::abs(found.value - exact[k].value) < 1.96 * found.sd ? 1 : 0;
      ++k;
    }
  }
  INFO(covered.transpose());
  CHECK(covered.minCoeff() >= 88);
  CHECK(covered.maxCoeff() <= 99);
}

}  // namespace fitted_model_test
