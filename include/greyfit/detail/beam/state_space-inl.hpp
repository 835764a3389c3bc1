/// @file
/// The bodies of beam/state_space.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "greyfit/beam/state_space.hpp"
#include "greyfit/detail/beam/loaded_beam.hpp"
#include "greyfit/detail/dynamics/exponential.hpp"

namespace greyfit {

GREYFIT_LAZY StateSpace state_space(const Beam& beam, double load) {
  const detail::AssembledBeam system(beam);
  const Index count = system.freedoms();
  const detail::DampedModes modes(system, load, count - system.rigid_modes(load));
  detail::require<EvaluationError>(
      modes.damping.minCoeff() >= -detail::epsilon * modes.damping.maxCoeff(),
      "these RayleighRatios give some modes negative damping; use ratios closer to one another");
  const Index inputs = modes.driven.cols();
  const Index outputs = modes.sensed.cols();
  StateSpace space{
      Eigen::MatrixXd::Zero(2 * count, 2 * count), Eigen::MatrixXd::Zero(2 * count, inputs),
      Eigen::MatrixXd::Zero(outputs, 2 * count), Eigen::MatrixXd::Zero(outputs, inputs)};
  for (Index i = 0; i < count; ++i) {
    const double scale = std::sqrt(modes.values[std::max(i, modes.rigid)]);
    const double stiffness = modes.values[i] / scale;
    space.a(2 * i, 2 * i + 1) = scale;
    space.a(2 * i + 1, 2 * i) = -stiffness;
    space.a(2 * i + 1, 2 * i + 1) = -modes.damping[i];
    for (Index k = 0; k < outputs; ++k) {
      const double sensed = modes.sensed(i, k);
      const int order = detail::time_derivatives(beam.sensors[k].kind);
      space.c(k, 2 * i) = sensed * std::array{1 / scale, 0.0, -stiffness}[order];
      space.c(k, 2 * i + 1) = sensed * std::array{0.0, 1.0, -modes.damping[i]}[order];
      for (Index input = 0; input < inputs; ++input) {
        space.b(2 * i + 1, input) = modes.driven(i, input);
        space.d(k, input) += order == 2 ? sensed * modes.driven(i, input) : 0;
      }
    }
  }
  return space;
}

GREYFIT_LAZY Eigen::MatrixXd time_response(const Beam& beam, const Eigen::MatrixXd& inputs,
                                           double interval, double load) {
  const StateSpace space = state_space(beam, load);
  detail::require(inputs.cols() == space.b.cols() && std::isfinite(inputs.sum()), "the beam needs ",
                  space.b.cols(), " columns of finite inputs");
  detail::require(interval > 0 && interval < infinity, "the sample interval cannot be ", interval);
  Eigen::MatrixXd outputs = inputs * Eigen::MatrixXd(space.d.transpose());
  for (Index i = 0; i < space.a.rows(); i += 2) {
    Eigen::MatrixXd rates = Eigen::MatrixXd::Zero(3, 3);  // The held force is a third state.
    rates(0, 1) = interval * space.a(i, i + 1);
    rates(1, 0) = interval * space.a(i + 1, i);
    rates(1, 1) = interval * space.a(i + 1, i + 1);
    rates(1, 2) = interval;
    const Eigen::MatrixXd change = detail::ExponentialLessIdentity()(rates);
    double place = 0;
    double speed = 0;
    for (Index sample = 0; sample < inputs.rows(); ++sample) {
      for (Index k = 0; k < outputs.cols(); ++k) {
        outputs(sample, k) += space.c(k, i) * place + space.c(k, i + 1) * speed;
      }
      double force = 0;
      for (Index input = 0; input < inputs.cols(); ++input) {
        force += space.b(i + 1, input) * inputs(sample, input);
      }
      const double moved = change(0, 0) * place + change(0, 1) * speed + change(0, 2) * force;
      speed += change(1, 0) * place + change(1, 1) * speed + change(1, 2) * force;
      place += moved;
    }
  }
  return outputs;
}

}  // namespace greyfit
