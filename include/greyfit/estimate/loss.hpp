/// @file
/// Robust losses, which keep a few wild samples from deciding a fit.
#pragma once

#include <cmath>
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

namespace detail {

struct LossTerms {
  double cost;       ///< rho(r), which is r^2 near zero.
  double weight;     ///< rho'(r) / (2 r)
  double curvature;  ///< rho''(r) / 2
};

/// For a residual in units of the noise sd.
[[nodiscard]] inline LossTerms loss_terms(const Loss& loss, double residual) {
  const double unit = loss.scale * loss.scale;
  const double u2 = residual * residual / unit;
  switch (loss.kind) {
    case Loss::Kind::huber:
      if (u2 > 1) {
        return {unit * (2 * std::sqrt(u2) - 1), 1 / std::sqrt(u2), 0};
      }
      break;
    case Loss::Kind::soft_l1: {
      const double root = std::sqrt(1 + u2);
      return {2 * unit * u2 / (root + 1), 1 / root, 1 / (root * root * root)};
    }
    case Loss::Kind::cauchy:
      return {unit * std::log1p(u2), 1 / (1 + u2), (1 - u2) / ((1 + u2) * (1 + u2))};
    case Loss::Kind::squared:
      break;
  }
  return {residual * residual, 1, 1};
}

}  // namespace detail
}  // namespace greyfit
