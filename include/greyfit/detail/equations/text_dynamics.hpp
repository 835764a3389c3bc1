/// @file
/// A model file's equations as a Kalman filter sees them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/compiled_model.hpp"
#include "greyfit/detail/filter/dynamics.hpp"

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

}  // namespace greyfit::detail::equations
