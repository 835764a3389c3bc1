/// @file
/// One run of a test as a model sees it: what went in and what came out.
#pragma once

#include <algorithm>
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

GREYFIT_LAZY void require_increasing(const Eigen::VectorXd& time, std::string_view label);

GREYFIT_LAZY void check_columns(const Eigen::VectorXd& axis, const Eigen::MatrixXd& inputs,
                                Index output_rows, Index outputs, const Eigen::MatrixXd& weights,
                                std::string_view label);

/// Refuses shapes that disagree, and gaps anywhere but in the outputs.
template <Measurable Value>
void check_experiment(const BasicExperiment<Value>& experiment, std::string_view label) {
  check_columns(experiment.axis, experiment.inputs, experiment.outputs.rows(),
                experiment.outputs.cols(), experiment.weights, label);
}

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/experiment-inl.hpp"
#endif
