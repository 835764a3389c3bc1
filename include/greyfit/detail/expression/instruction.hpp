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

/// Carries out instructions on a register of lanes for each `K`. The latest result stays in an
/// accumulator, since a store and a load take three times as long as the arithmetic. `address`
/// finds the first lane of a place.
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

  /// A compiler may fuse either of two plain products into their sum, and not alike in all lanes.
  [[nodiscard, gnu::always_inline]] static Values product(const Values& a, const Values& b) {
    return fused(a, b, 0);
  }

  [[gnu::always_inline]] void fetch(Place place) {
    const double* from = address_(place);
    ((latest_[K] = Values::load(from + K * Values::size)), ...);
  }

  [[gnu::always_inline]] void carry_out(const Instruction& i) {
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
      case Code::products_added: return each(i, [](V a, V b, V c, V d) { return fused(c, d, product(a, b)); });
      case Code::products_subtracted: return each(i, [](V a, V b, V c, V d) { return fused(-c, d, product(a, b)); });
      case Code::sine_cosine: sines_in_lanes(address_(i.operands[0]), address_(i.target), address_(i.second_target), lanes); break;
      case Code::call: call_in_lanes(i.operation, address_(i.operands[0]), address_(i.operands[1]), address_(i.target), lanes); break;
    }
    // clang-format on
    fetch(i.target);
  }

  /// Gives the formula as many operands as it takes. `J` counts all but one.
  template <std::copy_constructible Formula, int... J>
  [[gnu::always_inline]] void each(const Instruction& instruction, Formula formula) {
    if constexpr (!requires { formula(latest_[0], latest_[0 * J]...); }) {
      each<Formula, J..., sizeof...(J)>(instruction, formula);
    } else if (sizeof...(J) > 0 && instruction.fresh == Fresh::last) {
      update(
          [&](const Values& latest, const auto&... others) { return formula(others..., latest); },
          address_(instruction.operands[J])...);
    } else {
      update(formula, address_(instruction.operands[J + 1])...);
    }
  }

  template <std::copy_constructible Formula, std::same_as<double*>... Operands>
  [[gnu::always_inline]] void update(Formula formula, Operands... others) {
    const auto one = [&](Values& latest, [[maybe_unused]] Index lane) {
      latest = formula(latest, Values::load(others + lane)...);
    };
    (one(latest_[K], K * Values::size), ...);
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
