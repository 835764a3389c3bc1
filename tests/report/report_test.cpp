#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/io/load_estimate.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/report/fit_report.hpp"
#include "report/svg_reader.hpp"
#include "support/program.hpp"

namespace report_test {

using namespace greyfit;

// Runs a test in a scratch folder, so that the manual's code can name its files plainly.
struct InScratchFolder {
  testing::Scratch scratch;
  std::filesystem::path before = std::filesystem::current_path();

  InScratchFolder() { std::filesystem::current_path(scratch.path("")); }
  ~InScratchFolder() { std::filesystem::current_path(before); }
};

std::vector<testing::Drawing> drawings(const std::string& html) {
  std::vector<testing::Drawing> found;
  for (std::size_t at = html.find("<figure>"); at != html.npos;
       at = html.find("<figure>", at + 1)) {
    found.emplace_back(html.substr(at, html.find("</figure>", at) + 9 - at));
  }
  return found;
}

double decay(double time, std::span<const double> p) {
  if (p[0] < 0) {
    throw EvaluationError("the decay grows");
  }
  return std::exp(-p[0] * time) * std::cos(40 * time);
}

CurveModel<decltype(&decay)> decay_model() {
  return {{{.name = "rate", .unit = "1/s", .value = 1}}, decay};
}

Experiment decay_run(double seconds) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(1000, 0, seconds)};
  run.outputs = predict(decay_model(), Eigen::VectorXd::Constant(1, 0.5), run);
  run.outputs += 0.01 * (1e4 * run.axis.array().square()).sin().matrix();
  return run;
}

TEST_CASE("A fit is reported and saved and predicts again after loading") {
  const InScratchFolder folder;
  const auto model = decay_model();
  const Experiment run = decay_run(2);
  const Problem problem{model, run};
  const Estimate fit = LeastSquares{}.estimate(problem);

  const Labels labels{.axis = "time [s]", .outputs = {"roll [rad]"}};
  fit_report(problem, fit, labels).save("roll.html");

  save_estimate("roll.json", fit);
  const Eigen::MatrixXd predicted = predict(model, load_estimate("roll.json"), run);
  save_predictions("roll.csv", run, predicted, labels);

  Plot plot{.title = "Amplitude", .x = {.label = "time [s]"}, .y = {.label = "roll [rad]"}};
  plot.points(run.axis, run.outputs.cwiseAbs(), {.label = "measured", .colour = PlotStyle::grey});
  plot.line(run.axis, predicted.cwiseAbs(), {.label = "model"});
  write_file("amplitude.svg", to_svg(plot));

  Report report = fit_report(problem, fit, labels, "Roll decay");
  report.heading("Amplitude").text("The size of the roll angle.").add(plot).save("more.html");

  CHECK(predicted == problem.predict(fit.values()));
  const std::string html = testing::read_text("roll.html");
  CHECK_THAT(html, Says("converged") && Says(format_number(fit.rmse) + " rad"));
  CHECK_THAT(html, !Says("<script") && !Says("src=") && !Says("href=") && !Says("url("));
  const auto plots = drawings(html);
  REQUIRE(plots.size() == 3);
  CHECK((plots[0].says("time [s]") && plots[0].says("roll [rad]") && plots[0].paths.size() == 2));
  CHECK((plots[1].says("residual [rad]") && plots[1].says("0.010")));
  CHECK(plots[2].says("lag [samples]"));
  CHECK(drawings(testing::read_text("more.html")).size() == 4);
  CHECK(testing::Drawing(testing::read_text("amplitude.svg")).says("Amplitude"));
}

TEST_CASE("A report has a section for each run and a close-up of a long one") {
  const Problem problem{decay_model(), {decay_run(2), decay_run(10)}};
  Posterior posterior;
  posterior.parameters = {{"rate", "1/s", 0.5, 0.01}};
  posterior.draws = Eigen::VectorXd::LinSpaced(100, 0.48, 0.52);
  posterior.chains = 2;
  const std::string html = fit_report(problem, posterior).html();
  CHECK_THAT(html, Says("Fit to experiment 2") && Says("Close-up") && Says("97.5%"));
  CHECK(drawings(html).size() == 3 + 4 + 2);
  CHECK_THROWS_WITH(fit_report(problem, posterior, {.outputs = {"a", "b"}}), Says("2 labels"));
  CHECK_THROWS_WITH(fit_report(problem, Estimate{}), Says("no parameter 'rate'"));
}

TEST_CASE("A fit that failed still gets a report") {
  const Estimate failed{.parameters = {{"rate", "1/s", -1}}};
  CHECK_THAT(fit_report(Problem{decay_model(), decay_run(2)}, failed).html(),
             Says("NOT CONVERGED") && Says("the decay grows"));
}

TEST_CASE("Complex outputs are reported as a Bode plot") {
  const CurveModel model{{{.name = "k", .value = 100}}, [](double w, std::span<const double> p) {
                           return 1.0 / std::complex<double>(p[0] - w * w, w);
                         }};
  ComplexExperiment sweep{.axis = Eigen::VectorXd::LinSpaced(50, 0, 20)};
  sweep.outputs = predict(model, Eigen::VectorXd::Constant(1, 101), sweep);
  Problem problem{model, sweep};
  problem.set_residual(Residual::log_ratio);
  const auto plots = drawings(fit_report(problem, Estimate{.parameters = {{"k", "", 100}}}).html());
  REQUIRE(plots.size() == 3);
  CHECK((plots[0].says("phase [°]") && plots[0].paths.size() == 4));
  CHECK((plots[1].says("log magnitude") && plots[1].says("phase [rad]")));
}

TEST_CASE("Names stay text in a report") {
  const std::string name = "</title><script>alert(1)</script>";
  const Estimate estimate{.method = name, .parameters = {{name, name}}, .warnings = {{name, name}}};
  Report report(name);
  report.heading(name).text(name).add(Table{{name}, {{name}}}).add(estimate, {.output_unit = name});
  CHECK_THAT(report.html(), !Says("<script") && Says("&#60;script&#62;alert(1)"));
}

}  // namespace report_test
