/// @file
/// The forces that drives must give to move a mechanism as a log says it moved: those of
/// its rigid bodies, plus friction in each drive. axis_model() and stewart_model() make one,
/// and so does any Mechanism of your own.
///
///     const Problem problem{axis_model({.friction = FrictionLaw::dahl}), log};
///     const Estimate fit = JointFit{}.estimate(problem);
///     const Eigen::MatrixXd forces = predict(problem.model(), fit, another_log);
///
/// Any estimator accepts it. JointFit and SymmetricFit add the filtering that keeps the
/// noise of differenced positions from biasing the masses, and need no starting values.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/friction/friction_terms.hpp"
#include "greyfit/friction/mechanism.hpp"

namespace greyfit {

class DriveModel;

namespace detail::driving {
class DriveLog;
struct KnownLogs;
[[nodiscard]] std::shared_ptr<const DriveLog> processed(const DriveModel& model,
                                                        const Experiment& log);
}  // namespace detail::driving

/// What a DriveModel adds to the rigid bodies.
struct DriveOptions {
  FrictionLaw friction = FrictionLaw::coulomb_viscous;  ///< In each drive.
  LogFilters filters{};                                 ///< See LogFilters.

  /// m/s; the width of sgn v in smooth_sign(). By default 0.25% of each log's rms speed.
  double smoothing = missing;

  /// The loads that a fit looks for. Leave out those that you know to be absent: a log at a single
  /// frequency cannot tell a spring from a mass.
  std::vector<LoadKind> loads{LoadKind::spring, LoadKind::weight, LoadKind::cogging,
                              LoadKind::compliance};
};

/// A Model whose inputs are the drives' positions and whose outputs are their forces:
///
///     force(t + delay) = regressor(t) * rigid parameters + friction(t) + offset.
class DriveModel {
 public:
  /// @throws InvalidArgument if the mechanism is malformed, or an option is out of range.
  GREYFIT_LAZY explicit DriveModel(Mechanism mechanism, const DriveOptions& options = {});

  /// The mechanism's parameters; the friction's (see FrictionLaw), where each of several drives has
  /// its own amplitudes, such as `coulomb[1]`; `force_offset_1` and so on, unless the mechanism has
  /// offsets of its own; and `delay`, in s, positive if the forces are logged late.
  ///
  /// The added offsets and the delay are fixed at 0, but provisionally: JointFit and SymmetricFit
  /// estimate them if the logs show them. Problem::fix() forbids that, and release() demands it.
  /// Asymmetric friction contains the offsets, which are then fixed for good.
  GREYFIT_LAZY [[nodiscard]] std::vector<Parameter> parameters() const;

  /// The number of drives.
  [[nodiscard]] Index outputs() const { return std::ssize(mechanism_->drives); }

  /// What it was made from.
  [[nodiscard]] const Mechanism& mechanism() const { return *mechanism_; }

  /// The options that it was made with.
  [[nodiscard]] const DriveOptions& options() const { return options_; }

  /// The same model with another law. The two share what they work out for a log.
  [[nodiscard]] DriveModel with_friction(FrictionLaw law) const;

  /// See Model. The copy is quicker on this log, and still right on any other.
  /// @throws InvalidArgument as drive_motion() does, or if the mechanism cannot move as the log
  /// says.
  GREYFIT_LAZY [[nodiscard]] DriveModel prepare(const Experiment& log) const;

  /// See Model. The added offsets and the delay may be left off the end of `values`.
  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& log,
                            Eigen::MatrixXd& predicted) const;

  /// See Model.
  GREYFIT_LAZY void jacobian(std::span<const double> values, const Experiment& log,
                             JacobianRows& rows) const;

 private:
  friend std::shared_ptr<const detail::driving::DriveLog> detail::driving::processed(
      const DriveModel& model, const Experiment& log);

  std::shared_ptr<const Mechanism> mechanism_;
  DriveOptions options_;
  std::shared_ptr<detail::driving::KnownLogs> known_;
  std::shared_ptr<const detail::driving::DriveLog> prepared_;  ///< Keeps it among the known ones.
};

/// The values of the model's parameters in an estimate, found by name. The added offsets and the
/// delay are 0 if it lacks them. For an estimate with loads, pass with_loads().
/// @throws InvalidArgument if it lacks another.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd model_values(const DriveModel& model,
                                                        const Estimate& estimate, Index fitted = 0);

/// The model with the loads that a fit added to an estimate, or the model itself if there are none.
GREYFIT_LAZY [[nodiscard]] DriveModel with_loads(const DriveModel& model, const Estimate& estimate);

/// The forces that an estimate predicts for a log, with its loads.
/// @throws InvalidArgument as model_values() and the other predict() do.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd predict(const DriveModel& model,
                                                   const Estimate& estimate, const Experiment& log);

/// The forces for a log, which needs no outputs. The added offsets and the delay may be left off
/// the end of `values`. @throws InvalidArgument if the values or the log do not suit the model.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd predict(const DriveModel& model,
                                                   const Eigen::VectorXd& values,
                                                   const Experiment& log);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/drive_model-inl.hpp"
#endif
