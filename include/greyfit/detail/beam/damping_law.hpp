/// @file
/// The three kinds of damping in one form.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "greyfit/beam/damping.hpp"
#include "greyfit/core/error.hpp"

namespace greyfit::detail {

enum class DampingKind : std::uint8_t { coefficients, two_ratios, modal };

/// A BeamDamping as a plain list of numbers.
struct DampingLaw {
  DampingKind kind = DampingKind::coefficients;
  std::vector<double> numbers{};

  /// How many elastic modes must be known to apply it; at least the first.
  [[nodiscard]] Index modes() const {
    return kind == DampingKind::coefficients ? 1 : std::ssize(numbers);
  }
};

/// `available` is the number of modes that the mesh is sure to have.
[[nodiscard]] inline DampingLaw damping_law(const BeamDamping& damping, Index available) {
  DampingLaw law;
  if (const auto* rayleigh = std::get_if<RayleighDamping>(&damping)) {
    law = {DampingKind::coefficients, {rayleigh->mass, rayleigh->stiffness}};
  } else if (const auto* ratios = std::get_if<RayleighRatios>(&damping)) {
    law = {DampingKind::two_ratios, {ratios->first, ratios->second}};
  } else {
    const auto& [listed, modes] = std::get<ModalDamping>(damping);
    require(!listed.empty(), "modal damping needs at least one ratio");
    law = {DampingKind::modal, listed};
    law.numbers.resize(std::max(std::ssize(listed), std::min(modes, available)), listed.back());
  }
  for (const double number : law.numbers) {
    require<EvaluationError>(number >= 0 && number < infinity,
                             "a beam's damping must be zero or positive, not ", number);
  }
  return law;
}

template <std::copyable Value>
struct ProportionalDamping {
  Value mass;
  Value stiffness;
};

/// The Rayleigh coefficients of every mode that has no ratio of its own.
/// @param frequency Of the lowest DampingLaw::modes() elastic modes, rad/s.
template <std::copyable Value>
[[nodiscard]] ProportionalDamping<Value> proportional_damping(DampingKind kind,
                                                              std::span<const double> numbers,
                                                              const Value* frequency) {
  if (kind == DampingKind::coefficients) {
    return {numbers[0], numbers[1]};
  }
  if (kind == DampingKind::modal) {
    return {0.0, 2 * numbers.back() / frequency[numbers.size() - 1]};
  }
  const Value& low = frequency[0];
  const Value& high = frequency[1];
  const Value scale = 2.0 / ((high - low) * (high + low));
  return {scale * low * high * (numbers[0] * high - numbers[1] * low),
          scale * (numbers[1] * high - numbers[0] * low)};
}

}  // namespace greyfit::detail
