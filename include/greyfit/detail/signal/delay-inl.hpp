/// @file
/// The bodies of signal/delay.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/signal/delay.hpp"

namespace greyfit {

GREYFIT_LAZY Experiment with_delayed_inputs(Experiment experiment, double delay,
                                            Interpolation interpolation) {
  const std::string label = detail::label_of(experiment, 0);
  detail::check_experiment(experiment, label);
  detail::require_increasing(experiment.axis, label);
  detail::require(std::isfinite(delay), "a delay cannot be ", delay);
  if (delay == 0 || experiment.inputs.size() == 0 || experiment.samples() < 2) {
    return experiment;
  }
  const Eigen::VectorXd& time = experiment.axis;
  const Eigen::MatrixXd inputs = experiment.inputs;
  const detail::Interpolant curve(time, inputs, interpolation);
  const Index pieces = curve.pieces();
  std::vector<detail::Cubic> cubics(inputs.cols() * pieces);
  for (Index row = 0, left = 0; row < time.size(); ++row) {
    const double instant = time[row] - delay;
    while (left + 2 < time.size() && time[left + 1] <= instant) {
      ++left;
    }
    curve.load(time, inputs, left, cubics);
    for (Index input = 0; input < inputs.cols(); ++input) {  // A straight line keeps the impulse.
      if (curve.kind(input) == Interpolation::hold) {
        cubics[input][1] = inputs(left + 1, input) - inputs(left, input);
      }
    }
    const double place =
        std::clamp((instant - time[left]) / (time[left + 1] - time[left]), 0.0, 1.0) *
        static_cast<double>(pieces);
    const Index piece = std::min(static_cast<Index>(place), pieces - 1);
    for (Index input = 0; input < inputs.cols(); ++input) {
      experiment.inputs(row, input) = detail::evaluate_cubic(cubics[input * pieces + piece],
                                                             place - static_cast<double>(piece));
    }
  }
  return experiment;
}

}  // namespace greyfit
