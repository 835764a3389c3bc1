/// @file
/// The bodies of detail/solver/trust_region.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "greyfit/detail/solver/trust_region.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Descent TrustRegion::minimise(const Lineariser& linearise) && {
  scales_ = state_.model.factor.column_norms();
  state_.trust = options_.trust;
  negligible_cost_ = vanished_cost * state_.model.cost;
  radius_ = options_.linear ? infinity : parameter_size();
  radius_ = radius_ > 0 ? radius_ : infinity;
  if (options_.relative_start) {
    even_out_scales();
  }
  survey();
  while (!finished()) {
    ++state_.iterations;
    if (arrive()) {
      break;
    }
    try_step(linearise);
  }
  return std::move(state_);
}

GREYFIT_LAZY double TrustRegion::scaled_length(const Eigen::VectorXd& step) const {
  return scales_.cwiseProduct(step).norm();
}

GREYFIT_INLINE void TrustRegion::even_out_scales() {
  for (Index i = 0; i < scales_.size(); ++i) {
    if (scales_[i] > 0 && state_.point[i] != 0) {
      scales_[i] = std::min(radius_ / std::abs(state_.point[i]), most_evening * scales_[i]);
    }
  }
}

GREYFIT_INLINE bool TrustRegion::logarithmic(Index i) const {
  return !options_.linear && !options_.logarithmic.empty() && options_.logarithmic[i] &&
         state_.point[i] > 0;
}

GREYFIT_INLINE double TrustRegion::step_to(Index i, double from, double to) const {
  return logarithmic(i) ? from * std::log1p((to - from) / from) : to - from;
}

GREYFIT_INLINE Eigen::VectorXd TrustRegion::step_between(const Eigen::VectorXd& from,
                                                         const Eigen::VectorXd& to) const {
  Eigen::VectorXd step(from.size());
  for (Index i = 0; i < step.size(); ++i) {
    step[i] = step_to(i, from[i], to[i]);
  }
  return step;
}

GREYFIT_INLINE Interval TrustRegion::limits(Index i, double from) const {
  if (!logarithmic(i)) {
    return {options_.lower[i], options_.upper[i]};
  }
  return {std::max(options_.lower[i], from / greatest_log_stride),
          std::min(options_.upper[i], from * greatest_log_stride)};
}

GREYFIT_INLINE Eigen::VectorXd TrustRegion::moved(Eigen::VectorXd from,
                                                  const Eigen::VectorXd& step) const {
  for (Index i = 0; i < step.size(); ++i) {
    const auto [lower, upper] = limits(i, from[i]);
    const double limit = step[i] < 0 ? lower : upper;
    const double change = logarithmic(i) ? from[i] * std::expm1(step[i] / from[i]) : step[i];
    from[i] = std::abs(step[i]) >= std::abs(step_to(i, from[i], limit))
                  ? limit
                  : std::clamp(from[i] + change, lower, upper);
  }
  return from;
}

GREYFIT_LAZY bool TrustRegion::rescale(double memory) {
  const Eigen::VectorXd norms = state_.model.factor.column_norms();
  bool fell = false;
  for (Index i = 0; i < norms.size(); ++i) {
    const double scale = std::max(norms[i], memory * scales_[i]);
    fell = fell || 2 * scale < scales_[i];
    scales_[i] = scale;
  }
  return fell;
}

GREYFIT_INLINE double TrustRegion::noise() const {
  return std::sqrt(state_.model.cost / std::max(1.0, options_.degrees_of_freedom));
}

GREYFIT_LAZY bool TrustRegion::within(double sds, double share) const {
  return reach_ <= sds * noise() || reach_ <= share * parameter_size();
}

GREYFIT_LAZY bool TrustRegion::at_minimum() const {
  if (within(0, 8 * epsilon) || state_.model.cost <= negligible_cost_) {
    return true;
  }
  if (!within(options_.precision, 0)) {
    return false;
  }
  const Eigen::VectorXd spread = svd_->spread();
  const Eigen::VectorXd step = svd_->step(infinity);
  for (Index i = 0; i < step.size(); ++i) {
    const double size = std::max(std::abs(state_.point[i]), noise() * spread[i]);
    if (std::abs(step[i]) > options_.tolerance * size) {
      return false;
    }
  }
  return true;
}

GREYFIT_LAZY std::optional<Outcome> TrustRegion::ending() const {
  if (at_minimum() || (late_rejections_ >= most_late_rejections && late())) {
    return Outcome::converged;
  }
  if (stuck_) {
    return within(rough_allowance * options_.precision, rough_share) ? Outcome::converged
                                                                     : Outcome::stalled;
  }
  if (state_.iterations >= options_.max_iterations) {
    return within(options_.precision, 0) ? Outcome::converged : Outcome::out_of_iterations;
  }
  return std::nullopt;
}

GREYFIT_LAZY bool TrustRegion::finished() {
  std::optional<Outcome> outcome = ending();
  // Scales that lag behind can hide a direction, so the last word is with the current ones.
  if (outcome && rescale(0)) {
    survey();
    outcome = ending();
  }
  if (!outcome && options_.go_on && !options_.go_on()) {
    outcome = Outcome::cancelled;
  }
  state_.outcome = outcome.value_or(state_.outcome);
  return outcome.has_value();
}

GREYFIT_INLINE bool TrustRegion::blocked(Index i, double direction) const {
  const bool vanished = logarithmic(i) && scales_[i] * state_.point[i] <
                                              options_.tolerance * options_.precision * noise();
  return (direction < 0 && (vanished || state_.point[i] <= options_.lower[i])) ||
         (direction > 0 && state_.point[i] >= options_.upper[i]);
}

GREYFIT_LAZY void TrustRegion::survey() {
  moving_ = scales_;
  const Eigen::VectorXd gradient = state_.model.factor.gradient();
  for (Index i = 0; i < moving_.size(); ++i) {
    moving_[i] = blocked(i, -gradient[i]) ? 0 : moving_[i];
  }
  svd_.emplace(state_.model.factor, moving_, options_.rank_tolerance);
  reach_ = svd_->reach();
}

GREYFIT_LAZY double TrustRegion::gain_of(const Eigen::VectorXd& step, const ArrowFactor& factor) {
  const Eigen::VectorXd change = factor.times(step);
  return -2 * change.dot(factor.residual()) - change.squaredNorm();
}

GREYFIT_INLINE double TrustRegion::room(Index i, double direction) const {
  const auto [lower, upper] = limits(i, state_.point[i]);
  return step_to(i, state_.point[i], direction < 0 ? lower : upper);
}

GREYFIT_INLINE std::pair<double, Index> TrustRegion::first_stop(const Eigen::VectorXd& taken,
                                                                const Eigen::VectorXd& step) const {
  std::pair<double, Index> stop(1, -1);
  for (Index i = 0; i < step.size(); ++i) {
    const double share = step[i] == 0 ? infinity : (room(i, step[i]) - taken[i]) / step[i];
    if (share < stop.first) {
      stop = {share, i};
    }
  }
  return stop;
}

GREYFIT_LAZY Eigen::VectorXd TrustRegion::hold_in_turn(Eigen::VectorXd step) const {
  Eigen::VectorXd taken = Eigen::VectorXd::Zero(step.size());
  Eigen::VectorXd moving = moving_;
  for (;;) {
    const auto [share, first] = first_stop(taken, step);
    taken += share * step;
    if (first < 0) {
      return taken;
    }
    taken[first] = room(first, step[first]);
    moving[first] = 0;
    const double left = radius_ - scaled_length(taken);
    if (left <= 0) {
      return taken;
    }
    step = ArrowSvd(state_.model.factor.after(taken), moving, options_.rank_tolerance).step(left);
  }
}

GREYFIT_LAZY Eigen::VectorXd TrustRegion::hold_together(Eigen::VectorXd step) const {
  Eigen::VectorXd held = Eigen::VectorXd::Zero(step.size());
  Eigen::VectorXd moving = moving_;
  for (;;) {
    bool fits = true;
    for (Index i = 0; i < step.size(); ++i) {
      if (std::abs(step[i]) > std::abs(room(i, step[i]))) {
        held[i] = room(i, step[i]);
        moving[i] = 0;
        fits = false;
      }
    }
    if (fits) {
      return held + step;
    }
    const double left = radius_ * radius_ - std::pow(scaled_length(held), 2);
    if (left <= 0) {
      return held;
    }
    step = ArrowSvd(state_.model.factor.after(held), moving, options_.rank_tolerance)
               .step(std::sqrt(left));
  }
}

GREYFIT_LAZY Eigen::VectorXd TrustRegion::propose() const {
  const ArrowFactor& factor = state_.model.factor;
  Eigen::VectorXd step = svd_->step(radius_);
  if (!factor.own.empty()) {
    const Eigen::VectorXd together = hold_together(step);
    const double share = first_stop(Eigen::VectorXd::Zero(step.size()), step).first;
    if (gain_of(together, factor) > gain_of(share * step, factor)) {
      return moved(state_.point, together);
    }
  }
  return moved(state_.point, hold_in_turn(std::move(step)));
}

GREYFIT_LAZY bool TrustRegion::gradient_fell(const QuadraticModel& trial) const {
  return svd_->whitened_norm(trial.factor.gradient()) < clear_fall * reach_;
}

GREYFIT_LAZY void TrustRegion::correct(Eigen::VectorXd& target, QuadraticModel& trial,
                                       double radius, double goal, const Lineariser& linearise) {
  if (trial.cost - trial.factor.residual().squaredNorm() > goal) {
    return;
  }
  Eigen::VectorXd corrected =
      moved(target, ArrowSvd(trial.factor, moving_, options_.rank_tolerance).step(radius));
  if (trial.cost - gain_of(step_between(target, corrected), trial.factor) > goal) {
    return;
  }
  ++state_.iterations;
  if (std::optional<QuadraticModel> better = linearise(corrected);
      better && better->cost < trial.cost) {
    target = std::move(corrected);
    trial = std::move(*better);
  }
}

GREYFIT_LAZY void TrustRegion::accept(Eigen::VectorXd target, QuadraticModel model) {
  for (Index i = 0; i < target.size(); ++i) {
    scales_[i] *= logarithmic(i) ? state_.point[i] / target[i] : 1;
  }
  state_.point = std::move(target);
  state_.model = std::move(model);
  // A scale follows its column up at once but down slowly, so that a parameter which
  // has lost its effect is not thrown far away.
  rescale(scale_memory);
  survey();
}

GREYFIT_LAZY bool TrustRegion::arrive() {
  constexpr double longest = 5;  // In sds: the derivatives then stay as good as unchanged.
  const bool blind = options_.rounded && within(1, 0);
  if (!blind && !(options_.foresight && within(longest, 0) &&
                  reach_ * reach_ < options_.precision * noise() * state_.trust.reach / 2)) {
    return false;
  }
  Eigen::VectorXd target = propose();
  const Eigen::VectorXd step = step_between(state_.point, target);
  if (!blind && scaled_length(step) > state_.trust.length) {
    return false;
  }
  state_.model.cost -= gain_of(step, state_.model.factor);
  state_.model.factor = state_.model.factor.after(step);
  state_.model.residuals.clear();
  state_.point = std::move(target);
  state_.outcome = Outcome::converged;
  return true;
}

GREYFIT_LAZY void TrustRegion::try_step(const Lineariser& linearise) {
  Eigen::VectorXd target = propose();
  const Eigen::VectorXd step = step_between(state_.point, target);
  const double length = scaled_length(step);
  const double predicted = gain_of(step, state_.model.factor);
  const double cost = state_.model.cost;

  if (!(predicted > (late() ? 0 : 16 * epsilon * cost))) {
    stuck_ = true;
    return;
  }
  std::optional<QuadraticModel> trial = linearise(target);
  const bool limited = length > 0.9 * radius_;
  if (trial && !late() && cost - trial->cost < (limited ? good_quality : 0.0) * predicted &&
      state_.iterations < options_.max_iterations) {
    correct(target, *trial, correction_share * length, cost - good_quality * predicted, linearise);
  }
  double quality = trial ? (cost - trial->cost) / predicted : -infinity;
  if (trial && late() && std::abs(cost - trial->cost) < cost_resolution * cost) {
    quality = gradient_fell(*trial) ? 1 : -1;
  }
  if (quality < poor_quality) {
    radius_ = (quality > -1 ? 0.5 : 0.25) * length;
  } else if (quality > good_quality) {
    radius_ = std::max(radius_, (std::abs(quality - 1) < linear_departure ? 10 : 2) * length);
  }
  state_.trust = {std::abs(quality - 1) < trusted_departure && !limited ? reach_ : 0, length};
  if (quality > least_quality) {
    accept(std::move(target), std::move(*trial));
  } else if (late()) {
    ++late_rejections_;
  }
}

GREYFIT_LAZY Descent solve_quadratic(const ArrowFactor& factor, const Eigen::VectorXd& point,
                                     TrustRegionOptions options) {
  const auto at = [&](const Eigen::VectorXd& moved) {
    QuadraticModel model{.factor = factor.after(moved - point), .cost = 0, .residuals = {}};
    model.cost = model.factor.squares();
    return model;
  };
  options.linear = true;
  options.tolerance = 1e-12;
  options.max_iterations = 20 + 10 * point.size();
  options.go_on = nullptr;
  return TrustRegion(std::move(options), point, at(point)).minimise(at);
}

}  // namespace greyfit::detail
