/// @file
/// A covariance kept as U D U', with U unit upper triangular and D diagonal.
///
/// No update subtracts one variance from another, so D stays non-negative however precise a sensor
/// is. Measurements are taken in by Bierman's update and time steps by Thornton's weighted
/// Gram-Schmidt. Only the constructor allocates.
#pragma once

#include <algorithm>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

class FactoredCovariance {
 public:
  FactoredCovariance() = default;

  /// Independent variables, which a time step may add up to `sources` of noise to.
  /// @param copies 0, or as many as there are variables, for a smoother: see copy().
  FactoredCovariance(const Eigen::VectorXd& variances, Index sources, Index copies)
      : size_(variances.size()),
        copies_(copies),
        unit_(Eigen::MatrixXd::Identity(copies + size_, copies + size_)),
        diagonal_(Eigen::VectorXd::Zero(copies + size_)),
        rows_(copies + size_ + sources, copies + size_),
        weights_(rows_.rows()),
        weighted_(rows_.rows()) {
    diagonal_.tail(size_) = variances;
  }

  [[nodiscard]] double variance(Index variable) const {
    const Index row = copies_ + variable;
    return unit_.row(row).cwiseAbs2().dot(diagonal_);
  }

  /// The variance of slopes . variables.
  [[nodiscard]] double variance_along(const double* slopes) const {
    double sum = 0;
    for (Index j = 0; j < size_; ++j) {
      const double along = project(slopes, j);
      sum += diagonal_[copies_ + j] * along * along;
    }
    return sum;
  }

  /// Takes in a measurement of slopes . variables, whose noise has a positive variance. Returns the
  /// variance of the innovation, and sets `gain` to the shift of the mean for each unit of it.
  double measure(const double* slopes, double noise, Eigen::VectorXd& gain) {
    double total = noise;
    for (Index j = 0; j < size_; ++j) {
      const double along = project(slopes, j);
      double* column = &unit_(copies_, copies_ + j);
      const double shift = -along / total;
      gain[j] = diagonal_[copies_ + j] * along;
      for (Index i = 0; i < j; ++i) {
        const double before = column[i];
        column[i] += shift * gain[i];
        gain[i] += gain[j] * before;
      }
      const double larger = total + along * gain[j];
      diagonal_[copies_ + j] *= total / larger;
      total = larger;
    }
    gain *= 1 / total;
    return total;
  }

  /// Begins a time step, in which the variables become `transition` times themselves.
  void transform(const Eigen::MatrixXd& transition) {
    used_ = diagonal_.size();
    for (Index j = 0; j < used_; ++j) {
      weights_[j] = diagonal_[j];
      for (Index i = 0; i < copies_; ++i) {
        rows_(j, i) = unit_(i, j);
      }
      for (Index i = 0; i < size_; ++i) {
        double sum = 0;
        for (Index k = 0; k <= j - copies_; ++k) {
          sum += transition(i, k) * unit_(copies_ + k, j);
        }
        rows_(j, copies_ + i) = sum;
      }
    }
  }

  /// Adds noise of this variance, which moves the variables in proportion to `effect`.
  void add_noise(const double* effect, double variance) {
    for (Index i = 0; i < diagonal_.size(); ++i) {
      rows_(used_, i) = i < copies_ ? 0 : effect[i - copies_];
    }
    weights_[used_++] = variance;
  }

  /// Ends the time step.
  void factorise() {
    constexpr double dependent = 1e-24;  // Of a variance: what is left of it is rounding.
    for (Index j = 0; j < diagonal_.size(); ++j) {
      diagonal_[j] = weigh(j);
    }
    for (Index j = diagonal_.size() - 1; j >= 0; --j) {
      const double left = weigh(j);
      diagonal_[j] = left <= dependent * diagonal_[j] ? 0 : left;
      const double* own = &rows_(0, j);
      for (Index i = 0; i < j; ++i) {
        double* other = &rows_(0, i);
        double shared = 0;
        for (Index k = 0; k < used_; ++k) {
          shared += other[k] * weighted_[k];
        }
        shared = diagonal_[j] > 0 ? shared / diagonal_[j] : 0;
        for (Index k = 0; k < used_; ++k) {
          other[k] -= shared * own[k];
        }
        unit_(i, j) = shared;
      }
    }
  }

  /// Sets the copies to the variables as they are now. They stay behind in the time steps that
  /// follow, and until the next measurement they are
  ///
  ///     backward_gain() * variables + noise of backward_covariance().
  void copy() {
    unit_.topLeftCorner(copies_, copies_).setIdentity();
    unit_.topRightCorner(copies_, size_) = unit_.bottomRightCorner(size_, size_);
    diagonal_.head(copies_).setZero();
  }

  [[nodiscard]] Eigen::MatrixXd backward_gain() const {
    Eigen::MatrixXd gain = unit_.topRightCorner(copies_, size_);
    for (Index j = 1; j < size_; ++j) {  // Divides by a unit triangle, which is never singular.
      gain.col(j) -= gain.leftCols(j).lazyProduct(unit_.col(copies_ + j).segment(copies_, j));
    }
    return gain;
  }

  [[nodiscard]] Eigen::MatrixXd backward_covariance() const { return expand(0, copies_); }

  [[nodiscard]] Eigen::MatrixXd matrix() const { return expand(copies_, size_); }

 private:
  /// Entry j of U' slopes.
  [[nodiscard]] double project(const double* slopes, Index j) const {
    double sum = slopes[j];
    for (Index i = 0; i < j; ++i) {
      sum += unit_(copies_ + i, copies_ + j) * slopes[i];
    }
    return sum;
  }

  /// Fills `weighted_` for one variable of the time step, and returns its variance.
  double weigh(Index variable) {
    double sum = 0;
    for (Index k = 0; k < used_; ++k) {
      weighted_[k] = weights_[k] * rows_(k, variable);
      sum += weighted_[k] * rows_(k, variable);
    }
    return sum;
  }

  [[nodiscard]] Eigen::MatrixXd expand(Index first, Index count) const {
    const Eigen::MatrixXd root = unit_.block(first, first, count, count) *
                                 diagonal_.segment(first, count).cwiseSqrt().asDiagonal();
    return root.lazyProduct(root.transpose());
  }

  Index size_ = 0;
  Index copies_ = 0;  ///< They come before the variables in all that follows.
  Eigen::MatrixXd unit_;
  Eigen::VectorXd diagonal_;
  Eigen::MatrixXd rows_;     ///< In a time step: the effect of each independent source, in a row.
  Eigen::VectorXd weights_;  ///< The variances of those sources.
  Eigen::VectorXd weighted_;
  Index used_ = 0;  ///< How many of them there are so far.
};

}  // namespace greyfit::detail
