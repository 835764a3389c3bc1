/// @file
/// No support is ideal. Each rival gives one kind of support a number, which is 0 for the ideal.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/beam/model.hpp"

namespace greyfit::detail {

struct SupportRival {
  std::string_view name;     ///< Of its parameter.
  std::string_view meaning;  ///< For the finding.
  double usual;              ///< A value that changes a modulus by about a tenth.

  /// Changes a support, given the beam's EI / L and L there. False if it is not of this kind.
  bool (*apply)(BeamSupport& support, double value, double bending, double length);
};

inline constexpr std::array<SupportRival, 3> support_rivals{
    {{"clamp_flexibility",
      "the clamps turn under a moment, as springs of EI / (L clamp_flexibility) do", 0.025,
      [](BeamSupport& support, double value, double bending, double /*length*/) {
        const bool rigid = std::isinf(support.rotational);
        support.rotational = rigid ? bending / value : support.rotational;
        return rigid;
      }},
     {"pin_stiffness", "the pins resist turning, as springs of pin_stiffness EI / L do", 0.25,
      [](BeamSupport& support, double value, double bending, double /*length*/) {
        const bool pin = std::isinf(support.lateral) && support.rotational == 0;
        support.rotational = pin ? bending * value : support.rotational;
        return pin;
      }},
     {"support_flexibility",
      "the supports give way, as springs of EI / (L^3 support_flexibility) do", 2e-4,
      [](BeamSupport& support, double value, double bending, double length) {
        const bool rigid = std::isinf(support.lateral);
        support.lateral = rigid ? bending / (length * length * value) : support.lateral;
        return rigid;
      }}}};

/// Whether the beam has such a support.
inline bool apply_rival(const SupportRival& rival, Beam& beam, double value) {
  bool applied = false;
  for (BeamSupport& support : beam.supports) {
    std::size_t at = 0;
    for (double end = beam.segments[0].length;
         at + 1 < beam.segments.size() && end < support.position;) {
      end += beam.segments[++at].length;
    }
    const BeamSegment& segment = beam.segments[at];
    const double bending =
        segment.material.youngs_modulus * segment.section.second_moment / beam.length();
    applied = rival.apply(support, value, bending, beam.length()) || applied;
  }
  return applied;
}

/// A model with these parameters, and then the rival's.
GREYFIT_LAZY [[nodiscard]] inline BeamModel with_rival(const BeamModel& model,
                                                       std::vector<Parameter> parameters,
                                                       const SupportRival& rival) {
  constexpr double range = 1000;  // Each way from the usual value: as good as ideal, and as none.
  parameters.push_back({.name = std::string(rival.name),
                        .value = rival.usual / 2,
                        .lower = rival.usual / range,
                        .upper = rival.usual * range});
  return {std::move(parameters), [model, &rival](std::span<const double> values) {
            Beam beam = model.beam(as_vector(values.first(values.size() - 1)));
            apply_rival(rival, beam, values.back());
            return beam;
          }};
}

}  // namespace greyfit::detail
