#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace log_scale_test {

using namespace greyfit;

/// A second-order reaction with the height 3 and the given rate, and 1% noise.
Objective reaction(const Parameter& rate, double true_rate = 2) {
  const auto curve = [](double t, const auto& p) { return p[0] / (1.0 + p[1] * t); };
  const Eigen::VectorXd times = Eigen::VectorXd::LinSpaced(200, 0, 5);
  const Eigen::VectorXd clean = 3 / (1 + true_rate * times.array());
  return Problem{CurveModel{{{.name = "height", .value = 1}, rate}, curve},
                 Experiment{.axis = times, .outputs = clean + 0.03 * Random(1).normals(200)}};
}

TEST_CASE("a rate on a log scale is found from a million times off") {
  const Prior prior = GENERATE(Prior{}, Prior::log_normal(0.5, 0.1));
  const Estimate near =
      LeastSquares{}.estimate(reaction({.name = "k", .value = 2, .prior = prior}));
  const Objective far =
      reaction({.name = "k", .value = GENERATE(2e-6, 2e6), .prior = prior, .log_scale = true});
  for (const Estimate& fit :
       {LeastSquares{}.estimate(far), VariableProjection{.linear = {"height"}}.estimate(far)}) {
    INFO(fit.method << " from " << far.values()[1]);
    CHECK(fit.status == Status::converged);
    CHECK(fit.iterations < 40);
    CHECK_THAT(fit["k"].value, WithinAbs(near["k"].value, 0.01 * near["k"].sd));
    CHECK_THAT(fit["k"].sd, WithinRel(near["k"].sd, 0.01));
  }
}

TEST_CASE("a log scale keeps the bounds of the value") {
  const Estimate fit = LeastSquares{}.estimate(
      reaction({.name = "k", .value = 1e-5, .upper = 1.7, .log_scale = true}));
  CHECK(fit.status == Status::converged);
  CHECK(fit["k"].value == 1.7);
  CHECK(fit["k"].at_bound);
}

TEST_CASE("a value on a log scale stays positive where the data would have it negative") {
  const Objective rising = reaction({.name = "k", .value = 0.1, .log_scale = true}, -0.05);
  const Estimate fit = LeastSquares{.starts = 3}.estimate(rising);
  CHECK(fit.status == Status::converged);
  CHECK(Interval{1e-300, 1e-6}.contains(fit["k"].value));
  CHECK(fit.has_warning("unidentifiable"));
  CHECK(linearise(rising, rising.values()).minimum()[1] > 0);
}

TEST_CASE("a log scale refuses a start that is not positive and a linear solution") {
  CHECK_THROWS_WITH(reaction({.name = "k", .log_scale = true}), Says("'k' is on a log scale"));
  CHECK_THROWS_WITH(VariableProjection{.linear = {"k"}}.estimate(
                        reaction({.name = "k", .value = 1, .log_scale = true})),
                    Says("'k' is searched by its logarithm"));
}

}  // namespace log_scale_test
