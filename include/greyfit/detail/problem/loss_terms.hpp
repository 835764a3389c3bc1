/// @file
/// What a robust loss makes of one residual.
#pragma once

#include <cmath>

#include "greyfit/core/error.hpp"
#include "greyfit/estimate/loss.hpp"

namespace greyfit::detail {

inline void check_loss(const Loss& loss) {
  require(loss.scale > 0 && loss.scale < infinity, "the scale of a loss must be positive, not ",
          loss.scale);
}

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

}  // namespace greyfit::detail
