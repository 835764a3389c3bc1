/// @file
/// Hands a repaired problem over to the Kalman filter. The faults are taken out of the data, and
/// their uncertainty is added afterwards. For those that cannot be, see search/filtered_rig.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/conclusion.hpp"

namespace greyfit::detail::challenge {

/// Where a disturbance may enter, the likelier first: at the states whose rates the inputs reach at
/// once, as a drive's errors do, and at all.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::vector<Disturbance>> likely_disturbances(
    const Repaired& problem) {
  const Simulator& model = problem.rig().model(0);
  const std::unique_ptr<Field> field = model.field();
  const Experiment& record = model.course.experiment;
  Field::Points low = Field::Points::Zero(Field::lanes, model.traits.states);
  Field::Points high = low;
  if (field && is_driven(record)) {
    const Eigen::VectorXd values =
        problem.model_values(problem.values(), 0).head(problem.rig().of_model);
    Field::Points state = low;
    field->start(in_every_lane(values), state);
    field->rates({record.axis[0], 0, as_span(record.inputs.colwise().minCoeff())}, state, low);
    field->rates({record.axis[0], 0, as_span(record.inputs.colwise().maxCoeff())}, state, high);
  }
  std::vector<Disturbance> driven;
  std::vector<Disturbance> all;
  for (Index k = 0; k < low.cols(); ++k) {
    all.push_back({.state = k});
    if (low(0, k) != high(0, k)) {
      driven.push_back(all.back());
    }
  }
  return driven.empty() || driven.size() == all.size() ? std::vector<std::vector<Disturbance>>{all}
                                                       : std::vector{driven, all};
}

/// A filter takes an input's noise for a force that the system should have felt, which biases it.
/// So the noise is taken out where the outputs speak for that at all.
inline void add_noisy_inputs(Setup& setup, const Rivalry& rivalry) {
  for (const Rival& rival : rivalry.rivals) {
    if (rival.repair.kind == Kind::noisy_input && rival.gain > 1) {
      setup.repairs.push_back(rival.repair);
    }
  }
}

/// Moves the sensors' parameters to where a fit that knows the colour of the errors has them.
GREYFIT_LAZY inline void refine_sensors(Repaired& problem, const Rivalry& rivalry) {
  const Solution coloured = rivalry.regression->solve();
  for (Index run = 0; run < rivalry.problem.experiment_count(); ++run) {
    for (Index i = problem.rig().of_model; i < problem.rig().of_sensors; ++i) {
      const Index position = rivalry.problem.position(run, i);
      if (const Index column = rivalry.column_of(position); column < coloured.shift.size()) {
        problem.mutable_parameters()[problem.position(run, i)].value =
            rivalry.survey.values[position] + coloured.shift[column];
      }
    }
  }
}

/// Appends the sensors' parameters to the filter's estimate, and widens the others by what not
/// knowing those costs.
GREYFIT_LAZY inline void add_sensors(Estimate& filtered, const Repaired& problem,
                                     const Estimate& simulated, const Rivalry& rivalry,
                                     Index given) {
  std::vector<Index> held;
  for (Index column = 0; column < std::ssize(rivalry.survey.unknowns); ++column) {
    if (position_in(filtered, rivalry.problem.parameters()[rivalry.survey.unknowns[column]].name) <
        0) {
      held.push_back(column);
    }
  }
  const Solution unknown = rivalry.regression->solve();
  const Solution known = rivalry.regression->solve({}, {}, held);
  Eigen::VectorXd more = Eigen::VectorXd::Zero(std::ssize(filtered.parameters));
  for (Index column = 0; column < unknown.shift.size(); ++column) {
    const Index i =
        position_in(filtered, rivalry.problem.parameters()[rivalry.survey.unknowns[column]].name);
    if (i >= 0) {
      more[i] = std::max(0.0, unknown.variance[column] - known.variance[column]);
    }
  }
  widen_by(filtered, 0 * more, more);
  const Index before = more.size();
  for (Index i = given; i < std::ssize(simulated.parameters); ++i) {
    ParameterEstimate& added = filtered.parameters.emplace_back(simulated.parameters[i]);
    added.value = problem.parameters()[require_one(problem.parameters(), added.name)].value;
  }
  const Index count = std::ssize(filtered.parameters);
  filtered.covariance.conservativeResizeLike(Eigen::MatrixXd::Zero(count, count));
  filtered.covariance.bottomRightCorner(count - before, count - before) =
      simulated.covariance.bottomRightCorner(count - before, count - before);
}

/// Enough to show whether the innovations are white, or a lag of a fifth of an interval.
inline constexpr Index pilot_values = 3000;

/// The problem on which a filter is tried out: the records' beginnings, with the curves as they
/// are.
GREYFIT_LAZY [[nodiscard]] inline Objective pilot_of(const Objective& whole) {
  Objective pilot = sample_of(whole, pilot_values);
  for (const Index i : pilot.free_parameters()) {
    pilot.mutable_parameters()[i].fixed = is_penalised(pilot, i);
  }
  return pilot;
}

/// A filter's work grows with the values, the unknowns and the square of the states. Where it would
/// take many times as long as the simulation did, it is run unasked only if that is lost.
GREYFIT_LAZY [[nodiscard]] inline bool is_worth_filtering(const Objective& given,
                                                          const Estimate& simulated) {
  constexpr double most_work = 5e6;  // About ten seconds.
  const Index states = simulator_at(given, 0)->traits.states;
  const Index unknowns = std::ssize(given.free_parameters(0)) + given.outputs();
  return given.observations().sum() * static_cast<double>(unknowns * states * states) < most_work ||
         is_lost(given, simulated);
}

/// The filter's fit of the whole problem, if that explains what the simulation could not. A long
/// record is first tried on its beginning.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Estimate> filtered_fit(
    const Objective& given, const Setup& setup, const Estimate& simulated, const Rivalry& rivalry,
    const Challenger& challenger) {
  if (!is_worth_filtering(given, simulated)) {
    return std::nullopt;
  }
  Repaired problem = repaired_at(given, setup, simulated);
  refine_sensors(problem, rivalry);
  const Objective clean = cleaned(given, problem);
  // What is left of an input's noise has a band, so the filter's white noise cannot quite match it.
  const bool lenient = simulated.verdict == Verdict::unreliable ||
                       (setup.has(Kind::noisy_input) && !rivalry.finds_fault());
  const auto explains = [&](const Estimate& fit) {
    return fit.status == Status::cancelled ||
           fit.verdict <= (lenient ? Verdict::approximate : Verdict::good);
  };
  const Objective pilot = pilot_of(clean);
  for (const std::vector<Disturbance>& disturbances : likely_disturbances(problem)) {
    try {
      if (clean.observations().sum() > 2 * pilot_values &&
          !explains(challenger.filter(pilot, disturbances))) {
        continue;
      }
      if (Estimate fit = challenger.filter(clean, disturbances); explains(fit)) {
        add_sensors(fit, problem, simulated, rivalry, std::ssize(given.parameters()));
        return fit;
      }
    } catch (const Error&) {  // The filter cannot follow this system.
      return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace greyfit::detail::challenge
