/// @file
/// A quick linear fit to the rows in which drives slide, with no friction law:
///
///     force = regressor * parameters + (a + b sqrt|v| + c |v| + d v^2) sgn v + constant.
///
/// It screens many guesses at the wiring and the delay, so it solves the normal equations, built a
/// drive at a time, and keeps their factor for any number of right-hand sides.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"

namespace greyfit::detail::driving {

class SlidingRegression {
 public:
  struct Solution {
    Eigen::VectorXd coefficients;  ///< The rigid ones, then each drive's own.
    Eigen::MatrixXd fitted;        ///< A column for each drive, in every row.
    Eigen::MatrixXd residuals;     ///< Weighted.
  };

  /// The four columns of friction above, for each drive.
  [[nodiscard]] static std::vector<Eigen::MatrixXd> smooth_friction(
      const Eigen::MatrixXd& velocity) {
    std::vector<Eigen::MatrixXd> all(velocity.cols(), Eigen::MatrixXd(velocity.rows(), own - 1));
    for (Index drive = 0; drive < velocity.cols(); ++drive) {
      for (Index row = 0; row < velocity.rows(); ++row) {
        const double v = velocity(row, drive);
        const double sign = std::copysign(1.0, v);
        all[drive].row(row) << sign, sign * std::sqrt(sign * v), v, sign * v * v;
      }
    }
    return all;
  }

  /// `rigid` is as DriveLog::rigid_rows(), `friction` has any four columns for each drive, and
  /// `weights` one. Only the drives marked in `constants` have a constant.
  SlidingRegression(const Eigen::MatrixXd& rigid, const std::vector<Eigen::MatrixXd>& friction,
                    Eigen::MatrixXd weights, const std::vector<bool>& constants)
      : weights_(std::move(weights)), drives_(weights_.cols()), rigid_(rigid.cols() / drives_) {
    const Index size = rigid_ + own * drives_;
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(size, size);
    for (Index drive = 0; drive < drives_; ++drive) {
      Eigen::MatrixXd columns(weights_.rows(), rigid_ + own);
      for (Index k = 0; k < rigid_; ++k) {
        columns.col(k) = rigid.col(k * drives_ + drive);
      }
      columns.middleCols(rigid_, own - 1) = friction[drive];
      columns.col(rigid_ + own - 1).setConstant(constants[drive] ? 1 : 0);
      const Eigen::MatrixXd weighted = weights_.col(drive).asDiagonal() * columns;
      const Eigen::MatrixXd products = weighted.transpose() * weighted;
      for (Index i = 0; i < products.rows(); ++i) {
        for (Index j = 0; j < products.cols(); ++j) {
          normal(place(drive, i), place(drive, j)) += products(i, j);
        }
      }
      columns_.push_back(std::move(columns));
    }
    scales_ = (normal.diagonal().array() > 0).select(normal.diagonal().array().rsqrt(), 0.0);
    normal = scales_.asDiagonal() * normal * scales_.asDiagonal();
    normal.diagonal().setConstant(1 + ridge);
    factor_.compute(normal);
  }

  /// Whether there are rows enough to judge a fit by its residuals.
  [[nodiscard]] bool redundant() const { return observations() > 3 * unknowns(); }

  /// The rows that have a weight, less the unknowns.
  [[nodiscard]] double freedom() const { return static_cast<double>(observations() - unknowns()); }

  /// The position of a drive's constant among the coefficients.
  [[nodiscard]] Index constant_of(Index drive) const { return place(drive, rigid_ + own - 1); }

  [[nodiscard]] Solution solve(const Eigen::MatrixXd& forces) const {
    Solution fit{Eigen::VectorXd::Zero(scales_.size()), forces, {}};
    for (Index drive = 0; drive < drives_; ++drive) {
      const Eigen::VectorXd pull = forces.col(drive).cwiseProduct(weights_.col(drive).cwiseAbs2());
      const Eigen::VectorXd along = columns_[drive].transpose() * pull;
      fit.coefficients.head(rigid_) += along.head(rigid_);
      fit.coefficients.segment(place(drive, rigid_), own) = along.tail(own);
    }
    fit.coefficients = inverse_times(fit.coefficients);
    for (Index drive = 0; drive < drives_; ++drive) {
      Eigen::VectorXd used(rigid_ + own);
      used << fit.coefficients.head(rigid_), fit.coefficients.segment(place(drive, rigid_), own);
      fit.fitted.col(drive) = columns_[drive] * used;
    }
    fit.residuals = (forces - fit.fitted).cwiseProduct(weights_);
    return fit;
  }

  [[nodiscard]] const Eigen::MatrixXd& weights() const { return weights_; }

  /// A drive's fitted friction in each row.
  [[nodiscard]] Eigen::VectorXd friction(const Solution& fit, Index drive) const {
    return columns_[drive].middleCols(rigid_, own - 1) *
           fit.coefficients.segment(place(drive, rigid_), own - 1);
  }

  /// Of the coefficients, for weighted residuals that are white with an sd of 1. What the rows
  /// cannot determine gets a huge variance, and a coefficient with no column none.
  [[nodiscard]] Eigen::MatrixXd covariance() const {
    return inverse_times(Eigen::MatrixXd::Identity(scales_.size(), scales_.size()));
  }

 private:
  static constexpr Index own = 5;  ///< Columns of each drive: four of friction, and the constant.
  static constexpr double ridge = 1e-13;  ///< Just above rounding, so redundant columns do no harm.

  [[nodiscard]] Index observations() const { return (weights_.array() > 0).count(); }
  [[nodiscard]] Index unknowns() const { return (scales_.array() > 0).count(); }

  [[nodiscard]] Index place(Index drive, Index column) const {
    return column < rigid_ ? column : column + own * drive;
  }

  [[nodiscard]] Eigen::MatrixXd inverse_times(const Eigen::MatrixXd& right) const {
    const Eigen::MatrixXd scaled = scales_.asDiagonal() * right;
    const Eigen::MatrixXd solved = factor_.solve(scaled);
    return scales_.asDiagonal() * solved;
  }

  Eigen::MatrixXd weights_;
  Index drives_;
  Index rigid_;
  std::vector<Eigen::MatrixXd> columns_;  ///< Of each drive.
  Eigen::VectorXd scales_;
  Eigen::LDLT<Eigen::MatrixXd> factor_;
};

}  // namespace greyfit::detail::driving
