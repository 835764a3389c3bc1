/// @file
/// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <boost/random/normal_distribution.hpp>
#include <cstdint>
#include <random>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// One of many independent streams from one seed. Give each work item its own
/// stream, and the result does not depend on who computes what. It is also a
/// generator for Boost.Random's distributions.
class Random {
 public:
  using result_type = std::uint64_t;  ///< What the generator returns.

  /// Starts stream number `stream` of `seed`.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : engine_(scramble(scramble(seed) + stream)) {}

  /// Uniform on (0, 1), ends excluded.
  [[nodiscard]] double uniform() { return (static_cast<double>(engine_() >> 12U) + 0.5) * 0x1p-52; }

  /// Uniform between two values.
  [[nodiscard]] double uniform(double lower, double upper) {
    return lower + (upper - lower) * uniform();
  }

  /// Standard normal.
  GREYFIT_LAZY [[nodiscard]] double normal() {
    return boost::random::normal_distribution<double>{}(engine_);
  }

  /// `count` independent standard normals.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd normals(Index count) {
    Eigen::VectorXd values(count);
    for (double& value : values) {
      value = normal();
    }
    return values;
  }

  /// The next 64 random bits.
  result_type operator()() { return engine_(); }
  /// The least result of operator().
  static constexpr result_type min() { return std::mt19937_64::min(); }
  /// The greatest result of operator().
  static constexpr result_type max() { return std::mt19937_64::max(); }

 private:
  /// The SplitMix64 mixer: neighbouring seeds become unrelated.
  static constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::mt19937_64 engine_;
};

}  // namespace greyfit
