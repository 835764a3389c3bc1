#include <algorithm>
#include <cmath>

#include "greyfit/detail/friction/physical_values.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/friction_choice.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"

namespace drive_faults_test {

using namespace greyfit;

struct Slide {
  double mass = 12;
  double stiffness = 0;
  double delay = 0;
  double presliding = 1e-9;  // Dahl's distance.
  double noise = 0.2;
  std::uint64_t seed = 1;

  // 6 s at 500 Hz, on a path that is even about 3 s.
  [[nodiscard]] Experiment log() const {
    constexpr Index count = 3001;
    const auto motion = [](double time) {
      Eigen::Vector3d sum = Eigen::Vector3d::Zero();
      for (const auto& [size, rate] : {std::pair(0.05, 2.0), {0.02, 5.3}, {0.002, 14.0}}) {
        const double cosine = size * std::cos(rate * (time - 3));
        sum += Eigen::Vector3d(cosine, -size * rate * std::sin(rate * (time - 3)),
                               -rate * rate * cosine);
      }
      return sum;
    };
    const DahlFriction<> friction{{.coulomb = 9, .viscous = 40}, presliding};
    Experiment run{Eigen::VectorXd::LinSpaced(count, 0, 6), Eigen::MatrixXd(count, 1),
                   Eigen::MatrixXd(count, 1)};
    Random random(seed);
    double state = 0;
    for (Index i = 0; i < count; ++i) {
      const Eigen::Vector3d then = motion(run.axis[i] - delay);
      state = presliding > 1e-9 ? friction.advance(state, then[1] - 1e-3 * then[2], 2e-3)
                                : smooth_sign(then[1], 2.6e-4);
      run.inputs(i) = motion(run.axis[i])[0];
      run.outputs(i) = mass * then[2] + stiffness * then[0] + 3 + friction.force(state, then[1]) +
                       noise * random.normal();
    }
    return run;
  }
};

Index count_warnings(const Estimate& fit, const std::string& code) {
  return std::ranges::count(fit.warnings, code, &Warning::code);
}

TEST_CASE("both drive estimators find a delay of either sign and predict with it") {
  Random random(1);
  for (std::uint64_t trial = 0; trial < 6; ++trial) {
    const double delay = (trial % 2 == 0 ? 1 : -1) * random.uniform(0.003, 0.04);
    const Experiment log = Slide{.delay = delay, .seed = trial}.log();
    const Problem problem{axis_model(), log};
    // Samples place a step of friction only to within their interval, even with the true values.
    const Eigen::VectorXd truth{{12, 3, 9, 40, delay}};
    const double unavoidable = force_error(log, predict(axis_model(), truth, log)).moving.rmse;
    for (const Estimate& fit : {JointFit{}.estimate(problem), SymmetricFit{}.estimate(problem)}) {
      testing::check_estimate(fit);
      CHECK_THAT(fit["delay"].value, WithinAbs(delay, 4e-4));
      CHECK((!fit["delay"].fixed && fit.has_warning("delay")));
      CHECK_THAT(fit["mass"].value, WithinRel(12, 0.005));
      CHECK(force_error(problem.model(), fit, log).moving.rmse < 1.2 * unavoidable);
    }
  }
}

TEST_CASE("the error of a found delay is in the error bars of the mass") {
  constexpr int trials = 30;
  double delay_squares = 0;
  double mass_squares = 0;
  for (std::uint64_t seed = 0; seed < trials; ++seed) {
    const Estimate fit = JointFit{}.estimate(
        Problem{axis_model(), Slide{.delay = 0.015, .noise = 2, .seed = seed}.log()});
    delay_squares += std::pow((fit["delay"].value - 0.015) / fit["delay"].sd, 2);
    mass_squares += std::pow((fit["mass"].value - 12) / fit["mass"].sd, 2);
  }
  CHECK_THAT(std::sqrt(delay_squares / trials), WithinAbs(1, 0.4));
  CHECK_THAT(std::sqrt(mass_squares / trials), WithinAbs(1, 0.4));
}

TEST_CASE("the reversals show a delay that the sliding hides") {
  // With one tone, a delay while sliding is the same as another mass and viscous friction.
  for (const double delay : {0.0, 0.006, -0.011}) {
    Experiment log = Slide{}.log();
    Random random(3);
    for (Index i = 0; i < log.samples(); ++i) {
      const double phase = 5 * (log.axis[i] - delay);
      log.inputs(i) = 0.04 * std::sin(5 * log.axis[i]);
      log.outputs(i) = -12 * std::sin(phase) + 8 * std::cos(phase) +
                       std::copysign(9, std::cos(phase)) + 0.5 * random.normal();
    }
    const Estimate fit = JointFit{}.estimate(Problem{axis_model(), log});
    CHECK_THAT(fit["delay"].value, WithinAbs(delay, 2e-3));  // A step is placed to a sample.
    CHECK_THAT(fit["mass"].value, WithinRel(12, 0.01));
  }
}

TEST_CASE("the lag of presliding friction is not taken for a delay") {
  const Estimate fit = JointFit{}.estimate(Problem{axis_model(), Slide{.presliding = 5e-5}.log()});
  CHECK((fit["delay"].fixed && fit["delay"].value == 0));
  CHECK(fit.verdict == Verdict::approximate);
}

TEST_CASE("a delay that is fixed or released or bounded is kept to") {
  Problem late{axis_model(), Slide{.delay = 0.01}.log()};
  late.bound("delay", {0, 0.006});
  CHECK_THAT(JointFit{}.estimate(late)["delay"].value, WithinAbs(0.006, 1e-5));
  late.fix("delay", 0);
  const Estimate held = JointFit{}.estimate(late);
  CHECK((held["delay"].fixed && held["delay"].value == 0));

  Problem prompt{axis_model(), Slide{}.log()};
  prompt.release("delay");
  const Estimate freed = JointFit{}.estimate(prompt);
  CHECK((!freed["delay"].fixed && freed["delay"].sd > 0));
  CHECK_THAT(freed["delay"].value, WithinAbs(0, 3e-4));
  prompt.parameter("delay").prior = Prior::normal(0, 1e-3);
  CHECK_THROWS_WITH(JointFit{}.estimate(prompt), Says("prior"));
}

TEST_CASE("a drive model has the derivatives of its delay") {
  Problem problem{axis_model({.friction = FrictionLaw::dahl}), Slide{}.log().segment(1400, 200)};
  problem.release("delay");
  for (const char* name : {"mass", "coulomb", "viscous", "stiction"}) {
    problem.parameter(name).value = 2;
  }
  problem.parameter("delay").value = GENERATE(0.0071, -0.0133);
  CHECK(check_jacobian(problem).error < 1e-5);
}

TEST_CASE("a prepared drive model predicts the log that it is given") {
  const Experiment first = Slide{}.log();
  Experiment second = first;
  second.inputs *= 2;
  const Eigen::VectorXd values{{12, 3, 9, 40, 0}};
  const DriveModel prepared = axis_model().prepare(first);
  for (const Experiment& log : {second, second.segment(100, 300), first}) {
    CHECK((predict(prepared, values, log) - predict(axis_model(), values, log)).norm() == 0);
  }
}

TEST_CASE("values and estimates without a delay still predict") {
  const Experiment log = Slide{}.log();
  Estimate fit = JointFit{}.estimate(Problem{axis_model(), log});
  const Eigen::MatrixXd expected = predict(axis_model(), fit, log);
  fit.parameters.pop_back();
  CHECK((predict(axis_model(), fit, log) - expected).norm() == 0);
  CHECK((predict(axis_model(), fit.values(), log) - expected).norm() == 0);
  fit.parameters.pop_back();
  CHECK_THROWS_WITH(predict(axis_model(), fit, log), Says("'viscous'"));
}

TEST_CASE("drive fits take a declared noise as that of the logged samples") {
  Problem problem{axis_model(), Slide{.noise = 2}.log()};
  const auto both = [&] {
    return std::array{JointFit{}.estimate(problem), SymmetricFit{}.estimate(problem)};
  };
  const auto estimated = both();
  problem.set_noise(20);
  const auto declared = both();
  problem.set_noise(0.2);
  const auto too_low = both();
  for (std::size_t k = 0; k < 2; ++k) {
    CHECK((declared[k].noise_known && declared[k].noise_sd[0] == 20));
    CHECK_THAT(declared[k]["mass"].sd, WithinRel(10 * estimated[k]["mass"].sd, 0.2));
    CHECK((estimated[k].verdict == Verdict::good && too_low[k].verdict == Verdict::approximate));
  }
  problem.set_residual(Residual::log_ratio);
  CHECK_THROWS_WITH(JointFit{}.estimate(problem), Says("difference"));
}

TEST_CASE("a drive fit is unreliable for a flipped sign or noise or a missing term") {
  Experiment flipped = Slide{}.log();
  flipped.outputs *= -1;
  const Estimate backwards = JointFit{}.estimate(Problem{axis_model(), flipped});
  CHECK(backwards.verdict == Verdict::unreliable);
  CHECK_THAT(backwards.reason, Says("sign of the force is flipped"));

  flipped.outputs = Random(2).normals(flipped.samples());
  CHECK(JointFit{}.estimate(Problem{axis_model(), flipped}).verdict == Verdict::unreliable);
  const Problem sprung{axis_model({.loads = {}}), Slide{.stiffness = 2000}.log()};
  CHECK(JointFit{}.estimate(sprung).verdict == Verdict::unreliable);
  CHECK(JointFit{.fit = {.progress = [](const Progress&) { return false; }}}
            .estimate(with_friction(sprung, FrictionLaw::dahl))
            .status == Status::cancelled);
}

TEST_CASE("the simplest friction law that fits is chosen", "[slow]") {
  const auto chosen = [](const Slide& slide) {
    return choose_friction(Problem{axis_model(), slide.log()}).model.options().friction;
  };
  CHECK(chosen({.noise = 1}) == FrictionLaw::coulomb_viscous);
  CHECK(chosen({.delay = 0.01, .presliding = 3e-4}) == FrictionLaw::dahl);
}

TEST_CASE("a mechanism's redundant parameters give one table of base parameters") {
  const Mechanism sprung{.parameters = {{.name = "carriage", .unit = "kg"},
                                        {.name = "stiffness", .unit = "N/m"},
                                        {.name = "rotor", .unit = "kg m^2"},
                                        {.name = "unused"}},
                         .regressor = [](const DriveState& at, Eigen::MatrixXd& rows) {
                           rows << at.acceleration[0], at.position[0], 400 * at.acceleration[0], 0;
                         }};
  const Problem problem{DriveModel{sprung}, Slide{.stiffness = 300, .delay = 0.008}.log()};
  for (const DriveFit& fit : {JointFit{}.identify(problem), SymmetricFit{}.identify(problem)}) {
    testing::check_estimate(fit.estimate);
    REQUIRE(fit.base_parameters.size() == 2);
    CHECK(fit.base_parameters[0].name == "carriage + 400 rotor");
    CHECK_THAT(fit.base_parameters[0].value, WithinRel(12, 0.005));
    CHECK_THAT(fit.base_parameters[1].value, WithinRel(300, 0.005));
    CHECK_THAT(fit.estimate["force_offset_1"].value, WithinAbs(3, 0.05));
    CHECK((std::isinf(fit.estimate["carriage"].sd) && fit.base_parameters[0].sd < 0.05));
    CHECK(count_warnings(fit.estimate, "unidentifiable") == 1);
    CHECK(fit.estimate.verdict != Verdict::unreliable);
  }
}

TEST_CASE("a malformed mechanism is refused") {
  CHECK_THROWS_WITH(DriveModel{Mechanism{}}, Says("regressor"));
  Mechanism broken{.parameters = {{.name = "mass"}},
                   .regressor = [](const DriveState&, Eigen::MatrixXd& rows) { rows << missing; }};
  CHECK_THROWS_WITH(Problem(DriveModel{broken}, Slide{}.log()), Says("row 1"));
  broken.conditions = {real_body(0, "no body")};
  CHECK_THROWS_WITH(DriveModel{broken}, Says("ten parameters"));
}

TEST_CASE("the nearest real body is the one that a Cholesky form gives", "[slow]") {
  const Mechanism body{.parameters = std::vector<Parameter>(10),
                       .conditions = {real_body(0, "no")}};
  // The ten parameters of the body whose matrix of moments is L L'.
  const auto of_factor = [](std::span<const double> x) {
    const Eigen::Matrix4d lower{
        {x[0], 0, 0, 0}, {x[1], x[2], 0, 0}, {x[3], x[4], x[5], 0}, {x[6], x[7], x[8], x[9]}};
    const Eigen::Matrix4d m = lower * lower.transpose();
    return Eigen::VectorXd{{m(3, 3), m(0, 3), m(1, 3), m(2, 3), m(1, 1) + m(2, 2), -m(0, 1),
                            -m(0, 2), m(0, 0) + m(2, 2), -m(1, 2), m(0, 0) + m(1, 1)}};
  };
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Random random(seed);
    const Eigen::VectorXd sds = 0.1 * random.normals(10).array().exp();
    const Eigen::VectorXd free =
        Eigen::VectorXd{{2, 0, 0, 0, 1, 0, 0, 1, 0, 3.5}} + 0.1 * random.normals(10);
    Estimate estimate{.covariance = sds.cwiseAbs2().asDiagonal()};
    std::vector<Parameter> factor;
    for (Index k = 0; k < 10; ++k) {
      estimate.parameters.push_back({.value = free[k]});
      factor.push_back({.name = std::to_string(k), .value = k == 0 || k == 2 || k == 9 ? 1 : 0.2});
    }
    const Eigen::VectorXd best =
        LeastSquares{.starts = 8}
            .estimate(residual_problem(factor, 10,
                                       [&](std::span<const double> x, std::span<double> residuals) {
                                         Eigen::VectorXd::Map(residuals.data(), 10) =
                                             (of_factor(x) - free).cwiseQuotient(sds);
                                       }))
            .values();
    const auto nearest =
        detail::driving::PhysicalProjection(body, body.parameters, estimate).nearest();
    const Eigen::VectorXd expected = of_factor(detail::as_span(best));
    CHECK_THAT(nearest.distance, WithinAbs((expected - free).cwiseQuotient(sds).norm(), 0.01));
    CHECK((nearest.values - expected).cwiseQuotient(sds).norm() < 0.2);
  }
}

}  // namespace drive_faults_test
