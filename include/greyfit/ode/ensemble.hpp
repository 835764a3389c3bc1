/// @file
/// Many simulations of one system at once, side by side in SIMD registers.
///
/// One simulation is a chain in which each operation waits for the last, and leaves
/// most of a core idle. Here the scalar is an Eigen array with a lane for each run,
/// so the system's equations must not branch on a state or a parameter. A system with
/// events, limits or delays is taken one run at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace greyfit {

namespace detail {

inline constexpr int ensemble_lanes = 4 * pack_size;

/// Fills the `runs` side by side, from rows `first` onwards of `draws`. Returns false if they must
/// be taken one by one: lanes share their steps, so they can have no events, and one that fails or
/// is stiff stops all.
template <OdeSystem System>
[[nodiscard]] bool fill_side_by_side(const OdeModel<System>& model, const Course& course,
                                     const Eigen::MatrixXd& draws, Index first,
                                     std::vector<Eigen::MatrixXd>& runs) {
  using Lanes = Eigen::Array<double, ensemble_lanes, 1>;
  const Index count = std::ssize(runs);
  for (Index lane = 0; Hybrid<System> && lane < count; ++lane) {
    if (!model.smooth(as_span(Eigen::VectorXd(draws.row(first + lane))))) {
      return false;
    }
  }
  if (course.integration.integrator == Integrator::radau) {
    return false;
  }
  std::vector<Lanes> values;
  for (Index k = 0; k < draws.cols(); ++k) {
    values.emplace_back(Lanes::Constant(draws(first, k))).head(count) =
        draws.col(k).segment(first, count);
  }
  try {
    Simulation<System, Lanes>(model.system(), course, values)
        .run([&](Index sample, const auto& measured) {
          for (Index output = 0; output < model.outputs(); ++output) {
            for (Index lane = 0; lane < count; ++lane) {
              runs[lane](sample, output) = measured[output][lane];
            }
          }
        });
  } catch (const EvaluationError&) {
    return false;
  }
  return true;
}

/// Simulates rows `first` onwards of `draws`, as many as there are lanes.
template <OdeSystem System>
[[nodiscard]] std::vector<Eigen::MatrixXd> simulate_lanes(const OdeModel<System>& model,
                                                          const Course& course,
                                                          const Eigen::MatrixXd& draws,
                                                          Index first) {
  std::vector<Eigen::MatrixXd> runs(std::min<Index>(ensemble_lanes, draws.rows() - first));
  for (Eigen::MatrixXd& run : runs) {
    run.resize(course.experiment.samples(), model.outputs());
  }
  bool filled = false;
  if constexpr (SometimesSmooth<System>) {
    filled = fill_side_by_side(model, course, draws, first, runs);
  }
  for (Index lane = 0; !filled && lane < std::ssize(runs); ++lane) {
    try {
      const Eigen::VectorXd own = draws.row(first + lane);
      model.predict(as_span(own), course.experiment, runs[lane]);
    } catch (const EvaluationError&) {
      runs[lane].setConstant(missing);
    }
  }
  for (Eigen::MatrixXd& run : runs) {
    if (!run.bottomRows(1).allFinite()) {
      run.setConstant(missing);
    }
  }
  return runs;
}

}  // namespace detail

/// What predict() gives for each row of `draws`, several times faster. A run that fails is
/// all NaN.
/// @param draws A row for each run: the system's parameters, then the initial state.
/// @throws InvalidArgument if they or the experiment are malformed.
template <OdeSystem System>
[[nodiscard]] std::vector<Eigen::MatrixXd> predict_ensemble(const OdeModel<System>& model,
                                                            const Eigen::MatrixXd& draws,
                                                            const Experiment& experiment,
                                                            const AnyExecutor& executor = {}) {
  detail::check_simulation(model, draws.cols(), experiment);
  const detail::Course course(experiment, model.integration());
  const Index groups = (draws.rows() + detail::ensemble_lanes - 1) / detail::ensemble_lanes;
  std::vector<Eigen::MatrixXd> all;
  for (auto& runs : parallel_map(executor, groups, [&](Index group) {
         return detail::simulate_lanes(model, course, draws, group * detail::ensemble_lanes);
       })) {
    std::ranges::move(runs, std::back_inserter(all));
  }
  return all;
}

}  // namespace greyfit
