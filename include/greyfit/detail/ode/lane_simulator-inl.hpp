/// @file
/// The bodies of detail/ode/lane_simulator.hpp.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "greyfit/detail/ode/lane_march.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"

namespace greyfit::detail {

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
    const Sweep fixed{sweep.values, sweep.wanted, course.steps_or_own(sweep.steps)};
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

  [[nodiscard]] std::unique_ptr<Field> field() const override { return plain_->field(); }

  [[nodiscard]] std::string input_name(Index k) const override { return plain_->input_name(k); }
  [[nodiscard]] std::string output_name(Index k) const override { return plain_->output_name(k); }

  [[nodiscard]] double time_unit() const override { return plain_->time_unit(); }

 private:
  std::shared_ptr<const Simulator> plain_;
  std::shared_ptr<const TracedSystem> system_;
  bool batches_only_;
};

GREYFIT_INLINE std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool batches_only) {
  if (system->step.by_states.empty()) {
    return plain;
  }
  return std::make_shared<LaneSimulator>(std::move(plain), std::move(system), batches_only);
}

}  // namespace greyfit::detail
