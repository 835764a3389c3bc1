// An estimator of your own: it scans for a frequency that least squares would not find from afar.
// The library gives it error bars and a verdict, and fits a population of tuning forks with it.
#include <algorithm>
#include <iostream>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/estimate/assessment.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/text.hpp"

using namespace greyfit;

struct Scan {
  std::string parameter;  // Tried at even steps between its bounds.
  Index points = 100;
  AnyExecutor executor{};

  [[nodiscard]] Estimate estimate(const Objective& problem) const {
    const auto trials = parallel_map(executor, points, [&](Index point) {
      Objective held = problem;
      const Parameter& scanned = held.parameter(parameter);
      const double share = (static_cast<double>(point) + 0.5) / static_cast<double>(points);
      held.fix(parameter, std::lerp(scanned.lower, scanned.upper, share));
      const Linearisation local = linearise(held, held.values());
      return std::pair(local.cost_at(local.minimum()), local.minimum());
    });
    const auto cost = [](const auto& trial) { return trial.first; };
    Eigen::VectorXd values = std::ranges::min(trials, {}, cost).second;
    constexpr Index steps = 8;
    for (Index step = 0; step < steps; ++step) {
      values = linearise(problem, values).minimum();
    }
    return assess(problem, values, {.method = "scan", .iterations = steps});
  }
};

int main() {
  const CurveModel ring{
      {{.name = "frequency", .unit = "Hz", .value = 400, .lower = 400, .upper = 480},
       {.name = "decay", .unit = "1/s", .value = 4, .lower = 0},
       {.name = "height", .value = 1, .per_experiment = true}},
      [](double t, const auto& p) {
        return p[2] * exp(-p[1] * t) * sin(2 * std::numbers::pi * p[0] * t);
      }};

  Random random(1);
  std::vector<Objective> forks;
  for (int fork = 0; fork < 12; ++fork) {
    const Eigen::Vector3d truth(440 + 2 * random.normal(), 5 + 0.5 * random.normal(), 1);
    Experiment run{.axis = Eigen::VectorXd::LinSpaced(500, 0, 0.25)};
    run.outputs = predict(ring, truth, run) + 0.05 * random.normals(run.samples());
    forks.push_back(Problem{ring, run});
  }

  const Scan scan{.parameter = "frequency"};
  std::cout << scan.estimate(forks[0]) << '\n';
  const Population population = Hierarchical{.seed = 1}.estimate(forks, scan);
  std::cout << population;
}
