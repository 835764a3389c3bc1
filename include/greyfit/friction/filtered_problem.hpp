/// @file
/// A DriveModel's problem after RowFilter, and its solution by variable projection.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/friction/drive_model.hpp"
#include "greyfit/friction/row_filter.hpp"

namespace greyfit::detail {

/// One log with the map to its rows, and which of its samples count.
struct FilteredLog {
  std::shared_ptr<const DriveLog> log;
  RowFilter filter;
  Eigen::MatrixXd forces;   ///< For each sample, with gaps bridged.
  Eigen::MatrixXd weights;  ///< For each sample.
  Index gaps = 0;           ///< Forces that were missing.

  /// `centre` is in samples. A `stop_margin` of 0 keeps the stops.
  FilteredLog(const Experiment& raw, std::shared_ptr<const DriveLog> processed, double centre,
              double stop_margin)
      : log(std::move(processed)), filter(log->motion, centre), forces(raw.outputs) {
    require(!log->motion.velocity.isZero(0), log->label, " shows no motion above its noise");
    require(filter.rows() > 0, log->label, " is too short for a force cutoff of ",
            log->motion.filters.force_cutoff_hz, " Hz; log for longer, or raise the cutoff");
    weights =
        raw.weights.size() > 0 ? raw.weights : Eigen::MatrixXd::Ones(raw.samples(), forces.cols());
    gaps = (forces.array().isNaN() && weights.array() > 0).count();
    forces = (weights.array() > 0).select(forces, missing);
    if (stop_margin != 0) {
      // Point-to-point moves accelerate only next to their stops.
      const Eigen::ArrayXd worth = log->motion.acceleration.rowwise().squaredNorm();
      weights.array().colwise() *= clear_of_stops(log->motion, stop_margin, worth, 0.75);
    }
    for (Index axis = 0; axis < forces.cols(); ++axis) {
      weights.col(axis).array() *= bridge_gaps(forces.col(axis), std::lround(filter.period() / 4));
    }
  }
};

/// The rows of all logs, one after another, as a single experiment.
class FilteredModel {
 public:
  FilteredModel(std::vector<Parameter> parameters, DriveEquations equations,
                std::span<const FilteredLog> logs, Parity parity)
      : parameters_(std::move(parameters)),
        equations_(std::move(equations)),
        logs_(logs),
        parity_(parity) {
    const Index width = equations_.axes * equations_.rigid;
    shared_->rigid = stack([&](const FilteredLog& one) -> Eigen::MatrixXd {
      if (parity == Parity::odd) {  // Rigid forces are even in the velocity.
        return Eigen::MatrixXd::Zero(one.filter.rows() / 2, width);
      }
      return fold_rows(one.filter.apply(one.log->rigid, equations_.axes, equations_.rigid), parity);
    });
    shared_->rigid.transposeInPlace();
  }

  [[nodiscard]] Experiment rows() const {
    Experiment all{.name = "the filtered logs"};
    all.outputs = stack(
        [&](const FilteredLog& one) { return fold_rows(one.filter.apply(one.forces), parity_); });
    all.weights = stack([&](const FilteredLog& one) -> Eigen::MatrixXd {
      Eigen::MatrixXd each = one.filter.least_nearby(one.weights);
      if (parity_ == Parity::whole) {
        return each;
      }
      return each.cwiseMin(each.colwise().reverse()).topRows(each.rows() / 2);
    });
    const Index count = all.outputs.rows();
    all.axis = Eigen::VectorXd::LinSpaced(count, 1, static_cast<double>(count));
    return all;
  }

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  void predict(std::span<const double> values, const Experiment& /*rows*/,
               Eigen::MatrixXd& predicted) const {
    equations_.predict(values, rigid(), *friction(values), predicted);
  }

  void jacobian(std::span<const double> values, const Experiment& /*rows*/,
                JacobianRows& rows) const {
    equations_.differentiate(values, rigid(), *friction(values), rows);
  }

 private:
  struct Shared {
    Eigen::MatrixXd rigid;  ///< A flattened regressor in each column.
    std::mutex mutex;
    std::vector<double> shapes;
    std::shared_ptr<const FrictionColumns> friction;  ///< At those shapes.
  };

  [[nodiscard]] Eigen::MatrixXd stack(
      const std::function<Eigen::MatrixXd(const FilteredLog&)>& rows_of) const {
    Eigen::MatrixXd all;
    for (const FilteredLog& one : logs_) {
      const Eigen::MatrixXd part = rows_of(one);
      all.conservativeResize(all.rows() + part.rows(), part.cols());
      all.bottomRows(part.rows()) = part;
    }
    return all;
  }

  [[nodiscard]] RigidRegressor rigid() const {
    return [this](Index row, Eigen::MatrixXd& rows) {
      std::copy_n(shared_->rigid.col(row).data(), rows.size(), rows.data());
    };
  }

  /// Filtering is most of the work, and most calls change the amplitudes alone.
  [[nodiscard]] std::shared_ptr<const FrictionColumns> friction(
      std::span<const double> values) const {
    const std::span<const double> shapes = values.subspan(equations_.first_shape());
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->friction || !std::ranges::equal(shapes, shared_->shapes)) {
      FrictionColumns columns;
      for (Index axis = 0; axis < equations_.axes; ++axis) {
        columns.push_back(stack([&](const FilteredLog& one) {
          return fold_rows(one.filter.apply(one.log->friction(equations_.friction, axis, shapes)),
                           parity_);
        }));
      }
      shared_->shapes.assign(shapes.begin(), shapes.end());
      shared_->friction = std::make_shared<const FrictionColumns>(std::move(columns));
    }
    return shared_->friction;
  }

  std::vector<Parameter> parameters_;
  DriveEquations equations_;
  std::span<const FilteredLog> logs_;
  Parity parity_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

/// The cost has local minima in the friction's shapes. So each in turn is tried at values
/// that span what the logs can show, and is then kept within a range around them.
inline void scan_shapes(Objective& objective, const std::vector<std::string>& linear,
                        const DriveMotion& motion) {
  Objective trial = objective;
  trial.set_noise(1.0);
  std::vector<std::pair<std::string, double>> scans;
  for (const auto& [name, largest] :
       {std::pair("presliding_distance", 0.03 * spread_of(motion.position)),
        std::pair("stribeck_velocity", rms_of(motion.velocity))}) {
    const std::vector<Index> found = find_all(objective.parameters(), name);
    if (found.empty() || objective.parameter(name).fixed) {
      continue;
    }
    Parameter& shape = objective.parameter(name);
    if (shape.lower < 1e-4 * largest && shape.upper == infinity) {
      shape.lower = 1e-4 * largest;
      shape.upper = 3 * largest;
    }
    scans.emplace_back(name, largest);
    trial.fix(name, shape.value = std::clamp(0.1 * largest, shape.lower, shape.upper));
    trial.parameter(name).lower = shape.lower;
  }
  const VariableProjection solve{linear, {.tolerance = 1, .check_residuals = false}};
  for (const auto& [name, largest] : scans) {
    Parameter& shape = objective.parameter(name);
    double least = infinity;
    for (const double share : {1.0, 0.3, 0.1, 0.03, 0.008, 0.002}) {
      const double value = std::clamp(share * largest, shape.lower, shape.upper);
      trial.fix(name, value);
      if (const Estimate fit = solve.estimate(trial); fit.rmse < least) {
        least = fit.rmse;
        shape.value = value;
      }
    }
    trial.fix(name, shape.value);
  }
}

/// Fits the free ones of `parameters` to the logs' rows of one parity.
[[nodiscard]] inline Estimate fit_filtered(const std::vector<Parameter>& parameters,
                                           const DriveEquations& equations,
                                           std::span<const FilteredLog> logs, Parity parity,
                                           const LeastSquares& search) {
  const FilteredModel model(parameters, equations, logs, parity);
  Experiment rows = model.rows();
  const Index kept = (rows.weights.array() > 0).count();
  require(kept > 2 * std::ssize(free_indices(parameters)), "only ", kept,
          " filtered forces are left to fit; log for longer, or lower the gate or the margin "
          "around stops");
  Objective objective = Problem{model, std::move(rows)};
  std::vector<std::string> linear;
  for (Index k = 0; k < equations.first_shape(); ++k) {
    linear.push_back(parameters[k].name);
  }
  scan_shapes(objective, linear, logs.front().log->motion);
  return VariableProjection{linear, search}.estimate(objective);
}

/// Adds what the rows cannot show: gaps, a lack of acceleration, impossible bodies.
inline void review_drive_fit(Estimate& estimate, const Mechanism& mechanism,
                             std::span<const FilteredLog> logs) {
  Index gaps = 0;
  bool accelerates = false;
  for (const FilteredLog& one : logs) {
    gaps += one.gaps;
    accelerates = accelerates || !one.log->motion.acceleration.isZero(0);
  }
  if (gaps > 0) {
    estimate.warnings.push_back(
        {"missing_samples", concat(gaps,
                                   " forces are missing; short gaps were bridged before "
                                   "filtering, and rows near long ones were left out")});
  }
  if (const ParameterEstimate& mass = estimate["mass"];
      !mass.fixed && (!accelerates || 3 * mass.sd > std::abs(mass.value))) {
    estimate.warnings.push_back(
        {"unidentifiable",
         "inertia is not excited: the speed changes too little; log a run that accelerates"});
  }
  for (const std::string& fault : mechanism.faults(estimate)) {
    estimate.warnings.push_back(
        {"unphysical", concat("no real mechanism has these values: ", fault,
                              "; check the forces' sign and the friction law, excite more, or "
                              "fix what you know")});
  }
}

}  // namespace greyfit::detail
