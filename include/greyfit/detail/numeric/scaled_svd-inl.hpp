/// @file
/// The bodies of detail/numeric/scaled_svd.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Eigen::MatrixXd product(const Eigen::MatrixXd& left, const Eigen::MatrixXd& right) {
  return left.lazyProduct(right);
}

/// Turns pairs of columns until their first `rows` are orthogonal, which is Jacobi's method in the
/// form of Hestenes. Eigen's turns rows too, and takes ten times as long for 400 columns.
GREYFIT_LAZY inline void orthogonalise(Eigen::MatrixXd& columns, Index rows) {
  constexpr int most_sweeps = 60;  // About ten are needed.
  const double square_enough = epsilon * std::sqrt(static_cast<double>(rows));
  const double negligible = std::pow(epsilon, 4) * columns.topRows(rows).squaredNorm();
  bool turned = true;
  on_widest([&]<WideValues Values>() {
    for (int sweep = 0; sweep < most_sweeps && std::exchange(turned, false); ++sweep) {
      for (Index i = 0; i < columns.cols(); ++i) {
        double* x = &columns(0, i);
        for (Index j = i + 1; j < columns.cols(); ++j) {
          double* y = &columns(0, j);
          const double first = dot<Values>(x, x, rows);
          const double second = dot<Values>(y, y, rows);
          const double both = dot<Values>(x, y, rows);
          if (std::min(first, second) > negligible &&
              std::abs(both) > square_enough * std::sqrt(first * second)) {
            const double half = (second - first) / 2;
            const double tangent =
                both / (half + std::copysign(std::sqrt(half * half + both * both), half));
            const double cosine = 1 / std::sqrt(1 + tangent * tangent);
            each_of<Values>(columns.rows(), [=, sine = cosine * tangent]<WideValues Some>(Index k) {
              const Some a = Some::load(x + k);
              const Some b = Some::load(y + k);
              (cosine * a - sine * b).store(x + k);
              (sine * a + cosine * b).store(y + k);
            });
            turned = true;
          }
        }
      }
    }
  });
}

GREYFIT_LAZY ScaledSvd::ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales,
                                  double tolerance, double whole)
    : inverse_scales_((scales.array() > 0).select(scales.cwiseInverse(), 0.0)) {
  if (square.cols() == 0) {
    return;
  }
  const Index size = square.cols();
  Eigen::MatrixXd columns(2 * size, size);  // The matrix times V, and V below it.
  columns.topRows(size) = square * inverse_scales_.asDiagonal();
  const double largest = columns.topRows(size).cwiseAbs().maxCoeff();
  const double unit = largest > 0 ? largest : 1;
  columns.topRows(size) /= unit;
  columns.bottomRows(size).setIdentity();
  orthogonalise(columns, size);
  Eigen::VectorXd norms = columns.topRows(size).colwise().norm();
  if (!norms.allFinite()) {
    norms.setZero();
  }
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index k) { return std::pair(-norms[k], k); });
  values_.resize(size);
  right_.resize(size, size);
  left_.resize(
      size, (unit * norms.array() > tolerance * std::max(unit * norms[order[0]], whole)).count());
  for (Index k = 0; k < size; ++k) {
    values_[k] = unit * norms[order[k]];
    right_.col(k) = columns.col(order[k]).tail(size);
    if (k < left_.cols()) {
      left_.col(k) = columns.col(order[k]).head(size) / norms[order[k]];
    }
  }
}

GREYFIT_INLINE double ScaledSvd::condition_number() const {
  return rank() > 0 && rank() == right_.cols() ? values_[0] / values_[rank() - 1] : infinity;
}

GREYFIT_LAZY Eigen::MatrixXd ScaledSvd::null_space() const {
  return right_.rightCols(right_.cols() - rank());
}

GREYFIT_LAZY Eigen::MatrixXd ScaledSvd::inverse_root() const {
  return inverse_scales_.asDiagonal() * right_.leftCols(rank()) *
         values_.head(rank()).cwiseInverse().asDiagonal();
}

GREYFIT_LAZY Eigen::VectorXd ScaledSvd::step(const Eigen::VectorXd& residual, double radius) const {
  const Eigen::VectorXd along = left_.transpose() * residual;
  Eigen::VectorXd step(rank());
  DampingSearch search(radius);
  double squares = 0;
  double slope = 0;
  do {
    squares = slope = 0;
    for (Index k = 0; k < rank(); ++k) {
      const double curvature = values_[k] * values_[k] + search.damping();
      step[k] = -values_[k] * along[k] / curvature;
      squares += step[k] * step[k];
      slope += step[k] * step[k] / curvature;
    }
  } while (search.raise(squares, slope));
  return inverse_scales_.cwiseProduct(right_.leftCols(rank()) * step);
}

}  // namespace greyfit::detail
