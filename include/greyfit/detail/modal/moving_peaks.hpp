/// @file
/// Peaks that move a little from curve to curve, as they do when a sensor roves, a clamp settles or
/// the hits differ in strength. Common poles follow such a peak by splitting into several. Here
/// each curve gets its own pole for it, and split poles are joined wherever that fits as well.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/order_search.hpp"

namespace greyfit::detail {

/// With less evidence, a curve's own pole follows the noise.
inline constexpr double least_visible = 50;

/// Each curve's fit. All have the same number of poles, in the same order.
struct CurvePoles {
  std::vector<FittedPoles> curves{};
  std::vector<bool> moving{};            ///< Whether a pole differs between the curves.
  std::vector<std::vector<bool>> own{};  ///< Which of those each curve has placed for itself.

  [[nodiscard]] Index poles() const { return std::ssize(moving); }
  [[nodiscard]] Pole pole(std::size_t k, Index m) const { return curves[k].poles[m]; }
  [[nodiscard]] const Projection& fit(std::size_t k) const { return curves[k].curves.front(); }
};

/// Whether a pole makes most of one curve at its own frequency, and stands clear of the noise.
/// Where it does not, a pole of the curve's own would leave the mode to follow something else.
GREYFIT_LAZY [[nodiscard]] inline bool shows_mode(const FittedPoles& fit, Index m) {
  constexpr double most = 2;  // Times the rest of the curve.
  const Projection& curve = fit.curves.front();
  const Pole pole = fit.poles[m];
  const std::complex<double> own = residue_of(curve.coefficients(), m) / half_width_of(pole);
  const std::complex<double> all =
      evaluate_poles(fit.poles, curve.coefficients(), Eigen::VectorXd::Constant(1, pole.imag()))[0];
  return std::abs(own) > most * std::abs(all - own) && curve.evidence(m) > least_visible;
}

/// The mean of values with known variances, and the variance between them beyond those
/// (DerSimonian and Laird, 1986).
struct Scatter {
  double mean = 0;
  double between = 0;
  double chi_squared = 0;  ///< About the mean, if there were no such variance.

  GREYFIT_LAZY Scatter(const Eigen::ArrayXd& values, const Eigen::ArrayXd& variances) {
    const Eigen::ArrayXd weights = variances.inverse();
    const double total = weights.sum();
    chi_squared = (weights * (values - (weights * values).sum() / total).square()).sum();
    const double excess = chi_squared - static_cast<double>(values.size() - 1);
    const double others = total - weights.square().sum() / total;
    between = excess > 0 && others > epsilon * total ? excess / others : 0;
    mean = (values / (variances + between)).sum() / (1 / (variances + between)).sum();
  }
};

/// Where each curve by itself would put the real (`part` 0) or imaginary part of a pole.
GREYFIT_LAZY [[nodiscard]] inline Scatter scatter_of(std::span<const Curve> curves,
                                                     const CurvePoles& fits, Index m, Index part) {
  std::vector<double> values;
  std::vector<double> variances;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const Pole pole = fits.pole(k, m);
    const PoleModel model = fits.fit(k).model({m});
    const double inflation = inflation_near(curves[k], pole);
    const double curvature = model.normal(part, part);
    if (fits.fit(k).evidence(m) > least_visible * inflation && curvature > 0 &&
        (fits.own.empty() || fits.own[k][m])) {
      const double step = fits.moving[m] ? 0 : -model.gradient[part] / curvature;
      values.push_back((part == 0 ? pole.real() : pole.imag()) + step);
      variances.push_back(inflation / curvature);
    }
  }
  if (values.empty()) {
    values = {part == 0 ? fits.pole(0, m).real() : fits.pole(0, m).imag()};
    variances = {1};
  }
  return {as_vector(values), as_vector(variances)};
}

struct SmearedPeak {
  double centre = 0;
  double spread = 0;
};

/// A peak that moved between the averages of one curve is no longer that of a pole. If the fit
/// misses much of it, this gives the mean and sd of its power along the axis.
GREYFIT_LAZY [[nodiscard]] inline std::optional<SmearedPeak> smeared_peak(
    std::span<const Curve> curves, const CurvePoles& fits, Index m) {
  constexpr double widths = 4;       // They hold 84% of a pole's power.
  constexpr double least_lines = 6;  // On each side, for a pole that is narrower than a line.
  constexpr double missed = 0.2;     // Of the peak's power.
  constexpr double clear = 10;       // Times the residual power beside the peak, which is noise.
  constexpr double spoilt = 10;      // A line so incoherent is expected to be missed.
  Eigen::Array3d moments = Eigen::Array3d::Zero();
  double within = 0;
  double beside = 0;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const Curve& curve = curves[k];
    const Pole pole = fits.pole(k, m);
    const std::complex<double> residue = residue_of(fits.fit(k).coefficients(), m);
    const double reach =
        std::max(widths * half_width_of(pole), least_lines * curve.spacing_at(pole.imag()));
    const Index end = curve.lines_below(pole.imag() + 2 * reach);
    for (Index line = curve.lines_below(pole.imag() - 2 * reach); line < end; ++line) {
      const double x = curve.x[line];
      const bool inside = std::abs(x - pole.imag()) < reach;
      (inside ? within : beside) +=
          curve.incoherence[line] < spoilt ? std::norm(curve.residuals[line]) : 0;
      if (inside) {
        moments += std::norm(curve.residuals[line] + residue / (Pole(0, x) - pole)) *
                   Eigen::Array3d(1, x, x * x);
      }
    }
  }
  if (!(within > missed * moments[0] && within > clear * beside)) {
    return std::nullopt;
  }
  moments /= moments[0];
  return SmearedPeak{moments[1], std::sqrt(std::max(moments[2] - moments[1] * moments[1], 0.0))};
}

class MovingPeaks {
 public:
  MovingPeaks(std::vector<Curve>& curves, const OrderSearch& search)
      : curves_(curves), search_(search) {
    const FittedPoles& common = search.fit();
    fits_.moving.resize(common.poles.size());
    for (const Projection& curve : common.curves) {
      fits_.curves.push_back({common.poles, {curve}});
    }
  }

  /// Joins no poles once only `least_modes` modes are left.
  GREYFIT_LAZY [[nodiscard]] CurvePoles run(Index least_modes) && {
    if (std::ssize(curves_) <= search_.copies()) {
      return std::move(fits_);
    }
    const Poles& common = search_.fit().poles;
    spare_ = std::ranges::count_if(common, [&](Pole pole) { return search_.is_mode(pole); }) -
             least_modes;
    for (Index end = std::ssize(common), first = 0; end > 0; end = first) {
      first = end - 1;
      while (first > 0 && are_close(common[first - 1], common[first])) {
        --first;
      }
      join(first, end);
    }
    std::vector<bool> moving = fits_.moving;
    for (Index m = 0; m < fits_.poles(); ++m) {
      moving[m] =
          moving[m] || (search_.is_mode(fits_.pole(0, m)) && (search_.distorted() || differs(m)));
    }
    fits_.moving = moving;
    if (std::ranges::count(moving, true) > 0) {
      fits_.own.resize(curves_.size());
      settle(search_.distorted() ? Weighing::peaks : Weighing::close);
      settle(Weighing::close);
    }
    return std::move(fits_);
  }

 private:
  /// Whether two poles could be one peak that moves.
  [[nodiscard]] bool are_close(Pole lower, Pole upper) const {
    return search_.is_mode(lower) && search_.is_mode(upper) &&
           upper.imag() - lower.imag() <
               std::max(greatest_shift * lower.imag(), half_width_of(lower + upper));
  }

  /// Whether each pole of a cluster is the only one in several curves, or is to be kept. A peak
  /// that moves does not come back to the same few places, but two references do see two modes so.
  GREYFIT_LAZY [[nodiscard]] bool are_apart(Index first, Index end) const {
    constexpr Index several = 3;
    constexpr double unseen = 1e-3;  // Of the other's evidence, which is 3% of its residue.
    const FittedPoles& common = search_.fit();
    if (fits_.moving[first]) {
      return false;
    }
    for (Index m = first; m < end; ++m) {
      const Index alone = std::ranges::count_if(common.curves, [&](const Projection& curve) {
        double others = 0;
        for (Index other = first; other < end; ++other) {
          others += other == m ? 0 : curve.evidence(other);
        }
        return others < unseen * curve.evidence(m);
      });
      const bool overlaps =
          resemble(common.poles[m], common.poles[m == first ? m + 1 : m - 1], 0.8);
      if ((alone < several || !overlaps || search_.distorted()) &&
          !search_.is_kept(common.poles, m)) {
        return false;
      }
    }
    return true;
  }

  GREYFIT_LAZY [[nodiscard]] bool differs(Index m) const {
    constexpr double surprise = 7;  // Chance does it to one mode in a thousand, at most.
    return scatter_of(curves_, fits_, m, 1).chi_squared >
           chi_squared_bound(static_cast<double>(curves_.size() - 1), surprise);
  }

  GREYFIT_LAZY [[nodiscard]] FittedPoles own_fit(std::size_t k, const Poles& start,
                                                 std::vector<bool> free) const {
    free.flip();
    return fit_poles(std::span(curves_).subspan(k, 1), start,
                     {.limits = search_.limits(), .least_gain = 0.1, .held = std::move(free)});
  }

  /// Takes one pole after another out of a cluster, for as long as own poles make up for it.
  GREYFIT_LAZY void join(Index first, Index end) {
    // An own pole and its residue are four numbers for each curve.
    const double chance = least_evidence(2 * std::ssize(curves_), curves_.front().size());
    for (; end - first > 1 && spare_ > 0 && !are_apart(first, end); --end, --spare_) {
      CurvePoles trial{.moving = fits_.moving};
      trial.moving.erase(trial.moving.begin() + first);
      std::fill(trial.moving.begin() + first, trial.moving.begin() + end - 1, true);
      std::vector<bool> cluster(trial.moving.size());
      std::fill(cluster.begin() + first, cluster.begin() + end - 1, true);
      double loss = 0;
      for (std::size_t k = 0; k < curves_.size(); ++k) {
        FittedPoles& own =
            trial.curves.emplace_back(own_fit(k, without_weakest(k, first, end), cluster));
        loss += (own.curves.front().model().cost - fits_.fit(k).model().cost) /
                inflation_near(curves_[k], own.poles[first]);
      }
      if (loss > chance) {
        return;
      }
      fits_ = std::move(trial);
    }
  }

  GREYFIT_LAZY [[nodiscard]] Poles without_weakest(std::size_t k, Index first, Index end) const {
    Poles poles = fits_.curves[k].poles;
    Index weakest = first;
    for (Index m = first; m < end; ++m) {
      weakest = fits_.fit(k).evidence(m) < fits_.fit(k).evidence(weakest) ? m : weakest;
    }
    poles.erase(poles.begin() + weakest);
    std::sort(poles.begin() + first, poles.begin() + end - 1,
              [](Pole a, Pole b) { return a.imag() < b.imag(); });
    return poles;
  }

  /// The median pole of the curves that show a mode.
  GREYFIT_LAZY [[nodiscard]] Pole usual_pole(Index m) const {
    std::vector<double> widths;
    std::vector<double> places;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      if (shows_mode(fits_.curves[k], m)) {
        widths.push_back(half_width_of(fits_.pole(k, m)));
        places.push_back(fits_.pole(k, m).imag());
      }
    }
    return widths.empty() ? fits_.pole(0, m)
                          : Pole(-middle_value(as_vector(widths)), middle_value(as_vector(places)));
  }

  /// Fits each curve by itself, then weighs its lines for what follows. A mode that the curve does
  /// not show, or whose pole strays from that of the others, takes the usual pole.
  GREYFIT_LAZY void settle(Weighing weighing) {
    constexpr double greatest_ratio = 2;  // Of a half-width to the usual one.
    Poles usual;
    usual.reserve(fits_.moving.size());
    for (Index m = 0; m < fits_.poles(); ++m) {
      usual.push_back(usual_pole(m));
    }
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      std::vector<bool>& free = fits_.own[k] = fits_.moving;
      Poles start = fits_.curves[k].poles;
      const auto hold_unless = [&](const auto& may_move) {
        bool held = false;
        for (Index m = 0; m < fits_.poles(); ++m) {
          if (free[m] && !may_move(m)) {
            free[m] = false;
            start[m] = usual[m];
            held = true;
          }
        }
        return held;
      };
      hold_unless([&](Index m) { return shows_mode(fits_.curves[k], m); });
      FittedPoles& own = fits_.curves[k] = own_fit(k, start, free);
      while (hold_unless([&](Index m) {
        const double width =
            std::max(half_width_of(usual[m]), curves_[k].spacing_at(usual[m].imag()));
        return half_width_of(own.poles[m]) < greatest_ratio * width &&
               std::abs(own.poles[m].imag() - usual[m].imag()) <
                   std::max(greatest_shift * usual[m].imag(), 2 * width);
      })) {
        own = own_fit(k, start, free);
      }
      set_residuals(curves_[k], own.poles, own.curves.front());
      reweigh(curves_[k], weighing);
    }
  }

  std::vector<Curve>& curves_;
  const OrderSearch& search_;
  CurvePoles fits_;
  Index spare_ = 0;
};

}  // namespace greyfit::detail
