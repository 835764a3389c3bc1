/// @file
/// Takes a fit with coarse fixed steps on to the one that exact steps would give.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/shooting/first_steps.hpp"
#include "greyfit/detail/shooting/step_halving.hpp"

namespace greyfit::detail {

/// What the residuals of a fit say of the steps that it needs.
class StepDemand {
 public:
  /// In sds: the error that steps may leave. The stopping rule takes the rest of 0.1.
  static constexpr double harmless = 0.05;

  /// How much faster than the signal the steps' error may change with the parameters.
  static constexpr double steepness = 2;

  /// The fit may be that of a `part` of the `whole` problem.
  GREYFIT_LAZY StepDemand(const Objective& whole, const Objective& part, const Fit& fit,
                          const Loss& loss)
      : observations_(whole.observations().sum()),
        scale_(std::sqrt(observations_ / part.observations().sum())),
        noise_sd_(estimate_noise(part, fit.model.residuals, loss, 0)),
        white_(test_whiteness(part, fit.model.residuals, fit.noise_sd, loss).passed()) {
    if (part.noise().size() > 0) {
      noise_sd_ = noise_sd_.cwiseMin(part.noise());
    }
    noise_sd_ = (part.observations().array() > 0).select(noise_sd_, fit.noise_sd);
    signal_ = scale_ * signal_squares(part).cwiseSqrt().cwiseQuotient(noise_sd_).norm();
  }

  /// What the residuals show, or the declared noise if that is less.
  [[nodiscard]] const Eigen::VectorXd& noise_sd() const { return noise_sd_; }

  /// The norm of the whole signal, in sds.
  [[nodiscard]] double signal() const { return signal_; }

  /// Turns a norm over the part into one over the whole.
  [[nodiscard]] double scale() const { return scale_; }

  /// The error that coarse steps may have, in sds. Derivatives that are out by a share move a fit
  /// by that share of the residuals that lie along their error: one sd of white noise, and perhaps
  /// a third of a pattern.
  [[nodiscard]] double coarsest() const {
    constexpr double for_noise = 0.01;
    constexpr double of_pattern = 1.0 / 3;
    return signal_ *
           std::min(for_noise, white_ ? 1 : harmless / (of_pattern * std::sqrt(observations_)));
  }

  /// The error at which one correction is enough, with a margin.
  [[nodiscard]] double goal() const {
    constexpr double margin = 0.9;
    return margin * std::min({coarsest(), coarse_share * signal_,
                              std::sqrt(harmless * signal_ / steepness)});
  }

 private:
  double observations_;
  double scale_;
  Eigen::VectorXd noise_sd_;
  bool white_;
  double signal_;
};

inline constexpr Steps most_coarse_steps = 32;  ///< Adaptive steps are cheaper than more,
inline constexpr Steps most_fine_steps = 128;   ///< even for one pass with no derivatives.

class Refinement {
 public:
  /// Changes the shooter and the fit, whose iterations count towards those of the settings. If the
  /// system is known to be smooth, `expected` is the error of the shooter's steps, in sds; and
  /// any `exact` steps are known to leave none.
  Refinement(Shooter& shooter, const FitSettings& settings, Fit& fit, double expected = 0,
             Stepping exact = {})
      : shooter_(shooter),
        settings_(settings),
        fit_(fit),
        expected_(expected),
        exact_(std::move(exact)) {}

  /// The classical steps from which the `expected` error of so many can be extrapolated away.
  [[nodiscard]] static Steps fine_steps(Steps steps, double expected) {
    constexpr double margin = 1.3;
    return std::max(2 * steps, steps_for(steps, margin * expected, extrapolable));
  }

  /// Returns whether it has succeeded. A fit with no residuals is only a start.
  /// @throws EvaluationError if the model fails.
  GREYFIT_LAZY [[nodiscard]] bool run(StepDemand demand) && {
    constexpr int most_rounds = 4;
    constexpr double steady_noise = 0.8;  // If it falls further, it was the steps' own error.
    for (int round = 0; round < most_rounds; ++round) {
      const Finding finding = check(demand);
      if (finding == Finding::unsuited) {
        return false;
      }
      if (finding == Finding::accurate || fit_.outcome == Outcome::cancelled) {
        return true;
      }
      const Objective& objective = shooter_.objective();
      StepDemand next(objective, objective, fit_, settings_.loss);
      if (finding == Finding::mended && coarse_error_ <= std::max(harmless, next.coarsest()) &&
          (next.noise_sd().cwiseQuotient(demand.noise_sd()).minCoeff() > steady_noise)) {
        return true;
      }
      demand = std::move(next);
    }
    return false;
  }

 private:
  enum class Finding : std::uint8_t {
    accurate,  ///< As it was.
    mended,    ///< And accurate now, unless the noise turns out to be less.
    changed,   ///< And to be checked again.
    unsuited,
  };

  static constexpr double harmless = StepDemand::harmless;

  /// Extrapolation takes away more than half of what is left of a smooth error.
  static constexpr double extrapolable = 2 * harmless;

  /// In sds: the change at kinks below which their error no longer shows in the residuals.
  static constexpr double erratic = 4;

  /// Returns how far the predictions have moved, in sds.
  GREYFIT_LAZY double descend(const StepDemand& demand) {
    FitSettings rest = settings_;
    rest.max_iterations -= fit_.iterations;
    rest.trust = fit_.trust;
    fit_.model = {};  // Its residuals may be large.
    Fit next = shooter_.descend(rest, fit_.values);
    next.iterations += fit_.iterations;
    const Eigen::VectorXd step =
        gather(next.values - fit_.values, shooter_.objective().free_parameters());
    fit_ = std::move(next);
    return fit_.model.factor.times(step).norm() *
           fit_.noise_sd.cwiseQuotient(demand.noise_sd()).maxCoeff();
  }

  GREYFIT_LAZY [[nodiscard]] Finding use_steps(Steps steps, const StepDemand& demand,
                                               Finding outcome) {
    if (!(steps <= most_coarse_steps)) {
      return Finding::unsuited;
    }
    shooter_ = shooter_.with_steps(steps);
    corrected_ = false;
    coarse_error_ = 0;
    descend(demand);
    return outcome;
  }

  GREYFIT_LAZY [[nodiscard]] Finding check(const StepDemand& demand) {
    constexpr double least_gain = 3;  // From halving; a jump in the rates gives about 2.
    if (!(demand.noise_sd().minCoeff() > 0)) {
      return Finding::unsuited;
    }
    const Steps steps = shooter_.steps();
    if (const double expected = std::exchange(expected_, 0); expected > harmless) {
      return check_at_once(expected, demand);
    }
    StepHalving halving(shooter_, settings_, fit_, demand.noise_sd());
    coarse_error_ = halving.halve();
    if (coarse_error_ <= harmless && !corrected_) {
      if (!fit_.model.residuals.empty()) {
        return Finding::accurate;
      }
      descend(demand);
      return Finding::mended;
    }
    if (!(steps_for(steps, coarse_error_, harmless) <= most_fine_steps)) {
      return Finding::unsuited;
    }
    if (coarse_error_ > std::max(harmless, demand.coarsest())) {
      return use_steps(steps_for(steps, coarse_error_, demand.goal()), demand, Finding::changed);
    }
    for (double change = coarse_error_; halving.steps() < most_fine_steps;) {
      const double before = std::exchange(change, halving.halve());
      const double gain = std::min(before / change, halving_gain);
      if (gain >= smooth_gain && change / (gain - 1) <= extrapolable) {
        return correct(std::move(halving), demand);
      }
      if (gain < smooth_gain && shooter_.continuous() && change <= erratic) {
        return follow_kinks(std::move(halving), demand);
      }
      if (!(gain >= least_gain) && !shooter_.continuous()) {
        break;
      }
      if (gain < smooth_gain && gain >= least_gain && change / (gain - 1) <= harmless) {
        return use_steps(halving.steps(), demand, Finding::mended);
      }
    }
    return Finding::unsuited;
  }

  /// The error at kinks is erratic, and so moves the fit by far less than its size. So the steps of
  /// the correction are halved until the fit stays where it is.
  GREYFIT_LAZY [[nodiscard]] Finding follow_kinks(StepHalving halving, const StepDemand& demand) {
    std::ranges::for_each(shooter_.relays(), [](Relay& relay) { relay.rounded = true; });
    Steps steps = halving.steps();
    std::move(halving).correct(false);
    corrected_ = true;
    descend(demand);
    while ((steps *= 2) <= most_fine_steps && fit_.outcome == Outcome::converged) {
      StepHalving finer(shooter_, settings_, fit_, demand.noise_sd());
      finer.refine({steps});
      std::move(finer).correct(false);
      if (descend(demand) <= harmless) {
        return Finding::mended;
      }
    }
    return fit_.outcome == Outcome::cancelled ? Finding::mended : Finding::unsuited;
  }

  /// Goes straight to the steps that should do, and sees that the error is as expected.
  GREYFIT_LAZY [[nodiscard]] Finding check_at_once(double expected, const StepDemand& demand) {
    StepHalving halving(shooter_, settings_, fit_, demand.noise_sd());
    coarse_error_ = halving.refine(
        exact_.steps > 0 ? exact_ : Stepping{fine_steps(shooter_.steps(), expected)});
    if (coarse_error_ <= std::min(2 * expected, demand.coarsest()) &&
        halving.left_after(coarse_error_) <= extrapolable) {
      return correct(std::move(halving), demand);
    }
    return check(demand);
  }

  GREYFIT_LAZY [[nodiscard]] Finding correct(StepHalving halving, const StepDemand& demand) {
    std::move(halving).correct(true);
    corrected_ = true;
    // The correction changes with the parameters, so it grows stale as the fit moves on.
    const double stale = StepDemand::steepness * coarse_error_ / demand.signal() * descend(demand);
    return stale <= harmless ? Finding::mended : Finding::changed;
  }

  Shooter& shooter_;
  const FitSettings& settings_;
  Fit& fit_;
  double expected_;
  Stepping exact_;
  double coarse_error_ = 0;  ///< In sds.
  bool corrected_ = false;
};

}  // namespace greyfit::detail
