/// @file
/// A model and its experiments behind a virtual interface, so that the general
/// estimators are compiled once and not once for each model.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/problem/differentiation.hpp"
#include "greyfit/estimate/measurements.hpp"
#include "greyfit/ode/integration.hpp"

namespace greyfit::detail {

class Simulator;

class Evaluator {
 public:
  Evaluator() = default;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  [[nodiscard]] virtual const std::vector<Measurements>& observed() const = 0;

  /// In the order of Measurements::values.
  [[nodiscard]] virtual Eigen::VectorXd predict(Index experiment,
                                                std::span<const double> parameters) const = 0;

  virtual void differentiate(Index experiment, std::span<const double> parameters,
                             std::span<const Interval> bounds, JacobianRows& rows) const = 0;

  /// False if the derivatives are finite differences.
  [[nodiscard]] virtual bool exact() const = 0;

  [[nodiscard]] virtual bool causal() const = 0;

  /// The same model on the first part of each experiment; null unless it is causal.
  [[nodiscard]] virtual std::shared_ptr<const Evaluator> head(double fraction) const = 0;

  /// Null unless the model offers one. It must not outlive this.
  [[nodiscard]] virtual std::shared_ptr<const Simulator> simulator(Index /*experiment*/) const {
    return nullptr;
  }

  /// The same model with other options, on other records; null unless it has a simulator.
  [[nodiscard]] virtual std::shared_ptr<const Evaluator> rerun(
      const Integration& /*integration*/, const std::vector<Experiment>& /*records*/) const {
    return nullptr;
  }
};

template <typename M>
concept Causal = M::causal;

/// A model that only inherits a simulator may predict something else, so it does not count.
template <typename M>
concept Simulated =
    Causal<M> && std::same_as<decltype(&M::simulator),
                              std::shared_ptr<const Simulator> (M::*)(const Experiment&) const>;

/// Whether the samples lie at different places along the axis.
GREYFIT_LAZY [[nodiscard]] inline bool runs_along(const Eigen::VectorXd& axis) {
  return (axis.array() != axis[0]).any();
}

template <Model M>
class ModelEvaluator final : public Evaluator {
 public:
  using Experiments = std::vector<DataOf<M>>;

  [[gnu::cold]] ModelEvaluator(M model, Experiments experiments)
      : ModelEvaluator(std::move(model),
                       std::make_shared<const Experiments>(std::move(experiments))) {}

  [[gnu::cold]] ModelEvaluator(M model, std::shared_ptr<const Experiments> experiments)
      : model_(std::move(model)), shared_(std::move(experiments)), experiments_(*shared_) {
    require(!experiments_.empty(), "a problem needs at least one experiment");
    const Index outputs = output_count(model_, experiments_.front());
    for (const DataOf<M>& experiment : experiments_) {
      std::string label = label_of(experiment, std::ssize(observed_));
      check_experiment(experiment, label);
      require(experiment.outputs.cols() == outputs, label, " has ", experiment.outputs.cols(),
              " measured outputs, but the model predicts ", outputs);
      const auto values = flatten(experiment.outputs);
      observed_.push_back(
          {.values = std::span(values.data(), values.size()),
           .weights = std::span(experiment.weights.data(), experiment.weights.size()),
           .samples = experiment.samples(),
           .outputs = outputs,
           .parts = is_complex<M> ? 2 : 1,
           .ordered = runs_along(experiment.axis),
           .label = std::move(label)});
      prepared_.push_back(prepared(model_, experiment));
    }
  }

  [[nodiscard]] const M& model() const { return model_; }
  [[nodiscard]] const std::shared_ptr<const Experiments>& shared() const { return shared_; }
  [[nodiscard]] const std::vector<DataOf<M>>& experiments() const { return experiments_; }
  [[nodiscard]] const std::vector<Measurements>& observed() const override { return observed_; }

  [[nodiscard]] OutputsOf<M> outputs(Index experiment, std::span<const double> parameters) const {
    return prediction(prepared_[experiment], parameters, experiments_[experiment]);
  }

  [[nodiscard]] Eigen::VectorXd predict(Index experiment,
                                        std::span<const double> parameters) const override {
    return flatten(outputs(experiment, parameters));
  }

  void differentiate(Index experiment, std::span<const double> parameters,
                     std::span<const Interval> bounds, JacobianRows& rows) const override {
    detail::differentiate(prepared_[experiment], parameters, bounds, experiments_[experiment],
                          rows);
  }

  [[nodiscard]] bool exact() const override {
    return HasJacobian<M> || LinearModel<M> || AcceptsDuals<M>;
  }

  [[nodiscard]] bool causal() const override { return Causal<M>; }

  [[nodiscard, gnu::cold]] std::shared_ptr<const Evaluator> head(double fraction) const override {
    if constexpr (Causal<M>) {
      std::vector<DataOf<M>> heads;
      heads.reserve(experiments_.size());
      for (const DataOf<M>& experiment : experiments_) {
        const auto count = static_cast<Index>(fraction * static_cast<double>(experiment.samples()));
        heads.push_back(experiment.segment(0, std::min(experiment.samples(), count + 2)));
      }
      return std::make_shared<ModelEvaluator>(model_, std::move(heads));
    } else {
      return nullptr;
    }
  }

  [[nodiscard]] std::shared_ptr<const Simulator> simulator(
      [[maybe_unused]] Index experiment) const override {
    if constexpr (Simulated<M>) {
      return prepared_[experiment].simulator(experiments_[experiment]);
    } else {
      return nullptr;
    }
  }

  [[nodiscard, gnu::cold]] std::shared_ptr<const Evaluator> rerun(
      [[maybe_unused]] const Integration& integration,
      [[maybe_unused]] const std::vector<Experiment>& records) const override {
    if constexpr (Simulated<M>) {
      return std::make_shared<ModelEvaluator>(model_.with_integration(integration), records);
    } else {
      return nullptr;
    }
  }

 private:
  M model_;
  std::shared_ptr<const Experiments> shared_;
  const Experiments& experiments_;
  std::vector<M> prepared_;
  std::vector<Measurements> observed_;
};

}  // namespace greyfit::detail
