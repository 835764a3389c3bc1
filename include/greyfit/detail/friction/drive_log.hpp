/// @file
/// What a DriveModel works out once for a log, whatever its friction.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/detail/friction/row_filter.hpp"
#include "greyfit/friction/mechanism.hpp"

namespace greyfit::detail::driving {

/// One pass of a mechanism's regressor along a motion.
class RigidWalk {
 public:
  RigidWalk(const Mechanism& mechanism, const DriveMotion& motion, std::string label)
      : regressor_(mechanism.regressor),
        motion_(motion),
        label_(std::move(label)),
        drives_(std::ssize(mechanism.drives)),
        parameters_(std::ssize(mechanism.parameters)) {}

  /// A row for each drive and a column for each parameter. Samples must come in order.
  /// @throws InvalidArgument if the mechanism cannot move so.
  GREYFIT_LAZY [[nodiscard]] const Eigen::MatrixXd& at(Index sample) {
    state_.position = motion_.position.row(sample);
    state_.velocity = motion_.velocity.row(sample);
    state_.acceleration = motion_.acceleration.row(sample);
    LoadedRegressor::tell_time(regressor_,
                               motion_.start + static_cast<double>(sample) * motion_.interval);
    rows_.setZero(drives_, parameters_);
    try {
      regressor_(state_, rows_);
    } catch (const EvaluationError& error) {
      fail(label_, ", row ", sample + 1, ": ", error.what());
    }
    require(rows_.rows() == drives_ && rows_.cols() == parameters_, "the regressor must fill ",
            drives_, " rows and ", parameters_, " columns, not ", rows_.rows(), " and ",
            rows_.cols());
    require(std::isfinite(rows_.sum()), label_, ", row ", sample + 1,
            ": the mechanism's regressor is not finite");
    return rows_;
  }

 private:
  std::function<void(const DriveState&, Eigen::MatrixXd&)> regressor_;
  const DriveMotion& motion_;
  std::string label_;
  Index drives_;
  Index parameters_;
  DriveState state_;
  Eigen::MatrixXd rows_;
};

class DriveLog {
 public:
  GREYFIT_LAZY DriveLog(std::shared_ptr<const Mechanism> mechanism, const Experiment& log,
                        const LogFilters& filters, double smoothing)
      : mechanism_(std::move(mechanism)),
        label_(name_of(log)),
        motion_(drive_motion(log, filters)),
        smoothing_(std::isnan(smoothing) ? speed_smoothing * rms_of(motion_.velocity) : smoothing),
        acceleration_smoothing_(push_smoothing * rms_of(motion_.acceleration)) {}

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const DriveMotion& motion() const { return motion_; }

  /// The widths of sgn v and sgn a.
  [[nodiscard]] double smoothing() const { return smoothing_; }
  [[nodiscard]] double acceleration_smoothing() const { return acceleration_smoothing_; }

  [[nodiscard]] RigidWalk walk() const { return {*mechanism_, motion_, label_}; }

  /// The regressor in the rows about a centre, worked out once. Column `parameter * drives + drive`
  /// is that entry of it.
  GREYFIT_LAZY [[nodiscard]] const Eigen::MatrixXd& rigid_rows(double centre) const {
    const std::scoped_lock lock(mutex_);
    if (!rigid_rows_.contains(centre)) {
      RigidWalk rigid = walk();
      const auto source = [&](Index sample, std::span<double> values) {
        std::copy_n(rigid.at(sample).data(), values.size(), values.begin());
      };
      const Index columns = std::ssize(mechanism_->drives) * std::ssize(mechanism_->parameters);
      rigid_rows_.emplace(centre, RowFilter(motion_, centre).apply(columns, source));
    }
    return rigid_rows_.at(centre);
  }

 private:
  /// Shares of the rms speed and acceleration: narrow, yet above what differencing leaves of noise.
  static constexpr double speed_smoothing = 0.0025;
  static constexpr double push_smoothing = 0.05;

  std::shared_ptr<const Mechanism> mechanism_;
  std::string label_;
  DriveMotion motion_;
  double smoothing_;
  double acceleration_smoothing_;
  mutable std::mutex mutex_;
  mutable std::map<double, Eigen::MatrixXd> rigid_rows_;
};

}  // namespace greyfit::detail::driving
