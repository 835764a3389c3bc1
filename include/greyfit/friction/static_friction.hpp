/// @file
/// Friction laws without a state: the force follows from the present motion.
///
/// Each law gives the force that a drive must supply, so it has the sign of the
/// velocity. The units below are for a slide; for a hinge read N m and rad. All
/// are templates on the scalar, so a model can fit their coefficients:
///
///     const CoulombViscous<Scalar> friction{.coulomb = p[1], .viscous = p[2], .smoothing = 1e-3};
///     rate = {v, (at.input[0] - friction.force(v)) / p[0]};
#pragma once

#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// tanh(x / width), or the sign of x (0 at 0) if `width` is 0.
///
/// Give a positive width wherever x is the state of an ODE: derivatives taken
/// through a true sign miss the shift of the instant at which it jumps.
template <Number Scalar>
[[nodiscard]] Scalar smooth_sign(const Scalar& x, double width) {
  using std::tanh;
  if (width > 0) {
    return static_cast<Scalar>(tanh(x / width));
  }
  if (x < Scalar(0.0)) {
    return Scalar(-1.0);
  }
  return Scalar(0.0) < x ? Scalar(1.0) : x * Scalar(0.0);  // Keeps a NaN.
}

/// The Coulomb term: level * smooth_sign(velocity, smoothing), in the unit of `level`.
template <Number Scalar>
[[nodiscard]] Scalar coulomb_friction(const Scalar& velocity, const Scalar& level,
                                      double smoothing) {
  return level * smooth_sign(velocity, smoothing);
}

/// F = coulomb sgn v + viscous v.
template <Number Scalar = double>
struct CoulombViscous {
  Scalar coulomb{};      ///< N
  Scalar viscous{};      ///< N s/m
  double smoothing = 0;  ///< m/s; see smooth_sign().

  /// In N, for a velocity in m/s.
  [[nodiscard]] Scalar force(const Scalar& velocity) const {
    return coulomb_friction(velocity, coulomb, smoothing) + viscous * velocity;
  }
};

/// Coulomb and viscous friction that differs between the two directions. Half
/// the difference of the Coulomb levels acts as a constant force, so a fit
/// cannot tell it from an offset or a weight.
template <Number Scalar = double>
struct AsymmetricFriction {
  CoulombViscous<Scalar> forward{};   ///< Where v > 0.
  CoulombViscous<Scalar> backward{};  ///< Where v < 0; its coefficients are positive too.

  /// In N, for a velocity in m/s.
  [[nodiscard]] Scalar force(const Scalar& velocity) const {
    return (velocity < Scalar(0.0) ? backward : forward).force(velocity);
  }
};

/// F = sgn v [coulomb + stiction exp(-(v / stribeck_velocity)^2) + root sqrt|v|] + viscous v.
template <Number Scalar = double>
struct StribeckFriction {
  Scalar coulomb{};                ///< N
  Scalar stiction{};               ///< N; the breakaway force less `coulomb`.
  Scalar stribeck_velocity{0.01};  ///< m/s; positive.
  Scalar viscous{};                ///< N s/m
  Scalar root{};                   ///< N (s/m)^0.5; for a lubricant that thins with speed.
  double smoothing = 0;            ///< m/s; see smooth_sign().

  /// The dry part's size, in N: coulomb + stiction at rest, falling to coulomb.
  [[nodiscard]] Scalar level(const Scalar& velocity) const {
    using std::exp;
    const Scalar ratio = velocity / stribeck_velocity;
    return coulomb + stiction * exp(-ratio * ratio);
  }

  /// The lubricant's part, in N.
  [[nodiscard]] Scalar drag(const Scalar& velocity) const {
    using std::abs;
    using std::sqrt;
    if (velocity == Scalar(0.0)) {  // The root has no slope here.
      return viscous * velocity;
    }
    return viscous * velocity + root * smooth_sign(velocity, smoothing) * sqrt(abs(velocity));
  }

  /// In N, for a velocity in m/s.
  [[nodiscard]] Scalar force(const Scalar& velocity) const {
    return level(velocity) * smooth_sign(velocity, smoothing) + drag(velocity);
  }
};

/// The acceleration-dependent term, to add to a sliding law:
///
///     F = -(odd sgn v + even sgn a) E,   E = exp(-v^2 / (2 |a| distance)).
///
/// At a constant acceleration, v^2 / (2 |a|) is the way to the nearest reversal,
/// so with odd = even = the Coulomb level this is the lag of Dahl's law after
/// one, and zero before it. It needs no state, and so no history.
template <Number Scalar = double>
struct PreslidingFriction {
  Scalar odd{};                       ///< N; the part that changes sign with the velocity.
  Scalar even{};                      ///< N; the part that does not.
  Scalar distance{1e-5};              ///< m; positive.
  double smoothing = 0;               ///< m/s; see smooth_sign().
  double acceleration_smoothing = 0;  ///< m/s^2; the same for sgn a. A tenth is added to |a|.

  /// E: 1 at a reversal, falling to 0 away from it.
  [[nodiscard]] Scalar nearness(const Scalar& velocity, const Scalar& acceleration) const {
    using std::abs;
    using std::exp;
    const Scalar size = abs(acceleration) + Scalar(0.1 * acceleration_smoothing);
    if (size == Scalar(0.0)) {
      return Scalar(velocity == Scalar(0.0) ? 1.0 : 0.0);
    }
    return exp(-velocity * velocity / ((size + size) * distance));
  }

  /// In N, for a velocity in m/s and an acceleration in m/s^2.
  [[nodiscard]] Scalar force(const Scalar& velocity, const Scalar& acceleration) const {
    return -(odd * smooth_sign(velocity, smoothing) +
             even * smooth_sign(acceleration, acceleration_smoothing)) *
           nearness(velocity, acceleration);
  }
};

}  // namespace greyfit
