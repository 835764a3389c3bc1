/// @file
/// The first instant in a step at which one of several smooth functions, the margins, is negative.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail::hybrid {

struct Margins {
  double elapsed = missing;
  std::vector<double> values{};

  [[nodiscard]] bool violated() const {
    return std::ranges::any_of(values, [](double value) { return value < 0; });
  }
};

class EventSearch {
 public:
  using Function = std::function<Margins(double elapsed)>;

  struct Found {
    double elapsed;        ///< Just past the zero, so that its margin is negative.
    Index immediate = -1;  ///< The margin, if it never rose above zero.
  };

  /// `fresh` marks the margins that start from zero because their mode has just changed.
  EventSearch(Function margins, const std::vector<bool>& fresh)
      : margins_(std::move(margins)), fresh_(fresh) {}

  /// No margin may be negative at the `start`.
  [[nodiscard]] std::optional<Found> first(const Margins& start, const Margins& end) {
    start_ = start.elapsed;
    return scan(start, end, 0);
  }

 private:
  /// Looks closer wherever a margin sags by more than is left of it. A parabola through the three
  /// points would need four times that to dip below zero between them.
  [[nodiscard]] std::optional<Found> scan(const Margins& left, const Margins& right, int depth) {
    constexpr int deepest = 6;  // A dip that is missed is then 1e-4 of the sag over the step.
    const Margins middle = margins_((left.elapsed + right.elapsed) / 2);
    bool sags = false;
    for (std::size_t k = 0; k < left.values.size() && depth < deepest; ++k) {
      const double least = std::min({left.values[k], middle.values[k], right.values[k]});
      const double sag = (left.values[k] + right.values[k]) / 2 - middle.values[k];
      sags = sags || (least >= 0 && sag > least);
    }
    if (sags) {
      const std::optional<Found> early = scan(left, middle, depth + 1);
      return early ? early : scan(middle, right, depth + 1);
    }
    if (middle.violated()) {
      return locate(left, middle);
    }
    return right.violated() ? std::optional(locate(middle, right)) : std::nullopt;
  }

  [[nodiscard]] Found locate(const Margins& left, Margins right) const {
    Found found{right.elapsed};
    for (Index k = 0; k < std::ssize(left.values); ++k) {
      if (right.values[k] < 0) {
        Margins from = left;
        const bool rises = !fresh_[k] || left.elapsed > start_ || find_rise(k, from, right);
        if (rises || from.values[k] > 0) {
          narrow(k, from, right);
        }
        found = {right.elapsed, rises ? -1 : k};
      }
    }
    return found;
  }

  /// A short flight can begin and end in the first part of a step. Halves the bracket until it
  /// finds the margin above zero, which becomes its `left` end.
  [[nodiscard]] bool find_rise(Index k, Margins& left, Margins& right) const {
    constexpr int halvings = 20;  // A millionth of a step; a flight so short has no height.
    for (int halving = 0; halving < halvings; ++halving) {
      Margins middle = margins_((left.elapsed + right.elapsed) / 2);
      if (middle.values[k] > left.values[k]) {
        left = std::move(middle);
        return true;
      }
      if (!(middle.values[k] < 0)) {
        return false;
      }
      right = std::move(middle);
    }
    return false;
  }

  /// Moves `right` to just past the zero of margin k, by the Illinois rule. Boost's solvers stop on
  /// a margin of exactly zero, which may last a while, and do not keep the other margins.
  void narrow(Index k, const Margins& left, Margins& right) const {
    const double resolution = 4 * epsilon * right.elapsed;
    double lower = left.elapsed;
    double above = left.values[k];
    double below = right.values[k];
    double stride = resolution / 2;  // The least move, which grows if the secants make none.
    for (int last_moved = 0; right.elapsed - lower > resolution;) {
      const double width = right.elapsed - lower;
      const double secant = width * above / (above - below);
      const double least = std::min(stride, width / 2);
      const double move = secant > least ? std::min(secant, width - least) : least;
      stride *= move == secant ? 1 : 4;
      Margins trial = margins_(lower + move);
      if (trial.values[k] < 0) {
        below = trial.values[k];
        above /= std::exchange(last_moved, 1) == 1 ? 2 : 1;
        right = std::move(trial);
      } else {
        above = trial.values[k];
        below /= std::exchange(last_moved, -1) == -1 ? 2 : 1;
        lower = trial.elapsed;
      }
    }
  }

  Function margins_;
  const std::vector<bool>& fresh_;
  double start_ = 0;
};

}  // namespace greyfit::detail::hybrid
