/// @file
/// The paper's closed form for the forcing and the damping of
///
///     m q'' + c1 v + c2 |v| v + R(q) = G cos(w t),    J = m q'' + R(q),
///
/// from two runs that differ in G, with m, R and w known ("A New Simultaneous
/// Identification of the Harmonic Excitations and Nonlinear Damping of Forced Damped
/// Nonlinear Oscillations: A Parametric Approach"). At a time tJ where J = 0 and a time
/// ta where q'' = 0, each run gives
///
///     G cos(w tJ) - c1 v(tJ) - c2 |v(tJ)| v(tJ) = 0,    -G w sin(w ta) = J'(ta),
///
/// which are four linear equations A x = b in x = (G1, G2, c1, c2).
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit {

/// What the closed form needs of one run.
template <Number Scalar>
struct CrossingData {
  Scalar force_zero_time{};         ///< tJ, in s
  Scalar velocity{};                ///< v(tJ), in m/s
  Scalar acceleration_zero_time{};  ///< ta, in s
  Scalar force_rate{};              ///< J'(ta) = m q''' + R'(q) v, in N/s
};

/// The solution of the four equations.
template <Number Scalar>
struct ClosedForm {
  std::array<Scalar, 2> amplitudes{};  ///< G1 and G2, in N
  Scalar linear_damping{};             ///< c1, in N s/m
  Scalar quadratic_damping{};          ///< c2, in N s^2/m^2
  Scalar delta{};                      ///< sin(w ta1) sin(w ta2) v1 v2 (|v2| - |v1|)
  double condition_number = 0;         ///< Of A, in the 2-norm and the units given.
};

/// Solves the paper's system. `frequency` is w, in rad/s.
/// @throws InvalidArgument if an argument is not finite, or a factor of delta is zero to
/// within the square root of the scalar's precision.
template <Number Scalar>
[[nodiscard]] ClosedForm<Scalar> solve_closed_form(const CrossingData<Scalar>& first,
                                                   const CrossingData<Scalar>& second,
                                                   const std::type_identity_t<Scalar>& frequency) {
  using Real = std::conditional_t<std::floating_point<Scalar>, Scalar, double>;
  const double tiny = std::sqrt(static_cast<double>(std::numeric_limits<Real>::epsilon()));
  const Scalar speed_gap = abs(second.velocity) - abs(first.velocity);
  const double speed = value_of(abs(first.velocity) + abs(second.velocity));
  detail::require(value_of(frequency) > 0, "the forcing frequency must be positive, not ",
                  frequency);

  ClosedForm<Scalar> result{.delta = first.velocity * second.velocity * speed_gap};
  std::array<Scalar, 2> slopes{};
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(4, 4);
  for (int i = 0; i < 2; ++i) {
    const CrossingData<Scalar>& run = i == 0 ? first : second;
    const Scalar sine = sin(frequency * run.acceleration_zero_time);
    const Scalar cosine = cos(frequency * run.force_zero_time);
    const double v = value_of(run.velocity);
    detail::require(std::isfinite(value_of(sine + cosine + run.velocity + run.force_rate)),
                    "the crossing data of run ", i + 1, " are not finite");
    detail::require(std::abs(value_of(sine)) > tiny,
                    "delta is nearly zero: sin(w ta) vanishes in run ", i + 1,
                    "; choose another zero of the acceleration");
    detail::require(std::abs(v) > tiny * speed, "delta is nearly zero: run ", i + 1,
                    " is at rest at tJ; choose another zero of J");
    result.delta *= sine;
    result.amplitudes[i] = -run.force_rate / (frequency * sine);
    slopes[i] = result.amplitudes[i] * cosine / run.velocity;
    matrix(i, i) = value_of(cosine);
    matrix(i, 2) = -v;
    matrix(i, 3) = -std::abs(v) * v;
    matrix(i + 2, i) = -value_of(frequency * sine);
  }
  detail::require(std::abs(value_of(speed_gap)) > tiny * speed,
                  "delta is nearly zero: both runs have the same speed at tJ, so linear and "
                  "quadratic damping cannot be told apart; use runs of different amplitude");
  result.quadratic_damping = (slopes[1] - slopes[0]) / speed_gap;
  result.linear_damping = slopes[0] - result.quadratic_damping * abs(first.velocity);
  result.condition_number =
      detail::ScaledSvd(matrix, Eigen::VectorXd::Ones(4), 0).condition_number();
  return result;
}

}  // namespace greyfit
