#include "greyfit/signal/sampling.hpp"

#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace sampling_test {
using namespace greyfit;

Eigen::VectorXd stamps(Index count, double rate, double origin = 0) {
  return origin + Eigen::ArrayXd::LinSpaced(count, 0, double(count - 1)) / rate;
}

TEST_CASE("Hard case 11: rounded time stamps give the true interval") {
  const double rate = GENERATE(30.0, 256.0, 610.35, 800.0);
  const double origin = GENERATE(0.0, 12.3456, 1.7e9);
  CAPTURE(rate, origin);
  const Eigen::VectorXd rounded = (stamps(5000, rate, origin) * 1e3).array().round() / 1e3;
  CHECK_THAT(sample_interval(rounded), WithinRel(1 / rate, 1e-6));
}

TEST_CASE("Exact and single-precision time stamps give the true interval") {
  CHECK_THAT(sample_interval(stamps(2, 50)), WithinRel(0.02, 1e-14));
  CHECK_THAT(sample_interval(stamps(1001, 50)), WithinRel(0.02, 1e-14));
  const Eigen::VectorXf single = stamps(5000, 3000, 500).cast<float>();
  CHECK_THAT(sample_interval(single.cast<double>()), WithinRel(1 / 3000.0, 1e-6));
}

TEST_CASE("Hard case 11: jitter and lost samples ask for resampling") {
  Random random(3);
  const Eigen::VectorXd jittered = stamps(500, 100) + 5e-4 * random.normals(500);
  CHECK_THROWS_WITH(sample_interval(jittered), Says("resample"));
  CHECK_THROWS_WITH(sample_interval((jittered * 1e4).array().round() / 1e4), Says("resample"));

  Eigen::VectorXd gap = stamps(1000, 1000);
  gap.tail(500).array() += 1e-3;
  CHECK_THROWS_WITH(sample_interval(gap), Says("row 501"));
  CHECK_THROWS_WITH(sample_interval(Eigen::Vector3d(0, 1, 1)), Says("stands still"));
  CHECK_THROWS_AS(sample_interval(stamps(1, 1)), InvalidArgument);
}

}  // namespace sampling_test
