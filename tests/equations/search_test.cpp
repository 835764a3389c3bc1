#include <string>
#include <vector>

#include "greyfit/detail/search/exploration.hpp"
#include "greyfit/equations/completion.hpp"
#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/as_fitted.hpp"
#include "greyfit/estimate/kalman_filter.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/system_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"
#include "support/spoilt_rig.hpp"

namespace search_test {

using namespace greyfit;

// 200 samples of a closed form, with noise.
Experiment sampled(double first, double last, double noise, const auto& truth) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(200, first, last)};
  run.outputs = run.axis.unaryExpr(truth) + noise * Random(3).normals(200);
  return run;
}

Estimate fitted(const std::string& text, const Experiment& run) {
  return SystemFit{}.estimate(Problem{TextModel(text), run});
}

TEST_CASE("Values that are wrong by decades are only hints") {
  const Experiment run =
      sampled(0, 0.05, 2e-6, [](double t) { return 1e-4 * std::exp(-20 * t) * std::cos(900 * t); });
  const std::string start = GENERATE("1", "0", "1e9", "-3");
  CAPTURE(start);
  const Estimate fit = fitted("parameter k = " + start + "\nparameter c = " + start +
                                  "\nstate q = 0\nstate v = 0\nq' = v\nv' = -k*q - c*v\noutput q\n",
                              run);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["k"].value, WithinAbs(900 * 900 + 20 * 20, 4 * fit["k"].sd));
  CHECK_THAT(fit["c"].value, WithinAbs(40, 4 * fit["c"].sd));
  CHECK(fit["c"].sd < 1);
}

TEST_CASE("A stiff system needs no starting values", "[slow]") {
  // The spring feels the position a microsecond late, which takes 0.8 from the damping.
  const Experiment run =
      sampled(0, 0.05, 2e-6, [](double t) { return 1e-4 * std::exp(-20 * t) * std::cos(900 * t); });
  const Estimate fit = fitted(
      "parameter k\nparameter c\nstate q\nstate v\nstate z = 1e-4 fixed\nq' = v\n"
      "v' = -k*z - c*v\nz' = 1e6*(q - z)\noutput q\n",
      run);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["k"].value, WithinRel(900 * 900 + 20 * 20, 1e-3));
  CHECK_THAT(fit["c"].value, WithinAbs(40.8, 4 * fit["c"].sd));
}

TEST_CASE("The search follows a stiff system through its kinks", "[slow]") {
  const TextModel model = read_model(GREYFIT_SOURCE_DIR "/examples/fit/models/lugre.txt");
  Experiment run{.axis = time_range(0, 0.02, 8)};
  run.inputs = run.axis.unaryExpr([](double t) { return (1.6 + 0.2 * t) * std::sin(3 * t); });
  run.outputs = predict(model, Eigen::VectorXd{{1, 1, 1.5, 0.4, 0.05, 0, 0, 0}}, run) +
                1e-3 * Random(4).normals(run.samples());
  Problem problem{model, run};
  problem.parameter("stribeck").value = 0.003;
  const Eigen::VectorXd start = detail::likeliest_start(problem, 0);
  CHECK_THAT(start[2], WithinRel(1.5, 0.05));
  CHECK_THAT(start[4], WithinRel(0.05, 0.3));
}

TEST_CASE("Declared units say where to look", "[slow]") {
  const TextModel model(
      "parameter m [ng]\nparameter k1 [GN/m]\nparameter k2 [GN/m]\nparameter c [GN s/m]\n"
      "state x [mm]\nstate y [mm]\nstate v [km/s]\nstate w [km/s]\ninput u [nN]\nx' = v\ny' = w\n"
      "v' = (u - k1*x - c*v + k2*(y - x))/m\nw' = k2*(x - y)/m\noutput y\n");
  const Eigen::VectorXd truth{{5e4, 1.5e-14, 6e-15, 2e-16, 0, 0, 0, 0}};
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(200, 0, 4)};
  run.inputs = (4 * run.axis.array().square()).sin();
  run.outputs = predict(model, truth, run) + 0.002 * Random(3).normals(200);
  const Estimate fit = SystemFit{}.estimate(Problem{model, run});
  CHECK(fit.verdict == Verdict::good);
  for (Index k = 0; k < 4; ++k) {
    CHECK_THAT(fit.parameters[k].value, WithinRel(truth[k], 0.05));
  }
}

// Two lags in a row, of which the output cannot tell the order.
const Experiment two_lags =
    sampled(0, 6, 0.001, [](double t) { return 1 - (5 * std::exp(-t) - std::exp(-5 * t)) / 4; });
const std::string lags =
    "\nstate x = 0 fixed\nstate y = 0 fixed\nx' = a*(1 - x)\ny' = b*(x - y)\noutput y\n";

TEST_CASE("A second solution is listed and makes the fit unreliable") {
  const Estimate fit = fitted("parameter a = 100\nparameter b = 100" + lags, two_lags);
  CHECK(fit.verdict == Verdict::unreliable);
  CHECK_THAT(fit.advice, Says("bound"));
  REQUIRE(fit.other_solutions.rows() == 1);
  CHECK_THAT(fit.other_solutions(0, fit.index_of("a")), WithinRel(fit["b"].value, 0.01));
}

TEST_CASE("A fault of the sensor does not hide a second solution") {
  Experiment spoilt = two_lags;
  spoilt.outputs.array() += 0.3;
  const Estimate fit = fitted("parameter a\nparameter b" + lags, spoilt);
  CHECK(fit.has_warning("offset"));
  CHECK(fit.has_warning("second_solution"));
  CHECK(fit.verdict == Verdict::unreliable);
}

TEST_CASE("A bound or a near hint settles which solution is meant") {
  const Estimate bounded = fitted("parameter a = 100 in 2:inf\nparameter b = 100" + lags, two_lags);
  CHECK(bounded.verdict == Verdict::good);
  CHECK(!bounded.has_warning("second_solution"));
  CHECK_THAT(bounded["a"].value, WithinRel(5, 0.02));

  const Estimate hinted = fitted("parameter a = 1.3\nparameter b = 4" + lags, two_lags);
  CHECK(hinted.verdict == Verdict::good);
  CHECK(hinted.has_warning("second_solution"));
  CHECK_THAT(hinted["a"].value, WithinRel(1, 0.02));
}

TEST_CASE("A sign that is only squared is no second solution") {
  const Experiment run = sampled(0, 10, 0.01, [](double t) { return std::cos(3 * t); });
  const Estimate fit =
      fitted("parameter w = 40\nstate q = 0\nstate v = 0\nq' = v\nv' = -w^2*q\noutput q\n", run);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["w"].value, WithinRel(3, 1e-3));
}

// A driven oscillator with more parameters and a further force, at the true values of all four.
Problem<TextModel> driven(const std::string& parameters, const std::string& force,
                          const Eigen::Vector2d& truth) {
  const TextModel model("parameter k = 9\nparameter c = 0.6\n" + parameters +
                        "\nstate q = 0 fixed\nstate v = 0 fixed\ninput u\nq' = v\n"
                        "v' = u - c*v - k*q - " +
                        force + "\noutput q\n");
  Experiment run{.axis = time_range(0, 0.02, 20)};
  run.inputs =
      run.axis.unaryExpr([](double t) { return 6 * std::sin(1.3 * t) + 2 * std::sin(4.1 * t); });
  run.outputs = predict(model, Eigen::VectorXd{{10, 0.5, truth[0], truth[1], 0, 0}}, run) +
                1e-3 * Random(3).normals(run.samples());
  return {model, run};
}

TEST_CASE("Two signs that cancel are no second solution") {
  const Estimate fit = SystemFit{}.estimate(
      driven("parameter friction = 5\nparameter width = 5", "friction*tanh(v/width)", {0.2, 0.1}));
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["friction"].value, WithinRel(0.2, 0.02));
  CHECK_THAT(fit["width"].value, WithinRel(0.1, 0.1));
}

TEST_CASE("LeastSquares searches for a weak part of the model that is in a wrong valley") {
  const std::string start = GENERATE("20", "45");
  const auto problem = driven("parameter ripple = 0.1\nparameter pitch = " + start,
                              "ripple*sin(pitch*q)", {0.15, 9});
  const Estimate first = LeastSquares{.search = false}.estimate(problem);
  REQUIRE(std::abs(first["pitch"].value) > 15);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["pitch"].value, WithinRel(9, 0.01));
}

TEST_CASE("An accelerometer feels a missing term at once") {
  const std::string rate = "(u - c*v - k*q)/m";
  const std::string lines =
      "parameter m = 0.6\nparameter c = 1\nparameter k = 250\nstate q = 0 fixed\n"
      "state v = 0 fixed\ninput u\nq' = v\nv' = " +
      rate;
  Experiment run{.axis = time_range(0, 0.01, 12)};
  run.inputs = run.axis.unaryExpr([](double t) { return std::sin(t * (3 + 1.6 * t)); });
  run.outputs = predict(TextModel(lines + " - 2*v*abs(v)\noutput a = v'\n"),
                        Eigen::VectorXd{{0.5, 0.8, 300, 0, 0}}, run) +
                0.04 * Random(3).normals(run.samples());
  const std::string output = GENERATE_COPY(std::string("v'"), rate);
  Problem problem{TextModel(lines + "\noutput a = " + output + "\n"), run};
  const Estimate typed = LeastSquares{}.estimate(problem);
  REQUIRE(typed.suggestions.size() == 1);
  CHECK(typed.suggestions[0].term == "v*abs(v)");
  CHECK_THAT(typed.suggestions[0].value, WithinRel(-2, 0.05));

  const Estimate completed = complete(problem);
  CHECK(completed.verdict == Verdict::good);
  CHECK_THAT(completed["c"].value, WithinRel(0.8, 0.02));
}

TEST_CASE("Outliers do not hide behind the noise that they add") {
  Experiment run =
      sampled(0, 10, 0.01, [](double t) { return std::exp(-t / 5) * std::cos(3 * t); });
  for (const Index row : {9, 23, 50, 58, 77, 101, 119, 131, 162, 170, 188}) {
    run.outputs(row, 0) += 3;
  }
  const Estimate fit = fitted(
      "parameter k = 8\nparameter c = 0.5\nstate q = 1\nstate v = 0\nq' = v\nv' = -k*q - c*v\n"
      "output q\n",
      run);
  CHECK(fit.has_warning("outliers"));
  CHECK_THAT(fit["c"].value, WithinRel(0.4, 0.02));
}

TEST_CASE("The data decide when a fixed state holds or else the user is asked") {
  const std::string decay = "parameter rate = 0.2\nstate x = 10 fixed\nx' = -rate*x\n";
  const Experiment from_zero =
      sampled(2, 12, 0.02, [](double t) { return 10 * std::exp(-0.3 * t); });
  const Estimate early = fitted(decay + "output x\n", from_zero);
  CHECK(early.has_warning("start_time"));
  CHECK_THAT(early["rate"].value, WithinRel(0.3, 0.005));

  const Estimate late =
      fitted(decay + "output x\n",
             sampled(2, 12, 0.02, [](double t) { return 10 * std::exp(-0.3 * (t - 2)); }));
  CHECK(late.repairs.empty());
  CHECK_THAT(late["rate"].value, WithinRel(0.3, 0.005));

  const Estimate open = fitted(decay + "parameter gain = 1\noutput y = gain*x\n", from_zero);
  CHECK(open.verdict == Verdict::unreliable);
  CHECK_THAT(open.advice, Says("start time"));
}

const std::string spring =
    "parameter c = 2.5\nparameter k = 95\nparameter b = 10\nstate q\nstate v\ninput u\n"
    "q' = v\nv' = b*u - c*v - k*q\noutput q\n";

void check_spring(const Estimate& fit) {
  CHECK(fit.verdict == Verdict::good);
  for (std::size_t k = 0; const double truth : testing::SpringMass::truth) {
    const ParameterEstimate& found = fit.parameters[k++];
    CHECK_THAT(found.value, WithinAbs(truth, 4 * found.sd));
    CHECK(found.sd < 0.06 * truth);
  }
}

TEST_CASE("The filter finds the state anew after a gap") {
  const TextModel model(spring + "noise v\n");
  const Estimate fit = PredictionError{.disturbances = model.disturbances()}.estimate(
      Problem{model, testing::spoilt_run({.gap = 40, .disturbance = 0.1}, 1)});
  CHECK(fit.repairs == std::vector<Repair>{{Repair::Kind::gap}});
  check_spring(fit);
  // A force that is held for an interval h has the density size * sqrt(h).
  CHECK_THAT(fit["process_noise_2"].value, WithinRel(12 * 0.1 * std::sqrt(0.03), 0.2));
}

TEST_CASE("A sensor's memory and a gap combine with a disturbance", "[slow]") {
  const auto [faults, code] = GENERATE(table<testing::Faults, std::string>(
      {{{.offset = 0.5, .lag = 1.5, .disturbance = 0.3}, "sensor_lag"},
       {{.coupling = 15, .disturbance = 0.3}, "ac_coupling"},
       {{.gap = 40, .disturbance = 0.3}, "gap"}}));
  const std::string noise = GENERATE("", "noise v\n");
  CAPTURE(code, noise);
  const TextModel model(spring + noise);
  const Problem problem{model, testing::spoilt_run(faults, 1)};
  const Estimate fit =
      SystemFit{.fit = {.search = false}, .disturbances = model.disturbances()}.estimate(problem);
  CAPTURE(fit.reason);
  CHECK(fit.has_warning(code));
  check_spring(fit);
  if (faults.lag > 0) {
    CHECK_THAT(fit["q.lag"].value, WithinAbs(faults.lag * 0.03, 4 * fit["q.lag"].sd));
  }
  const Objective mended = as_fitted(problem, fit);
  CHECK(mended.residuals(mended.values(), 0).norm() <
        0.3 * problem.experiments()[0].outputs.norm());
}

TEST_CASE("A model's own offset is not taken away by an AC coupling", "[slow]") {
  const TextModel model(spring.substr(0, spring.rfind("output")) +
                        "parameter zero\noutput y = q + zero\n");
  Experiment run = testing::spoilt_run({.coupling = 15}, 1);
  run.outputs.array() += 5;
  const Estimate fit = SystemFit{}.estimate(Problem{model, run});
  CHECK(fit.repairs == std::vector<Repair>{{Repair::Kind::ac_coupling}});
  check_spring(fit);
  CHECK_THAT(fit["zero"].value, WithinAbs(5, 4 * fit["zero"].sd));
}

TEST_CASE("The filter fits a declared delay") {
  std::string text = spring + "parameter lag = 0.05\nnoise v\n";
  const TextModel model(text.replace(text.find("input u"), 7, "input u delay lag"));
  const Estimate fit = PredictionError{.disturbances = model.disturbances()}.estimate(
      Problem{model, testing::spoilt_run({.delay = 2.4, .disturbance = 0.1}, 1)});
  check_spring(fit);
  CHECK_THAT(fit["lag"].value, WithinAbs(2.4 * 0.03, 4 * fit["lag"].sd));
  CHECK(fit["lag"].sd < 0.002);
  CHECK_THROWS_WITH(KalmanFilter(model,
                                 {.model = model_values(model, fit),
                                  .process_noise = Eigen::Vector2d(0, 1),
                                  .measurement_noise = fit.noise_sd,
                                  .initial_sd = Eigen::Vector2d(1, 1)},
                                 {.interval = 0.03}),
                    Says("delays"));
}

}  // namespace search_test
