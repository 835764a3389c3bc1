#include "greyfit/estimate/linear_least_squares.hpp"

#include "greyfit/estimate/base_parameters.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"

namespace linear_least_squares_test {

using namespace greyfit;

// Every output has the inputs as its regressor.
struct Columns {
  std::vector<Parameter> list;

  [[nodiscard]] std::vector<Parameter> parameters() const { return list; }
  static void regressor(const Experiment& run, Index sample, Eigen::MatrixXd& rows) {
    rows = run.inputs.row(sample).replicate(rows.rows(), 1);
  }
};

const Columns three{{{.name = "a"}, {.name = "b"}, {.name = "c"}}};

Experiment random_rows(Random& random, Index rows, const Eigen::Vector3d& scales) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(rows, 0, 1),
                 .inputs = random.normals(3 * rows).reshaped(rows, 3)};
  run.outputs = run.inputs.rowwise().sum() + 0.1 * random.normals(rows);
  run.inputs *= scales.asDiagonal();
  run.weights = random.normals(rows).cwiseAbs();
  return run;
}

TEST_CASE("the weighted residual is orthogonal to the regressor in any units") {
  Random random(GENERATE(1, 2, 3));
  const Experiment run = random_rows(random, 300, {1e-9, 1, 1e12});
  testing::check_model(three, run);
  const Estimate fit = testing::check_estimator(LinearLeastSquares{}, Problem{three, run});
  const Eigen::VectorXd weights = run.weights.col(0).cwiseAbs2();
  const Eigen::VectorXd pull =
      weights.cwiseProduct(run.inputs.lazyProduct(fit.values()) - run.outputs);
  StreamingRegression stream(three.list);
  for (Index i = 0; i < 300; ++i) {
    stream.add(run.inputs.row(i).transpose(), run.outputs(i, 0), run.weights(i, 0));
  }
  const Estimate streamed = stream.estimate();
  testing::check_estimate(streamed);
  for (Index k = 0; k < 3; ++k) {
    CHECK(std::abs(run.inputs.col(k).dot(pull)) < 1e-11 * run.inputs.col(k).norm() * pull.norm());
    CHECK_THAT(streamed.parameters[k].value, WithinRel(fit.parameters[k].value, 1e-10));
    CHECK_THAT(streamed.parameters[k].sd, WithinRel(fit.parameters[k].sd, 1e-9));
  }
  CHECK_THAT(streamed.rmse, WithinRel(fit.rmse, 1e-9));
  CHECK_THROWS_WITH(stream.add(Eigen::Vector3d(1, 2, 3), missing), Says("row 301"));
}

TEST_CASE("forgetting equals weights that fall with a row's age") {
  Random random(7);
  for (const Index rows : {50, 128, 700}) {
    const double forgetting = random.uniform(0.9, 0.999);
    Experiment run = random_rows(random, rows, {1, 1, 1});
    StreamingRegression stream(three.list, forgetting);
    for (Index i = 0; i < rows; ++i) {
      stream.add(run.inputs.row(i).transpose(), run.outputs(i, 0), run.weights(i, 0));
      run.weights(i, 0) *= std::pow(forgetting, 0.5 * static_cast<double>(rows - 1 - i));
    }
    const Estimate expected = LinearLeastSquares{}.estimate(Problem{three, run});
    CHECK((stream.estimate().values() - expected.values()).norm() < 1e-9);
  }
  CHECK_THROWS_WITH(StreamingRegression(three.list, 0), Says("forgetting"));
  CHECK_THROWS_WITH(StreamingRegression(three.list, 1.01), Says("forgetting"));
}

TEST_CASE("a forgetful stream follows a change with error bars that match its scatter") {
  constexpr int trials = 200;
  double squares = 0;
  Random random(8);
  for (int trial = 0; trial < trials; ++trial) {
    StreamingRegression friction({{.name = "coulomb"}, {.name = "viscous"}}, 1 - 1.0 / 50);
    for (int i = 0; i < 900; ++i) {
      const double speed = random.normal();
      const double sign = speed > 0 ? 1 : -1;
      friction.add(Eigen::Vector2d(sign, speed),
                   9 * sign + (i < 300 ? 50 : 40) * speed + random.normal());
    }
    const Estimate warm = friction.estimate();
    squares += std::pow((warm["viscous"].value - 40) / warm["viscous"].sd, 2);
  }
  CHECK_THAT(std::sqrt(squares / trials), WithinAbs(1, 0.15));
}

TEST_CASE("a stream's verdict tells a line from a bend and from noise") {
  const auto verdict = [](double slope, double bend) {
    StreamingRegression line({{.name = "slope"}, {.name = "offset"}});
    Random random(9);
    for (int i = 0; i < 1000; ++i) {
      const double x = i / 500.0 - 1;
      line.add(Eigen::Vector2d(x, 1), slope * x + bend * x * x + 0.01 * random.normal());
    }
    return line.estimate().verdict;
  };
  CHECK(verdict(1, 0) == Verdict::good);
  CHECK(verdict(1, 0.1) == Verdict::approximate);
  CHECK(verdict(1, 2) == Verdict::unreliable);
  CHECK(verdict(0, 0) == Verdict::unreliable);
}

TEST_CASE("bounded solutions meet the conditions of optimality") {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Experiment run = random_rows(random, 12, {1, 1, 1});
    run.inputs.col(1) += 2 * random.normal() * run.inputs.col(0);
    run.weights = {};
    Problem problem{three, run};
    for (const char* name : {"a", "b", "c"}) {
      problem.bound(name, {0, random.uniform(0.5, 1.5)});
    }
    const Estimate fit = LinearLeastSquares{}.estimate(problem);
    REQUIRE(fit.status == Status::converged);
    for (Index k = 0; k < 3; ++k) {
      const double slope = run.inputs.col(k).dot(problem.residuals(fit.values(), 0));
      const double outward = fit.parameters[k].value == 0 ? slope : -slope;
      CHECK((fit.parameters[k].at_bound ? outward > -1e-9 : std::abs(slope) < 1e-7));
    }
  }
}

TEST_CASE("each output is weighted by its own estimated noise") {
  Random random(4);
  Experiment run = random_rows(random, 2000, {1, 1, 1});
  run.weights = {};
  run.outputs = run.inputs.rowwise().sum().replicate(1, 2);
  run.outputs.col(0) += 0.001 * random.normals(2000);
  run.outputs.col(1) += random.normals(2000);
  const Estimate fit = LinearLeastSquares{}.estimate(Problem{three, run});
  CHECK_THAT(fit.noise_sd[0], WithinRel(0.001, 0.06));
  CHECK_THAT(fit.noise_sd[1], WithinRel(1.0, 0.06));
  CHECK_THAT(fit["a"].sd, WithinRel(0.001 / std::sqrt(2000), 0.1));
}

TEST_CASE("base parameters are found and written out") {
  Random random(5);
  Experiment run = random_rows(random, 50, {1, 1, 1});
  run.inputs.col(2) = 2 * run.inputs.col(0) - run.inputs.col(1);
  const Problem problem{three, run};
  const BaseParameters base = base_parameters(problem);
  CHECK(base.formulas == std::vector<std::string>{"a + 2 c", "b - c"});
  CHECK_THAT(base.combinations(0, 2), WithinAbs(2, 1e-12));
  CHECK(LinearLeastSquares{}.estimate(problem).has_warning("unidentifiable"));
}

TEST_CASE("as many parameters as observations leave the error bars unknown") {
  Random random(6);
  const Estimate fit =
      LinearLeastSquares{}.estimate(Problem{three, random_rows(random, 3, {1, 1, 1})});
  CHECK((fit.has_warning("too_few_samples") && std::isnan(fit["a"].sd)));
}

}  // namespace linear_least_squares_test
