/// @file
/// The bodies of detail/ode/traced_system.hpp.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/elementary.hpp"
#include "greyfit/detail/ode/step_formulas.hpp"
#include "greyfit/detail/ode/tableau.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

struct TracedSystem::Jets {
  GREYFIT_LAZY Jets(Formulas traced, Order order, bool large)
      : formulas(std::move(traced)),
        outputs(differentiated(formulas, formulas.outputs)),
        initial(differentiated(formulas, formulas.initial)) {
    constexpr Index most_products = 300'000;  // More take about a second to record.
    const auto count = [](const Jet& jet, Index first) {
      Index slopes = 0;
      for (const auto& of_value : jet.slopes) {
        slopes += std::ranges::count_if(of_value, [&](auto one) { return one.variable >= first; });
      }
      return slopes;
    };
    if (order != Order::fourth) {
      tableau = tableau_of(order);
      return;
    }
    const Jet rates = differentiated(formulas, formulas.rates);
    if (3 * count(rates, 0) * formulas.states <= most_products) {
      step = StepFormulas(formulas, rates).end();
    }
    if (count(step, formulas.parameters) * formulas.time() > most_products) {
      step = {};
    }
    for (std::size_t k = 0; large && k < step.slopes.size(); ++k) {
      std::vector<Index>& states = couplings.emplace_back();
      for (const Jet::Slope& slope : step.slopes[k]) {
        if (slope.variable >= formulas.parameters) {
          states.push_back(slope.variable - formulas.parameters);
        }
      }
    }
  }

  Formulas formulas;
  Jet outputs;
  Jet initial;
  Jet step;         ///< The classical one,
  Tableau tableau;  ///< or else another method.
  std::vector<std::vector<Index>> couplings;
};

/// Writes the graph of one kernel.
class TracedSystem::Writer {
  using Node = expression::Node;
  using Symbol = expression::Symbol;
  using Operation = expression::Operation;
  using Symbols = std::vector<Symbol>;

 public:
  Writer(const Jets& jets, const LaneLayout& layout, const Job& job)
      : jets_(jets),
        job_(job),
        formulas_(jets.formulas),
        layout_(layout),
        wanted_(job.wanted),
        state_rows_(formulas_.states * (std::ssize(wanted_) + 1) + 1),
        meanings_(formulas_.rounded() + 1) {
    for (Index k = 0; k < formulas_.time(); ++k) {
      const Index state = k - formulas_.parameters;
      meanings_[k] = state < 0 ? steady(k) : of_state(std::ssize(wanted_), state);
    }
    meanings_[formulas_.rounded()] = job.rounded ? 1 : 0;
  }

  GREYFIT_LAZY [[nodiscard]] expression::Kernel kernel(Index lanes) && {
    const Task task = job_.task;
    const Symbols results = task == Task::initialise ? chained(jets_.initial)
                            : task == Task::measure  ? measure()
                                                     : step(task == Task::leap);
    const std::vector<Node> nodes = nodes_of(results);
    const Index samples = 2 * layout_.sample_rows();
    return {
        std::move(graph_), nodes, {layout_.steady(), state_rows_, samples, job_.uniform}, lanes};
  }

 private:
  [[nodiscard]] Symbol steady(Index k) { return {graph_, graph_.variable(k)}; }
  [[nodiscard]] Symbol of_state(Index direction, Index state) {
    return steady(layout_.steady() + direction * formulas_.states + state);
  }

  /// Of the sample, and then of the next.
  [[nodiscard]] Symbol row(Index k) { return steady(layout_.steady() + state_rows_ + k); }

  [[nodiscard]] std::vector<Node> nodes_of(const Symbols& symbols) {
    std::vector<Node> nodes(symbols.size());
    std::ranges::transform(symbols, nodes.begin(), [&](Symbol one) { return one.node(graph_); });
    return nodes;
  }

  [[nodiscard]] static Symbol if_less(Symbol x, Symbol y, Symbol yes, Symbol no) {
    return Symbol::apply(Operation::select, Symbol::apply(Operation::less, x, y), yes, no);
  }

  /// For each direction, and last for the value, all results of a jet. With `factors`, those get
  /// the slopes by the states, which are then left out of the sums.
  GREYFIT_LAZY [[nodiscard]] Symbols chained(const Jet& jet, Symbols* factors = nullptr) {
    std::vector<Node> nodes = jet.values;
    for (std::size_t k = 0; k < jet.values.size() && !wanted_.empty(); ++k) {
      std::ranges::transform(jet.slopes[k], std::back_inserter(nodes), &Jet::Slope::node);
    }
    nodes = graph_.copy_from(formulas_.graph, nodes, nodes_of(meanings_));
    Symbols all;
    for (Index direction = 0; direction < std::ssize(wanted_); ++direction) {
      for (std::size_t next = jet.values.size(); const auto& slopes : jet.slopes) {
        Symbol& sum = all.emplace_back();
        for (const Jet::Slope& slope : slopes) {
          const Symbol factor(graph_, nodes[next++]);
          if (slope.variable < formulas_.parameters) {
            sum += slope.variable == wanted_[direction] ? factor : 0;
          } else if (factors == nullptr) {
            sum += factor * of_state(direction, slope.variable - formulas_.parameters);
          } else if (direction == 0) {
            factors->push_back(factor);
          }
        }
      }
    }
    for (std::size_t k = 0; k < jet.values.size(); ++k) {
      all.emplace_back(graph_, nodes[k]);
    }
    return all;
  }

  /// By the cubics of an Interpolant.
  [[nodiscard]] Symbol input_at(Index input, Symbol fraction, Symbol width) {
    const Symbol bend = layout_.pieces == 1 ? width * width * (1.0 / 6) : 1.0 / 6;
    Symbol value;
    for (Index piece = 0; piece < layout_.pieces; ++piece) {
      const Index from = layout_.knot(input, piece);
      const Index to =
          piece + 1 < layout_.pieces ? from + 2 : layout_.sample_rows() + layout_.knot(input, 0);
      const Symbol s = fraction * static_cast<double>(layout_.pieces) - static_cast<double>(piece);
      const Symbol rise = steady(layout_.rises(input)) * (row(to) - row(from));
      const Symbol change = row(to + 1) - row(from + 1);
      const Symbol curve = (3 * row(from + 1) + change) + s * change;
      const Symbol own = row(from) + s * (rise + (s - 1) * bend * curve);
      value = piece == 0 ? own : if_less(s, 0, value, own);
    }
    return value;
  }

  /// Gives the time and the inputs of a `moment` their meaning, at a fraction of the interval.
  void set_instant(Index moment, Symbol fraction) {
    const Symbol start = row(LaneLayout::time);
    const Symbol end = row(layout_.sample_rows() + LaneLayout::time);
    meanings_[formulas_.elapsed(moment)] =
        (start - steady(layout_.first_time())) + fraction * (end - start);
    meanings_[formulas_.time(moment)] = min(start + fraction * (end - start), end);
    for (Index input = 0; input < layout_.inputs; ++input) {
      meanings_[formulas_.input(input, moment)] = input_at(input, fraction, end - start);
    }
  }

  /// The state after a step by the tableau, between two fractions of the interval.
  GREYFIT_LAZY [[nodiscard]] Symbols by_tableau(Symbol from, Symbol to) {
    const std::span state(&meanings_[formulas_.state(0)], formulas_.states);
    const Symbols start(state.begin(), state.end());
    std::vector<std::vector<Node>> rates;
    for (double reach = 0; const std::vector<double>& weights : jets_.tableau) {
      set_instant(0, from + reach * (to - from));
      rates.push_back(graph_.copy_from(formulas_.graph, formulas_.rates, nodes_of(meanings_)));
      for (Index k = 0; k < formulas_.states; ++k) {
        Symbol rate;
        for (std::size_t stage = 0; stage < weights.size(); ++stage) {
          rate += weights[stage] * Symbol(graph_, rates[stage][k]);
        }
        state[k] = start[k] + meanings_[formulas_.length()] * rate;
      }
      reach = std::accumulate(weights.begin(), weights.end(), 0.0);
    }
    return {state.begin(), state.end()};
  }

  /// Steps beyond the interval's end have no length.
  GREYFIT_LAZY [[nodiscard]] Symbols step(bool leaps) {
    const Symbol from = leaps ? 0 : of_state(std::ssize(wanted_) + 1, 0);
    const Symbol to = leaps ? 1 : min(from + row(LaneLayout::stride), 1);
    meanings_[formulas_.length()] =
        (to - from) * (row(layout_.sample_rows() + LaneLayout::time) - row(LaneLayout::time));
    for (Index moment = 0; const Symbol now : {from, 0.5 * (from + to), to}) {
      set_instant(moment++, now);
    }
    Symbols factors;
    Symbols results = jets_.tableau.empty()
                          ? chained(jets_.step, jets_.couplings.empty() ? nullptr : &factors)
                          : by_tableau(from, to);
    results.push_back(to);
    results.insert(results.end(), factors.begin(), factors.end());
    return results;
  }

  /// A row is (derivatives, value + correction - measured) times the weight and the output's scale,
  /// or zeros where nothing was measured.
  GREYFIT_LAZY [[nodiscard]] Symbols measure() {
    meanings_[formulas_.time()] = row(LaneLayout::time);
    meanings_[formulas_.elapsed()] = row(LaneLayout::time) - steady(layout_.first_time());
    for (Index input = 0; input < layout_.inputs; ++input) {
      meanings_[formulas_.input(input)] = row(layout_.knot(input, 0));
    }
    const Symbols all = chained(jets_.outputs);
    Symbols rows;
    for (Index output = 0; output < layout_.outputs; ++output) {
      const auto field = [&](Index k) { return row(layout_.of_output(output) + k); };
      const Symbol measured = field(LaneLayout::measured);
      const Symbol factor = if_less(abs(measured), infinity,
                                    field(LaneLayout::weight) * steady(layout_.scale(output)), 0);
      for (Index column = 0; column <= std::ssize(wanted_); ++column) {
        const Symbol entry =
            all[column * layout_.outputs + output] +
            (column < std::ssize(wanted_) ? 0 : field(LaneLayout::correction) - measured);
        rows.push_back(Symbol::apply(Operation::steep_multiply, entry, factor));
      }
    }
    return rows;
  }

  const Jets& jets_;
  const Job& job_;
  const Formulas& formulas_;
  LaneLayout layout_;
  std::span<const Index> wanted_;
  Index state_rows_;
  expression::Graph graph_;
  Symbols meanings_;  ///< Of the formulas' variables.
};

GREYFIT_INLINE const TracedSystem::Jets& TracedSystem::jets() const {
  std::call_once(differentiated_, [&] {
    jets_ = std::make_shared<const Jets>(formulas, order, lanes() == line_of_doubles);
  });
  return *jets_;
}

GREYFIT_INLINE Index TracedSystem::lanes() const {
  constexpr Index many_rows = 100;  // At 32 lanes, two such states fill the first cache.
  return formulas.states * formulas.time() > many_rows ? line_of_doubles : 32;
}

GREYFIT_INLINE const std::vector<std::vector<Index>>& TracedSystem::couplings() const {
  return jets().couplings;
}

GREYFIT_INLINE bool TracedSystem::playable() const {
  return order != Order::fourth || !jets().step.values.empty();
}

GREYFIT_LAZY const expression::Kernel& TracedSystem::kernel(const Job& job) const {
  const std::scoped_lock lock(mutex_);
  auto found = kernels_.find(job);
  if (found == kernels_.end()) {
    found = kernels_.emplace(job, Writer(jets(), layout(job.pieces), job).kernel(lanes())).first;
  }
  return found->second;
}

}  // namespace greyfit::detail
