/// @file
/// The sample intervals that the lanes of a LaneMarch are about to cross, with their inputs.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "greyfit/detail/ode/lane_player.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

template <int Lanes>
class LaneIntervals {
  using Values = Abreast<Lanes>;

 public:
  /// A lane is served so many samples at a time, since those of all lanes lie far apart in memory.
  static constexpr Index depth = 16;

  LaneIntervals(const TracedSystem& system, const Course& course)
      : formulas_(system.formulas),
        timed_(system.timed),
        course_(course),
        pieces_(course.inputs().pieces()),
        loaded_(formulas_.inputs * pieces_),
        each_(first_coefficient + 4 * std::ssize(loaded_)),
        all_(depth * each_) {}

  /// Gives a lane the intervals that follow the first instants of a passage. From its last instant
  /// on they have no width.
  [[gnu::flatten]] void load(int lane, const Passage& ahead) {
    const Eigen::VectorXd& time = course_.time();
    Values* place = all_.data();
    for (Index k = 0; k < depth; ++k) {
      const Index instant = std::min(ahead.first + k, ahead.last);
      if (instant + 1 < time.size()) {
        course_.inputs().load(time, course_.input_samples(), instant, loaded_);
      } else {
        for (Index input = 0; input < formulas_.inputs; ++input) {
          loaded_[input * pieces_] = {course_.input_samples()(instant, input)};
        }
      }
      (*place++)[lane] = time[instant];
      (*place++)[lane] = time[std::min(instant + 1, ahead.last)];
      for (const Cubic& cubic : loaded_) {
#pragma GCC unroll 4
        for (const double coefficient : cubic) {
          (*place++)[lane] = coefficient;
        }
      }
    }
  }

  /// Moves all lanes into one of those.
  void enter(Index interval) {
    now_ = &all_[interval * each_];
    width_ = now_[1] - now_[0];
  }

  [[nodiscard]] const Values& width() const { return width_; }

  /// Gives a player the time and the inputs at a fraction of each interval.
  [[gnu::flatten]] void set(LanePlayer<Lanes>& player, Index moment, const Values& fraction) const {
    if (timed_) {
      Values& elapsed = player.variable(formulas_.elapsed(moment));
      elapsed = (now_[0] - course_.time()[0]) + fraction * width_;
      player.variable(formulas_.time(moment)) = (course_.time()[0] + elapsed).min(now_[1]);
    }
    for (Index input = 0; input < formulas_.inputs; ++input) {
      Values& value = player.variable(formulas_.input(input, moment));
      const Values* cubic = now_ + first_coefficient + 4 * input * pieces_;
      if (pieces_ == 1) {
        value = cubic[0] + fraction * (cubic[1] + fraction * (cubic[2] + fraction * cubic[3]));
        continue;
      }
      for (int lane = 0; lane < Lanes; ++lane) {
        const double position = fraction[lane] * static_cast<double>(pieces_);
        const Index piece = std::min(static_cast<Index>(position), pieces_ - 1);
        const Values* own = cubic + 4 * piece;
        value[lane] = evaluate_cubic({own[0][lane], own[1][lane], own[2][lane], own[3][lane]},
                                     position - static_cast<double>(piece));
      }
    }
  }

 private:
  /// An interval has its start and its end, and then the cubics of each piece of each input.
  static constexpr Index first_coefficient = 2;

  const Formulas& formulas_;
  bool timed_;
  const Course& course_;
  Index pieces_;
  std::vector<Cubic> loaded_;
  Index each_;
  std::vector<Values> all_;
  const Values* now_ = nullptr;
  Values width_ = Values::Zero();
};

}  // namespace greyfit::detail
