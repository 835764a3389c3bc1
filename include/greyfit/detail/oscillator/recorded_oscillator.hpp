/// @file
/// The oscillator as OscillatorFit fits it: with a delay, and in closed form where it is linear.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/signal/typical_interval.hpp"
#include "greyfit/estimate/inner_model.hpp"
#include "greyfit/oscillator/oscillator.hpp"
#include "greyfit/signal/delay.hpp"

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

/// Its parameters are those of the OscillatorModel, and then `delay` if that has an input.
class RecordedOscillator {
 public:
  /// With `linear_decay` there is no forcing, both linear terms are there, and all others are 0.
  /// The values are then exact, and only the derivatives by other terms are integrated.
  RecordedOscillator(OscillatorModel model, bool linear_decay)
      : model_(std::move(model)),
        linear_decay_(linear_decay),
        count_(std::ssize(model_.parameters())) {}

  [[nodiscard]] const OscillatorModel& model() const { return model_; }
  [[nodiscard]] const Oscillator& oscillator() const { return model_.system(); }
  [[nodiscard]] bool linear_decay() const { return linear_decay_; }
  [[nodiscard]] static Index outputs() { return 1; }

  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = model_.parameters();
    if (oscillator().forcing == Forcing::input) {
      all.push_back({.name = "delay", .unit = "s", .fixed = true});
    }
    return all;
  }

  [[nodiscard]] RecordedOscillator prepare(const Experiment& run) const {
    return {model_.prepare(run), linear_decay_};
  }

  void predict(std::span<const double> values, const Experiment& run,
               Eigen::MatrixXd& predicted) const {
    if (linear_decay_) {
      const LinearDecay<double> decay =
          decay_of(values, [&](Index position, int) { return values[position]; });
      for (Index sample = 0; sample < run.samples(); ++sample) {
        predicted(sample, 0) = decay(run.axis[sample] - run.axis[0]) + values[offset()];
      }
    } else if (delay_in(values) != 0) {
      model_.predict(values.first(count_), delayed(run, delay_in(values)), predicted);
    } else {
      model_.predict(values.first(count_), run, predicted);
    }
  }

  void jacobian(std::span<const double> values, const Experiment& run, JacobianRows& rows) const {
    const std::span<const Index> wanted = rows.wanted();
    const std::array<Index, 4> variables = closed_form_variables();
    const bool by_delay = !wanted.empty() && wanted.back() == count_;
    if (linear_decay_ && std::ranges::all_of(wanted, [&](Index k) {
          return k == offset() || std::ranges::count(variables, k) > 0;
        })) {
      differentiate_closed_form(values, run, rows);
    } else if (linear_decay_ || by_delay) {
      amend_simulation(values, run, rows, by_delay);
    } else {
      simulate(values, run, rows);
    }
  }

 private:
  [[nodiscard]] Index offset() const {
    return static_cast<Index>(offset_position(oscillator().terms, oscillator().forcing));
  }

  [[nodiscard]] double delay_in(std::span<const double> values) const {
    return std::ssize(values) > count_ ? values[count_] : 0;
  }

  [[nodiscard]] Experiment delayed(const Experiment& run, double delay) const {
    return with_delayed_inputs({.axis = run.axis, .inputs = run.inputs}, delay,
                               model_.integration().interpolation);
  }

  [[nodiscard]] std::array<Index, 4> closed_form_variables() const {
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

  void differentiate_closed_form(std::span<const double> values, const Experiment& run,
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

  void simulate(std::span<const double> values, const Experiment& run, JacobianRows& rows) const {
    if (delay_in(values) != 0) {
      model_.jacobian(values.first(count_), delayed(run, delay_in(values)), rows);
    } else {
      model_.jacobian(values.first(count_), run, rows);
    }
  }

  /// The simulation's rows, with a last derivative by the delay, or else with exact values.
  void amend_simulation(std::span<const double> values, const Experiment& run, JacobianRows& rows,
                        bool by_delay) const {
    const Eigen::MatrixXd amendment =
        by_delay ? slope_by_delay(values, run) : inner_prediction(*this, values, run);
    const Index width = std::ssize(rows.wanted()) - (by_delay ? 1 : 0);
    std::vector<double> derivatives(width + 1);
    JacobianRows simulated(rows.wanted().first(width), [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        for (Index k = 0; k < width; ++k) {
          derivatives[k] = block.rows(row, k);
        }
        derivatives[width] = amendment(block.samples[row], 0);
        rows.add(block.samples[row], 0, by_delay ? block.rows(row, width) : derivatives[width],
                 derivatives);
      }
    });
    simulate(values, run, simulated);
    simulated.finish();
  }

  [[nodiscard]] Eigen::MatrixXd slope_by_delay(std::span<const double> values,
                                               const Experiment& run) const {
    constexpr double share_of_a_sample = 0.01;  // Well above an adaptive integrator's roughness.
    const double step = share_of_a_sample * typical_interval(run.axis);
    const auto at = [&](double change) {
      return inner_prediction(model_, values.first(count_),
                              delayed(run, delay_in(values) + change));
    };
    return (at(step) - at(-step)) / (2 * step);
  }

  OscillatorModel model_;
  bool linear_decay_;
  Index count_;  ///< The parameters of `model_`.
};

}  // namespace greyfit::detail
