/// @file
/// A covariance that admits what the data do not determine.
///
/// A parameter is called unidentifiable in any of these cases:
///
/// 1. It has a part in a combination that changes no prediction. Its sd is infinite.
/// 2. It is confounded: its sd is ten times what it would be with the others known,
///    and over half its value, and a change of one sd in it alone would move
///    the prediction by over 5% of the signal.
/// 3. It is one of a pair, correlated beyond 0.999, whose sum is well measured while
///    neither member can be told from zero.
/// 4. Its sd is wider than its bounds, or a million times its value.
///
/// None of them holds for a parameter that is well measured to be near zero.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail {

inline void append_name(std::string& list, const std::string& name) {
  list += (list.empty() ? "'" : ", '") + name + "'";
}

/// Reduces directions, given as columns, so that each has as few parameters as it can.
/// Parts below `leak` of the largest are dropped.
[[nodiscard]] inline Eigen::MatrixXd disentangle(Eigen::MatrixXd directions, double leak) {
  const Index size = directions.rows();
  const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  for (Index k = 0; k < directions.cols(); ++k) {
    double* own = column_data(directions, k);
    const Index pivot = std::max_element(own, own + size, smaller) - own;
    std::transform(own, own + size, own, [largest = own[pivot]](double x) { return x / largest; });
    for (Index other = 0; other < directions.cols(); ++other) {
      if (other != k) {
        add_scaled(column_data(directions, other), -directions(pivot, other), own, size);
      }
    }
  }
  std::replace_if(
      directions.data(), directions.data() + directions.size(),
      [&](double x) { return smaller(x, leak); }, 0.0);
  return directions;
}

class Identifiability {
 public:
  /// `triangle` is R for the parameters at `free`.
  Identifiability(const Eigen::MatrixXd& triangle, std::vector<Index> free, double rank_tolerance)
      : free_(std::move(free)),
        norms_(norms_of_columns(triangle)),
        svd_(triangle, norms_, rank_tolerance),
        // Rounding leaks about this much of a null direction into the other parameters.
        null_space_(disentangle(svd_.null_space(), 0.1 * std::sqrt(rank_tolerance))),
        lost_(norms_of_rows(null_space_)) {}

  [[nodiscard]] Index rank() const { return svd_.rank(); }

  /// W, where W W' is the covariance of the free parameters under unit white noise.
  [[nodiscard]] Eigen::MatrixXd root() const { return svd_.inverse_root(); }

  /// Sets the estimate's parameters, covariance and warnings. `root` times its transpose is
  /// the covariance of the free parameters; `signal` is the norm of the measured signal in
  /// the units of R, or 0 if there is none.
  void describe(Estimate& estimate, std::span<const Parameter> parameters,
                const Eigen::VectorXd& values, const Eigen::MatrixXd& root, double signal) const {
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(values.size(), values.size());
    const Eigen::MatrixXd of_free = matrix_product(root, transposed(root));
    double largest_term = 0;
    for (Index i = 0; i < norms_.size(); ++i) {
      for (Index j = 0; j < norms_.size(); ++j) {
        const bool known = determined(i) && determined(j);
        covariance(free_[i], free_[j]) = known ? of_free(i, j) : (i == j ? infinity : 0.0);
      }
      largest_term = std::max(largest_term, norms_[i] * std::abs(values[free_[i]]));
    }
    set_parameters(estimate, parameters, values, covariance);
    warn_of_rank(estimate);
    warn_of_confounding(estimate, parameters, signal > 0 ? signal : largest_term);
    warn_of_bounds(estimate);
  }

 private:
  [[nodiscard]] bool determined(Index k) const { return lost_[k] == 0; }

  void warn_of_rank(Estimate& estimate) const {
    for (Index direction = 0; direction < null_space_.cols(); ++direction) {
      std::string names;
      std::string proportions;
      double unit = 0;
      for (Index k = 0; k < norms_.size(); ++k) {
        if (null_space_(k, direction) != 0) {
          const double change = null_space_(k, direction) / (norms_[k] > 0 ? norms_[k] : 1);
          unit = unit == 0 ? change : unit;
          append_name(names, estimate.parameters[free_[k]].name);
          proportions += concat(proportions.empty() ? "" : " : ", rounded(change / unit, 4));
        }
      }
      estimate.warnings.push_back(
          {"unidentifiable",
           proportions == "1"
               ? concat(names, " has no effect on these data; fix it, or excite it")
               : concat("the data cannot separate ", names, ": changing them in the proportion ",
                        proportions, " changes no prediction; fix one of them")});
    }
  }

  [[nodiscard]] bool splits_a_sum(const Estimate& estimate, Index k) const {
    const ParameterEstimate& first = estimate.parameters[free_[k]];
    for (const Index other : free_) {
      const ParameterEstimate& second = estimate.parameters[other];
      const double correlation = estimate.covariance(free_[k], other) / (first.sd * second.sd);
      const double a = first.value / first.sd;
      const double b = second.value / second.sd;
      if (other != free_[k] && std::abs(correlation) > 0.999 && std::abs(a) < 2 &&
          std::abs(b) < 2 &&
          a * a - 2 * correlation * a * b + b * b > 100 * (1 - correlation * correlation)) {
        return true;
      }
    }
    return false;
  }

  void warn_of_confounding(Estimate& estimate, std::span<const Parameter> parameters,
                           double signal) const {
    const Eigen::VectorXd inflation = norms_of_rows(root()).cwiseProduct(norms_);
    std::string names;
    for (Index k = 0; k < norms_.size(); ++k) {
      const Parameter& parameter = parameters[free_[k]];
      const double sd = estimate.parameters[free_[k]].sd;
      const double size = std::abs(estimate.parameters[free_[k]].value);
      const bool confounded = inflation[k] > 10 && sd > size / 2 && sd * norms_[k] > 0.05 * signal;
      const bool unseen = sd > parameter.upper - parameter.lower || (size > 0 && sd > 1e6 * size);
      if (determined(k) && (confounded || unseen || splits_a_sum(estimate, k))) {
        append_name(names, parameter.name);
      }
    }
    if (!names.empty()) {
      estimate.warnings.push_back(
          {"unidentifiable",
           concat("the data barely determine ", names,
                  ": other values fit almost as well; fix what you know, or add a run that "
                  "excites the system differently")});
    }
  }

  static void warn_of_bounds(Estimate& estimate) {
    for (const ParameterEstimate& parameter : estimate.parameters) {
      if (parameter.at_bound) {
        estimate.warnings.push_back(
            {"at_bound", concat("'", parameter.name, "' ended on its bound ", parameter.value,
                                "; its error bar holds on one side only")});
      }
    }
  }

  std::vector<Index> free_;
  Eigen::VectorXd norms_;
  ScaledSvd svd_;
  Eigen::MatrixXd null_space_;
  Eigen::VectorXd lost_;  ///< Each parameter's part in the null space.
};

}  // namespace greyfit::detail
