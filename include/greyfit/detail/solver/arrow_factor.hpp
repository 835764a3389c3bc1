/// @file
/// The factor of [J r] where each experiment has unknowns of its own, beside the shared ones:
///
///     [ C          z  ]      Its columns are the shared unknowns, then those of each
///     [ B1  A1     z1 ]      experiment, then the residual. Without the last row and
///     [ B2      A2 z2 ]      column it is the square matrix R, and R'R = J'J.
///     [            e  ]
///
/// Only the blocks are stored, so all that is done with it takes time in proportion to their
/// number.
#pragma once

#include <tuple>
#include <vector>

#include "greyfit/core/batch.hpp"

namespace greyfit::detail {

struct ArrowFactor {
  Eigen::MatrixXd shared;              ///< [C z; 0 e], which is all of it if there are no blocks.
  std::vector<Eigen::MatrixXd> own{};  ///< [A B z] for each experiment that has unknowns.

  [[nodiscard]] Index shared_unknowns() const { return shared.cols() - 1; }

  [[nodiscard]] Index unknowns() const;

  [[nodiscard]] bool finite() const;

  /// Of R, and so of J.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd column_norms() const;

  /// z: the part of the residual that the unknowns may reach.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residual() const;

  /// |z|^2 + e^2.
  GREYFIT_LAZY [[nodiscard]] double squares() const;

  /// R step.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd times(const Eigen::VectorXd& step) const;

  /// R' rows.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd transposed_times(const Eigen::VectorXd& rows) const;

  /// J'r.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd gradient() const {
    return transposed_times(residual());
  }

  /// The whole matrix, zeros and all.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd dense() const;

  /// The factor after a step, if the residuals are linear.
  GREYFIT_LAZY [[nodiscard]] ArrowFactor after(const Eigen::VectorXd& step) const;

  /// Multiplies each column of R by its factor.
  GREYFIT_LAZY void scale_columns(const Eigen::VectorXd& factors);

  /// Takes in a row for each unknown, which depends on that unknown alone.
  GREYFIT_LAZY void add_diagonal(const Eigen::VectorXd& slopes, const Eigen::VectorXd& residuals);
};

auto fields(MaybeConst<ArrowFactor> auto& item) { return std::tie(item.shared, item.own); }

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/arrow_factor-inl.hpp"
#endif
