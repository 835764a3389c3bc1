/// @file
/// Fixed steps for a state in each lane.
#pragma once

#include <concepts>
#include <numbers>

#include "greyfit/detail/ode/field.hpp"

namespace greyfit::detail::search {

using Points = Field::Points;
using Lanes = Eigen::Array<double, Field::lanes, 1>;

/// `rates(share, state, result)` gives the rates at a share of the way through the step.
template <typename Rates>
concept LaneRates = std::invocable<Rates, double, const Points&, Points&>;

class LaneSteps {
 public:
  GREYFIT_LAZY explicit LaneSteps(Index states)
      : rate_(Field::lanes, states), sum_(rate_), stage_(rate_) {}

  /// Classical Runge-Kutta.
  void explicit_step(const LaneRates auto& rates, double h, Points& state) {
    rates(0, state, sum_);
    stage_ = state + h / 2 * sum_;
    for (const double next : {h / 2, h}) {
      rates(0.5, stage_, rate_);
      sum_ += 2 * rate_;
      stage_ = state + next * rate_;
    }
    rates(1, stage_, rate_);
    state += h / 6 * (sum_ + rate_);
  }

  /// A Rosenbrock step, which damps a decay however fast it is. It has second order even with a
  /// rough Jacobian J. With W = I - gamma h J,
  ///
  ///     W k1 = f(x),   W k2 = f(x + h k1) - 2 k1,   x += h (3 k1 + k2) / 2.
  void implicit_step(const LaneRates auto& rates, double h, Points& state) {
    constexpr double gamma = 1 - std::numbers::sqrt2 / 2;
    constexpr double nudge = 1e-5;   // Far above rounding, since the steps are differenced again.
    constexpr double least = 1e-12;  // For a state at rest.
    const Index count = state.cols();
    factors_.resize(Field::lanes, count * count);
    rates(0, state, sum_);
    for (Index j = 0; j < count; ++j) {
      const Lanes change = nudge * (state.col(j).abs() + least);
      stage_ = state;
      stage_.col(j) += change;
      rates(0, stage_, rate_);
      for (Index i = 0; i < count; ++i) {
        factor(i, j) = (i == j ? 1 : 0) - gamma * h * (rate_.col(i) - sum_.col(i)) / change;
      }
    }
    factorise();
    solve(sum_);
    stage_ = state + h * sum_;
    rates(1, stage_, rate_);
    rate_ -= 2 * sum_;
    solve(rate_);
    state += h / 2 * (3 * sum_ + rate_);
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Points::ColXpr factor(Index i, Index j) {
    return factors_.col(i + j * sum_.cols());
  }

  /// Into L U. The lanes cannot pivot apart, so none does; a pivot of 0 loses just that candidate.
  GREYFIT_LAZY void factorise() {
    for (Index k = 0; k < sum_.cols(); ++k) {
      for (Index i = k + 1; i < sum_.cols(); ++i) {
        factor(i, k) /= factor(k, k);
        for (Index j = k + 1; j < sum_.cols(); ++j) {
          factor(i, j) -= factor(i, k) * factor(k, j);
        }
      }
    }
  }

  GREYFIT_LAZY void solve(Points& vector) {
    for (Index i = 0; i < vector.cols(); ++i) {
      for (Index j = 0; j < i; ++j) {
        vector.col(i) -= factor(i, j) * vector.col(j);
      }
    }
    for (Index i = vector.cols() - 1; i >= 0; --i) {
      for (Index j = i + 1; j < vector.cols(); ++j) {
        vector.col(i) -= factor(i, j) * vector.col(j);
      }
      vector.col(i) /= factor(i, i);
    }
  }

  Points rate_;
  Points sum_;
  Points stage_;
  Points factors_;
};

}  // namespace greyfit::detail::search
