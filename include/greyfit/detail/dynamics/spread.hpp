/// @file
/// The error bars of many results at once, to first order.
///
/// The results are differenced along the columns of a root of the covariance, so the variance is a
/// sum of squares, in which strongly correlated parameters cancel no digits.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/sampling/bounded_normal.hpp"

namespace greyfit::detail::dynamics {

class Spread {
 public:
  /// An empty covariance, or one without error bars, makes every sd NaN.
  GREYFIT_LAZY Spread(const Eigen::VectorXd& values, const Eigen::MatrixXd& covariance)
      : known_(covariance.size() > 0 && !covariance.diagonal().hasNaN()) {
    std::vector<Index> finite;
    for (Index k = 0; known_ && k < values.size(); ++k) {
      if (std::isinf(covariance(k, k))) {
        const double size = values[k] != 0 ? std::abs(values[k]) : 1;
        add(values, unlimited_step * size * Eigen::VectorXd::Unit(values.size(), k));
      } else if (covariance(k, k) > 0) {
        finite.push_back(k);
      }
    }
    unlimited_ = probes_.size();
    if (!finite.empty()) {
      const Eigen::MatrixXd root = covariance_root(covariance(finite, finite));
      for (Index column = 0; column < root.cols(); ++column) {
        Eigen::VectorXd change = Eigen::VectorXd::Zero(values.size());
        change(finite) = step * root.col(column);
        add(values, change);
      }
    }
  }

  /// The values at which the results are needed, in pairs on either side.
  [[nodiscard]] const std::vector<Eigen::VectorXd>& probes() const { return probes_; }

  /// @param at The results at a probe. Where it throws, as beyond a bound, one side must do.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd sd(
      const Eigen::VectorXd& centre, const std::function<Eigen::VectorXd(std::size_t)>& at) const {
    const auto change = [&](std::size_t probe) -> Eigen::ArrayXd {
      try {
        return at(probe) - centre;
      } catch (const Error&) {
        return Eigen::ArrayXd::Constant(centre.size(), missing);
      }
    };
    Eigen::VectorXd variance = Eigen::VectorXd::Constant(centre.size(), known_ ? 0 : missing);
    for (std::size_t probe = 0; probe < probes_.size(); probe += 2) {
      const Eigen::ArrayXd rise = change(probe);
      const Eigen::ArrayXd fall = -change(probe + 1);
      for (Index k = 0; k < centre.size(); ++k) {
        const double mean = (std::fmin(rise[k], fall[k]) + std::fmax(rise[k], fall[k])) / 2;
        if (probe >= unlimited_) {
          variance[k] += mean * mean / (step * step);
        } else if (std::fmax(std::abs(rise[k]), std::abs(fall[k])) > felt * std::abs(centre[k])) {
          variance[k] = infinity;
        }
      }
    }
    return variance.cwiseSqrt();
  }

 private:
  static constexpr double step = 0.05;  ///< In sds: straight, yet far above an integrator's error.
  static constexpr double unlimited_step = 1e-2;  ///< Of a value that is undetermined.
  static constexpr double felt = 1e-7;  ///< A smaller change may be an integrator's error.

  GREYFIT_LAZY void add(const Eigen::VectorXd& values, const Eigen::VectorXd& change) {
    probes_.emplace_back(values + change);
    probes_.emplace_back(values - change);
  }

  bool known_;
  std::size_t unlimited_ = 0;  ///< So many first probes move undetermined parameters.
  std::vector<Eigen::VectorXd> probes_;
};

}  // namespace greyfit::detail::dynamics
