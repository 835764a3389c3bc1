#include <algorithm>

#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/detail/numeric/gram.hpp"
#include "greyfit/detail/numeric/median.hpp"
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

TEST_CASE("singular values are found over twelve decades, with the null space") {
  for (const Index size : {1, 2, 7, 40}) {
    CAPTURE(size);
    Random random(size);
    const auto reflection = [&]() -> Eigen::MatrixXd {
      const Eigen::MatrixXd normal = random.normals(size).normalized();
      return Eigen::MatrixXd::Identity(size, size) -
             2 * detail::product(normal, normal.transpose());
    };
    Eigen::VectorXd values = Eigen::VectorXd::LinSpaced(size, 0, -27).array().exp();
    values /= values[0];
    values.tail(size / 7).setZero();
    const Eigen::MatrixXd square =
        detail::product(reflection() * values.asDiagonal(), reflection());
    const detail::ScaledSvd svd(square, Eigen::VectorXd::Ones(size), 1e-13);
    CHECK((svd.singular_values() - values).norm() < 1e-14);
    REQUIRE(svd.rank() == size - size / 7);
    CHECK(detail::product(square, svd.null_space()).norm() < 1e-14);
    CHECK(detail::product(svd.range().transpose(), svd.range()).isIdentity(1e-13));
  }
}

TEST_CASE("sums over columns of any length are those of plain loops") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const auto up_to = [&](double most) { return 1 + static_cast<Index>(random.uniform(0, most)); };
    const Index order = up_to(70) - 1;
    const Index rows = order + up_to(700);
    const Index count = up_to(9);
    const Eigen::MatrixXd columns = random.normals(rows * count).reshaped(rows, count);
    const Eigen::VectorXd weights = random.normals(rows);
    const detail::Columns all = detail::columns_of(columns);
    CHECK(
        detail::cross_products(all, all, weights)
            .isApprox(detail::product(columns.transpose(), weights.asDiagonal() * columns), 1e-10));

    const Eigen::VectorXd taps = random.normals(order);
    Eigen::VectorXd news = weights.tail(rows - order);
    for (Index lag = 1; lag <= order; ++lag) {
      news -= taps[lag - 1] * weights.segment(order - lag, rows - order);
    }
    CHECK(detail::innovations({{taps.data(), taps.data() + order}}, weights).isApprox(news, 1e-12));

    Eigen::VectorXd tied = (static_cast<double>(seed * seed) / 10 * weights).array().round();
    const double middle = detail::middle_value(tied);
    std::sort(tied.data(), tied.data() + rows);
    CHECK(middle == tied[rows / 2]);
  }
}

TEST_CASE("a factor from products is that of QR wherever it claims to be") {
  Random random(5);
  for (const double apart : {1.0, 1e-2, 1e-5, 1e-9, 0.0}) {
    constexpr Index rows = 603;
    Eigen::MatrixXd columns = random.normals(rows * 7).reshaped(rows, 7);
    columns.col(4) = 1e6 * (columns.col(1) - columns.col(2) + apart * columns.col(4));
    const Eigen::MatrixXd products = detail::own_products(detail::columns_of(columns), rows);
    const Eigen::MatrixXd factor = detail::factor_of_products(products);
    const bool claims = detail::keeps_its_digits(factor, products.diagonal().head(6));
    CHECK(claims == (apart > 1e-3));
    const Eigen::VectorXd exact = detail::triangular_factor(columns).diagonal().cwiseAbs();
    CHECK(
        (!claims || (factor.diagonal().cwiseQuotient(exact).array() - 1).abs().maxCoeff() < 1e-8));
  }
}

}  // namespace factorisation_test
