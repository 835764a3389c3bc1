/// @file
/// A function of one argument whose shape is unknown, such as a spring or a friction law.
///
///     struct Rig {
///       static constexpr int states = 2;
///       std::array<Curve, 1> curves{{{.name = "spring", .first = 1}}};
///       std::vector<Parameter> parameters() const {
///         return with_curves({{.name = "damping"}}, curves);
///       }
///       void derivative(const auto& at, auto& rate) const {
///         const auto& [q, v] = at.state;
///         rate = {v, at.input[0] - at.parameters[0] * v - curves[0](at.parameters, q)};
///       }
///       void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
///     };
///
/// fit_curves() finds the shape. A curve lives wholly in ordinary parameters, so an Estimate holds
/// all of it, and whatever takes parameters takes a curve.
#pragma once

#include <cmath>
#include <concepts>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/core/parameter.hpp"

namespace greyfit {

/// A curve's value at one argument.
struct CurvePoint {
  double at = 0;     ///< The argument.
  double value = 0;  ///< The estimate there.
  double sd = 0;     ///< Its error bar.
};

/// A cubic spline that goes on straight beyond its knots. Its parameters are `NAME.at_0` and
/// `NAME.slope_at_0`; then `NAME.bend1`, ..., each the change of slope around one inner knot; and
/// then the fixed `NAME.knot1`, ...
struct Curve {
  static constexpr Index bends = 20;                   ///< Enough for a kink and a smooth rest.
  static constexpr Index knots = bends + 2;            ///< The first and last lie beyond the data.
  static constexpr Index coefficients = 2 + bends;     ///< The parameters that are estimated.
  static constexpr Index size = coefficients + knots;  ///< All its parameters.

  std::string name{};           ///< What its parameters' names begin with.
  Index first = 0;              ///< Where they begin among the system's.
  std::string unit{};           ///< Of its values.
  std::string argument_unit{};  ///< Of its argument.
  double slope = 1;             ///< Of the straight line that it starts as.
  /// @cond
  std::vector<double>* seen = nullptr;  // Collects the arguments of a simulation.
  /// @endcond

  /// Its parameters, for a straight line.
  [[nodiscard]] std::vector<Parameter> parameters() const;

  /// The value at `x`, given all of the system's parameters, as `at.parameters` has them.
  template <std::ranges::random_access_range Values, std::copyable Argument>
  [[nodiscard]] auto operator()(const Values& values, const Argument& x) const {
    using std::abs;
    using Scalar = std::ranges::range_value_t<Values>;
    if constexpr (std::same_as<Scalar, double> && std::same_as<Argument, double>) {
      if (seen != nullptr) {
        seen->push_back(x);
      }
    }
    const auto own = std::ranges::begin(values) + first;
    const auto knot = own + coefficients;
    // A bend is a sixth of the second divided difference of |x - knot|^3 over three knots.
    const auto weight = [&](Index k) {
      return k < 1 || k > bends ? Scalar(0.0)
                                : Scalar(own[1 + k] / (6.0 * (knot[k + 1] - knot[k - 1])));
    };
    Scalar level = own[0];
    Scalar rise = own[1];
    Scalar last_step(0.0);
    Scalar last_weight(0.0);
    std::remove_cvref_t<decltype(level * x)> sum(0.0);
    for (Index k = 0; k < knots; ++k) {
      const Scalar next_weight = weight(k + 1);
      const Scalar step = k + 1 < knots
                              ? Scalar((last_weight - next_weight) / (knot[k + 1] - knot[k]))
                              : Scalar(0.0);
      const Scalar cube = last_step - step;
      const auto distance = x - knot[k];
      sum += cube * (distance * distance * abs(distance));
      const Scalar square = cube * (knot[k] * abs(knot[k]));
      level -= square * knot[k];
      rise += 3.0 * square;
      last_step = step;
      last_weight = next_weight;
    }
    sum += level + rise * x;
    return sum;
  }

  /// The arguments that the data of a fit reached.
  /// @throws InvalidArgument if the estimate lacks this curve.
  GREYFIT_LAZY [[nodiscard]] Interval range(const Estimate& estimate) const;

  /// The fitted curve at one argument. @throws InvalidArgument as range() does.
  GREYFIT_LAZY [[nodiscard]] CurvePoint at(const Estimate& estimate, double x) const;

  /// The same at evenly spaced arguments over range().
  /// @throws InvalidArgument as range() does, and for fewer than 2 points.
  GREYFIT_LAZY [[nodiscard]] std::vector<CurvePoint> table(const Estimate& estimate,
                                                           Index points = 41) const;
};

/// A system's own parameters, followed by those of its curves.
/// @throws InvalidArgument unless each curve's `first` is where its parameters come.
[[nodiscard]] std::vector<Parameter> with_curves(std::vector<Parameter> own,
                                                 std::span<const Curve> curves);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/curve/curve-inl.hpp"
#endif
