/// @file
/// The paper's method as an estimator: the closed form, on crossings found in sampled
/// displacement. How they are found is ours: a polynomial through the nearest samples
/// gives the three derivatives that are needed.
#pragma once

#include <array>
#include <cstdint>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/oscillator/closed_form.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// Which crossings to use. The paper tries all three.
enum class CrossingChoice : std::uint8_t {
  steady,     ///< The last zeros of J and of the acceleration.
  transient,  ///< The first of each.
  mixed,      ///< The first zero of J and the last of the acceleration.
};

/// What the method reads from one run.
struct RunCrossings {
  CrossingData<double> used{};     ///< With the times on the run's own axis.
  Eigen::VectorXd time{};          ///< s; the samples that have a whole window around them.
  Eigen::VectorXd force{};         ///< J = m q'' + R(q) at those times.
  Eigen::VectorXd acceleration{};  ///< Likewise.
};

/// Exact on clean data, and useless on noisy data, since it rests on a third derivative at
/// single instants. It gives no error bars. Use OutputError on measurements.
struct ZeroCrossing {
  CrossingChoice crossings = CrossingChoice::steady;  ///< Which ones.
  Index window = 10;  ///< Samples under each polynomial of degree 9; more than 10 smooth.

  /// Estimates both dampings and both amplitudes. The phases and `output_offset` are taken
  /// as known, at their values in the problem, which are 0 unless set.
  /// @throws InvalidArgument unless there are two harmonically forced runs of displacement
  /// with mass, restoring terms and frequency fixed, or if the system is nearly singular.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Problem<OscillatorModel>& problem) const;

  /// The zeros that estimate() uses, with the signals that they are zeros of.
  /// @throws InvalidArgument as estimate() does.
  GREYFIT_LAZY [[nodiscard]] std::array<RunCrossings, 2> find(
      const Problem<OscillatorModel>& problem) const;

  /// The steady crossings are the first from this time on, in s; by default they are the last. For
  /// the ones that the paper prints, J's is the first from 8 s and the acceleration's from 9 s.
  std::array<double, 2> steady_from{missing, missing};
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/zero_crossing-inl.hpp"
#endif
