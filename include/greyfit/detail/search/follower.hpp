/// @file
/// A simulation that is drawn towards the measurements, for many candidates at once.
///
/// A free simulation at wrong values drifts out of phase, diverges or blows up, so its cost is
/// rough and says little about the way. Here each measured state is pulled part of the way to every
/// reading, as in an observer. The errors before each pull then depend smoothly on the parameters,
/// and still vanish only at the true ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/challenge/challenger.hpp"
#include "greyfit/detail/challenge/cleaning.hpp"
#include "greyfit/detail/challenge/wiring.hpp"
#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/detail/search/lane_steps.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit::detail::search {

inline constexpr double firm_pull = 0.2;    ///< Holds any candidate near the record.
inline constexpr double light_pull = 0.03;  ///< Tells the good ones apart, and biases them little.

class Follower {
 public:
  /// The problem's simulator must offer a field. The problem must outlive this, and so must any
  /// term. That is added to its rate, and its coefficient follows the unknowns.
  GREYFIT_LAZY explicit Follower(const Objective& problem, const RateTerm* term = nullptr)
      : problem_(problem),
        term_(term),
        simulator_(Rerouted::evaluator_of(problem)->simulator(0)),
        field_(simulator_->field()),
        state_(Field::lanes, simulator_->traits.states),
        outputs_(Field::lanes, problem.outputs()),
        stepper_(state_.cols()),
        size_(std::max<Index>(1 + state_.cols(), std::ssize(Rerouted::layout_of(problem, 0)) / 3)) {
    if (term != nullptr) {
      feedthrough_ =
          challenge::Wiring(*field_, *simulator_, problem.model_values(problem.values(), 0))
              .feedthrough();
    }
    take_records();
    find_measured_states();
    for (const Part& part : parts_) {
      for (const Index i : problem.free_parameters(part.experiment)) {
        if (std::ranges::count(unknowns, i) == 0 && !is_measured(part, i) &&
            !challenge::is_penalised(problem, i)) {
          unknowns.push_back(i);
        }
      }
    }
  }

  /// The positions of what is searched for. A measured state starts from its first reading, and a
  /// curve keeps its shape.
  std::vector<Index> unknowns;
  double pull = 0;        ///< The share of the way to each reading.
  int steps = 1;          ///< From one reading to the next.
  bool implicit = false;  ///< Whether they are made for a stiff system.
  double work = 0;        ///< So far, in steps of one state of all lanes.
  Index memory = 0;       ///< The readings over which an output forgets half of itself.

  /// The position of each measured initial state, and the largest value that its readings imply.
  std::vector<std::pair<Index, double>> measured_sizes;

  /// A row for each candidate. The squares of a row add up to the share of the variance that it
  /// leaves, and are not finite if it blows up.
  GREYFIT_LAZY [[nodiscard]] Points errors(const Points& candidates) {
    constexpr Index settling = 6;  // Memories after a gap, in which the state is only found again.
    [[maybe_unused]] const FlushToZero flushing;
    Points all(Field::lanes, readings_);
    Index next = 0;
    for (const Part& part : parts_) {
      begin(part, candidates);
      for (Index i = 0, settled = 0; i < part.record.samples(); ++i) {
        read(part, i);
        for (Index output = 0; output < outputs_.cols(); ++output) {
          if (const double measured = part.record.outputs(i, output); !std::isnan(measured)) {
            const Lanes error = measured - outputs_.col(output);
            all.col(next++) = (i < settled ? 0 : scales_[output]) * error;
            if (measures_[output] >= 0) {
              state_.col(measures_[output]) +=
                  (i < settled ? 2 * firm_pull : pull) * gains_.col(output) * error;
            }
          }
        }
        if (std::ranges::binary_search(part.gaps, i + 1)) {
          settled = i + settling * (1 + memory);
        } else if (i + 1 < part.record.samples()) {
          advance(part, i);
        }
      }
      work += static_cast<double>(part.record.samples() * steps * size_) *
              (implicit ? 1 + static_cast<double>(state_.cols()) / 3 : 1);
    }
    return all;
  }

  /// Those of one candidate, in a series for each output.
  GREYFIT_LAZY [[nodiscard]] std::vector<std::vector<double>> errors_by_output(
      const Eigen::VectorXd& candidate) {
    const Points all = errors(in_every_lane(candidate));
    std::vector<std::vector<double>> series(outputs_.cols());
    Index next = 0;
    for (const Part& part : parts_) {
      for (Index i = 0; i < part.record.samples(); ++i) {
        for (Index output = 0; output < outputs_.cols(); ++output) {
          if (!std::isnan(part.record.outputs(i, output))) {
            series[output].push_back(all(0, next++));
          }
        }
      }
    }
    return series;
  }

  /// All of the problem's values for a candidate. Every run's measured states start from its data.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd values_of(const Eigen::VectorXd& candidate) {
    Eigen::VectorXd values =
        scatter(problem_.values(), unknowns, candidate.head(std::ssize(unknowns)));
    for (Index run = 0; run < problem_.experiment_count(); ++run) {
      const Part part = part_of(run, 1, 1);
      begin(part, in_every_lane(candidate));
      const std::vector<Index>& layout = Rerouted::layout_of(problem_, run);
      for (Index k = 0; k < state_.cols(); ++k) {
        const Index i = *(layout.end() - state_.cols() + k);
        const Parameter& state = problem_.parameters()[i];
        if (is_measured(part, i) && std::isfinite(state_(0, k)) &&
            (state_(0, k) > 0 || !state.log_scale)) {
          values[i] = std::clamp(state_(0, k), state.lower, state.upper);
        }
      }
    }
    return values;
  }

  /// The first record, as it is followed.
  [[nodiscard]] const Experiment& record() const { return parts_.front().record; }

 private:
  struct Part {
    Index experiment;
    Experiment record;  ///< A reading that is not fitted is NaN.
    Interpolant inputs;
    std::vector<Index> gaps;  ///< The readings that follow one.
  };

  GREYFIT_LAZY [[nodiscard]] Part part_of(Index run, Index stride, Index most) const {
    const auto simulator = Rerouted::evaluator_of(problem_)->simulator(run);
    const Course& course = simulator->course;
    const Measurements& data = problem_.measurements(run);
    const Index count = std::min(most, (data.samples + stride - 1) / stride);
    Experiment record{.axis = Eigen::VectorXd(count),
                      .inputs = Eigen::MatrixXd(count, course.input_count()),
                      .outputs = Eigen::MatrixXd(count, data.outputs)};
    for (Index i = 0; i < count; ++i) {
      record.axis[i] = course.experiment.axis[i * stride];
      for (Index input = 0; input < course.input_count(); ++input) {
        record.inputs(i, input) = course.experiment.inputs(i * stride, input);
      }
      for (Index output = 0; output < data.outputs; ++output) {
        const Index at = data.position(i * stride, output);
        record.outputs(i, output) = data.weight(at) > 0 ? data.values[at] : missing;
      }
    }
    for (auto readings : record.outputs.colwise()) {  // A pull would spread a wild one about.
      for (const Index row : find_sensor_faults(readings).outliers) {
        readings[row] = missing;
      }
    }
    const Integration& options = course.integration;
    Interpolant inputs(
        record.axis, record.inputs,
        options.interpolation == Interpolation::sinc ? Interpolation::cubic : options.interpolation,
        options.held_inputs, options.smooth_inputs);
    std::vector<Index> gaps = challenge::gaps_in(record);
    return {run, std::move(record), std::move(inputs), std::move(gaps)};
  }

  /// A long record that is finely sampled is thinned out, and then cut.
  GREYFIT_LAZY void take_records() {
    constexpr Index most_readings = 1200;  // Enough to find a valley by.
    constexpr Index most_runs = 3;         // Each adds its hidden states to the unknowns.
    constexpr Index least_memory = 6;      // That leaves 36 readings in a period.
    const Index runs = std::min(most_runs, problem_.experiment_count());
    const Index room = most_readings / runs;
    memory = memory_of_outputs(problem_);
    const Index stride = std::max<Index>(
        1, std::min(memory / least_memory, problem_.measurements(0).samples / room));
    memory /= stride;
    for (Index run = 0; run < runs; ++run) {
      parts_.push_back(part_of(run, stride, room));
      readings_ += (!parts_.back().record.outputs.array().isNaN()).count();
    }
    scales_.setZero(problem_.outputs());
    for (Index output = 0; output < scales_.size(); ++output) {
      double squares = 0;
      for (const Part& part : parts_) {
        const auto values = part.record.outputs.col(output).array();
        const double mean = challenge::mean_of(values);
        squares += values.isNaN().select(0, values - mean).square().sum();
      }
      scales_[output] =
          squares > 0 ? 1 / std::sqrt(squares * static_cast<double>(scales_.size())) : 0;
    }
  }

  /// An output measures a state if it is a straight line in that one, and depends on no other.
  GREYFIT_LAZY void find_measured_states() {
    Eigen::VectorXd values = problem_.model_values(problem_.values(), 0);
    values += Random(0).normals(values.size()).cwiseAbs();  // A gain may have no value yet.
    const challenge::Wiring wiring(*field_, *simulator_, values);
    measures_.assign(outputs_.cols(), -1);
    for (Index output = 0; output < outputs_.cols(); ++output) {
      for (Index k = 0; k < state_.cols(); ++k) {
        if (const double slope = wiring.sensitivity(output, k); slope != 0) {
          measures_[output] = k;
          measured_sizes.emplace_back(
              *(Rerouted::layout_of(problem_, 0).end() - state_.cols() + k),
              record().outputs.col(output).cwiseAbs().maxCoeff<Eigen::PropagateNumbers>() /
                  std::abs(slope));
        }
      }
    }
  }

  /// Whether a parameter is a free initial state that a first reading gives.
  [[nodiscard]] bool is_measured(const Part& part, Index position) const {
    const std::vector<Index>& layout = Rerouted::layout_of(problem_, part.experiment);
    for (Index output = 0; output < outputs_.cols(); ++output) {
      if (measures_[output] >= 0 &&
          *(layout.end() - state_.cols() + measures_[output]) == position &&
          !std::isnan(part.record.outputs(0, output))) {
        return !problem_.parameters()[position].fixed;
      }
    }
    return false;
  }

  GREYFIT_LAZY void begin(const Part& part, const Points& candidates) {
    const std::vector<Index>& layout = Rerouted::layout_of(problem_, part.experiment);
    Points values(Field::lanes, layout.size());
    for (Index k = 0; k < values.cols(); ++k) {
      const Index unknown = std::ranges::find(unknowns, layout[k]) - unknowns.begin();
      if (unknown < std::ssize(unknowns)) {
        values.col(k) = candidates.col(unknown);
      } else {
        values.col(k).setConstant(problem_.parameters()[layout[k]].value);
      }
    }
    field_->start(values, state_);
    if (term_ != nullptr) {
      coefficients_ = candidates.col(candidates.cols() - 1);
    }
    gains_ = outputs_;
    for (Index output = 0; output < outputs_.cols(); ++output) {
      if (const Index state = measures_[output]; state >= 0) {
        const Lanes kept = state_.col(state);
        state_.col(state) += 1;
        read(part, 0);
        const Lanes moved = outputs_.col(output);
        state_.col(state) = kept;
        read(part, 0);
        gains_.col(output) =
            (moved != outputs_.col(output)).select(1 / (moved - outputs_.col(output)), 0);
        if (is_measured(part, *(layout.end() - state_.cols() + state))) {
          state_.col(state) +=
              gains_.col(output) * (part.record.outputs(0, output) - outputs_.col(output));
        }
      }
    }
  }

  void read(const Part& part, Index i) {
    inputs_.resize(part.record.inputs.cols());
    for (Index input = 0; input < std::ssize(inputs_); ++input) {
      inputs_[input] = part.record.inputs(i, input);
    }
    field_->outputs({part.record.axis[i], part.record.axis[i] - part.record.axis[0], inputs_},
                    state_, outputs_);
    for (Index output = 0; term_ != nullptr && output < outputs_.cols(); ++output) {
      if (const double gain = feedthrough_(output, term_->state); gain != 0) {
        outputs_.col(output) += gain * term_at(state_);
      }
    }
  }

  /// What the term adds to its rate, at the inputs that were last set.
  GREYFIT_LAZY [[nodiscard]] Lanes term_at(const Points& state) {
    Lanes added;
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      in_lane_ = state.row(lane).transpose();
      added[lane] = coefficients_[lane] * term_->term.value(as_span(in_lane_), inputs_);
    }
    return added;
  }

  /// Steps on to the next reading.
  GREYFIT_LAZY void advance(const Part& part, Index i) {
    const Eigen::VectorXd& axis = part.record.axis;
    const double width = axis[i + 1] - axis[i];
    cubics_.resize(inputs_.size());
    part.inputs.load(axis, part.record.inputs, i, cubics_);
    for (int step = 0; step < steps; ++step) {
      const auto rates = [&](double share, const Points& at, Points& rate) {
        const double fraction = (step + share) / steps;
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
          inputs_[input] = evaluate_cubic(cubics_[input], fraction);
        }
        const double time = axis[i] + width * fraction;
        field_->rates({time, time - axis[0], inputs_}, at, rate);
        if (term_ != nullptr) {
          rate.col(term_->state) += term_at(at);
        }
      };
      implicit ? stepper_.implicit_step(rates, width / steps, state_)
               : stepper_.explicit_step(rates, width / steps, state_);
    }
  }

  const Objective& problem_;
  const RateTerm* term_;
  std::shared_ptr<const Simulator> simulator_;
  std::unique_ptr<Field> field_;
  std::vector<Part> parts_;
  Index readings_ = 0;
  Eigen::VectorXd scales_;       ///< On each output's errors.
  std::vector<Index> measures_;  ///< The state that each output measures, or -1,
  Points gains_;                 ///< and the change in it that moves the output by 1.
  Lanes coefficients_ = Lanes::Zero();
  Eigen::MatrixXd feedthrough_;
  Eigen::VectorXd in_lane_;
  Points state_;
  Points outputs_;
  LaneSteps stepper_;
  Index size_;  ///< The work of a step: by its states, or by its values where a curve makes those
                ///< many.
  std::vector<double> inputs_;
  std::vector<Cubic> cubics_;
};

}  // namespace greyfit::detail::search
