/// @file
/// What Sobol indices and envelopes share: a response to parameter values that may fail.
#pragma once

#include <cmath>
#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/error.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// A function from one value for each parameter to a real number, vector or matrix. It may be
/// called from several threads at once, and may throw EvaluationError.
template <typename F>
concept Response =
    std::invocable<const F&, const Eigen::VectorXd&> &&
    (std::is_arithmetic_v<std::invoke_result_t<const F&, const Eigen::VectorXd&>> ||
     std::convertible_to<std::invoke_result_t<const F&, const Eigen::VectorXd&>, Eigen::MatrixXd>);

namespace detail {

using ResponseFunction = std::function<Eigen::MatrixXd(const Eigen::VectorXd&)>;

/// The result refers to `response`.
template <Response F>
[[nodiscard]] ResponseFunction erase_response(const F& response) {
  return [&response](const Eigen::VectorXd& values) -> Eigen::MatrixXd {
    if constexpr (std::is_arithmetic_v<decltype(response(values))>) {
      return Eigen::MatrixXd::Constant(1, 1, response(values));
    } else {
      return response(values);
    }
  };
}

/// One experiment's predictions, with magnitudes in place of complex values.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd predicted_response(const Objective& objective,
                                                                     const Eigen::VectorXd& values,
                                                                     Index experiment) {
  Eigen::VectorXd flat = objective.prediction(values, experiment);
  const Measurements& data = objective.measurements(experiment);
  if (data.parts == 2) {
    flat = flat.reshaped(2, flat.size() / 2).colwise().norm().transpose().eval();
  }
  return flat.reshaped(data.samples, data.outputs);
}

/// Counts evaluations, and remembers why the first one failed.
struct ResponseTally {
  Index evaluated = 0;
  Index failed = 0;
  std::string first_failure{};
  Index rows = 0;  ///< The shape of the response, once one has succeeded.
  Index cols = 0;

  GREYFIT_LAZY [[nodiscard]] std::optional<Eigen::MatrixXd> attempt(
      const ResponseFunction& response, const Eigen::VectorXd& values) {
    ++evaluated;
    try {
      Eigen::MatrixXd result = response(values);
      require(result.size() > 0, "the response is empty");
      require<EvaluationError>(result.allFinite(), "the response is infinite or not a number");
      agree_on_shape(result.rows(), result.cols());
      return result;
    } catch (const EvaluationError& error) {
      first_failure = failed++ == 0 ? error.what() : first_failure;
      return std::nullopt;
    }
  }

  void operator+=(const ResponseTally& later) {
    first_failure = failed == 0 ? later.first_failure : first_failure;
    evaluated += later.evaluated;
    failed += later.failed;
    if (later.rows > 0) {
      agree_on_shape(later.rows, later.cols);
    }
  }

  void warn(std::vector<Warning>& warnings, std::string_view consequence) const {
    if (failed > 0) {
      warnings.push_back(
          {"failed_evaluations", concat(failed, " of ", evaluated, " evaluations failed, so ",
                                        consequence, "; the first: ", first_failure)});
    }
  }

 private:
  void agree_on_shape(Index new_rows, Index new_cols) {
    require(rows == 0 || (rows == new_rows && cols == new_cols), "the response changed from ", rows,
            " by ", cols, " values to ", new_rows, " by ", new_cols);
    rows = new_rows;
    cols = new_cols;
  }
};

auto fields(MaybeConst<ResponseTally> auto& item) {
  return std::tie(item.evaluated, item.failed, item.first_failure, item.rows, item.cols);
}

}  // namespace detail
}  // namespace greyfit
