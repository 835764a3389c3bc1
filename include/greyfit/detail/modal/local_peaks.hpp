/// @file
/// The rival of a smooth error. If the curves hold something other than modes, a fit of the whole
/// band bends each mode to follow it. So each peak is fitted once more on its own lines, beside any
/// complex straight line.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "greyfit/detail/modal/curve_rivals.hpp"
#include "greyfit/detail/modal/moving_peaks.hpp"

namespace greyfit::detail {

/// The lines of one curve around one mode, less the other modes.
class PeakLines {
 public:
  static constexpr double patterns = 3;  ///< A smooth misfit counts as so few independent errors.

  struct Fit {
    std::complex<double> residue;
    double variance = 0;  ///< Of either part of it.
    double cost = 0;
    std::complex<double> pull;  ///< Over `curvature`, it is the step of the pole.
    double curvature = 0;
  };

  GREYFIT_LAZY PeakLines(const Curve& curve, const FittedPoles& fit,
                         const std::vector<Index>& others, Pole pole) {
    constexpr double widths = 3;  // They hold 80% of a pole's power.
    constexpr Index least_lines = 4;
    const Index middle = curve.nearest_line(pole.imag());
    const double reach = widths * half_width_of(pole);
    const Index first =
        std::max<Index>(std::min(curve.lines_below(pole.imag() - reach), middle - least_lines), 0);
    const Index count =
        std::min(std::max(curve.lines_below(pole.imag() + reach), middle + least_lines + 1),
                 curve.size()) -
        first;
    s_ = Pole(0, 1) * curve.x.segment(first, count);
    root_ = curve.incoherence.segment(first, count).array().rsqrt();
    values_ = curve.response().segment(first, count);
    for (const Index m : others) {
      values_ -= residue_of(fit.curves.front().coefficients(), m) / (s_ - fit.poles[m]);
    }
  }

  GREYFIT_LAZY [[nodiscard]] Fit at(Pole pole) const {
    Eigen::MatrixXcd columns(s_.size(), 3);
    columns.col(0) = root_ / (s_ - pole);
    columns.col(1) = root_;
    columns.col(2) = root_ * (s_ - pole);
    const ComplexRegression fit(columns, root_ * values_);
    const Eigen::VectorXcd slope =
        fit.coefficients[0] *
        ComplexRegression(columns, columns.col(0).array() / (s_ - pole)).residuals;
    const double cost = fit.residuals.squaredNorm();
    return {fit.coefficients[0], fit.variances[0] * cost / (2 * patterns), cost,
            slope.dot(fit.residuals), slope.squaredNorm()};
  }

 private:
  Eigen::ArrayXcd s_;
  Eigen::ArrayXcd root_;
  Eigen::ArrayXcd values_;
};

/// The shift that all the poles should share, by Gauss and Newton; nothing if it strays.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Pole> shared_shift(std::span<const PeakLines> peaks,
                                                                   std::span<const Pole> poles) {
  constexpr int steps = 8;
  constexpr double greatest_ratio = 4;  // Of the half-widths before and after.
  const double width = half_width_of(poles.front());
  Pole shift = 0;
  for (int n = 0; n < steps; ++n) {
    Pole pull = 0;
    double curvature = 0;
    for (std::size_t k = 0; k < peaks.size(); ++k) {
      const PeakLines::Fit fit = peaks[k].at(poles[k] + shift);
      pull += fit.pull;
      curvature += fit.curvature;
    }
    const Pole step = pull / curvature;
    shift += step / std::max(1.0, 2 * std::abs(step) / (width - shift.real()));
  }
  const double ratio = 1 - shift.real() / width;
  return ratio < greatest_ratio && ratio * greatest_ratio > 1 && std::abs(shift.imag()) < width
             ? std::optional(shift)
             : std::nullopt;
}

struct LocalPeak {
  Pole pole;
  double variance = 0;  ///< Of either part of it, from the misfit.
  std::vector<PeakLines::Fit> curves{};
};

/// Nothing if the peak is too narrow for the lines, or overlaps one of the `others`.
/// @param usual The pole from the fit of the whole band.
GREYFIT_LAZY [[nodiscard]] inline std::optional<LocalPeak> fit_local_peak(
    std::span<const Curve> curves, const CurvePoles& fits, Index m, Pole usual,
    const std::vector<Index>& others) {
  constexpr double overlapping = 0.5;
  constexpr double far_better = 0.25;  // Of the misfit, for a curve to have a pole of its own.
  if (half_width_of(usual) < curves.front().spacing_at(usual.imag()) / 4 ||
      std::ranges::any_of(
          others, [&](Index other) { return resemble(usual, fits.pole(0, other), overlapping); })) {
    return std::nullopt;
  }
  std::vector<PeakLines> peaks;
  peaks.reserve(curves.size());
  for (std::size_t k = 0; k < curves.size(); ++k) {
    peaks.emplace_back(curves[k], fits.curves[k], others, usual);
  }
  // Peaks that move by a good part of their width keep their own places.
  Poles poles(curves.size(), usual);
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const Pole own(usual.real(), fits.pole(k, m).imag());
    poles[k] = peaks[k].at(own).cost < peaks[k].at(usual).cost ? own : usual;
  }
  const std::optional<Pole> shift = shared_shift(peaks, poles);
  if (!shift) {
    return std::nullopt;
  }
  LocalPeak local{usual + *shift};
  double curvature = 0;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const PeakLines::Fit shared = peaks[k].at(poles[k] + *shift);
    const PeakLines::Fit own = peaks[k].at(fits.pole(k, m));
    local.variance += shared.curvature * shared.cost / (2 * PeakLines::patterns);
    curvature += shared.curvature;
    local.curves.push_back(own.cost < far_better * shared.cost ? own : shared);
  }
  local.variance /= curvature * curvature;
  return local;
}

}  // namespace greyfit::detail
