/// @file
/// The bodies of stewart/comparison.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/friction/drive_findings.hpp"
#include "greyfit/detail/friction/drive_log.hpp"
#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/stewart/comparison.hpp"
#include "greyfit/stewart/excitation.hpp"

namespace greyfit {
namespace detail {

class MethodComparison {
 public:
  using Result = StewartComparison::Result;

  MethodComparison(const Problem<DriveModel>& problem, const std::vector<Experiment>& held_out,
                   const StewartComparisonOptions& options)
      : problem_(problem), held_out_(held_out), options_(options) {}

  GREYFIT_LAZY [[nodiscard]] StewartComparison run() && {
    survey_logs();
    choose_methods();
    study_.inspection = inspect_logs(problem_with(FrictionLaw::coulomb_viscous));
    check_held_out_wiring();
    std::vector<Result>& results = study_.results;
    const Index last = std::ssize(results) - 1;
    auto fits = parallel_map(options_.executor, last + 1, [&](Index position) {
      const DriveFit one = fit(results[last - position]);  // The slowest start first.
      return std::tuple(one.estimate, one.rmse_whole, one.base_parameters);
    });
    for (Index k = 0; k <= last; ++k) {
      DriveFit& one = results[k].fit;
      std::tie(one.estimate, one.rmse_whole, one.base_parameters) = std::move(fits[last - k]);
      score(results[k]);
    }
    recommend();
    return std::move(study_);
  }

 private:
  [[nodiscard]] static bool needs_symmetry(StewartMethod method) {
    return method != StewartMethod::tm && method != StewartMethod::joint;
  }

  [[nodiscard]] FrictionLaw law_of(StewartMethod method) const {
    if (method == StewartMethod::joint) {
      return problem_.model().options().friction;
    }
    if (method == StewartMethod::sm_non) {
      return FrictionLaw::presliding;
    }
    return method == StewartMethod::sm_gated ? FrictionLaw::none : FrictionLaw::coulomb_viscous;
  }

  GREYFIT_LAZY [[nodiscard]] Problem<DriveModel> problem_with(FrictionLaw law) const {
    Problem<DriveModel> problem = with_friction(problem_, law);
    for (const auto& [name, value] : options_.fixed) {
      if (!find_all(problem.parameters(), name).empty()) {
        problem.fix(name, value);
      }
    }
    return problem;
  }

  GREYFIT_LAZY void survey_logs() {
    std::vector<std::shared_ptr<const driving::DriveLog>> logs;
    double top_speed = 0;
    for (const auto* group : {&problem_.experiments(), &held_out_}) {
      for (const Experiment& raw : *group) {
        const DriveMotion& motion =
            logs.emplace_back(driving::processed(problem_.model(), raw))->motion();
        const double speed = motion.velocity.cwiseAbs().maxCoeff();
        require(speed > 0, logs.back()->label(), " shows no motion above its noise");
        study_.logs.push_back({motion.filters, find_symmetry(motion), speed});
        top_speed = std::max(top_speed, speed);
      }
    }
    for (Index i = 0; i < std::ssize(logs); ++i) {
      study_.logs[i].speed_span = speed_span(logs[i]->motion().velocity, top_speed);
      const Symmetry& symmetry = study_.logs[i].symmetry;
      if (i < problem_.experiment_count() && symmetry.usable() && !symmetry.good()) {
        study_.warnings.push_back(
            {"poor_symmetry",
             concat("the velocities in ", logs[i]->label(), " differ from their mirror image by ",
                    rounded(100 * symmetry.mismatch, 2),
                    "%; the symmetric methods need under 2%")});
      }
    }
  }

  /// A method that was asked for by name is never dropped: it fails with its own message.
  GREYFIT_LAZY void choose_methods() {
    bool symmetric = true;
    for (Index i = 0; i < problem_.experiment_count(); ++i) {
      if (options_.methods.empty() && options_.mirrors.empty() &&
          !study_.logs[i].symmetry.usable()) {
        study_.warnings.push_back(
            {"not_symmetric", label_of(problem_.experiments()[i], i) +
                                  " does not retrace its path, so sm, sm_gated and sm_non were "
                                  "left out"});
        symmetric = false;
      }
    }
    for (const StewartMethod method : stewart_methods) {
      if (options_.methods.empty() ? symmetric || !needs_symmetry(method)
                                   : std::ranges::count(options_.methods, method) > 0) {
        study_.results.push_back({method, law_of(method)});
      }
    }
    for (const auto& entry : options_.fixed) {
      const auto has_it = [&](const Result& result) {
        return !find_all(problem_.model().with_friction(result.friction).parameters(), entry.first)
                    .empty();
      };
      require(std::ranges::any_of(study_.results, has_it), "none of the methods has a parameter '",
              entry.first, "' to fix");
    }
    require(std::isnan(options_.gate) ||
                std::ranges::count(study_.results, StewartMethod::sm_gated, &Result::method) > 0,
            "a gate is for sm_gated, which is not among the methods");
    require(options_.mirrors.empty() ||
                std::ranges::any_of(study_.results, needs_symmetry, &Result::method),
            "mirror instants are for the symmetric methods, and none is among the methods");
  }

  /// A fault in these alone spoils the scores, and not the fits.
  GREYFIT_LAZY void check_held_out_wiring() {
    for (const WiringFault& fault : study_.inspection.wiring) {
      study_.warnings.push_back({"wiring", fault.message});
    }
    if (!held_out_.empty() && study_.inspection.wiring.empty()) {
      for (const WiringFault& fault : check_wiring(problem_.model(), held_out_)) {
        study_.warnings.push_back({"wiring", "in the held-out logs, " + fault.message});
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] DriveFit fit(const Result& result) const {
    const Problem<DriveModel> problem = problem_with(result.friction);
    const double margin = options_.stop_margin.value_or(JointFit{}.stop_margin);
    if (needs_symmetry(result.method)) {
      return SymmetricFit{.gate = result.method == StewartMethod::sm_gated ? options_.gate : 0,
                          .mirrors = options_.mirrors,
                          .stop_margin = margin}
          .identify(problem, study_.inspection);
    }
    return JointFit{.stop_margin = margin, .fit_stops_if_needed = !options_.stop_margin}.identify(
        problem, study_.inspection);
  }

  GREYFIT_LAZY void score(Result& result) const {
    const DriveModel model = problem_.model().with_friction(result.friction);
    std::vector<Score> all;
    for (const Experiment& log : held_out_.empty() ? problem_.experiments() : held_out_) {
      const ForceError error = result.method == StewartMethod::sm_gated
                                   ? ForceError{}
                                   : force_error(model, result.fit.estimate, log, options_.scoring);
      all.push_back(error.all);
      result.moving.push_back(error.moving);
    }
    result.rmse = pooled(all).rmse;
    result.rmse_moving = pooled(result.moving).rmse;
    if (!held_out_.empty()) {
      result.fit.estimate.validation = std::move(all);
    }
  }

  [[nodiscard]] static bool unreliable(const Result& result) {
    return result.fit.estimate.verdict == Verdict::unreliable;
  }

  [[nodiscard]] static bool doubtful(const Result& result) {
    return unreliable(result) ||
           result.fit.estimate.has_warning(driving::finding::poor_symmetry.code);
  }

  void recommend() {
    const std::vector<Result>& results = study_.results;
    const auto best = std::ranges::min_element(results, {}, [](const Result& result) {
      const bool scored = !std::isnan(result.rmse);
      return std::tuple(unreliable(result), !scored, doubtful(result), scored ? result.rmse : 0);
    });
    const std::string name(to_string(best->method));
    study_.verdict = best->fit.estimate.verdict;
    study_.reason = best->fit.estimate.reason;
    if (unreliable(*best)) {
      study_.advice = "No method can be recommended: " + best->fit.estimate.advice + ".";
      return;
    }
    study_.best = study_.best_inertia = best - results.begin();
    if (std::isnan(best->rmse)) {
      study_.advice =
          name + " gives the inertia alone; to predict forces, a sound joint fit is needed.";
      return;
    }
    study_.advice =
        concat("To predict forces, use ", name, ": its error of ", rounded(best->rmse, 3),
               " N on the ", held_out_.empty() ? "fitted" : "held-out", " logs is the least",
               doubtful(*best) ? ", but see its warnings." : " of the sound fits run.");
    const auto gated = std::ranges::find(results, StewartMethod::sm_gated, &Result::method);
    if (gated != results.end() && !doubtful(*gated)) {
      study_.best_inertia = gated - results.begin();
      study_.advice +=
          " For the inertial parameters, use sm_gated: the logs are symmetric, and it needs no "
          "friction model.";
    } else if (gated != results.end() &&
               gated->fit.estimate.has_warning(driving::finding::poor_symmetry.code)) {
      study_.advice += " The logs are not symmetric enough to trust the symmetric methods.";
    }
    if (held_out_.empty()) {
      study_.advice += " Check it on another run.";
    }
  }

  const Problem<DriveModel>& problem_;
  const std::vector<Experiment>& held_out_;
  const StewartComparisonOptions& options_;
  StewartComparison study_;
};

}  // namespace detail

GREYFIT_INLINE std::string_view to_string(StewartMethod method) {
  constexpr std::array names{"tm", "sm", "sm_gated", "sm_non", "joint"};
  return names.at(static_cast<std::size_t>(method));
}

GREYFIT_LAZY StewartComparison compare_stewart_methods(const Problem<DriveModel>& problem,
                                                       const std::vector<Experiment>& held_out,
                                                       const StewartComparisonOptions& options) {
  return detail::MethodComparison(problem, held_out, options).run();
}

}  // namespace greyfit
