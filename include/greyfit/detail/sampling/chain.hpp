/// @file
/// One stretch of one Metropolis-Hastings chain, in white coordinates.
///
/// Each step is either a walk, w' = w + step N(0, I), or a jump to a draw from Student's t that
/// ignores w. Jumps give nearly independent draws where the coordinates fit the posterior; walks
/// work everywhere else. Since a jump ignores w, it can be drawn and evaluated ahead of its turn.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/detail/sampling/chain_coordinates.hpp"
#include "greyfit/estimate/density.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// The log densities at several points, each a column with the values of all parameters.
using Densities = std::function<Eigen::VectorXd(const Eigen::MatrixXd&)>;

/// A point that a chain may go to.
struct Proposal {
  Eigen::VectorXd white{};
  Eigen::VectorXd values{};  ///< Of the free parameters.
  double log_jacobian = 0;
  double log_density = -infinity;
};

/// A density as a function of its free parameters. Each thread needs its own.
class FreeDensity {
 public:
  explicit FreeDensity(const Density& density)
      : density_(&density), free_(free_indices(density.parameters())), all_(density.values()) {}

  [[nodiscard]] double operator()(const Eigen::VectorXd& values) {
    return checked(density_->log_density(with_fixed(values)));
  }

  /// Evaluates a white point. Returns the log Jacobian, and the log density of `values`.
  GREYFIT_LAZY std::pair<double, double> at_white(const ChainCoordinates& coordinates,
                                                  const Eigen::VectorXd& white,
                                                  Eigen::VectorXd& values) {
    const double log_jacobian = locate(coordinates, white, values);
    return std::isnan(log_jacobian) ? std::pair(0.0, -infinity)
                                    : std::pair(log_jacobian, (*this)(values));
  }

  /// Sets all that follows from their white points: `together`, if that is given.
  GREYFIT_LAZY void evaluate(const ChainCoordinates& coordinates,
                             std::span<Proposal* const> proposals, const Densities& together) {
    if (!together) {
      for (Proposal* one : proposals) {
        std::tie(one->log_jacobian, one->log_density) =
            at_white(coordinates, one->white, one->values);
      }
      return;
    }
    Eigen::MatrixXd points(all_.size(), std::ssize(proposals));
    for (Index k = 0; Proposal * one : proposals) {
      one->log_jacobian = locate(coordinates, one->white, one->values);
      points.col(k++) = with_fixed(one->values);
    }
    const Eigen::VectorXd heights = together(points);
    for (Index k = 0; k < heights.size(); ++k) {
      proposals[k]->log_density =
          std::isnan(proposals[k]->log_jacobian) ? -infinity : checked(heights[k]);
    }
  }

 private:
  [[nodiscard]] static double checked(double height) {
    require(height < infinity,
            "the density is infinite at some parameter values, so it cannot be sampled; if the "
            "model fits the data exactly, declare the noise with set_noise()");
    return height;
  }

  [[nodiscard]] const Eigen::VectorXd& with_fixed(const Eigen::VectorXd& values) {
    for (Index k = 0; k < values.size(); ++k) {
      all_[free_[k]] = values[k];
    }
    return all_;
  }

  /// Returns the log Jacobian; NaN if that or a value is not finite.
  GREYFIT_LAZY [[nodiscard]] double locate(const ChainCoordinates& coordinates,
                                           const Eigen::VectorXd& white, Eigen::VectorXd& values) {
    values = white;
    const double log_jacobian = coordinates.to_values(values, terms_);
    return std::isfinite(log_jacobian) && values.allFinite() ? log_jacobian : missing;
  }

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

/// It evaluates nothing, but hands out its proposals, so that several chains can share a pass.
class Chain {
 public:
  /// `room` is how many proposals it may hand out at a time.
  GREYFIT_LAZY Chain(const ChainCoordinates& coordinates, ChainState start, const ChainPlan& plan,
                     const Random& random, Index room)
      : plan_(plan),
        room_(room),
        state_(std::move(start)),
        random_(random),
        white_(coordinates.to_white(state_.values)),
        walk_{white_},
        jumps_(2 * room, walk_),
        draws_(plan.draws, white_.size() + 1) {
    for (Index k = 0; k < white_.size(); ++k) {
      log_jacobian_ += std::log(bounded_slope(state_.values[k], coordinates.ranges[k]));
    }
  }

  /// Steps on until it needs a density, and adds to the proposals that are `waiting` for theirs;
  /// none when it is over. Reports one unit of progress for each step.
  GREYFIT_LAZY void advance(std::vector<Proposal*>& waiting, Monitor& monitor) {
    if (next_ != Move::none) {
      step(monitor);
    }
    while (row_ < plan_.draws && (!monitor.cancelled() || tally_.steps % plan_.thinning != 0)) {
      next_ = random_.uniform() < plan_.jump_share ? Move::jump : Move::walk;
      if (next_ == Move::walk) {
        waiting.push_back(&drawn_walk());
      }
      if (next_ == Move::walk || jumps_drawn_ == tally_.jumps) {
        for (Index spare = next_ == Move::walk ? room_ - 1 : room_;
             spare > 0 && jumps_drawn_ - tally_.jumps < std::ssize(jumps_); --spare) {
          waiting.push_back(&drawn_jump());
        }
        return;
      }
      step(monitor);
    }
  }

  GREYFIT_LAZY [[nodiscard]] ChainStretch finish(Monitor& monitor) const {
    return {state_, draws_.topRows(row_), tally_, !monitor.advance(tally_.steps % report_every)};
  }

 private:
  enum class Move : std::uint8_t { none, walk, jump };

  static constexpr double degrees_of_freedom = 6;
  static constexpr Index report_every = 32;

  [[nodiscard]] Proposal& drawn_walk() {
    for (Index k = 0; k < white_.size(); ++k) {
      walk_.white[k] = white_[k] + state_.step * random_.normal();
    }
    return walk_;
  }

  [[nodiscard]] Proposal& drawn_jump() {
    double product = 1;  // Each uniform factor adds two degrees of freedom to the chi-square.
    for (int i = 0; 2 * i < degrees_of_freedom; ++i) {
      product *= random_.uniform();
    }
    const double scale = std::sqrt(degrees_of_freedom / (-2 * std::log(product)));
    Proposal& proposal = jumps_[jumps_drawn_++ % std::ssize(jumps_)];
    for (double& coordinate : proposal.white) {
      coordinate = scale * random_.normal();
    }
    return proposal;
  }

  GREYFIT_LAZY void step(Monitor& monitor) {
    std::exchange(next_, Move::none) == Move::jump ? jump() : walk();
    if (++tally_.steps % report_every == 0) {
      monitor.advance(report_every);
    }
    if (tally_.steps % plan_.thinning == 0) {
      draws_.row(row_).head(white_.size()) = state_.values;
      draws_(row_++, white_.size()) = state_.log_density;
    }
  }

  GREYFIT_LAZY void walk() {
    const bool moved = consider(walk_, 0);
    if (plan_.tune_step) {  // Robbins-Monro, towards the best acceptance rate for a normal target.
      constexpr double best_rate = 0.234;  // In many dimensions; it is 0.44 in one.
      const double wanted = best_rate + 0.2 / static_cast<double>(white_.size());
      const auto walks = static_cast<double>(tally_.steps - tally_.jumps);
      state_.step *= std::exp(((moved ? 1 : 0) - wanted) / std::sqrt(1 + 0.25 * walks));
    }
  }

  GREYFIT_LAZY void jump() {
    Proposal& proposal = jumps_[tally_.jumps++ % std::ssize(jumps_)];
    const double power = 0.5 * (degrees_of_freedom + static_cast<double>(white_.size()));
    const double ratio = (degrees_of_freedom + proposal.white.squaredNorm()) /
                         (degrees_of_freedom + white_.squaredNorm());
    tally_.jumps_accepted += consider(proposal, power * std::log(ratio)) ? 1 : 0;
  }

  /// Accepts or rejects it. The last argument is log q(present) - log q(proposal).
  GREYFIT_LAZY bool consider(Proposal& proposal, double log_proposal_ratio) {
    const double log_odds = (proposal.log_density - state_.log_density) +
                            (proposal.log_jacobian - log_jacobian_) + log_proposal_ratio;
    if (!(log_odds >= 0 || std::log(random_.uniform()) < log_odds)) {
      return false;
    }
    white_.swap(proposal.white);
    state_.values.swap(proposal.values);
    state_.log_density = proposal.log_density;
    log_jacobian_ = proposal.log_jacobian;
    ++tally_.accepted;
    return true;
  }

  ChainPlan plan_;
  Index room_;
  ChainState state_;
  Random random_;
  Eigen::VectorXd white_;
  double log_jacobian_ = 0;
  Move next_ = Move::none;  ///< The one that waits for its density.
  Proposal walk_;
  std::vector<Proposal> jumps_;  ///< A ring of those that are drawn ahead.
  Index jumps_drawn_ = 0;
  Eigen::MatrixXd draws_;
  Index row_ = 0;
  ChainTally tally_;
};

}  // namespace greyfit::detail
