#include "greyfit/analysis/envelope.hpp"

#include <numbers>

#include "greyfit/estimate/function_models.hpp"
#include "support/catch.hpp"
#include "support/lines.hpp"

namespace envelope_test {

using namespace greyfit;

double sd_of(const Eigen::VectorXd& draws) {
  return std::sqrt((draws.array() - draws.mean()).square().mean());
}

std::vector<Parameter> unit_square() {
  return {{.name = "a", .lower = 0.0, .upper = 1.0}, {.name = "b", .lower = 0.0, .upper = 1.0}};
}

Eigen::VectorXd first_and_sum(const Eigen::VectorXd& p) { return Eigen::Vector2d(p[0], p.sum()); }

TEST_CASE("draws follow every kind of prior within its bounds") {
  const Prior ramp = Prior::custom([](double x) { return std::log(x); });
  const Eigen::MatrixXd draws =
      draw_prior({{.name = "uniform", .lower = -1.0, .upper = 5.0},
                  {.name = "half", .lower = 0.0, .prior = Prior::normal(0, 2)},
                  {.name = "tail", .value = 10.0, .lower = 10.0, .prior = Prior::normal(0, 1)},
                  {.name = "log", .prior = Prior::log_normal(1, 0.2)},
                  {.name = "ramp", .lower = 0.0, .upper = 3.0, .prior = ramp},
                  {.name = "fixed", .value = 4.0, .fixed = true}},
                 40000);
  CHECK_THAT(sd_of(draws.col(0)), WithinRel(std::sqrt(3.0), 0.01));
  CHECK_THAT(draws.col(1).mean(), WithinRel(2 * std::sqrt(2 / std::numbers::pi), 0.015));
  CHECK_THAT(draws.col(2).mean(), WithinAbs(10.0981, 0.002));
  CHECK_THAT(draws.col(3).mean(), WithinRel(std::exp(1.02), 0.005));
  CHECK_THAT(draws.col(4).mean(), WithinRel(2.0, 0.007));
  CHECK((draws.col(5).array() == 4).all());
}

TEST_CASE("draws from an estimate have its covariance in any units and order") {
  Estimate estimate;
  Eigen::MatrixXd covariance(2, 2);
  covariance << 1e18, -0.9e4, -0.9e4, 1e-10;
  const std::vector<Parameter> fitted{{.name = "large"}, {.name = "small"}};
  detail::set_parameters(estimate, fitted, Eigen::Vector2d(0, 1), covariance);
  const Eigen::MatrixXd draws =
      draw_parameters({{.name = "small"},
                       {.name = "large"},
                       {.name = "q0[1]", .value = 3.0, .per_experiment = true}},
                      estimate, 20000);
  CHECK_THAT(sd_of(draws.col(0)), WithinRel(1e-5, 0.02));
  CHECK_THAT(sd_of(1e14 * draws.col(0) + draws.col(1)), WithinRel(1e9 * std::sqrt(0.2), 0.02));
  CHECK((draws.col(2).array() == 3).all());
  CHECK_THROWS_WITH(draw_parameters({{.name = "other"}}, estimate), Says("no parameter 'other'"));
  estimate.parameters[0].sd = infinity;
  CHECK_THROWS_WITH(draw_parameters(fitted, estimate), Says("'large' no finite error"));
}

TEST_CASE("draws from an estimate in a corner of its bounds are half-normal") {
  const Index size = GENERATE(2, 12);
  std::vector<Parameter> parameters;
  parameters.reserve(size);
  for (Index k = 0; k < size; ++k) {
    parameters.push_back({.name = std::to_string(k), .lower = 0.0});
  }
  Estimate estimate;
  detail::set_parameters(estimate, parameters, Eigen::VectorXd::Zero(size),
                         Eigen::MatrixXd::Identity(size, size));
  const Eigen::MatrixXd draws = draw_parameters(parameters, estimate, 6000 / size);
  CHECK(draws.minCoeff() > 0);
  CHECK_THAT(draws.mean(), WithinRel(std::sqrt(2 / std::numbers::pi), 0.04));
}

TEST_CASE("draws from a posterior are its own and none is repeated early") {
  Posterior posterior;
  posterior.parameters = {{.name = "b"}, {.name = "a"}};
  posterior.draws = draw_prior(unit_square(), 100);
  const Eigen::MatrixXd draws = draw_parameters(unit_square(), posterior, 200);
  CHECK_THAT(draws.col(0).head(100).sum(), WithinRel(posterior.draws.col(1).sum(), 1e-12));
  CHECK_THAT(draws.rowwise().prod().sum(),
             WithinRel(2 * posterior.draws.rowwise().prod().sum(), 1e-12));
}

TEST_CASE("the band and the envelope of a sum of uniforms have their closed forms") {
  const Prediction found = MonteCarlo{}.propagate(first_and_sum, draw_prior(unit_square(), 40000));
  CHECK_THAT(found.band.lower(0), WithinAbs(0.025, 0.003));
  CHECK_THAT(found.band.upper(1), WithinAbs(2 - std::sqrt(0.05), 0.01));
  CHECK_THAT(found.median(1), WithinAbs(1, 0.01));
  CHECK_THAT(found.envelope.lower(0), WithinAbs(0.025, 0.003));
  CHECK_THAT(found.envelope.upper(1), WithinAbs(1.94, 0.015));
  CHECK(found.warnings.empty());
  double covered = 0;
  const Eigen::MatrixXd fresh = draw_prior(unit_square(), 10000, 1);
  for (Index row = 0; row < fresh.rows(); ++row) {
    covered += found.band.coverage(first_and_sum(fresh.row(row)));
  }
  CHECK_THAT(covered / 10000, WithinAbs(0.95, 0.008));
}

TEST_CASE("a band has an area and skips missing values") {
  const Band band{Eigen::MatrixXd::Zero(3, 2), Eigen::Vector3d(1, 3, 5).replicate(1, 2)};
  CHECK(band.area(Eigen::Vector3d(0, 1, 3)) == 20);
  CHECK(band.coverage(Eigen::Vector3d(2, missing, 5).replicate(1, 2)) == 0.5);
  CHECK_THROWS_WITH(band.area(Eigen::Vector2d(0, 1)), Says("3 rows"));
  CHECK_THROWS_WITH(band.coverage(Eigen::Vector3d(0, 1, 2)), Says("3 by 2"));
}

TEST_CASE("a complex problem's band is that of its magnitude") {
  const CurveModel turning{unit_square(), [](double angle, std::span<const double> p) {
                             return std::polar(p[0] * angle, p[1]);
                           }};
  const Problem problem{turning, ComplexExperiment{.axis = Eigen::Vector2d(1, 2),
                                                   .outputs = Eigen::MatrixXcd::Ones(2, 1)}};
  const Prediction found =
      MonteCarlo{.probability = 0.5}.propagate(problem, draw_prior(problem.parameters(), 20000));
  CHECK_THAT(found.band.upper(1, 0), WithinAbs(1.5, 0.02));
}

TEST_CASE("Monte Carlo counts failed draws") {
  const Eigen::MatrixXd draws = draw_prior(unit_square());
  const auto root = [](const Eigen::VectorXd& p) { return std::sqrt(p[0] - 0.3); };
  const Prediction found = MonteCarlo{}.propagate(root, draws);
  CHECK(found.failed == (draws.col(0).array() < 0.3).count());
  CHECK(found.evaluated == 1000);
  REQUIRE(found.warnings.size() == 1);
  CHECK(found.warnings[0].code == "failed_evaluations");
  CHECK_THROWS_AS(MonteCarlo{}.propagate(root, -draws), EvaluationError);
  const auto ragged = [](const Eigen::VectorXd& p) {
    return Eigen::VectorXd::Ones(p[0] < 0.5 ? 1 : 2);
  };
  CHECK_THROWS_WITH(MonteCarlo{}.propagate(ragged, draws), Says("the response changed"));
}

TEST_CASE("a cancelled envelope rests on the draws so far") {
  const MonteCarlo brief{.progress = [](const Progress& now) { return now.done < 50; }};
  const Prediction found = brief.propagate(first_and_sum, draw_prior(unit_square()));
  CHECK(found.status == Status::cancelled);
  CHECK(found.evaluated == 50);
  CHECK(found.warnings.at(0).code == "few_draws");
}

TEST_CASE("an envelope is the same on two threads", "[threads]") {
  const Eigen::MatrixXd draws = draw_prior(unit_square());
  const Band band = MonteCarlo{.executor = ThreadExecutor{2}}.propagate(first_and_sum, draws).band;
  CHECK((band.upper - MonteCarlo{}.propagate(first_and_sum, draws).band.upper).norm() == 0);
}

}  // namespace envelope_test
