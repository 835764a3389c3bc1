/// @file
/// The forces of which an oscillator is composed.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "greyfit/core/parameter.hpp"
#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/friction/static_friction.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit {

namespace detail {

enum class TermKind : std::uint8_t {
  linear_damping,
  quadratic_damping,
  cubic_damping,
  van_der_pol_damping,
  coulomb_friction,
  linear_stiffness,
  quadratic_stiffness,
  cubic_stiffness,
  custom,
};

struct TermEntry {
  std::string_view name;
  int length_power;  ///< The coefficient's unit is mass length^length_power s^time_power.
  int time_power;
};

/// In the order of TermKind.
inline constexpr std::array<TermEntry, 8> term_table{{{"linear_damping", 0, -1},
                                                      {"quadratic_damping", -1, 0},
                                                      {"cubic_damping", -2, 1},
                                                      {"van_der_pol_damping", -2, -1},
                                                      {"coulomb_friction", 1, -2},
                                                      {"linear_stiffness", 0, -2},
                                                      {"quadratic_stiffness", -1, -2},
                                                      {"cubic_stiffness", -2, -2}}};

/// A force per unit coefficient, with its slopes by displacement and by velocity.
struct LocalForce {
  double value = 0;
  double by_displacement = 0;
  double by_velocity = 0;
};

struct TermAccess;

}  // namespace detail

/// A coefficient times a function of displacement q and velocity v, on the side of the
/// equation that resists the motion. These are built in, and made from their names:
///
/// | Name | Force | Name | Force |
/// |---|---|---|---|
/// | `linear_damping` | v | `linear_stiffness` | q |
/// | `quadratic_damping` | abs(v) v | `quadratic_stiffness` | q^2 |
/// | `cubic_damping` | v^3 | `cubic_stiffness` | q^3 |
/// | `van_der_pol_damping` | q^2 v | `coulomb_friction` | sign(v) |
///
/// One of your own is a generic function of (q, v), or for a forcing, of (q, v, time):
///
///     Term{{.name = "gravity", .unit = "1/s^2"}, [](auto q, auto) { return sin(q); }}
class Term {
 public:
  /// A built-in term. @throws InvalidArgument if there is none of that name.
  Term(const std::string& name) : coefficient_{.name = name} {
    const auto* entry = std::ranges::find(detail::term_table, name, &detail::TermEntry::name);
    if (entry == detail::term_table.end()) {
      std::string known;
      for (const detail::TermEntry& other : detail::term_table) {
        known.append(known.empty() ? "" : ", ").append(other.name);
      }
      detail::fail("there is no term '", name, "'; choose from ", known);
    }
    kind_ = static_cast<detail::TermKind>(entry - detail::term_table.begin());
  }

  /// The same.
  Term(const char* name) : Term(std::string(name)) {}

  /// coefficient * force(q, v, time), with the time in s on the experiment's axis.
  template <std::invocable<Dual<2>, Dual<2>, double> Force>
  Term(Parameter coefficient, Force force)
      : coefficient_(std::move(coefficient)),
        custom_([held = std::move(force)](double q, double v, double time) {
          const Dual<2> result = held(Dual<2>::variable(q, 0), Dual<2>::variable(v, 1), time);
          return detail::LocalForce{result.value(), result.derivative(0), result.derivative(1)};
        }) {}

  /// coefficient * force(q, v).
  template <std::invocable<Dual<2>, Dual<2>> Force>
  Term(Parameter coefficient, Force force)
      : Term(std::move(coefficient), [held = std::move(force)](const Dual<2>& q, const Dual<2>& v,
                                                               double) { return held(q, v); }) {}

  /// The coefficient.
  [[nodiscard]] const Parameter& coefficient() const { return coefficient_; }

  /// Whether it is `linear_damping` or `linear_stiffness`.
  [[nodiscard]] bool is_linear() const {
    return kind_ == detail::TermKind::linear_damping || kind_ == detail::TermKind::linear_stiffness;
  }

 private:
  friend struct detail::TermAccess;

  Parameter coefficient_;
  detail::TermKind kind_ = detail::TermKind::custom;
  std::function<detail::LocalForce(double, double, double)> custom_;
};

/// @cond
/// What the oscillator and its estimators know of a term.
struct detail::TermAccess {
  [[nodiscard]] static TermKind kind(const Term& term) { return term.kind_; }

  /// `smoothing` is the speed over which sign(v) is rounded.
  GREYFIT_LAZY [[nodiscard, gnu::always_inline]] static LocalForce force(const Term& term, double q,
                                                                         double v, double time,
                                                                         double smoothing) {
    using enum TermKind;
    switch (term.kind_) {
      case linear_damping:
        return {v, 0, 1};
      case quadratic_damping:
        return {std::abs(v) * v, 0, 2 * std::abs(v)};
      case cubic_damping:
        return {v * v * v, 0, 3 * v * v};
      case van_der_pol_damping:
        return {q * q * v, 2 * q * v, q * q};
      case coulomb_friction: {
        const double sign = smooth_sign(v, smoothing);
        return {sign, 0, smoothing > 0 ? (1 - sign * sign) / smoothing : 0};
      }
      case linear_stiffness:
        return {q, 1, 0};
      case quadratic_stiffness:
        return {q * q, 2 * q, 0};
      case cubic_stiffness:
        return {q * q * q, 3 * q * q, 0};
      case custom:
        break;
    }
    return term.custom_(q, v, time);
  }

  /// The force of a built-in term as an expression. Any other throws, which ends the tracing.
  [[nodiscard]] static expression::Symbol formula(const Term& term, expression::Symbol q,
                                                  expression::Symbol v,
                                                  expression::Symbol smoothing) {
    const std::array in_order_of_kind{v, abs(v) * v, v * v * v, q * q * v, tanh(v / smoothing),
                                      q, q * q,      q * q * q};
    return in_order_of_kind.at(static_cast<std::size_t>(term.kind_));
  }
};
/// @endcond

}  // namespace greyfit
