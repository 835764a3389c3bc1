/// @file
/// A fitted curve as a plot and as a table.
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/curve.hpp"
#include "greyfit/io/labels.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/plot.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// The curve over the arguments that the data reached, with its pointwise 95% band.
/// @throws InvalidArgument if the estimate lacks the curve.
GREYFIT_LAZY [[nodiscard]] inline Plot curve_plot(const Curve& curve, const Estimate& estimate) {
  constexpr Index points = 201;
  constexpr double sds = 1.96;
  Eigen::VectorXd x(points);
  Eigen::VectorXd value(points);
  Eigen::VectorXd margin(points);
  for (Index k = 0; const CurvePoint& point : curve.table(estimate, points)) {
    x[k] = point.at;
    value[k] = point.value;
    margin[k++] = sds * point.sd;
  }
  Plot plot{.title = "Shape of " + curve.name,
            .x = {.label = with_unit("argument", curve.argument_unit)},
            .y = {.label = with_unit(curve.name, curve.unit)}};
  plot.band(x, value - margin, value + margin, {.label = "95% band", .colour = 0});
  plot.line(x, value, {.label = "estimate", .colour = 0});
  return plot;
}

/// Its values and their error bars at evenly spaced arguments.
/// @throws InvalidArgument as Curve::table() does.
GREYFIT_LAZY [[nodiscard]] inline Table curve_table(const Curve& curve, const Estimate& estimate,
                                                    Index points = 11) {
  Table table{.header = {with_unit("argument", curve.argument_unit),
                         with_unit(curve.name, curve.unit), "sd"}};
  for (const CurvePoint& point : curve.table(estimate, points)) {
    table.rows.push_back(
        {format_number(point.at), format_number(point.value), format_number(point.sd, 2)});
  }
  return table;
}

}  // namespace greyfit
