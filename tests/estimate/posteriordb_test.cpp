// Metropolis with default options against the reference posteriors of posteriordb.
#include <iostream>

#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "support/catch.hpp"
#include "support/json.hpp"

namespace posteriordb_test {

using namespace greyfit;

nlohmann::json load(const std::string& name) {
  return testing::read_json(testing::data_path("posteriordb/" + name + ".json"));
}

// The draws have a column for each of `names`.
void compare(const std::string& model, const Eigen::MatrixXd& draws,
             const std::vector<std::string>& names) {
  const nlohmann::json reference = load(model + ".reference")["parameters"];
  REQUIRE(reference.size() == names.size());
  double mean_error = 0;
  double sd_error = 0;
  double r_hat = 0;
  for (Index k = 0; k < draws.cols(); ++k) {
    const double sd = reference.at(names[k])["sd"];
    const double mean = draws.col(k).mean();
    const double spread = std::sqrt((draws.col(k).array() - mean).square().mean());
    mean_error = std::max(mean_error, std::abs(mean - double{reference[names[k]]["mean"]}) / sd);
    sd_error = std::max(sd_error, std::abs(spread / sd - 1));
    r_hat = std::max(r_hat, diagnose_chains(detail::chains_of(draws, k, 4)).r_hat);
  }
  std::cout << model << ": means within " << mean_error << " sd, sds within " << 100 * sd_error
            << "%, R-hat " << r_hat << '\n';
  CHECK(draws.allFinite());
  CHECK(mean_error < 0.1);
  CHECK(sd_error < 0.1);
  CHECK(r_hat < 1.01);
}

TEST_CASE("posteriordb: eight schools") {
  REQUIRE_DATA("posteriordb/eight_schools.data.json");
  const std::vector<double> effects = load("eight_schools.data")["y"];
  const std::vector<double> errors = load("eight_schools.data")["sigma"];
  const Prior cauchy = Prior::custom([](double x) { return -std::log1p(x * x / 25); });
  std::vector<Parameter> parameters{{.name = "mu", .prior = Prior::normal(0, 5)},
                                    {.name = "tau", .value = 1.0, .lower = 0.0, .prior = cauchy}};
  std::vector<std::string> names{"mu", "tau"};
  for (Index school = 0; school < 8; ++school) {
    parameters.push_back({.name = detail::indexed_name("z", school), .prior = Prior::normal(0, 1)});
    names.push_back(detail::indexed_name("theta", school));
  }
  const Density density{parameters, [&](std::span<const double> p) {
                          double sum = 0;
                          for (int j = 0; j < 8; ++j) {
                            sum += std::pow((effects[j] - p[0] - p[1] * p[2 + j]) / errors[j], 2);
                          }
                          return -0.5 * sum;
                        }};
  Posterior posterior = Metropolis{.seed = GENERATE(0U, 1U, 2U)}.estimate(density);
  CHECK(posterior.status == Status::converged);
  Eigen::MatrixXd& draws = posterior.draws;
  for (Index school = 2; school < 10; ++school) {
    draws.col(school) = draws.col(0) + draws.col(1).cwiseProduct(draws.col(school));
  }
  compare("eight_schools", draws, names);
}

struct LotkaVolterra {
  static constexpr int states = 2;
  static constexpr int outputs = 2;
  static constexpr bool differentiable = false;

  static auto parameters() {
    const Prior rate = Prior::normal(1, 0.5);
    const Prior coupling = Prior::normal(0.05, 0.05);
    return std::to_array<Parameter>(
        {{.name = "theta[1]", .value = 1.0, .lower = 0.0, .prior = rate},
         {.name = "theta[2]", .value = 0.05, .lower = 0.0, .prior = coupling},
         {.name = "theta[3]", .value = 1.0, .lower = 0.0, .prior = rate},
         {.name = "theta[4]", .value = 0.05, .lower = 0.0, .prior = coupling}});
  }

  static auto initial_state() {
    const Prior size = Prior::log_normal(std::log(10.0), 1);
    return std::to_array<Parameter>({{.name = "hares", .value = 30.0, .lower = 0.0, .prior = size},
                                     {.name = "lynx", .value = 4.0, .lower = 0.0, .prior = size}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [a, b, c, d] = at.parameters;
    const auto& [u, v] = at.state;
    rate = {(a - b * v) * u, (d * u - c) * v};
  }

  void output(const auto& at, auto& measured) const { measured = at.state; }
};

// The noise has a prior of its own here, so the problem's residuals go into a Density.
TEST_CASE("posteriordb: lynx and hare", "[slow]") {
  REQUIRE_DATA("posteriordb/hudson_lynx_hare.data.json");
  const nlohmann::json data = load("hudson_lynx_hare.data");
  Experiment pelts{.axis = Eigen::VectorXd::Zero(21), .outputs = Eigen::MatrixXd(21, 2)};
  for (Index row = 0; row < 21; ++row) {
    const nlohmann::json& counts = row == 0 ? data["y_init"] : data["y"][row - 1];
    pelts.axis[row] = row == 0 ? 0 : data["ts"][row - 1].get<double>();
    pelts.outputs.row(row) << counts[0].get<double>(), counts[1].get<double>();
  }
  Problem problem{OdeModel{LotkaVolterra{}, {.tolerance = 1e-6}}, pelts};
  problem.set_residual(Residual::log_ratio);
  problem.start_from(LeastSquares{}.estimate(problem));
  std::vector<Parameter> parameters = problem.parameters();
  for (const char* name : {"sigma[1]", "sigma[2]"}) {
    parameters.push_back({.name = name, .value = 1.0, .prior = Prior::log_normal(-1, 1)});
  }
  const Density density{parameters, [&](std::span<const double> p) {
                          const auto all = problem.residuals(detail::as_vector(p.first(6)), 0);
                          return -21 * std::log(p[6] * p[7]) -
                                 0.5 * all.head(21).squaredNorm() / (p[6] * p[6]) -
                                 0.5 * all.tail(21).squaredNorm() / (p[7] * p[7]);
                        }};
  const Posterior posterior = Metropolis{.seed = GENERATE(0U, 1U, 2U)}.estimate(density);
  CHECK(posterior.status == Status::converged);
  compare("hudson_lynx_hare", posterior.draws,
          {"theta[1]", "theta[2]", "theta[3]", "theta[4]", "z_init[1]", "z_init[2]", "sigma[1]",
           "sigma[2]"});
}

}  // namespace posteriordb_test
