/// @file
/// The bodies of beam/update.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/beam/update.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/beam/measured_lines.hpp"
#include "greyfit/detail/beam/mode_match.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {
namespace detail {

class BeamUpdater {
 public:
  BeamUpdater(const BeamUpdate& options, const BeamModel& model, std::vector<MeasuredFrf> responses)
      : options_(options),
        model_(model),
        responses_(std::move(responses)),
        roles_(model),
        values_(values_of(model.parameters())),
        match_{&model, &result_.measured.modes, {}, options.load, roles_.damps} {}

  [[nodiscard]] UpdatedBeam run() && {
    constexpr int most_pairings = 4;
    static_cast<void>(natural_modes(model_.beam(values_), 1, options_.load));
    match_kinds(model_.beam(values_), model_.outputs(), responses_);
    result_.measured = options_.modal.estimate(responses_);
    require(!result_.measured.modes.empty(),
            "the responses show no mode in the band, so there is nothing to update the beam with");
    cut_to_fitted_lines(responses_, result_.measured, options_.modal.band_hz);
    Pairing pairing = pair(true);
    require(!pairing.pairs.empty(), "no mode of the beam is near a measured one; check its units");
    for (int round = 0;
         round < most_pairings && !pairing.pairs.empty() && pairing.pairs != match_.pairing.pairs;
         ++round) {
      match_.pairing = std::move(pairing);
      fit_modes();
      pairing = pair(false);
    }
    try_true_scale();
    judge_modal_fit();
    describe();
    if (options_.fit_responses) {
      try_responses();
    }
    warn();
    return std::move(result_);
  }

 private:
  /// Of the fits; a tenth of the least error that a match of frequencies is taken to have.
  static constexpr double tolerance = 1e-4;

  [[nodiscard]] Pairing pair(bool rough) const {
    const std::vector<Mode>& measured = result_.measured.modes;
    const double reach = (rough ? 2 : 1.2) * measured.back().frequency_hz;
    return pair_modes(measured,
                      modes_up_to(model_.beam(values_), options_.load, reach, std::ssize(measured)),
                      !rough || roles_.places.empty(), rough);
  }

  /// The parameters at their present values.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = model_.parameters();
    for (Index i = 0; i < values_.size(); ++i) {
      all[i].value = values_[i];
    }
    return all;
  }

  void fit_modes() {
    constexpr Index rough_iterations = 20;
    constexpr std::size_t searched_together = 3;  // Random starts cannot cover more dimensions.
    if (!roles_.places.empty()) {
      ModeMatch frequencies = match_;
      frequencies.shapes = ModeMatch::Shapes::ignored;
      std::vector<Parameter> others = parameters();
      for (const Index i : roles_.places) {
        others[i].fixed = true;
      }
      values_ = LeastSquares{.tolerance = tolerance, .max_iterations = rough_iterations}
                    .estimate(frequencies.problem(others))
                    .values();
      if (roles_.places.size() <= searched_together) {
        search_places(roles_.places);
      }
      // Twice, since a point that is far off misleads the others about the scale.
      for (std::size_t n = 0; n < 2 * roles_.places.size(); ++n) {
        search_places({roles_.places[n % roles_.places.size()]});
      }
    }
    adopt(fit(match_));
  }

  /// Fits some positions alone, from starts that are drawn between their bounds.
  void search_places(const std::vector<Index>& places) {
    constexpr Index iterations = 6;  // Enough to tell the valleys apart.
    const Index half_waves = match_.pairing.pairs.back().second + 2;
    std::vector<Parameter> all = parameters();
    for (Index i = 0; i < std::ssize(all); ++i) {
      all[i].fixed = std::ranges::count(places, i) == 0;
    }
    values_ = LeastSquares{.tolerance = tolerance,
                           .max_iterations = iterations,
                           .starts = half_waves * (places.size() > 1 ? 4 * std::ssize(places) : 1),
                           .seed = options_.seed + searches_++,
                           .executor = options_.executor}
                  .estimate(match_.problem(all))
                  .values();
  }

  [[nodiscard]] Estimate fit(const ModeMatch& match) const {
    constexpr Index most_iterations = 200;
    return LeastSquares{.tolerance = tolerance, .max_iterations = most_iterations}.estimate(
        match.problem(parameters()));
  }

  void adopt(Estimate estimate) {
    values_ = estimate.values();
    static_cast<Estimate&>(result_) = std::move(estimate);
  }

  /// A response's unit is often not the model's. If the parameters can account for its size at
  /// little cost, they should, since that is all that shows a gain, or a mass apart from a
  /// stiffness.
  void try_true_scale() {
    constexpr double little = 9;  // Three sds.
    ModeMatch absolute = match_;
    absolute.shapes = ModeMatch::Shapes::any_sign;
    const Eigen::VectorXd misfit = match_.residuals(values_);
    const double noise = std::max(1.0, shape_variance(misfit));
    Estimate trial = fit(absolute);
    const bool holds =
        absolute.residuals(trial.values()).squaredNorm() < misfit.squaredNorm() + little * noise;
    if (holds) {
      adopt(std::move(trial));
    }
    const double scale = match_.scale(match_.modes_at(values_));
    result_.scale = holds ? std::copysign(1.0, scale) : scale;
  }

  [[nodiscard]] double shape_variance(const Eigen::VectorXd& misfit) const {
    const Index count = match_.count() * match_.points();
    return misfit.tail(count).squaredNorm() / static_cast<double>(count);
  }

  /// The sds of a match are assumed, so they are widened to the misfit, and are never `good`.
  void judge_modal_fit() {
    const Eigen::VectorXd misfit = match_.residuals(values_);
    const double widening =
        std::max({1.0, shape_variance(misfit),
                  misfit.head(match_.count()).squaredNorm() / static_cast<double>(match_.count())});
    result_.covariance *= widening;
    for (ParameterEstimate& parameter : result_.parameters) {
      parameter.sd *= std::sqrt(widening);
    }
    std::erase_if(result_.warnings, [](const Warning& one) { return one.code == "poor_fit"; });
    result_.method = "beam update by modes";
    result_.verdict = Verdict::unknown;
    judge_status_and_parameters(result_);
  }

  /// Each mode takes the measured damping of its own pair, or else of the next pair.
  [[nodiscard]] Beam with_damping(Beam beam) const {
    if (!roles_.damps) {
      constexpr Index beyond_band = 2;  // Their damping still shows in the phase at its end.
      ModalDamping damping{.modes = match_.pairing.pairs.back().second + 1 + beyond_band};
      for (const auto& [measured, mode] : match_.pairing.pairs) {
        damping.ratios.resize(mode + 1, result_.measured.modes[measured].damping_ratio);
      }
      beam.damping = damping;
    }
    return beam;
  }

  void describe() {
    result_.beam = with_damping(model_.beam(values_));
    const std::vector<Mode> modes =
        modes_as_measured(result_.beam, options_.load, match_.pairing.pairs.back().second + 1);
    result_.pairs.clear();
    for (const auto& [measured, number] : match_.pairing.pairs) {
      const Mode& mode = modes[number];
      const Eigen::VectorXcd real = real_shape(result_.measured.modes[measured].shape);
      result_.pairs.push_back({measured, number + 1, mode.frequency_hz, mode.damping_ratio,
                               mode.shape.real(), mac(real, mode.shape)});
    }
    result_.frac.resize(std::ssize(responses_));
    Eigen::MatrixXcd predicted;
    for (Index k = 0; k < result_.frac.size(); ++k) {
      const Eigen::VectorXd& hz = responses_[k].frequency_hz;
      if (k == 0 || !std::ranges::equal(as_span(hz), as_span(responses_[k - 1].frequency_hz))) {
        predicted = frequency_response(result_.beam, hz, options_.load);
      }
      result_.frac[k] = frac(responses_[k].values, predicted.col(k));
    }
  }

  [[nodiscard]] double worst_frequency() const {
    double worst = 0;
    for (const ModePair& pair : result_.pairs) {
      const double measured = result_.measured.modes[pair.measured].frequency_hz;
      worst = std::max(worst, std::abs(pair.frequency_hz / measured - 1));
    }
    return worst;
  }

  /// A fit of the responses finds the way only if the peaks already overlap. It helps if it leaves
  /// the peaks where they were measured, and the responses no less alike.
  void try_responses() {
    constexpr double overlapping = 0.5;
    constexpr double negligible = 0.005;
    constexpr Index most_iterations = 60;
    if (result_.frac.mean() < overlapping) {
      return;
    }
    const BeamModel damped(parameters(), [this](std::span<const double> values) {
      return with_damping(model_.beam(as_vector(values)));
    });
    Problem problem{damped, some_lines(responses_, result_.scale, options_.load)};
    problem.set_residual(Residual::log_ratio);
    // A robust loss, because a record also shows modes that a plane beam does not have.
    Estimate trial = LeastSquares{.tolerance = tolerance,
                                  .max_iterations = most_iterations,
                                  .loss = {Loss::Kind::soft_l1}}
                         .estimate(problem);
    const UpdatedBeam before = result_;
    const double allowed = std::max(worst_frequency(), 2 * frequency_match);
    adopt(std::move(trial));
    describe();
    result_.method = "beam update by modes, then responses";
    result_.fitted_responses = true;
    if (result_.verdict == Verdict::unreliable || worst_frequency() > allowed ||
        result_.frac.mean() < before.frac.mean() - negligible) {
      result_ = before;
      values_ = before.values();
    }
  }

  void warn_of_confounding() {
    constexpr double inseparable = 0.99;  // Either one's sd is then 7 times what it would be alone.
    const std::vector<ParameterEstimate>& all = result_.parameters;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t j = i + 1; j < all.size(); ++j) {
        const double correlation = result_.correlation(all[i].name, all[j].name);
        if (std::abs(correlation) > inseparable) {
          result_.warnings.push_back(
              {"confounded", concat("'", all[i].name, "' and '", all[j].name,
                                    "' have nearly the same effect (correlation ",
                                    rounded(correlation, 4), "); measure one of them and fix it")});
        }
      }
    }
  }

  void warn() {
    constexpr double worst_error = 0.05;  // In a frequency, which is 10% in a stiffness.
    constexpr double least_mac = 0.8;
    warn_of_confounding();
    for (Index i = 0; i < std::ssize(result_.measured.modes); ++i) {
      if (std::ranges::count(result_.pairs, i, &ModePair::measured) == 0) {
        result_.warnings.push_back(
            {"unpaired_mode", concat("the beam has no mode like the measured one at ",
                                     rounded(result_.measured.modes[i].frequency_hz, 5),
                                     " Hz, which is left out; it may twist, or bend sideways")});
      }
    }
    if (result_.scale != 1) {
      result_.warnings.push_back(
          {"scale",
           concat("the responses are ", rounded(result_.scale, 4),
                  " times the model's; check their unit, and the sensors' gain and sign")});
    }
    const double mac = std::ranges::min(result_.pairs, {}, &ModePair::mac).mac;
    const std::string match =
        concat("the frequencies match within ", rounded(100 * worst_frequency(), 2),
               "% and the shapes with a MAC of ", rounded(mac, 3), " at worst");
    const bool shapes_differ =
        !(mac >= least_mac) ||
        shape_variance(match_.residuals(values_)) * shape_match * shape_match > 1 - least_mac;
    if (worst_frequency() > worst_error || shapes_differ) {
      result_.doubt(Verdict::unreliable, "the beam is unlike the measured one: " + match,
                    "check the supports, the positions and the order of the responses");
    }
    if (2 * result_.pairs.size() < result_.measured.modes.size()) {
      result_.doubt(Verdict::unreliable, "most measured modes have no partner in the beam",
                    "check the supports and the geometry, or narrow the band");
    }
    if (result_.measured.verdict == Verdict::unreliable) {
      result_.doubt(Verdict::unreliable, result_.measured.reason, result_.measured.advice);
    }
    if (!result_.fitted_responses) {
      result_.doubt(Verdict::approximate, "only the modes were fitted: " + match,
                    "for a closer match free a support's stiffness or a mass, or allow for shear");
    }
  }

  const BeamUpdate& options_;
  const BeamModel& model_;
  std::vector<MeasuredFrf> responses_;
  ParameterRoles roles_;
  Eigen::VectorXd values_;
  UpdatedBeam result_;
  ModeMatch match_;
  std::uint64_t searches_ = 0;
};

}  // namespace detail

GREYFIT_INLINE UpdatedBeam BeamUpdate::estimate(const BeamModel& model,
                                                std::vector<MeasuredFrf> responses) const {
  return detail::BeamUpdater(*this, model, std::move(responses)).run();
}

}  // namespace greyfit
