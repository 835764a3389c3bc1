#include "greyfit/numeric/complex.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace dual_test {

using namespace greyfit;

auto mixture(const auto& x, const auto& y) {
  return std::array{x * y - x / y + 2.0 / x - (1.0 - y),
                    sqrt(x) * cbrt(y),
                    exp(x) + expm1(y),
                    log(x) * log1p(y) + log10(y),
                    pow(x, y) + pow(x, 2.5) + pow(2.0, y),
                    sin(9.0 * x) * cos(7.0 * y),
                    tan(x) + atan(y),
                    asin(x) * acos(y),
                    atan2(x, -y),
                    sinh(x) * cosh(y) + tanh(x),
                    hypot(x, y) + erf(x),
                    abs(-x) * fmax(y, x - 1.0)};
}

TEST_CASE("the derivatives of every function match central differences") {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const double x = random.uniform(0.1, 0.9);
    const double y = random.uniform(0.1, 0.9);
    const double h = 1e-6;
    const auto duals = mixture(Dual<3>::variable(x, 0), Dual<3>::variable(y, 2));
    for (std::size_t k = 0; k < duals.size(); ++k) {
      INFO("function " << k);
      CHECK_THAT(duals[k].value(), WithinAbs(mixture(x, y)[k], 1e-13));
      CHECK_THAT(duals[k].derivative(0),
                 WithinAbs((mixture(x + h, y)[k] - mixture(x - h, y)[k]) / (2 * h), 1e-6));
      CHECK_THAT(duals[k].derivative(2),
                 WithinAbs((mixture(x, y + h)[k] - mixture(x, y - h)[k]) / (2 * h), 1e-6));
      CHECK(duals[k].derivative(1) == 0);
    }
  }
}

TEST_CASE("an infinite slope does not spoil derivatives that are zero") {
  const auto zero = Dual<2>::variable(0, 0);
  CHECK(std::pow(sqrt(zero).derivative(0), 2) == infinity);
  CHECK(sqrt(zero).derivative(1) == 0);
  CHECK(pow(zero, Dual<2>::variable(1.5, 1)).derivatives() == std::array{0.0, 0.0});
  CHECK(pow(Dual<2>::variable(-2, 0), Dual<2>(3)).derivatives() == std::array{12.0, 0.0});
}

TEST_CASE("the inline sine and cosine are accurate to the last bit or two") {
  Random random(2);
  long double worst = 0;
  for (int trial = 0; trial < 100000; ++trial) {
    const double angle = random.normal() * std::pow(10, random.uniform(-3, 7));
    const auto [sine, cosine] = detail::sine_cosine(angle);
    worst = std::max({worst, std::abs(sine - sinl(angle)), std::abs(cosine - cosl(angle))});
  }
  CHECK(worst < 3e-16L);
}

TEST_CASE("complex duals follow the complex derivative") {
  const auto function = [](const auto& x) {
    const auto z = make_complex(x, 2.0 * x + 1.0);
    return exp(z) / sqrt(z) - log(z) * conj(z);
  };
  const auto dual = function(Dual<1>::variable(0.3, 0));
  const std::complex<double> slope = (function(0.3 + 1e-6) - function(0.3 - 1e-6)) / 2e-6;
  CHECK_THAT(dual.imag().value(), WithinAbs(function(0.3).imag(), 1e-14));
  CHECK_THAT(dual.real().derivative(0), WithinAbs(slope.real(), 1e-8));
  CHECK_THAT(dual.imag().derivative(0), WithinAbs(slope.imag(), 1e-8));
}

TEST_CASE("random streams repeat and are unrelated") {
  const Eigen::VectorXd first = Random(1, 0).normals(20000);
  CHECK(first == Random(1, 0).normals(20000));
  CHECK_THAT(first.squaredNorm() / 20000, WithinAbs(1, 0.04));
  CHECK_THAT(first.dot(Random(1, 1).normals(20000)) / 20000, WithinAbs(0, 0.03));
  CHECK_THAT(first.dot(Random(0, 1).normals(20000)) / 20000, WithinAbs(0, 0.03));
}

}  // namespace dual_test
