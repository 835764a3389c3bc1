/// @file
/// Choosing a Tape's instructions and registers.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/detail/expression/tape.hpp"

namespace greyfit::detail::expression {

class TapeWriter {
 public:
  TapeWriter(Tape& tape, const Graph& graph, std::span<const Node> results,
             const std::vector<bool>& steady)
      : tape_(tape), graph_(graph), nodes_(graph.needed_for(results)), facts_(graph.size()) {
    tape_.variables_ = std::ssize(steady);
    tape_.registers_ = tape_.result(std::ssize(results));
    survey(steady);
    for (Index k = 0; k < std::ssize(results); ++k) {
      Facts& facts = facts_[results[k]];
      ++facts.uses;  // So it is never given up.
      if (facts.place == nowhere && !facts.steady) {
        facts.place = static_cast<Place>(tape_.result(k));
      }
    }
    for (const Node node : nodes_) {
      absorb_products(node);
    }
    for (const Node node : nodes_) {
      write(node);
    }
    for (Index k = 0; k < std::ssize(results); ++k) {
      if (const Place place = facts_[results[k]].place; place != tape_.result(k)) {
        tape_.varying_.push_back({.code = Code::copy,
                                  .target = static_cast<Place>(tape_.result(k)),
                                  .operands = {place}});
      }
    }
  }

 private:
  static constexpr Place nowhere = -1;

  struct Facts {
    Place place = nowhere;
    int uses = 0;           ///< That are still to be written.
    bool steady = true;     ///< Known after prepare().
    bool absorbed = false;  ///< A product that is worked out by its sum's instruction.
    bool written = false;   ///< A sine or cosine that has been.
    Node sine = nowhere;    ///< Of this node, if it is needed.
    Node cosine = nowhere;
  };

  void survey(const std::vector<bool>& steady) {
    for (const Node node : nodes_) {
      const Term& term = graph_[node];
      Facts& facts = facts_[node];
      if (term.operation == Operation::variable) {
        require(term.variable() < std::ssize(steady), "a tape needs variable ", term.variable(),
                ", but has only ", steady.size());
        facts.place = static_cast<Place>(term.variable());
        facts.steady = steady[term.variable()];
      } else if (term.operation == Operation::sin) {
        facts_[term.operands[0]].sine = node;
      } else if (term.operation == Operation::cos) {
        facts_[term.operands[0]].cosine = node;
      }
      for (int k = 0; k < operand_count(term.operation); ++k) {
        ++facts_[term.operands[k]].uses;
        facts.steady = facts.steady && facts_[term.operands[k]].steady;
      }
    }
  }

  /// A product that only one sum uses becomes a part of its instruction.
  void absorb_products(Node node) {
    const Term& term = graph_[node];
    if (term.operation == Operation::add || term.operation == Operation::subtract) {
      for (const Node operand : {term.operands[0], term.operands[1]}) {
        Facts& facts = facts_[operand];
        facts.absorbed =
            graph_[operand].operation == Operation::multiply && facts.uses == 1 && !facts.steady;
      }
    }
  }

  [[nodiscard]] static Code code_of(Operation operation) {
    // clang-format off
    switch (operation) {
      case Operation::negate: return Code::negate;
      case Operation::add: return Code::add;
      case Operation::subtract: return Code::subtract;
      case Operation::multiply: return Code::multiply;
      case Operation::steep_multiply: return Code::steep_multiply;
      case Operation::divide: return Code::divide;
      case Operation::abs: return Code::abs;
      case Operation::direction: return Code::direction;
      case Operation::power_of_two: return Code::power_of_two;
      case Operation::min: return Code::min;
      case Operation::max: return Code::max;
      case Operation::less: return Code::less;
      case Operation::select: return Code::select;
      case Operation::sqrt: return Code::sqrt;
      default: return Code::call;
    }
    // clang-format on
  }

  /// The code for a term, and the nodes that it reads.
  [[nodiscard]] std::pair<Code, std::array<Node, 4>> choose(const Term& term) const {
    const auto [x, y, z] = term.operands;
    const auto& [a, b, unused_by_x] = graph_[x].operands;
    const auto& [c, d, unused_by_y] = graph_[y].operands;
    if (const bool adds = term.operation == Operation::add;
        adds || term.operation == Operation::subtract) {
      if (facts_[x].absorbed && facts_[y].absorbed) {
        return {adds ? Code::products_added : Code::products_subtracted, {a, b, c, d}};
      }
      if (facts_[x].absorbed) {
        return {adds ? Code::product_plus : Code::product_minus, {a, b, y}};
      }
      if (facts_[y].absorbed) {
        return {adds ? Code::product_plus : Code::minus_product, {c, d, x}};
      }
    }
    return {code_of(term.operation), {x, y, z}};
  }

  void write(Node node) {
    const Term& term = graph_[node];
    if (term.operation == Operation::constant) {
      tape_.constants_.emplace_back(place_for(node), term.value);
    } else if (term.operation == Operation::sin || term.operation == Operation::cos) {
      write_sine_and_cosine(node);
    } else if (term.operation != Operation::variable && !facts_[node].absorbed) {
      const auto [code, operands] = choose(term);
      Instruction instruction{.code = code, .operation = term.operation};
      const bool calls_with_one = code == Code::call && operand_count(term.operation) == 1;
      for (int k = 0; k < operand_count(code); ++k) {
        instruction.operands[k] =
            k > 0 && calls_with_one ? instruction.operands[0] : read(operands[k]);
      }
      instruction.target = place_for(node);
      list_for(node).push_back(instruction);
    }
  }

  /// Both are written when the first is reached.
  void write_sine_and_cosine(Node node) {
    const Node angle = graph_[node].operands[0];
    const Place operand = read(angle);
    if (facts_[node].written) {
      return;
    }
    const auto target = [&](Node wanted) {
      if (wanted == nowhere) {
        return static_cast<Place>(tape_.registers_++);
      }
      facts_[wanted].written = true;
      return place_for(wanted);
    };
    list_for(node).push_back({.code = Code::sine_cosine,
                              .target = target(facts_[angle].sine),
                              .second_target = target(facts_[angle].cosine),
                              .operands = {operand}});
  }

  /// The node's register, which is free for another after its last use, unless run() needs it
  /// again.
  Place read(Node node) {
    Facts& facts = facts_[node];
    if (--facts.uses == 0 && !facts.steady && facts.place >= tape_.variables_) {
      free_.push_back(facts.place);
    }
    return facts.place;
  }

  [[nodiscard]] Place place_for(Node node) {
    Facts& facts = facts_[node];
    if (facts.place == nowhere && (facts.steady || free_.empty())) {
      facts.place = static_cast<Place>(tape_.registers_++);
    } else if (facts.place == nowhere) {
      facts.place = free_.back();
      free_.pop_back();
    }
    return facts.place;
  }

  [[nodiscard]] std::vector<Instruction>& list_for(Node node) {
    return facts_[node].steady ? tape_.steady_ : tape_.varying_;
  }

  Tape& tape_;
  const Graph& graph_;
  std::vector<Node> nodes_;
  std::vector<Facts> facts_;
  std::vector<Place> free_;
};

GREYFIT_INLINE Tape::Tape(const Graph& graph, std::span<const Node> results,
                          const std::vector<bool>& steady) {
  const TapeWriter writer(*this, graph, results, steady);
}

GREYFIT_LAZY [[gnu::flatten]] inline void run_singly(std::span<const Instruction> instructions,
                                                     double* registers) {
  const auto address = [registers](Place place) { return registers + place; };
  interpret_on<Wide<1>, 1>(instructions, address);
}

GREYFIT_LAZY void Tape::prepare(double* registers) const {
  for (const auto& [place, value] : constants_) {
    registers[place] = value;
  }
  run_singly(steady_, registers);
}

GREYFIT_LAZY void Tape::run(double* registers) const { run_singly(varying_, registers); }

}  // namespace greyfit::detail::expression
