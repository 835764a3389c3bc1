/// @file
/// The bodies of detail/ode/simulator.hpp.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void Simulator::tabulate(const Sweep& sweep, Leg& leg,
                                        std::span<double* const> columns) const {
  JacobianRows rows(sweep.wanted, [&](const JacobianBlock& block) {
    for (Index k = 0; k < block.rows.cols(); ++k) {
      for (Index row = 0; row < block.size; ++row) {
        columns[block.outputs[row] * block.rows.cols() + k][block.samples[row]] =
            block.rows(row, k);
      }
    }
  });
  Leg reported{leg.first, leg.count, leg.start, &rows};
  advance(sweep, {&reported, 1});
  rows.finish();
  leg.end = std::move(reported.end);
}

GREYFIT_INLINE void Simulator::predict(const Sweep& sweep, Leg& leg,
                                       Eigen::MatrixXd& outputs) const {
  std::vector<double*> columns(outputs.cols());
  for (Index k = 0; k < outputs.cols(); ++k) {
    columns[k] = outputs.data() + k * outputs.rows();
  }
  tabulate(sweep, leg, columns);
}

GREYFIT_INLINE void Simulator::linearise(const Sweep& sweep, const Leg& whole, Track& track) const {
  const Index states = traits.states;
  JacobianRows rows(sweep.wanted, [&](const JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      track.col(block.samples[row])
          .segment((states + block.outputs[row]) * (states + 1), states + 1) = block.rows.row(row);
    }
  });
  Leg leg{.count = 1, .rows = &rows};
  Eigen::VectorXd state = as_vector(values_for(sweep, whole)).tail(states);
  for (leg.first = whole.first; leg.first < whole.first + whole.count; ++leg.first) {
    leg.start = as_span(state).first(leg.first > 0 ? states : 0);
    advance(sweep, {&leg, 1});
    track.col(leg.first).head(states * (states + 1)) << state, leg.end.leftCols(states).reshaped();
    state = leg.end.col(states);
  }
  rows.finish();
}

}  // namespace greyfit::detail
