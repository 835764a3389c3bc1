/// @file
/// A covariance kept as U D U', with U unit upper triangular and D diagonal.
///
/// No update subtracts one variance from another, so D stays non-negative however precise a sensor
/// is. Measurements are taken in by Bierman's update and time steps by Thornton's weighted
/// Gram-Schmidt. Only the constructor allocates.
#pragma once

#include "greyfit/detail/filter/filter_numbers.hpp"

namespace greyfit::detail {

template <FilterNumber Real>
class FactoredCovariance {
 public:
  FactoredCovariance() = default;

  /// Independent variables, which a time step may add up to `sources` of noise to.
  /// @param copies 0, or as many as there are variables, for a smoother: see copy().
  FactoredCovariance(const Vector<Real>& sds, Index sources, Index copies)
      : size_(sds.size()),
        copies_(copies),
        unit_(lane_matrix<Real>(copies + size_, copies + size_, 1)),
        diagonal_(lane_vector<Real>(copies + size_)),
        rows_(lane_matrix<Real>(copies + size_ + sources, copies + size_)),
        weights_(lane_vector<Real>(rows_.rows())),
        weighted_(weights_) {
    for (Index k = 0; k < size_; ++k) {
      diagonal_[copies + k] = sds[k] * sds[k];
    }
  }

  [[nodiscard]] Real variance(Index variable) const {
    const Index row = copies_ + variable;
    Real sum = diagonal_[row];
    for (Index j = row + 1; j < diagonal_.size(); ++j) {
      sum += unit_(row, j) * unit_(row, j) * diagonal_[j];
    }
    return sum;
  }

  /// The variance of slopes . variables.
  [[nodiscard]] Real variance_along(const Real* slopes) const {
    Real sum = all_lanes<Real>(0);
    for (Index j = 0; j < size_; ++j) {
      const Real along = project(slopes, j);
      sum += diagonal_[copies_ + j] * along * along;
    }
    return sum;
  }

  /// Takes in a measurement of slopes . variables, whose noise has a positive variance. Returns the
  /// variance of the innovation, and sets `gain` to the shift of the mean for each unit of it.
  Real measure(const Real* slopes, const Real& noise, Vector<Real>& gain) {
    Real total = noise;
    Real inverse = 1 / total;
    for (Index j = 0; j < size_; ++j) {
      const Real along = project(slopes, j);
      Real* column = &unit_(copies_, copies_ + j);
      const Real shift = -along * inverse;
      gain[j] = diagonal_[copies_ + j] * along;
      for (Index i = 0; i < j; ++i) {
        const Real before = column[i];
        column[i] += shift * gain[i];
        gain[i] += gain[j] * before;
      }
      const Real larger = total + along * gain[j];
      inverse = 1 / larger;
      diagonal_[copies_ + j] *= total * inverse;
      total = larger;
    }
    for (Index j = 0; j < size_; ++j) {
      gain[j] *= inverse;
    }
    return total;
  }

  /// Begins a time step, in which the variables become `transition` times themselves. Any further
  /// columns of that are ignored.
  void transform(const Matrix<Real>& transition) {
    used_ = diagonal_.size();
    for (Index j = 0; j < used_; ++j) {
      weights_[j] = diagonal_[j];
      for (Index i = 0; i < copies_; ++i) {
        rows_(j, i) = unit_(i, j);
      }
      for (Index i = 0; i < size_; ++i) {
        Real sum = j < copies_ ? all_lanes<Real>(0) : transition(i, j - copies_);
        for (Index k = 0; k < j - copies_; ++k) {
          sum += transition(i, k) * unit_(copies_ + k, j);
        }
        rows_(j, copies_ + i) = sum;
      }
    }
  }

  /// Adds noise of this variance, which moves the variables in proportion to `effect`.
  void add_noise(const Real* effect, const Real& variance) {
    for (Index i = 0; i < diagonal_.size(); ++i) {
      rows_(used_, i) = i < copies_ ? all_lanes<Real>(0) : effect[i - copies_];
    }
    weights_[used_++] = variance;
  }

  /// Ends the time step.
  void factorise() {
    constexpr double dependent = 1e-24;  // Of a variance: what is left of it is rounding.
    constexpr double least = 1e-300;     // Less has no reciprocal.
    for (Index j = 0; j < diagonal_.size(); ++j) {
      diagonal_[j] = weigh(j);
    }
    for (Index j = diagonal_.size() - 1; j >= 0; --j) {
      const Real left =
          j + 1 < diagonal_.size() ? weigh(j) : diagonal_[j];  // That was weighed last.
      const Real limit = dependent * diagonal_[j] + least;
      const Real inverse = where_above(left, limit, 1 / (left + least));
      diagonal_[j] = where_above(left, limit, left);
      const Real* own = &rows_(0, j);
      for (Index i = 0; i < j; ++i) {
        Real* other = &rows_(0, i);
        Real shared = all_lanes<Real>(0);
        for (Index k = 0; k < used_; ++k) {
          shared += other[k] * weighted_[k];
        }
        shared *= inverse;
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
  [[nodiscard]] Real project(const Real* slopes, Index j) const {
    Real sum = slopes[j];
    for (Index i = 0; i < j; ++i) {
      sum += unit_(copies_ + i, copies_ + j) * slopes[i];
    }
    return sum;
  }

  /// Fills `weighted_` for one variable of the time step, and returns its variance.
  Real weigh(Index variable) {
    Real sum = all_lanes<Real>(0);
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
  Matrix<Real> unit_;
  Vector<Real> diagonal_;
  Matrix<Real> rows_;     ///< In a time step: the effect of each independent source, in a row.
  Vector<Real> weights_;  ///< The variances of those sources.
  Vector<Real> weighted_;
  Index used_ = 0;  ///< How many of them there are so far.
};

}  // namespace greyfit::detail
