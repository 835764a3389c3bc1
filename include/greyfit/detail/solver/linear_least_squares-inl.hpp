/// @file
/// The bodies of estimate/linear_least_squares.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/estimate/linear_least_squares.hpp"

namespace greyfit {
namespace detail {

/// What a stream's sums say of its residuals, in their weighted unit.
struct StreamedResiduals {
  double squares;
  double changes;   ///< The sum of squared differences between neighbours.
  double signal;    ///< The sum of squares of the measurements about their mean.
  bool of_a_curve;  ///< The rows differ, so the model is of more than a level.
};

GREYFIT_LAZY inline void judge_stream(Estimate& fit, const StreamedResiduals& sums) {
  constexpr double exact_fit = 1e-14;    // Residuals below this share of the variance are rounding.
  constexpr double beyond_chance = 3.3;  // Sds; once in a thousand times.
  judge_status_and_parameters(fit);
  if (!(sums.squares > exact_fit * sums.signal) || !(sums.signal > 0)) {
    return;
  }
  const auto count = static_cast<double>(fit.observations);
  const double unknowns = count - static_cast<double>(fit.degrees_of_freedom);
  if (sums.of_a_curve && unknowns > 0 &&
      sums.signal - sums.squares < std::pow(fit.noise_sd[0], 2) * gain_by_chance(unknowns, count)) {
    add_finding(fit, common_finding::only_noise,
                "the fit explains no more than it would of noise alone",
                "check that the data hold the signal, or try another model");
  }
  const double correlation = 1 - sums.changes / (2 * sums.squares);  // Durbin and Watson's.
  if (std::abs(correlation) * std::sqrt(count) > beyond_chance) {
    fit.warnings.push_back(
        {"correlated_residuals",
         concat("neighbouring residuals have a correlation of ", rounded(correlation, 2),
                ", and the error bars do not allow for it; LinearLeastSquares's do")});
    const double share = std::abs(correlation) * std::sqrt(sums.squares / sums.signal);
    add_finding(fit,
                share <= tolerable_misfit ? common_finding::misfit : common_finding::large_misfit,
                concat("the model leaves a pattern of ", rounded(100 * share, 2),
                       "% of the signal unexplained"),
                "look for a missing term, or forget faster if the parameters drift");
  }
}

}  // namespace detail

GREYFIT_LAZY StreamingRegression::StreamingRegression(std::vector<Parameter> parameters,
                                                      double forgetting)
    : parameters_(std::move(parameters)),
      free_(detail::free_indices(parameters_)),
      start_(detail::values_of(parameters_)),
      forgetting_(forgetting) {
  constexpr Index block_rows = 128;  // They stay in the cache while they are folded.
  detail::check_parameters(parameters_);
  detail::require(forgetting > 0 && forgetting <= 1,
                  "the forgetting factor must be above 0 and at most 1, not ", forgetting);
  for (const Parameter& parameter : parameters_) {
    detail::require(parameter.prior.kind() == Prior::Kind::uniform, "'", parameter.name,
                    "' has a prior, which needs LinearLeastSquares");
  }
  const Index columns = std::ssize(free_) + 1;
  block_.setZero(block_rows, columns);
  weights_.setOnes(block_rows);
  before_block_.setZero(columns);
  const Eigen::MatrixXd empty = Eigen::MatrixXd::Zero(columns, columns);
  factors_ = {empty, empty, empty, empty};
}

GREYFIT_LAZY void StreamingRegression::add(const Eigen::Ref<const Eigen::VectorXd>& row,
                                           double measured, double weight) {
  detail::require(row.size() == start_.size(), "row ", rows_ + 1, " has ", row.size(),
                  " entries for ", start_.size(), " parameters");
  detail::require(row.allFinite() && std::isfinite(measured) && weight > 0 && weight < infinity,
                  "row ", rows_ + 1, " has a missing value, or a weight that is not positive");
  if (rows_ == 0) {
    first_row_ = row;
  }
  rows_vary_ = rows_vary_ || row != first_row_;
  const Index at = rows_++ % block_.rows();
  for (Index k = 0; k < std::ssize(free_); ++k) {
    block_(at, k) = row[free_[k]];
  }
  block_(at, std::ssize(free_)) = row.dot(start_) - measured;
  weights_[at] = weight;
  count_ = forgetting_ * count_ + 1;
  squared_count_ = forgetting_ * forgetting_ * squared_count_ + 1;
  const double change = measured - mean_;
  mean_ += change / count_;
  signal_ = forgetting_ * signal_ + weight * weight * change * (measured - mean_);
  if (at + 1 == block_.rows()) {
    factors_ = folded(block_.rows());
    before_block_ = weight * block_.row(at);
  }
}

GREYFIT_LAZY StreamingRegression::Factors StreamingRegression::folded(Index count) const {
  const auto joined = [&](const Eigen::MatrixXd& factor, const Eigen::MatrixXd& rows,
                          double decay) {
    Eigen::MatrixXd all(count + factor.rows(), factor.cols());
    double left = 1;
    for (Index row = count - 1; row >= 0; --row, left *= decay) {
      all.row(row) = left * rows.row(row);
    }
    all.bottomRows(factor.rows()) = left * factor;
    return detail::triangular_factor(all);
  };
  const Eigen::MatrixXd weighted = weights_.asDiagonal() * block_;
  Eigen::MatrixXd changes = weighted;
  changes.bottomRows(block_.rows() - 1) -= weighted.topRows(block_.rows() - 1);
  if (rows_ > count) {
    changes.row(0) -= before_block_;
  } else {
    changes.row(0).setZero();
  }
  const double decay = std::sqrt(forgetting_);
  Factors next{.weighted = joined(factors_.weighted, weighted, decay),
               .plain = joined(factors_.plain, block_, decay),
               .changes = joined(factors_.changes, changes, decay),
               .squared = {}};
  next.squared = forgetting_ < 1 ? joined(factors_.squared, weighted, forgetting_) : next.weighted;
  return next;
}

/// With L what is left of each row, the covariance is s^2 (X'LX)^-1 X'LLX (X'LX)^-1.
GREYFIT_LAZY Estimate StreamingRegression::estimate() const {
  constexpr double rank_tolerance = 1e-12;  // The rows are exact, so only rounding is below it.
  detail::require(rows_ > 0, "there is nothing to fit: no row has been added");
  const Factors factors = folded(rows_ % block_.rows());
  const Eigen::VectorXd start = detail::gather(start_, free_);
  const Index size = start.size();
  const detail::Descent best =
      detail::solve_quadratic({factors.weighted}, start, detail::bounds_of(parameters_, free_));
  const detail::Identifiability identifiability(best.model.factor, free_, rank_tolerance);
  Eigen::VectorXd step = Eigen::VectorXd::Ones(size + 1);
  step.head(size) = best.point - start;

  const Eigen::MatrixXd& unit = identifiability.root().full;
  const Eigen::MatrixXd leverage = detail::product(factors.squared.topLeftCorner(size, size), unit);
  const double worth = count_ / squared_count_;  // Of a whole row, in observations.
  const Index observations = std::lround(worth * count_);
  const Index freedom = std::max<Index>(0, observations - identifiability.rank());
  const double cost = best.model.cost;
  const double sd = freedom > 0 ? std::sqrt(cost / (count_ - leverage.squaredNorm())) : missing;
  Estimate fit{.method = "streaming regression",
               .rmse = (factors.plain * step).norm() / std::sqrt(count_),
               .noise_sd = Eigen::VectorXd::Constant(1, sd),
               .log_likelihood = detail::gaussian_log_likelihood(cost, count_, missing),
               .observations = observations,
               .degrees_of_freedom = freedom};
  detail::set_status(fit, best.outcome);
  if (freedom == 0) {
    detail::warn_of_no_redundancy(fit);
  }
  identifiability.describe(fit, parameters_, detail::scatter(start_, free_, best.point),
                           detail::Covariance({detail::product(unit, leverage.transpose())}, sd),
                           std::sqrt(signal_));
  detail::judge_stream(fit, {worth * cost, worth * (factors.changes * step).squaredNorm(),
                             worth * signal_, rows_vary_});
  return fit;
}

}  // namespace greyfit
