/// @file
/// The rivals that act on the state: a missing term in any rate, and a state that is not what the
/// simulation takes it for. All are responses of the system as linearised along its own motion.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/motion.hpp"
#include "greyfit/estimate/candidate_term.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

/// Powers and products of the states and inputs, quadratic drag and dry friction. Each is the
/// product of two factors from a short table, which is quick to fill.
class UsualTerms {
 public:
  UsualTerms(std::span<const std::string> names, Index states) {
    constexpr std::size_t most_in_products = 6;  // Their number grows with the square of this.
    constexpr Index most_in_cubes = 3;
    add("1", {0, one}, {0, one});
    for (Index k = 0; k < std::ssize(names); ++k) {
      const std::string& x = names[k];
      add(x, {k, plain}, {k, one});
      add(concat(x, "*abs(", x, ")"), {k, plain}, {k, size});
      add(x + "^2", {k, plain}, {k, plain});
      add(x + "^3", {k, square}, {k, plain});
      add("sign(" + x + ")", {k, sign}, {k, one});
      for (Index other = 0; other < states && k < states && states <= most_in_cubes; ++other) {
        if (other != k) {
          add(concat(x, "^2*", names[other]), {k, square}, {other, plain});
        }
      }
      for (Index other = 0; other < k && names.size() <= most_in_products; ++other) {
        add(names[other] + "*" + x, {other, plain}, {k, plain});
      }
    }
    table_.resize(shapes * names.size());
  }

  std::vector<CandidateTerm> terms;

  /// The first terms, for the states and then the inputs.
  void evaluate(std::span<const double> variables, std::span<double> values) {
    for (double* entry = table_.data(); const double x : variables) {
      entry = std::ranges::copy(shapes_of(x), entry).out;
    }
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = table_[entries_[k].first] * table_[entries_[k].second];
    }
  }

 private:
  enum Shape : std::uint8_t { one, plain, size, square, sign, shapes };

  struct Factor {
    Index variable;
    Shape shape;

    [[nodiscard]] double at(std::span<const double> state, std::span<const double> inputs) const {
      const Index input = variable - std::ssize(state);
      return shapes_of(input < 0 ? state[variable] : inputs[input])[shape];
    }
  };

  [[nodiscard]] static std::array<double, shapes> shapes_of(double x) {
    return {1, x, std::abs(x), x * x, x == 0 ? 0 : std::copysign(1.0, x)};
  }

  void add(std::string name, Factor a, Factor b) {
    terms.push_back(
        {std::move(name), [=](std::span<const double> state, std::span<const double> inputs) {
           return a.at(state, inputs) * b.at(state, inputs);
         }});
    entries_.emplace_back(a.variable * shapes + a.shape, b.variable * shapes + b.shape);
  }

  std::vector<std::pair<Index, Index>> entries_;
  std::vector<double> table_;
};

/// The states whose rates may lack a term. One that is just another state, as in q' = v, is a
/// definition.
[[nodiscard]] inline std::vector<Index> open_rates(const Survey& survey) {
  const Rig& rig = survey.problem.rig();
  std::vector<Index> open(rig.states());
  std::iota(open.begin(), open.end(), 0);
  const std::unique_ptr<Field> field = rig.model(0).field();
  if (!field) {
    return open;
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
      if (other != k && (rates.col(k) == state.col(other)).all()) {
        std::erase(open, k);
      }
    }
  }
  return open;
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
  UsualTerms usual(names, states);
  std::vector<CandidateTerm> terms(own.begin(), own.end());
  std::ranges::copy(usual.terms, std::back_inserter(terms));
  terms.resize(std::min<Index>(std::ssize(terms),
                               most_numbers / states / rig.instant_of(survey.errors.size())));
  own = own.first(std::min(own.size(), terms.size()));
  Pushes pushes{open_rates(survey), std::ssize(terms), {}};
  std::vector<double*> columns;
  for (const Index state : pushes.states) {
    for (const CandidateTerm& term : terms) {
      rivals.push_back({.columns = survey.blank(1),
                        .term = RateTerm{state, term},
                        .subject = names[state],
                        .choices = static_cast<double>(states * pushes.count),
                        .repairable = false,
                        .least_novelty = least_novelty});
      columns.push_back(rivals.back().columns.data());
    }
  }
  std::vector<double> variables(states + inputs);
  for (const Motion& motion : motions) {
    pushes.at = [&, &driving = motion.grid().inputs](Index instant, std::span<double> sizes) {
      const std::span<const double> state = motion.state(instant);
      for (Index k = 0; k < states + inputs; ++k) {
        variables[k] = k < states ? state[k] : driving(instant, k - states);
      }
      for (std::size_t k = 0; k < own.size(); ++k) {
        sizes[k] = own[k].value(state, std::span(variables).subspan(states));
      }
      usual.evaluate(variables, sizes.subspan(own.size()));
    };
    if (!columns.empty()) {
      motion.respond(pushes, columns);
    }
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
    Pushes pushes{std::vector<Index>(rig.states()), std::ssize(at),
                  [&](Index instant, std::span<double> sizes) {
                    std::ranges::transform(at, sizes.begin(), [&](Index sample) {
                      return rig.instant_of(sample) == instant ? 1 : 0;
                    });
                  },
                  true};
    std::iota(pushes.states.begin(), pushes.states.end(), 0);
    std::vector<double*> targets;
    for (auto column : columns.colwise()) {
      targets.push_back(column.data());
    }
    if (!at.empty()) {
      motions[run].respond(pushes, targets);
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
