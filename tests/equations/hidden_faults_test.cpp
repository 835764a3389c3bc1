// Faults that hide behind one another. Each record comes from equations with the faults written in.
#include <cmath>
#include <string>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/system_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace hidden_faults_test {

using namespace greyfit;

// The outputs of a model at its typed values, with noise of 1% of each.
Experiment simulated(const std::string& text, Experiment run) {
  const TextModel model(text, {.interpolation = Interpolation::hold});
  run.outputs = predict(model, detail::values_of(model.parameters()), run);
  Random random(5);
  for (auto output : run.outputs.colwise()) {
    output += 0.01 * std::sqrt((output.array() - output.mean()).square().mean()) *
              random.normals(output.size());
  }
  return run;
}

Experiment with_steps(double interval, Index samples, Index length) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(samples, 0, interval * (samples - 1.0)),
                 .inputs = Eigen::MatrixXd(samples, 1)};
  const Eigen::VectorXd levels = Random(2).normals(samples);
  for (Index i = 0; i < samples; ++i) {
    run.inputs(i, 0) = levels[i / length];
  }
  return run;
}

// The typed values are the true ones, but no more than a start to the fit.
Estimate checked_fit(const std::string& text, const Experiment& run) {
  const Problem problem{TextModel(text), run};
  const Estimate fit = SystemFit{}.estimate(problem);
  CHECK(fit.verdict == Verdict::good);
  for (const Parameter& truth : problem.parameters()) {
    if (!truth.per_experiment) {
      CAPTURE(truth.name);
      CHECK_THAT(fit[truth.name].value, WithinAbs(truth.value, 4 * fit[truth.name].sd));
      CHECK(fit[truth.name].sd < 0.03 * truth.value);
    }
  }
  return fit;
}

TEST_CASE("Two repairs are made that do not pay one by one", "[slow]") {
  const std::string motor =
      "parameter J = 0.02\nparameter b = 0.05\nparameter K = 0.3\nparameter R = 1.5\n"
      "parameter L = 0.05\ninput u\nstate w = 0\nstate i = 0\nw' = (K*i - b*w)/J\n"
      "i' = (u - R*i - K*w)/L\n";
  const Experiment run = simulated(motor +
                                       "state late = 0\nstate level = 0\nlate' = (w - late)/0.006\n"
                                       "level' = late - level\noutput y = late - level\noutput i\n",
                                   with_steps(0.005, 800, 5));
  const Estimate fit = checked_fit(motor + "output w\noutput i\n", run);
  CHECK(fit.has_warning("ac_coupling"));
  CHECK(fit.has_warning("sensor_lag"));
}

TEST_CASE("A coupling that had settled on a held pendulum is found", "[slow]") {
  const std::string pendulum =
      "parameter g = 20\nparameter c = 0.25\nstate q = 1.2\nstate v = 0\nq' = v\n"
      "v' = -c*v - g*sin(q)\n";
  const Experiment run =
      simulated(pendulum + "state level = 1.2\nlevel' = (q - level)/4\noutput y = q - level\n",
                {.axis = time_range(0, 0.04, 12)});
  CHECK(checked_fit(pendulum + "output q\n", run).has_warning("ac_coupling"));
}

const std::string lag =
    "parameter gain = 2\nparameter tau = 4\ninput u\nstate h = 0\nh' = (gain*u - h)/tau\n";

TEST_CASE("One clipped plateau is left out however the fit bends to it") {
  Experiment run = simulated(lag + "output y = h + 0.01*t\n", with_steps(0.2, 300, 50));
  const double top = run.outputs.maxCoeff();
  run.outputs = run.outputs.cwiseMin(top - 0.2 * (top - run.outputs.minCoeff()));
  CHECK(checked_fit(lag + "output h\n", run).has_warning("clipped"));
}

TEST_CASE("Dropouts are found in a short record with an offset") {
  Experiment run = simulated(lag + "output y = h + 0.3\n", with_steps(0.5, 160, 8));
  for (const Index first : {40, 85, 120}) {
    run.outputs.middleRows(first, 10).setZero();
  }
  CHECK(checked_fit(lag + "output h\n", run).has_warning("dropouts"));
}

// The same for a fit that may be `approximate`, and whose error bars may be wide.
Estimate covering_fit(const std::string& text, const Experiment& run) {
  const Problem problem{TextModel(text), run};
  const Estimate fit = SystemFit{}.estimate(problem);
  for (const Parameter& truth : problem.parameters()) {
    if (!truth.per_experiment) {
      CAPTURE(truth.name);
      CHECK_THAT(fit[truth.name].value, WithinAbs(truth.value, 4 * fit[truth.name].sd));
    }
  }
  return fit;
}

TEST_CASE("Spikes in an input are repaired unless the system felt them") {
  const bool felt = GENERATE(false, true);
  Experiment run = with_steps(0.2, 300, 10);
  const auto add_spikes = [&] {
    run.inputs(43, 0) += 15;
    run.inputs(176, 0) -= 8;
  };
  if (felt) {
    add_spikes();
  }
  run = simulated(lag + "output y = h + 0.3\n", run);
  if (!felt) {
    add_spikes();
  }
  CHECK(checked_fit(lag + "output h\n", run).has_warning("input_spikes") == !felt);
}

TEST_CASE("A sensor's fault is found in a chaotic record") {
  const std::string wells =
      "parameter c = 0.25\nparameter k = 1\nparameter b = 0.4\nstate q = 1\nstate v = 0\n"
      "q' = v\nv' = b*cos(t) - c*v + k*q - q^3\n";
  const Estimate fit =
      covering_fit(wells + "output q\n",
                   simulated(wells + "output y = q + 0.1\n", {.axis = time_range(0, 0.2, 160)}));
  CHECK(fit.has_warning("offset"));
  CHECK(fit.verdict != Verdict::unreliable);
}

const std::string servo =
    "parameter k = 50\nparameter c = 7\nparameter b = 40\nstate x = 0\nstate v = 0\nx' = v\n";

TEST_CASE("A lag that smooths an input's noise does not hide a delay", "[slow]") {
  const std::string felt = "v' = b*(sin(2.5*(t - 0.04)) + sin(9*(t - 0.04))) - c*v - k*x\n";
  Experiment run = simulated(servo + felt + "output x\n", {.axis = time_range(0, 0.02, 20)});
  run.inputs = (2.5 * run.axis.array()).sin() + (9 * run.axis.array()).sin() +
               0.2 * Random(3).normals(run.samples()).array();
  CHECK(covering_fit(servo + "input u\nv' = b*u - c*v - k*x\noutput x\n", run)
            .has_warning("noisy_input"));
}

TEST_CASE("Process noise does not stand in for dry friction") {
  const std::string shaker =
      "parameter k = 400\nparameter c = 5\nstate x = 1\nstate v = 0\nx' = v\nv' = -c*v - k*x";
  const double friction = GENERATE(0.7, 1.0, 1.4, 2.0);
  CAPTURE(friction);
  const Estimate fit = covering_fit(
      shaker + "\noutput v\n",
      simulated(detail::concat(shaker, " - ", friction, "*tanh(v/0.05)\noutput y = v + 1\n"),
                {.axis = time_range(0, 0.01, 2.5)}));
  REQUIRE(!fit.suggestions.empty());
  CHECK(fit.suggestions[0].term == "sign(v)");
}

TEST_CASE("An AC coupling does not displace a cubic term") {
  const std::string wheel = "parameter c = 1.5\nstate w = 1\nw' = -c*w";
  const double cubic = GENERATE(0.5, 1.5);
  CAPTURE(cubic);
  const Estimate fit = covering_fit(
      wheel + "\noutput w\n", simulated(detail::concat(wheel, " - ", cubic, "*w^3\noutput w\n"),
                                        {.axis = time_range(0, 0.03, 7.5)}));
  CHECK_THAT(fit["c"].value, WithinRel(1.5, 0.3));
  REQUIRE(!fit.suggestions.empty());
  CHECK(fit.suggestions[0].term == "w^3");
}

TEST_CASE("A false offset does not hide a strong cubic term") {
  Experiment run = with_steps(0.02, 250, 5);
  run.inputs = 1.2 + 0.4 * run.inputs.array();
  const std::string rate = servo + "input u\nv' = b*u - c*v - k*x";
  const Estimate fit = SystemFit{}.estimate(
      Problem{TextModel(rate + "\noutput x\n"), simulated(rate + " - 40*x^3\noutput x\n", run)});
  CHECK(!fit.suggestions.empty());
  CHECK(fit.verdict != Verdict::good);
}

}  // namespace hidden_faults_test
