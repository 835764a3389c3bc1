#include "greyfit/estimate/metropolis.hpp"

#include <numbers>

#include "support/catch.hpp"
#include "support/conformance.hpp"
#include "support/lines.hpp"

namespace metropolis_test {

using namespace greyfit;
using Values = std::span<const double>;
using testing::Line;

// Thousands of effective draws give a mean to 0.02 sd, and an sd to 2%.
void check_moments(const Posterior& posterior, const std::string& name, double mean, double sd) {
  INFO(name);
  CHECK(posterior.status == Status::converged);
  CHECK_THAT(posterior[name].value, WithinAbs(mean, 0.08 * sd));
  CHECK_THAT(posterior[name].sd, WithinRel(sd, 0.07));
}

Density standard_normal() {
  return {{{.name = "x"}}, [](Values p) { return -0.5 * p[0] * p[0]; }};
}

Problem<Line> noisy_line(const Line& model = {}) {
  Random random(1);
  return {model, testing::line_run(1, 2, 0.1, 14, random)};
}

TEST_CASE("a coin's posterior is the beta distribution") {
  const Density coin{
      {{.name = "bias", .value = 0.5, .lower = 0.0, .upper = 1.0}},
      [](std::span<const double> p) { return 7 * std::log(p[0]) + 3 * std::log(1 - p[0]); }};
  const Posterior posterior = Metropolis{.draws = 4000, .seed = 1}.estimate(coin);
  check_moments(posterior, "bias", 8.0 / 12, std::sqrt(32.0 / (144 * 13)));
  CHECK(posterior.draws.rows() == 16000);
  CHECK(posterior.chains == 4);
  testing::check_estimator(Metropolis{}, coin);
}

TEST_CASE("a line's posterior is normal with known noise and Student's t without") {
  Problem problem = noisy_line();
  const bool known = GENERATE(false, true);
  if (known) {
    problem.set_noise(0.1);
  }
  const Estimate fit = LeastSquares{}.estimate(problem);
  const Posterior posterior = testing::check_estimator(Metropolis{}, problem);
  for (const ParameterEstimate& exact : fit.parameters) {
    check_moments(posterior, exact.name, exact.value, exact.sd * (known ? 1 : std::sqrt(1.2)));
  }
  CHECK(posterior.warnings.empty());
  CHECK(posterior.rmse == fit.rmse);
  CHECK(Density(problem).log_density(fit.values()) == problem.log_density(fit.values()));
}

TEST_CASE("without data the chains give back every kind of prior") {
  const Prior exponential = Prior::custom([](double x) { return -x / 3; });
  const Density priors{{{.name = "uniform", .value = 2.0, .lower = 2.0, .upper = 8.0},
                        {.name = "normal", .prior = Prior::normal(-40, 0.5)},
                        {.name = "fixed", .value = 0.1, .fixed = true},
                        {.name = "half", .upper = 0.0, .prior = Prior::normal(0, 1)},
                        {.name = "log", .value = 1.0, .prior = Prior::log_normal(2, 0.3)},
                        {.name = "custom", .lower = 0.0, .prior = exponential}},
                       [](Values) { return 0.0; }};
  const Posterior posterior = Metropolis{}.estimate(priors);
  const double half = 2 / std::numbers::pi;
  check_moments(posterior, "uniform", 5, std::sqrt(3.0));
  check_moments(posterior, "normal", -40, 0.5);
  check_moments(posterior, "half", -std::sqrt(half), std::sqrt(1 - half));
  check_moments(posterior, "log", std::exp(2.045), std::exp(2.045) * std::sqrt(std::expm1(0.09)));
  check_moments(posterior, "custom", 3, 3);
  CHECK_THAT(posterior.quantile("uniform", 0.25), WithinAbs(3.5, 0.15));
  CHECK(posterior["fixed"].value == 0.1);
  CHECK(posterior["fixed"].sd == 0);
  CHECK(std::isnan(posterior.r_hat[2]));
}

TEST_CASE("chains recover sds of 1e9 and 1e-5 with a correlation of 0.999") {
  const Density gaussian{{{.name = "large"}, {.name = "small"}}, [](Values p) {
                           const double a = (p[0] - 3e9) / 1e9;
                           const double b = (p[1] - 1) / 1e-5;
                           return -0.5 * (a * a - 2 * 0.999 * a * b + b * b) / (1 - 0.999 * 0.999);
                         }};
  const Posterior posterior = Metropolis{}.estimate(gaussian);
  check_moments(posterior, "large", 3e9, 1e9);
  check_moments(posterior, "small", 1, 1e-5);
  CHECK_THAT(posterior.correlation("large", "small"), WithinAbs(0.999, 1e-4));
}

TEST_CASE("a frozen chain and a short run have not converged") {
  Metropolis sampler;
  Density density = standard_normal();
  SECTION("every proposal is rejected") {
    sampler.proposal = Eigen::MatrixXd::Constant(1, 1, 1e40);
  }
  SECTION("the steps are tiny") { sampler.proposal = Eigen::MatrixXd::Constant(1, 1, 1e-12); }
  SECTION("50 steps") { sampler = {.draws = 50, .warmup = 50, .thinning = 1}; }
  SECTION("one step") { sampler = {.draws = 1, .warmup = 1, .chains = 1}; }
  SECTION("the density is one point") {
    density = {{{.name = "x"}}, [](Values p) { return p[0] == 0 ? 0 : -infinity; }};
  }
  SECTION("the density is flat") {
    density = {{{.name = "x"}}, [](Values) { return 0.0; }};
  }
  const Posterior posterior = sampler.estimate(density);
  CHECK(posterior.status == Status::not_converged);
  REQUIRE(posterior.has_warning("not_converged"));
  CHECK_THAT(posterior.warnings[0].message, Says("have not converged for x"));
}

TEST_CASE("Gaussians in any units and from afar are sampled correctly") {
  Random random(GENERATE(1, 2, 3, 4, 5, 6));
  const Index size = 2 + static_cast<Index>(random() % 5);
  const Eigen::VectorXd scales = (8 * random.normals(size)).array().exp();
  const Eigen::VectorXd means = 300 * random.normals(size).cwiseProduct(scales);
  std::vector<Parameter> parameters;
  parameters.reserve(size);
  for (Index k = 0; k < size; ++k) {
    parameters.push_back({.name = "p" + std::to_string(k), .lower = k == 0 ? -1e300 : -infinity});
  }
  // In its own units, each is the one before it plus a standard normal.
  const Posterior posterior =
      Metropolis{}.estimate(Density{parameters, [&](Values p) {
                                      double sum = 0;
                                      double before = 0;
                                      for (Index k = 0; k < size; ++k) {
                                        const double score = (p[k] - means[k]) / scales[k];
                                        sum -= 0.5 * std::pow(score - before, 2);
                                        before = score;
                                      }
                                      return sum;
                                    }});
  for (Index k = 0; k < size; ++k) {
    check_moments(posterior, parameters[k].name, means[k], scales[k] * std::sqrt(k + 1));
  }
}

TEST_CASE("a curved ridge is sampled well in either order") {
  const int along = GENERATE(0, 1);
  const Density banana{{{.name = "0"}, {.name = "1"}}, [&](Values p) {
                         const double square = p[along] * p[along];
                         return -0.5 * square - 50 * std::pow(p[1 - along] - square, 2);
                       }};
  const Posterior posterior = Metropolis{}.estimate(banana);
  check_moments(posterior, std::to_string(along), 0, 1);
  check_moments(posterior, std::to_string(1 - along), 1, std::sqrt(2.01));
  CHECK(posterior.bulk_ess.minCoeff() > 0.1 * static_cast<double>(posterior.iterations));
}

TEST_CASE("a thin curved ridge from bound to bound is sampled well") {
  const Density ridge{
      {{.name = "x", .value = 0.5, .lower = 0.0, .upper = 1.0},
       {.name = "y", .value = 0.5, .lower = -0.1, .upper = 1.4}},
      [](Values p) { return -0.5 * std::pow((p[1] - p[0] - 0.3 * p[0] * p[0]) / 0.002, 2); }};
  const Posterior posterior = Metropolis{.seed = GENERATE(0U, 1U, 2U)}.estimate(ridge);
  check_moments(posterior, "x", 0.5, std::sqrt(1.0 / 12));
  CHECK(posterior.bulk_ess.minCoeff() > 0.05 * static_cast<double>(posterior.iterations));
}

TEST_CASE("the plain algorithm accepts as often as theory says") {
  const Metropolis plain{.draws = 20000, .proposal = Eigen::MatrixXd::Constant(1, 1, 9.0)};
  const Posterior posterior = plain.estimate(standard_normal());
  check_moments(posterior, "x", 0, 1);
  CHECK_THAT(posterior.acceptance_rate, WithinAbs(2 / std::numbers::pi * std::atan(2 / 3.0), 0.01));
  CHECK(posterior.iterations == 4 * 25000);
}

TEST_CASE("a chain rejects the points where the model fails") {
  const bool throws = GENERATE(false, true);
  const Density cliff{{{.name = "x", .value = -1.0}}, [&](Values p) {
                        detail::require<EvaluationError>(p[0] < 0 || !throws, "it diverged");
                        return p[0] < 0 ? -0.5 * p[0] * p[0] : missing;
                      }};
  const double half = 2 / std::numbers::pi;
  check_moments(Metropolis{}.estimate(cliff), "x", -std::sqrt(half), std::sqrt(1 - half));
}

TEST_CASE("the draws depend on the seed and not on the threads", "[threads]") {
  const Problem problem = noisy_line();
  Index calls = 0;
  const Metropolis threaded{
      .draws = 500, .seed = 7, .executor = ThreadExecutor{2}, .progress = [&](const Progress&) {
        return ++calls > 0;
      }};
  const Eigen::MatrixXd serial = Metropolis{.draws = 500, .seed = 7}.estimate(problem).draws;
  CHECK((threaded.estimate(problem).draws - serial).norm() == 0);
  CHECK((Metropolis{.draws = 500, .seed = 8}.estimate(problem).draws - serial).norm() > 0);
  CHECK(calls > 10);
}

TEST_CASE("cancelling at any stage returns the latest draws") {
  const std::string stage = GENERATE("least squares", "mode", "warming up", "sampling");
  Problem problem = noisy_line();
  const Estimate fit = LeastSquares{}.estimate(problem);
  problem.start_from(fit);
  problem.parameter("slope").value += 0.01;
  const auto progress = [&](const Progress& now) {
    CHECK(now.done <= now.total);
    return !now.task.ends_with(stage) || (stage == "sampling" && 2 * now.done < now.total);
  };
  const Posterior posterior = Metropolis{.progress = progress}.estimate(problem);
  CHECK(posterior.status == Status::cancelled);
  CHECK(posterior.draws.rows() >= (stage == "sampling" ? 6000 : 4));
  CHECK(posterior.draws.rows() <= 8000);
  CHECK_THAT(posterior["slope"].value, WithinAbs(fit["slope"].value, 5 * fit["slope"].sd));
}

TEST_CASE("parameters that the data cannot separate get no false error bars") {
  Line model{{{.name = "offset"}, {.name = "a", .value = 1.0}, {.name = "b", .value = 0.5}}};
  const Estimate fit = LeastSquares{}.estimate(noisy_line());
  SECTION("nothing limits them") {
    const Posterior posterior = Metropolis{}.estimate(noisy_line(model));
    CHECK(posterior.status == Status::not_converged);
    CHECK(posterior.has_warning("unidentifiable"));
    CHECK(std::isinf(posterior["a"].sd));
    CHECK(std::isinf(posterior["b"].sd));
    CHECK_THAT(posterior["offset"].sd, WithinRel(fit["offset"].sd * std::sqrt(1.2), 0.07));
  }
  SECTION("bounds do") {
    model.list[1].lower = 0;
    model.list[1].upper = 3;
    const Posterior posterior = Metropolis{}.estimate(noisy_line(model));
    CHECK(posterior.has_warning("unidentifiable"));
    check_moments(posterior, "a", 1.5, std::sqrt(0.75));
  }
  SECTION("a prior does") {
    model.list[1].prior = Prior::normal(1, 0.1);
    const Posterior posterior = Metropolis{}.estimate(noisy_line(model));
    CHECK(posterior.warnings.empty());
    check_moments(posterior, "a", 1, 0.1);
  }
}

Problem<Line> line_in_coloured_noise(std::uint64_t seed) {
  Random random(seed);
  Experiment run = testing::line_run(1, 2, 0, 400, random);
  double noise = random.normal();
  for (double& value : run.outputs.col(0)) {
    noise = 0.9 * noise + std::sqrt(1 - 0.81) * random.normal();
    value += 0.1 * noise;
  }
  return {Line{}, run};
}

TEST_CASE("with correlated noise the widened intervals cover the truth", "[slow]") {
  int covered = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Posterior posterior = Metropolis{.draws = 250, .warmup = 100, .thinning = 1}.estimate(
        line_in_coloured_noise(seed));
    CHECK(posterior.has_warning("correlated_residuals"));
    covered += posterior.quantile("slope", 0.025) < 2 && 2 < posterior.quantile("slope", 0.975);
  }
  CHECK(covered >= 176);
  CHECK(covered <= 198);
}

TEST_CASE("the plain algorithm only warns of correlated noise") {
  const Problem problem = line_in_coloured_noise(1);
  const Metropolis plain{.proposal = 1e-4 * Eigen::MatrixXd::Identity(2, 2)};
  const Posterior posterior = plain.estimate(problem);
  const Estimate white = LeastSquares{.check_residuals = false}.estimate(problem);
  check_moments(posterior, "slope", white["slope"].value, white["slope"].sd);
  REQUIRE(posterior.warnings.size() == 1);
  CHECK_THAT(posterior.warnings[0].message, Says("too narrow"));
}

TEST_CASE("Metropolis names what is wrong with its input") {
  Density density = standard_normal();
  CHECK_THROWS_WITH(Metropolis{.draws = 0}.estimate(density), Says("at least one draw"));
  CHECK_THROWS_WITH(Metropolis{.chains = 0}.estimate(density), Says("at least one chain"));
  CHECK_THROWS_WITH(Metropolis{.proposal = Eigen::MatrixXd::Ones(2, 2)}.estimate(density),
                    Says("1 free parameters"));
  CHECK_THROWS_WITH(Metropolis{.proposal = Eigen::MatrixXd::Ones(2, 2)}.estimate(noisy_line()),
                    Says("positive definite"));
  const Density nowhere{{{.name = "x"}}, [](Values) { return missing; }};
  CHECK_THROWS_WITH(Metropolis{}.estimate(nowhere), Says("starting values"));
  const Problem two_points{Line{}, noisy_line().experiments()[0].segment(0, 2)};
  CHECK_THROWS_WITH(Metropolis{}.estimate(two_points), Says("set_noise"));
  density.parameter("x").fixed = true;
  CHECK_THROWS_WITH(Metropolis{}.estimate(density), Says("every parameter is fixed"));
}

}  // namespace metropolis_test
