/// @file
/// The bodies of core/experiment.hpp.
#pragma once

#include <cmath>
#include <string_view>

#include "greyfit/core/experiment.hpp"

namespace greyfit::detail {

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

GREYFIT_LAZY void require_increasing(const Eigen::VectorXd& time, std::string_view label) {
  require_finite(time, label, "the time");
  for (Index row = 1; row < time.size(); ++row) {
    if (time[row] <= time[row - 1]) {
      fail(label, ": time ", time[row] < time[row - 1] ? "runs backwards" : "stands still",
           " in row ", row + 1, ", from ", time[row - 1], " to ", time[row],
           "; sort the rows, or split the record into runs");
    }
  }
}

GREYFIT_LAZY void check_columns(const Eigen::VectorXd& axis, const Eigen::MatrixXd& inputs,
                                Index output_rows, Index outputs, const Eigen::MatrixXd& weights,
                                std::string_view label) {
  const Index rows = axis.size();
  require(rows > 0, label, " has no samples on its axis");
  require(output_rows * outputs == 0 || output_rows == rows, label, " has ", rows,
          " points on its axis but ", output_rows, " rows of outputs");
  require(inputs.size() == 0 || inputs.rows() == rows, label, " has ", rows,
          " points on its axis but ", inputs.rows(), " rows of inputs");
  require(weights.size() == 0 || (weights.rows() == rows && weights.cols() == outputs), label,
          ": the weights must have the shape of the outputs");
  require_finite(axis, label, "the axis (time or frequency)");
  require_finite(inputs, label, "an input");
  require_finite(weights, label, "a weight");
  require((weights.array() >= 0).all(), label, ": a weight is negative");
}

}  // namespace greyfit::detail
