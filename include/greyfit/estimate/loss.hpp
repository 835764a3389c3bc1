/// @file
/// Robust losses, which keep a few wild samples from deciding a fit.
#pragma once

#include <cstdint>

namespace greyfit {

/// What a residual costs. With u = residual / (scale * noise sd):
///
/// | Kind | Cost, over (scale)^2 | A wild sample pulls |
/// |---|---|---|
/// | `squared` | u^2 | in proportion to its size |
/// | `huber` | u^2 up to abs(u) = 1, then 2 abs(u) - 1 | with a constant force |
/// | `soft_l1` | 2 (sqrt(1 + u^2) - 1) | likewise, but smoothly |
/// | `cauchy` | log(1 + u^2) | less, the wilder it is |
///
/// Noise that is not known is then estimated from the median absolute residual.
struct Loss {
  /// The shapes in the table.
  enum class Kind : std::uint8_t { squared, huber, soft_l1, cauchy };

  Kind kind = Kind::squared;  ///< The shape.
  double scale = 2;           ///< Where it departs from a square, in noise sds.
};

}  // namespace greyfit
