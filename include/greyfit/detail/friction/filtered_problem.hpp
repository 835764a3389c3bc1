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

#include "greyfit/detail/friction/row_filter.hpp"
#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/friction/drive_model.hpp"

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
    require(rms_of(log->motion.velocity) > 0, log->label, " shows no motion above its noise");
    require(filter.rows() > 0, log->label, " is too short for a force cutoff of ",
            log->motion.filters.force_cutoff_hz, " Hz; log for longer, or raise the cutoff");
    weights.setOnes(forces.rows(), forces.cols());
    for (Index i = 0; i < forces.size(); ++i) {
      weights(i) = raw.weights.size() > 0 ? raw.weights(i) : 1;
      gaps += weights(i) > 0 && std::isnan(forces(i)) ? 1 : 0;
      forces(i) = weights(i) > 0 ? forces(i) : missing;
    }
    bridge_gaps(forces, weights, std::lround(filter.period() / 4));
    if (stop_margin != 0) {
      leave_out_stops(stop_margin);
    }
  }

  /// Point-to-point moves accelerate only next to their stops, so that is what must be kept.
  void leave_out_stops(double margin) {
    const Index count = weights.rows();
    Eigen::VectorXd worth = Eigen::VectorXd::Zero(count);
    for (Index i = 0; i < weights.size(); ++i) {
      worth[i % count] += std::pow(log->motion.acceleration(i), 2);
    }
    const Eigen::VectorXd clear = clear_of_stops(log->motion, margin, worth, 0.75);
    for (Index i = 0; i < weights.size(); ++i) {
      weights(i) *= clear[i % count];
    }
  }

  void leave_out_below(double speed) {
    for (Index i = 0; i < weights.size(); ++i) {
      weights(i) = std::abs(log->motion.velocity(i)) < speed ? 0 : weights(i);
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
  }

  [[nodiscard]] Experiment rows() const {
    Experiment all{.name = "the filtered logs"};
    all.outputs = stack(
        [&](const FilteredLog& one) { return fold_rows(one.filter.apply(one.forces), parity_); });
    all.weights = stack([&](const FilteredLog& one) {
      return fold_rows(one.filter.least_nearby(one.weights), parity_,
                       [](double own, double image) { return std::min(own, image); });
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
    Eigen::MatrixXd rigid;  ///< A flattened regressor in each row.
    std::mutex mutex;
    std::vector<double> shapes;
    std::shared_ptr<const FrictionColumns> friction;  ///< At those shapes.
  };

  [[nodiscard]] Eigen::MatrixXd stack(
      const std::function<Eigen::MatrixXd(const FilteredLog&)>& rows_of) const {
    std::vector<Eigen::MatrixXd> parts;
    Index count = 0;
    for (const FilteredLog& one : logs_) {
      count += parts.emplace_back(rows_of(one)).rows();
    }
    Eigen::MatrixXd all(count, parts.front().cols());
    for (Index first = 0; const Eigen::MatrixXd& part : parts) {
      all.middleRows(first, part.rows()) = part;
      first += part.rows();
    }
    return all;
  }

  [[nodiscard]] RigidRegressor rigid() const {
    return [this](Index row, Eigen::MatrixXd& rows) {
      for (Index k = 0; k < rows.size(); ++k) {
        rows(k) = shared_->rigid(row, k);
      }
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

/// The cost has local minima in the friction's shapes: a wide Stribeck dip of the wrong sign,
/// for one, mimics drag. So the shapes are first tried at values that span what a motion can
/// show, and a search starts in each promising valley.
class ShapeSearch {
 public:
  ShapeSearch(Objective objective, std::vector<std::string> linear)
      : objective_(std::move(objective)), linear_(std::move(linear)) {}

  [[nodiscard]] Estimate run(const DriveMotion& motion, const LeastSquares& search) {
    const double distance = 0.03 * spread_of(motion.position);
    const double speed = rms_of(motion.velocity);
    const bool has_speed = confine("stribeck_velocity", speed);
    if (confine("presliding_distance", distance)) {
      objective_.parameter("presliding_distance").value =
          valleys("presliding_distance", distance, 3, 7).front();
    }
    const VariableProjection fit{linear_, search};
    if (!has_speed) {
      return fit.estimate(objective_);
    }
    Estimate best;
    const auto descend_from = [&](double start) {
      Parameter& shape = objective_.parameter("stribeck_velocity");
      shape.value = std::clamp(start, shape.lower, shape.upper);
      if (best.status != Status::cancelled) {
        Estimate next = fit.estimate(objective_);
        if (!(best.rmse <= next.rmse) || next.status == Status::cancelled) {
          best = std::move(next);
        }
      }
    };
    std::ranges::for_each(valleys("stribeck_velocity", speed, 1.7, 9), descend_from);
    if (best["stribeck_velocity"].value > 0.3 * speed) {  // A rough distance can hide the true dip.
      descend_from(0.1 * speed);
    }
    return best;
  }

 private:
  /// Bounds a shape that the user has not, and starts it. False if it is absent or fixed.
  bool confine(const std::string& name, double largest) {
    if (find_all(objective_.parameters(), name).empty() || objective_.parameter(name).fixed) {
      return false;
    }
    Parameter& shape = objective_.parameter(name);
    if (shape.lower < 1e-4 * largest && shape.upper == infinity) {
      shape.lower = 1e-4 * largest;
      shape.upper = 3 * largest;
    }
    shape.value = std::clamp(0.1 * largest, shape.lower, shape.upper);
    return true;
  }

  /// Of `count` values that fall from `largest` by `ratio`, the best, and the next best
  /// local minimum if it comes within a factor of 2. The other shapes are held.
  [[nodiscard]] std::vector<double> valleys(const std::string& name, double largest, double ratio,
                                            int count) {
    Objective trial = objective_;
    trial.set_noise(1.0);
    for (Index k = std::ssize(linear_); k < std::ssize(trial.parameters()); ++k) {
      trial.fix(objective_.parameters()[k].name, objective_.parameters()[k].value);
    }
    const Parameter& shape = objective_.parameter(name);
    const VariableProjection solve{linear_, {.tolerance = 1, .check_residuals = false}};
    std::vector<std::pair<double, double>> tried;  // The rmse, and the value.
    for (int k = 0; k < count; ++k) {
      const double value = std::clamp(largest / std::pow(ratio, k), shape.lower, shape.upper);
      trial.fix(name, value);
      tried.emplace_back(solve.estimate(trial).rmse, value);
    }
    std::vector<std::pair<double, double>> minima;
    for (int k = 0; k < count; ++k) {
      if ((k == 0 || tried[k] < tried[k - 1]) && (k == count - 1 || tried[k] <= tried[k + 1])) {
        minima.push_back(tried[k]);
      }
    }
    std::ranges::sort(minima);
    if (minima.size() > 1 && minima[1].first < 2 * minima[0].first) {
      return {minima[0].second, minima[1].second};
    }
    return {minima.at(0).second};
  }

  Objective objective_;
  std::vector<std::string> linear_;
};

/// Fits the free ones of `parameters` to the logs' rows of one parity.
[[nodiscard]] inline Estimate fit_filtered(const std::vector<Parameter>& parameters,
                                           const DriveEquations& equations,
                                           std::span<const FilteredLog> logs, Parity parity,
                                           const LeastSquares& search) {
  const FilteredModel model(parameters, equations, logs, parity);
  Experiment rows = model.rows();
  const Index kept = std::count_if(rows.weights.data(), rows.weights.data() + rows.weights.size(),
                                   [](double weight) { return weight > 0; });
  require(kept > 2 * std::ssize(free_indices(parameters)), "only ", kept,
          " filtered forces are left to fit; log for longer, or lower the gate or the margin "
          "around stops");

  std::vector<std::string> linear(equations.first_shape());
  for (Index k = 0; k < equations.first_shape(); ++k) {
    linear[k] = parameters[k].name;
  }
  return ShapeSearch(Problem{model, std::move(rows)}, std::move(linear))
      .run(logs.front().log->motion, search);
}

/// Adds what the rows cannot show: gaps, a lack of acceleration, impossible bodies.
inline void review_drive_fit(Estimate& estimate, const Mechanism& mechanism,
                             std::span<const FilteredLog> logs) {
  Index gaps = 0;
  bool accelerates = false;
  for (const FilteredLog& one : logs) {
    gaps += one.gaps;
    accelerates = accelerates || rms_of(one.log->motion.acceleration) > 0;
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
