/// @file
/// Matrices as sets of columns, such as mode shapes, in the manner of dense.hpp.
#pragma once

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/dense.hpp"

namespace greyfit::detail {

/// Column i of `first` times column j of `second`.
[[nodiscard]] inline double column_dot(const Eigen::MatrixXd& first, Index i,
                                       const Eigen::MatrixXd& second, Index j) {
  return dot(column_data(first, i), column_data(second, j), first.rows());
}

/// Adds `factor` times column j of `source` to column i of `target`.
inline void add_to_column(Eigen::MatrixXd& target, Index i, double factor,
                          const Eigen::MatrixXd& source, Index j) {
  add_scaled(column_data(target, i), factor, column_data(source, j), target.rows());
}

/// first' second
[[nodiscard]] inline Eigen::MatrixXd column_dots(const Eigen::MatrixXd& first,
                                                 const Eigen::MatrixXd& second) {
  Eigen::MatrixXd dots(first.cols(), second.cols());
  for (Index j = 0; j < second.cols(); ++j) {
    for (Index i = 0; i < first.cols(); ++i) {
      dots(i, j) = column_dot(first, i, second, j);
    }
  }
  return dots;
}

/// A copy of the top left corner, padded with zeros if it is the larger.
[[nodiscard]] inline Eigen::MatrixXd resized(const Eigen::MatrixXd& matrix, Index rows,
                                             Index columns) {
  Eigen::MatrixXd result(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) {
      result(i, j) = i < matrix.rows() && j < matrix.cols() ? matrix(i, j) : 0;
    }
  }
  return result;
}

}  // namespace greyfit::detail
