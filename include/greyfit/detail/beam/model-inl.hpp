/// @file
/// The bodies of beam/model.hpp.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "greyfit/detail/beam/reducer.hpp"
#include "greyfit/detail/beam/sweep.hpp"

namespace greyfit {

namespace detail {

inline void require_load_column(const Eigen::MatrixXd& inputs, Index samples) {
  require(inputs.size() == 0 || (inputs.cols() == 1 && inputs.rows() == samples),
          "a beam's experiment has one input, the axial load of each row, or none");
}

}  // namespace detail

GREYFIT_LAZY BeamModel::BeamModel(std::vector<Parameter> parameters, BeamFunction describe)
    : parameters_(std::move(parameters)), describe_(std::move(describe)) {
  detail::check_parameters(parameters_);
  detail::require(static_cast<bool>(describe_), "a BeamModel needs a function for its beam");
  channels_ = detail::AssembledBeam(beam(detail::values_of(parameters_))).channels();
}

GREYFIT_INLINE Beam BeamModel::beam(const Eigen::VectorXd& values) const {
  detail::require(values.size() == std::ssize(parameters_), "the beam has ", parameters_.size(),
                  " parameters, but ", values.size(), " values were given");
  return describe_(detail::as_span(values));
}

GREYFIT_LAZY BeamModel BeamModel::reduced(const BeamReduction& range) const {
  detail::require(channels_ > 0, "a reduced beam needs an actuator and a sensor");
  const detail::AffineBeam affine(parameters_, describe_);
  BeamModel fast = *this;
  fast.reduced_ = std::make_shared<detail::ReducedBeam>(detail::BeamReducer(affine, range).build());
  return fast;
}

GREYFIT_INLINE ReducedBeamSummary BeamModel::reduction() const {
  ReducedBeamSummary summary;
  if (reduced_) {
    summary.error = reduced_->error;
    for (const detail::ReducedBlock& block : reduced_->blocks) {
      summary.vectors.push_back(block.size);
    }
  }
  return summary;
}

GREYFIT_LAZY void BeamModel::predict(std::span<const double> values, const Data& experiment,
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
  std::map<double, std::vector<Index>> rows_by_load;
  for (Index row = 0; row < experiment.samples(); ++row) {
    rows_by_load[detail::axial_load(experiment.inputs, row)].push_back(row);
  }
  for (const auto& [load, rows] : rows_by_load) {
    const Eigen::MatrixXcd response = detail::sweep(system, load, experiment.axis(rows));
    for (Index i = 0; i < response.rows(); ++i) {
      predicted.row(rows[i]) = response.row(i);
    }
  }
}

GREYFIT_INLINE bool BeamModel::is_reduced_at(std::span<const double> values) const {
  return reduced_ && reduced_->holds_for(values);
}

GREYFIT_LAZY void BeamFeatureModel::predict(std::span<const double> values,
                                            const Experiment& experiment,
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

GREYFIT_LAZY void BeamModeModel::predict(std::span<const double> values,
                                         const Experiment& experiment,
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

}  // namespace greyfit
