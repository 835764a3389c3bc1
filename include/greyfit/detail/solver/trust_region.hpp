/// @file
/// Levenberg-Marquardt with bounds, in More's trust-region form.
///
/// Each parameter is scaled by the norm of its column of the Jacobian, so the path
/// does not depend on units. A trial point is linearised at once: nearly all are
/// accepted, and a model that is simulated gives its derivatives in the same pass.
///
/// Convergence is judged by the undamped Gauss-Newton step alone. A small damped
/// step, or a small change in cost, says that progress is slow and not that it is
/// complete; taking one for the other is how a start gets reported as a solution.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/solver/linearisation.hpp"

namespace greyfit::detail {

enum class Outcome : std::uint8_t { converged, out_of_iterations, stalled, cancelled };

struct TrustRegionOptions {
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
  double tolerance = 1e-8;
  double precision = 0.01;  ///< In sds: the step that remains must be below this too.
  double rank_tolerance = 1e-12;
  double degrees_of_freedom = 1;  ///< Turns the cost into a noise level, and a step into sds.
  Index max_iterations = 100;
  bool linear = false;          ///< The quadratic model is exact, so the first step is not limited.
  bool relative_start = false;  ///< The first steps may change each parameter by a like share.
  std::function<bool()> go_on{};
};

/// The quadratic model at a point, or nothing if the point must be rejected.
using Lineariser = std::function<std::optional<Linearisation>(const Eigen::VectorXd&)>;

struct Descent {
  Eigen::VectorXd point;
  Linearisation model;
  Outcome outcome = Outcome::out_of_iterations;
  Index iterations = 0;
};

class TrustRegion {
 public:
  TrustRegion(TrustRegionOptions options, Eigen::VectorXd start, Linearisation model)
      : options_(std::move(options)), state_{std::move(start), std::move(model)} {}

  [[nodiscard]] Descent minimise(const Lineariser& linearise) && {
    scales_ = state_.model.column_norms();
    negligible_cost_ = 1e-60 * state_.model.cost;
    radius_ = options_.linear ? infinity : parameter_size();
    radius_ = radius_ > 0 ? radius_ : infinity;
    if (options_.relative_start) {
      even_out_scales();
    }
    survey();
    while (!finished()) {
      ++state_.iterations;
      try_step(linearise);
    }
    return std::move(state_);
  }

 private:
  [[nodiscard]] double scaled_length(const Eigen::VectorXd& step) const {
    return length_of(scales_.cwiseProduct(step));
  }

  [[nodiscard]] double parameter_size() const { return scaled_length(state_.point); }

  /// Raises the scales until the radius lets no parameter change by more than its own size,
  /// unless that is next to nothing.
  void even_out_scales() {
    for (Index i = 0; i < scales_.size(); ++i) {
      if (scales_[i] > 0 && state_.point[i] != 0) {
        scales_[i] = std::min(radius_ / std::abs(state_.point[i]), 1e3 * scales_[i]);
      }
    }
  }

  /// from + fraction * step, within the bounds.
  [[nodiscard]] Eigen::VectorXd moved(Eigen::VectorXd from, double fraction,
                                      const Eigen::VectorXd& step) const {
    for (Index i = 0; i < step.size(); ++i) {
      from[i] = std::clamp(from[i] + fraction * step[i], options_.lower[i], options_.upper[i]);
    }
    return from;
  }

  /// Sets each scale to its column's norm, but to no less than `memory` times what it was.
  /// Returns whether any scale fell by more than half.
  bool rescale(double memory) {
    const Eigen::VectorXd norms = state_.model.column_norms();
    bool fell = false;
    for (Index i = 0; i < norms.size(); ++i) {
      const double scale = std::max(norms[i], memory * scales_[i]);
      fell = fell || 2 * scale < scales_[i];
      scales_[i] = scale;
    }
    return fell;
  }

  [[nodiscard]] double noise() const {
    return std::sqrt(state_.model.cost / std::max(1.0, options_.degrees_of_freedom));
  }

  /// Whether the full step is below `sds` standard deviations, or below a `share` of the
  /// parameters themselves, which is the only measure left when the fit is exact.
  [[nodiscard]] bool within(double sds, double share) const {
    return reach_ <= sds * noise() || reach_ <= share * parameter_size();
  }

  [[nodiscard]] bool at_minimum() const {
    if (within(0, 8 * epsilon) || state_.model.cost <= negligible_cost_) {
      return true;
    }
    if (!within(options_.precision, 0)) {
      return false;
    }
    const Eigen::VectorXd spread = norms_of_rows(svd_->inverse_root());
    const Eigen::VectorXd step = svd_->step(residual_, infinity);
    for (Index i = 0; i < step.size(); ++i) {
      const double size = std::max(std::abs(state_.point[i]), noise() * spread[i]);
      if (std::abs(step[i]) > options_.tolerance * size) {
        return false;
      }
    }
    return true;
  }

  /// Rounding, or an adaptive integrator, can make the cost too rough to descend further.
  /// That still counts as converged if what remains is small beside the error bars.
  [[nodiscard]] std::optional<Outcome> verdict() const {
    if (at_minimum() || (late_rejections_ >= 4 && within(options_.precision, 1e-10))) {
      return Outcome::converged;
    }
    if (stuck_) {
      return within(10 * options_.precision, 1e-8) ? Outcome::converged : Outcome::stalled;
    }
    if (state_.iterations >= options_.max_iterations) {
      return within(options_.precision, 0) ? Outcome::converged : Outcome::out_of_iterations;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool finished() {
    std::optional<Outcome> outcome = verdict();
    // Scales that lag behind can hide a direction, so the last word is with the current ones.
    if (outcome && rescale(0)) {
      survey();
      outcome = verdict();
    }
    if (!outcome && options_.go_on && !options_.go_on()) {
      outcome = Outcome::cancelled;
    }
    state_.outcome = outcome.value_or(state_.outcome);
    return outcome.has_value();
  }

  /// Whether moving parameter i in this direction would cross a bound that it is on.
  [[nodiscard]] bool blocked(Index i, double direction) const {
    return (direction < 0 && state_.point[i] <= options_.lower[i]) ||
           (direction > 0 && state_.point[i] >= options_.upper[i]);
  }

  /// Decomposes the model at a new point, without the parameters that a bound holds.
  void survey() {
    triangle_ = state_.model.triangle();
    residual_ = state_.model.projected_residual();
    moving_ = scales_;
    const Eigen::VectorXd gradient = transposed_times(triangle_, residual_);
    for (Index i = 0; i < moving_.size(); ++i) {
      moving_[i] = blocked(i, -gradient[i]) ? 0 : moving_[i];
    }
    svd_.emplace(triangle_, moving_, options_.rank_tolerance);
    reach_ = length_of(transposed_times(svd_->range(), residual_));
  }

  /// By how much a step lowers the cost of the quadratic model (R, z).
  [[nodiscard]] static double gain_of(const Eigen::VectorXd& step, const Eigen::MatrixXd& triangle,
                                      const Eigen::VectorXd& residual) {
    const Eigen::VectorXd change = times(triangle, step);
    return -2 * dot(change, residual) - dot(change, change);
  }

  /// Follows the step to the first bound in its way, holds that parameter there,
  /// and solves again for the others, until a step fits.
  [[nodiscard]] Eigen::VectorXd propose() const {
    Eigen::VectorXd target = state_.point;
    Eigen::VectorXd moving = moving_;
    Eigen::VectorXd step = svd_->step(residual_, radius_);
    for (;;) {
      double fraction = 1;
      Index first = -1;
      for (Index i = 0; i < step.size(); ++i) {
        const double room = (step[i] < 0 ? options_.lower[i] : options_.upper[i]) - target[i];
        if (step[i] != 0 && room / step[i] < fraction) {
          fraction = room / step[i];
          first = i;
        }
      }
      target = moved(std::move(target), fraction, step);
      if (first < 0) {
        return target;
      }
      target[first] = step[first] < 0 ? options_.lower[first] : options_.upper[first];
      moving[first] = 0;
      const Eigen::VectorXd taken = target - state_.point;
      const double left = radius_ - scaled_length(taken);
      if (left <= 0) {
        return target;
      }
      step = ScaledSvd(triangle_, moving, options_.rank_tolerance)
                 .step(residual_ + times(triangle_, taken), left);
    }
  }

  /// Near the minimum the cost changes by less than its rounding error, while the
  /// gradient still shows progress.
  [[nodiscard]] bool gradient_fell(const Linearisation& trial) const {
    const Eigen::VectorXd gradient = transposed_times(trial.triangle(), trial.projected_residual());
    return length_of(transposed_times(svd_->inverse_root(), gradient)) < 0.99 * reach_;
  }

  /// A straight step along a curved valley ends part way up its wall. The trial's own model
  /// shows the short way back down; this takes it if that promises a cost below `goal`.
  void correct(Eigen::VectorXd& target, Linearisation& trial, double radius, double goal,
               const Lineariser& linearise) {
    const Eigen::VectorXd residual = trial.projected_residual();
    if (trial.cost - dot(residual, residual) > goal) {
      return;
    }
    const Eigen::MatrixXd triangle = trial.triangle();
    const Eigen::VectorXd step =
        ScaledSvd(triangle, moving_, options_.rank_tolerance).step(residual, radius);
    Eigen::VectorXd corrected = moved(target, 1, step);
    if (trial.cost - gain_of(corrected - target, triangle, residual) > goal) {
      return;
    }
    ++state_.iterations;
    if (std::optional<Linearisation> better = linearise(corrected);
        better && better->cost < trial.cost) {
      target = std::move(corrected);
      trial = std::move(*better);
    }
  }

  void try_step(const Lineariser& linearise) {
    Eigen::VectorXd target = propose();
    const Eigen::VectorXd step = target - state_.point;
    const double length = scaled_length(step);
    const double predicted = gain_of(step, triangle_, residual_);
    const double cost = state_.model.cost;
    const bool late = within(options_.precision, 1e-10);
    if (!(predicted > (late ? 0 : 16 * epsilon * cost))) {
      stuck_ = true;
      return;
    }
    std::optional<Linearisation> trial = linearise(target);
    const bool limited = length > 0.9 * radius_;
    if (trial && !late && cost - trial->cost < (limited ? 0.75 : 0.0) * predicted &&
        state_.iterations < options_.max_iterations) {
      correct(target, *trial, 0.1 * length, cost - 0.75 * predicted, linearise);
    }
    double quality = trial ? (cost - trial->cost) / predicted : -infinity;
    if (trial && late && std::abs(cost - trial->cost) < 1e-9 * cost) {
      quality = gradient_fell(*trial) ? 1 : -1;
    }
    if (quality < 0.25) {
      radius_ = (quality > -1 ? 0.5 : 0.25) * length;
    } else if (quality > 0.75) {
      radius_ = std::max(radius_, (std::abs(quality - 1) < 1e-3 ? 10 : 2) * length);
    }
    if (quality > 1e-4) {
      state_.point = std::move(target);
      state_.model = std::move(*trial);
      // A scale follows its column up at once but down slowly, so that a parameter which
      // has lost its effect is not thrown far away.
      rescale(0.9);
      survey();
    } else if (late) {
      ++late_rejections_;
    }
  }

  TrustRegionOptions options_;
  Descent state_;
  Eigen::MatrixXd triangle_;
  Eigen::VectorXd residual_;
  Eigen::VectorXd scales_;
  Eigen::VectorXd moving_;  ///< The scales, with 0 for a parameter that a bound holds.
  std::optional<ScaledSvd> svd_;
  double reach_ = 0;  ///< The part of the residual that a full step would remove.
  double radius_ = infinity;
  double negligible_cost_ = 0;
  int late_rejections_ = 0;
  bool stuck_ = false;
};

/// Minimises a quadratic model exactly, within bounds, with no further pass over the
/// data. A parameter whose column is zero stays where it is.
[[nodiscard]] inline Descent solve_quadratic(const Eigen::MatrixXd& factor,
                                             const Eigen::VectorXd& point,
                                             TrustRegionOptions options) {
  const Index last = point.size();
  const auto at = [&](const Eigen::VectorXd& moved) {
    Linearisation model{.factor = factor, .cost = 0, .residuals = {}};
    double* residual = column_data(model.factor, last);
    add_scaled(residual, 1, times(factor, moved - point).data(), last + 1);
    model.cost = dot(residual, residual, last + 1);
    return model;
  };
  options.linear = true;
  options.tolerance = 1e-12;
  options.max_iterations = 20 + 10 * last;
  options.go_on = nullptr;
  return TrustRegion(std::move(options), point, at(point)).minimise(at);
}

}  // namespace greyfit::detail
