/// @file
/// The few dense operations that the estimators need, each as one plain function.
///
/// Every distinct Eigen expression is a family of templates that each user's file must
/// instantiate, and a general product brings in kernels meant for large matrices. These keep
/// the compile time of a file that fits a model down.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The sum of a[i] b[i].
[[nodiscard]] inline double dot(const double* a, const double* b, Index size) {
  using Values = Eigen::Map<const Eigen::VectorXd>;
  return Values(a, size).dot(Values(b, size));
}

/// target += factor * source
inline void add_scaled(double* target, double factor, const double* source, Index size) {
  Eigen::Map<Eigen::VectorXd>(target, size) +=
      factor * Eigen::Map<const Eigen::VectorXd>(source, size);
}

[[nodiscard]] inline double dot(const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
  return dot(a.data(), b.data(), a.size());
}

[[nodiscard]] inline double length_of(const Eigen::VectorXd& a) { return std::sqrt(dot(a, a)); }

[[nodiscard]] inline const double* column_data(const Eigen::MatrixXd& matrix, Index column) {
  return matrix.data() + column * matrix.rows();
}

[[nodiscard]] inline double* column_data(Eigen::MatrixXd& matrix, Index column) {
  return matrix.data() + column * matrix.rows();
}

/// `rows` by `columns` entries, from the top of column `first`.
[[nodiscard]] inline Eigen::MatrixXd corner(const Eigen::MatrixXd& matrix, Index rows,
                                            Index columns, Index first = 0) {
  Eigen::MatrixXd part(rows, columns);
  for (Index k = 0; k < columns; ++k) {
    std::copy_n(column_data(matrix, first + k), rows, column_data(part, k));
  }
  return part;
}

[[nodiscard]] inline Eigen::MatrixXd transposed(const Eigen::MatrixXd& matrix) {
  Eigen::MatrixXd result(matrix.cols(), matrix.rows());
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      result(j, i) = matrix(i, j);
    }
  }
  return result;
}

/// A x, where x may be shorter than A is wide: the rest of it is then zero.
[[nodiscard]] inline Eigen::VectorXd times(const Eigen::MatrixXd& a, const Eigen::VectorXd& x) {
  Eigen::VectorXd result = Eigen::VectorXd::Zero(a.rows());
  for (Index k = 0; k < x.size(); ++k) {
    add_scaled(result.data(), x[k], column_data(a, k), a.rows());
  }
  return result;
}

/// A' x
[[nodiscard]] inline Eigen::VectorXd transposed_times(const Eigen::MatrixXd& a,
                                                      const Eigen::VectorXd& x) {
  Eigen::VectorXd result(a.cols());
  for (Index k = 0; k < a.cols(); ++k) {
    result[k] = dot(column_data(a, k), x.data(), a.rows());
  }
  return result;
}

/// A B
[[nodiscard]] inline Eigen::MatrixXd matrix_product(const Eigen::MatrixXd& a,
                                                    const Eigen::MatrixXd& b) {
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(a.rows(), b.cols());
  for (Index j = 0; j < b.cols(); ++j) {
    for (Index k = 0; k < a.cols(); ++k) {
      add_scaled(column_data(result, j), b(k, j), column_data(a, k), a.rows());
    }
  }
  return result;
}

[[nodiscard]] inline Eigen::VectorXd norms_of_columns(const Eigen::MatrixXd& matrix) {
  Eigen::VectorXd norms(matrix.cols());
  for (Index k = 0; k < norms.size(); ++k) {
    norms[k] = std::sqrt(dot(column_data(matrix, k), column_data(matrix, k), matrix.rows()));
  }
  return norms;
}

[[nodiscard]] inline Eigen::VectorXd norms_of_rows(const Eigen::MatrixXd& matrix) {
  return norms_of_columns(transposed(matrix));
}

}  // namespace greyfit::detail
