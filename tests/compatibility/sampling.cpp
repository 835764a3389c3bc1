// Posteriors, populations, sensitivity and envelopes.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace sampling_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Line {
  static std::vector<Parameter> parameters() {
    return {{.name = "slope", .value = 1, .lower = 0, .upper = 4},
            {.name = "offset", .lower = -1, .upper = 1}};
  }
  void predict(std::span<const double> p, const Experiment& run, MatrixXd& predicted) const {
    for (Index i = 0; i < run.samples(); ++i) {
      predicted(i, 0) = p[0] * run.axis[i] + p[1];
    }
  }
};

// The sd of the fitted slope is 0.05 / sqrt(4.4).
Problem<Line> specimen(double slope, std::uint64_t seed) {
  Experiment run{.axis = time_range(-1, 0.2, 1)};
  run.outputs = slope * run.axis + 0.05 * Random(seed).normals(11);
  Problem problem{Line{}, run};
  problem.set_noise(0.05);
  return problem;
}

void sample_a_problem() {
  const Problem problem = specimen(2, 1);
  const Posterior posterior = Metropolis{
      .draws = 600,
      .warmup = 0,
      .chains = 2,
      .thinning = 2,
      .fit = {.check_residuals = false},
      .seed = 1,
      .executor = ThreadExecutor{2},
      .progress = {}}.estimate(problem);
  expect_near(posterior["slope"].value, 2, 0.12);
  expect_close(posterior["slope"].sd, 0.05 / std::sqrt(4.4), 0.3);
  expect(posterior.draws.rows() == 1200 && posterior.chains == 2 && posterior.r_hat[0] < 1.2);
  expect(posterior.bulk_ess[0] > 30 && posterior.tail_ess[0] > 30 && posterior.acceptance_rate > 0);

  const MatrixXd draws = draw_parameters(problem.parameters(), posterior, 400, 1);
  const MonteCarlo monte_carlo{.probability = 0.95, .executor = {}, .progress = {}};
  const Prediction prediction = monte_carlo.propagate(problem, draws, 0);
  expect(prediction.status == Status::converged && prediction.evaluated == 400);
  expect_near(prediction.median(10, 0), 2, 0.15);
  expect(prediction.band.coverage(prediction.median) == 1);
  const Experiment& run = problem.experiments()[0];
  expect(prediction.envelope.area(run.axis) > 0);
  const Estimate& moments = posterior;
  expect_near(draw_parameters(problem.parameters(), moments, 400, 1).col(0).mean(),
              posterior["slope"].value, 0.01);

  Plot plot;
  add_envelope(plot, run.axis, prediction, 0);
  expect_text(to_svg(plot), "<svg");
  expect_text(to_svg(envelope_plot(run, prediction, {.axis = "stroke [m]"}, 0)), "stroke");
  expect_text(to_svg(trace_plot(posterior, {"slope"})), "slope");
  expect_text(to_svg(corner_plot(posterior, {"slope", "offset"})), "offset");
  Report report = fit_report(problem, posterior, {.outputs = {"pull [N]"}}, "Calibration");
  add_fit(report, problem, moments, {});
  add_draws(report, posterior);
  expect_text(report.html(), "Calibration");
  expect_text(report.html(), "pull");
}

void sample_a_density() {
  const Density::LogLikelihood heads = [](std::span<const double> p) {
    return 7 * std::log(p[0]) + 3 * std::log(1 - p[0]);
  };
  Density coin{{{.name = "bias", .value = 0.4, .lower = 0, .upper = 1}}, heads};
  coin.parameter("bias").value = 0.5;
  expect(coin.values()[0] == 0.5 && coin.log_density(VectorXd::Constant(1, 2)) == -infinity);
  expect(Density{specimen(2, 1)}.parameters().size() == 2);

  // The posterior is Beta(8, 4).
  const Posterior posterior =
      Metropolis{.draws = 1000, .proposal = MatrixXd::Constant(1, 1, 0.09)}.estimate(coin);
  expect_near(posterior["bias"].value, 2.0 / 3, 0.03);
  expect_near(posterior.quantile("bias", 0.5), 0.676, 0.04);

  const VectorXd white = Random(1).normals(4000);
  const ChainDiagnostics chains = diagnose_chains(MatrixXd::Map(white.data(), 1000, 4));
  expect(chains.converged() && chains.r_hat < 1.01 && chains.tail_ess > 2000);
  expect_close(chains.bulk_ess, 4000, 0.3);
}

void describe_a_population() {
  std::vector<Objective> specimens;
  for (const double slope : {1.6, 1.8, 2.0, 2.0, 2.2, 2.4}) {
    specimens.push_back(specimen(slope, specimens.size()));
  }
  const SeparateFits separate{
      .independent = true, .draws = 200, .fit = {}, .seed = 1, .executor = {}, .progress = {}};
  const Hierarchical hierarchical{.draws = 100,
                                  .warmup = 50,
                                  .chains = 2,
                                  .fit = {},
                                  .seed = 1,
                                  .executor = {},
                                  .progress = {}};
  for (const Population& all : {separate.estimate(specimens), hierarchical.estimate(specimens)}) {
    expect_near(all["slope"].value, 2, 0.2);
    expect_near(all["slope"].sd, 0.4, 0.25);
    expect_near(all.standard_error[0], 0.15, 0.1);
    expect_near(all.specimen_values(5, 0), 2.4, 0.12);
    expect_near(all.specimens.at(0)["slope"].value, 1.6, 0.12);
  }
}

void vary_the_priors() {
  // Slope and offset are uniform over widths of 4 and 2, so their variances are as 4 to 1.
  const auto sum = [](const VectorXd& values) { return values[0] + values[1]; };
  static_assert(Response<decltype(sum)>);
  const Sobol sobol{.samples = 512, .seed = 1, .executor = {}, .progress = {}};
  const Sensitivity sensitivity = sobol.analyse(Line::parameters(), sum);
  const SobolIndex& slope = sensitivity["slope"];
  expect_near(slope.first_order, 0.8, 0.1);
  expect_near(slope.total, 0.8, 0.1);
  expect(slope.first_order_interval.contains(slope.first_order));
  expect(slope.total_interval.contains(slope.total) && sensitivity.indices[1].name == "offset");
  expect(sensitivity.status == Status::converged && sensitivity.warnings.empty());
  expect(sensitivity.evaluated == 2048 && sensitivity.failed == 0);
  expect_text(to_svg(sobol_plot(sensitivity)), "offset");
  const Sensitivity along = sobol.analyse(specimen(2, 1));
  expect_near(along.first_order_by_output(5, 1), 1, 0.1);
  expect_near(along.total_by_output(5, 0), 0, 0.1);

  const auto positive_offset = [](const VectorXd& values) {
    if (values[1] < 0) {
      throw EvaluationError("the offset is negative");
    }
    return values[1];
  };
  const Prediction prediction = MonteCarlo{.probability = 0.5}.propagate(
      positive_offset, draw_prior(Line::parameters(), 1000, 1));
  expect_near(static_cast<double>(prediction.failed), 500, 100);
  expect(!prediction.warnings.empty());
  const Band& band = prediction.band;
  expect_near(band.lower(0, 0), 0.25, 0.1);
  expect_near(band.upper(0, 0), 0.75, 0.1);
}

const bool listed = enlist(
    "sampling", {sample_a_problem, sample_a_density, describe_a_population, vary_the_priors});

}  // namespace sampling_programs
