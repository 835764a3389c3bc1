#include "greyfit/io/load_estimate.hpp"
#include "support/catch.hpp"

namespace verdict_json_test {

using namespace greyfit;

TEST_CASE("a verdict and the noise of each experiment are saved and loaded") {
  Estimate fit{.verdict = GENERATE(Verdict::unknown, Verdict::good, Verdict::approximate,
                                   Verdict::unreliable),
               .reason = "run \"2\" fits badly",
               .advice = "leave it out"};
  CHECK_THAT(to_json(fit), Says("\"format\": 1") && !Says("noise_factors"));
  fit.noise_factors = Eigen::MatrixXd{{1, 2}, {0.1, 4}, {5, 6}};
  const Estimate loaded = estimate_from_json(to_json(fit));
  CHECK((loaded.verdict == fit.verdict && loaded.reason == fit.reason &&
         loaded.advice == fit.advice));
  CHECK(loaded.noise_factors == fit.noise_factors);
}

TEST_CASE("horizons and the score of each output are saved only where there are any") {
  Estimate fit{.validation = {{.rmse = 0.5, .samples = 8}}};
  CHECK_THAT(to_json(fit), !Says("horizon") && !Says("outputs"));
  fit.horizon = 120;
  fit.validation[0].horizon = 60;
  fit.validation[0].outputs = {{.rmse = 0.1, .fit_percent = 90, .samples = 3}, {.rmse = 0.7}};
  const Estimate loaded = estimate_from_json(to_json(fit));
  CHECK(loaded.horizon == 120);
  CHECK(loaded.validation.at(0).horizon == 60);
  CHECK(loaded.validation[0].outputs.at(1).rmse == 0.7);
  CHECK(to_json(loaded) == to_json(fit));
  fit.horizon = -1;
  CHECK_THROWS_WITH(estimate_from_json(to_json(fit)), Says("horizon must be a number of samples"));
}

TEST_CASE("an estimate loads without a verdict but not with a misspelt one") {
  const std::string start = R"({"format": 1, "status": "converged", "parameters": {})";
  CHECK(estimate_from_json(start + "}").verdict == Verdict::unknown);
  CHECK_THROWS_WITH(estimate_from_json(start + R"(, "verdict": "fine"})"),
                    Says("verdict must be good"));
}

}  // namespace verdict_json_test
