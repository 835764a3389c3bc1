/// @file
/// Moves the ends of each fitted decay outward, for as long as the record follows the model.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/detail/oscillator/background_steps.hpp"
#include "greyfit/detail/oscillator/decay_start.hpp"

namespace greyfit::detail {

/// An oscillator with time running backwards. Its outputs are the reading, q and v.
struct RewoundOscillator {
  Oscillator oscillator;

  static constexpr int states = 2;
  static constexpr int outputs = 3;

  [[nodiscard]] std::vector<Parameter> parameters() const { return oscillator.parameters(); }

  void derivative(const auto& at, auto& rate) const {
    rate = {-at.state[1], -oscillator.acceleration(at)};
  }

  void output(const auto& at, auto& all) const {
    oscillator.output(at, all);
    all[1] = at.state[0];
    all[2] = at.state[1];
  }
};

/// The means of consecutive blocks, times the root of their count, so that white noise keeps its
/// size. NaN counts as 0.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd block_sums(const Eigen::VectorXd& errors,
                                                             Index width) {
  Eigen::VectorXd sums((errors.size() + width - 1) / width);
  for (Index k = 0; k < sums.size(); ++k) {
    const auto block =
        errors.segment(k * width, std::min(width, errors.size() - k * width)).array();
    sums[k] = block.isNaN().select(0, block).sum() / std::sqrt(static_cast<double>(block.size()));
  }
  return sums;
}

/// How many of the errors, in the order in which they leave a span, are mere noise of size `sd`.
/// Page's cumulative sum finds where they set in. What disturbs the motion began somewhat earlier,
/// below the noise: by about as long as it then takes to become plain.
[[nodiscard]] inline Index quiet_length(const Eigen::VectorXd& errors, double sd) {
  constexpr double allowance = 2.5;  // In variances.
  constexpr double alarm = 20;
  constexpr double plain = 6;  // In sds.
  double sum = 0;
  Index onset = 0;
  Index k = 0;
  for (; k < errors.size() && sum < alarm; ++k) {
    sum = std::max(0.0, sum + std::pow(errors[k] / sd, 2) - allowance);
    onset = sum == 0 ? k + 1 : onset;
  }
  if (sum < alarm) {
    return errors.size();
  }
  for (k = onset; k < errors.size() && std::abs(errors[k]) < plain * sd;) {
    ++k;
  }
  return k == errors.size() ? 0 : std::max<Index>(0, onset - (k - onset) - 1);
}

/// The fit over wider spans. No model has judged what is new in them, so its suspects are left out.
GREYFIT_LAZY [[nodiscard]] inline WorkingFit with_rows(WorkingFit fit,
                                                       const std::vector<Rows>& rows,
                                                       const std::vector<SensorFaults>& suspects) {
  std::vector<SensorFaults> faults = fit.faults();
  for (std::size_t run = 0; run < rows.size(); ++run) {
    const Rows& old = fit.rows()[run];
    for (const auto list :
         {&SensorFaults::clipped, &SensorFaults::dropouts, &SensorFaults::outliers}) {
      std::vector<Index>& own = faults[old.record].*list;
      std::ranges::copy_if(suspects[old.record].*list, std::back_inserter(own), [&](Index row) {
        return row >= rows[run].first && row < rows[run].end() &&
               (row < old.first || row >= old.end());
      });
      std::ranges::sort(own);
    }
  }
  fit.set_rows(rows, std::move(faults));
  return fit;
}

class SpanEdges {
 public:
  /// `suspects` has each record's faults outside the spans too.
  SpanEdges(const WorkingFit& fit, const std::vector<SensorFaults>& suspects)
      : fit_(fit), suspects_(suspects) {}

  /// The fit over the wider spans, started but not yet refitted.
  GREYFIT_LAZY [[nodiscard]] WorkingFit widened() const {
    std::vector<Rows> rows = fit_.rows();
    std::vector<Eigen::Vector2d> states;
    for (Index run = 0; run < std::ssize(rows); ++run) {
      const bool follows = run > 0 && rows[run - 1].record == rows[run].record;
      states.push_back(move_start(run, rows[run], follows ? rows[run - 1].end() : 0));
    }
    for (Index run = 0; run < std::ssize(rows); ++run) {
      const bool followed = run + 1 < std::ssize(rows) && rows[run + 1].record == rows[run].record;
      move_end(run, rows[run], followed ? rows[run + 1].first : record_of(run).samples());
    }
    WorkingFit wider = rows == fit_.rows() ? fit_ : with_rows(fit_, rows, suspects_);
    for (Index run = 0; run < std::ssize(rows); ++run) {
      start_at(wider.problem(), indexed_name("initial_displacement", run), states[run][0]);
      start_at(wider.problem(), indexed_name("initial_velocity", run), states[run][1]);
    }
    return wider;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] const Experiment& record_of(Index run) const {
    return fit_.task().records()[fit_.rows()[run].record];
  }

  /// Returns the state at the new start.
  GREYFIT_LAZY Eigen::Vector2d move_start(Index run, Rows& rows, Index limit) const {
    const Experiment& record = record_of(run);
    const Eigen::VectorXd values = fit_.oscillator_values(run);
    // Backwards, a decay grows, and so does the error of its extrapolation.
    constexpr double most_growth = 3;
    const double rate = std::abs(fit_.coefficient(TermKind::linear_damping));
    const Index reachable =
        rows_within(record, 0,
                    {record.axis[rows.first] -
                         std::min(2 * most_growth / rate, 2 * duration_of(fit_.runs()[run])),
                     infinity})
            .first;
    for (Index count = rows.first - std::max(limit, reachable); count > 0; count /= 4) {
      const Eigen::VectorXd times = record.axis.segment(rows.first - count, count + 1).reverse();
      try {
        const Eigen::MatrixXd past =
            predict(OdeModel{RewoundOscillator{fit_.oscillator()}}, values, {.axis = -times});
        const Eigen::VectorXd predicted = past.col(0) + fit_.background_at(run, times);
        const Index taken = agreement(run, rows.first - 1, -1, predicted.tail(count));
        rows = {rows.record, rows.first - taken, rows.count + taken};
        return past.row(taken).tail<2>();
      } catch (const EvaluationError&) {
        continue;  // Nonlinear damping blows up in a finite time.
      }
    }
    return values.tail<2>();
  }

  GREYFIT_LAZY void move_end(Index run, Rows& rows, Index limit) const {
    const Rows& old = fit_.rows()[run];
    // Far into the silence there is nothing to gain.
    const Index count = limit - old.end() <= old.count ? limit - old.end() : old.count / 8;
    if (count <= 0) {
      return;
    }
    const Experiment longer{.axis = record_of(run).axis.segment(old.first, old.count + count)};
    try {
      const Eigen::VectorXd predicted =
          predict(fit_.inner(), fit_.oscillator_values(run), longer).col(0).tail(count) +
          fit_.background_at(run, longer.axis.tail(count));
      rows.count += agreement(run, old.end(), 1, predicted);
    } catch (const EvaluationError&) {
      return;  // An unstable model has no future.
    }
  }

  /// For how many rows, from `first` in a direction, the record follows the predictions.
  GREYFIT_LAZY [[nodiscard]] Index agreement(Index run, Index first, Index direction,
                                             const Eigen::VectorXd& predicted) const {
    constexpr double blocks_a_period = 12;
    constexpr Index blocks_for_noise = 48;
    const Index record = fit_.rows()[run].record;
    const SensorFaults& suspects = suspects_[record];
    const Interval& confirmed = fit_.faults()[record].range;
    const Interval range{std::max(confirmed.lower, suspects.range.lower),
                         std::min(confirmed.upper, suspects.range.upper)};
    Eigen::VectorXd errors(predicted.size());
    for (Index k = 0; k < errors.size(); ++k) {
      const Index row = first + direction * k;
      const double reading = record_of(run).outputs(row, 0);
      const bool skipped = std::ranges::binary_search(suspects.outliers, row) ||
                           std::ranges::binary_search(suspects.dropouts, row);
      errors[k] = skipped ? missing
                          : std::clamp(reading, range.lower, range.upper) -
                                std::clamp(predicted[k], range.lower, range.upper);
    }
    const double period =
        2 * std::numbers::pi / (fit_.frequency() * typical_interval(fit_.runs()[run].axis));
    const auto width = static_cast<Index>(
        std::clamp(period / blocks_a_period, 1.0,
                   1.0 + static_cast<double>(fit_.rows()[run].count) / blocks_for_noise));
    Eigen::VectorXd inside = fit_.errors(run);
    if (direction > 0) {
      inside.reverseInPlace();
    }
    const Eigen::VectorXd near =
        block_sums(inside.head(std::min(inside.size(), blocks_for_noise * width)), width);
    const double exact = 1e-6 * (predicted.maxCoeff() - predicted.minCoeff());
    const double sd = std::max(near.norm() / std::sqrt(static_cast<double>(near.size())), exact);
    const Index taken =
        std::min(errors.size(), width * quiet_length(block_sums(errors, width), sd));

    // A drive that is too weak to show in any block still changes the amplitude of them all.
    constexpr double significant = 5;
    const Eigen::VectorXd shape =
        block_sums(predicted.head(taken).array() - fit_.value("output_offset"), width);
    return std::abs(shape.dot(block_sums(errors.head(taken), width))) >
                   significant * sd * shape.norm()
               ? 0
               : taken;
  }

  const WorkingFit& fit_;
  const std::vector<SensorFaults>& suspects_;
};

/// Widens the spans, and returns whether any changed.
GREYFIT_LAZY inline bool widen_spans(WorkingFit& fit, const std::vector<SensorFaults>& suspects) {
  WorkingFit wider = SpanEdges(fit, suspects).widened();
  if (wider.rows() == fit.rows()) {
    return false;
  }
  if (!wider.background().parameters().empty()) {
    wider.refit_runs();
  }
  constexpr double worse = 2;  // A model that leaves this much more has been stretched too far.
  const bool delicate = fit.white() && fit.damping_ratio() > WorkingFit::few_cycles;
  if (!wider.refit() ||
      (!wider.white() && (delicate || wider.estimate().rmse > worse * fit.estimate().rmse))) {
    return false;
  }
  fit = std::move(wider);
  return true;
}

/// An extrapolation says little under heavy damping, or from a few cycles. So where a record's
/// first decay begins near its start, this fits it from there, and keeps that if it fits as well.
GREYFIT_LAZY inline void try_from_the_start(WorkingFit& fit,
                                            const std::vector<SensorFaults>& suspects) {
  constexpr double farthest = 3;  // In periods, or in time constants of an overdamped motion.
  const double ratio = fit.damping_ratio();
  const double scale =
      std::max(2 * std::numbers::pi, ratio < 1 ? 0 : ratio + std::sqrt(ratio * ratio - 1)) /
      fit.frequency();
  std::vector<Rows> rows = fit.rows();
  for (std::size_t run = 0; run < rows.size(); ++run) {
    const Eigen::VectorXd& time = fit.task().records()[rows[run].record].axis;
    if ((run == 0 || rows[run - 1].record != rows[run].record) &&
        time[rows[run].first] - time[0] < farthest * scale) {
      rows[run] = {rows[run].record, 0, rows[run].end()};
    }
  }
  if (rows == fit.rows()) {
    return;
  }
  WorkingFit whole = with_rows(fit, rows, suspects);
  guess_states(whole, fit.inner().linear_decay() ? infinity : 1.5);
  // Most starts that are wrong are plainly so, before any long fit.
  constexpr double hopeless = 10;
  whole.refit_runs();
  if (whole.estimate().rmse > hopeless * fit.estimate().rmse || !whole.refit()) {
    return;
  }
  // The added samples may miss by twice the noise, as those at the largest swing often do.
  const auto squares = [](const WorkingFit& one) {
    return std::pow(one.estimate().rmse, 2) * static_cast<double>(one.estimate().observations);
  };
  const auto added =
      static_cast<double>(whole.estimate().observations - fit.estimate().observations);
  const double variance =
      std::max(squares(fit) / static_cast<double>(fit.estimate().degrees_of_freedom),
               exact_fit * squares(whole) / whole.unexplained());
  // A model that is not exact misses most where the motion is largest.
  constexpr double somewhat_worse = 1.3;
  if (fit.white() ? whole.white() &&
                        squares(whole) - squares(fit) <
                            variance * std::max(4 * added, chi_squared_limit(std::max(1.0, added)))
                  : whole.estimate().rmse < somewhat_worse * fit.estimate().rmse) {
    fit = std::move(whole);
  }
}

/// What ends the span of a heavily damped decay, such as a drift or another mode, may act within it
/// too and pass for its slow part. So this goes on beyond it with a background, and keeps that if
/// it leaves only noise.
GREYFIT_LAZY inline void try_beyond_the_end(WorkingFit& fit,
                                            const std::vector<SensorFaults>& suspects) {
  constexpr Index longest = 8;  // Times the span.
  Rows rows = fit.rows().front();
  rows.count =
      std::min(longest * rows.count, fit.task().records()[rows.record].samples() - rows.first);
  if (fit.rows().size() > 1 || rows == fit.rows().front() ||
      fit.damping_ratio() < WorkingFit::few_cycles) {
    return;
  }
  WorkingFit longer = with_rows(fit, {rows}, suspects);
  longer.set_background({.drift_degree = 2, .unit = fit.background().unit});
  longer.refit_runs();
  if (!longer.refit()) {
    return;
  }
  BackgroundSteps(longer, false).run();
  prune_background(longer);
  if (longer.white() && !longer.background().parameters().empty()) {
    fit = std::move(longer);
  }
}

}  // namespace greyfit::detail
