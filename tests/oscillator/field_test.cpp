#include <complex>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"
#include "greyfit/signal/delay.hpp"
#include "greyfit/signal/free_decays.hpp"
#include "oscillator/field_records.hpp"
#include "oscillator/paper.hpp"
#include "support/catch.hpp"

namespace field_test {

using namespace greyfit;
using std::numbers::pi;

struct Tally {
  double records = 0;
  double right = 0;    // Within 4 sd, and not unreliable.
  double broken = 0;   // Against the verdict's promise.
  double usable = 0;   // Not unreliable.
  double covered = 0;  // Of their frequencies and damping ratios, by the 95% intervals.

  void add(const field::Case& truth, const OscillatorEstimate& fit) {
    ++records;
    if (fit.verdict == Verdict::unreliable) {
      return;
    }
    const std::array found{fit.typical.frequency_hz, fit.typical.damping_ratio};
    bool within = true;
    bool near = true;
    for (std::size_t k = 0; k < 2; ++k) {
      const double expected = truth.at(fit.typical.amplitude)[k];
      const double error = std::abs(found[k].value - expected);
      within = within && error < 4 * found[k].sd;
      near = near && error < std::max(0.1 * expected, 3 * found[k].sd);
      covered += error < 1.96 * found[k].sd ? 0.5 : 0;
    }
    ++usable;
    right += within ? 1 : 0;
    broken += (fit.verdict == Verdict::good ? within : near) ? 0 : 1;
  }
};

// The tallies for each kind of drive and of defect, and under "all" for every record.
std::map<std::string_view, Tally> study(int first, int end, int stride) {
  std::map<std::string_view, Tally> tallies;
  for (int seed = first; seed < end; seed += stride) {
    Random random(seed);
    const field::Case truth = field::draw_case(seed, random);
    const Problem problem{OscillatorModel{field::oscillator_for(truth)},
                          field::Rig(truth, random).record()};
    OscillatorEstimate fit;
    try {
      fit = OscillatorFit{}.estimate(problem);
    } catch (const EvaluationError&) {
      fit.verdict = Verdict::unreliable;
    }
    for (const std::string_view key :
         {field::drives[truth.drive], field::defects[truth.defect], std::string_view("all")}) {
      tallies[key].add(truth, fit);
    }
  }
  return tallies;
}

void print(std::string_view name, const Tally& tally) {
  std::cout << std::setprecision(3) << name << ": " << tally.records << " records, " << tally.right
            << " right, " << tally.records - tally.usable << " unreliable, " << tally.broken
            << " broken, coverage " << 100 * tally.covered / tally.usable << "%\n";
}

void check_promises(const Tally& all) {
  CHECK(all.right >= 0.90 * all.records);
  CHECK(all.broken <= 0.02 * all.records);
  CHECK(Interval{0.90, 0.99}.contains(all.covered / all.usable));
}

TEST_CASE("the field study of oscillators", "[.study]") {
  const auto tallies = study(130'000, 130'350, 1);
  for (const auto& [name, tally] : tallies) {
    print(name, tally);
  }
  check_promises(tallies.at("all"));
}

TEST_CASE("most records with a defect are identified and few verdicts mislead", "[slow]") {
  check_promises(study(50'000, 50'350, 7).at("all"));
}

TEST_CASE("records whose fault a nonlinear term or a second mode can mimic are identified") {
  // Under a harmonic forcing: clipping, drift and hum. Then a second mode that outlasts the first,
  // a long decay that a hand stops, one whose drive is not yet off, and a hit with clipped peaks.
  // Last, a step that is clipped for most of its record, a second mode that rings under a harmonic
  // forcing, a noisy decay whose filter is settling, and a hit whose logged noise echoes.
  const int seed = GENERATE(7051, 7191, 8301, 7096, 7114, 20338, 8207, 20039, 30091, 50008, 70317);
  CAPTURE(seed);
  CHECK(study(seed, seed + 1, 1).at("all").right == 1);
}

TEST_CASE("what acts beside a damped decay does not pass for it") {
  // A drift and a second mode that end its span early, a lower mode that outlasts it, and brief
  // decays that look like bursts of outliers.
  const int seed = GENERATE(80124, 80196, 91178, 93748);
  CAPTURE(seed);
  CHECK(study(seed, seed + 1, 1).at("all").right == 1);
}

TEST_CASE("a mode that the input drives, or a drift, is not taken for a filter or a delay") {
  // The mode after a step, and under a random force; then a drift that bends.
  const int seed = GENERATE(80279, 90283, 90133);
  CAPTURE(seed);
  CHECK(study(seed, seed + 1, 1).at("all").right == 1);
}

TEST_CASE("damping terms do not stand in for AC coupling under a harmonic forcing") {
  const int seed = GENERATE(120081, 122281);
  CAPTURE(seed);
  CHECK(study(seed, seed + 1, 1).at("all").right == 1);
}

TEST_CASE("an overdamped decay does not hide its AC coupling by leaving out its first readings") {
  CHECK(study(110254, 110255, 1).at("all").broken == 0);
}

bool is_near(const Uncertain& found, double truth) {
  return std::abs(found.value - truth) < 4 * found.sd;
}

// For the oscillators of field::Case at a pace of 1.
void check_truth(const OscillatorEstimate& fit, double ratio) {
  CHECK(fit.verdict == Verdict::good);
  CHECK(is_near(fit.typical.frequency_hz, 1 / (2 * pi)));
  CHECK(is_near(fit.typical.damping_ratio, ratio));
  CHECK(fit.typical.damping_ratio.sd < 0.02 * ratio);
}

const OscillatorModel driven{{.forcing = Forcing::input}};

Experiment shaken(field::Defect defect, int seed) {
  Random random(seed);
  const field::Case truth{.drive = field::noise,
                          .defect = defect,
                          .ratio = 0.05,
                          .samples_a_period = 25,
                          .duration = 150,
                          .noise = 0.01};
  return field::Rig(truth, random).record();
}

TEST_CASE("a filter or a delay in a driven record is fitted, and serves in validation") {
  const auto [defect, code] =
      GENERATE(std::pair{field::ac_coupling, "ac_coupling"}, std::pair{field::delay, "delay"});
  const Experiment record = shaken(defect, GENERATE(1, 2));
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{driven, record});
  check_truth(fit, 0.05);
  CHECK(fit.has_warning(code));
  CHECK(fit["delay"].fixed == (defect != field::delay));
  const Experiment seen =
      with_delayed_inputs(record, fit["delay"].value).segment(Interval{10, 140});
  CHECK(validate(OscillatorModel{fit.oscillator}, fit, seen).rmse < 1.1 * fit.rmse);
}

OscillatorEstimate fitted(const field::Case& truth, int seed) {
  Random random(seed);
  return OscillatorFit{}.estimate(
      Problem{OscillatorModel{field::oscillator_for(truth)}, field::Rig(truth, random).record()});
}

const field::Case settling{.defect = field::anti_alias,
                           .ratio = 0.6,
                           .samples_a_period = 25,
                           .duration = 40,
                           .noise = 0.002};

TEST_CASE("readings on which a filter has not settled do not bend a damped decay") {
  const int seed = GENERATE(1, 2, 3);
  const OscillatorEstimate fit = fitted(settling, seed);
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK(is_near(fit.typical.frequency_hz, 1 / (2 * pi)));
  CHECK(is_near(fit.typical.damping_ratio, 0.6));
  CHECK(fit.typical.damping_ratio.sd < 0.02);
}

TEST_CASE("a filter that settles is not taken for noise that grows with the signal") {
  Tally tally;
  for (int seed = 100; seed < 130; ++seed) {
    tally.add(settling, fitted(settling, seed));
  }
  CHECK(tally.right >= 0.95 * tally.records);
}

TEST_CASE("an AC-coupled accelerometer keeps its offset in any unit") {
  const field::Case truth{.drive = field::noise,
                          .defect = field::ac_coupling,
                          .order = 2,
                          .pace = 4000,
                          .size = GENERATE(1e-4, 1.0),
                          .ratio = 0.05,
                          .hardening = 0.2,
                          .samples_a_period = 15,
                          .duration = 120,
                          .noise = 0.01};
  const OscillatorEstimate fit = fitted(truth, 1);
  CHECK(fit.has_warning("ac_coupling"));
  Tally tally;
  tally.add(truth, fit);
  CHECK(tally.right == 1);
  CHECK(fit["output_offset"].sd < fit.rmse);
}

TEST_CASE("any model's fit allows for first readings that stray") {
  Experiment record{.axis = time_range(0, 0.25, 40)};
  record.outputs = (-0.6 * record.axis.array()).exp() * (0.8 * record.axis.array()).cos();
  record.outputs += 2e-4 * Random(GENERATE(1, 2, 3)).normals(record.samples());
  const Problem problem{OscillatorModel{{.terms = {"linear_damping", "linear_stiffness"}}}, record};
  const Estimate clean = OutputError{}.estimate(problem);
  CHECK_FALSE(clean.has_warning("settling"));

  record.outputs.topRows(2) += Eigen::Vector2d(-0.006, -0.002);  // Too small for outliers.
  Problem spoilt{problem.model(), record};
  spoilt.start_from(clean);
  const Estimate fit = LeastSquares{}.estimate(spoilt);
  CHECK(fit.has_warning("settling"));
  CHECK(is_near({fit["linear_damping"].value, fit["linear_damping"].sd}, 1.2));
  CHECK(is_near({fit["linear_stiffness"].value, fit["linear_stiffness"].sd}, 1));
}

TEST_CASE("the noise of an idle input is not held back by friction") {
  const OscillatorEstimate fit = fitted({.drive = field::impact,
                                         .defect = field::input_noise,
                                         .order = 2,
                                         .ratio = 0.4,
                                         .samples_a_period = 50,
                                         .duration = 80,
                                         .noise = 0.003},
                                        GENERATE(1, 2, 3));
  CHECK(fit.oscillator.terms.size() == Oscillator{}.terms.size());
  CHECK(is_near(fit.typical.damping_ratio, 0.4));
}

TEST_CASE("the noise of a step's input is taken out where that idles") {
  const field::Case truth{.drive = field::step,
                          .defect = field::input_noise,
                          .ratio = 0.1,
                          .samples_a_period = 40,
                          .duration = 100,
                          .noise = 0.005};
  std::vector<double> sds;
  for (int seed = 1; seed <= 5; ++seed) {
    const OscillatorEstimate fit = fitted(truth, seed);
    CHECK(fit.verdict != Verdict::unreliable);
    CHECK(is_near(fit.typical.damping_ratio, 0.1));
    sds.push_back(fit.typical.damping_ratio.sd);
  }
  // The noise on the edge itself stays, and in some records it could be a term.
  std::ranges::sort(sds);
  CHECK(sds[2] < 0.03 * 0.1);
}

TEST_CASE("an overdamped decay that passes its rest is not trusted") {
  Random random(61'050);
  field::Case truth = field::draw_case(61'050, random);
  truth.defect = field::ac_coupling;
  Tally tally;
  tally.add(truth, OscillatorFit{}.estimate(Problem{OscillatorModel{field::oscillator_for(truth)},
                                                    field::Rig(truth, random).record()}));
  CHECK(tally.broken == 0);
}

TEST_CASE("the initial state of a delayed record holds at its first sample") {
  const Experiment record = shaken(field::delay, 1);
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{driven, record});
  const Experiment seen = with_delayed_inputs(record, fit["delay"].value);
  const Eigen::VectorXd errors =
      predict(OscillatorModel{fit.oscillator}, fit, seen) - record.outputs;
  CHECK(errors.segment(10, 100).norm() < 1.3 * 10 * fit.rmse);
  const OscillatorEstimate told =
      OscillatorFit{.delay = fit["delay"].value}.estimate(Problem{driven, record});
  check_truth(told, 0.05);
  CHECK((told["delay"].fixed && told["delay"].value == fit["delay"].value));
}

TEST_CASE("an oscillator's input is not interpolated across a gap in the log") {
  const Experiment whole = shaken(field::clean, GENERATE(1, 2, 3));
  std::vector<Index> rows(whole.samples());
  std::iota(rows.begin(), rows.end(), 0);
  rows.erase(rows.begin() + 200, rows.begin() + 290);
  const Experiment record{.axis = whole.axis(rows),
                          .inputs = whole.inputs.col(0)(rows),
                          .outputs = whole.outputs.col(0)(rows)};
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{driven, record});
  check_truth(fit, 0.05);
  CHECK(fit.has_warning("gap"));
  REQUIRE(fit.spans.size() == 2);
  CHECK(fit.spans[1].first == 200);
}

TEST_CASE("the fit decides whether an oscillator's input was held") {
  // A command that changes at every sample shows no staircase. Each step has a closed form.
  Random random(GENERATE(1, 2));
  constexpr double interval = 0.6;
  const std::complex<double> pole(-0.05, std::sqrt(1 - 0.05 * 0.05));
  Experiment record{.axis = time_range(0, interval, 300)};
  record.inputs = random.normals(record.samples());
  record.outputs = 0.01 * random.normals(record.samples());
  std::complex<double> mode = 0;
  for (Index i = 0; i < record.samples(); ++i) {
    record.outputs(i, 0) += mode.imag() / pole.imag();
    mode += (std::exp(pole * interval) - 1.0) * (mode + record.inputs(i, 0) / pole);
  }
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{driven, record});
  check_truth(fit, 0.05);
  CHECK(fit.has_warning("held_input"));
  CHECK(fit.integration.interpolation == Interpolation::hold);
  CHECK(fit["delay"].fixed);
  CHECK(is_near({fit["input_gain"].value, fit["input_gain"].sd}, 1));
}

TEST_CASE("a decay that is read by a jittering clock is weighed by its noise") {
  Random random(GENERATE(1, 2, 3));
  Experiment record{.axis = time_range(0, 0.3, 250)};
  const Eigen::ArrayXd instants = record.axis + 0.03 * random.normals(record.samples());
  record.outputs = (-0.02 * instants).exp() * (std::sqrt(1 - 0.02 * 0.02) * instants).cos();
  record.outputs += 0.001 * random.normals(record.samples());
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{OscillatorModel{{}}, record});
  check_truth(fit, 0.02);
  CHECK(fit.has_warning("jitter"));
}

// 1 Hz and a damping ratio of 0.02, held at 1 until 3 s.
Experiment held_decay(std::uint64_t seed, double ratio = 0.02) {
  Experiment run{.axis = time_range(0, 0.02, 20)};
  const Eigen::ArrayXd since = (run.axis.array() - 3).max(0);
  const double damped = 2 * pi * std::sqrt(1 - ratio * ratio);
  run.outputs = (-2 * pi * ratio * since).exp() *
                ((damped * since).cos() + 2 * pi * ratio / damped * (damped * since).sin());
  run.outputs += 0.005 * Random(seed).normals(run.samples());
  return run;
}

TEST_CASE("one call gives a decay's frequency and damping in any unit") {
  const double unit = GENERATE(1e-6, 1.0, 1e4);
  Experiment record = held_decay(1);
  record.outputs *= unit;
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{OscillatorModel{{}}, record});
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit.typical.frequency_hz.value, WithinAbs(1, 4 * fit.typical.frequency_hz.sd));
  CHECK_THAT(fit.typical.damping_ratio.value, WithinAbs(0.02, 4 * fit.typical.damping_ratio.sd));
  CHECK((fit["cubic_stiffness"].fixed && fit["cubic_stiffness"].value == 0));
  REQUIRE(fit.spans.size() == 1);
  CHECK(Interval{2.98, 3.3}.contains(fit.spans[0].time.lower));
  CHECK(fit.cycles.size() > 10);
}

TEST_CASE("each step of the oscillator's fit can be turned off") {
  const Problem problem{OscillatorModel{{}}, held_decay(2)};
  const OscillatorEstimate whole =
      OscillatorFit{.find_decays = false, .check_sensor = false}.estimate(problem);
  CHECK(whole.spans.at(0).samples == 1001);
  CHECK(whole.verdict == Verdict::unreliable);
  CHECK_FALSE(OscillatorFit{.choose_terms = false}.estimate(problem)["cubic_stiffness"].fixed);
  CHECK_THROWS_WITH(OscillatorFit{.delay = 0.1}.estimate(problem), Says("needs a measured input"));
  CHECK(OscillatorFit{.fit = {.progress = [](const Progress&) { return false; }}}
            .estimate(problem)
            .status != Status::not_converged);
  CHECK(OutputError{{.max_iterations = 5}}.estimate(problem).iterations <= 5);
}

// The quadratic term is there but cannot be seen, and the error bar gives it only a small chance.
TEST_CASE("damping that a forced motion hides is mostly within the error bar", "[slow]") {
  const field::Case truth{.drive = field::harmonic,
                          .ratio = 0.005,
                          .drag = 0.007,
                          .samples_a_period = 30,
                          .duration = 400,
                          .noise = 0.08};
  Tally tally;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Experiment record = field::Rig(truth, random).record();
    tally.add(truth, OscillatorFit{}.estimate(
                         Problem{OscillatorModel{field::oscillator_for(truth)}, record}));
  }
  CHECK(tally.right >= 0.75 * tally.records);
}

TEST_CASE("a growing oscillation is flagged") {
  const OscillatorEstimate fit = OscillatorFit{}.estimate(
      Problem{OscillatorModel{{}}, held_decay(3, -0.01).segment(Interval{3, 20})});
  CHECK(fit.verdict == Verdict::unreliable);
  CHECK(fit.has_warning("negative_damping"));
}

TEST_CASE("outliers and held readings are found where they were put") {
  Experiment record = held_decay(4).segment(Interval{3, 20});
  record.outputs(100, 0) += 0.7;
  record.outputs(433, 0) -= 2;
  record.outputs.middleRows(200, 10).setConstant(record.outputs(200, 0));
  const OscillatorEstimate fit = OscillatorFit{}.estimate(Problem{OscillatorModel{{}}, record});
  CHECK(fit.faults[0].outliers == std::vector<Index>{100, 433});
  CHECK(fit.faults[0].dropouts.size() == 10);
  CHECK(fit.faults[0].clipped.empty());
  CHECK(fit.verdict == Verdict::good);
}

TEST_CASE("noise has no decays and no oscillation") {
  for (int seed = 0; seed < 20; ++seed) {
    const Experiment noise{.axis = time_range(0, 1, 499), .outputs = Random(seed).normals(500)};
    CHECK(OscillatorFit{}.estimate(Problem{OscillatorModel{{}}, noise}).verdict ==
          Verdict::unreliable);
  }
  const Experiment noise{.axis = time_range(0, 1, 499), .outputs = Random(0).normals(500)};
  CHECK(find_free_decays(noise).decays.empty());
  CHECK(OutputError{}
            .estimate(
                Problem{OscillatorModel{{.terms = {"linear_damping", "linear_stiffness"}}}, noise})
            .verdict == Verdict::unreliable);
}

TEST_CASE("the equivalent linear oscillator has the closed form's values and error bars") {
  Estimate fit{.parameters = {{.name = "mass", .value = 2, .sd = 0},
                              {.name = "linear_damping", .value = 0.4, .sd = 0.01},
                              {.name = "quadratic_damping", .value = 0.2, .sd = 0},
                              {.name = "linear_stiffness", .value = 80, .sd = 0},
                              {.name = "cubic_stiffness", .value = 20, .sd = 0}},
               .covariance = Eigen::MatrixXd::Zero(5, 5)};
  fit.covariance(1, 1) = 1e-4;
  const double w = std::sqrt(40 + 0.75 * 10 * 0.25);
  for (const int order : {0, 1, 2}) {
    const EquivalentLinear found = equivalent_linear({.measured = static_cast<Measured>(order)},
                                                     fit, 0.5 * std::pow(w, order));
    CHECK_THAT(found.frequency_hz.value, WithinRel(w / (2 * pi), 1e-10));
    CHECK_THAT(found.damping_ratio.value,
               WithinRel((0.2 + 8 / (3 * pi) * 0.1 * w * 0.5) / (2 * w), 1e-6));
    CHECK_THAT(found.damping_ratio.sd, WithinRel(0.005 / (2 * w), 1e-5));
  }
  const Uncertain square =
      derive(fit, [](const ParameterValues& p) { return std::pow(p["linear_damping"], 2); });
  CHECK_THAT(square.sd, WithinRel(2 * 0.4 * 0.01, 1e-6));
}

TEST_CASE("the offset of an input is held where a linear system cannot show it") {
  for (int seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const Experiment clean = paper::run({.amplitude = 20, .c1 = 0.5, .c2 = 0, .k3 = 0, .q0 = 1},
                                        time_range(0, 0.02, 20), seed % 3);
    Experiment run = paper::noisy(clean, 0.01 * paper::rms(clean), random);
    run.inputs = (4 * run.axis).array().cos();
    const Estimate fit = OutputError{}.estimate(Problem{
        OscillatorModel{{.forcing = Forcing::input, .measured = static_cast<Measured>(seed % 3)}},
        run});
    CHECK(fit["input_offset"].fixed);
    CHECK_FALSE(fit.has_warning("unidentifiable"));
  }
}

TEST_CASE("runs of different noise are each weighed by their own") {
  Random random(5);
  const std::array clean{paper::run({.amplitude = 1}), paper::run({.amplitude = 10})};
  const Estimate fit = OutputError{}.estimate(paper::with_known_stiffness(
      {paper::noisy(clean[0], 1e-4, random), paper::noisy(clean[1], 1e-3, random)}));
  REQUIRE(fit.noise_factors.rows() == 2);
  CHECK_THAT(fit.noise_sd[0] * fit.noise_factors(0, 0), WithinRel(1e-4, 0.06));
  CHECK_THAT(fit.noise_sd[0] * fit.noise_factors(1, 0), WithinRel(1e-3, 0.06));
}

TEST_CASE("a resonance curve gives its oscillator and what was measured") {
  const int order = GENERATE(0, 1, 2);
  Random random(order);
  ResonanceCurve curve{.frequency_hz = time_range(20, 2, 90).reverse()};
  curve.amplitude = curve.phase = curve.frequency_hz;
  for (Index i = 0; i < curve.frequency_hz.size(); ++i) {
    const std::complex<double> s(0, curve.frequency_hz[i] / 50);
    const std::complex<double> response = std::pow(s, order) / (s * s + 0.2 * s + 1.0);
    curve.amplitude[i] = std::abs(response) + 0.01 * random.normal();
    curve.phase[i] = std::arg(response) + 0.01 * random.normal();
  }
  const ResonanceCurveEstimate fit = ResonanceCurveFit{}.estimate(curve);
  CHECK(fit.measured == static_cast<Measured>(order));
  CHECK_THAT(fit.natural_frequency_hz.value, WithinAbs(50, 4 * fit.natural_frequency_hz.sd));
  CHECK_THAT(fit.damping_ratio.value, WithinAbs(0.1, 4 * fit.damping_ratio.sd));
}

}  // namespace field_test
