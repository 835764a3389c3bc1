#include <numeric>

#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/assess/covariance.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace many_experiments_test {

using namespace greyfit;
using detail::product;

Eigen::MatrixXd random_matrix(Index rows, Index columns, Random& random) {
  const Eigen::VectorXd entries = random.normals(rows * columns);
  return Eigen::MatrixXd::Map(entries.data(), rows, columns);
}

detail::ArrowFactor random_factor(Index shared, Random& random) {
  detail::ArrowFactor factor{random_matrix(shared + 1, shared + 1, random)};
  factor.shared.row(shared).head(shared).setZero();
  for (const Index size : {2, 1, 3, 2, 2}) {
    factor.own.push_back(random_matrix(size, size + shared + 1, random));
  }
  return factor;
}

bool alike(const Eigen::MatrixXd& first, const Eigen::MatrixXd& second, double share = 1e-8) {
  return (first - second).norm() <= share * second.norm();
}

TEST_CASE("the block decomposition takes the steps of one dense SVD") {
  for (int seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    Random random(seed);
    const Index shared = seed % 4;
    detail::ArrowFactor factor = random_factor(shared, random);
    if (seed % 3 == 1) {  // Two own unknowns act alike.
      factor.own[2].col(1) = 2 * factor.own[2].col(0);
    }
    if (seed % 5 < 2 && shared > 0) {  // A shared one acts as the first of each block does.
      factor.shared.col(0).setZero();
      for (Eigen::MatrixXd& block : factor.own) {
        block.col(block.rows()) = 3 * block.col(0);
      }
    }
    const Index size = factor.unknowns();
    factor.scale_columns((3 * random.normals(size)).array().exp());
    Eigen::VectorXd scales = factor.column_norms();
    scales[seed % size] *= seed % 2;
    const detail::ArrowSvd blocks(factor, scales, 1e-12);
    const detail::ScaledSvd dense(factor.dense().topLeftCorner(size, size), scales, 1e-12);

    CHECK(blocks.rank() == dense.rank());
    CHECK_THAT(blocks.reach(),
               WithinRel(product(dense.range().transpose(), factor.residual()).norm(), 1e-9));
    for (const double radius : {infinity, 2.0, 0.01}) {
      CHECK(alike(scales.cwiseProduct(blocks.step(radius)),
                  scales.cwiseProduct(dense.step(factor.residual(), radius))));
    }
  }
}

TEST_CASE("the covariance from blocks is the dense sandwich") {
  for (int seed = 0; seed < 8; ++seed) {
    Random random(seed);
    const detail::ArrowFactor factor = random_factor(seed % 4, random);
    const detail::ArrowFactor filling = random_factor(seed % 4, random);
    const Index size = factor.unknowns();
    const Eigen::MatrixXd root =
        detail::ScaledSvd(factor.dense().topLeftCorner(size, size), factor.column_norms(), 0)
            .inverse_root();
    const Eigen::MatrixXd white = product(root, root.transpose());
    const Eigen::MatrixXd half = product(filling.dense().topLeftCorner(size, size), white);
    const Eigen::MatrixXd expected = product(half.transpose(), half);

    std::vector<Index> places(size);
    std::iota(places.begin(), places.end(), 0);
    const detail::ArrowSvd svd(factor, factor.column_norms(), 1e-12);
    CHECK(alike(detail::Covariance(svd.inverse_root(), 2).dense(size, places), 4 * white));
    const detail::Covariance sandwich(svd.inverse_root(), filling);
    CHECK(alike(sandwich.dense(size, places), expected));
    CHECK(alike(sandwich.sds(), expected.diagonal().cwiseSqrt()));
  }
}

/// height exp(-rate t) + offset + drift t + level. The level can only be told from the offsets if
/// they have a prior.
struct Decays {
  static std::vector<Parameter> parameters() {
    return {{.name = "height", .value = 1, .per_experiment = true},
            {.name = "rate", .value = 0.5},
            {.name = "offset", .per_experiment = true},
            {.name = "drift"},
            {.name = "level", .fixed = true}};
  }

  template <Number Scalar>
  static void predict(std::span<const Scalar> p, const Experiment& run, Matrix<Scalar>& predicted) {
    for (Index i = 0; i < run.samples(); ++i) {
      predicted(i, 0) = p[0] * exp(-p[1] * run.axis[i]) + p[2] + p[3] * run.axis[i] + p[4];
    }
  }
};

constexpr Index runs = 20;

/// @param memory The correlation of neighbouring samples' noise.
/// @param louder The noise of every other run over that of the rest.
Objective decays(double memory = 0, double louder = 1) {
  Random random(7);
  std::vector<Experiment> all(runs);
  for (Index k = 0; k < runs; ++k) {
    all[k].axis = Eigen::VectorXd::LinSpaced(200, 0, 4);
    Eigen::VectorXd noise = (k % 2 == 0 ? 0.01 : 0.01 * louder) * random.normals(200);
    for (Index i = 1; i < noise.size(); ++i) {
      noise[i] += memory * noise[i - 1];
    }
    const Eigen::ArrayXd t = all[k].axis;
    const double height = random.uniform(1, 3);
    all[k].outputs = height * (-1.5 * t).exp() + 0.1 * random.normal() + 0.05 * t + noise.array();
  }
  return Problem{Decays{}, all};
}

/// The same problem, with all its unknowns in one matrix.
Objective without_blocks(Objective problem) {
  for (Parameter& parameter : problem.mutable_parameters()) {
    parameter.per_experiment = false;
  }
  REQUIRE(detail::quadratic_model(problem, problem.values(), Eigen::VectorXd::Ones(1))
              .factor.own.empty());
  return problem;
}

template <typename Fitter>
Estimate check_against_dense(const Objective& problem, const Fitter& fitter) {
  REQUIRE(detail::quadratic_model(problem, problem.values(), Eigen::VectorXd::Ones(1))
              .factor.own.size() == runs);
  Estimate blocks = fitter.estimate(problem);
  const Estimate dense = fitter.estimate(without_blocks(problem));
  CHECK(blocks.status == Status::converged);
  // An experiment's own unknown may be undetermined, but in one matrix all count as shared.
  const bool undetermined =
      std::ranges::count(dense.parameters, infinity, &ParameterEstimate::sd) > 0;
  CHECK(dense.verdict == (undetermined ? Verdict::unreliable : blocks.verdict));
  CHECK(blocks.degrees_of_freedom == dense.degrees_of_freedom);
  CHECK(blocks.warnings.size() == dense.warnings.size());
  CHECK(alike(blocks.values(), dense.values(), 1e-6));
  const auto finite = [](const Estimate& fit) { return fit.covariance.cwiseMin(1).eval(); };
  CHECK(alike(finite(blocks), finite(dense), 1e-4));
  return blocks;
}

TEST_CASE("a fit by blocks is the dense fit") {
  Objective problem = decays();
  SECTION("as it comes") {
    CHECK(check_against_dense(problem, LeastSquares{}).verdict == Verdict::good);
  }
  SECTION("with many parameters on their bounds") {
    problem.bound("offset", {0, 0.1});
    problem.bound("rate", {0, 1.45});
    const Estimate fit = check_against_dense(problem, LeastSquares{});
    CHECK(std::ranges::count(fit.parameters, true, &ParameterEstimate::at_bound) > runs / 3);
  }
  SECTION("with priors and a robust loss") {
    problem.release("level");
    for (Parameter& parameter : problem.mutable_parameters()) {
      if (parameter.name.starts_with("offset") || parameter.name == "drift") {
        parameter.prior = Prior::normal(0, 0.1);
      }
    }
    check_against_dense(problem, LeastSquares{.loss = {Loss::Kind::huber}});
  }
  SECTION("by variable projection") {
    check_against_dense(problem, VariableProjection{.linear = {"height", "offset", "drift"}});
    check_against_dense(problem, VariableProjection{.linear = {"offset", "drift"}});
  }
  SECTION("with noise that is correlated and unequal") {
    const Estimate fit =
        check_against_dense(decays(0.8, 4), LeastSquares{.executor = ThreadExecutor{2}});
    CHECK(fit.has_warning("correlated_residuals"));
    CHECK(fit.noise_factors.rows() == runs);
  }
}

TEST_CASE("a fit by blocks names what is not determined") {
  Objective problem = decays();
  problem.release("level");
  const Estimate fit = check_against_dense(problem, LeastSquares{});
  CHECK(std::isinf(fit["level"].sd));
  CHECK(std::isinf(fit["offset[20]"].sd));
  CHECK(fit["height[20]"].sd < 0.01);
  CHECK_THAT(fit.warnings.at(0).message, Says("cannot separate 'level', 'offset[1]', 'offset[2]'"));

  problem.fix("level", 0);
  problem.fix("rate", 0);
  const Estimate flat = check_against_dense(problem, LeastSquares{.check_residuals = false});
  CHECK(std::isfinite(flat["drift"].sd));
  CHECK_THAT(flat.warnings.at(2).message,
             Says("'height[3]', 'offset[3]': changing them in the proportion 1 : -1"));
}

TEST_CASE("a linearisation by blocks has the information of the Jacobian") {
  const Objective problem = decays();
  Eigen::MatrixXd information = Eigen::MatrixXd::Zero(2 * runs + 3, 2 * runs + 3);
  for (Index k = 0; k < runs; ++k) {
    const Eigen::MatrixXd jacobian = problem.jacobian(problem.values(), k);
    information += product(jacobian.transpose(), jacobian);
  }
  const Linearisation blocks = linearise(problem, problem.values());
  CHECK(alike(blocks.information(), information));
  CHECK(alike(blocks.minimum(0.1),
              linearise(without_blocks(problem), problem.values()).minimum(0.1)));
}

TEST_CASE("a long series has the same autoregression on any number of threads", "[threads]") {
  Eigen::VectorXd series = Random(3).normals(140'001);
  for (Index t = 1; t < series.size(); ++t) {
    series[t] += 0.7 * series[t - 1];
  }
  const detail::Autoregression serial = detail::fit_autoregression(series);
  const Index pairs = series.size() - 1;
  REQUIRE(serial.coefficients.size() == 1);
  CHECK_THAT(serial.coefficients[0],
             WithinRel(series.head(pairs).dot(series.tail(pairs)) / series.squaredNorm(), 1e-12));
  CHECK(detail::fit_autoregression(series, ThreadExecutor{2}).coefficients == serial.coefficients);
}

TEST_CASE("the coloured factor is that of the filtered Jacobian") {
  const Objective problem = decays();
  const Eigen::VectorXd values = problem.values();
  std::vector<Eigen::VectorXd> residuals;
  Eigen::MatrixXd expected = Eigen::MatrixXd::Zero(values.size(), values.size());
  for (Index k = 0; k < runs; ++k) {
    Eigen::VectorXd& noise = residuals.emplace_back(Random(k).normals(200));
    for (Index lag = 1 + k % 9, t = lag; t < noise.size(); ++t) {
      noise[t] += 0.6 * noise[t - lag];
    }
    const auto [taps, sd] = detail::fit_autoregression(noise);
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(400, values.size());
    rows.topRows(200) = sd * problem.jacobian(values, k);
    for (Index t = 0; t < rows.rows(); ++t) {
      for (Index lag = 1; lag <= std::min(t, std::ssize(taps)); ++lag) {
        rows.row(t) += taps[lag - 1] * rows.row(t - lag);
      }
    }
    expected += product(rows.transpose(), rows);
  }
  const Eigen::MatrixXd factor =
      detail::coloured_factor(problem, values, residuals, Eigen::VectorXd::Ones(1), {}, 1, {})
          .dense();
  const Index own = 2 * runs;
  const Eigen::MatrixXd found = product(factor.transpose(), factor);
  CHECK(alike(found.topLeftCorner(2, 2), expected.topLeftCorner(2, 2), 1e-6));
  CHECK(alike(found.block(2, 2, own, own), expected.bottomRightCorner(own, own), 1e-6));
}

}  // namespace many_experiments_test
