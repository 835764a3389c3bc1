/// @file
/// A number or a vector for each of the six legs, worked on together in SIMD registers.
/// Eigen's arrays would serve, but compile slowly and are not inlined in a large program.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstring>
#include <utility>

#include "greyfit/stewart/rig.hpp"

namespace greyfit::detail {

template <Number Scalar>
struct LegPart {
  using Type = Scalar;
};

#if defined(__GNUC__)
template <>
struct LegPart<double> {  // Six is no multiple of a wider register.
  using Type = double __attribute__((vector_size(16)));
};
#endif

template <Number Scalar>
class PerLeg {
 public:
  PerLeg() = default;

  /// From six consecutive values.
  explicit PerLeg(const Scalar* values) {
    if constexpr (count < 6) {
      std::memcpy(parts_, values, sizeof(parts_));
    } else {
      std::copy_n(values, 6, parts_);
    }
  }

  [[gnu::always_inline]] void store(Scalar* values) const {
    if constexpr (count < 6) {
      std::memcpy(values, parts_, sizeof(parts_));
    } else {
      std::copy_n(parts_, 6, values);
    }
  }

  [[nodiscard]] Vector6<Scalar> vector() const {
    Vector6<Scalar> values;
    store(values.data());
    return values;
  }

  [[nodiscard, gnu::always_inline]] Scalar operator[](Index leg) const {
    if constexpr (count < 6) {
      return parts_[leg / 2][leg % 2];
    } else {
      return parts_[leg];
    }
  }

  [[nodiscard, gnu::always_inline]] Scalar sum() const {
    const Part half = parts_[0] + parts_[1] + parts_[2];
    if constexpr (count < 6) {
      return half[0] + half[1];
    } else {
      return half + parts_[3] + parts_[4] + parts_[5];
    }
  }

  [[nodiscard]] PerLeg root() const {
    const Vector6<Scalar> roots = vector().cwiseSqrt();
    return PerLeg(roots.data());
  }

  [[nodiscard]] PerLeg inverse() const {
    PerLeg result = *this;
    for (Part& part : result.parts_) {
      part = Scalar(1.0) / part;
    }
    return result;
  }

  [[gnu::always_inline]] friend PerLeg operator+(const PerLeg& a, const PerLeg& b) {
    return combine<'+'>(a, b, Parts{});
  }
  [[gnu::always_inline]] friend PerLeg operator-(const PerLeg& a, const PerLeg& b) {
    return combine<'-'>(a, b, Parts{});
  }
  [[gnu::always_inline]] friend PerLeg operator*(const PerLeg& a, const PerLeg& b) {
    return combine<'*'>(a, b, Parts{});
  }
  [[gnu::always_inline]] friend PerLeg operator+(const PerLeg& a, const Scalar& b) {
    return a + repeat(b, Parts{});
  }
  [[gnu::always_inline]] friend PerLeg operator*(const Scalar& a, const PerLeg& b) {
    return repeat(a, Parts{}) * b;
  }

 private:
  using Part = typename LegPart<Scalar>::Type;
  static constexpr int count = std::same_as<Part, Scalar> ? 6 : 3;
  using Parts = std::make_integer_sequence<int, count>;

  template <char Operation, int... K>
  [[gnu::always_inline]] static PerLeg combine(const PerLeg& a, const PerLeg& b,
                                               std::integer_sequence<int, K...> /*parts*/) {
    PerLeg result;
    if constexpr (Operation == '+') {
      ((result.parts_[K] = a.parts_[K] + b.parts_[K]), ...);
    } else if constexpr (Operation == '-') {
      ((result.parts_[K] = a.parts_[K] - b.parts_[K]), ...);
    } else {
      ((result.parts_[K] = a.parts_[K] * b.parts_[K]), ...);
    }
    return result;
  }

  template <int... K>
  [[gnu::always_inline]] static PerLeg repeat(const Scalar& value,
                                              std::integer_sequence<int, K...> /*parts*/) {
    PerLeg result;
    ((result.parts_[K] = value - Part{}), ...);
    return result;
  }

  Part parts_[count];  // A std::array's operator[] is a call wherever inlining has run out.
};

/// A vector in space for each leg.
template <Number Scalar>
struct LegVectors {
  using Point = Eigen::Vector3<Scalar>;

  PerLeg<Scalar> x, y, z;

  [[nodiscard]] static LegVectors of(const StewartRig::Joints& joints) {
    const auto& cast = joints.cast<Scalar>().eval();
    return {PerLeg(cast.data()), PerLeg(cast.data() + 6), PerLeg(cast.data() + 12)};
  }
  [[nodiscard]] Point leg(Index i) const { return {x[i], y[i], z[i]}; }
  [[nodiscard]] Point total() const { return {x.sum(), y.sum(), z.sum()}; }

  [[gnu::always_inline]] friend LegVectors operator+(const LegVectors& a, const LegVectors& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  [[gnu::always_inline]] friend LegVectors operator+(const LegVectors& a, const Point& b) {
    return {a.x + b[0], a.y + b[1], a.z + b[2]};
  }
  [[gnu::always_inline]] friend LegVectors operator-(const LegVectors& a, const LegVectors& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  [[gnu::always_inline]] friend LegVectors operator*(const PerLeg<Scalar>& factor,
                                                     const LegVectors& a) {
    return {factor * a.x, factor * a.y, factor * a.z};
  }
  [[gnu::always_inline]] friend LegVectors operator*(const Eigen::Matrix3<Scalar>& m,
                                                     const LegVectors& a) {
    return {m(0, 0) * a.x + m(0, 1) * a.y + m(0, 2) * a.z,
            m(1, 0) * a.x + m(1, 1) * a.y + m(1, 2) * a.z,
            m(2, 0) * a.x + m(2, 1) * a.y + m(2, 2) * a.z};
  }
  [[gnu::always_inline]] friend PerLeg<Scalar> dot(const LegVectors& a, const LegVectors& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
  }
  [[gnu::always_inline]] friend PerLeg<Scalar> dot(const LegVectors& a, const Point& b) {
    return b[0] * a.x + b[1] * a.y + b[2] * a.z;
  }
  [[gnu::always_inline]] friend LegVectors cross(const LegVectors& a, const LegVectors& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
  [[gnu::always_inline]] friend LegVectors cross(const Point& a, const LegVectors& b) {
    return {a[1] * b.z - a[2] * b.y, a[2] * b.x - a[0] * b.z, a[0] * b.y - a[1] * b.x};
  }
};

/// A 6 by 6 matrix by its columns: three for translation, then three for rotation.
template <Number Scalar>
struct LegMatrix {
  std::array<PerLeg<Scalar>, 6> columns;

  [[nodiscard]] LegVectors<Scalar> linear() const { return {columns[0], columns[1], columns[2]}; }
  [[nodiscard]] LegVectors<Scalar> angular() const { return {columns[3], columns[4], columns[5]}; }

  [[nodiscard]] PerLeg<Scalar> times(const Vector6<Scalar>& v) const {
    return v[0] * columns[0] + v[1] * columns[1] + v[2] * columns[2] + v[3] * columns[3] +
           v[4] * columns[4] + v[5] * columns[5];
  }

  [[nodiscard]] Vector6<Scalar> transposed_times(const PerLeg<Scalar>& v) const {
    Vector6<Scalar> result;
    for (Index k = 0; k < 6; ++k) {
      result[k] = (columns[k] * v).sum();
    }
    return result;
  }

  [[nodiscard]] Matrix6<Scalar> matrix() const {
    Matrix6<Scalar> result;
    for (Index k = 0; k < 6; ++k) {
      columns[k].store(&result(0, k));
    }
    return result;
  }

  /// Becomes the inverse of its transpose, by modified Gram-Schmidt, which needs no pivots.
  /// False if what the earlier columns leave of column k has a square of at most `least[k]`.
  [[nodiscard]] bool invert_transposed(const std::array<double, 6>& least) {
    std::array<std::array<Scalar, 6>, 6> overlaps;
    bool regular = true;
#pragma GCC unroll 6
    for (int k = 0; k < 6; ++k) {
      const PerLeg<Scalar> rest = columns[k];
      const Scalar square = (rest * rest).sum();
      const Scalar inverse = Scalar(1.0) / square;
      regular = regular && Scalar(least[k]) < square;
      columns[k] = inverse * rest;
#pragma GCC unroll 6
      for (int j = k + 1; j < 6; ++j) {
        overlaps[k][j] = (rest * columns[j]).sum() * inverse;
        columns[j] = columns[j] - overlaps[k][j] * rest;
      }
    }
#pragma GCC unroll 6
    for (int j = 5; j > 0; --j) {
#pragma GCC unroll 6
      for (int k = 0; k < j; ++k) {
        columns[k] = columns[k] - overlaps[k][j] * columns[j];
      }
    }
    return regular;
  }
};

}  // namespace greyfit::detail
