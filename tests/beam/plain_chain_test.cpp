// The paper's Algorithm 1, against the adaptive chains on the same posterior.
#include "greyfit/beam/batch_calibration.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace plain_chain_test {

using namespace greyfit;

TEST_CASE("The paper's plain chain samples the pooled posterior", "[slow]") {
  const BeamModel model = BeamColumn{}.model().reduced({.highest_hz = 400, .loads = {337, 2500}});
  const Eigen::VectorXd truth{{250, -0.03, 2.5, 0.01, 1.5e-3, 12}};
  BeamSpecimen specimen{.name = "1"};
  Random random(1);
  for (const double load : BeamColumn::loads()) {
    const ComplexExperiment lines{.axis = Eigen::VectorXd::LinSpaced(400, 1, 400),
                                  .inputs = Eigen::MatrixXd::Constant(400, 1, load)};
    FrequencyResponse response{.frequency_hz = lines.axis, .values = predict(model, truth, lines)};
    for (std::complex<double>& value : response.values) {
      value *= 1.0 + 0.02 * std::complex<double>{random.normal(), random.normal()};
    }
    specimen.curves.push_back({load, response});
  }
  using Method = BatchCalibration::Method;
  const Population adaptive =
      BatchCalibration{.method = Method::pooled, .draws = 8000}.estimate(model, {specimen});
  const Population plain =
      BatchCalibration{.method = Method::pooled_paper, .draws = 8000}.estimate(model, {specimen});
  CHECK(plain.chains == 1);
  CHECK_THAT(plain.acceptance_rate, WithinAbs(0.27, 0.1));
  for (const char* name : {"beta", "zeta_1"}) {
    CHECK_THAT(plain[name].value, WithinAbs(adaptive[name].value, adaptive[name].sd));
    CHECK_THAT(plain[name].sd, WithinRel(adaptive[name].sd, 0.4));
  }
}

}  // namespace plain_chain_test
