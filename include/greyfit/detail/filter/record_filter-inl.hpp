/// @file
/// The bodies of detail/filter/record_filter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/detail/filter/record_filter.hpp"
#include "greyfit/detail/signal/typical_interval.hpp"

namespace greyfit::detail {

/// Returns the experiment's label, unless a filter cannot follow the experiment.
GREYFIT_LAZY [[nodiscard]] inline std::string checked_label(const ErasedOdeModel& model,
                                                            const Experiment& experiment,
                                                            std::string label) {
  check_experiment(experiment, label);
  require(experiment.outputs.cols() == model.outputs, label, " has ", experiment.outputs.cols(),
          " measured outputs, but the model predicts ", model.outputs);
  require(experiment.samples() > 1, "a filter needs more than one sample of ", label);
  model.check(experiment);
  return label;
}

GREYFIT_LAZY FilterRecord::FilterRecord(const ErasedOdeModel& model, const Experiment& of,
                                        std::string name, std::vector<double> noise_factors)
    : experiment(of),
      label(checked_label(model, of, std::move(name))),
      interval(typical_interval(of.axis)),
      origin(std::fmin(model.integration.initial_time, of.axis[0])),
      gaps(challenge::gaps_in(of)),
      noise_factors_(std::move(noise_factors)),
      inputs_(of.axis, of.inputs, model.integration.interpolation, model.integration.held_inputs,
              model.integration.smooth_inputs) {}

GREYFIT_INLINE double FilterRecord::weight(Index sample, Index output) const {
  if (std::isnan(experiment.outputs(sample, output))) {
    return 0;
  }
  const double given = experiment.weights.size() > 0 ? experiment.weights(sample, output) : 1;
  return noise_factors_.empty() ? given : given / noise_factors_[output];
}

GREYFIT_INLINE std::vector<Index> FilterRecord::measured_samples(Index output, Index most) const {
  std::vector<Index> samples;
  for (Index sample = 0; sample < experiment.samples() && std::ssize(samples) < most; ++sample) {
    if (weight(sample, output) > 0) {
      samples.push_back(sample);
    }
  }
  return samples;
}

GREYFIT_INLINE Stretch FilterRecord::at(Index sample, std::vector<Cubic>& cubics) const {
  cubics.resize(experiment.inputs.size() / experiment.samples());
  for (Index input = 0; input < std::ssize(cubics); ++input) {
    cubics[input] = {experiment.inputs(sample, input)};
  }
  const double time = experiment.axis[sample];
  return {.origin = origin, .from = time, .to = time, .cubics = cubics};
}

GREYFIT_INLINE Stretch FilterRecord::before(Index sample, std::vector<Cubic>& cubics) const {
  Stretch stretch = at(sample, cubics);
  stretch.from = sample == 0 ? origin : experiment.axis[sample - 1];
  if (sample > 0 && !cubics.empty()) {
    stretch.pieces = inputs_.pieces();
    cubics.resize(cubics.size() * stretch.pieces);
    inputs_.load(experiment.axis, experiment.inputs, sample - 1, cubics);
    stretch.cubics = cubics;
  }
  return stretch;
}

GREYFIT_LAZY double Innovations::log_likelihood() const {
  return -0.5 * (standardised.squaredNorm() + log_variance.sum() +
                 static_cast<double>(count) * std::log(2 * std::numbers::pi));
}

GREYFIT_LAZY double Innovations::distance(const Innovations& other) const {
  return std::sqrt((standardised - other.standardised).squaredNorm() +
                   0.5 * (log_variance - other.log_variance).squaredNorm());
}

GREYFIT_LAZY Innovations innovations_of(const ErasedOdeModel& model, const FilterRecord& record,
                                        const FilterValues& values, Index steps) {
  const Index samples = record.experiment.samples();
  Innovations result{Eigen::MatrixXd::Zero(samples, model.outputs),
                     Eigen::MatrixXd::Zero(samples, model.outputs)};
  RecordFilter filter(model, record, values, steps);
  for (Index sample = 0; sample < samples; ++sample) {
    filter.move_to(sample);
    filter.measure(sample, [&](Index output, const Innovation<double>& innovation) {
      result.standardised(sample, output) = innovation.error / std::sqrt(innovation.variance);
      result.log_variance(sample, output) = std::log(innovation.variance);
      ++result.count;
    });
  }
  return result;
}

GREYFIT_LAZY void smooth_backwards(
    const ErasedOdeModel& model, const FilterRecord& record, const FilterValues& values,
    Index steps, Index samples,
    const std::function<void(Index, const Eigen::VectorXd&, const Eigen::MatrixXd&)>& visit) {
  RecordFilter filter(model, record, values, steps, true);
  FactoredCovariance<double>& factors = filter.belief.covariance;
  const Index size = filter.belief.mean.size();
  // For each sample, how the variables before it depend on those at it.
  Eigen::MatrixXd means(size, samples);
  Eigen::MatrixXd corrections(size, samples);
  Eigen::MatrixXd gains(size, size * samples);
  Eigen::MatrixXd spreads(size, size * samples);
  for (Index sample = 0; sample < samples; ++sample) {
    means.col(sample) = filter.belief.mean;
    factors.copy();
    filter.move_to(sample);
    gains.middleCols(size * sample, size) = factors.backward_gain();
    spreads.middleCols(size * sample, size) = factors.backward_covariance();
    filter.measure(sample);
    corrections.col(sample) = filter.correction();
  }
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(size);  // Of the smoothed from the filtered mean.
  Eigen::MatrixXd covariance = factors.matrix();
  visit(samples - 1, filter.belief.mean, covariance);
  for (Index sample = samples - 1; sample >= 0; --sample) {
    const Eigen::MatrixXd gain = gains.middleCols(size * sample, size);
    const Eigen::VectorXd surprise = corrections.col(sample) + shift;
    const Eigen::MatrixXd half = gain.lazyProduct(covariance);
    shift = gain.lazyProduct(surprise);
    covariance = spreads.middleCols(size * sample, size) + half.lazyProduct(gain.transpose());
    visit(sample - 1, means.col(sample) + shift, covariance);
  }
}

}  // namespace greyfit::detail
