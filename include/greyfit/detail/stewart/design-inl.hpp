/// @file
/// The bodies of stewart/design.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/stewart/trajectory_samples.hpp"
#include "greyfit/stewart/design.hpp"

namespace greyfit {

namespace detail {

/// The share of each limit that a design may use; the rest covers the error of interpolated peaks.
inline constexpr double usable_limit = 0.999;

/// The share of a limit at which its penalty starts, since peaks lie between the instants.
inline constexpr double penalised_limit = 0.98;

/// The weights of the penalties, stage by stage: light ones let the search roam first.
inline constexpr std::array penalty_stages{3.0, 20.0, 100.0};

inline constexpr Index design_instants = 24;     ///< For each harmonic.
inline constexpr Index limits_per_instant = 25;  ///< Four for each leg or coordinate, and J's.

class TrajectoryDesigner {
 public:
  TrajectoryDesigner(const StewartRig& rig, const MotionLimits& limits,
                     const DesignOptions& options)
      : rig_(rig),
        limits_(limits),
        options_(options),
        instants_(design_instants * options.harmonics),
        columns_(base_parameter_count(options.legs)) {}

  /// The unknowns are all a but the first, and all b but the first and the last.
  GREYFIT_LAZY [[nodiscard]] FourierTrajectory trajectory(const Eigen::VectorXd& unknowns) const {
    const Index last = options_.harmonics - 1;
    const auto top = static_cast<double>(options_.harmonics);
    FourierTrajectory result{.centre = rig_.home, .period = options_.period};
    result.a = result.b = FourierTrajectory::Coefficients::Zero(6, last + 1);
    for (Index row = 0, next = 0; row < 6; ++row) {
      const double unit = limits_.speed / (row < 3 ? 1 : platform_radius(rig_));
      double times_k = 0;
      double over_k = 0;
      for (Index k = 1; k <= last; ++k) {
        result.a(row, k) = unit * unknowns[next++];
        result.a(row, 0) -= result.a(row, k);
        result.b(row, k) = k < last ? unit * unknowns[next++] : 0;
        times_k += result.b(row, k) * static_cast<double>(k + 1);
        over_k += result.b(row, k) / static_cast<double>(k + 1);
      }
      result.b(row, last) = (over_k - times_k) / (top - 1 / top);
      result.b(row, 0) = -over_k - result.b(row, last) / top;
    }
    return result;
  }

  GREYFIT_LAZY [[nodiscard]] Excitation measure(const Eigen::VectorXd& unknowns) const {
    return measure_excitation(rig_, trajectory(unknowns), limits_.speed, options_.legs);
  }

  /// The unknowns found from one random start; they keep the limits.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd descend(Index start, Monitor& monitor) const {
    Eigen::VectorXd unknowns =
        shrink(0.1 * Random(options_.seed, start).normals(6 * (2 * options_.harmonics - 3)));
    for (const double penalty : penalty_stages) {
      if (monitor.cancelled()) {
        break;
      }
      unknowns = improve(unknowns, penalty);
      monitor.advance();
    }
    return shrink(unknowns);
  }

 private:
  [[nodiscard]] bool allowed(const Excitation& used) const {
    const double slack = (1 - usable_limit) / 2 * (limits_.length.upper - limits_.length.lower);
    const double worst =
        std::max({used.speed / limits_.speed, used.angle / limits_.angle,
                  used.acceleration / limits_.acceleration, used.translation / limits_.translation,
                  used.jacobian_condition / limits_.jacobian_condition});
    return worst <= usable_limit && used.length.lower >= limits_.length.lower + slack &&
           used.length.upper <= limits_.length.upper - slack;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd shrink(Eigen::VectorXd unknowns) const {
    constexpr Interval cuts{0.002,
                            0.3};        // Small at first, as most designs all but keep the limits.
    constexpr double motionless = 1e-6;  // Of the top speed.
    for (double cut = cuts.lower; !allowed(measure(unknowns));
         cut = std::min(1.5 * cut, cuts.upper)) {
      unknowns *= 1 - cut;
      require(unknowns.norm() > motionless, "the limits leave no room to move about the home pose");
    }
    return unknowns;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd improve(const Eigen::VectorXd& unknowns,
                                                     double penalty) const {
    std::vector<Parameter> parameters;
    for (const double value : unknowns) {
      parameters.push_back({.name = concat("coefficient ", parameters.size() + 1), .value = value});
    }
    const double spread = inverse_factor({rig_, trajectory(unknowns), instants_}).norm();
    const Objective objective = residual_problem(
        parameters, columns_ * columns_ + 6 * speed_bins + limits_per_instant * instants_,
        [&](std::span<const double> values, std::span<double> residuals) {
          const TrajectorySamples samples(rig_, trajectory(as_vector(values)), instants_);
          const Eigen::MatrixXd inverse = inverse_factor(samples) / spread;
          std::copy_n(inverse.data(), inverse.size(), residuals.begin());
          uneven_speeds(samples, residuals.subspan(inverse.size(), 6 * speed_bins));
          excesses(samples, penalty / std::sqrt(static_cast<double>(instants_)),
                   residuals.last(limits_per_instant * instants_));
        });
    return LeastSquares{
        .tolerance = 1e-3, .max_iterations = options_.max_iterations, .check_residuals = false}
        .estimate(objective)
        .values();
  }

  /// By back substitution, with the diagonal made positive so that it varies smoothly.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd inverse_factor(
      const TrajectorySamples& samples) const {
    const Eigen::MatrixXd factor = samples.regressor_factor(rig_, options_.legs);
    Eigen::MatrixXd inverse = Eigen::MatrixXd::Zero(columns_, columns_);
    for (Index k = 0; k < columns_; ++k) {
      for (Index i = k; i >= 0; --i) {
        const double unit = i == k ? std::copysign(1.0, factor(k, k)) : 0;
        double rest = 0;
        for (Index j = i + 1; j <= k; ++j) {
          rest += factor(i, j) * inverse(j, k);
        }
        inverse(i, k) = factor(i, i) == 0 || factor(k, k) == 0 ? 0 : (unit - rest) / factor(i, i);
      }
    }
    for (Index i = 0; i < columns_; ++i) {
      inverse.row(i) *= factor.col(i).norm();
    }
    return inverse;
  }

  /// Each sample is shared between its two nearest bins, so that the shares have slopes.
  GREYFIT_LAZY void uneven_speeds(const TrajectorySamples& samples,
                                  std::span<double> residuals) const {
    constexpr auto bins = static_cast<double>(speed_bins);
    const double each = 1 / static_cast<double>(instants_);
    std::ranges::fill(residuals, each);
    for (Index leg = 0; leg < 6; ++leg) {
      for (const double speed : samples.speeds.col(leg)) {
        const double place =
            std::clamp(std::abs(speed) / limits_.speed * bins - 0.5, 0.0, bins - 1);
        const Index below = std::min(static_cast<Index>(place), speed_bins - 2);
        const double above = place - static_cast<double>(below);
        residuals[leg * speed_bins + below] += each * (1 - above);
        residuals[leg * speed_bins + below + 1] += each * above;
      }
    }
    for (double& share : residuals) {
      share = options_.span_weight * (std::sqrt(share) - std::sqrt(1 / bins));
    }
  }

  GREYFIT_LAZY void excesses(const TrajectorySamples& samples, double weight,
                             std::span<double> residuals) const {
    const double middle = (limits_.length.upper + limits_.length.lower) / 2;
    auto next = residuals.begin();
    const auto add = [&](double value, double limit) {
      *next++ = weight * std::max(0.0, std::abs(value) / limit - penalised_limit);
    };
    for (Index i = 0; i < instants_; ++i) {
      for (Index k = 0; k < 6; ++k) {
        add(samples.lengths(i, k) - middle, limits_.length.upper - middle);
        add(samples.speeds(i, k), limits_.speed);
        add(samples.accelerations(i, k), limits_.acceleration);
        add(samples.offsets(i, k), k < 3 ? limits_.translation : limits_.angle);
      }
      add(condition_above_limit(samples.states[i].pose), limits_.jacobian_condition);
    }
  }

  /// jacobian_condition(), or 0 where a cheap bound shows that it is well within the limit.
  /// For a symmetric positive A, the fourth root of the norm of A^4 bounds its top eigenvalue.
  GREYFIT_LAZY [[nodiscard]] double condition_above_limit(const PlatformPose<>& pose) const {
    const auto top_singular_value = [](LegMatrix<double> matrix, double unit) {
      for (Index k = 3; k < 6; ++k) {
        matrix.columns[k] = unit * matrix.columns[k];
      }
      for (int squaring = 0; squaring < 3; ++squaring) {
        const LegMatrix<double> factor = matrix;
        for (PerLeg<double>& column : matrix.columns) {
          column = PerLeg(factor.transposed_times(column).data());
        }
      }
      return std::pow(matrix.matrix().norm(), 0.125);
    };
    const LegGeometry<double> legs(rig_, pose);
    const double radius = platform_radius(rig_);
    const double bound = top_singular_value(legs.jacobian(), 1 / radius) *
                         top_singular_value(force_map(rig_, legs), radius);
    return bound < penalised_limit * limits_.jacobian_condition ? 0
                                                                : jacobian_condition(rig_, pose);
  }

  StewartRig rig_;
  MotionLimits limits_;
  DesignOptions options_;
  Index instants_;
  Index columns_;
};

/// Refuses limits that the home pose does not keep, and fills in the default.
GREYFIT_LAZY [[nodiscard]] inline MotionLimits checked_limits(const StewartRig& rig,
                                                              MotionLimits limits) {
  check_rig(rig);
  require(std::isfinite(limits.length.upper - limits.length.lower + limits.speed +
                        limits.acceleration) &&
              limits.speed > 0 && limits.acceleration > 0 && limits.translation > 0 &&
              limits.angle > 0,
          "a design needs finite limits on the legs' length, speed and acceleration, and every "
          "limit must be positive");
  const PlatformPose<> home = platform_pose(rig.home);
  const Vector6<> lengths = inverse_kinematics(rig, home);
  require(limits.length.lower < lengths.minCoeff() && lengths.maxCoeff() < limits.length.upper,
          "at home the legs are ", rounded(lengths.minCoeff(), 5), " to ",
          rounded(lengths.maxCoeff(), 5), " m long, which is not inside the limits ",
          limits.length.lower, " to ", limits.length.upper, " m; give lengths from joint to joint");
  const double at_home = jacobian_condition(rig, home);
  if (limits.jacobian_condition == 0) {
    limits.jacobian_condition = 2 * at_home;
  }
  require(limits.jacobian_condition > at_home, "the Jacobian's condition number is ",
          rounded(at_home, 4), " at home, so it cannot be kept below ", limits.jacobian_condition);
  return limits;
}

}  // namespace detail

GREYFIT_LAZY FourierTrajectory design_trajectory(const StewartRig& rig, const MotionLimits& limits,
                                                 DesignOptions options) {
  const MotionLimits checked = detail::checked_limits(rig, limits);
  detail::require(options.harmonics >= 3 && options.harmonics <= 20,
                  "a design needs 3 to 20 harmonics, not ", options.harmonics);
  detail::require(options.period >= 0 && options.period < infinity && options.starts > 0 &&
                      options.span_weight >= 0,
                  "a design's period and span weight cannot be negative, and it needs a start");
  if (options.period == 0) {
    const double stroke = limits.length.upper - limits.length.lower;
    const double frequency = std::max(
        std::min(limits.acceleration / limits.speed, 6 * limits.speed / stroke),
        std::sqrt(std::min(2 * limits.acceleration, 4 * limits.speed * limits.speed / stroke) /
                  stroke));
    options.period = 2 * std::numbers::pi * static_cast<double>(options.harmonics) / frequency;
  }
  const detail::TrajectoryDesigner designer(rig, checked, options);
  detail::Monitor monitor(options.progress, "trajectory design",
                          std::ssize(detail::penalty_stages) * options.starts);
  const std::vector<Eigen::VectorXd> found =
      parallel_map(options.executor, options.starts,
                   [&](Index start) { return designer.descend(start, monitor); });
  const auto demerit = [&](const Eigen::VectorXd& unknowns) {
    const Excitation figures = designer.measure(unknowns);
    return std::log(figures.condition) - options.span_weight * std::log(figures.speed_span);
  };
  return designer.trajectory(*std::ranges::min_element(found, {}, demerit));
}

}  // namespace greyfit
