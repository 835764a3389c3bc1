/// @file
/// The bodies of report/shape_drawing.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/report/format.hpp"
#include "greyfit/report/shape_drawing.hpp"

namespace greyfit {
namespace detail {

/// One mode on a canvas, in pixels from its lower left corner.
class DrawnShape {
 public:
  static constexpr int width = 240;
  static constexpr int height = 170;
  static constexpr int columns = 3;

  GREYFIT_LAZY DrawnShape(const ModalEstimate& fit, Index mode, const Geometry& geometry)
      : geometry_(geometry),
        title_(
            concat("Mode ", mode + 1, ", ", format_number(fit.modes[mode].frequency_hz), " Hz")) {
    constexpr double swing = 30;  // Pixels for the greatest motion.
    const Index nodes = std::ssize(geometry.nodes);
    require(nodes > 0 && geometry.coordinates.rows() == nodes && geometry.coordinates.cols() == 3 &&
                std::ranges::all_of(geometry.lines,
                                    [&](const auto& line) {
                                      return std::min(line[0], line[1]) >= 0 &&
                                             std::max(line[0], line[1]) < nodes;
                                    }),
            "a geometry needs three coordinates for each node, and lines between its rows");
    const auto seen = [](const Eigen::MatrixXd& space) {
      Eigen::MatrixXd plane(space.rows(), 2);
      plane << space.col(0) + 0.45 * space.col(1), space.col(2) + 0.45 * space.col(1);
      return plane;
    };
    rest_ = seen(geometry.coordinates);
    motion_ = swing * seen(nodal_shape(fit, mode, geometry).motion);
    const Eigen::RowVectorXd low = rest_.colwise().minCoeff();
    const Eigen::RowVectorXd span = rest_.colwise().maxCoeff() - low;
    const double extent = std::max(span[0] / (width - 2 * swing), span[1] / (height - 2 * swing));
    rest_ = (rest_.rowwise() - (low + span / 2)) / (extent > 0 ? extent : 1);
    rest_.rowwise() += Eigen::RowVector2d(width, height) / 2;
  }

  [[nodiscard]] const std::string& title() const { return title_; }
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd nodes(double amplitude) const {
    return rest_ + amplitude * motion_;
  }

  /// Each line's two ends, and then a gap.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd strokes(double amplitude) const {
    const Eigen::MatrixXd at = nodes(amplitude);
    Eigen::MatrixXd all = Eigen::MatrixXd::Constant(3 * std::ssize(geometry_.lines), 2, missing);
    for (Index n = 0; n < std::ssize(geometry_.lines); ++n) {
      all.row(3 * n) = at.row(geometry_.lines[n][0]);
      all.row(3 * n + 1) = at.row(geometry_.lines[n][1]);
    }
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] std::string path(double amplitude) const {
    const Eigen::MatrixXd all = strokes(amplitude);
    std::string text;
    for (Index row = 0; row < all.rows(); ++row) {
      if (row % 3 != 2) {
        text += concat(row % 3 == 0 ? 'M' : 'L', rounded(all(row, 0), 4), ' ',
                       rounded(height - all(row, 1), 4));
      }
    }
    return text;
  }

 private:
  const Geometry& geometry_;
  std::string title_;
  Eigen::MatrixXd rest_;
  Eigen::MatrixXd motion_;
};

}  // namespace detail

GREYFIT_LAZY Figure shape_drawings(const ModalEstimate& fit, const Geometry& geometry) {
  using detail::DrawnShape;
  Figure figure{.columns = DrawnShape::columns};
  for (Index m = 0; m < std::ssize(fit.modes); ++m) {
    const DrawnShape shape(fit, m, geometry);
    Plot& plot =
        figure.plots.emplace_back(Plot{.title = shape.title(),
                                       .x = {.range = {0, DrawnShape::width}, .numbers = false},
                                       .y = {.range = {0, DrawnShape::height}, .numbers = false},
                                       .width = DrawnShape::width,
                                       .height = DrawnShape::height});
    const Eigen::MatrixXd rest = shape.strokes(0);
    const Eigen::MatrixXd moved = shape.strokes(1);
    plot.line(rest.col(0), rest.col(1), {.colour = PlotStyle::grey, .width = 1})
        .line(moved.col(0), moved.col(1), {.colour = 0})
        .points(shape.nodes(1).col(0), shape.nodes(1).col(1), {.colour = 0, .width = 4});
  }
  return figure;
}

GREYFIT_LAZY std::string shape_animation(const ModalEstimate& fit, const Geometry& geometry) {
  using detail::concat;
  using detail::DrawnShape;
  constexpr Index cell_height = DrawnShape::height + 20;
  const Index rows = (std::ssize(fit.modes) + DrawnShape::columns - 1) / DrawnShape::columns;
  std::string svg =
      concat(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")",
             DrawnShape::columns * DrawnShape::width, R"(" height=")", rows * cell_height,
             R"(" font-family="sans-serif" font-size="13"><!-- Written by greyfit -->)", '\n');
  for (Index m = 0; m < std::ssize(fit.modes); ++m) {
    const DrawnShape shape(fit, m, geometry);
    const std::string out = shape.path(1);
    svg += concat(
        R"x(<g transform="translate()x", m % DrawnShape::columns * DrawnShape::width, ' ',
        m / DrawnShape::columns * cell_height + 20, R"x()"><text x="30" y="-4">)x", shape.title(),
        R"(</text><path fill="none" stroke="#bbb" d=")", shape.path(0),
        R"("/><path fill="none" stroke="#0072b2" stroke-width="2" stroke-linecap="round" d=")", out,
        R"("><animate attributeName="d" dur="1.6s" repeatCount="indefinite" calcMode="spline" )",
        R"(keySplines=".37 0 .63 1;.37 0 .63 1" values=")", out, ';', shape.path(-1), ';', out,
        "\"/></path></g>\n");
  }
  return svg + "</svg>\n";
}

}  // namespace greyfit
