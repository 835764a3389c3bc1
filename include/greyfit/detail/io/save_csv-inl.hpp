/// @file
/// The bodies of io/save_csv.hpp.
#pragma once

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "greyfit/detail/io/atomic_file.hpp"
#include "greyfit/detail/io/escape.hpp"
#include "greyfit/io/save_csv.hpp"

namespace greyfit {

GREYFIT_LAZY void save_csv(const std::filesystem::path& path,
                           const std::vector<std::string>& headings,
                           const Eigen::MatrixXd& columns) {
  detail::require(std::ssize(headings) == columns.cols(), "there are ", headings.size(),
                  " headings for ", columns.cols(), " columns");
  detail::AtomicFile file(path);
  std::string line;
  for (Index row = -1; row < columns.rows(); ++row) {
    line.clear();
    for (Index column = 0; column < columns.cols(); ++column) {
      line += column > 0 ? "," : "";
      if (row < 0) {
        line += detail::quote_csv(headings[column]);
      } else if (!std::isnan(columns(row, column))) {
        line += detail::exact_digits(columns(row, column));
      } else if (columns.cols() == 1) {
        line += "nan";  // Readers pass over an empty line.
      }
    }
    file.write(line += '\n');
  }
  file.commit();
}

GREYFIT_LAZY void save_draws(const std::filesystem::path& path, const Posterior& posterior) {
  const Eigen::MatrixXd& draws = posterior.draws;
  detail::require(posterior.chains > 0 && draws.rows() % posterior.chains == 0, "cannot divide ",
                  draws.rows(), " draws into ", posterior.chains, " chains");
  const Index length = draws.rows() / posterior.chains;
  std::vector<std::string> headings{"chain", "draw"};
  for (const ParameterEstimate& parameter : posterior.parameters) {
    headings.push_back(with_unit(parameter.name, parameter.unit));
  }
  Eigen::MatrixXd columns(draws.rows(), draws.cols() + 2);
  columns.rightCols(draws.cols()) = draws;
  for (Index row = 0; row < draws.rows(); ++row) {
    const Index chain = row / length;
    columns(row, 0) = static_cast<double>(chain + 1);
    columns(row, 1) = static_cast<double>(row % length + 1);
  }
  save_csv(path, headings, columns);
}

}  // namespace greyfit
