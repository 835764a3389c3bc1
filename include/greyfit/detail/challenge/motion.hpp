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
#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail::challenge {

/// The same `count` rates on each of some states in turn, which are summed by the trapezoidal rule.
struct Pushes {
  std::vector<Index> states;
  Index count;
  std::function<void(Index first, const WideRows& sizes)> at;  ///< A row for each instant.

  /// At these instants each state grows by 1, in a column for each pair of a state and an instant.
  std::vector<Index> kicks{};

  Eigen::MatrixXd gains{};  ///< As from feedthrough(); empty for none.
};

/// How one output responds at some instants, with a column for each push on one of the states.
struct Response {
  Index state;  ///< Its position among those of the Pushes.
  Index output;
  Index first;
  WideRows rows;
};

class Motion {
 public:
  static constexpr Index depth = 32;  ///< The most instants in a Response.

  /// @throws EvaluationError if the model fails.
  GREYFIT_LAZY Motion(const Survey& survey, Index experiment)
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

  [[nodiscard]] bool holds(Index input) const {
    return rig_.model(experiment_).course.inputs().kind(input) == Interpolation::hold;
  }

  [[nodiscard]] const Series& series(Index output) const {
    return survey_.series[experiment_ * outputs_ + output];
  }

  /// Fills this experiment's rows of a column for each push on each state.
  GREYFIT_LAZY void respond(const Pushes& pushes, std::span<double* const> columns) const {
    const Index count = std::ssize(columns);
    const bool plainly = survey_.is_read_plainly();
    std::vector<Eigen::MatrixXd> signals(
        outputs_, Eigen::MatrixXd::Zero(plainly ? 0 : track_.cols(), count + 1));
    follow(pushes, [&](const Response& part) {
      for (Index push = 0, k = part.state * pushes.count; push < pushes.count; ++push, ++k) {
        double* column =
            plainly ? columns[k] + series(part.output).first : &signals[part.output](0, k);
        spread(part.rows.first + push, part.rows.apart, part.rows.count, column + part.first);
      }
    });
    for (Index output = 0; output < outputs_ && !plainly; ++output) {
      const Series& one = series(output);
      const Eigen::MatrixXd read = rig_.sensors[output].read(
          as_span(values_), survey_.record(one).axis, std::move(signals[output]));
      for (Index k = 0; k < count; ++k) {
        std::ranges::copy(read.col(k), columns[k] + one.first);
      }
    }
  }

  /// Hands the responses over as they come. Each instant has a page of rows: the pushes, the
  /// changes of the states, and those of the outputs at the instant before. One matrix turns the
  /// page.
  GREYFIT_LAZY void follow(const Pushes& pushes,
                           const std::function<void(const Response&)>& take) const {
    const Index width = in_whole_lines(pushes.count);
    const Index height = (size_ + outputs_ + 3) / 4 * 4;
    const Index page = (height + 1) * width;
    AlignedDoubles pages((depth + 1) * page);
    Eigen::MatrixXd changes = Eigen::MatrixXd::Zero(size_ * width, std::ssize(pushes.states));
    Eigen::MatrixXd turns = Eigen::MatrixXd::Zero(height * (size_ + 1), depth);
    for (Index done = 0; done < track_.cols(); done += depth) {
      const Index count = std::min(depth, track_.cols() - done);
      pushes.at(done, {pages.data(), count, page});
      for (Index i = 0; i < count; ++i) {
        set_slopes(done + i, &turns(height, i), height);
      }
      for (Index k = 0; k < changes.cols(); ++k) {
        std::copy_n(&changes(0, k), changes.rows(), &pages[width]);
        for (Index i = 0; i < count; ++i) {
          set_push(done + i, pushes.states[k], &turns(0, i), height);
          for (Index output = 0; output < pushes.gains.rows(); ++output) {
            turns(size_ + output, i) += pushes.gains(output, pushes.states[k]);
          }
        }
        for (Index i = 0; i < count; ++i) {
          for (Index kick = 0; kick < std::ssize(pushes.kicks); ++kick) {
            for (Index state = 0; state < size_ && pushes.kicks[kick] == done + i; ++state) {
              pages[i * page + (1 + state) * width + state * std::ssize(pushes.kicks) + kick] += 1;
            }
          }
          combine_rows(&turns(0, i), {&pages[i * page], size_ + 1, width},
                       {&pages[(i + 1) * page + width], height, width}, width, false);
        }
        std::copy_n(&pages[count * page + width], changes.rows(), &changes(0, k));
        for (Index output = 0; output < outputs_; ++output) {
          take({k, output, done, {&pages[page + (1 + size_ + output) * width], count, page}});
        }
      }
    }
  }

 private:
  /// A column for each state: the slopes of the next state by it, and then those of the outputs.
  void set_slopes(Index instant, double* column, Index height) const {
    const double* slopes = &track_(size_, instant);
    for (Index state = 0; state < size_; ++state, column += height) {
      for (Index row = 0; row < size_ + outputs_; ++row) {
        column[row] = slopes[row < size_ ? state * size_ + row : row * (size_ + 1) - size_ + state];
      }
    }
  }

  /// The column before those, for a push on a state. The outputs have felt only its first half.
  void set_push(Index instant, Index state, double* column, Index height) const {
    const Eigen::VectorXd& time = grid().axis;
    const double before = (time[instant] - time[std::max<Index>(instant - 1, 0)]) / 2;
    const double after = (time[std::min(instant + 1, time.size() - 1)] - time[instant]) / 2;
    const double* own = column + (1 + state) * height;
    for (Index row = 0; row < size_ + outputs_; ++row) {
      column[row] = (row < size_ ? before + after : before) * own[row];
    }
  }

  const Survey& survey_;
  const Rig<>& rig_;
  Index experiment_;
  Eigen::VectorXd values_;
  Index size_;
  Index outputs_;
  Track track_;
};

}  // namespace greyfit::detail::challenge
