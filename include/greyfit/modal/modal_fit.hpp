/// @file
/// Natural frequencies, damping and mode shapes from any number of frequency responses or time
/// records of one structure. It needs no starting values and no model order.
///
///     const ModalEstimate fit = ModalFit{}.estimate({first_point, second_point});
///     for (const Mode& mode : fit.modes) use(mode.frequency_hz, mode.damping_ratio, mode.shape);
///
/// Vector fitting finds the first poles, Gauss-Newton steps make them the most likely ones, and
/// poles are added and dropped until each one is borne out by the data. See docs/modal.md.
#pragma once

#include <vector>

#include "greyfit/core/progress.hpp"
#include "greyfit/modal/modal_estimate.hpp"
#include "greyfit/modal/modal_test.hpp"

namespace greyfit {

/// A pole of one model order, for a stabilisation diagram.
struct StabilisationPole {
  Index order = 0;                 ///< The number of pole pairs that were fitted.
  double frequency_hz = missing;   ///< Undamped.
  double damping_ratio = missing;  ///< A share of critical damping.
  bool stable = false;  ///< The order before had a pole within a fifth of its half-power width.
};

/// The estimator of modes. The responses may differ in kind, unit and frequencies. Lines that are
/// NaN, at 0 Hz, or without coherence are left out, and the others are weighted by their coherence
/// where there is one. A FrequencyResponse is passed as `MeasuredFrf{response}`.
struct ModalFit {
  Interval band_hz{};  ///< The lines to fit; all by default.
  Index modes = 0;     ///< How many modes to give, the clearest first; 0 lets the data decide.
  std::vector<double> keep_hz{};  ///< Peaks to give as modes, whatever the fit makes of them.
  std::vector<double> drop_hz{};  ///< Modes to leave out. Each is the nearest within 2%.

  /// If the responses name no nodes: they are those of all points to the first of so many
  /// references, then to the second. Two references separate a double mode.
  Index references = 0;

  ProgressCallback progress{};  ///< Hears of each step of the search.

  /// Finds the modes in the band. If there is none, the verdict is `unreliable`.
  /// @throws InvalidArgument if there is no response; if one has frequencies that do not rise, an
  /// infinite value, only zeros, or fewer than 12 usable lines; or if `modes` is negative or more
  /// than the lines can hold.
  GREYFIT_LAZY [[nodiscard]] ModalEstimate estimate(
      const std::vector<MeasuredFrf>& responses) const;

  /// The same for a test that may hold time records. They are fitted whole, with no window. A
  /// record with no force must be the only one of its test, and is fitted from its outputs alone.
  /// So is a lone record whose force is dead, clipped or another's, with the warning
  /// `outputs_alone`.
  /// @throws InvalidArgument as estimate(); or if a record is unevenly sampled, has a gap or a
  /// constant column, or has forces that move together.
  GREYFIT_LAZY [[nodiscard]] ModalEstimate estimate_test(const ModalTest& test) const;

  /// The poles in the band that vector fitting finds at orders up to `highest_order`. Those of the
  /// structure stay in place as the order rises. estimate() does not depend on this.
  /// @throws InvalidArgument as estimate(), or unless the order is positive.
  GREYFIT_LAZY [[nodiscard]] std::vector<StabilisationPole> stabilisation(
      const std::vector<MeasuredFrf>& responses, Index highest_order) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/modal/modal_fit-inl.hpp"
#endif
