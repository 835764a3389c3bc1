#include "greyfit/beam/update.hpp"

#include <numbers>

#include "greyfit/beam/batch_calibration.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/beam/beam_file.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace update_test {
using namespace greyfit;

Beam cantilever(double modulus, double density, double hammer, double gain) {
  return {.segments = {{.length = 0.5,
                        .section = CrossSection::rectangle(0.03, 0.006),
                        .material = {modulus, density}}},
          .supports = {BeamSupport::clamped(0)},
          .actuators = {{.position = hammer}, {.position = 0.43, .input = 1}},
          .sensors = {{.position = 0.5, .kind = BeamSensor::Kind::acceleration, .gain = gain}},
          .damping = ModalDamping{.ratios = {0.02, 0.008, 0.012, 0.006}}};
}

// It starts far from the truth, without damping, and frees the first `count` parameters.
BeamModel rough_model(std::size_t count) {
  std::vector<Parameter> parameters{{.name = "modulus", .value = 120e9, .lower = 1e9},
                                    {.name = "hammer", .value = 0.08, .lower = 0.01, .upper = 0.5},
                                    {.name = "density", .value = 7850, .lower = 100},
                                    {.name = "gain", .value = 1}};
  for (std::size_t i = count; i < parameters.size(); ++i) {
    parameters[i].fixed = true;
  }
  return {parameters, [](std::span<const double> p) {
            Beam beam = cantilever(p[0], p[2], p[1], p[3]);
            beam.damping = {};
            return beam;
          }};
}

std::vector<MeasuredFrf> measure(const Beam& beam, double load = 0) {
  const Eigen::VectorXd hz = Eigen::VectorXd::LinSpaced(800, 1, 800);
  Eigen::MatrixXcd values = frequency_response(beam, hz, load);
  Random random(1);
  for (Index i = 0; i < values.size(); ++i) {
    values(i) *= 1.0 + 0.02 * std::complex<double>{random.normal(), random.normal()};
  }
  return {{{.frequency_hz = hz, .values = values.col(0)}},
          {{.frequency_hz = hz, .values = values.col(1)}}};
}

TEST_CASE("A sweep by series gives what each line's own solve does") {
  Beam beam = cantilever(205e9, 7850, 0.31, 2);
  beam.sensors.push_back({.position = 0.2, .kind = BeamSensor::Kind::velocity});
  beam.sensors.push_back({.position = 0.1, .kind = BeamSensor::Kind::strain});
  beam.shear = beam.rotary_inertia = GENERATE(false, true);
  beam.damping = GENERATE(as<BeamDamping>{}, ModalDamping{.ratios = {0.01}},
                          RayleighDamping{2, 1e-6}, RayleighDamping{0, 1e-2});
  const bool free = GENERATE(false, true);
  beam.supports.resize(free ? 0 : 1);
  const double load = free ? 0 : 300;
  const Eigen::VectorXd hz = Eigen::VectorXd::LinSpaced(1000, free ? 1 : 0, 2500);
  const Eigen::MatrixXcd swept = frequency_response(beam, hz, load);
  for (Index line = 0; line < hz.size(); line += 111) {
    const Eigen::MatrixXcd alone = frequency_response(beam, hz.segment(line, 1), load);
    for (Index k = 0; k < alone.cols(); ++k) {
      CHECK(std::abs(swept(line, k) - alone(0, k)) <= 1e-6 * std::abs(alone(0, k)));
    }
  }
}

TEST_CASE("A loaded beam is updated from far off with an unknown hammer", "[slow]") {
  const double hammer = GENERATE(0.21, 0.33);
  const UpdatedBeam fit = BeamUpdate{.load = 200}.estimate(
      rough_model(3), measure(cantilever(205e9, 7500, hammer, 1), 200));
  CHECK(fit.fitted_responses);
  CHECK(fit.verdict == Verdict::good);
  CHECK(fit.scale == 1);
  CHECK_THAT(fit["modulus"].value, WithinRel(205e9, 0.005));
  CHECK_THAT(fit["density"].value, WithinRel(7500, 0.005));
  CHECK_THAT(fit["hammer"].value, WithinAbs(hammer, 4 * fit["hammer"].sd));
  CHECK(fit.has_warning("confounded"));
  REQUIRE(fit.pairs.size() == 4);
  CHECK_THAT(fit.pairs[2].damping_ratio, WithinRel(0.012, 0.05));
  CHECK(fit.frac.minCoeff() > 0.99);
}

TEST_CASE("A wrong unit and a mode that the beam lacks are named and do no harm", "[slow]") {
  std::vector<MeasuredFrf> responses = measure(cantilever(205e9, 7850, 0.33, -0.1));
  for (Index line = 0; line < 800; ++line) {
    const double x = responses[0].frequency_hz[line] / 500;
    responses[0].values[line] += 0.05 * x * x / std::complex(1 - x * x, 0.004 * x);
  }
  const UpdatedBeam fit = BeamUpdate{}.estimate(rough_model(2), responses);
  CHECK_THAT(fit["modulus"].value, WithinRel(205e9, 0.002));
  CHECK_THAT(fit.scale, WithinRel(-0.1, 0.03));
  CHECK((fit.has_warning("scale") && fit.has_warning("unpaired_mode")));
  CHECK(fit.pairs.size() == 4);
  CHECK(fit.verdict != Verdict::unreliable);
}

TEST_CASE("An update that cannot be trusted says so", "[slow]") {
  Beam truth = cantilever(205e9, 7850, 0.33, 1);
  const BeamUpdate update{.fit_responses = false};
  const UpdatedBeam tangled = update.estimate(rough_model(4), measure(truth));
  CHECK(tangled.verdict == Verdict::unreliable);
  CHECK_THAT(tangled.reason, Says("'modulus'") && Says("'density'") && Says("'gain'"));
  truth.supports.push_back(BeamSupport::pinned(0.3));
  CHECK(update.estimate(rough_model(1), measure(truth)).verdict == Verdict::unreliable);
}

BeamModel with_unknown_modulus(const Beam& beam, double lower = 1e9) {
  return {{{.name = "modulus", .value = 150e9, .lower = lower, .upper = 2e13}},
          [beam](std::span<const double> p) {
            Beam made = beam;
            made.segments[0].material.youngs_modulus = p[0];
            return made;
          }};
}

// A uniform cantilever's frequencies, from the roots of cos x cosh x = -1.
std::vector<double> exact_frequencies(double modulus) {
  std::vector<double> hz{1.87510407, 4.69409113, 7.85475744, 10.99554073};
  for (double& root : hz) {
    root = root * root / (2 * std::numbers::pi * 0.25) * 0.006 * std::sqrt(modulus / (12 * 7850));
  }
  return hz;
}

TEST_CASE("A list of frequencies updates a beam and refines its mesh") {
  Beam coarse = cantilever(1, 7850, 0.25, 1);
  coarse.segments[0].elements = 4;
  const UpdatedBeam fit =
      BeamUpdate{}.estimate_frequencies(with_unknown_modulus(coarse), exact_frequencies(205e9));
  CHECK_THAT(fit["modulus"].value, WithinRel(205e9, 2e-4));
  CHECK((fit.has_warning("mesh_refined") && fit.verdict == Verdict::approximate));
}

TEST_CASE("One frequency can be any mode until its number is given") {
  const BeamModel model = with_unknown_modulus(cantilever(1, 7850, 0.25, 1));
  const std::vector<double> third{exact_frequencies(70e9)[2]};
  const UpdatedBeam open = BeamUpdate{}.estimate_frequencies(model, third);
  CHECK(open.verdict == Verdict::unreliable);
  const Estimate& as_saved = open;
  REQUIRE(as_saved.other_solutions.rows() > 0);
  CHECK(as_saved.other_solutions.cols() == std::ssize(open.parameters));
  CHECK_THAT(as_saved.other_solutions(0, 0), !WithinRel(open["modulus"].value, 0.1));
  const UpdatedBeam told = BeamUpdate{.first_mode = 3}.estimate_frequencies(model, third);
  CHECK_THAT(told["modulus"].value, WithinRel(70e9, 1e-3));
  CHECK(told.verdict == Verdict::approximate);
}

TEST_CASE("A soft clamp does not go into the modulus") {
  Beam soft = cantilever(205e9, 7850, 0.25, 1);
  const BeamModel model = with_unknown_modulus(soft, 50e9);
  soft.supports[0].rotational = 205e9 * soft.segments[0].section.second_moment / 0.5 / 0.08;
  const Eigen::VectorXd hz = natural_modes(soft, 4).frequency_hz;
  const UpdatedBeam fit = BeamUpdate{}.estimate_frequencies(model, {hz.begin(), hz.end()});
  CHECK_THAT(fit["modulus"].value, WithinRel(205e9, 0.005));
  CHECK_THAT(fit["clamp_flexibility"].value, WithinRel(0.08, 0.05));
  CHECK(fit.has_warning("soft_support"));
}

TEST_CASE("Responses are placed by their nodes") {
  Beam beam = cantilever(205e9, 7850, 0.21, 1);
  std::vector<MeasuredFrf> responses = measure(beam);
  responses[0].reference.node = beam.actuators[0].node = 9;
  responses[1].reference.node = beam.actuators[1].node = 4;
  std::swap(responses[0], responses[1]);
  const UpdatedBeam fit =
      BeamUpdate{.fit_responses = false}.estimate(with_unknown_modulus(beam), responses);
  CHECK(fit.frac.minCoeff() > 0.99);
  responses[0].reference.node = 5;
  CHECK_THROWS_WITH(BeamUpdate{}.estimate(with_unknown_modulus(beam), responses),
                    Says("at node 4"));
}

TEST_CASE("A beam file's units are converted or refused") {
  const auto file = [](const std::string& unit, int elements) {
    const std::string segment = R"({"length": "L", "section": {"radius": 0.01}, "elements": )" +
                                std::to_string(elements) +
                                R"(, "material": {"youngs_modulus": 2e11, "density": 7850}})";
    return R"({"parameters": {"L": {"value": 250, "unit": "mm"}, "tip": {"value": 20, "unit": ")" +
           unit + R"("}}, "masses": [{"share": 1, "mass": "tip"}], "segments": [)" + segment + "," +
           segment + "]}";
  };
  const Beam beam = parse_beam(file("g", 5), "a.json").beam(Eigen::Vector2d(250, 20));
  CHECK_THAT(beam.length(), WithinRel(0.5, 1e-12));
  CHECK_THAT(beam.masses.at(0).mass, WithinRel(0.02, 1e-12));
  CHECK_THROWS_WITH(parse_beam(file("mm", 5), "a.json"),
                    Says("a.json") && Says("'tip'") && Says("mm"));
  CHECK_THROWS_WITH(parse_beam(file("g", 60000), "a.json"), Says("120000 elements"));
}

TEST_CASE("An update refuses responses that are not the beam's") {
  std::vector<MeasuredFrf> responses = measure(cantilever(205e9, 7850, 0.33, 1));
  CHECK_THROWS_WITH(BeamUpdate{}.estimate(rough_model(1), {responses[0]}), Says("has 2 responses"));
  CHECK_THROWS_WITH(BeamUpdate{.load = 1e5}.estimate(rough_model(1), responses), Says("buckles"));
  CHECK_THROWS_WITH(
      (BeamUpdate{.modal = {.band_hz = {150, 250}}}.estimate(rough_model(1), responses)),
      Says("no mode"));
  responses[1].kind = ResponseKind::mobility;
  CHECK_THROWS_WITH(BeamUpdate{}.estimate(rough_model(1), responses), Says("holds mobility"));
}

TEST_CASE("A band that fails to cover lowers the verdict") {
  for (const auto& [share, verdict] : {std::pair{0.9, Verdict::good},
                                       {missing, Verdict::good},
                                       {0.7, Verdict::approximate},
                                       {0.1, Verdict::unreliable}}) {
    Estimate estimate;
    estimate.verdict = Verdict::good;
    BatchCalibration{}.judge({share, share}, estimate);
    CHECK(estimate.verdict == verdict);
    CHECK(estimate.has_warning("poor_coverage") == (verdict != Verdict::good));
  }
}

TEST_CASE("The pooled posterior finds the mean specimen but does not cover others", "[slow]") {
  const BeamModel model = BeamColumn{}.model().reduced({.highest_hz = 400, .loads = {337, 2500}});
  const Eigen::VectorXd hz = Eigen::VectorXd::LinSpaced(200, 2, 400);
  Random random(3);
  std::vector<BeamSpecimen> specimens;
  for (const double gain : {2.3, 2.7, 2.4, 2.6, 2.35, 2.65}) {
    Eigen::VectorXd values(6);
    values << 250, -0.03, gain, 0.01, 1.5e-3, 12;
    BeamSpecimen& specimen = specimens.emplace_back();
    for (const double load : {337.0, 1500.0, 2500.0}) {
      Eigen::VectorXcd response = frequency_response(model.beam(values), hz, load);
      for (std::complex<double>& line : response) {
        line *= 1.0 + 0.005 * std::complex<double>{random.normal(), random.normal()};
      }
      specimen.curves.push_back({load, {hz, response}});
    }
  }
  const BatchCalibration pooled{.method = BatchCalibration::Method::pooled, .draws = 8000};
  const Population estimate = pooled.estimate(model, specimens);
  const BandCoverage coverage = pooled.cross_validate(model, specimens);
  CHECK_THAT(estimate["beta"].value, WithinRel(2.5, 0.03));
  CHECK(estimate.verdict != Verdict::good);
  CHECK(coverage.folds == 5);
  CHECK(coverage.with_noise < 0.5);
  const BatchCalibration forward{.method = BatchCalibration::Method::forward};
  CHECK(forward.cross_validate(model, specimens).with_noise > 0.85);

  for (BeamCurve& curve : specimens[1].curves) {
    curve.response.values = curve.response.values.conjugate();
  }
  const Population flipped = forward.estimate(model, specimens);
  CHECK(flipped.verdict == Verdict::unreliable);
  CHECK_THAT(flipped.reason, Says("conjugate"));
}

}  // namespace update_test
