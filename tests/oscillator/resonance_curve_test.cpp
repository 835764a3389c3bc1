// Bent resonance curves, against stepped sines that are simulated in time.
#include "oscillator/swept_curves.hpp"
#include "support/catch.hpp"

namespace resonance_curve_test {

using namespace greyfit;
using std::numbers::pi;

void check_value(const Estimate& fit, const std::string& name, double truth) {
  INFO(name << ": " << fit.reason);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit[name].value, WithinAbs(truth, 4 * fit[name].sd) && WithinRel(truth, 0.1));
}

TEST_CASE("a bent curve gives its oscillator with or without a phase") {
  const double bend = GENERATE(-0.1, 0.2);
  swept::Case rig = swept::bent(0.025, bend);
  rig.phased = bend > 0;
  rig.points = 24;
  rig.hz = 300;
  Random random(1);
  const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate(rig.measure(random));
  check_value(fit, "linear_damping", rig.damping());
  check_value(fit, "linear_stiffness", rig.stiffness());
  check_value(fit, "cubic_stiffness", rig.system.cubic * rig.stiffness());
  CHECK(fit["quadratic_damping"].fixed);
  CHECK(!std::ranges::is_sorted(fit.model.frequency_hz));
}

TEST_CASE("seeded curves are right and linear ones gain no term", "[slow]") {
  int right = 0;
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed, 1);
    const bool linear = seed % 4 == 0;
    const swept::Case rig = swept::draw(random, linear);
    const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate(rig.measure(random));
    INFO(seed);
    CHECK((!linear || fit.backbone.empty()));
    if (fit.verdict != Verdict::unreliable) {
      const ParameterEstimate& damping = fit["linear_damping"];
      const ParameterEstimate& stiffness = fit["linear_stiffness"];
      CHECK_THAT(damping.value, WithinAbs(rig.damping(), 4 * damping.sd));
      CHECK_THAT(stiffness.value, WithinAbs(rig.stiffness(), 4 * stiffness.sd));
      right += std::abs(damping.value / rig.damping() - 1) < 0.1 ? 1 : 0;
    }
  }
  CHECK(right >= 22);
}

TEST_CASE("drag that one level cannot show is within the error bars", "[slow]") {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed, 1);
    swept::Case rig = swept::draw(random, false);
    rig.add_drag(random.uniform(0.1, 0.8));
    const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate(rig.measure(random));
    INFO(seed);
    const ParameterEstimate& damping = fit["linear_damping"];
    CHECK((fit.verdict == Verdict::unreliable ||
           std::abs(damping.value - rig.damping()) < 4 * damping.sd));
  }
}

TEST_CASE("curves at several levels show the drag and the base that drives them", "[slow]") {
  Random random(2);
  std::vector<ResonanceCurve> curves;
  swept::Case rig = swept::bent(0.015, -0.08, true);
  rig.system.drag = 0.04;
  rig.noise = 0.003;
  for (const double force : {0.015, 0.06}) {
    rig.system.force = force;
    curves.push_back(rig.measure(random));
  }
  curves[1].amplitude[7] *= 2;
  const ResonanceCurveEstimate fit =
      ResonanceCurveFit{.measured = Measured::displacement}.estimate(curves);
  CHECK(fit.drive == CurveDrive::base);
  CHECK(fit.has_warning("outliers"));
  check_value(fit, "linear_damping", rig.damping());
  check_value(fit, "quadratic_damping", 0.04);
  check_value(fit, "input_gain[2]", 0.06);
}

TEST_CASE("a decay gives the damping that a sweep away from the tip cannot", "[slow]") {
  swept::Case rig = swept::bent(0.01, 0.15);
  rig.ways = 2;
  rig.phased = false;
  Random random(3);
  const ResonanceCurve curve = rig.measure(random);
  CHECK(ResonanceCurveFit{}.estimate(curve).verdict == Verdict::unreliable);
  const OscillatorModel model{{.terms = {"linear_damping", "linear_stiffness", "cubic_stiffness"}}};
  Eigen::VectorXd values(7);
  values << 1, rig.damping(), rig.stiffness(), rig.system.cubic * rig.stiffness(), 0, 0.5, 0;
  Experiment decay{.axis = time_range(0, 0.05, 20)};
  decay.outputs = predict(model, values, decay) + 0.05 * random.normals(decay.samples());
  const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate({curve}, {decay});
  check_value(fit, "linear_damping", rig.damping());
  check_value(fit, "cubic_stiffness", values[3]);
  decay.axis *= 1.1;
  CHECK(ResonanceCurveFit{}.estimate({curve}, {decay}).has_warning("unlike_decays"));
}

TEST_CASE("a transmissibility is told from a forced response") {
  Random random(4);
  ResonanceCurve curve{.frequency_hz = time_range(0, 2, 90)};
  curve.amplitude = curve.frequency_hz;
  for (Index k = 0; k < curve.amplitude.size(); ++k) {
    const std::complex<double> s(0, curve.frequency_hz[k] / 25);
    curve.amplitude[k] =
        std::abs((0.4 * s + 1.0) / (s * s + 0.4 * s + 1.0)) + 0.005 * random.normal();
  }
  const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate(curve);
  CHECK(fit.drive == CurveDrive::transmitted);
  check_value(fit, "linear_damping", 0.4 * 2 * pi * 25);
}

TEST_CASE("a curve without a resonance is unreliable or refused") {
  Random random(5);
  const Eigen::VectorXd hz = time_range(10, 1, 25);
  const Eigen::VectorXd noise = 1 + 0.1 * random.normals(hz.size()).array();
  CHECK(ResonanceCurveFit{}.estimate({hz, noise}).verdict == Verdict::unreliable);
  CHECK_THROWS_WITH(ResonanceCurveFit{}.estimate({hz, -noise}), Says("negative"));
  CHECK_THROWS_WITH(ResonanceCurveFit{.terms = {"linear_damping"}}.estimate({hz, noise}),
                    Says("linear_stiffness"));
}

}  // namespace resonance_curve_test
