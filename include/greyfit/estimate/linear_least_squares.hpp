/// @file
/// Least squares for a LinearModel: no starting values and no local minima.
///
/// The regressor is streamed into a triangular factor and never stored. Its rank is
/// found from the singular values with the columns scaled to unit norm, and
/// combinations that the data do not determine are named, not guessed.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// Weights, bounds, priors, error bars and warnings are as for LeastSquares.
struct LinearLeastSquares {
  Loss loss{};                  ///< Squared unless a robust one is chosen.
  bool check_residuals = true;  ///< See LeastSquares.
  AnyExecutor executor{};       ///< Shares out the experiments.

  /// Fits the free parameters. @throws Error as LeastSquares does.
  template <LinearModel M>
  [[nodiscard]] Estimate estimate(const Problem<M>& problem) const {
    return detail::run_least_squares(
        problem, {.loss = loss, .check_residuals = check_residuals, .executor = executor},
        detail::free_indices(problem.parameters()), "linear least squares");
  }
};

/// Linear least squares on rows that are seen once and never kept, such as an endless
/// log. Its memory does not grow with the rows. For the same reason it cannot test the
/// residuals: its error bars are for white noise.
///
///     StreamingRegression line({{.name = "slope"}, {.name = "offset"}});
///     while (read(x, y)) line.add(Eigen::Vector2d(x, 1), y);
///     const Estimate fit = line.estimate();
class StreamingRegression {
 public:
  /// Bounds and fixed values are kept to.
  /// @throws InvalidArgument if a parameter is malformed or has a prior.
  explicit StreamingRegression(std::vector<Parameter> parameters)
      : parameters_(std::move(parameters)),
        free_(detail::free_indices(parameters_)),
        start_(detail::values_of(parameters_)),
        block_(128, std::ssize(free_) + 1),
        weighted_(block_.cols()),
        plain_(block_.cols()) {
    detail::check_parameters(parameters_);
    for (const Parameter& parameter : parameters_) {
      detail::require(parameter.prior.kind() == Prior::Kind::uniform, "'", parameter.name,
                      "' has a prior, which needs LinearLeastSquares");
    }
  }

  /// Adds the equation row * parameters = measured, with a factor on its residual.
  /// @throws InvalidArgument if the row has the wrong length, anything is not finite, or
  /// the weight is not positive.
  void add(const Eigen::Ref<const Eigen::VectorXd>& row, double measured, double weight = 1) {
    detail::require(row.size() == start_.size(), "row ", rows_ + 1, " has ", row.size(),
                    " entries for ", start_.size(), " parameters");
    detail::require(row.allFinite() && std::isfinite(measured) && weight > 0 && weight < infinity,
                    "row ", rows_ + 1, " has a missing value, or a weight that is not positive");
    const Index at = rows_++ % block_.rows();
    for (Index k = 0; k < std::ssize(free_); ++k) {
      block_(at, k) = row[free_[k]];
    }
    block_(at, std::ssize(free_)) = row.dot(start_) - measured;
    weights_[at] = weight;
    const double change = measured - mean_;
    mean_ += change / static_cast<double>(rows_);
    signal_ += weight * weight * change * (measured - mean_);
    if (at + 1 == block_.rows()) {
      fold(block_.rows(), weighted_, plain_);
    }
  }

  /// The fit to the rows so far. @throws InvalidArgument if there are none.
  [[nodiscard]] Estimate estimate() const {
    detail::require(rows_ > 0, "there is nothing to fit: no row has been added");
    detail::StreamingQr weighted = weighted_;
    detail::StreamingQr plain = plain_;
    fold(rows_ % block_.rows(), weighted, plain);
    const Eigen::VectorXd start = detail::gather(start_, free_);
    const detail::Descent best =
        detail::solve_quadratic(weighted.factor(), start, detail::bounds_of(parameters_, free_));
    const detail::Identifiability identifiability(best.model.triangle(), free_, 1e-12);
    Eigen::VectorXd step = Eigen::VectorXd::Ones(start.size() + 1);
    step.head(start.size()) = best.point - start;

    const auto count = static_cast<double>(rows_);
    const Index freedom = rows_ - identifiability.rank();
    const double sd =
        freedom > 0 ? std::sqrt(best.model.cost / static_cast<double>(freedom)) : missing;
    Estimate fit{.method = "streaming regression",
                 .rmse = plain.factor().lazyProduct(step).norm() / std::sqrt(count),
                 .noise_sd = Eigen::VectorXd::Constant(1, sd),
                 .log_likelihood = detail::gaussian_log_likelihood(best.model.cost, count, missing),
                 .observations = rows_,
                 .degrees_of_freedom = freedom};
    detail::set_status(fit, best.outcome);
    if (freedom == 0) {
      detail::warn_of_no_redundancy(fit);
    }
    identifiability.describe(fit, parameters_, detail::scatter(start_, free_, best.point),
                             sd * identifiability.root(), std::sqrt(signal_));
    return fit;
  }

 private:
  void fold(Index rows, detail::StreamingQr& weighted, detail::StreamingQr& plain) const {
    weighted.add(weights_.head(rows).asDiagonal() * block_.topRows(rows));
    plain.add(block_.topRows(rows));
  }

  std::vector<Parameter> parameters_;
  std::vector<Index> free_;
  Eigen::VectorXd start_;
  Eigen::MatrixXd block_;
  Eigen::VectorXd weights_ = Eigen::VectorXd::Ones(block_.rows());
  detail::StreamingQr weighted_;
  detail::StreamingQr plain_;  ///< Without the weights, for the RMSE.
  Index rows_ = 0;
  double mean_ = 0;
  double signal_ = 0;
};

}  // namespace greyfit
