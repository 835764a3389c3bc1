/// @file
/// The values nearest to an estimate that keep a mechanism's physical conditions.
///
/// Write values = estimate + W z, with W W' the covariance, so that |z| is the distance in sds. A
/// condition M(values) >= 0 is the linear bounds u' M u >= 0 for every u. Each round adds the bound
/// of the most negative eigenvector, and finds the least z within the bounds so far. That is a
/// bounded linear fit (Lawson and Hanson's least distance problem). The set is convex, so the
/// result is the best fit among real mechanisms, as a log-Cholesky form would give.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/estimate/linear_least_squares.hpp"
#include "greyfit/friction/mechanism.hpp"

namespace greyfit::detail::driving {

/// W, where W W' is a covariance. A variable with no variance has a row of zeros.
[[nodiscard]] inline Eigen::MatrixXd root_of(const Eigen::MatrixXd& covariance) {
  const Eigen::VectorXd sds = covariance.diagonal().cwiseSqrt();
  const Eigen::VectorXd inverse = (sds.array() > 0).select(sds.cwiseInverse(), 0.0);
  const Eigen::MatrixXd correlation = inverse.asDiagonal() * covariance * inverse.asDiagonal();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> axes(correlation);
  const Eigen::VectorXd lengths = axes.eigenvalues().cwiseMax(0).cwiseSqrt();
  return sds.asDiagonal() * axes.eigenvectors() * lengths.asDiagonal();
}

struct PhysicalValues {
  std::vector<std::string> faults{};  ///< Of the estimate; if there are none, nothing was moved.
  Eigen::VectorXd values{};
  double distance = 0;  ///< In sds; infinite if no values keep the conditions.
};

class PhysicalProjection {
 public:
  /// `parameters` are the mechanism's, with their bounds. A condition on one that is undetermined
  /// says nothing about the others, and is left out.
  PhysicalProjection(const Mechanism& mechanism, std::span<const Parameter> parameters,
                     const Estimate& estimate)
      : size_(std::ssize(parameters)), start_(estimate.values().head(size_)) {
    Eigen::MatrixXd covariance = estimate.covariance.topLeftCorner(size_, size_);
    for (const PhysicalCondition& condition : mechanism.conditions) {
      Affine affine{.fault = condition.fault,
                    .constant = condition.matrix(Eigen::VectorXd::Zero(size_))};
      bool determined = true;
      for (Index k = 0; k < size_; ++k) {
        affine.slopes.emplace_back(condition.matrix(Eigen::VectorXd::Unit(size_, k)) -
                                   affine.constant);
        determined = determined && (std::isfinite(covariance(k, k)) || affine.slopes[k].isZero(0));
      }
      if (determined) {
        conditions_.push_back(std::move(affine));
      }
    }
    for (const Parameter& parameter : parameters) {
      bounds_.push_back({parameter.lower, parameter.upper});
    }
    if (!conditions_.empty()) {
      root_ = root_of(covariance.array().isFinite().select(covariance, 0.0));
    }
  }

  [[nodiscard]] PhysicalValues nearest() {
    constexpr int most_rounds = 200;  // Each about halves the worst breach.
    PhysicalValues result{.values = start_};
    result.faults = add_cuts(start_);
    for (int round = 0; !result.faults.empty(); ++round) {
      const Eigen::VectorXd step = least_step();
      if (round == most_rounds || !step.allFinite()) {
        result.distance = infinity;
        break;
      }
      result.values = start_ + root_ * step;
      result.distance = step.norm();
      if (add_cuts(result.values).empty()) {
        break;
      }
    }
    return result;
  }

 private:
  /// In sds: how far inside a bound the values are put, so that a curved one is soon kept.
  static constexpr double margin = 1e-3;

  struct Affine {
    std::string fault;
    Eigen::MatrixXd constant;
    std::vector<Eigen::MatrixXd> slopes{};
  };

  /// Adds the bound slope . values + constant >= 0, as (normal, least) with normal . z >= least.
  void add_cut(const Eigen::VectorXd& slope, double constant) {
    const Eigen::VectorXd normal = root_.transpose() * slope;
    Eigen::VectorXd& cut = cuts_.emplace_back(size_ + 1);
    cut << normal / normal.norm(), margin - (slope.dot(start_) + constant) / normal.norm();
  }

  /// Adds a cut for whatever the values break, and returns the faults.
  std::vector<std::string> add_cuts(const Eigen::VectorXd& values) {
    constexpr double rounding = 1e-13;  // Of the largest eigenvalue; a flat body has one of 0.
    std::vector<std::string> faults;
    for (const Affine& condition : conditions_) {
      Eigen::MatrixXd matrix = condition.constant;
      for (Index k = 0; k < size_; ++k) {
        matrix += values[k] * condition.slopes[k];
      }
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> axes(matrix);
      if (axes.eigenvalues()[0] < -rounding * axes.eigenvalues().norm()) {
        const Eigen::VectorXd worst = axes.eigenvectors().col(0);
        const auto along = [&](const Eigen::MatrixXd& part) { return worst.dot(part * worst); };
        Eigen::VectorXd slope(size_);
        std::ranges::transform(condition.slopes, slope.begin(), along);
        add_cut(slope, along(condition.constant));
        faults.push_back(condition.fault);
      }
    }
    for (Index k = 0; k < size_; ++k) {
      if (!bounds_[k].contains(values[k])) {
        const bool low = values[k] < bounds_[k].lower;
        add_cut((low ? 1.0 : -1.0) * Eigen::VectorXd::Unit(size_, k),
                low ? -bounds_[k].lower : bounds_[k].upper);
        faults.emplace_back("a bound is broken");
      }
    }
    return faults;
  }

  /// The least z within the cuts; not finite if there is none. Cuts that do not bind are dropped.
  [[nodiscard]] Eigen::VectorXd least_step() {
    Eigen::MatrixXd all(size_ + 1, std::ssize(cuts_));
    std::vector<Parameter> multipliers;
    for (Index k = 0; k < all.cols(); ++k) {
      all.col(k) = cuts_[k];
      multipliers.push_back({.name = concat("cut ", k), .lower = 0});
    }
    if (!all.allFinite()) {
      return Eigen::VectorXd::Constant(size_, missing);
    }
    const double scale = all.row(size_).cwiseAbs().maxCoeff();
    all.row(size_) /= scale;
    StreamingRegression dual(multipliers);
    for (Index row = 0; row <= size_; ++row) {
      dual.add(Eigen::VectorXd(all.row(row)), row == size_ ? 1 : 0);
    }
    const Eigen::VectorXd shares = dual.estimate().values();
    for (Index k = shares.size() - 1; k >= 0; --k) {
      if (shares[k] == 0) {
        cuts_.erase(cuts_.begin() + k);
      }
    }
    const Eigen::VectorXd reached = all * shares;
    return scale * reached.head(size_) / (1 - reached[size_]);
  }

  Index size_;
  Eigen::VectorXd start_;
  Eigen::MatrixXd root_;
  std::vector<Affine> conditions_;
  std::vector<Interval> bounds_;
  std::vector<Eigen::VectorXd> cuts_;
};

}  // namespace greyfit::detail::driving
