// Time records, with and without a measured force.
#include <functional>
#include <iostream>

#include "modal/records.hpp"
#include "support/catch.hpp"

namespace modal_records_test {
using namespace greyfit;
using namespace structures;

ModalEstimate fit_of(Experiment run, const ModalFit& estimator = {}) {
  return estimator.estimate_test(test_of({std::move(run)}));
}

// The first entries of each shape are compared.
void check_modes(const ModalEstimate& fit, const Rig& rig, double damping_within) {
  INFO(fit.method << ": " << fit.reason << "; " << fit.values().transpose());
  REQUIRE(fit.modes.size() == rig.modes.size());
  for (std::size_t m = 0; m < rig.modes.size(); ++m) {
    CAPTURE(m);
    const Mode& mode = fit.modes[m];
    CHECK_THAT(mode.frequency_hz,
               WithinAbs(rig.modes[m].hz, 4 * mode.frequency_sd_hz + 1e-5 * mode.frequency_hz));
    CHECK_THAT(mode.damping_ratio, WithinRel(rig.modes[m].damping, damping_within));
    CHECK_THAT(mode.damping_ratio, WithinAbs(rig.modes[m].damping, 4 * mode.damping_sd));
    CHECK(mac(Eigen::VectorXcd(mode.shape.head(rig.points)), rig.shape(m)) > 0.95);
  }
}

void check_constants(const ModalEstimate& fit, const Rig& rig, Index force, double within) {
  for (std::size_t m = 0; m < rig.modes.size(); ++m) {
    const Eigen::VectorXcd right = Bench::participation(m, force) * rig.shape(m);
    CHECK((fit.modes.at(m).shape.segment(force * rig.points, rig.points) - right).norm() <
          within * rig.shape(m).norm());
  }
}

TEST_CASE("A short random test with one or two forces has no leakage") {
  Bench bench = short_random_test();
  bench.rig.points = 2;
  const Index forces = GENERATE(1, 2);
  const ModalEstimate fit = fit_of(bench.shake(1, forces));
  check_modes(fit, bench.rig, 0.02);
  CHECK(fit.verdict == Verdict::good);
  for (Index force = 0; force < forces; ++force) {
    check_constants(fit, bench.rig, force, 0.02);
  }
}

TEST_CASE("A hit that still rings gives the modal constants too") {
  const Bench bench = ringing_hit();
  const ModalEstimate fit = fit_of(bench.hit(2, {GENERATE(6.0, 300.0)}));
  check_modes(fit, bench.rig, 0.05);  // The first mode decays so little that its sd is over 1%.
  check_constants(fit, bench.rig, 0, 0.02);
  CHECK(fit.verdict == Verdict::good);
}

Bench damped_hit() {
  return {.rig = {.modes = {{47, 0.015}, {131, 0.01}, {263, 0.012}}, .points = 2},
          .rate_hz = 2000,
          .noise = 0.005};
}

TEST_CASE("A double hit and a steady tone are named and make no mode") {
  const Bench bench = damped_hit();
  const ModalEstimate twice = fit_of(bench.hit(3, {20, 75}));
  check_modes(twice, bench.rig, 0.02);
  CHECK(twice.has_warning("double_hit"));
  Experiment run = bench.hit(4, {40});
  Random random(5);
  Bench::add_tone(run, GENERATE(60.0, 88.4), 0.1, random);
  const ModalEstimate humming = fit_of(run);
  check_modes(humming, bench.rig, 0.02);
  CHECK(humming.has_warning("hum"));
}

TEST_CASE("Clipped samples are restored from the modes") {
  Bench bench = damped_hit();
  bench.rig.points = 1;
  Experiment run = bench.hit(6);
  const double limit = 0.5 * run.outputs.cwiseAbs().maxCoeff();
  run.outputs = run.outputs.cwiseMin(limit).cwiseMax(-limit);
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.03);
  check_constants(fit, bench.rig, 0, 0.03);
  CHECK((fit.has_warning("clipped") && fit.verdict == Verdict::approximate));
}

TEST_CASE("Two clipped samples are enough to be seen") {
  Bench bench = damped_hit();
  bench.rig.points = 1;
  Experiment run = bench.hit(6);
  Eigen::VectorXd sizes = run.outputs.cwiseAbs();
  std::ranges::sort(sizes, std::greater{});
  const double limit = (sizes[1] + sizes[2]) / 2;
  run.outputs = run.outputs.cwiseMin(limit).cwiseMax(-limit);
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.03);
  CHECK(fit.has_warning("clipped"));
}

TEST_CASE("Forces that were not measured split no mode of a hit") {
  Bench bench = damped_hit();
  bench.samples = 4000;
  bench.rig.points = 1;
  const auto seed = GENERATE(30U, 32U, 34U, 36U);
  Experiment run = bench.hit(seed, {150});
  run.outputs += 2 * bench.shake(seed + 1).outputs;
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.5);
  CHECK_FALSE(fit.has_warning("distorted_peak"));
}

TEST_CASE("A mode of a hit near half the sample rate may be an alias") {
  Bench bench = damped_hit();
  bench.rig.modes.back().hz = 850;
  const ModalEstimate fit = fit_of(bench.hit(38, {40}), {.band_hz = {0, 950}});
  REQUIRE(fit.modes.size() == 3);
  CHECK((!fit.modes[1].doubtful && fit.modes[2].doubtful && fit.has_warning("doubtful_mode")));
}

TEST_CASE("A force that did not cause the motion gives way to the outputs alone") {
  const Bench bench = damped_hit();
  Experiment run = bench.hit(18, {40.3});
  auto force = run.inputs.col(0);
  const Eigen::VectorXd noise = Random(19).normals(run.samples());
  SECTION("noise") { force = noise; }
  SECTION("drift") { force = 0.001 * noise + run.axis.cwiseAbs2(); }
  SECTION("a glitch") { force = noise + 300 * Eigen::VectorXd::Unit(run.samples(), 1500); }
  SECTION("clipped") { force = force.cwiseMin(30); }
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.05);
  CHECK((fit.has_warning("outputs_alone") && fit.verdict == Verdict::approximate));

  const ModalEstimate repeated = ModalFit{}.estimate_test(test_of({bench.hit(20), run}));
  check_constants(repeated, bench.rig, 0, 0.02);
  ModalTest roving = test_of({bench.hit(20)});
  roving.records.push_back(test_of({run}).records[0]);
  CHECK(ModalFit{}.estimate_test(roving).verdict == Verdict::unreliable);
}

TEST_CASE("So does a force that is a small part of what shook the structure") {
  Bench bench = damped_hit();
  bench.samples = 8000;
  Experiment run = bench.shake(26);
  run.outputs += 2.2 * bench.shake(27).outputs;
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.9);  // The first mode swings under 200 times.
  CHECK_THAT(fit.reason, Says("explains little"));
}

TEST_CASE("Swapped channels and an unplugged sensor are named") {
  Bench bench = damped_hit();
  bench.samples = 8000;
  Experiment run = bench.shake(21);
  run.outputs.col(1) = Random(22).normals(run.samples());
  CHECK(fit_of(run).has_warning("silent_response"));
  const ModalEstimate swapped =
      fit_of({.axis = run.axis, .inputs = run.outputs.col(0), .outputs = run.inputs});
  CHECK(swapped.modes.empty());
  CHECK_THAT(swapped.reason, Says("swapped"));
}

TEST_CASE("A drift or a hum in the force alone costs no mode and makes none") {
  const Bench bench = damped_hit();
  Experiment run = GENERATE(true, false) ? bench.hit(23, {40}) : bench.shake(23);
  SECTION("drift") { run.inputs += 30 * run.axis; }
  SECTION("hum") { run.inputs.array() += 0.5 * (377 * run.axis.array()).sin(); }
  const ModalEstimate fit = fit_of(run);
  INFO(fit.reason << "; " << fit.values().transpose());
  REQUIRE(fit.modes.size() == 3);
  CHECK_THAT(fit.modes[2].frequency_hz, WithinRel(263, 1e-3));
}

TEST_CASE("A decay that sinks below the converter's step makes no further modes") {
  Bench bench = damped_hit();
  bench.samples = 8000;
  bench.rig.points = 1;
  Experiment run = bench.hit(24);
  const double step = run.outputs.cwiseAbs().maxCoeff() / 40;
  run.outputs = step * (run.outputs / step).array().round();
  CHECK(fit_of(run).modes.size() == 3);
}

// The outputs alone, under four random forces that grow by `factor` for so many samples.
Experiment with_burst(const Bench& bench, Index samples, double factor, Random& random) {
  const Index length = bench.lead + bench.samples;
  Eigen::MatrixXd forces = random.normals(4 * length).reshaped(length, 4);
  forces.middleRows(length - 3000, samples) *= factor;
  Experiment run = bench.respond(forces, bench.drives(4), random);
  run.inputs.resize(0, 0);
  return run;
}

TEST_CASE("With no force a burst widens the error bars and makes no mode") {
  const Bench bench = ambient_tower();
  Random random(25);
  const ModalEstimate fit = fit_of(with_burst(bench, 2000, 20, random));
  check_modes(fit, bench.rig, 0.6);
  CHECK(fit.has_warning("unsteady"));
}

TEST_CASE("With no force an earthquake costs no mode and no tone becomes one") {
  const Bench bench = ambient_tower();
  Random random(39);
  Experiment run = with_burst(bench, 200, 30, random);
  Bench::add_tone(run, 8.13, GENERATE(0.0, 0.1), random);
  const ModalEstimate fit = fit_of(run);
  check_modes(fit, bench.rig, 0.5);
  CHECK_THAT(fit.reason, Says("left out"));
}

// As a sensor with a bent characteristic reads it.
Experiment bent(Experiment run, double square) {
  run.outputs.array() *= 1 + square / run.outputs.cwiseAbs().maxCoeff() * run.outputs.array();
  return run;
}

TEST_CASE("The harmonics of a nonlinearity are named and make no mode") {
  const Bench hammer{
      .rig = {.modes = {{47, 0.015}, {171, 0.01}}, .points = 1}, .rate_hz = 2000, .noise = 0.002};
  const Bench tower{.rig = {.modes = {{1.4, 0.01}, {3.7, 0.01}}, .points = 3},
                    .rate_hz = 20,
                    .samples = 24000,
                    .noise = 0.02};
  Experiment decay = bent(hammer.hit(14), 0.05);
  const ModalEstimate driven = fit_of(decay);
  decay.inputs.resize(0, 0);
  for (const auto& [fit, rig] : {std::pair{driven, hammer.rig},
                                 {fit_of(decay), hammer.rig},
                                 {fit_of(bent(tower.ambient(15), 0.3)), tower.rig}}) {
    check_modes(fit, rig, 0.3);
    CHECK((fit.has_warning("harmonic") && fit.verdict == Verdict::approximate));
  }
}

TEST_CASE("The weak modes of a string are no harmonics") {
  Bench bench{.rig = {.modes = {{60, 0.01}, {120, 0.01, 0.1}, {180, 0.01, 0.1}}, .points = 2},
              .rate_hz = 1000,
              .noise = 0.002};
  const ModalEstimate driven = fit_of(bench.hit(16));
  bench.samples = 20000;
  for (const ModalEstimate& fit : {driven, fit_of(bench.ambient(17))}) {
    CHECK(fit.modes.size() == 3);
    CHECK(fit.verdict == Verdict::good);
  }
}

TEST_CASE("Repeated hits make one shape with smaller error bars") {
  const Bench bench = damped_hit();
  const ModalEstimate once = fit_of(bench.hit(7));
  const ModalEstimate thrice =
      ModalFit{}.estimate_test(test_of({bench.hit(7), bench.hit(8, {30}), bench.hit(9, {200})}));
  check_modes(thrice, bench.rig, 0.01);
  REQUIRE(thrice.responses.size() == 2);
  CHECK(thrice.modes[1].shape_sd[0] < 0.8 * once.modes.at(1).shape_sd[0]);
}

TEST_CASE("With no force the modes are told from a harmonic") {
  const Bench bench = ambient_tower();
  const ModalEstimate fit = fit_of(bench.ambient(10, GENERATE(2.5, 3.9123)));
  check_modes(fit, bench.rig, 0.4);
  CHECK((fit.has_warning("hum") && fit.verdict == Verdict::good));
}

TEST_CASE("With no force two modes in one peak are told apart by their shapes") {
  Bench bench = ambient_tower();
  bench.rig.modes = {{3.9, 0.01}, {3.97, 0.01}};
  check_modes(fit_of(bench.ambient(11)), bench.rig, 0.4);
}

TEST_CASE("With no force a decay is fitted as one and noise has no mode") {
  const Bench bench = damped_hit();
  Experiment run = bench.hit(12);
  run.inputs.resize(0, 0);
  const ModalEstimate decay = fit_of(run);
  check_modes(decay, bench.rig, 0.03);
  CHECK(decay.has_warning("free_decay"));
  run.outputs = Random(GENERATE(1, 2, 3)).normals(run.outputs.size()).reshaped(run.samples(), 2);
  const ModalEstimate noise = fit_of(run);
  CHECK((noise.modes.empty() && noise.verdict == Verdict::unreliable));
}

TEST_CASE("Records that cannot be fitted are refused by name") {
  Experiment run = short_random_test().shake(13, 2);
  run.inputs.col(1) = -2 * run.inputs.col(0);
  CHECK_THROWS_WITH(fit_of(run), Says("move together"));
  run.inputs.col(1).setOnes();
  CHECK_THROWS_WITH(fit_of(run), Says("input 2 is constant"));
  run.inputs.resize(0, 0);
  CHECK_THROWS_WITH(fit_of(run.segment(0, 50)), Says("has 50 samples"));
  CHECK_THROWS_WITH(ModalFit{}.estimate_test({.records = {{.runs = {run}}, {.runs = {run}}}}),
                    Says("sampled together"));
}

void study(const char* name, const Rig& rig,
           const std::function<Experiment(std::uint64_t)>& measure) {
  constexpr int seeds = 100;
  constexpr std::uint64_t first = 5000;
  double right = 0;
  Eigen::Array2d covered = Eigen::Array2d::Zero();
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    const std::vector<Mode> modes = fit_of(measure(seed)).modes;
    right += modes.size() == rig.modes.size() ? 1 : 0;
    for (std::size_t m = 0; modes.size() == rig.modes.size() && m < modes.size(); ++m) {
      covered[0] +=
          std::abs(modes[m].frequency_hz - rig.modes[m].hz) < 1.96 * modes[m].frequency_sd_hz;
      covered[1] +=
          std::abs(modes[m].damping_ratio - rig.modes[m].damping) < 1.96 * modes[m].damping_sd;
    }
  }
  covered /= static_cast<double>(rig.modes.size()) * right;
  std::cout << name << ": right order in " << right << " of " << seeds << ", coverage "
            << covered.transpose() << '\n';
  CHECK(right >= 0.95 * seeds);
  CHECK(covered.minCoeff() >= 0.88);
  CHECK(covered.maxCoeff() <= 0.99);
}

TEST_CASE("The order is right and the intervals cover over 100 records of each kind", "[.study]") {
  const Bench shaker = short_random_test();
  const Bench hammer = ringing_hit();
  const Bench tower = ambient_tower();
  study("a short random test", shaker.rig, [&](std::uint64_t seed) { return shaker.shake(seed); });
  study("a hit that still rings", hammer.rig, [&](std::uint64_t seed) { return hammer.hit(seed); });
  study("an ambient record with a harmonic", tower.rig, [&](std::uint64_t seed) {
    return tower.ambient(seed, Random(seed + 1'000'000).uniform(0.5, 9));
  });
}

}  // namespace modal_records_test
