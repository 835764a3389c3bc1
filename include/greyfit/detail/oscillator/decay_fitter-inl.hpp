/// @file
/// Finds the free decays in records, and starts their fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/fitter-inl.hpp"
#include "greyfit/detail/oscillator/forced_start.hpp"
#include "greyfit/detail/oscillator/span_edges.hpp"

namespace greyfit::detail {

template <int...>
class DecayFitter final : public OscillatorFitter {
 public:
  using OscillatorFitter::OscillatorFitter;

 private:
  [[nodiscard]] OscillatorEstimate fit_records() override {
    const bool cut = options_.find_decays && may_cut();
    const auto silent =
        std::ranges::find_if(found_, [](const FreeDecays& one) { return one.decays.empty(); });
    OscillatorEstimate found = silent != found_.end()
                                   ? no_oscillation(silent - found_.begin())
                                   : fit_decays(cut ? likely_decays() : whole_, cut, cut);
    // A decay of a few swings has no envelope or tone to be found by, but a fit can still find it.
    const bool saw_all = found.spans.size() == 1 && found.spans[0].samples == whole_[0].count &&
                         !found.has_warning("correlated_residuals");
    if ((found.verdict == Verdict::unreliable || follows_more(found)) &&
        (cut || found.spans.empty()) && !saw_all && whole_.size() == 1 && starts_linear() &&
        !task_.cancelled) {
      try {
        if (std::optional<WorkingFit> brief = beside_ringing(found)) {
          TermChoice choice(task_, options_.choose_terms, missing);
          refine(*brief, choice);
          return finish(*brief, choice, false);
        }
        if (std::optional<Rows> rows = plain_decay(found.verdict == Verdict::unreliable)) {
          OscillatorEstimate other = fit_decays({*rows}, cut, false);
          return other.verdict != Verdict::unreliable && !other.has_warning("correlated_residuals")
                     ? other
                     : found;
        }
      } catch (const EvaluationError&) {
        return found;
      }
    }
    return found;
  }

  [[nodiscard]] WorkingFit linear_fit(std::vector<Rows> rows) {
    const FreeDecays& first = found_[rows.front().record];
    return fit_linear_terms({task_, std::move(rows), suspects_, frequency()}, frequency(),
                            first.oscillates);
  }

  /// Each record's strongest decay, and those of its others that are of the same oscillator.
  [[nodiscard]] std::vector<Rows> likely_decays() {
    constexpr std::size_t most = 40;  // In one record; each is first fitted by itself.
    std::vector<Rows> all;
    for (const Rows& whole : whole_) {
      std::vector<FreeDecay> decays = found_[whole.record].decays;
      std::ranges::sort(decays, std::greater{}, &FreeDecay::share);
      decays.resize(std::min(most, decays.size()));
      std::vector<Rows> own;
      for (const FreeDecay& decay : decays) {
        Rows rows = rows_within(task_.records()[whole.record], whole.record, decay.span);
        rows.count = own.empty()
                         ? std::max(rows.count, std::min(fewest_samples, whole.count - rows.first))
                         : rows.count;
        if (rows.count >= fewest_samples) {
          own.push_back(rows);
        }
      }
      if (own.size() > 1 && starts_linear()) {
        const WorkingFit strongest = linear_fit({own.front()});
        own.erase(
            std::remove_if(own.begin() + 1, own.end(),
                           [&](const Rows& rows) { return !alike(strongest, linear_fit({rows})); }),
            own.end());
      }
      all.insert(all.end(), own.begin(), own.end());
      if (own.empty()) {
        all.push_back(whole);
      }
    }
    std::ranges::sort(all);
    for (std::size_t k = 1; k < all.size(); ++k) {
      if (all[k - 1].record == all[k].record) {
        all[k - 1].count = std::min(all[k - 1].count, all[k].first - all[k - 1].first);
      }
    }
    return all;
  }

  /// The limits are wide, since frequency and damping may change much with the amplitude.
  [[nodiscard]] static bool alike(const WorkingFit& one, const WorkingFit& other) {
    const double stray = std::abs(std::log(other.damping_ratio() / one.damping_ratio()));
    return other.deviance() < infinity && std::abs(other.frequency() / one.frequency() - 1) < 0.2 &&
           stray < std::log(3.0) &&
           (other.white() || other.unexplained() < std::max(0.1, 3 * one.unexplained()));
  }

  /// Whether most of the first record's motion comes before its one decay. That may then be a
  /// second mode, which rings on after the main one.
  [[nodiscard]] bool follows_more(const OscillatorEstimate& found) const {
    if (found.spans.size() != 1) {
      return false;
    }
    const Eigen::ArrayXd energy =
        (weighed_output(task_.records().front()).array() - found["output_offset"].value).square();
    const Eigen::ArrayXd known = energy.isNaN().select(0, energy);
    return 2 * known.head(found.spans[0].first).sum() > known.sum();
  }

  /// The first record as a brief decay, beside which what was found rings on as another mode; if
  /// that leaves only noise.
  [[nodiscard]] std::optional<WorkingFit> beside_ringing(const OscillatorEstimate& found) {
    const double hertz = found.typical.frequency_hz.value;
    const double ratio = found.typical.damping_ratio.value;
    if (!options_.check_sensor || !follows_more(found) || !(ratio < WorkingFit::few_cycles)) {
      return std::nullopt;
    }
    const Rows head{0, 0,
                    std::min(whole_[0].count, std::max(fewest_samples, found.spans[0].first))};
    const double pace =
        2 * std::numbers::pi / duration_of(task_.records()[0].segment(0, head.count));
    WorkingFit brief = fit_linear_terms({task_, {head}, lone_suspects_, pace}, pace, false);
    brief.set_rows(whole_, lone_suspects_);
    brief.set_background({.tones = {{hertz, 2 * std::numbers::pi * hertz * ratio}},
                          .unit = brief.background().unit});
    brief.refit_runs();
    if (!brief.refit() || !brief.white() || !(brief.damping_ratio() > ratio)) {
      return std::nullopt;
    }
    release_terms(brief, options_.choose_terms);
    return brief.refit() ? std::optional(std::move(brief)) : std::nullopt;
  }

  /// The first record, if a linear oscillator explains it; or else, if it `may_begin_later`, from
  /// where that explains the rest.
  [[nodiscard]] std::optional<Rows> plain_decay(bool may_begin_later) {
    WorkingFit whole = linear_fit(whole_);
    if (whole.deviance() == infinity) {
      return std::nullopt;
    }
    if (options_.check_sensor) {
      BackgroundSteps(whole, false).run();
    }
    if (whole.white() && whole.background().tones.size() < 2) {
      return whole_.front();
    }
    const std::optional<WorkingFit> later =
        may_begin_later && options_.find_decays && may_cut()
            ? later_start(whole, false, 1, [&](const Rows& part) { return linear_fit({part}); })
            : std::nullopt;
    return later ? std::optional(later->rows().front()) : std::nullopt;
  }

  [[nodiscard]] WorkingFit start_decays(const std::vector<Rows>& rows) {
    std::optional<WorkingFit> best;
    const auto consider = [&](WorkingFit fit) {
      if (!best || fit.deviance() < best->deviance()) {
        best = std::move(fit);
      }
    };
    if (starts_linear()) {
      WorkingFit linear = linear_fit(rows);
      const bool fitted = linear.deviance() < infinity;
      if (fitted && options_.check_sensor) {
        BackgroundSteps(linear, false).run();
      }
      // Terms that are not up for choice come in now.
      WorkingFit given = linear;
      release_terms(given, options_.choose_terms);
      if (given.problem().free_parameters() != linear.problem().free_parameters()) {
        given.refit();
      }
      consider(std::move(given));
      if (fitted && linear.fits_badly() && best->fits_badly() &&
          !(options_.choose_terms && linear.barely_swings())) {
        release_terms(linear, false);
        consider(grow_nonlinear_decay(linear));
      }
    }
    if (!best || best->deviance() == infinity ||
        (!best->white() && best->unexplained() > tolerable_misfit * tolerable_misfit)) {
      try {
        WorkingFit fit(task_, rows, suspects_, frequency());
        start_by_output_error(fit);
        fit.refit();
        consider(std::move(fit));
      } catch (const EvaluationError&) {
        if (!best) {
          throw;
        }
      }
    }
    return std::move(*best);
  }

  /// Whether a single decay needs more than a decay should, or is still not explained.
  [[nodiscard]] bool begins_too_early(const WorkingFit& fit) const {
    constexpr double plain_misfit = 3e-3;
    const std::size_t tones = fit.background().tones.size();
    if (fit.coefficient(TermKind::linear_stiffness) <= 0) {
      // A real well has swings within it.
      return tones > 0 || std::pow(fit.coefficient(TermKind::linear_damping), 2) >
                              -fit.coefficient(TermKind::linear_stiffness);
    }
    if (fit.damping_ratio() > WorkingFit::few_cycles) {
      return !fit.white() || tones > 0 || (options_.choose_terms && !fit.inner().linear_decay());
    }
    return tones > 1 || (!fit.white() && fit.unexplained() > plain_misfit);
  }

  /// With `cut` the spans may grow, and with `may_shorten` a single one may begin later.
  [[nodiscard]] OscillatorEstimate fit_decays(const std::vector<Rows>& rows, bool cut,
                                              bool may_shorten) {
    constexpr double most_dropped = 0.9;  // Of the energy; in less, no misfit would show.
    WorkingFit fit = start_decays(rows);
    TermChoice choice(task_, options_.choose_terms, missing);
    bool shortened = false;
    if (may_shorten && fit.rows().size() == 1 && fit.deviance() < infinity && starts_linear() &&
        (begins_too_early(fit) || fit.damping_ratio() > WorkingFit::few_cycles)) {
      if (std::optional<WorkingFit> later =
              later_start(fit, !begins_too_early(fit), most_dropped,
                          [&](const Rows& part) { return linear_fit({part}); })) {
        fit = start_decays(later->rows());
        shortened = true;
      }
    }
    if (cut && fit.deviance() < infinity) {
      // The spans can grow only as far as the model is right.
      if (!fit.white()) {
        refine(fit, choice, 1);
      }
      for (int round = 0; round < 2 && widen_spans(fit, lone_suspects_); ++round) {
      }
      try_from_the_start(fit, lone_suspects_);
      if (options_.check_sensor) {
        try_beyond_the_end(fit, lone_suspects_);
      }
    }
    refine(fit, choice);
    // There is a minimum for each half cycle in which a decay may stick; a growing window has one.
    if (fit.deviance() < infinity && !fit.white() && sticks(fit.problem()) &&
        simulated_states(fit.inner(), fit.oscillator_values(0), fit.runs().front())
                .bottomRows(1)(0, 1) == 0) {
      if (WorkingFit grown = grow_nonlinear_decay(fit); grown.deviance() < fit.deviance()) {
        fit = std::move(grown);
        refine(fit, choice);
      }
    }
    OscillatorEstimate result = finish(fit, choice, cut);
    // What is left is two exponentials, of which a drift or the hand may be one.
    if (shortened && result.typical.damping_ratio.value > 1) {
      add_finding(result, oscillator_finding::wrong_span,
                  "the motion does not oscillate, and its beginning is no free decay");
    }
    return result;
  }

  [[nodiscard]] OscillatorEstimate no_oscillation(Index record) const {
    OscillatorEstimate result{
        {.method = "output error"}, task_.oscillator(), task_.given.model().integration()};
    Eigen::VectorXd values = task_.given.values();
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(values.size(), values.size());
    for (const Index i : task_.given.free_parameters()) {
      values[i] = covariance(i, i) = missing;
    }
    set_parameters(result, task_.given.parameters(), values, covariance);
    result.faults.resize(whole_.size());
    add_finding(result, oscillator_finding::no_oscillation,
                label_of(task_.records()[record], record) + " holds no oscillation, only noise");
    return result;
  }
};

}  // namespace greyfit::detail
