/// @file
/// One run of a test as a model sees it: what went in and what came out.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <string>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// The type of a measured value.
template <typename T>
concept Measurable = std::same_as<T, double> || std::same_as<T, std::complex<double>>;

/// Samples are rows. An output that is NaN is missing, and is skipped with a
/// warning; a weight of zero leaves a sample out on purpose.
///
///     Experiment run{.axis = time, .inputs = force, .outputs = displacement};
template <Measurable Value>
struct BasicExperiment {
  Eigen::VectorXd axis{};     ///< Time in s, or whatever else the samples run along.
  Eigen::MatrixXd inputs{};   ///< One column for each input; may be empty.
  Matrix<Value> outputs{};    ///< One column for each output.
  Eigen::MatrixXd weights{};  ///< Factors on the residuals, shaped as `outputs`; empty means 1.
  std::string name{};         ///< For messages and reports.

  /// The number of rows.
  [[nodiscard]] Index samples() const { return axis.size(); }

  /// A copy of `count` rows from row `first`.
  /// @throws InvalidArgument if they are not all there.
  [[nodiscard]] BasicExperiment segment(Index first, Index count) const {
    detail::require(first >= 0 && count >= 0 && first + count <= samples(), "cannot take ", count,
                    " samples from sample ", first, " of an experiment with ", samples());
    const auto cut = [&]<typename Columns>(const Columns& columns) -> Columns {
      if (columns.size() == 0) {
        return {};
      }
      detail::require(columns.rows() == samples(), "the experiment has ", samples(),
                      " points on its axis but ", columns.rows(), " rows of data");
      Columns part(count, columns.cols());
      for (Index k = 0; k < columns.cols(); ++k) {
        std::copy_n(columns.data() + k * samples() + first, count, part.data() + k * count);
      }
      return part;
    };
    return {cut(axis), cut(inputs), cut(outputs), cut(weights), name};
  }

  /// A copy of the rows of an increasing axis that lie in `span`.
  [[nodiscard]] BasicExperiment segment(const Interval& span) const {
    const double* begin = axis.data();
    const Index first = std::lower_bound(begin, begin + samples(), span.lower) - begin;
    const Index end = std::upper_bound(begin, begin + samples(), span.upper) - begin;
    return segment(first, end > first ? end - first : 0);
  }
};

/// Real outputs, such as a time record.
using Experiment = BasicExperiment<double>;

/// Complex outputs, such as a frequency response.
using ComplexExperiment = BasicExperiment<std::complex<double>>;

namespace detail {

template <Measurable Value>
[[nodiscard]] std::string label_of(const BasicExperiment<Value>& experiment, Index position) {
  return experiment.name.empty() ? concat("experiment ", position + 1) : experiment.name;
}

template <int Columns>
void require_finite(const Eigen::Matrix<double, Eigen::Dynamic, Columns>& columns,
                    std::string_view label, std::string_view what) {
  for (Index at = 0; at < columns.size(); ++at) {
    if (!std::isfinite(columns.data()[at])) {
      fail(label, ": ", what, " is missing or infinite in row ", at % columns.rows() + 1,
           "; only outputs may have gaps");
    }
  }
}

inline void require_increasing(const Eigen::VectorXd& time, std::string_view label) {
  require_finite(time, label, "the time");
  for (Index row = 1; row < time.size(); ++row) {
    if (time[row] <= time[row - 1]) {
      fail(label, ": time ", time[row] < time[row - 1] ? "runs backwards" : "stands still",
           " in row ", row + 1, ", from ", time[row - 1], " to ", time[row],
           "; sort the rows, or split the record into runs");
    }
  }
}

/// Refuses shapes that disagree, and gaps anywhere but in the outputs.
template <Measurable Value>
void check_experiment(const BasicExperiment<Value>& experiment, std::string_view label) {
  const Index rows = experiment.samples();
  const auto& [axis, inputs, outputs, weights, name] = experiment;
  require(rows > 0, label, " has no samples on its axis");
  require(outputs.size() == 0 || outputs.rows() == rows, label, " has ", rows,
          " points on its axis but ", outputs.rows(), " rows of outputs");
  require(inputs.size() == 0 || inputs.rows() == rows, label, " has ", rows,
          " points on its axis but ", inputs.rows(), " rows of inputs");
  require(weights.size() == 0 || (weights.rows() == rows && weights.cols() == outputs.cols()),
          label, ": the weights must have the shape of the outputs");
  require_finite(axis, label, "the axis (time or frequency)");
  require_finite(inputs, label, "an input");
  require_finite(weights, label, "a weight");
  require(std::none_of(weights.data(), weights.data() + weights.size(),
                       [](double weight) { return weight < 0; }),
          label, ": a weight is negative");
}

}  // namespace detail
}  // namespace greyfit
