/// @file
/// Magnitude and phase of frequency responses.
///
///     BodePlot bode("Specimen 1", "receptance [m/N]");
///     bode.magnitude.band(frequency_hz, lower, upper, {.label = "envelope"});
///     bode.points(frequency_hz, measured, {.label = "measured"}).line(frequency_hz, predicted);
///     report.add(bode.figure());
#pragma once

#include <string>
#include <utility>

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
              .y = {.label = "phase [\xC2\xB0]", .step = 90},
              .height = 130} {}

  /// Adds a response as a curve. @throws InvalidArgument if the lengths differ.
  GREYFIT_LAZY BodePlot& line(const Eigen::VectorXd& frequency, const Eigen::VectorXcd& response,
                              PlotStyle style = {});

  /// Adds a response as points. @throws InvalidArgument if the lengths differ.
  GREYFIT_LAZY BodePlot& points(const Eigen::VectorXd& frequency, const Eigen::VectorXcd& response,
                                PlotStyle style = {});

  /// The magnitude above the phase, both with the magnitude's width and frequency scale.
  GREYFIT_LAZY [[nodiscard]] Figure figure() const;

 private:
  [[nodiscard]] PlotStyle last_style() const;

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd degrees(const Eigen::VectorXcd& response);

  double centre_ = missing;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/bode_plot-inl.hpp"
#endif
