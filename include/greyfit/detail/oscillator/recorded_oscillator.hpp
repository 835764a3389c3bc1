/// @file
/// The oscillator as OscillatorFit fits it: behind its repairs, and in closed form if that can be.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/estimate/inner_model.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit::detail {

/// What a sensor reads of q'' + damping q' + stiffness q = 0, for any damping.
template <Number Scalar>
class LinearDecay {
 public:
  LinearDecay(const Scalar& damping, const Scalar& stiffness, const Scalar& displacement,
              const Scalar& velocity, Measured measured)
      : rate_(damping / 2),
        squared_frequency_(stiffness - rate_ * rate_),
        frequency_(sqrt(abs(squared_frequency_))),
        start_(displacement) {
    // Every derivative of q obeys the same equation.
    Scalar slope = velocity;
    for (int order = 0; order < static_cast<int>(measured); ++order) {
      start_ = std::exchange(slope, -damping * slope - stiffness * start_);
    }
    push_ = slope + rate_ * start_;
  }

  [[nodiscard]] Scalar operator()(double elapsed) const {
    constexpr double near_critical = 1e-3;  // Below it, four terms of the series are exact.
    const Scalar z = squared_frequency_ * (elapsed * elapsed);
    if (z > near_critical) {
      const Scalar angle = frequency_ * elapsed;
      return exp(-rate_ * elapsed) * (start_ * cos(angle) + push_ / frequency_ * sin(angle));
    }
    if (z < -near_critical) {
      return ((start_ + push_ / frequency_) * exp((frequency_ - rate_) * elapsed) +
              (start_ - push_ / frequency_) * exp((-frequency_ - rate_) * elapsed)) /
             2;
    }
    return exp(-rate_ * elapsed) * (start_ * (1 - z / 2 * (1 - z / 12 * (1 - z / 30))) +
                                    push_ * elapsed * (1 - z / 6 * (1 - z / 20 * (1 - z / 42))));
  }

 private:
  Scalar rate_;
  Scalar squared_frequency_;  ///< Of the damped motion; negative if that is overdamped.
  Scalar frequency_;
  Scalar start_;
  Scalar push_;
};

/// Repairs of the drive and the sensor, and the parameters that they add.
struct RigRepairs {
  std::vector<Repair> list{};
  std::vector<Parameter> parameters{};
};

/// Its parameters are those of the OscillatorModel, and then those of the repairs.
class RecordedOscillator {
 public:
  /// With `linear_decay` there is no forcing, both linear terms are there, and all others are 0.
  /// The values are then exact, and only the derivatives by other terms are integrated.
  GREYFIT_LAZY RecordedOscillator(OscillatorModel model, bool linear_decay, RigRepairs repairs = {})
      : model_(std::move(model)),
        linear_decay_(linear_decay),
        repairs_(std::move(repairs)),
        count_(std::ssize(model_.parameters())) {}

  [[nodiscard]] const OscillatorModel& model() const { return model_; }
  GREYFIT_LAZY [[nodiscard]] const Oscillator& oscillator() const { return model_.system(); }
  [[nodiscard]] bool linear_decay() const { return linear_decay_; }
  [[nodiscard]] const RigRepairs& repairs() const { return repairs_; }
  [[nodiscard]] static Index outputs() { return 1; }

  GREYFIT_LAZY [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = model_.parameters();
    all.insert(all.end(), repairs_.parameters.begin(), repairs_.parameters.end());
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] RecordedOscillator prepare(const Experiment& run) const {
    RecordedOscillator prepared = *this;
    if (repairs_.list.empty()) {
      prepared.model_ = model_.prepare(run);
    } else {
      const auto steps = static_cast<double>(model_.integration().steps_per_sample);
      prepared.rig_ =
          Rerouted::evaluator_of(with_repairs(Problem{model_, run}, repairs_.list, steps));
    }
    return prepared;
  }

  /// With repairs, this and jacobian() are for a prepared copy alone.
  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& run,
                            Eigen::MatrixXd& predicted) const {
    if (linear_decay_) {
      const LinearDecay<double> decay =
          decay_of(values, [&](Index position, int) { return values[position]; });
      for (Index sample = 0; sample < run.samples(); ++sample) {
        predicted(sample, 0) = decay(run.axis[sample] - run.axis[0]) + values[offset()];
      }
    } else if (rig_) {
      predicted = rig_->predict(0, values);
    } else {
      model_.predict(values, run, predicted);
    }
  }

  GREYFIT_LAZY void jacobian(std::span<const double> values, const Experiment& run,
                             JacobianRows& rows) const {
    const std::array<Index, 4> variables = closed_form_variables();
    const auto is_closed = [&](Index k) {
      return k == offset() || std::ranges::count(variables, k) > 0;
    };
    if (rig_) {
      rig_->differentiate(0, values, std::vector<Interval>(rows.wanted().size()), rows);
    } else if (!linear_decay_) {
      model_.jacobian(values, run, rows);
    } else if (std::ranges::all_of(rows.wanted(), is_closed)) {
      differentiate_closed_form(values, run, rows);
    } else {
      simulate_with_exact_values(values, run, rows);
    }
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Index offset() const {
    return static_cast<Index>(offset_position(oscillator().terms, oscillator().forcing));
  }

  GREYFIT_LAZY [[nodiscard]] std::array<Index, 4> closed_form_variables() const {
    return {position_of(oscillator(), TermKind::linear_damping),
            position_of(oscillator(), TermKind::linear_stiffness), count_ - 2, count_ - 1};
  }

  /// `scalar(position, lane)` makes a variable.
  template <std::invocable<Index, int> Make>
  [[nodiscard]] LinearDecay<std::invoke_result_t<Make, Index, int>> decay_of(
      std::span<const double> values, const Make& scalar) const {
    const std::array<Index, 4> at = closed_form_variables();
    const double mass = values[0];
    return {scalar(at[0], 0) / mass, scalar(at[1], 1) / mass, scalar(at[2], 2), scalar(at[3], 3),
            oscillator().measured};
  }

  GREYFIT_LAZY void differentiate_closed_form(std::span<const double> values, const Experiment& run,
                                              JacobianRows& rows) const {
    const auto decay = decay_of(values, [&](Index position, int lane) {
      return Dual<4>::variable(values[position], lane);
    });
    const std::array<Index, 4> variables = closed_form_variables();
    std::vector<Index> lanes;
    for (const Index position : rows.wanted()) {
      lanes.push_back(std::ranges::find(variables, position) - variables.begin());
    }
    std::vector<double> derivatives(lanes.size());
    const double level = values[offset()];
    for (Index sample = 0; sample < run.samples(); ++sample) {
      const Dual<4> reading = decay(run.axis[sample] - run.axis[0]);
      const std::array<double, 4> slopes = reading.derivatives();
      std::ranges::transform(lanes, derivatives.begin(),
                             [&](Index lane) { return lane < 4 ? slopes[lane] : 1.0; });
      rows.add(sample, 0, reading.value() + level, derivatives);
    }
  }

  GREYFIT_LAZY void simulate_with_exact_values(std::span<const double> values,
                                               const Experiment& run, JacobianRows& rows) const {
    const Eigen::MatrixXd exact = inner_prediction(*this, values, run);
    JacobianRows simulated(rows.wanted(), [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        rows.append(block.samples[row], 0, exact(block.samples[row], 0),
                    [&](Index k) { return block.rows(row, k); });
      }
    });
    model_.jacobian(values, run, simulated);
    simulated.finish();
  }

  OscillatorModel model_;
  bool linear_decay_;
  RigRepairs repairs_;
  std::shared_ptr<const Evaluator> rig_;  ///< Of the run that this was prepared for.
  Index count_;                           ///< The parameters of `model_`.
};

}  // namespace greyfit::detail
