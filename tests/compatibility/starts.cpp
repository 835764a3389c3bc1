// Fits with no starting values, repairs and curves, which came with release 0.3.
#include <fstream>
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace start_programs {

using namespace compatibility;

const std::string tank = "state x\ninput u\noutput x\n";

// Of x' = u - drain.
greyfit::Experiment measured(const std::string& drain) {
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.1, 12)};
  run.inputs = 2 * (1.1 * run.axis.array()).sin() + (2.7 * run.axis.array()).sin();
  run.outputs =
      predict(greyfit::TextModel(tank + "x' = u - " + drain), Eigen::VectorXd::Zero(1), run) +
      0.003 * greyfit::Random(1).normals(run.samples());
  return run;
}

void stored_model() {
  const greyfit::TextModel model = greyfit::read_model(saved_folder / "model_0.3.txt");
  expect(model.curves().size() == 2 && model.curves()[0].name == "drain");
  expect(model.curves()[0].unit == "mm/s" && model.curves()[0].argument_unit == "mm");
  expect(model.curves()[1].slope == 0.5 && model.time_unit() == "s");
  expect(std::ssize(model.parameters()) == 3 + 2 * greyfit::Curve::size);
  expect_close(model.with_integration({.tolerance = 1e-6}).integration().tolerance, 1e-6);

  greyfit::ModelColumns columns(model);
  columns.assign("level", "gauge");
  expect(columns.columns() == std::vector<std::string>{"pump", "gauge"});
  std::ofstream(written_folder / "tank.csv") << "time [s],pump [mm],gauge [m]\n0,1,2\n1,1,3\n";
  const greyfit::Record record = greyfit::read_record(written_folder / "tank.csv");
  const greyfit::ModelRun run = columns.read(record);
  expect_close(run.experiment.outputs(1, 0), 3000);
  expect(run.origin == 0 && run.warnings.empty() && columns.output_units()[0] == "mm");
  expect(columns.read_inputs(record).experiment.inputs.cols() == 1);
}

void repair_and_complete() {
  const greyfit::TextModel model(tank + "parameter k\nx' = u - k*x");
  greyfit::Experiment run = measured("2*x");
  run.outputs.array() += 0.3;
  const greyfit::Problem problem{model, run};
  const greyfit::Estimate fit = greyfit::SystemFit{}.estimate(problem);
  expect_close(fit["k"].value, 2, 0.02);
  expect(fit.repairs == std::vector<greyfit::Repair>{{greyfit::Repair::Kind::offset, 0}});
  expect(fit.has_warning("offset") && fit.other_solutions.size() == 0);

  const greyfit::CandidateTerm own{"x^5", [](auto x, auto) { return std::pow(x[0], 5); }};
  const greyfit::SystemFit estimator{.fit = {.search = false}, .terms = {own}, .disturbances = {}};
  greyfit::Problem lacking{model, measured("2*x - x^3")};
  lacking.start_from(fit);
  const greyfit::Suggestion first = estimator.estimate(lacking).suggestions.at(0);
  expect(first.state == "x" && !first.term.empty() && first.value < -first.sd);
  expect(complete(lacking, estimator).has_warning("added_term"));
  expect(model.with_term(0, "x^3", -1, "cubic").parameters()[1].name == "cubic");
}

void unknown_shape() {
  const greyfit::TextModel model(tank + "curve drain\nx' = u - drain(x)");
  greyfit::Problem problem{model, measured("2*x - x^3")};
  greyfit::Estimate fit = fit_curves(problem);
  const greyfit::Curve& drain = model.curves()[0];
  const greyfit::CurvePoint point = drain.at(fit, 0.5);
  expect_close(point.value, 1.125, 0.05);
  expect(point.at == 0.5 && point.sd > 0 && drain.range(fit).contains(0.5));
  expect(drain.table(fit, 5).size() == 5 && curve_table(drain, fit, 3).rows.size() == 3);
  expect_text(curve_plot(drain, fit).title, "drain");

  const greyfit::CurveShaping shaping =
      shape_curves(problem, greyfit::LeastSquares{.search = false});
  shaping.annotate(fit);
  expect(shaping.shared.empty() && shaping.warnings.empty());

  const std::array<greyfit::Curve, 1> curves{{{.name = "spring", .first = 1, .slope = 3}}};
  std::vector<double> values;
  for (const greyfit::Parameter& parameter : greyfit::with_curves({{.name = "c"}}, curves)) {
    values.push_back(parameter.value);
  }
  expect_close(curves[0](values, 2.0), 6);
}

const bool listed = enlist("starts", {stored_model, repair_and_complete, unknown_shape});

}  // namespace start_programs
