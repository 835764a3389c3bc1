/// @file
/// Finds how many poles the curves need, and which of them are modes.
///
/// It starts from the peaks, adds poles where the residuals pile up, and drops those that the data
/// do not bear out. Poles outside the band, and very broad ones, stay as background.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/artefacts.hpp"
#include "greyfit/detail/modal/noise.hpp"
#include "greyfit/detail/modal/pole_fit.hpp"

namespace greyfit::detail {

[[nodiscard]] inline PoleLimits limits_for(const Eigen::VectorXd& axis) {
  constexpr double finest_width = 1e-3;  // Of a line spacing; the lines show nothing narrower.
  const Index steps = axis.size() - 1;
  PoleLimits limits;
  limits.half_width.lower = finest_width * middle_value(axis.tail(steps) - axis.head(steps));
  limits.place.lower = axis[0] / 10;
  return limits;
}

/// The chi-squared that one more pole must gain. The search may choose among as many places as
/// there are lines, and should still be fooled by noise in fewer than one fit of a hundred.
[[nodiscard]] inline double least_evidence(std::size_t curves, Index lines) {
  return chi_squared_bound(2 * static_cast<double>(curves) + 2,
                           std::log(100 * static_cast<double>(lines)));
}

inline void set_residuals(Curve& curve, const Poles& poles, const Projection& fit) {
  curve.residuals = curve.values - evaluate_poles(poles, fit.coefficients(), curve.x);
}

class OrderSearch {
 public:
  /// It changes the curves' weights and residuals.
  explicit OrderSearch(std::vector<Curve>& curves)
      : curves_(curves),
        axis_(common_axis(curves)),
        limits_(limits_for(axis_)),
        least_evidence_(least_evidence(curves.size(), axis_.size())),
        peaks_(peak_poles(curves, plain_prominence)) {
    constexpr Index lines_for_a_pole = 4;  // Twice as many numbers as it has unknowns.
    most_poles_ =
        (std::ranges::min(curves, {}, &Curve::size).size() - power_count) / lines_for_a_pole;
  }

  /// Finds the poles; at least `least_modes` modes if the lines have room for them.
  void run(Index least_modes) {
    constexpr Index most_modes_at_once = 150;  // The time grows as the cube of their number.
    require(std::max(std::ssize(peaks_), least_modes) <= most_modes_at_once, "cannot fit ",
            std::max(std::ssize(peaks_), least_modes), " peaks at once; fit bands that hold ",
            most_modes_at_once, " or fewer");
    constexpr int patience = 3;  // Rounds without a new mode; they may still mend the background.
    start();
    Index most_modes = count_solid_modes();
    for (int idle = 0; idle < patience && grow(idle == 0); ++idle) {
      if (const Index modes = count_solid_modes(); modes > most_modes) {
        most_modes = modes;
        idle = -1;
      }
    }
    weighing_ = Weighing::close;
    refit(fit_.poles);
    distorted_ = 2 * std::ranges::count_if(curves_, has_pattern) >= std::ssize(curves_);
    prune();
    for (Index trial = 0; count_modes() < least_modes && trial < 3 * least_modes; ++trial) {
      force_pole();
    }
    polish();
  }

  [[nodiscard]] const FittedPoles& fit() const { return fit_; }
  [[nodiscard]] const PoleLimits& limits() const { return limits_; }
  [[nodiscard]] const Poles& peaks() const { return peaks_; }
  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] Index most_poles() const { return most_poles_; }
  [[nodiscard]] double threshold() const { return least_evidence_; }

  /// Whether most curves keep a pattern that no pole has explained.
  [[nodiscard]] bool distorted() const { return distorted_; }

  /// In distorted curves, the band must also hold both flanks of the peak.
  [[nodiscard]] bool is_mode(Pole pole) const {
    constexpr Index flank_lines = 3;
    const Index margin = distorted_ ? flank_lines : 0;
    const double flank = distorted_ ? 2 * half_width_of(pole) : 0;
    return could_be_mode(pole, {axis_[margin] + flank, axis_[axis_.size() - 1 - margin] - flank});
  }

 private:
  [[nodiscard]] Interval band() const { return {axis_[0], axis_[axis_.size() - 1]}; }
  [[nodiscard]] Artefacts artefacts() const { return {curves_, fit_, peaks_, band()}; }

  [[nodiscard]] Index count_solid_modes() const {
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

  /// Vector fitting, from the peaks and from a pole beyond each end of the band.
  void start() {
    constexpr int relocations = 3;
    const double low = axis_[0];
    const double span = axis_[axis_.size() - 1] - low;
    Poles poles = peaks_;
    poles.push_back(limits_.clamp({-span / 50, low + 1.2 * span}));
    if (low > span / 50) {
      poles.push_back(limits_.clamp({-low / 50, std::max(low - 0.2 * span, 0.7 * low)}));
    }
    poles.resize(std::min(std::ssize(poles), most_poles_));
    std::ranges::for_each(curves_, weigh_by_roughness);
    {
      const WeightedLines lines(curves_, true);
      for (int step = 0; step < relocations; ++step) {
        poles = relocate(lines, poles, limits_);
      }
    }
    // A distorted curve draws poles away from its faint peaks.
    for (const Pole peak : peaks_) {
      if (std::ssize(poles) < most_poles_ &&
          std::ranges::none_of(poles, [&](Pole pole) { return explains(pole, peak); })) {
        poles.push_back(peak);
      }
    }
    refit(poles);
    refit(fit_.poles);
    prune();
  }

  /// Tries the best candidates, and more of them if `eager`. False if there were none.
  bool grow(bool eager) {
    constexpr Index few = 3;
    constexpr Index spare_poles = 24;
    constexpr double separate = 0.4;  // Candidates that resemble each other more have one cause.
    const double noise = 2 * static_cast<double>(curves_.size());
    const Index size = std::ssize(fit_.poles);
    // A curve that needs far more poles than it has peaks holds something other than modes.
    const Index room = std::min(most_poles_, 2 * std::ssize(peaks_) + spare_poles) - size;
    const Poles added = distinct_poles(
        residual_candidates(curves_, axis_, noise + (least_evidence_ - noise) / 2),
        std::min(std::max(few, eager ? size / 2 : 0), std::max<Index>(room, 0)), separate, tried_);
    if (added.empty()) {
      return false;
    }
    add(added);
    prune();
    return true;
  }

  void force_pole() {
    std::vector<Candidate> candidates = residual_candidates(curves_, axis_, 0);
    std::erase_if(candidates, [&](const Candidate& one) { return !is_mode(one.pole); });
    add(distinct_poles(candidates, std::ssize(fit_.poles) < most_poles_ ? 1 : 0, 1, tried_));
  }

  void add(Poles added) {
    tried_.insert(tried_.end(), added.begin(), added.end());
    added.insert(added.end(), fit_.poles.begin(), fit_.poles.end());
    refit(std::move(added));
  }

  /// Fits the poles, then weighs the lines by what is left.
  void refit(Poles poles, PoleFitOptions options = {}) {
    options.limits = limits_;
    fit_ = fit_poles(curves_, poles, options);
    iterations_ += fit_.iterations;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      set_residuals(curves_[k], fit_.poles, fit_.curves[k]);
      reweigh(curves_[k], weighing_);
    }
    fit_.curves = project(WeightedLines(curves_, false), fit_.poles);
  }

  /// Converges the modes. The background's poles are vague, and may creep for ever.
  void polish() {
    PoleFitOptions options{.least_gain = 0.01, .max_iterations = 100};
    sort_by_place(fit_.poles);
    for (const Pole pole : fit_.poles) {
      options.held.push_back(!is_mode(pole));
    }
    refit(fit_.poles, options);
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      set_residuals(curves_[k], fit_.poles, fit_.curves[k]);
    }
  }

  /// Drops poles, the weakest first, until all that are left are borne out.
  void prune() {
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

  [[nodiscard]] std::vector<Candidate> weak_poles() const {
    constexpr std::size_t most_background = 6;  // More are too alike for the normal equations.
    const Artefacts tests = artefacts();
    const double gain = gain_of(total_model(fit_.curves));
    std::vector<Candidate> weak;
    std::vector<Candidate> background;
    for (Index m = 0; m < std::ssize(fit_.poles); ++m) {
      const Candidate pole{fit_.poles[m], -evidence(m, gain)};
      if (-pole.merit < least_evidence_ || tests.follows_a_bend(m) ||
          (distorted_ && tests.is_slight(m))) {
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

  /// By how much chi-squared rises without a pole, once the others have moved to make up for it.
  /// At the end, a mode must also stand out from any pattern in the residuals around it.
  [[nodiscard]] double evidence(Index m, double gain_with_it) const {
    const Pole pole = fit_.poles[m];
    PoleModel without;
    double plain = 0;
    double discounted = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      without += fit_.curves[k].model_without(m);
      const double own = fit_.curves[k].evidence(m);
      plain += own;
      discounted += weighing_ == Weighing::close && is_mode(pole)
                        ? std::min(own / inflation_near(curves_[k], pole), flank_evidence(k, m))
                        : own;
    }
    const double regained = gain_of(without) - gain_with_it;
    return plain > 0 ? discounted * (1 - std::max(regained, 0.0) / plain) : 0;
  }

  /// What a step of the poles would gain, where each is charged for moving by its own width.
  [[nodiscard]] double gain_of(PoleModel model) const {
    for (Index i = 0; i < model.gradient.size(); ++i) {
      model.normal(i, i) += least_evidence_ / std::pow(half_width_of(fit_.poles[i / 2]), 2);
    }
    return (inverse_root(model.normal) * model.gradient).squaredNorm();
  }

  /// The evidence of all lines but the nearest. A spike on one line, such as hum, has none.
  [[nodiscard]] double flank_evidence(std::size_t k, Index m) const {
    const Curve& curve = curves_[k];
    const Pole pole = fit_.poles[m];
    if (half_width_of(pole) > curve.spacing_at(pole.imag())) {
      return infinity;
    }
    Eigen::ArrayXd terms = curve.weights.array() /
                           ((curve.x.array() - pole.imag()).square() + pole.real() * pole.real());
    terms[curve.nearest_line(pole.imag())] = 0;
    return std::norm(residue_of(fit_.curves[k].coefficients(), m)) * terms.sum();
  }

  std::vector<Curve>& curves_;
  Eigen::VectorXd axis_;
  PoleLimits limits_;
  double least_evidence_;
  Poles peaks_;
  Index most_poles_ = 0;
  Weighing weighing_ = Weighing::broad;
  bool distorted_ = false;
  FittedPoles fit_;
  Poles tried_;
  Index iterations_ = 0;
};

}  // namespace greyfit::detail
