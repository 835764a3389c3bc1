/// @file
/// The bodies of report/bode_plot.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/report/bode_plot.hpp"

namespace greyfit {

GREYFIT_LAZY BodePlot& BodePlot::line(const Eigen::VectorXd& frequency,
                                      const Eigen::VectorXcd& response, PlotStyle style) {
  magnitude.line(frequency, response.cwiseAbs(), std::move(style));
  const Eigen::VectorXd angle = degrees(response);
  std::vector<double> xs;
  std::vector<double> ys;
  for (Index i = 0; i < angle.size(); ++i) {
    if (i > 0 && std::abs(angle[i] - angle[i - 1]) > 200) {  // It wraps: lift the pen.
      xs.push_back(frequency[i]);
      ys.push_back(missing);
    }
    xs.push_back(frequency[i]);
    ys.push_back(angle[i]);
  }
  phase.line(detail::as_vector(xs), detail::as_vector(ys), last_style());
  return *this;
}

GREYFIT_LAZY BodePlot& BodePlot::points(const Eigen::VectorXd& frequency,
                                        const Eigen::VectorXcd& response, PlotStyle style) {
  magnitude.points(frequency, response.cwiseAbs(), std::move(style));
  phase.points(frequency, degrees(response), last_style());
  return *this;
}

GREYFIT_LAZY Figure BodePlot::figure() const {
  Figure both{.plots = {magnitude, phase}};
  Interval span{infinity, -infinity};
  for (const Plot& plot : both.plots) {
    for (const detail::PlotSeries& series : plot.series) {
      for (const double at : series.x) {
        if (std::isfinite(at) && (at > 0 || !magnitude.x.log)) {
          span = {std::min(span.lower, at), std::max(span.upper, at)};
        }
      }
    }
  }
  const Interval& given = magnitude.x.range;
  span = {std::isfinite(given.lower) ? given.lower : span.lower,
          std::isfinite(given.upper) ? given.upper : span.upper};
  for (Plot& plot : both.plots) {
    plot.width = magnitude.width;
    plot.x.log = magnitude.x.log;
    plot.x.range = span.lower < span.upper ? span : given;
  }
  return both;
}

GREYFIT_INLINE PlotStyle BodePlot::last_style() const {
  PlotStyle style = magnitude.series.back().style;
  style.label.clear();
  return style;
}

GREYFIT_LAZY Eigen::VectorXd BodePlot::degrees(const Eigen::VectorXcd& response) {
  Eigen::VectorXd angle(response.size());
  for (Index i = 0; i < angle.size(); ++i) {
    angle[i] = response[i] == 0.0 ? missing : std::arg(response[i]) * 180 / std::numbers::pi;
  }
  if (std::isnan(centre_)) {
    // A receptance lies in [-180, 0] and an accelerance in [0, 180]; noise must not wrap them.
    Index fewest = angle.size() + 1;
    for (const double centre : {0.0, -90.0, 90.0}) {
      const Index near_cut = std::count_if(angle.begin(), angle.end(), [&](double value) {
        return std::abs(std::remainder(value - centre, 360.0)) > 150;
      });
      centre_ = near_cut < fewest ? centre : centre_;
      fewest = std::min(fewest, near_cut);
    }
  }
  for (double& value : angle) {
    value = centre_ + std::remainder(value - centre_, 360.0);
  }
  return angle;
}

}  // namespace greyfit
