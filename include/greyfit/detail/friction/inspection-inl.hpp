/// @file
/// The bodies of friction/inspection.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/delay_fit.hpp"
#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/friction/inspection.hpp"

namespace greyfit {
namespace detail::driving {

/// Sds that noise alone exceeds once in a thousand times.
inline constexpr double beyond_chance = 3.3;

/// The sliding rows of a problem's logs, with the forces at any delay.
class Inspector {
 public:
  explicit Inspector(const Problem<DriveModel>& problem)
      : mechanism_(problem.model().mechanism()),
        parameters_(problem.parameters()),
        equations_(mechanism_, problem.model().options().friction),
        logs_(filtered_logs(problem.model(), problem.experiments())) {
    for (FilteredLog& log : logs_) {
      period_ = std::min(period_, 1 / log.motion().filters.force_cutoff_hz);
      take_rows(log);
    }
    hold_known_values();
    // Drives may differ in unit and in noise: weigh them by their forces, and then by residuals.
    const Eigen::MatrixXd held = forces(parameters_.back().value);
    spreads_.resize(equations_.drives);
    for (Index drive = 0; drive < equations_.drives; ++drive) {
      spreads_[drive] = spread_where(held.col(drive), weights_.col(drive));
    }
    divide_weights(spreads_);
    const Eigen::MatrixXd residuals = regression_->solve(held).residuals;
    Eigen::VectorXd noise(equations_.drives);
    for (Index drive = 0; drive < equations_.drives; ++drive) {
      noise[drive] = std::max(rms_where(residuals.col(drive), weights_.col(drive)), negligible);
    }
    divide_weights(noise);
  }

  void inspect(LogInspection& found) const {
    const Parameter& delay = parameters_.back();
    found.delay = delay.value;
    if (!regression_->redundant()) {
      found.delay_sd = delay.fixed ? 0 : infinity;
      return;
    }
    if (!delay.fixed || delay.provisional) {
      find_delay(found);
    }
    const Eigen::MatrixXd aligned = forces(found.delay);
    const SlidingRegression::Solution fit = regression_->solve(aligned);
    const auto rows = static_cast<double>((weights_.array() > 0).count());
    found.noise =
        rms_where(aligned - fit.fitted, weights_) * std::sqrt(rows / regression_->freedom());
    const Eigen::MatrixXd covariance = inflation_of(fit.residuals) * fit.residuals.squaredNorm() /
                                       regression_->freedom() * regression_->covariance();
    for (Index k = 0; k < equations_.rigid; ++k) {
      const Parameter& parameter = parameters_[k];
      const double sd = covariance(k, k) > 0 ? std::sqrt(covariance(k, k)) : infinity;
      found.rigid.push_back({parameter.name, parameter.unit,
                             parameter.fixed ? parameter.value : fit.coefficients[k],
                             parameter.fixed ? 0 : sd, parameter.fixed});
    }
    find_offsets(found, fit.coefficients, covariance);
  }

 private:
  /// A force below this share of the signal changes no result that matters.
  static constexpr double negligible = 1e-3;

  void take_rows(FilteredLog& log) {
    log.keep_sliding_only();
    const RowFilter& filter = log.filter();
    const double reach = RowFilter::end_margin * filter.period();
    Eigen::MatrixXd weights(filter.rows(), log.drives());
    Eigen::MatrixXd velocity = weights;
    Eigen::MatrixXd& smooth = smooth_.emplace_back(log.motion().velocity.rows(), log.drives());
    for (Index drive = 0; drive < log.drives(); ++drive) {
      const auto [force, own] = log.bridged_force(drive);
      smooth.col(drive) = filter.smooth(force);
      weights.col(drive) = filter.least_nearby(own)
                               .cwiseMin(filter.least_nearby(own, -reach))
                               .cwiseMin(filter.least_nearby(own, reach));
      velocity.col(drive) = filter.apply(&log.motion().velocity(0, drive));
    }
    append_rows(all_weights_, weights);
    append_rows(weights_, weights.cwiseProduct(log.kept()));
    append_rows(velocity_, velocity);
    append_rows(rigid_, log.rigid());
  }

  /// What the problem fixes moves from the regression's columns to `known_`.
  void hold_known_values() {
    const Index drives = equations_.drives;
    known_.setZero(rigid_.rows(), drives);
    for (Index k = 0; k < equations_.rigid; ++k) {
      if (parameters_[k].fixed) {
        known_ += parameters_[k].value * rigid_.middleCols(k * drives, drives);
        rigid_.middleCols(k * drives, drives).setZero();
      }
    }
    constants_.assign(drives, equations_.law == FrictionLaw::asymmetric);
    for (Index drive = 0; drive < equations_.offsets; ++drive) {
      const Parameter& offset = parameters_[equations_.first_offset() + drive];
      known_.col(drive).array() += offset.value;
      constants_[drive] = constants_[drive] || !offset.fixed || offset.provisional;
    }
  }

  void divide_weights(const Eigen::VectorXd& sizes) {
    for (Index drive = 0; drive < sizes.size(); ++drive) {
      const double factor = sizes[drive] > 0 ? 1 / sizes[drive] : 0;
      weights_.col(drive) *= factor;
      all_weights_.col(drive) *= factor;
    }
    regression_.emplace(rigid_, SlidingRegression::smooth_friction(velocity_), weights_,
                        constants_);
  }

  [[nodiscard]] Eigen::MatrixXd forces(double delay) const {
    Eigen::MatrixXd all;
    for (std::size_t k = 0; k < logs_.size(); ++k) {
      append_rows(all, logs_[k].filter().pick(smooth_[k], delay / logs_[k].motion().interval));
    }
    return all - known_;
  }

  [[nodiscard]] DelayFit fit_delay(const SlidingRegression& regression) const {
    return {regression, [this](double delay) { return forces(delay); }, parameters_.back(),
            RowFilter::end_margin * period_};
  }

  /// The delay from all rows, with a sharp law or Dahl's. His distance and a delay both make a
  /// reversal late, so a longer distance is taken only if it fits clearly better.
  [[nodiscard]] DelayFit delay_of_reversals() const {
    constexpr int distances = 7;
    constexpr double ratio = 3;        // Between them.
    constexpr double shortest = 1e-5;  // Of the motion's spread.
    constexpr double dip = 0.1;        // Of the rms speed: a typical Stribeck velocity.
    constexpr double clearly = 25;     // In chi-squared; other delays see other noise, too.
    const DriveMotion& motion = logs_.front().motion();
    const auto fit_with = [&](FrictionLaw law, double distance) {
      const DriveEquations equations(mechanism_, law);
      std::vector<double> values(equations.size());
      values[equations.first_shape() + velocity_shape] = dip * rms_of(motion.velocity);
      values[equations.first_shape() + distance_shape] = distance;
      std::vector<Eigen::MatrixXd> friction(equations.drives);
      for (const FilteredLog& log : logs_) {
        const auto own = log.friction(equations, values, false);
        for (Index drive = 0; drive < equations.drives; ++drive) {
          append_rows(friction[drive], (*own)[drive]);
        }
      }
      return fit_delay({rigid_, friction, all_weights_, constants_});
    };
    DelayFit best = fit_with(FrictionLaw::stribeck, 0);
    for (int k = 0; k < distances; ++k) {
      DelayFit next =
          fit_with(FrictionLaw::dahl, shortest * spread_of(motion.position) * std::pow(ratio, k));
      if (best.squares - next.squares > clearly * next.variance) {
        best = std::move(next);
        best.sd = std::max(best.sd, motion.interval / 2);  // The law's state is no finer in time.
      }
    }
    return best;
  }

  /// A smooth or slow motion hides a delay while it slides, and only its reversals show it. They
  /// are believed if the sliding agrees, and the law fits them or the gain is large.
  void find_delay(LogInspection& found) const {
    constexpr double harmless = 0.02;      // Of a period: 7 degrees at the cutoff.
    constexpr double usual_sample = 1e-3;  // s. A logger's timing within a sample is not known.
    constexpr double vaguest = 0.1;        // Of a period; noise alone mimics an sd of about 0.3.
    constexpr double large_gain = 1.25;    // In the sum of squares.
    const Parameter& delay = parameters_.back();
    const double least =
        std::max(harmless * period_, std::min(logs_.front().motion().interval, usual_sample));
    DelayFit fit = fit_delay(*regression_);
    if (!(fit.sd < least / 2)) {
      DelayFit sharper = delay_of_reversals();
      if (fit.sds_from(forces(sharper.delay)) < beyond_chance && sharper.sd < fit.sd &&
          (sharper.white || sharper.held_squares > large_gain * sharper.squares)) {
        sharper.sd = sharper.white ? sharper.sd : std::max(sharper.sd, std::min(least, fit.sd));
        fit = std::move(sharper);
      }
    }
    // Where the residuals are not white, a missing term can pose as a small delay.
    const bool shown = fit.sds_from(forces(delay.value)) > beyond_chance &&
                       std::abs(fit.delay - delay.value) > (fit.white ? least / 2 : least) &&
                       fit.sd < vaguest * period_;
    if (shown || !delay.fixed) {
      found.delay = fit.delay;
      found.delay_sd = fit.sd;
    }
  }

  /// The offsets' common part competes with a weight, and so gets a test of its own.
  void find_offsets(LogInspection& found, const Eigen::VectorXd& coefficients,
                    const Eigen::MatrixXd& covariance) const {
    const Index count = equations_.offsets;
    Eigen::VectorXd held(count);
    Eigen::VectorXd open(count);
    for (Index drive = 0; drive < count; ++drive) {
      const Parameter& offset = parameters_[equations_.first_offset() + drive];
      held[drive] = offset.value;
      open[drive] = offset.fixed && offset.provisional && spreads_[drive] > 0 ? 1 : 0;
    }
    Eigen::VectorXd changes(count);
    Eigen::MatrixXd spread(count, count);
    bool matters = false;
    for (Index i = 0; i < count; ++i) {
      changes[i] = open[i] * coefficients[regression_->constant_of(i)];
      matters = matters || std::abs(changes[i]) > negligible * spreads_[i];
      for (Index j = 0; j < count; ++j) {
        spread(i, j) = open[i] * open[j] *
                       covariance(regression_->constant_of(i), regression_->constant_of(j));
      }
    }
    if (matters && (std::abs(changes.sum()) > beyond_chance * std::sqrt(spread.sum()) ||
                    changes.dot(spread.ldlt().solve(changes)) > chi_squared_limit(open.sum()))) {
      found.offsets = held + changes;
      found.offset_covariance = spread;
    }
  }

  const Mechanism& mechanism_;
  const std::vector<Parameter>& parameters_;
  DriveEquations equations_;
  std::vector<FilteredLog> logs_;
  double period_ = infinity;             ///< s; of the highest force cutoff.
  std::vector<Eigen::MatrixXd> smooth_;  ///< Each log's forces at its samples.
  Eigen::MatrixXd rigid_;
  Eigen::MatrixXd velocity_;
  Eigen::MatrixXd weights_;      ///< Of the rows in which a drive slides,
  Eigen::MatrixXd all_weights_;  ///< and of all rows.
  Eigen::MatrixXd known_;
  Eigen::VectorXd spreads_;  ///< Of each drive's force.
  std::vector<bool> constants_;
  std::optional<SlidingRegression> regression_;
};

}  // namespace detail::driving

GREYFIT_INLINE LogInspection inspect_logs(const Problem<DriveModel>& problem) {
  detail::check_parameters(problem.parameters());
  const Parameter& delay = problem.parameters().back();
  detail::require(delay.prior.kind() == Prior::Kind::uniform || (delay.fixed && !delay.provisional),
                  "the delay is found before the fit, and cannot have a prior; bound it or fix it");
  LogInspection found{.wiring = check_wiring(problem.model(), problem.experiments()),
                      .delay = delay.value};
  if (found.wiring.empty()) {
    detail::driving::Inspector(problem).inspect(found);
  }
  return found;
}

}  // namespace greyfit
