/// @file
/// One simulation cut into legs that each start where the one before ends, so that they can all be
/// run at once.
///
/// Most systems forget their start. So all legs are run from a guess, each hands its end to the
/// next, and a few such rounds leave no gap. Where they would not, the legs are run in turn.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

class Unbroken {
 public:
  /// Refers to the simulator. @throws EvaluationError if the simulation fails.
  GREYFIT_LAZY Unbroken(const Simulator& simulator, const Sweep& sweep, const Leg& whole,
                        Index count = 0)
      : simulator_(simulator),
        values_(values_for(sweep, whole)),
        steps_(sweep.steps),
        tolerance_(sweep.tolerance),
        first_(whole.first),
        samples_(whole.count),
        nodes_(as_vector(values_)
                   .tail(simulator.traits.states)
                   .replicate(1, count > 0 ? count : simulator.legs_for(samples_))) {
    const bool in_lanes = simulator.traits.lanes > 0 && simulator.course.steps_or_own(steps_) > 0;
    if (!in_lanes || !settle()) {
      std::vector<Leg> all = legs();
      for (Index k = 0; k + 1 < nodes_.cols(); ++k) {
        simulator_.advance({values_, {}, steps_}, {&all[k], 1});
        nodes_.col(k + 1) = all[k].end;
      }
    }
  }

  [[nodiscard]] bool is_of(const Sweep& sweep, const Leg& whole) const {
    return sweep.steps == steps_ && sweep.tolerance == tolerance_ && whole.first == first_ &&
           whole.count == samples_ && values_for(sweep, whole) == values_;
  }

  /// The start of each leg, as a column.
  [[nodiscard]] const Eigen::MatrixXd& nodes() const { return nodes_; }

  /// They refer to this.
  GREYFIT_LAZY [[nodiscard]] std::vector<Leg> legs() const {
    std::vector<Leg> all(nodes_.cols());
    for (Index k = 0; k < nodes_.cols(); ++k) {
      const Index from = k * samples_ / nodes_.cols();
      all[k] = {.first = first_ + from,
                .count = (k + 1) * samples_ / nodes_.cols() - from,
                .start = std::span(nodes_.col(k).data(), first_ + from > 0 ? nodes_.rows() : 0)};
    }
    return all;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] bool settle() {
    constexpr double least_gain = 4;  // Of a round; with less, running the legs in turn is quicker.
    std::vector<Leg> all = legs();
    all.pop_back();
    try {
      for (double gap = infinity, before = infinity; gap * least_gain <= before;) {
        simulator_.advance({values_, {}, steps_}, all);
        Eigen::ArrayXd change = Eigen::ArrayXd::Zero(nodes_.rows());
        for (Index k = 0; k < std::ssize(all); ++k) {
          change = change.max((all[k].end - nodes_.col(k + 1)).array().abs());
          nodes_.col(k + 1) = all[k].end;
        }
        const Eigen::ArrayXd sizes = nodes_.cwiseAbs().rowwise().maxCoeff();
        before = std::exchange(gap, (change > 0).select(change / sizes, 0).maxCoeff());
        // What is left is the change that the next round would make.
        if (gap * (before < infinity ? std::min(1.0, gap / before) : 1) <= tolerance_) {
          return true;
        }
      }
    } catch (const EvaluationError&) {  // NOLINT(bugprone-empty-catch)
      // A wrong guess may be the cause.
    }
    return false;
  }

  const Simulator& simulator_;
  std::vector<double> values_;
  Steps steps_;
  double tolerance_;
  Index first_;
  Index samples_;
  Eigen::MatrixXd nodes_;
};

}  // namespace greyfit::detail
