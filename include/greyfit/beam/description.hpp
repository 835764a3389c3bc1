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

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <vector>

#include "greyfit/beam/damping.hpp"
#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

namespace detail {

inline void require_positive_property(double value, std::string_view what) {
  require<EvaluationError>(value > 0 && value < infinity, what, " must be positive, not ", value);
}

}  // namespace detail

/// The shape of a cross-section. Give the numbers of any profile, or use a function below.
struct CrossSection {
  double area = 0;                     ///< m^2
  double second_moment = 0;            ///< Of the area about the neutral axis, m^4.
  double fibre_distance = 0;           ///< From the neutral axis to a strain gauge, m.
  double shear_coefficient = 5.0 / 6;  ///< Timoshenko's; the share of `area` that bears shear.

  /// `height` lies in the plane of bending; m. @throws EvaluationError unless both are positive.
  [[nodiscard]] static CrossSection rectangle(double width, double height) {
    detail::require_positive_property(width, "the width of a section");
    detail::require_positive_property(height, "the height of a section");
    return {width * height, width * height * height * height / 12, height / 2};
  }

  /// A round tube; m. The shear coefficient is Cowper's at a Poisson's ratio of 0.3.
  /// @throws EvaluationError unless 0 <= inner_radius < outer_radius.
  [[nodiscard]] static CrossSection tube(double outer_radius, double inner_radius) {
    detail::require_positive_property(outer_radius, "the radius of a section");
    detail::require<EvaluationError>(inner_radius >= 0 && inner_radius < outer_radius,
                                     "a tube of radius ", outer_radius,
                                     " cannot have the inner radius ", inner_radius);
    const double outer = outer_radius * outer_radius;
    const double inner = inner_radius * inner_radius;
    const double area = std::numbers::pi * (outer - inner);
    const double hollowness = outer * inner / ((outer + inner) * (outer + inner));
    return {area, area * (outer + inner) / 4, outer_radius, 7.8 / (8.8 + 23.6 * hollowness)};
  }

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
};

/// One output.
struct BeamSensor {
  /// What it measures. Strain is -fibre_distance times the curvature.
  enum class Kind : std::uint8_t { displacement, velocity, acceleration, strain };

  double position = 0;             ///< m; the centre of a gauge.
  Kind kind = Kind::displacement;  ///< In m, m/s, m/s^2 or m/m.
  double gain = 1;                 ///< Output for each of those units.
  double gauge_length = 0;         ///< Strain is averaged over this length, m; 0 is a point.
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
};

namespace detail {

/// Points that are closer than this share of the beam's length are one point.
inline constexpr double beam_position_tolerance = 1e-8;

inline void check_segment(const BeamSegment& segment, Index number) {
  const auto positive = [&](double value, std::string_view what) {
    require<EvaluationError>(value > 0 && value < infinity, "the ", what, " of segment ", number,
                             " must be positive, not ", value);
  };
  require(segment.elements > 0, "segment ", number, " needs at least one element, not ",
          segment.elements);
  positive(segment.length, "length");
  positive(segment.section.area, "area");
  positive(segment.section.second_moment, "second moment of area");
  positive(segment.section.shear_coefficient, "shear coefficient");
  positive(segment.material.youngs_modulus, "Young's modulus");
  positive(segment.material.density, "density");
  const double ratio = segment.material.poissons_ratio;
  require<EvaluationError>(ratio > -1 && ratio <= 0.5, "the Poisson's ratio of segment ", number,
                           " must lie in (-1, 0.5], not at ", ratio);
  require<EvaluationError>(std::isfinite(segment.load_share + segment.section.fibre_distance),
                           "the load share and fibre distance of segment ", number,
                           " must be finite");
}

inline void check_beam(const Beam& beam) {
  require(!beam.segments.empty(), "a beam needs at least one segment");
  for (Index i = 0; i < std::ssize(beam.segments); ++i) {
    check_segment(beam.segments[i], i + 1);
  }
  const double length = beam.length();
  const auto on_beam = [&](double position, std::string_view what) {
    require<EvaluationError>(
        std::abs(position - length / 2) <= (0.5 + beam_position_tolerance / 2) * length, what,
        " at ", position, " m is off the beam, which runs from 0 to ", length, " m");
  };
  for (const BeamSupport& support : beam.supports) {
    on_beam(support.position, "a support");
    require<EvaluationError>(
        support.lateral >= 0 && support.rotational >= 0 &&
            std::isfinite(support.lateral_per_load + support.rotational_per_load),
        "the support at ", support.position, " m has a negative or undefined stiffness");
  }
  for (const auto& [position, mass, inertia] : beam.masses) {
    on_beam(position, "a point mass");
    require<EvaluationError>(mass >= 0 && inertia >= 0 && std::isfinite(mass + inertia),
                             "the point mass at ", position, " m is negative or not finite");
  }
  for (const BeamActuator& actuator : beam.actuators) {
    on_beam(actuator.position, "an actuator");
    require(actuator.input >= 0 && actuator.input < std::ssize(beam.actuators),
            "number the actuators' inputs from 0 without gaps; one has ", actuator.input);
    require<EvaluationError>(std::isfinite(actuator.gain), "an actuator's gain is not finite");
  }
  for (const BeamSensor& sensor : beam.sensors) {
    on_beam(sensor.position, "a sensor");
    require(sensor.gauge_length == 0 || sensor.kind == BeamSensor::Kind::strain,
            "only a strain sensor has a gauge length");
    require<EvaluationError>(sensor.gauge_length >= 0 && std::isfinite(sensor.gain),
                             "a sensor needs a finite gain and a gauge length of 0 or more");
    on_beam(sensor.position - sensor.gauge_length / 2, "the end of a gauge");
    on_beam(sensor.position + sensor.gauge_length / 2, "the end of a gauge");
  }
}

}  // namespace detail
}  // namespace greyfit
