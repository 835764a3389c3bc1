#include "greyfit/analysis/intervals.hpp"
#include "greyfit/analysis/ranking.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace validation_test {

using namespace greyfit;
using testing::Duffing;
using testing::linear_decay;
using testing::with_noise;

Experiment decay(double q0, double v0, int seed) {
  const Eigen::VectorXd time = time_range(0, 0.002, 8);
  return {.axis = time, .outputs = with_noise(linear_decay(time, 0.5, 30, q0, v0), 0.001, seed)};
}

TEST_CASE("validation is a free simulation that refits only the initial state") {
  const OdeModel model{Duffing{}, {.steps_per_sample = 1}};
  Estimate fit = LeastSquares{}.estimate(Problem{model, decay(1, 0, 1)});
  const Experiment other = decay(-0.3, 4, 2);
  const Score right = validate(model, fit, other);
  CHECK_THAT(right.rmse, WithinRel(0.001, 0.05));
  CHECK(right.fit_percent > 99);
  CHECK(validate(model, fit, other, {.warmup = 500}).samples == other.samples() - 500);
  CHECK(validate(model, fit, other, {.keep = {"q0"}}).fit_percent < 0);

  fit.parameters[fit.index_of("damping")].value *= 2;
  CHECK(validate(model, fit, other).fit_percent < 80);
  CHECK(validate(model, fit, other, {.refit = {"damping"}}).fit_percent > 99);
  fit.parameters[fit.index_of("stiffness")].value = -1e6;
  CHECK(validate(model, fit, other).rmse == infinity);
  CHECK_THROWS_WITH(validate(model, fit, other, {.warmup = 5000}), Says("nothing to score"));
}

TEST_CASE("ranking keeps the terms that are there by each criterion", "[slow]") {
  Problem problem{OdeModel{Duffing{}, {.steps_per_sample = 1}}, decay(1, 0, 3)};
  const TermRanking options{.terms = {"damping", "hardening"}};
  const auto by_bic = rank_terms(LeastSquares{}, problem, options);
  REQUIRE(by_bic.size() == 4);
  CHECK(by_bic.front().terms == std::vector<std::string>{"damping"});
  CHECK_THAT(criterion_of(by_bic[0].estimate, Criterion::bic) -
                 criterion_of(by_bic[0].estimate, Criterion::aic),
             WithinAbs(4 * (std::log(4001) - 2), 1e-8));
  const TermRanking held{.terms = options.terms, .criterion = Criterion::validation};
  CHECK(rank_terms(LeastSquares{}, problem, held, {decay(0.5, 1, 4)}).front().terms.front() ==
        "damping");
  CHECK_THROWS_WITH(rank_terms(LeastSquares{}, problem, held), Says("no validation scores"));
}

TEST_CASE("validation refits what the estimate left free and no more") {
  const OdeModel model{Duffing{}, {.steps_per_sample = 1}};
  Problem problem{model, decay(1, 0, 1)};
  problem.fix("q0", 1);
  const Experiment other = decay(3, 0, 2);
  const Estimate fit = LeastSquares{}.estimate(problem);
  // Only the velocity is refitted, and that cannot make up for a start that is 2 too low.
  CHECK_THAT(validate(model, fit, other).rmse,
             WithinRel(2 * std::sqrt(decay(1, 0, 1).outputs.array().square().mean()), 0.02));
  CHECK(validate(model, fit, other, {.refit = {"q0"}}).fit_percent > 99);
}

struct WithoutLikelihood {
  [[nodiscard]] static Estimate estimate(const Objective& problem) {
    Estimate fit = LeastSquares{}.estimate(problem);
    fit.log_likelihood = missing;
    return fit;
  }
};

TEST_CASE("ranking judges an estimator without a likelihood by that of its values") {
  const Problem problem{OdeModel{Duffing{}, {.steps_per_sample = 1}}, decay(1, 0, 3)};
  const TermRanking options{.terms = {"damping", "hardening"}};
  const auto ranking = rank_terms(WithoutLikelihood{}, problem, options);
  CHECK(ranking.front().terms == std::vector<std::string>{"damping"});
  CHECK_THAT(ranking.front().criterion,
             WithinRel(rank_terms(LeastSquares{}, problem, options).front().criterion, 1e-9));
}

TEST_CASE("a profile is the t interval of a linear model under any change of variable") {
  using Curve = std::function<double(double, std::span<const double>)>;
  const Eigen::VectorXd x = time_range(0, 1, 11);
  const Experiment run{.axis = x, .outputs = with_noise(0.5 * x, 1, 5)};
  const auto line = [&](const Curve& function) {
    return Problem{CurveModel{{{.name = "slope", .value = 1}, {.name = "offset"}}, function}, run};
  };
  auto plain = line([](double t, auto p) { return p[0] * t + p[1]; });
  const Estimate fit = LeastSquares{}.estimate(plain);
  const Interval expected = confidence_interval(fit, "slope");
  // Student's t for 10 degrees of freedom, from tables.
  CHECK_THAT(expected.upper - fit["slope"].value, WithinRel(2.228139 * fit["slope"].sd, 1e-6));
  CHECK_THAT(profile_interval(plain, fit, "slope").lower, WithinRel(expected.lower, 1e-5));

  const auto curved = line([](double t, auto p) { return std::exp(p[0]) * t + p[1]; });
  const Interval profile = profile_interval(curved, LeastSquares{}.estimate(curved), "slope");
  CHECK_THAT(std::exp(profile.lower), WithinRel(expected.lower, 1e-5));
  CHECK_THAT(std::exp(profile.upper), WithinRel(expected.upper, 1e-5));

  const double bound = (expected.upper + fit["slope"].value) / 2;
  plain.bound("slope", {.upper = bound});
  CHECK(profile_interval(plain, fit, "slope").upper == bound);
  const auto blind = line([](double, auto p) { return p[0] + p[1]; });
  CHECK(profile_interval(blind, LeastSquares{}.estimate(blind), "slope").upper == infinity);
}

}  // namespace validation_test
