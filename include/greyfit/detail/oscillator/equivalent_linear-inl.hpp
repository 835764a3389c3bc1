/// @file
/// The bodies of oscillator/equivalent_linear.hpp.
#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "greyfit/oscillator/equivalent_linear.hpp"

namespace greyfit {
namespace detail {

struct HarmonicBalance {
  double frequency = missing;  ///< rad/s
  double damping = missing;    ///< 1/s
};

/// For the motion q = height cos(frequency t).
GREYFIT_LAZY [[nodiscard]] inline HarmonicBalance balance_at(const Oscillator& oscillator,
                                                             const ParameterValues& values,
                                                             double height, double frequency) {
  constexpr int points = 256;  // The midpoint rule then has even sign(v) right to 3e-5.
  const bool friction =
      std::ranges::count(oscillator.terms, TermKind::coulomb_friction, TermAccess::kind) > 0;
  const double smoothing = friction ? values["friction_smoothing"] : 0;
  double in_phase = 0;
  double in_quadrature = 0;
  double mean = 0;
  double second = 0;
  for (const Term& term : oscillator.terms) {
    const double weight = values[term.coefficient().name] / (values["mass"] * points);
    const double at_rest = TermAccess::force(term, 0, 0, 0, smoothing).value;
    for (int point = 0; point < points && weight != 0; ++point) {
      const auto [sine, cosine] = sine_cosine(2 * std::numbers::pi * (point + 0.5) / points);
      const double force = weight * (TermAccess::force(term, height * cosine,
                                                       -height * frequency * sine, 0, smoothing)
                                         .value -
                                     at_rest);
      in_phase += 2 * force * cosine;
      in_quadrature -= 2 * force * sine;
      mean += force;
      second += 2 * force * (2 * cosine * cosine - 1);
    }
  }
  const double stiffness = in_phase / height;
  const double even_part = (4 * mean * mean - 2.0 / 3 * second * second) / (in_phase * height);
  return {stiffness > 0 ? std::sqrt(stiffness - even_part) : missing,
          in_quadrature / (height * frequency)};
}

/// The displacement behind a measured velocity or acceleration depends on the frequency in turn.
GREYFIT_LAZY [[nodiscard]] inline HarmonicBalance balance(const Oscillator& oscillator,
                                                          const ParameterValues& values,
                                                          double amplitude) {
  const int order = static_cast<int>(oscillator.measured);
  const auto at = [&](double frequency) {
    return balance_at(oscillator, values, amplitude / std::pow(frequency, order), frequency);
  };
  // Comes up from the smallest motions, whose branch a softening spring may lose.
  constexpr double small = 1e-9;
  HarmonicBalance now = balance_at(oscillator, values, small * amplitude, 0);
  now.frequency = std::isnan(now.frequency) && order == 0 ? 1 : now.frequency;
  constexpr int most_rounds = 200;
  for (int round = 0; round < most_rounds && !std::isnan(now.frequency); ++round) {
    const double earlier = now.frequency;
    now = at(earlier);
    if (std::abs(now.frequency - earlier) <= 16 * epsilon * earlier) {
      break;
    }
    // A hardening spring overshoots, by up to `order` times the error.
    now.frequency = order == 0 ? now.frequency : std::lerp(earlier, now.frequency, 0.6);
  }
  return now;
}

}  // namespace detail

GREYFIT_LAZY EquivalentLinear equivalent_linear(const Oscillator& oscillator,
                                                const Estimate& estimate, double amplitude) {
  detail::require(amplitude > 0 && amplitude < infinity, "an amplitude must be positive, not ",
                  amplitude);
  // Only the shared parameters matter, and there may be many others.
  Estimate shared = estimate;
  for (ParameterEstimate& parameter : shared.parameters) {
    const bool used =
        parameter.name == "mass" || std::ranges::any_of(oscillator.terms, [&](const Term& term) {
          return term.coefficient().name == parameter.name;
        });
    parameter.sd = used ? parameter.sd : 0;
  }
  const auto frequency_hz = [&](const ParameterValues& values) {
    return detail::balance(oscillator, values, amplitude).frequency / (2 * std::numbers::pi);
  };
  const auto damping_ratio = [&](const ParameterValues& values) {
    const detail::HarmonicBalance found = detail::balance(oscillator, values, amplitude);
    return found.damping / (2 * found.frequency);
  };
  return {amplitude, derive(shared, frequency_hz), derive(shared, damping_ratio)};
}

}  // namespace greyfit
