// Duals have an answer wherever doubles do.
#include <array>

#include "greyfit/numeric/complex.hpp"
#include "support/catch.hpp"

namespace dual_corners_test {

using namespace greyfit;
using Slopes = std::array<double, 2>;

TEST_CASE("the complex root of zero is zero") {
  const auto root = sqrt(make_complex(0.0, 0.0 * Dual<2>::variable(3, 0)));
  CHECK((root.real().value() == 0 && root.imag().value() == 0));
  CHECK((root.real().derivatives() == Slopes{} && root.imag().derivatives() == Slopes{}));
}

TEST_CASE("fmax and fmin of duals pass over NaN as those of doubles do") {
  const Dual<2> x = Dual<2>::variable(2, 1);
  for (const Dual<2>& found :
       {fmax(missing, x), fmax(x, missing), fmin(missing, x), fmin(x, missing)}) {
    CHECK(found.value() == 2);
    CHECK(found.derivatives() == Slopes{0, 1});
  }
}

TEST_CASE("the Bouc-Wen term has its derivatives at rest for any exponent") {
  const double n = GENERATE(1.0, 1.01, 1.5, 2.0, 3.5);
  const Dual<2> z = Dual<2>::variable(0, 0);
  const Dual<2> term = pow(abs(z), Dual<2>::variable(n, 1) - 1) * z;
  CHECK(term.value() == 0);
  CHECK(term.derivatives() == Slopes{n == 1 ? 1.0 : 0.0, 0});
}

TEST_CASE("a root of a magnitude times its argument is flat at rest") {
  const Dual<2> z = Dual<2>::variable(GENERATE(0.0, -0.0), 0);
  CHECK((sqrt(abs(z)) * z).derivatives() == Slopes{});
  CHECK((cbrt(abs(z)) * z).derivatives() == Slopes{});
}

TEST_CASE("constants at a singular point keep derivatives of zero") {
  const Dual<2> zero;
  CHECK(atan2(zero, zero).derivatives() == Slopes{});
  CHECK(log(zero).derivatives() == Slopes{});
  CHECK(pow(zero, 0.5).derivatives() == Slopes{});
}

auto limited(const auto& x, const auto& limit) {
  return std::array{max(x, 0), min(0.5, x), max(x, limit, -1.0), clamp(x, -limit, 1),
                    sign(x) * limit};
}

TEST_CASE("max and min and clamp and sign take any mix of duals and plain numbers") {
  CHECK(limited(-3.0, 2.0) == std::array{0.0, -3.0, 2.0, -2.0, -2.0});
  CHECK((sign(0.0) == 0 && std::isnan(sign(missing))));
  const double x = GENERATE(-3.0, 0.25, 0.75, 4.0);
  const double step = 1.0 / 1024;
  const auto duals = limited(Dual<2>::variable(x, 0), Dual<2>::variable(2, 1));
  for (std::size_t at = 0; at < duals.size(); ++at) {
    const double value = limited(x, 2.0)[at];
    CHECK(duals[at].value() == value);
    CHECK(duals[at].derivatives() == Slopes{(limited(x + step, 2.0)[at] - value) / step,
                                            (limited(x, 2 + step)[at] - value) / step});
  }
}

}  // namespace dual_corners_test

namespace dual_corners_test_own_names {

template <typename T>
T sign(T x) {
  return tanh(x);
}

TEST_CASE("a model's own sign and the standard max are still the ones that are called") {
  using greyfit::max;
  using std::max;
  const auto x = greyfit::Dual<1>::variable(0.5, 0);
  CHECK(sign(x).value() == std::tanh(0.5));
  CHECK(&max(x, x) == &x);
}

}  // namespace dual_corners_test_own_names
