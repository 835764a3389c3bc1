/// @file
/// Which load, if any, explains what a mechanism's regressor leaves of the sliding forces.
///
/// Each load is added to the sliding regression in turn, with the force's rate beside it, so that a
/// delay is not taken for a load. Cogging's period starts from the residuals' spectrum along the
/// position, and a compliant load's frequency from a ladder; LeastSquares then refines them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/detail/friction/residual_fit.hpp"
#include "greyfit/detail/friction/sliding_rows.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail::driving {

/// If more than this share of what sets the acceleration apart from a load is noise, then the load
/// fits better only because it is the cleaner of the two.
inline constexpr double most_noise_in_contrast = 0.1;

/// The rows of a load's amplitudes in one log.
[[nodiscard]] inline Eigen::MatrixXd load_rows(const FilteredLog& log, const Load& load) {
  const DriveMotion& motion = log.motion();
  LoadWalk walk(load);
  return log.filter().apply(load.amplitude_count(), [&](Index sample, std::span<double> values) {
    const std::array<double, 2> terms =
        walk.at(static_cast<double>(sample) * motion.interval, motion.position(sample, load.drive),
                motion.acceleration(sample, load.drive));
    std::copy_n(terms.begin(), values.size(), values.begin());
  });
}

/// A load, and how the sliding rows fit with it.
struct LoadTrial {
  Load load{};
  Eigen::VectorXd rigid{};     ///< The values of the mechanism's parameters.
  Eigen::VectorXd rigid_sd{};  ///< Their errors; until run() scales them, for residuals of 1.
  Eigen::VectorXd ringing{};   ///< Two amplitudes for each log; see free_ringing().
  Eigen::MatrixXd residuals{};
  double squares = infinity;
  double delay = 0;    ///< s; at which the forces were taken.
  double penalty = 0;  ///< In chi-squared: what it could gain from noise alone.
};

/// The two free vibrations of a compliant load, `time` after a log's start. Its state there is not
/// known, so the search fits them, and they are then taken off the forces.
[[nodiscard]] inline Eigen::Vector2d free_ringing(const Load& load, double time) {
  const double angle = 2 * std::numbers::pi * load.shapes[0] * time;
  const double phase = std::sqrt(1 - load.shapes[1] * load.shapes[1]) * angle;
  return std::exp(-load.shapes[1] * angle) * Eigen::Vector2d(std::cos(phase), std::sin(phase));
}

class LoadSearch {
 public:
  LoadSearch(const SlidingRows& rows, double delay)
      : rows_(rows),
        drives_(rows.equations.drives),
        friction_(SlidingRegression::smooth_friction(rows.velocity)),
        weights_(rows.regression().redundant() ? rows.weights : rows.moving_weights),
        delay_(delay),
        forces_(rows.forces(delay)),
        known_(rows.rigid) {
    for (const FilteredLog& log : rows.logs) {
      append_rows(position_, log.rows_of(log.motion().position));
      append_rows(acceleration_, log.rows_of(log.motion().acceleration));
      append_rows(noise_,
                  Eigen::VectorXd::Constant(log.filter().rows(), log.motion().acceleration_noise));
    }
    if (const Parameter& given = rows.parameters.back(); !given.fixed || given.provisional) {
      constexpr double probe = 0.1;  // Of a period.
      known_.conservativeResize(Eigen::NoChange, known_.cols() + drives_);
      known_.rightCols(drives_) =
          rows.forces(delay + probe * rows.period) - rows.forces(delay - probe * rows.period);
    }
  }

  /// The load that the rows bear out best, followed by those that fit about as well; or none.
  [[nodiscard]] std::vector<LoadTrial> run() {
    constexpr double clear_gain = 1.5;  // In the squares; less can come from a wrong friction law.
    const SlidingRegression plain(known_, friction_, weights_, rows_.constants);
    if (!plain.redundant()) {
      return {};
    }
    left_ = plain.solve(forces_).residuals;
    freedom_ = plain.freedom();
    std::vector<LoadTrial> trials;
    for (const Load& load : possible_loads(rows_.model.mechanism(), rows_.model.options().loads)) {
      if (LoadTrial trial = best_of_kind(load);
          borne_out(trial, trial.penalty) && beyond_smoothing(trial) && beyond_ringing(trial) &&
          (is_white(trial.residuals) || left_.squaredNorm() > clear_gain * trial.squares)) {
        trials.push_back(std::move(trial));
      }
    }
    if (trials.empty()) {
      return {};
    }
    const double variance = variance_of(*std::ranges::min_element(trials, {}, &LoadTrial::squares));
    std::ranges::sort(trials, {}, [&](const LoadTrial& trial) {
      return trial.squares / variance + trial.penalty;
    });
    const double limit = trials.front().squares + chi_squared_limit(1) * variance;
    const Index drive = trials.front().load.drive;
    std::erase_if(trials, [&](const LoadTrial& trial) {
      return trial.squares > limit || trial.load.drive != drive;
    });
    prefer_no_delay(trials.front());
    trials.front().rigid_sd *= std::sqrt(variance);
    return trials;
  }

 private:
  [[nodiscard]] static bool is_white(const Eigen::MatrixXd& residuals) {
    WhitenessTest test;
    for (Index drive = 0; drive < residuals.cols(); ++drive) {
      test.add(residuals.col(drive));
    }
    return test.passed();
  }

  [[nodiscard]] double variance_of(const LoadTrial& trial) const {
    return inflation_of(trial.residuals) * trial.squares / freedom_;
  }

  [[nodiscard]] bool borne_out(const LoadTrial& trial, double chi_squared) const {
    const Index drive = trial.load.drive;
    const double gain = left_.squaredNorm() - trial.squares;
    return gain >
               std::pow(negligible_force * rows_.spreads[drive] * weights_.col(drive).norm(), 2) &&
           gain > chi_squared * variance_of(trial);
  }

  [[nodiscard]] LoadTrial best_of_kind(const Load& load) const {
    if (load.shape_count() == 0) {
      return mimics_inertia(load) ? LoadTrial{load} : tried(load);
    }
    const std::vector<Load> starts =
        load.kind == LoadKind::cogging ? cogging_starts(load) : compliance_starts(load);
    LoadTrial best{load};
    for (const Load& start : starts) {
      if (LoadTrial trial = tried(start); trial.squares < best.squares && is_real(trial)) {
        best = std::move(trial);
      }
    }
    if (!borne_out(best, best.penalty)) {
      return {load};
    }
    if (LoadTrial better = tried(refined(best.load)); is_real(better)) {
      best = std::move(better);
    }
    // Each row could have given a shape its own best fit to the noise.
    best.penalty += chi_squared_limit(1) + 2 * std::log(freedom_);
    return mimics_inertia(best.load) ? LoadTrial{load} : best;
  }

  /// A delay trades against a compliant load's damping and ringing. The ringing will be held, and
  /// would then speak for a delay that was only noise, so it is fitted without one if it can be.
  void prefer_no_delay(LoadTrial& trial) const {
    if (trial.load.kind != LoadKind::compliance) {
      return;
    }
    LoadSearch prompt = *this;
    prompt.delay_ = rows_.parameters.back().value;
    prompt.forces_ = rows_.forces(prompt.delay_);
    prompt.known_ = rows_.rigid;
    if (LoadTrial other = prompt.tried(prompt.refined(trial.load));
        is_real(other) &&
        other.squares < trial.squares + chi_squared_limit(1) * variance_of(trial)) {
      trial = std::move(other);
    }
  }

  /// The rows of a load's amplitudes, and of each log's ringing if it has any.
  [[nodiscard]] Eigen::MatrixXd columns_of(const Load& load) const {
    const Index own = load.amplitude_count();
    const Index ringing = load.kind == LoadKind::compliance ? 2 : 0;
    Eigen::MatrixXd all =
        Eigen::MatrixXd::Zero(forces_.rows(), own + ringing * std::ssize(rows_.logs));
    Index row = 0;
    Index column = own;
    for (const FilteredLog& log : rows_.logs) {
      const Index count = log.filter().rows();
      all.block(row, 0, count, own) = load_rows(log, load);
      for (Index k = 0; k < count && ringing > 0; ++k) {
        all.block(row + k, column, 1, ringing) = ringing_in_row(log, load, k).transpose();
      }
      row += count;
      column += ringing;
    }
    return all;
  }

  [[nodiscard]] static Eigen::Vector2d ringing_in_row(const FilteredLog& log, const Load& load,
                                                      Index row) {
    const double interval = log.motion().interval;
    return log.filter().gain(load.shapes[0] * interval) *
           free_ringing(load, log.filter().instant(row) * interval);
  }

  [[nodiscard]] LoadTrial tried(const Load& load) const { return tried(load, columns_of(load)); }

  [[nodiscard]] LoadTrial tried(const Load& load, const Eigen::MatrixXd& columns) const {
    Eigen::MatrixXd all =
        Eigen::MatrixXd::Zero(known_.rows(), known_.cols() + drives_ * columns.cols());
    all.leftCols(known_.cols()) = known_;
    for (Index k = 0; k < columns.cols(); ++k) {
      all.col(known_.cols() + k * drives_ + load.drive) = columns.col(k);
    }
    const SlidingRegression regression(all, friction_, weights_, rows_.constants);
    SlidingRegression::Solution fit = regression.solve(forces_);
    const Index first = known_.cols() / drives_;
    const Index own = load.amplitude_count();
    LoadTrial trial{
        .load = load,
        .rigid = fit.coefficients.head(rows_.equations.rigid),
        .rigid_sd = regression.covariance().diagonal().head(rows_.equations.rigid).cwiseSqrt(),
        .ringing = fit.coefficients.segment(first + own, columns.cols() - own),
        .squares = fit.residuals.squaredNorm(),
        .delay = delay_,
        .penalty = chi_squared_limit(static_cast<double>(columns.cols()))};
    trial.residuals = std::move(fit.residuals);
    std::copy_n(&fit.coefficients[first], own, trial.load.amplitudes.begin());
    return trial;
  }

  /// What a regression on one drive's friction and these columns leaves of a series.
  [[nodiscard]] SlidingRegression::Solution regress(const Eigen::MatrixXd& series,
                                                    const Eigen::MatrixXd& columns,
                                                    Index drive) const {
    return SlidingRegression(columns, {friction_[drive]}, weights_.col(drive), {true})
        .solve(series);
  }

  [[nodiscard]] bool mimics_inertia(const Load& load) const {
    const Index drive = load.drive;
    return noise_.cwiseProduct(weights_.col(drive)).squaredNorm() >
           most_noise_in_contrast *
               regress(acceleration_.col(drive), columns_of(load), drive).residuals.squaredNorm();
  }

  /// The inertia that the load's drive feels.
  [[nodiscard]] double inertia_in(const LoadTrial& trial) const {
    const Index drive = trial.load.drive;
    Eigen::VectorXd force = Eigen::VectorXd::Zero(forces_.rows());
    Index row = 0;
    for (const FilteredLog& log : rows_.logs) {
      for (Index k = 0; k < trial.rigid.size(); ++k) {
        const Parameter& parameter = rows_.parameters[k];
        force.segment(row, log.filter().rows()) +=
            (parameter.fixed ? parameter.value : trial.rigid[k]) *
            log.rigid().col(k * drives_ + drive);
      }
      row += log.filter().rows();
    }
    Eigen::MatrixXd columns(force.size(), 2);
    columns << acceleration_.col(drive), position_.col(drive);
    return regress(force, columns, drive).coefficients[0];
  }

  /// A compliant load is a part of that inertia.
  [[nodiscard]] bool is_real(const LoadTrial& trial) const {
    constexpr double allowance = 1.2;  // The inertia is rough, and the drive's own may be small.
    const double mass = trial.load.amplitudes[0];
    return trial.load.kind != LoadKind::compliance ||
           (mass > 0 && mass < allowance * inertia_in(trial));
  }

  /// A load's column can stand in for a smoothed acceleration, and so gain as much as the noise in
  /// the inertial force. Cogging cannot.
  [[nodiscard]] bool beyond_smoothing(const LoadTrial& trial) const {
    const double noise =
        inertia_in(trial) * noise_.cwiseProduct(weights_.col(trial.load.drive)).norm();
    return trial.load.kind == LoadKind::cogging ||
           left_.squaredNorm() - trial.squares > 2 * noise * noise;
  }

  /// The ringing alone can take up whatever is wrong at the start of a log.
  [[nodiscard]] bool beyond_ringing(const LoadTrial& trial) const {
    if (trial.ringing.size() == 0) {
      return true;
    }
    Eigen::MatrixXd columns = columns_of(trial.load);
    columns.col(0).setZero();
    return tried(trial.load, columns).squares - trial.squares > trial.penalty * variance_of(trial);
  }

  /// Where a load's shapes are sought. A longer period, or a slower load, is a spring in disguise.
  [[nodiscard]] Interval range_of(const Load& load) const {
    // Times the travel. A weight behind a gear shows a part of a period, but not on a slide.
    const double longest = rows_.model.mechanism().drives[load.drive].position == "m" ? 1 : 4;
    const double speed = rms_of(rows_.velocity.col(load.drive));
    if (load.kind == LoadKind::cogging) {
      const auto position = position_.col(load.drive);
      return {speed * rows_.period / 2, longest * (position.maxCoeff() - position.minCoeff())};
    }
    return {rms_of(acceleration_.col(load.drive)) / spread_of(rows_.velocity.col(load.drive)) /
                (2 * std::numbers::pi),
            1 / rows_.period};
  }

  [[nodiscard]] std::vector<Load> cogging_starts(Load load) const {
    constexpr double bins_per_period = 8;
    constexpr double most_bins = 1 << 16;
    constexpr Index padding = 4;  // The spectrum's lines then miss no peak.
    const Interval periods = range_of(load);
    const auto position = position_.col(load.drive);
    const double lowest = position.minCoeff();
    const double travel = position.maxCoeff() - lowest;
    if (!(periods.lower > 0 && 2 * periods.lower < travel)) {
      return {};
    }
    const auto bins = static_cast<Index>(std::bit_ceil(
        static_cast<std::size_t>(std::min(most_bins, bins_per_period * travel / periods.lower))));
    Eigen::VectorXd sums = Eigen::VectorXd::Zero(padding * bins);
    for (Index row = 0; row < position.size(); ++row) {
      sums[std::lround((position[row] - lowest) / travel * static_cast<double>(bins))] +=
          left_(row, load.drive);
    }
    const Index lines = std::min<Index>(bins, std::lround(padding * travel / periods.lower));
    Index peak = 0;
    const Eigen::VectorXd power = real_fft(sums).segment(padding, lines - padding).cwiseAbs2();
    power.maxCoeff(&peak);
    load.shapes = {padding * travel / static_cast<double>(padding + peak), position.mean()};
    Load slow = load;  // The other columns take up most of a slow wave, and so hide its peak.
    slow.shapes[0] = periods.upper / 2;
    return {load, slow};
  }

  [[nodiscard]] std::vector<Load> compliance_starts(Load load) const {
    constexpr double ratio = 1.25;  // The flanks of a resonance are wider than this.
    constexpr double usual_damping = 0.05;
    constexpr std::size_t most = 25;
    const Interval frequencies = range_of(load);
    std::vector<Load> starts;
    if (!is_white(left_.col(load.drive))) {
      for (load.shapes = {frequencies.upper, usual_damping};
           load.shapes[0] > frequencies.lower && starts.size() < most; load.shapes[0] /= ratio) {
        starts.push_back(load);
      }
    }
    return starts;
  }

  /// A shape stays free in the fit only if the fit is nearly linear over its error.
  [[nodiscard]] Load refined(Load load) const {
    constexpr double most_damping = 0.7;
    constexpr double nearly_linear = 0.05;  // Of a period or a frequency, and for a damping ratio.
    constexpr Index most_steps = 30;
    const Interval range = range_of(load);
    const double start = load.shapes[0];
    const bool cogging = load.kind == LoadKind::cogging;
    std::vector<Parameter> shapes{
        {"first", "", 1, std::min(1.0, range.lower / start), std::max(1.0, range.upper / start)}};
    if (!cogging) {
      shapes.push_back({"second", "", load.shapes[1], 0, most_damping});
    }
    const auto take = [&](std::span<const double> values) {
      load.shapes = {start * values[0], cogging ? load.shapes[1] : values[1]};
    };
    const Estimate fit =
        fit_series(shapes, forces_.size(),
                   [&](std::span<const double> values) -> Eigen::VectorXd {
                     take(values);
                     return tried(load).residuals.reshaped();
                   },
                   {.tolerance = 1e-2, .max_iterations = most_steps, .check_residuals = false});
    take(as_span(fit.values()));
    for (std::size_t k = 0; k < shapes.size(); ++k) {
      load.free_shapes[k] = !fit.parameters[k].at_bound && fit.parameters[k].sd < nearly_linear;
    }
    return load;
  }

  const SlidingRows& rows_;
  Index drives_;
  std::vector<Eigen::MatrixXd> friction_;
  const Eigen::MatrixXd& weights_;
  double delay_;
  Eigen::MatrixXd forces_;
  Eigen::MatrixXd known_;  ///< The rigid columns, and the force's rate.
  Eigen::MatrixXd position_;
  Eigen::MatrixXd acceleration_;
  Eigen::MatrixXd noise_;  ///< The sd of each row's acceleration.
  Eigen::MatrixXd left_;   ///< The residuals with no load.
  double freedom_ = 0;
};

}  // namespace greyfit::detail::driving
