/// @file
/// The friction laws as a fit sees them: a sum of terms, each an amplitude of one axis
/// times a function of that axis's motion. The functions depend on up to three shape
/// parameters, which all axes share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/friction/dynamic_friction.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit {

/// Which friction a DriveModel has. Each names its parameters beyond those it builds on.
enum class FrictionLaw : std::uint8_t {
  none,             ///< The rigid bodies alone.
  coulomb_viscous,  ///< CoulombViscous: `coulomb`, `viscous`.
  asymmetric,       ///< AsymmetricFriction: those, and `coulomb_backward`, `viscous_backward`.
  stribeck,         ///< StribeckFriction: `stiction`, `root`, `stribeck_velocity`.
  /// Stribeck plus PreslidingFriction: `presliding_odd`, `presliding_even`, `presliding_distance`.
  presliding,
  dahl,  ///< DahlFriction on Stribeck: `presliding_distance`.
  /// LuGreFriction: `coulomb`, `viscous`, `root`, `bristle_damping`, `stribeck_velocity`,
  /// `presliding_distance` (coulomb / stiffness) and `stiction_ratio` (stiction / coulomb).
  lugre,
};

namespace detail {

class FrictionTerms {
 public:
  using Slopes = Dual<3>;  ///< By the shapes, in the order of parameters().

  explicit FrictionTerms(FrictionLaw law) : law_(law) {
    const auto add = [&](const char* name, const char* unit) {
      amplitudes_.push_back({.name = name, .unit = unit});
    };
    const auto add_shape = [&](const char* name, const char* unit, double value, double lower) {
      shapes_.push_back({.name = name, .unit = unit, .value = value, .lower = lower});
    };
    if (law != FrictionLaw::none) {
      add("coulomb", "N");
      add("viscous", "N s/m");
    }
    if (law == FrictionLaw::asymmetric) {
      add("coulomb_backward", "N");
      add("viscous_backward", "N s/m");
    }
    if (law >= FrictionLaw::stribeck) {
      add("root", "N (s/m)^0.5");
      law == FrictionLaw::lugre ? add("bristle_damping", "N s/m") : add("stiction", "N");
      add_shape("stribeck_velocity", "m/s", 0.01, 1e-12);
    }
    if (law == FrictionLaw::presliding) {
      add("presliding_odd", "N");
      add("presliding_even", "N");
    }
    if (law >= FrictionLaw::presliding) {
      add_shape("presliding_distance", "m", 2e-5, 1e-15);
    }
    if (law == FrictionLaw::lugre) {
      add_shape("stiction_ratio", "", 0.5, 0);
    }
  }

  [[nodiscard]] FrictionLaw law() const { return law_; }
  [[nodiscard]] Index terms() const { return std::ssize(amplitudes_); }
  [[nodiscard]] Index shapes() const { return std::ssize(shapes_); }

  /// Each term's amplitude for every axis, term after term, and then the shapes.
  [[nodiscard]] std::vector<Parameter> parameters(Index axes) const {
    std::vector<Parameter> list;
    for (const Parameter& amplitude : amplitudes_) {
      for (Index axis = 0; axis < axes; ++axis) {
        list.push_back(amplitude);
        list.back().name = axes == 1 ? amplitude.name : indexed_name(amplitude.name, axis);
      }
    }
    list.insert(list.end(), shapes_.begin(), shapes_.end());
    return list;
  }

  /// A column for each term of one axis; then as many again, differentiated by each shape.
  /// The state of a dynamic law starts at zero. `smoothing` is the width of sgn v.
  [[nodiscard]] Eigen::MatrixXd columns(const DriveMotion& motion, Index axis,
                                        std::span<const double> shape_values,
                                        double smoothing) const {
    std::array<Slopes, 3> shape{1.0, 1.0, 0.0};
    for (Index k = 0; k < shapes(); ++k) {
      shape[k] = Slopes::variable(shape_values[k], k);
    }
    const Laws laws(shape, smoothing, 0.05 * rms_of(motion.acceleration));
    Eigen::MatrixXd result(motion.velocity.rows(), terms() * (1 + shapes()));
    Slopes state = 0.0;
    for (Index i = 0; i < result.rows(); ++i) {
      const double travel = motion.position(i, axis) - motion.position(i > 0 ? i - 1 : 0, axis);
      if (law_ == FrictionLaw::dahl) {
        state = laws.dahl.advance(state, travel / motion.interval, motion.interval);
      } else if (law_ == FrictionLaw::lugre) {
        state = laws.lugre.advance(state, travel / motion.interval, motion.interval);
      }
      const std::array<Slopes, 6> values =
          evaluate(laws, state, motion.velocity(i, axis), motion.acceleration(i, axis));
      for (Index term = 0; term < terms(); ++term) {
        result(i, term) = values[term].value();
        const std::array<double, 3> slopes = values[term].derivatives();
        for (Index k = 0; k < shapes(); ++k) {
          result(i, (k + 1) * terms() + term) = slopes[k];
        }
      }
    }
    return result;
  }

 private:
  /// The laws with unit amplitudes.
  struct Laws {
    StribeckFriction<> root;
    DahlFriction<Slopes> dahl;
    PreslidingFriction<Slopes> presliding;
    LuGreFriction<Slopes> lugre;

    Laws(const std::array<Slopes, 3>& shape, double smoothing, double acceleration_smoothing)
        : root{.root = 1, .smoothing = smoothing},
          dahl{.sliding = {.stiction = 1.0, .stribeck_velocity = shape[0]}, .distance = shape[1]},
          presliding{.distance = shape[1], .acceleration_smoothing = acceleration_smoothing},
          lugre{.sliding = {.coulomb = 1.0, .stiction = shape[2], .stribeck_velocity = shape[0]},
                .stiffness = 1.0 / shape[1]} {}
  };

  [[nodiscard]] std::array<Slopes, 6> evaluate(const Laws& laws, const Slopes& state, double v,
                                               double a) const {
    if (law_ == FrictionLaw::dahl) {
      return {state, v, laws.root.drag(v), state * laws.dahl.sliding.level(v)};
    }
    if (law_ == FrictionLaw::lugre) {
      return {laws.lugre.stiffness * state, v, laws.root.drag(v), laws.lugre.rate(state, v)};
    }
    const double sign = smooth_sign(v, laws.root.smoothing);
    if (law_ == FrictionLaw::asymmetric) {
      return {std::max(sign, 0.0), std::max(v, 0.0), std::min(sign, 0.0), std::min(v, 0.0)};
    }
    if (law_ == FrictionLaw::coulomb_viscous) {
      return {sign, v};
    }
    std::array<Slopes, 6> values{sign, v, laws.root.drag(v), sign * laws.dahl.sliding.level(v)};
    if (law_ == FrictionLaw::presliding) {
      const Slopes nearness = laws.presliding.nearness(v, a);
      values[4] = -sign * nearness;
      values[5] = -smooth_sign(a, laws.presliding.acceleration_smoothing) * nearness;
    }
    return values;
  }

  FrictionLaw law_;
  std::vector<Parameter> amplitudes_;
  std::vector<Parameter> shapes_;
};

}  // namespace detail
}  // namespace greyfit
