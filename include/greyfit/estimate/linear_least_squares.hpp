/// @file
/// Least squares for a LinearModel: no starting values and no local minima.
///
/// The regressor is streamed into a triangular factor and never stored. Its rank is
/// found from the singular values with the columns scaled to unit norm, and
/// combinations that the data do not determine are named, not guessed.
#pragma once

#include <vector>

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
/// log. Its memory does not grow with the rows. Its error bars are for white noise; the
/// verdict says if neighbouring residuals are correlated.
///
///     StreamingRegression line({{.name = "slope"}, {.name = "offset"}});
///     while (read(x, y)) line.add(Eigen::Vector2d(x, 1), y);
///     const Estimate fit = line.estimate();
class StreamingRegression {
 public:
  /// Bounds and fixed values are kept to. With each new row, the squared residuals of all earlier
  /// ones are multiplied by `forgetting`. So 1 - 1 / n follows parameters that drift, as friction
  /// does while a drive warms up, with a lag of n rows.
  /// @throws InvalidArgument if a parameter is malformed or has a prior, or unless
  /// 0 < `forgetting` <= 1.
  GREYFIT_LAZY explicit StreamingRegression(std::vector<Parameter> parameters,
                                            double forgetting = 1);

  /// Adds the equation row * parameters = measured, with a factor on its residual.
  /// @throws InvalidArgument if the row has the wrong length, anything is not finite, or
  /// the weight is not positive.
  GREYFIT_LAZY void add(const Eigen::Ref<const Eigen::VectorXd>& row, double measured,
                        double weight = 1);

  /// The fit to the rows so far. With forgetting, `observations` is the number of equal rows that
  /// would give as precise a mean. @throws InvalidArgument if there are none.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate() const;

 private:
  /// Triangular factors of the rows, with their residuals at the start as a last column.
  struct Factors {
    Eigen::MatrixXd weighted;
    Eigen::MatrixXd plain;    ///< Without the weights, for the rmse.
    Eigen::MatrixXd changes;  ///< Of each weighted row less the one before, for the correlation.
    Eigen::MatrixXd squared;  ///< Forgotten twice as fast, for the covariance.
  };

  /// The factors with the first `count` rows of the block in them.
  GREYFIT_LAZY [[nodiscard]] Factors folded(Index count) const;

  std::vector<Parameter> parameters_;
  std::vector<Index> free_;
  Eigen::VectorXd start_;
  double forgetting_;
  Eigen::MatrixXd block_;
  Eigen::VectorXd weights_;
  Eigen::RowVectorXd before_block_;  ///< The last weighted row that was folded.
  Factors factors_;
  Eigen::VectorXd first_row_;
  bool rows_vary_ = false;
  Index rows_ = 0;
  double count_ = 0;          ///< The sum of what is left of each row,
  double squared_count_ = 0;  ///< and of its square.
  double mean_ = 0;
  double signal_ = 0;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/linear_least_squares-inl.hpp"
#endif
