// What someone who writes an estimator or wraps a model relies on.
#include <Eigen/Cholesky>

#include "greyfit/core/batch.hpp"
#include "greyfit/estimate/assessment.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/inner_model.hpp"
#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "support/conformance.hpp"
#include "support/systems.hpp"

namespace open_interface_test {

using namespace greyfit;
using testing::values;

// Its inputs are its regressor.
struct Linear {
  Index size = 2;

  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all(size);
    for (Index k = 0; k < size; ++k) {
      all[k].name = std::string(1, static_cast<char>('a' + k));
    }
    return all;
  }

  static void regressor(const Experiment& run, Index sample, Eigen::MatrixXd& rows) {
    rows = run.inputs.row(sample);
  }
};

Experiment regression(const Eigen::VectorXd& truth, double noise, Random& random) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(60, 0, 1),
                 .inputs = random.normals(60 * truth.size()).reshaped(60, truth.size())};
  run.outputs = run.inputs * truth + noise * random.normals(60);
  return run;
}

// Not an aggregate, and it lists the parameters in an order of its own.
class GaussNewton {
 public:
  explicit GaussNewton(int steps) : steps_(steps) {}

  [[nodiscard]] Estimate estimate(const Objective& problem) const {
    Eigen::VectorXd found = problem.values();
    for (int step = 0; step < steps_; ++step) {
      found = linearise(problem, found).minimum();
    }
    Estimate result = assess(problem, found, {.method = "Gauss-Newton"});
    std::ranges::reverse(result.parameters);
    result.covariance.reverseInPlace();
    return result;
  }

 private:
  int steps_;
};

static_assert(Estimator<GaussNewton, Objective>);

TEST_CASE("a linearisation agrees with the normal equations of any regression") {
  Random random(GENERATE(1, 2, 3));
  const Experiment run = regression(random.normals(4), 0.1, random);
  Problem problem{Linear{4}, run};
  problem.set_noise(0.5);
  const Eigen::VectorXd at = random.normals(4);
  const Eigen::MatrixXd slopes = run.inputs / 0.5;
  const Eigen::VectorXd residuals = slopes * at - run.outputs / 0.5;
  const Eigen::MatrixXd normal = slopes.transpose() * slopes;
  const Eigen::VectorXd gradient = slopes.transpose() * residuals;

  const Linearisation local = linearise(problem, at);
  CHECK_THAT(local.cost(), WithinRel(residuals.squaredNorm(), 1e-12));
  CHECK(local.residuals()[0].isApprox(0.5 * residuals, 1e-12));
  CHECK(local.gradient().isApprox(gradient, 1e-12));
  CHECK(local.information().isApprox(normal, 1e-12));
  CHECK((local.covariance() * normal).isIdentity(1e-12));
  CHECK(local.rank() == 4);
  for (const double damping : {0.0, 3.0}) {
    Eigen::MatrixXd damped = normal;
    damped.diagonal() *= 1 + damping;
    CHECK(local.minimum(damping).isApprox(at - damped.llt().solve(gradient), 1e-10));
  }
  const Eigen::VectorXd other = random.normals(4);
  CHECK_THAT(local.cost_at(other), WithinRel(linearise(problem, other).cost(), 1e-12));
}

TEST_CASE("a linearisation keeps to fixed values and bounds and priors") {
  Random random(1);
  Problem problem{Linear{3}, regression(values({1, 2, 3}), 0.1, random)};
  problem.fix("a", 0.5);
  problem.bound("b", {-1, 1});
  problem.parameter("c").prior = Prior::normal(4, 2);
  const Linearisation local = linearise(problem, problem.values());
  CHECK(local.minimum()[0] == 0.5);
  CHECK(local.minimum()[1] == 1);
  CHECK((local.gradient()[0] == 0 && local.covariance().row(0).isZero(0)));
  CHECK_THAT(local.cost() - linearise(problem, problem.values(), {.priors = false}).cost(),
             WithinRel(4.0, 1e-9));
  CHECK_THROWS_WITH(linearise(problem, values({0.5, 2, 0})), Says("outside its bounds"));
  CHECK_THROWS_AS(linearise(problem, values({0.5, 0})), InvalidArgument);
  CHECK_THROWS_AS(local.minimum(-1), InvalidArgument);
  CHECK_THROWS_WITH(problem.measurements(1), Says("no experiment 1"));
  CHECK_THROWS_WITH(problem.head(0.5), Says("causal"));
}

TEST_CASE("given values get the textbook error bars and are unreliable far from the best") {
  Random random(1);
  const Experiment run = regression(values({1, 2}), 0.1, random);
  Problem problem{Linear{}, run};
  if (GENERATE(false, true)) {  // A prior too wide to matter makes the noise an unknown of its own.
    problem.parameter("a").prior = Prior::normal(0, 1e6);
  }
  const Eigen::MatrixXd inverse =
      (run.inputs.transpose() * run.inputs).llt().solve(Eigen::MatrixXd::Identity(2, 2));
  const Eigen::VectorXd best = inverse * (run.inputs.transpose() * run.outputs);
  const double variance = (run.inputs * best - run.outputs).squaredNorm() / 58;

  const Estimate result = assess(problem, best, {.method = "mine", .iterations = 3});
  testing::check_estimate(result);
  CHECK(result.values() == best);
  CHECK(result.covariance.isApprox(variance * inverse, 1e-9));
  CHECK((result.method == "mine" && result.iterations == 3));
  CHECK((result.status == Status::converged && result.verdict == Verdict::good));

  const Eigen::VectorXd off = best + values({5 * result["a"].sd, 0});
  const Estimate far = assess(problem, off);
  CHECK(far.values() == off);
  CHECK((far.status == Status::not_converged && far.verdict == Verdict::unreliable));
  CHECK_THAT(far.reason, Says("from those that fit best"));
  CHECK(assess(problem, off, {.tolerance = 10}).verdict == Verdict::good);
}

struct Named {
  std::string name;
  std::pair<Eigen::VectorXd, Posterior> contents;

  auto fields() { return std::tie(name, contents); }
};

TEST_CASE("a parallel map returns structs and pairs and posteriors whole", "[threads]") {
  const auto results = parallel_map(ThreadExecutor{2}, 5, [](Index i) {
    Named item{.name = std::to_string(i), .contents = {Eigen::VectorXd::Ones(i), {}}};
    item.contents.second.reason = "because";
    item.contents.second.draws.setConstant(i, 2, 7);
    return item;
  });
  REQUIRE(results.size() == 5);
  CHECK((results[3].name == "3" && results[3].contents.first.sum() == 3));
  CHECK(results[3].contents.second.reason == "because");
  CHECK(results[3].contents.second.draws.sum() == 42);
  CHECK(parallel_map(ThreadExecutor{2}, 3, [](Index i) { return i == 1; }) ==
        std::vector{false, true, false});
  CHECK_THROWS_AS(parallel_map({}, -1, [](Index i) { return i; }), InvalidArgument);
}

// Any model, seen through a sensor with a gain.
template <Model M>
struct WithGain {
  using Data = DataOf<M>;
  M inner;

  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = inner.parameters();
    all.push_back({.name = "gain", .value = 2});
    return all;
  }

  [[nodiscard]] WithGain prepare(const Data& experiment) const {
    return {prepare_inner(inner, experiment)};
  }

  void predict(const auto& p, const Data& experiment, auto& predicted) const {
    predicted = inner_prediction(inner, p.first(p.size() - 1), experiment);
    for (auto& value : predicted.reshaped()) {
      value *= p.back();
    }
  }
};

TEST_CASE("a model can wrap another whichever way that gets its derivatives") {
  const Eigen::VectorXd time = time_range(0, 0.02, 4);
  const Experiment decay{.axis = time, .outputs = 2 * testing::linear_decay(time, 0.5, 30, 1, 0)};
  const WithGain<OdeModel<testing::Duffing>> simulated{OdeModel{testing::Duffing{}}};
  testing::check_model(simulated, decay);
  const Problem problem{simulated, decay};
  CHECK(problem.residuals(problem.values(), 0).norm() < 1e-6);

  const CurveModel lag{{{.name = "lag", .value = 0.3}}, [](double w, std::span<const double> p) {
                         return 1.0 / std::complex(1.0, w * p[0]);
                       }};
  testing::check_model(WithGain<decltype(lag)>{lag},
                       ComplexExperiment{.axis = time, .outputs = Eigen::VectorXcd::Ones(201)});
  CHECK_THROWS_WITH(inner_prediction(Linear{}, std::span<const double>(), decay),
                    Says("has 2 parameters"));
}

std::vector<Problem<Linear>> specimens(int count, double noise) {
  Random random(4);
  std::vector<Problem<Linear>> all;
  all.reserve(count);
  for (int specimen = 0; specimen < count; ++specimen) {
    all.emplace_back(Linear{},
                     regression(values({10, -3}) + 0.2 * random.normals(2), noise, random));
  }
  return all;
}

TEST_CASE("a population fitted by another estimator is that of least squares") {
  const auto problems = specimens(20, 1);
  const std::vector<Objective> objectives(problems.begin(), problems.end());
  const Population separate = SeparateFits{}.estimate(problems, GaussNewton(1));
  CHECK(separate.specimens[0].method == "Gauss-Newton");
  CHECK(separate.specimen_values.isApprox(SeparateFits{}.estimate(objectives).specimen_values));
  CHECK(separate.verdict == Verdict::good);

  // For a linear model, a fit's normal is the specimen's likelihood.
  const Population mine = Hierarchical{}.estimate(problems, GaussNewton(1));
  const Population usual = Hierarchical{}.estimate(objectives);
  CHECK((mine.verdict == Verdict::good && usual.verdict == Verdict::good));
  for (const char* name : {"a", "b"}) {
    CHECK_THAT(mine[name].value, WithinAbs(usual[name].value, 0.06 * usual[name].sd));
    CHECK_THAT(mine[name].sd, WithinRel(usual[name].sd, 0.06));
  }
  CHECK_THROWS_WITH(SeparateFits{.fit = {.starts = 3}}.estimate(problems, GaussNewton(1)),
                    Says("takes the place of"));
}

TEST_CASE("a population is no better than its specimens and their number") {
  auto problems = specimens(12, 0.1);
  const Population unfitted = SeparateFits{}.estimate(problems, GaussNewton(0));
  CHECK(unfitted.verdict == Verdict::unreliable);

  Experiment wrong = problems[4].experiments()[0];
  wrong.outputs.array() += 20 * (6 * wrong.axis.array()).sin();
  problems[4] = Problem{Linear{}, wrong};
  const Population spoilt = Hierarchical{.draws = 500}.estimate(problems, GaussNewton(1));
  CHECK(spoilt.verdict == Verdict::unreliable);
  CHECK_THAT(spoilt.reason, Says("specimen 5"));

  const Population few = SeparateFits{}.estimate(specimens(3, 0.1), GaussNewton(1));
  CHECK(few.verdict == Verdict::approximate);
  CHECK_THAT(few.advice, Says("Hierarchical"));
}

struct Holding {
  double value;

  [[nodiscard]] Estimate estimate(Objective problem) const {
    problem.fix("b", value);
    return LeastSquares{}.estimate(problem);
  }
};

TEST_CASE("what an estimator holds fixed stays so in a population and a posterior") {
  const auto problems = specimens(12, 1);
  const Population population = Hierarchical{.draws = 500}.estimate(problems, Holding{-3});
  CHECK((population["b"].fixed && population["b"].value == -3 && !population["a"].fixed));
  const Posterior posterior = Metropolis{.draws = 1000}.estimate(problems[0], Holding{-3});
  CHECK((posterior["b"].fixed && posterior["b"].value == -3));
  const Estimate fit = Holding{-3}.estimate(problems[0]);
  CHECK_THAT(posterior["a"].value, WithinAbs(fit["a"].value, 0.1 * fit["a"].sd));
}

TEST_CASE("a posterior's verdict is that of its chains and its model") {
  Problem problem = specimens(1, 0.1)[0];
  CHECK(Metropolis{}.estimate(problem).verdict == Verdict::good);
  CHECK(Metropolis{}.estimate(Density{problem}).verdict == Verdict::good);
  CHECK(Metropolis{.fit = {.starts = 2}}.estimate(Density{problem}).has_warning("option_ignored"));

  const Posterior brief = Metropolis{.draws = 20}.estimate(problem);
  CHECK(brief.verdict == Verdict::unreliable);
  CHECK_THAT(brief.reason, Says("chains have not converged"));

  Experiment wrong = problem.experiments()[0];
  wrong.outputs.array() += 20 * (6 * wrong.axis.array()).sin();
  CHECK(Metropolis{}.estimate(Problem{Linear{}, wrong}).verdict == Verdict::unreliable);

  problem.parameter("a").prior = Prior::custom([](double a) { return -std::abs(a - 10); });
  CHECK(LeastSquares{}.estimate(problem).verdict == Verdict::approximate);
  CHECK(Metropolis{}.estimate(problem).verdict == Verdict::good);
}

TEST_CASE("a posterior weighs each experiment by its own noise") {
  Random random(2);
  const Problem problem{
      Linear{}, {regression(values({1, 2}), 0.01, random), regression(values({1, 2}), 1, random)}};
  const Posterior posterior = Metropolis{}.estimate(problem);
  CHECK(posterior.noise_factors.rows() == 2);
  CHECK_THAT(posterior["a"].sd, WithinRel(0.01 / std::sqrt(60), 0.3));
}

TEST_CASE("a column of rounding error is named and a small unit is not") {
  Random random(GENERATE(1, 2, 3));
  Experiment run = regression(values({1, 0}), GENERATE(0.0, 0.1), random);
  run.inputs.col(1) *= std::cos(std::numbers::pi / 2);
  const Estimate fit = LeastSquares{}.estimate(Problem{Linear{}, run});
  REQUIRE(fit.has_warning("unidentifiable"));
  CHECK_THAT(fit.warnings.back().message, Says("'b'") && Says("rounding error"));

  run.outputs += 1e17 * run.inputs.col(1);
  CHECK_FALSE(LeastSquares{}.estimate(Problem{Linear{}, run}).has_warning("unidentifiable"));
}

TEST_CASE("a warning of correlation gives a factor only if the error bars grew") {
  Random random(1);
  Experiment run = regression(values({1}), 0.001, random);
  run.inputs = run.axis;
  run.outputs = run.axis.array() + 0.01 * (170 * run.axis.array()).sin();
  const Estimate fit = LeastSquares{}.estimate(Problem{Linear{1}, run});
  REQUIRE(fit.has_warning("correlated_residuals"));
  CHECK_THAT(fit.warnings[0].message, !Says("times"));
}

TEST_CASE("an ODE fit takes no more steps than allowed and reports no more than its total") {
  const Index allowed = GENERATE(0, 1, 5, 19, 20, 45, 120);
  const Eigen::VectorXd time = time_range(0, 0.005, 12);
  const Problem problem{OdeModel{testing::Duffing{}, {.steps_per_sample = 1}},
                        Experiment{.axis = time,
                                   .outputs = testing::with_noise(
                                       testing::linear_decay(time, 0.3, 900, 1, 0), 0.01, 1)}};
  Progress last;
  const auto note = [&](const Progress& now) { return last = now, true; };
  const Estimate fit = LeastSquares{.max_iterations = allowed, .progress = note}.estimate(problem);
  CHECK(fit.iterations <= allowed);
  CHECK(last.done <= fit.iterations);
  CHECK(last.total == allowed);
  CHECK(LeastSquares{.max_iterations = allowed, .starts = 2}.estimate(problem).iterations <=
        allowed);

  if (const Index stop = last.done - 1; stop > 0) {
    const auto cancel = [&](const Progress& now) { return now.done < stop; };
    CHECK(LeastSquares{.max_iterations = allowed, .progress = cancel}.estimate(problem).status ==
          Status::cancelled);
  }
}

}  // namespace open_interface_test
