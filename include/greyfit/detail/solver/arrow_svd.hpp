/// @file
/// What ScaledSvd gives for a square factor, for an ArrowFactor and in linear time.
///
/// Each experiment's block A has its own SVD, which says how its unknowns follow the shared ones x:
/// by -X x, where X = A^+ B. What the blocks cannot reach joins C, and that is decomposed in the
/// metric |x|^2 + |X x|^2. So a small singular value is that of the whole matrix, to first order.
#pragma once

#include <optional>
#include <vector>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/solver/arrow_factor.hpp"

namespace greyfit::detail {

/// A matrix with a row for each unknown: some full columns, and then columns that each concern the
/// unknowns of one block of an ArrowFactor.
struct ArrowColumns {
  Eigen::MatrixXd full;
  std::vector<Eigen::MatrixXd> own{};  ///< For each block, the rows of its unknowns.
};

class ArrowSvd {
 public:
  /// A column whose scale is 0 is left out. `tolerance` is relative to the size of the scaled R.
  GREYFIT_LAZY ArrowSvd(const ArrowFactor& factor, const Eigen::VectorXd& scales, double tolerance);

  [[nodiscard]] Index rank() const { return root_.full.cols() + own_values_.size(); }

  /// The length of the part of the residual that the columns can remove.
  GREYFIT_LAZY [[nodiscard]] double reach() const;

  /// The directions, in scaled unknowns, that change nothing.
  [[nodiscard]] const ArrowColumns& null_space() const { return null_space_; }

  /// W, where W W' inverts R'R for all that is determined.
  [[nodiscard]] const ArrowColumns& inverse_root() const { return root_; }

  /// The lengths of the rows of W: the sds under unit noise.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd spread() const;

  /// |W' gradient|.
  GREYFIT_LAZY [[nodiscard]] double whitened_norm(const Eigen::VectorXd& gradient) const;

  /// The step d that minimises |R d + z| subject to |D d| <= radius.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd step(double radius) const;

 private:
  /// Decomposes the blocks, and returns the scaled factor of what they leave to the shared
  /// unknowns.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd eliminate(const ArrowFactor& factor, double tolerance,
                                                       double whole);

  /// The step of all unknowns for a scaled step x of the shared ones, and for a change in each row
  /// of `coupling_` that the blocks' own unknowns make.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd expanded(const Eigen::VectorXd& x,
                                                      const Eigen::VectorXd& changes) const;

  /// The same for each column x, with the blocks' own unknowns following it.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd followed(const Eigen::MatrixXd& columns) const;

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd shortest_full_step() const;

  /// Sets `step` to that for a positive damping, and returns its slope for a DampingSearch.
  GREYFIT_LAZY double damped_step(double damping, Eigen::VectorXd& step) const;

  Eigen::VectorXd scales_;
  Eigen::VectorXd inverse_scales_;
  Eigen::VectorXd own_values_;    ///< The singular values of all blocks in turn.
  Eigen::MatrixXd coupling_;      ///< U'B for each of them, scaled.
  Eigen::VectorXd own_residual_;  ///< U'z for each of them.
  Eigen::MatrixXd reduced_;       ///< The scaled [C z] that remains, without its null directions.
  Eigen::VectorXd residual_;      ///< The z that remains.
  std::optional<ScaledSvd> shared_;
  ArrowColumns root_;
  ArrowColumns null_space_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/arrow_svd-inl.hpp"
#endif
