/// @file
/// Classical Runge-Kutta steps of several legs at once, with the derivatives of those very steps.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <span>
#include <vector>

#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

/// A leg in each lane. One that has arrived takes steps of no length.
class LaneMarch {
  using Task = TracedSystem::Task;

 public:
  /// The samples of all lanes lie far apart in memory, so each lane gets so many at a time.
  static constexpr Index depth = 16;

  /// The samples that the lanes have just passed.
  struct Stretch {
    Index lane;
    Index sample;    ///< The first, in the record.
    Index position;  ///< Of that one among the `depth`.
    Index count;
  };

  /// There are at most TracedSystem::lanes() legs. With `slopes`, each leg's derivatives start
  /// from its Leg::end.
  GREYFIT_LAZY LaneMarch(const TracedSystem& system, const Course& course, const Sweep& sweep,
                         std::span<Leg> legs, const Comparison& comparison = {},
                         bool slopes = false)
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
        even_(course.widest * sweep.steps < (sweep.steps + 0.49) * course.interval),
        steady_(steady_values()),
        enter_(player(Task::enter, {})),
        step_(player(Task::step, sweep.wanted)),
        now_((states_ * columns_ + 1) * lanes_),
        next_(now_.size()),
        samples_((depth + 1) * layout_.sample_rows() * lanes_),
        interval_(layout_.interval_rows() * lanes_) {
    for (Index k = 0; k <= depth; ++k) {
      for (Index output = 0; output < layout_.outputs; ++output) {
        std::fill_n(sample(k, layout_.of_output(output) + LaneLayout::weight), active_, 1.0);
      }
    }
    list_sources();
    begin(slopes);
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
      measure_ = player(Task::measure, sweep_.wanted);
    }
    measure_.kernel->run(measure_.own, rows, now_.data(), sample(position, 0), active_);
  }

  /// Takes each lane on from that sample to the next.
  GREYFIT_LAZY void cross(Index position) {
    enter_.kernel->run(enter_.own, interval_.data(), nullptr, sample(position, 0), active_);
    const double steps =
        even_ ? sweep_.steps : *std::max_element(interval_.begin(), interval_.begin() + active_);
    for (Index step = 0; step < static_cast<Index>(steps); ++step) {
      step_.kernel->run(step_.own, next_.data(), now_.data(), interval_.data(), active_);
      now_.swap(next_);
    }
  }

  /// Calls `pass(position)` for `depth` samples, which must cross() each; then `passed(stretches)`;
  /// and so on. At last it sets Leg::end. @throws EvaluationError if a solution has blown up.
  void run(const std::invocable<Index> auto& pass,
           const std::invocable<std::span<const Stretch>> auto& passed) {
    [[maybe_unused]] const FlushToZero flushing;
    Index longest = 0;
    for (const Leg& leg : legs_) {
      longest =
          std::max(longest, leg.first + leg.count + course_.lead() - leg.passage(course_).first);
    }
    std::vector<Stretch> stretches(legs_.size());
    for (Index done = 0; done < longest; done += depth) {
      for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
        stretches[lane] = load(lane, done);
      }
      for (Index position = 0; position < depth; ++position) {
        pass(position);
      }
      passed(stretches);
    }
    finish();
  }

 private:
  /// Where a row of the samples comes from.
  struct Source {
    Index row;
    const double* values;
    Index apart = 1;
    bool of_samples = false;  ///< It has no entries for the instants before the record.
  };

  struct Player {
    const expression::Kernel* kernel = nullptr;
    AlignedDoubles own{};
  };

  [[nodiscard]] std::vector<double> steady_values() const {
    std::vector<double> values(sweep_.values.begin(), sweep_.values.begin() + layout_.parameters);
    values.push_back(course_.time()[0]);
    values.push_back(sweep_.steps / course_.interval);
    values.push_back(sweep_.rounded ? 1 : 0);
    for (Index input = 0; input < layout_.inputs; ++input) {
      values.push_back(course_.inputs().kind(input) == Interpolation::hold ? 0 : 1);
    }
    values.insert(values.end(), comparison_.scales.begin(), comparison_.scales.end());
    values.resize(layout_.steady(), 1);
    return values;
  }

  GREYFIT_LAZY [[nodiscard]] Player player(Task task, std::span<const Index> wanted) const {
    const expression::Kernel& kernel = system_.kernel(task, layout_.pieces, wanted);
    return {&kernel, kernel.prepare(steady_)};
  }

  [[nodiscard]] double* sample(Index position, Index row) {
    return &samples_[(position * layout_.sample_rows() + row) * lanes_];
  }

  GREYFIT_LAZY void begin(bool slopes) {
    restart_slopes();
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      const Leg& leg = legs_[lane];
      const auto start = leg.start.empty() ? sweep_.values.last(states_) : leg.start;
      for (Index row = 0; row < states_; ++row) {
        state(row, columns_ - 1)[lane] = start[row];
        for (Index column = 0; slopes && leg.end.size() > 0 && column + 1 < columns_; ++column) {
          state(row, column)[lane] = leg.end(row, column);
        }
      }
      state(0, columns_)[lane] = course_.time()[leg.passage(course_).first] - course_.time()[0];
    }
    if (legs_.front().first == 0 && system_.formulas.has_initial()) {
      Player initial = player(Task::initialise, sweep_.wanted);
      initial.kernel->run(initial.own, next_.data(), now_.data(), nullptr, line_of_doubles);
      for (std::size_t first = 0; first < now_.size(); first += lanes_) {
        now_[first] = next_[first];
      }
    }
  }

  GREYFIT_LAZY void list_sources() {
    sources_.push_back({0, course_.time().data()});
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
  }

  /// Gives a lane its next samples. From its last instant on they are all that one, and nothing is
  /// measured outside the stretch.
  [[nodiscard]] Stretch load(Index lane, Index done) {
    const Leg& leg = legs_[lane];
    const auto [start, last] = leg.passage(course_);
    const Index first = start + done;
    const Index position = std::clamp<Index>(course_.lead() - first, 0, depth);
    const Index own = first + position - course_.lead();
    const Index count = std::clamp<Index>(leg.first + leg.count - own, 0, depth - position);
    const Index apart = layout_.sample_rows() * lanes_;
    for (const Source& source : sources_) {
      double* to = sample(0, source.row) + lane;
      if (count == depth && first + depth <= last && source.apart == 1) {
        const double* from = source.values + (source.of_samples ? own : first);
#pragma GCC unroll 17
        for (Index k = 0; k <= depth; ++k) {
          to[k * apart] = from[k];
        }
        continue;
      }
      for (Index k = 0; k <= depth; ++k) {
        const bool measured = k >= position && k < position + count;
        to[k * apart] = !source.of_samples ? source.values[source.apart * std::min(first + k, last)]
                        : measured         ? source.values[own + k - position]
                                           : missing;
      }
    }
    return {lane, own, position, count};
  }

  GREYFIT_LAZY void finish() {
    for (Index lane = 0; lane < std::ssize(legs_); ++lane) {
      Leg& leg = legs_[lane];
      leg.end.resize(states_, columns_);
      for (Index k = 0; k < leg.end.size(); ++k) {
        leg.end.data()[k] = now_[k * lanes_ + lane];
      }
      if (!leg.end.col(columns_ - 1).allFinite()) {
        Course::blow_up(course_.time()[leg.passage(course_).last]);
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
  bool even_;  ///< No interval needs more steps than the typical one.
  std::vector<Source> sources_;
  std::vector<double> steady_;
  Player enter_;
  Player step_;
  Player measure_;
  AlignedDoubles now_;
  AlignedDoubles next_;
  AlignedDoubles samples_;
  AlignedDoubles interval_;
};

}  // namespace greyfit::detail
