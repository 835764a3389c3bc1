/// @file
/// Fixed Runge-Kutta steps of several legs at once, with the derivatives of those very steps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <span>
#include <vector>

#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

/// A leg in each lane. One that has arrived takes steps of no length.
class LaneMarch {
  using Task = TracedSystem::Task;

 public:
  /// The samples of all lanes lie far apart in memory, so each lane gets so many at a time.
  static constexpr Index depth = 16;

  /// There are at most TracedSystem::lanes() legs. The sweep may have values for each of them in
  /// turn, in place of one set for all.
  GREYFIT_LAZY LaneMarch(const TracedSystem& system, const Course& course, const Sweep& sweep,
                         std::span<Leg> legs, const Comparison& comparison = {})
      : system_(system),
        course_(course),
        sweep_(sweep),
        comparison_(comparison),
        legs_(legs),
        layout_(system.layout(course.inputs().pieces())),
        lanes_(system.lanes()),
        active_(in_whole_lines(std::ssize(legs))),
        states_(system.formulas.states),
        columns_(std::ssize(sweep.wanted) + 1),
        sets_(std::ssize(sweep.values) / system.formulas.time()),
        even_(course.is_even_for(sweep.steps)),
        steady_(steady_values()),
        step_(player(leaps() ? Task::leap : Task::step)),
        couplings_(system.couplings()),
        now_((states_ * (columns_ + (couplings_.empty() ? 0 : states_)) + 1) * lanes_),
        next_(now_.size()),
        samples_((depth + 1) * layout_.sample_rows() * lanes_),
        stretches_(active_) {
    for (Index k = 0; k <= depth; ++k) {
      std::fill_n(sample(k, LaneLayout::stride), active_, 1 / sweep.steps);
      for (Index output = 0; output < layout_.outputs; ++output) {
        std::fill_n(sample(k, layout_.of_output(output) + LaneLayout::weight), active_, 1.0);
      }
    }
    list_sources();
    begin();
  }

  [[nodiscard]] Index lanes() const { return lanes_; }
  [[nodiscard]] Index active() const { return active_; }

  /// The lanes of one entry of the state; the last column is the value.
  [[nodiscard]] double* state(Index row, Index column) {
    return &now_[(column * states_ + row) * lanes_];
  }

  /// Makes the derivatives those by the state as it is now.
  void restart_slopes() {
    std::fill_n(now_.begin(), states_ * (columns_ - 1) * lanes_, 0.0);
    for (Index column = 0; column + 1 < columns_; ++column) {
      if (const Index row = sweep_.wanted[column] - layout_.parameters; row >= 0) {
        std::fill_n(state(row, column), active_, 1.0);
      }
    }
  }

  /// Writes a row of the Jacobian for each output, at one of the `depth` samples.
  GREYFIT_LAZY void measure(Index position, double* rows) {
    if (!measure_.kernel) {
      measure_ = player(Task::measure);
    }
    measure_.kernel->run(measure_.own, rows, now_.data(), sample(position, 0), active_);
  }

  /// Takes each lane on from that sample to the next.
  GREYFIT_LAZY void cross(Index position) {
    const Steps steps = even_ ? sweep_.steps : set_strides(position);
    if (!leaps()) {
      std::fill_n(state(0, columns_), active_, 0.0);
    }
    for (Index step = 0; step < static_cast<Index>(steps); ++step) {
      step_.kernel->run(step_.own, next_.data(), now_.data(), sample(position, 0), active_);
      if (columns_ > 1 && !couplings_.empty()) {
        carry_slopes();
      }
      now_.swap(next_);
    }
  }

  /// Calls `pass(position)` for `depth` samples, which must cross() each; then `passed()`; and so
  /// on. At last it sets Leg::end.
  void cross_all(const std::invocable<Index> auto& pass, const std::invocable auto& passed) {
    [[maybe_unused]] const FlushToZero flushing;
    Index longest = 0;
    for (const Leg& leg : legs_) {
      longest =
          std::max(longest, leg.first + leg.count + course_.lead() - leg.passage(course_).first);
    }
    for (Index done = 0; done < longest; done += depth) {
      load(done);
      for (Index position = 0; position < depth; ++position) {
        pass(position);
      }
      passed();
    }
    finish();
  }

  /// The same. @throws EvaluationError if a solution has blown up.
  void run(const std::invocable<Index> auto& pass, const std::invocable auto& passed) {
    cross_all(pass, passed);
    for (const Leg& leg : legs_) {
      if (!leg.end.col(columns_ - 1).allFinite()) {
        Course::blow_up(course_.time()[leg.passage(course_).last]);
      }
    }
  }

  /// Takes what the samples just passed have shown out of the lanes. The `rows` are as many for
  /// each of them, and `target(lane, sample)` is where those of a sample of the record go.
  void deliver(const WideRows& rows, const std::invocable<Index, Index> auto& target,
               double factor = 1) {
    const Index each = rows.count / depth;
    spare_.resize(std::max(std::ssize(spare_), active_ * rows.count));
    std::array<double*, most_lanes> to{};
    for (Index lane = 0; lane < active_; ++lane) {
      const Stretch& own = stretches_[lane];
      to[lane] = own.count == depth ? target(lane, own.sample) : &spare_[lane * rows.count];
    }
    into_columns(rows, std::span(to).first(active_), factor);
    for (Index lane = 0; lane < active_; ++lane) {
      if (const Stretch& own = stretches_[lane]; own.count > 0 && own.count < depth) {
        std::copy_n(to[lane] + own.position * each, own.count * each, target(lane, own.sample));
      }
    }
  }

 private:
  static constexpr Index most_lanes = 32;

  /// Where a row of the samples comes from.
  struct Source {
    Index row;
    const double* values;
    Index apart = 1;
    bool of_samples = false;  ///< It has no entries for the instants before the record.
    std::array<const double*, most_lanes> starts{};  ///< Of the lanes, while all are whole.
  };

  /// The samples that a lane is passing.
  struct Stretch {
    Index sample = 0;    ///< The first that is measured, in the record,
    Index position = 0;  ///< and among the `depth`.
    Index count = 0;
  };

  struct Player {
    const expression::Kernel* kernel = nullptr;
    AlignedDoubles own{};
  };

  [[nodiscard]] std::span<const double> values_in(Index lane) const {
    const Index count = layout_.parameters + states_;
    return sweep_.values.subspan(std::min(lane, sets_ - 1) * count, count);
  }

  /// As Kernel::prepare() takes them.
  [[nodiscard]] std::vector<double> steady_values() const {
    std::vector<double> values(sweep_.values.begin(), sweep_.values.begin() + layout_.parameters);
    values.push_back(course_.time()[0]);
    for (Index input = 0; input < layout_.inputs; ++input) {
      values.push_back(course_.inputs().kind(input) == Interpolation::hold ? 0 : 1);
    }
    values.insert(values.end(), comparison_.scales.begin(), comparison_.scales.end());
    values.resize(layout_.steady(), 1);
    if (sets_ == 1) {
      return values;
    }
    std::vector<double> rows;
    for (Index k = 0; k < layout_.steady(); ++k) {
      for (Index lane = 0; lane < lanes_; ++lane) {
        rows.push_back(k < layout_.parameters ? values_in(lane)[k] : values[k]);
      }
    }
    return rows;
  }

  [[nodiscard]] bool leaps() const { return even_ && sweep_.steps == 1; }

  GREYFIT_LAZY [[nodiscard]] Player player(Task task) const {
    const bool rounded = sweep_.rounded && columns_ > 1 && task != Task::measure;
    const expression::Kernel& kernel = system_.kernel(
        {task, layout_.pieces, {sweep_.wanted.begin(), sweep_.wanted.end()}, rounded, sets_ == 1});
    return {&kernel, kernel.prepare(steady_)};
  }

  [[nodiscard]] double* sample(Index position, Index row) {
    return &samples_[(position * layout_.sample_rows() + row) * lanes_];
  }

  GREYFIT_LAZY void begin() {
    restart_slopes();
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      const Leg& leg = legs_[lane];
      const auto start = leg.start.empty() ? values_in(lane).last(states_) : leg.start;
      for (Index row = 0; row < states_; ++row) {
        state(row, columns_ - 1)[lane] = start[row];
      }
    }
    if (legs_.front().first == 0 && system_.formulas.has_initial()) {
      Player initial = player(Task::initialise);
      initial.kernel->run(initial.own, next_.data(), now_.data(), sample(0, 0), active_);
      for (Index first = 0; first < states_ * columns_ * lanes_; first += lanes_) {
        std::copy_n(&next_[first], sets_, &now_[first]);
      }
    }
  }

  GREYFIT_LAZY void list_sources() {
    sources_.push_back({LaneLayout::time, course_.time().data()});
    for (Index input = 0; input < layout_.inputs; ++input) {
      const auto [values, curvatures] = course_.inputs().knots(course_.input_samples(), input);
      for (Index piece = 0; piece < layout_.pieces; ++piece) {
        sources_.push_back({layout_.knot(input, piece), values + piece, layout_.pieces});
        if (curvatures != nullptr) {
          sources_.push_back({layout_.knot(input, piece) + 1, curvatures + piece, layout_.pieces});
        }
      }
    }
    const std::array fields{comparison_.measured, comparison_.correction, comparison_.weights};
    for (Index output = 0; output < layout_.outputs; ++output) {
      for (Index k = 0; k < std::ssize(fields); ++k) {
        if (!fields[k].empty()) {
          sources_.push_back({layout_.of_output(output) + k,
                              &fields[k][output * course_.experiment.samples()], 1, true});
        }
      }
    }
    whole_ = course_.lead() == 0 && layout_.pieces == 1 ? course_.time().size() : 0;
    for (Index lane = 0; lane < active_; ++lane) {
      const Leg& leg = legs_[std::min(lane, std::ssize(legs_) - 1)];
      whole_ = std::min(whole_, leg.passage(course_).last - leg.first);
      std::ranges::for_each(sources_,
                            [&](Source& one) { one.starts[lane] = one.values + leg.first; });
    }
  }

  /// Gives each lane its next samples. From its last instant on they are all that one, and nothing
  /// is measured outside its stretch.
  GREYFIT_LAZY void load(Index done) {
    const auto rows_of = [&](const Source& source) -> WideRows {
      return {sample(0, source.row), source.of_samples ? depth : depth + 1,
              layout_.sample_rows() * lanes_};
    };
    if (done + depth <= whole_) {
      for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
        stretches_[lane] = {legs_[lane].first + done, 0, depth};
      }
      for (const Source& source : sources_) {
        into_rows(std::span(source.starts).first(active_), rows_of(source), done);
      }
      return;
    }
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      const Leg& leg = legs_[lane];
      const auto [start, last] = leg.passage(course_);
      const Index first = start + done;
      const Index position = std::clamp<Index>(course_.lead() - first, 0, depth);
      const Index own = first + position - course_.lead();
      const Index count = std::clamp<Index>(leg.first + leg.count - own, 0, depth - position);
      stretches_[lane] = {own, position, count};
      for (const Source& source : sources_) {
        const auto [to, rows, apart] = rows_of(source);
        for (Index k = 0; k < rows && !source.of_samples; ++k) {
          to[k * apart + lane] = source.values[source.apart * std::min(first + k, last)];
        }
        for (Index k = 0; k < rows && source.of_samples; ++k) {
          to[k * apart + lane] =
              k >= position && k < position + count ? source.values[own + k - position] : missing;
        }
      }
    }
  }

  /// Gives each lane the steps of Course::fixed_steps(), and returns the most.
  [[nodiscard]] Steps set_strides(Index position) {
    Steps most = 0;
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      const double width =
          sample(position + 1, LaneLayout::time)[lane] - sample(position, LaneLayout::time)[lane];
      const auto steps = static_cast<Steps>(
          static_cast<Index>(Course::fixed_steps(width, sweep_.steps / course_.interval)));
      sample(position, LaneLayout::stride)[lane] = 1 / steps;
      most = std::max(most, steps);
    }
    return most;
  }

  /// Adds what the step of a large system has left out; see TracedSystem::couplings(). It takes
  /// four directions at a time, of which the last stands in for any beyond it.
  GREYFIT_LAZY void carry_slopes() {
    on_widest([&, now = now_.data(), next = next_.data()]<WideValues Values>() {
      constexpr Index size = Values::size;
      constexpr Index line = line_of_doubles;  // All the lanes that such a system has.
      constexpr Index across = size < line ? 2 : 1;
      for (Index lane = 0; lane < line; lane += across * size) {
        for (Index first = 0; first + 1 < columns_; first += 4) {
          const auto at = [&](Index k) {
            return std::min(first + k, columns_ - 2) * states_ * line + lane;
          };
          const Index directions[]{at(0), at(1), at(2), at(3)};
          const double* factor = next + (states_ * columns_ + 1) * line + lane;
          for (double* to = next; const std::vector<Index>& others : couplings_) {
            Values sums[]{{}, {}, {}, {}, {}, {}, {}, {}};
#pragma GCC unroll 8
            for (Index k = 0; k < 4 * across; ++k) {
              sums[k] = Values::load(to + directions[k / across] + k % across * size);
            }
            for (const Index other : others) {
#pragma GCC unroll 8
              for (Index k = 0; k < 4 * across; ++k) {
                const double* from = now + other * line + k % across * size;
                sums[k] = fused(Values::load(factor + k % across * size),
                                Values::load(from + directions[k / across]), sums[k]);
              }
              factor += line;
            }
#pragma GCC unroll 8
            for (Index k = 0; k < 4 * across; ++k) {
              sums[k].store(to + directions[k / across] + k % across * size);
            }
            to += line;
          }
        }
      }
    });
  }

  GREYFIT_LAZY void finish() {
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      Leg& leg = legs_[lane];
      leg.end.resize(states_, columns_);
      for (Index k = 0; k < leg.end.size(); ++k) {
        leg.end.data()[k] = now_[k * lanes_ + lane];
      }
    }
  }

  const TracedSystem& system_;
  const Course& course_;
  Sweep sweep_;
  Comparison comparison_;
  std::span<Leg> legs_;
  LaneLayout layout_;
  Index lanes_;
  Index active_;
  Index states_;
  Index columns_;
  Index sets_;  ///< Of values.
  bool even_;
  Index whole_ = 0;  ///< For so many samples, all legs are measured and go on.
  std::vector<Source> sources_;
  std::vector<double> steady_;
  Player step_;
  Player measure_;
  const std::vector<std::vector<Index>>& couplings_;
  AlignedDoubles now_;
  AlignedDoubles next_;
  AlignedDoubles samples_;
  std::vector<Stretch> stretches_;
  std::vector<double> spare_;  ///< For the lanes that begin or end within a stretch.
};

}  // namespace greyfit::detail
