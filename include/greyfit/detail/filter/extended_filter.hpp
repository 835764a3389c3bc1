/// @file
/// The extended Kalman filter for continuous dynamics and sampled outputs.
///
/// Its variables are the states, then any parameters that are tracked, then the disturbances that
/// an output reads. Only the constructor allocates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/filter/factored_covariance.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit::detail {

/// More steps in a sample interval than this mean a system too stiff for an explicit method.
inline constexpr Index most_filter_steps = 512;

/// A parameter that is a variable of the filter.
struct Wandering {
  Index parameter = 0;  ///< Its position in the model.
  double sd = 0;        ///< At the start.
  double drift = 0;     ///< As FilterValues::process_noise.
};

/// What is known of the variables at one time.
template <FilterNumber Real>
struct Belief {
  Vector<Real> mean;
  FactoredCovariance<Real> covariance;
};

template <FilterNumber Real>
struct Innovation {
  Real error;  ///< Measured less predicted.
  Real variance;
};

template <FilterNumber Real>
class ExtendedFilter {
 public:
  /// @param lanes The values for each lane: checked, with a finite `initial_sd` and one
  /// `feedthrough`.
  /// @param interval s; the usual time between samples.
  /// @param smoothing Makes room for FactoredCovariance::copy().
  ExtendedFilter(const ErasedOdeModel& model, std::span<const FilterValues> lanes, double interval,
                 std::span<const Wandering> tracked = {}, bool smoothing = false,
                 const Experiment* record = nullptr)
      : states_(model.states),
        first_held_(states_ + std::ssize(tracked)),
        size_(first_held_ + (lanes[0].feedthrough.array() != 0).colwise().any().count()),
        interval_(interval),
        feedthrough_(lanes[0].feedthrough),
        intensities_(lane_vector<Real>(size_)),
        measurement_noise_(lane_vector<Real>(model.outputs)),
        sd_(intensities_),
        gain_(intensities_),
        correction_(intensities_),
        start_(lane_matrix<Real>(size_, size_ + 1, 1)),
        stage_(start_),
        halfway_(start_),
        end_(start_),
        rate_(lane_matrix<Real>(states_, size_ + 1)),
        rates_(lane_matrix<Real>(first_held_ + 1, states_)),
        outputs_(lane_matrix<Real>(first_held_ + 1, model.outputs)),
        readings_(lane_matrix<Real>(size_ + 1, model.outputs)) {
    DynamicsSetting setting{.record = record};
    for (const FilterValues& values : lanes) {
      setting.values.push_back(values.model);
    }
    belief.mean = lane_vector<Real>(size_);
    for (Index k = 0; k < first_held_; ++k) {
      setting.variables.push_back(k < states_ ? model.first_state() + k
                                              : tracked[k - states_].parameter);
      belief.mean[k] = across_lanes<Real>(lanes, &FilterValues::model, setting.variables[k]);
      const Real noise = k < states_ ? across_lanes<Real>(lanes, &FilterValues::process_noise, k)
                                     : all_lanes<Real>(tracked[k - states_].drift);
      sd_[k] = k < states_ ? across_lanes<Real>(lanes, &FilterValues::initial_sd, k)
                           : all_lanes<Real>(tracked[k - states_].sd);
      Index driven = k;
      if (k < states_ && (feedthrough_.col(k).array() != 0).any()) {
        driven = first_held_ + std::ssize(held_);
        held_.push_back(k);
        sd_[driven] = noise / std::sqrt(interval);
      }
      intensities_[driven] = noise * noise;
    }
    for (Index output = 0; output < model.outputs; ++output) {
      measurement_noise_[output] =
          across_lanes<Real>(lanes, &FilterValues::measurement_noise, output);
    }
    belief.covariance = {sd_, 3 * size_, smoothing ? size_ : 0};
    dynamics_ = std::get<DynamicsMaker<Real>>(model.dynamics)(setting);
  }

  Belief<Real> belief;

  /// Moves the belief across a stretch, with so many steps in a usual interval.
  /// @throws EvaluationError if it does not stay finite.
  void advance(const Stretch& stretch, Index steps) {
    const double width = stretch.to - stretch.from;
    const double intervals = width / interval_;
    // A held disturbance is drawn once in each part, and scaled to drive the states as white noise.
    const double parts = held_.empty() ? 1 : std::max(1.0, std::round(intervals));
    const auto each =
        static_cast<Index>(std::max(1.0, intervals / parts * static_cast<double>(steps) + 0.5));
    const Index count = static_cast<Index>(parts) * each;
    const double length = width / static_cast<double>(count);
    for (Index taken = 0; taken < count; ++taken) {
      flow(stretch, static_cast<double>(taken) * length, length, std::sqrt(parts / intervals));
      spread(length, (taken + 1) % each == 0);
    }
    for (Index k = 0; k < states_; ++k) {
      if (!std::isfinite(lane_sum(belief.mean[k]))) [[unlikely]] {
        fail<EvaluationError>("the filter's state blew up before t = ", stretch.to,
                              " s; the system is unstable or stiff there, or needs more steps");
      }
    }
  }

  /// Forgets the states, and takes this prior for them.
  void restart(const Eigen::Ref<const Eigen::VectorXd>& mean, const Eigen::VectorXd& sd) {
    for (Index state = 0; state < states_; ++state) {
      for (Index k = 0; k <= size_; ++k) {
        end_(state, k) = all_lanes<Real>(k < size_ ? 0 : mean[state]);
      }
    }
    spread(0, true, as_span(sd));
  }

  /// Predicts the outputs at the start of a stretch, and linearises them there.
  void observe(const Stretch& stretch) {
    size_differences();
    dynamics_->outputs({stretch, 0, belief.mean.data(), sd_.data()}, outputs_);
    for (Index output = 0; output < outputs_.cols(); ++output) {
      std::copy_n(&outputs_(0, output), first_held_, &readings_(0, output));
      readings_(size_, output) = outputs_(first_held_, output);
      for (Index k = first_held_; k < size_; ++k) {
        readings_(k, output) = all_lanes<Real>(feedthrough_(output, held_[k - first_held_]));
        readings_(size_, output) += readings_(k, output) * belief.mean[k];
      }
    }
    std::fill_n(correction_.data(), size_, all_lanes<Real>(0));
    time_ = stretch.from;
  }

  /// After observe(): an output's mean, given the measurements since.
  [[nodiscard]] Real predicted(Index output) const {
    Real sum = all_lanes<Real>(0);
    for (Index k = 0; k < size_; ++k) {
      sum += readings_(k, output) * correction_[k];
    }
    return readings_(size_, output) + sum;
  }

  /// After observe(): its variance without the measurement noise.
  [[nodiscard]] Real predicted_variance(Index output) const {
    return belief.covariance.variance_along(&readings_(0, output));
  }

  /// After observe(): takes in one measurement, whose noise is the output's over `weight`.
  /// @throws EvaluationError if the prediction is not finite.
  Innovation<Real> correct(Index output, double measured, double weight) {
    const Real error = measured - predicted(output);
    const Real noise = measurement_noise_[output] * (1 / weight);
    const Real variance = belief.covariance.measure(&readings_(0, output), noise * noise, gain_);
    if (!std::isfinite(lane_sum(error + variance))) [[unlikely]] {
      fail<EvaluationError>("the filter's prediction of output ", output + 1, " at t = ", time_,
                            " s is not finite; the system blows up there, or is not defined");
    }
    for (Index k = 0; k < size_; ++k) {
      belief.mean[k] += gain_[k] * error;
      correction_[k] += gain_[k] * error;
    }
    return {error, variance};
  }

  /// The sum of the corrections since observe(). It keeps digits that a difference of means loses.
  [[nodiscard]] const Vector<Real>& correction() const { return correction_; }

  /// After observe(): an output's slope by each variable.
  [[nodiscard]] Vector<Real> output_slopes(Index output) const {
    return readings_.col(output).head(size_);
  }

  /// 1/s: the size of the system's fastest eigenvalue at the start of a stretch, roughly.
  [[nodiscard]] double fastest_rate(const Stretch& stretch) {
    size_differences();
    dynamics_->rates({stretch, 0, belief.mean.data(), sd_.data()}, rates_);
    // The trace of F^2 is the sum of the squared eigenvalues, in any units of the states.
    const auto jacobian = rates_.topRows(states_);
    return std::sqrt(jacobian.cwiseProduct(jacobian.transpose()).cwiseAbs().sum());
  }

 protected:
  std::unique_ptr<Dynamics<Real>> dynamics_;

 private:
  /// One classical Runge-Kutta step of the states and their slopes, which fills `end_` and
  /// `halfway_`. `force_gain` multiplies the held disturbances.
  void flow(const Stretch& stretch, double offset, double length, double force_gain) {
    constexpr std::array nodes{0.0, 0.5, 0.5, 1.0, 0.0};
    constexpr std::array weights{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
    size_differences();
    std::copy_n(belief.mean.data(), size_, &start_(0, size_));
    std::copy_n(belief.mean.data(), size_, &stage_(0, size_));
    for (std::size_t stage = 0; stage < weights.size(); ++stage) {
      dynamics_->rates({stretch,
                        offset + nodes[stage] * length,
                        &stage_(0, size_),
                        sd_.data(),
                        {offset, offset + length}},
                       rates_);
      chain(stage == 0 ? start_ : stage_, force_gain);
      for (Index k = 0; k <= size_; ++k) {
        for (Index i = 0; i < states_; ++i) {
          const Real change = length * rate_(i, k);
          end_(i, k) = (stage == 0 ? start_(i, k) : end_(i, k)) + weights[stage] * change;
          stage_(i, k) = start_(i, k) + nodes[stage + 1] * change;
          if (stage == 0) {  // Hermite's cubic through both ends.
            halfway_(i, k) = 0.5 * start_(i, k) + 0.125 * change;
          } else if (stage + 1 == weights.size()) {
            halfway_(i, k) += 0.5 * end_(i, k) - 0.125 * change;
          }
        }
      }
    }
  }

  /// Fills `rate_` by the chain rule, from `rates_` at these variables.
  void chain(const Matrix<Real>& variables, double force_gain) {
    for (Index i = 0; i < states_; ++i) {
      for (Index k = 0; k < size_; ++k) {
        Real sum = rates_(0, i) * variables(0, k);
        for (Index j = 1; j < first_held_; ++j) {
          sum += rates_(j, i) * variables(j, k);
        }
        rate_(i, k) = sum;
      }
      rate_(i, size_) = rates_(first_held_, i);
    }
    for (Index k = first_held_; k < size_; ++k) {
      rate_(held_[k - first_held_], k) += force_gain;
      rate_(held_[k - first_held_], size_) += force_gain * belief.mean[k];
    }
  }

  /// Takes the belief through the step in `end_`. If that is the `last` of a sample interval, the
  /// held disturbances are drawn afresh. `kicks` are sds that are added to the states at its end.
  void spread(double length, bool last, std::span<const double> kicks = {}) {
    std::copy_n(&end_(0, size_), states_, belief.mean.data());
    for (Index k = first_held_; k < size_; ++k) {
      end_(k, k) = all_lanes<Real>(last ? 0 : 1);
      belief.mean[k] *= end_(k, k);
    }
    FactoredCovariance<Real>& covariance = belief.covariance;
    covariance.transform(end_);
    for (Index k = 0; k < size_; ++k) {
      if (k < std::ssize(kicks)) {
        covariance.add_noise(&start_(0, k), all_lanes<Real>(kicks[k] * kicks[k]));
      } else if (k < first_held_ && !is_nil(intensities_[k])) {
        // Simpson's rule, over the noise that enters at the start, the middle and the end.
        const Real sixth = intensities_[k] * (length / 6);
        covariance.add_noise(&end_(0, k), sixth);
        covariance.add_noise(&halfway_(0, k), 4 * sixth);
        covariance.add_noise(&start_(0, k), sixth);
      } else if (k >= first_held_ && last) {
        covariance.add_noise(&start_(0, k), intensities_[k] / interval_);
      }
    }
    covariance.factorise();
  }

  void size_differences() {
    using std::sqrt;
    for (Index k = 0; k < first_held_ && !dynamics_->exact(); ++k) {
      sd_[k] = sqrt(belief.covariance.variance(k));
    }
  }

  Index states_;
  Index first_held_;  ///< The position of the first disturbance among the variables.
  Index size_;
  double interval_;
  double time_ = 0;  ///< Of the last observe(), for messages.
  Eigen::MatrixXd feedthrough_;
  std::vector<Index> held_;   ///< The state that each held disturbance drives.
  Vector<Real> intensities_;  ///< The squared process noise of each variable.
  Vector<Real> measurement_noise_;
  Vector<Real> sd_;
  Vector<Real> gain_;
  Vector<Real> correction_;

  // A row for each variable in the course of a step: its slopes by all at the start, and its value.
  Matrix<Real> start_;
  Matrix<Real> stage_;
  Matrix<Real> halfway_;
  Matrix<Real> end_;
  Matrix<Real> rate_;

  // A column for each result, as Dynamics gives them.
  Matrix<Real> rates_;
  Matrix<Real> outputs_;
  Matrix<Real> readings_;  ///< The outputs with the held disturbances.
};

}  // namespace greyfit::detail
