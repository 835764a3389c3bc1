/// @file
/// The natural frequency and the damping ratio of a nonlinear oscillator, which depend on its
/// amplitude.
///
/// They are those of the linear oscillator whose force has the same first harmonic over a cycle
/// q = X cos(w t). For the default terms, per unit mass,
///
///     w^2 = k + 3/4 k3 X^2,    2 ratio w = c + 8 / (3 pi) c2 w X.
///
/// A force that is even in q has no first harmonic, so its effect is taken to the second order.
#pragma once

#include "greyfit/analysis/derived.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// The equivalent linear oscillator at one amplitude. Its values are NaN if the force does not pull
/// back there, as at the top between two wells.
struct EquivalentLinear {
  double amplitude = missing;  ///< Of what is measured, in its unit.
  Uncertain frequency_hz{};    ///< The undamped natural frequency.
  Uncertain damping_ratio{};   ///< 1 is critical.
};

/// The equivalent of a fitted oscillator as it swings freely about q = 0.
/// @throws InvalidArgument if the amplitude is not positive, or the estimate lacks a parameter.
GREYFIT_LAZY [[nodiscard]] EquivalentLinear equivalent_linear(const Oscillator& oscillator,
                                                              const Estimate& estimate,
                                                              double amplitude);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/equivalent_linear-inl.hpp"
#endif
