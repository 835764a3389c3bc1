/// @file
/// Classical Runge-Kutta steps of several legs at once, with the derivatives of those very steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/ode/lane_intervals.hpp"

namespace greyfit::detail {

/// Lanes beyond the legs repeat the last one, and a lane that has arrived takes steps of no length.
template <int Lanes>
class LaneMarch {
  using Values = Abreast<Lanes>;

 public:
  LaneMarch(const TracedSystem& system, const Course& course, const Sweep& sweep,
            std::span<Leg> legs)
      : system_(system),
        formulas_(system.formulas),
        course_(course),
        sweep_(sweep),
        legs_(legs),
        states_(formulas_.states),
        directions_(std::ssize(sweep.wanted)),
        intervals_(system, course),
        step_(formulas_, system.step, sweep),
        outputs_(formulas_, system.outputs, sweep),
        now_(states_ * (directions_ + 1), Values::Zero()),
        next_(now_),
        shown_(depth * std::ssize(formulas_.outputs) * (directions_ + 1)) {}

  void run() {
    [[maybe_unused]] const FlushToZero flushing;
    begin();
    const double density = sweep_.steps / course_.interval;
    for (Index passed = 0, taken = depth; taken == depth; passed += depth) {
      for (int lane = 0; lane < Lanes; ++lane) {
        const auto [first, last] = leg_in(lane).passage(course_);
        intervals_.load(lane, {first + passed, last});
      }
      for (taken = 0; taken < depth; ++taken) {
        intervals_.enter(taken);
        measure(taken);
        const Values& width = intervals_.width();
        if (width.maxCoeff() == 0) {
          break;
        }
        // As Course::fixed_steps(), and none where there is no width.
        cross((width * density + 0.5).floor().max((width / course_.interval).min(1).ceil()));
      }
      report(passed, passed + depth);
    }
    finish();
  }

 private:
  static constexpr Index depth = LaneIntervals<Lanes>::depth;

  [[nodiscard]] const Leg& leg_in(int lane) const {
    return legs_[std::min<Index>(lane, std::ssize(legs_) - 1)];
  }

  /// The values come after the derivatives, as if they were one more direction.
  [[nodiscard]] Values* along(Tangents<Lanes>& all, Index direction) const {
    return all.data() + direction * states_;
  }

  void play(LanePlayer<Lanes>& player, Tangents<Lanes>& at) {
    for (Index k = 0; k < states_; ++k) {
      player.variable(formulas_.state(k)) = along(at, directions_)[k];
    }
    player.run();
  }

  void begin() {
    for (int lane = 0; lane < Lanes; ++lane) {
      const std::span<const double> start = leg_in(lane).start;
      for (Index k = 0; k < states_; ++k) {
        along(now_, directions_)[k][lane] =
            start.empty() ? sweep_.values[formulas_.state(k)] : start[k];
      }
    }
    for (Index direction = 0; direction < directions_; ++direction) {
      if (const Index state = sweep_.wanted[direction] - formulas_.parameters; state >= 0) {
        along(now_, direction)[state].setOnes();
      }
    }
    if (formulas_.initial.empty() || legs_.front().first > 0) {
      return;
    }
    LanePlayer<Lanes> initial(formulas_, system_.initial, sweep_);
    play(initial, now_);
    next_ = now_;
    for (Index k = 0; k < states_; ++k) {
      along(now_, directions_)[k][0] = initial.result(k)[0];
      for (Index direction = 0; direction < directions_; ++direction) {
        initial.slope(k, direction, along(next_, direction), shown_[direction]);
        along(now_, direction)[k][0] = shown_[direction][0];
      }
    }
  }

  /// An output's derivatives and value at one of the samples that wait.
  [[nodiscard]] Values* shown(Index waiting, Index output) {
    return &shown_[(waiting * std::ssize(formulas_.outputs) + output) * (directions_ + 1)];
  }

  [[gnu::flatten]] void measure(Index waiting) {
    intervals_.set(outputs_, 0, Values::Zero());
    play(outputs_, now_);
    for (Index output = 0; output < std::ssize(formulas_.outputs); ++output) {
      Values* all = shown(waiting, output);
      for (Index direction = 0; direction < directions_; ++direction) {
        outputs_.slope(output, direction, along(now_, direction), all[direction]);
      }
      all[directions_] = outputs_.result(output);
    }
  }

  /// Hands over the samples that wait, which count from each leg's first instant.
  void report(Index from, Index to) {
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      const Leg& leg = legs_[lane];
      const Index first = leg.passage(course_).first - course_.lead() + from;
      const Index end = std::min(first + to - from, leg.first + leg.count);
      for (Index sample = std::max<Index>(first, 0); sample < end; ++sample) {
        for (Index output = 0; output < std::ssize(formulas_.outputs); ++output) {
          const Values* all = shown(sample - first, output);
          leg.rows->append(sample, output, all[directions_][lane],
                           [&](Index k) { return all[k][lane]; });
        }
      }
    }
  }

  /// Takes each lane across its interval in its own number of steps.
  [[gnu::flatten]] void cross(const Values& steps) {
    const Values share = steps.max(1).inverse();
    const auto most = static_cast<Index>(steps.maxCoeff());
    Values fraction = Values::Zero();
    for (Index step = 0; step < most; ++step) {
      const Values part = (steps - static_cast<double>(step)).max(0).min(1) * share;
      step_.variable(formulas_.length()) = part * intervals_.width();
      intervals_.set(step_, 0, fraction);
      intervals_.set(step_, 1, fraction + 0.5 * part);
      fraction += part;
      intervals_.set(step_, 2, fraction);
      play(step_, now_);
      for (Index k = 0; k < states_; ++k) {
        for (Index direction = 0; direction < directions_; ++direction) {
          step_.slope(k, direction, along(now_, direction), along(next_, direction)[k]);
        }
        along(next_, directions_)[k] = step_.result(k);
      }
      now_.swap(next_);
    }
  }

  void finish() {
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      Leg& leg = legs_[lane];
      leg.end.resize(states_, directions_ + 1);
      std::ranges::transform(now_, leg.end.data(), [&](const Values& all) { return all[lane]; });
      require<EvaluationError>(
          std::isfinite(leg.end(0, directions_)),
          "the simulation blew up before t = ", course_.time()[leg.passage(course_).last],
          " s; the system is unstable there, or needs more steps_per_sample");
    }
  }

  const TracedSystem& system_;
  const Formulas& formulas_;
  const Course& course_;
  const Sweep& sweep_;
  std::span<Leg> legs_;
  Index states_;
  Index directions_;
  LaneIntervals<Lanes> intervals_;
  LanePlayer<Lanes> step_;
  LanePlayer<Lanes> outputs_;
  Tangents<Lanes> now_;
  Tangents<Lanes> next_;
  std::vector<Values> shown_;
};

}  // namespace greyfit::detail
