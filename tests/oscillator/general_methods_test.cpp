// Populations, posteriors and rankings with the oscillator's own estimators.
#include "greyfit/analysis/ranking.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/weak_form.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace general_methods_test {

using namespace greyfit;

// Its starting values are far from these.
Problem<OscillatorModel> decay(const std::vector<Term>& terms, double stiffness, int seed) {
  const Eigen::VectorXd time = time_range(0, 0.01, 3);
  const Eigen::VectorXd clean = testing::linear_decay(time, 1.5, stiffness, 1, 0);
  return {OscillatorModel{Oscillator{.terms = terms, .forcing = Forcing::none}},
          Experiment{.axis = time, .outputs = testing::with_noise(clean, 0.005, seed)}};
}

TEST_CASE("output error fits the specimens of a population and starts a posterior", "[slow]") {
  const Eigen::VectorXd stiffness = Eigen::VectorXd::LinSpaced(10, 380, 420);
  std::vector<Problem<OscillatorModel>> specimens;
  specimens.reserve(10);
  for (int i = 0; i < 10; ++i) {
    specimens.push_back(decay({"linear_damping", "linear_stiffness"}, stiffness[i], i));
  }
  const Population population = Hierarchical{}.estimate(specimens, OutputError{});
  CHECK(population.verdict == Verdict::good);
  CHECK(population.specimen_values.col(population.index_of("linear_stiffness"))
            .isApprox(stiffness, 1e-3));

  const Posterior posterior = Metropolis{.draws = 1000}.estimate(specimens[0], OutputError{});
  const ParameterEstimate& found = posterior["linear_stiffness"];
  CHECK_THAT(found.value, WithinAbs(380, 4 * found.sd));
  CHECK_THAT(found.sd, WithinRel(population.specimens[0]["linear_stiffness"].sd, 0.15));
}

TEST_CASE("a ranking by the weak form puts the true terms before the empty model") {
  const auto problem = decay({"linear_damping", "linear_stiffness", "cubic_stiffness"}, 400, 1);
  const auto ranking =
      rank_terms(WeakForm{}, problem, {.terms = {"linear_damping", "cubic_stiffness"}});
  CHECK(ranking.front().terms == std::vector<std::string>{"linear_damping"});
  CHECK(std::isfinite(ranking.back().criterion));
}

}  // namespace general_methods_test
