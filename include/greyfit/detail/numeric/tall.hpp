/// @file
/// Sums over long columns, on the widest registers of the processor.
#pragma once

#include <span>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The first entries of columns that need not be neighbours.
using Columns = std::vector<const double*>;

/// Those from column `first` on.
[[nodiscard]] Columns columns_of(const Eigen::MatrixXd& matrix, Index first = 0);

/// Entry (i, j) is the sum over the rows of weight times left[i] times right[j].
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd cross_products(const Columns& left, const Columns& right,
                                                          const Eigen::VectorXd& weights);

/// The upper triangle of the products of columns with one another.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd own_products(const Columns& columns, Index rows);

/// Subtracts each column, times its factor, from the `target`.
GREYFIT_LAZY void subtract_columns(const Columns& columns, std::span<const double> factors,
                                   Eigen::Ref<Eigen::VectorXd> target);

/// Rows of numbers that fill whole lines of the cache, and begin so far `apart`.
struct WideRows {
  double* first;
  Index count;
  Index apart;
};

/// Row k gets entry `skipped` + k of each of the columns, which fill whole lines.
GREYFIT_LAZY void into_rows(std::span<const double* const> columns, const WideRows& rows,
                            Index skipped = 0);

/// The reverse, times a factor.
GREYFIT_LAZY void into_columns(const WideRows& rows, std::span<double* const> columns,
                               double factor = 1);

/// Multiplies each row by its weight. Then adds to the first row of the `sums` their squares, and
/// to each further one their products with a column of `factors`, which come in fours.
GREYFIT_LAZY void add_products(const WideRows& rows, const double* weights,
                               const Eigen::MatrixXd& factors, const WideRows& sums);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/tall-inl.hpp"
#endif
