/// @file
/// A problem with its repairs: the model as it was written, between a drive and sensors that need
/// not be ideal. It serves any simulated model, since it works on the Simulator alone.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/challenge/setup.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

/// A record's inputs at `thirds` instants in each interval.
GREYFIT_LAZY [[nodiscard]] inline Experiment in_thirds(const Course& course) {
  const Experiment& record = course.experiment;
  const Index count = thirds * (record.samples() - 1) + 1;
  Experiment fine{.axis = Eigen::VectorXd(count),
                  .inputs = Eigen::MatrixXd(count, course.input_count()),
                  .outputs = Eigen::MatrixXd::Zero(count, record.outputs.cols()),
                  .name = record.name};
  const Index pieces = course.inputs().pieces();
  std::vector<Cubic> cubics(course.input_count() * pieces);
  for (Index i = 0; i < count; ++i) {
    const Index sample = i / thirds;
    const double fraction = static_cast<double>(i % thirds) / thirds;
    const double next = record.axis[std::min(sample + 1, record.samples() - 1)];
    fine.axis[i] = record.axis[sample] + fraction * (next - record.axis[sample]);
    if (fraction > 0) {
      course.inputs().load(course.time(), course.input_samples(), sample + course.lead(), cubics);
    }
    const InputValues between(cubics, course.input_count(), pieces, fraction);
    for (Index input = 0; input < course.input_count(); ++input) {
      fine.inputs(i, input) = fraction > 0 ? between[input] : record.inputs(sample, input);
    }
  }
  return fine;
}

/// Its parameters are the model's, then the sensors', and then the state after each gap.
template <int...>
class Rig final : public Evaluator {
 public:
  /// A simulation begins here, from the state at a position among the values.
  struct Restart {
    Index instant;
    Index state;
  };

  Rig(const Objective& given, const Setup& setup)
      : parameters(model_parameters(given)),
        of_model(std::ssize(parameters)),
        sensors(given.outputs()),
        recorded_(Rerouted::evaluator_of(given)->rerun(integration_for(given, setup),
                                                       records_for(given, setup))) {
    const bool fine = std::ranges::any_of(setup.repairs, needs_thirds, &Repair::kind);
    stride_ = fine ? thirds : 1;
    steps = std::ceil(setup.steps / static_cast<double>(stride_));
    for (Index k = 0; k < given.experiment_count(); ++k) {
      of_records_.push_back(recorded_->simulator(k));
    }
    simulated_ = fine ? refined() : recorded_;
    for (Index k = 0; k < given.experiment_count(); ++k) {
      simulators_.push_back(fine ? simulated_->simulator(k) : of_records_[k]);
      restarts_.push_back({{0, of_model - states()}});
    }
    scales_.resize(of_model);
    for (const Repair& repair : setup.repairs) {
      firsts.push_back(std::ssize(parameters));
      add_fault(repair, given);
    }
    of_sensors = std::ssize(parameters);
    if (setup.has(Kind::ac_coupling) && !setup.has(Kind::offset)) {  // Else that is the zero.
      find_zeros();
    }
    if (setup.has(Kind::gap)) {
      add_restarts();
    }
  }

  std::vector<Parameter> parameters;
  Index of_model;             ///< So many of them are the model's,
  Index of_sensors = 0;       ///< and so many with the sensors'.
  std::vector<Index> firsts;  ///< Where those of each repair begin.
  std::vector<Sensor> sensors;
  Steps steps = 0;  ///< To an instant of the simulation.

  [[nodiscard]] Index states() const { return simulators_.front()->traits.states; }

  /// Of the model alone, at the instants that the sensors need.
  [[nodiscard]] const Simulator& model(Index experiment) const { return *simulators_[experiment]; }

  /// The model alone, on the repaired records.
  [[nodiscard]] const std::shared_ptr<const Evaluator>& recorded() const { return recorded_; }

  [[nodiscard]] const Experiment& record(Index experiment) const {
    return of_records_[experiment]->course.experiment;
  }

  [[nodiscard]] Index instant_of(Index sample) const { return stride_ * sample; }
  [[nodiscard]] const std::vector<Restart>& restarts(Index k) const { return restarts_[k]; }

  [[nodiscard]] const std::vector<Measurements>& observed() const override {
    return recorded_->observed();
  }

  [[nodiscard]] Eigen::VectorXd predict(Index experiment,
                                        std::span<const double> values) const override {
    const Eigen::VectorXd& axis = record(experiment).axis;
    std::vector<Eigen::MatrixXd> signals = simulate(experiment, values, {});
    Eigen::VectorXd all(axis.size() * std::ssize(sensors));
    for (Index output = 0; output < std::ssize(sensors); ++output) {
      all.segment(output * axis.size(), axis.size()) =
          sensors[output].read(values, axis, std::move(signals[output]));
    }
    return all;
  }

  /// The model's derivatives go through the sensors. The sensors' own are differences, which need
  /// no further simulation.
  void differentiate(Index experiment, std::span<const double> values,
                     std::span<const Interval> /*bounds*/, JacobianRows& rows) const override {
    constexpr double nudge = 1e-5;  // Of a scale: about the cube root of epsilon.
    const Eigen::VectorXd& axis = record(experiment).axis;
    const std::span<const Index> wanted = rows.wanted();
    std::vector<Eigen::MatrixXd> signals = simulate(experiment, values, wanted);
    for (Index output = 0; output < std::ssize(sensors); ++output) {
      const Eigen::MatrixXd value = signals[output].rightCols(1);
      Eigen::MatrixXd read = sensors[output].read(values, axis, std::move(signals[output]));
      for (Index k = 0; k < std::ssize(wanted); ++k) {
        if (wanted[k] < of_sensors && scales_[wanted[k]] > 0) {
          const double change = nudge * scales_[wanted[k]];
          std::vector<double> moved(values.begin(), values.end());
          moved[wanted[k]] += change;
          const Eigen::MatrixXd above = sensors[output].read(moved, axis, value);
          moved[wanted[k]] -= 2 * change;
          read.col(k) += (above - sensors[output].read(moved, axis, value)) / (2 * change);
        }
      }
      for (Index sample = 0; sample < axis.size(); ++sample) {
        rows.append(sample, output, read(sample, read.cols() - 1),
                    [&](Index k) { return read(sample, k); });
      }
    }
  }

  [[nodiscard]] bool exact() const override { return recorded_->exact(); }

  /// It starts near its minimum, so it needs no windows.
  [[nodiscard]] bool causal() const override { return false; }
  [[nodiscard]] std::shared_ptr<const Evaluator> head(double /*fraction*/) const override {
    return nullptr;
  }

 private:
  [[nodiscard]] std::shared_ptr<const Evaluator> refined() const {
    std::vector<Experiment> records(of_records_.size());
    std::ranges::transform(of_records_, records.begin(),
                           [](const auto& simulator) { return in_thirds(simulator->course); });
    return recorded_->rerun(of_records_.front()->course.integration, records);
  }

  /// An output's largest reading; 1 if all are 0.
  [[nodiscard]] double size_of(Index output) const {
    const auto measured = record(0).outputs.col(output).array();
    const double size = measured.isNaN().select(0, measured).abs().maxCoeff();
    return size > 0 ? size : 1;
  }

  void add_fault(const Repair& repair, const Objective& given) {
    const Eigen::VectorXd& axis = record(0).axis;
    const Index output = std::max<Index>(repair.channel, 0);
    if (sensor_parameters(repair.kind, {1, 1, 1}).empty()) {
      return;
    }
    const auto earlier =
        std::ranges::count(sensors[output].faults, repair.kind, &Sensor::Fault::kind);
    for (Index k = 0; k < given.outputs(); ++k) {
      if (repair.channel < 0 || repair.channel == k) {
        sensors[k].faults.push_back({repair.kind, std::ssize(parameters)});
      }
    }
    for (auto& [parameter, scale] : sensor_parameters(
             repair.kind, {size_of(output), typical_interval(axis), axis.maxCoeff() - axis[0]})) {
      parameter.name = concat(output_label(model(0), repair.channel), ".", parameter.name,
                              earlier > 0 ? concat("_", earlier + 1) : "");
      parameters.push_back(std::move(parameter));
      scales_.push_back(scale);
    }
  }

  /// A zero is a parameter that moves no state, and shifts an output alike at all points.
  void find_zeros() {
    constexpr double rounding = 1e-6;
    const std::unique_ptr<Field> field = model(0).field();
    const std::vector<double> inputs(input_count(record(0)), 1);
    const Field::Instant now{record(0).axis[0], 0, inputs};
    Random random(0);
    Field::Points values(Field::lanes, of_model);
    for (Index i = 0; i < of_model; ++i) {
      values.col(i) = parameters[i].value + random.normals(Field::lanes).array().abs();
    }
    const auto evaluate = [&](Field::Points& motion, Field::Points& outputs) {
      Field::Points state = motion.setZero(Field::lanes, states());
      outputs.resize(Field::lanes, std::ssize(sensors));
      field->start(values, state);
      field->rates(now, state, motion);
      field->outputs(now, state, outputs);
      motion += state;
    };
    std::array<Field::Points, 2> motions;
    std::array<Field::Points, 2> outputs;
    for (Index i = 0; field && i < of_model - states(); ++i) {
      evaluate(motions[0], outputs[0]);
      const double change = 1 + outputs[0].abs().maxCoeff();  // Rounding must not swallow it.
      const Eigen::ArrayXd before = values.col(i);
      values.col(i) += change;
      evaluate(motions[1], outputs[1]);
      values.col(i) = before;
      for (Index k = 0; k < std::ssize(sensors) && (motions[0] == motions[1]).all(); ++k) {
        const auto shift = (outputs[1].col(k) - outputs[0].col(k)) / change;
        if (((shift - shift[0]).abs() < rounding * std::abs(shift[0])).all()) {
          sensors[k].zeros.emplace_back(i, shift[0]);
          scales_[i] = size_of(k) / std::abs(shift[0]);
        }
      }
    }
  }

  void add_restarts() {
    for (Index k = 0; k < std::ssize(restarts_); ++k) {
      for (const Index sample : gaps_in(record(k))) {
        const Index gap = std::ssize(restarts_[k]) - 1;
        restarts_[k].push_back({instant_of(sample), of_sensors + gap * states()});
        for (Index state = 0; std::ssize(parameters) < of_sensors + (gap + 1) * states(); ++state) {
          const Parameter& initial = parameters[of_model - states() + state];
          Parameter later{.name = concat(initial.name, ".after_gap_", gap + 1),
                          .value = initial.value,
                          .per_experiment = true};
          parameters.push_back(std::move(later));
        }
      }
    }
  }

  /// For each output, a signal with a column for each of `wanted`.
  [[nodiscard]] std::vector<Eigen::MatrixXd> simulate(Index experiment,
                                                      std::span<const double> values,
                                                      std::span<const Index> wanted) const {
    const Index instants = model(experiment).course.experiment.samples();
    const Index first_state = of_model - states();
    std::vector<Eigen::MatrixXd> signals(sensors.size(),
                                         Eigen::MatrixXd::Zero(instants, std::ssize(wanted) + 1));
    const std::vector<Restart>& starts = restarts_[experiment];
    for (std::size_t part = 0; part < starts.size(); ++part) {
      const auto [first, state] = starts[part];
      std::vector<Index> felt;  // What this part depends on, as the model counts it.
      std::vector<Index> columns;
      for (Index k = 0; k < std::ssize(wanted); ++k) {
        if (wanted[k] < first_state || (wanted[k] >= state && wanted[k] < state + states())) {
          felt.push_back(wanted[k] < first_state ? wanted[k] : wanted[k] - state + first_state);
          columns.push_back(k);
        }
      }
      columns.push_back(std::ssize(wanted));
      JacobianRows rows(felt, [&](const JacobianBlock& block) {
        for (Index k = 0; k < std::ssize(columns); ++k) {
          for (Index row = 0; row < block.size; ++row) {
            signals[block.outputs[row]](block.samples[row], columns[k]) = block.rows(row, k);
          }
        }
      });
      const Index end = part + 1 < starts.size() ? starts[part + 1].instant : instants;
      Leg leg{first, end - first, values.subspan(state, first > 0 ? states() : 0), &rows};
      model(experiment).advance({values.first(of_model), felt, steps}, {&leg, 1});
      rows.finish();
    }
    return signals;
  }

  std::shared_ptr<const Evaluator> recorded_;
  std::shared_ptr<const Evaluator> simulated_;
  Index stride_ = 1;
  std::vector<std::shared_ptr<const Simulator>> of_records_;  ///< Those of `recorded_`,
  std::vector<std::shared_ptr<const Simulator>> simulators_;  ///< and of `simulated_`.
  std::vector<std::vector<Restart>> restarts_;
  std::vector<double> scales_;  ///< Of the parameters that a sensor reads; else 0.
};

/// The problem with its repairs, and all that was set for it.
class Repaired : public Objective {
 public:
  GREYFIT_LAZY Repaired(const Objective& given, const Setup& setup)
      : Repaired(given, setup, std::make_shared<const Rig<>>(given, setup)) {}

  [[nodiscard]] const Rig<>& rig() const { return *rig_; }

  /// The position of one of the rig's parameters.
  [[nodiscard]] Index position(Index experiment, Index of_rig) const {
    return layout_of(*this, experiment)[of_rig];
  }

 private:
  /// Where only the data are repaired, the model keeps its lanes, segments and choice of steps.
  GREYFIT_LAZY Repaired(const Objective& given, const Setup& setup,
                        const std::shared_ptr<const Rig<>>& rig)
      : Objective(rig->parameters, std::ssize(rig->parameters) == rig->of_model && setup.steps == 0
                                       ? rig->recorded()
                                       : rig),
        rig_(rig) {
    copy_settings(given);
    if (!given.exact_derivatives()) {
      use_differences();
    }
    for (Index k = 0; k < experiment_count(); ++k) {
      const Index used = rig->of_sensors + (std::ssize(rig->restarts(k)) - 1) * rig->states();
      for (Index i = used; i < std::ssize(rig->parameters); ++i) {
        mutable_parameters()[position(k, i)].fixed = true;
      }
      for (Index i = 1; i <= rig->states() && setup.has(Kind::initial_state); ++i) {
        mutable_parameters()[position(k, rig->of_model - i)].fixed = false;
      }
    }
  }

  std::shared_ptr<const Rig<>> rig_;
};

/// The problem with its repairs, at the values of a fit.
GREYFIT_LAZY [[nodiscard]] inline Repaired repaired_at(const Objective& given, const Setup& setup,
                                                       const Estimate& fit) {
  Repaired problem(given, setup);
  problem.start_from(fit);
  return problem;
}

}  // namespace greyfit::detail::challenge
