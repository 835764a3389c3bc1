/// @file
/// The instructions of a Tape, and the interpreter that carries them out.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <utility>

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

/// Which of an instruction's operands is the result of the one before, and so still in registers.
enum class Fresh : std::uint8_t { none, first, last };

struct Instruction {
  Code code;
  Operation operation = Operation::constant;
  Fresh fresh = Fresh::none;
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

/// Sets Instruction::fresh, and swaps operands where that helps.
inline void mark_fresh_operands(std::span<Instruction> instructions) {
  for (std::size_t k = 1; k < instructions.size(); ++k) {
    const Instruction& before = instructions[k - 1];
    auto& [code, operation, fresh, target, second_target, operands] = instructions[k];
    const int last = operand_count(code) - 1;
    if (code >= Code::product_plus && operands[1] == before.target) {
      std::swap(operands[0], operands[1]);
    } else if (code >= Code::products_added && operands[2] == before.target) {
      std::swap(operands[2], operands[3]);
    }
    fresh = operands[0] == before.target      ? Fresh::first
            : operands[last] == before.target ? Fresh::last
                                              : Fresh::none;
  }
}

/// What an instruction makes of its operands. A compiler may fuse either of two plain products into
/// their sum, and not alike in all lanes, so the first is fused with 0.
template <Code What, WideValues Values>
[[nodiscard, gnu::always_inline]] inline Values result_of(const Values& a, const Values& b,
                                                          const Values& c, const Values& d) {
  // clang-format off
  switch (What) {
    case Code::negate: return -a;
    case Code::abs: return copysign(a, 1);
    case Code::direction: return copysign(1, a);
    case Code::sqrt: return sqrt(a);
    case Code::power_of_two: return power_of_two(a);
    case Code::add: return a + b;
    case Code::subtract: return a - b;
    case Code::multiply: return a * b;
    case Code::divide: return a / b;
    case Code::steep_multiply: return if_zero(b, 0, a * b);
    case Code::min: return if_less(b, a, b, a);
    case Code::max: return if_less(a, b, b, a);
    case Code::less: return if_less(a, b, 1, 0);
    case Code::select: return if_zero(a, c, b);
    case Code::product_plus: return fused(a, b, c);
    case Code::product_minus: return fused(a, b, -c);
    case Code::minus_product: return fused(-a, b, c);
    case Code::products_added: return fused(c, d, fused(a, b, 0));
    case Code::products_subtracted: return fused(-c, d, fused(a, b, 0));
    default: return a;
  }
  // clang-format on
}

/// Carries out instructions on a register of lanes for each `K`. The latest result stays in an
/// accumulator, since a store and a load take three times as long as the arithmetic. `address`
/// finds the first lane of a place.
///
/// No arithmetic is in a lambda: one that is not inlined lacks the instruction set, and so rounds
/// in another way.
template <WideValues Values, std::invocable<Place> Address, Index... K>
class Interpreter {
 public:
  [[gnu::always_inline]] explicit Interpreter(const Address& address) : address_(address) {}

  [[gnu::always_inline]] void run(std::span<const Instruction> instructions) {
    for (const Instruction& instruction : instructions) {
      if (instruction.fresh == Fresh::none) {
        fetch(instruction.operands[0]);
      }
      carry_out(instruction);
      double* result = address_(instruction.target);
      (latest_[K].store(result + K * Values::size), ...);
    }
  }

 private:
  static constexpr Index lanes = sizeof...(K) * Values::size;

  [[gnu::always_inline]] void fetch(Place place) {
    const double* from = address_(place);
    ((latest_[K] = Values::load(from + K * Values::size)), ...);
  }

  [[gnu::always_inline]] void carry_out(const Instruction& i) {
    using enum Code;
    // clang-format off
    switch (i.code) {
      case copy: return;
      case negate: return each<negate>(i);
      case abs: return each<abs>(i);
      case direction: return each<direction>(i);
      case sqrt: return each<sqrt>(i);
      case power_of_two: return each<power_of_two>(i);
      case add: return each<add>(i);
      case subtract: return each<subtract>(i);
      case multiply: return each<multiply>(i);
      case divide: return each<divide>(i);
      case steep_multiply: return each<steep_multiply>(i);
      case min: return each<min>(i);
      case max: return each<max>(i);
      case less: return each<less>(i);
      case select: return each<select>(i);
      case product_plus: return each<product_plus>(i);
      case product_minus: return each<product_minus>(i);
      case minus_product: return each<minus_product>(i);
      case products_added: return each<products_added>(i);
      case products_subtracted: return each<products_subtracted>(i);
      case sine_cosine: sines_in_lanes(address_(i.operands[0]), address_(i.target), address_(i.second_target), lanes); break;
      case call: call_in_lanes(i.operation, address_(i.operands[0]), address_(i.operands[1]), address_(i.target), lanes); break;
    }
    // clang-format on
    fetch(i.target);
  }

  template <Code What>
  [[gnu::always_inline]] void each(const Instruction& instruction) {
    constexpr int last = operand_count(What) - 1;
    if (last > 0 && instruction.fresh == Fresh::last) {
      update<What, last>(instruction.operands);
    } else {
      update<What, 0>(instruction.operands);
    }
  }

  /// The accumulator holds the operand `Held`.
  template <Code What, int Held>
  [[gnu::always_inline]] void update(const std::array<Place, 4>& places) {
    const double* const a = address_(places[0]);
    const double* const b = address_(places[1]);
    const double* const c = address_(places[2]);
    const double* const d = address_(places[3]);
    constexpr int count = operand_count(What);
    ((latest_[K] = result_of<What>(
          operand < Held != 0, K > (a), operand<(Held != 1 && count > 1), K>(b),
          operand<(Held != 2 && count > 2), K>(c), operand<(Held != 3 && count > 3), K>(d))),
     ...);
  }

  template <bool Stored, Index Register>
  [[nodiscard, gnu::always_inline]] Values operand(const double* lanes_at) const {
    return Stored ? Values::load(lanes_at + Register * Values::size) : latest_[Register];
  }

  Address address_;
  Values latest_[sizeof...(K)];
};

/// Runs the instructions on so many `Registers` of lanes.
template <WideValues Values, Index Registers>
[[gnu::always_inline]] inline void interpret_on(std::span<const Instruction> instructions,
                                                const std::invocable<Place> auto& address) {
  [&]<Index... K>(std::integer_sequence<Index, K...>) {
    Interpreter<Values, decltype(address), K...>(address).run(instructions);
  }(std::make_integer_sequence<Index, Registers>{});
}

}  // namespace greyfit::detail::expression
