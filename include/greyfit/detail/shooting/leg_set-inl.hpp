/// @file
/// The bodies of detail/shooting/leg_set.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/detail/ode/unbroken.hpp"
#include "greyfit/detail/shooting/leg_set.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Index LegSet::batch_size() const {
  constexpr Index worth_a_thread = 4000;  // Samples.
  constexpr Index most = 32;
  return simulator_->traits.lanes > 0
             ? simulator_->traits.lanes
             : std::clamp<Index>(worth_a_thread * count_ / samples(), 1, most);
}

GREYFIT_LAZY std::vector<Leg> LegSet::legs_from(const Eigen::MatrixXd& nodes, Index first,
                                                Index count) const {
  std::vector<Leg> legs(count);
  for (Index leg = first; leg < first + count; ++leg) {
    legs[leg - first] = {.first = this->first(leg), .count = length(leg)};
    if (leg > 0) {
      legs[leg - first].start = std::span(nodes.col(leg).data(), states());
    }
  }
  return legs;
}

GREYFIT_LAZY void LegSet::correct_ends(std::span<Leg> legs, Index first) const {
  for (Index k = 0; correction && k < std::ssize(legs); ++k) {
    legs[k].end.rightCols(1) += correction->ends.col(first + k);
  }
}

GREYFIT_LAZY std::vector<Leg> LegSet::run(const Sweep& sweep, const Eigen::MatrixXd& nodes,
                                          Index first, Index count, const Consume& consume) const {
  const Index last = std::ssize(sweep.wanted);
  const Index record = samples();
  std::vector<Leg> legs = legs_from(nodes, first, count);
  std::vector<JacobianRows> rows;
  rows.reserve(count);
  for (Index leg = first; leg < first + count; ++leg) {
    legs[leg - first].rows = &rows.emplace_back(sweep.wanted, [&, leg](JacobianBlock& block) {
      for (Index row = 0; correction && row < block.size; ++row) {
        block.rows(row, last) +=
            correction->outputs[block.outputs[row] * record + block.samples[row]];
      }
      consume(leg, block);
    });
  }
  if (difference_bounds.empty() || last == 0) {
    simulator_->advance(sweep, legs);
  } else {
    std::ranges::for_each(legs, [&](Leg& leg) { advance_by_differences(sweep, leg); });
  }
  std::ranges::for_each(legs, [](Leg& leg) { std::exchange(leg.rows, nullptr)->finish(); });
  correct_ends(legs, first);
  return legs;
}

GREYFIT_LAZY std::vector<Leg> LegSet::compare(const Sweep& sweep, const Eigen::MatrixXd& nodes,
                                              Index first, Index count, Comparison comparison,
                                              Eigen::MatrixXd& residuals) const {
  std::vector<Leg> legs = legs_from(nodes, first, count);
  if (correction) {
    comparison.correction = as_span(correction->outputs);
  }
  if (!difference_bounds.empty() || !simulator_->compare(sweep, legs, comparison, residuals)) {
    return {};
  }
  correct_ends(legs, first);
  return legs;
}

GREYFIT_LAZY Arrivals LegSet::arrivals(const Sweep& sweep, const Eigen::MatrixXd& nodes,
                                       const AnyExecutor& executor) const {
  Arrivals all{Eigen::VectorXd(samples() * outputs_), Eigen::MatrixXd(states(), count_)};
  for_each_batch(
      *this, executor,
      [&](Index from, Index count) {
        const Index first_sample = first(from);
        Eigen::MatrixXd outputs(first(from + count) - first_sample, outputs_);
        std::vector<Leg> legs = compare(sweep, nodes, from, count, {}, outputs);
        if (legs.empty()) {
          legs = run(sweep, nodes, from, count, [&](Index, const JacobianBlock& block) {
            store_values(block, first_sample, outputs);
          });
        }
        Eigen::MatrixXd ends(states(), count);
        for (Index k = 0; k < count; ++k) {
          ends.col(k) = legs[k].end;
        }
        return std::pair(std::move(ends), std::move(outputs));
      },
      [&](Index from, const auto& result) {
        all.ends.middleCols(from, result.first.cols()) = result.first;
        place_values(result.second, first(from), all.outputs);
      });
  return all;
}

GREYFIT_LAZY Eigen::MatrixXd LegSet::thread(Sweep sweep, double tolerance) const {
  sweep.tolerance = tolerance;
  return Unbroken(*simulator_, sweep, {.count = samples()}, count_).nodes();
}

GREYFIT_LAZY void LegSet::advance_by_differences(const Sweep& sweep, Leg& leg) const {
  const Index size = leg.count * outputs_;
  const VectorFunction outputs_and_end = [&](const Eigen::VectorXd& values) {
    Eigen::VectorXd result(size + states());
    JacobianRows rows({}, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        result[(block.samples[row] - leg.first) * outputs_ + block.outputs[row]] =
            block.rows(row, 0);
      }
    });
    Leg same{leg.first, leg.count, as_span(values).last(leg.start.size()), &rows};
    simulator_->advance({as_span(values), {}, sweep.steps}, std::span(&same, 1));
    rows.finish();
    result.tail(states()) = same.end;
    return result;
  };
  const Eigen::VectorXd point = as_vector(values_for(sweep, leg));
  std::vector<Interval> bounds(sweep.wanted.size());
  std::ranges::transform(sweep.wanted, bounds.begin(), [&](Index k) {
    return k < point.size() - std::ssize(leg.start) ? difference_bounds[k] : Interval{};
  });
  const Eigen::VectorXd centre = outputs_and_end(point);
  const Eigen::MatrixXd slopes =
      finite_difference(outputs_and_end, point, centre, sweep.wanted, bounds).transpose();
  for (Index at = 0; at < size; ++at) {
    leg.rows->add(leg.first + at / outputs_, at % outputs_, centre[at],
                  std::span(slopes.col(at).data(), slopes.rows()));
  }
  leg.end.resize(states(), slopes.rows() + 1);
  leg.end.leftCols(slopes.rows()) = slopes.rightCols(states()).transpose();
  leg.end.col(slopes.rows()) = centre.tail(states());
}

}  // namespace greyfit::detail
