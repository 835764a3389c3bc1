/// @file
/// Where chains start: scattered around the mode, more widely than the posterior, so that R-hat
/// can tell whether they have forgotten it.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "greyfit/detail/sampling/chain.hpp"
#include "greyfit/detail/sampling/mode_search.hpp"
#include "greyfit/detail/solver/fitter.hpp"

namespace greyfit::detail {

struct ChainStart {
  ChainCoordinates coordinates{};
  std::vector<ChainState> states{};
  bool cancelled = false;
};

auto fields(MaybeConst<ChainStart> auto& item) {
  return std::tie(item.coordinates, item.states, item.cancelled);
}

/// The best sd of a random walk on a standard normal in so many dimensions (Gelman, Roberts and
/// Gilks).
[[nodiscard]] inline double usual_step(Index size) { return 2.38 / std::sqrt(size); }

/// The intervals that the free parameters' bounds and priors allow.
[[nodiscard]] inline std::vector<Interval> supports_of(std::span<const Parameter> parameters) {
  std::vector<Interval> supports;
  for (const Index i : free_indices(parameters)) {
    const Parameter& parameter = parameters[i];
    const bool positive = parameter.prior.kind() == Prior::Kind::log_normal;
    supports.push_back({std::max(parameter.lower, positive ? 0 : -infinity), parameter.upper});
  }
  return supports;
}

GREYFIT_LAZY [[nodiscard]] inline ChainState starting_state(const Density& density) {
  const std::vector<Index> free = free_indices(density.parameters());
  ChainState state{.values = gather(density.values(), free)};
  state.log_density = FreeDensity(density)(state.values);
  return state;
}

inline void require_answer(double log_density) {
  require(log_density > -infinity,
          "the density is zero, or the model fails, at the starting values; start where the "
          "priors and the model allow");
}

/// Draws starts twice as wide as the coordinates suggest, and nearer where that is a wilderness.
GREYFIT_LAZY inline void scatter_chains(ChainStart& start, const Density& density,
                                        const ChainState& peak, Index chains, Random& random) {
  FreeDensity evaluate(density);
  const Index size = peak.values.size();
  const double lowest = peak.log_density - 10 - 4 * static_cast<double>(size);
  while (std::ssize(start.states) < chains) {
    ChainState& state = start.states.emplace_back(peak);
    Eigen::VectorXd values;
    for (int trial = 0; trial < 60; ++trial) {
      const Eigen::VectorXd white = 2 * std::pow(0.8, trial) * random.normals(size);
      const double log_density = evaluate.at_white(start.coordinates, white, values).second;
      if (log_density > lowest) {
        state = {values, log_density, peak.step};
        break;
      }
    }
  }
}

/// The start of the plain algorithm: the first chain at the given values, the others around them.
GREYFIT_LAZY [[nodiscard]] inline ChainStart plain_start(const Density& density,
                                                         const Eigen::MatrixXd& proposal,
                                                         Index chains, Random random) {
  const ChainState first = starting_state(density);
  require_answer(first.log_density);
  const Index size = first.values.size();
  require(proposal.rows() == size && proposal.cols() == size, "the proposal covariance is ",
          proposal.rows(), " by ", proposal.cols(), ", but there are ", size, " free parameters");
  const Eigen::LLT<Eigen::MatrixXd> cholesky(proposal);
  require(proposal.allFinite() && proposal.isApprox(proposal.transpose(), 1e-8) &&
              cholesky.info() == Eigen::Success,
          "the proposal covariance must be finite, symmetric and positive definite");
  ChainStart start{.coordinates = {.ranges = std::vector<Interval>(size),
                                   .centre = first.values,
                                   .factor = cholesky.matrixL()},
                   .states = {first}};
  scatter_chains(start, density, first, chains, random);
  return start;
}

/// Coordinates around the starting values in which no bound is in the way.
/// @param widths A guess at each parameter's sd; anything but a positive number means none.
GREYFIT_LAZY [[nodiscard]] inline ChainCoordinates first_coordinates(
    const Density& density, const Eigen::VectorXd& widths) {
  const std::vector<Index> free = free_indices(density.parameters());
  const Index size = std::ssize(free);
  ChainCoordinates first{.ranges = supports_of(density.parameters()),
                         .centre = Eigen::VectorXd(size),
                         .factor = Eigen::MatrixXd::Zero(size, size)};
  for (Index k = 0; k < size; ++k) {
    Interval& range = first.ranges[k];
    double value = density.parameters()[free[k]].value;
    const double magnitude = value != 0 ? std::abs(value) : 1;
    const bool guessed = widths.size() > 0 && std::isfinite(widths[free[k]]) && widths[free[k]] > 0;
    const double width = guessed ? widths[free[k]] : 0.01 * magnitude;
    // The distance to a remote bound would not hold enough digits of the value.
    const double reach = 1e6 * std::max(magnitude, width);
    range = {value - range.lower < reach ? range.lower : -infinity,
             range.upper - value < reach ? range.upper : infinity};
    if (!(range.lower < value && value < range.upper)) {
      const double margin =
          0.1 * std::min(std::max(width, 1e-12 * magnitude), range.upper - range.lower);
      value = value <= range.lower ? range.lower + margin : range.upper - margin;
    }
    first.centre[k] = unbounded(value, range);
    first.factor(k, k) =
        transforms(range) ? std::min(1.0, width / bounded_slope(value, range)) : width;
  }
  return first;
}

/// The start of the adaptive algorithm. Reports a unit of progress for each step of the search.
GREYFIT_LAZY [[nodiscard]] inline ChainStart adaptive_start(const Density& density,
                                                            const Eigen::VectorXd& widths,
                                                            Index chains, Random random,
                                                            const ProgressCallback& progress) {
  constexpr Index most_steps = 200;
  Monitor monitor(progress, "Metropolis: finding the mode", most_steps);
  const ChainCoordinates first = first_coordinates(density, widths);
  const Index size = first.size();
  FreeDensity evaluate(density);
  ChainState peak{.step = usual_step(size)};
  const auto height = [&](const Eigen::VectorXd& white) {
    const auto [log_jacobian, log_density] = evaluate.at_white(first, white, peak.values);
    peak.log_density = log_density;
    return log_jacobian + log_density;
  };
  require_answer(height(Eigen::VectorXd::Zero(size)));
  ModeSearch search(height, Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Identity(size, size));
  for (Index step = 0; step < most_steps; ++step) {
    const bool worthwhile = search.step();
    if (!monitor.advance() || !worthwhile) {
      break;
    }
  }
  height(search.mode());
  ChainStart start{.coordinates = first, .cancelled = monitor.cancelled()};
  start.coordinates.centre += first.factor.lazyProduct(search.mode());
  const Eigen::MatrixXd factor = triangular_factor(search.axes().transpose()).transpose();
  if (factor.allFinite() && (factor.diagonal().array() != 0).all()) {
    start.coordinates.factor = first.factor.lazyProduct(factor);
  }
  scatter_chains(start, density, peak, chains, random);
  return start;
}

}  // namespace greyfit::detail
