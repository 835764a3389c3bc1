/// @file
/// Which of a system's outputs and rates are straight lines in a state or in a rate, as its values
/// at random states show.
#pragma once

#include <cmath>
#include <vector>

#include "greyfit/detail/ode/field.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

class Wiring {
 public:
  /// Starts the field at the model's `values`.
  GREYFIT_LAZY Wiring(Field& field, const Simulator& model, const Eigen::VectorXd& values)
      : states_(2 * Field::lanes, model.traits.states),
        rates_(states_.rows(), states_.cols()),
        outputs_(states_.rows(), model.course.experiment.outputs.cols()) {
    const Experiment& record = model.course.experiment;
    Random random(0);
    Field::Points state(Field::lanes, states_.cols());
    Field::Points rates = state;
    Field::Points read(Field::lanes, outputs_.cols());
    Eigen::VectorXd inputs(model.course.input_count());
    field.start(in_every_lane(values), state);
    for (const Index first : {0, Field::lanes}) {
      for (Index k = 0; k < inputs.size(); ++k) {
        inputs[k] = first == 0 ? record.inputs(0, k) : std::abs(random.normal());
      }
      for (Index i = 0; i < state.size(); ++i) {
        state.data()[i] = std::abs(random.normal());  // A level or an amount may have a root.
      }
      field.rates({record.axis[0], 0, as_span(inputs)}, state, rates);
      field.outputs({record.axis[0], 0, as_span(inputs)}, state, read);
      states_.middleRows(first, Field::lanes) = state;
      rates_.middleRows(first, Field::lanes) = rates;
      outputs_.middleRows(first, Field::lanes) = read;
    }
  }

  /// The slope of an output by a state if, at the first inputs, it is a line in that one alone;
  /// else 0.
  GREYFIT_LAZY [[nodiscard]] double sensitivity(Index output, Index state) const {
    return exact_slope(states_.col(state).head(Field::lanes),
                       outputs_.col(output).head(Field::lanes));
  }

  /// The gain of each output, in a row, on the rate of each state. An accelerometer has one, and so
  /// feels at once any term that the rate lacks. An output that is a line in a state reads that
  /// state, even if the rate is such a line too.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd feedthrough() const {
    Eigen::MatrixXd gains(outputs_.cols(), states_.cols());
    for (Index output = 0; output < gains.rows(); ++output) {
      bool reads_state = false;
      for (Index k = 0; k < gains.cols(); ++k) {
        reads_state = reads_state || exact_slope(states_.col(k), outputs_.col(output)) != 0;
      }
      for (Index k = 0; k < gains.cols(); ++k) {
        gains(output, k) = reads_state ? 0 : exact_slope(rates_.col(k), outputs_.col(output));
      }
    }
    return gains;
  }

  /// Whether a state's rate is just another state, as in q' = v.
  GREYFIT_LAZY [[nodiscard]] bool is_definition(Index state) const {
    for (Index other = 0; other < states_.cols(); ++other) {
      if (other != state && rates_.col(state) == states_.col(other)) {
        return true;
      }
    }
    return false;
  }

 private:
  /// The slope of `y` by `x` if they lie on one straight line, and else 0.
  GREYFIT_LAZY [[nodiscard]] static double exact_slope(Eigen::VectorXd x, Eigen::VectorXd y) {
    constexpr double rounding = 1e-9;
    x.array() -= x.mean();
    y.array() -= y.mean();
    const double slope = x.dot(y) / x.squaredNorm();
    return (y - slope * x).norm() < rounding * y.norm() ? slope : 0;
  }

  /// A row for each point. The first half are at the record's first inputs, the rest at others.
  Eigen::MatrixXd states_;
  Eigen::MatrixXd rates_;
  Eigen::MatrixXd outputs_;
};

}  // namespace greyfit::detail::challenge
