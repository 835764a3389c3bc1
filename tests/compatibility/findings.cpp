// What a fit says of its records and of itself, and how that is saved, as of release 0.3.
#include <greyfit/greyfit.hpp>
#include <sstream>

#include "expect.hpp"

namespace finding_programs {

using namespace greyfit;
using namespace compatibility;
using Kind = Repair::Kind;

Estimate known_estimate() {
  return {
      .method = "least_squares",
      .status = Status::converged,
      .parameters = {{.name = "k", .value = 4, .sd = 0.5},
                     {.name = "y.delay", .unit = "s", .value = 0.25, .sd = 0.125}},
      .covariance = Eigen::MatrixXd{{0.25, 0}, {0, 0.015625}},
      .verdict = Verdict::unreliable,
      .reason = "there is a second solution",
      .repairs = {{.kind = Kind::delay, .channel = -1}, {.kind = Kind::held_input, .channel = 1}},
      .suggestions = {{.state = "v", .term = "v*abs(v)", .value = -0.5, .sd = 0.25}},
      .other_solutions = Eigen::MatrixXd{{9, 0.5}}};
}

void save_and_load() {
  const Estimate known = known_estimate();
  save_estimate(written_folder / "estimate_0.3.json", known);
  for (const std::filesystem::path& folder : {written_folder, saved_folder}) {
    const Estimate fit = load_estimate(folder / "estimate_0.3.json");
    expect(fit.repairs == known.repairs && fit["y.delay"].value == 0.25);
    expect(fit.other_solutions.size() == 2 && fit.other_solutions == known.other_solutions);
    const Suggestion& first = fit.suggestions.at(0);
    expect(first.state == "v" && first.term == "v*abs(v)");
    expect(first.value == -0.5 && first.sd == 0.25);
    expect(!fit["k"].vague && !fit["k"].per_experiment);
  }
}

void spell_the_repairs() {
  std::string codes;
  for (const Kind kind :
       {Kind::offset, Kind::drift, Kind::hum, Kind::sensor_lag, Kind::ac_coupling, Kind::delay,
        Kind::outliers, Kind::clipped, Kind::dropouts, Kind::unequal_noise, Kind::jitter,
        Kind::held_input, Kind::smooth_input, Kind::noisy_input, Kind::gap, Kind::start_time,
        Kind::initial_state, Kind::disturbance, Kind::input_spikes}) {
    codes.append(to_string(kind)).append(" ");
  }
  expect(codes ==
         "offset drift hum sensor_lag ac_coupling delay outliers clipped dropouts unequal_noise "
         "jitter held_input smooth_input noisy_input gap start_time initial_state disturbance "
         "input_spikes ");
  expect(Repair::names[0] == "offset");
}

void read_inputs_as_fitted() {
  const TextModel model("state x\ninput u\ninput w\nx' = u + w - x\noutput x");
  const Integration found = with_inputs_as_fitted(model, known_estimate()).integration();
  expect(found.interpolation == Interpolation::automatic);
  expect(found.held_inputs[1] && !found.held_inputs[0] && found.smooth_inputs.none());
  expect(LeastSquares{}.challenge && !FilterValues{}.restarts_after_gaps);
  expect(AnyExecutor(SerialExecutor{}).all_agree(true));
}

void allow_for_a_driven_mode() {
  const Background mode{.tones = {{.frequency_hz = 5, .decay_rate = 1, .driven = true}}};
  expect(mode.tones[0].size() == 7 && mode.parameters()[4].name == "tone_1_direct");
  const Experiment run{.axis = time_range(0, 1, 2), .inputs = Eigen::Vector3d(1, 1, 3)};
  const std::vector<double> values{5, 1, 0, 0, 0.5, 0, 0};
  expect(mode.forced(values, run)(2, 7) == 1);
}

void judge_a_band() {
  const BatchCalibration pooled{.method = BatchCalibration::Method::pooled_paper};
  expect(pooled.is_pooled() && !BatchCalibration{}.is_pooled());
  const BandCoverage poor{.plain = 0.02, .with_noise = 0.02};
  expect(poor.fails() && !BandCoverage{.with_noise = 0.95}.fails());
  Estimate estimate{.verdict = Verdict::good};
  pooled.judge(poor, estimate);
  expect(estimate.verdict == Verdict::unreliable && estimate.has_warning("poor_coverage"));
}

void lay_out_a_report() {
  const Estimate fit = known_estimate();
  expect(summary(fit, {.verdict = false}).find(fit.reason) == std::string::npos);
  Report report("Findings");
  report.add(fit)
      .add_folded("More", Table{.header = {"name"}, .rows = {{"folded"}}})
      .picture("<svg><title>drawn</title></svg>")
      .reword([](const std::string& words) { return words + " indeed"; });
  for (const char* part : {"folded", "drawn", "second solution indeed"}) {
    expect_text(report.html(), part);
  }
  std::ostringstream shown;
  ProgressBar bar(shown);
  bar.fill_silences(std::chrono::milliseconds(1000));
}

const bool listed = enlist("findings", {save_and_load, spell_the_repairs, read_inputs_as_fitted,
                                        allow_for_a_driven_mode, judge_a_band, lay_out_a_report});

}  // namespace finding_programs
