/// @file
/// The friction laws as a fit sees them: a sum of terms, each an amplitude of one drive
/// times a function of that drive's motion. The functions depend on up to three shape
/// parameters, which all drives share.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <span>
#include <string>
#include <vector>

#include "greyfit/detail/friction/drive_log.hpp"
#include "greyfit/friction/friction_terms.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit::detail::driving {

/// The positions of the shapes among themselves. A law has the first so many.
inline constexpr Index velocity_shape = 0;
inline constexpr Index distance_shape = 1;
inline constexpr Index most_shapes = 3;

/// Every law begins with the Coulomb and the viscous term.
inline constexpr Index basic_terms = 2;
inline constexpr Index most_terms = 6;

/// The one term of the pre-sliding law that is even in the velocity.
inline constexpr Index even_presliding_term = 5;

[[nodiscard]] inline std::vector<Parameter> friction_amplitudes(FrictionLaw law,
                                                                const DriveUnits& units) {
  const std::string& force = units.force;
  const std::string damping = force + " s/" + units.position;
  std::vector<Parameter> list;
  const auto add = [&](const char* name, const std::string& unit) {
    list.push_back({.name = name, .unit = unit});
  };
  if (law != FrictionLaw::none) {
    add("coulomb", force);
    add("viscous", damping);
  }
  if (law == FrictionLaw::asymmetric) {
    add("coulomb_backward", force);
    add("viscous_backward", damping);
  }
  if (law >= FrictionLaw::stribeck) {
    add("root", force + " (s/" + units.position + ")^0.5");
    law == FrictionLaw::lugre ? add("bristle_damping", damping) : add("stiction", force);
  }
  if (law == FrictionLaw::presliding) {
    add("presliding_odd", force);
    add("presliding_even", force);
  }
  return list;
}

[[nodiscard]] inline std::vector<Parameter> friction_shapes(FrictionLaw law,
                                                            const DriveUnits& units) {
  std::vector<Parameter> list;
  if (law >= FrictionLaw::stribeck) {
    list.push_back({"stribeck_velocity", units.position + "/s", 0.01, 1e-12});
  }
  if (law >= FrictionLaw::presliding) {
    list.push_back({"presliding_distance", units.position, 2e-5, 1e-15});
  }
  if (law == FrictionLaw::lugre) {
    constexpr double greatest = 10;  // Beyond it a fit only trades the Coulomb level for stiction.
    list.push_back({"stiction_ratio", "", 0.5, 0, greatest});
  }
  return list;
}

/// A value with its derivatives by the shapes.
using Slopes = Dual<most_shapes>;

/// One pass of a law's terms, with unit amplitudes, along one drive's motion. The state of a
/// dynamic law starts at zero. `Scalar` is double, or Slopes.
template <Number Scalar>
class FrictionWalk {
 public:
  using Terms = std::array<Scalar, most_terms>;

  FrictionWalk(FrictionLaw law, const DriveLog& log, Index drive, std::span<const double> shapes)
      : FrictionWalk(law, log, drive, seeded(shapes)) {
    fast_ = std::ssize(shapes) > velocity_shape ? std::sqrt(vanished) * shapes[velocity_shape] : 0;
    far_ = std::ssize(shapes) > distance_shape ? vanished * shapes[distance_shape] : 0;
  }

  /// The terms at a sample. Every sample must come, in order.
  [[nodiscard]] Terms at(Index sample) {
    const double v = motion_.velocity(sample, drive_);
    const double sign = 2 * std::abs(v) > vanished * smoothing_ ? std::copysign(1.0, v)
                                                                : smooth_sign(v, smoothing_);
    if (law_ == FrictionLaw::asymmetric) {
      return {std::max(sign, 0.0), std::max(v, 0.0), std::min(sign, 0.0), std::min(v, 0.0)};
    }
    if (law_ < FrictionLaw::stribeck) {
      return {sign, v};
    }
    const double root = sign * std::sqrt(std::abs(v));
    if (law_ >= FrictionLaw::dahl) {
      const double travel = motion_.position(sample, drive_) -
                            motion_.position(std::max<Index>(sample - 1, 0), drive_);
      const double step = motion_.interval;
      if (law_ == FrictionLaw::lugre) {
        state_ = lugre_.advance(state_, travel / step, step);
        return {lugre_.stiffness * state_, v, root, lugre_.rate(state_, v)};
      }
      way_ = way_ * travel > 0 ? way_ + travel : travel;
      state_ = std::abs(way_) > far_ ? Scalar(std::copysign(1.0, way_))
                                     : dahl_.advance(state_, travel / step, step);
      return {state_, v, root, state_ * dip(v)};
    }
    const double a = motion_.acceleration(sample, drive_);
    if (law_ == FrictionLaw::stribeck ||
        v * v > 2 * far_ * (std::abs(a) + presliding_.acceleration_smoothing)) {
      return {sign, v, root, sign * dip(v)};
    }
    const Scalar nearness = -presliding_.nearness(v, a);
    return {sign,
            v,
            root,
            sign * dip(v),
            sign * nearness,
            smooth_sign(a, presliding_.acceleration_smoothing) * nearness};
  }

 private:
  using Shapes = std::array<Scalar, most_shapes>;

  /// exp(-30) is 1e-13. Most samples are that far from any reversal, and need no exponential.
  static constexpr double vanished = 30;

  FrictionWalk(FrictionLaw law, const DriveLog& log, Index drive, const Shapes& shape)
      : law_(law),
        motion_(log.motion()),
        drive_(drive),
        smoothing_(log.smoothing()),
        dahl_{.sliding = {.stiction = 1.0, .stribeck_velocity = shape[0]}, .distance = shape[1]},
        presliding_{.distance = shape[1], .acceleration_smoothing = log.acceleration_smoothing()},
        lugre_{.sliding = {.coulomb = 1.0, .stiction = shape[2], .stribeck_velocity = shape[0]},
               .stiffness = 1.0 / shape[1]} {}

  [[nodiscard]] static Shapes seeded(std::span<const double> values) {
    Shapes shapes{1.0, 1.0, 0.0};
    for (Index k = 0; k < std::ssize(values); ++k) {
      if constexpr (std::same_as<Scalar, double>) {
        shapes[k] = values[k];
      } else {
        shapes[k] = Scalar::variable(values[k], k);
      }
    }
    return shapes;
  }

  [[nodiscard]] Scalar dip(double v) const {
    return std::abs(v) > fast_ ? Scalar(0.0) : dahl_.sliding.level(v);
  }

  FrictionLaw law_;
  const DriveMotion& motion_;
  Index drive_;
  double smoothing_;
  DahlFriction<Scalar> dahl_;
  PreslidingFriction<Scalar> presliding_;
  LuGreFriction<Scalar> lugre_;
  Scalar state_ = 0.0;
  double way_ = 0;   ///< Since the last reversal.
  double fast_ = 0;  ///< The speed at which the dip has vanished,
  double far_ = 0;   ///< and the way after which a reversal has.
};

/// Writes `count` terms to `columns`; then, for as many shapes as there is room, the same again,
/// differentiated by that shape.
template <Number Scalar>
void store_terms(const std::array<Scalar, most_terms>& terms, Index count,
                 std::span<double> columns) {
  for (Index term = 0; term < count; ++term) {
    if constexpr (std::same_as<Scalar, double>) {
      columns[term] = terms[term];
    } else {
      columns[term] = terms[term].value();
      const std::array<double, most_shapes> slopes = terms[term].derivatives();
      for (Index at = term + count, k = 0; at < std::ssize(columns); at += count, ++k) {
        columns[at] = slopes[k];
      }
    }
  }
}

}  // namespace greyfit::detail::driving
