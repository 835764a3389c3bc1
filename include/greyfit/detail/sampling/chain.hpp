/// @file
/// One stretch of one Metropolis-Hastings chain, in white coordinates.
///
/// Each step is either a walk, w' = w + step N(0, I), or a jump to a draw from Student's t that
/// ignores w. Jumps give nearly independent draws where the coordinates fit the posterior; walks
/// work everywhere else.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/detail/sampling/chain_coordinates.hpp"
#include "greyfit/estimate/density.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// A density as a function of its free parameters. Each thread needs its own.
class FreeDensity {
 public:
  explicit FreeDensity(const Density& density)
      : density_(&density), free_(free_indices(density.parameters())), all_(density.values()) {}

  [[nodiscard]] double operator()(const Eigen::VectorXd& values) {
    for (Index k = 0; k < values.size(); ++k) {
      all_[free_[k]] = values[k];
    }
    const double height = density_->log_density(all_);
    require(height < infinity,
            "the density is infinite at some parameter values, so it cannot be sampled; if the "
            "model fits the data exactly, declare the noise with set_noise()");
    return height;
  }

  /// Evaluates a white point. Returns the log Jacobian, and the log density of `values`.
  GREYFIT_LAZY std::pair<double, double> at_white(const ChainCoordinates& coordinates,
                                                  const Eigen::VectorXd& white,
                                                  Eigen::VectorXd& values) {
    values = white;
    const double log_jacobian = coordinates.to_values(values, terms_);
    if (!std::isfinite(log_jacobian) || !values.allFinite()) {
      return {0, -infinity};
    }
    return {log_jacobian, (*this)(values)};
  }

 private:
  const Density* density_;
  std::vector<Index> free_;
  Eigen::VectorXd all_;
  Eigen::VectorXd terms_;
};

struct ChainState {
  Eigen::VectorXd values{};  ///< Of the free parameters.
  double log_density = 0;
  double step = 1;  ///< The sd of a walk.
};

struct ChainPlan {
  Index draws = 0;
  Index thinning = 1;
  double jump_share = 0;
  bool tune_step = false;  ///< In warm-up only: it breaks detailed balance.
};

struct ChainTally {
  Index steps = 0;
  Index accepted = 0;
  Index jumps = 0;
  Index jumps_accepted = 0;

  void operator+=(const ChainTally& other) {
    steps += other.steps;
    accepted += other.accepted;
    jumps += other.jumps;
    jumps_accepted += other.jumps_accepted;
  }
};

struct ChainStretch {
  ChainState end{};
  Eigen::MatrixXd draws{};  ///< A row for each: the free parameters, then the log density.
  ChainTally tally{};
  bool cancelled = false;
};

auto fields(MaybeConst<ChainState> auto& item) {
  return std::tie(item.values, item.log_density, item.step);
}

auto fields(MaybeConst<ChainStretch> auto& item) {
  return std::tie(item.end, item.draws, item.tally, item.cancelled);
}

class Chain {
 public:
  GREYFIT_LAZY Chain(const Density& density, const ChainCoordinates& coordinates, ChainState start,
                     const Random& random)
      : density_(density),
        coordinates_(&coordinates),
        state_(std::move(start)),
        random_(random),
        white_(coordinates.to_white(state_.values)),
        trial_(white_.size()) {
    for (Index k = 0; k < white_.size(); ++k) {
      log_jacobian_ += std::log(bounded_slope(state_.values[k], coordinates.ranges[k]));
    }
  }

  /// Reports one unit of progress for each step.
  GREYFIT_LAZY [[nodiscard]] ChainStretch run(const ChainPlan& plan, Monitor& monitor) {
    constexpr Index report_every = 32;
    const Index size = white_.size();
    Eigen::MatrixXd draws(plan.draws, size + 1);
    Index row = 0;
    bool going = monitor.advance(0);
    for (; row < plan.draws && going; ++row) {
      for (Index i = 0; i < plan.thinning; ++i) {
        if (random_.uniform() < plan.jump_share) {
          jump();
        } else {
          walk(plan.tune_step);
        }
        if (++tally_.steps % report_every == 0) {
          going = monitor.advance(report_every);
        }
      }
      draws.row(row).head(size) = state_.values;
      draws(row, size) = state_.log_density;
    }
    going = monitor.advance(tally_.steps % report_every);
    return {state_, draws.topRows(row), tally_, !going};
  }

 private:
  static constexpr double degrees_of_freedom = 6;

  GREYFIT_LAZY void walk(bool tune) {
    for (Index k = 0; k < trial_.size(); ++k) {
      trial_[k] = white_[k] + state_.step * random_.normal();
    }
    const bool moved = consider(0);
    if (tune) {  // Robbins-Monro, towards the best acceptance rate for a normal target.
      constexpr double best_rate = 0.234;  // In many dimensions; it is 0.44 in one.
      const double wanted = best_rate + 0.2 / static_cast<double>(trial_.size());
      const auto walks = static_cast<double>(tally_.steps - tally_.jumps);
      state_.step *= std::exp(((moved ? 1 : 0) - wanted) / std::sqrt(1 + 0.25 * walks));
    }
  }

  GREYFIT_LAZY void jump() {
    double product = 1;  // Each uniform factor adds two degrees of freedom to the chi-square.
    for (int i = 0; 2 * i < degrees_of_freedom; ++i) {
      product *= random_.uniform();
    }
    const double scale = std::sqrt(degrees_of_freedom / (-2 * std::log(product)));
    for (double& coordinate : trial_) {
      coordinate = scale * random_.normal();
    }
    const double power = 0.5 * (degrees_of_freedom + static_cast<double>(trial_.size()));
    const double ratio =
        (degrees_of_freedom + trial_.squaredNorm()) / (degrees_of_freedom + white_.squaredNorm());
    ++tally_.jumps;
    tally_.jumps_accepted += consider(power * std::log(ratio)) ? 1 : 0;
  }

  /// Accepts or rejects the trial. The argument is log q(present) - log q(trial).
  GREYFIT_LAZY bool consider(double log_proposal_ratio) {
    const auto [log_jacobian, log_density] = density_.at_white(*coordinates_, trial_, values_);
    const double log_odds =
        (log_density - state_.log_density) + (log_jacobian - log_jacobian_) + log_proposal_ratio;
    if (!(log_odds >= 0 || std::log(random_.uniform()) < log_odds)) {
      return false;
    }
    white_.swap(trial_);
    state_.values.swap(values_);
    state_.log_density = log_density;
    log_jacobian_ = log_jacobian;
    ++tally_.accepted;
    return true;
  }

  FreeDensity density_;
  const ChainCoordinates* coordinates_;
  ChainState state_;
  Random random_;
  Eigen::VectorXd white_;
  Eigen::VectorXd trial_;
  Eigen::VectorXd values_;
  double log_jacobian_ = 0;
  ChainTally tally_;
};

}  // namespace greyfit::detail
