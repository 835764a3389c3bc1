#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"
#include "support/data.hpp"
#include "support/nist.hpp"
#include "support/systems.hpp"

namespace least_squares_test {

using namespace greyfit;
using testing::with_noise;

// All curves for double alone share one type, and so one instantiation.
using Curve = std::function<double(double, std::span<const double>)>;
using Residuals = std::function<void(std::span<const double>, std::span<double>)>;

Problem<CurveModel<Curve>> curve(std::vector<Parameter> parameters, Curve function,
                                 const Eigen::VectorXd& x, const Eigen::VectorXd& y) {
  return {CurveModel{std::move(parameters), std::move(function)},
          Experiment{.axis = x, .outputs = y}};
}

double decay(double t, std::span<const double> p) { return p[0] * std::exp(-p[1] * t); }

Eigen::VectorXd sampled(const Curve& function, const Eigen::VectorXd& x,
                        const std::vector<double>& p) {
  Eigen::VectorXd y(x.size());
  std::ranges::transform(x, y.begin(), [&](double at) { return function(at, p); });
  return y;
}

const Eigen::VectorXd times = Eigen::VectorXd::LinSpaced(500, 0, 5);
const std::vector<Parameter> decay_start{{.name = "height", .value = 1},
                                         {.name = "rate", .value = 2}};

TEST_CASE("NIST: six digits from both starts and the certified standard deviations") {
  REQUIRE_DATA("nist");
  for (const nist::Entry& entry : nist::entries) {
    const nist::Dataset data = nist::read(testing::data_path("nist"), entry);
    REQUIRE(data.certified.size() >= 2);
    for (const int start : {0, 1}) {
      INFO(entry.name << " from start " << start + 1);
      const Estimate fit = LeastSquares{}.estimate(nist::problem(data, start));
      CHECK(fit.status == Status::converged);
      for (std::size_t i = 0; i < data.certified.size(); ++i) {
        CHECK_THAT(fit.parameters[i].value, WithinRel(data.certified[i], 1e-6));
        // Lanczos1's residuals are 1e-13 of its data, so double precision holds three of their
        // digits.
        const bool rounded = entry.name == std::string("Lanczos1");
        CHECK_THAT(fit.parameters[i].sd, WithinRel(data.certified_sd[i], rounded ? 1e-2 : 1e-4));
      }
    }
  }
}

TEST_CASE("a stiff complex resonance is fitted alike in any units") {
  const double mass_unit = GENERATE(1.0, 1e-9, 1e6);
  const auto receptance = [](double omega, const auto& p) {
    return 1.0 / make_complex(p[0] - p[1] * omega * omega, p[2] * omega);
  };
  const Eigen::VectorXd truth = mass_unit * Eigen::Vector3d(2e9, 200, 4e4);
  const CurveModel model{{{.name = "k", .value = 1.05 * truth[0]},
                          {.name = "m", .value = truth[1]},
                          {.name = "c", .value = 1.5 * truth[2]}},
                         receptance};
  ComplexExperiment frf{.axis = Eigen::VectorXd::LinSpaced(400, 100, 6000),
                        .outputs = Eigen::VectorXcd(400)};
  for (Index i = 0; i < 400; ++i) {
    frf.outputs(i, 0) =
        1.0 / std::complex(truth[0] - truth[1] * frf.axis[i] * frf.axis[i], truth[2] * frf.axis[i]);
  }
  testing::check_model(model, frf);
  Problem problem{model, frf};
  problem.set_residual(GENERATE(Residual::difference, Residual::log_ratio));
  CHECK(check_jacobian(problem).error < 1e-5);
  const Estimate fit = testing::check_estimator(LeastSquares{}, problem);
  CHECK((fit.values().cwiseQuotient(truth).array() - 1).abs().maxCoeff() < 1e-8);
}

TEST_CASE("a fit reaches tiny values and leaves a bound that it starts on") {
  const Objective tiny = residual_problem({{.name = "p", .value = 1.1e-12, .lower = 0}}, 1,
                                          Residuals([](auto p, auto r) { r[0] = p[0] - 1e-12; }));
  CHECK_THAT(LeastSquares{}.estimate(tiny)["p"].value, WithinRel(1e-12, 1e-12));

  const Curve friction = [](double v, auto p) { return p[0] + p[1] * v; };
  const std::vector<Parameter> start{{.name = "coulomb", .lower = 0},
                                     {.name = "viscous", .lower = 0}};
  const Estimate inside =
      LeastSquares{}.estimate(curve(start, friction, times, sampled(friction, times, {0.2, 1})));
  CHECK_THAT(inside["coulomb"].value, WithinRel(0.2, 1e-9));
  CHECK_FALSE(inside.has_warning("at_bound"));

  const Eigen::VectorXd force = sampled(friction, times, {-0.2, 1});
  const Estimate held = LeastSquares{}.estimate(curve(start, friction, times, force));
  CHECK(held.status == Status::converged);
  CHECK((held["coulomb"].value == 0 && held["coulomb"].at_bound && !held["viscous"].at_bound));
  CHECK_THAT(held["viscous"].value, WithinRel(times.dot(force) / times.dot(times), 1e-8));
  CHECK_THAT(held.warnings.back().message, Says("'coulomb' ended on its bound"));
}

TEST_CASE("a step into NaN is rejected and a start there is an error") {
  Objective problem = residual_problem({{.name = "p", .value = 1}}, 5, [](auto p, auto r) {
    for (int t = 1; t <= 5; ++t) {
      r[t - 1] = sqrt(p[0]) * t - 0.1 * t;
    }
  });
  CHECK_THAT(LeastSquares{}.estimate(problem)["p"].value, WithinRel(0.01, 1e-10));
  problem.parameter("p").value = -1;
  CHECK_THROWS_WITH(LeastSquares{}.estimate(problem), Says("residual 1 of output 1"));
  problem.parameter("p").value = 0;
  CHECK_THROWS_WITH(LeastSquares{}.estimate(problem), Says("the derivative by 'p'"));
}

TEST_CASE("missing outputs are skipped and other gaps are errors") {
  Eigen::VectorXd y = with_noise(sampled(decay, times, {3, 0.7}), 0.01, 1);
  y.segment(200, 100).setConstant(missing);
  const Estimate fit = LeastSquares{}.estimate(curve(decay_start, decay, times, y));
  CHECK(fit.degrees_of_freedom == 398);
  CHECK(fit.has_warning("missing_samples"));
  CHECK_THAT(fit["rate"].value, WithinAbs(0.7, 4 * fit["rate"].sd));
  CHECK_THAT(fit.rmse, WithinRel(0.01, 0.15));

  CHECK_THROWS_WITH(curve(decay_start, decay, y, times), Says("row 201"));
  CHECK_THROWS_WITH(Problem(OdeModel{testing::Duffing{}},
                            Experiment{.axis = times, .inputs = y, .outputs = times}),
                    Says("an input is missing or infinite in row 201"));
  y.setConstant(missing);
  CHECK_THROWS_WITH(LeastSquares{}.estimate(curve(decay_start, decay, times, y)),
                    Says("nothing to fit"));
}

TEST_CASE("what the data cannot determine is named and has no finite error") {
  const Eigen::VectorXd y = with_noise(3 * times, 0.1, 2);
  const std::vector<Parameter> start{
      {.name = "a", .value = 1}, {.name = "b", .value = 0.3}, {.name = "c"}, {.name = "idle"}};
  const auto line = [](double t, const auto& p) { return (p[0] + p[1]) * t + p[2]; };
  const Objective exact = Problem{CurveModel{start, line}, Experiment{.axis = times, .outputs = y}};
  for (const Objective& problem : {exact, Objective(curve(start, line, times, y))}) {
    const Estimate fit = LeastSquares{}.estimate(problem);
    CHECK(fit.status == Status::converged);
    CHECK((std::isinf(fit["a"].sd) && std::isinf(fit["b"].sd) && std::isinf(fit["idle"].sd)));
    const double spread = (times.array() - times.mean()).square().sum();
    CHECK_THAT(fit["c"].sd,
               WithinRel(fit.noise_sd[0] * std::sqrt(times.squaredNorm() / (500 * spread)), 1e-6));
    REQUIRE(fit.warnings.size() == 2);
    const std::string messages = fit.warnings[0].message + fit.warnings[1].message;
    CHECK_THAT(messages, Says("'a', 'b': changing them in the proportion 1 : -1"));
    CHECK_THAT(messages, Says("'idle' has no effect"));
  }
}

TEST_CASE("errors follow declared noise but not the size of weights") {
  const auto fit_with = [](double sd, bool known) {
    Problem problem{CurveModel{decay_start, Curve(decay)},
                    Experiment{.axis = times,
                               .outputs = with_noise(sampled(decay, times, {3, 0.7}), 0.01, 3),
                               .weights = Eigen::VectorXd::Constant(500, 1 / sd)}};
    if (known) {
      problem.set_noise(1.0);
    }
    return LeastSquares{}.estimate(problem);
  };
  CHECK_THAT(fit_with(0.1, true)["rate"].sd, WithinRel(10 * fit_with(0.01, true)["rate"].sd, 1e-6));
  CHECK_THAT(fit_with(0.1, false)["rate"].sd, WithinRel(fit_with(0.01, false)["rate"].sd, 1e-6));
  CHECK((fit_with(0.1, true).noise_known && !fit_with(0.1, false).noise_known));
  CHECK(fit_with(0.001, true).has_warning("poor_fit"));
}

TEST_CASE("priors give the posterior mode and spread of the closed form") {
  const Eigen::VectorXd y = with_noise(Eigen::VectorXd::Constant(500, 2), 1, 4);
  auto problem = curve(
      {{.name = "level", .prior = Prior::normal(1.9, 0.05)}}, [](double, auto p) { return p[0]; },
      times, y);
  problem.set_noise(1.0);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK_THAT(fit["level"].value, WithinRel((y.sum() + 400 * 1.9) / 900, 1e-8));
  CHECK_THAT(fit["level"].sd, WithinRel(1 / 30.0, 1e-6));

  problem.parameter("level") = {.name = "level", .value = 1, .prior = Prior::log_normal(0.5, 0.4)};
  problem.set_noise(1e9);
  CHECK_THAT(LeastSquares{}.estimate(problem)["level"].value,
             WithinRel(std::exp(0.5 - 0.16), 1e-7));
  problem.parameter("level").prior = Prior::custom([](double x) { return -x; });
  CHECK(LeastSquares{}.estimate(problem).has_warning("prior_ignored"));
}

TEST_CASE("robust losses resist outliers and keep honest error bars") {
  const Loss::Kind kind = GENERATE(Loss::Kind::huber, Loss::Kind::soft_l1, Loss::Kind::cauchy);
  double scores = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Eigen::VectorXd y = with_noise(sampled(decay, times, {3, 0.7}), 0.01, seed);
    Random random(seed, 1);
    for (double& value : y) {
      value += random.uniform() < 0.05 ? random.normal() : 0;
    }
    const Estimate fit = LeastSquares{.loss = {kind}}.estimate(curve(decay_start, decay, times, y));
    REQUIRE(fit.status == Status::converged);
    REQUIRE(fit["rate"].sd < 2e-3);
    scores += std::pow((fit["rate"].value - 0.7) / fit["rate"].sd, 2) / 100;
  }
  CHECK_THAT(std::sqrt(scores), WithinAbs(1, 0.25));
}

TEST_CASE("random starts escape a local minimum alike on any executor", "[threads]") {
  const Curve tone = [](double t, auto p) { return std::sin(p[0] * t); };
  const auto problem = curve({{.name = "frequency", .value = 2, .lower = 1, .upper = 12}}, tone,
                             times, with_noise(sampled(tone, times, {9}), 0.1, 5));
  CHECK(LeastSquares{}.estimate(problem).has_warning("poor_fit"));
  const Estimate serial = LeastSquares{.starts = 40, .seed = 1}.estimate(problem);
  CHECK_THAT(serial["frequency"].value, WithinAbs(9, 0.01));
  CHECK(LeastSquares{.starts = 40, .seed = 1, .executor = ThreadExecutor{2}}
            .estimate(problem)
            .values() == serial.values());
}

TEST_CASE("a fit that is cut short says so and returns its best point") {
  const auto problem =
      curve(decay_start, decay, times, with_noise(sampled(decay, times, {30, 0.1}), 0.01, 6));
  const Estimate limited = LeastSquares{.max_iterations = 2}.estimate(problem);
  CHECK((limited.status == Status::not_converged && limited.has_warning("not_converged")));
  const ProgressCallback stop = [](const Progress& progress) { return progress.done < 2; };
  for (const Index starts : {1, 9}) {
    const Estimate cancelled = LeastSquares{.starts = starts, .progress = stop}.estimate(problem);
    CHECK(cancelled.status == Status::cancelled);
    CHECK(problem.log_density(cancelled.values()) > problem.log_density(problem.values()));
  }
}

struct WrongSlope {
  static std::vector<Parameter> parameters() { return {{.name = "slope", .value = 1}}; }
  static void predict(std::span<const double> p, const Experiment& run,
                      Eigen::MatrixXd& predicted) {
    predicted = p[0] * run.axis;
  }
  static void jacobian(std::span<const double> p, const Experiment& run, JacobianRows& rows) {
    for (Index i = 0; i < run.samples(); ++i) {
      rows.add(i, 0, p[0] * run.axis[i], std::array{-run.axis[i]});
    }
  }
};

TEST_CASE("a wrong Jacobian is found by the checker and is never a success") {
  const Problem problem{WrongSlope{},
                        Experiment{.axis = times, .outputs = with_noise(2 * times, 0.1, 7)}};
  CHECK_THAT(check_jacobian(problem).error, WithinRel(2.0, 1e-6));
  CHECK(LeastSquares{}.estimate(problem).status == Status::not_converged);
}

TEST_CASE("variable projection needs no start for the linear parameters") {
  const Curve two = [](double t, auto p) {
    return p[0] * std::exp(-p[1] * t) + p[2] * std::exp(-p[3] * t);
  };
  const Eigen::VectorXd y = with_noise(sampled(two, times, {3e6, 0.5, -2e6, 4}), 1e3, 8);
  auto problem = curve(
      {{.name = "a"}, {.name = "slow", .value = 0.1}, {.name = "b"}, {.name = "fast", .value = 9}},
      two, times, y);
  const Estimate fit = testing::check_estimator(VariableProjection{.linear = {"a", "b"}}, problem);
  const VariableProjection at_once{.linear = {"a", "b"}, .fit = {.max_iterations = 0}};
  CHECK(at_once.estimate(problem).rmse <
        0.5 * LeastSquares{.max_iterations = 0}.estimate(problem).rmse);
  CHECK_THAT(fit.rmse, WithinRel(1e3, 0.1));
  CHECK_THAT(fit["slow"].value, WithinRel(0.5, 0.002));
  CHECK_THAT(fit["fast"].value, WithinRel(4, 0.005));
  CHECK_THAT(fit["fast"].value, WithinAbs(4, 4 * fit["fast"].sd));
  problem.start_from(fit);
  CHECK_THAT(LeastSquares{}.estimate(problem)["a"].sd, WithinRel(fit["a"].sd, 1e-5));
}

TEST_CASE("intervals cover under strongly correlated noise") {
  int covered = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Eigen::VectorXd noise = 0.01 * Random(seed).normals(500);
    noise[0] /= std::sqrt(1 - 0.81);
    for (Index t = 1; t < 500; ++t) {
      noise[t] += 0.9 * noise[t - 1];
    }
    const Estimate fit = LeastSquares{}.estimate(
        curve(decay_start, decay, times, sampled(decay, times, {3, 0.7}) + noise));
    REQUIRE(fit.has_warning("correlated_residuals"));
    covered += std::abs(fit["height"].value - 3) < 1.96 * fit["height"].sd ? 1 : 0;
    covered += std::abs(fit["rate"].value - 0.7) < 1.96 * fit["rate"].sd ? 1 : 0;
  }
  INFO(covered / 400.0);
  CHECK(Interval{0.88, 0.99}.contains(covered / 400.0));
}

}  // namespace least_squares_test
