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

#include "greyfit/detail/numeric/gram.hpp"
#include "greyfit/detail/numeric/lane_qr.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/ode/lane_march.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"
#include "greyfit/detail/ode/unbroken.hpp"

namespace greyfit::detail {

template <int...>
class LaneSimulator final : public Simulator {
  using Targets = std::span<double* const>;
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
      in_pieces(sweep, legs.front(), [&](std::span<Leg> batch, Eigen::MatrixXd& slopes) {
        stream(sweep, batch, [&](Targets targets) { write_linked(sweep, batch, targets, slopes); });
      });
    } else {
      in_batches(legs, [&](std::span<Leg> batch) {
        stream(sweep, batch, [&](Targets targets) { write(sweep, batch, targets); });
      });
    }
  }

  void tabulate(const Sweep& given, Leg& leg, Targets columns) const override {
    const Sweep sweep = with_own_steps(given);
    if (!plays(sweep, {&leg, 1}) || !is_long({&leg, 1})) {
      Simulator::tabulate(given, leg, columns);
      return;
    }
    in_pieces(sweep, leg, [&](std::span<Leg> batch, Eigen::MatrixXd& slopes) {
      std::vector<double*> targets;
      for (const Leg& piece : batch) {
        std::ranges::transform(columns, std::back_inserter(targets),
                               [&](double* column) { return column + piece.first; });
      }
      write_linked(sweep, batch, targets, slopes);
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
  [[nodiscard]] const Formulas* formulas() const override { return &system_->formulas; }

  [[nodiscard]] std::string input_name(Index k) const override { return plain_->input_name(k); }
  [[nodiscard]] std::string output_name(Index k) const override { return plain_->output_name(k); }

  [[nodiscard]] double time_unit() const override { return plain_->time_unit(); }

 private:
  [[nodiscard]] Sweep with_own_steps(Sweep sweep) const {
    sweep.steps = course.steps_or_own(sweep.steps);
    return sweep;
  }

  [[nodiscard]] static bool is_long(std::span<const Leg> legs) {
    return legs.size() == 1 && legs.front().count >= fewest_in_lanes;
  }

  [[nodiscard]] bool plays(const Sweep& sweep, std::span<const Leg> legs) const {
    constexpr std::size_t fewest = 4;  // Legs that take as long one by one as a batch does.
    return !legs.empty() && sweep.steps > 0 && smooth(sweep.values) &&
           (system_->order == Order::fourth || sweep.wanted.empty()) &&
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

  /// Cuts a long leg up. `work` gets each batch with the slopes of its first state, and leaves
  /// those of its last.
  void in_pieces(const Sweep& sweep, Leg& whole,
                 const std::invocable<std::span<Leg>, Eigen::MatrixXd&> auto& work) const {
    const std::shared_ptr<const Unbroken> cut = unbroken(sweep, whole);
    std::vector<Leg> legs = cut->legs();
    std::ranges::for_each(legs, [&](Leg& leg) { leg.rows = whole.rows; });
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(traits.states, std::ssize(sweep.wanted) + 1);
    for (Index k = 0; k < std::ssize(sweep.wanted); ++k) {
      if (const Index state = sweep.wanted[k] - system_->formulas.parameters; state >= 0) {
        slopes(state, k) = 1;
      }
    }
    in_batches(legs, [&](std::span<Leg> batch) { work(batch, slopes); });
    slopes.rightCols(1) = legs.back().end.rightCols(1);
    whole.end = std::move(slopes);
  }

  /// As write(), for pieces that follow one another. Each is differentiated by its own start, and
  /// the chain rule then brings in the `slopes` of that.
  void write_linked(Sweep sweep, std::span<Leg> legs, Targets targets,
                    Eigen::MatrixXd& slopes) const {
    const Index wanted = std::ssize(sweep.wanted);
    if (wanted == 0) {
      write(sweep, legs, targets);
      return;
    }
    const Index states = traits.states;
    const Index first_state = system_->formulas.parameters;
    std::vector<Index> directions(sweep.wanted.begin(),
                                  std::ranges::lower_bound(sweep.wanted, first_state));
    const Index shared = std::ssize(directions);
    directions.resize(shared + states);
    std::iota(directions.begin() + shared, directions.end(), first_state);
    sweep.wanted = directions;
    const Index series = std::ssize(targets) / (wanted + 1);
    Eigen::MatrixXd by_start(std::ranges::max_element(legs, {}, &Leg::count)->count,
                             series * states);
    std::vector<double*> own;
    for (Index k = 0; k < series; ++k) {
      const Targets columns = targets.subspan(k * (wanted + 1), wanted + 1);
      own.insert(own.end(), columns.begin(), columns.begin() + shared);
      for (Index state = 0; state < states; ++state) {
        own.push_back(&by_start(0, k * states + state));
      }
      own.push_back(columns.back());
    }
    write(sweep, legs, own);
    for (Index k = 0; const Leg& leg : legs) {
      const Eigen::MatrixXd against = -slopes;
      for (const Index end = k + series / std::ssize(legs); k < end; ++k) {
        const auto first = own.begin() + k * (shared + states + 1) + shared;
        const Columns columns(first, first + states);
        for (Index column = 0; column < wanted; ++column) {
          double* target = targets[k * (wanted + 1) + column];
          std::fill_n(target, column < shared ? 0 : leg.count, 0.0);
          subtract_columns(columns, std::span(&against(0, column), states),
                           Eigen::VectorXd::Map(target, leg.count));
        }
      }
      slopes = product(leg.end.middleCols(shared, states), slopes);
      slopes.leftCols(shared) += leg.end.leftCols(shared);
    }
  }

  /// Each leg has its columns, as in tabulate() but from its own first sample on; or none has.
  void write(const Sweep& sweep, std::span<Leg> legs, Targets targets) const {
    LaneMarch march(*system_, course, sweep, legs);
    const Index each = std::ssize(targets) / std::ssize(legs);
    AlignedDoubles shown(depth * each * march.lanes());
    march.run(
        [&](Index position) {
          if (each > 0) {
            march.measure(position, &shown[position * each * march.lanes()]);
          }
          march.cross(position);
        },
        [&] {
          for (Index entry = 0; entry < each; ++entry) {
            march.deliver({&shown[entry * march.lanes()], depth, each * march.lanes()},
                          [&](Index lane, Index sample) {
                            return targets[lane * each + entry] + (sample - legs[lane].first);
                          });
          }
        });
  }

  /// Lanes give their rows out of order, so those wait until the batch is over.
  void stream(const Sweep& sweep, std::span<Leg> legs,
              const std::invocable<Targets> auto& fill) const {
    const Index columns = std::ssize(sweep.wanted) + 1;
    const Index count = legs.front().rows != nullptr ? std::ssize(legs) * outputs_ : 0;
    Eigen::MatrixXd waiting(std::ranges::max_element(legs, {}, &Leg::count)->count,
                            count * columns);
    std::vector<double*> targets(waiting.cols());
    for (Index k = 0; k < waiting.cols(); ++k) {
      targets[k] = waiting.data() + k * waiting.rows();
    }
    fill(targets);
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
    const bool factors = !comparison.measured.empty();
    LaneQr qr(factors && !comparison.by_products ? columns : 0, march.lanes());
    LaneGram gram(factors && comparison.by_products ? columns : 0, march.lanes());
    march.run(
        [&](Index position) {
          march.measure(position, &shown[position * each]);
          march.cross(position);
        },
        [&] {
          for (Index output = 0; output < outputs_; ++output) {
            march.deliver(
                {&shown[((output + 1) * columns - 1) * march.lanes()], depth, each},
                [&](Index, Index sample) {
                  return residuals + output * height + (sample - legs.front().first);
                },
                comparison.sds.empty() ? 1 : comparison.sds[output]);
          }
          if (factors) {
            comparison.by_products ? gram.absorb(shown.data(), outputs_ * depth, march.active())
                                   : qr.absorb(shown.data(), outputs_ * depth, march.active());
          }
        });
    for (Index lane = 0; lane < std::ssize(legs) && factors; ++lane) {
      legs[lane].factor = comparison.by_products ? gram.factor(lane) : qr.factor(lane);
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
        [&] {
          march.deliver({shown.data(), depth * track.rows(), lanes},
                        [&](Index, Index sample) { return &track(0, sample); });
        });
  }

  std::shared_ptr<const Simulator> plain_;
  std::shared_ptr<const TracedSystem> system_;
  bool compiled_;
  Index outputs_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Unbroken> last_;
};

GREYFIT_INLINE std::shared_ptr<const TracedSystem> traced_system(Formulas formulas, Order order) {
  return std::make_shared<const TracedSystem>(std::move(formulas), order);
}

GREYFIT_INLINE std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool compiled) {
  return std::make_shared<LaneSimulator<>>(std::move(plain), std::move(system), compiled);
}

}  // namespace greyfit::detail
