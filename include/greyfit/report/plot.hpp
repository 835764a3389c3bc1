/// @file
/// What a plot shows. to_svg() draws it, and a Report holds it.
///
///     Plot plot{.title = "Decay", .x = {.label = "time [s]"}, .y = {.label = "roll [rad]"}};
///     plot.points(time, measured, {.label = "measured"}).line(time, fitted, {.label = "fit"});
///
/// A value that is NaN, infinite, or not positive on a log axis leaves a gap. Each function that
/// adds a series copies its data, and throws InvalidArgument if the lengths differ.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// One axis of a plot.
struct PlotAxis {
  std::string label{};  ///< The quantity with its unit, such as `time [s]`.
  bool log = false;     ///< Whether the scale is logarithmic.
  Interval range{};     ///< What is shown; an infinite end follows the data.
  bool numbers = true;  ///< Whether the ticks are numbered.
  double step = 0;      ///< The distance between ticks, if that suits the range; 0 chooses one.
};

/// How one series looks.
struct PlotStyle {
  static constexpr int black = 6;  ///< A `colour` for reference lines.
  static constexpr int grey = 7;   ///< A `colour` for measurements under a model's curve.

  std::string label{};  ///< Its entry in the legend; none if empty.
  int colour = -1;      ///< 0 to 7 in Okabe and Ito's colour-blind safe palette; -1 takes the next.
  bool dashed = false;  ///< For lines.
  double width = 0;     ///< Of a line or a point, in pixels; 0 chooses one.
};

namespace detail {

struct PlotSeries {
  enum class Kind : std::uint8_t {
    line,
    points,
    band,
    whiskers,
    bars,
    steps,
    horizontal,
    vertical
  };

  Kind kind = Kind::line;
  PlotStyle style{};
  Eigen::VectorXd x{};
  Eigen::VectorXd y{};
  Eigen::VectorXd lower{};
  Eigen::VectorXd upper{};
};

}  // namespace detail

/// Series on one pair of axes, drawn in the order in which they are added.
struct Plot {
  std::string title{};  ///< Above the plot.
  PlotAxis x{};         ///< The horizontal axis.
  PlotAxis y{};         ///< The vertical axis.
  int width = 780;      ///< Of the area within the axes, in pixels.
  int height = 240;     ///< Likewise.
  /// @cond
  std::vector<detail::PlotSeries> series{};
  std::vector<std::string> categories{};
  /// @endcond

  /// Joins the points in their order.
  Plot& line(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, PlotStyle style = {});

  /// Marks each point.
  Plot& points(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys, PlotStyle style = {});

  /// Shades between two curves.
  Plot& band(const Eigen::VectorXd& xs, const Eigen::VectorXd& lower, const Eigen::VectorXd& upper,
             PlotStyle style = {});

  /// Marks each point, with a whisker from `lower` to `upper`.
  Plot& error_bars(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
                   const Eigen::VectorXd& lower, const Eigen::VectorXd& upper,
                   PlotStyle style = {});

  /// An upright bar for each name, beside those of earlier calls with that name. `lower` and
  /// `upper` give whiskers, or are empty.
  GREYFIT_LAZY Plot& bars(const std::vector<std::string>& names, const Eigen::VectorXd& values,
                          PlotStyle style = {}, const Eigen::VectorXd& lower = {},
                          const Eigen::VectorXd& upper = {});

  /// The density of the values, so that the area is 1. On a log axis it is per decade.
  GREYFIT_LAZY Plot& histogram(const Eigen::VectorXd& values, PlotStyle style = {});

  /// A line across the whole plot at one y.
  GREYFIT_LAZY Plot& horizontal_line(double at, PlotStyle style = {});

  /// A line up the whole plot at one x.
  GREYFIT_LAZY Plot& vertical_line(double at, PlotStyle style = {});

 private:
  using Kind = detail::PlotSeries::Kind;

  [[nodiscard]] Eigen::VectorXd matching(const Eigen::VectorXd& xs,
                                         const Eigen::VectorXd& ys) const;

  Plot& add(detail::PlotSeries added);
};

/// Plots in a grid with their axes aligned, filled row by row. `Plot{}` leaves a cell blank.
struct Figure {
  int columns = 1;            ///< How many plots make a row.
  std::vector<Plot> plots{};  ///< The cells.
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/plot-inl.hpp"
#endif
