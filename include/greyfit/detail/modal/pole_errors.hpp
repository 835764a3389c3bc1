/// @file
/// One value for each pole, and its covariance: from the noise, from the spread between the curves,
/// and from whatever the fit misses of its peak.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/local_peaks.hpp"
#include "greyfit/detail/modal/measured_curves.hpp"

namespace greyfit::detail {

class PoleErrors {
 public:
  Poles poles;
  Eigen::MatrixXd covariance;  ///< Of their real and imaginary parts.
  Eigen::VectorXd spreads;     ///< Of their places between the curves.
  Eigen::VectorXd evidence;    ///< As Projection::evidence(), over all curves.
  Eigen::VectorXd driven;      ///< The part of it that the forces account for.
  std::vector<bool> smeared;   ///< See smeared_peak().
  std::vector<bool> blurred;   ///< A window widens the pole by more than its sd.
  Index degrees_of_freedom = 0;
  bool patterned = false;  ///< Some curve's residuals are not noise.
  bool settled = true;     ///< No mode would move by an sd if the fit went on.

  GREYFIT_LAZY PoleErrors(const MeasuredCurves& measured, const OrderSearch& search,
                          const CurvePoles& fits)
      : poles(fits.curves.front().poles),
        spreads(Eigen::VectorXd::Zero(fits.poles())),
        evidence(spreads),
        driven(spreads),
        smeared(poles.size()),
        blurred(poles.size()),
        curves_(measured.curves),
        fits_(fits),
        locals_(poles.size()) {
    patterned = std::ranges::any_of(curves_, [](const Curve& curve) { return has_pattern(curve); });
    from_noise(search.copies());
    for (Index m = 0; m < fits.poles(); ++m) {
      if (fits.moving[m]) {
        add_spread(m);
      }
      if (search.is_mode(poles[m])) {
        if (search.distorted()) {
          fit_locally(m, search);
          add_ripple(m);
        }
        add_misfit(m, measured.blur);
        settled =
            settled && (search.fit().converged || fits.moving[m] || locals_[m] || is_settled(m));
      }
    }
    covariance *= measured.widening;
  }

  /// The covariance between two poles' undamped places and damping ratios.
  GREYFIT_LAZY [[nodiscard]] Eigen::Matrix2d mode_covariance(Index first, Index second) const {
    return slopes(first) * covariance.block<2, 2>(2 * first, 2 * second) *
           slopes(second).transpose();
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd correlation() const {
    Eigen::MatrixXd all(covariance.rows(), covariance.cols());
    for (Index row = 0; row < fits_.poles(); ++row) {
      for (Index column = 0; column < fits_.poles(); ++column) {
        all.block<2, 2>(2 * row, 2 * column) = mode_covariance(row, column);
      }
    }
    const Eigen::VectorXd scales = (all.diagonal().array() + 1e-300).rsqrt();
    return scales.asDiagonal() * all * scales.asDiagonal();
  }

  /// A pole's residue in one curve, and the variance of either part of it.
  GREYFIT_LAZY [[nodiscard]] std::pair<std::complex<double>, double> residue(std::size_t k,
                                                                             Index m) const {
    const double factor = variance_factor_ * inflation_near(curves_[k], fits_.pole(k, m));
    const double variance =
        factor * fits_.fit(k).residue_variance(m, covariance.block<2, 2>(2 * m, 2 * m) / factor);
    if (const std::optional<LocalPeak>& local = locals_[m]) {
      return {local->curves[k].residue, std::max(variance, local->curves[k].variance)};
    }
    return {residue_of(fits_.fit(k).coefficients(), m), variance};
  }

 private:
  [[nodiscard]] Eigen::Matrix2d slopes(Index m) const {
    const double size = std::abs(poles[m]);
    const Pole unit = poles[m] / size;
    return Eigen::Matrix2d{{unit.real(), unit.imag()},
                           {-unit.imag() * unit.imag() / size, unit.real() * unit.imag() / size}};
  }

  GREYFIT_LAZY void from_noise(Index copies) {
    constexpr double exact = 1e-20;  // A fit of exact numbers still has their rounding error.
    const Index count = fits_.poles();
    Eigen::MatrixXd normal = Eigen::MatrixXd::Identity(2 * count, 2 * count);
    Eigen::VectorXd discount(2 * count);
    double chi_squared = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Curve& curve = curves_[k];
      chi_squared += chi_squared_of(curve);
      degrees_of_freedom += 2 * curve.size() - curve.terms() * residue_position(count);
      for (Index m = 0; m < count; ++m) {
        const double inflation = inflation_near(curve, fits_.pole(k, m));
        discount.segment<2>(2 * m).setConstant(1 / std::sqrt(inflation));
        evidence[m] += fits_.fit(k).evidence(m) / inflation;
        driven[m] += fits_.fit(k).evidence(m, curve.forces()) / inflation;
      }
      normal += discount.asDiagonal() * fits_.fit(k).model().normal * discount.asDiagonal();
    }
    degrees_of_freedom = std::max<Index>(degrees_of_freedom - 2 * count, 1);
    variance_factor_ = std::max(chi_squared / static_cast<double>(degrees_of_freedom), exact);
    covariance = static_cast<double>(copies) * variance_factor_ * inverse_of_normal(normal);
  }

  GREYFIT_LAZY void add_spread(Index m) {
    const Scatter width = scatter_of(curves_, fits_, m, 0);
    const Scatter place = scatter_of(curves_, fits_, m, 1);
    poles[m] = {width.mean, place.mean};
    covariance.diagonal().segment<2>(2 * m) += Eigen::Vector2d(width.between, place.between);
    spreads[m] = std::sqrt(place.between);
  }

  /// The two fits differ by what the smooth error may have done, in any direction, so that joins
  /// the variance.
  GREYFIT_LAZY void fit_locally(Index m, const OrderSearch& search) {
    std::vector<Index> others;
    for (Index other = 0; other < fits_.poles(); ++other) {
      if (other != m && search.is_mode(poles[other])) {
        others.push_back(other);
      }
    }
    if (const std::optional<LocalPeak>& local = locals_[m] =
            fit_local_peak(curves_, fits_, m, poles[m], others)) {
      const Pole shift = local->pole - poles[m];
      poles[m] = local->pole;
      covariance.diagonal().segment<2>(2 * m).array() += local->variance + std::norm(shift) / 4;
    }
  }

  /// A pole takes up the part of a ripple that lies on its peak, and moves by that share of its
  /// width. The flanks show how great the ripple is.
  GREYFIT_LAZY void add_ripple(Index m) {
    constexpr double widths = 6;
    const double width = half_width_of(poles[m]);
    double least = infinity;
    for (const Curve& curve : curves_) {
      const Index first = curve.lines_below(poles[m].imag() - widths * width);
      const Index count = curve.lines_below(poles[m].imag() + widths * width) - first;
      if (count >= least_curve_lines) {
        least = std::min(
            least, middle_value(curve.residuals.segment(first, count).array().abs2() /
                                (curve.values.segment(first, count).array().abs2() + epsilon)));
      }
    }
    constexpr double greatest = 0.01;  // With more, the flanks are noise.
    covariance.diagonal().segment<2>(2 * m).array() +=
        (least < infinity ? std::min(least, greatest) : 0) * width * width;
  }

  /// The share of a peak's power that the fit misses.
  [[nodiscard]] double missed_share(Index m, double width) const {
    constexpr double widths = 3;  // They hold 80% of a pole's power.
    double missed = 0;
    double power = 0;
    for (const Curve& curve : curves_) {
      const Index end = curve.lines_below(poles[m].imag() + widths * width);
      for (Index line = curve.lines_below(poles[m].imag() - widths * width); line < end; ++line) {
        missed += std::norm(curve.residuals[line]) / curve.incoherence[line];
        power += std::norm(curve.values[line]) / curve.incoherence[line];
      }
    }
    return power > 0 ? missed / power : 0;
  }

  GREYFIT_LAZY void add_misfit(Index m, double blur) {
    // A pattern does not average out. One that changes a peak by some share could as well have
    // moved its pole by that share of its width, and a part of it may have.
    constexpr double hidden_part = 0.25;
    const double width =
        std::max(half_width_of(poles[m]), curves_.front().spacing_at(poles[m].imag()) / 2);
    if (patterned) {
      covariance.diagonal().segment<2>(2 * m).array() +=
          hidden_part * missed_share(m, width) * width * width;
    }
    // In a time record, what is missed of a peak with no pattern is the work of other forces.
    if (const std::optional<SmearedPeak> peak = smeared_peak(curves_, fits_, m);
        peak && (patterned || curves_.front().terms() == 1)) {
      poles[m].imag(peak->centre);
      covariance(2 * m + 1, 2 * m + 1) += peak->spread * peak->spread;
      smeared[m] = true;
    }
    // A window's own half-width adds to the pole's, roughly as the sides of a right angle do.
    const double added = std::hypot(half_width_of(poles[m]), blur) - half_width_of(poles[m]);
    blurred[m] = added * added > covariance(2 * m, 2 * m);
    covariance(2 * m, 2 * m) += added * added;
  }

  GREYFIT_LAZY [[nodiscard]] bool is_settled(Index m) const {
    PoleModel model;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      model += fits_.fit(k).model({m});
    }
    const Eigen::VectorXd step = inverse_of_normal(model.normal) * model.gradient;
    return (step.array().square() <= covariance.diagonal().segment<2>(2 * m).array()).all();
  }

  const std::vector<Curve>& curves_;
  const CurvePoles& fits_;
  std::vector<std::optional<LocalPeak>> locals_;
  double variance_factor_ = 1;
};

}  // namespace greyfit::detail
