/// @file
/// Finds the parameters whose derivatives are wrong because a simulation branches without declaring
/// an event: dual numbers do not see the instant of the jump move.
///
/// The fit's factor says how far the predictions should move for any step. One more
/// simulation tests that for all parameters together, and only if it fails are they taken in turn.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/solver/fitter.hpp"

namespace greyfit::detail {

class JumpCheck {
 public:
  GREYFIT_LAZY JumpCheck(const Objective& objective, const Fit& fit, const Loss& loss)
      : objective_(objective),
        fit_(fit),
        loss_(loss),
        free_(objective.free_parameters()),
        priors_(prior_rows(objective.parameters(), fit.values).slopes) {
    const Eigen::VectorXd squares = signal_squares(objective);
    for (Index output = 0; output < squares.size(); ++output) {
      signal_ = std::hypot(signal_, std::sqrt(squares[output]) / fit.noise_sd[output]);
    }
  }

  /// Their names, for a message; empty if there are none.
  GREYFIT_LAZY [[nodiscard]] std::string suspects() const {
    std::vector<double> steps;
    for (Index k = 0; k < std::min(most_parameters, std::ssize(free_)); ++k) {
      steps.push_back(step_for(k));
    }
    const bool sound = !(signal_ > 0) || !disagree(moved(steps), foreseen(steps), 0.5);
    std::string names;
    for (Index k = 0; k < std::ssize(steps); ++k) {
      const bool unseen = foreseen(along(k, steps[k])) == 0;
      if (((unseen || !sound) && slopes_disagree(k, steps[k])) || (unseen && climbs_stairs(k))) {
        append_name(names, objective_.parameters()[free_[k]].name);
      }
    }
    return names;
  }

 private:
  static constexpr double probe = 1e-3;   ///< Of the signal: nearly linear, and far above rounding.
  static constexpr double slight = 1e-6;  ///< Of the signal: a move that may be integration error.
  static constexpr double tolerable = 0.02;     ///< Of a slope; no error bar is read more finely.
  static constexpr Index most_parameters = 16;  ///< The shared ones come first.

  [[nodiscard]] static std::vector<double> along(Index k, double step) {
    std::vector<double> steps(k + 1);
    steps[k] = step;
    return steps;
  }

  [[nodiscard]] double size_of(Index k) const {
    const double value = fit_.values[free_[k]];
    return value != 0 ? std::abs(value) : 1;
  }

  /// Towards the farther bound, and otherwise in turns up and down.
  GREYFIT_LAZY [[nodiscard]] double step_for(Index k) const {
    const Parameter& parameter = objective_.parameters()[free_[k]];
    const double above = parameter.upper - fit_.values[free_[k]];
    const double below = fit_.values[free_[k]] - parameter.lower;
    const double size = probe * std::fmin(size_of(k), signal_ / foreseen(along(k, 1)));
    const bool up = above == below ? k % 2 == 0 : above > below;
    return up ? std::min(size, above / 2) : -std::min(size, below / 2);
  }

  /// How far the derivatives say that the predictions move, in units of the noise.
  GREYFIT_LAZY [[nodiscard]] double foreseen(const std::vector<double>& steps) const {
    Eigen::VectorXd step = Eigen::VectorXd::Zero(std::ssize(free_));
    std::ranges::copy(steps, step.begin());
    return std::sqrt(std::max(0.0, fit_.model.factor.times(step).squaredNorm() -
                                       priors_.cwiseProduct(step).squaredNorm()));
  }

  /// How far they do move from the fit; NaN beyond a bound, or where the model fails.
  GREYFIT_LAZY [[nodiscard]] double moved(const std::vector<double>& steps) const {
    Eigen::VectorXd values = fit_.values;
    for (Index k = 0; k < std::ssize(steps); ++k) {
      const Parameter& parameter = objective_.parameters()[free_[k]];
      values[free_[k]] += steps[k];
      if (!Interval{parameter.lower, parameter.upper}.contains(values[free_[k]])) {
        return missing;
      }
    }
    double sum = 0;
    try {
      for (Index experiment = 0; experiment < objective_.experiment_count(); ++experiment) {
        const Eigen::VectorXd& before = fit_.model.residuals[experiment];
        const Eigen::VectorXd after = objective_.residuals(values, experiment);
        const Index length = after.size() / objective_.outputs();
        for (Index output = 0; output < objective_.outputs(); ++output) {
          const double inverse_sd = 1 / fit_.noise_sd[output];
          for (Index at = output * length; at < (output + 1) * length; ++at) {
            const double change = (after[at] - before[at]) * inverse_sd;
            sum += loss_terms(loss_, before[at] * inverse_sd).weight * change * change;
          }
        }
      }
    } catch (const EvaluationError&) {
      return missing;
    }
    return std::sqrt(sum);
  }

  [[nodiscard]] bool disagree(double first, double second, double share = 1) const {
    return std::abs(first - second) >
           std::max(share * tolerable * std::max(first, second), slight * signal_);
  }

  /// A wrong derivative is wrong on both sides, unlike one at a kink. And it is as wrong for a
  /// shorter step, unlike curvature, integration error or one sample that jumps.
  GREYFIT_LAZY [[nodiscard]] bool slopes_disagree(Index k, double step) const {
    const double given = foreseen(along(k, step));
    const double ahead = moved(along(k, step));
    if (!disagree(ahead, given)) {
      return false;
    }
    const double behind = moved(along(k, -step));
    return (std::isnan(behind) || disagree(behind, given)) &&
           std::abs(4 * moved(along(k, step / 4)) - ahead) < std::abs(ahead - given) / 4;
  }

  /// Fixed steps make the predictions a staircase in an instant, with no slope at all. It takes a
  /// stride to climb several stairs, and then they rise in proportion, on both sides.
  GREYFIT_LAZY [[nodiscard]] bool climbs_stairs(Index k) const {
    constexpr double stride = 0.05;
    constexpr Interval doubled{1.4, 2.8};  // Nearer to 2 than to 1, or to the 4 of a parabola.
    return std::ranges::all_of(std::array{-stride, stride}, [&](double share) {
      const double once = moved(along(k, share * size_of(k)));
      return once > slight * signal_ &&
             doubled.contains(moved(along(k, 2 * share * size_of(k))) / once);
    });
  }

  const Objective& objective_;
  const Fit& fit_;
  Loss loss_;
  std::vector<Index> free_;
  Eigen::VectorXd priors_;  ///< The slopes of their rows in the factor.
  double signal_ = 0;       ///< In units of the noise.
};

}  // namespace greyfit::detail
