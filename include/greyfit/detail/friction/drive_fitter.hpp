/// @file
/// What JointFit and SymmetricFit share. Each supplies the least squares on its own rows; this
/// applies an inspection's findings before it, and makes a DriveFit of the result.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_verdict.hpp"
#include "greyfit/detail/friction/filtered_problem.hpp"
#include "greyfit/detail/friction/friction_shapes.hpp"
#include "greyfit/detail/friction/physical_values.hpp"
#include "greyfit/estimate/base_parameters.hpp"

namespace greyfit::detail::driving {

/// A method's least squares on the free ones of these parameters.
using Solve = std::function<Estimate(const std::vector<Parameter>&, const LeastSquares&, Start)>;

class DriveFitter {
 public:
  DriveFitter(const Problem<DriveModel>& problem, const LogInspection& inspection,
              const LeastSquares& options)
      : problem_(problem),
        mechanism_(problem.model().mechanism()),
        equations_(mechanism_, problem.model().options().friction),
        inspection_(inspection),
        options_(options),
        parameters_(problem.parameters()),
        found_(Eigen::MatrixXd::Zero(equations_.size(), equations_.size())) {
    require(problem.residual() == Residual::difference,
            "filtered forces can be compared by their difference only");
    require(inspection.offsets.size() == 0 ||
                (inspection.offsets.size() == equations_.offsets &&
                 inspection.offset_covariance.rows() == equations_.offsets),
            "the inspection is of another mechanism");
    apply_findings();
  }

  [[nodiscard]] const DriveEquations& equations() const { return equations_; }

  /// The problem's, with the delay and the offsets held at what the logs show.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// The least squares on the logs' rows of one parity.
  [[nodiscard]] Estimate fit_rows(const std::vector<Parameter>& parameters,
                                  std::span<const FilteredLog> logs, Parity parity,
                                  const LeastSquares& options, Start start) const {
    return ShapeFit(filtered_problem(problem_, parameters, logs, parity), equations_,
                    logs.front().motion(), options)
        .run(start);
  }

  [[nodiscard]] LogErrors errors_of(const Estimate& estimate) const {
    constexpr double usual_margin = 0.5;  // s, around stops.
    const Eigen::VectorXd values = estimate.values();
    Eigen::MatrixXd forces;
    Eigen::MatrixXd errors;
    Eigen::MatrixXd present;
    Eigen::MatrixXd moving;
    for (const Experiment& raw : problem_.experiments()) {
      FilteredLog log(problem_.model(), raw);
      log.leave_out_stops(usual_margin);
      const FilteredLog::Forces own = log.forces(parameters_.back().value);
      const Index count = own.values.rows();
      Eigen::MatrixXd predicted = own.values;
      FilteredModel({}, equations_, {&log, 1}, Parity::whole)
          .predict(as_span(values), {Eigen::VectorXd(count), Eigen::MatrixXd::Zero(count, 1)},
                   predicted);
      append_rows(forces, own.values);
      append_rows(errors, predicted - own.values);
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

  /// A quick fit from an estimate with its shapes held, for the values and the rmse alone.
  [[nodiscard]] Estimate refit(const Estimate& estimate, const Solve& solve) const {
    return refit(started_from(estimate), solve);
  }

  /// For a method that leaves the friction out, and so predicts no forces.
  void fit_inertia_only() { predicts_ = false; }

  /// Completes `first`, which `solve` gave for parameters() on these logs. `notes` are the method's
  /// own warnings.
  [[nodiscard]] DriveFit finish(Estimate first, const Solve& solve,
                                std::span<const FilteredLog> logs, std::vector<Warning> notes) {
    DriveFit fit{.estimate = std::move(first)};
    Estimate& estimate = fit.estimate;
    if (estimate.status != Status::cancelled) {
      const BaseParameters base = reduce(estimate, solve, logs);
      add_found_values(estimate, solve);
      list_base_parameters(fit, base);
      make_physical(estimate, solve);
      const Eigen::VectorXd values = estimate.values();
      for (Index k = 0; k < std::ssize(fit.base_parameters); ++k) {
        fit.base_parameters[k].value = base.combinations.row(k).dot(values);
      }
    }
    const LogErrors errors = errors_of(estimate);
    fit.rmse_whole = errors.whole;
    note_findings(notes);
    note_results(notes, fit, logs);
    estimate.warnings.insert(estimate.warnings.begin(), notes.begin(), notes.end());
    judge_drive_fit(fit, mechanism_, equations_, inspection_, errors);
    if (!options_.check_residuals) {
      estimate.doubt(Verdict::approximate, "the residuals were not tested for a pattern",
                     "set check_residuals");
    }
    return fit;
  }

 private:
  void apply_findings() {
    if (Parameter& delay = parameters_.back(); !delay.fixed || delay.provisional) {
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

  /// parameters(), started from an estimate.
  [[nodiscard]] std::vector<Parameter> started_from(const Estimate& estimate) const {
    std::vector<Parameter> parameters = parameters_;
    for (Index k = 0; k < equations_.size(); ++k) {
      parameters[k].value = estimate.parameters[k].value;
    }
    return parameters;
  }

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

  /// If rigid parameters are redundant, holds all but one of each combination and fits again, so
  /// that the one gets the combination's error bar. Returns the combinations, or none.
  [[nodiscard]] BaseParameters reduce(Estimate& estimate, const Solve& solve,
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
        redundant_.push_back(k);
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
  void add_found_values(Estimate& estimate, const Solve& solve) const {
    const Eigen::MatrixXd finite = found_.array().isFinite().select(found_, 0.0);
    if (!finite.isZero(0)) {
      const std::vector<Parameter> centre = started_from(estimate);
      const Eigen::VectorXd unmoved = refit(centre, solve).values();
      const Index first = equations_.first_offset();
      const Index count = equations_.size() - first;
      const Eigen::MatrixXd axes = root_of(finite.bottomRightCorner(count, count));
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
      parameter.sd = std::sqrt(estimate.covariance(k, k));
    }
  }

  /// Moves each leading parameter's error bar to its combination, and undoes reduce().
  void list_base_parameters(DriveFit& fit, const BaseParameters& base) const {
    Estimate& estimate = fit.estimate;
    std::vector<Index> undetermined = redundant_;
    for (std::size_t row = 0; row < base.names.size(); ++row) {
      fit.base_parameters.push_back(estimate[base.names[row]]);
      fit.base_parameters.back().name = base.formulas[row];
      if (base.formulas[row] != base.names[row]) {
        undetermined.push_back(estimate.index_of(base.names[row]));
      }
    }
    for (const Index k : undetermined) {
      estimate.covariance.row(k).setZero();
      estimate.covariance.col(k).setZero();
      estimate.covariance(k, k) = estimate.parameters[k].sd = infinity;
      estimate.parameters[k].fixed = false;
    }
  }

  /// The error bars of a wrong friction law are too tight, so the logs contradict physics only if
  /// the nearest real mechanism is both many sds away and a clearly worse fit.
  void make_physical(Estimate& estimate, const Solve& solve) const {
    constexpr double many_sds = 5;
    constexpr double clearly_worse = 1.1;  // Times the rmse.
    const PhysicalValues nearest =
        PhysicalProjection(mechanism_, std::span(parameters_).first(equations_.rigid), estimate)
            .nearest();
    if (nearest.faults.empty()) {
      return;
    }
    std::string faults;
    for (const std::string& fault : nearest.faults) {
      faults += (faults.empty() ? "" : ", and ") + fault;
    }
    Estimate real;
    if (std::isfinite(nearest.distance)) {
      std::vector<Parameter> held = started_from(estimate);
      for (Index k = 0; k < equations_.rigid; ++k) {
        held[k].value = nearest.values[k];
        held[k].fixed |= std::isfinite(estimate.parameters[k].sd);
      }
      real = refit(held, solve);
    }
    if (nearest.distance > many_sds && !(real.rmse < clearly_worse * estimate.rmse)) {
      estimate.warnings.push_back({"unphysical", "no real mechanism fits these logs: " + faults});
      return;
    }
    estimate.warnings.push_back(
        {"made_physical",
         concat("in the free fit ", faults, "; these are the nearest real values, ",
                rounded(nearest.distance, 2), " sd away, with an rmse of ", rounded(real.rmse, 4),
                " against ", rounded(estimate.rmse, 4))});
    for (Index k = 0; k < equations_.size(); ++k) {
      estimate.parameters[k].value = real.parameters[k].value;
    }
    estimate.rmse = real.rmse;
    estimate.log_likelihood = real.log_likelihood;
  }

  void note_findings(std::vector<Warning>& notes) const {
    for (const WiringFault& fault : inspection_.wiring) {
      notes.push_back({"wiring", fault.message});
    }
    const Index first = equations_.first_offset();
    if (found_(equations_.delay(), equations_.delay()) > 0 && problem_.parameters().back().fixed) {
      notes.push_back(
          {"delay", concat("the forces are logged ", rounded(1e3 * std::abs(inspection_.delay), 3),
                           " ms ", inspection_.delay > 0 ? "late" : "early",
                           "; the fit and its error bars allow for that")});
    }
    if (!found_.block(first, first, equations_.offsets, equations_.offsets).isZero(0)) {
      notes.push_back(
          {"force_offsets",
           concat("the forces have offsets of ", rounded(inspection_.offsets.minCoeff(), 2), " to ",
                  rounded(inspection_.offsets.maxCoeff(), 2), " ", parameters_[first].unit,
                  "; their common part competes with the weight, which widens the "
                  "error bars; zero the sensors, or fix a mass that you know")});
    }
  }

  void note_results(std::vector<Warning>& notes, const DriveFit& fit,
                    std::span<const FilteredLog> logs) const {
    constexpr double far_worse = 2;  // Times the rmse of the rows that were fitted.
    Index gaps = 0;
    for (const FilteredLog& log : logs) {
      gaps += log.gaps();
    }
    if (gaps > 0) {
      notes.push_back(
          {"missing_samples", concat(gaps,
                                     " forces are missing; short gaps were bridged before "
                                     "filtering, and rows near long ones were left out")});
    }
    if (fit.rmse_whole > far_worse * fit.estimate.rmse) {
      notes.push_back({"poor_at_stops", concat("the error is ", rounded(fit.estimate.rmse, 3),
                                               " where the logs were fitted, but ",
                                               rounded(fit.rmse_whole, 3), " over all of them")});
    }
    if (!redundant_.empty()) {
      std::string table;
      for (const ParameterEstimate& one : fit.base_parameters) {
        table += concat(table.empty() ? ": " : "; ", one.name, " = ", rounded(one.value, 5),
                        " (sd ", rounded(one.sd, 2), ")");
      }
      notes.push_back(
          {"unidentifiable", concat("the logs determine only ", fit.base_parameters.size(),
                                    " base parameters of the mechanism", table)});
    }
  }

  const Problem<DriveModel>& problem_;
  const Mechanism& mechanism_;
  DriveEquations equations_;
  const LogInspection& inspection_;
  const LeastSquares& options_;
  std::vector<Parameter> parameters_;
  Eigen::MatrixXd found_;         ///< The covariance of the values that the inspection found.
  std::vector<Index> redundant_;  ///< The rigid parameters that reduce() holds.
  bool predicts_ = true;
};

}  // namespace greyfit::detail::driving
