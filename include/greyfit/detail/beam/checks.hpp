/// @file
/// Refuses a beam that is malformed or impossible.
#pragma once

#include <cmath>
#include <string_view>

#include "greyfit/beam/description.hpp"

namespace greyfit::detail {

/// Points that are closer than this share of the beam's length are one point.
inline constexpr double beam_position_tolerance = 1e-8;

/// More would take long, and lose more to rounding than they gain.
inline constexpr Index most_beam_elements = 100'000;

inline void check_segment(const BeamSegment& segment, Index number) {
  const auto positive = [&](double value, std::string_view what) {
    require<EvaluationError>(value > 0 && value < infinity, "the ", what, " of segment ", number,
                             " must be positive, not ", value);
  };
  require(segment.elements > 0, "segment ", number, " needs at least one element, not ",
          segment.elements);
  require(segment.elements <= most_beam_elements, "segment ", number, " has ", segment.elements,
          " elements; the limit is ", most_beam_elements);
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
  require(beam.elements() <= most_beam_elements, "the beam has ", beam.elements(),
          " elements; the limit is ", most_beam_elements,
          ", and a few for each half wave are enough");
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

}  // namespace greyfit::detail
