/// @file
/// Arithmetic on bundles, and on small matrices stored by columns in the same plain vectors.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/wide.hpp"
#include "greyfit/detail/ode/equations.hpp"

namespace greyfit::detail::hybrid {

/// target += factor * source. This and multiply() stay out of line, to be compiled only once.
GREYFIT_LAZY [[gnu::noinline]] inline void accumulate(double* target, double factor,
                                                      const double* source, Index size) {
  using Values = Eigen::Map<const Eigen::VectorXd>;
  Eigen::Map<Eigen::VectorXd>(target, size) += factor * Values(source, size);
}

GREYFIT_LAZY inline void accumulate(Bundle& target, double factor, const Bundle& source) {
  accumulate(target.data(), factor, source.data(), std::ssize(target));
}

/// Adds to derivative k of each number in `target` the value in `source` times `by[k]`.
inline void add_to_derivatives(Bundle& target, const Bundle& source, std::span<const double> by) {
  for (std::size_t at = 0; at < target.size(); at += by.size()) {
    for (std::size_t k = 1; k < by.size(); ++k) {
      target[at + k] += source[at] * by[k];
    }
  }
}

/// target += weight * source, by the product rule: `weight` is one number with its derivatives.
GREYFIT_LAZY inline void add_product(Bundle& target, std::span<const double> weight,
                                     const Bundle& source) {
  accumulate(target, weight[0], source);
  add_to_derivatives(target, source, weight);
}

[[nodiscard]] inline bool same_values(const Bundle& first, const Bundle& second, Index lanes) {
  for (Index at = 0; at < std::ssize(first); at += lanes) {
    if (first[at] != second[at]) {
      return false;
    }
  }
  return true;
}

/// product = tall * square, where `tall` is `rows` by `size`.
GREYFIT_LAZY [[gnu::noinline]] inline void multiply(double* product, const double* tall,
                                                    const double* square, Index rows, Index size) {
  on_widest([=]<WideValues Values>() {
    for (Index column = 0; column < size; ++column) {
      const auto set = [=]<WideValues Some>(Index row) {
        Some sum;
        for (Index k = 0; k < size; ++k) {
          sum = fused(Some::load(tall + k * rows + row), square[column * size + k], sum);
        }
        sum.store(product + column * rows + row);
      };
      each_of<Values>(rows, set);
    }
  });
}

/// Gauss-Jordan elimination with pivoting, in place; a singular matrix gives NaN. Eigen's LU would
/// bring its kernels for large matrices into every file that simulates a system.
GREYFIT_LAZY inline void invert(std::vector<double>& matrix, Index size) {
  const auto column = [&](Index k) { return matrix.data() + k * size; };
  std::vector<Index> pivots(size);
  for (Index k = 0; k < size; ++k) {
    Index& pivot = pivots[k] = k;
    for (Index other = k + 1; other < size; ++other) {
      pivot = std::abs(column(other)[k]) > std::abs(column(pivot)[k]) ? other : pivot;
    }
    if (pivot != k) {
      std::swap_ranges(column(k), column(k + 1), column(pivot));
    }
    const double inverse = column(k)[k] != 0 ? 1 / column(k)[k] : missing;
    column(k)[k] = 1;
    std::for_each(column(k), column(k + 1), [&](double& entry) { entry *= inverse; });
    for (Index other = 0; other < size; ++other) {
      if (other != k && column(other)[k] != 0) {
        accumulate(column(other), -std::exchange(column(other)[k], 0), column(k), size);
      }
    }
  }
  for (Index k = size - 1; k >= 0; --k) {
    for (Index other = 0; pivots[k] != k && other < size; ++other) {
      std::swap(column(other)[k], column(other)[pivots[k]]);
    }
  }
}

/// The weight of the value at `nodes[which]` in the polynomial through all the nodes, at `place`.
[[nodiscard]] inline double lagrange_weight(std::span<const double> nodes, std::size_t which,
                                            double place) {
  double above = 1;
  double below = 1;
  for (std::size_t other = 0; other < nodes.size(); ++other) {
    if (other != which) {
      above *= place - nodes[other];
      below *= nodes[which] - nodes[other];
    }
  }
  return above / below;
}

}  // namespace greyfit::detail::hybrid
