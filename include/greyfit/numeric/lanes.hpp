/// @file
/// A few independent doubles that go through the same arithmetic together. Several SIMD
/// registers wide, so that one's division is under way while the next begins.
#pragma once

#include <array>
#include <concepts>
#include <cstring>
#include <utility>

#include "greyfit/core/types.hpp"
#include "greyfit/numeric/pack.hpp"

namespace greyfit::detail {

class Lanes {
  static constexpr int pack_count = pack_size == 4 ? 2 : 6 / pack_size;

 public:
  static constexpr Index size = pack_count * pack_size;

  /// Not initialised.
  Lanes() = default;

  /// The same in every lane. Subtracting 0 costs nothing, unlike adding it, which changes -0.
  [[gnu::always_inline]] Lanes(double value) : Lanes(build([&](int) { return value - Pack{}; })) {}

  [[nodiscard, gnu::always_inline]] static Lanes load(const double* values) {
    return build([&](int k) {
      Pack pack;
      std::memcpy(&pack, values + k * pack_size, sizeof(Pack));
      return pack;
    });
  }

  /// `count` values, from 1 up; the first fills any lanes that are left.
  [[nodiscard]] static Lanes load(const double* values, Index count) {
    std::array<double, size> padded{};
    for (Index lane = 0; lane < size; ++lane) {
      padded[lane] = values[lane < count ? lane : 0];
    }
    return load(padded.data());
  }

  [[nodiscard, gnu::always_inline]] double operator[](Index lane) const {
    double value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(packs_.data()) + lane * sizeof(double),
                sizeof(double));
    return value;
  }

  /// Whether every lane is above `limit`; false for NaN.
  [[nodiscard]] bool all_above(double limit) const {
    bool above = true;
    for (Index lane = 0; lane < size; ++lane) {
      above = above && (*this)[lane] > limit;
    }
    return above;
  }

  [[gnu::always_inline]] friend Lanes operator+(const Lanes& x, const Lanes& y) {
    return build([&](int k) { return x.packs_[k] + y.packs_[k]; });
  }
  [[gnu::always_inline]] friend Lanes operator-(const Lanes& x, const Lanes& y) {
    return build([&](int k) { return x.packs_[k] - y.packs_[k]; });
  }
  [[gnu::always_inline]] friend Lanes operator*(const Lanes& x, const Lanes& y) {
    return build([&](int k) { return x.packs_[k] * y.packs_[k]; });
  }
  [[gnu::always_inline]] friend Lanes operator/(const Lanes& x, const Lanes& y) {
    return build([&](int k) { return x.packs_[k] / y.packs_[k]; });
  }
  [[gnu::always_inline]] friend Lanes operator-(const Lanes& x) {
    return build([&](int k) { return -x.packs_[k]; });
  }
  [[gnu::always_inline]] Lanes& operator+=(const Lanes& y) { return *this = *this + y; }
  [[gnu::always_inline]] Lanes& operator-=(const Lanes& y) { return *this = *this - y; }

  /// x < y ? yes : no, lane by lane.
  [[gnu::always_inline]] friend Lanes if_less(const Lanes& x, const Lanes& y, const Lanes& yes,
                                              const Lanes& no) {
    return build([&](int k) { return x.packs_[k] < y.packs_[k] ? yes.packs_[k] : no.packs_[k]; });
  }
  [[gnu::always_inline]] friend Lanes fmin(const Lanes& x, const Lanes& y) {
    return if_less(x, y, x, y);
  }
  [[gnu::always_inline]] friend Lanes fmax(const Lanes& x, const Lanes& y) {
    return if_less(y, x, x, y);
  }
  [[gnu::always_inline]] friend Lanes abs(const Lanes& x) { return fmax(x, -x); }

  friend Lanes sqrt(const Lanes& x) {
    Eigen::Array<double, size, 1> values;
    std::memcpy(values.data(), x.packs_.data(), sizeof(x.packs_));
    values = values.sqrt();
    return load(values.data());
  }

  /// Writes x[0], y[0], x[1], y[1], ...
  [[gnu::always_inline]] friend void interleave(const Lanes& x, const Lanes& y, double* target) {
    for (Index lane = 0; lane < size; ++lane) {
      target[2 * lane] = x[lane];
      target[2 * lane + 1] = y[lane];
    }
  }

 private:
  [[gnu::always_inline]] static Lanes build(const std::invocable<int> auto& pack_at) {
    Lanes result;
    [&]<int... K>(std::integer_sequence<int, K...>) {
      ((result.packs_[K] = pack_at(K)), ...);
    }(std::make_integer_sequence<int, pack_count>{});
    return result;
  }

  std::array<Pack, pack_count> packs_;
};

}  // namespace greyfit::detail
