/// @file
/// The bodies of detail/numeric/gram.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/gram.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Eigen::MatrixXd factor_of_products(Eigen::MatrixXd products) {
  constexpr double ridge = 2e-14;  // Above the rounding of a sum, so no pivot is rounding alone.
  const Index size = products.cols();
  for (Index j = 0; j < size; ++j) {
    double* column = &products(0, j);
    column[j] *= j + 1 < size ? 1 + ridge : 1;
    for (Index i = 0; i <= j; ++i) {
      const double* earlier = &products(0, i);
      double rest = column[i];
      for (Index k = 0; k < i; ++k) {
        rest -= earlier[k] * column[k];
      }
      column[i] = i == j ? std::sqrt(std::max(rest, 0.0)) : earlier[i] == 0 ? 0 : rest / earlier[i];
    }
    std::fill(column + j + 1, column + size, 0.0);
  }
  return products;
}

GREYFIT_INLINE bool keeps_its_digits(const Eigen::MatrixXd& factor,
                                     const Eigen::VectorXd& squares) {
  constexpr double most_inflation = 1e7;    // Of a variance, by the other columns.
  std::vector<double> row(squares.size());  // Of the inverse.
  for (Index i = 0; i < squares.size(); ++i) {
    double variance = 0;
    for (Index j = i; j < squares.size(); ++j) {
      double rest = j == i ? 1 : 0;
      for (Index k = i; k < j; ++k) {
        rest -= row[k] * factor(k, j);
      }
      row[j] = squares[j] == 0 ? 0 : rest / factor(j, j);
      variance += row[j] * row[j];
    }
    if (!(variance * squares[i] <= most_inflation)) {
      return false;
    }
  }
  return true;
}

GREYFIT_LAZY void LaneGram::absorb(const double* rows, Index count, Index active) {
  on_widest([=, columns = columns_, lanes = lanes_, all = sums_.data()]<WideValues Values>() {
    for (Index j = 0; j < columns; j += 3) {
      for (Index i = 0; i <= j; i += 3) {
        // Three columns with three others. The last stands in for any beyond it.
        const auto at = [=](Index column) { return std::min(column, columns - 1) * lanes; };
        const Index left[]{at(i), at(i + 1), at(i + 2)};
        const Index right[]{at(j), at(j + 1), at(j + 2)};
        for (Index lane = 0; lane < active; lane += Values::size) {
          Values sums[]{{}, {}, {}, {}, {}, {}, {}, {}, {}};
#pragma GCC unroll 9
          for (Index k = 0; k < 9; ++k) {
            sums[k] = Values::load(all + right[k / 3] * columns + left[k % 3] + lane);
          }
          const double* row = rows + lane;
          for (Index rest = count; rest > 0; --rest, row += columns * lanes) {
#pragma GCC unroll 9
            for (Index k = 0; k < 9; ++k) {
              sums[k] =
                  fused(Values::load(row + left[k % 3]), Values::load(row + right[k / 3]), sums[k]);
            }
          }
#pragma GCC unroll 9
          for (Index k = 0; k < 9; ++k) {
            sums[k].store(all + right[k / 3] * columns + left[k % 3] + lane);
          }
        }
      }
    }
  });
}

GREYFIT_INLINE Eigen::MatrixXd LaneGram::factor(Index lane) const {
  Eigen::MatrixXd products(columns_, columns_);
  for (Index k = 0; k < products.size(); ++k) {
    products.data()[k] = sums_[k * lanes_ + lane];
  }
  return factor_of_products(std::move(products));
}

}  // namespace greyfit::detail
