/// @file
/// The bodies of report/posterior_plots.hpp.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/report/posterior_plots.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> plotted_columns(
    const Posterior& posterior, const std::vector<std::string>& names) {
  require(posterior.draws.rows() > 0 && posterior.draws.cols() == std::ssize(posterior.parameters),
          "the posterior has no draws of its parameters to plot");
  std::vector<Index> columns;
  for (const std::string& name : names) {
    const std::vector<Index> copies = require_all(posterior.parameters, name);
    columns.insert(columns.end(), copies.begin(), copies.end());
  }
  for (Index i = 0; names.empty() && i < posterior.draws.cols(); ++i) {
    if (!posterior.parameters[i].fixed) {
      columns.push_back(i);
    }
  }
  return columns;
}

/// The range of a parameter's draws with a margin, so that several plots can share it.
GREYFIT_LAZY [[nodiscard]] inline PlotAxis draws_axis(const Posterior& posterior, Index column,
                                                      bool labelled) {
  const ParameterEstimate& parameter = posterior.parameters[column];
  const double least = posterior.draws.col(column).minCoeff();
  const double most = posterior.draws.col(column).maxCoeff();
  const double margin = 0.04 * (most - least);
  return {.label = labelled ? with_unit(parameter.name, parameter.unit) : "",
          .range = margin > 0 ? Interval{least - margin, most + margin} : Interval{},
          .numbers = labelled};
}

}  // namespace detail

GREYFIT_LAZY Figure trace_plot(const Posterior& posterior, const std::vector<std::string>& names) {
  const Index chains = std::max<Index>(posterior.chains, 1);
  const Index length = posterior.draws.rows() / chains;
  const Eigen::VectorXd draw = Eigen::VectorXd::LinSpaced(length, 1, static_cast<double>(length));
  Figure figure{.columns = 2};
  for (const Index column : detail::plotted_columns(posterior, names)) {
    const ParameterEstimate& parameter = posterior.parameters[column];
    Plot plot{.title = with_unit(parameter.name, parameter.unit),
              .x = {.label = "draw"},
              .width = 360,
              .height = 100};
    for (Index chain = 0; chain < chains; ++chain) {
      plot.line(draw, posterior.draws.col(column).segment(chain * length, length), {.width = 0.5});
    }
    figure.plots.push_back(std::move(plot));
  }
  return figure;
}

GREYFIT_LAZY Figure corner_plot(const Posterior& posterior, const std::vector<std::string>& names) {
  const std::vector<Index> columns = detail::plotted_columns(posterior, names);
  const auto count = static_cast<int>(columns.size());
  const int size = std::clamp(760 / std::max(count, 1), 110, 220);
  Figure figure{.columns = std::max(count, 1)};
  for (int row = 0; row < count; ++row) {
    for (int column = 0; column <= row; ++column) {
      Plot plot{.x = detail::draws_axis(posterior, columns[column], row + 1 == count),
                .y = {.numbers = false},
                .width = size,
                .height = size};
      if (column == row) {
        plot.y.label = row == 0 ? detail::draws_axis(posterior, columns[0], true).label : "";
        plot.histogram(posterior.draws.col(columns[column]));
      } else {
        plot.y = detail::draws_axis(posterior, columns[row], column == 0);
        plot.points(posterior.draws.col(columns[column]), posterior.draws.col(columns[row]),
                    {.width = 2});
      }
      figure.plots.push_back(std::move(plot));
    }
    figure.plots.resize(figure.plots.size() + count - 1 - row);
  }
  return figure;
}

}  // namespace greyfit
