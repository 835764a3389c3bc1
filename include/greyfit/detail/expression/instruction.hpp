/// @file
/// The instructions of a Tape, and the loop that carries each one out on many lanes.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "greyfit/detail/expression/graph.hpp"
#include "greyfit/detail/numeric/pack.hpp"
#include "greyfit/detail/numeric/sine_cosine.hpp"

namespace greyfit::detail::expression {

/// What is done to the operands a, b, c and d.
enum class Code : std::uint8_t {
  copy,
  negate,
  add,
  subtract,
  multiply,
  divide,
  product_plus,         ///< a b + c
  product_minus,        ///< a b - c
  minus_product,        ///< c - a b
  products_added,       ///< a b + c d
  products_subtracted,  ///< a b - c d
  steep_multiply,
  abs,
  min,
  max,
  less,
  select,
  sqrt,
  sine_cosine,  ///< Of a. The cosine goes to Instruction::second_target.
  call,         ///< Any other Operation, lane by lane.
};

/// Targets and operands are the numbers of registers.
struct Instruction {
  Code code;
  Operation operation = Operation::constant;
  std::int32_t target = 0;
  std::int32_t second_target = 0;
  std::array<std::int32_t, 4> operands{};
};

/// The widest SIMD register that the lanes fill, or else one number.
template <std::floating_point Real, int Lanes>
struct Chunk {
  using Type = Real;
};

#ifdef __GNUC__
template <std::floating_point Real, int Lanes>
  requires(Lanes * sizeof(Real) % sizeof(WidePack) == 0)
struct Chunk<Real, Lanes> {
  typedef Real Type __attribute__((vector_size(sizeof(WidePack))));  // NOLINT(modernize-use-using)
};
#endif

/// Carries out one instruction. The target may be one of the operands.
template <std::floating_point Real, int Lanes>
class Execution {
  using Values = typename Chunk<Real, Lanes>::Type;
  static constexpr int width = sizeof(Values) / sizeof(Real);  // NOLINT(bugprone-sizeof-*)

 public:
  [[gnu::always_inline]] Execution(const Instruction& instruction, Real* registers)
      : instruction_(instruction), registers_(registers) {}

  [[gnu::always_inline]] void operator()() const {
    const Values zero{};
    const Values one = zero + 1;
    using V = Values;
    // clang-format off
    switch (instruction_.code) {
      case Code::copy: return each([](V a) { return a; });
      case Code::negate: return each([](V a) { return -a; });
      case Code::add: return each([](V a, V b) { return a + b; });
      case Code::subtract: return each([](V a, V b) { return a - b; });
      case Code::multiply: return each([](V a, V b) { return a * b; });
      case Code::divide: return each([](V a, V b) { return a / b; });
      case Code::product_plus: return each([](V a, V b, V c) { return a * b + c; });
      case Code::product_minus: return each([](V a, V b, V c) { return a * b - c; });
      case Code::minus_product: return each([](V a, V b, V c) { return c - a * b; });
      case Code::products_added: return each([](V a, V b, V c, V d) { return a * b + c * d; });
      case Code::products_subtracted: return each([](V a, V b, V c, V d) { return a * b - c * d; });
      case Code::steep_multiply: return each([=](V a, V b) { return b == zero ? zero : a * b; });
      case Code::abs: return each([=](V a) { return a <= zero ? zero - a : a; });
      case Code::min: return each([](V a, V b) { return b < a ? b : a; });
      case Code::max: return each([](V a, V b) { return a < b ? b : a; });
      case Code::less: return each([=](V a, V b) { return a < b ? one : zero; });
      case Code::select: return each([=](V a, V b, V c) { return a != zero ? b : c; });
      case Code::sqrt: return roots(operand(0), target());
      case Code::sine_cosine: return sines(operand(0), target(), at(instruction_.second_target));
      case Code::call: return calls(instruction_.operation, operand(0), operand(1), target());
    }
    // clang-format on
  }

 private:
  [[nodiscard, gnu::always_inline]] Real* at(Index number) const {
    return registers_ + number * Lanes;
  }
  [[nodiscard, gnu::always_inline]] Real* target() const { return at(instruction_.target); }
  [[nodiscard, gnu::always_inline]] const Real* operand(int k) const {
    return at(instruction_.operands[k]);
  }

  [[nodiscard, gnu::always_inline]] static Values load(const Real* place) {
    Values values;
    std::memcpy(&values, place, sizeof(values));
    return values;
  }

  /// Gives the formula as many operands as it takes.
  template <typename Formula, std::same_as<const Real*>... Operands>
  [[gnu::always_inline]] void each(Formula formula, Operands... operands) const {
    if constexpr (requires { formula(load(operands)...); }) {
      Real* result = target();
#pragma GCC unroll 8
      for (int lane = 0; lane < Lanes; lane += width) {
        const Values values = formula(load(operands + lane)...);
        std::memcpy(result + lane, &values, sizeof(values));
      }
    } else {
      each(formula, operands..., operand(sizeof...(operands)));
    }
  }

  static void roots(const Real* squares, Real* result) {
    using Array = Eigen::Array<Real, Lanes, 1>;
    const Array values = Array::Map(squares).sqrt();
    std::memcpy(result, values.data(), sizeof(values));
  }

  [[gnu::noinline]] static void sines(const Real* angles, Real* sine, Real* cosine) {
    for (int lane = 0; lane < Lanes; ++lane) {
      const SineCosine both = sine_cosine(angles[lane]);
      sine[lane] = static_cast<Real>(both.sine);
      cosine[lane] = static_cast<Real>(both.cosine);
    }
  }

  [[gnu::noinline]] static void calls(Operation operation, const Real* a, const Real* b,
                                      Real* result) {
    for (int lane = 0; lane < Lanes; ++lane) {
      result[lane] = static_cast<Real>(evaluate(operation, a[lane], b[lane]));
    }
  }

  const Instruction& instruction_;
  Real* registers_;
};

template <int Lanes, std::floating_point Real>
[[gnu::noinline]] void execute(std::span<const Instruction> instructions, Real* registers) {
  for (const Instruction& instruction : instructions) {
    Execution<Real, Lanes>(instruction, registers)();
  }
}

}  // namespace greyfit::detail::expression
