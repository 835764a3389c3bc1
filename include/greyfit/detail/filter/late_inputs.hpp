/// @file
/// A system that feels its inputs late, for a Kalman filter along a record.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit::detail {

/// Lanes share their inputs, so the system is evaluated once for each set of delays among them.
template <FilterNumber Real>
class LateDynamics final : public Dynamics<Real> {
 public:
  /// Refers to the record and its interpolant.
  LateDynamics(std::unique_ptr<Dynamics<Real>> prompt, const ErasedOdeModel& model,
               std::span<const FilterValues> lanes, const Experiment& record,
               const Interpolant& inputs)
      : prompt_(std::move(prompt)),
        record_(record),
        inputs_(inputs),
        before_(model.inputs_before),
        felt_(record.inputs.size() / record.samples()),
        pieces_(felt_.size() * inputs.pieces()) {
    before_.resize(felt_.size(), missing);
    for (const FilterValues& values : lanes) {
      std::vector<double> own(felt_.size());
      model.delays(as_span(values.model), own);
      require<EvaluationError>(as_vector(own).allFinite(), "the delay of an input is not finite");
      set_of_lane_.push_back(std::ranges::find(delays_, own) - delays_.begin());
      if (set_of_lane_.back() == std::ssize(delays_)) {
        delays_.push_back(std::move(own));
      }
    }
  }

  [[nodiscard]] bool exact() const override { return prompt_->exact(); }

  void rates(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    evaluate(&Dynamics<Real>::rates, point, results, other_rates_);
  }

  void outputs(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    evaluate(&Dynamics<Real>::outputs, point, results, other_outputs_);
  }

 private:
  using Part = void (Dynamics<Real>::*)(const FilterPoint<Real>&, Matrix<Real>&);

  void evaluate(Part part, const FilterPoint<Real>& point, Matrix<Real>& results,
                Matrix<Real>& other) {
    const Stretch late{point.stretch.origin, point.stretch.from, point.stretch.to, felt_};
    for (Index set = 0; set < std::ssize(delays_); ++set) {
      for (Index input = 0; input < std::ssize(felt_); ++input) {
        felt_[input] = {input_at(input, late.from - delays_[set][input], point)};
      }
      if (set > 0 && other.size() == 0) {
        other = results;
      }
      ((*prompt_).*part)({late, point.offset, point.mean, point.sd}, set == 0 ? results : other);
      for (Index lane = 0; set > 0 && lane < std::ssize(set_of_lane_); ++lane) {
        for (Index k = 0; set_of_lane_[lane] == set && k < results.size(); ++k) {
          in_lane(results.data()[k], lane) = in_lane(other.data()[k], lane);
        }
      }
    }
  }

  /// The last sample up to a time; -1 before the first.
  [[nodiscard]] Index sample_at(double time) const {
    const std::span<const double> axis = as_span(record_.axis);
    return std::ranges::upper_bound(axis, time) - axis.begin() - 1;
  }

  [[nodiscard]] double held(Index input, Index sample) const {
    return sample < 0 && !std::isnan(before_[input])
               ? before_[input]
               : record_.inputs(std::max<Index>(sample, 0), input);
  }

  /// `start` is that of the point's stretch, less the delay. An input that jumps is averaged over
  /// the step, which keeps its impulse and lets the likelihood follow the delay without jumps.
  [[nodiscard]] double input_at(Index input, double start, const FilterPoint<Real>& point) {
    const Eigen::VectorXd& axis = record_.axis;
    const double from = start + point.step.lower;
    const double to = start + point.step.upper;
    if (to > from && (inputs_.kind(input) == Interpolation::hold ||
                      (from < axis[0] && !std::isnan(before_[input])))) {
      double impulse = 0;
      for (Index sample = sample_at(from), last = sample_at(to); sample <= last; ++sample) {
        const double begins = sample < 0 ? from : std::max(from, axis[sample]);
        impulse += held(input, sample) * ((sample < last ? axis[sample + 1] : to) - begins);
      }
      return impulse / (to - from);
    }
    const double time = start + point.offset;
    const Index sample = sample_at(time);
    if (sample < 0 || sample + 1 == axis.size()) {
      return held(input, sample);
    }
    inputs_.load(axis, record_.inputs, sample, pieces_);
    return InputValues(pieces_, std::ssize(felt_), inputs_.pieces(),
                       (time - axis[sample]) / (axis[sample + 1] - axis[sample]))[input];
  }

  std::unique_ptr<Dynamics<Real>> prompt_;
  const Experiment& record_;
  const Interpolant& inputs_;
  std::vector<double> before_;
  std::vector<std::vector<double>> delays_;  ///< The sets that differ,
  std::vector<Index> set_of_lane_;           ///< and the one that each lane has.
  std::vector<Cubic> felt_;
  std::vector<Cubic> pieces_;
  Matrix<Real> other_rates_;
  Matrix<Real> other_outputs_;
};

}  // namespace greyfit::detail
