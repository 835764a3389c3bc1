/// @file
/// A beam with unknown properties, as a Model for any estimator. A function describes the beam for
/// given parameter values, so any property, or several at once, can depend on them:
///
///     BeamModel model{{{.name = "modulus", .unit = "Pa", .value = 200e9}},
///                     [](std::span<const double> p) { return Beam{...p[0]...}; }};
///
/// | Model | Axis | Inputs | Outputs |
/// |---|---|---|---|
/// | BeamModel | Frequency, Hz | Axial load in N, or none | As frequency_response() |
/// | BeamModeModel | Elastic mode, from 1 | Axial load in N, or none | Its frequency, Hz |
/// | BeamFeatureModel | Axial load, N | None | Static gain, peak, first frequency in rad/s |
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/beam/reduction.hpp"
#include "greyfit/beam/response.hpp"
#include "greyfit/core/concepts.hpp"

namespace greyfit {

/// What BeamModel::reduced() built.
struct ReducedBeamSummary {
  std::vector<Index> vectors{};  ///< In each block: symmetric and antisymmetric, or just one.
  double error = 0;              ///< The worst relative error found against the full model.
};

namespace detail {

inline void require_load_column(const Eigen::MatrixXd& inputs, Index samples) {
  require(inputs.size() == 0 || (inputs.cols() == 1 && inputs.rows() == samples),
          "a beam's experiment has one input, the axial load of each row, or none");
}

}  // namespace detail

/// Predicts frequency responses. Copies are cheap. Keep the rows of each load together.
class BeamModel {
 public:
  using Data = ComplexExperiment;  ///< See Model.

  /// @throws InvalidArgument if the parameters or the beam are malformed; EvaluationError if the
  /// beam is impossible at the parameters' values.
  BeamModel(std::vector<Parameter> parameters, BeamFunction describe)
      : parameters_(std::move(parameters)), describe_(std::move(describe)) {
    detail::check_parameters(parameters_);
    detail::require(static_cast<bool>(describe_), "a BeamModel needs a function for its beam");
    channels_ = detail::AssembledBeam(beam(detail::values_of(parameters_))).channels();
  }

  /// See Model.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Sensors times inputs.
  [[nodiscard]] Index outputs() const { return channels_; }

  /// The beam for these values, such as those of an Estimate.
  /// @throws InvalidArgument unless there is one for each parameter.
  [[nodiscard]] Beam beam(const Eigen::VectorXd& values) const {
    detail::require(values.size() == std::ssize(parameters_), "the beam has ", parameters_.size(),
                    " parameters, but ", values.size(), " values were given");
    return describe_(detail::as_span(values));
  }

  /// The same model, hundreds of times faster within the parameters' bounds and the range given.
  /// Anywhere else it uses the full model. The matrices must be affine in the free parameters, as
  /// they are in a modulus, a density, a spring, a mass, a gain or a damping ratio, but not in a
  /// length or a position.
  /// @throws InvalidArgument if they are not, if a free parameter lacks a bound, or if the
  /// tolerance is out of reach; EvaluationError if the beam fails in the middle of the range.
  [[nodiscard]] BeamModel reduced(const BeamReduction& range) const {
    detail::require(channels_ > 0, "a reduced beam needs an actuator and a sensor");
    const detail::AffineBeam affine(parameters_, describe_);
    BeamModel fast = *this;
    fast.reduced_ =
        std::make_shared<detail::ReducedBeam>(detail::BeamReducer(affine, range).build());
    return fast;
  }

  /// The size and accuracy of the reduced model; no vectors if this is the full one.
  [[nodiscard]] ReducedBeamSummary reduction() const {
    ReducedBeamSummary summary;
    if (reduced_) {
      summary.error = reduced_->error;
      for (const detail::ReducedBlock& block : reduced_->blocks) {
        summary.vectors.push_back(block.size);
      }
    }
    return summary;
  }

  /// See Model. @throws EvaluationError as frequency_response().
  void predict(std::span<const double> values, const Data& experiment,
               Eigen::MatrixXcd& predicted) const {
    detail::require_load_column(experiment.inputs, experiment.samples());
    predicted.resize(experiment.samples(), channels_);
    if (is_reduced_at(values) &&
        detail::ReducedEvaluation(*reduced_, values).respond(experiment, predicted)) {
      return;
    }
    const detail::AssembledBeam system(beam(detail::as_vector(values)));
    detail::require(system.channels() == channels_,
                    "a beam's inputs and sensors must not come and go with its parameters");
    std::map<double, detail::LoadedBeam> loaded;
    for (Index row = 0; row < experiment.samples(); ++row) {
      const double load = detail::axial_load(experiment.inputs, row);
      loaded.try_emplace(load, system, load)
          .first->second.respond(2 * std::numbers::pi * experiment.axis[row], predicted, row);
    }
  }

 private:
  friend class BeamFeatureModel;

  [[nodiscard]] bool is_reduced_at(std::span<const double> values) const {
    return reduced_ && reduced_->holds_for(values);
  }

  std::vector<Parameter> parameters_;
  BeamFunction describe_;
  Index channels_ = 0;
  std::shared_ptr<const detail::ReducedBeam> reduced_;
};

/// Predicts, at each load, the three numbers that frf_features() takes from a measurement: G(0),
/// |G| at the first undamped frequency, and that frequency in rad/s. G is the first sensor's
/// response to input 0, as a displacement or a strain. It is fast if its BeamModel is reduced.
class BeamFeatureModel {
 public:
  /// Keeps the model.
  explicit BeamFeatureModel(BeamModel model) : model_(std::move(model)) {}

  /// See Model.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return model_.parameters(); }

  /// Three.
  [[nodiscard]] static Index outputs() { return 3; }

  /// See Model. @throws EvaluationError as frequency_response().
  void predict(std::span<const double> values, const Experiment& experiment,
               Eigen::MatrixXd& predicted) const {
    predicted.resize(experiment.samples(), outputs());
    if (model_.is_reduced_at(values) &&
        detail::ReducedEvaluation(*model_.reduced_, values).features(experiment.axis, predicted)) {
      return;
    }
    const detail::AssembledBeam system(model_.beam(detail::as_vector(values)));
    for (Index row = 0; row < experiment.samples(); ++row) {
      const auto features = detail::LoadedBeam(system, experiment.axis[row]).features();
      for (Index k = 0; k < outputs(); ++k) {
        predicted(row, k) = features[k];
      }
    }
  }

 private:
  BeamModel model_;
};

/// Predicts natural frequencies in Hz, always from the full model. The beam needs no actuator,
/// sensor or damping.
class BeamModeModel {
 public:
  /// Keeps the model.
  explicit BeamModeModel(BeamModel model) : model_(std::move(model)) {}

  /// See Model.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return model_.parameters(); }

  /// One.
  [[nodiscard]] static Index outputs() { return 1; }

  /// See Model. @throws InvalidArgument unless the axis holds whole numbers from 1; otherwise as
  /// natural_modes().
  void predict(std::span<const double> values, const Experiment& experiment,
               Eigen::MatrixXd& predicted) const {
    detail::require_load_column(experiment.inputs, experiment.samples());
    const Eigen::VectorXd& numbers = experiment.axis;
    for (const double number : detail::as_span(numbers)) {
      detail::require(number >= 1 && number < 1e6 && number == std::round(number),
                      "the axis of a BeamModeModel's experiment holds mode numbers from 1, not ",
                      number);
    }
    predicted.resize(experiment.samples(), 1);
    const Beam beam = model_.beam(detail::as_vector(values));
    std::map<double, Eigen::VectorXd> found;
    for (Index row = 0; row < experiment.samples(); ++row) {
      const double load = detail::axial_load(experiment.inputs, row);
      Eigen::VectorXd& frequency_hz = found[load];
      if (frequency_hz.size() == 0) {
        frequency_hz = natural_modes(beam, std::lround(numbers.maxCoeff()), load).frequency_hz;
      }
      predicted(row, 0) = frequency_hz[std::lround(numbers[row]) - 1];
    }
  }

 private:
  BeamModel model_;
};

}  // namespace greyfit
