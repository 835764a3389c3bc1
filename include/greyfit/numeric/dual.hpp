/// @file
/// Dual numbers: exact derivatives of any code that is a template on its scalar.
///
/// A Dual is a value with `Width` partial derivatives, which every operation
/// carries along by the chain rule, in SIMD registers. Call the functions of
/// `<cmath>`, and max(), min(), clamp() and sign(), without `std::`, so that the ones for duals
/// are found:
///
///     const auto x = Dual<2>::variable(3.0, 0);
///     const auto y = x * sin(x);  // y.value(), y.derivative(0)
#pragma once

// The C names put every overload in the global namespace: abs(0.5) must never be the integer abs.
#include <math.h>    // NOLINT(modernize-deprecated-headers)
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <concepts>
#include <cstring>
#include <numbers>
#include <ostream>
#include <type_traits>
#include <utility>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/pack.hpp"
#include "greyfit/detail/numeric/sine_cosine.hpp"

namespace greyfit {

/// A value and its derivatives by `Width` variables. Comparisons see the value alone.
template <int Width>
  requires(Width >= 0)
class Dual {
 public:
  /// Zero.
  constexpr Dual() = default;

  /// A constant.
  constexpr Dual(double value) : value_(value) {}

  /// A value with these derivatives.
  Dual(double value, const std::array<double, Width>& derivatives) : value_(value) {
    std::memcpy(packs_.data(), derivatives.data(), sizeof(derivatives));
  }

  /// Variable number `position`, from 0: its derivative by itself is 1.
  [[nodiscard]] static Dual variable(double value, Index position) {
    std::array<double, Width> unit{};
    unit.at(position) = 1;
    return {value, unit};
  }

  /// The value.
  [[nodiscard]] constexpr double value() const { return value_; }

  /// All the derivatives.
  [[nodiscard]] std::array<double, Width> derivatives() const {
    std::array<double, Width> all{};
    std::memcpy(all.data(), packs_.data(), sizeof(all));
    return all;
  }

  /// The derivative by variable number `position`.
  [[nodiscard]] double derivative(Index position) const { return derivatives()[position]; }

  /// f(x) for a function of your own, given f and f' at x.
  [[nodiscard]] Dual chain(double value, double slope) const {
    return build(value, [&](int k) { return slope * packs_[k]; });
  }

  /// f(x, y), given f and its two partial derivatives; x is this number.
  [[nodiscard]] Dual chain(double value, double slope, const Dual& y, double y_slope) const {
    return build(value, [&](int k) { return slope * packs_[k] + y_slope * y.packs_[k]; });
  }

  /// @name Arithmetic
  /// @{
  friend Dual operator+(const Dual& x) { return x; }
  friend Dual operator-(const Dual& x) {
    return build(-x.value_, [&](int k) { return -x.packs_[k]; });
  }
  friend Dual operator+(const Dual& x, const Dual& y) {
    return build(x.value_ + y.value_, [&](int k) { return x.packs_[k] + y.packs_[k]; });
  }
  friend Dual operator-(const Dual& x, const Dual& y) {
    return build(x.value_ - y.value_, [&](int k) { return x.packs_[k] - y.packs_[k]; });
  }
  friend Dual operator*(const Dual& x, const Dual& y) {
    return x.chain(x.value_ * y.value_, y.value_, y, x.value_);
  }
  friend Dual operator/(const Dual& x, const Dual& y) {
    const double inverse = 1 / y.value_;
    const double ratio = x.value_ / y.value_;
    return x.chain(ratio, inverse, y, -ratio * inverse);
  }
  friend Dual operator+(const Dual& x, double y) { return x.shifted(x.value_ + y); }
  friend Dual operator+(double x, const Dual& y) { return y.shifted(x + y.value_); }
  friend Dual operator-(const Dual& x, double y) { return x.shifted(x.value_ - y); }
  friend Dual operator-(double x, const Dual& y) { return (-y).shifted(x - y.value_); }
  friend Dual operator*(const Dual& x, double y) { return x.chain(x.value_ * y, y); }
  friend Dual operator*(double x, const Dual& y) { return y * x; }
  friend Dual operator/(const Dual& x, double y) { return x.chain(x.value_ / y, 1 / y); }
  friend Dual operator/(double x, const Dual& y) {
    const double ratio = x / y.value_;
    return y.chain(ratio, -ratio / y.value_);
  }
  Dual& operator+=(const Dual& y) { return *this = *this + y; }
  Dual& operator-=(const Dual& y) { return *this = *this - y; }
  Dual& operator*=(const Dual& y) { return *this = *this * y; }
  Dual& operator/=(const Dual& y) { return *this = *this / y; }
  Dual& operator+=(double y) { return *this = *this + y; }
  Dual& operator-=(double y) { return *this = *this - y; }
  Dual& operator*=(double y) { return *this = *this * y; }
  Dual& operator/=(double y) { return *this = *this / y; }
  friend bool operator==(const Dual& x, const Dual& y) { return x.value_ == y.value_; }
  friend std::partial_ordering operator<=>(const Dual& x, const Dual& y) {
    return x.value_ <=> y.value_;
  }
  friend std::ostream& operator<<(std::ostream& stream, const Dual& x) {
    return stream << x.value_;
  }
  /// @}

  /// @name The functions of <cmath>
  /// @{
  friend Dual abs(const Dual& x) {
    return x.chain(std::abs(x.value_), std::copysign(1.0, x.value_));
  }
  friend Dual fabs(const Dual& x) { return abs(x); }
  friend Dual copysign(const Dual& x, const Dual& y) {
    return std::copysign(1.0, y.value_) * abs(x);
  }
  friend Dual fmin(const Dual& x, const Dual& y) { return y < x || isnan(x) ? y : x; }
  friend Dual fmax(const Dual& x, const Dual& y) { return x < y || isnan(x) ? y : x; }
  friend Dual floor(const Dual& x) { return std::floor(x.value_); }
  friend Dual ceil(const Dual& x) { return std::ceil(x.value_); }
  friend Dual sqrt(const Dual& x) {
    const double root = std::sqrt(x.value_);
    return x.steep_chain(root, std::min(0.5 / std::abs(root), vertical));
  }
  friend Dual cbrt(const Dual& x) {
    const double root = std::cbrt(x.value_);
    return x.steep_chain(root, std::min(1 / (3 * root * root), vertical));
  }
  friend Dual hypot(const Dual& x, const Dual& y) {
    const double length = std::hypot(x.value_, y.value_);
    return length == 0 ? Dual{} : x.chain(length, x.value_ / length, y, y.value_ / length);
  }
  friend Dual exp(const Dual& x) {
    const double value = std::exp(x.value_);
    return x.chain(value, value);
  }
  friend Dual expm1(const Dual& x) { return x.chain(std::expm1(x.value_), std::exp(x.value_)); }
  friend Dual log(const Dual& x) { return x.steep_chain(std::log(x.value_), 1 / x.value_); }
  friend Dual log1p(const Dual& x) { return x.chain(std::log1p(x.value_), 1 / (1 + x.value_)); }
  friend Dual log10(const Dual& x) { return log(x) * std::numbers::log10e; }
  friend Dual pow(const Dual& x, double power) {
    const double value = std::pow(x.value_, power);
    if (x.value_ != 0) {
      return x.chain(value, power * value / x.value_);
    }
    const double slope = power == 0 ? 0 : power * std::pow(x.value_, power - 1);
    return x.chain(value, std::clamp(slope, -vertical, vertical));
  }
  friend Dual pow(const Dual& x, const Dual& power) {
    const Dual by_base = pow(x, power.value_);
    // 0^n is flat in n wherever it is continuous, though log 0 is infinite.
    const double slope =
        x.value_ == 0 || by_base.value_ == 0 ? 0 : by_base.value_ * std::log(x.value_);
    return by_base + power.steep_chain(0, slope);
  }
  friend Dual sin(const Dual& x) {
    const auto [sine, cosine] = detail::sine_cosine(x.value_);
    return x.chain(sine, cosine);
  }
  friend Dual cos(const Dual& x) {
    const auto [sine, cosine] = detail::sine_cosine(x.value_);
    return x.chain(cosine, -sine);
  }
  friend Dual tan(const Dual& x) {
    const double value = std::tan(x.value_);
    return x.chain(value, 1 + value * value);
  }
  friend Dual asin(const Dual& x) {
    return x.steep_chain(std::asin(x.value_), 1 / std::sqrt(1 - x.value_ * x.value_));
  }
  friend Dual acos(const Dual& x) {
    return x.steep_chain(std::acos(x.value_), -1 / std::sqrt(1 - x.value_ * x.value_));
  }
  friend Dual atan(const Dual& x) {
    return x.chain(std::atan(x.value_), 1 / (1 + x.value_ * x.value_));
  }
  friend Dual atan2(const Dual& y, const Dual& x) {
    const double squared = x.value_ * x.value_ + y.value_ * y.value_;
    const double angle = std::atan2(y.value_, x.value_);
    return squared == 0 ? Dual(angle) : y.chain(angle, x.value_ / squared, x, -y.value_ / squared);
  }
  friend Dual sinh(const Dual& x) { return x.chain(std::sinh(x.value_), std::cosh(x.value_)); }
  friend Dual cosh(const Dual& x) { return x.chain(std::cosh(x.value_), std::sinh(x.value_)); }
  friend Dual tanh(const Dual& x) {
    const double value = std::tanh(x.value_);
    return x.chain(value, 1 - value * value);
  }
  friend Dual erf(const Dual& x) {
    return x.chain(std::erf(x.value_),
                   2 * std::numbers::inv_sqrtpi * std::exp(-x.value_ * x.value_));
  }
  friend bool isfinite(const Dual& x) { return std::isfinite(x.value_); }
  friend bool isinf(const Dual& x) { return std::isinf(x.value_); }
  friend bool isnan(const Dual& x) { return std::isnan(x.value_); }
  /// @}

 private:
  using Pack = std::conditional_t<Width % 8 == 0, detail::WidePack, detail::Pack>;
  static constexpr int pack_count = (Width * sizeof(double) + sizeof(Pack) - 1) / sizeof(Pack);

  /// Stands for the infinite slope of x^n at 0, for n below 1. Times 0 it is 0 and not NaN, which
  /// |x|^n x needs; its square still overflows, so no fit takes it for a slope.
  static constexpr double vertical = 1e200;

  [[gnu::always_inline]] static Dual build(double value, const std::invocable<int> auto& pack_at) {
    return build(value, pack_at, std::make_integer_sequence<int, pack_count>{});
  }

  template <int... K>
  [[gnu::always_inline]] static Dual build(double value, const std::invocable<int> auto& pack_at,
                                           std::integer_sequence<int, K...> /*packs*/) {
    Dual result(value);
    ((result.packs_[K] = pack_at(K)), ...);
    return result;
  }

  [[nodiscard]] Dual shifted(double value) const {
    return build(value, [&](int k) { return packs_[k]; });
  }

  /// chain() for a slope that may be infinite: a variable that has no effect on
  /// x keeps a derivative of 0, where 0 times infinity would make it NaN.
  [[nodiscard]] Dual steep_chain(double value, double slope) const {
    if (std::isfinite(slope)) [[likely]] {
      return chain(value, slope);
    }
    std::array<double, Width> all = derivatives();
    for (double& derivative : all) {
      derivative = derivative == 0 ? 0 : derivative * slope;
    }
    return {value, all};
  }

  std::array<Pack, pack_count> packs_{};
  double value_ = 0;
};

/// @cond
template <>
class Dual<0>;  // It records formulas; see detail/expression/symbol.hpp.
/// @endcond

/// The value of any scalar, without its derivatives.
template <Number Scalar>
[[nodiscard]] constexpr double value_of(const Scalar& x) {
  if constexpr (std::floating_point<Scalar>) {
    return static_cast<double>(x);
  } else {
    return x.value();
  }
}

namespace detail {

template <typename... Values>
concept Symbolic = (std::same_as<Values, Dual<0>> || ...);

/// Scalars, with or without plain integers beside them.
template <typename... Values>
concept Operands = !Symbolic<Values...> && ((Number<Values> || std::integral<Values>) && ...) &&
                   (Number<Values> || ...);

}  // namespace detail

// These four take packs, so that a function of the same name in a user's code is preferred.

/// The greatest of two or more values, in any mix of duals, doubles and integers: `max(q - gap,
/// 0)`.
template <typename... Values>
  requires(sizeof...(Values) >= 2 && detail::Operands<Values...>)
[[nodiscard]] auto max(const Values&... values) {
  return std::max({std::common_type_t<Values...>(values)...});
}

/// The least of two or more values, in any mix of duals, doubles and integers.
template <typename... Values>
  requires(sizeof...(Values) >= 2 && detail::Operands<Values...>)
[[nodiscard]] auto min(const Values&... values) {
  return std::min({std::common_type_t<Values...>(values)...});
}

/// `clamp(x, lower, upper)` is x, or the limit that it has passed.
template <typename... Values>
  requires(sizeof...(Values) == 3 && detail::Operands<Values...>)
[[nodiscard]] auto clamp(const Values&... values) {
  const auto [x, lower, upper] = std::array{std::common_type_t<Values...>(values)...};
  return x < lower ? lower : (upper < x ? upper : x);
}

/// `sign(x)` is -1, 0 or 1, and NaN for NaN. Its derivative is 0: the jump is not seen.
template <Number... Scalar>
  requires(sizeof...(Scalar) == 1 && !detail::Symbolic<Scalar...>)
[[nodiscard]] auto sign(const Scalar&... x) {
  const double value = value_of(x...);
  return std::common_type_t<Scalar...>(value > 0 ? 1.0 : (value < 0 ? -1.0 : value));
}

}  // namespace greyfit

/// @cond
template <int Width>
struct Eigen::NumTraits<greyfit::Dual<Width>> : Eigen::NumTraits<double> {
  using Real = greyfit::Dual<Width>;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  static constexpr int RequireInitialization = 1;
};

template <int Width, typename Operation>
struct Eigen::ScalarBinaryOpTraits<greyfit::Dual<Width>, double, Operation> {
  using ReturnType = greyfit::Dual<Width>;
};

template <int Width, typename Operation>
struct Eigen::ScalarBinaryOpTraits<double, greyfit::Dual<Width>, Operation> {
  using ReturnType = greyfit::Dual<Width>;
};
/// @endcond
