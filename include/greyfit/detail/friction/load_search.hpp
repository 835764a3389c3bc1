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

/// Of an inertia that only the reversals tell from a load: the sd that sticking there leaves.
inline constexpr double reversal_error = 0.05;
/// A factor on the squared residuals; less can come from a wrong friction law.
inline constexpr double clear_gain = 1.5;

/// The rows of a load's amplitudes in one log.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd load_rows(const FilteredLog& log,
                                                            const Load& load) {
  const DriveMotion& motion = log.motion();
  LoadWalk walk(load);
  return log.filter().apply(load.amplitude_count(), [&](Index sample, std::span<double> values) {
    const std::array<double, 2> terms =
        walk.at(static_cast<double>(sample) * motion.interval, motion.position(sample, load.drive),
                motion.acceleration(sample, load.drive));
    std::copy_n(terms.begin(), values.size(), values.begin());
  });
}

/// Columns of one drive, laid out as DriveLog::rigid_rows().
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd in_drive(const Eigen::MatrixXd& columns,
                                                           Index drive, Index drives) {
  Eigen::MatrixXd all = Eigen::MatrixXd::Zero(columns.rows(), drives * columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) {
    all.col(k * drives + drive) = columns.col(k);
  }
  return all;
}

/// A load, and how the sliding rows fit with it.
struct LoadTrial {
  Load load{};
  Eigen::VectorXd rigid{};     ///< The values of the mechanism's parameters.
  Eigen::VectorXd rigid_sd{};  ///< Their errors, for residuals of 1.
  Eigen::VectorXd ringing{};   ///< Two amplitudes for each log; see free_ringing().
  Eigen::MatrixXd residuals{};
  double squares = infinity;
  double variance = 0;      ///< Of a residual; run() gives it to the best trial.
  double delay = 0;         ///< s; at which the forces were taken.
  double penalty = 0;       ///< In chi-squared: what it could gain from noise alone.
  double inertia_gain = 0;  ///< As a share of the inertia with the load.
  bool sure = false;  ///< If not, it gains much, but no more than the pattern that it leaves could.
};

/// The two free vibrations of a compliant load, `time` after a log's start. Its state there is not
/// known, so the search fits them, and they are then taken off the forces.
GREYFIT_LAZY [[nodiscard]] inline Eigen::Vector2d free_ringing(const Load& load, double time) {
  const double angle = 2 * std::numbers::pi * load.shapes[0] * time;
  const double phase = std::sqrt(1 - load.shapes[1] * load.shapes[1]) * angle;
  return std::exp(-load.shapes[1] * angle) * Eigen::Vector2d(std::cos(phase), std::sin(phase));
}

class LoadSearch {
 public:
  /// The mechanism's parameters after its `own` are those of loads.
  GREYFIT_LAZY LoadSearch(const SlidingRows& rows, Index own, double delay, bool seeks_delay,
                          bool reversals)
      : rows_(rows),
        own_(own),
        drives_(rows.equations.drives),
        reversals_(reversals || !rows.regression().redundant()),
        friction_(uneven_friction(rows, reversals_)),
        weights_(reversals_ ? rows.moving_weights : rows.weights),
        delay_(delay),
        regression_(seeks_delay ? with_rate(rows, delay) : rows.rigid, friction_, weights_,
                    rows.constants),
        plain_(regression_.solve(rows.forces(delay))),
        variances_(regression_.covariance().diagonal()) {}

  /// Of the residuals with no load.
  GREYFIT_LAZY [[nodiscard]] double squares() const { return plain_.residuals.squaredNorm(); }

  /// The load that the rows bear out best, followed by those that fit about as well; or none.
  GREYFIT_LAZY [[nodiscard]] std::vector<LoadTrial> run(const std::vector<LoadKind>& kinds) const {
    if (!regression_.redundant()) {
      return {};
    }
    std::vector<LoadTrial> trials;
    for (const Load& load : possible_loads(rows_.model.mechanism(), kinds)) {
      // At one frequency, the small errors of a load that was found can pose as a second.
      const bool suspect = rows_.equations.rigid > own_ && rows_.is_narrow(load.drive);
      if (LoadTrial trial = best_of_kind(load);
          gains(trial) &&
          ((!suspect && is_white(trial.residuals)) || squares() > clear_gain * trial.squares) &&
          is_real(trial) && beyond_ringing(trial)) {
        trial.sure = exceeds_chance(squares(), trial);
        if (trial.sure || squares() > clear_gain * trial.squares) {
          trials.push_back(std::move(trial));
        }
      }
    }
    if (trials.empty()) {
      return {};
    }
    const double variance = regression_.variance_of(
        std::ranges::min_element(trials, {}, &LoadTrial::squares)->residuals);
    std::ranges::sort(trials, {}, [&](const LoadTrial& trial) {
      return trial.squares / variance + trial.penalty;
    });
    const double limit = trials.front().squares + chi_squared_limit(1) * variance;
    const Index drive = trials.front().load.drive;
    std::erase_if(trials, [&](const LoadTrial& trial) {
      return trial.squares > limit || trial.load.drive != drive;
    });
    trials.front().variance = variance;
    trials.front().inertia_gain =
        1 - inertia_of(drive, plain_.coefficients) / inertia_of(drive, trials.front().rigid);

    return trials;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] static bool is_white(const Eigen::MatrixXd& residuals) {
    WhitenessTest test;
    for (Index drive = 0; drive < residuals.cols(); ++drive) {
      test.add(residuals.col(drive));
    }
    return test.passed();
  }

  /// A drive is often fastest in the middle of its travel, so more drag one way can pose as a load.
  GREYFIT_LAZY [[nodiscard]] static std::vector<Eigen::MatrixXd> uneven_friction(
      const SlidingRows& rows, bool reversals) {
    std::vector<Eigen::MatrixXd> all = SlidingRegression::smooth_friction(rows.velocity);
    Eigen::MatrixXd signs;
    for (const FilteredLog& log : std::span(rows.logs).first(reversals ? rows.logs.size() : 0)) {
      append_rows(signs, log.rows_of(log.motion().velocity.cwiseSign()));
    }
    for (Index drive = 0; drive < rows.velocity.cols(); ++drive) {
      append_columns(all[drive], rows.velocity.col(drive).cwiseAbs());
      if (reversals) {
        append_columns(all[drive], signs.col(drive));
      }
    }
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] static Eigen::MatrixXd with_rate(const SlidingRows& rows,
                                                              double delay) {
    const double probe = 0.1 * rows.period;
    Eigen::MatrixXd all = rows.rigid;
    append_columns(all, rows.forces(delay + probe) - rows.forces(delay - probe));
    return all;
  }

  /// More than a negligible force, and than white noise would.
  GREYFIT_LAZY [[nodiscard]] bool gains(const LoadTrial& trial) const {
    const Index drive = trial.load.drive;
    return squares() - trial.squares >
           std::max(
               std::pow(negligible_force * rows_.spreads[drive] * weights_.col(drive).norm(), 2),
               trial.penalty * trial.squares / regression_.freedom());
  }

  GREYFIT_LAZY [[nodiscard]] bool exceeds_chance(double squares, const LoadTrial& trial) const {
    return squares - trial.squares > trial.penalty * regression_.variance_of(trial.residuals);
  }

  GREYFIT_LAZY [[nodiscard]] LoadTrial best_of_kind(const Load& load) const {
    LoadTrial best{load};
    for (const Load& start : starts_of(load)) {
      if (LoadTrial trial = tried(start);
          trial.squares < best.squares &&
          (load.kind != LoadKind::compliance || trial.load.amplitudes[0] > 0)) {
        best = std::move(trial);
      }
    }
    if (load.is_searched() && gains(best)) {
      best = tried(refined(best.load));
      // Each row could have given a shape its own best fit to the noise.
      best.penalty += chi_squared_limit(1) + 2 * std::log(regression_.freedom());
    }
    return best;
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Load> starts_of(const Load& load) const {
    if (!load.is_searched()) {
      return load.guesses(travel_of(rows_.logs, load.drive));
    }
    return load.kind == LoadKind::cogging ? cogging_starts(load) : compliance_starts(load);
  }

  /// The rows of a load's amplitudes, and of each log's ringing if it has any.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd columns_of(const Load& load) const {
    const Index own = load.amplitude_count();
    const Index ringing = load.kind == LoadKind::compliance ? 2 : 0;
    Eigen::MatrixXd all =
        Eigen::MatrixXd::Zero(weights_.rows(), own + ringing * std::ssize(rows_.logs));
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

  GREYFIT_LAZY [[nodiscard]] static Eigen::Vector2d ringing_in_row(const FilteredLog& log,
                                                                   const Load& load, Index row) {
    const double interval = log.motion().interval;
    return log.filter().gain(load.shapes[0] * interval) *
           free_ringing(load, log.filter().instant(row) * interval);
  }

  GREYFIT_LAZY [[nodiscard]] LoadTrial tried(const Load& load) const {
    return tried(load, columns_of(load));
  }

  GREYFIT_LAZY [[nodiscard]] LoadTrial tried(const Load& load,
                                             const Eigen::MatrixXd& columns) const {
    const SlidingRegression::Rival fit =
        regression_.with(in_drive(columns, load.drive, drives_), plain_);
    const Index own = load.amplitude_count();
    LoadTrial trial{
        .load = load,
        .rigid = (plain_.coefficients + fit.shift).head(rows_.equations.rigid),
        .rigid_sd = (variances_ + fit.spread.diagonal()).head(rows_.equations.rigid).cwiseSqrt(),
        .ringing = fit.coefficients.tail(columns.cols() - own),
        .residuals = fit.residuals,
        .squares = fit.residuals.squaredNorm(),
        .delay = delay_,
        .penalty = chi_squared_limit(static_cast<double>(columns.cols()))};
    std::copy_n(fit.coefficients.data(), own, trial.load.amplitudes.begin());
    return trial;
  }

  /// The inertia that a drive feels with these values of the mechanism's own parameters.
  GREYFIT_LAZY [[nodiscard]] double inertia_of(Index drive, const Eigen::VectorXd& values) const {
    Eigen::VectorXd force = rows_.known.col(drive);
    for (Index k = 0; k < own_; ++k) {
      force += values[k] * rows_.rigid.col(k * drives_ + drive);
    }
    Eigen::MatrixXd columns(force.size(), 2);
    columns << rows_.acceleration.col(drive), rows_.position.col(drive);
    return SlidingRegression(columns, {friction_[drive]}, weights_.col(drive), {true})
        .solve(force)
        .coefficients[0];
  }

  /// Whether it is more than a smooth stand-in for a noisy acceleration. Noise is quick, so it does
  /// not reach the part of the inertia that is compliant. That may be all of it, where the motion
  /// has frequencies enough to show as much.
  GREYFIT_LAZY [[nodiscard]] bool is_real(const LoadTrial& trial) const {
    const Index drive = trial.load.drive;
    const auto excess = [&](const Eigen::MatrixXd& residuals) {
      return excess_of(residuals.col(drive).squaredNorm(),
                       rows_.force_noise.col(drive).cwiseProduct(weights_.col(drive)).squaredNorm(),
                       regression_.freedom() / static_cast<double>(drives_));
    };
    double quick = inertia_of(drive, trial.rigid);
    if (trial.load.kind == LoadKind::compliance) {
      constexpr double allowance = 1.2;  // The inertia is rough, and the drive's own may be small.
      constexpr double least_own = 0.25;
      const double hung = trial.load.amplitudes[0];
      if (!(hung > 0 && hung < allowance * quick)) {
        return false;
      }
      // With no damping, it only rings on from a step that the filter has blurred. And were most of
      // the inertia to hang on it, the rigid fit would be far worse, not just somewhat.
      constexpr double far_worse_squares = 10;
      const bool shown = !rows_.is_narrow(drive) && trial.load.shapes[1] > 0 &&
                         squares() > far_worse_squares * trial.squares;
      quick = std::max(quick - hung, shown ? least_own * quick : 0);
    }
    return gains_beyond_mass(excess(trial.residuals), quick, excess(plain_.residuals),
                             inertia_of(drive, plain_.coefficients));
  }

  /// The ringing alone can take up whatever is wrong at the start of a log.
  GREYFIT_LAZY [[nodiscard]] bool beyond_ringing(const LoadTrial& trial) const {
    if (trial.ringing.size() == 0) {
      return true;
    }
    Eigen::MatrixXd columns = columns_of(trial.load);
    columns.col(0).setZero();
    return exceeds_chance(tried(trial.load, columns).squares, trial);
  }

  /// Where a load's shapes are sought. A longer period, or a slower load, is a spring in disguise.
  GREYFIT_LAZY [[nodiscard]] Interval range_of(const Load& load) const {
    // Times the travel. A weight behind a gear shows a part of a period, but not on a slide.
    const double longest = turn_in(rows_.model.mechanism().drives[load.drive]) == 0 ? 1 : 4;
    const double speed = rms_of(rows_.velocity.col(load.drive));
    if (load.kind == LoadKind::cogging) {
      const auto position = rows_.position.col(load.drive);
      return {speed * rows_.period / 2, longest * (position.maxCoeff() - position.minCoeff())};
    }
    return {rms_of(rows_.acceleration.col(load.drive)) / spread_of(rows_.velocity.col(load.drive)) /
                (2 * std::numbers::pi),
            1 / rows_.period};
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Load> cogging_starts(Load load) const {
    constexpr double bins_per_period = 8;
    constexpr double most_bins = 1 << 16;
    constexpr Index padding = 4;  // The spectrum's lines then miss no peak.
    const Interval periods = range_of(load);
    const auto position = rows_.position.col(load.drive);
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
          plain_.residuals(row, load.drive);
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

  GREYFIT_LAZY [[nodiscard]] std::vector<Load> compliance_starts(Load load) const {
    constexpr double ratio = 1.25;  // The flanks of a resonance are wider than this.
    constexpr double usual_damping = 0.05;
    constexpr std::size_t most = 25;
    const Interval frequencies = range_of(load);
    std::vector<Load> starts;
    if (!is_white(plain_.residuals.col(load.drive))) {
      for (load.shapes = {frequencies.upper, usual_damping};
           load.shapes[0] > frequencies.lower && starts.size() < most; load.shapes[0] /= ratio) {
        starts.push_back(load);
      }
    }
    return starts;
  }

  /// A shape stays free in the fit only if the fit is nearly linear over its error.
  GREYFIT_LAZY [[nodiscard]] Load refined(Load load) const {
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
        fit_series(shapes, weights_.size(),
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
  Index own_;
  Index drives_;
  bool reversals_;  ///< Their rows count too.
  std::vector<Eigen::MatrixXd> friction_;
  const Eigen::MatrixXd& weights_;
  double delay_;
  SlidingRegression regression_;  ///< With no load.
  SlidingRegression::Solution plain_;
  Eigen::VectorXd variances_;  ///< Of its coefficients.
};

/// LoadSearch::run() at the `delay` that was found, or with no delay if that does as well. A load
/// that is missing can pose as a delay, and a compliant load's damping trades against one.
GREYFIT_LAZY [[nodiscard]] inline std::vector<LoadTrial> find_loads(
    const SlidingRows& rows, Index own, double delay, const std::vector<LoadKind>& kinds,
    bool reversals) {
  const Parameter& given = rows.parameters.back();
  const LoadSearch search(rows, own, delay, is_open(given), reversals);
  std::vector<LoadTrial> late = search.run(kinds);
  if (!is_open(given) || (late.empty() && delay == given.value)) {
    return late;
  }
  const std::vector<LoadTrial> prompt =
      LoadSearch(rows, own, given.value, false, reversals).run(kinds);
  if (prompt.empty()) {
    return late;
  }
  // A delay alone is the plainer story, but at one frequency the sliding rows cannot choose.
  const bool alike = !late.empty() || (!prompt.front().load.is_searched() &&
                                       rows.is_narrow(prompt.front().load.drive));
  const double rival = late.empty() ? search.squares() : late.front().squares;
  const double limit =
      alike ? rival + chi_squared_limit(1) * prompt.front().variance : rival / clear_gain;
  return prompt.front().squares < limit ? prompt : late;
}

/// From the sliding rows. At one frequency these cannot show a spring or a weight, but the jolt of
/// each reversal may, if the load raises the inertia by more than friction's errors there can.
/// Noise only lowers it. A weight whose curvature the sliding rows miss is then taken for a spring,
/// since friction's errors would decide between the two.
GREYFIT_LAZY [[nodiscard]] inline std::vector<LoadTrial> find_loads(const SlidingRows& rows,
                                                                    Index own, double delay) {
  std::vector<LoadKind> kinds = rows.model.options().loads;
  std::vector<LoadTrial> trials = find_loads(rows, own, delay, kinds, false);
  if (trials.empty() && rows.equations.rigid == own && rows.is_narrow(0)) {
    const bool spring = std::ranges::count(kinds, LoadKind::spring) > 0;
    std::erase_if(kinds, [&](LoadKind kind) {
      return Load{kind}.is_searched() || (spring && kind == LoadKind::weight);
    });
    trials = find_loads(rows, own, delay, kinds, true);
    if (!trials.empty() && trials.front().inertia_gain < 4 * reversal_error) {
      trials.clear();
    }
  }
  return trials;
}

}  // namespace greyfit::detail::driving
