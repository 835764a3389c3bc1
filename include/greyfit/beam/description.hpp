/// @file
/// A straight beam that bends in one plane, as a test engineer would describe it. SI units.
///
///     const Beam cantilever{
///         .segments = {{.length = 0.75,
///                       .section = CrossSection::rectangle(0.05, 0.005),
///                       .material = {.youngs_modulus = 200e9, .density = 7850}}},
///         .supports = {BeamSupport::clamped(0)},
///         .actuators = {{.position = 0.2}},
///         .sensors = {{.position = 0.75, .kind = BeamSensor::Kind::acceleration}},
///         .damping = ModalDamping{.ratios = {0.01}}};
///
/// Positions run from the left end. Every function that takes a Beam checks it. An impossible
/// value, such as a negative length, is an EvaluationError, so that a fit or chain rejects the
/// point; a malformed description, such as one with no segments, is an InvalidArgument.
#pragma once

#include <cstdint>
#include <vector>

#include "greyfit/beam/damping.hpp"
#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// The shape of a cross-section. Give the numbers of any profile, or use a function below.
struct CrossSection {
  double area = 0;                     ///< m^2
  double second_moment = 0;            ///< Of the area about the neutral axis, m^4.
  double fibre_distance = 0;           ///< From the neutral axis to a strain gauge, m.
  double shear_coefficient = 5.0 / 6;  ///< Timoshenko's; the share of `area` that bears shear.

  /// `height` lies in the plane of bending; m. @throws EvaluationError unless both are positive.
  [[nodiscard]] static CrossSection rectangle(double width, double height);

  /// A round tube; m. The shear coefficient is Cowper's at a Poisson's ratio of 0.3.
  /// @throws EvaluationError unless 0 <= inner_radius < outer_radius.
  [[nodiscard]] static CrossSection tube(double outer_radius, double inner_radius);

  /// A round rod; m. @throws EvaluationError unless the radius is positive.
  [[nodiscard]] static CrossSection circle(double radius) { return tube(radius, 0); }
};

/// An isotropic, elastic material.
struct Material {
  double youngs_modulus = 0;    ///< Pa
  double density = 0;           ///< kg/m^3
  double poissons_ratio = 0.3;  ///< Sets the shear modulus, for Beam::shear.
};

/// A uniform length of beam.
struct BeamSegment {
  double length = 0;       ///< m
  CrossSection section{};  ///< Its shape.
  Material material{};     ///< What it is made of.
  Index elements = 20;     ///< Equal ones; each is split where something is attached inside it.
  double load_share = 1;   ///< The share of the axial load that passes through it.
};

/// Springs to the ground, whose stiffness at the axial load F is `stiffness + F * per_load`.
/// An infinite stiffness is rigid. An end with no support is free.
struct BeamSupport {
  double position = 0;             ///< m
  double lateral = 0;              ///< N/m
  double rotational = 0;           ///< N m/rad
  double lateral_per_load = 0;     ///< 1/m
  double rotational_per_load = 0;  ///< m/rad

  /// No displacement at `position`, m.
  [[nodiscard]] static BeamSupport pinned(double position) { return {position, infinity}; }

  /// No displacement and no rotation at `position`, m.
  [[nodiscard]] static BeamSupport clamped(double position) {
    return {position, infinity, infinity};
  }
};

/// A small body fixed to the beam, such as an accelerometer.
struct PointMass {
  double position = 0;        ///< m
  double mass = 0;            ///< kg
  double rotary_inertia = 0;  ///< kg m^2
};

/// Where an input acts. Actuators with the same `input` are driven together.
struct BeamActuator {
  /// What it applies.
  enum class Kind : std::uint8_t { force, moment };

  double position = 0;      ///< m
  Kind kind = Kind::force;  ///< A force acts along the displacement w, a moment along dw/dx.
  double gain = 1;          ///< N or N m for each unit of the input.
  Index input = 0;          ///< Which input drives it, counted from 0.
  int node = 0;  ///< BeamUpdate gives it the responses to a force at this node; 0 goes by order.
};

/// One output.
struct BeamSensor {
  /// What it measures. Strain is -fibre_distance times the curvature.
  enum class Kind : std::uint8_t { displacement, velocity, acceleration, strain };

  double position = 0;             ///< m; the centre of a gauge.
  Kind kind = Kind::displacement;  ///< In m, m/s, m/s^2 or m/m.
  double gain = 1;                 ///< Output for each of those units.
  double gauge_length = 0;         ///< Strain is averaged over this length, m; 0 is a point.
  int node = 0;  ///< BeamUpdate gives it the responses at this node; 0 goes by order.
};

/// The beam with all that is attached to it.
struct Beam {
  std::vector<BeamSegment> segments{};    ///< End to end, from the left.
  std::vector<BeamSupport> supports{};    ///< None makes a free-free beam.
  std::vector<PointMass> masses{};        ///< Attached bodies.
  std::vector<BeamActuator> actuators{};  ///< Needed for responses, not for modes.
  std::vector<BeamSensor> sensors{};      ///< Likewise; one output each.
  BeamDamping damping{};                  ///< None by default.
  bool rotary_inertia = false;            ///< Of the cross-sections (Rayleigh's beam).
  bool shear = false;                     ///< With `rotary_inertia`, Timoshenko's beam.
  bool allow_mechanism = false;           ///< Accept supports that leave a rigid motion free.

  /// The sum of the segments' lengths, m.
  [[nodiscard]] double length() const {
    double sum = 0;
    for (const BeamSegment& segment : segments) {
      sum += segment.length;
    }
    return sum;
  }

  /// The sum of the segments' elements, which may be up to 100,000.
  [[nodiscard]] Index elements() const {
    Index sum = 0;
    for (const BeamSegment& segment : segments) {
      sum += segment.elements;
    }
    return sum;
  }
};

/// The beam with a finer mesh, if its own would leave over about 0.1% of error in the frequency of
/// this elastic mode, counted from 1. @throws InvalidArgument unless that is from 1 to 150.
[[nodiscard]] Beam refined_for(Beam beam, Index mode);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/description-inl.hpp"
#endif
