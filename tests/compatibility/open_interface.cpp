// Verdicts, and what an estimator or a model of one's own can use, as of release 0.2.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace open_interface_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::VectorXd;

struct Slope {
  static auto parameters() { return std::to_array<Parameter>({{.name = "slope", .value = 1}}); }
  void predict(const auto& p, const Experiment& run, auto& predicted) const {
    for (Index i = 0; i < run.samples(); ++i) {
      predicted(i, 0) = p[0] * run.axis[i];
    }
  }
};

struct Wrapper {
  Slope inner;
  static auto parameters() { return Slope::parameters(); }
  [[nodiscard]] Wrapper prepare(const Experiment& run) const { return {prepare_inner(inner, run)}; }
  void predict(const auto& p, const Experiment& run, auto& predicted) const {
    predicted = inner_prediction(inner, p, run);
  }
};

Experiment line(double slope) {
  Experiment run{.axis = time_range(0, 0.02, 1)};
  run.outputs = slope * run.axis + 0.01 * Random(1).normals(run.samples());
  return run;
}

struct OneStep {
  [[nodiscard]] Estimate estimate(const Objective& problem) const {
    return assess(problem, linearise(problem, problem.values()).minimum(),
                  AssessmentOptions{.method = "one step",
                                    .iterations = 1,
                                    .tolerance = 1,
                                    .loss = {},
                                    .check_residuals = true,
                                    .executor = {}});
  }
};

void look_into_a_problem() {
  Objective problem = Problem{Wrapper{}, line(2)};
  problem.mutable_parameters()[0].upper = 5;
  problem.set_values(VectorXd::Constant(1, 2));
  problem.set_noise_factors(Eigen::MatrixXd::Ones(1, 1));
  expect(problem.free_parameters() == problem.free_parameters(0) && problem.outputs() == 1);
  expect(problem.observations()[0] == 51 && problem.measurements(0).samples == 51);
  expect(problem.exact_derivatives() && problem.noise_factors().size() == 1);
  Index rows = 0;
  problem.stream_jacobian(problem.values(), 0, [&](JacobianBlock& block) { rows += block.size; });
  expect(rows == 51);

  Objective other = Problem{Slope{}, line(2)};
  other.copy_parameters(problem);
  other.copy_settings(problem);
  other.use_differences();
  const Linearisation at =
      linearise(other, other.values(),
                LinearisationOptions{.noise_sd = {}, .loss = {}, .priors = true, .executor = {}});
  expect_close(at.cost(), at.residuals()[0].squaredNorm());
  expect_close(at.information()(0, 0) * at.covariance()(0, 0), 1);
  expect(at.rank() == 1 && at.gradient().size() == 1 && at.cost_at(at.minimum(0.1)) < at.cost());
}

void use_an_estimator() {
  const std::vector<Objective> specimens = {Problem{Slope{}, line(1.9)}, Problem{Slope{}, line(2)},
                                            Problem{Slope{}, line(2.1)}};
  Estimate fit = parallel_map({}, 3, [&](Index k) { return OneStep{}.estimate(specimens[k]); })[1];
  expect(fit.verdict == Verdict::good && to_string(Verdict::unknown) != to_string(fit.verdict));
  const Uncertain square =
      derive(fit, [](const ParameterValues& p) { return p["slope"] * p.all()[0]; });
  expect_close(square.sd, 4 * fit["slope"].sd, 0.01);
  fit.doubt(Verdict::approximate, "why", "what");
  expect_text(verdict_text(fit.verdict, fit.reason, fit.advice), "why");
  Report("title").add_verdict(Verdict::unreliable, "why", "what");
  expect_close(Hierarchical{.draws = 200}.estimate(specimens, OneStep{})["slope"].value, 2, 0.1);
  expect_close(Metropolis{.draws = 500}.estimate(specimens[1], OneStep{})["slope"].value, 2, 0.01);
}

void allow_for_a_background() {
  const Background hum{.drift_degree = -1,
                       .tones = {BackgroundTone{.frequency_hz = 5, .decay_rate = 0}},
                       .unit = "V"};
  const WithBackground model{Slope{}, hum};
  expect(model.parameters().size() == 1 + model.background().parameters().size());
  Experiment run = line(2);
  run.outputs.array() += (31.4 * run.axis.array()).cos();
  expect_close(LeastSquares{}.estimate(Problem{model, run})["tone_1_cosine[1]"].value, 1, 0.02);
  expect(greyfit::max(Dual<4>(1.0), 2.0) == 2.0 && greyfit::min(1.0, Dual<4>(2.0)) == 1.0);
  expect(greyfit::clamp(Dual<4>(3.0), 0.0, 1.0) == 1.0 && greyfit::sign(Dual<4>(-2.0)) == -1.0);
  expect(printable("plain") == "plain");
  [[maybe_unused]] const StreamingRegression forgetful({{.name = "slope"}}, 0.99);
}

const bool listed =
    enlist("open interface", {look_into_a_problem, use_an_estimator, allow_for_a_background});

}  // namespace open_interface_programs
