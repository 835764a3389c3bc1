// Beams that several tests share.
#pragma once

#include <numbers>
#include <vector>

#include "greyfit/beam/description.hpp"

namespace testing {

inline constexpr double two_pi = 2 * std::numbers::pi;

// An aluminium rod of 0.4 m by 8 mm.
struct Rod {
  static constexpr double length = 0.4;
  static constexpr double area = std::numbers::pi * 16e-6;
  static constexpr double rigidity = 75.8e9 * area * 4e-6;
  static constexpr double line_mass = 2790 * area;
  static constexpr double euler_load = std::numbers::pi * std::numbers::pi * rigidity / 0.16;

  static greyfit::Beam on(std::vector<greyfit::BeamSupport> supports,
                          greyfit::Index elements = 40) {
    return {.segments = {{.length = length,
                          .section = greyfit::CrossSection::circle(4e-3),
                          .material = {75.8e9, 2790},
                          .elements = elements}},
            .supports = std::move(supports)};
  }

  static greyfit::Beam pinned(greyfit::Index elements = 40) {
    return on({greyfit::BeamSupport::pinned(0), greyfit::BeamSupport::pinned(length)}, elements);
  }

  static greyfit::Beam cantilever(greyfit::Index elements = 40) {
    return on({greyfit::BeamSupport::clamped(0)}, elements);
  }

  // The frequency of a mode whose wave number times the length is `root`.
  static double hertz(double root) {
    return root * root / (length * length) * std::sqrt(rigidity / line_mass) / two_pi;
  }
};

}  // namespace testing
