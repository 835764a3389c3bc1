/// @file
/// The eigenproblem of a reduced beam, for several loads at once.
///
/// With K + shift M = L L', the flexibility A = L^-1 M L^-T has the eigenvalues
/// 1 / (frequency^2 + shift). The basis is the nominal modes, so A is nearly diagonal, and the
/// high modes' entries are too small to matter. A short, fixed list of Jacobi rotations finishes
/// the job; being fixed, it is smooth in the parameters and needs no branch.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/lanes.hpp"

namespace greyfit::detail {

/// A plane of rotation: first < second.
using JacobiPair = std::pair<Index, Index>;

/// Coordinates that nothing couples to the rest: a symmetric beam has two such sets.
struct ReducedBlock {
  Index size = 0;
  Index ports = 0;  ///< The inputs and then the outputs, or 0 if no response passes through it.
  std::vector<JacobiPair> rotations{};

  /// For each entry of the lower triangle by rows: K, dK/dload and M. Then each port's vector.
  [[nodiscard]] Index coefficients() const { return 3 * size * (size + 1) / 2 + ports * size; }

  /// How many Lanes a BlockFlexibility of it needs.
  [[nodiscard]] Index workspace() const { return (2 * size + ports) * size; }
};

/// The lower triangle of A, with the ports' vectors as further rows, in memory of the caller's.
class BlockFlexibility {
 public:
  BlockFlexibility(const ReducedBlock& block, Lanes* workspace)
      : size_(block.size), rows_(block.size + block.ports), entries_(workspace) {}

  [[nodiscard]] Lanes& operator()(Index row, Index column) const {
    return entries_[row * size_ + column];
  }

  /// Forms A. False if K + shift M is not positive definite at every load.
  GREYFIT_LAZY [[nodiscard]] bool assemble(const double* coefficients, const Lanes& load) const {
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j, coefficients += 3) {
        stiffness(i, j) = coefficients[0] + load * coefficients[1];
        (*this)(i, j) = coefficients[2];
      }
    }
    std::copy_n(coefficients, (rows_ - size_) * size_, entries_ + size_ * size_);
    Lanes least_pivot = infinity;
    for (Index k = 0; k < size_; ++k) {
      least_pivot = fmin(stiffness(k, k), least_pivot);
      eliminate(k);
    }
    for (Index i = 0; i < rows_; ++i) {
      Lanes scale = 1.0;
      if (i < size_) {
        scale = stiffness(i, i) = sqrt(stiffness(i, i));
      }
      for (Index j = 0; j < std::min(i + 1, size_); ++j) {
        (*this)(i, j) = (*this)(i, j) * scale * stiffness(j, j);
      }
    }
    return least_pivot.all_above(0);
  }

  /// Nearly zeroes one entry. The tangent of half the angle is taken as entry / (2 gap), held
  /// below tan(pi / 8): the rotation is then exactly orthogonal without a square root.
  GREYFIT_LAZY void rotate(const JacobiPair& pair) const {
    const auto [p, q] = pair;
    const BlockFlexibility a = *this;
    constexpr double steepest = 2.414;  // cot(pi / 8), which keeps the rotation within 45 degrees.
    Lanes& entry = a(q, p);
    const Lanes gap = a(p, p) - a(q, q);
    const Lanes span = fmax(2.0 * abs(gap), steepest * abs(entry)) + 1e-150;
    const Lanes inverse = 1.0 / (span * span + entry * entry);
    const Lanes cosine = (span * span - entry * entry) * inverse;
    const Lanes sine = if_less(gap, 0.0, -2.0, 2.0) * entry * span * inverse;
    const Lanes transfer = sine * (2.0 * cosine * entry - sine * gap);
    a(p, p) += transfer;
    a(q, q) -= transfer;
    entry -= sine * (2.0 * sine * entry + cosine * gap);

    for (Index k = 0; k < p; ++k) {
      turn(cosine, sine, a(p, k), a(q, k));
    }
    for (Index k = p + 1; k < q; ++k) {
      turn(cosine, sine, a(k, p), a(q, k));
    }
    for (Index k = q + 1; k < a.rows_; ++k) {
      turn(cosine, sine, a(k, p), a(k, q));
    }
  }

 private:
  GREYFIT_LAZY [[gnu::always_inline]] static void turn(const Lanes& cosine, const Lanes& sine,
                                                       Lanes& first, Lanes& second) {
    const Lanes x = first;
    const Lanes y = second;
    first = cosine * x + sine * y;
    second = cosine * y - sine * x;
  }

  [[nodiscard]] Lanes& stiffness(Index row, Index column) const {
    return (*this)(rows_ + row, column);
  }

  /// One step of K = L D L', applied to M from both sides and to the ports. It leaves 1 / D on
  /// the diagonal of K, and uses row k above the diagonal for the column of L.
  GREYFIT_LAZY void eliminate(Index k) const {
    const BlockFlexibility a = *this;
    const Lanes inverse = a.stiffness(k, k) = 1.0 / a.stiffness(k, k);
    const Lanes half_mass = 0.5 * a(k, k);
    for (Index i = k + 1; i < a.size_; ++i) {
      const Lanes multiplier = a.stiffness(k, i) = a.stiffness(i, k) * inverse;
      const Lanes midway = a(k, i) = a(i, k) - multiplier * half_mass;
      a(i, k) = midway - multiplier * half_mass;
      for (Index j = 0; j < k; ++j) {
        a(i, j) -= multiplier * a(k, j);
      }
      for (Index j = k + 1; j <= i; ++j) {
        a.stiffness(i, j) -= multiplier * a.stiffness(j, k);
        a(i, j) = a(i, j) - multiplier * a(k, j) - midway * a.stiffness(k, j);
      }
      for (Index port = a.size_; port < a.rows_; ++port) {
        a(port, i) -= multiplier * a(port, k);
      }
    }
  }

  Index size_;
  Index rows_;
  Lanes* entries_;
};

/// Lists rotations, each for the entry that then matters most at any of the sample points, until
/// none matters more than `threshold`. An entry is measured against its diagonal, or against the
/// top of the band for modes above it.
/// @param samples A column of the block's coefficients for each point.
GREYFIT_LAZY [[nodiscard]] inline std::vector<JacobiPair> plan_rotations(
    const ReducedBlock& block, const Eigen::MatrixXd& samples, const Interval& loads,
    double highest_hz, double threshold) {
  std::array<double, Lanes::size> spread{};
  for (Index lane = 0; lane < Lanes::size; ++lane) {
    spread[lane] =
        std::lerp(loads.lower, loads.upper, static_cast<double>(lane) / (Lanes::size - 1));
  }
  std::vector<Lanes> memory(samples.cols() * block.workspace());
  std::vector<BlockFlexibility> points;
  for (Index i = 0; i < samples.cols(); ++i) {
    const BlockFlexibility point(block, &memory[i * block.workspace()]);
    if (point.assemble(&samples(0, i), Lanes::load(spread.data()))) {
      points.push_back(point);
    }
  }
  const double band = block.ports > 0 ? std::pow(2 * std::numbers::pi * highest_hz, -2) : 0;
  Eigen::MatrixXd importance = Eigen::MatrixXd::Zero(block.size, block.size);
  const auto measure = [&](Index i, Index j) {
    const auto [p, q] = std::minmax(i, j);
    Lanes worst = 0.0;
    for (const BlockFlexibility& a : points) {
      worst = fmax(abs(a(q, p)) / fmax(fmax(a(p, p), a(q, q)), band), worst);
    }
    importance(p, q) = 0;
    for (Index lane = 0; p != q && lane < Lanes::size; ++lane) {
      importance(p, q) = std::max(importance(p, q), worst[lane]);
    }
  };
  for (Index i = 0; i < block.size; ++i) {
    for (Index j = 0; j < i; ++j) {
      measure(i, j);
    }
  }
  std::vector<JacobiPair> rotations;
  while (std::ssize(rotations) < 5 * importance.size()) {
    const Index at = std::max_element(importance.data(), importance.data() + importance.size()) -
                     importance.data();
    if (!(importance(at) > threshold)) {
      break;
    }
    const JacobiPair pair{at % block.size, at / block.size};
    rotations.push_back(pair);
    for (const BlockFlexibility& point : points) {
      point.rotate(pair);
    }
    for (Index k = 0; k < block.size; ++k) {
      measure(pair.first, k);
      measure(pair.second, k);
    }
  }
  return rotations;
}

}  // namespace greyfit::detail
