/// @file
/// Some results of a Graph as a list of instructions, each of which works on many lanes, so that
/// interpreting it costs little.
///
///     std::vector<double> registers(tape.registers() * 32);
///     // Lane l of variable k is registers[k * 32 + l]. Set the steady variables, and then:
///     tape.prepare<32>(registers.data());
///     // As often as need be, set the other variables, and then:
///     tape.run<32>(registers.data());
///     // Lane l of result k is registers[tape.result(k) * 32 + l].
#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/graph.hpp"
#include "greyfit/detail/expression/instruction.hpp"

namespace greyfit::detail::expression {

/// Immutable, so threads may share one. Its registers are the variables, then the results, and then
/// its own. It never writes a variable, and the caller must write nothing else. They are `double`
/// or `float`, and are fastest if aligned to a cache line.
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

  /// Works out all that depends on steady variables alone. They may differ from lane to lane.
  template <int Lanes, std::floating_point Real>
  void prepare(Real* registers) const {
    for (const auto& [number, value] : constants_) {
      std::fill_n(registers + Index{number} * Lanes, Lanes, static_cast<Real>(value));
    }
    execute<Lanes>(steady_, registers);
  }

  /// Works out the rest.
  template <int Lanes, std::floating_point Real>
  void run(Real* registers) const {
    execute<Lanes>(varying_, registers);
  }

 private:
  friend class TapeWriter;

  Index variables_ = 0;
  Index registers_ = 0;
  std::vector<std::pair<std::int32_t, double>> constants_;
  std::vector<Instruction> steady_;
  std::vector<Instruction> varying_;
};

}  // namespace greyfit::detail::expression

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/expression/tape-inl.hpp"
#endif
