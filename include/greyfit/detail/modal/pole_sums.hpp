/// @file
/// The normal equations of a sum of poles, in a time proportional to lines times poles.
///
/// Let E[f] be the weighted sum of f(s) over the lines s = j x and their mirror images, halved.
/// Every entry of the normal equations is an E[f(-s) g(s)], and partial fractions,
///
///     1 / ((-s - p) (s - q)) = -(1 / (-s - p) + 1 / (s - q)) / (p + q),
///
/// reduce it to sums that each hold one pole. Poles are stable, so p + q is never 0. The weight may
/// be complex: with the weight w H, the entries are those between f and g H.
#pragma once

#include <array>
#include <complex>
#include <vector>

#include "greyfit/detail/modal/curve.hpp"

namespace greyfit::detail {

/// The functions that the lines are summed against, a column for each: x^-4, x^-2, ..., x^4, then
/// for each pole the real and imaginary part of 1 / (x^2 + p^2), then if wanted of its square.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd pole_kernels(const Poles& poles,
                                                               const Eigen::VectorXd& x,
                                                               bool with_slopes) {
  const Index count = std::ssize(poles);
  const Eigen::ArrayXd square = x.array().square();
  Eigen::MatrixXd kernels(x.size(), residue_position(with_slopes ? 2 * count : count));
  kernels.col(0) = square.square().inverse();
  for (Index n = 1; n < power_count; ++n) {
    kernels.col(n) = kernels.col(n - 1).array() * square;
  }
  for (Index m = 0; m < count; ++m) {
    const Pole squared = poles[m] * poles[m];
    auto real = kernels.col(residue_position(m)).array();
    auto imaginary = kernels.col(residue_position(m) + 1).array();
    imaginary = 1 / ((square + squared.real()).square() + squared.imag() * squared.imag());
    real = (square + squared.real()) * imaginary;
    imaginary *= -squared.imag();
    if (with_slopes) {
      kernels.col(residue_position(count + m)) = real.square() - imaginary.square();
      kernels.col(residue_position(count + m) + 1) = 2 * real * imaginary;
    }
  }
  return kernels;
}

/// The products between the basis functions, in the order of the coefficients, and after them
/// their derivatives by the poles if the kernels have those.
class PoleSums {
 public:
  /// @param even The kernels' sums with the real part of the weight.
  /// @param odd Their sums with x times its imaginary part.
  PoleSums(const Poles& poles, const Eigen::VectorXd& even, const Eigen::VectorXd& odd)
      : poles_(poles), size_(even.size()), slopes_(size_ > residue_position(std::ssize(poles))) {
    for (int n = 0; n < power_count; ++n) {
      const double sign = n % 2 == 0 ? 1 : -1;
      moments_[2 * n] = sign * even[n];
      moments_[2 * n + 1] = -sign * odd[n];
    }
    const Index count = std::ssize(poles);
    for (Index m = 0; m < count; ++m) {
      const Pole p = poles[m];
      const Pole a = residue_of(even, m);
      const Pole b = residue_of(odd, m);
      const Pole a_slope = slopes_ ? -2.0 * p * residue_of(even, count + m) : 0.0;
      const Pole b_slope = slopes_ ? -2.0 * p * residue_of(odd, count + m) : 0.0;
      left_.push_back({-p * a - b, -a - p * a_slope - b_slope});
      right_.push_back({-p * a + b, -a - p * a_slope + b_slope});
    }
  }

  /// E[f(-s)] for each function f: with the weight w H, the right-hand side.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd projections() const {
    Eigen::VectorXd sums(size_);
    for (int n = 0; n < power_count; ++n) {
      sums[n] = parity(n + lowest_power) * moment(n + lowest_power);
    }
    for (Index m = 0; m < std::ssize(poles_); ++m) {
      sums.segment<2>(position(m, 0)) = parts(left_[m].value);
      if (slopes_) {
        sums.segment<2>(position(m, 1)) = parts(left_[m].slope);
      }
    }
    return sums;
  }

  /// E[f(-s) g(s)], with a row for each f and a column for each g.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd products() const {
    Eigen::MatrixXd all(size_, size_);
    for (int row = 0; row < power_count; ++row) {
      for (int column = 0; column < power_count; ++column) {
        all(row, column) = parity(row + lowest_power) * moment(row + column + 2 * lowest_power);
      }
    }
    for (Index m = 0; m < std::ssize(poles_); ++m) {
      set_with_powers(all, m);
      for (Index other = 0; other < std::ssize(poles_); ++other) {
        set_between(all, m, other);
      }
    }
    return all;
  }

 private:
  /// A sum, and its derivative by the pole.
  struct Sum {
    Pole value;
    Pole slope;
  };

  [[nodiscard]] static double parity(int power) { return power % 2 == 0 ? 1 : -1; }

  /// What a pole's sum means for the real and the imaginary part of its residue.
  [[nodiscard]] static Eigen::Vector2d parts(Pole sum) { return {2 * sum.real(), -2 * sum.imag()}; }

  /// E[s^power]
  [[nodiscard]] double moment(int power) const { return moments_[power - 2 * lowest_power]; }

  [[nodiscard]] Index position(Index pole, int derivative) const {
    return residue_position(derivative * std::ssize(poles_) + pole);
  }

  /// From E[1 / (t - p)] to every E[t^n / (t - p)], where t is `sign` times s.
  [[nodiscard]] std::array<Sum, power_count> times_powers(Sum plain, Pole p, double sign) const {
    std::array<Sum, power_count> sums;
    const auto moment_of = [&](int power) { return (power % 2 == 0 ? 1 : sign) * moment(power); };
    sums[-lowest_power] = plain;
    for (int n = 1 - lowest_power; n < power_count; ++n) {
      const Sum& below = sums[n - 1];
      sums[n] = {moment_of(n - 1 + lowest_power) + p * below.value, below.value + p * below.slope};
    }
    for (int n = -lowest_power - 1; n >= 0; --n) {
      sums[n].value = (sums[n + 1].value - moment_of(n + lowest_power)) / p;
      sums[n].slope = (sums[n + 1].slope - sums[n].value) / p;
    }
    return sums;
  }

  GREYFIT_LAZY void set_with_powers(Eigen::MatrixXd& all, Index m) const {
    const std::array<Sum, power_count> left = times_powers(left_[m], poles_[m], -1);
    const std::array<Sum, power_count> right = times_powers(right_[m], poles_[m], 1);
    for (int n = 0; n < power_count; ++n) {
      const double sign = parity(n + lowest_power);
      all.block<2, 1>(position(m, 0), n) = sign * parts(left[n].value);
      all.block<1, 2>(n, position(m, 0)) = sign * parts(right[n].value);
      if (slopes_) {
        all.block<2, 1>(position(m, 1), n) = sign * parts(left[n].slope);
        all.block<1, 2>(n, position(m, 1)) = sign * parts(right[n].slope);
      }
    }
  }

  /// The product for two poles, and its derivatives by the second, by the first, and by both.
  [[nodiscard]] static std::array<Pole, 4> between(Pole sum_of_poles, Sum left, Sum right) {
    const Pole scale = -std::conj(sum_of_poles) / std::norm(sum_of_poles);
    const Pole plain = scale * (left.value + right.value);
    const Pole by_second = scale * (right.slope + plain);
    const Pole by_first = scale * (left.slope + plain);
    return {plain, by_second, by_first, scale * (by_first + by_second)};
  }

  GREYFIT_LAZY void set_between(Eigen::MatrixXd& all, Index m, Index other) const {
    const Sum& right = right_[other];
    const std::array<Pole, 4> direct = between(poles_[m] + poles_[other], left_[m], right);
    const std::array<Pole, 4> mirrored = between(poles_[m] + std::conj(poles_[other]), left_[m],
                                                 {std::conj(right.value), std::conj(right.slope)});
    for (int k = 0; k < (slopes_ ? 4 : 1); ++k) {
      auto block = all.block<2, 2>(position(m, k / 2), position(other, k % 2));
      block.col(0) = parts(direct[k] + mirrored[k]);
      block.col(1) = parts(Pole(0, 1) * (direct[k] - mirrored[k]));
    }
  }

  const Poles& poles_;
  Index size_;
  bool slopes_;
  std::array<double, std::size_t{2} * power_count> moments_{};
  std::vector<Sum> left_;   ///< E[1 / (-s - p)]
  std::vector<Sum> right_;  ///< E[1 / (s - p)]
};

}  // namespace greyfit::detail
