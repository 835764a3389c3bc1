/// @file
/// Some results of a Graph, worked out in many lanes at once: by machine code that is written for
/// them where that is possible, and else by the interpreter.
///
/// A value is a row with a number for each lane, and rows follow one another in a bank. Each bank
/// has an address of its own, so one kernel's results are another's variables with no copying.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/instruction.hpp"

namespace greyfit::detail::expression {

/// A kernel's own rows, its results, and two groups of variables.
using Banks = std::array<double*, 4>;

/// A Place in a kernel is a bank, in the bits from here on, and a position within that.
inline constexpr int bank_shift = 28;
inline constexpr Place within_bank = (1 << bank_shift) - 1;

struct Backend {
  InstructionSet set = widest_instruction_set();
  bool generates = true;  ///< Where it can.
};

/// Immutable, so threads may share one.
class Kernel {
 public:
  /// How many variables there are of each sort, in the order of their numbers.
  struct Variables {
    Index steady = 0;  ///< Fixed by prepare().
    Index first = 0;
    Index second = 0;
    bool uniform = false;  ///< Each steady one has the same value in all lanes.
  };

  /// `lanes` fills whole lines.
  GREYFIT_LAZY Kernel(Graph graph, std::span<const Node> results, const Variables& variables,
                      Index lanes, const Backend& backend = {});

  /// Its own rows, for a row of each steady variable; or for a value of each, if they are uniform.
  GREYFIT_LAZY [[nodiscard]] AlignedDoubles prepare(std::span<const double> steady) const;

  /// Works on the first `active` lanes, which fill whole lines. The results overlap no variables.
  GREYFIT_LAZY void run(AlignedDoubles& own, double* results, const double* first,
                        const double* second, Index active) const {
    const Banks banks{own.data(), results, const_cast<double*>(first), const_cast<double*>(second)};
    entry_ != nullptr ? entry_(banks.data(), active) : interpret(varying_, banks, active);
  }

 private:
  GREYFIT_LAZY void interpret(std::span<const Instruction> instructions, const Banks& banks,
                              Index active) const;

  Index own_lanes_;  ///< Machine code needs only a line of uniform values, which spares the cache.
  bool uniform_;
  InstructionSet set_;
  Index own_rows_ = 0;
  std::vector<std::pair<Place, double>> constants_;
  std::vector<Instruction> steady_;
  std::vector<Instruction> varying_;
  std::shared_ptr<const void> code_;
  void (*entry_)(double* const* banks, Index active) = nullptr;
};

}  // namespace greyfit::detail::expression

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/expression/kernel-inl.hpp"
#endif
