/// @file
/// The bodies of detail/shooting/leg_set.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/detail/shooting/leg_set.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Index LegSet::batch_size() const {
  constexpr Index worth_a_thread = 4000;  // Samples.
  return simulator_->traits.lanes
             ? Simulator::batch
             : std::clamp<Index>(worth_a_thread * count_ / samples(), 1, Simulator::batch);
}

GREYFIT_INLINE std::vector<Eigen::MatrixXd> LegSet::run(const Sweep& sweep,
                                                        const Eigen::MatrixXd& nodes, Index first,
                                                        Index count, const Consume& consume,
                                                        std::span<KeptLeg> kept) const {
  const Index last = std::ssize(sweep.wanted);
  const Index record = samples();
  std::vector<JacobianRows> rows;
  rows.reserve(count);
  std::vector<Leg> legs;
  legs.reserve(count);
  for (Index leg = first; leg < first + count; ++leg) {
    rows.emplace_back(sweep.wanted, [&, leg, done = Index{0}](JacobianBlock& block) mutable {
      if (!kept.empty()) {
        kept[leg - first].rows.middleRows(done, block.size) = block.rows.topRows(block.size);
        done += block.size;
      }
      for (Index row = 0; correction && row < block.size; ++row) {
        block.rows(row, last) +=
            correction->outputs[block.outputs[row] * record + block.samples[row]];
      }
      consume(leg, block);
    });
    legs.push_back({.first = this->first(leg), .count = length(leg), .rows = &rows.back()});
    if (leg > 0) {
      legs.back().start = std::span(nodes.col(leg).data(), states());
    }
    if (!kept.empty()) {
      kept[leg - first] = {.first = legs.back().first,
                           .point = as_vector(values_for(sweep, legs.back())),
                           .rows = Eigen::MatrixXd(length(leg) * outputs_, last + 1)};
    }
  }
  if (difference_bounds.empty() || last == 0) {
    simulator_->advance(sweep, legs);
  } else {
    std::ranges::for_each(legs, [&](Leg& leg) { advance_by_differences(sweep, leg); });
  }
  std::vector<Eigen::MatrixXd> ends(count);
  for (Index k = 0; k < count; ++k) {
    rows[k].finish();
    if (!kept.empty()) {
      kept[k].end = legs[k].end;
    }
    ends[k] = std::move(legs[k].end);
    if (correction) {
      ends[k].col(last) += correction->ends.col(first + k);
    }
  }
  return ends;
}

GREYFIT_INLINE Arrivals LegSet::arrivals(const Sweep& sweep, const Eigen::MatrixXd& nodes,
                                         const AnyExecutor& executor) const {
  Arrivals all{Eigen::VectorXd(samples() * outputs_), Eigen::MatrixXd(states(), count_)};
  for_each_batch(
      *this, executor,
      [&](Index from, Index count) {
        const Index first_sample = first(from);
        Eigen::MatrixXd outputs(first(from + count) - first_sample, outputs_);
        auto ends = run(sweep, nodes, from, count, [&](Index, const JacobianBlock& block) {
          store_values(block, first_sample, outputs);
        });
        return std::pair(std::move(ends), std::move(outputs));
      },
      [&](Index from, const auto& result) {
        for (Index k = 0; k < std::ssize(result.first); ++k) {
          all.ends.col(from + k) = result.first[k];
        }
        place_values(result.second, first(from), all.outputs);
      });
  return all;
}

GREYFIT_INLINE Eigen::MatrixXd LegSet::thread(const Sweep& sweep) const {
  Eigen::MatrixXd nodes = Eigen::MatrixXd::Zero(states(), count_);
  for (Index leg = 0; leg + 1 < count_; ++leg) {
    nodes.col(leg + 1) = end_of(leg, sweep, nodes);
  }
  return nodes;
}

GREYFIT_INLINE void LegSet::advance_by_differences(const Sweep& sweep, Leg& leg) const {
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
