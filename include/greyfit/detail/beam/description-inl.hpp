/// @file
/// The bodies of beam/description.hpp.
#pragma once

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

}  // namespace greyfit
