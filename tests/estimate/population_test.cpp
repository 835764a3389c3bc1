#include "greyfit/estimate/population.hpp"

#include <iostream>

#include "greyfit/detail/numeric/normal_distribution.hpp"
#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/detail/sampling/population_gibbs.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "support/catch.hpp"
#include "support/conformance.hpp"
#include "support/lines.hpp"

namespace population_test {

using namespace greyfit;
using testing::Line;
using testing::lines;

TEST_CASE("separate fits give the moments of the specimens' values") {
  const std::vector<Objective> specimens = lines({.correlation = 0.8}, 1);
  const Population full = testing::check_estimator(SeparateFits{}, specimens);
  REQUIRE(full.specimens.size() == 50);
  Eigen::ArrayXd slopes(50);
  for (Index i = 0; i < 50; ++i) {
    slopes[i] = LeastSquares{}.estimate(specimens[i])["slope"].value;
    CHECK(full.specimen_values(i, 1) == slopes[i]);
  }
  const double sd = std::sqrt((slopes - slopes.mean()).square().sum() / 49);
  CHECK_THAT(full["slope"].value, WithinRel(slopes.mean(), 1e-12));
  CHECK_THAT(full["slope"].sd, WithinRel(sd, 1e-12));
  CHECK_THAT(full.standard_error[1], WithinRel(sd / std::sqrt(50), 1e-12));
  CHECK_THAT(full.correlation("offset", "slope"), WithinAbs(0.8, 0.15));
  CHECK(detail::covariance_of_rows(full.draws).isApprox(full.covariance, 0.07));

  const Population independent = SeparateFits{.independent = true}.estimate(specimens);
  CHECK(independent["slope"].sd == full["slope"].sd);
  CHECK(independent.correlation("offset", "slope") == 0);
  CHECK(std::abs(detail::covariance_of_rows(independent.draws)(0, 1)) < 0.05 * sd * 0.5);
}

TEST_CASE("the hierarchical model tells the spread from the error of measuring it", "[slow]") {
  const std::vector<Objective> specimens = lines({.count = 400, .noise = 0.6}, 2);
  const Population population = Hierarchical{.draws = 500}.estimate(specimens);
  CHECK(population.status == Status::converged);
  CHECK_THAT(population["slope"].sd, WithinAbs(0.2, 0.06));
  CHECK_THAT(population["offset"].sd, WithinAbs(0.5, 0.06));
  CHECK(SeparateFits{}.estimate(specimens)["slope"].sd > 0.32);
  // The best guess at one specimen moves towards the mean.
  CHECK(detail::covariance_of_rows(population.specimen_values)(1, 1) < 0.2 * 0.2);
}

// The same posterior in closed form, with the specimens integrated out, and another sampler.
TEST_CASE("the Gibbs sampler agrees with Metropolis on the marginal posterior", "[slow]") {
  const double slope_sd = GENERATE(0.0, 0.4);
  Random random(3);
  detail::GibbsModel model{
      .mean_prior = {Eigen::MatrixXd::Identity(2, 2), Eigen::VectorXd::Zero(2)},
      .log_mean_factor = [](const Eigen::VectorXd&) { return 0.0; }};
  // Each specimen shows one combination of the two parameters, so no likelihood has full rank.
  std::vector<std::array<double, 3>> seen;
  for (int i = 0; i < 12; ++i) {
    const Eigen::VectorXd row = Eigen::Vector2d(4, 4 + 3 * random.normal());
    const double value =
        row[0] * 0.5 * random.normal() + row[1] * slope_sd * random.normal() + random.normal();
    model.specimens.push_back({row * row.transpose(), row * value});
    seen.push_back({row[0], row[1], value});
  }
  // Huang and Wand's density, with the Jacobian from S to two sds and a correlation.
  const auto marginal = [&](std::span<const double> p) {
    const double rest = 1 - p[4] * p[4];
    double sum = -3 * std::log(p[2] * p[2] * p[3] * p[3] * rest) + 2 * std::log(p[2] * p[3]) -
                 2 * std::log((2 / (p[2] * p[2] * rest) + 1) * (2 / (p[3] * p[3] * rest) + 1));
    for (const auto& [a, b, value] : seen) {
      const double variance =
          1 + std::pow(a * p[2], 2) + std::pow(b * p[3], 2) + 2 * a * b * p[2] * p[3] * p[4];
      sum -= 0.5 * (std::log(variance) + std::pow(value - a * p[0] - b * p[1], 2) / variance);
    }
    return sum;
  };
  const Posterior exact = Metropolis{.draws = 20000, .thinning = 5}.estimate(
      Density{{{.name = "mean 1", .prior = Prior::normal(0, 1)},
               {.name = "mean 2", .prior = Prior::normal(0, 1)},
               {.name = "sd 1", .value = 1.0, .lower = 0.0},
               {.name = "sd 2", .value = 1.0, .lower = 0.0},
               {.name = "correlation", .lower = -1.0, .upper = 1.0}},
              marginal});
  detail::PopulationGibbs gibbs(model, {Eigen::VectorXd::Zero(2), Eigen::MatrixXd::Identity(2, 2)},
                                random);
  Eigen::MatrixXd draws(60000, 5);
  for (Index row = 0; row < draws.rows(); ++row) {
    gibbs.sweep();
    const Eigen::MatrixXd root = gibbs.spread_root();
    draws.row(row) << gibbs.state().mean.transpose(), root.row(0).norm(), root.row(1).norm(),
        root.row(0).normalized().dot(root.row(1).normalized());
  }
  for (Index k = 0; k < 5; ++k) {
    const ParameterEstimate& expected = exact.parameters[k];
    INFO(expected.name);
    CHECK_THAT(draws.col(k).mean(), WithinAbs(expected.value, 0.04 * expected.sd));
    CHECK_THAT(std::sqrt(detail::covariance_of_rows(draws)(k, k)), WithinRel(expected.sd, 0.04));
  }
}

TEST_CASE("from six specimens only the hierarchical range covers 95% of new ones", "[slow]") {
  const auto covered = [](const Population& population) {
    return detail::normal_probability((population.quantile("offset", 0.975) - 1) / 0.5) -
           detail::normal_probability((population.quantile("offset", 0.025) - 1) / 0.5);
  };
  double hierarchical = 0;
  double separate = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const std::vector<Objective> specimens = lines({.count = 6}, seed);
    hierarchical += covered(Hierarchical{.draws = 500, .seed = seed}.estimate(specimens));
    const Population fitted = SeparateFits{.seed = seed}.estimate(specimens);
    CHECK(fitted.has_warning("few_specimens"));
    separate += covered(fitted);
  }
  std::cout << "coverage: hierarchical " << hierarchical << "%, separate " << separate << "%\n";
  CHECK(hierarchical > 93);
  CHECK(hierarchical < 98.5);
  CHECK(separate < 91);
}

TEST_CASE("relinearising copes with a nonlinear model") {
  const CurveModel decay{
      {{.name = "height", .value = 1.0}, {.name = "rate", .value = 1.0}},
      [](double t, std::span<const double> p) { return p[0] * std::exp(-p[1] * t); }};
  Random random(4);
  std::vector<Objective> specimens;
  Eigen::MatrixXd truth(60, 2);
  for (Index i = 0; i < truth.rows(); ++i) {
    truth.row(i) << 1 + 0.1 * random.normal(), 2 + 0.4 * random.normal();
    Experiment run{.axis = Eigen::VectorXd::LinSpaced(30, 0, 2)};
    run.outputs = predict(decay, Eigen::VectorXd(truth.row(i)), run) + 0.1 * random.normals(30);
    specimens.push_back(Problem{decay, run});
  }
  const Population population = Hierarchical{.draws = 500}.estimate(specimens);
  CHECK(population.status == Status::converged);
  CHECK_THAT(population["rate"].value, WithinAbs(truth.col(1).mean(), 0.1));
  CHECK_THAT(population["rate"].sd,
             WithinRel(std::sqrt(detail::covariance_of_rows(truth)(1, 1)), 0.25));
}

template <typename Method>
Method quick() {
  return {.draws = 500};
}

TEMPLATE_TEST_CASE("a population conforms and keeps to bounds and fixed values", "", SeparateFits,
                   Hierarchical) {
  Line model;
  model.list[1].upper = 2.1;
  model.list.push_back({.name = "extra", .value = 0.1, .fixed = true});
  const Population population =
      testing::check_estimator(quick<TestType>(), lines({.count = 20, .model = model}, 5));
  CHECK(population.draws.col(1).maxCoeff() < 2.1);
  CHECK((population.draws.col(2).array() == 0.1).all());
  CHECK(population["offset"].unit == "m");
  CHECK(population.has_warning("at_bound"));
  CHECK(population.observations == 200);
}

TEMPLATE_TEST_CASE("parameters of single experiments are no part of a population", "", SeparateFits,
                   Hierarchical) {
  Line model;
  model.list[0].per_experiment = true;
  Random random(6);
  std::vector<Objective> specimens;
  Eigen::MatrixXd slopes = 2 + 0.2 * random.normals(40).array();
  for (Index i = 0; i < slopes.size(); ++i) {
    std::vector<Experiment> runs;
    for (Index run = 0; run <= i % 3; ++run) {
      runs.push_back(testing::line_run(random.uniform(-9, 9), slopes(i), 0.05, 10, random));
      runs.back().axis.array() += 5;  // So that the offset and the slope are correlated.
    }
    specimens.push_back(Problem{model, runs});
  }
  const Population population = quick<TestType>().estimate(specimens);
  REQUIRE(population.parameters.size() == 1);
  CHECK_THAT(population["slope"].value, WithinAbs(slopes.mean(), 0.02));
  CHECK_THAT(population["slope"].sd,
             WithinRel(std::sqrt(detail::covariance_of_rows(slopes)(0, 0)), 0.1));
}

TEMPLATE_TEST_CASE("what no specimen determines has no finite spread", "", SeparateFits,
                   Hierarchical) {
  const Line model{{{.name = "offset"}, {.name = "a", .value = 1.0}, {.name = "b", .value = 1.0}}};
  const Population population = quick<TestType>().estimate(lines({.count = 20, .model = model}, 7));
  CHECK(population.has_warning("unidentifiable"));
  CHECK(std::isinf(population["a"].sd));
  CHECK(std::isinf(population["b"].sd));
  CHECK_THAT(population["offset"].sd, WithinAbs(0.5, 0.25));
}

TEMPLATE_TEST_CASE("a population is the same on two threads", "[threads]", SeparateFits,
                   Hierarchical) {
  const std::vector<Objective> specimens = lines({.count = 12}, 8);
  TestType method = quick<TestType>();
  const Eigen::MatrixXd serial = method.estimate(specimens).draws;
  method.executor = ThreadExecutor{2};
  CHECK((method.estimate(specimens).draws - serial).norm() == 0);
}

TEMPLATE_TEST_CASE("cancelling a population keeps the fits so far", "", SeparateFits,
                   Hierarchical) {
  TestType method;
  method.progress = [](const Progress& now) { return now.done < 5; };
  const Population population = method.estimate(lines({}, 9));
  CHECK(population.status == Status::cancelled);
  CHECK(population.specimens[4].status == Status::converged);
  CHECK(population.specimens[5].status == Status::cancelled);
  CHECK_THAT(population["slope"].value,
             WithinRel(population.specimen_values.col(1).head(5).mean(), 1e-12));
}

TEMPLATE_TEST_CASE("a population names the specimen that does not fit in", "", SeparateFits,
                   Hierarchical) {
  std::vector<Objective> specimens = lines({.count = 3}, 10);
  CHECK_THROWS_WITH(TestType{}.estimate({specimens[0]}), Says("at least two specimens"));
  specimens[2].parameter("slope").value = 99;
  CHECK_THROWS_WITH(TestType{}.estimate(specimens), Says("specimen 3: parameter 'slope'"));
  specimens[2].fix("slope", 1);
  CHECK_THROWS_WITH(TestType{}.estimate(specimens), Says("fix it in all or in none"));
  specimens[1].parameter("slope").name = "gradient";
  CHECK_THROWS_WITH(TestType{}.estimate(specimens), Says("specimen 2 has other parameters"));
}

}  // namespace population_test
