/// @file
/// Finding the instant at which a run turned round to retrace its path, and how well it did.
///
/// About a mirror instant m, v(t) = -v(2 m - t). The sum over t of -v(t).v(2 m - t) is a
/// convolution, so one FFT tries every m. Its peak is then refined on the positions.
#pragma once

#include "greyfit/friction/drive_motion.hpp"

namespace greyfit {

/// How nearly a motion is its own mirror image in time.
struct Symmetry {
  double mirror = missing;  ///< s, on the log's time axis.

  /// rms of v(t) + v(2 mirror - t) over rms of v: 0 if perfect, about 1.4 if unrelated.
  double mismatch = infinity;

  /// The share of the sum of v^2 whose mirror image lies within the log.
  double coverage = 0;

  /// Whether a symmetric method may be used: a mismatch of at most 20%, over half the motion.
  [[nodiscard]] bool usable() const { return mismatch <= 0.2 && coverage >= 0.5; }

  /// Whether it may be trusted too: a mismatch of at most 2%.
  [[nodiscard]] bool good() const { return usable() && mismatch <= 0.02; }
};

/// The best mirror instant of a motion, to a fraction of a sample. The rests before
/// and after the run need not be equal.
GREYFIT_LAZY [[nodiscard]] Symmetry find_symmetry(const DriveMotion& motion);

/// The symmetry about a given instant, in s. @throws InvalidArgument if it is outside the log.
GREYFIT_LAZY [[nodiscard]] Symmetry symmetry_about(const DriveMotion& motion, double mirror);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/symmetry-inl.hpp"
#endif
