/// @file
/// An accelerometer reads a rate, and so feels at once any term that the rate lacks.
#pragma once

#include <cmath>

#include "greyfit/detail/ode/field.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

/// The slope of `y` by `x` if they lie on one straight line, and else 0.
GREYFIT_LAZY [[nodiscard]] inline double exact_slope(Eigen::VectorXd x, Eigen::VectorXd y) {
  constexpr double rounding = 1e-9;
  x.array() -= x.mean();
  y.array() -= y.mean();
  const double slope = x.dot(y) / x.squaredNorm();
  return (y - slope * x).norm() < rounding * y.norm() ? slope : 0;
}

/// The gain of each output, in a row, on the rate of each state. It is found at random states and
/// inputs, on a field that has been started. An output that is a line in a state reads that state,
/// even if the rate is such a line too.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd feedthrough(Field& field, const Simulator& model,
                                                              Index outputs) {
  constexpr Index rounds = 2;  // All lanes share their inputs.
  const Index states = model.traits.states;
  Random random(0);
  Eigen::MatrixXd all_states(rounds * Field::lanes, states);
  Eigen::MatrixXd all_rates = all_states;
  Eigen::MatrixXd all_outputs(all_states.rows(), outputs);
  Field::Points state(Field::lanes, states);
  Field::Points rates = state;
  Field::Points read(Field::lanes, outputs);
  for (Index first = 0; first < all_states.rows(); first += Field::lanes) {
    const Eigen::VectorXd inputs = random.normals(model.course.input_count()).cwiseAbs();
    const Field::Instant now{model.course.experiment.axis[0], 0, as_span(inputs)};
    for (Index i = 0; i < state.size(); ++i) {
      state.data()[i] = std::abs(random.normal());  // A level or an amount may have a root.
    }
    field.rates(now, state, rates);
    field.outputs(now, state, read);
    all_states.middleRows(first, Field::lanes) = state;
    all_rates.middleRows(first, Field::lanes) = rates;
    all_outputs.middleRows(first, Field::lanes) = read;
  }
  Eigen::MatrixXd gains(outputs, states);
  for (Index output = 0; output < outputs; ++output) {
    bool reads_state = false;
    for (Index k = 0; k < states; ++k) {
      reads_state = reads_state || exact_slope(all_states.col(k), all_outputs.col(output)) != 0;
    }
    for (Index k = 0; k < states; ++k) {
      gains(output, k) = reads_state ? 0 : exact_slope(all_rates.col(k), all_outputs.col(output));
    }
  }
  return gains;
}

}  // namespace greyfit::detail::challenge
