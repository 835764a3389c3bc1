/// @file
/// One experiment cut into legs of equal length, each simulated from a state of its own.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

/// The values that the legs give: the outputs in the order of Measurements, and a column with the
/// state at the end of each leg.
struct Arrivals {
  Eigen::VectorXd outputs{};
  Eigen::MatrixXd ends{};

  auto fields() { return std::tie(outputs, ends); }
};

class LegSet {
 public:
  using Consume = std::function<void(Index leg, JacobianBlock&)>;

  LegSet(std::shared_ptr<const Simulator> simulator, Index count, Index outputs)
      : simulator_(std::move(simulator)), count_(count), outputs_(outputs) {}

  [[nodiscard]] const std::shared_ptr<const Simulator>& simulator() const { return simulator_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index outputs() const { return outputs_; }
  [[nodiscard]] Index states() const { return simulator_->traits.states; }
  [[nodiscard]] Index samples() const { return simulator_->course.experiment.samples(); }
  [[nodiscard]] Index first(Index leg) const { return leg * samples() / count_; }
  [[nodiscard]] Index length(Index leg) const { return first(leg + 1) - first(leg); }

  /// Legs are run in batches, which are the same for every executor.
  [[nodiscard]] Index batches() const { return (count_ + batch_size() - 1) / batch_size(); }

  /// The first leg of a batch, and their number.
  [[nodiscard]] std::pair<Index, Index> batch(Index number) const {
    return {number * batch_size(), std::min(batch_size(), count_ - number * batch_size())};
  }

  /// Simulates `count` legs from `first` on, each from its column of `nodes` but for leg 0. Hands
  /// over their predictions, and returns the legs.
  /// @throws EvaluationError if a simulation does.
  GREYFIT_LAZY std::vector<Leg> run(const Sweep& sweep, const Eigen::MatrixXd& nodes, Index first,
                                    Index count, const Consume& consume) const;

  /// The same by Simulator::compare(); no legs if that is not on offer.
  GREYFIT_LAZY [[nodiscard]] std::vector<Leg> compare(const Sweep& sweep,
                                                      const Eigen::MatrixXd& nodes, Index first,
                                                      Index count, Comparison comparison,
                                                      Eigen::MatrixXd& residuals) const;

  /// Of all legs, for a sweep that wants no derivatives.
  GREYFIT_LAZY [[nodiscard]] Arrivals arrivals(const Sweep& sweep, const Eigen::MatrixXd& nodes,
                                               const AnyExecutor& executor) const;

  /// The nodes of one unbroken simulation; see Unbroken.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd thread(Sweep sweep, double tolerance) const;

  /// What finer steps would add. It changes so little with the parameters that one will do for a
  /// whole descent.
  std::shared_ptr<const Arrivals> correction{};

  /// If there is one for each of the model's parameters, derivatives are finite differences that
  /// stay within them.
  std::vector<Interval> difference_bounds{};

 private:
  [[nodiscard]] Index batch_size() const;

  GREYFIT_LAZY [[nodiscard]] std::vector<Leg> legs_from(const Eigen::MatrixXd& nodes, Index first,
                                                        Index count) const;

  GREYFIT_LAZY void correct_ends(std::span<Leg> legs, Index first) const;

  GREYFIT_LAZY void advance_by_differences(const Sweep& sweep, Leg& leg) const;

  std::shared_ptr<const Simulator> simulator_;
  Index count_;
  Index outputs_;
};

/// Calls `work(first, count)` for each batch of legs, and `take(first, result)` in order. Only so
/// many results wait at a time, which bounds the memory.
template <std::invocable<Index, Index> Work>
void for_each_batch(
    const LegSet& legs, const AnyExecutor& executor, const Work& work,
    const std::invocable<Index, std::invoke_result_t<Work, Index, Index>&> auto& take) {
  constexpr Index at_a_time = 256;
  for (Index done = 0; done < legs.batches(); done += at_a_time) {
    const Index count = std::min(at_a_time, legs.batches() - done);
    auto results = parallel_map(count > 1 ? executor : AnyExecutor(), count,
                                [&](Index k) { return std::apply(work, legs.batch(done + k)); });
    for (Index k = 0; k < count; ++k) {
      take(legs.batch(done + k).first, results[k]);
    }
  }
}

/// Puts values from store_values() among those of a whole record, in the order of Measurements.
GREYFIT_LAZY inline void place_values(const Eigen::MatrixXd& some, Index first,
                                      Eigen::VectorXd& all) {
  for (Index output = 0; output < some.cols(); ++output) {
    all.segment(output * (all.size() / some.cols()) + first, some.rows()) = some.col(output);
  }
}

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/leg_set-inl.hpp"
#endif
