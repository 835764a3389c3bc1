/// @file
/// Draws each kind of series within the axes of a plot.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <string_view>

#include "greyfit/detail/report/plot_scale.hpp"
#include "greyfit/detail/report/thinning.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/plot.hpp"

namespace greyfit::detail {

[[nodiscard]] inline std::string svg_colour(int colour) {
  constexpr std::array<std::string_view, 8> okabe_ito{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                      "#e69f00", "#56b4e9", "#000000", "#999999"};
  return std::string(okabe_ito[static_cast<std::size_t>(colour) % okabe_ito.size()]);
}

/// To a tenth of a pixel.
[[nodiscard]] inline std::string svg_number(double pixels) {
  const std::string text = with_decimals(pixels, 1);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

/// Path data. Each stroke starts with a step of no length, which shows a lone point as a dot.
[[nodiscard]] inline std::string svg_path(const Pixels& pixels, bool joined = true) {
  std::string data;
  int along = 0;
  for (const Pixel& at : pixels) {
    if (at.drawn()) {
      data.append(along == 0 ? "M" : along == 1 ? "L" : " ").append(svg_number(at.x));
      data.append(",").append(svg_number(at.y)).append(along == 0 ? "h0" : "");
    }
    along = joined && at.drawn() ? along + 1 : 0;
  }
  return data;
}

[[nodiscard]] inline std::string svg_stroke(const std::string& path, const std::string& colour,
                                            double width, std::string_view more = "") {
  return "<path fill='none' stroke='" + colour + "' stroke-width='" + svg_number(width) + "'" +
         std::string(more) + " d='" + path + "'/>\n";
}

[[nodiscard]] inline std::string svg_line(const Pixels& pixels, const PlotStyle& style,
                                          double width = 1.5) {
  return svg_stroke(svg_path(pixels), svg_colour(style.colour),
                    style.width > 0 ? style.width : width,
                    style.dashed ? " stroke-dasharray='6 5'" : "");
}

[[nodiscard]] inline std::string svg_area(const Pixels& outline, const PlotSeries& series) {
  using Kind = PlotSeries::Kind;
  const std::string opacity = series.kind == Kind::band    ? ".25"
                              : series.kind == Kind::steps ? ".55"
                                                           : "1";
  return "<path fill='" + svg_colour(series.style.colour) + "' fill-opacity='" + opacity + "' d='" +
         svg_path(outline) + "'/>\n";
}

/// The area within a plot's axes, with the origin at its top left.
class PlotCanvas {
 public:
  GREYFIT_LAZY explicit PlotCanvas(const Plot& plot)
      : plot_(plot), size_{1.0 * plot.width, 1.0 * plot.height}, x_(plot.x), y_(plot.y) {
    require(std::min(plot.width, plot.height) >= 20 && std::max(plot.width, plot.height) <= 10'000,
            "a plot is 20 to 10000 pixels wide and high, not ", plot.width, " by ", plot.height);
    require(plot.categories.empty() || !plot.x.log, "bars cannot stand along a log axis");
    bool standing = false;
    bool marks = false;
    for (const PlotSeries& series : plot.series) {
      x_.cover(series.x);
      for (const Eigen::VectorXd* values : {&series.y, &series.lower, &series.upper}) {
        for (Index i = 0; i < values->size(); ++i) {
          if (series.x.size() == 0 || plot.x.range.contains(series.x[i])) {
            y_.cover((*values)[i]);
          }
        }
      }
      if (series.kind == Kind::bars || series.kind == Kind::steps) {
        standing = true;
        y_.cover(series.y * (plot.y.log ? 0.5 : 0));
      }
      // A curve along the axis may run from edge to edge; anything else needs room.
      const bool curve = series.kind == Kind::line || series.kind == Kind::band;
      marks = marks || (curve ? !std::is_sorted(series.x.begin(), series.x.end())
                              : series.kind != Kind::horizontal && series.kind != Kind::bars);
    }
    if (!plot.categories.empty()) {
      x_.cover(-0.5);
      x_.cover(static_cast<double>(plot.categories.size()) - 0.5);
    }
    x_.finish(marks ? 0.02 : 0);
    y_.finish(0.05, standing);
  }

  [[nodiscard]] const PlotScale& x() const { return x_; }
  [[nodiscard]] const PlotScale& y() const { return y_; }

  [[nodiscard]] std::string draw(const PlotSeries& series) const {
    const PlotStyle& style = series.style;
    switch (series.kind) {
      case Kind::line: {
        const Pixels kept = thin_line(pixels(series.x, series.y), size_);
        return svg_line(kept, style, static_cast<double>(kept.size()) > size_.x ? 1 : 1.5);
      }
      case Kind::points:
        return points(series);
      case Kind::band:
        return band(series);
      case Kind::whiskers:
        return whiskers(series, 0, svg_colour(style.colour)) + points(series);
      case Kind::bars:
        return bars(series);
      case Kind::steps:
        return steps(series);
      case Kind::horizontal:
        return svg_line({{0, down(series.y[0])}, {size_.x, down(series.y[0])}}, style, 1);
      case Kind::vertical:
        break;
    }
    return svg_line({{across(series.x[0]), 0}, {across(series.x[0]), size_.y}}, style, 1);
  }

 private:
  using Kind = PlotSeries::Kind;

  [[nodiscard]] static double limited(double place) {
    return std::isfinite(place) ? std::clamp(place, -1e3, 1e3) : missing;
  }

  [[nodiscard]] double across(double value) const { return size_.x * limited(x_.place(value)); }
  [[nodiscard]] double down(double value) const { return size_.y * (1 - limited(y_.place(value))); }

  /// For the end of an area or a whisker, which runs off the plot if it has no place on it.
  [[nodiscard]] double edge(double value) const {
    const double at = down(value);
    return std::isnan(at) && !std::isnan(value) ? (value > 0 ? -5 : size_.y + 5) : at;
  }

  [[nodiscard]] Pixels pixels(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys) const {
    Pixels all(xs.size());
    for (Index i = 0; i < xs.size(); ++i) {
      all[i] = {across(xs[i]), down(ys[i])};
    }
    return all;
  }

  [[nodiscard]] std::string points(const PlotSeries& series) const {
    const auto budget = static_cast<std::size_t>(std::clamp(size_.x * size_.y / 15, 600.0, 8000.0));
    const Pixels kept = thin_points(pixels(series.x, series.y), size_, budget);
    const double width = series.x.size() > 1000 ? 2.5 : series.x.size() > 100 ? 3.5 : 6;
    return svg_stroke(svg_path(kept, false), svg_colour(series.style.colour),
                      series.style.width > 0 ? series.style.width : width);
  }

  /// Takes the widest extent in each column of pixels, whatever the order of the points.
  [[nodiscard]] std::string band(const PlotSeries& series) const {
    struct Extent {
      Pixel top;
      Pixel bottom;
    };
    std::map<double, Extent> columns;
    for (Index i = 0; i < series.x.size(); ++i) {
      if (const double x = across(series.x[i]); std::isfinite(x)) {
        auto& [top, bottom] = columns[std::floor(std::clamp(x, -2.0, size_.x + 2))];
        const double upper = edge(series.upper[i]);
        const double lower = edge(series.lower[i]);
        const bool outside = x < -1 || x > size_.x + 1;
        if (std::isnan(upper + lower) || (outside && std::abs(x) > std::abs(top.x))) {
          continue;
        }
        top = {x, std::fmin(outside ? missing : top.y, std::min(upper, lower))};
        bottom = {x, std::fmax(outside ? missing : bottom.y, std::max(upper, lower))};
      }
    }
    columns[infinity] = {};
    Pixels outline;
    Pixels back;
    for (const auto& [column, extent] : columns) {
      if (extent.top.drawn()) {
        outline.push_back(extent.top);
        back.push_back(extent.bottom);
      } else {
        outline.insert(outline.end(), back.rbegin(), back.rend());
        outline.emplace_back();
        back.clear();
      }
    }
    return svg_area(simplified(outline), series);
  }

  [[nodiscard]] std::string whiskers(const PlotSeries& series, double shift,
                                     const std::string& colour) const {
    Pixels strokes;
    for (Index i = 0; i < series.lower.size(); ++i) {
      const double x = across(series.x[i] + shift);
      const double top = edge(series.upper[i]);
      const double bottom = edge(series.lower[i]);
      strokes.insert(strokes.end(), {{x - 3, top},
                                     {x + 3, top},
                                     {x, top},
                                     {x, bottom},
                                     {x - 3, bottom},
                                     {x + 3, bottom},
                                     {}});
    }
    return svg_stroke(svg_path(thin_line(strokes, size_)), colour, 1.2);
  }

  [[nodiscard]] std::string bars(const PlotSeries& series) const {
    double before = 0;
    double count = 0;
    for (const PlotSeries& other : plot_.series) {
      before = &other == &series ? count : before;
      count += other.kind == Kind::bars ? 1 : 0;
    }
    const double width = 0.75 / count;
    const double shift = (before + 0.5 - count / 2) * width;
    Pixels outline;
    for (Index i = 0; i < series.x.size(); ++i) {
      const double left = across(series.x[i] + shift - 0.46 * width);
      const double right = across(series.x[i] + shift + 0.46 * width);
      const double top = edge(series.y[i]);
      outline.insert(outline.end(),
                     {{left, edge(0)}, {left, top}, {right, top}, {right, edge(0)}, {}});
    }
    return svg_area(outline, series) + whiskers(series, shift, svg_colour(PlotStyle::black));
  }

  [[nodiscard]] std::string steps(const PlotSeries& series) const {
    Pixels outline{{across(series.x[0]), edge(0)}};
    for (Index i = 0; i < series.y.size(); ++i) {
      outline.push_back({across(series.x[i]), edge(series.y[i])});
      outline.push_back({across(series.x[i + 1]), edge(series.y[i])});
    }
    outline.push_back({outline.back().x, edge(0)});
    return svg_area(outline, series);
  }

  const Plot& plot_;
  Pixel size_;
  PlotScale x_;
  PlotScale y_;
};

}  // namespace greyfit::detail
