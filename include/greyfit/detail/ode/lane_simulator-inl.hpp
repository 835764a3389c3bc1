/// @file
/// The bodies of detail/ode/lane_simulator.hpp.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/lane_qr.hpp"
#include "greyfit/detail/ode/lane_march.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"
#include "greyfit/detail/ode/unbroken.hpp"

namespace greyfit::detail {

template <int...>
class LaneSimulator final : public Simulator {
  using Stretches = std::span<const LaneMarch::Stretch>;
  static constexpr Index depth = LaneMarch::depth;

 public:
  LaneSimulator(std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
                bool compiled)
      : Simulator({.states = plain->traits.states,
                   .lanes = system->lanes(),
                   .continuous = system->formulas.continuous()},
                  plain->course),
        plain_(std::move(plain)),
        system_(std::move(system)),
        compiled_(compiled),
        outputs_(std::ssize(system_->formulas.outputs)) {}

  [[nodiscard]] bool smooth(std::span<const double> values) const override {
    return plain_->smooth(values);
  }

  void advance(const Sweep& given, std::span<Leg> legs) const override {
    const Sweep sweep = with_own_steps(given);
    if (!plays(sweep, legs)) {
      plain_->advance(given, legs);
    } else if (is_long(legs)) {
      in_pieces(sweep, legs.front(), [&](std::span<Leg> batch) { stream(sweep, batch, true); });
    } else {
      in_batches(legs, [&](std::span<Leg> batch) { stream(sweep, batch, false); });
    }
  }

  void tabulate(const Sweep& given, Leg& leg, std::span<double* const> columns) const override {
    const Sweep sweep = with_own_steps(given);
    if (!plays(sweep, {&leg, 1}) || !is_long({&leg, 1})) {
      Simulator::tabulate(given, leg, columns);
      return;
    }
    in_pieces(sweep, leg, [&](std::span<Leg> batch) {
      std::vector<double*> targets;
      for (const Leg& piece : batch) {
        std::ranges::transform(columns, std::back_inserter(targets),
                               [&](double* column) { return column + piece.first; });
      }
      write(sweep, batch, true, targets);
    });
  }

  bool compare(const Sweep& given, std::span<Leg> legs, const Comparison& comparison,
               Eigen::MatrixXd& residuals) const override {
    const Sweep sweep = with_own_steps(given);
    if (!plays(sweep, legs) || (is_long(legs) && sweep.wanted.empty())) {
      return false;
    }
    in_batches(legs, [&](std::span<Leg> batch) {
      compare_batch(sweep, batch, comparison, &residuals(batch[0].first - legs[0].first, 0),
                    residuals.rows());
    });
    return true;
  }

  void linearise(const Sweep& given, const Leg& whole, Track& track) const override {
    const Sweep sweep = with_own_steps(given);
    Leg leg = whole;
    if (!plays(sweep, {&leg, 1}) || !is_long({&leg, 1})) {
      plain_->linearise(given, whole, track);
      return;
    }
    const std::shared_ptr<const Unbroken> cut = unbroken(sweep, leg);
    std::vector<Leg> legs = cut->legs();
    in_batches(legs, [&](std::span<Leg> batch) { linearise_batch(sweep, batch, track); });
  }

  [[nodiscard]] std::unique_ptr<Field> field() const override { return plain_->field(); }

  [[nodiscard]] std::string input_name(Index k) const override { return plain_->input_name(k); }
  [[nodiscard]] std::string output_name(Index k) const override { return plain_->output_name(k); }

  [[nodiscard]] double time_unit() const override { return plain_->time_unit(); }

 private:
  [[nodiscard]] Sweep with_own_steps(const Sweep& sweep) const {
    return {sweep.values, sweep.wanted, course.steps_or_own(sweep.steps), sweep.rounded};
  }

  [[nodiscard]] static bool is_long(std::span<const Leg> legs) {
    return legs.size() == 1 && legs.front().count >= fewest_in_lanes;
  }

  [[nodiscard]] bool plays(const Sweep& sweep, std::span<const Leg> legs) const {
    constexpr std::size_t fewest = 4;  // Legs that take as long one by one as a batch does.
    return !legs.empty() && sweep.steps > 0 && smooth(sweep.values) &&
           (!compiled_ || legs.size() >= fewest || is_long(legs)) && system_->playable();
  }

  void in_batches(std::span<Leg> legs, const std::invocable<std::span<Leg>> auto& work) const {
    for (Index first = 0; first < std::ssize(legs); first += traits.lanes) {
      work(legs.subspan(first, std::min(traits.lanes, std::ssize(legs) - first)));
    }
  }

  /// The last one is kept, since derivatives are often asked for where values just were.
  [[nodiscard]] std::shared_ptr<const Unbroken> unbroken(const Sweep& sweep, const Leg& leg) const {
    if (const std::scoped_lock lock(mutex_); last_ && last_->is_of(sweep, leg)) {
      return last_;
    }
    auto found = std::make_shared<const Unbroken>(*this, sweep, leg);
    const std::scoped_lock lock(mutex_);
    return last_ = found;
  }

  /// Cuts a long leg up. Each piece starts with the slopes of the whole.
  void in_pieces(const Sweep& sweep, Leg& whole,
                 const std::invocable<std::span<Leg>> auto& work) const {
    const std::shared_ptr<const Unbroken> cut = unbroken(sweep, whole);
    std::vector<Leg> legs = sweep.wanted.empty() ? cut->legs() : cut->legs_with_slopes(sweep);
    std::ranges::for_each(legs, [&](Leg& leg) { leg.rows = whole.rows; });
    in_batches(legs, work);
    whole.end = std::move(legs.back().end);
  }

  /// Each leg has its columns, as in tabulate() but from its own first sample on; or none has.
  void write(const Sweep& sweep, std::span<Leg> legs, bool slopes,
             std::span<double* const> targets) const {
    LaneMarch march(*system_, course, sweep, legs, {}, slopes);
    const Index each = std::ssize(targets) / std::ssize(legs);
    AlignedDoubles shown(depth * each * march.lanes());
    march.run(
        [&](Index position) {
          if (each > 0) {
            march.measure(position, &shown[position * each * march.lanes()]);
          }
          march.cross(position);
        },
        [&](Stretches stretches) {
          for (const auto& [lane, sample, position, count] : stretches) {
            for (Index entry = 0; entry < each && count > 0; ++entry) {
              spread(&shown[(position * each + entry) * march.lanes() + lane], each * march.lanes(),
                     count, targets[lane * each + entry] + (sample - legs[lane].first));
            }
          }
        });
  }

  /// Lanes give their rows out of order, so those wait until the batch is over.
  void stream(const Sweep& sweep, std::span<Leg> legs, bool slopes) const {
    const Index columns = std::ssize(sweep.wanted) + 1;
    const Index count = legs.front().rows != nullptr ? std::ssize(legs) * outputs_ : 0;
    Eigen::MatrixXd waiting(std::ranges::max_element(legs, {}, &Leg::count)->count,
                            count * columns);
    std::vector<double*> targets(waiting.cols());
    for (Index k = 0; k < waiting.cols(); ++k) {
      targets[k] = waiting.data() + k * waiting.rows();
    }
    write(sweep, legs, slopes, targets);
    JacobianBlock block{.rows = Eigen::MatrixXd(JacobianBlock::capacity, columns)};
    for (Index series = 0; series < count; ++series) {
      const Leg& leg = legs[series / outputs_];
      for (Index done = 0; done < leg.count; done += JacobianBlock::capacity) {
        block.size = std::min(JacobianBlock::capacity, leg.count - done);
        block.rows.topRows(block.size) = waiting.block(done, series * columns, block.size, columns);
        std::iota(block.samples.begin(), block.samples.end(), leg.first + done);
        block.outputs.fill(series % outputs_);
        leg.rows->add(block);
      }
    }
  }

  void compare_batch(const Sweep& sweep, std::span<Leg> legs, const Comparison& comparison,
                     double* residuals, Index height) const {
    LaneMarch march(*system_, course, sweep, legs, comparison);
    const Index columns = std::ssize(sweep.wanted) + 1;
    const Index each = outputs_ * columns * march.lanes();
    AlignedDoubles shown(depth * each);
    LaneQr qr(columns, march.lanes());
    march.run(
        [&](Index position) {
          march.measure(position, &shown[position * each]);
          march.cross(position);
        },
        [&](Stretches stretches) {
          for (Index output = 0; output < outputs_; ++output) {
            const double* values = &shown[((output + 1) * columns - 1) * march.lanes()];
            const double sd = comparison.sds.empty() ? 1 : comparison.sds[output];
            for (const auto& [lane, sample, position, count] : stretches) {
              if (count > 0) {
                spread(values + position * each + lane, each, count,
                       residuals + output * height + (sample - legs.front().first), sd);
              }
            }
          }
          if (!comparison.measured.empty()) {
            qr.absorb(shown.data(), outputs_ * depth / LaneQr::block, march.active());
          }
        });
    for (Index lane = 0; lane < std::ssize(legs) && !comparison.measured.empty(); ++lane) {
      legs[lane].factor = qr.factor(lane);
    }
  }

  void linearise_batch(const Sweep& sweep, std::span<Leg> legs, Track& track) const {
    const Index states = traits.states;
    LaneMarch march(*system_, course, sweep, legs);
    const Index lanes = march.lanes();
    const Index each = track.rows() * lanes;
    AlignedDoubles shown(depth * each);
    march.run(
        [&](Index position) {
          double* entries = &shown[position * each];
          march.restart_slopes();
          std::copy_n(march.state(0, states), states * lanes, entries);
          march.measure(position, entries + states * (states + 1) * lanes);
          march.cross(position);
          std::copy_n(march.state(0, 0), states * states * lanes, entries + states * lanes);
        },
        [&](Stretches stretches) {
          for (const auto& [lane, sample, position, count] : stretches) {
            if (count > 0) {
              spread(&shown[position * each + lane], lanes, count * track.rows(),
                     &track(0, sample));
            }
          }
        });
  }

  std::shared_ptr<const Simulator> plain_;
  std::shared_ptr<const TracedSystem> system_;
  bool compiled_;
  Index outputs_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Unbroken> last_;
};

GREYFIT_INLINE std::shared_ptr<const TracedSystem> traced_system(Formulas formulas) {
  return std::make_shared<const TracedSystem>(std::move(formulas));
}

GREYFIT_INLINE std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool compiled) {
  return std::make_shared<LaneSimulator<>>(std::move(plain), std::move(system), compiled);
}

}  // namespace greyfit::detail
