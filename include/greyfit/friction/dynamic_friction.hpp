/// @file
/// Friction laws with a state, which remember the way since the last reversal.
///
/// In an ODE, add the state to yours and return `rate()` for it. Along sampled
/// motion, call `advance()` from sample to sample: it is exact for a constant
/// velocity, and so stable at any step.
#pragma once

#include <cmath>

#include "greyfit/friction/static_friction.hpp"

namespace greyfit {

namespace detail {

/// Solves dz/dx = (limit sgn(travel) - z) / length over a signed travel.
template <Number Scalar>
[[nodiscard]] Scalar relax_over(const Scalar& state, const Scalar& travel, const Scalar& limit,
                                const Scalar& length) {
  using std::abs;
  using std::expm1;
  const Scalar target = travel < Scalar(0.0) ? Scalar(-limit) : limit;
  return state - (target - state) * expm1(-abs(travel) / length);
}

}  // namespace detail

/// Dahl's law, with a Stribeck curve for its level. The state z lies in [-1, 1]:
///
///     F = z sliding.level(v) + sliding.drag(v),   z' = (v - |v| z) / distance.
template <Number Scalar = double>
struct DahlFriction {
  StribeckFriction<Scalar> sliding{};  ///< What the force tends to in steady motion.
  Scalar distance{1e-5};               ///< m; positive. Over it, z covers 63% of its way.

  /// z', in 1/s, for a velocity in m/s.
  [[nodiscard]] Scalar rate(const Scalar& state, const Scalar& velocity) const {
    using std::abs;
    return (velocity - abs(velocity) * state) / distance;
  }

  /// The state after `step` seconds at a constant velocity.
  [[nodiscard]] Scalar advance(const Scalar& state, const Scalar& velocity, double step) const {
    return detail::relax_over(state, Scalar(velocity * Scalar(step)), Scalar(1.0), distance);
  }

  /// In N.
  [[nodiscard]] Scalar force(const Scalar& state, const Scalar& velocity) const {
    return state * sliding.level(velocity) + sliding.drag(velocity);
  }
};

/// The LuGre law. The state z is the deflection of the contact's bristles, in m:
///
///     F = stiffness z + damping z' + sliding.drag(v),
///     z' = v - stiffness |v| z / sliding.level(v).
template <Number Scalar = double>
struct LuGreFriction {
  StribeckFriction<Scalar> sliding{};  ///< The steady force; its level must be positive.
  Scalar stiffness{1e6};               ///< N/m; positive.
  Scalar damping{};                    ///< N s/m

  /// z', in m/s, for a velocity in m/s.
  [[nodiscard]] Scalar rate(const Scalar& state, const Scalar& velocity) const {
    using std::abs;
    return velocity - stiffness * abs(velocity) * state / sliding.level(velocity);
  }

  /// The state after `step` seconds at a constant velocity.
  [[nodiscard]] Scalar advance(const Scalar& state, const Scalar& velocity, double step) const {
    const Scalar limit = sliding.level(velocity) / stiffness;
    return detail::relax_over(state, Scalar(velocity * Scalar(step)), limit, limit);
  }

  /// In N.
  [[nodiscard]] Scalar force(const Scalar& state, const Scalar& velocity) const {
    return stiffness * state + damping * rate(state, velocity) + sliding.drag(velocity);
  }
};

}  // namespace greyfit
