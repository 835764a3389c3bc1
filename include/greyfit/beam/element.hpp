/// @file
/// The two-node beam element, on (w_left, phi_left, w_right, phi_right).
///
/// An element of length h deforms in two ways, which store energy independently:
///
///     sway = w_right - w_left - h (phi_left + phi_right) / 2    stiffness 12 EI b / h^3
///     bend = phi_right - phi_left                               stiffness EI / h
///
/// with b = 1 / (1 + 12 EI / (k G A h^2)), the share of the sway that is bending. At x = t h,
///
///     w   = (1 - t) w_left + t w_right - t (1 - t) (h bend / 2 + (1 - 2 t) b sway)
///     phi = (1 - t) phi_left + t phi_right + 6 t (1 - t) b sway / h
///
/// These solve the static Timoshenko beam exactly, and are Hermite's cubics where b = 1.
#pragma once

#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

template <Number Scalar>
struct BeamElement {
  using Shape = Eigen::Matrix<Scalar, 4, 1>;
  using Square = Eigen::Matrix<Scalar, 4, 4>;

  Scalar length{};
  Scalar rigidity{};            ///< EI
  Scalar shear_compliance{};    ///< 1 / (k G A), or 0 to leave shear out.
  Scalar mass_per_length{};     ///< rho A
  Scalar inertia_per_length{};  ///< rho I, or 0 to leave it out.

  [[nodiscard]] Scalar bending_share() const {
    return 1 / (1 + 12 * rigidity * shear_compliance / (length * length));
  }

  [[nodiscard]] Shape sway() const { return {Scalar(-1), -length / 2, Scalar(1), -length / 2}; }
  [[nodiscard]] static Shape bend() { return {Scalar(0), Scalar(-1), Scalar(0), Scalar(1)}; }

  [[nodiscard]] Scalar sway_stiffness() const {
    return 12 * rigidity * bending_share() / (length * length * length);
  }
  [[nodiscard]] Scalar bend_stiffness() const { return rigidity / length; }

  [[nodiscard]] Shape displacement(const Scalar& t) const {
    return Shape(1 - t, Scalar(0), t, Scalar(0)) -
           t * (1 - t) * (length / 2 * bend() + (1 - 2 * t) * bending_share() * sway());
  }

  /// dw/dx
  [[nodiscard]] Shape slope(const Scalar& t) const {
    const Scalar cubic = (6 * t * (1 - t) - 1) * bending_share();
    return (Shape(Scalar(-1), Scalar(0), Scalar(1), Scalar(0)) + cubic * sway()) / length +
           (2 * t - 1) / 2 * bend();
  }

  [[nodiscard]] Shape rotation(const Scalar& t) const {
    return Shape(Scalar(0), 1 - t, Scalar(0), t) +
           6 * t * (1 - t) * bending_share() / length * sway();
  }

  /// dphi/dx
  [[nodiscard]] Shape curvature(const Scalar& t) const {
    return (bend() + 6 * (1 - 2 * t) * bending_share() / length * sway()) / length;
  }

  /// The consistent mass matrix.
  [[nodiscard]] Square mass() const {
    return mass_per_length * integral_of_square(&BeamElement::displacement) +
           inertia_per_length * integral_of_square(&BeamElement::rotation);
  }

  /// The stiffness that a unit compressive load takes away.
  [[nodiscard]] Square geometric_stiffness() const {
    return integral_of_square(&BeamElement::slope);
  }

 private:
  /// By Gauss's rule with four points, which is exact for the product of two cubics.
  [[nodiscard]] Square integral_of_square(Shape (BeamElement::*shape)(const Scalar&) const) const {
    using std::sqrt;
    Square sum = Square::Zero();
    for (const int side : {-1, 1}) {
      const Scalar root = side * sqrt(Scalar(30));
      const Scalar offset = sqrt((15 - 2 * root) / 140);
      for (const Scalar& t : {Scalar(0.5) - offset, Scalar(0.5) + offset}) {
        const Shape value = (this->*shape)(t);
        sum += ((18 + root) / 72 * length * value) * value.transpose();
      }
    }
    return sum;
  }
};

}  // namespace greyfit::detail
