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

/// Subtracts each column, times its factor, from the `target`.
GREYFIT_LAZY void subtract_columns(const Columns& columns, std::span<const double> factors,
                                   Eigen::VectorXd& target);

/// Rows of numbers that fill whole lines of the cache, and begin so far `apart`.
struct WideRows {
  double* first;
  Index count;
  Index apart;
};

/// Sets rows of some `width` to sums of the `given` ones, or `adds` those. The rows of the `result`
/// come in fours, and `factors` has a column for each given row.
GREYFIT_LAZY void combine_rows(const double* factors, const WideRows& given, const WideRows& result,
                               Index width, bool adds);

/// Adds the squares of the rows, each times its weight first, to so many `sums`.
GREYFIT_LAZY void add_squares(const double* weights, const WideRows& rows, Index width,
                              double* sums);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/tall-inl.hpp"
#endif
