/// @file
/// A quick linear fit to the rows in which drives slide, with no friction law:
///
///     force = regressor * parameters + (a + b sqrt|v| + c |v| + d v^2) sgn v + constant.
///
/// It screens many guesses at the wiring, the delay and the loads, so it solves the normal
/// equations, built a drive at a time, and keeps their factor for any number of right-hand sides.
///
/// It also scores every rival of a drive fit. A rival is a few more columns Z beside the fit's J.
/// With C = (J'J)^-1 J'Z, its own part is Z - J C. Regressing the residuals on that gives its
/// coefficients g, the fall in chi-squared, and the shift -C g of the other coefficients.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/detail/numeric/inflation.hpp"

namespace greyfit::detail::driving {

class SlidingRegression {
 public:
  struct Solution {
    Eigen::VectorXd coefficients;  ///< The rigid ones, then each drive's own.
    Eigen::MatrixXd fitted;        ///< A column for each drive, in every row.
    Eigen::MatrixXd residuals;     ///< Weighted.
  };

  /// A fit with a rival's columns too.
  struct Rival {
    Eigen::VectorXd coefficients{};  ///< Its own.
    Eigen::VectorXd shift{};         ///< Of the others,
    Eigen::MatrixXd spread{};        ///< and what it adds to their covariance().
    Eigen::MatrixXd residuals{};
  };

  /// The four columns of friction above, for each drive.
  GREYFIT_LAZY [[nodiscard]] static std::vector<Eigen::MatrixXd> smooth_friction(
      const Eigen::MatrixXd& velocity) {
    std::vector<Eigen::MatrixXd> all(velocity.cols(), Eigen::MatrixXd(velocity.rows(), 4));
    for (Index drive = 0; drive < velocity.cols(); ++drive) {
      for (Index row = 0; row < velocity.rows(); ++row) {
        const double v = velocity(row, drive);
        const double sign = std::copysign(1.0, v);
        all[drive].row(row) << sign, sign * std::sqrt(sign * v), v, sign * v * v;
      }
    }
    return all;
  }

  /// `rigid` is as DriveLog::rigid_rows(), `friction` has as many columns for each drive, and
  /// `weights` one. Only the drives marked in `constants` have a constant.
  GREYFIT_LAZY SlidingRegression(const Eigen::MatrixXd& rigid,
                                 const std::vector<Eigen::MatrixXd>& friction,
                                 Eigen::MatrixXd weights, const std::vector<bool>& constants)
      : weights_(std::move(weights)),
        drives_(weights_.cols()),
        rigid_(rigid.cols() / drives_),
        own_(friction.front().cols() + 1) {
    const Index size = rigid_ + own_ * drives_;
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(size, size);
    for (Index drive = 0; drive < drives_; ++drive) {
      Eigen::MatrixXd columns(weights_.rows(), rigid_ + own_);
      for (Index k = 0; k < rigid_; ++k) {
        columns.col(k) = rigid.col(k * drives_ + drive);
      }
      columns.middleCols(rigid_, own_ - 1) = friction[drive];
      columns.col(rigid_ + own_ - 1).setConstant(constants[drive] ? 1 : 0);
      const Eigen::MatrixXd weighted = weights_.col(drive).asDiagonal() * columns;
      const Eigen::MatrixXd products = weighted.transpose() * weighted;
      for (Index i = 0; i < products.rows(); ++i) {
        for (Index j = 0; j < products.cols(); ++j) {
          normal(place(drive, i), place(drive, j)) += products(i, j);
        }
      }
      columns_.push_back(std::move(columns));
    }
    factor_ = Factor(normal, normal.diagonal());
  }

  /// With no columns but these.
  GREYFIT_LAZY SlidingRegression(const Eigen::MatrixXd& rigid, const Eigen::MatrixXd& weights)
      : SlidingRegression(rigid, std::vector(weights.cols(), Eigen::MatrixXd(weights.rows(), 0)),
                          weights, std::vector(weights.cols(), false)) {}

  /// Whether there are rows enough to judge a fit by its residuals.
  GREYFIT_LAZY [[nodiscard]] bool redundant() const { return observations() > 3 * unknowns(); }

  /// The rows that have a weight, less the unknowns.
  GREYFIT_LAZY [[nodiscard]] double freedom() const {
    return static_cast<double>(observations() - unknowns());
  }

  /// The position of a drive's constant among the coefficients.
  [[nodiscard]] Index constant_of(Index drive) const { return place(drive, rigid_ + own_ - 1); }

  GREYFIT_LAZY [[nodiscard]] Solution solve(const Eigen::MatrixXd& forces) const {
    Solution fit{Eigen::VectorXd::Zero(factor_.scales.size()), forces, {}};
    for (Index drive = 0; drive < drives_; ++drive) {
      const Eigen::VectorXd pull = forces.col(drive).cwiseProduct(weights_.col(drive).cwiseAbs2());
      const Eigen::VectorXd along = columns_[drive].transpose() * pull;
      fit.coefficients.head(rigid_) += along.head(rigid_);
      fit.coefficients.segment(place(drive, rigid_), own_) = along.tail(own_);
    }
    fit.coefficients = factor_.solve(fit.coefficients);
    for (Index drive = 0; drive < drives_; ++drive) {
      Eigen::VectorXd used(rigid_ + own_);
      used << fit.coefficients.head(rigid_), fit.coefficients.segment(place(drive, rigid_), own_);
      fit.fitted.col(drive) = columns_[drive] * used;
    }
    fit.residuals = (forces - fit.fitted).cwiseProduct(weights_);
    return fit;
  }

  /// `columns` are laid out as `rigid`, and `plain` is the solution without them.
  GREYFIT_LAZY [[nodiscard]] Rival with(const Eigen::MatrixXd& columns,
                                        const Solution& plain) const {
    const Index count = columns.cols() / drives_;
    Eigen::MatrixXd mimicked(plain.coefficients.size(), count);
    Eigen::MatrixXd novel(weights_.size(), count);
    Eigen::VectorXd squares(count);
    for (Index k = 0; k < count; ++k) {
      const Eigen::MatrixXd column = columns.middleCols(k * drives_, drives_);
      const Solution fit = solve(column);
      mimicked.col(k) = fit.coefficients;
      novel.col(k) = fit.residuals.reshaped();
      squares[k] = column.cwiseProduct(weights_).squaredNorm();
    }
    const Factor factor(novel.transpose() * novel, squares);
    const Eigen::MatrixXd left = plain.residuals.reshaped();
    const Eigen::MatrixXd added = factor.solve(novel.transpose() * left);
    const Eigen::MatrixXd explained = novel * added;
    return {added, -mimicked * added, mimicked * factor.solve(mimicked.transpose()),
            plain.residuals - explained.reshaped(weights_.rows(), drives_)};
  }

  /// Of a weighted residual, times what their correlation does to a slow column's coefficient.
  GREYFIT_LAZY [[nodiscard]] double variance_of(const Eigen::MatrixXd& residuals) const {
    return inflation_of(residuals) * residuals.squaredNorm() / std::max(1.0, freedom());
  }

  [[nodiscard]] const Eigen::MatrixXd& weights() const { return weights_; }

  /// A drive's fitted friction in each row.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd friction(const Solution& fit, Index drive) const {
    return columns_[drive].middleCols(rigid_, own_ - 1) *
           fit.coefficients.segment(place(drive, rigid_), own_ - 1);
  }

  /// Of the coefficients, for weighted residuals that are white with an sd of 1. What the rows
  /// cannot determine gets a huge variance, and a coefficient with no column none.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd covariance() const {
    return factor_.solve(Eigen::MatrixXd::Identity(factor_.scales.size(), factor_.scales.size()));
  }

 private:
  /// Of normal equations, scaled by the columns' `squares`. A column of zeros is left out.
  struct Factor {
    Factor() = default;
    GREYFIT_LAZY Factor(const Eigen::MatrixXd& normal, const Eigen::VectorXd& squares)
        : scales((squares.array() > 0).select(squares.array().rsqrt(), 0.0)) {
      constexpr double ridge = 1e-13;  // Just above rounding, so redundant columns do no harm.
      Eigen::MatrixXd scaled = scales.asDiagonal() * normal * scales.asDiagonal();
      scaled.diagonal().array() += ridge;
      ldlt.compute(scaled);
    }

    GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd solve(const Eigen::MatrixXd& right) const {
      const Eigen::MatrixXd solved = ldlt.solve(Eigen::MatrixXd(scales.asDiagonal() * right));
      return scales.asDiagonal() * solved;
    }

    Eigen::VectorXd scales;
    Eigen::LDLT<Eigen::MatrixXd> ldlt;
  };

  GREYFIT_LAZY [[nodiscard]] Index observations() const { return (weights_.array() > 0).count(); }
  GREYFIT_LAZY [[nodiscard]] Index unknowns() const { return (factor_.scales.array() > 0).count(); }

  [[nodiscard]] Index place(Index drive, Index column) const {
    return column < rigid_ ? column : column + own_ * drive;
  }

  Eigen::MatrixXd weights_;
  Index drives_;
  Index rigid_;
  Index own_;  ///< Columns of each drive: those of friction, and the constant.
  std::vector<Eigen::MatrixXd> columns_;  ///< Of each drive.
  Factor factor_;
};

}  // namespace greyfit::detail::driving
