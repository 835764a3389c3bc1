/// @file
/// The bodies of detail/shooting/shooter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/detail/shooting/shooter.hpp"

namespace greyfit::detail {

template <int...>
class RelayEvaluator final : public Evaluator {
 public:
  RelayEvaluator(std::shared_ptr<const Evaluator> model,
                 std::shared_ptr<const std::vector<Relay>> relays)
      : model_(std::move(model)), relays_(std::move(relays)) {}

  [[nodiscard]] const std::vector<Measurements>& observed() const override {
    return model_->observed();
  }

  [[nodiscard]] Eigen::VectorXd predict(Index experiment,
                                        std::span<const double> parameters) const override {
    return (*relays_)[experiment].predict(parameters);
  }

  void differentiate(Index experiment, std::span<const double> parameters,
                     std::span<const Interval> /*bounds*/, JacobianRows& rows) const override {
    (*relays_)[experiment].trace(parameters, rows);
  }

  [[nodiscard]] bool exact() const override { return model_->exact(); }
  [[nodiscard]] bool causal() const override { return true; }

  [[nodiscard]] std::shared_ptr<const Evaluator> head(double fraction) const override {
    return model_->head(fraction);
  }

 private:
  std::shared_ptr<const Evaluator> model_;
  std::shared_ptr<const std::vector<Relay>> relays_;
};

GREYFIT_LAZY [[nodiscard]] inline Relay make_relay(const Objective& objective, Index experiment,
                                                   std::shared_ptr<const Simulator> simulator,
                                                   Index count, Steps steps) {
  LegSet legs(std::move(simulator), count, objective.outputs());
  const std::vector<Index>& layout = Rerouted::layout_of(objective, experiment);
  std::vector<Index> wanted;
  for (Index k = 0; k < std::ssize(layout); ++k) {
    const Parameter& parameter = objective.parameters()[layout[k]];
    if (!parameter.fixed) {
      wanted.push_back(k);
    }
    if (!objective.exact_derivatives()) {
      legs.difference_bounds.push_back(
          parameter.fixed ? Interval{} : Interval{parameter.lower, parameter.upper});
    }
  }
  Relay relay(std::move(legs), std::move(wanted), std::ssize(layout));
  relay.steps = steps;
  return relay;
}

/// How many legs share out one simulation. The executor has no say, so it changes no bit.
[[nodiscard]] inline Index rigid_leg_count(const Simulator& simulator, Steps steps) {
  constexpr Index on_a_thread = 5000;       // Far longer than most systems remember.
  constexpr Index worth_threads = 100'000;  // Below it, a pass takes a few milliseconds.
  const Index samples = simulator.course.experiment.samples();
  if (simulator.traits.lanes > 0 && samples >= Simulator::fewest_in_lanes &&
      simulator.course.steps_or_own(steps) > 0) {
    return simulator.legs_for(samples);
  }
  return samples < worth_threads ? 1 : samples / on_a_thread;
}

GREYFIT_LAZY std::vector<Relay> Shooter::rigid_relays(const Objective& objective, Steps steps) {
  std::vector<Relay> relays;
  const Eigen::VectorXd values = objective.values();
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    auto simulator = Rerouted::evaluator_of(objective)->simulator(experiment);
    if (!simulator) {
      return {};
    }
    const bool divisible = objective.exact_derivatives() &&
                           simulator->smooth(as_span(objective.model_values(values, experiment)));
    const Index count = divisible ? rigid_leg_count(*simulator, steps) : 1;
    relays.push_back(make_relay(objective, experiment, std::move(simulator), count, steps));
  }
  return relays;
}

GREYFIT_LAZY Shooter::Shooter(const Objective& objective, Steps steps)
    : Shooter(objective, rigid_relays(objective, steps)) {}

GREYFIT_INLINE Shooter::Shooter(const Objective& plain, std::vector<Relay> relays)
    : model_(Rerouted::evaluator_of(plain)),
      relays_(std::make_shared<std::vector<Relay>>(std::move(relays))),
      active_(steps() > 0 || has_nodes()),
      objective_(Rerouted(
          plain, active_ ? std::make_shared<RelayEvaluator<>>(model_, relays_) : model_)) {}

GREYFIT_INLINE Objective Shooter::plain() const { return Rerouted(objective_, model_); }

GREYFIT_INLINE bool Shooter::segmented() const {
  return !relays_->empty() && relays_->front().tightness < infinity;
}

GREYFIT_INLINE bool Shooter::continuous() const {
  return std::ranges::any_of(
      *relays_, [](const Relay& relay) { return relay.legs.simulator()->traits.continuous; });
}

GREYFIT_INLINE bool Shooter::has_nodes() const {
  return std::ranges::any_of(*relays_, [](const Relay& relay) { return relay.legs.count() > 1; });
}

GREYFIT_INLINE bool Shooter::shares_legs() const {
  return std::ranges::any_of(
      *relays_, [&](const Relay& relay) { return relay.legs.batches() >= std::ssize(*relays_); });
}

GREYFIT_LAZY Shooter Shooter::with_steps(Steps steps) const {
  if (!segmented()) {
    return Shooter(plain(), steps);
  }
  std::vector<Relay> relays = *relays_;
  for (Relay& relay : relays) {
    relay.steps = steps;
    relay.legs.correction = nullptr;
  }
  return {plain(), std::move(relays)};
}

GREYFIT_LAZY Shooter Shooter::in_segments(Index length, double tightness,
                                          const Eigen::VectorXd& values) const {
  std::vector<Relay> relays;
  relays.reserve(relays_->size());
  for (const Relay& whole : *relays_) {
    const Index count = std::max<Index>(1, whole.legs.samples() / length);
    relays.push_back(
        make_relay(objective_, std::ssize(relays), whole.legs.simulator(), count, whole.steps));
    relays.back().tightness = tightness;
  }
  // Until there are residuals, each output's noise is taken to be a like share of its signal.
  const Eigen::ArrayXd signal = signal_squares(objective_);
  const Eigen::VectorXd sizes =
      (signal > 0).select((signal / objective_.observations().array()).sqrt(), 1.0);
  const Loss squared;
  const AnyExecutor serial;
  for (Index k = 0; k < std::ssize(relays); ++k) {
    if (relays[k].legs.count() > 1) {
      relays[k].seed({objective_.measurements(k), objective_.residual(),
                      objective_.model_values(values, k), sizes, squared, serial});
    }
  }
  return {plain(), std::move(relays)};
}

GREYFIT_INLINE Shooter Shooter::tightened(double tightness) const {
  std::vector<Relay> relays = *relays_;
  for (Relay& relay : relays) {
    relay.tightness = tightness;
  }
  return {plain(), std::move(relays)};
}

GREYFIT_LAZY Fit Shooter::descend(FitSettings settings, const Eigen::VectorXd& start) {
  if (!active_) {
    return Fitter(objective_, settings).descend(start);
  }
  start_afresh(start);
  const AnyExecutor for_legs = shares_legs() ? settings.executor : AnyExecutor();
  std::ranges::for_each(*relays_, [&](Relay& relay) { relay.executor = for_legs; });
  settings.rounded = std::ranges::any_of(*relays_, &Relay::rounded);
  settings.blocks = [&](const Eigen::VectorXd& values, const Eigen::VectorXd& noise_sd) {
    return blocks(values, noise_sd, settings);
  };
  Fit fit = Fitter(objective_, settings).descend(start);
  // A last step that was taken on trust ends right beside the reference.
  if (fit.outcome == Outcome::converged && adopted_) {
    pinned_ = fit.values;
  }
  pin(fit, settings);
  for (Index k = 0; steps() == 0 && !segmented() && k < std::ssize(fit.model.residuals); ++k) {
    fit.model.residuals[k] = objective_.residuals(fit.values, k);  // Those of a pass have its gaps.
  }
  return fit;
}

GREYFIT_LAZY void Shooter::pin(const Fit& fit, const FitSettings& settings) {
  if (has_nodes() && !is_pinned_at(fit.values)) {
    start_afresh(fit.values);
    static_cast<void>(blocks(fit.values, fit.noise_sd, settings));
  }
}

GREYFIT_LAZY bool Shooter::is_pinned_at(const Eigen::VectorXd& values) const {
  return pinned_.size() > 0 && pinned_ == values;
}

GREYFIT_LAZY void Shooter::start_afresh(const Eigen::VectorXd& values) {
  least_cost_ = infinity;
  if (!segmented() && !is_pinned_at(values)) {
    pinned_.resize(0);
    std::ranges::for_each(*relays_, [](Relay& relay) { relay.reference.reset(); });
  }
}

GREYFIT_LAZY std::vector<ExperimentBlock> Shooter::blocks(const Eigen::VectorXd& values,
                                                          const Eigen::VectorXd& noise_sd,
                                                          const FitSettings& settings) {
  if (noise_sd.size() != noise_sd_.size() || noise_sd != noise_sd_) {
    noise_sd_ = noise_sd;
    least_cost_ = infinity;
    for (Relay& relay : *relays_) {
      if (relay.reference) {
        relay.reference->stiffness.resize(0);
      }
    }
  }
  std::vector<Volley> volleys =
      map_relays(values, noise_sd, settings,
                 [&](Index k, const Request& request) { return (*relays_)[k].linearise(request); });
  std::vector<ExperimentBlock> result;
  result.reserve(volleys.size());
  double cost = 0;
  for (Volley& volley : volleys) {
    cost += volley.linkage.cost;
    result.push_back({volley.linkage.factor, volley.linkage.cost, std::move(volley.residuals)});
  }
  adopted_ = cost <= least_cost_;
  if (adopted_) {
    pinned_ = values;
    least_cost_ = cost;
    for (std::size_t k = 0; k < volleys.size(); ++k) {
      if (Relay& relay = (*relays_)[k]; relay.legs.count() > 1) {
        relay.reference = std::move(volleys[k]);
      }
    }
  }
  return result;
}

}  // namespace greyfit::detail
