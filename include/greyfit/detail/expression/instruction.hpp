/// @file
/// The instructions of a Tape, and the interpreter that carries them out.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>

#include "greyfit/detail/expression/graph.hpp"
#include "greyfit/detail/numeric/sine_cosine.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail::expression {

/// What is done to the operands a, b, c and d; in order of their number.
enum class Code : std::uint8_t {
  copy,
  negate,
  abs,
  direction,
  sqrt,
  power_of_two,
  sine_cosine,  ///< The cosine goes to Instruction::second_target.

  add,
  subtract,
  multiply,
  divide,
  steep_multiply,
  min,
  max,
  less,
  call,  ///< Any other Operation, lane by lane.

  select,
  product_plus,   ///< a b + c
  product_minus,  ///< a b - c
  minus_product,  ///< c - a b

  products_added,       ///< a b + c d
  products_subtracted,  ///< a b - c d
};

[[nodiscard]] constexpr int operand_count(Code code) {
  return 1 + int{code >= Code::add} + int{code >= Code::select} + int{code >= Code::products_added};
}

/// Says where a value is kept.
using Place = std::int32_t;

struct Instruction {
  Code code;
  Operation operation = Operation::constant;
  Place target = 0;  ///< It may be one of the operands.
  Place second_target = 0;
  std::array<Place, 4> operands{};
};

[[gnu::noinline]] inline void call_in_lanes(Operation operation, const double* a, const double* b,
                                            double* result, Index lanes) {
  for (Index lane = 0; lane < lanes; ++lane) {
    result[lane] = evaluate(operation, a[lane], b[lane]);
  }
}

GREYFIT_LAZY [[gnu::noinline]] inline void sines_in_lanes(const double* angles, double* sines,
                                                          double* cosines, Index lanes) {
  for (Index lane = 0; lane < lanes; ++lane) {
    const SineCosine both = sine_cosine(angles[lane]);
    sines[lane] = both.sine;
    cosines[lane] = both.cosine;
  }
}

/// Carries out instructions on so many lanes. `address` finds the first lane of a place.
template <WideValues Values, std::invocable<Place> Address>
class Interpreter {
 public:
  [[gnu::always_inline]] Interpreter(const Address& address, Index lanes)
      : address_(address), lanes_(lanes) {}

  [[gnu::always_inline]] void run(std::span<const Instruction> instructions) const {
    for (const Instruction& instruction : instructions) {
      carry_out(instruction);
    }
  }

 private:
  [[gnu::always_inline]] void carry_out(const Instruction& i) const {
    using V = const Values&;
    // clang-format off
    switch (i.code) {
      case Code::copy: return each(i, [](V a) { return a; });
      case Code::negate: return each(i, [](V a) { return -a; });
      case Code::abs: return each(i, [](V a) { return copysign(a, 1); });
      case Code::direction: return each(i, [](V a) { return copysign(1, a); });
      case Code::sqrt: return each(i, [](V a) { return sqrt(a); });
      case Code::power_of_two: return each(i, [](V a) { return power_of_two(a); });
      case Code::add: return each(i, [](V a, V b) { return a + b; });
      case Code::subtract: return each(i, [](V a, V b) { return a - b; });
      case Code::multiply: return each(i, [](V a, V b) { return a * b; });
      case Code::divide: return each(i, [](V a, V b) { return a / b; });
      case Code::steep_multiply: return each(i, [](V a, V b) { return if_zero(b, 0, a * b); });
      case Code::min: return each(i, [](V a, V b) { return if_less(b, a, b, a); });
      case Code::max: return each(i, [](V a, V b) { return if_less(a, b, b, a); });
      case Code::less: return each(i, [](V a, V b) { return if_less(a, b, 1, 0); });
      case Code::select: return each(i, [](V a, V b, V c) { return if_zero(a, c, b); });
      case Code::product_plus: return each(i, [](V a, V b, V c) { return fused(a, b, c); });
      case Code::product_minus: return each(i, [](V a, V b, V c) { return fused(a, b, -c); });
      case Code::minus_product: return each(i, [](V a, V b, V c) { return fused(-a, b, c); });
      case Code::products_added: return each(i, [](V a, V b, V c, V d) { return fused(c, d, a * b); });
      case Code::products_subtracted: return each(i, [](V a, V b, V c, V d) { return fused(-c, d, a * b); });
      case Code::sine_cosine: return sines_in_lanes(address_(i.operands[0]), address_(i.target), address_(i.second_target), lanes_);
      case Code::call: return call_in_lanes(i.operation, address_(i.operands[0]), address_(i.operands[1]), address_(i.target), lanes_);
    }
    // clang-format on
  }

  /// Gives the formula as many operands as it takes.
  template <std::copy_constructible Formula, std::same_as<double*>... Operands>
  [[gnu::always_inline]] void each(const Instruction& instruction, Formula formula,
                                   Operands... operands) const {
    if constexpr (requires { formula(Values::load(operands)...); }) {
      double* result = address_(instruction.target);
      constexpr Index size = Values::size;
      Index lane = 0;
      for (; size > 1 && lane + 4 * size <= lanes_; lane += 4 * size) {
#pragma GCC unroll 4
        for (Index k = 0; k < 4 * size; k += size) {
          formula(Values::load(operands + lane + k)...).store(result + lane + k);
        }
      }
      for (; lane < lanes_; lane += size) {
        formula(Values::load(operands + lane)...).store(result + lane);
      }
    } else {
      each(instruction, formula, operands..., address_(instruction.operands[sizeof...(operands)]));
    }
  }

  Address address_;
  Index lanes_;
};

}  // namespace greyfit::detail::expression
