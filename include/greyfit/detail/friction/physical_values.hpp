/// @file
/// The values nearest to an estimate that keep a mechanism's physical conditions.
///
/// Write values = estimate + W z + N y. W W' is the covariance, so |z| is the distance in sds, and
/// N holds the directions that the logs cannot see, along which a move is all but free. The
/// conditions M(values) >= 0 make a convex set, so the least |z| within it is the best fit among
/// real mechanisms, as a log-Cholesky form would give.
///
/// It is found by the barrier method (Boyd and Vandenberghe, Convex Optimization, chapter 11):
/// Newton's steps on weight |u|^2 / 2 - sum of log det (M + slack), with u = (z, y). First the
/// slack is taken away, which leads into the set, and then the weight grows.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/sampling/bounded_normal.hpp"
#include "greyfit/friction/mechanism.hpp"

namespace greyfit::detail::driving {

using SymmetricAxes = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

struct PhysicalValues {
  std::vector<std::string> faults{};  ///< Of the estimate; if there are none, nothing was moved.
  Eigen::VectorXd values{};
  double distance = 0;  ///< In sds; infinite if no values keep the conditions.
};

class PhysicalProjection {
 public:
  /// `parameters` are the mechanism's, with their bounds. `unseen` has a column for each direction
  /// that changes no force; a parameter with an infinite sd is another.
  GREYFIT_LAZY PhysicalProjection(const Mechanism& mechanism, std::span<const Parameter> parameters,
                                  const Estimate& estimate,
                                  const std::vector<Eigen::VectorXd>& unseen = {})
      : size_(std::ssize(parameters)), start_(estimate.values().head(size_)) {
    const Eigen::MatrixXd covariance = estimate.covariance.topLeftCorner(size_, size_);
    std::vector<PhysicalCondition> conditions = mechanism.conditions;
    double largest = 0;
    for (const PhysicalCondition& condition : conditions) {
      const Eigen::MatrixXd matrix = condition.matrix(start_);
      largest = std::max(largest, matrix.norm());
      if (SymmetricAxes(matrix).eigenvalues()[0] < -rounding * matrix.norm()) {
        faults_.push_back(condition.fault);
      }
    }
    if (faults_.empty()) {
      return;
    }
    std::vector<Eigen::VectorXd> free = unseen;
    for (Index k = 0; k < size_; ++k) {
      if (std::isinf(covariance(k, k))) {
        free.emplace_back(Eigen::VectorXd::Unit(size_, k));
      }
    }
    moves_.setZero(size_, size_ + std::ssize(free));
    moves_.leftCols(size_) = covariance_root(covariance.array().isFinite().select(covariance, 0.0));
    for (Index k = 0; k < std::ssize(free); ++k) {
      moves_.col(size_ + k) = far_step(conditions, free[k], largest);
    }
    add_bounds(conditions, parameters);
    for (const PhysicalCondition& condition : conditions) {
      add(condition);
    }
  }

  GREYFIT_LAZY [[nodiscard]] PhysicalValues nearest() const {
    constexpr int most_rounds = 200;       // Each takes most of the slack that it can.
    constexpr double first_weight = 1e-6;  // The logs then hardly hinder the way into the set.
    constexpr double growth = 8;
    constexpr double gap = 1e-5;  // In chi-squared, or of it if it is large.
    if (faults_.empty()) {
      return {.values = start_};
    }
    Eigen::VectorXd u = Eigen::VectorXd::Zero(moves_.cols());
    double weight = first_weight;
    double slack = 1 - 2 * least_eigenvalue(u);
    for (int round = 0; slack > rounding; ++round) {
      centre(u, weight, slack);
      const double least = least_eigenvalue(u);
      if (round == most_rounds || !(least + slack > 0)) {
        return {faults_, start_, infinity};
      }
      slack = std::max(rounding, (slack + least) / growth - least);
    }
    const auto count = static_cast<double>(blocks_.size());
    for (; count > gap * weight * std::max(1.0, u.squaredNorm()); weight *= growth) {
      centre(u, weight * growth, slack);
    }
    return {faults_, start_ + moves_ * u, u.head(size_).norm()};
  }

 private:
  /// Of a matrix's norm; a flat body has an eigenvalue of 0.
  static constexpr double rounding = 1e-13;

  /// A condition's matrix as a function of u, scaled to a size of about 1.
  struct Block {
    Eigen::MatrixXd constant;
    Eigen::MatrixXd slopes;  ///< A column, of the matrix's entries, for each entry of u.

    GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd at(const Eigen::VectorXd& u) const {
      const Eigen::VectorXd change = slopes * u;
      return constant + change.reshaped(constant.rows(), constant.cols());
    }
  };

  /// A step along an unseen direction that costs as much as one sd. It changes the conditions by
  /// far more than their size, so it is as good as free, yet keeps the values from running away.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd far_step(
      const std::vector<PhysicalCondition>& conditions, const Eigen::VectorXd& direction,
      double size) const {
    constexpr double far = 100;
    double change = 0;
    for (const PhysicalCondition& condition : conditions) {
      change += (condition.matrix(start_ + direction) - condition.matrix(start_)).norm();
    }
    return direction * (change > 0 ? far * size / change : 0);
  }

  GREYFIT_LAZY static void add_bounds(std::vector<PhysicalCondition>& conditions,
                                      std::span<const Parameter> parameters) {
    for (Index k = 0; k < std::ssize(parameters); ++k) {
      for (const double side : {1.0, -1.0}) {
        if (const double bound = side > 0 ? parameters[k].lower : parameters[k].upper;
            std::isfinite(bound)) {
          conditions.push_back({"", [=](const Eigen::VectorXd& values) -> Eigen::MatrixXd {
                                  return Eigen::MatrixXd::Constant(1, 1,
                                                                   side * (values[k] - bound));
                                }});
        }
      }
    }
  }

  GREYFIT_LAZY void add(const PhysicalCondition& condition) {
    Block block{condition.matrix(start_), {}};
    block.slopes.resize(block.constant.size(), moves_.cols());
    for (Index k = 0; k < moves_.cols(); ++k) {
      const Eigen::MatrixXd change = condition.matrix(start_ + moves_.col(k)) - block.constant;
      block.slopes.col(k) = change.reshaped();
    }
    if (const double size = block.constant.norm() + block.slopes.norm(); size > 0) {
      blocks_.push_back({block.constant / size, block.slopes / size});
    }
  }

  GREYFIT_LAZY [[nodiscard]] double least_eigenvalue(const Eigen::VectorXd& u) const {
    double least = infinity;
    for (const Block& block : blocks_) {
      least = std::min(least, SymmetricAxes(block.at(u)).eigenvalues()[0]);
    }
    return least;
  }

  /// The barrier is self-concordant, so a step damped by Newton's decrement stays within the set.
  GREYFIT_LAZY void centre(Eigen::VectorXd& u, double weight, double slack) const {
    constexpr int most_steps = 100;
    constexpr double centred = 0.01;  // A decrement.
    double decrement = infinity;
    for (int step = 0; step < most_steps && decrement > centred; ++step) {
      Eigen::MatrixXd hessian = weight * Eigen::MatrixXd::Identity(u.size(), u.size());
      Eigen::VectorXd gradient = weight * u;
      for (const Block& block : blocks_) {
        const SymmetricAxes axes(block.at(u));
        const Eigen::VectorXd scales = (axes.eigenvalues().array() + slack).rsqrt();
        const Eigen::MatrixXd root = axes.eigenvectors() * scales.asDiagonal();
        Eigen::MatrixXd scaled = block.slopes;
        for (Index k = 0; k < u.size(); ++k) {
          Eigen::Map<Eigen::MatrixXd> slope(scaled.col(k).data(), root.rows(), root.rows());
          slope = root.transpose() * Eigen::MatrixXd(slope * root);
          gradient[k] -= slope.trace();
        }
        hessian += scaled.transpose() * scaled;
      }
      const Eigen::VectorXd newton = hessian.ldlt().solve(gradient);
      decrement = std::sqrt(newton.dot(gradient));
      const Eigen::VectorXd next = u - newton / (1 + decrement);
      if (!next.allFinite() || least_eigenvalue(next) + slack <= 0) {
        return;  // Rounding has the last word.
      }
      u = next;
    }
  }

  Index size_;
  Eigen::VectorXd start_;
  std::vector<std::string> faults_;
  Eigen::MatrixXd moves_;  ///< (W, N)
  std::vector<Block> blocks_;
};

}  // namespace greyfit::detail::driving
