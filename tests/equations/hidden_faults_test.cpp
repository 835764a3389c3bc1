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

}  // namespace hidden_faults_test
