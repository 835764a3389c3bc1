/// @file
/// The rows of a problem's logs on which its rivals are tried, before any friction law is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/detail/friction/sliding_regression.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit::detail::driving {

/// Sds that noise alone exceeds once in a thousand times.
inline constexpr double beyond_chance = 3.3;

/// A force below this share of the signal changes no result that matters.
inline constexpr double negligible_force = 1e-3;

/// All logs' rows, one log after another, with a column for each drive. The problem must outlive
/// it.
class SlidingRows {
 public:
  const DriveModel& model;
  const std::vector<Parameter>& parameters;
  DriveEquations equations;
  std::vector<FilteredLog> logs;
  double period = infinity;  ///< s; of the highest force cutoff.
  Eigen::MatrixXd rigid;     ///< Zero for what the problem fixes.
  Eigen::MatrixXd known;     ///< The forces that the fixed parameters give.
  Eigen::MatrixXd position;
  Eigen::MatrixXd velocity;
  Eigen::MatrixXd acceleration;
  Eigen::MatrixXd noise;           ///< The sd of each row's acceleration.
  Eigen::MatrixXd force_noise;     ///< That of its force.
  Eigen::MatrixXd weights;         ///< Of the rows in which a drive slides,
  Eigen::MatrixXd moving_weights;  ///< of those clear of stops,
  Eigen::MatrixXd all_weights;     ///< and of all.
  Eigen::VectorXd spreads;         ///< Of each drive's force.
  std::vector<bool> constants;     ///< Whether each drive may have an offset.

  GREYFIT_LAZY explicit SlidingRows(const Problem<DriveModel>& problem)
      : model(problem.model()),
        parameters(problem.parameters()),
        equations(model.mechanism(), model.options().friction),
        logs(filtered_logs(model, problem.experiments())),
        spreads(equations.drives) {
    for (FilteredLog& log : logs) {
      period = std::min(period, 1 / log.motion().filters.force_cutoff_hz);
      take_rows(log);
    }
    hold_known_values();
    // Drives may differ in unit and in noise: weigh them by their forces, and then by residuals.
    const Eigen::MatrixXd held = forces(parameters.back().value);
    for (Index drive = 0; drive < equations.drives; ++drive) {
      spreads[drive] = spread_where(held.col(drive), all_weights.col(drive));
    }
    divide_weights(spreads);
    const Eigen::MatrixXd residuals = regression_->solve(held).residuals;
    Eigen::VectorXd sizes(equations.drives);
    for (Index drive = 0; drive < equations.drives; ++drive) {
      sizes[drive] =
          std::max(negligible_force, rms_where(residuals.col(drive), weights.col(drive)));
    }
    divide_weights(sizes);
  }

  /// Of the rows in which the drives slide.
  [[nodiscard]] const SlidingRegression& regression() const { return *regression_; }

  /// Whether a drive slides at nearly one frequency.
  GREYFIT_LAZY [[nodiscard]] bool is_narrow(Index drive) const {
    constexpr double narrow = 0.2;  // Of the rms acceleration: what the position does not explain.
    Eigen::MatrixXd spring = Eigen::MatrixXd::Ones(position.rows(), 3);
    spring.col(0) = position.col(drive);
    spring.col(1).setLinSpaced(-1, 1);  // For a steady travel.
    return SlidingRegression(spring, weights.col(drive))
               .solve(acceleration.col(drive))
               .residuals.norm() <
           narrow * acceleration.col(drive).cwiseProduct(weights.col(drive)).norm();
  }

  /// The forces, if they were logged so late, less what the fixed parameters give.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd forces(double delay) const {
    Eigen::MatrixXd all;
    for (std::size_t k = 0; k < logs.size(); ++k) {
      append_rows(all, logs[k].filter().pick(smooth_[k], delay / logs[k].motion().interval));
    }
    return all - known;
  }

 private:
  GREYFIT_LAZY void take_rows(FilteredLog& log) {
    const RowFilter& filter = log.filter();
    const double reach = RowFilter::end_margin * filter.period();
    Eigen::MatrixXd present(filter.rows(), log.drives());
    Eigen::MatrixXd& smooth = smooth_.emplace_back(log.motion().velocity.rows(), log.drives());
    for (Index drive = 0; drive < log.drives(); ++drive) {
      const auto [force, own] = log.bridged_force(drive);
      smooth.col(drive) = filter.smooth(force);
      present.col(drive) = filter.least_nearby(own)
                               .cwiseMin(filter.least_nearby(own, -reach))
                               .cwiseMin(filter.least_nearby(own, reach));
    }
    FilteredLog moving = log;
    moving.leave_out_stops(log.motion().interval);
    log.keep_sliding_only();
    append_rows(all_weights, present);
    append_rows(moving_weights, present.cwiseProduct(moving.kept()));
    append_rows(weights, present.cwiseProduct(log.kept()));
    append_rows(velocity, log.rows_of(log.motion().velocity));
    append_rows(position, log.rows_of(log.motion().position));
    append_rows(acceleration, log.rows_of(log.motion().acceleration));
    append_rows(noise, Eigen::VectorXd::Constant(filter.rows(), log.motion().acceleration_noise));
    append_rows(force_noise, log.force_noise());
    append_rows(rigid, log.rigid());
  }

  /// What the problem fixes moves from the regression's columns to `known`.
  GREYFIT_LAZY void hold_known_values() {
    const Index drives = equations.drives;
    known.setZero(rigid.rows(), drives);
    for (Index k = 0; k < equations.rigid; ++k) {
      if (parameters[k].fixed) {
        known += parameters[k].value * rigid.middleCols(k * drives, drives);
        rigid.middleCols(k * drives, drives).setZero();
      }
    }
    constants.assign(drives, equations.law == FrictionLaw::asymmetric);
    for (Index drive = 0; drive < equations.offsets; ++drive) {
      const Parameter& offset = parameters[equations.first_offset() + drive];
      known.col(drive).array() += offset.value;
      constants[drive] = constants[drive] || is_open(offset);
    }
  }

  GREYFIT_LAZY void divide_weights(const Eigen::VectorXd& sizes) {
    for (Index drive = 0; drive < sizes.size(); ++drive) {
      for (Eigen::MatrixXd* each : {&weights, &moving_weights, &all_weights}) {
        each->col(drive) *= sizes[drive] > 0 ? 1 / sizes[drive] : 0;
      }
    }
    regression_.emplace(rigid, SlidingRegression::smooth_friction(velocity), weights, constants);
  }

  std::vector<Eigen::MatrixXd> smooth_;  ///< Each log's forces at its samples.

  std::optional<SlidingRegression> regression_;
};

}  // namespace greyfit::detail::driving
