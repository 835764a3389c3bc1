/// @file
/// Displacement and velocity, reconstructed from whatever one run measured, with no model.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "greyfit/detail/signal/tones.hpp"
#include "greyfit/detail/signal/trend.hpp"
#include "greyfit/detail/signal/typical_interval.hpp"
#include "greyfit/oscillator/oscillator.hpp"
#include "greyfit/signal/filter.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit::detail {

/// A run on an even grid.
struct Motion {
  double origin = 0;    ///< The time of the run's first sample.
  double lead = 0;      ///< From there to the grid's first point, in s.
  double interval = 0;  ///< s
  bool whole = true;    ///< False if the run is so long that only its beginning was taken.
  Eigen::VectorXd measured{};
  Eigen::VectorXd input{};
  Eigen::VectorXd displacement{};  ///< Up to a constant.
  Eigen::VectorXd velocity{};
  double typical_frequency = 0;  ///< rad/s
  double highest_frequency = 0;  ///< rad/s

  /// In points of the grid.
  [[nodiscard]] double period() const {
    return 2 * std::numbers::pi / (typical_frequency * interval);
  }
};

/// The rows of a run whose output was measured and is not weighted out.
[[nodiscard]] inline std::vector<Index> measured_rows(const Experiment& run, Index most) {
  std::vector<Index> rows;
  for (Index row = 0; row < run.samples() && std::ssize(rows) < most; ++row) {
    if (!std::isnan(run.outputs(row, 0)) && (run.weights.size() == 0 || run.weights(row, 0) > 0)) {
      rows.push_back(row);
    }
  }
  return rows;
}

/// With fewer samples, a run cannot show its noise beside a model of up to ten unknowns.
inline constexpr Index fewest_samples = 24;

/// Refuses a run from which no oscillator can be identified.
GREYFIT_LAZY inline void check_run(const Oscillator& oscillator, const Experiment& run,
                                   const std::string& label) {
  const Index count = std::ssize(measured_rows(run, fewest_samples));
  require(count == fewest_samples, label, " has too few samples: ", count, ", where at least ",
          fewest_samples, " are needed");
  const auto varies = [](const auto& column) {
    return column.template minCoeff<Eigen::PropagateNumbers>() <
           column.template maxCoeff<Eigen::PropagateNumbers>();
  };
  require(
      varies(run.outputs.col(0)), label,
      ": the output is constant, so there is no motion to identify; check the column and the span");
  if (oscillator.forcing == Forcing::input) {
    require(run.inputs.size() == run.samples(), label,
            " needs exactly one input to force the oscillator");
  }
}

/// The output and any input, averaged over blocks of samples and put on an even grid.
GREYFIT_LAZY [[nodiscard]] inline Motion gridded(const Experiment& run, bool with_input,
                                                 Index block) {
  constexpr Index most_points = Index{1} << 17;
  const std::vector<Index> rows = measured_rows(run, most_points * block + 1);
  const Index count = std::min(most_points, std::ssize(rows) / block);
  Eigen::VectorXd time = Eigen::VectorXd::Zero(count);
  Eigen::MatrixXd columns = Eigen::MatrixXd::Zero(count, 2);
  const double share = 1 / static_cast<double>(block);
  for (Index k = 0; k < count * block; ++k) {
    time[k / block] += share * (run.axis[rows[k]] - run.axis[0]);
    columns(k / block, 0) += share * run.outputs(rows[k], 0);
    columns(k / block, 1) += with_input ? share * run.inputs(rows[k], 0) : 0;
  }
  const double span = time[count - 1] - time[0];
  const double points = std::min(span / typical_interval(time), 4.0 * static_cast<double>(count));
  const Index size = std::max<Index>(count, std::lround(points) + 1);
  Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(size, time[0], time[count - 1]);
  columns = resample(time, columns, grid.cwiseMin(time[count - 1]));
  Motion motion{.origin = run.axis[0],
                .lead = time[0],
                .interval = span / static_cast<double>(size - 1),
                .whole = std::ssize(rows) <= most_points * block,
                .measured = columns.col(0),
                .input = columns.col(1)};
  const Tones tones(motion.measured, motion.interval);
  motion.highest_frequency = tones.quantile(0.95);
  motion.typical_frequency = std::max(tones.quantile(0.5), motion.highest_frequency / 2);
  return motion;
}

GREYFIT_LAZY [[nodiscard]] inline Motion reconstruct(const Oscillator& oscillator,
                                                     const Experiment& run) {
  const bool with_input = oscillator.forcing == Forcing::input;
  Motion motion = gridded(run, with_input, 1);
  // More than a few hundred points to a period only cost time.
  for (Index block = 4; motion.period() > 512 && motion.measured.size() > 2048; block *= 4) {
    motion = gridded(run, with_input, block);
  }
  const double step = motion.interval;
  const double cutoff_hz = 6 * motion.typical_frequency / (2 * std::numbers::pi);
  const auto smooth = [&](const Eigen::VectorXd& signal) -> Eigen::VectorXd {
    return cutoff_hz * step < 0.45 ? zero_phase({.cutoff_hz = cutoff_hz}, signal, step).col(0)
                                   : signal;
  };
  const auto integrate = [&](const Eigen::VectorXd& signal) {
    return integrate_without_drift(signal, step, std::lround(8 * motion.period()));
  };
  if (oscillator.measured == Measured::displacement) {
    motion.displacement = motion.measured;
    const Eigen::VectorXd q = smooth(motion.measured);
    // Taking off the leading error makes the central difference one of fourth order.
    motion.velocity =
        first_derivative(q - step * step / 6 * second_derivative(q, step).col(0), step);
  } else {
    const Eigen::VectorXd velocity =
        oscillator.measured == Measured::velocity ? motion.measured : integrate(motion.measured);
    motion.displacement = integrate(velocity);
    motion.velocity = smooth(velocity - slow_trend(velocity, std::lround(8 * motion.period())));
  }
  return motion;
}

}  // namespace greyfit::detail
