/// @file
/// Finds how many poles the curves need, and which of them are modes.
///
/// It starts from the peaks, adds poles where the residuals pile up, and drops those that the data
/// do not bear out. Poles outside the band, and very broad ones, stay as background.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/modal/artefacts.hpp"
#include "greyfit/detail/modal/channel_delay.hpp"
#include "greyfit/detail/modal/channel_echo.hpp"
#include "greyfit/detail/modal/curve_rivals.hpp"
#include "greyfit/detail/modal/first_poles.hpp"
#include "greyfit/detail/modal/pole_evidence.hpp"

namespace greyfit::detail {

/// The position of the pole that a place names, or -1.
[[nodiscard]] inline Index pole_named(const Poles& poles, double place) {
  const auto distance = [&](Pole pole) { return std::abs(pole - Pole(0, place)); };
  Index best = -1;
  for (Index m = 0; m < std::ssize(poles); ++m) {
    if (std::abs(std::abs(poles[m]) / place - 1) < named_within &&
        (best < 0 || distance(poles[m]) < distance(poles[best]))) {
      best = m;
    }
  }
  return best;
}

class OrderSearch {
 public:
  /// It changes the curves' weights, residuals and delays. A pole near each of `kept` stays.
  GREYFIT_LAZY explicit OrderSearch(std::vector<Curve>& curves, std::vector<double> kept = {},
                                    ProgressCallback progress = {})
      : curves_(curves),
        axis_(common_axis(curves)),
        limits_(limits_for(axis_)),
        outlines_(outlines_of(curves)),
        peaks_(peak_poles(outlines(), plain_prominence)),
        humps_(peak_poles(outlines(), least_prominence)),
        kept_(std::move(kept)),
        monitor_(std::move(progress), "finding modes", usual_fits) {
    Index terms = 0;
    for (const Curve& curve : curves) {
      terms += curve.terms();
      copies_ = std::max(copies_, curve.forces());
    }
    least_evidence_ = static_cast<double>(copies_) * least_evidence(terms / copies_, axis_.size());
    constexpr Index lines_for_a_pole = 4;  // Twice as many numbers as it has unknowns.
    most_poles_ = axis_.size();
    for (const Curve& curve : curves) {
      most_poles_ =
          std::min(most_poles_, (curve.size() / curve.terms() - power_count) / lines_for_a_pole);
    }
  }

  /// Finds the poles; at least `least_modes` modes if the lines have room for them.
  /// @param repaired A repair leaves traces, so the slight poles are not believed.
  GREYFIT_LAZY void run(Index least_modes, bool repaired) {
    repaired_ = repaired;
    require(std::max(std::ssize(peaks_), least_modes) <= most_modes_at_once, "cannot fit ",
            std::max(std::ssize(peaks_), least_modes), " peaks at once; fit bands that hold ",
            most_modes_at_once, " or fewer");
    constexpr int patience = 3;  // Rounds without a new mode; they may still mend the background.
    start();
    Index most_modes = count_solid_modes();
    for (int idle = 0; idle < patience && !cancelled() && grow(idle == 0); ++idle) {
      if (const Index modes = count_solid_modes(); modes > most_modes) {
        most_modes = modes;
        idle = -1;
      }
    }
    for (Curve& curve : curves_) {
      if (curve.restless && has_noisy_peak(curve, peaks_)) {
        curve.settled =
            infinity;  // Other forces keep every mode ringing at both ends of the record.
      }
    }
    weighing_ = Weighing::close;
    refit(fit_.poles);
    for (int look = 0; look < 2 && !distorted_; ++look) {  // The weak poles may hide a pattern.
      distorted_ = 2 * std::ranges::count_if(
                           curves_, [](const Curve& curve) { return has_pattern(curve); }) >=
                       std::ssize(curves_) ||
                   (look > 0 && std::ranges::count_if(fit_.poles, [&](Pole pole) {
                                  return is_mode(pole) && is_broad(pole, peaks_, humps_);
                                }) > 1);
      prune();
    }
    // Two poles that shared a peak may each have been dropped for the other.
    if (const Poles again = with_missed_peaks(fit_.poles); again.size() > fit_.poles.size()) {
      refit(again);
      prune();
    }
    if (distorted_) {
      anchor_background();
    }
    for (Index trial = 0; count_modes() < least_modes && trial < 3 * least_modes; ++trial) {
      force_pole();
    }
    polish();
    monitor_.advance(std::max<Index>(usual_fits - fits_, 0));
  }

  [[nodiscard]] const FittedPoles& fit() const { return fit_; }
  [[nodiscard]] const PoleLimits& limits() const { return limits_; }
  [[nodiscard]] const Poles& peaks() const { return peaks_; }
  [[nodiscard]] const Poles& humps() const { return humps_; }
  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] Index most_poles() const { return most_poles_; }
  [[nodiscard]] double threshold() const { return least_evidence_; }

  [[nodiscard]] bool cancelled() const { return monitor_.cancelled(); }
  [[nodiscard]] Interval band() const { return {axis_[0], axis_[axis_.size() - 1]}; }

  /// With several forces, each record is in as many curves.
  [[nodiscard]] Index copies() const { return copies_; }

  /// The curves as they look without a model.
  [[nodiscard]] std::span<Curve> outlines() { return outlines_.empty() ? curves_ : outlines_; }

  /// Whether the user asked to keep one of the poles.
  [[nodiscard]] bool is_kept(const Poles& poles, Index m) const {
    return std::ranges::any_of(kept_, [&](double place) { return pole_named(poles, place) == m; });
  }

  /// Whether most curves keep a pattern that no mode has explained.
  [[nodiscard]] bool distorted() const { return distorted_; }

  /// In distorted curves, a pole must have both its flanks in the band, or else make a peak whose
  /// half-power points are there.
  [[nodiscard]] bool is_mode(Pole pole) const {
    constexpr Index flank_lines = 3;
    const auto tops = [&](Pole one) {
      return std::abs(pole.imag() - one.imag()) < half_width_of(pole) &&
             pole.imag() + half_width_of(pole) < band().upper &&
             pole.imag() - half_width_of(pole) > band().lower;
    };
    if (!distorted_ || std::ranges::any_of(humps_, tops)) {
      return could_be_mode(pole, band());
    }
    const double flank = 2 * half_width_of(pole);
    return could_be_mode(
        pole, {axis_[flank_lines] + flank, axis_[axis_.size() - 1 - flank_lines] - flank});
  }

 private:
  static constexpr double least_prominence = 1.2;  ///< Of a peak that the band cuts short.
  static constexpr Index usual_fits = 40;          ///< For the progress; a search may take more.

  GREYFIT_LAZY [[nodiscard]] Artefacts artefacts() const { return {curves_, fit_, peaks_, band()}; }

  GREYFIT_LAZY [[nodiscard]] Index count_solid_modes() const {
    const Artefacts tests = artefacts();
    Index count = 0;
    for (Index m = 0; m < std::ssize(fit_.poles); ++m) {
      count += is_mode(fit_.poles[m]) && !tests.is_slight(m) ? 1 : 0;
    }
    return count;
  }

  [[nodiscard]] Index count_modes() const {
    return std::ranges::count_if(fit_.poles, [&](Pole pole) { return is_mode(pole); });
  }

  /// Whether there was one. The slight poles may have been following it, and are then dropped.
  GREYFIT_LAZY bool remove_echoes() {
    Poles solid;
    const Artefacts tests = artefacts();
    for (Index m = 0; m < std::ssize(fit_.poles); ++m) {
      const Pole pole = fit_.poles[m];
      const bool bend =
          is_mode(pole) && damping_ratio_of(pole) > heavy_pole && !explains_any(pole, humps_);
      solid.insert(solid.end(), (bend || tests.is_slight(m)) && !is_kept(fit_.poles, m) ? 0 : 1,
                   pole);
    }
    bool echoed = false;
    for (Curve& curve : curves_) {
      echoed = remove_echo(curve, solid, solid == fit_.poles, limits_) || echoed;
    }
    if (echoed) {
      refit(solid);
    }
    return echoed;
  }

  [[nodiscard]] Poles with_missed_peaks(Poles poles) const {
    for (const Pole peak : peaks_) {
      if (std::ssize(poles) < most_poles_ &&
          std::ranges::none_of(poles, [&](Pole pole) { return explains(pole, peak); })) {
        poles.push_back(peak);
      }
    }
    return poles;
  }

  /// Fits the poles of the peaks, once any delay or echo is taken out.
  GREYFIT_LAZY void start() {
    for (std::vector<Curve>* all : {&curves_, &outlines_}) {
      std::ranges::for_each(*all, [](Curve& curve) { weigh_by_roughness(curve); });
    }
    const auto first_of = [&](std::span<const Curve> curves) {
      return first_poles(curves, peaks_, band(), limits_, most_poles_);
    };
    Poles poles = first_of(outlines());
    if (const std::vector<double> delays = true_delays(outlines(), poles, peaks_, first_of);
        std::ranges::count(delays, 0.0) < std::ssize(delays)) {
      for (std::vector<Curve>* all : {&curves_, &outlines_}) {
        for (std::size_t k = 0; k < all->size(); ++k) {
          remove_delay((*all)[k], delays[k]);
        }
      }
      poles = first_of(outlines());
    }
    poles = with_missed_peaks(std::move(poles));  // A distorted curve draws poles from faint peaks.
    for (const double place : kept_) {
      constexpr double usual_damping = 0.005;
      if (pole_named(poles, place) < 0) {
        poles.emplace_back(-usual_damping * place, place);
      }
    }
    refit(poles);
    refit(fit_.poles);
    if (remove_echoes()) {
      remove_echoes();  // The lines are now weighed by their noise.
    }
    prune();
  }

  /// Tries the best candidates, and more of them if `eager`. False if there were none.
  GREYFIT_LAZY bool grow(bool eager) {
    constexpr Index few = 3;
    constexpr Index many = 16;  // The time of a fit grows as the cube of the poles.
    constexpr Index spare_poles = 24;
    constexpr double separate = 0.4;  // Candidates that resemble each other more have one cause.
    const double noise = 2 * static_cast<double>(curves_.size());
    const double least =
        static_cast<double>(copies_) * least_evidence(std::ssize(curves_) / copies_, axis_.size());
    const Index size = std::ssize(fit_.poles);
    // A curve that needs far more poles than it has peaks holds something other than modes.
    const Index room = std::min(most_poles_, 2 * std::ssize(peaks_) + spare_poles) - size;
    const Poles added = distinct_poles(
        residual_candidates(curves_, axis_, noise + (least - noise) / 2),
        std::min(std::clamp(eager ? size / 2 : 0, few, many), std::max<Index>(room, 0)), separate,
        tried_);
    if (added.empty()) {
      return false;
    }
    add(added);
    prune();
    return true;
  }

  GREYFIT_LAZY void force_pole() {
    std::vector<Candidate> candidates = residual_candidates(curves_, axis_, 0);
    std::erase_if(candidates, [&](const Candidate& one) { return !is_mode(one.pole); });
    add(distinct_poles(candidates, std::ssize(fit_.poles) < most_poles_ ? 1 : 0, 1, tried_));
  }

  GREYFIT_LAZY void add(Poles added) {
    tried_.insert(tried_.end(), added.begin(), added.end());
    added.insert(added.end(), fit_.poles.begin(), fit_.poles.end());
    refit(std::move(added));
  }

  /// Fits the poles, then weighs the lines by what is left.
  GREYFIT_LAZY void refit(Poles poles) {
    PoleFitOptions options;
    if (anchored_) {
      options = {.least_gain = 0.01, .max_iterations = 100};
      std::ranges::transform(poles, std::back_inserter(options.held),
                             [&](Pole pole) { return !could_be_mode(pole, band()); });
    }
    options.limits = limits_;
    fit_ = fit_poles(curves_, poles, options);
    iterations_ += fit_.iterations;
    monitor_.advance(++fits_ < usual_fits ? 1 : 0);
    weigh_by_residuals();
  }

  GREYFIT_LAZY void weigh_by_residuals() {
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      set_residuals(curves_[k], fit_.poles, fit_.curves[k]);
      reweigh(curves_[k], weighing_);
    }
    fit_.curves = project(WeightedLines(curves_, false), fit_.poles);
  }

  /// In distorted curves, the background's poles end wherever the search has left them, and the
  /// last digit of the data can change that. So they give way to fixed ones, and the lines are
  /// weighed afresh. The modes and their error bars then depend on the data alone.
  GREYFIT_LAZY void anchor_background() {
    constexpr double margin = 1.03;  // A peak so near the band leans too steeply into it.
    const Interval near{std::max(band().lower / margin, drift_lines * (axis_[1] - axis_[0])),
                        margin};
    Poles poles;
    for (Index m = 0; m < std::ssize(fit_.poles); ++m) {
      const Pole pole = fit_.poles[m];
      if (is_mode(pole) || is_kept(fit_.poles, m) || could_be_mode(pole, near)) {
        poles.push_back(pole);
      }
    }
    poles = with_missed_peaks(std::move(poles));
    for (const Pole pole : fixed_background(band(), poles)) {
      poles.insert(poles.end(), std::ssize(poles) < most_poles_ ? 1 : 0, pole);
    }
    const FittedPoles before = fit_;
    const Poles shown = humps_with_modes();
    for (Curve& curve : curves_) {
      weigh_by_roughness(curve);
    }
    anchored_ = true;
    refit(poles);
    refit(fit_.poles);
    prune();
    if (const Poles left = humps_with_modes(); std::ranges::any_of(
            shown, [&](Pole hump) { return std::ranges::count(left, hump) == 0; })) {
      fit_ = before;  // A mode needs its own background, and matters more.
      weigh_by_residuals();
    }
  }

  [[nodiscard]] Poles humps_with_modes() const {
    Poles humps = humps_;
    std::erase_if(humps, [&](Pole hump) {
      return std::ranges::none_of(fit_.poles,
                                  [&](Pole pole) { return is_mode(pole) && explains(pole, hump); });
    });
    return humps;
  }

  /// Converges the modes. The background's poles are vague, and may creep for ever.
  GREYFIT_LAZY void polish() {
    anchored_ = true;
    sort_by_place(fit_.poles);
    refit(fit_.poles);
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      set_residuals(curves_[k], fit_.poles, fit_.curves[k]);
    }
  }

  /// Drops poles, the weakest first, until all that are left are borne out.
  GREYFIT_LAZY void prune() {
    constexpr double related = 0.3;  // Such a neighbour may be needed once the other is gone.
    for (;;) {
      const std::vector<Candidate> weak = weak_poles();
      if (weak.empty()) {
        return;
      }
      Poles kept = fit_.poles;
      bool background_gone = false;
      for (const Pole pole : distinct_poles(weak, weak.size(), related)) {
        if (is_mode(pole) || !std::exchange(background_gone, true)) {
          kept.erase(std::ranges::find(kept, pole));
        }
      }
      refit(std::move(kept));
    }
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Candidate> weak_poles() const {
    const Artefacts tests = artefacts();
    const PoleEvidence evidence(curves_, fit_, least_evidence_);
    std::vector<Candidate> weak;
    std::vector<Candidate> background;
    for (Index m = 0; m < std::ssize(fit_.poles); ++m) {
      if (is_kept(fit_.poles, m) || (anchored_ && !is_mode(fit_.poles[m]))) {
        continue;
      }
      const bool strict = weighing_ == Weighing::close && is_mode(fit_.poles[m]);
      const Candidate pole{fit_.poles[m], -evidence(m, strict)};
      if (-pole.merit < least_evidence_ || tests.follows_a_bend(m) ||
          ((distorted_ || repaired_) && tests.is_slight(m))) {
        weak.push_back(pole);
      } else if (!is_mode(pole.pole)) {
        background.push_back(pole);
      }
    }
    if (background.size() > most_background) {
      weak.push_back(std::ranges::max(background, {}, &Candidate::merit));
    }
    return weak;
  }

  std::vector<Curve>& curves_;
  Eigen::VectorXd axis_;
  PoleLimits limits_;
  std::vector<Curve> outlines_;  ///< Empty if they are the curves themselves.
  Poles peaks_;
  Poles humps_;  ///< The peaks, and fainter ones too.
  std::vector<double> kept_;
  Monitor monitor_;
  double least_evidence_ = 0;
  Index copies_ = 1;
  Index fits_ = 0;
  Index most_poles_ = 0;
  Weighing weighing_ = Weighing::broad;
  bool distorted_ = false;
  bool repaired_ = false;
  bool anchored_ = false;  ///< Only the modes move, and only they may be dropped.
  FittedPoles fit_;
  Poles tried_;
  Index iterations_ = 0;
};

}  // namespace greyfit::detail
