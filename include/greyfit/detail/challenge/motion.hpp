/// @file
/// One experiment's motion, and the outputs' response to small pushes on its states.
#pragma once

#include <algorithm>
#include <array>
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
          .linearise(sweep_for(rig_, as_span(values_), wanted),
                     {first, end - first, as_span(values_).subspan(state, first > 0 ? size_ : 0)},
                     track_);
      track_.col(end - 1).segment(size_, size_ * size_).setZero();
      end = first;
    }
    find_couplings();
  }

  [[nodiscard]] const Experiment& grid() const { return rig_.model(experiment_).course.experiment; }

  [[nodiscard]] std::span<const double> state(Index instant) const {
    return {&track_(0, instant), static_cast<std::size_t>(size_)};
  }

  /// The values of a state, or after those of an input, and how far apart they lie.
  [[nodiscard]] std::pair<const double*, Index> variable(Index k) const {
    return {k < size_ ? &track_(k, 0) : &grid().inputs(0, k - size_),
            k < size_ ? track_.rows() : 1};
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
    std::array<double, depth> unused{};
    std::vector<double*> targets(in_whole_lines(pushes.count), unused.data());
    follow(pushes, [&](const Response& part) {
      for (Index push = 0, k = part.state * pushes.count; push < pushes.count; ++push, ++k) {
        targets[push] = part.first + (plainly ? columns[k] + series(part.output).first
                                              : &signals[part.output](0, k));
      }
      into_columns(part.rows, targets);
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

  /// Hands the responses over as they come.
  GREYFIT_LAZY void follow(const Pushes& pushes,
                           const std::function<void(const Response&)>& take) const {
    const Index width = in_whole_lines(pushes.count);
    AlignedDoubles sizes(depth * width);
    AlignedDoubles changes(std::ssize(pushes.states) * size_ * width);
    AlignedDoubles pages(2 * size_ * widest_strip);
    AlignedDoubles responses(outputs_ * depth * width);
    for (Index done = 0; done < track_.cols();) {
      Index count = std::min(depth, track_.cols() - done);
      for (Index kick = 0; kick < std::ssize(pushes.kicks); ++kick) {
        count = pushes.kicks[kick] > done ? std::min(count, pushes.kicks[kick] - done) : count;
        for (Index state = 0; state < size_ && pushes.kicks[kick] == done; ++state) {
          changes[state * (width + std::ssize(pushes.kicks)) + kick] += 1;
        }
      }
      pushes.at(done, {sizes.data(), count, width});
      for (Index k = 0; k < std::ssize(pushes.states); ++k) {
        const double* gains =
            pushes.gains.size() > 0 ? &pushes.gains(0, pushes.states[k]) : nullptr;
        for (Index first = 0; first < width; first += widest_strip) {
          sweep({done, count, width, pushes.states[k], gains, &sizes[first],
                 &changes[k * size_ * width + first], pages.data(), &responses[first]},
                std::min(widest_strip, width - first));
        }
        for (Index output = 0; output < outputs_; ++output) {
          take({k, output, done, {&responses[output * depth * width], count, width}});
        }
      }
      done += count;
    }
  }

 private:
  static constexpr Index widest_strip = 3 * line_of_doubles;

  /// Some instants of as many columns as stay in registers. Their rows lie `width` apart.
  struct Strip {
    Index first;
    Index count;
    Index width;
    Index pushed;
    const double* gains;  ///< Of the outputs on that state's rate; null for none.
    const double* sizes;  ///< A row for each instant.
    double* changes;      ///< Of each state, before the first instant and then after the last.
    double* pages;        ///< Room for two sets of those.
    double* responses;    ///< For each output, `depth` rows.
  };

  /// Where the track has the slope of a next state, or after those of an output, by a state.
  [[nodiscard]] Index slope_at(Index row, Index state) const {
    return row < size_ ? size_ * (state + 1) + row : row * (size_ + 1) + state;
  }

  /// Most states of a large system do not feel one another within an interval.
  GREYFIT_LAZY void find_couplings() {
    const bool small = size_ <= 3;  // It would gain less than the search costs.
    std::vector<double> sizes(track_.rows(), small ? 1 : 0);
    on_widest([&]<WideValues Values>() {
      for (Index instant = 0; instant < track_.cols() && !small; ++instant) {
        each_of<Values>(track_.rows(),
                        [from = &track_(0, instant), to = sizes.data()]<WideValues Some>(Index i) {
                          (Some::load(to + i) + copysign(Some::load(from + i), 1)).store(to + i);
                        });
      }
    });
    couplings_.resize(size_ + outputs_);
    for (Index row = 0; row < size_ + outputs_; ++row) {
      for (Index state = 0; state < size_; ++state) {
        if (sizes[slope_at(row, state)] != 0) {
          couplings_[row].emplace_back(slope_at(row, state), state * widest_strip);
        }
      }
    }
  }

  GREYFIT_LAZY void sweep(const Strip& strip, Index columns) const {
    on_widest([&]<WideValues Values>() {
      constexpr Index line = line_of_doubles / Values::size;
      columns == line_of_doubles ? sweep<Values>(strip, std::make_integer_sequence<Index, line>{})
      : columns < widest_strip
          ? sweep<Values>(strip, std::make_integer_sequence<Index, 2 * line>{})
          : sweep<Values>(strip, std::make_integer_sequence<Index, 3 * line>{});
    });
  }

  /// The outputs at an instant have felt only the first half of its push.
  template <WideValues Values, Index... K>
  [[gnu::always_inline]] void sweep(const Strip strip,
                                    std::integer_sequence<Index, K...> /*registers*/) const {
    constexpr Index size = Values::size;
    const Index states = size_;
    const Index rows = size_ + outputs_;
    const double* time = grid().axis.data();
    const Index last = track_.cols() - 1;
    const auto copy = [](const double* from, double* to) {
      (Values::load(from + K * size).store(to + K * size), ...);
    };
    double* now = strip.pages;
    double* next = now + states * widest_strip;
    for (Index state = 0; state < states; ++state) {
      copy(strip.changes + state * strip.width, now + state * widest_strip);
    }
    for (Index i = 0, instant = strip.first; i < strip.count; ++i, ++instant) {
      const double* slopes = &track_(0, instant);
      const double* sizes = strip.sizes + i * strip.width;
      const double earlier = time[std::max<Index>(instant - 1, 0)];
      const double before = (time[instant] - earlier) / 2;
      const double around = (time[std::min(instant + 1, last)] - earlier) / 2;
      const auto set = [&](Index row, const Values& push, double* to) {
        Values sums[]{(push * Values::load(sizes + K * size))...};
        for (const auto& [slope, state] : couplings_[row]) {
          const Values factor = slopes[slope];
          const double* from = now + state;
          ((sums[K] = fused(factor, Values::load(from + K * size), sums[K])), ...);
        }
        (sums[K].store(to + K * size), ...);
      };
      for (Index row = 0; row < states; ++row) {
        set(row, around * slopes[states * (strip.pushed + 1) + row], next + row * widest_strip);
      }
      for (Index row = states; row < rows; ++row) {
        const double gain = strip.gains != nullptr ? strip.gains[row - states] : 0;
        set(row, gain + before * slopes[row * (states + 1) + strip.pushed],
            strip.responses + ((row - states) * depth + i) * strip.width);
      }
      std::swap(now, next);
    }
    for (Index state = 0; state < states; ++state) {
      copy(now + state * widest_strip, strip.changes + state * strip.width);
    }
  }

  const Survey& survey_;
  const Rig<>& rig_;
  Index experiment_;
  Eigen::VectorXd values_;
  Index size_;
  Index outputs_;
  Track track_;

  /// For each row of slope_at(), the slopes that are ever other than 0, with their states' places.
  std::vector<std::vector<std::pair<Index, Index>>> couplings_;
};

}  // namespace greyfit::detail::challenge
