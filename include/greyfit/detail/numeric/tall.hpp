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
[[nodiscard]] Eigen::MatrixXd cross_products(const Columns& left, const Columns& right,
                                             const Eigen::VectorXd& weights);

/// Subtracts each column, times its factor, from the `target`.
void subtract_columns(const Columns& columns, std::span<const double> factors,
                      Eigen::VectorXd& target);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/tall-inl.hpp"
#endif
