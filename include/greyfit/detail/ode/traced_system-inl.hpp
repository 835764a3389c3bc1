/// @file
/// The bodies of detail/ode/traced_system.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/elementary.hpp"
#include "greyfit/detail/ode/step_formulas.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

struct TracedSystem::Jets {
  GREYFIT_LAZY explicit Jets(Formulas traced)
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
    const Jet rates = differentiated(formulas, formulas.rates);
    if (3 * count(rates, 0) * formulas.states <= most_products) {
      step = StepFormulas(formulas, rates).end();
    }
    if (count(step, formulas.parameters) * formulas.time() > most_products) {
      step = {};
    }
  }

  Formulas formulas;
  Jet outputs;
  Jet initial;
  Jet step;
};

/// Writes the graph of one kernel.
class TracedSystem::Writer {
  using Node = expression::Node;
  using Symbol = expression::Symbol;
  using Operation = expression::Operation;
  using Symbols = std::vector<Symbol>;

 public:
  Writer(const Jets& jets, const LaneLayout& layout, std::span<const Index> wanted)
      : jets_(jets),
        formulas_(jets.formulas),
        layout_(layout),
        wanted_(wanted),
        state_rows_(formulas_.states * (std::ssize(wanted) + 1) + 1),
        meanings_(formulas_.rounded() + 1) {
    for (Index k = 0; k < formulas_.time(); ++k) {
      const Index state = k - formulas_.parameters;
      meanings_[k] = state < 0 ? steady(k) : of_state(std::ssize(wanted), state);
    }
  }

  GREYFIT_LAZY [[nodiscard]] expression::Kernel kernel(Task task, Index lanes) && {
    const Symbols results = task == Task::initialise ? next_state(jets_.initial, elapsed())
                            : task == Task::enter    ? enter()
                            : task == Task::step     ? step()
                                                     : measure();
    const std::vector<Node> nodes = nodes_of(results);
    const Index others = std::max(2 * layout_.sample_rows(), layout_.interval_rows());
    return {std::move(graph_), nodes, {layout_.steady(), state_rows_, others}, lanes};
  }

 private:
  [[nodiscard]] Symbol steady(Index k) { return {graph_, graph_.variable(k)}; }
  [[nodiscard]] Symbol of_state(Index direction, Index state) {
    return steady(layout_.steady() + direction * formulas_.states + state);
  }
  [[nodiscard]] Symbol elapsed() { return of_state(std::ssize(wanted_) + 1, 0); }

  /// Of the sample or the interval.
  [[nodiscard]] Symbol row(Index k) { return steady(layout_.steady() + state_rows_ + k); }

  [[nodiscard]] std::vector<Node> nodes_of(const Symbols& symbols) {
    std::vector<Node> nodes(symbols.size());
    std::ranges::transform(symbols, nodes.begin(), [&](Symbol one) { return one.node(graph_); });
    return nodes;
  }

  [[nodiscard]] static Symbol if_less(Symbol x, Symbol y, Symbol yes, Symbol no) {
    return Symbol::apply(Operation::select, Symbol::apply(Operation::less, x, y), yes, no);
  }

  /// For each direction, and last for the value, all results of a jet.
  GREYFIT_LAZY [[nodiscard]] Symbols chained(const Jet& jet) {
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
          if (slope.variable >= formulas_.parameters) {
            sum += factor * of_state(direction, slope.variable - formulas_.parameters);
          } else if (slope.variable == wanted_[direction]) {
            sum += factor;
          }
        }
      }
    }
    for (std::size_t k = 0; k < jet.values.size(); ++k) {
      all.emplace_back(graph_, nodes[k]);
    }
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] Symbols next_state(const Jet& jet, Symbol reached) {
    Symbols state = chained(jet);
    state.push_back(reached);
    return state;
  }

  /// The steps are those of Course::fixed_steps(), and none where there is no width.
  GREYFIT_LAZY [[nodiscard]] Symbols enter() {
    const Index next = layout_.sample_rows();
    const Symbol origin = steady(layout_.first_time());
    const Symbol width = row(next) - row(0);
    const Symbol steps = max(expression::nearest_whole(width * steady(layout_.density())), 1);
    const Symbol inverse = 1 / (steps * width);
    Symbols interval{if_less(0, width, steps, 0),
                     row(0) - origin,
                     row(next) - origin,
                     row(next),
                     if_less(0, width, width * width * inverse, 0),
                     if_less(0, width, steps * inverse, 0)};
    const Symbol bend = layout_.pieces == 1 ? width * width * (1.0 / 6) : 1.0 / 6;
    for (Index input = 0; input < layout_.inputs; ++input) {
      for (Index piece = 0; piece < layout_.pieces; ++piece) {
        const Index from = layout_.knot(input, piece);
        const Index to = piece + 1 < layout_.pieces ? from + 2 : next + layout_.knot(input, 0);
        const Symbol left = row(from + 1) * bend;
        const Symbol right = row(to + 1) * bend;
        const Symbol rise = steady(layout_.rises(input)) * (row(to) - row(from));
        interval.insert(interval.end(),
                        {row(from), rise - 2 * left - right, 3 * left, right - left});
      }
    }
    return interval;
  }

  [[nodiscard]] Symbol input_at(Index input, Symbol fraction) {
    Symbol value;
    for (Index piece = 0; piece < layout_.pieces; ++piece) {
      const Index first = LaneLayout::cubics + 4 * (input * layout_.pieces + piece);
      const Symbol s = fraction * static_cast<double>(layout_.pieces) - static_cast<double>(piece);
      const Symbol own =
          row(first) + s * (row(first + 1) + s * (row(first + 2) + s * row(first + 3)));
      value = piece == 0 ? own : if_less(s, 0, value, own);
    }
    return value;
  }

  /// The last step ends on the interval's end, and any after it have no length.
  GREYFIT_LAZY [[nodiscard]] Symbols step() {
    const Symbol from = elapsed();
    const Symbol usual = row(LaneLayout::length);
    const Symbol end = row(LaneLayout::end);
    const Symbol to = if_less(from + 1.5 * usual, end, from + usual, end);
    meanings_[formulas_.length()] = to - from;
    meanings_[formulas_.rounded()] = steady(layout_.rounded());
    for (Index moment = 0; const Symbol now : {from, from + 0.5 * (to - from), to}) {
      meanings_[formulas_.elapsed(moment)] = now;
      meanings_[formulas_.time(moment)] =
          min(steady(layout_.first_time()) + now, row(LaneLayout::end_time));
      for (Index input = 0; input < layout_.inputs; ++input) {
        meanings_[formulas_.input(input, moment)] =
            input_at(input, (now - row(LaneLayout::start)) * row(LaneLayout::inverse_width));
      }
      ++moment;
    }
    return next_state(jets_.step, to);
  }

  /// A row is (derivatives, value + correction - measured) times the weight and the output's scale,
  /// or zeros where nothing was measured.
  GREYFIT_LAZY [[nodiscard]] Symbols measure() {
    meanings_[formulas_.time()] = row(0);
    meanings_[formulas_.elapsed()] = row(0) - steady(layout_.first_time());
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
  const Formulas& formulas_;
  LaneLayout layout_;
  std::span<const Index> wanted_;
  Index state_rows_;
  expression::Graph graph_;
  Symbols meanings_;  ///< Of the formulas' variables.
};

GREYFIT_INLINE const TracedSystem::Jets& TracedSystem::jets() const {
  std::call_once(differentiated_, [&] { jets_ = std::make_shared<const Jets>(formulas); });
  return *jets_;
}

GREYFIT_INLINE Index TracedSystem::lanes() const {
  constexpr Index many_rows = 100;  // At 32 lanes, two such states fill the first cache.
  return formulas.states * formulas.time() > many_rows ? 8 : 32;
}

GREYFIT_INLINE bool TracedSystem::playable() const { return !jets().step.values.empty(); }

GREYFIT_LAZY const expression::Kernel& TracedSystem::kernel(Task task, Index pieces,
                                                            std::span<const Index> wanted) const {
  const std::scoped_lock lock(mutex_);
  const std::tuple key(task, pieces, std::vector(wanted.begin(), wanted.end()));
  auto found = kernels_.find(key);
  if (found == kernels_.end()) {
    found =
        kernels_.emplace(key, Writer(jets(), layout(pieces), wanted).kernel(task, lanes())).first;
  }
  return found->second;
}

}  // namespace greyfit::detail
