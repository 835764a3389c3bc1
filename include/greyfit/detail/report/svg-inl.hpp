/// @file
/// The bodies of report/svg.hpp.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/report/svg_series.hpp"
#include "greyfit/report/svg.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

namespace detail {

/// No font is embedded, so text is laid out by a generous mean width of its letters.
inline constexpr double letter_pixels = 7;

[[nodiscard]] inline double text_pixels(std::string_view text) {
  return letter_pixels * static_cast<double>(text_width(text));
}

/// Text that is too long for its `room` is set smaller, and at last cut short.
GREYFIT_LAZY [[nodiscard]] inline std::string svg_text(std::string_view text, Pixel at,
                                                       std::string_view anchor,
                                                       double room = infinity, int angle = 0) {
  if (text.empty()) {
    return "";
  }
  const double size = std::clamp(12 * room / text_pixels(text), 8.0, 12.0);
  std::string_view rest = text;
  for (double used = 0; !rest.empty() && used < room; used += letter_pixels * size / 12) {
    static_cast<void>(take_code_point(rest));
  }
  return "<text transform='translate(" + svg_number(at.x) + " " + svg_number(at.y) + ")" +
         (angle == 0 ? "" : "rotate(" + std::to_string(angle) + ")") + "' text-anchor='" +
         std::string(anchor) + (size < 12 ? "' font-size='" + svg_number(size) : "") + "'>" +
         escape_markup(text.substr(0, text.size() - rest.size())) +
         (rest.empty() ? "" : "\xE2\x80\xA6") + "</text>\n";
}

/// One plot with its axes, title and legend, and the margins that those need.
class PlotPanel {
 public:
  double left = 0;
  double right = 0;
  double top = 0;
  double bottom = 0;

  GREYFIT_LAZY explicit PlotPanel(const Plot& plot)
      : plot_(plot),
        canvas_(plot),
        width_(plot.width),
        height_(plot.height),
        y_ticks_(canvas_.y().ticks(std::max(height_ / 40, 4.0))) {
    choose_x_ticks();
    lay_out_legend();
    const double x_numbers = plot.x.numbers ? widest(x_ticks_) : 0;
    numbers_left_ = plot.y.numbers ? widest(y_ticks_) + 7 : 0;
    numbers_below_ = !plot.x.numbers ? 0 : slanted_ ? 16 + 0.65 * x_numbers : 18;
    left = numbers_left_ + (plot.y.label.empty() ? 4 : 24);
    if (width_ >= 600) {
      left = std::max(left, 80.0);  // Wide plots stand one below another, so align their axes.
    }
    right = 6;
    for (const PlotTick& tick : x_ticks_) {  // The outermost numbers may overhang the axes.
      const double length = plot.x.numbers ? widest({tick}) : 0;
      left = std::max(left, (slanted_ ? 0.8 : 0.5) * length - tick.place * width_);
      right = std::max(right, (slanted_ ? 0 : 0.5) * length + 4 - (1 - tick.place) * width_);
    }
    bottom = numbers_below_ + (plot.x.label.empty() ? 4 : 26);
    top = 6 + legend_height_ + (plot.title.empty() ? 0 : 22);
  }

  /// With the origin at the top left of the axes. The margins may have been widened.
  GREYFIT_LAZY [[nodiscard]] std::string draw() const {
    const std::string size =
        "width='" + svg_number(width_) + "' height='" + svg_number(height_) + "'";
    std::string svg = "<g font-weight='bold'>" +
                      svg_text(plot_.title, {0, -legend_height_ - 10}, "start", 0.9 * width_) +
                      "</g>" + legend() + axes() + "<svg " + size + ">\n";  // A nested svg clips.
    for (const PlotSeries& series : plot_.series) {
      svg += canvas_.draw(series);
    }
    return svg + "</svg><rect fill='none' stroke='#555' " + size + "/>\n";
  }

 private:
  struct LegendEntry {
    const PlotSeries* series;
    Pixel at;
  };

  static constexpr double longest_name = 200;

  [[nodiscard]] static double widest(const std::vector<PlotTick>& ticks) {
    double pixels = 0;
    for (const PlotTick& tick : ticks) {
      pixels = std::max(pixels, text_pixels(tick.text));
    }
    return std::min(pixels, longest_name);
  }

  void choose_x_ticks() {
    for (const std::string& name : plot_.categories) {
      x_ticks_.push_back({canvas_.x().place(static_cast<double>(x_ticks_.size())), name});
    }
    if (x_ticks_.empty()) {
      x_ticks_ = canvas_.x().ticks(std::max(width_ / 80, 4.5));
      if (crowded()) {
        x_ticks_ = canvas_.x().ticks(std::max(width_ / 120, 3.0));
      }
    }
    slanted_ = crowded();
  }

  [[nodiscard]] bool crowded() const {
    const double room = (widest(x_ticks_) + 4) / width_;
    return std::ranges::adjacent_find(x_ticks_, [&](const PlotTick& a, const PlotTick& b) {
             return b.place - a.place < room;
           }) != x_ticks_.end();
  }

  void lay_out_legend() {
    Pixel at{0, 0};
    for (const PlotSeries& series : plot_.series) {
      const auto same = [&](const LegendEntry& entry) {
        return entry.series->style.label == series.style.label &&
               entry.series->kind == series.kind &&
               entry.series->style.colour == series.style.colour;
      };
      if (series.style.label.empty() || std::ranges::any_of(legend_, same)) {
        continue;
      }
      const double length = 26 + text_pixels(series.style.label);
      if (at.x > 0 && at.x + length > width_) {
        at = {0, at.y + 17};
      }
      legend_.push_back({&series, at});
      legend_height_ = at.y + 17;
      at.x += length + 10;
    }
  }

  GREYFIT_LAZY [[nodiscard]] std::string legend() const {
    using Kind = PlotSeries::Kind;
    std::string svg;
    for (const auto& [series, at] : legend_) {
      const double x = at.x;
      const double y = at.y - legend_height_ + 5;
      const Kind kind = series->kind;
      if (kind == Kind::band || kind == Kind::bars || kind == Kind::steps) {
        svg += svg_area({{x, y - 5}, {x + 20, y - 5}, {x + 20, y + 5}, {x, y + 5}}, *series);
      } else if (kind == Kind::points || kind == Kind::whiskers) {
        svg += svg_line({{x + 10, y}}, {.colour = series->style.colour}, 7);
      } else {
        svg += svg_line({{x + 1, y}, {x + 19, y}},
                        {.colour = series->style.colour, .dashed = series->style.dashed}, 2.5);
      }
      svg += svg_text(series->style.label, {x + 25, y + 4}, "start", width_ - 25);
    }
    return svg;
  }

  GREYFIT_LAZY [[nodiscard]] std::string axes() const {
    Pixels grid;
    std::string svg;
    for (const auto& [place, text] : x_ticks_) {
      const double x = place * width_;
      if (plot_.categories.empty()) {
        grid.insert(grid.end(), {{x, 0}, {x, height_ + 3}, {}});
      }
      if (plot_.x.numbers) {
        svg += slanted_ ? svg_text(text, {x + 3, height_ + 14}, "end", longest_name, -40)
                        : svg_text(text, {x, height_ + 17}, "middle", longest_name);
      }
    }
    for (const auto& [place, text] : y_ticks_) {
      const double y = (1 - place) * height_;
      grid.insert(grid.end(), {{-3, y}, {width_, y}, {}});
      svg += plot_.y.numbers ? svg_text(text, {-6, y + 4}, "end") : "";
    }
    return svg_stroke(svg_path(grid), "#e4e4e4", 1) + svg +
           svg_text(plot_.x.label, {width_ / 2, height_ + bottom - 8}, "middle", width_ + 10) +
           svg_text(plot_.y.label, {15 - left, height_ / 2}, "middle", height_ + 10, -90);
  }

  const Plot& plot_;
  PlotCanvas canvas_;
  double width_;
  double height_;
  std::vector<PlotTick> y_ticks_;
  std::vector<PlotTick> x_ticks_;
  std::vector<LegendEntry> legend_;
  bool slanted_ = false;
  double legend_height_ = 0;
  double numbers_left_ = 0;
  double numbers_below_ = 0;
};

/// The margins and the size that the plots of one row or column share.
struct GridTrack {
  double before = 0;
  double size = 0;
  double after = 0;

  void widen(double lead, double length, double trail) {
    *this = {std::max(before, lead), std::max(size, length), std::max(after, trail)};
  }

  /// Where track `index` begins.
  [[nodiscard]] static double start(const std::vector<GridTrack>& tracks, Index index) {
    return std::accumulate(tracks.begin(), tracks.begin() + index, 0.0,
                           [](double sum, const GridTrack& track) {
                             return sum + track.before + track.size + track.after;
                           });
  }
};

GREYFIT_LAZY [[nodiscard]] inline std::string svg_grid(const Plot* plots, Index count,
                                                       Index columns) {
  require(columns > 0, "a figure needs at least one column, not ", columns);
  std::vector<GridTrack> across(std::min(columns, count));
  std::vector<GridTrack> down((count + columns - 1) / columns);
  std::vector<std::pair<Index, PlotPanel>> panels;
  std::string name;
  for (Index i = 0; i < count; ++i) {
    if (const Plot& plot = plots[i]; !plot.series.empty() || !plot.title.empty() || count == 1) {
      const PlotPanel& panel = panels.emplace_back(i, PlotPanel(plot)).second;
      across[i % columns].widen(panel.left, plot.width, panel.right);
      down[i / columns].widen(panel.top, plot.height, panel.bottom);
      name = name.empty() ? plot.title : name;
    }
  }
  const std::string width = svg_number(GridTrack::start(across, std::ssize(across)));
  const std::string height = svg_number(GridTrack::start(down, std::ssize(down)));
  std::string svg = "<svg xmlns='http://www.w3.org/2000/svg' width='" + width + "' height='" +
                    height + "' viewBox='0 0 " + width + " " + height +
                    "' role='img' aria-label='" + escape_markup(name.empty() ? "plot" : name) +
                    "' font-family='Helvetica,Arial,sans-serif' font-size='12' fill='#222' "
                    "stroke-linecap='round' stroke-linejoin='round'>\n"
                    "<rect width='100%' height='100%' fill='#fff'/>\n";
  for (auto& [i, panel] : panels) {
    panel.left = across[i % columns].before;
    panel.bottom = down[i / columns].after;
    const double x = GridTrack::start(across, i % columns) + panel.left;
    const double y = GridTrack::start(down, i / columns) + down[i / columns].before;
    svg += "<g transform='translate(" + svg_number(x) + " " + svg_number(y) + ")'>" + panel.draw() +
           "</g>\n";
  }
  return svg + "</svg>\n";
}

}  // namespace detail

GREYFIT_LAZY std::string to_svg(const Plot& plot) { return detail::svg_grid(&plot, 1, 1); }

GREYFIT_LAZY std::string to_svg(const Figure& figure) {
  return detail::svg_grid(figure.plots.data(), std::ssize(figure.plots), figure.columns);
}

}  // namespace greyfit
