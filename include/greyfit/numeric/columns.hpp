/// @file
/// Products of matrices with few columns, such as sets of mode shapes. Eigen's blocked products
/// gain nothing at that width, and each kind of them costs every includer a second to compile.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// Column i of `first` times column j of `second`.
[[nodiscard]] inline double column_dot(const Eigen::MatrixXd& first, Index i,
                                       const Eigen::MatrixXd& second, Index j) {
  return first.col(i).dot(second.col(j));
}

/// Adds `factor` times column j of `source` to column i of `target`.
inline void add_to_column(Eigen::MatrixXd& target, Index i, double factor,
                          const Eigen::MatrixXd& source, Index j) {
  double* to = target.data() + i * target.rows();
  const double* from = source.data() + j * source.rows();
  for (Index row = 0; row < target.rows(); ++row) {
    to[row] += factor * from[row];
  }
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

/// columns mix
[[nodiscard]] inline Eigen::MatrixXd mixed_columns(const Eigen::MatrixXd& columns,
                                                   const Eigen::MatrixXd& mix) {
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(columns.rows(), mix.cols());
  for (Index j = 0; j < mix.cols(); ++j) {
    for (Index i = 0; i < mix.rows(); ++i) {
      add_to_column(result, j, mix(i, j), columns, i);
    }
  }
  return result;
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
