#include "greyfit/modal/modal_fit.hpp"

#include <iostream>

#include "greyfit/detail/modal/pole_sums.hpp"
#include "modal/structures.hpp"
#include "support/catch.hpp"

namespace modal_fit_test {
using namespace greyfit;
using structures::hard_rig;
using structures::Rig;
using Complex = std::complex<double>;

// The hard rig's first mode lies below the band, and the next five in it.
void check_modes(const ModalEstimate& fit, const Rig& rig, double tolerance, std::size_t first = 1,
                 std::size_t count = 5) {
  REQUIRE(fit.modes.size() == count);
  for (std::size_t m = 0; m < count; ++m) {
    CAPTURE(m);
    CHECK_THAT(fit.modes[m].frequency_hz, WithinRel(rig.modes[m + first].hz, tolerance / 100));
    CHECK_THAT(fit.modes[m].damping_ratio, WithinRel(rig.modes[m + first].damping, tolerance));
    CHECK((fit.modes[m].shape - rig.shape(m + first)).norm() <
          tolerance * rig.shape(m + first).norm());
  }
}

TEST_CASE("The sums by partial fractions are those of the basis itself") {
  Random random(GENERATE(1, 2, 3));
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(50, 0.1, 1);
  detail::Poles poles(3);
  for (Complex& pole : poles) {
    pole = {-random.uniform(0.005, 0.3), random.uniform(0.05, 1.5)};
  }
  Eigen::VectorXcd weights(x.size());
  Eigen::MatrixXcd basis(x.size(), 17);
  for (Index line = 0; line < x.size(); ++line) {
    const Complex s(0, x[line]);
    weights[line] = {random.normal(), random.normal()};
    for (int n = 0; n < 5; ++n) {
      basis(line, n) = std::pow(s, n - 2);
    }
    for (int k = 0; k < 6; ++k) {
      const Complex own = std::pow(s - poles[k % 3], -1 - k / 3);
      const Complex mirror = std::pow(s - std::conj(poles[k % 3]), -1 - k / 3);
      basis(line, 5 + 2 * k) = own + mirror;
      basis(line, 6 + 2 * k) = Complex(0, 1) * (own - mirror);
    }
  }
  const Eigen::MatrixXd kernels = detail::pole_kernels(poles, x, true).transpose();
  const detail::PoleSums sums(poles, kernels * weights.real(),
                              kernels * weights.imag().cwiseProduct(x));
  const Eigen::MatrixXd direct = basis.adjoint().lazyProduct(weights.asDiagonal() * basis).real();
  CHECK((sums.products() - direct).cwiseQuotient(direct).cwiseAbs().maxCoeff() < 1e-7);
  CHECK(sums.projections().isApprox(direct.col(2), 1e-12));
}

TEST_CASE("Close and weak modes are found with their modal constants in every kind of response") {
  Rig rig = hard_rig();
  rig.kind = GENERATE(ResponseKind::receptance, ResponseKind::mobility, ResponseKind::accelerance);
  rig.relative_noise = GENERATE(0.0, 0.03);
  CAPTURE(rig.kind, rig.relative_noise);
  const std::vector<MeasuredFrf> responses = rig.measure(1);
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  check_modes(fit, rig, rig.relative_noise > 0 ? 0.05 : 0.002);
  CHECK(fit.verdict == Verdict::good);
  CHECK(fit.warnings.empty());
  CHECK(fit["frequency_2"].value == fit.modes[1].frequency_hz);
  const Eigen::VectorXcd synthesised = fit.responses[2].synthesise(rig.hz);
  CHECK((synthesised - responses[2].values).norm() < 0.06 * synthesised.norm());
  CHECK_THAT(fit.responses[2].frac, WithinAbs(frac(synthesised, responses[2].values), 1e-9));
}

void study(const Rig& rig, int seeds) {
  double right = 0;
  Eigen::Array2d covered = Eigen::Array2d::Zero();
  for (int seed = 0; seed < seeds; ++seed) {
    const std::vector<Mode> modes = ModalFit{}.estimate(rig.measure(seed)).modes;
    right += modes.size() == 5 ? 1 : 0;
    for (std::size_t m = 0; modes.size() == 5 && m < 5; ++m) {
      const structures::TrueMode& truth = rig.modes[m + 1];
      covered[0] += std::abs(modes[m].frequency_hz - truth.hz) < 1.96 * modes[m].frequency_sd_hz;
      covered[1] += std::abs(modes[m].damping_ratio - truth.damping) < 1.96 * modes[m].damping_sd;
    }
  }
  covered /= 5 * right;
  std::cout << rig.points << " responses, noise " << rig.relative_noise << " of each line and "
            << rig.even_noise << " of the RMS: right order in " << right << " of " << seeds
            << ", coverage " << covered.transpose() << '\n';
  CHECK(right >= 0.95 * seeds);
  CHECK(covered.minCoeff() >= 0.88);
  CHECK(covered.maxCoeff() <= 0.99);
}

TEST_CASE("The number of modes is right and the intervals cover over 200 seeds", "[slow]") {
  Rig rig = hard_rig();
  rig.points = GENERATE(1, 6);
  study(rig, 200);
}

TEST_CASE("The same holds for noise that is even along the axis", "[.study]") {
  Rig rig = hard_rig();
  std::swap(rig.relative_noise, rig.even_noise);
  study(rig, 200);
}

TEST_CASE("Peaks that move between the hits are one mode each with that spread") {
  Rig rig{.modes = {{60, 0.002}, {170, 0.002}, {310, 0.002}}, .points = 8};
  rig.wander = GENERATE(0.0005, 0.003);
  const ModalEstimate fit = ModalFit{}.estimate(rig.measure(2));
  REQUIRE(fit.modes.size() == 3);
  CHECK(fit.has_warning("moving_peak"));
  for (std::size_t m = 0; m < 3; ++m) {
    const double spread = rig.wander * rig.modes[m].hz;
    CHECK_THAT(fit.modes[m].frequency_hz, WithinAbs(rig.modes[m].hz, 1.5 * spread));
    CHECK_THAT(fit.modes[m].frequency_sd_hz, WithinRel(spread, 0.7));
    CHECK_THAT(fit.modes[m].damping_ratio, WithinRel(0.002, 0.1));
    CHECK(mac(fit.modes[m].shape, rig.shape(m)) > 0.995);
  }
}

TEST_CASE("Responses may differ in their axes and kinds and signs and have gaps") {
  Rig rig = hard_rig();
  std::vector<MeasuredFrf> responses = rig.measure(3);
  rig.hz = Eigen::ArrayXd::LinSpaced(900, std::log(25), std::log(390)).exp();
  rig.kind = ResponseKind::mobility;
  responses[1] = rig.measure(4)[1];
  responses[2].values.segment(30, 20).setConstant(missing);
  responses[4].values = responses[4].values.conjugate();
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  check_modes(fit, rig, 0.05);
  REQUIRE(fit.warnings.size() == 1);
  CHECK_THAT(fit.warnings[0].message, Says("response 5") && Says("opposite sign convention"));
  CHECK(frac(fit.responses[4].synthesise(responses[4].frequency_hz), responses[4].values) > 0.99);
}

TEST_CASE("Lines without coherence and a spike of hum make no mode") {
  const Rig rig = hard_rig();
  std::vector<MeasuredFrf> responses = rig.measure(5);
  Random random(6);
  for (MeasuredFrf& response : responses) {
    response.values[160] += 3.0;
    response.coherence = Eigen::VectorXd::Constant(rig.hz.size(), 0.99);
    for (Index line = 608; line < 618; ++line) {  // On the flank of the fifth mode.
      response.values[line] *= Complex(1 + random.normal(), random.normal());
      response.coherence[line] = 0.05;
    }
  }
  check_modes(ModalFit{}.estimate(responses), rig, 0.05);
}

TEST_CASE("The ripple of a second hit that the force missed is taken out") {
  const Rig rig{.modes = {{60, 0.004}, {170, 0.003}, {310, 0.003}}, .relative_noise = 0.005};
  std::vector<MeasuredFrf> responses = rig.measure(7);
  Random random(GENERATE(1, 2, 3));
  for (MeasuredFrf& response : responses) {
    const double delay = random.uniform(0.01, 0.03);
    for (Index line = 0; line < rig.hz.size(); ++line) {
      response.values[line] /= 1.0 + std::polar(0.2, -2 * std::numbers::pi * rig.hz[line] * delay);
    }
  }
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  check_modes(fit, rig, 0.02, 0, 3);
  CHECK(fit.has_warning("echo"));
}

TEST_CASE("The ripple of an echo makes no row of broad modes") {
  const Rig rig{
      .modes = {{64, 0.045}, {127, 0.05}, {290, 0.025}}, .points = 1, .relative_noise = 0.003};
  std::vector<MeasuredFrf> responses = rig.measure(GENERATE(1, 2, 3));
  responses[0].values.array() *=
      1 + 0.04 * (Complex(0, -2 * std::numbers::pi * 0.026) * rig.hz.array()).exp();
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  check_modes(fit, rig, 0.01, 0, 3);
  CHECK(fit.has_warning("echo"));
}

TEST_CASE("A ripple that is no echo makes no mode and lowers the verdict") {
  const Rig rig{.modes = {{60, 0.004}, {170, 0.003}, {310, 0.003}}, .relative_noise = 0.005};
  std::vector<MeasuredFrf> responses = rig.measure(7);
  for (MeasuredFrf& response : responses) {
    response.values.array() /= 1 + 0.2 * (Complex(0, -3e-4) * rig.hz.array().square()).exp();
  }
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  CHECK(std::ranges::count(fit.modes, false, &Mode::doubtful) == 3);
  CHECK((fit.verdict == Verdict::approximate && !fit.has_warning("echo")));
}

TEST_CASE("A heavily damped mode among light ones is told from the pole of a filter") {
  Rig rig{
      .modes = {{50, 0.01}, {130, 0.01}, {260, 0.2, 0.3}}, .points = 2, .relative_noise = 0.003};
  const Mode heavy = ModalFit{}.estimate(rig.measure(16)).modes.at(2);
  CHECK_THAT(heavy.damping_ratio, WithinRel(0.2, 0.05));
  CHECK_FALSE(heavy.doubtful);
  rig.modes.pop_back();
  rig.points = 1;  // At the second, the filter makes a hump above an antiresonance.
  rig.hz = Eigen::VectorXd::LinSpaced(1961, 20, 1000);
  std::vector<MeasuredFrf> responses = rig.measure(17);
  const Eigen::ArrayXcd s = Complex(0, 1 / 600.0) * rig.hz.array();
  for (MeasuredFrf& response : responses) {  // Butterworth's, of the sixth order.
    response.values.array() /=
        (s * (s + 0.518) + 1) * (s * (s + 1.414) + 1) * (s * (s + 1.932) + 1);
  }
  const ModalEstimate filtered = ModalFit{}.estimate(responses);
  INFO(filtered.reason << "; " << filtered.values().transpose());
  CHECK(filtered.modes.size() == 2);
}

TEST_CASE("The pole of a filter is never listed as a sure mode") {
  Rig rig{.modes = {{50, 0.01}, {130, 0.01}, {260, 0.01}}, .points = 1, .relative_noise = 0.003};
  rig.hz = Eigen::VectorXd::LinSpaced(681, 20, 700);
  std::vector<MeasuredFrf> responses = rig.measure(18);
  const Eigen::ArrayXcd s = Complex(0, 1 / GENERATE(450.0, 520.0, 600.0)) * rig.hz.array();
  responses[0].values.array() /= (s * (s + 0.175) + 1) * (s * (s + 0.847) + 0.356);  // It ripples.
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  for (const Mode& mode : fit.modes) {
    CHECK(mode.doubtful == (mode.frequency_hz > 270));
  }
  REQUIRE(fit.modes.size() >= 3);
  CHECK((fit.modes.size() == 3 || fit.verdict == Verdict::approximate));
}

TEST_CASE("A delay between the channels is taken out and named") {
  const Rig rig = hard_rig();
  const double delay = GENERATE(0.002, -0.011);
  std::vector<MeasuredFrf> responses = rig.measure(11);
  for (MeasuredFrf& response : responses) {
    response.values.array() *= (Complex(0, -2 * std::numbers::pi * delay) * rig.hz.array()).exp();
  }
  const ModalEstimate fit = ModalFit{}.estimate(responses);
  check_modes(fit, rig, 0.2);
  CHECK(fit.has_warning("delay"));
  CHECK_THAT(fit.responses[0].delay, WithinAbs(delay, 2e-4));
  CHECK(frac(fit.responses[0].synthesise(rig.hz), responses[0].values) > 0.99);
}

TEST_CASE("The error bars of the shapes are as wide as their errors") {
  const Rig rig = hard_rig();
  const ModalEstimate fit = ModalFit{}.estimate(rig.measure(12));
  REQUIRE(fit.modes.size() == 5);
  double squares = 0;
  for (std::size_t m = 0; m < 5; ++m) {
    squares +=
        ((fit.modes[m].shape - rig.shape(m + 1)).array().abs() / fit.modes[m].shape_sd.array())
            .square()
            .sum();
  }
  CHECK_THAT(std::sqrt(squares / 60), WithinAbs(1, 0.35));
}

TEST_CASE("Two references separate a double mode") {
  const double second_hz = GENERATE(100.0, 100.3);
  const double turn = GENERATE(0.0, 0.5);
  const Eigen::ArrayXd hz = Eigen::ArrayXd::LinSpaced(161, 80, 120);
  Random random(13);
  std::vector<MeasuredFrf> responses;
  for (const double reference : {turn, turn + std::numbers::pi / 2}) {
    for (int point = 0; point < 6; ++point) {
      const auto mode = [&](double natural) -> Eigen::ArrayXcd {
        return (1 - (hz / natural).square() + Complex(0, 0.02 / natural) * hz).inverse();
      };
      const Eigen::ArrayXcd values = std::cos(reference) * std::cos(point) * mode(100) +
                                     std::sin(reference) * std::sin(point) * mode(second_hz);
      responses.push_back(
          {{hz,
            values + 0.05 * (random.normals(161) + Complex(0, 1) * random.normals(161)).array()}});
    }
  }
  const ModalEstimate fit = ModalFit{.references = 2}.estimate(responses);
  REQUIRE(fit.modes.size() == 2);
  CHECK(mac(fit.modes[0].shape, fit.modes[1].shape) < 0.1);
  CHECK_THAT(fit.modes[1].frequency_hz, WithinAbs(second_hz, 0.2));
}

TEST_CASE("A mode is kept or dropped by its frequency") {
  const std::vector<MeasuredFrf> responses = hard_rig().measure(14);
  const ModalEstimate fewer = ModalFit{.drop_hz = {231}}.estimate(responses);
  CHECK((fewer.modes.size() == 4 && fewer.has_warning("left_out")));
  const ModalEstimate more = ModalFit{.modes = 1, .keep_hz = {230}}.estimate(responses);
  CHECK_THAT(more.modes.at(0).frequency_hz, WithinRel(230, 1e-3));
  CHECK_THROWS_WITH(ModalFit{.drop_hz = {90}}.estimate(responses), Says("no mode to drop"));
}

TEST_CASE("Fifty modes are found at once", "[slow]") {
  Rig rig{.points = 2, .hz = Eigen::VectorXd::LinSpaced(2000, 20, 1020), .relative_noise = 0.01};
  for (int m = 0; m < 50; ++m) {
    const double hz = 40 + 19.0 * m;
    rig.modes.push_back({hz, 1.5 / hz, 40 / hz});
  }
  const ModalEstimate fit = ModalFit{}.estimate(rig.measure(15));
  REQUIRE(fit.modes.size() == 50);
  for (std::size_t m = 0; m < 50; ++m) {
    CHECK_THAT(fit.modes[m].frequency_hz,
               WithinAbs(rig.modes[m].hz, 4.5 * fit.modes[m].frequency_sd_hz));
  }
}

TEST_CASE("Responses without a mode are unreliable and say why") {
  Rig rig{.modes = {{8, 0.02}, {900, 0.02}}, .points = GENERATE(1, 3)};
  rig.even_noise = GENERATE(0.0, 100.0);
  for (int seed = 0; seed < 5; ++seed) {
    const ModalEstimate fit = ModalFit{}.estimate(rig.measure(seed));
    CHECK(fit.modes.empty());
    CHECK(fit.verdict == Verdict::unreliable);
    CHECK_THAT(fit.reason, Says("no mode"));
  }
}

TEST_CASE("The band and the number of modes are obeyed") {
  const std::vector<MeasuredFrf> responses = hard_rig().measure(8);
  CHECK(ModalFit{.band_hz = {120, 160}}.estimate(responses).modes.size() == 2);
  const ModalEstimate four = ModalFit{.modes = 4}.estimate(responses);
  REQUIRE(four.modes.size() == 4);
  CHECK_THAT(four.modes[3].frequency_hz, WithinRel(330, 1e-3));
  const ModalEstimate seven = ModalFit{.modes = 7}.estimate(responses);
  CHECK(seven.modes.size() == 7);
  CHECK(seven.verdict == Verdict::unreliable);
}

TEST_CASE("Each mode is stable in the stabilisation diagram") {
  const Rig rig = hard_rig();
  const std::vector<StabilisationPole> poles = ModalFit{}.stabilisation(rig.measure(9), 16);
  for (std::size_t m = 1; m <= 5; ++m) {
    CHECK(std::ranges::count_if(poles, [&](const StabilisationPole& pole) {
            return pole.stable && std::abs(pole.frequency_hz / rig.modes[m].hz - 1) < 0.002;
          }) >= 5);
  }
}

TEST_CASE("MAC and real shapes ignore a complex factor") {
  const Eigen::VectorXcd shape = Eigen::Vector3cd(1, -2, 0.5);
  CHECK_THAT(mac(shape, Complex(3, -4) * shape), WithinAbs(1, 1e-12));
  CHECK_THAT(mac(shape, Eigen::VectorXcd(Eigen::Vector3cd(1, 0, 0))), WithinAbs(1 / 5.25, 1e-12));
  CHECK(real_shape(Complex(3, -4) * shape).isApprox(shape.real() / -2));
  CHECK_THROWS_WITH(mac(shape, Eigen::VectorXcd(2)), Says("3 and 2 points"));
}

TEST_CASE("A modal fit names what is wrong with its input") {
  std::vector<MeasuredFrf> responses = hard_rig().measure(1);
  CHECK_THROWS_WITH(ModalFit{}.estimate({}), Says("at least one"));
  CHECK_THROWS_WITH(ModalFit{.modes = -1}.estimate(responses), Says("cannot be -1"));
  CHECK_THROWS_WITH(ModalFit{.modes = 999}.estimate(responses), Says("cannot fit 999"));
  CHECK_THROWS_WITH((ModalFit{.band_hz = {100, 102}}.estimate(responses)), Says("only 5 lines"));
  responses[3].coherence = Eigen::VectorXd::Constant(761, 98);
  CHECK_THROWS_WITH(ModalFit{}.estimate(responses), Says("response 4 has a coherence"));
  responses[2].values[5] = infinity;
  CHECK_THROWS_WITH(ModalFit{}.estimate(responses), Says("response 3 is infinite at 22.5 Hz"));
  responses[1].frequency_hz[9] = 0;
  CHECK_THROWS_WITH(ModalFit{}.estimate(responses), Says("must rise") && Says("row 10"));
}

}  // namespace modal_fit_test
