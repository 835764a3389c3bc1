/// @file
/// A beam that is fitted to measured modes, from one way to pair them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "greyfit/detail/beam/mode_match.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

/// Of the fits; a tenth of the least error that a match of frequencies is taken to have.
inline constexpr double beam_fit_tolerance = 1e-4;

/// What stays the same for every pairing.
struct BeamEvidence {
  const std::vector<Mode>& modes;
  double load;
  ParameterRoles roles;
  std::uint64_t seed;
  AnyExecutor executor;

  /// Whether the modes have modal constants.
  [[nodiscard]] bool has_shapes() const { return modes.front().shape.size() > 0; }
};

class PairedBeam {
 public:
  BeamModel model;
  Pairing pairing{};
  Eigen::VectorXd values;
  Estimate estimate{};
  double scale = 1;  ///< See UpdatedBeam::scale.

  PairedBeam(BeamModel start, const BeamEvidence& evidence)
      : model(std::move(start)), values(values_of(model.parameters())), evidence_(&evidence) {}

  /// Fits the pairs, and pairs the modes again, until that changes nothing.
  GREYFIT_LAZY void solve(Pairing next, bool pair_again) {
    constexpr int most_pairings = 4;
    const std::vector<Mode>& measured = evidence_->modes;
    for (int round = 0; round < most_pairings && !next.pairs.empty() && next.pairs != pairing.pairs;
         ++round) {
      pairing = next;
      find_places();
      refit();
      if (pair_again) {
        const std::vector<Mode> own =
            modes_up_to(model.beam(values), evidence_->load, 1.2 * measured.back().frequency_hz,
                        std::ssize(measured));
        next = pair_in_order(measured, own, likeness_of(measured, own, evidence_->has_shapes()), 1);
      }
    }
  }

  GREYFIT_LAZY void refit() { adopt(fit(match())); }

  GREYFIT_LAZY void adopt(Estimate better) {
    values = better.values();
    estimate = std::move(better);
  }

  [[nodiscard]] ModeMatch match() const {
    return {&model,
            &evidence_->modes,
            pairing,
            evidence_->load,
            evidence_->roles.damps && evidence_->has_shapes(),
            evidence_->has_shapes() ? ModeMatch::Shapes::any_scale : ModeMatch::Shapes::ignored};
  }

  [[nodiscard]] Index count() const { return std::ssize(pairing.pairs); }
  [[nodiscard]] Index highest_mode() const { return pairing.pairs.back().second + 1; }

  /// The chi-squared of the frequencies, and of all that is matched.
  GREYFIT_LAZY [[nodiscard]] std::pair<double, double> misfit() const {
    const Eigen::VectorXd residuals = match().residuals(values);
    return {residuals.head(count()).squaredNorm(), residuals.squaredNorm()};
  }

  /// The mean square of the residuals of the shapes.
  GREYFIT_LAZY [[nodiscard]] double shape_variance() const {
    const Index entries = count() * match().points();
    return match().residuals(values).tail(entries).squaredNorm() /
           static_cast<double>(std::max<Index>(entries, 1));
  }

  /// The parameters at their present values.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = model.parameters();
    for (Index i = 0; i < values.size(); ++i) {
      all[i].value = values[i];
    }
    return all;
  }

  /// A response's unit is often not the model's. If the parameters can account for its size at
  /// little cost, they should, since that is all that shows a gain, or a mass apart from a
  /// stiffness.
  GREYFIT_LAZY void try_true_scale(bool known_unit) {
    constexpr double little = 9;  // Three sds.
    if (!evidence_->has_shapes()) {
      return;
    }
    ModeMatch absolute = match();
    absolute.shapes = ModeMatch::Shapes::any_sign;
    Estimate trial = fit(absolute);
    const bool holds = known_unit && absolute.residuals(trial.values()).squaredNorm() <
                                         misfit().second + little * std::max(1.0, shape_variance());
    if (holds) {
      adopt(std::move(trial));
    }
    scale = absolute.scale(absolute.modes_at(values));
    scale = holds ? std::copysign(1.0, scale) : scale;
  }

  /// Each mode takes the measured damping of its own pair, or else of the next pair.
  [[nodiscard]] Beam damped_beam(const Eigen::VectorXd& at) const {
    Beam beam = model.beam(at);
    if (!evidence_->roles.damps && std::isfinite(evidence_->modes.front().damping_ratio)) {
      constexpr Index beyond_band = 2;  // Their damping still shows in the phase at its end.
      ModalDamping damping{.modes = highest_mode() + beyond_band};
      for (const auto& [measured, mode] : pairing.pairs) {
        damping.ratios.resize(mode + 1, evidence_->modes[measured].damping_ratio);
      }
      beam.damping = damping;
    }
    return beam;
  }

 private:
  GREYFIT_LAZY void find_places() {
    constexpr Index rough_iterations = 20;
    constexpr std::size_t searched_together = 3;  // Random starts cannot cover more dimensions.
    const std::vector<Index>& places = evidence_->roles.places;
    if (places.empty() || !evidence_->has_shapes()) {
      return;
    }
    ModeMatch frequencies = match();
    frequencies.shapes = ModeMatch::Shapes::ignored;
    std::vector<Parameter> others = parameters();
    for (const Index i : places) {
      others[i].fixed = true;
    }
    values = LeastSquares{.tolerance = beam_fit_tolerance, .max_iterations = rough_iterations}
                 .estimate(frequencies.problem(others))
                 .values();
    if (places.size() <= searched_together) {
      search_places(places);
    }
    // Twice, since a point that is far off misleads the others about the scale.
    for (std::size_t n = 0; n < 2 * places.size(); ++n) {
      search_places({places[n % places.size()]});
    }
  }

  /// Fits some positions alone, from starts that are drawn between their bounds.
  GREYFIT_LAZY void search_places(const std::vector<Index>& places) {
    constexpr Index iterations = 6;  // Enough to tell the valleys apart.
    const Index half_waves = highest_mode() + 1;
    std::vector<Parameter> all = parameters();
    for (Index i = 0; i < std::ssize(all); ++i) {
      all[i].fixed = std::ranges::count(places, i) == 0;
    }
    values = LeastSquares{.tolerance = beam_fit_tolerance,
                          .max_iterations = iterations,
                          .starts = half_waves * (places.size() > 1 ? 4 * std::ssize(places) : 1),
                          .seed = evidence_->seed + searches_++,
                          .executor = evidence_->executor}
                 .estimate(match().problem(all))
                 .values();
  }

  GREYFIT_LAZY [[nodiscard]] Estimate fit(const ModeMatch& wanted) const {
    constexpr Index most_iterations = 200;
    return LeastSquares{.tolerance = beam_fit_tolerance, .max_iterations = most_iterations}
        .estimate(wanted.problem(parameters()));
  }

  const BeamEvidence* evidence_;
  std::uint64_t searches_ = 0;
};

}  // namespace greyfit::detail
