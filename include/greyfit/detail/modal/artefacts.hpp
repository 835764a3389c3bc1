/// @file
/// Tells modes from poles that merely follow a distortion of the curves. Double hits, filters and
/// slight nonlinearities leave features far above the noise, so significance cannot do that.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/detail/modal/candidates.hpp"
#include "greyfit/detail/modal/pole_fit.hpp"

namespace greyfit::detail {

/// Of the frequency: how far a peak moves with a roving mass, a settling clamp or a harder hit.
inline constexpr double greatest_shift = 0.01;

/// A damping ratio that few structures have, and most filters.
inline constexpr double heavy_pole = 0.1;

[[nodiscard]] inline bool could_be_mode(Pole pole, const Interval& band) {
  constexpr double greatest_damping = 0.35;  // With more, a pole makes no peak to speak of.
  return band.contains(std::abs(pole)) && damping_ratio_of(pole) < greatest_damping;
}

/// Whether a pole accounts for a peak.
[[nodiscard]] inline bool explains(Pole pole, Pole peak) {
  constexpr double broadest = 3;  // Times the peak's own width.
  return std::abs(pole.imag() - peak.imag()) < half_width_of(pole) + half_width_of(peak) &&
         half_width_of(pole) < broadest * half_width_of(peak);
}

[[nodiscard]] inline bool explains_any(Pole pole, const Poles& peaks) {
  return std::ranges::any_of(peaks, [&](Pole peak) { return explains(pole, peak); });
}

/// Whether a pole makes not even a hump, and has far more damping than any peak, as a filter's has.
[[nodiscard]] inline bool is_broad(Pole pole, const Poles& peaks, const Poles& humps) {
  constexpr double far_more = 4;
  const double damping = damping_ratio_of(pole);
  const auto sharper = [&](Pole peak) { return damping > far_more * damping_ratio_of(peak); };
  return damping > heavy_pole && !peaks.empty() && std::ranges::all_of(peaks, sharper) &&
         !explains_any(pole, humps);
}

class Artefacts {
 public:
  GREYFIT_LAZY Artefacts(std::span<const Curve> curves, const FittedPoles& fit, const Poles& peaks,
                         const Interval& band)
      : curves_(curves), fit_(fit), band_(band) {
    std::vector<double> dampings;
    for (Index m = 0; m < std::ssize(fit.poles); ++m) {
      const Pole pole = fit.poles[m];
      if (could_be_mode(pole, band) && explains_any(pole, peaks)) {
        peaked_.push_back(m);
        dampings.push_back(damping_ratio_of(pole));
      }
    }
    typical_damping_ = dampings.empty() ? infinity : middle_value(as_vector(dampings));
  }

  /// A row of broad poles can follow any smooth bend or ripple. So a pole that makes no peak, and
  /// has far more damping than those that do, must be a normal mode: in each
  /// curve its residue is in or out of phase with that of the clearest peak.
  GREYFIT_LAZY [[nodiscard]] bool follows_a_bend(Index m) const {
    constexpr double least_alignment = 0.87;  // The cosine of twice 15 degrees.
    const double damping = damping_ratio_of(fit_.poles[m]);
    if (!could_be_mode(fit_.poles[m], band_) || makes_peak(m) || peaked_.empty() ||
        damping <= far_more * typical_damping_) {
      return false;
    }
    double aligned = 0;
    double total = 0;
    for (const Projection& curve : fit_.curves) {
      const Index clearest =
          std::ranges::max(peaked_, {}, [&](Index other) { return curve.evidence(other); });
      const double angle = std::arg(residue_of(curve.coefficients(), m) *
                                    std::conj(residue_of(curve.coefficients(), clearest)));
      // Each of up to two derivatives in time turns a residue by its pole's damping ratio.
      const double off = std::abs(std::remainder(angle, std::numbers::pi)) - 2 * damping;
      aligned += curve.evidence(m) * std::cos(2 * std::max(off, 0.0));
      total += curve.evidence(m);
    }
    return aligned < least_alignment * total;
  }

  /// Whether a pole changes the curves so little that any distortion could have done it.
  GREYFIT_LAZY [[nodiscard]] bool is_slight(Index m) const {
    constexpr double unheard_of =
        30;  // Times the others' damping; not even a peak makes that a mode.
    const double damping = damping_ratio_of(fit_.poles[m]);
    const bool sluggish =
        makes_peak(m) ? damping > std::max(heavy_pole, unheard_of * typical_damping_)
                      : damping > (damping > heavy_pole ? 1 : 2) * far_more * typical_damping_;
    return could_be_mode(fit_.poles[m], band_) &&
           (sluggish || is_shadow(m) || (!makes_peak(m) && is_faint(m)));
  }

 private:
  [[nodiscard]] bool makes_peak(Index m) const { return std::ranges::count(peaked_, m) > 0; }

  /// A pole that is narrower than the lines are apart looks no narrower than that.
  [[nodiscard]] Pole as_seen(Index m) const {
    const double place = fit_.poles[m].imag();
    return {-std::max(half_width_of(fit_.poles[m]), curves_.front().spacing_at(place)), place};
  }

  [[nodiscard]] double height(std::size_t k, Index m) const {
    return std::abs(residue_of(fit_.curves[k].coefficients(), m)) / half_width_of(fit_.poles[m]);
  }

  [[nodiscard]] double power(Index m) const {
    double sum = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      sum += std::norm(residue_of(fit_.curves[k].coefficients(), m)) / half_width_of(as_seen(m));
    }
    return sum;
  }

  /// Whether it only reshapes the peak of a stronger pole.
  [[nodiscard]] bool is_shadow(Index m) const {
    constexpr double same_peak = 0.8;  // Equal poles are then 3/4 of a bandwidth apart.
    constexpr double on_flank = 0.3;   // Or 3 bandwidths,
    constexpr double dwarfed = 0.01;   // with this share of the other's power.
    for (Index other = 0; other < std::ssize(fit_.poles); ++other) {
      const Pole pole = as_seen(other);
      const bool beside = resemble(pole, as_seen(m), on_flank) ||
                          std::abs(pole.imag() / fit_.poles[m].imag() - 1) < greatest_shift;
      if (could_be_mode(pole, band_) && beside &&
          power(m) < (resemble(pole, as_seen(m), same_peak) ? 1 : dwarfed) * power(other)) {
        return true;
      }
    }
    return false;
  }

  /// Whether it is small beside the curves, at its own frequency or around it.
  GREYFIT_LAZY [[nodiscard]] bool is_faint(Index m) const {
    constexpr double least_share = 0.25;
    constexpr double around = 1.25;  // A third of an octave each way, which spans an antiresonance.
    const double place = fit_.poles[m].imag();
    double shares = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Curve& curve = curves_[k];
      const Index line = curve.nearest_line(place);
      const Index first = std::min(curve.lines_below(place / around), line);
      const Index end = std::max(curve.lines_below(place * around), line + 1);
      const double level = middle_value(curve.values.segment(first, end - first).cwiseAbs2());
      shares +=
          std::min(1.0, height(k, m) / std::sqrt(std::max(level, std::norm(curve.values[line]))));
    }
    return shares < least_share * static_cast<double>(curves_.size());
  }

  static constexpr double far_more = 3;  ///< Times the damping of the poles that make peaks.

  std::span<const Curve> curves_;
  const FittedPoles& fit_;
  Interval band_;
  std::vector<Index> peaked_;  ///< The poles that account for a peak.
  double typical_damping_;
};

}  // namespace greyfit::detail
