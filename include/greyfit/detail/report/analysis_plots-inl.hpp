/// @file
/// The bodies of report/analysis_plots.hpp.
#pragma once

#include <string>
#include <vector>

#include "greyfit/report/analysis_plots.hpp"

namespace greyfit {

GREYFIT_LAZY Plot sobol_plot(const Sensitivity& sensitivity) {
  std::vector<std::string> names;
  Eigen::MatrixXd table(std::ssize(sensitivity.indices), 6);
  for (const SobolIndex& index : sensitivity.indices) {
    table.row(std::ssize(names)) << index.first_order, index.first_order_interval.lower,
        index.first_order_interval.upper, index.total, index.total_interval.lower,
        index.total_interval.upper;
    names.push_back(index.name);
  }
  Plot plot{.title = "Sobol indices", .y = {.label = "share of the variance"}};
  plot.bars(names, table.col(0), {.label = "first order"}, table.col(1), table.col(2));
  plot.bars(names, table.col(3), {.label = "total"}, table.col(4), table.col(5));
  return plot;
}

GREYFIT_LAZY void add_envelope(Plot& plot, const Eigen::VectorXd& axis,
                               const Prediction& prediction, Index output) {
  const auto column = [&](const Eigen::MatrixXd& all) -> Eigen::VectorXd {
    detail::require(output >= 0 && output < all.cols(), "the prediction has ", all.cols(),
                    " outputs, so there is no output ", output, ", counting from 0");
    return all.col(output);
  };
  plot.band(axis, column(prediction.envelope.lower), column(prediction.envelope.upper),
            {.label = "envelope", .colour = 5});
  plot.band(axis, column(prediction.band.lower), column(prediction.band.upper),
            {.label = "central band", .colour = 0});
  plot.line(axis, column(prediction.median), {.label = "median", .colour = 0});
}

}  // namespace greyfit
