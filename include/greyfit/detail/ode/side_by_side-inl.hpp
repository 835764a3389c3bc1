/// @file
/// The bodies of detail/ode/side_by_side.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "greyfit/detail/ode/lane_march.hpp"
#include "greyfit/detail/ode/side_by_side.hpp"

namespace greyfit::detail {

/// Adds the squares of so many rows of lanes, which lie so far apart, to a row of sums.
GREYFIT_LAZY inline void add_squares(const WideRows& rows, Index lanes, double* sums) {
  on_widest([=]<WideValues Values>() {
    for (Index lane = 0; lane < lanes; lane += Values::size) {
      Values sum = Values::load(sums + lane);
      for (Index row = 0; row < rows.count; ++row) {
        const Values entry = Values::load(rows.first + row * rows.apart + lane);
        sum = fused(entry, entry, sum);
      }
      sum.store(sums + lane);
    }
  });
}

GREYFIT_LAZY Eigen::MatrixXd squares_side_by_side(const Simulator& simulator,
                                                  const TracedSystem& system, Steps steps,
                                                  const Eigen::MatrixXd& values,
                                                  const Comparison& comparison) {
  const Index lanes = system.lanes();
  const Index outputs = std::ssize(system.formulas.outputs);
  const Index each = outputs * lanes;
  Eigen::MatrixXd all = Eigen::MatrixXd::Constant(outputs, values.cols(), missing);
  AlignedDoubles shown(LaneMarch::depth * each);
  for (Index first = 0; first < values.cols() && system.playable(); first += lanes) {
    std::vector<Leg> legs(std::min(lanes, values.cols() - first),
                          Leg{.count = simulator.course.experiment.samples()});
    const Sweep sweep{std::span(&values(0, first), legs.size() * values.rows()), {}, steps};
    LaneMarch march(system, simulator.course, sweep, legs, comparison);
    AlignedDoubles sums(each);
    march.cross_all(
        [&](Index position) {
          march.measure(position, &shown[position * each]);
          march.cross(position);
        },
        [&] {
          for (Index row = 0; row < each; row += lanes) {
            add_squares({&shown[row], LaneMarch::depth, each}, march.active(), &sums[row]);
          }
        });
    for (Index lane = 0; lane < std::ssize(legs); ++lane) {
      const bool sound = legs[lane].end.allFinite() && simulator.smooth(sweep.values.subspan(
                                                           lane * values.rows(), values.rows()));
      for (Index output = 0; output < outputs && sound; ++output) {
        all(output, first + lane) = sums[output * lanes + lane];
      }
    }
  }
  return all;
}

}  // namespace greyfit::detail
