/// @file
/// What there is to say about the responses, the modes and the other poles of a modal fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "greyfit/detail/modal/mode_list.hpp"
#include "greyfit/detail/modal/pole_roles.hpp"

namespace greyfit::detail {

/// It refers to its members, and adds to `findings`.
struct ResultFindings {
  const MeasuredCurves& measured;
  const OrderSearch& search;
  const CurvePoles& fits;
  const PoleErrors& errors;
  const std::vector<PoleRole>& roles;
  const ModalEstimate& result;
  Findings& findings;

  GREYFIT_LAZY void in_responses(bool driven) const {
    constexpr double least_frac = 0.8;  // Below it, a pattern is half as large as the signal.
    const std::vector<FittedResponse>& all = result.responses;
    add_for(
        findings, modal_finding::conjugated, "the phase rises through the peaks of ", all,
        [](const FittedResponse& one) { return one.conjugated ? one.name : ""; },
        ", which is the opposite sign convention; the conjugate was fitted");
    // A free decay has no time origin, so only delays between its responses mean anything.
    add_for(findings, modal_finding::delay, "a delay between the channels was taken out: ", all,
            [&, origin = driven ? 0 : all[0].delay](const FittedResponse& one) {
              return one.delay == origin
                         ? ""
                         : concat(one.name, " by ", rounded(one.delay - origin, 2), " s");
            });
    add_for(findings, modal_finding::echo,
            "an echo or a second hit was taken out: ", measured.curves, [&](const Curve& one) {
              return one.echo.size == 0
                         ? ""
                         : concat(rounded(100 * std::abs(one.echo.size), 2), "% after ",
                                  rounded(one.echo.delay / measured.rate(), 3), " s in ",
                                  measured.sources[&one - measured.curves.data()].name);
            });
    if (errors.patterned) {
      Eigen::VectorXd fracs(std::ssize(all));
      std::ranges::transform(all, fracs.begin(), &FittedResponse::frac);
      findings.add(
          middle_value(fracs) < least_frac ? modal_finding::unlike : modal_finding::pattern,
          concat("the modes leave a pattern in the responses, with a FRAC of ",
                 rounded(fracs.minCoeff(), fracs.minCoeff() < 0.999 ? 3 : 6), " at worst"),
          "look for a nonlinearity or a loose sensor, or fit a narrower band");
    }
  }

  GREYFIT_LAZY void in_modes(const std::vector<FoundMode>& modes) const {
    const auto where = [&](const std::function<bool(const FoundMode&)>& holds) {
      std::vector<double> hz;
      for (const FoundMode& found : modes) {
        hz.insert(hz.end(), holds(found) ? 1 : 0, found.mode.frequency_hz);
      }
      return hz;
    };
    using One = const FoundMode&;
    const auto question = [&](PoleRole role, std::string_view why, std::string advice) {
      add_at(findings, modal_finding::doubtful_mode, "the modes at",
             where([&](One one) { return roles[one.pole] == role; }), why, std::move(advice));
    };
    question(PoleRole::mode_or_filter,
             " may be poles of a filter, since they are broad and the others lag",
             "give both channels the same filter, or end the band below its corner");
    question(PoleRole::mode_or_alias, " may be images of modes above half the sample rate",
             "sample faster, or end the band at 0.4 of the rate");
    question(PoleRole::mode_or_misfit, " make no peak, and may only follow a smooth error",
             "measure where they move more, or drop them by their frequencies");
    const std::vector<double> undriven = where([&](One one) {
      return one.clarity > 1 && measured.curves.front().terms() > 1 &&
             errors.driven[one.pole] < search.threshold() / 2;
    });
    add_at(findings,
           undriven.size() < modes.size() ? modal_finding::undriven : modal_finding::bad_force,
           "the force does not explain the peaks at", undriven, ", so their shapes are unknown",
           "check the force's channel, or fit the outputs alone");
    add_at(findings, modal_finding::moving_peak, "the peaks at",
           where([](One one) { return one.mode.spread_hz > 0; }),
           " move from one response to the next; each is one mode, with that spread in its sds");
    add_at(findings, modal_finding::distorted_peak, "no single pole describes the peaks at",
           where([&](One one) { return errors.smeared[one.pole]; }), ", so their centres are given",
           "measure again at a steady, lower level before using the damping");
    add_at(findings, modal_finding::leakage, "the window broadens the peaks at",
           where([&](One one) { return errors.blurred[one.pole]; }), "",
           "take longer blocks, or fit the time records with no window");
    add_at(findings, modal_finding::unresolved_damping, "the lines do not resolve the damping at",
           where([&](One one) {
             return one.mode.damping_sd > one.mode.damping_ratio ||
                    half_width_of(errors.poles[one.pole]) < 2 * search.limits().half_width.lower;
           }),
           "", "record for longer");
    // A loose or unplugged sensor reads 0 in every shape, with a small error bar.
    std::vector<bool> heard(measured.entries());
    for (std::size_t k = 0; k < measured.curves.size(); ++k) {
      if (!where([&](One one) { return fits.fit(k).evidence(one.pole) > least_visible; }).empty()) {
        heard[measured.entry[k]] = true;
      }
    }
    if (std::ranges::count(heard, true) > 0) {
      add_for(findings, modal_finding::silent, "no mode shows in ", result.responses,
              [&](const FittedResponse& one) {
                return heard[&one - result.responses.data()] ? "" : one.name;
              });
    }
  }

  GREYFIT_LAZY void in_other_poles() const {
    const auto where = [&](PoleRole role) {
      std::vector<double> hz;
      for (std::size_t m = 0; m < roles.size(); ++m) {
        hz.insert(hz.end(), roles[m] == role ? 1 : 0,
                  measured.highest_hz * std::abs(errors.poles[m]));
      }
      return hz;
    };
    const auto spacing_at = [&](double hz) {
      return measured.highest_hz * measured.curves.front().spacing_at(hz / measured.highest_hz);
    };
    const auto same_tone = [&](double one, double other) {
      return std::abs(one - other) <= 2 * tone_lobe * spacing_at(one);
    };
    std::vector<double> tones = where(PoleRole::tone);
    for (const double place : measured.spikes) {
      tones.push_back(measured.highest_hz * place);
    }
    std::ranges::sort(tones);
    tones.erase(std::unique(tones.begin(), tones.end(), same_tone), tones.end());
    std::erase_if(tones, [&](double tone) {  // The top of a mode that is narrower than a line.
      return std::ranges::any_of(result.modes, [&](const Mode& mode) {
        return std::max(std::abs(mode.frequency_hz - tone),
                        mode.damping_ratio * mode.frequency_hz) < spacing_at(tone) / 2;
      });
    });
    std::vector<double> unfitted;
    Poles peaks = search.peaks();
    if (errors.patterned) {
      std::ranges::copy(cut_peaks(measured.curves, peaks), std::back_inserter(peaks));
    }
    for (const Pole peak : peaks) {
      const double hz = measured.highest_hz * peak.imag();
      const auto fits_it = [&](const FittedPoles& own) {
        return std::ranges::any_of(own.poles, [&](const Pole& pole) {
          return roles[&pole - own.poles.data()] == PoleRole::cut_off
                     ? resemble(pole, peak, 0.5)
                     : search.is_mode(pole) && explains(pole, peak);
        });
      };
      if (std::ranges::none_of(fits.curves, fits_it) &&
          std::ranges::none_of(tones, [&](double tone) { return same_tone(tone, hz); })) {
        unfitted.push_back(hz);
      }
    }
    add_at(findings, modal_finding::hum, "steady tones at", tones,
           " are no modes, and are left out");
    add_at(findings, modal_finding::broad_pole, "the broad poles at", where(PoleRole::filter),
           " may be a filter's, so they are left out", "keep one by its frequency");
    add_at(findings, modal_finding::unfitted_peak, "the force has notches at the peaks at",
           where(PoleRole::notch), ", so they are left out",
           "hit with a harder tip, or keep one by its frequency");
    add_at(findings, modal_finding::unfitted_peak, "the band cuts off the peaks at",
           where(PoleRole::cut_off), "", "widen it");
    add_at(findings, modal_finding::unfitted_peak, "no mode fits the peaks at", unfitted, "",
           "keep one by its frequency, or fit a band with it in the middle");
  }
};

}  // namespace greyfit::detail
