/// @file
/// The motion of all six legs at once, a leg in each SIMD lane. For one leg, with
/// base joint a, platform joint b, and ' for d/dt:
///
///     r = R b,  x = p + r - a,  l = |x|,  s = x / l,
///     x' = p' + w x r,   l' = s.x',               s' = (x' - l' s) / l,
///     x'' = p'' + w' x r + w x (w x r),           l'' = s.x'' + l s'.s'.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <utility>

#include "greyfit/stewart/rig.hpp"

namespace greyfit::detail {

template <Number Scalar>
using PerLeg = Eigen::Array<Scalar, 6, 1>;

/// A vector in space for each leg.
template <Number Scalar>
struct LegVectors {
  using Point = Eigen::Vector3<Scalar>;

  PerLeg<Scalar> x, y, z;

  [[nodiscard]] static LegVectors of(const StewartRig::Joints& joints) {
    return {joints.col(0).cast<Scalar>(), joints.col(1).cast<Scalar>(),
            joints.col(2).cast<Scalar>()};
  }
  [[nodiscard]] Point leg(Index i) const { return {x[i], y[i], z[i]}; }
  [[nodiscard]] Point total() const { return {x.sum(), y.sum(), z.sum()}; }

  friend LegVectors operator+(const LegVectors& a, const LegVectors& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  friend LegVectors operator+(const LegVectors& a, const Point& b) {
    return {a.x + b[0], a.y + b[1], a.z + b[2]};
  }
  friend LegVectors operator-(const LegVectors& a, const LegVectors& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  friend LegVectors operator*(const PerLeg<Scalar>& factor, const LegVectors& a) {
    return {factor * a.x, factor * a.y, factor * a.z};
  }
  friend LegVectors operator*(const Eigen::Matrix3<Scalar>& m, const LegVectors& a) {
    return {m(0, 0) * a.x + m(0, 1) * a.y + m(0, 2) * a.z,
            m(1, 0) * a.x + m(1, 1) * a.y + m(1, 2) * a.z,
            m(2, 0) * a.x + m(2, 1) * a.y + m(2, 2) * a.z};
  }
  friend PerLeg<Scalar> dot(const LegVectors& a, const LegVectors& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
  }
  friend PerLeg<Scalar> dot(const LegVectors& a, const Point& b) {
    return a.x * b[0] + a.y * b[1] + a.z * b[2];
  }
  friend LegVectors cross(const LegVectors& a, const LegVectors& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
  friend LegVectors cross(const Point& a, const LegVectors& b) {
    return {a[1] * b.z - a[2] * b.y, a[2] * b.x - a[0] * b.z, a[0] * b.y - a[1] * b.x};
  }
};

template <Number Scalar>
struct LegGeometry {
  LegVectors<Scalar> arm;        ///< r
  LegVectors<Scalar> direction;  ///< s
  PerLeg<Scalar> length;         ///< l
  PerLeg<Scalar> inverse_length;

  LegGeometry(const StewartRig& rig, const PlatformPose<Scalar>& pose)
      : arm(pose.rotation * LegVectors<Scalar>::of(rig.platform_joints)) {
    const LegVectors<Scalar> span = arm - LegVectors<Scalar>::of(rig.base_joints) + pose.position;
    length = dot(span, span).sqrt();
    inverse_length = length.inverse();
    direction = inverse_length * span;
  }

  /// J, whose row i is (s, r x s).
  [[nodiscard]] Matrix6<Scalar> jacobian() const {
    const LegVectors<Scalar> moment = cross(arm, direction);
    Matrix6<Scalar> matrix;
    matrix.col(0) = direction.x;
    matrix.col(1) = direction.y;
    matrix.col(2) = direction.z;
    matrix.col(3) = moment.x;
    matrix.col(4) = moment.y;
    matrix.col(5) = moment.z;
    return matrix;
  }
};

template <Number Scalar>
struct LegRates {
  PerLeg<Scalar> speed;            ///< l'
  PerLeg<Scalar> acceleration;     ///< l''
  PerLeg<Scalar> turning_squared;  ///< s'.s'
  LegVectors<Scalar> turning;      ///< s'
  LegVectors<Scalar> swing;        ///< l s'' + 2 l' s', without its part along s.

  LegRates(const LegGeometry<Scalar>& legs, const Vector6<Scalar>& twist,
           const Vector6<Scalar>& change) {
    using Point = Eigen::Vector3<Scalar>;
    const Point spin = twist.template tail<3>();
    const LegVectors<Scalar> carried = cross(spin, legs.arm);
    const LegVectors<Scalar> velocity = carried + Point(twist.template head<3>());
    const LegVectors<Scalar> joint = cross(Point(change.template tail<3>()), legs.arm) +
                                     cross(spin, carried) + Point(change.template head<3>());
    speed = dot(legs.direction, velocity);
    turning = legs.inverse_length * (velocity - speed * legs.direction);
    turning_squared = dot(turning, turning);
    const PerLeg<Scalar> along = dot(legs.direction, joint);
    acceleration = along + legs.length * turning_squared;
    swing = joint - along * legs.direction;
  }
};

/// Gauss-Jordan elimination on columns, each of which is one SIMD operation; Eigen's LU
/// takes longer than all the rest of the dynamics. Row k is searched for pivot k, so the
/// choice does not depend on the rows' units. False if that pivot is not above `least[k]`.
template <Number Scalar>
[[nodiscard]] bool invert_six(Matrix6<Scalar>& matrix, Matrix6<Scalar>& inverse,
                              const std::array<double, 6>& least) {
  using std::abs;
  inverse.setIdentity();
  const auto step = [&]<Index K>(std::integral_constant<Index, K>) {
    Index best = K;
    for (Index j = K + 1; j < 6; ++j) {
      best = abs(matrix(K, best)) < abs(matrix(K, j)) ? j : best;
    }
    const Scalar pivot = matrix(K, best);
    const Scalar scale = Scalar(1.0) / pivot;
    const Vector6<Scalar> column = scale * matrix.col(best);
    const Vector6<Scalar> other = scale * inverse.col(best);
    matrix.col(best) = matrix.col(K);
    inverse.col(best) = inverse.col(K);
    for (Index j = 0; j < 6; ++j) {
      const Scalar factor = matrix(K, j);
      matrix.col(j) -= factor * column;
      inverse.col(j) -= factor * other;
    }
    matrix.col(K) = column;
    inverse.col(K) = other;
    return Scalar(least[K]) < abs(pivot);
  };
  return [&]<Index... K>(std::integer_sequence<Index, K...>) {
    return (step(std::integral_constant<Index, K>{}) && ...);
  }(std::make_integer_sequence<Index, 6>{});
}

/// The inverse of J's transpose, which turns a wrench on the platform into leg forces.
template <Number Scalar>
[[nodiscard]] Matrix6<Scalar> force_map(const StewartRig& rig, const LegGeometry<Scalar>& legs) {
  const double sine = std::same_as<Scalar, float> ? 1e-4 : 1e-8;
  const double arm = sine * platform_radius(rig);
  Matrix6<Scalar> transposed = legs.jacobian().transpose();
  Matrix6<Scalar> inverse;
  require<EvaluationError>(invert_six(transposed, inverse, {sine, sine, sine, arm, arm, arm}),
                           "the pose is singular: the legs cannot hold the platform in every "
                           "direction; check the joints' coordinates, or keep closer to home");
  return inverse;
}

}  // namespace greyfit::detail
