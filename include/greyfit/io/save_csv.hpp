/// @file
/// Draws, predictions and other columns as CSV.
///
/// Numbers have the digits to read back exactly, and a missing one is an empty cell. A heading
/// that a spreadsheet would take for a formula gets an apostrophe in front. Each function throws
/// FileError if it cannot write, and then leaves an earlier file whole.
#pragma once

#include <concepts>
#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/io/labels.hpp"
#include "greyfit/io/write_file.hpp"

namespace greyfit {

/// Writes a table of numbers under one row of headings.
/// @throws InvalidArgument unless there is a heading for each column.
GREYFIT_LAZY void save_csv(const std::filesystem::path& path,
                           const std::vector<std::string>& headings,
                           const Eigen::MatrixXd& columns);

/// Writes a row for each draw: `chain` and `draw`, both from 1, and each parameter.
/// @throws InvalidArgument if the draws do not match the parameters and the chains.
GREYFIT_LAZY void save_draws(const std::filesystem::path& path, const Posterior& posterior);

/// Writes the axis and, for each output, what was measured, if anything, and what is predicted.
/// A complex value takes two columns, `real` and `imag`.
/// @throws InvalidArgument if the predictions or the labels do not fit the experiment.
template <Measurable Value>
void save_predictions(const std::filesystem::path& path, const BasicExperiment<Value>& experiment,
                      const std::type_identity_t<Matrix<Value>>& predicted,
                      const Labels& labels = {}) {
  constexpr bool real = std::same_as<Value, double>;
  const bool measured = experiment.outputs.size() > 0;
  detail::check_experiment(experiment, detail::label_of(experiment, 0));
  detail::require(predicted.rows() == experiment.samples() &&
                      (!measured || predicted.cols() == experiment.outputs.cols()),
                  "the predictions must have a row for each sample and a column for each output");
  const Labels names = detail::completed(labels, predicted.cols(), "axis");
  std::vector<std::string> headings{names.axis};
  Eigen::MatrixXd columns(predicted.rows(),
                          1 + predicted.cols() * (measured ? 2 : 1) * (real ? 1 : 2));
  columns.col(0) = experiment.axis;
  const auto add = [&](const std::string& role, const Matrix<Value>& values, Index output) {
    const detail::LabelParts label(names.outputs[output]);
    columns.col(std::ssize(headings)) = values.col(output).real();
    headings.push_back(with_unit(role + label.name + (real ? "" : " real"), label.unit));
    if constexpr (!real) {
      columns.col(std::ssize(headings)) = values.col(output).imag();
      headings.push_back(with_unit(role + label.name + " imag", label.unit));
    }
  };
  for (Index output = 0; output < predicted.cols(); ++output) {
    if (measured) {
      add("measured ", experiment.outputs, output);
    }
    add("predicted ", predicted, output);
  }
  save_csv(path, headings, columns);
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/save_csv-inl.hpp"
#endif
