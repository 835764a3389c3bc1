/// @file
/// The bodies of analysis/envelope.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/core/batch.hpp"

namespace greyfit {

GREYFIT_LAZY double Band::area(const Eigen::VectorXd& axis) const {
  detail::require(axis.size() == lower.rows(), "the band has ", lower.rows(),
                  " rows, but the axis has ", axis.size(), " points");
  const Eigen::VectorXd width = (upper - lower).rowwise().sum();
  double sum = 0;
  for (Index row = 1; row < axis.size(); ++row) {
    sum += 0.5 * (width[row - 1] + width[row]) * std::abs(axis[row] - axis[row - 1]);
  }
  return sum;
}

GREYFIT_LAZY double Band::coverage(const Eigen::MatrixXd& measured) const {
  detail::require(measured.rows() == lower.rows() && measured.cols() == lower.cols(),
                  "the band is ", lower.rows(), " by ", lower.cols(), ", but the values are ",
                  measured.rows(), " by ", measured.cols());
  const auto values = measured.array();
  const Index inside = (lower.array() <= values && values <= upper.array()).count();
  return static_cast<double>(inside) / static_cast<double>((!values.isNaN()).count());
}

namespace detail {

struct ResponseBlock {
  std::vector<Index> draws{};   ///< The rows that succeeded.
  Eigen::MatrixXd responses{};  ///< A row for each of them, and maybe rows to spare.
  ResponseTally tally{};
  bool cancelled = false;
};

auto fields(MaybeConst<ResponseBlock> auto& item) {
  return std::tie(item.draws, item.responses, item.tally, item.cancelled);
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<ResponseBlock> evaluate_draws(
    const MonteCarlo& options, const Eigen::MatrixXd& draws, const ResponseFunction& response) {
  constexpr Index length = 16;
  Monitor monitor(options.progress, "Monte Carlo", draws.rows());
  return parallel_map(options.executor, (draws.rows() + length - 1) / length, [&](Index position) {
    ResponseBlock block;
    const Index end = std::min(draws.rows(), (position + 1) * length);
    for (Index row = position * length; row < end && !monitor.cancelled(); ++row) {
      if (const auto result = block.tally.attempt(response, draws.row(row))) {
        if (block.draws.empty()) {
          block.responses.setZero(length, result->size());
        }
        block.responses.row(std::ssize(block.draws)) = result->reshaped();
        block.draws.push_back(row);
      }
      monitor.advance();
    }
    block.cancelled = monitor.cancelled();
    return block;
  });
}

/// As sorted_quantile, in linear time; it reorders the values.
GREYFIT_LAZY [[nodiscard]] inline double select_quantile(Eigen::VectorXd& values,
                                                         double probability) {
  const auto below =
      values.begin() + static_cast<Index>(probability * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 != values.end()) {
    std::iter_swap(below + 1, std::min_element(below + 1, values.end()));
  }
  return sorted_quantile(values, probability);
}

/// For each draw, whether every parameter lies between its quantiles `tail` and 1 - `tail`.
GREYFIT_LAZY [[nodiscard]] inline std::vector<bool> central_draws(const Eigen::MatrixXd& draws,
                                                                  double tail) {
  std::vector<bool> central(draws.rows(), true);
  for (Index column = 0; column < draws.cols(); ++column) {
    Eigen::VectorXd values = draws.col(column);
    const Interval range{select_quantile(values, tail), select_quantile(values, 1 - tail)};
    for (Index row = 0; row < draws.rows(); ++row) {
      central[row] = central[row] && range.contains(draws(row, column));
    }
  }
  return central;
}

GREYFIT_LAZY inline void set_limits(Prediction& prediction,
                                    const std::vector<ResponseBlock>& blocks,
                                    const std::vector<bool>& central, double tail) {
  Eigen::VectorXd values(prediction.evaluated - prediction.failed);
  Index inside = 0;
  for (Index at = 0; at < prediction.median.size(); ++at) {
    Interval extremes{infinity, -infinity};
    Index next = 0;
    inside = 0;
    for (const ResponseBlock& block : blocks) {
      for (Index row = 0; row < std::ssize(block.draws); ++row) {
        const double value = values[next++] = block.responses(row, at);
        if (central[block.draws[row]]) {
          extremes = {std::min(extremes.lower, value), std::max(extremes.upper, value)};
          ++inside;
        }
      }
    }
    prediction.envelope.lower(at) = inside > 0 ? extremes.lower : missing;
    prediction.envelope.upper(at) = inside > 0 ? extremes.upper : missing;
    prediction.band.lower(at) = select_quantile(values, tail);
    prediction.median(at) = select_quantile(values, 0.5);
    prediction.band.upper(at) = select_quantile(values, 1 - tail);
  }
  constexpr Index enough = 100;  // The extremes of fewer draws leave out over 2% of the rest.
  if (inside < enough) {
    prediction.warnings.push_back(
        {"few_draws", concat("only ", inside,
                             " draws lie inside every parameter's central range, "
                             "so the envelope is too narrow; use more draws")});
  }
}

GREYFIT_LAZY Prediction propagate_draws(const MonteCarlo& options, const Eigen::MatrixXd& draws,
                                        const ResponseFunction& response) {
  require(options.probability > 0 && options.probability <= 1,
          "the probability of a band lies in (0, 1], not at ", options.probability);
  require(draws.rows() > 0, "there are no draws to propagate");
  require(draws.allFinite(), "a draw of the parameters is infinite or not a number");
  const std::vector<ResponseBlock> blocks = evaluate_draws(options, draws, response);
  Prediction prediction;
  ResponseTally tally;
  for (const ResponseBlock& block : blocks) {
    tally += block.tally;
    prediction.status = block.cancelled ? Status::cancelled : prediction.status;
  }
  require<EvaluationError>(tally.failed < draws.rows(),
                           "the response failed at every draw; the first: ", tally.first_failure);
  prediction.evaluated = tally.evaluated;
  prediction.failed = tally.failed;
  tally.warn(prediction.warnings, "the limits describe only the draws at which the model works");
  prediction.median.setZero(tally.rows, tally.cols);
  prediction.envelope = prediction.band = {prediction.median, prediction.median};
  const double tail = 0.5 * (1 - options.probability);
  set_limits(prediction, blocks, central_draws(draws, tail), tail);
  return prediction;
}

}  // namespace detail

GREYFIT_LAZY Prediction MonteCarlo::propagate(const Objective& problem,
                                              const Eigen::MatrixXd& draws,
                                              Index experiment) const {
  return detail::propagate_draws(*this, draws, [&](const Eigen::VectorXd& values) {
    return detail::predicted_response(problem, values, experiment);
  });
}

}  // namespace greyfit
