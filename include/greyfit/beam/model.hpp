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

#include <memory>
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
struct ReducedBeam;
}

/// Predicts frequency responses. Copies are cheap. Keep the rows of each load together.
class BeamModel {
 public:
  using Data = ComplexExperiment;  ///< See Model.

  /// @throws InvalidArgument if the parameters or the beam are malformed; EvaluationError if the
  /// beam is impossible at the parameters' values.
  GREYFIT_LAZY BeamModel(std::vector<Parameter> parameters, BeamFunction describe);

  /// See Model.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Sensors times inputs.
  [[nodiscard]] Index outputs() const { return channels_; }

  /// The beam for these values, such as those of an Estimate.
  /// @throws InvalidArgument unless there is one for each parameter.
  [[nodiscard]] Beam beam(const Eigen::VectorXd& values) const;

  /// The same model, hundreds of times faster within the parameters' bounds and the range given.
  /// Anywhere else it uses the full model. The matrices must be affine in the free parameters, as
  /// they are in a modulus, a density, a spring, a mass, a gain or a damping ratio, but not in a
  /// length or a position.
  /// @throws InvalidArgument if they are not, if a free parameter lacks a bound, or if the
  /// tolerance is out of reach; EvaluationError if the beam fails in the middle of the range.
  GREYFIT_LAZY [[nodiscard]] BeamModel reduced(const BeamReduction& range) const;

  /// The size and accuracy of the reduced model; no vectors if this is the full one.
  [[nodiscard]] ReducedBeamSummary reduction() const;

  /// See Model. @throws EvaluationError as frequency_response().
  GREYFIT_LAZY void predict(std::span<const double> values, const Data& experiment,
                            Eigen::MatrixXcd& predicted) const;

 private:
  friend class BeamFeatureModel;

  [[nodiscard]] bool is_reduced_at(std::span<const double> values) const;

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
  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& experiment,
                            Eigen::MatrixXd& predicted) const;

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
  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& experiment,
                            Eigen::MatrixXd& predicted) const;

 private:
  BeamModel model_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/model-inl.hpp"
#endif
