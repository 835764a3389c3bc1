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
#include "greyfit/detail/challenge/regression.hpp"
#include "greyfit/detail/challenge/wiring.hpp"
#include "greyfit/detail/ode/tape_field.hpp"
#include "greyfit/estimate/candidate_term.hpp"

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
      add(concat(x, "*abs(", x, ")"), {k, drag}, {k, one});
      add(x + "^2", {k, square}, {k, one});
      add(x + "^3", {k, cube}, {k, one});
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
    table_.resize(height * shapes * names.size());
  }

  std::vector<CandidateTerm> terms;

  /// Sets a column for each of the first terms, along a motion. A held input is halfway through its
  /// jump at a sample.
  GREYFIT_LAZY void evaluate(const Motion& motion, Index first, Index instants,
                             std::span<double* const> columns) {
    const Index states = std::ssize(motion.state(0));
    on_widest([&]<WideValues Values>() {
      for (Index k = 0; k < std::ssize(table_) / (shapes * height); ++k) {
        double* own = &table_[k * shapes * height];
        const auto [from, apart] = motion.variable(k);
        own[plain * height + lead - 1] = from[std::max<Index>(first - 1, 0) * apart];
        for (Index i = 0; i < instants; ++i) {
          own[plain * height + lead + i] = from[(first + i) * apart];
        }
        for (Index i = lead - Values::size; i < height; i += Values::size) {
          const std::array all = shapes_of(Values::load(own + plain * height + i));
#pragma GCC unroll 6
          for (Index shape = 0; shape < shapes; ++shape) {
            all[shape].store(own + shape * height + i);
          }
        }
        for (Index shape = 0; k >= states && motion.holds(k - states) && shape < shapes; ++shape) {
          double* now = own + shape * height + lead;
          for (Index i = instants; i-- > 0;) {
            now[i] = (now[i - 1] + now[i]) / 2;
          }
        }
      }
      for (Index k = 0; k < std::ssize(columns); ++k) {
        const double* a = &table_[entries_[k].first * height + lead];
        const double* b = &table_[entries_[k].second * height + lead];
        double* to = columns[k];
#pragma GCC unroll 8
        for (Index i = 0; i < Motion::depth; i += Values::size) {
          (Values::load(a + i) * Values::load(b + i)).store(to + i);
        }
      }
    });
  }

 private:
  static constexpr Index lead = line_of_doubles;  ///< Rows, which end with the instant before.
  static constexpr Index height = lead + Motion::depth;

  enum Shape : std::uint8_t { one, plain, drag, square, cube, sign, shapes };

  struct Factor {
    Index variable;
    Shape shape;

    [[nodiscard]] double at(std::span<const double> state, std::span<const double> inputs) const {
      const Index input = variable - std::ssize(state);
      return shapes_of(Wide<1>(input < 0 ? state[variable] : inputs[input]))[shape].sum();
    }
  };

  template <WideValues Values>
  [[nodiscard, gnu::always_inline]] static std::array<Values, shapes> shapes_of(const Values& x) {
    return {1, x, x * copysign(x, 1), x * x, x * x * x, if_zero(x, 0, copysign(1, x))};
  }

  void add(std::string name, Factor a, Factor b) {
    terms.push_back(
        {std::move(name), [=](std::span<const double> state, std::span<const double> inputs) {
           return a.at(state, inputs) * b.at(state, inputs);
         }});
    entries_.emplace_back(a.variable * shapes + a.shape, b.variable * shapes + b.shape);
  }

  std::vector<std::pair<Index, Index>> entries_;
  AlignedDoubles table_;  ///< A column for each shape of each variable.
};

/// A free change of each state at some samples of each experiment.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd kicks(
    const Survey& survey, std::span<const Motion> motions,
    const std::function<std::vector<Index>(Index)>& samples) {
  const Rig<>& rig = survey.problem.rig();
  Eigen::MatrixXd all = survey.zeros(0);
  for (Index run = 0; run < std::ssize(motions); ++run) {
    std::vector<Index> at = samples(run);
    if (at.empty()) {
      continue;
    }
    Eigen::MatrixXd columns = survey.zeros(std::ssize(at) * rig.states());
    std::ranges::for_each(at, [&](Index& sample) { sample = rig.instant_of(sample); });
    std::vector<double*> targets;
    for (auto column : columns.colwise()) {
      targets.push_back(column.data());
    }
    motions[run].respond({{0}, columns.cols(), [](Index, const WideRows&) {}, at}, targets);
    all.conservativeResize(Eigen::NoChange, all.cols() + columns.cols());
    all.rightCols(columns.cols()) = columns;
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

/// The rivals that act on the state. Most fits lack no term, so those can be scored as their
/// columns come, with none stored.
class Physics {
 public:
  /// It refers to both. @throws EvaluationError if the model fails.
  GREYFIT_LAZY Physics(const Survey& survey, std::span<const CandidateTerm> own)
      : survey_(survey),
        rig_(survey.problem.rig()),
        names_(variable_names()),
        usual_(names_, rig_.states()),
        terms_(own.begin(), own.end()),
        open_(rig_.states()) {
    constexpr Index most_numbers = 20'000'000;  // In all columns: 160 MB.
    std::iota(open_.begin(), open_.end(), 0);
    const Formulas* formulas = rig_.model(0).formulas();
    if (const std::unique_ptr<Field> field =  // A few probes repay no machine code.
        formulas != nullptr
            ? std::make_unique<TapeField<>>(*formulas, expression::Backend{.generates = false})
            : rig_.model(0).field()) {
      const Wiring wiring(*field, rig_.model(0), survey.values_for(0).head(rig_.of_model));
      gains_ = wiring.feedthrough();
      std::erase_if(open_, [&](Index state) { return wiring.is_definition(state); });
    }
    for (Index run = 0; run < survey.problem.experiment_count(); ++run) {
      motions_.emplace_back(survey, run);
    }
    std::ranges::copy(usual_.terms, std::back_inserter(terms_));
    terms_.resize(std::min(std::ssize(terms_),
                           most_numbers / rig_.states() / rig_.instant_of(survey.errors.size())));
    own_ = std::min(std::ssize(own), std::ssize(terms_));
    values_.resize(Motion::depth * in_whole_lines(std::ssize(terms_)));
    for (std::size_t first = 0; first < values_.size(); first += Motion::depth) {
      columns_.push_back(&values_[first]);
    }
  }

  GREYFIT_LAZY void add_kicks(std::vector<Rival>& rivals) const {
    const auto gaps = [&](Index run) { return gaps_in(rig_.record(run)); };
    const auto start = [&](Index run) {
      return std::vector<Index>(has_fixed_state(survey_.problem, run) ? 1 : 0, 0);
    };
    bool late = false;
    for (Index run = 0; run < std::ssize(motions_); ++run) {
      late = late || rig_.record(run).axis[0] != 0;
    }
    rivals.push_back({.columns = kicks(survey_, motions_, gaps), .repair = {Kind::gap}});
    // A state that is fixed at a stated time is the user's word, and is only questioned.
    rivals.push_back(
        {.columns = kicks(survey_, motions_, start),
         .repair = {Kind::initial_state},
         .repairable = late && std::isnan(rig_.model(0).course.integration.initial_time)});
  }

  /// Each term in each rate.
  GREYFIT_LAZY void add_terms(std::vector<Rival>& rivals) {
    std::vector<double*> columns;
    for (const Index state : open_) {
      for (const CandidateTerm& term : terms_) {
        Rival& rival = rivals.emplace_back(rival_for(state, term));
        rival.columns = survey_.blank(1);
        columns.push_back(rival.columns.data());
      }
    }
    for (const Motion& motion : motions_) {
      if (!columns.empty()) {
        motion.respond(pushes_along(motion), columns);
      }
    }
  }

  /// Whether a regression with no colour would choose none of them. The sensors must read plainly.
  GREYFIT_LAZY [[nodiscard]] bool lacks_no_term(const Regression& regression) {
    if (terms_.empty()) {
      return true;
    }
    const Columns known = regression.design_and_left();
    const Index width = in_whole_lines(std::ssize(terms_));
    Eigen::MatrixXd factors = Eigen::MatrixXd::Zero(Motion::depth, (std::ssize(known) + 3) / 4 * 4);
    const Index height = 1 + factors.cols();
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(width, height * std::ssize(open_));
    for (const Motion& motion : motions_) {
      motion.follow(pushes_along(motion), [&](const Response& part) {
        const Index first = motion.series(part.output).first + part.first;
        for (Index k = 0; k < std::ssize(known); ++k) {
          std::copy_n(known[k] + first, part.rows.count, &factors(0, k));
        }
        add_products(part.rows, &regression.scale()[first], factors,
                     {&sums(0, part.state * height), height, width});
      });
    }
    for (Index k = 0; k < std::ssize(open_); ++k) {
      for (Index term = 0; term < std::ssize(terms_); ++term) {
        if (regression.bears_out(
                rival_for(open_[k], terms_[term]), sums(term, k * height),
                sums.block(term, k * height + 1, 1, std::ssize(known)).transpose())) {
          return false;
        }
      }
    }
    return true;
  }

 private:
  /// The states, and the inputs that all records have.
  [[nodiscard]] std::vector<std::string> variable_names() const {
    Index inputs = input_count(rig_.record(0));
    for (Index run = 0; run < survey_.problem.experiment_count(); ++run) {
      inputs = std::min(inputs, input_count(rig_.record(run)));
    }
    std::vector<std::string> names(rig_.states() + inputs);
    for (Index k = -rig_.states(); k < inputs; ++k) {
      names[rig_.states() + k] =
          k < 0 ? rig_.parameters[rig_.of_model + k].name : input_label(rig_.model(0), k);
    }
    return names;
  }

  [[nodiscard]] Rival rival_for(Index state, const CandidateTerm& term) const {
    constexpr double least_novelty =
        0.03;  // The trapezoidal rule errs by less on a resolved motion.
    return {.term = RateTerm{state, term},
            .subject = names_[state],
            .choices = static_cast<double>(rig_.states() * std::ssize(terms_)),
            .repairable = false,
            .least_novelty = least_novelty};
  }

  [[nodiscard]] Pushes pushes_along(const Motion& motion) {
    const auto at = [this, &motion](Index first, const WideRows& sizes) {
      for (Index i = 0; i < sizes.count && own_ > 0; ++i) {
        std::vector<double> inputs(std::ssize(names_) - rig_.states());
        for (Index k = 0; k < std::ssize(inputs); ++k) {
          inputs[k] = motion.grid().inputs(first + i, k);
        }
        for (Index k = 0; k < own_; ++k) {
          columns_[k][i] = terms_[k].value(motion.state(first + i), inputs);
        }
      }
      usual_.evaluate(motion, first, sizes.count,
                      std::span(columns_).first(terms_.size()).subspan(own_));
      into_rows(columns_, sizes);
    };
    return {.states = open_, .count = std::ssize(terms_), .at = at, .gains = gains_};
  }

  const Survey& survey_;
  const Rig<>& rig_;
  std::vector<std::string> names_;
  UsualTerms usual_;
  std::vector<CandidateTerm> terms_;
  Index own_ = 0;  ///< So many of them, the first, are the user's.
  Eigen::MatrixXd gains_;
  std::vector<Index> open_;  ///< The states whose rates may lack a term.
  std::vector<Motion> motions_;
  AlignedDoubles values_;         ///< Of the terms at some instants,
  std::vector<double*> columns_;  ///< with a column for each.
};

}  // namespace greyfit::detail::challenge
