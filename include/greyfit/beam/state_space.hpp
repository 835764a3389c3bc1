/// @file
/// A beam as a state-space system, and its exact response in time.
///
/// The states are (w_i q_i, q_i') for each mode q_i of frequency w_i, so A has the blocks
///
///     [  0         w_i       ]
///     [ -w_i  -2 ratio_i w_i ]
///
/// Each row then has the norm of its column. The textbook form [0 I; -M^-1 K, -M^-1 D] is the same
/// system, but its entries span so many decades that it loses digits in use.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/beam/response.hpp"

namespace greyfit {

/// x' = a x + b u,  y = c x + d u, with time in s.
struct StateSpace {
  Eigen::MatrixXd a{};  ///< States by states.
  Eigen::MatrixXd b{};  ///< States by inputs.
  Eigen::MatrixXd c{};  ///< Outputs by states.
  Eigen::MatrixXd d{};  ///< Outputs by inputs; zero except for accelerations.
};

/// The balanced state space of every mode of the mesh, under an axial load in N. It is dense: the
/// time grows as the cube of the number of elements.
/// @throws EvaluationError as frequency_response(), or if a mode's damping is negative.
[[nodiscard]] inline StateSpace state_space(const Beam& beam, double load = 0) {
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
    space.a.block<2, 2>(2 * i, 2 * i) << 0, scale, -modes.values[i] / scale, -modes.damping[i];
    space.b.row(2 * i + 1) = modes.driven.row(i);
    for (Index k = 0; k < outputs; ++k) {
      const double sensed = modes.sensed(i, k);
      const int order = detail::time_derivatives(beam.sensors[k].kind);
      if (order == 2) {
        space.c.block<1, 2>(k, 2 * i) = sensed * space.a.block<1, 2>(2 * i + 1, 2 * i);
        space.d.row(k) += sensed * modes.driven.row(i);
      } else {
        space.c(k, 2 * i + order) = order == 0 ? sensed / scale : sensed;
      }
    }
  }
  return space;
}

namespace detail {

/// exp(m) - I by scaling and squaring. Leaving I out keeps the slow pole of an overdamped mode.
[[nodiscard]] inline Eigen::Matrix3d exponential_less_identity(const Eigen::Matrix3d& m) {
  const int squarings = std::max(0, std::ilogb(m.cwiseAbs().sum()) + 4);
  const Eigen::Matrix3d small = std::ldexp(1.0, -squarings) * m;
  Eigen::Matrix3d sum = Eigen::Matrix3d::Zero();
  for (int term = 10; term > 0; --term) {
    sum = (small + small * sum) / term;
  }
  for (int i = 0; i < squarings; ++i) {
    sum = 2 * sum + sum * sum;
  }
  return sum;
}

}  // namespace detail

/// The sensors' signals from rest, exact for inputs that are held for `interval` s each. Samples
/// are rows. The fastest modes are far too stiff for an explicit integrator.
/// @throws InvalidArgument unless `inputs` is finite with a column for each input, and `interval`
/// is positive; EvaluationError as state_space().
[[nodiscard]] inline Eigen::MatrixXd time_response(const Beam& beam, const Eigen::MatrixXd& inputs,
                                                   double interval, double load = 0) {
  const StateSpace space = state_space(beam, load);
  detail::require(inputs.cols() == space.b.cols() && inputs.allFinite(), "the beam needs ",
                  space.b.cols(), " columns of finite inputs");
  detail::require(interval > 0 && interval < infinity, "the sample interval cannot be ", interval);
  Eigen::MatrixXd outputs = inputs * space.d.transpose();
  Eigen::MatrixXd states(inputs.rows(), 2);
  for (Index i = 0; i < space.a.rows(); i += 2) {
    Eigen::Matrix3d rates = Eigen::Matrix3d::Zero();  // The held force is a third state.
    rates.topLeftCorner<2, 2>() = space.a.block<2, 2>(i, i);
    rates(1, 2) = 1;
    const Eigen::Matrix3d change = detail::exponential_less_identity(interval * rates);
    const Eigen::VectorXd force = inputs * space.b.row(i + 1).transpose();
    Eigen::Vector3d state = Eigen::Vector3d::Zero();
    for (Index sample = 0; sample < inputs.rows(); ++sample) {
      states.row(sample) = state.head<2>();
      state[2] = force[sample];
      state += change * state;
    }
    outputs += states * space.c.middleCols(i, 2).transpose();
  }
  return outputs;
}

}  // namespace greyfit
