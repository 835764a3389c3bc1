/// @file
/// What each fitted pole is: a mode, or one of the things that look like one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "greyfit/detail/modal/pole_errors.hpp"

namespace greyfit::detail {

/// Those before `background` are listed.
enum class PoleRole : std::uint8_t {
  mode,
  mode_or_filter,  ///< The data cannot tell which.
  mode_or_misfit,  ///< Likewise.
  mode_or_alias,   ///< Likewise.
  background,
  cut_off,  ///< A peak that is too near an end of the band.
  tone,
  filter,
  notch,  ///< Of the force.
};

class PoleRoles {
 public:
  /// Refers to all its arguments.
  PoleRoles(const MeasuredCurves& measured, const OrderSearch& search, const CurvePoles& fits,
            const PoleErrors& errors)
      : measured_(measured),
        curves_(measured.curves),
        search_(search),
        fits_(fits),
        errors_(errors) {}

  /// @param choosy The user has not said how many modes there are.
  GREYFIT_LAZY [[nodiscard]] PoleRole operator()(Index m, bool choosy) const {
    // A repair leaves traces, and a pattern has bumps that noise would not make.
    const double needed = measured_.widening * (search_.distorted() || measured_.rough ? 2 : 1);
    const Pole pole = errors_.poles[m];
    const double clarity = errors_.evidence[m] / search_.threshold();
    const bool vague = std::sqrt(errors_.covariance(2 * m, 2 * m)) > half_width_of(pole);
    if (search_.is_kept(errors_.poles, m)) {
      return PoleRole::mode;
    }
    if (choosy && (clarity < needed || is_drift(m) || is_stir(m) || (vague && may_be_misfit(m)))) {
      return PoleRole::background;
    }
    if (!search_.is_mode(pole) && !search_.is_mode(fits_.pole(0, m))) {
      return could_be_mode(pole, search_.band()) && clarity > 1 && is_tall(m)
                 ? PoleRole::cut_off
                 : PoleRole::background;
    }
    return is_tone(m) || is_beside_tone(m) ? PoleRole::tone
           : choosy && may_be_filter(m) && is_broad(pole, search_.peaks(), search_.humps())
               ? PoleRole::filter
           : choosy && is_in_notch(m)                                    ? PoleRole::notch
           : may_be_filter(m)                                            ? PoleRole::mode_or_filter
           : pole.imag() * measured_.highest_hz > measured_.unaliased_hz ? PoleRole::mode_or_alias
           : may_be_misfit(m)                                            ? PoleRole::mode_or_misfit
                                                                         : PoleRole::mode;
  }

 private:
  /// A filter's poles are heavily damped, and it makes every mode lag by more than the mode's
  /// frequency over its own. Where the sharper modes have real constants, there is no filter.
  GREYFIT_LAZY [[nodiscard]] bool may_be_filter(Index m) const {
    constexpr double sharpest = 0.05;  // The damping ratio at the corner of an elliptic filter.
    const Pole pole = errors_.poles[m];
    const auto shown = [&](const FittedPoles& own) { return own.curves.front().evidence(m); };
    const Index k = std::ranges::max_element(fits_.curves, {}, shown) - fits_.curves.begin();
    bool lags = false;
    for (Index other = 0; other < fits_.poles() && damping_ratio_of(pole) > sharpest; ++other) {
      const Pole mode = fits_.pole(k, other);
      const Pole residue =
          residue_of(fits_.fit(k).coefficients(), other) * std::exp(-mode * curves_[k].delay);
      lags = lags || (explains_any(mode, search_.peaks()) &&
                      3 * damping_ratio_of(mode) < damping_ratio_of(pole) &&
                      turn_of(mode, residue) > std::min(slight_turn, std::abs(mode / pole)));
    }
    return lags;
  }

  /// Where the curves hold more than modes, a pole that makes no hump may only follow that. So may
  /// a
  /// faint and broad one anywhere, for it can follow a smooth error until no pattern is left.
  GREYFIT_LAZY [[nodiscard]] bool may_be_misfit(Index m) const {
    const bool bends = damping_ratio_of(errors_.poles[m]) > heavy_pole && !is_tall(m);
    return (search_.distorted() || bends) &&
           std::ranges::none_of(fits_.curves, [&](const FittedPoles& own) {
             return explains_any(own.poles[m], search_.humps()) || shows_mode(own, m);
           });
  }

  /// A steady tone is a pole without damping. In a time record, no force drives it. In a frequency
  /// response, it is also far fainter and less damped than the structure's modes.
  GREYFIT_LAZY [[nodiscard]] bool is_tone(Index m) const {
    constexpr double steady = 0.02;    // Of a line spacing, which is a decay of 12% in the record.
    constexpr double undriven = 0.01;  // Of its evidence; such a mode would owe the force a tenth.
    constexpr double far_less = 0.1;
    const Pole pole = errors_.poles[m];
    const double doubt = 3 * std::sqrt(errors_.covariance(2 * m, 2 * m));
    const double spacing = curves_.front().spacing_at(pole.imag());
    if (errors_.evidence[m] <= search_.threshold() ||
        half_width_of(pole) > std::min(steady * spacing + doubt, spacing / 2)) {
      return false;
    }
    if (const Curve& curve = curves_.front(); curve.terms() > 1) {
      constexpr double hum = 0.04;  // The force has a tone there, 25 times its usual power.
      const Index line = curve.nearest_line(pole.imag());
      const Index first = std::max<Index>(line - least_curve_lines, 0);
      const Index count = std::min(2 * least_curve_lines, curve.size() - first);
      return curve.incoherence[line] <
                 hum * middle_value(curve.incoherence.segment(first, count)) ||
             errors_.driven[m] < std::max(search_.threshold(),
                                          search_.distorted() ? 0 : undriven * errors_.evidence[m]);
    }
    std::vector<double> dampings;
    std::vector<double> strengths;
    for (Index other = 0; other < fits_.poles(); ++other) {
      if (other != m && search_.is_mode(errors_.poles[other])) {
        dampings.push_back(damping_ratio_of(errors_.poles[other]));
        strengths.push_back(strength_of(other));
      }
    }
    return !dampings.empty() &&
           half_width_of(pole) + doubt <
               far_less * middle_value(as_vector(dampings)) * pole.imag() &&
           strength_of(m) < far_less * middle_value(as_vector(strengths));
  }

  /// Whether a pole is too narrow for the lines, and only reshapes those of a far stronger tone.
  GREYFIT_LAZY [[nodiscard]] bool is_beside_tone(Index m) const {
    constexpr double dwarfed = 0.01;
    const double spacing = curves_.front().spacing_at(errors_.poles[m].imag());
    for (Index other = 0; other < fits_.poles(); ++other) {
      if (std::abs(errors_.poles[other] - errors_.poles[m]) < tone_lobe * spacing &&
          errors_.evidence[m] < dwarfed * errors_.evidence[other] && is_tone(other)) {
        return true;
      }
    }
    return false;
  }

  /// Whether a pole swings only a few times in a time record, and its damping is vague.
  [[nodiscard]] bool is_drift(Index m) const {
    constexpr double vague = 0.25;
    const Pole pole = errors_.poles[m];
    return curves_.front().terms() > 1 &&
           pole.imag() < drift_lines * curves_.front().spacing_at(pole.imag()) &&
           std::sqrt(errors_.covariance(2 * m, 2 * m)) > vague * half_width_of(pole);
  }

  /// Whether a pole owes nothing to the force, and lies in the peak of one that does. Other forces
  /// have then stirred that mode.
  [[nodiscard]] bool is_stir(Index m) const {
    constexpr double overlapping = 0.5;
    return errors_.driven[m] < search_.threshold() / 2 &&
           std::ranges::any_of(
               errors_.poles,
               [&](const Pole& other) {
                 return errors_.driven[&other - errors_.poles.data()] > search_.threshold() &&
                        resemble(other, errors_.poles[m], overlapping);
               });
  }

  /// Whether every single hit has a zero in its force there. The least error in that makes a pole.
  [[nodiscard]] bool is_in_notch(Index m) const {
    constexpr double deep = 10;
    constexpr double beside = 1.1;
    const double place = errors_.poles[m].imag();
    return std::ranges::all_of(curves_, [&](const Curve& curve) {
      const auto doubt = [&](double at) { return curve.incoherence[curve.nearest_line(at)]; };
      return curve.terms() > 1 && curve.block == 1 &&
             doubt(place) > deep * std::max(doubt(place / beside), doubt(place * beside));
    });
  }

  /// Whether a pole is half as high as some curve is at its place, and is no drift.
  [[nodiscard]] bool is_tall(Index m) const {
    const double place = errors_.poles[m].imag();
    for (std::size_t k = 0;
         k < curves_.size() && place > drift_lines * curves_[k].spacing_at(place); ++k) {
      if (2 * std::abs(residue_of(fits_.fit(k).coefficients(), m)) /
              half_width_of(fits_.pole(k, m)) >
          std::abs(curves_[k].values[curves_[k].nearest_line(place)])) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] double strength_of(Index m) const {
    double sum = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      sum += std::abs(residue_of(fits_.fit(k).coefficients(), m));
    }
    return sum / errors_.poles[m].imag();
  }

  const MeasuredCurves& measured_;
  const std::vector<Curve>& curves_;
  const OrderSearch& search_;
  const CurvePoles& fits_;
  const PoleErrors& errors_;
};

}  // namespace greyfit::detail
