#include "equations/emitted.hpp"
#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/program.hpp"

namespace emitted_cpp_test {

using namespace emitted;
using greyfit::Estimate;
using greyfit::Experiment;
using greyfit::Index;
using greyfit::Objective;
using greyfit::OdeModel;
using greyfit::Problem;
using greyfit::TextModel;
using greyfit::time_range;

TextModel example(const std::string& name) {
  return greyfit::read_model(testing::source_path(
      (name == "awkward" ? "tests/equations/" : "examples/fit/models/") + name + ".txt"));
}

/// A run with 1% noise, from parameters that are 3% below the model's starts.
Experiment simulated(const TextModel& model, const Eigen::VectorXd& time,
                     double (*input)(double) = nullptr) {
  Experiment run{.axis = time};
  if (input != nullptr) {
    run.inputs = time.unaryExpr(input);
  }
  Eigen::VectorXd truth(model.parameters().size());
  std::ranges::transform(model.parameters(), truth.begin(), [](const greyfit::Parameter& unknown) {
    return unknown.value * (unknown.per_experiment ? 1 : 0.97);
  });
  run.outputs = predict(model, truth, run);
  greyfit::Random random(1);
  for (auto output : run.outputs.colwise()) {
    const double spread = std::sqrt((output.array() - output.mean()).square().mean());
    output += 0.01 * spread * random.normals(run.samples());
  }
  return run;
}

void check_alike(const Estimate& from_text, const Estimate& compiled) {
  CHECK(from_text.status == greyfit::Status::converged);
  REQUIRE(from_text.parameters.size() == compiled.parameters.size());
  for (const greyfit::ParameterEstimate& found : from_text.parameters) {
    CAPTURE(found.name, found.value, found.sd);
    CHECK(compiled[found.name].unit == found.unit);
    CHECK(std::abs(compiled[found.name].value - found.value) <= 0.1 * found.sd);
  }
}

template <greyfit::OdeSystem System>
void check_fits(const std::string& name, const Eigen::VectorXd& time,
                double (*input)(double) = nullptr) {
  CAPTURE(name);
  const TextModel model = example(name);
  const Experiment run = simulated(model, time, input);
  check_alike(greyfit::LeastSquares{}.estimate(Problem{model, run}),
              greyfit::LeastSquares{}.estimate(Problem{OdeModel{System{}}, run}));
}

TEST_CASE("The stored C++ is what each model file gives") {
  const auto [file, name] =
      GENERATE(table<std::string, std::string>({{"awkward", "Awkward"},
                                                {"boehm", "Boehm"},
                                                {"bouc_wen", "BoucWen"},
                                                {"bouncing_ball", "BouncingBall"},
                                                {"double_pendulum", "DoublePendulum"},
                                                {"lugre", "Lugre"},
                                                {"pendulum", "Pendulum"},
                                                {"tanks", "Tanks"}}));
  CHECK(example(file).to_cpp(name) ==
        testing::read_text(testing::source_path("tests/equations/emitted/" + file + ".inc")));
}

TEST_CASE("Emitted C++ gives each example's estimate to a tenth of an sd", "[slow]") {
  check_fits<Pendulum>("pendulum", time_range(0, 0.02, 10));
  check_fits<Tanks>("tanks", time_range(0, 4, 2000),
                    [](double t) { return 3 + 2 * std::sin(t / 90) + std::sin(t / 23); });
  check_fits<BoucWen>("bouc_wen", time_range(0, 0.001, 0.6),
                      [](double t) { return 60 * std::sin(100 * t + 150 * t * t); });
  check_fits<Lugre>("lugre", time_range(0, 0.02, 8),
                    [](double t) { return (1.6 + 0.2 * t) * std::sin(3 * t); });
  check_fits<BouncingBall>("bouncing_ball", time_range(0, 0.01, 4));
  check_fits<Boehm>("boehm", time_range(0, 2.5, 240));

  const TextModel model = example("double_pendulum");
  const Experiment run = simulated(model, time_range(0, 0.01, 4));
  check_alike(
      greyfit::PredictionError{.disturbances = model.disturbances()}.estimate(Problem{model, run}),
      greyfit::PredictionError{.disturbances = DoublePendulum::disturbances()}.estimate(
          Problem{OdeModel{DoublePendulum{}}, run}));
}

TEST_CASE("A system that turns stiff late in the record needs no search from a near start") {
  const Experiment run = simulated(example("lugre"), time_range(0, 0.02, 8),
                                   [](double t) { return (1.6 + 0.2 * t) * std::sin(3 * t); });
  const Estimate fit =
      greyfit::LeastSquares{.challenge = false}.estimate(Problem{OdeModel{Lugre{}}, run});
  CHECK(std::abs(fit["mass"].value - 0.97) < 4 * fit["mass"].sd);
  CHECK(fit["mass"].sd < 0.002);
  CHECK(fit.iterations < 30);
}

TEST_CASE("A weak parameter that the first steps throw away is brought back", "[slow]") {
  const TextModel model = example("lugre");
  Problem problem{model, simulated(model, time_range(0, 0.02, 8),
                                   [](double t) { return (1.6 + 0.2 * t) * std::sin(3 * t); })};
  problem.parameter("mass").value = 1.3;
  problem.parameter("coulomb").value = 1.2;
  const Estimate fit = greyfit::LeastSquares{.search = false}.estimate(problem);
  CHECK(fit.verdict == greyfit::Verdict::good);
  CHECK(std::abs(fit["stribeck"].value - 0.97 * 0.05) < 4 * fit["stribeck"].sd);
}

TEST_CASE("A compiled system with limits and a switch needs no starting values", "[slow]") {
  const TextModel model = example("tanks");
  Problem problem{OdeModel{Tanks{}}, simulated(model, time_range(0, 8, 2000), [](double t) {
                    return 3 + 2 * std::sin(t / 90) + std::sin(t / 23);
                  })};
  problem.set_values(0 * problem.values());
  const Estimate fit = greyfit::LeastSquares{}.estimate(problem);
  CHECK(fit.verdict == greyfit::Verdict::good);
  CHECK(std::abs(fit["lower_drain"].value - 0.97 * 0.05) < 4 * fit["lower_drain"].sd);
  CHECK(fit["lower_drain"].sd < 0.005);
}

TEST_CASE("Awkward names and texts stay what they are in emitted C++") {
  const TextModel model = example("awkward");
  const Experiment run =
      simulated(model, time_range(0, 0.05, 6), [](double t) { return std::sin(3 * t); });
  Objective from_text = Problem{model, run};
  Objective compiled = Problem{OdeModel{Awkward{}}, run};
  for (Objective* problem : {&from_text, &compiled}) {
    problem->fix("curves.bend12", 0.1);
    problem->release("curves.bend12");
  }
  for (Index k = 0; const greyfit::Parameter& parameter : from_text.parameters()) {
    CHECK(compiled.parameters().at(k).name == parameter.name);
    CHECK(compiled.parameters().at(k++).unit == parameter.unit);
  }
  CHECK(from_text.parameters()[0].unit == "N\u00B7s");
  const Eigen::VectorXd values = from_text.values();
  CHECK(compiled.prediction(values, 0).isApprox(from_text.prediction(values, 0), 1e-7));
  CHECK(compiled.jacobian(values, 0).isApprox(from_text.jacobian(values, 0), 1e-6));
}

}  // namespace emitted_cpp_test
