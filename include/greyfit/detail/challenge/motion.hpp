/// @file
/// One experiment's motion, and the outputs' response to small pushes on its states.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail::challenge {

/// The same `count` pushes on each of some states in turn.
struct Pushes {
  std::vector<Index> states;
  Index count;
  std::function<void(Index instant, std::span<double> sizes)> at;

  /// Each acts at its instant alone. Otherwise they are rates, summed by the trapezoidal rule.
  bool sudden = false;
};

class Motion {
 public:
  /// @throws EvaluationError if the model fails.
  Motion(const Survey& survey, Index experiment)
      : survey_(survey),
        rig_(survey.problem.rig()),
        experiment_(experiment),
        values_(survey.values_for(experiment)),
        size_(rig_.states()),
        outputs_(survey.problem.outputs()),
        track_((size_ + outputs_) * (size_ + 1), grid().samples()) {
    std::vector<Index> wanted(size_);
    std::iota(wanted.begin(), wanted.end(), rig_.of_model - size_);
    Index end = track_.cols();
    for (auto part = rig_.restarts(experiment).size(); part-- > 0;) {
      const auto [first, state] = rig_.restarts(experiment)[part];
      rig_.model(experiment)
          .linearise({as_span(values_).first(rig_.of_model), wanted, rig_.steps},
                     {first, end - first, as_span(values_).subspan(state, first > 0 ? size_ : 0)},
                     track_);
      track_.col(end - 1).segment(size_, size_ * size_).setZero();
      end = first;
    }
  }

  [[nodiscard]] const Experiment& grid() const { return rig_.model(experiment_).course.experiment; }

  [[nodiscard]] std::span<const double> state(Index instant) const {
    return {&track_(0, instant), static_cast<std::size_t>(size_)};
  }

  /// Fills this experiment's rows of a column for each push on each state.
  void respond(const Pushes& pushes, std::span<double* const> columns) const {
    const Index count = std::ssize(columns);
    const bool read_plainly = rig_.instant_of(1) == 1;  // No sensor has a filter or a delay.
    std::vector<Eigen::MatrixXd> signals(outputs_);
    std::vector<double*> targets;
    for (Index output = 0; output < outputs_; ++output) {
      signals[output].setZero(read_plainly ? 0 : track_.cols(), count + 1);
      for (Index k = 0; k < count; ++k) {
        targets.push_back(read_plainly ? columns[k] + series(output).first
                                       : &signals[output](0, k));
      }
    }
    on_widest([&]<WideValues Values>() { follow<Values>(pushes, targets); });
    for (Index output = 0; output < outputs_ && !read_plainly; ++output) {
      const Series& one = series(output);
      const Eigen::MatrixXd read = rig_.sensors[output].read(
          as_span(values_), survey_.record(one).axis, std::move(signals[output]));
      for (Index k = 0; k < count; ++k) {
        std::ranges::copy(read.col(k), columns[k] + one.first);
      }
    }
  }

 private:
  static constexpr Index together = 4;  ///< Registers of columns that are summed side by side.
  static constexpr Index depth = 16;    ///< Instants that wait, to be written in one piece.

  [[nodiscard]] const Series& series(Index output) const {
    return survey_.series[experiment_ * outputs_ + output];
  }

  /// Sums one group of columns of the changes, with a slope for each state.
  template <WideValues Values, Index... K>
  [[gnu::always_inline]] void combine(const double* slopes, Index apart, const double* changes,
                                      Index width, double* result,
                                      std::integer_sequence<Index, K...> /*registers*/) const {
    Values sums[together];
    for (Index state = 0; state < size_; ++state, slopes += apart, changes += width) {
      if (*slopes != 0) {
        ((sums[K] = fused(*slopes, Values::load(changes + K * Values::size), sums[K])), ...);
      }
    }
    (sums[K].store(result + K * Values::size), ...);
  }

  /// The changes have a row for each state, with the pushes on one state after another along it.
  template <WideValues Values>
  [[gnu::always_inline]] void follow(const Pushes& pushes, std::span<double* const> targets) const {
    constexpr auto registers = std::make_integer_sequence<Index, together>{};
    constexpr Index group = together * Values::size;
    const Eigen::VectorXd& time = grid().axis;
    const Index each = in_whole_lines(pushes.count);
    const Index width = (each * std::ssize(pushes.states) + group - 1) / group * group;
    AlignedDoubles sizes(depth * each);
    AlignedDoubles changes(size_ * width);
    AlignedDoubles next(size_ * width);
    AlignedDoubles shown(depth * outputs_ * width);
    const auto push = [&](Index row, double weight) {
      for (Index first = 0; const Index state : pushes.states) {
        for (Index k = 0; k < each; k += Values::size) {
          double* change = &changes[state * width + first + k];
          fused(weight, Values::load(&sizes[row * each + k]), Values::load(change)).store(change);
        }
        first += each;
      }
    };
    for (Index done = 0; done < time.size(); done += depth) {
      const Index rows = std::min(depth, time.size() - done);
      for (Index row = 0; row < rows; ++row) {
        pushes.at(done + row, std::span(sizes).subspan(row * each, pushes.count));
      }
      for (Index row = 0, i = done; row < rows; ++row, ++i) {
        const double* slopes = &track_(size_, i);
        push(row, pushes.sudden ? 1 : (time[i] - time[std::max<Index>(i - 1, 0)]) / 2);
        for (Index first = 0; first < width; first += group) {
          for (Index output = 0; output < outputs_; ++output) {
            combine<Values>(slopes + size_ * size_ + output * (size_ + 1), 1, &changes[first],
                            width, &shown[(row * outputs_ + output) * width + first], registers);
          }
        }
        push(row, pushes.sudden ? 0 : (time[std::min(i + 1, time.size() - 1)] - time[i]) / 2);
        for (Index first = 0; first < width; first += group) {
          for (Index state = 0; state < size_; ++state) {
            combine<Values>(slopes + state, size_, &changes[first], width,
                            &next[state * width + first], registers);
          }
        }
        changes.swap(next);
      }
      double* const* target = targets.data();
      for (Index part = 0; part < outputs_ * std::ssize(pushes.states); ++part) {
        const double* from = &shown[part / std::ssize(pushes.states) * width +
                                    part % std::ssize(pushes.states) * each];
        for (Index k = 0; k < pushes.count; ++k) {
          spread(from + k, outputs_ * width, rows, *target++ + done);
        }
      }
    }
  }

  const Survey& survey_;
  const Rig& rig_;
  Index experiment_;
  Eigen::VectorXd values_;
  Index size_;
  Index outputs_;
  Track track_;
};

}  // namespace greyfit::detail::challenge
