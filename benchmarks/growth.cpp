// How time grows with ten times the work. The "peer" is the larger job, so 10 is linear.
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/comparison.hpp"
#include "support/oscillators.hpp"

namespace {

using bench::driven_oscillator;
using greyfit::Index;

bench::Comparison growth_with_samples() {
  const auto fit = [](Index samples) {
    return [problem = driven_oscillator(samples, 1)] {
      return greyfit::LeastSquares{}.estimate(problem)["stiffness"].value;
    };
  };
  const auto small = fit(100'000);
  const auto large = fit(1'000'000);
  bench::require_equal("the stiffness", small(), large(), 1e-3);
  return {small, large};
}

// Runs of 200 samples, each from an unknown state of its own, with no option set.
bench::Comparison growth_with_experiments() {
  const auto fit = [](Index count) {
    constexpr Index samples = 200;
    const greyfit::OdeModel model{bench::Silverbox{}};
    greyfit::Random random(1);
    std::vector<greyfit::Experiment> runs(count);
    for (greyfit::Experiment& run : runs) {
      run.axis = greyfit::time_range(0, 1, samples - 1);
      run.inputs = 0.02 * random.normals(samples);
      Eigen::VectorXd truth(8);
      truth << 0.07, 0.49, 2, 0.5, 0, 0, 0.03 * random.normal(), 0.02 * random.normal();
      run.outputs = predict(model, truth, run) + 3e-4 * random.normals(samples);
    }
    return [problem = greyfit::Problem{model, runs}] {
      return greyfit::LeastSquares{}.estimate(problem)["stiffness"].value;
    };
  };
  const auto small = fit(100);
  const auto large = fit(1000);
  bench::require_equal("the stiffness", small(), large(), 1e-3);
  return {small, large};
}

bench::Comparison growth_with_draws() {
  const auto sample = [](Index draws) {
    return [draws, problem = driven_oscillator(100, 1)] {
      return greyfit::Metropolis{.draws = draws}.estimate(problem)["stiffness"].value;
    };
  };
  const auto small = sample(4000);
  const auto large = sample(40'000);
  bench::require_equal("the stiffness", small(), large(), 1e-3);
  return {small, large};
}

bench::Comparison growth_with_specimens() {
  const auto calibrate = [](Index count) {
    std::vector<greyfit::Objective> specimens;
    specimens.reserve(count);
    for (Index specimen = 0; specimen < count; ++specimen) {
      specimens.push_back(driven_oscillator(500, specimen));
    }
    return [specimens] {
      return greyfit::Hierarchical{.draws = 250}.estimate(specimens)["stiffness"].value;
    };
  };
  const auto small = calibrate(20);
  const auto large = calibrate(200);
  bench::require_equal("the stiffness", small(), large(), 1e-3);
  return {small, large};
}

const bench::Registration samples_row{"fit_growth_with_samples", "An ODE fit, 100,000 samples",
                                      "The same with a million", growth_with_samples};
const bench::Registration experiments_row{"fit_growth_with_experiments",
                                          "An ODE fit, 100 experiments", "The same with 1000",
                                          growth_with_experiments};
const bench::Registration draws_row{"metropolis_growth_with_draws", "Metropolis, 4 × 4000 draws",
                                    "The same with 40,000", growth_with_draws};
const bench::Registration specimens_row{"population_growth_with_specimens",
                                        "A hierarchical fit, 20 specimens", "The same with 200",
                                        growth_with_specimens};

}  // namespace
