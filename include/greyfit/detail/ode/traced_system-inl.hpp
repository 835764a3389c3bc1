/// @file
/// The bodies of detail/ode/traced_system.hpp: classical Runge-Kutta steps of several legs at once,
/// with the derivatives of those very steps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/lane_player.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

GREYFIT_INLINE TracedSystem::TracedSystem(Formulas traced)
    : formulas(std::move(traced)),
      rates(formulas, formulas.rates),
      outputs(formulas, formulas.outputs),
      initial(formulas, formulas.initial) {}

/// The sample interval that each lane is in, with its inputs.
template <int Lanes>
class LaneIntervals {
 public:
  LaneIntervals(const Formulas& formulas, const Course& course)
      : formulas_(formulas),
        course_(course),
        pieces_(course.inputs().pieces()),
        loaded_(formulas.inputs * pieces_),
        cubics_(4 * loaded_.size()) {}

  /// Puts a lane into the interval that follows an instant, and returns its width.
  double enter(int lane, Index instant) {
    const Eigen::VectorXd& time = course_.time();
    const bool last = instant + 1 == time.size();
    start_[lane] = time[instant] - time[0];
    end_[lane] = time[last ? instant : instant + 1];
    for (Index input = 0; last && input < formulas_.inputs; ++input) {
      loaded_[input * pieces_] = {course_.input_samples()(instant, input)};
    }
    if (!last && !loaded_.empty()) {
      course_.inputs().load(time, course_.input_samples(), instant, loaded_);
    }
    for (std::size_t k = 0; k < cubics_.size(); ++k) {
      cubics_[k][lane] = loaded_[k / 4][k % 4];
    }
    return width_[lane] = end_[lane] - time[instant];
  }

  [[nodiscard]] const Abreast<Lanes>& width() const { return width_; }

  /// Gives a player the time and the inputs at a fraction of each interval.
  void set(LanePlayer<Lanes>& player, const Abreast<Lanes>& fraction) const {
    Abreast<Lanes>& elapsed = player.variable(formulas_.elapsed());
    elapsed = start_ + fraction * width_;
    player.variable(formulas_.time()) = (course_.time()[0] + elapsed).min(end_);
    for (Index input = 0; input < formulas_.inputs; ++input) {
      Abreast<Lanes>& value = player.variable(formulas_.input(input));
      const Abreast<Lanes>* cubic = &cubics_[4 * input * pieces_];
      if (pieces_ == 1) {
        value = cubic[0] + fraction * (cubic[1] + fraction * (cubic[2] + fraction * cubic[3]));
        continue;
      }
      for (int lane = 0; lane < Lanes; ++lane) {
        const double position = fraction[lane] * static_cast<double>(pieces_);
        const Index piece = std::min(static_cast<Index>(position), pieces_ - 1);
        const Abreast<Lanes>* own = cubic + 4 * piece;
        value[lane] = evaluate_cubic({own[0][lane], own[1][lane], own[2][lane], own[3][lane]},
                                     position - static_cast<double>(piece));
      }
    }
  }

 private:
  const Formulas& formulas_;
  const Course& course_;
  Index pieces_;
  std::vector<Cubic> loaded_;
  std::vector<Abreast<Lanes>> cubics_;  ///< The four coefficients of each piece of each input.
  Abreast<Lanes> start_;                ///< s since the initial state.
  Abreast<Lanes> end_;                  ///< s, on the experiment's axis.
  Abreast<Lanes> width_;
};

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
        intervals_(formulas_, course),
        rates_(formulas_, system.rates, sweep),
        outputs_(formulas_, system.outputs, sweep),
        now_(states_ * (directions_ + 1), Values::Zero()),
        sum_(now_),
        stages_{now_, now_},
        shown_(directions_),
        row_(directions_) {}

  void run() {
    begin();
    const double density = static_cast<double>(sweep_.steps) / course_.interval;
    std::array<Passage, Lanes> ways;
    for (int lane = 0; lane < Lanes; ++lane) {
      ways[lane] = leg_in(lane).passage(course_);
    }
    for (bool moving = true; moving;) {
      Values steps;
      for (int lane = 0; lane < Lanes; ++lane) {
        const auto [instant, last] = ways[lane];
        const double width = intervals_.enter(lane, std::min(instant, last));
        steps[lane] = instant < last ? std::floor(Course::fixed_steps(width, density)) : 0;
      }
      report(ways);
      cross(steps);
      moving = steps.maxCoeff() > 0;
      for (Passage& way : ways) {
        ++way.first;
      }
    }
    finish();
  }

 private:
  [[nodiscard]] const Leg& leg_in(int lane) const {
    return legs_[std::min<Index>(lane, std::ssize(legs_) - 1)];
  }

  /// The values come after the derivatives, as if they were one more direction.
  [[nodiscard]] Values* along(Tangents<Lanes>& all, Index direction) const {
    return all.data() + direction * states_;
  }

  void play(LanePlayer<Lanes>& player, Tangents<Lanes>& at) {
    std::copy_n(along(at, directions_), states_, &player.variable(formulas_.state(0)));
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
    sum_ = now_;
    for (Index k = 0; k < states_; ++k) {
      along(now_, directions_)[k][0] = initial.result(k)[0];
      for (Index direction = 0; direction < directions_; ++direction) {
        initial.slope(k, direction, along(sum_, direction), shown_[direction]);
        along(now_, direction)[k][0] = shown_[direction][0];
      }
    }
  }

  void report(const std::array<Passage, Lanes>& ways) {
    intervals_.set(outputs_, Values::Zero());
    play(outputs_, now_);
    const Index lead = course_.lead();
    for (Index output = 0; output < std::ssize(formulas_.outputs); ++output) {
      for (Index direction = 0; direction < directions_; ++direction) {
        outputs_.slope(output, direction, along(now_, direction), shown_[direction]);
      }
      for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
        const Leg& leg = legs_[lane];
        if (const Index sample = ways[lane].first - lead;
            sample >= 0 && sample < leg.first + leg.count) {
          std::ranges::transform(shown_, row_.begin(),
                                 [&](const Values& all) { return all[lane]; });
          leg.rows->add(sample, output, outputs_.result(output)[lane], row_);
        }
      }
    }
  }

  /// Takes each lane across its interval in its own number of steps.
  void cross(const Values& steps) {
    const Values share = steps.max(1).inverse();
    const auto most = static_cast<Index>(steps.maxCoeff());
    Values fraction = Values::Zero();
    intervals_.set(rates_, fraction);
    for (Index step = 0; step < most; ++step) {
      const Values part = (steps - static_cast<double>(step)).max(0).min(1) * share;
      const Values length = part * intervals_.width();
      stage(now_, now_, length * (1.0 / 6), sum_, length * 0.5, &stages_[0]);
      intervals_.set(rates_, fraction + 0.5 * part);
      stage(stages_[0], sum_, length * (1.0 / 3), sum_, length * 0.5, &stages_[1]);
      stage(stages_[1], sum_, length * (1.0 / 3), sum_, length, &stages_[0]);
      fraction += part;
      intervals_.set(rates_, fraction);
      stage(stages_[0], sum_, length * (1.0 / 6), now_, length, nullptr);
    }
  }

  /// With the rates k at `at`: sum = before + weight k, and next = now + reach k.
  [[gnu::flatten]] void stage(Tangents<Lanes>& at, const Tangents<Lanes>& before,
                              const Values& weight, Tangents<Lanes>& sum, const Values& reach,
                              Tangents<Lanes>* next) {
    using P = Piece<Lanes>;
    play(rates_, at);
    for (Index direction = 0, entry = 0; direction <= directions_; ++direction) {
      for (Index k = 0; k < states_; ++k, ++entry) {
        for (int first = 0; first < Lanes; first += P::size) {
          const P rate = direction < directions_
                             ? rates_.slope(k, direction, along(at, direction), first)
                             : P::load(&rates_.result(k)[first]);
          if (next != nullptr) {
            (P::load(&now_[entry][first]) + P::load(&reach[first]) * rate)
                .store(&(*next)[entry][first]);
          }
          (P::load(&before[entry][first]) + P::load(&weight[first]) * rate)
              .store(&sum[entry][first]);
        }
      }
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
  LanePlayer<Lanes> rates_;
  LanePlayer<Lanes> outputs_;
  Tangents<Lanes> now_;
  Tangents<Lanes> sum_;
  std::array<Tangents<Lanes>, 2> stages_;
  std::vector<Values> shown_;  ///< One output's derivatives.
  std::vector<double> row_;
};

class LaneSimulator final : public Simulator {
 public:
  LaneSimulator(std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
                bool batches_only)
      : Simulator({.states = plain->traits.states, .lanes = true}, plain->course),
        plain_(std::move(plain)),
        system_(std::move(system)),
        batches_only_(batches_only) {}

  [[nodiscard]] bool smooth(std::span<const double> values) const override {
    return plain_->smooth(values);
  }

  void advance(const Sweep& sweep, std::span<Leg> legs) const override {
    constexpr std::size_t fewest = 6;  // Legs that take as long one by one as a full batch does.
    const Sweep fixed{sweep.values, sweep.wanted,
                      sweep.steps > 0 ? sweep.steps : course.integration.steps_per_sample};
    const bool playable = fixed.steps > 0 && smooth(sweep.values);
    while (playable && !legs.empty() && (legs.size() >= fewest || !batches_only_)) {
      const std::size_t count =
          legs.size() < fewest ? 1 : std::min<std::size_t>(batch, legs.size());
      if (count == 1) {
        LaneMarch<1>(*system_, course, fixed, legs.first(count)).run();
      } else {
        LaneMarch<batch>(*system_, course, fixed, legs.first(count)).run();
      }
      legs = legs.subspan(count);
    }
    plain_->advance(sweep, legs);
  }

 private:
  std::shared_ptr<const Simulator> plain_;
  std::shared_ptr<const TracedSystem> system_;
  bool batches_only_;
};

GREYFIT_INLINE std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool batches_only) {
  return std::make_shared<LaneSimulator>(std::move(plain), std::move(system), batches_only);
}

}  // namespace greyfit::detail
