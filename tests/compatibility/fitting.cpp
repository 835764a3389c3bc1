// Models, problems and the least-squares estimators.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace fitting_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Decay {
  static constexpr bool causal = false;
  static auto parameters() {
    return std::to_array<Parameter>({{.name = "rate",
                                      .unit = "1/s",
                                      .value = 1,
                                      .lower = 0,
                                      .upper = 10,
                                      .fixed = false,
                                      .per_experiment = false,
                                      .prior = Prior()},
                                     {.name = "height", .value = 1, .per_experiment = true}});
  }
  void predict(const auto& p, const Experiment& experiment, auto& predicted) const {
    for (Index i = 0; i < experiment.samples(); ++i) {
      predicted(i, 0) = p[1] * exp(-p[0] * experiment.axis[i]);
    }
  }
};

// The same curve for double alone, with derivatives by hand.
struct DecayByHand {
  static auto parameters() { return Decay::parameters(); }
  static Index outputs() { return 1; }
  [[nodiscard]] DecayByHand prepare(const Experiment& /*experiment*/) const { return *this; }
  void predict(std::span<const double> p, const Experiment& experiment, MatrixXd& predicted) const {
    Decay{}.predict(p, experiment, predicted);
  }
  void jacobian(std::span<const double> p, const Experiment& experiment, JacobianRows& rows) const {
    for (Index i = 0; i < experiment.samples(); ++i) {
      const double shape = std::exp(-p[0] * experiment.axis[i]);
      std::vector<double> slopes;
      for (const Index wanted : rows.wanted()) {
        slopes.push_back(wanted == 0 ? -experiment.axis[i] * p[1] * shape : shape);
      }
      rows.add(i, 0, p[1] * shape, slopes);
    }
  }
};

// gain / (1 + j frequency)
struct Lag {
  using Data = ComplexExperiment;
  static std::vector<Parameter> parameters() { return {{.name = "gain", .value = 1}}; }
  void predict(std::span<const double> p, const Data& data, Eigen::MatrixXcd& predicted) const {
    for (Index i = 0; i < data.samples(); ++i) {
      predicted(i, 0) = p[0] / make_complex(1.0, data.axis[i]);
    }
  }
  void jacobian(std::span<const double> p, const Data& data, JacobianRows& rows) const {
    for (Index i = 0; i < data.samples(); ++i) {
      const std::array slopes{1.0 / make_complex(1.0, data.axis[i])};
      rows.add(i, 0, p[0] * slopes[0], slopes);
    }
  }
};

// offset + slope x + twin 2 x + bend x^2
struct Polynomial {
  static std::vector<Parameter> parameters() {
    return {{.name = "offset"}, {.name = "slope"}, {.name = "twin"}, {.name = "bend"}};
  }
  void regressor(const Experiment& experiment, Index sample, auto& rows) const {
    const double x = experiment.axis[sample];
    rows << 1, x, 2 * x, x * x;
  }
};

static_assert(Model<Decay> && !LinearModel<Decay> && LinearModel<Polynomial>);
static_assert(std::same_as<DataOf<Decay>, BasicExperiment<double>>);
static_assert(ParameterList<decltype(Decay::parameters())>);
static_assert(Estimator<LeastSquares, Problem<Decay>>);

Experiment decay(double height, std::uint64_t seed) {
  Experiment run{.axis = time_range(0, 0.05, 2), .inputs = {}, .weights = {}, .name = "decay"};
  run.outputs = predict(Decay{}, Eigen::Vector2d(1.5, height), run);
  run.outputs += 0.01 * Random(seed).normals(run.samples());
  return run;
}

void fit_a_model() {
  const Problem problem{Decay{}, {decay(2, 1), decay(3, 2)}};
  Index reports = 0;
  const ProgressCallback count = [&](const Progress& progress) {
    ++reports;
    return !progress.task.empty() && progress.done <= progress.total;
  };
  const Estimate fit = LeastSquares{.tolerance = 1e-8,
                                    .max_iterations = 200,
                                    .loss = {.kind = Loss::Kind::squared},
                                    .starts = 2,
                                    .seed = 1,
                                    .check_residuals = true,
                                    .executor = SerialExecutor{},
                                    .progress = count}
                           .estimate(problem);
  expect(fit.status == Status::converged && to_string(fit.status) == "converged" && reports > 0);
  const ParameterEstimate& rate = fit["rate"];
  expect_near(rate.value, 1.5, 5 * rate.sd);
  expect(rate.sd < 0.02 && rate.unit == "1/s" && !rate.fixed && !rate.at_bound);
  expect_close(fit.values()[fit.index_of("height[2]")], 3, 0.02);
  expect_close(fit.covariance(0, 0), rate.sd * rate.sd);
  expect(fit.correlation("rate", "height[1]") > 0);
  expect_close(fit.rmse, 0.01, 0.4);
  expect_close(fit.noise_sd[0], 0.01, 0.4);
  expect(fit.observations == 82 && fit.degrees_of_freedom == 79 && !fit.noise_known);
  expect_close(problem.predict(fit.values(), 1)(0, 0), 3, 0.02);
  expect_close(predict(problem.model(), fit, problem.experiments()[0])(0, 0), 2, 0.02);
  expect(model_values(Decay{}, fit, 1) == problem.model_values(fit.values(), 1));

  for (const Interval& range :
       {confidence_interval(fit, "rate", 0.95), profile_interval(problem, fit, "rate", 0.95)}) {
    expect_close(range.upper - range.lower, 4 * rate.sd, 0.15);
  }
  expect(LeastSquares{.max_iterations = 1}.estimate(problem).status == Status::not_converged);
  const LeastSquares impatient{.progress = [](const Progress&) { return false; }};
  expect(impatient.estimate(problem).status == Status::cancelled);
  const VariableProjection projection{.linear = {"height"}, .fit = {.tolerance = 1e-8}};
  expect_close(projection.estimate(problem)["rate"].value, rate.value, 1e-3);
}

void adjust_a_problem() {
  Problem problem{DecayByHand{}, decay(2, 1)};
  Objective& objective = problem;
  expect(check_jacobian(objective).error < 1e-4);
  expect(objective.parameters().size() == 2 && objective.experiment_count() == 1);
  objective.parameter("height").value = 2;
  objective.fix("rate", 1.5);
  objective.set_noise(VectorXd::Constant(objective.outputs(), 0.02));
  objective.set_noise(0.01);
  objective.set_residual(Residual::difference);
  expect(objective.noise()[0] == 0.01 && objective.log_density(Eigen::Vector2d(1.5, 3)) <
                                             objective.log_density(objective.values()));
  expect(objective.residuals(objective.values(), 0).size() == 41);
  expect_close(std::abs(objective.jacobian(objective.values(), 0)(0, 1)), 1);
  const Estimate held = LeastSquares{}.estimate(problem.with_model(DecayByHand{}));
  expect(held["rate"].fixed && held["rate"].sd == 0 && held.noise_known);

  objective.release("rate");
  objective.start_from(held);
  objective.bound("rate", {.lower = 0, .upper = 1});
  const Estimate bounded = LeastSquares{}.estimate(problem);
  expect(bounded["rate"].at_bound && bounded.has_warning("at_bound"));
  expect_error<InvalidArgument>([&] { objective.fix("unknown", 0); });
}

void survive_an_outlier() {
  Experiment run = decay(2, 1);
  expect(run.segment(5, 10).samples() == 10 && run.segment(Interval{0, 0.51}).samples() == 11);
  run.outputs(20, 0) += 3;
  run.outputs(30, 0) = missing;
  for (const Loss::Kind kind : {Loss::Kind::huber, Loss::Kind::soft_l1, Loss::Kind::cauchy}) {
    const Estimate fit =
        LeastSquares{.loss = {.kind = kind, .scale = 2}}.estimate(Problem{Decay{}, run});
    expect_close(fit["rate"].value, 1.5, 0.03);
    expect(fit.has_warning("missing_samples"));
  }
  run.weights = MatrixXd::Ones(41, 1);
  run.weights(20, 0) = 0;
  Problem relative{Decay{}, run};
  relative.set_residual(Residual::log_ratio);
  expect_close(LeastSquares{}.estimate(relative)["rate"].value, 1.5, 0.1);
}

void fit_functions() {
  const CurveModel curve{{{.name = "rate", .value = 1}},
                         [](double t, const auto& p) { return 2.0 * exp(-p[0] * t); }};
  expect_close(LeastSquares{}.estimate(Problem{curve, decay(2, 1)})["rate"].value, 1.5, 0.03);
  const Objective root = residual_problem({{.name = "x", .value = 1}}, 1,
                                          [](const auto& p, auto r) { r[0] = p[0] * p[0] - 2.0; });
  expect_close(LeastSquares{}.estimate(root)["x"].value, std::sqrt(2.0), 1e-5);

  ComplexExperiment sweep{.axis = time_range(0, 0.5, 5)};
  sweep.outputs = predict(Lag{}, VectorXd::Constant(1, 4), sweep);
  expect_close(LeastSquares{}.estimate(Problem{Lag{}, sweep})["gain"].value, 4);
  const CurveModel lag{{{.name = "delay", .value = 2}}, [](double frequency, const auto& p) {
                         return 4.0 / make_complex(1.0, p[0] * frequency);
                       }};
  expect_close(LeastSquares{}.estimate(Problem{lag, sweep})["delay"].value, 1, 1e-4);

  // Dual numbers do not see through value_of(), and the check says where.
  const JacobianCheck check = check_jacobian(
      residual_problem({{.name = "seen", .value = 1}, {.name = "hidden", .value = 1}}, 1,
                       [](const auto& p, auto r) { r[0] = p[0] + value_of(p[1]); }));
  expect(check.error > 0.5 && check.parameter == "hidden");
}

Experiment line(std::uint64_t seed) {
  Experiment run{.axis = time_range(-1, 0.05, 1)};
  run.outputs = predict(Polynomial{}, Eigen::Vector4d(1, 3, 0, 0), run);
  run.outputs += 0.01 * Random(seed).normals(run.samples());
  return run;
}

void regress() {
  const Experiment run = line(1);
  Problem problem{Polynomial{}, run};
  const BaseParameters base = base_parameters(problem, 1e-8);
  expect(base.names == std::vector<std::string>{"offset", "slope", "bend"});
  expect_text(base.formulas[1], "twin");
  expect_close(base.combinations(1, 2), 2);
  const LinearLeastSquares linear{.loss = {}, .check_residuals = false, .executor = {}};
  expect(linear.estimate(problem).has_warning("unidentifiable"));
  problem.fix("twin", 0);
  expect_close(linear.estimate(problem)["slope"].value, 3, 0.01);

  StreamingRegression stream({{.name = "slope"}, {.name = "offset"}});
  for (Index i = 0; i < run.samples(); ++i) {
    stream.add(Eigen::Vector2d(run.axis[i], 1), run.outputs(i, 0), 2.0);
  }
  expect_close(stream.estimate()["slope"].value, 3, 0.01);
}

void validate_and_rank() {
  Estimate fit = LeastSquares{}.estimate(Problem{Decay{}, decay(2, 1)});
  const Score score = validate(Decay{}, fit, decay(3, 2), {.warmup = 10});
  expect(score.samples == 31 && score.fit_percent > 90 && score.rmse < 0.02);
  const Validation wrong{.warmup = 0, .refit = {"rate"}, .keep = {"height"}, .fitted = 0};
  expect(validate(Decay{}, fit, decay(3, 2), wrong).rmse > 0.1);
  fit.validation = {score, score};
  expect(pooled(fit.validation).samples == 62);
  expect_close(criterion_of(fit, Criterion::validation), score.rmse);
  expect_close(criterion_of(fit, Criterion::bic) - criterion_of(fit, Criterion::aic),
               2 * std::log(41.0) - 4, 0.6);

  Problem problem{Polynomial{}, line(1)};
  problem.fix("twin", 0);
  const TermRanking options{.terms = {"slope", "bend"},
                            .criterion = Criterion::bic,
                            .validation = {},
                            .executor = {},
                            .progress = {}};
  const std::vector<RankedTerms> ranking =
      rank_terms(LinearLeastSquares{}, problem, options, {line(2)});
  expect(ranking.size() == 4 && ranking[0].criterion < ranking[3].criterion);
  expect(ranking[0].terms.at(0) == "slope" && ranking[0].estimate.validation.at(0).rmse < 0.02);
}

const bool listed = enlist("fitting", {fit_a_model, adjust_a_problem, survive_an_outlier,
                                       fit_functions, regress, validate_and_rank});

}  // namespace fitting_programs
