/// @file
/// A model's rates and outputs at one set of values, with their slopes.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "greyfit/detail/dynamics/model_access.hpp"

namespace greyfit::detail::dynamics {

/// The slope of a function at a point, for what no dual number reaches. Central differences are
/// extrapolated (Richardson) over ever shorter steps, until two in a row agree.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd extrapolated_slope(
    const std::function<Eigen::VectorXd(double)>& function, double at) {
  constexpr double agree = 1e-10;
  constexpr int halvings = 30;  // Below a billionth of the first step, rounding takes over.
  const double first = 0.1 * (at != 0 ? std::abs(at) : 1);
  const auto difference = [&](int level) -> Eigen::VectorXd {
    const double step = std::ldexp(first, -level);
    return (function(at + step) - function(at - step)) / (2 * step);
  };
  Eigen::VectorXd coarse = difference(0);
  Eigen::VectorXd best = coarse;
  Eigen::VectorXd earlier = coarse;
  Eigen::VectorXd least = Eigen::VectorXd::Constant(best.size(), infinity);
  for (int level = 1; level <= halvings && least.maxCoeff() > agree; ++level) {
    const Eigen::VectorXd fine = difference(level);
    for (Index k = 0; k < best.size(); ++k) {
      const double value = fine[k] + (fine[k] - coarse[k]) / 3;
      const double error = value == earlier[k] ? 0 : std::abs(1 - earlier[k] / value);
      if (error < least[k] && least[k] > agree) {
        least[k] = error;
        best[k] = value;
      }
      earlier[k] = value;
    }
    coarse = fine;
  }
  return best;
}

/// For one thread. No state is held at a limit, and each switch is on the side of its condition.
class VectorField {
 public:
  using Part = void (hybrid::Equations::*)(const hybrid::Situation&, hybrid::Bundle&) const;
  static constexpr Part rates = &hybrid::Equations::rates;
  static constexpr Part outputs = &hybrid::Equations::outputs;

  GREYFIT_LAZY VectorField(const ModelAccess& model, const Eigen::VectorXd& values,
                           const Eigen::VectorXd& constant_inputs)
      : state(model.states),
        inputs(constant_inputs.begin(), constant_inputs.end()),
        plain_(model.equations(values, false)),
        sloped_(model.equations(values, true)),
        sides_(model.smooth(values) ? 0 : plain_->shape.events),
        held_(plain_->lower.empty() ? 0 : model.states) {}

  hybrid::Bundle state;
  hybrid::Bundle inputs;
  double time = 0;

  /// For its limits and delays.
  [[nodiscard]] const hybrid::Equations& equations() const { return *plain_; }

  void move_to(const Eigen::VectorXd& place) { std::ranges::copy(as_span(place), state.begin()); }

  /// Valid until the next call.
  GREYFIT_LAZY [[nodiscard]] Eigen::Map<const Eigen::VectorXd> operator()(Part part) {
    choose_sides();
    return with_sides(part);
  }

  /// The slopes by the states, into a matrix of the right size.
  GREYFIT_LAZY void by_state(Part part, Eigen::MatrixXd& slopes) {
    const Index lanes = sloped_->shape.lanes;
    if (lanes == 1) {
      slopes = differences(part, state);
      return;
    }
    choose_sides();
    widen(inputs, wide_inputs_);
    for (Index first = 0; first < slopes.cols(); first += lanes - 1) {
      const Index count = std::min(lanes - 1, slopes.cols() - first);
      widen(state, wide_state_);
      for (Index k = 0; k < count; ++k) {
        wide_state_[(first + k) * lanes + 1 + k] = 1;
      }
      std::invoke(part, *sloped_,
                  hybrid::Situation{time, time, wide_state_, wide_inputs_, sides_, held_}, result_);
      for (Index k = 0; k < count; ++k) {
        for (Index row = 0; row < slopes.rows(); ++row) {
          slopes(row, first + k) = result_[row * lanes + 1 + k];
        }
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd by_state(Part part) {
    Eigen::MatrixXd slopes((*this)(part).size(), std::ssize(state));
    by_state(part, slopes);
    return slopes;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd by_input(Part part) {
    return differences(part, inputs);
  }

  /// Whether a condition is 0 here, and the rates jump with its side.
  GREYFIT_LAZY [[nodiscard]] bool on_a_switch() {
    choose_sides();
    for (double& side : sides_) {
      if (side == 0) {
        side = 1;
        const Eigen::VectorXd above = with_sides(rates);
        side = -1;
        if (above != with_sides(rates)) {
          return true;
        }
      }
    }
    return false;
  }

  /// Whether the rates here are different at other times, over many decades.
  GREYFIT_LAZY [[nodiscard]] bool changes_with_time() {
    const Eigen::VectorXd at_zero = (*this)(rates);
    bool changes = false;
    for (const double later : {1.234e-4, 0.1234, 123.4, 1.234e7}) {
      time = later;
      changes = changes || ((*this)(rates)-at_zero).squaredNorm() > 0;
    }
    time = 0;
    return changes;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::Map<const Eigen::VectorXd> with_sides(Part part) {
    std::invoke(part, *plain_, hybrid::Situation{time, time, state, inputs, sides_, held_},
                result_);
    return as_vector(result_);
  }

  /// A condition may read the sides of others.
  GREYFIT_LAZY void choose_sides() {
    bool settled = false;
    for (std::size_t round = 0; round < sides_.size() && !settled; ++round) {
      const Eigen::VectorXd signs = with_sides(&hybrid::Equations::conditions).cwiseSign();
      settled = signs == as_vector(sides_);
      std::ranges::copy(as_span(signs), sides_.begin());
    }
  }

  void widen(const hybrid::Bundle& numbers, hybrid::Bundle& wide) const {
    const auto lanes = static_cast<std::size_t>(sloped_->shape.lanes);
    wide.assign(numbers.size() * lanes, 0.0);
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      wide[k * lanes] = numbers[k];
    }
  }

  /// `variables` are the state or the inputs.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd differences(Part part, hybrid::Bundle& variables) {
    Eigen::MatrixXd slopes((*this)(part).size(), std::ssize(variables));
    for (Index k = 0; k < slopes.cols(); ++k) {
      const double centre = variables[k];
      slopes.col(k) = extrapolated_slope(
          [&](double value) -> Eigen::VectorXd {
            variables[k] = value;
            return with_sides(part);
          },
          centre);
      variables[k] = centre;
    }
    return slopes;
  }

  std::shared_ptr<const hybrid::Equations> plain_;
  std::shared_ptr<const hybrid::Equations> sloped_;
  std::vector<double> sides_;
  std::vector<double> held_;
  hybrid::Bundle wide_state_;
  hybrid::Bundle wide_inputs_;
  hybrid::Bundle result_;
};

}  // namespace greyfit::detail::dynamics
