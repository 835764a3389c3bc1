// Scalars, random numbers, priors and executors.
#include <greyfit/greyfit.hpp>
#include <sstream>

#include "expect.hpp"

namespace numbers_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

static_assert(Number<double> && Number<Dual<3>> && !Number<int>);
static_assert(Measurable<double> && Measurable<std::complex<double>>);
static_assert(std::same_as<Vector<double>, VectorXd> && std::same_as<Matrix<double>, MatrixXd>);
static_assert(std::same_as<Complex<double>, std::complex<double>>);
static_assert(std::derived_from<InvalidArgument, Error> && std::derived_from<FileError, Error> &&
              std::derived_from<EvaluationError, Error> &&
              std::derived_from<Error, std::runtime_error>);

template <Number Scalar>
Scalar every_function(const Scalar& x) {
  Scalar sum = abs(-x) + fabs(+x) + copysign(x, -x) + fmin(x, x * x) + fmax(x, 2.0 * x);
  sum += floor(x) + ceil(x) + sqrt(x) + cbrt(x) + hypot(x, x + 1.0) + erf(x);
  sum -= exp(x) + expm1(x) + log(x) + log1p(x) + log10(x) + pow(x, 2.5) + pow(x, x);
  sum *= sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, 1.0 - x);
  sum /= sinh(x) + cosh(x) + tanh(x) + 1.0 / x + (x - 2.0) / (1.0 + x) + x / 3.0 - x * 0.5;
  sum += 1.0;
  sum -= 2.0;
  sum *= 3.0;
  sum /= 4.0;
  return sum;
}

void differentiate() {
  const auto x = Dual<2>::variable(0.4, 0);
  const Dual<2> y(3.0, {0.0, 1.0});
  const Dual<2> result = every_function(x);
  expect_close(result.value(), every_function(0.4));
  expect_close(result.derivative(0), (every_function(0.4001) - every_function(0.3999)) / 2e-4,
               1e-4);
  expect(x.chain(5, 7).derivatives()[0] == 7 && x.chain(1, 2, y, 6).derivative(1) == 6);
  expect(x < y && y == Dual<2>(3.0) && value_of(Dual<2>()) == 0 && value_of(2.0) == 2);
  expect(isfinite(x) && isinf(Dual<2>(infinity)) && isnan(Dual<2>(missing)));
  std::ostringstream stream;
  stream << y;
  expect_text(stream.str(), "3");

  const Complex<Dual<2>> z = make_complex(y, 4.0);
  expect_close(abs(z).derivative(1), 0.6);
  expect_close(value_of((z * conj(z)).real()), 25);
  expect_close(value_of((1.0 / z).imag()), -0.16);
  Complex<Dual<2>> w = exp(log(z)) + sqrt(z) - (-z);
  w -= std::complex<double>(2, 1);
  w += z;
  w *= z;
  w /= z;
  expect_close(value_of(norm(w)), 225);
  expect_close(value_of(arg(w)), std::atan2(4.0, 3.0));
}

void draw_numbers() {
  Random random(1, 2);
  const Random::result_type bits = random();
  expect(bits == Random(1, 2)() && bits != Random(1)() && Random::min() < Random::max());
  expect(Interval{.lower = 0, .upper = 1}.contains(random.uniform()));
  expect_near(random.uniform(4, 6), 5, 1);
  expect_near(random.normal(), 0, 6);
  expect_close(random.normals(2000).squaredNorm(), 2000, 0.2);
}

void state_priors() {
  const Prior normal = Prior::normal(2, 0.5);
  expect(normal.kind() == Prior::Kind::normal && normal.location() == 2 && normal.scale() == 0.5);
  expect_close(normal.log_density(2) - normal.log_density(3), 2);
  expect(Prior().kind() == Prior::Kind::uniform);
  expect(Prior::log_normal(0, 1).kind() == Prior::Kind::log_normal);
  const Prior own = Prior::custom([](double x) { return -x; });
  expect(own.kind() == Prior::Kind::custom);
  expect_close(own.log_density(1) - own.log_density(4), 3);
  expect_error<InvalidArgument>([] { return Prior::normal(0, -1); });
}

struct Backwards {
  static std::vector<std::string> map(Index count, const WorkItem& work) {
    std::vector<std::string> results(count);
    for (Index item = count - 1; item >= 0; --item) {
      results[item] = work(item);
    }
    return results;
  }
};
static_assert(Executor<Backwards>);

void share_work() {
  const WorkItem work = [](Index item) { return std::to_string(item); };
  const std::vector<std::string> all{"0", "1", "2"};
  expect(SerialExecutor{}.map(3, work) == all && ThreadExecutor{.threads = 2}.map(3, work) == all);
  const AnyExecutor own = Backwards{};
  expect(own.map(3, work) == all && !own.serial() && AnyExecutor().serial());
}

const bool listed = enlist("numbers", {differentiate, draw_numbers, state_priors, share_work});

}  // namespace numbers_programs
