/// @file
/// A model file's equations as a Kalman filter sees them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/compiled_model.hpp"
#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/ode/tape_field.hpp"

namespace greyfit::detail::equations {

/// For one filter. Nothing is allocated after it is made.
template <int...>
class TextDynamics final : public Dynamics<double> {
 public:
  TextDynamics(std::shared_ptr<const CompiledModel> model, const DynamicsSetting& setting)
      : model_(std::move(model)),
        layout_(model_->description.layout),
        variables_(setting.variables),
        seeds_(as_span(setting.values.front()).first(layout_.parameters), variables_),
        rates_(model_->rates, seeds_),
        outputs_(model_->outputs, seeds_),
        state_(layout_.states * seeds_.lanes),
        inputs_(layout_.inputs * seeds_.lanes),
        found_(state_.size() + model_->description.outputs.size() * seeds_.lanes) {
    for (Index k = 0; k < layout_.states; ++k) {
      state_[k * seeds_.lanes + 1 + k] = 1;
    }
  }

  void rates(const FilterPoint<double>& point, Eigen::MatrixXd& results) override {
    evaluate(rates_, point, results);
  }

  void outputs(const FilterPoint<double>& point, Eigen::MatrixXd& results) override {
    evaluate(outputs_, point, results);
  }

 private:
  void evaluate(Evaluation& function, const FilterPoint<double>& point, Eigen::MatrixXd& results) {
    const Index lanes = seeds_.lanes;
    for (Index k = 0; k < lanes - 1; ++k) {
      (k < layout_.states ? state_[k * lanes] : seeds_.values[variables_[k]]) = point.mean[k];
    }
    if (lanes - 1 > layout_.states) {
      function.take_parameters();
    }
    const InputValues inputs = point.stretch.inputs(point.offset);
    for (Index k = 0; k < layout_.inputs; ++k) {
      inputs_[k * lanes] = inputs[k];
    }
    function({point.stretch.time(point.offset), 0, state_, inputs_, {}, {}}, found_);
    for (Index k = 0; k < results.cols(); ++k) {
      const double* jet = &found_[k * lanes];
      std::rotate_copy(jet, jet + 1, jet + lanes, &results(0, k));
    }
  }

  std::shared_ptr<const CompiledModel> model_;
  Layout layout_;
  std::vector<Index> variables_;
  Seeds seeds_;
  Evaluation rates_;
  Evaluation outputs_;
  hybrid::Bundle state_;
  hybrid::Bundle inputs_;
  hybrid::Bundle found_;
};

/// The model's formulas, with each rate and output after its slopes by the states.
GREYFIT_LAZY [[nodiscard]] inline Formulas with_state_slopes(const Description& model) {
  const Layout& layout = model.layout;
  Formulas formulas{model.graph, layout.parameters, layout.states, layout.inputs};
  const auto jets = [&](const std::vector<Node>& values) {
    std::vector<Node> all(values.size() * (layout.states + 1));
    for (Index k = 0; k <= layout.states; ++k) {
      const std::vector<Node> nodes =
          k < layout.states ? formulas.graph.derivatives(values, layout.state(k)) : values;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        all[i * (layout.states + 1) + k] = nodes[i];
      }
    }
    return all;
  };
  formulas.rates = jets(model.rates);
  formulas.outputs = jets(model.outputs);
  formulas.initial = model.initial;
  return formulas;
}

/// For filters in lanes.
template <int...>
class TextLaneDynamics final : public Dynamics<FilterLanes> {
 public:
  /// The formulas are those of with_state_slopes().
  TextLaneDynamics(const Formulas& formulas, const DynamicsSetting& setting)
      : field_(formulas),
        inputs_(formulas.inputs),
        state_(Field::lanes, formulas.states),
        rates_(Field::lanes, formulas.rates.size()),
        outputs_(Field::lanes, formulas.outputs.size()) {
    Field::Points values(Field::lanes, setting.values.front().size());
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      values.row(lane) = setting.values[lane < std::ssize(setting.values) ? lane : 0].transpose();
    }
    field_.start(values, state_);
  }

  void rates(const FilterPoint<FilterLanes>& point, Matrix<FilterLanes>& results) override {
    field_.rates(move_to(point), state_, rates_);
    hand_over(rates_, results);
  }

  void outputs(const FilterPoint<FilterLanes>& point, Matrix<FilterLanes>& results) override {
    field_.outputs(move_to(point), state_, outputs_);
    hand_over(outputs_, results);
  }

 private:
  [[nodiscard]] Field::Instant move_to(const FilterPoint<FilterLanes>& point) {
    for (Index k = 0; k < state_.cols(); ++k) {
      state_.col(k) = point.mean[k];
    }
    const InputValues inputs = point.stretch.inputs(point.offset);
    for (Index k = 0; k < std::ssize(inputs_); ++k) {
      inputs_[k] = inputs[k];
    }
    return {point.stretch.time(point.offset), point.stretch.elapsed(point.offset), inputs_};
  }

  static void hand_over(const Field::Points& found, Matrix<FilterLanes>& results) {
    for (Index k = 0; k < found.cols(); ++k) {
      results.data()[k] = found.col(k);
    }
  }

  TapeField<> field_;
  std::vector<double> inputs_;
  Field::Points state_;
  Field::Points rates_;
  Field::Points outputs_;
};

}  // namespace greyfit::detail::equations
