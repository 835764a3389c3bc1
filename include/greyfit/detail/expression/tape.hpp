/// @file
/// Some results of a Graph as a list of instructions. It works on single numbers; a Kernel takes it
/// to many lanes.
///
///     std::vector<double> registers(tape.registers());
///     // Variable k is registers[k]. Set the steady variables, and then:
///     tape.prepare(registers.data());
///     // As often as need be, set the other variables, and then:
///     tape.run(registers.data());
///     // Result k is registers[tape.result(k)].
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/graph.hpp"
#include "greyfit/detail/expression/instruction.hpp"

namespace greyfit::detail::expression {

/// Immutable, so threads may share one. Its registers are the variables, then the results, and then
/// its own. It never writes a variable, and the caller must write nothing else.
class Tape {
 public:
  Tape() = default;

  /// `steady` has an entry for each variable: whether it stays as it is from one prepare() to the
  /// next. @throws InvalidArgument if the results need a variable beyond those.
  Tape(const Graph& graph, std::span<const Node> results, const std::vector<bool>& steady);

  [[nodiscard]] Index registers() const { return registers_; }

  /// The register of result `k`. They follow one another.
  [[nodiscard]] Index result(Index k) const { return variables_ + k; }

  /// The number of instructions in run().
  [[nodiscard]] Index length() const { return std::ssize(varying_); }

  /// Works out all that depends on steady variables alone.
  GREYFIT_LAZY void prepare(double* registers) const;

  /// Works out the rest, and writes every result.
  GREYFIT_LAZY void run(double* registers) const;

 private:
  friend class TapeWriter;
  friend class Kernel;

  Index variables_ = 0;
  Index registers_ = 0;
  std::vector<std::pair<Place, double>> constants_;
  std::vector<Instruction> steady_;
  std::vector<Instruction> varying_;
};

}  // namespace greyfit::detail::expression

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/expression/tape-inl.hpp"
#endif
