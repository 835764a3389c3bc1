/// @file
/// Several chains that advance together, and learn one proposal from all their draws.
///
/// Every decision rests on what the executor returned, so that all processes take the same one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/sampling/chain_start.hpp"
#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"

namespace greyfit::detail {

class ChainGroup {
 public:
  static constexpr Index most_thinning = 32;

  /// If the same density is also given for many points `together`, chains run side by side.
  GREYFIT_LAZY ChainGroup(const Density& density, Densities together, ChainStart start,
                          std::uint64_t seed, AnyExecutor executor, ProgressCallback progress)
      : density_(&density),
        together_(std::move(together)),
        coordinates_(std::move(start.coordinates)),
        states_(std::move(start.states)),
        cancelled_(start.cancelled),
        seed_(seed),
        executor_(std::move(executor)),
        progress_(std::move(progress)),
        draws_(chains(), size() + 1) {
    for (Index chain = 0; chain < chains(); ++chain) {
      draws_.row(chain).head(size()) = states_[chain].values;
      draws_(chain, size()) = states_[chain].log_density;
    }
  }

  [[nodiscard]] Index chains() const { return std::ssize(states_); }
  [[nodiscard]] Index size() const { return coordinates_.size(); }
  [[nodiscard]] bool cancelled() const { return cancelled_; }

  /// The steps of all chains so far, warm-up included.
  [[nodiscard]] Index steps() const { return steps_; }

  /// The latest draws, chain after chain: the free parameters, then the log density.
  [[nodiscard]] const Eigen::MatrixXd& draws() const { return draws_; }

  [[nodiscard]] double acceptance_rate() const {
    return static_cast<double>(tally_.accepted) / static_cast<double>(tally_.steps);
  }

  /// The thinning at which a draw is worth at least a quarter of an independent one.
  [[nodiscard]] Index advised_thinning() const {
    return static_cast<Index>(std::clamp<double>(std::round(memory_ / 3), 1, most_thinning));
  }

  /// Takes `steps` steps of each chain that are then forgotten, and changes no proposal.
  GREYFIT_LAZY void burn_in(Index steps) {
    Monitor monitor(progress_, "Metropolis: warming up", steps * chains());
    advance(plan_for(steps, false), 1, monitor);
  }

  /// Learns the proposal in stages that grow. With `steps` of 0 it goes on until a stage holds
  /// enough effective draws to fit a proposal well, and the chains have stopped getting faster.
  GREYFIT_LAZY void warm_up(Index steps) {
    const int stages =
        steps > 0 ? std::clamp(std::ilogb(static_cast<double>(steps)) - 4, 1, 10) : 10;
    constexpr double growth = 1.6;
    const double series = (std::pow(growth, stages) - 1) / (growth - 1);
    const double first =
        steps > 0 ? static_cast<double>(steps) / series : 100 + 10 * static_cast<double>(size());
    const auto steps_before = [&](int stage) {
      return std::llround(first * (std::pow(growth, stage) - 1) / (growth - 1));
    };
    Monitor monitor(progress_, "Metropolis: warming up", steps_before(stages) * chains());
    jump_share_ = 0.3;
    for (int stage = 0; stage < stages && !cancelled_; ++stage) {
      advance(plan_for(steps_before(stage + 1) - steps_before(stage), true), 1, monitor);
      const double earlier_memory = memory_;
      const double effective = cancelled_ ? 0 : learn();
      const bool improving = memory_ > short_memory && memory_ < earlier_memory / clear_speed_up;
      if (steps == 0 && stage >= 2 && !improving &&
          effective >= draws_for_each_parameter * std::max<double>(10, size())) {
        break;
      }
    }
  }

  /// Draws with a proposal that no longer changes.
  GREYFIT_LAZY void sample(Index draws, Index thinning) {
    Monitor monitor(progress_, "Metropolis: sampling", draws * thinning * chains());
    // Taking turns keeps the chains equally long, so that cancelling loses little.
    advance({.draws = draws, .thinning = thinning, .jump_share = jump_share_},
            std::min<Index>(draws, 8), monitor);
  }

  /// Fits the proposal to the latest draws, and returns how many independent ones they are worth.
  GREYFIT_LAZY double learn() {
    const Index length = draws_.rows() / chains();
    if (length < 8) {
      return 0;
    }
    double effective = infinity;
    for (Index column = 0; column <= size(); ++column) {
      const double worth = effective_size(split_chains(chains_of(draws_, column, chains())));
      // A flat density has no spread of its own to judge by.
      effective = column == size() && worth == 0 ? effective : std::min(effective, worth);
    }
    effective = std::max(effective, 1.0);
    memory_ = static_cast<double>(tally_.steps) / effective;
    const double jump_rate =
        static_cast<double>(tally_.jumps_accepted) / static_cast<double>(tally_.jumps + 1);
    jump_share_ = std::clamp(3 * jump_rate, 0.2, 0.85);

    const auto rows = static_cast<double>(draws_.rows());
    const auto stride = static_cast<Index>(std::max(1.0, rows / std::max(2000.0, 3 * effective)));
    Eigen::MatrixXd some(draws_.rows() / stride, size());
    for (Index row = 0; row < some.rows(); ++row) {
      some.row(row) = draws_.row(row * stride).head(size());
    }
    coordinates_ = refit(coordinates_, some, effective, supports_of(density_->parameters()));
    // A step that was tuned to the old coordinates is only a hint in the new ones.
    for (ChainState& state : states_) {
      const double usual = usual_step(size());
      state.step = std::clamp(state.step, 0.25 * usual, usual);
    }
    return effective;
  }

 private:
  static constexpr double short_memory =
      7.5;  ///< Steps: further learning would not repay its cost.
  static constexpr double clear_speed_up = 1.5;  ///< Less is within the error of measuring it.
  static constexpr double draws_for_each_parameter = 30;  ///< Effective ones, to fit a covariance.

  [[nodiscard]] ChainPlan plan_for(Index steps, bool tune) const {
    const Index thinning = 1 + steps / 10000;  // Bounds the memory of a long warm-up.
    return {steps / thinning, thinning, jump_share_, tune};
  }

  /// The chains that share a pass. The executor has no say, so it changes no draw.
  [[nodiscard]] Index abreast() const { return together_ ? 4 : 1; }

  /// Runs the chains that are abreast of the `first`.
  GREYFIT_LAZY [[nodiscard]] std::vector<ChainStretch> run_team(Index first, const ChainPlan& plan,
                                                                Monitor& monitor) const {
    constexpr Index room = 8;  // Proposals of a chain, so that a team fills 32 lanes.
    std::vector<Chain> team;
    for (Index chain = first; chain < std::min(first + abreast(), chains()); ++chain) {
      team.emplace_back(coordinates_, states_[chain], plan, Random(seed_, streams_ + chain),
                        together_ ? room : 1);
    }
    FreeDensity density(*density_);
    monitor.advance(0);
    for (std::vector<Proposal*> waiting;; waiting.clear()) {
      std::ranges::for_each(team, [&](Chain& chain) { chain.advance(waiting, monitor); });
      if (waiting.empty()) {
        break;
      }
      density.evaluate(coordinates_, waiting, together_);
    }
    std::vector<ChainStretch> stretches(team.size());
    std::ranges::transform(team, stretches.begin(),
                           [&](const Chain& chain) { return chain.finish(monitor); });
    return stretches;
  }

  /// Runs the plan in `turns` batches, and keeps its draws if there are any.
  GREYFIT_LAZY void advance(const ChainPlan& plan, Index turns, Monitor& monitor) {
    std::vector<Eigen::MatrixXd> drawn(chains(), Eigen::MatrixXd(plan.draws, size() + 1));
    ChainTally tally;
    Index length = 0;
    for (Index turn = 1; turn <= turns && !cancelled_; ++turn) {
      ChainPlan part = plan;
      part.draws = plan.draws * turn / turns - length;
      const std::vector<std::vector<ChainStretch>> teams =
          parallel_map(executor_, (chains() - 1) / abreast() + 1,
                       [&](Index team) { return run_team(team * abreast(), part, monitor); });
      streams_ += chains();
      for (Index chain = 0; chain < chains(); ++chain) {
        const ChainStretch& stretch = teams[chain / abreast()][chain % abreast()];
        states_[chain] = stretch.end;
        drawn[chain].middleRows(length, stretch.draws.rows()) = stretch.draws;
        part.draws = std::min(part.draws, stretch.draws.rows());
        tally += stretch.tally;
        cancelled_ = cancelled_ || stretch.cancelled;
      }
      length += part.draws;
    }
    steps_ += tally.steps;
    if (length > 0) {
      tally_ = tally;
      draws_ = stack_chains(drawn, length);
    }
  }

  const Density* density_;
  Densities together_;
  ChainCoordinates coordinates_;
  std::vector<ChainState> states_;
  bool cancelled_;
  std::uint64_t seed_;
  AnyExecutor executor_;
  ProgressCallback progress_;
  Eigen::MatrixXd draws_;
  ChainTally tally_;  ///< Of the latest draws.
  Index steps_ = 0;
  std::uint64_t streams_ = 1;  ///< The next unused random stream; the start took the first.
  double jump_share_ = 0;
  double memory_ = 1;  ///< Steps for each effective draw.
};

}  // namespace greyfit::detail
