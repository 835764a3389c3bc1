/// @file
/// Excitation trajectories: a Fourier series for each of the pose's coordinates,
///
///     q(t) = centre + sum over k of (a_k sin(k W t) - b_k cos(k W t)) / (k W),
///
/// with W = 2 pi / period. It starts and ends at the centre, at rest and without
/// acceleration, if sum a_k = sum k b_k = sum b_k / k = 0.
///
/// The symmetric form runs the period and then retraces it, q(2 period - t). Instants
/// t and 2 period - t share pose and acceleration and have opposite velocities.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/stewart/rig.hpp"

namespace greyfit {

/// A motion of the platform.
struct FourierTrajectory {
  using Coefficients = Eigen::Matrix<double, 6, Eigen::Dynamic>;  ///< A column for each harmonic.

  Vector6<> centre = Vector6<>::Zero();  ///< Coordinates, in m and rad.
  double period = 10;                    ///< s
  Coefficients a{};                      ///< Of the cosines in the rates, in m/s and rad/s.
  Coefficients b{};                      ///< Of the sines.
  bool symmetric = false;                ///< The period is followed by its mirror image.

  /// In s.
  [[nodiscard]] double duration() const { return symmetric ? 2 * period : period; }

  /// The coordinates and their first two derivatives, as columns, at a time in s. Before
  /// 0 and after the duration the platform rests.
  /// @throws InvalidArgument unless the period is positive and `a` and `b` match.
  GREYFIT_LAZY [[nodiscard]] Eigen::Matrix<double, 6, 3> coordinates(double time) const;

  /// The platform's state at a time in s. @throws InvalidArgument as coordinates() does.
  GREYFIT_LAZY [[nodiscard]] PlatformState<> state(double time) const;
};

/// The trajectory followed by its mirror image.
/// @throws InvalidArgument unless it ends at rest, as the velocity would jump at the turn.
GREYFIT_LAZY [[nodiscard]] FourierTrajectory mirrored(FourierTrajectory trajectory);

/// S1, S2 or S3 of Xu et al. (2023), Appendix C, about a centre. The paper prints the
/// coefficients alone: the period of 10 s, the units and the order of the rows are our
/// assumption. The last a of S3 is printed as +43.737; only -43.737 starts at rest.
/// @throws InvalidArgument unless `number` is 1, 2 or 3.
[[nodiscard]] FourierTrajectory published_trajectory(int number, const Vector6<>& centre);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/trajectory-inl.hpp"
#endif
