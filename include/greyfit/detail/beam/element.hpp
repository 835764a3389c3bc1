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

#include <array>
#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

template <Number Scalar>
struct BeamElement {
  using Shape = std::array<Scalar, 4>;
  using Square = std::array<Shape, 4>;

  Scalar length{};
  Scalar rigidity{};            ///< EI
  Scalar shear_compliance{};    ///< 1 / (k G A), or 0 to leave shear out.
  Scalar mass_per_length{};     ///< rho A
  Scalar inertia_per_length{};  ///< rho I, or 0 to leave it out.

  [[nodiscard]] Scalar bending_share() const {
    return 1 / (1 + 12 * rigidity * shear_compliance / (length * length));
  }

  [[nodiscard]] Scalar sway_stiffness() const {
    return 12 * rigidity * bending_share() / (length * length * length);
  }
  [[nodiscard]] Scalar bend_stiffness() const { return rigidity / length; }

  /// `linear` plus so much of the sway and so much of the bend.
  [[nodiscard]] Shape deformed(const Shape& linear, const Scalar& sway, const Scalar& bend) const {
    return {linear[0] - sway, linear[1] - sway * length / 2 - bend, linear[2] + sway,
            linear[3] - sway * length / 2 + bend};
  }

  [[nodiscard]] Shape displacement(const Scalar& t) const {
    const Scalar bulge = t * (t - 1);
    return deformed({1 - t, 0, t, 0}, bulge * (1 - 2 * t) * bending_share(), bulge * length / 2);
  }

  /// dw/dx
  [[nodiscard]] Shape slope(const Scalar& t) const {
    return deformed({-1 / length, 0, 1 / length, 0},
                    (6 * t * (1 - t) - 1) * bending_share() / length, (2 * t - 1) / 2);
  }

  [[nodiscard]] Shape rotation(const Scalar& t) const {
    return deformed({0, 1 - t, 0, t}, 6 * t * (1 - t) * bending_share() / length, 0);
  }

  /// dphi/dx
  [[nodiscard]] Shape curvature(const Scalar& t) const {
    return deformed({}, 6 * (1 - 2 * t) * bending_share() / (length * length), 1 / length);
  }

  /// The consistent mass matrix.
  [[nodiscard]] Square mass() const {
    Square sum{};
    add_integral(mass_per_length, &BeamElement::displacement, sum);
    add_integral(inertia_per_length, &BeamElement::rotation, sum);
    return sum;
  }

  /// The stiffness that a unit compressive load takes away.
  [[nodiscard]] Square geometric_stiffness() const {
    Square sum{};
    add_integral(1, &BeamElement::slope, sum);
    return sum;
  }

 private:
  /// Of factor * shape * shape', by Gauss's rule with four points, which is exact for cubics.
  void add_integral(const Scalar& factor, Shape (BeamElement::*shape)(const Scalar&) const,
                    Square& sum) const {
    using std::sqrt;
    for (const int side : {-1, 1}) {
      const Scalar root = side * sqrt(Scalar(30));
      const Scalar offset = sqrt((15 - 2 * root) / 140);
      const Scalar weight = factor * length * (18 + root) / 72;
      for (const Scalar& t : {Scalar(0.5) - offset, Scalar(0.5) + offset}) {
        const Shape value = (this->*shape)(t);
        for (int entry = 0; entry < 16; ++entry) {
          sum[entry / 4][entry % 4] += weight * value[entry / 4] * value[entry % 4];
        }
      }
    }
  }
};

}  // namespace greyfit::detail
