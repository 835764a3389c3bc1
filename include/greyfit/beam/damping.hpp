/// @file
/// Three ways to damp a beam. All keep the undamped mode shapes, so that mode i obeys
///
///     q'' + 2 ratio_i frequency_i q' + frequency_i^2 q = force
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// The damping matrix D = mass * M + stiffness * K, which gives each mode the
/// ratio mass / (2 frequency) + stiffness * frequency / 2.
struct RayleighDamping {
  double mass = 0;       ///< 1/s
  double stiffness = 0;  ///< s
};

/// The Rayleigh damping that gives the two lowest elastic modes these ratios, at every load.
struct RayleighRatios {
  double first = 0;   ///< A share of critical damping.
  double second = 0;  ///< Likewise.
};

/// A ratio for each elastic mode, from the lowest. Rigid motion is undamped.
struct ModalDamping {
  std::vector<double> ratios{};  ///< Shares of critical damping.
  /// The last ratio is repeated up to this mode. Above both, the ratio grows in proportion to
  /// the frequency, so that the higher modes need not be computed.
  Index modes = 12;
};

/// Any of the three.
using BeamDamping = std::variant<RayleighDamping, RayleighRatios, ModalDamping>;

namespace detail {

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

}  // namespace detail
}  // namespace greyfit
