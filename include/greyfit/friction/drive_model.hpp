/// @file
/// The forces that drives must give to move a mechanism as a log says it moved: those of
/// its rigid bodies, plus friction in each drive. axis_model() and stewart_model() make one.
///
///     const Problem problem{axis_model({.friction = FrictionLaw::dahl}), log};
///     const Estimate fit = JointFit{}.estimate(problem);
///     const Eigen::MatrixXd forces = predict(problem.model(), fit, another_log);
///
/// Any estimator accepts it. JointFit and SymmetricFit add the filtering that keeps the
/// noise of differenced positions from biasing the masses, and need no starting values.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/friction/drive_equations.hpp"

namespace greyfit {

/// What a DriveModel adds to the rigid bodies.
struct DriveOptions {
  FrictionLaw friction = FrictionLaw::coulomb_viscous;  ///< In each drive.
  LogFilters filters{};                                 ///< See LogFilters.

  /// m/s; the width of sgn v in smooth_sign(). By default 0.25% of each log's rms speed.
  double smoothing = missing;
};

namespace detail {

/// The rigid bodies that the drives move.
class Mechanism {
 public:
  Mechanism() = default;
  Mechanism(const Mechanism&) = delete;
  Mechanism& operator=(const Mechanism&) = delete;
  virtual ~Mechanism() = default;

  [[nodiscard]] virtual Index axes() const = 0;
  [[nodiscard]] virtual std::vector<Parameter> parameters() const = 0;

  /// The regressor along a motion, which must outlive it.
  [[nodiscard]] virtual RigidRegressor follow(const DriveMotion& motion,
                                              const std::string& label) const = 0;

  /// Why no real mechanism has the values in this estimate.
  [[nodiscard]] virtual std::vector<std::string> faults(const Estimate& estimate) const = 0;
};

/// What a model works out once for a log.
struct DriveLog {
  std::string label;
  DriveMotion motion;
  RigidRegressor rigid;
  double smoothing = 0;

  [[nodiscard]] Eigen::MatrixXd friction(const FrictionTerms& terms, Index axis,
                                         std::span<const double> shapes) const {
    return terms.columns(motion, axis, shapes, smoothing);
  }
};

}  // namespace detail

/// A Model whose inputs are the drives' positions and whose outputs are their forces.
class DriveModel {
 public:
  /// @cond
  DriveModel(std::shared_ptr<const detail::Mechanism> mechanism, const DriveOptions& options)
      : mechanism_(std::move(mechanism)),
        options_(options),
        equations_{mechanism_->axes(), std::ssize(mechanism_->parameters()),
                   detail::FrictionTerms(options.friction)} {
    detail::require(!(options.smoothing < 0), "the smoothing cannot be ", options.smoothing);
  }
  /// @endcond

  /// The rigid bodies' parameters, then the friction's: see FrictionLaw. With several
  /// drives, each has its own amplitudes, such as `coulomb[1]`.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> list = mechanism_->parameters();
    const std::vector<Parameter> friction = equations_.friction.parameters(outputs());
    list.insert(list.end(), friction.begin(), friction.end());
    return list;
  }

  /// The number of drives.
  [[nodiscard]] Index outputs() const { return equations_.axes; }

  /// See Model. @throws InvalidArgument as drive_motion() does, or if the mechanism
  /// cannot move as the log says.
  [[nodiscard]] DriveModel prepare(const Experiment& log) const {
    DriveModel copy = *this;
    copy.log_.reset();
    copy.log_ = copy.process(log);
    return copy;
  }

  /// See Model.
  void predict(std::span<const double> values, const Experiment& log,
               Eigen::MatrixXd& predicted) const {
    const auto processed = process(log);
    equations_.predict(values, processed->rigid, friction(*processed, values), predicted);
  }

  /// See Model.
  void jacobian(std::span<const double> values, const Experiment& log, JacobianRows& rows) const {
    const auto processed = process(log);
    equations_.differentiate(values, processed->rigid, friction(*processed, values), rows);
  }

 private:
  friend struct JointFit;
  friend struct SymmetricFit;

  [[nodiscard]] std::shared_ptr<const detail::DriveLog> process(const Experiment& log) const {
    if (log_) {
      return log_;
    }
    auto processed = std::make_shared<detail::DriveLog>();
    processed->label = log.name.empty() ? "the log" : log.name;
    detail::require(log.inputs.cols() == outputs(), processed->label, " has ", log.inputs.cols(),
                    " positions as its inputs, but the mechanism has ", outputs(), " drives");
    processed->motion = drive_motion(log, options_.filters);
    processed->rigid = mechanism_->follow(processed->motion, processed->label);
    processed->smoothing = std::isnan(options_.smoothing)
                               ? 0.0025 * detail::rms_of(processed->motion.velocity)
                               : options_.smoothing;
    return processed;
  }

  [[nodiscard]] detail::FrictionColumns friction(const detail::DriveLog& log,
                                                 std::span<const double> values) const {
    detail::FrictionColumns columns;
    for (Index axis = 0; axis < outputs(); ++axis) {
      columns.push_back(
          log.friction(equations_.friction, axis, values.subspan(equations_.first_shape())));
    }
    return columns;
  }

  std::shared_ptr<const detail::Mechanism> mechanism_;
  DriveOptions options_;
  detail::DriveEquations equations_;
  std::shared_ptr<const detail::DriveLog> log_;
};

}  // namespace greyfit
