/// @file
/// Descends on a problem through the legs of its simulations, where that is of any use. Otherwise,
/// and for a model that is not simulated, it is a plain Fitter.
#pragma once

#include <memory>
#include <vector>

#include "greyfit/detail/shooting/relay.hpp"
#include "greyfit/detail/solver/fitter.hpp"

namespace greyfit::detail {

/// For one search at a time; a copy must not be used beside its original.
class Shooter {
 public:
  /// See Sweep for `steps`.
  GREYFIT_LAZY explicit Shooter(const Objective& objective, Steps steps = 0);

  /// The problem as this simulates it, for values near those of the last descent or pin(). Its
  /// noise may be changed, but not which parameters are free.
  [[nodiscard]] Objective& objective() { return objective_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }

  /// The problem as its model simulates it.
  [[nodiscard]] Objective plain() const;

  /// One for each experiment; none unless the model has a Simulator.
  [[nodiscard]] std::vector<Relay>& relays() { return *relays_; }
  [[nodiscard]] const std::vector<Relay>& relays() const { return *relays_; }

  [[nodiscard]] Steps steps() const { return relays_->empty() ? 0 : relays_->front().steps; }

  /// See Simulator::Traits.
  [[nodiscard]] bool continuous() const;

  /// Whether the links are elastic.
  [[nodiscard]] bool segmented() const;

  /// With rigid links, on the first `fraction` of each experiment.
  GREYFIT_LAZY [[nodiscard]] Shooter head(double fraction) const {
    return Shooter(objective_.head(fraction), steps());
  }

  /// With other steps, and no correction.
  GREYFIT_LAZY [[nodiscard]] Shooter with_steps(Steps steps) const;

  /// With elastic links between legs of about `length` samples, seeded at these values.
  /// @throws EvaluationError if the model fails.
  GREYFIT_LAZY [[nodiscard]] Shooter in_segments(Index length, double tightness,
                                                 const Eigen::VectorXd& values) const;

  /// With the same nodes, and links of another Relay::tightness.
  [[nodiscard]] Shooter tightened(double tightness) const;

  /// @throws EvaluationError if the model fails at the start.
  GREYFIT_LAZY [[nodiscard]] Fit descend(FitSettings settings, const Eigen::VectorXd& start);

  /// Takes the nodes to where they are for a fit, which may be an earlier one.
  GREYFIT_LAZY void pin(const Fit& fit, const FitSettings& settings);

  /// Calls `work(experiment, request)` for each, sharing out either those or their legs.
  template <std::invocable<Index, const Request&> Work>
  [[nodiscard]] auto map_relays(const Eigen::VectorXd& values, const Eigen::VectorXd& noise_sd,
                                const FitSettings& settings, const Work& work) const {
    const AnyExecutor serial;
    const bool by_legs = shares_legs();
    return parallel_map(by_legs ? serial : settings.executor, std::ssize(*relays_), [&](Index k) {
      return work(k, Request{objective_.measurements(k), objective_.residual(),
                             objective_.model_values(values, k), noise_sd, settings.loss,
                             by_legs ? settings.executor : serial});
    });
  }

 private:
  Shooter(const Objective& plain, std::vector<Relay> relays);

  GREYFIT_LAZY [[nodiscard]] static std::vector<Relay> rigid_relays(const Objective& objective,
                                                                    Steps steps);

  [[nodiscard]] bool has_nodes() const;
  [[nodiscard]] bool shares_legs() const;

  /// Makes the next pass the reference, whatever its cost. Rigid links forget their nodes unless it
  /// is at the same values.
  GREYFIT_LAZY void start_afresh(const Eigen::VectorXd& values);

  GREYFIT_LAZY [[nodiscard]] bool is_pinned_at(const Eigen::VectorXd& values) const;

  GREYFIT_LAZY [[nodiscard]] std::vector<ExperimentBlock> blocks(const Eigen::VectorXd& values,
                                                                 const Eigen::VectorXd& noise_sd,
                                                                 const FitSettings& settings);

  std::shared_ptr<const Evaluator> model_;
  std::shared_ptr<std::vector<Relay>> relays_;
  bool active_;  ///< The relays do something that the model alone would not.
  Objective objective_;
  Eigen::VectorXd noise_sd_;      ///< That of the references.
  double least_cost_ = infinity;  ///< Likewise.
  Eigen::VectorXd pinned_;        ///< The values at or beside them; empty if there are none.
  bool adopted_ = false;          ///< They are the last pass.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/shooter-inl.hpp"
#endif
