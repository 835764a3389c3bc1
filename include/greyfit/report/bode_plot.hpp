/// @file
/// Magnitude and phase of frequency responses.
///
///     BodePlot bode("Specimen 1", "receptance [m/N]");
///     bode.magnitude.band(frequency_hz, lower, upper, {.label = "envelope"});
///     bode.points(frequency_hz, measured, {.label = "measured"}).line(frequency_hz, predicted);
///     report.add(bode.figure());
#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/io/labels.hpp"
#include "greyfit/report/plot.hpp"

namespace greyfit {

/// Two plots over one frequency axis. Add an envelope or a marker to either directly.
class BodePlot {
 public:
  Plot magnitude;  ///< On a log scale.
  Plot phase;      ///< In degrees, in the turn that cuts the first response least.

  /// `quantity` and `axis` are labels with their units.
  explicit BodePlot(std::string title, const std::string& quantity = "magnitude",
                    std::string axis = "frequency [Hz]")
      : magnitude{.title = std::move(title),
                  .x = {.numbers = false},
                  .y = {.label = quantity, .log = true}},
        phase{.x = {.label = std::move(axis)},
              .y = {.label = "phase [°]", .step = 90},
              .height = 130} {}

  /// Adds a response as a curve. @throws InvalidArgument if the lengths differ.
  BodePlot& line(const Eigen::VectorXd& frequency, const Eigen::VectorXcd& response,
                 PlotStyle style = {}) {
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

  /// Adds a response as points. @throws InvalidArgument if the lengths differ.
  BodePlot& points(const Eigen::VectorXd& frequency, const Eigen::VectorXcd& response,
                   PlotStyle style = {}) {
    magnitude.points(frequency, response.cwiseAbs(), std::move(style));
    phase.points(frequency, degrees(response), last_style());
    return *this;
  }

  /// The magnitude above the phase, both with the magnitude's width and frequency scale.
  [[nodiscard]] Figure figure() const {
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

 private:
  [[nodiscard]] PlotStyle last_style() const {
    PlotStyle style = magnitude.series.back().style;
    style.label.clear();
    return style;
  }

  [[nodiscard]] Eigen::VectorXd degrees(const Eigen::VectorXcd& response) {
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

  double centre_ = missing;
};

}  // namespace greyfit
