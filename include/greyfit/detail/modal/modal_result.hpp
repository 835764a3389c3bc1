/// @file
/// From fitted poles to a ModalEstimate: units, error bars and findings.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/harmonics.hpp"
#include "greyfit/detail/modal/measured_curves.hpp"
#include "greyfit/detail/modal/mode_list.hpp"
#include "greyfit/detail/modal/moving_peaks.hpp"
#include "greyfit/detail/modal/pole_errors.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit::detail {

class ModalResult {
 public:
  /// The findings go to `measured`, and nothing is judged yet.
  GREYFIT_LAZY ModalResult(MeasuredCurves& measured, const OrderSearch& search,
                           const CurvePoles& fits)
      : measured_(measured),
        curves_(measured.curves),
        findings_(measured.findings),
        search_(search),
        fits_(fits),
        errors_(measured, search, fits),
        rate_(2 * std::numbers::pi * measured.highest_hz) {}

  GREYFIT_LAZY [[nodiscard]] ModalEstimate build(const ModalSettings& settings) && {
    result_.method = "modal fit";
    result_.status = search_.cancelled() ? Status::cancelled
                     : errors_.settled   ? Status::converged
                                         : Status::not_converged;
    result_.iterations = search_.iterations();
    result_.warnings = measured_.warnings;
    describe_responses();
    std::vector<FoundMode> modes;
    std::vector<double> tones = measured_.spikes;
    // A repair leaves traces, and a pattern has bumps that noise would not make.
    const double doubt = measured_.widening * (search_.distorted() || measured_.rough ? 2 : 1);
    for (Index m = 0; m < fits_.poles(); ++m) {
      const Pole pole = errors_.poles[m];
      const double clarity = errors_.evidence[m] / search_.threshold();
      if (search_.is_kept(errors_.poles, m)) {
        modes.push_back({mode_of(m), clarity, true, m});
      } else if (settings.modes == 0 && ((doubt > 1 && clarity < doubt) || is_drift(m))) {
        continue;
      } else if (!search_.is_mode(pole) && !search_.is_mode(fits_.pole(0, m))) {
        if (could_be_mode(pole, search_.band()) && clarity > 1 && is_tall(m)) {
          cut_off_.push_back(hz(pole.imag()));
        }
      } else if (is_tone(m) || is_beside_tone(m)) {
        tones.push_back(pole.imag());
      } else if (settings.modes == 0 && is_filter(m)) {
        broad_.push_back(hz(std::abs(pole)));
      } else if (settings.modes == 0 && is_in_notch(m)) {
        notches_.push_back(hz(std::abs(pole)));
      } else {
        modes.push_back({mode_of(m), clarity, false, m});
      }
    }
    leave_out_harmonics(modes, settings.driven, search_.distorted(), findings_);
    split_double_modes(modes, measured_.table(settings.references), findings_);
    choose_modes(modes, settings.modes, settings.drop_hz, findings_);
    list_modes(result_, modes, errors_.correlation());
    if (result_.status != Status::converged) {
      findings_.add(modal_finding::not_converged, "the poles were still moving at the end",
                    "fit a narrower band, or fewer modes");
    }
    find_in_responses(settings.driven);
    find_in_modes(modes);
    find_silent_responses(modes);
    find_in_peaks(tones);
    return std::move(result_);
  }

 private:
  [[nodiscard]] double hz(double place) const { return place * measured_.highest_hz; }

  GREYFIT_LAZY [[nodiscard]] FittedResponse fitted_response(std::size_t k) const {
    const Curve& curve = curves_[k];
    const MeasuredFrf& source = measured_.sources[k];
    const Eigen::VectorXd& coefficients = fits_.fit(k).coefficients();
    // The lines of a time record count by their force.
    const Eigen::VectorXd force = curve.incoherence.array().pow(curve.drivers.empty() ? 0 : -0.5);
    const Eigen::VectorXcd values = curve.response().cwiseProduct(force);
    FittedResponse fitted{.name = source.name,
                          .kind = source.kind,
                          .band_hz = {hz(curve.x[0]), hz(curve.x.maxCoeff())},
                          .poles = Eigen::VectorXcd(fits_.poles()),
                          .residues = Eigen::VectorXcd(fits_.poles()),
                          .powers = Eigen::VectorXd(power_count),
                          .conjugated = measured_.conjugated[k],
                          .frac = frac(values, values - curve.residuals.cwiseProduct(force)),
                          .delay = curve.delay / rate_,
                          .point = source.point,
                          .reference = source.reference};
    for (Index m = 0; m < fits_.poles(); ++m) {
      fitted.poles[m] = rate_ * fits_.pole(k, m);
      fitted.residues[m] = rate_ * curve.scale * residue_of(coefficients, m);
    }
    for (int n = 0; n < power_count; ++n) {
      fitted.powers[n] = curve.scale * coefficients[n] / std::pow(rate_, n + lowest_power);
    }
    return fitted;
  }

  /// Of repeated runs, the one that is fitted best stands for all.
  GREYFIT_LAZY void describe_responses() {
    result_.responses.resize(measured_.entries());
    result_.measured.resize(measured_.entries());
    result_.noise_sd.resize(measured_.entries());
    double squares = 0;
    Index values = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Curve& curve = curves_[k];
      const Index entry = measured_.entry[k];
      const double power = curve.residuals.squaredNorm() * curve.scale * curve.scale;
      squares += power;
      values += 2 * curve.size();
      FittedResponse fitted = fitted_response(k);
      if (fitted.frac <= result_.responses[entry].frac) {
        continue;
      }
      result_.responses[entry] = std::move(fitted);
      result_.noise_sd[entry] = std::sqrt(power / static_cast<double>(2 * curve.size()));
      MeasuredFrf& lines = result_.measured[entry] = measured_.sources[k];
      lines.frequency_hz = measured_.highest_hz * curve.x;
      lines.values = curve.scale * curve.response();
      if (curve.delay != 0) {
        lines.values.array() *= (Pole(0, -curve.delay) * curve.x.array()).exp();
      }
      if (measured_.conjugated[k]) {
        lines.values = lines.values.conjugate();
      }
    }
    result_.rmse = std::sqrt(squares / static_cast<double>(values));
    result_.observations = values / search_.copies();
    result_.degrees_of_freedom = errors_.degrees_of_freedom / search_.copies();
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

  /// Whether a pole is broad and comes with a delay, or is sluggish and out of phase with the
  /// clearest mode. Each derivative in time turns a residue by its pole's damping angle.
  GREYFIT_LAZY [[nodiscard]] bool is_filter(Index m) const {
    const bool broad = search_.is_broad(errors_.poles[m]);
    if (!search_.is_sluggish(errors_.poles[m]) || (broad && curves_.front().delay != 0)) {
      return broad;
    }
    const double in_phase = broad ? 0.1 : 0.3;  // rad. One that makes a hump may be a damper's.
    Index clearest = 0;
    errors_.evidence.maxCoeff(&clearest);
    Pole squares = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Eigen::VectorXd& coefficients = fits_.fit(k).coefficients();
      squares +=
          std::pow(residue_of(coefficients, m) * std::conj(residue_of(coefficients, clearest)), 2);
    }
    const double turn = std::arg(errors_.poles[m] / errors_.poles[clearest]);
    const ResponseKind kind = measured_.sources.front().kind;
    const auto suits = [&](ResponseKind one, int derivatives) {
      return (kind == one || kind == ResponseKind::other) &&
             std::abs(std::remainder(std::arg(squares) / 2 - derivatives * turn,
                                     std::numbers::pi)) < in_phase;
    };
    return !suits(ResponseKind::receptance, 0) && !suits(ResponseKind::mobility, 1) &&
           !suits(ResponseKind::accelerance, 2);
  }

  /// Whether a pole swings only a few times in a time record, and its damping is vague.
  [[nodiscard]] bool is_drift(Index m) const {
    constexpr double vague = 0.25;
    const Pole pole = errors_.poles[m];
    return curves_.front().terms() > 1 &&
           pole.imag() < drift_lines * curves_.front().spacing_at(pole.imag()) &&
           std::sqrt(errors_.covariance(2 * m, 2 * m)) > vague * half_width_of(pole);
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

  /// The constants of repeated runs are averaged by their variances.
  GREYFIT_LAZY [[nodiscard]] Mode mode_of(Index m) const {
    const double size = std::abs(errors_.poles[m]);
    const Eigen::Vector2d sds = errors_.mode_covariance(m, m).diagonal().cwiseSqrt();
    Mode mode{.frequency_hz = hz(size),
              .frequency_sd_hz = hz(sds[0]),
              .damping_ratio = damping_ratio_of(errors_.poles[m]),
              .damping_sd = sds[1],
              .shape = Eigen::VectorXcd::Zero(measured_.entries()),
              .spread_hz = hz(errors_.spreads[m])};
    Eigen::ArrayXd weights = Eigen::ArrayXd::Zero(measured_.entries());
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Pole pole = rate_ * fits_.pole(k, m);
      const ResponseKind kind = measured_.sources[k].kind;
      const Pole derivatives = kind == ResponseKind::accelerance ? pole * pole
                               : kind == ResponseKind::mobility  ? pole
                                                                 : 1.0;
      const Pole factor = Pole(0, 2 * pole.imag()) * rate_ * curves_[k].scale / derivatives;
      const auto [residue, variance] = errors_.residue(k, m);
      const double weight = 1 / (std::norm(factor) * variance);
      mode.shape[measured_.entry[k]] += weight * factor * residue;
      weights[measured_.entry[k]] += weight;
    }
    mode.shape.array() *= weights.inverse();
    mode.shape_sd = weights.rsqrt();
    return mode;
  }

  GREYFIT_LAZY void find_in_responses(bool driven) {
    constexpr double least_frac = 0.8;  // Below it, a pattern is half as large as the signal.
    std::string conjugated;
    std::string delayed;
    Eigen::VectorXd fracs(measured_.entries());
    for (Index k = 0; k < fracs.size(); ++k) {
      const FittedResponse& fitted = result_.responses[k];
      fracs[k] = fitted.frac;
      if (fitted.conjugated) {
        conjugated += (conjugated.empty() ? "" : ", ") + fitted.name;
      }
      // A free decay has no time origin, so only delays between its responses mean anything.
      if (const double delay = fitted.delay - (driven ? 0 : result_.responses[0].delay);
          delay != 0) {
        delayed +=
            concat(delayed.empty() ? "" : ", ", fitted.name, " by ", rounded(delay, 2), " s");
      }
    }
    if (!conjugated.empty()) {
      findings_.add(modal_finding::conjugated,
                    "the phase rises through the peaks of " + conjugated +
                        ", which is the opposite sign convention; the conjugate was fitted");
    }
    if (!delayed.empty()) {
      findings_.add(modal_finding::delay, "a delay between the channels was taken out: " + delayed);
    }
    if (errors_.patterned) {
      findings_.add(
          middle_value(fracs) < least_frac ? modal_finding::unlike : modal_finding::pattern,
          concat("the modes leave a pattern in the responses, with a FRAC of ",
                 rounded(fracs.minCoeff(), 3), " at worst"),
          "look for a nonlinearity or a loose sensor, or fit a narrower band");
    }
  }

  /// A loose or unplugged sensor reads 0 in every shape, with a small error bar.
  GREYFIT_LAZY void find_silent_responses(const std::vector<FoundMode>& modes) {
    std::vector<bool> silent(measured_.entries(), true);
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      for (const FoundMode& found : modes) {
        if (fits_.fit(k).evidence(found.pole) > least_visible) {
          silent[measured_.entry[k]] = false;
        }
      }
    }
    std::string names;
    Index count = 0;
    for (std::size_t k = 0; k < silent.size(); ++k) {
      names += silent[k] ? (count++ == 0 ? "" : ", ") + result_.responses[k].name : "";
    }
    if (count > 0 && count < measured_.entries()) {
      findings_.add(modal_finding::silent, "no mode shows in " + names,
                    "unless the structure stands still there, check the sensor and its cable");
    }
  }

  void find_in_modes(const std::vector<FoundMode>& modes) {
    std::vector<double> moving;
    std::vector<double> smeared;
    std::vector<double> blurred;
    std::vector<double> unresolved;
    std::vector<double> undriven;
    for (const FoundMode& found : modes) {
      const Mode& mode = found.mode;
      const auto note = [&](std::vector<double>& list, bool holds) {
        list.insert(list.end(), holds ? 1 : 0, mode.frequency_hz);
      };
      note(moving, mode.spread_hz > 0);
      note(undriven, found.clarity > 1 && curves_.front().terms() > 1 &&
                         errors_.driven[found.pole] < search_.threshold() / 2);
      note(smeared, errors_.smeared[found.pole]);
      note(blurred, errors_.blurred[found.pole]);
      note(unresolved,
           mode.damping_sd > mode.damping_ratio ||
               half_width_of(errors_.poles[found.pole]) < 2 * search_.limits().half_width.lower);
    }
    add_at(findings_,
           undriven.size() < modes.size() ? modal_finding::undriven : modal_finding::bad_force,
           "the force does not explain the peaks at", undriven, ", so their shapes are unknown",
           "check the force's channel, or fit the outputs alone");
    add_at(findings_, modal_finding::moving_peak, "the peaks at", moving,
           " move from one response to the next; each is one mode, with that spread in its sds");
    add_at(findings_, modal_finding::distorted_peak, "no single pole describes the peaks at",
           smeared, ", so their centres are given",
           "measure again at a steady, lower level before using the damping");
    add_at(findings_, modal_finding::leakage, "the window broadens the peaks at", blurred, "",
           "take longer blocks, or fit the time records with no window");
    add_at(findings_, modal_finding::unresolved_damping, "the lines do not resolve the damping at",
           unresolved, "", "record for longer");
  }

  void find_in_peaks(std::vector<double> tones) {
    std::ranges::sort(tones);
    const auto same_tone = [&](double one, double other) {
      return std::abs(one - other) <= 2 * tone_lobe * curves_.front().spacing_at(one);
    };
    tones.erase(std::unique(tones.begin(), tones.end(), same_tone), tones.end());
    std::erase_if(tones, [&](double tone) {  // The top of a mode that is narrower than a line.
      return std::ranges::any_of(result_.modes, [&](const Mode& mode) {
        const double spacing_hz = hz(curves_.front().spacing_at(tone));
        return std::max(std::abs(mode.frequency_hz - hz(tone)),
                        mode.damping_ratio * mode.frequency_hz) < spacing_hz / 2;
      });
    });
    std::vector<double> unfitted;
    for (const Pole peak : search_.peaks()) {
      const auto explains_it = [&](Pole pole) {
        return search_.is_mode(pole) && explains(pole, peak);
      };
      const auto fits_it = [&](const FittedPoles& own) {
        return std::ranges::any_of(own.poles, explains_it);
      };
      if (std::ranges::none_of(fits_.curves, fits_it) &&
          std::ranges::none_of(tones, [&](double tone) { return same_tone(tone, peak.imag()); })) {
        unfitted.push_back(hz(peak.imag()));
      }
    }
    std::ranges::transform(tones, tones.begin(), [&](double place) { return hz(place); });
    add_at(findings_, modal_finding::hum, "steady tones at", tones,
           " are no modes, and are left out");
    add_at(findings_, modal_finding::broad_pole, "the broad poles at", broad_,
           " may be a filter's, so they are left out", "keep one by its frequency");
    add_at(findings_, modal_finding::unfitted_peak, "the force has notches at the peaks at",
           notches_, ", so they are left out",
           "hit with a harder tip, or keep one by its frequency");
    add_at(findings_, modal_finding::unfitted_peak, "the band cuts off the peaks at", cut_off_, "",
           "widen it");
    add_at(findings_, modal_finding::unfitted_peak, "no mode fits the peaks at", unfitted, "",
           "keep one by its frequency, or fit a narrow band around it");
  }

  const MeasuredCurves& measured_;
  const std::vector<Curve>& curves_;
  Findings& findings_;
  const OrderSearch& search_;
  const CurvePoles& fits_;
  PoleErrors errors_;
  double rate_;                  ///< The rad/s at x = 1.
  std::vector<double> cut_off_;  ///< Peaks, in Hz, that are too near an end of the band.
  std::vector<double> broad_;
  std::vector<double> notches_;
  ModalEstimate result_;
};

}  // namespace greyfit::detail
