/// @file
/// How strongly the curves bear out a pole, and how strongly they must.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "greyfit/detail/modal/noise.hpp"
#include "greyfit/detail/modal/pole_fit.hpp"

namespace greyfit::detail {

/// The chi-squared that a pole with so many residues must gain. The search may choose among as
/// many places as there are lines, and should still be fooled by noise in fewer than one fit of a
/// hundred.
[[nodiscard]] inline double least_evidence(Index residues, Index lines) {
  return chi_squared_bound(2 * static_cast<double>(residues) + 2,
                           std::log(100 * static_cast<double>(lines)));
}

class PoleEvidence {
 public:
  /// Refers to the curves and the fit.
  PoleEvidence(std::span<const Curve> curves, const FittedPoles& fit, double least_evidence)
      : curves_(curves), fit_(fit), least_evidence_(least_evidence) {}

  /// By how much chi-squared rises without a pole, once the others have moved to make up for it.
  /// If `strict`, it must also stand out from any pattern in the residuals around it.
  GREYFIT_LAZY [[nodiscard]] double operator()(Index m, bool strict) const {
    const Pole pole = fit_.poles[m];
    const std::vector<Index> free = neighbours(m);
    PoleModel with;
    PoleModel without;
    double plain = 0;
    double discounted = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      with += fit_.curves[k].model(free);
      without += fit_.curves[k].model_without(m, free);
      const double own = fit_.curves[k].evidence(m);
      plain += own;
      discounted +=
          strict ? std::min(own / inflation_near(curves_[k], pole), flank_evidence(k, m)) : own;
    }
    const double regained = gain_of(without, free) - gain_of(with, free);
    return plain > 0 ? discounted * (1 - std::max(regained, 0.0) / plain) : 0;
  }

 private:
  /// The poles that are most like one, itself among them. No others could make up for it.
  [[nodiscard]] std::vector<Index> neighbours(Index m) const {
    constexpr std::size_t most = 12;
    std::vector<Index> all(fit_.poles.size());
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sort(all, {}, [&](Index other) {
      const Pole pole = fit_.poles[other];
      return std::norm(fit_.poles[m] + std::conj(pole)) / half_width_of(pole);
    });
    all.resize(std::min(all.size(), most));
    return all;
  }

  /// What a step of the poles would gain, where each is charged for moving by its own width.
  GREYFIT_LAZY [[nodiscard]] double gain_of(PoleModel model,
                                            const std::vector<Index>& poles) const {
    for (Index i = 0; i < model.gradient.size(); ++i) {
      model.normal(i, i) += least_evidence_ / std::pow(half_width_of(fit_.poles[poles[i / 2]]), 2);
    }
    return (inverse_root(model.normal) * model.gradient).squaredNorm();
  }

  /// The evidence of all lines but the nearest. A spike on one line, such as hum, has none.
  GREYFIT_LAZY [[nodiscard]] double flank_evidence(std::size_t k, Index m) const {
    const Curve& curve = curves_[k];
    const Pole pole = fit_.poles[m];
    if (half_width_of(pole) > curve.spacing_at(pole.imag()) || curve.terms() > 1) {
      return infinity;
    }
    Eigen::ArrayXd terms = curve.weights.array() /
                           ((curve.x.array() - pole.imag()).square() + pole.real() * pole.real());
    terms[curve.nearest_line(pole.imag())] = 0;
    return std::norm(residue_of(fit_.curves[k].coefficients(), m)) * terms.sum();
  }

  std::span<const Curve> curves_;
  const FittedPoles& fit_;
  double least_evidence_;
};

}  // namespace greyfit::detail
