// Text, tables, plots and reports.
#include <chrono>
#include <greyfit/greyfit.hpp>
#include <sstream>

#include "expect.hpp"

namespace reports_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

Posterior small_posterior() {
  Posterior posterior{{.parameters = {{.name = "damping", .value = 0.5, .sd = 0.1}}, .rmse = 1}};
  posterior.draws = Eigen::Vector4d(0.4, 0.6, 0.45, 0.55);
  posterior.chains = 1;
  posterior.r_hat = posterior.bulk_ess = posterior.tail_ess = VectorXd::Ones(1);
  return posterior;
}

void print() {
  expect(format_number(3.14159, 3) == "3.14");
  expect_text(format_with_sd(1.23456, 0.012), "1.235");
  const Posterior posterior = small_posterior();
  const Estimate& estimate = posterior;
  const SummaryOptions options{
      .truth = {{"damping", 0.75}}, .output_unit = "mm", .warnings = false};
  expect_text(summary(estimate, options), "mm");
  expect_text(summary(posterior, options), "0.75");
  const Table table{.header = {"method", "rmse"}, .rows = {{"joint", "2"}}};
  std::ostringstream stream;
  stream << table << estimate << posterior;
  expect(stream.str() == to_string(table) + summary(estimate) + summary(posterior));

  std::ostringstream terminal;
  ProgressBar bar(terminal, true, std::chrono::milliseconds(0));
  expect(bar.callback()(Progress{.task = "sampling", .done = 1, .total = 2}));
  expect_text(terminal.str(), "sampling");
  bar.clear();
  const ProgressBar usual(std::cerr, standard_error_is_terminal());
}

void draw() {
  const VectorXd x = time_range(1, 1, 20);
  const VectorXd low = 0.5 * x;
  const VectorXd high = 2 * x;
  const PlotAxis axis{
      .label = "load [N]", .log = false, .range = {0, 25}, .numbers = true, .step = 5};
  Plot plot{.title = "Spring", .x = axis, .y = {.log = true}, .width = 400, .height = 200};
  const PlotStyle style{.label = "limit", .colour = PlotStyle::black, .dashed = true, .width = 2};
  plot.band(x, low, high, {}).line(x, x, {}).points(x, x, {.colour = PlotStyle::grey});
  plot.error_bars(x, x, low, high, {}).horizontal_line(10, style).vertical_line(5, {});
  for (const char* part : {"<svg", "Spring", "load [N]", "limit"}) {
    expect_text(to_svg(plot), part);
  }
  Plot bars;
  bars.bars({"steel"}, x.head(1), {}, low.head(1), high.head(1));
  Plot histogram;
  histogram.histogram(x, {.label = "sizes"});
  const Labels labels{.axis = "stroke [m]", .outputs = {"pull [N]"}};
  const Figure figure{.columns = 2,
                      .plots = {bars, histogram, autocorrelation_plot(x),
                                phase_portrait(x, low, "swing", "swing rate")}};
  for (const char* part : {"steel", "sizes", "swing rate"}) {
    expect_text(to_svg(figure), part);
  }
  for (const Plot& each : {prediction_plot(x, low, high, labels), residual_plot(x, low, labels),
                           zero_crossing_plot(x, low, {Crossing{.time = 8}}, labels, 4),
                           friction_plot(x, high, [](double v) { return 2 * v; }, labels)}) {
    expect_text(to_svg(each), "stroke");
  }
  BodePlot bode("Specimen", "receptance [m/N]", "speed [rpm]");
  const Eigen::VectorXcd response = Eigen::VectorXcd::Ones(20);
  bode.points(x, response, {}).line(x, response, {});
  bode.magnitude.band(x, low, high);
  bode.phase.vertical_line(3);
  expect_text(to_svg(bode.figure()), "speed [rpm]");

  const Posterior posterior = small_posterior();
  Report report("Bench");
  report.heading("Results").text("as tested").add(Table{.rows = {{"cell"}}}).add(plot).add(figure);
  report.add(Warning{.code = "worn", .message = "the bearing is worn"});
  report.add(static_cast<const Estimate&>(posterior), {}).add(posterior, {});
  for (const char* part : {"Bench", "Results", "tested", "cell", "Spring", "bearing", "damping"}) {
    expect_text(report.html(), part);
  }
  report.save(written_folder / "report.html");
  expect(std::filesystem::file_size(written_folder / "report.html") == report.html().size());
}

const bool listed = enlist("reports", {print, draw});

}  // namespace reports_programs
