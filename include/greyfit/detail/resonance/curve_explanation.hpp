/// @file
/// One explanation of resonance curves: a rig, a choice of terms and their values. And how to start
/// another from it.
#pragma once

#include <algorithm>
#include <bitset>
#include <cmath>
#include <complex>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/resonance/curve_model.hpp"

namespace greyfit::detail::resonance {

/// A flag for each value before the gains.
using Freedoms = std::bitset<gains_at>;

struct Explanation {
  Rig rig;
  Freedoms free;
  Eigen::VectorXd values;
  double lag = -1;
  double cost = infinity;
  double inflation = 1;  ///< By how much correlated residuals overstate a gain.

  Eigen::MatrixXd covariance{};
};

[[nodiscard]] inline std::string value_name(const Evidence& evidence, Index k) {
  if (k < gains_at) {
    return k < offset_at ? std::string(term_table[k].name)
                         : (k == offset_at ? "phase_offset" : "delay");
  }
  return evidence.extents.size() == 1 ? "input_gain" : indexed_name("input_gain", k - gains_at);
}

[[nodiscard]] inline DistanceModel model_of(const Evidence& evidence, const Explanation& one) {
  std::vector<Parameter> parameters;
  for (Index k = 0; k < one.values.size(); ++k) {
    const bool positive = k >= gains_at || k == place_of(TermKind::linear_stiffness);
    const bool resists =
        k <= place_of(TermKind::coulomb_friction) && k != place_of(TermKind::van_der_pol_damping);
    parameters.push_back({.name = value_name(evidence, k),
                          .value = one.values[k],
                          .lower = positive ? 1e-6 * one.values[k] : (resists ? 0 : -infinity),
                          .fixed = k < gains_at && !one.free[k]});
  }
  return {evidence, one.rig, one.lag, std::move(parameters)};
}

GREYFIT_LAZY [[nodiscard]] inline Explanation scored(const Evidence& evidence, Explanation one) {
  const DistanceModel own = model_of(evidence, one);
  const Eigen::VectorXd misses = own.residuals(one.values, own.feet(one.values));
  const Index count = misses.size();
  const double likeness = misses.head(count - 1).dot(misses.tail(count - 1)) / misses.squaredNorm();
  one.cost = misses.allFinite() ? misses.squaredNorm() : infinity;
  one.inflation = likeness * std::sqrt(count) > 2 ? (1 + likeness) / (1 - likeness) : 1;
  return one;
}

/// With the sense and the zero of the phase that suit the points best.
GREYFIT_LAZY [[nodiscard]] inline Explanation aligned(const Evidence& evidence, Explanation one) {
  Evidence amplitudes = evidence;
  for (CurvePoint& point : amplitudes.points) {
    point.weights[1] = 0;
  }
  one.values[offset_at] = one.values[delay_at] = 0;
  const std::vector<Foot> feet = DistanceModel(amplitudes, one.rig, 1, {}).feet(one.values);
  double strongest = 0;
  for (const double lag : {-1.0, 1.0}) {
    std::complex<double> sum;
    for (std::size_t k = 0; k < feet.size(); ++k) {
      const double gap = evidence.points[k].phase - lag * feet[k].place.phase;
      sum += std::isnan(gap) ? 0 : std::polar(evidence.points[k].amplitude, gap);
    }
    if (std::abs(sum) > strongest) {
      strongest = std::abs(sum);
      one.lag = lag;
      one.values[offset_at] = std::arg(sum);
    }
  }
  return one;
}

/// The same curve near its resonance, on another rig.
GREYFIT_LAZY [[nodiscard]] inline Explanation moved_to(Explanation one, const Rig& rig) {
  const double rate = std::sqrt(one.values[place_of(TermKind::linear_stiffness)]);
  const double longer = one.rig.sensed(rate) / rig.sensed(rate);
  for (Index k = 0; k < offset_at; ++k) {
    one.values[k] *= std::pow(longer, term_table[k].length_power);
  }
  one.values.tail(one.values.size() - gains_at) *= longer * one.rig.driven(rate) / rig.driven(rate);
  one.rig = rig;
  return one;
}

/// With other freedoms. Damping that is no longer free passes to the first term that is. New drag
/// takes half of the viscous damping too, since a start at 0 can leave the tip on the wrong branch.
GREYFIT_LAZY [[nodiscard]] inline Explanation changed(const Evidence& evidence, Explanation one,
                                                      const Freedoms& free) {
  const DistanceModel own = model_of(evidence, one);
  const double height = own.height(one.values, 0);
  const double rate = std::sqrt(one.values[place_of(TermKind::linear_stiffness)]);
  double lost = damping_force(one.values, height, rate);
  for (Index k = 0; k < gains_at; ++k) {
    one.values[k] = free[k] ? one.values[k] : 0;
  }
  const Index drag = place_of(TermKind::quadratic_damping);
  const bool shared = free[drag] && !one.free[drag];
  one.values.head(drag) *= shared ? 0.5 : 1;
  lost -= damping_force(one.values, height, rate);
  for (Index k = shared ? drag : 0; k <= place_of(TermKind::coulomb_friction) && lost > 0; ++k) {
    if (free[k]) {
      one.values[k] +=
          std::exchange(lost, 0) / damping_force(Eigen::VectorXd::Unit(offset_at, k), height, rate);
    }
  }
  // Only its square counts, so it has no slope at 0.
  if (const Index even = place_of(TermKind::quadratic_stiffness);
      free[even] && one.values[even] == 0) {
    one.values[even] = rate * std::sqrt(own.scale(one.values, even) / height);
  }
  one.free = free;
  return one;
}

}  // namespace greyfit::detail::resonance
