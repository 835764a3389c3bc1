/// @file
/// What the drive fits share. Each supplies the least squares on its own rows; this
/// applies an inspection's findings before it, and makes a DriveFit of the result.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_challenge.hpp"
#include "greyfit/detail/friction/filtered_problem.hpp"
#include "greyfit/detail/friction/friction_shapes.hpp"
#include "greyfit/detail/friction/log_repairs.hpp"
#include "greyfit/detail/friction/physical_values.hpp"
#include "greyfit/detail/friction/undetermined.hpp"
#include "greyfit/detail/sampling/bounded_normal.hpp"

namespace greyfit::detail::driving {

/// A method's least squares on the free ones of these parameters.
using Solve = std::function<Estimate(const std::vector<Parameter>&, const LeastSquares&, Start)>;

/// A method's trial of the rivals on its estimate.
using Challenge = std::function<void(Estimate&, Findings&)>;

/// With the findings behind its verdict, for the steps that choose among fits.
struct JudgedFit : DriveFit {
  Findings findings{};
};

class DriveFitter {
 public:
  GREYFIT_LAZY DriveFitter(const Problem<DriveModel>& problem, const LogInspection& inspection,
                           const LeastSquares& options)
      : repairs_(inspection.repairs ? inspection.repairs : std::make_shared<const LogRepairs>()),
        problem_(repairs_->applied_to(problem)),
        own_(std::ssize(problem.model().mechanism().parameters)),
        mechanism_(problem_.model().mechanism()),
        equations_(mechanism_, problem.model().options().friction),
        inspection_(inspection),
        options_(options),
        parameters_(problem_.parameters()),
        found_(Eigen::MatrixXd::Zero(equations_.size(), equations_.size())) {
    require(problem.residual() == Residual::difference,
            "filtered forces can be compared by their difference only");
    require(inspection.offsets.size() == 0 ||
                (inspection.offsets.size() == equations_.offsets &&
                 inspection.offset_covariance.rows() == equations_.offsets),
            "the inspection is of another mechanism");
    for (const WiringFault& fault : inspection.wiring) {
      note(finding::wiring, fault.message);
    }
    apply_findings();
  }

  [[nodiscard]] const DriveEquations& equations() const { return equations_; }

  /// The problem's, with the delay and the offsets held at what the logs show.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// The problem as the inspection mended it.
  [[nodiscard]] const Problem<DriveModel>& problem() const { return problem_; }

  /// Its logs, without so many seconds around their stops; 0 keeps the stops too.
  GREYFIT_LAZY [[nodiscard]] std::vector<FilteredLog> logs(double stop_margin) const {
    std::vector<FilteredLog> all = filtered_logs(problem_.model(), problem_.experiments());
    for (FilteredLog& log : all) {
      log.leave_out_stops(stop_margin);
    }
    return all;
  }

  void note(const FindingKind& kind, std::string what) { findings_.add(kind, std::move(what)); }

  /// parameters(), started from an estimate.
  [[nodiscard]] std::vector<Parameter> started_from(const Estimate& estimate) const {
    std::vector<Parameter> parameters = parameters_;
    for (Index k = 0; k < equations_.size(); ++k) {
      parameters[k].value = estimate.parameters[k].value;
    }
    return parameters;
  }

  /// Tries the usual rivals on the logs' rows of one parity.
  GREYFIT_LAZY void challenge_rows(Estimate& estimate, Findings& findings,
                                   std::span<const FilteredLog> logs, Parity parity) const {
    std::vector<Index> free = free_indices(parameters_);
    std::erase_if(free, [&](Index k) { return parity == Parity::even && equations_.is_odd(k); });
    DriveChallenge challenge(problem_.model(), logs, parity, free,
                             inertias_of(mechanism_, own_, logs.front()), estimate);
    if (!repairs_->loads.empty()) {
      challenge.doubt_loads(own_, inspection_.rigid,
                            load_in_words(repairs_->loads.front(), mechanism_), findings);
    }
    for (const Load& load : possible_loads(mechanism_, problem_.model().options().loads)) {
      // A second load that hides behind one which was found would be a coincidence.
      const bool shown_only = std::ranges::any_of(repairs_->loads, [&](const Load& found) {
        return found.drive == load.drive && !found.is_searched();
      });
      if (!load.is_searched() && !std::isnan(load.shapes[0])) {
        challenge.try_load(load, shown_only, findings);
      }
    }
    if (problem_.parameters().back().provisional && inspection_.delay_sd == 0) {
      challenge.try_delay(findings);
    }
    challenge.try_noise(findings);
    for (const Eigen::VectorXd& shift : repairs_->shifts) {
      widen_by(estimate, shift);
    }
  }

  /// The least squares on the logs' rows of one parity.
  GREYFIT_LAZY [[nodiscard]] Estimate fit_rows(const std::vector<Parameter>& parameters,
                                               std::span<const FilteredLog> logs, Parity parity,
                                               const LeastSquares& options, Start start) const {
    return ShapeFit(filtered_problem(problem_, parameters, logs, parity), equations_,
                    logs.front().motion(), options)
        .run(start);
  }

  GREYFIT_LAZY [[nodiscard]] LogErrors errors_of(const Estimate& estimate) const {
    constexpr double usual_margin = 0.5;  // s, around stops.
    const Eigen::VectorXd values = estimate.values();
    Eigen::MatrixXd forces;
    Eigen::MatrixXd errors;
    Eigen::MatrixXd present;
    Eigen::MatrixXd moving;
    for (const FilteredLog& log : logs(usual_margin)) {
      const FilteredLog::Forces own = log.forces(parameters_.back().value);
      append_rows(forces, own.values);
      append_rows(errors, filtered_forces(equations_, log, as_span(values)) - own.values);
      append_rows(present, own.weights);
      append_rows(moving, own.weights.cwiseProduct(log.kept()));
    }
    LogErrors result{.whole = rms_where(errors, present)};
    for (Index drive = 0; drive < equations_.drives; ++drive) {
      const double error =
          predicts_ ? rms_where(errors.col(drive), moving.col(drive)) : estimate.rmse;
      result.share =
          std::max(result.share, error / spread_where(forces.col(drive), present.col(drive)));
    }
    result.whole = predicts_ ? result.whole : missing;
    return result;
  }

  /// A quick fit with the shapes held, for the values and the rmse alone.
  [[nodiscard]] Estimate refit(std::vector<Parameter> parameters, const Solve& solve) const {
    for (Index k = equations_.first_shape(); k < equations_.first_offset(); ++k) {
      parameters[k].fixed = true;
    }
    return solve(parameters,
                 {.tolerance = options_.tolerance,
                  .loss = options_.loss,
                  .check_residuals = false,
                  .noise_per_experiment = options_.noise_per_experiment},
                 Start::given);
  }

  /// For a method that leaves the friction out, and so predicts no forces.
  void fit_inertia_only() { predicts_ = false; }

  /// Completes `first`, which `solve` gave for parameters() on these logs.
  GREYFIT_LAZY [[nodiscard]] JudgedFit finish(Estimate first, const Solve& solve,
                                              std::span<const FilteredLog> logs,
                                              const Challenge& challenge) {
    JudgedFit fit{{.estimate = std::move(first)}};
    Estimate& estimate = fit.estimate;
    if (estimate.status != Status::cancelled) {
      undetermined_.base = reduce(estimate, solve, logs);
      add_found_values(estimate, solve);
      const std::string faults = make_physical(estimate, solve);
      if (inspection_.wiring.empty()) {
        Estimate tried = estimate;
        Findings more;
        challenge(tried, more);
        // A load that hides in the mass can make it negative.
        if (give_up_hidden(tried, more, logs.front()) || faults.empty()) {
          estimate = std::move(tried);
          findings_.add(more);
        }
      }
      if (!faults.empty() && !findings_.has(finding::hidden_load)) {
        note(finding::unphysical, "no real mechanism fits these logs: " + faults);
      }
      undetermined_.give_up_one_way(estimate, problem_, logs, findings_);
      for (Index k = 0; k < equations_.size(); ++k) {
        estimate.parameters[k].sd = std::sqrt(estimate.covariance(k, k));
      }
      undetermined_.list_base_parameters(fit);
    }
    const LogErrors errors = errors_of(estimate);
    fit.rmse_whole = errors.whole;
    check_fit(estimate, errors);
    present_loads(fit, repairs_->loads, mechanism_, own_, findings_);
    note_logs(estimate, logs);
    undetermined_.note_base_parameters(fit, findings_);
    findings_.judge(estimate, "the model explains the forces down to the noise");
    fit.findings = findings_;
    return fit;
  }

 private:
  void apply_findings() {
    if (Parameter& delay = parameters_.back(); is_open(delay)) {
      delay = {.name = delay.name, .unit = delay.unit, .value = inspection_.delay, .fixed = true};
      found_(equations_.delay(), equations_.delay()) = std::pow(inspection_.delay_sd, 2);
    }
    const Index first = equations_.first_offset();
    const auto open = [&](Index drive) {
      return parameters_[first + drive].fixed && parameters_[first + drive].provisional;
    };
    for (Index i = 0; i < inspection_.offsets.size(); ++i) {
      if (Parameter& offset = parameters_[first + i]; open(i)) {
        offset.value = std::clamp(inspection_.offsets[i], offset.lower, offset.upper);
        for (Index j = 0; j < inspection_.offsets.size(); ++j) {
          found_(first + i, first + j) = open(j) ? inspection_.offset_covariance(i, j) : 0;
        }
      }
    }
  }

  /// If rigid parameters are redundant, holds all but one of each combination and fits again, so
  /// that the one gets the combination's error bar. Returns the combinations, or none.
  GREYFIT_LAZY [[nodiscard]] BaseParameters reduce(Estimate& estimate, const Solve& solve,
                                                   std::span<const FilteredLog> logs) {
    std::vector<Parameter> rigid = started_from(estimate);
    bool undetermined = false;
    for (Index k = 0; k < equations_.size(); ++k) {
      rigid[k].fixed |= k >= equations_.rigid;
      undetermined = undetermined || (!rigid[k].fixed && std::isinf(estimate.parameters[k].sd));
    }
    if (!undetermined) {
      return {};
    }
    BaseParameters base = base_parameters(filtered_problem(problem_, rigid, logs, Parity::whole));
    if (base.names.size() == free_indices(rigid).size()) {
      return {};  // They are confounded with the friction, not with one another.
    }
    for (Index k = 0; k < equations_.rigid; ++k) {
      if (!rigid[k].fixed && std::ranges::count(base.names, rigid[k].name) == 0) {
        parameters_[k].fixed = true;
        undetermined_.redundant.push_back(k);
        estimate.parameters[k].value = parameters_[k].value;  // The fit's may be any size.
      }
    }
    LeastSquares once = options_;
    once.starts = 1;
    Estimate reduced = solve(started_from(estimate), once, Start::given);
    reduced.iterations += estimate.iterations;
    estimate = std::move(reduced);
    return base;
  }

  /// The delay and the offsets were held in the fit, but are estimates. Their errors reach the
  /// other parameters as a refit at one sd along each of their principal axes shows.
  GREYFIT_LAZY void add_found_values(Estimate& estimate, const Solve& solve) const {
    const Eigen::MatrixXd finite = found_.array().isFinite().select(found_, 0.0);
    if (!finite.isZero(0)) {
      const std::vector<Parameter> centre = started_from(estimate);
      const Eigen::VectorXd unmoved = refit(centre, solve).values();
      const Index first = equations_.first_offset();
      const Index count = equations_.size() - first;
      const Eigen::MatrixXd axes = covariance_root(finite.bottomRightCorner(count, count));
      for (Index axis = 0; axis < count; ++axis) {
        std::vector<Parameter> moved = centre;
        for (Index k = 0; k < count; ++k) {
          if (Parameter& held = moved[first + k]; axes(k, axis) != 0) {
            held = {held.name, held.unit, held.value + axes(k, axis), -infinity, infinity, true};
          }
        }
        if (!axes.col(axis).isZero(0)) {
          const Eigen::VectorXd change = refit(moved, solve).values() - unmoved;
          estimate.covariance += change * change.transpose();
        }
      }
    }
    for (Index k = 0; k < equations_.size(); ++k) {
      ParameterEstimate& parameter = estimate.parameters[k];
      estimate.covariance(k, k) += std::isinf(found_(k, k)) ? infinity : 0;
      parameter.fixed = parameter.fixed && found_(k, k) == 0;
    }
  }

  /// The error bars of a wrong friction law are too tight, so the logs contradict physics only if
  /// the nearest real mechanism is both many sds away and a clearly worse fit. The estimate then
  /// stays as it is, and its faults are returned.
  GREYFIT_LAZY [[nodiscard]] std::string make_physical(Estimate& estimate, const Solve& solve) {
    constexpr double many_sds = 5;
    constexpr double clearly_worse = 1.1;  // Times the rmse.
    constexpr double unmoved = 0.05;       // Sds; the real values are then just another split.
    const PhysicalValues nearest =
        PhysicalProjection(mechanism_, std::span(parameters_).first(equations_.rigid), estimate,
                           undetermined_.unseen_directions(estimate, equations_.rigid))
            .nearest();
    if (nearest.faults.empty()) {
      return {};
    }
    std::string faults;
    for (const std::string& fault : nearest.faults) {
      faults += (faults.empty() ? "" : ", and ") + fault;
    }
    Estimate real;
    if (std::isfinite(nearest.distance)) {
      std::vector<Parameter> held = started_from(estimate);
      for (Index k = 0; k < equations_.rigid; ++k) {
        held[k].fixed |= nearest.values[k] != held[k].value;
        held[k].value = std::clamp(nearest.values[k], held[k].lower, held[k].upper);
      }
      real = refit(held, solve);
    }
    if (nearest.distance > many_sds && !(real.rmse < clearly_worse * estimate.rmse)) {
      return faults;
    }
    if (nearest.distance > unmoved) {
      note(finding::made_physical,
           concat("in the free fit ", faults, "; these are the nearest real values, ",
                  rounded(nearest.distance, 2), " sd away, with an rmse of ", rounded(real.rmse, 4),
                  " against ", rounded(estimate.rmse, 4)));
    }
    for (Index k = 0; k < equations_.size(); ++k) {
      estimate.parameters[k].value = real.parameters[k].value;
    }
    estimate.rmse = real.rmse;
    estimate.log_likelihood = real.log_likelihood;
    return {};
  }

  /// Gives up an inertia that is barely told from a load, if it cannot be told from 0 either or, at
  /// one frequency, if it may be further off than `approximate` allows.
  GREYFIT_LAZY bool give_up_hidden(Estimate& estimate, Findings& findings,
                                   const FilteredLog& log) const {
    const double useless = repairs_->narrow ? 0.1 : 1.0 / 3;  // Of the value.
    for (const std::string& name : inertias_of(mechanism_, own_, log)) {
      const Index k = estimate.index_of(name);
      if (findings.has(finding::narrow_band) && !estimate.parameters[k].fixed &&
          !(std::sqrt(estimate.covariance(k, k)) < useless * std::abs(estimate[name].value))) {
        findings.add(finding::hidden_load,
                     concat("the motion cannot tell '", name,
                            "' from a spring or a weight, as at a single frequency; the value "
                            "shown is only one of those that fit"));
        estimate.covariance(k, k) = infinity;
      }
    }
    return findings.has(finding::hidden_load);
  }

  GREYFIT_LAZY void check_fit(const Estimate& estimate, const LogErrors& errors) {
    check_residuals(estimate, errors, inspection_.noise, findings_);
    if (findings_.has(finding::misfit)) {
      check_bias(estimate, mechanism_, inspection_, findings_);
    }
    check_values(estimate, mechanism_, equations_, own_, undetermined_.explained, findings_);
    if (!options_.check_residuals) {
      note(common_finding::untested, "the residuals were not tested for a pattern");
    }
  }

  GREYFIT_LAZY void note_logs(Estimate& estimate, std::span<const FilteredLog> logs) {
    findings_.add(repairs_->findings);
    const Index first = equations_.first_offset();
    if (found_(equations_.delay(), equations_.delay()) > 0 && problem_.parameters().back().fixed) {
      note(finding::delay,
           concat("the forces are logged ", rounded(1e3 * std::abs(inspection_.delay), 3), " ms ",
                  inspection_.delay > 0 ? "late" : "early",
                  "; the fit and its error bars allow for that"));
    }
    if (!found_.block(first, first, equations_.offsets, equations_.offsets).isZero(0)) {
      note(finding::offsets,
           concat("the forces have offsets of ", rounded(inspection_.offsets.minCoeff(), 2), " to ",
                  rounded(inspection_.offsets.maxCoeff(), 2), " ", parameters_[first].unit,
                  "; their common part competes with the weight, which widens the "
                  "error bars; zero the sensors, or fix a mass that you know"));
    }
    Index gaps = 0;
    for (const FilteredLog& log : logs) {
      gaps += log.gaps();
      const std::vector<Warning>& mended = log.motion().warnings;
      estimate.warnings.insert(estimate.warnings.end(), mended.begin(), mended.end());
    }
    if (gaps > 0) {
      note(finding::gaps, concat(gaps,
                                 " forces are missing; short gaps were bridged before "
                                 "filtering, and rows near long ones were left out"));
    }
  }

  std::shared_ptr<const LogRepairs> repairs_;
  Problem<DriveModel> problem_;
  Index own_;  ///< The parameters of the user's mechanism; the loads' follow them.
  const Mechanism& mechanism_;
  DriveEquations equations_;
  const LogInspection& inspection_;
  const LeastSquares& options_;
  std::vector<Parameter> parameters_;
  Eigen::MatrixXd found_;  ///< The covariance of the values that the inspection found.
  Undetermined undetermined_;
  Findings findings_;
  bool predicts_ = true;
};

}  // namespace greyfit::detail::driving
