/// @file
/// The bodies of beam/update.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/beam/update.hpp"
#include "greyfit/detail/beam/measured_lines.hpp"
#include "greyfit/detail/beam/paired_beam.hpp"
#include "greyfit/detail/beam/support_rivals.hpp"
#include "greyfit/detail/beam/update_findings.hpp"

namespace greyfit {
namespace detail {

class BeamUpdater {
 public:
  /// @param responses Those of the modal fit, in the model's order; none if only frequencies count.
  GREYFIT_LAZY BeamUpdater(const BeamUpdate& options, const BeamModel& model,
                           ModalEstimate measured, std::vector<MeasuredFrf> responses)
      : options_(options),
        responses_(std::move(responses)),
        modes_(measured.modes),
        evidence_{modes_, options.load, ParameterRoles(model), options.seed, options.executor},
        monitor_(options.modal.progress, "updating the beam", stages),
        best_(model, evidence_) {
    require(!modes_.empty(),
            "the responses show no mode in the band, so there is nothing to update the beam with");
    require(options.first_mode >= 0 && options.first_mode <= most_paired_modes,
            "the first mode cannot be number ", options.first_mode);
    for (Mode& mode : modes_) {
      mode.shape.conservativeResize(responses_.empty() ? 0 : mode.shape.size());
    }
    result_.measured = std::move(measured);
  }

  GREYFIT_LAZY [[nodiscard]] UpdatedBeam run() && {
    choose_pairing();
    if (monitor_.advance()) {
      refine_mesh();
      challenge_supports();
    }
    known_unit_ = has_known_scale(responses_, best_.model);
    best_.try_true_scale(known_unit_);
    widen_to_misfit();
    describe();
    if (monitor_.advance() && options_.fit_responses && !responses_.empty() &&
        (known_unit_ || is_determined(result_))) {
      try_responses();
    }
    monitor_.advance();
    judge();
    list_other_solutions();
    return std::move(result_);
  }

 private:
  static constexpr Index stages = 3;

  /// The chi-squared by which one explanation of the modes beats another: over three sds.
  static constexpr double decisive = 12;

  GREYFIT_LAZY [[nodiscard]] std::vector<Pairing> first_pairings() const {
    const Beam beam = best_.model.beam(best_.values);
    const Index count = std::ssize(modes_);
    const double stretch = count > 3 ? 3 : 10;  // A few modes say little of their numbers.
    const std::vector<Mode> own =
        modes_up_to(beam, options_.load, (count > 3 ? 2 : stretch) * modes_.back().frequency_hz,
                    count + std::max<Index>(options_.first_mode - 1, 0));
    const Eigen::MatrixXd likeness =
        likeness_of(modes_, own, evidence_.has_shapes() && evidence_.roles.places.empty());
    if (options_.first_mode == 0) {
      return rough_pairings(modes_, own, likeness, stretch);
    }
    require(options_.first_mode <= std::ssize(own), "the mesh has no mode ", options_.first_mode);
    const Index first = options_.first_mode - 1;
    Eigen::MatrixXd allowed = likeness;
    allowed.leftCols(first + 1).setZero();
    allowed.row(0).setZero();
    allowed(0, first) = static_cast<double>(count);
    return {
        pair_in_order(modes_, own, allowed, modes_.front().frequency_hz / own[first].frequency_hz)};
  }

  /// One peak can be any mode. Each likely pairing is fitted. Of those that match the modes, the
  /// lines between the peaks choose, and any that they cannot rule out is another solution.
  GREYFIT_LAZY void choose_pairing() {
    constexpr double ruled_out = 2;  // Times the least misfit of the responses.
    std::vector<PairedBeam> solved;
    for (const Pairing& pairing : first_pairings()) {
      PairedBeam trial = best_;
      trial.solve(pairing, options_.first_mode == 0);
      if (std::ranges::none_of(solved, [&](const PairedBeam& other) {
            return other.pairing.pairs == trial.pairing.pairs;
          })) {
        solved.push_back(std::move(trial));
      }
    }
    require(!solved.empty(), "no mode of the beam is near a measured one; check its units");
    const Index most = std::ranges::max_element(solved, {}, &PairedBeam::count)->count();
    std::erase_if(solved, [&](const PairedBeam& one) { return one.count() < most; });
    const auto chi_squared = [](const PairedBeam& one) { return one.misfit().second; };
    const double least = chi_squared(*std::ranges::min_element(solved, {}, chi_squared));
    // A sound beam may miss by ten times the assumed error, so only a far worse match is no rival.
    std::erase_if(solved, [&](const PairedBeam& one) {
      return chi_squared(one) > 4 * least + 10 * decisive;
    });
    Eigen::VectorXd misfits = Eigen::VectorXd::Ones(std::ssize(solved));
    for (Index n = 0; n < misfits.size() && misfits.size() > 1; ++n) {
      const PairedBeam& one = solved[n];
      const ModeMatch match = one.match();
      misfits[n] = responses_.empty()
                       ? std::sqrt(chi_squared(one) + decisive / 3)
                       : line_misfit(responses_, one.damped_beam(one.values),
                                     match.scale(match.modes_at(one.values)), options_.load);
    }
    Index chosen = 0;
    misfits.minCoeff(&chosen);
    best_ = solved[chosen];
    std::string numbers;
    for (Index n = 0; n < misfits.size(); ++n) {
      if (n != chosen && misfits[n] < ruled_out * misfits[chosen]) {
        other_solutions_.push_back(solved[n].values);
        numbers += concat(" or ", solved[n].pairing.pairs.front().second + 1);
      }
    }
    if (!numbers.empty()) {
      const auto [measured, number] = best_.pairing.pairs.front();
      findings_.add(
          beam_finding::second_solution,
          concat("the data do not say which mode is which: the one at ",
                 rounded(modes_[measured].frequency_hz, 5), " Hz pairs with mode ", number + 1,
                 numbers),
          "give the first mode's number, narrow the parameters' bounds, or measure more modes");
    }
  }

  GREYFIT_LAZY void refine_mesh() {
    const Beam beam = best_.model.beam(best_.values);
    const Beam finer = refined_for(beam, best_.highest_mode());
    if (finer.elements() == beam.elements()) {
      return;
    }
    best_.model = BeamModel(
        best_.parameters(), [coarse = best_.model, finer](std::span<const double> values) {
          Beam made = coarse.beam(as_vector(values));
          for (std::size_t i = 0; i < std::min(made.segments.size(), finer.segments.size()); ++i) {
            made.segments[i].elements = finer.segments[i].elements;
          }
          return made;
        });
    best_.refit();
    findings_.add(beam_finding::mesh_refined,
                  concat(beam.elements(), " elements are too few for mode ", best_.highest_mode(),
                         ", so ", finer.elements(), " are used"));
  }

  /// A rival that explains most of the misfit of the frequencies joins the parameters. Any other
  /// leaves the shift that it could still cause.
  GREYFIT_LAZY void challenge_supports() {
    constexpr double left_over = 0.1;  // Of chi-squared; a mass or shear can mimic the rest.
    shifts_ = Eigen::VectorXd::Zero(best_.values.size());
    const auto [frequencies, all] = best_.misfit();
    std::optional<PairedBeam> repaired;
    const SupportRival* cause = nullptr;
    for (const SupportRival& rival : support_rivals) {
      Beam probe = best_.model.beam(best_.values);
      if (!apply_rival(rival, probe, rival.usual) ||
          free_indices(best_.model.parameters()).empty() ||
          std::ranges::count(best_.model.parameters(), rival.name, &Parameter::name) > 0) {
        continue;
      }
      PairedBeam trial(with_rival(best_.model, best_.parameters(), rival), evidence_);
      trial.pairing = best_.pairing;
      trial.refit();
      const ParameterEstimate own = trial.estimate.parameters.back();
      const auto [trial_frequencies, trial_all] = trial.misfit();
      // With a frequency for each parameter, any rival would match them.
      const bool tested = best_.count() + std::ssize(evidence_.roles.places) >
                          std::ssize(free_indices(trial.model.parameters()));
      if (tested && all - trial_all > decisive && trial_frequencies < left_over * frequencies + 1 &&
          (!repaired || trial_all < repaired->misfit().second)) {
        repaired = trial;
        cause = &rival;
      }
      std::vector<Parameter> held = trial.parameters();
      held.back().fixed = true;
      held.back().value =
          std::min(own.value + (own.sd < rival.usual ? own.sd : rival.usual), held.back().upper);
      const Eigen::VectorXd moved = LeastSquares{.tolerance = beam_fit_tolerance}
                                        .estimate(trial.match().problem(held))
                                        .values();
      shifts_ = shifts_.cwiseMax((moved.head(shifts_.size()) - best_.values).cwiseAbs());
    }
    if (repaired) {
      best_ = std::move(*repaired);
      shifts_.resize(0);
      findings_.add(beam_finding::soft_support,
                    concat(cause->meaning, ", so that parameter is fitted too"));
    }
  }

  /// The sds of a match are assumed, so they are widened to the misfit.
  GREYFIT_LAZY void widen_to_misfit() {
    const double widening = std::max(
        {1.0, best_.shape_variance(), best_.misfit().first / static_cast<double>(best_.count())});
    Estimate& fit = best_.estimate;
    fit.covariance *= widening;
    for (ParameterEstimate& parameter : fit.parameters) {
      parameter.sd *= std::sqrt(widening);
    }
    std::erase_if(fit.warnings, [](const Warning& one) { return one.code == "poor_fit"; });
    fit.method = "beam update by modes";
    Findings().judge(fit, "the beam has the measured modes");  // Its doubts rested on those sds.
  }

  /// They have no value for the parameter of a soft support, which is added after the pairing.
  GREYFIT_LAZY void list_other_solutions() {
    Eigen::MatrixXd& rows = result_.other_solutions;
    rows.setConstant(std::ssize(other_solutions_),
                     other_solutions_.empty() ? 0 : std::ssize(result_.parameters), missing);
    for (Index row = 0; const Eigen::VectorXd& values : other_solutions_) {
      rows.row(row++).head(values.size()) = values;
    }
  }

  GREYFIT_LAZY void describe() {
    static_cast<Estimate&>(result_) = best_.estimate;
    result_.scale = best_.scale;
    result_.beam = best_.damped_beam(best_.values);
    const std::vector<Mode> modes =
        modes_as_measured(result_.beam, options_.load, best_.highest_mode());
    result_.pairs.clear();
    for (const auto& [measured, number] : best_.pairing.pairs) {
      const Mode& mode = modes[number];
      result_.pairs.push_back(
          {measured, number + 1, mode.frequency_hz, mode.damping_ratio, mode.shape.real()});
      if (evidence_.has_shapes()) {
        result_.pairs.back().mac =
            mac(Eigen::VectorXcd(real_shape(modes_[measured].shape)), mode.shape);
      }
    }
    result_.frac.resize(std::ssize(responses_));
    const std::vector<Eigen::VectorXcd> predicted =
        predicted_lines(responses_, result_.beam, options_.load);
    for (Index k = 0; k < result_.frac.size(); ++k) {
      result_.frac[k] = frac(responses_[k].values, predicted[k]);
    }
  }

  /// A fit of the responses finds the way only if the peaks already overlap. It helps if it leaves
  /// the peaks where they were measured, and the responses no less alike.
  GREYFIT_LAZY void try_responses() {
    constexpr double overlapping = 0.5;
    constexpr double negligible = 0.005;
    constexpr Index most_iterations = 60;
    const double likeness = result_.frac.mean();
    if (likeness < overlapping) {
      return;
    }
    const PairedBeam before = best_;
    const BeamModel damped(best_.parameters(), [&before](std::span<const double> values) {
      return before.damped_beam(as_vector(values));
    });
    Problem problem{damped, some_lines(responses_, best_.scale, options_.load)};
    problem.set_residual(Residual::log_ratio);
    const double allowed = std::max(worst_frequency(result_), 2 * frequency_match);
    // A robust loss, because a record also shows modes that a plane beam does not have.
    best_.adopt(LeastSquares{.tolerance = beam_fit_tolerance,
                             .max_iterations = most_iterations,
                             .loss = {Loss::Kind::soft_l1}}
                    .estimate(problem));
    best_.estimate.method = "beam update by modes, then responses";
    describe();
    result_.fitted_responses = result_.verdict != Verdict::unreliable &&
                               worst_frequency(result_) <= allowed &&
                               result_.frac.mean() >= likeness - negligible;
    if (!result_.fitted_responses) {
      best_ = before;
      describe();
    }
  }

  GREYFIT_LAZY void judge() {
    result_.status = monitor_.cancelled() ? Status::cancelled : result_.status;
    if (result_.status != Status::converged) {
      findings_.add(beam_finding::unlike, "the update did not converge",
                    "start nearer, or free fewer parameters");
    }
    find_in_beam_parameters(result_, findings_);
    if (!known_unit_ && !is_determined(result_)) {
      findings_.add(common_finding::undetermined,
                    "the responses are in " + responses_.front().unit +
                        ", so their size cannot set the parameters",
                    "convert them to a motion over a force, or give the sensors a gain");
    }
    find_in_beam_match(result_, best_, findings_);
    findings_.amend(result_);
    for (Index i = 0; i < shifts_.size() && result_.verdict != Verdict::good; ++i) {
      result_.covariance(i, i) += shifts_[i] * shifts_[i];
      result_.parameters[i].sd = std::hypot(result_.parameters[i].sd, shifts_[i]);
    }
  }

  const BeamUpdate& options_;
  std::vector<MeasuredFrf> responses_;
  std::vector<Mode> modes_;
  BeamEvidence evidence_;
  Monitor monitor_;
  PairedBeam best_;
  Eigen::VectorXd shifts_;  ///< By how much a support that is not ideal could move each parameter.
  std::vector<Eigen::VectorXd> other_solutions_;  ///< The values under other pairings.
  Findings findings_;
  bool known_unit_ = true;  ///< See has_known_scale().
  UpdatedBeam result_;
};

}  // namespace detail

GREYFIT_LAZY UpdatedBeam BeamUpdate::estimate(const BeamModel& model,
                                              std::vector<MeasuredFrf> responses) const {
  return estimate_test(model, {.responses = std::move(responses)});
}

GREYFIT_LAZY UpdatedBeam BeamUpdate::estimate_test(const BeamModel& model,
                                                   const ModalTest& test) const {
  const Beam beam = model.beam(detail::values_of(model.parameters()));
  static_cast<void>(natural_modes(beam, 1, load));
  ModalEstimate measured = modal.estimate_test(test);
  std::vector<MeasuredFrf> responses;
  if (measured.driven && !measured.modes.empty()) {
    detail::place_responses(beam, model.outputs(), load, measured);
    responses = detail::lines_for_beam(measured);
  }
  return detail::BeamUpdater(*this, model, std::move(measured), std::move(responses)).run();
}

GREYFIT_LAZY UpdatedBeam BeamUpdate::estimate_frequencies(const BeamModel& model,
                                                          std::vector<double> frequency_hz) const {
  detail::require(!frequency_hz.empty() && std::ssize(frequency_hz) <= detail::most_paired_modes,
                  "give from 1 to ", detail::most_paired_modes, " frequencies, not ",
                  frequency_hz.size());
  for (const double hz : frequency_hz) {
    detail::require(hz > 0 && hz < infinity, "a natural frequency must be positive, not ", hz);
  }
  std::ranges::sort(frequency_hz);
  ModalEstimate measured;
  for (const double hz : frequency_hz) {
    measured.modes.push_back({.frequency_hz = hz, .frequency_sd_hz = 0});
  }
  return detail::BeamUpdater(*this, model, std::move(measured), {}).run();
}

}  // namespace greyfit
