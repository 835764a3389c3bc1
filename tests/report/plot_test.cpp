#include <random>

#include "greyfit/report/analysis_plots.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/posterior_plots.hpp"
#include "greyfit/report/svg.hpp"
#include "report/svg_reader.hpp"
#include "support/catch.hpp"

namespace plot_test {

using namespace greyfit;
using Eigen::Vector2d;
using Eigen::Vector3d;
using Eigen::VectorXd;
using testing::Drawing;

// A pixel is a hundredth of each axis.
Plot square(Interval x, Interval y) {
  return {.x = {.range = x}, .y = {.range = y}, .width = 100, .height = 100};
}

bool passes(const std::vector<Drawing::Point>& path, double x, double y, double within = 0.11) {
  return std::ranges::any_of(path, [&](Drawing::Point at) {
    return std::abs(at.x - x) <= within && std::abs(at.y - y) <= within;
  });
}

VectorXd noise(Index count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  VectorXd values(count);
  std::generate(values.begin(), values.end(),
                [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; });
  return values;
}

TEST_CASE("Values land where the axes say") {
  Plot plot = square({0, 10}, {1, 1e4});
  plot.y.log = true;
  plot.line(Eigen::Vector4d(0, 2, 3, 10), Eigen::Vector4d(1, 1000, -5, 100));
  plot.band(Vector2d(1, 9), Vector2d(10, 0), Vector2d(100, 1000));
  const std::string svg = to_svg(plot);
  const Drawing drawing(svg);
  CHECK_THAT(svg, Says("d='M0,100h0L20,25M100,50h0'"));  // A gap at the negative value.
  CHECK((passes(drawing.paths.at(1), 10, 75) && passes(drawing.paths[1], 90, 25)));
  CHECK(passes(drawing.paths[1], 90, 105));  // Zero lies below a log axis.
  CHECK((drawing.says("10") && drawing.says("100") && drawing.says("1e4")));
}

TEST_CASE("Ticks tell close values apart") {
  CHECK(Drawing(to_svg(square({0, 1}, {2.00001e9, 2.00005e9}))).says("2.00003e9"));
  CHECK(Drawing(to_svg(square({0, 1}, {-4e-7, 4e-7}))).says("-2e-7"));
}

TEST_CASE("A million samples make a small drawing that keeps the peaks", "[slow]") {
  const Index count = 1'000'001;
  VectorXd x = VectorXd::LinSpaced(count, -1, 1);
  VectorXd y = 0.3 * noise(count, 1);
  const bool ordered = GENERATE(true, false);
  x = ordered ? x : noise(count, 2);
  for (Index i = 1; i < count; i += 7) {
    y[i] = missing;
  }
  x[250'000] = -0.5;
  y[250'000] = 0.9;
  x[750'000] = 0.5;
  y[750'000] = -0.6;
  x[500'000] = 0;
  y[500'000] = 0.5;  // Not the highest, but it stands out.
  Plot plot{.x = {.range = {-1, 1}}, .y = {.range = {-1, 1}}, .width = 800, .height = 200};
  const std::string svg =
      to_svg(plot.line(x, y).points(x, y).band(x, y.cwiseMin(0.0), y.cwiseMax(0.0)));
  CHECK(svg.size() < 400'000);
  const Drawing drawing(svg);
  REQUIRE(drawing.paths.size() == 3);
  for (const auto& path : drawing.paths) {
    CHECK((passes(path, 200, 10, 1) && passes(path, 600, 160, 1) && passes(path, 400, 50, 1)));
  }
}

TEST_CASE("Any values at all give a well-formed drawing") {
  const std::array values{0.0,    1.0,   1 + 1e-15, -3.0,    5e-324,
                          1e-300, 1e308, -1e308,    missing, infinity};
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    const auto count = static_cast<Index>(random() % 4);
    const auto any = [&] {
      VectorXd picked(count);
      std::generate(picked.begin(), picked.end(), [&] { return values[random() % values.size()]; });
      return picked;
    };
    Plot plot{.x = {.log = trial % 2 == 0}, .y = {.log = trial % 3 == 0}};
    const VectorXd x = any();
    plot.line(x, any()).points(x, x);
    if (trial % 5 == 0) {
      plot.band(x, any(), any()).error_bars(x, any(), any(), any()).histogram(any());
      plot.vertical_line(values[trial % 9]);
    }
    if (trial % 10 == 5) {
      plot.bars(std::vector<std::string>(count, "a"), any());
    }
    const std::string svg = to_svg(plot);
    CHECK_NOTHROW(Drawing(svg));
    CHECK_THAT(svg, !Says("nan") && !Says("inf"));
  }
}

TEST_CASE("Names stay text in a drawing") {
  const std::string name = "<script>'a'&\"b\"";
  Plot plot{.title = name, .x = {.label = name}, .y = {.label = name + "\x01\xB5"}};
  const Drawing drawing(to_svg(plot.bars({name}, VectorXd::Ones(1), {.label = name})));
  CHECK(std::ranges::count(drawing.texts, name) == 4);
  CHECK(drawing.says(name + " µ"));
  CHECK(std::ranges::count(drawing.elements, "script") == 0);
}

TEST_CASE("A plot that cannot be drawn is refused") {
  CHECK_THROWS_WITH(Plot{}.line(Vector2d(1, 2), Vector3d(1, 2, 3)), Says("3 values for 2"));
  CHECK_THROWS_AS(to_svg(square({1, 0}, {})), InvalidArgument);
  CHECK_THROWS_WITH(to_svg(Plot{.x = {.log = true}}.bars({"a"}, VectorXd::Ones(1))), Says("log"));
  CHECK_THROWS_AS(to_svg(Plot{.width = 0}), InvalidArgument);
  CHECK_THROWS_AS(to_svg(Figure{.columns = 0}), InvalidArgument);
}

TEST_CASE("A histogram is a density") {
  Plot plot;
  const auto& steps = plot.histogram(4 * noise(20'000, 5)).series.at(0);
  CHECK_THAT(steps.y.sum() * (steps.x[1] - steps.x[0]), WithinRel(1.0, 1e-9));
  CHECK((steps.y.array() - 0.125).abs().maxCoeff() < 0.03);
}

TEST_CASE("The autocorrelation of a first-order process decays by its coefficient") {
  VectorXd series = noise(20'000, 6);
  for (Index i = 1; i < series.size(); ++i) {
    series[i] += 0.8 * series[i - 1];
  }
  series[9] = missing;
  const Plot plot = autocorrelation_plot(series.array() + 50);
  CHECK_THAT(plot.series.at(0).upper[0], WithinRel(1.96 / std::sqrt(19'999.0)));
  CHECK_THAT(plot.series.at(1).y[0], WithinAbs(0.8, 0.02));
  CHECK_THAT(plot.series.at(1).y[2], WithinAbs(0.512, 0.04));
}

TEST_CASE("A Bode plot does not wrap the phase of a noisy receptance") {
  const Eigen::Vector3cd response({2, 0.02}, {0, -5}, {-1, 0.01});
  BodePlot bode("", "receptance [m/N]");
  const Figure figure = bode.line(Vector3d(1, 2, 3), response).figure();
  CHECK(figure.plots.at(0).series.at(0).y[1] == 5);
  const VectorXd& phase = figure.plots.at(1).series.at(0).y;
  CHECK((phase - Vector3d(0.573, -90, -180.573)).norm() < 1e-3);
  const Drawing drawing(to_svg(figure));
  CHECK((drawing.says("frequency [Hz]") && drawing.says("phase [°]") && drawing.says("-180")));
}

TEST_CASE("Traces and corner plots show the free parameters") {
  Posterior posterior;
  posterior.parameters = {{"a", "m"}, {.name = "held", .fixed = true}, {"b", "s"}};
  CHECK_THROWS_AS(trace_plot(posterior), InvalidArgument);
  posterior.draws = noise(120, 7).reshaped(40, 3);
  posterior.chains = 2;
  const Figure traces = trace_plot(posterior);
  REQUIRE(traces.plots.size() == 2);
  CHECK(traces.plots[1].series.at(1).y == posterior.draws.col(2).tail(20));
  const Figure corner = corner_plot(posterior);
  CHECK(corner.plots.at(2).series.at(0).x == posterior.draws.col(0));
  CHECK(corner.plots[2].series[0].y == posterior.draws.col(2));
  const Drawing drawing(to_svg(corner));
  CHECK((drawing.paths.size() == 3 && drawing.says("a [m]") && drawing.says("b [s]")));
  CHECK_THROWS_WITH(corner_plot(posterior, {"c"}), Says("no parameter 'c'"));
}

TEST_CASE("Sobol bars have the heights of the indices") {
  Plot plot = sobol_plot({.indices = {{"mass", 0.2, 0.6, {0.1, 0.3}, {0.5, 0.7}}}});
  plot.y.range = {0, 1};
  plot.width = plot.height = 100;
  const Drawing drawing(to_svg(plot));
  REQUIRE(drawing.paths.size() == 4);
  CHECK((passes(drawing.paths[0], 14, 80) && passes(drawing.paths[2], 86, 40)));
  CHECK((passes(drawing.paths[1], 31.25, 70) && passes(drawing.paths[1], 31.25, 90)));
  CHECK(drawing.says("mass"));
}

TEST_CASE("An envelope is drawn with the measured magnitude") {
  const Prediction prediction{.envelope = {Vector2d(1, 2), Vector2d(8, 9)},
                              .band = {Vector2d(3, 4), Vector2d(6, 7)},
                              .median = Vector2d(5, 6)};
  const ComplexExperiment run{.axis = Vector2d(1, 2),
                              .outputs = Eigen::MatrixXcd::Constant(2, 1, {3, 4})};
  const Plot plot = envelope_plot(run, prediction);
  CHECK((plot.y.log && plot.series.at(0).y == Vector2d(5, 5)));
  CHECK((plot.series.at(1).upper == Vector2d(8, 9) && plot.series.at(2).lower == Vector2d(3, 4)));
  CHECK_THROWS_WITH(envelope_plot(run, prediction, {}, 1), Says("no output 1"));
}

TEST_CASE("Friction curves and phase portraits and zero crossings hold their data") {
  const Plot friction =
      friction_plot(Vector3d(2, missing, -1), Vector3d(5, 0, -4), [](double v) { return 3 * v; });
  CHECK((friction.series.at(1).y[0] == -3 && friction.series[1].y.maxCoeff() == 6));
  CHECK(phase_portrait(Vector2d(1, 2), Vector2d(3, 4)).series.at(0).y == Vector2d(3, 4));
  const Plot crossings = zero_crossing_plot(Vector2d(0, 1), Vector2d(1, 3), {{.time = 0.5}}, {}, 2);
  CHECK((crossings.series.back().x[0] == 0.5 && crossings.series.back().y[0] == 2));
}

}  // namespace plot_test
