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

TEST_CASE("an estimate loads without a verdict but not with a misspelt one") {
  const std::string start = R"({"format": 1, "status": "converged", "parameters": {})";
  CHECK(estimate_from_json(start + "}").verdict == Verdict::unknown);
  CHECK_THROWS_WITH(estimate_from_json(start + R"(, "verdict": "fine"})"),
                    Says("verdict must be good"));
}

}  // namespace verdict_json_test
