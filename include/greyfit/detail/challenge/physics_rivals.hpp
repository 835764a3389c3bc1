/// @file
/// The rivals that act on the state: a missing term in any rate, and a state that is not what the
/// simulation takes it for. All are responses of the system as linearised along its own motion.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/estimate/candidate_term.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

/// One experiment's motion, and how a small change of its state goes on and is read.
class Motion {
 public:
  /// Adds to the changes, which have a row for each column and a column for each state. It is
  /// called before and after each instant, with the time that the trapezoidal rule gives that side.
  using Push = std::function<void(Index instant, bool before, double time, Eigen::MatrixXd&)>;

  /// @throws EvaluationError if the model fails.
  Motion(const Survey& survey, Index experiment)
      : survey_(survey), rig_(survey.problem.rig()), experiment_(experiment) {
    const Eigen::VectorXd values = survey.values_for(experiment);
    const Index size = rig_.states();
    const Index instants = grid().samples();
    states.resize(size, instants);
    transitions_.resize(size, size * instants);
    readings_.resize(survey.problem.outputs(), size * instants);
    std::vector<Index> wanted(size);
    std::iota(wanted.begin(), wanted.end(), rig_.of_model - size);
    JacobianRows rows(wanted, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        readings_.block(block.outputs[row], size * block.samples[row], 1, size) =
            block.rows.block(row, 0, 1, size);
      }
    });
    Leg leg{.count = 1, .rows = &rows};
    auto restart = rig_.restarts(experiment).begin();
    for (Index i = 0; i < instants; ++i) {
      if (restart != rig_.restarts(experiment).end() && restart->instant == i) {
        states.col(i) = values.segment((restart++)->state, size);
        transitions_.middleCols(size * std::max<Index>(0, i - 1), size).setZero();
      } else {
        states.col(i) = leg.end.col(size);
      }
      leg.first = i;
      leg.start = std::span(&states(0, i), i > 0 ? size : 0);
      rig_.model(experiment)
          .advance({as_span(values).first(rig_.of_model), wanted, rig_.steps}, {&leg, 1});
      transitions_.middleCols(size * i, size) = leg.end.leftCols(size);
    }
    rows.finish();
  }

  Eigen::MatrixXd states;  ///< A column for each instant.

  [[nodiscard]] const Experiment& grid() const { return rig_.model(experiment_).course.experiment; }

  /// Fills this experiment's rows of `columns` with the outputs' response to the pushes.
  void respond(const Push& push, Eigen::MatrixXd& columns) const {
    const Eigen::VectorXd& time = grid().axis;
    const Index size = states.rows();
    const Index count = columns.cols();
    std::vector<Eigen::MatrixXd> signals(readings_.rows(),
                                         Eigen::MatrixXd::Zero(count + 1, time.size()));
    Eigen::MatrixXd changes = Eigen::MatrixXd::Zero(count, size);
    Eigen::MatrixXd next = changes;
    for (Index i = 0; i < time.size(); ++i) {
      push(i, true, (time[i] - time[std::max<Index>(i - 1, 0)]) / 2, changes);
      for (Index state = 0; state < size; ++state) {
        for (Index output = 0; output < readings_.rows(); ++output) {
          signals[output].col(i).head(count) +=
              readings_(output, size * i + state) * changes.col(state);
        }
      }
      push(i, false, (time[std::min(i + 1, time.size() - 1)] - time[i]) / 2, changes);
      next.setZero();
      for (Index from = 0; from < size; ++from) {
        for (Index to = 0; to < size; ++to) {
          next.col(to) += transitions_(to, size * i + from) * changes.col(from);
        }
      }
      changes.swap(next);
    }
    const Eigen::VectorXd values = survey_.values_for(experiment_);
    for (Index output = 0; output < readings_.rows(); ++output) {
      const Series& one = survey_.series[experiment_ * readings_.rows() + output];
      one.of(columns) =
          rig_.sensors[output]
              .read(as_span(values), survey_.record(one).axis, signals[output].transpose())
              .leftCols(count);
    }
  }

 private:
  const Survey& survey_;
  const Rig& rig_;
  Index experiment_;
  Eigen::MatrixXd transitions_;  ///< The slopes of each next state, side by side.
  Eigen::MatrixXd readings_;     ///< Likewise, those of the outputs.
};

/// Powers and products of the states and inputs, quadratic drag and dry friction.
[[nodiscard]] inline std::vector<CandidateTerm> usual_terms(std::span<const std::string> names,
                                                            Index states) {
  constexpr std::size_t most_in_products = 6;  // Their number grows with the square of this.
  constexpr Index most_in_cubes = 3;
  using Values = std::span<const double>;
  const auto value = [states](Index k, Values state, Values inputs) {
    return k < states ? state[k] : inputs[k - states];
  };
  std::vector<CandidateTerm> terms{{"1", [](Values, Values) { return 1.0; }}};
  for (Index k = 0; k < std::ssize(names); ++k) {
    const std::string& x = names[k];
    const auto add = [&](std::string name, double (*shape)(double)) {
      terms.push_back({std::move(name), [=](Values state, Values inputs) {
                         return shape(value(k, state, inputs));
                       }});
    };
    add(x, [](double a) { return a; });
    add(concat(x, "*abs(", x, ")"), [](double a) { return a * std::abs(a); });
    add(x + "^2", [](double a) { return a * a; });
    add(x + "^3", [](double a) { return a * a * a; });
    add("sign(" + x + ")", [](double a) { return a > 0 ? 1.0 : a < 0 ? -1.0 : 0.0; });
    for (Index other = 0; other < states && k < states && states <= most_in_cubes; ++other) {
      if (other != k) {
        terms.push_back({concat(x, "^2*", names[other]),
                         [=](Values state, Values) { return state[k] * state[k] * state[other]; }});
      }
    }
    for (Index other = 0; other < k && names.size() <= most_in_products; ++other) {
      terms.push_back({names[other] + "*" + x, [=](Values state, Values inputs) {
                         return value(other, state, inputs) * value(k, state, inputs);
                       }});
    }
  }
  return terms;
}

/// Whether each state's rate is just another state, as in q' = v. That is a definition, which
/// lacks no term.
[[nodiscard]] inline std::vector<bool> defined_rates(const Survey& survey) {
  const Rig& rig = survey.problem.rig();
  std::vector<bool> defined(rig.states());
  const std::unique_ptr<Field> field = rig.model(0).field();
  if (!field) {
    return defined;
  }
  Field::Points state(Field::lanes, rig.states());
  Field::Points rates = state;
  field->start(survey.values_for(0).head(rig.of_model).transpose().replicate<Field::lanes, 1>(),
               state);
  state = Random(0).normals(state.size()).reshaped(Field::lanes, state.cols());
  const std::vector<double> inputs(input_count(rig.record(0)), 1);
  field->rates({rig.record(0).axis[0], 0, inputs}, state, rates);
  for (Index k = 0; k < state.cols(); ++k) {
    for (Index other = 0; other < state.cols(); ++other) {
      defined[k] = defined[k] || (other != k && (rates.col(k) == state.col(other)).all());
    }
  }
  return defined;
}

/// Each term in each rate.
inline void add_terms(const Survey& survey, std::span<const Motion> motions,
                      std::span<const CandidateTerm> own, std::vector<Rival>& rivals) {
  constexpr double least_novelty = 0.03;  // The trapezoidal rule errs by less on a resolved motion.
  constexpr Index most_numbers = 20'000'000;  // In all columns: 160 MB.
  const Rig& rig = survey.problem.rig();
  const Index states = rig.states();
  std::vector<std::string> names;
  Index inputs = input_count(rig.record(0));
  for (const Motion& motion : motions) {
    inputs = std::min(inputs, input_count(motion.grid()));
  }
  names.reserve(states + inputs);
  for (Index k = 0; k < states + inputs; ++k) {
    names.push_back(k < states ? rig.parameters[rig.of_model - states + k].name
                               : input_label(rig.model(0), k - states));
  }
  std::vector<CandidateTerm> terms(own.begin(), own.end());
  std::ranges::move(usual_terms(names, states), std::back_inserter(terms));
  terms.resize(std::min<Index>(std::ssize(terms),
                               most_numbers / states / rig.instant_of(survey.errors.size())));
  const Index count = std::ssize(terms);
  Eigen::MatrixXd columns = survey.zeros(states * count);
  Eigen::VectorXd now(count);
  for (const Motion& motion : motions) {
    const auto push = [&](Index i, bool before, double time, Eigen::MatrixXd& changes) {
      if (before) {
        const Eigen::VectorXd driving =
            inputs > 0 ? motion.grid().inputs.row(i).transpose().eval() : Eigen::VectorXd();
        std::ranges::transform(terms, now.begin(), [&](const CandidateTerm& term) {
          return term.value(std::span(&motion.states(0, i), states), as_span(driving));
        });
      }
      for (Index state = 0; state < states; ++state) {
        changes.col(state).segment(state * count, count) += time * now;
      }
    };
    motion.respond(push, columns);
  }
  const std::vector<bool> defined = defined_rates(survey);
  for (Index k = 0; k < columns.cols(); ++k) {
    if (defined[k / count]) {
      continue;
    }
    rivals.push_back({.columns = columns.col(k),
                      .term = RateTerm{k / count, terms[k % count]},
                      .subject = names[k / count],
                      .choices = static_cast<double>(columns.cols()),
                      .repairable = false,
                      .least_novelty = least_novelty});
  }
}

/// A free change of each state at some samples of each experiment.
[[nodiscard]] inline Eigen::MatrixXd kicks(
    const Survey& survey, std::span<const Motion> motions,
    const std::function<std::vector<Index>(Index)>& samples) {
  const Rig& rig = survey.problem.rig();
  Eigen::MatrixXd all = survey.zeros(0);
  for (Index run = 0; run < std::ssize(motions); ++run) {
    const std::vector<Index> at = samples(run);
    Eigen::MatrixXd columns = survey.zeros(std::ssize(at) * rig.states());
    const auto push = [&](Index i, bool before, double, Eigen::MatrixXd& changes) {
      for (Index k = 0; k < std::ssize(at) && before; ++k) {
        if (rig.instant_of(at[k]) == i) {
          changes.middleRows(k * rig.states(), rig.states()).setIdentity();
        }
      }
    };
    if (!at.empty()) {
      motions[run].respond(push, columns);
      all.conservativeResize(Eigen::NoChange, all.cols() + columns.cols());
      all.rightCols(columns.cols()) = columns;
    }
  }
  return all;
}

[[nodiscard]] inline bool has_fixed_state(const Repaired& problem, Index experiment) {
  for (Index i = 1; i <= problem.rig().states(); ++i) {
    if (problem.parameters()[problem.position(experiment, problem.rig().of_model - i)].fixed) {
      return true;
    }
  }
  return false;
}

inline void add_physics_rivals(const Survey& survey, std::span<const CandidateTerm> own_terms,
                               std::vector<Rival>& rivals) {
  const Rig& rig = survey.problem.rig();
  std::vector<Motion> motions;
  bool late = false;
  for (Index run = 0; run < survey.problem.experiment_count(); ++run) {
    motions.emplace_back(survey, run);
    late = late || rig.record(run).axis[0] != 0;
  }
  const auto gaps = [&](Index run) { return gaps_in(rig.record(run)); };
  const auto start = [&](Index run) {
    return std::vector<Index>(has_fixed_state(survey.problem, run) ? 1 : 0, 0);
  };
  rivals.push_back({.columns = kicks(survey, motions, gaps), .repair = {Kind::gap}});
  // A state that is fixed at a stated time is the user's word, and is only questioned.
  rivals.push_back(
      {.columns = kicks(survey, motions, start),
       .repair = {Kind::initial_state},
       .repairable = late && std::isnan(rig.model(0).course.integration.initial_time)});
  add_terms(survey, motions, own_terms, rivals);
}

}  // namespace greyfit::detail::challenge
