#include "greyfit/analysis/sobol.hpp"

#include <iostream>
#include <numbers>

#include "support/catch.hpp"
#include "support/lines.hpp"

namespace sobol_test {

using namespace greyfit;
using std::numbers::pi;

std::vector<Parameter> angles() {
  return {{.name = "x", .lower = -pi, .upper = pi},
          {.name = "y", .lower = -pi, .upper = pi},
          {.name = "z", .lower = -pi, .upper = pi}};
}

double ishigami(const Eigen::VectorXd& p) {
  return std::sin(p[0]) * (1 + 0.1 * std::pow(p[2], 4)) + 7 * std::pow(std::sin(p[1]), 2);
}

// The first-order and the total index of each parameter.
std::array<std::array<double, 2>, 3> ishigami_indices() {
  const double x = 0.5 * std::pow(1 + 0.1 * std::pow(pi, 4) / 5, 2);
  const double y = 49.0 / 8;
  const double xz = 0.01 * std::pow(pi, 8) * 8 / 225;
  const double all = x + y + xz;
  return {{{x / all, (x + xz) / all}, {y / all, y / all}, {0, xz / all}}};
}

TEST_CASE("the Ishigami function's indices are the analytic ones") {
  double worst = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Sensitivity found = Sobol{.seed = seed}.analyse(angles(), ishigami);
    for (int i = 0; i < 3; ++i) {
      worst = std::max({worst, std::abs(found.indices[i].first_order - ishigami_indices()[i][0]),
                        std::abs(found.indices[i].total - ishigami_indices()[i][1])});
    }
    CHECK(found.evaluated == 5 * Sobol{}.samples);
    CHECK(found.warnings.empty());
  }
  std::cout << "Ishigami: the worst error over 20 seeds is " << worst << '\n';
  CHECK(worst < 0.01);
}

TEST_CASE("the intervals of Sobol indices cover about 95%") {
  double covered = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Sensitivity found = Sobol{.samples = 1000, .seed = seed}.analyse(angles(), ishigami);
    for (int i = 0; i < 3; ++i) {
      covered += found.indices[i].first_order_interval.contains(ishigami_indices()[i][0]) ? 1 : 0;
      covered += found.indices[i].total_interval.contains(ishigami_indices()[i][1]) ? 1 : 0;
    }
  }
  std::cout << "Ishigami: the intervals cover " << covered / 12 << "%\n";
  CHECK_THAT(covered / 1200, WithinAbs(0.95, 0.025));
}

TEST_CASE("an added constant changes nothing and a constant is reported") {
  const Sensitivity plain = Sobol{}.analyse(angles(), ishigami);
  const Sensitivity raised =
      Sobol{}.analyse(angles(), [](const Eigen::VectorXd& p) { return ishigami(p) + 1e6; });
  for (const SobolIndex& index : plain.indices) {
    const SobolIndex& other = raised[index.name];
    CHECK_THAT(other.first_order, WithinAbs(index.first_order, 1e-9));
    CHECK_THAT(other.total, WithinAbs(index.total, 1e-9));
    CHECK_THAT(other.first_order_interval.lower, WithinAbs(index.first_order_interval.lower, 1e-9));
  }
  const double level = GENERATE(0.0, 0.3);
  const Sensitivity constant = Sobol{}.analyse(angles(), [&](const Eigen::VectorXd& p) {
    return level * (std::pow(std::sin(p[0]), 2) + std::pow(std::cos(p[0]), 2));
  });
  REQUIRE(constant.warnings.size() == 1);
  CHECK(constant.warnings[0].code == "constant_output");
  CHECK(std::isnan(constant["x"].total));
}

TEST_CASE("a problem's indices follow its priors for each output and for all") {
  testing::Line model{{{.name = "offset", .lower = -3.0, .upper = 3.0},
                       {.name = "held", .value = 5.0, .fixed = true},
                       {.name = "slope", .prior = Prior::normal(1, 2)}}};
  Random random(1);
  const Experiment run = testing::line_run(0, 0, 0, 3, random);
  const Sensitivity found = Sobol{}.analyse(Problem{model, {run, run}});
  REQUIRE(found.indices.size() == 2);
  REQUIRE(found.total_by_output.rows() == 6);
  CHECK_THAT(found["slope"].first_order, WithinAbs(8.0 / 17, 0.005));
  CHECK_THAT(found.total_by_output(3, 1), WithinAbs(4.0 / 7, 0.005));
  CHECK_THAT(found.first_order_by_output(1, 0), WithinAbs(1, 0.005));
  CHECK(found.total_by_output(1, 1) == 0);
}

TEST_CASE("Sobol counts failed evaluations") {
  const Sensitivity found = Sobol{.samples = 1024}.analyse(angles(), [](const Eigen::VectorXd& p) {
    return p[0] > 3 ? throw EvaluationError("it buckled") : ishigami(p);
  });
  CHECK_THAT(found.failed, WithinRel(1024 * (pi - 3) / pi, 0.25));
  REQUIRE(found.warnings.size() == 1);
  CHECK_THAT(found.warnings[0].message, Says("it buckled"));
  CHECK_THROWS_AS(Sobol{}.analyse(angles(), [](const Eigen::VectorXd&) { return missing; }),
                  EvaluationError);
}

TEST_CASE("Sobol indices are the same on two threads", "[threads]") {
  const Sensitivity threaded = Sobol{.executor = ThreadExecutor{2}}.analyse(angles(), ishigami);
  CHECK(threaded["x"].first_order == Sobol{}.analyse(angles(), ishigami)["x"].first_order);
}

TEST_CASE("cancelled Sobol indices rest on the samples so far") {
  const Sobol half{.progress = [](const Progress& now) { return 2 * now.done < now.total; }};
  const Sensitivity found = half.analyse(angles(), ishigami);
  CHECK(found.status == Status::cancelled);
  CHECK(found.evaluated == 5 * half.samples / 2);
  CHECK_THAT(found["y"].total, WithinAbs(ishigami_indices()[1][1], 0.02));
}

TEST_CASE("Sobol names a parameter that has no range") {
  CHECK_THROWS_WITH(Sobol{}.analyse({{.name = "mass", .lower = 0.0}}, ishigami),
                    Says("'mass' has no range"));
  CHECK_THROWS_WITH(Sobol{.samples = 5}.analyse(angles(), ishigami), Says("at least 32"));
}

}  // namespace sobol_test
