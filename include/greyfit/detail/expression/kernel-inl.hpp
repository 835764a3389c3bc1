/// @file
/// The bodies of detail/expression/kernel.hpp.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "greyfit/detail/expression/elementary.hpp"
#include "greyfit/detail/expression/kernel.hpp"
#include "greyfit/detail/expression/machine_code-inl.hpp"
#include "greyfit/detail/expression/tape.hpp"

namespace greyfit::detail::expression {

GREYFIT_LAZY Kernel::Kernel(Graph graph, std::span<const Node> results, const Variables& variables,
                            Index lanes, const Backend& backend)
    : own_lanes_(lanes), uniform_(variables.uniform), set_(backend.set) {
  std::vector<bool> steady(variables.steady, true);
  steady.resize(variables.steady + variables.first + variables.second, false);
  const std::vector<Node> plain = in_arithmetic(graph, results);
  Tape tape(graph, plain, steady);

  const Index given = variables.first + variables.second + std::ssize(results);
  own_rows_ = tape.registers() - given;
  const auto places_with = [&](Index own_lanes) {  // Of the tape's registers.
    std::vector<Place> all;
    std::array<Index, 4> rows{};
    const auto give = [&](Index bank, Index count) {
      for (Index k = 0; k < count; ++k) {
        all.push_back(static_cast<Place>((bank << bank_shift) +
                                         (bank == 0 ? own_lanes : lanes) * rows[bank]++));
      }
    };
    give(0, variables.steady);
    give(2, variables.first);
    give(3, variables.second);
    give(1, std::ssize(results));
    give(0, own_rows_ - variables.steady);
    return all;
  };

#ifdef GREYFIT_GENERATES_CODE
  if (backend.generates && set_ != InstructionSet::portable) {
    try {
      const Index own_lanes = uniform_ ? line_of_doubles : lanes;
      const auto code = std::make_shared<const MachineCode>(tape.varying_, places_with(own_lanes),
                                                            set_, uniform_);
      entry_ = code->entry;
      code_ = code;
      own_lanes_ = own_lanes;
      tape.varying_.clear();
    } catch (const Xbyak::Error&) {  // The system denies executable memory.
      entry_ = nullptr;
    }
  }
#endif
  const std::vector<Place> places = places_with(own_lanes_);
  const auto relocated = [&](std::vector<Instruction> instructions) {
    for (Instruction& instruction : instructions) {
      instruction.target = places[instruction.target];
      std::ranges::for_each(instruction.operands, [&](Place& place) { place = places[place]; });
    }
    mark_fresh_operands(instructions);
    return instructions;
  };
  steady_ = relocated(std::move(tape.steady_));
  varying_ = relocated(std::move(tape.varying_));
  for (const auto& [place, value] : tape.constants_) {
    constants_.emplace_back(places[place], value);
  }
}

GREYFIT_LAZY AlignedDoubles Kernel::prepare(std::span<const double> steady) const {
  AlignedDoubles own(own_rows_ * own_lanes_);
  const Index copies = uniform_ ? own_lanes_ : 1;
  for (Index k = 0; k < std::ssize(steady); ++k) {
    std::fill_n(&own[k * copies], copies, steady[k]);
  }
  for (const auto& [place, value] : constants_) {
    std::fill_n(&own[place], own_lanes_, value);
  }
  interpret(steady_, {own.data(), own.data(), own.data(), own.data()}, own_lanes_);
  return own;
}

GREYFIT_LAZY void Kernel::interpret(std::span<const Instruction> instructions, const Banks& banks,
                                    Index active) const {
  on_widest(
      [=, &banks]<WideValues Values>() {
        constexpr Index line = line_of_doubles / Values::size;  // In registers,
        constexpr Index most = std::min<Index>(4 * line, 8);    // of which x86 may have only 16.
        for (Index first = 0; first < active;) {
          const Banks from{banks[0] + first, banks[1] + first, banks[2] + first, banks[3] + first};
          const auto address = [&from](Place place) {
            return from[place >> bank_shift] + (place & within_bank);
          };
          const Index left = (active - first) / Values::size;
          const Index count = left >= most ? most : left >= 2 * line ? 2 * line : line;
          count == most   ? interpret_on<Values, most>(instructions, address)
          : count == line ? interpret_on<Values, line>(instructions, address)
                          : interpret_on<Values, 2 * line>(instructions, address);
          first += count * Values::size;
        }
      },
      set_);
}

}  // namespace greyfit::detail::expression
