/// @file
/// A few independent doubles that go through the same arithmetic together. Several SIMD
/// registers wide, so that one's division is under way while the next begins.
#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/pack.hpp"

namespace greyfit::detail {

/// Writes x[0], y[0], x[1], y[1], ...
template <std::same_as<Pack> P>
[[gnu::always_inline]] inline void interleave_packs(const P& x, const P& y, double* target) {
  P low = x;
  P high = y;
  if constexpr (sizeof(P) == 4 * sizeof(double)) {
    low = P{x[0], y[0], x[1], y[1]};
    high = P{x[2], y[2], x[3], y[3]};
  } else if constexpr (sizeof(P) == 2 * sizeof(double)) {
    low = P{x[0], y[0]};
    high = P{x[1], y[1]};
  }
  std::memcpy(target, &low, sizeof(P));
  std::memcpy(target + pack_size, &high, sizeof(P));
}

/// K counts the registers from 0, so that every operation unrolls at any level of optimisation.
template <int... K>
class LanesOf {
 public:
  static constexpr Index size = sizeof...(K) * pack_size;

  /// Not initialised.
  LanesOf() = default;

  /// The same in every lane. Subtracting 0 costs nothing, unlike adding it, which changes -0.
  [[gnu::always_inline]] LanesOf(double value) : packs_{(value - Register<K>{})...} {}

  // g++ would copy 16 bytes at a time, and the next full-width load would stall on that.
  [[gnu::always_inline]] LanesOf(const LanesOf& x) : packs_{x.packs_[K]...} {}
  [[gnu::always_inline]] LanesOf& operator=(const LanesOf& x) {  // NOLINT(bugprone-unhandled-*)
    ((packs_[K] = x.packs_[K]), ...);
    return *this;
  }

  [[nodiscard, gnu::always_inline]] static LanesOf load(const double* values) {
    return {load_pack(values + K * pack_size)...};
  }

  /// `count` values, from 1 up; the first fills any lanes that are left.
  [[nodiscard]] static LanesOf load(const double* values, Index count) {
    double padded[size];
    for (Index lane = 0; lane < size; ++lane) {
      padded[lane] = values[lane < count ? lane : 0];
    }
    return load(padded);
  }

  [[gnu::always_inline]] void store(double* values) const {
    (store_pack(packs_[K], values + K * pack_size), ...);
  }

  [[nodiscard, gnu::always_inline]] double operator[](Index lane) const {
    double value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(packs_) + lane * sizeof(double),
                sizeof(double));
    return value;
  }

  /// Whether every lane is above `limit`; false for NaN.
  [[nodiscard]] bool all_above(double limit) const {
    bool above = true;
    for (Index lane = 0; lane < size; ++lane) {
      above &= (*this)[lane] > limit;
    }
    return above;
  }

  [[gnu::always_inline]] friend LanesOf operator+(const LanesOf& x, const LanesOf& y) {
    return {(x.packs_[K] + y.packs_[K])...};
  }
  [[gnu::always_inline]] friend LanesOf operator-(const LanesOf& x, const LanesOf& y) {
    return {(x.packs_[K] - y.packs_[K])...};
  }
  [[gnu::always_inline]] friend LanesOf operator*(const LanesOf& x, const LanesOf& y) {
    return {(x.packs_[K] * y.packs_[K])...};
  }
  [[gnu::always_inline]] friend LanesOf operator/(const LanesOf& x, const LanesOf& y) {
    return {(x.packs_[K] / y.packs_[K])...};
  }
  [[gnu::always_inline]] friend LanesOf operator-(const LanesOf& x) { return {-x.packs_[K]...}; }
  [[gnu::always_inline]] LanesOf& operator+=(const LanesOf& y) { return *this = *this + y; }
  [[gnu::always_inline]] LanesOf& operator-=(const LanesOf& y) { return *this = *this - y; }

  /// x < y ? yes : no, lane by lane.
  [[gnu::always_inline]] friend LanesOf if_less(const LanesOf& x, const LanesOf& y,
                                                const LanesOf& yes, const LanesOf& no) {
    return {(x.packs_[K] < y.packs_[K] ? yes.packs_[K] : no.packs_[K])...};
  }
  [[gnu::always_inline]] friend LanesOf fmin(const LanesOf& x, const LanesOf& y) {
    return if_less(x, y, x, y);
  }
  [[gnu::always_inline]] friend LanesOf fmax(const LanesOf& x, const LanesOf& y) {
    return if_less(y, x, x, y);
  }
  [[gnu::always_inline]] friend LanesOf abs(const LanesOf& x) { return fmax(x, -x); }

  [[gnu::always_inline]] friend LanesOf sqrt(const LanesOf& x) {
    Eigen::Array<double, size, 1> values;
    x.store(values.data());
    values = values.sqrt();
    return load(values.data());
  }

  /// Writes x[0], y[0], x[1], y[1], ...
  [[gnu::always_inline]] friend void interleave(const LanesOf& x, const LanesOf& y,
                                                double* target) {
    (interleave_packs(x.packs_[K], y.packs_[K], target + 2 * K * pack_size), ...);
  }

 private:
  template <int>
  using Register = Pack;

  [[gnu::always_inline]] LanesOf(Register<K>... packs) : packs_{packs...} {}

  [[gnu::always_inline]] static Pack load_pack(const double* values) {
    Pack pack;
    std::memcpy(&pack, values, sizeof(Pack));
    return pack;
  }

  [[gnu::always_inline]] static void store_pack(Pack pack, double* values) {
    std::memcpy(values, &pack, sizeof(Pack));
  }

  Pack packs_[sizeof...(K)];
};

/// Eight lanes with AVX, and six with SSE or NEON.
using Lanes = std::conditional_t<pack_size == 4, LanesOf<0, 1>, LanesOf<0, 1, 2>>;

}  // namespace greyfit::detail
