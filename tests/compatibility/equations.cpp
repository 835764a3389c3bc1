// Models from text, which came with release 0.2.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace equation_programs {

using namespace compatibility;

void stored_model() {
  const greyfit::TextModel model =
      greyfit::read_model(saved_folder / "model_0.2.txt", {.tolerance = 1e-8});
  expect(model.states() == 3 && model.outputs() == 1 && model.parameters().size() == 8);
  expect(model.parameters()[2].log_scale && model.parameters()[4].per_experiment);
  expect(model.input_signals()[0].name == "force" && model.output_signals()[0].line == 16);
  expect(model.disturbances()[0].state == 1 && !model.starts_from_formula(1));
  expect(model.lines().size() == 18 && !model.events().empty() && !model.warnings().empty());
  expect_close(model.integration().tolerance, 1e-8);
  expect_text(model.to_cpp("Rattle", model.parameters()), "struct Rattle");

  Eigen::VectorXd values(8);
  values << 0, 0.5, 1e3, 0.01, 0, 1, 0, 0;
  expect_close(model.initial_state(values)[0], 1);
  // Half as fast after the bounce, so a quarter as high.
  const double fall = std::sqrt(2 / 9.81);
  const greyfit::Experiment run{.axis = Eigen::Vector2d(0, 1.5 * fall),
                                .inputs = Eigen::Vector2d::Zero()};
  expect_close(greyfit::predict(model, values, run)(1, 0), 0.25, 1e-4);
}

void fit_from_a_string() {
  const greyfit::TextModel model("parameter k = 1\nstate x = 1\nx' = -k*x\noutput x\nnoise x");
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.05, 2)};
  run.outputs = 3 * (-2 * run.axis.array()).exp();
  run.outputs += 0.001 * greyfit::Random(1).normals(run.samples());
  const greyfit::Problem problem{model, run};
  expect_close(greyfit::LeastSquares{}.estimate(problem)["k"].value, 2, 0.01);
  const greyfit::Estimate filtered =
      greyfit::PredictionError{.disturbances = model.disturbances()}.estimate(problem);
  expect_close(filtered["k"].value, 2, 0.01);
  expect_close(smooth_states(model, filter_values(model, filtered), run).states.mean(0, 0), 3,
               0.01);
  expect_error<greyfit::FileError>([] { return greyfit::TextModel("x' = y", {}, "bad.txt"); });
}

const bool listed = enlist("equations", {stored_model, fit_from_a_string});

}  // namespace equation_programs
