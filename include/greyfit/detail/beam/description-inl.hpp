/// @file
/// The bodies of beam/description.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "greyfit/beam/description.hpp"

namespace greyfit {

namespace detail {

inline void require_positive_property(double value, std::string_view what) {
  require<EvaluationError>(value > 0 && value < infinity, what, " must be positive, not ", value);
}

}  // namespace detail

GREYFIT_INLINE CrossSection CrossSection::rectangle(double width, double height) {
  detail::require_positive_property(width, "the width of a section");
  detail::require_positive_property(height, "the height of a section");
  return {width * height, width * height * height * height / 12, height / 2};
}

GREYFIT_INLINE CrossSection CrossSection::tube(double outer_radius, double inner_radius) {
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

GREYFIT_INLINE Beam refined_for(Beam beam, Index mode) {
  constexpr Index highest = 150;
  // With n elements in a half wave, a frequency is high by (pi / n)^4 / 1440, or 0.08% for three.
  constexpr double too_few = 3;
  constexpr double enough = 6;
  detail::require(mode > 0 && mode <= highest, "the number of modes must be from 1 to ", highest,
                  ", not ", mode);
  const auto phase = [](const BeamSegment& one) {  // Across a segment, but for a common factor.
    return one.length * std::pow(one.material.density * one.section.area /
                                     (one.material.youngs_modulus * one.section.second_moment),
                                 0.25);
  };
  double total = 0;
  for (const BeamSegment& segment : beam.segments) {
    total += phase(segment);
  }
  // Each support beyond the first adds up to half a wave.
  const double half_waves =
      static_cast<double>(mode + std::max<Index>(std::ssize(beam.supports) - 1, 0)) + 0.5;
  for (BeamSegment& segment : beam.segments) {
    const double own = half_waves * phase(segment) / total;
    if (own <= half_waves && static_cast<double>(segment.elements) < too_few * own) {
      segment.elements = static_cast<Index>(std::ceil(enough * own));
    }
  }
  return beam;
}

}  // namespace greyfit
