#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace factorisation_test {

using namespace greyfit;

TEST_CASE("the streamed factor and its steps meet their defining equations") {
  Random random(3);
  for (const Index rows : {7, 128, 1001}) {
    const Eigen::MatrixXd a = random.normals(rows * 5).reshaped(rows, 5);
    const Eigen::MatrixXd r = detail::triangular_factor(a);
    CHECK(r.isUpperTriangular());
    CHECK((r.transpose().lazyProduct(r) - a.transpose().lazyProduct(a)).norm() <
          1e-13 * a.squaredNorm());

    const detail::ScaledSvd svd(r, Eigen::VectorXd::Constant(5, 2), 1e-12);
    const Eigen::VectorXd residual = random.normals(5);
    const Eigen::VectorXd full = svd.step(residual, infinity);
    CHECK((r.lazyProduct(full) + residual).norm() < 1e-12);
    CHECK_THAT(2 * svd.step(residual, full.norm() / 10).norm(), WithinRel(full.norm() / 10, 0.011));
  }
}

TEST_CASE("finite differences find their step at zero and beside a large offset") {
  for (const auto& [x, width] : {std::pair(0.0, 1e-9), {0.0, 1e9}, {1e-30, 1.0}, {1e9, 10.0}}) {
    const detail::VectorFunction function = [x = x, width = width](const Eigen::VectorXd& point) {
      return Eigen::VectorXd::Constant(1, std::exp((point[0] - x) / width)).eval();
    };
    const Eigen::VectorXd point = Eigen::VectorXd::Constant(1, x);
    for (const Interval bounds : {Interval{}, Interval{.lower = x}}) {
      INFO(x << " " << width << " " << bounds.lower);
      CHECK_THAT(detail::Differencer(function, point, function(point), 0, bounds).derivative()[0],
                 WithinRel(1 / width, 1e-6));
    }
  }
}

TEST_CASE("coloured noise is recognised and white noise is left alone") {
  int alarms = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Eigen::VectorXd noise = Random(seed).normals(400);
    noise.head(20) *= 10;
    detail::WhitenessTest test;
    test.add(noise);
    alarms += test.passed() ? 0 : 1;
  }
  CHECK(alarms <= 2);

  Eigen::VectorXd series = Random(1).normals(20000);
  for (Index t = 2; t < series.size(); ++t) {
    series[t] += 1.2 * series[t - 1] - 0.5 * series[t - 2];
  }
  const detail::Autoregression model = detail::fit_autoregression(series);
  REQUIRE(model.coefficients.size() == 2);
  CHECK_THAT(model.coefficients[0], WithinAbs(1.2, 0.03));
  CHECK_THAT(model.coefficients[1], WithinAbs(-0.5, 0.03));
  CHECK_THAT(model.innovation_sd, WithinAbs(1, 0.02));
}

}  // namespace factorisation_test
