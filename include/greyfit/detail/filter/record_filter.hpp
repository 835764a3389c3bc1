/// @file
/// The filter and the smoother along one experiment.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/extended_filter.hpp"
#include "greyfit/detail/filter/late_inputs.hpp"
#include "greyfit/detail/signal/interpolant.hpp"

namespace greyfit::detail {

/// What all passes of a filter over one experiment share. It refers to the experiment.
class FilterRecord {
 public:
  /// @param noise_factors As Measurements::noise_factors.
  /// @throws InvalidArgument if the experiment does not suit the model, or is too short.
  GREYFIT_LAZY FilterRecord(const ErasedOdeModel& model, const Experiment& of, std::string name,
                            std::vector<double> noise_factors = {});

  const Experiment& experiment;
  std::string label;
  double interval;          ///< s; the typical one.
  double origin;            ///< s; when the initial state applies.
  std::vector<Index> gaps;  ///< The samples that follow one in which the inputs are unknown.

  [[nodiscard]] const Interpolant& inputs() const { return inputs_; }

  /// The factor on a measurement's precision; 0 if it is missing or left out.
  [[nodiscard]] double weight(Index sample, Index output) const;

  /// The samples at which an output was measured, up to so many.
  [[nodiscard]] std::vector<Index> measured_samples(Index output, Index most) const;

  /// The stretch that ends at a sample. Its inputs are put in `cubics`.
  [[nodiscard]] Stretch before(Index sample, std::vector<Cubic>& cubics) const;

  /// The instant of a sample, likewise.
  [[nodiscard]] Stretch at(Index sample, std::vector<Cubic>& cubics) const;

 private:
  std::vector<double> noise_factors_;
  Interpolant inputs_;
};

/// One pass of the filter.
template <FilterNumber Real>
class RecordPass : public ExtendedFilter<Real> {
 public:
  RecordPass(const ErasedOdeModel& model, const FilterRecord& record,
             std::span<const FilterValues> lanes, Index steps, bool smoothing = false)
      : ExtendedFilter<Real>(model, lanes, record.interval, {}, smoothing, &record.experiment),
        record_(record),
        after_gaps_(lanes.front().after_gaps),
        sd_after_gaps_(lanes.front().sd_after_gaps),
        steps_(steps) {
    if (model.delays) {
      this->dynamics_ = std::make_unique<LateDynamics<Real>>(
          std::move(this->dynamics_), model, lanes, record.experiment, record.inputs());
    }
  }

  RecordPass(const ErasedOdeModel& model, const FilterRecord& record, const FilterValues& values,
             Index steps, bool smoothing = false)
      : RecordPass(model, record, std::span(&values, 1), steps, smoothing) {}

  /// Moves from the sample before, or from the initial state, to a sample.
  void move_to(Index sample) {
    const Index gap = std::ranges::find(record_.gaps, sample) - record_.gaps.begin();
    if (gap < after_gaps_.cols()) {
      this->restart(after_gaps_.col(gap), sd_after_gaps_);
    } else if (const Stretch stretch = record_.before(sample, cubics_); stretch.to > stretch.from) {
      this->advance(stretch, steps_);
    }
  }

  void observe_at(Index sample) { this->observe(record_.at(sample, cubics_)); }

  /// Takes in what was measured at a sample, and calls `hear(output, innovation)` for each.
  void measure(Index sample, const std::invocable<Index, const Innovation<Real>&> auto& hear) {
    observe_at(sample);
    for (Index output = 0; output < record_.experiment.outputs.cols(); ++output) {
      if (const double weight = record_.weight(sample, output); weight > 0) {
        hear(output, this->correct(output, record_.experiment.outputs(sample, output), weight));
      }
    }
  }

  void measure(Index sample) {
    measure(sample, [](Index, const Innovation<Real>&) {});
  }

 private:
  const FilterRecord& record_;
  Eigen::MatrixXd after_gaps_;
  Eigen::VectorXd sd_after_gaps_;
  Index steps_;
  std::vector<Cubic> cubics_;
};

using RecordFilter = RecordPass<double>;

/// A record's innovations, each given the samples before it and the outputs before it. A row for
/// each sample and a column for each output; 0 where nothing was measured.
struct Innovations {
  Eigen::MatrixXd standardised;  ///< Over their sds.
  Eigen::MatrixXd log_variance;
  Index count = 0;

  GREYFIT_LAZY [[nodiscard]] double log_likelihood() const;

  /// Bounds the sds by which any estimate would move if these took the place of `other`.
  GREYFIT_LAZY [[nodiscard]] double distance(const Innovations& other) const;
};

/// @throws EvaluationError if the filter blows up.
GREYFIT_LAZY [[nodiscard]] Innovations innovations_of(const ErasedOdeModel& model,
                                                      const FilterRecord& record,
                                                      const FilterValues& values, Index steps);

/// The variables given all of the first `samples`, by Rauch, Tung and Striebel's recursion.
/// Calls `visit(sample, mean, covariance)` from the last sample back to -1, the initial state.
GREYFIT_LAZY void smooth_backwards(
    const ErasedOdeModel& model, const FilterRecord& record, const FilterValues& values,
    Index steps, Index samples,
    const std::function<void(Index, const Eigen::VectorXd&, const Eigen::MatrixXd&)>& visit);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/record_filter-inl.hpp"
#endif
