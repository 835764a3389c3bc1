// Reading measurements, and the files that greyfit writes. saved/ was written by release 0.1.
#include <greyfit/greyfit.hpp>
#include <sstream>

#include "expect.hpp"

namespace files_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

Estimate known_estimate() {
  return {.method = "least_squares",
          .status = Status::converged,
          .parameters = {{.name = "stiffness", .unit = "N/m", .value = 0.1 + 0.2, .sd = 0.5},
                         {.name = "mass", .unit = "kg", .value = 2, .sd = 0, .fixed = true},
                         {.name = "offset[1]", .unit = "µm", .sd = infinity, .at_bound = true}},
          .covariance = MatrixXd{{0.25, 0, 0}, {0, 0, 0}, {0, 0, infinity}},
          .warnings = {{.code = "at_bound", .message = "\"offset[1]\" is on a bound"}},
          .rmse = 0.125,
          .noise_sd = Eigen::Vector2d(0.1, 0.2),
          .noise_known = true,
          .log_likelihood = missing,
          .observations = 100,
          .degrees_of_freedom = 98,
          .iterations = 7,
          .validation = {{.rmse = 0.25, .fit_percent = 97.5, .samples = 40}}};
}

Posterior known_posterior() {
  Posterior posterior{known_estimate()};
  posterior.draws = MatrixXd{{0.25, 2, 1}, {0.5, 2, 4}, {0.125, 2, 3}, {1.0 / 3, 2, 2}};
  posterior.chains = 2;
  posterior.r_hat = Eigen::Vector3d(1.005, missing, infinity);
  posterior.bulk_ess = Eigen::Vector3d(500, missing, 0);
  posterior.tail_ess = Eigen::Vector3d(450, missing, 0);
  posterior.acceptance_rate = 0.25;
  return posterior;
}

void expect_known(const Estimate& loaded) {
  const Estimate known = known_estimate();
  expect(loaded.method == known.method && loaded.status == known.status);
  expect(loaded.values() == known.values() && loaded.covariance == known.covariance);
  for (const ParameterEstimate& parameter : known.parameters) {
    const ParameterEstimate& found = loaded[parameter.name];
    expect(found.unit == parameter.unit && found.sd == parameter.sd);
    expect(found.fixed == parameter.fixed && found.at_bound == parameter.at_bound);
  }
  expect(loaded.warnings == known.warnings && loaded.noise_sd == known.noise_sd);
  expect(loaded.rmse == 0.125 && loaded.noise_known && std::isnan(loaded.log_likelihood));
  expect(loaded.observations == 100 && loaded.degrees_of_freedom == 98 && loaded.iterations == 7);
  const Score& score = loaded.validation.at(0);
  expect(score.rmse == 0.25 && score.fit_percent == 97.5 && score.samples == 40);
}

void expect_known_draws(const Posterior& loaded) {
  expect_known(loaded);
  expect(loaded.draws == known_posterior().draws && loaded.chains == 2);
  expect(loaded.r_hat[0] == 1.005 && std::isnan(loaded.r_hat[1]) && loaded.r_hat[2] == infinity);
  expect(loaded.bulk_ess[0] == 500 && loaded.tail_ess[0] == 450 && loaded.acceptance_rate == 0.25);
}

void save_and_load() {
  const Experiment run{.axis = Eigen::Vector3d(0, 0.5, 1),
                       .outputs = Eigen::Vector3d(1, missing, 3)};
  const Labels labels{.axis = with_unit("time", "s"), .outputs = {"roll [rad]"}};
  save_estimate(written_folder / "estimate.json", known_estimate());
  save_estimate(written_folder / "posterior.json", known_posterior());
  save_draws(written_folder / "draws.csv", known_posterior());
  save_predictions(written_folder / "predictions.csv", run, Eigen::Vector3d(1.25, 2, 2.75), labels);
  expect_known(estimate_from_json(to_json(known_estimate()), "text"));
  expect_known_draws(posterior_from_json(to_json(known_posterior()), "text"));
  expect_error<FileError>([] { return load_estimate(saved_folder / "draws.csv"); });

  for (const std::filesystem::path& folder : {written_folder, saved_folder}) {
    expect_known(load_estimate(folder / "estimate.json"));
    expect_known(load_estimate(folder / "posterior.json"));
    expect_known_draws(load_posterior(folder / "posterior.json"));
    const Record draws = read_record(folder / "draws.csv");
    expect(column(draws, "chain").values[2] == 2 && column(draws, "draw").values[2] == 1);
    expect(column(draws, "stiffness").values[3] == 1.0 / 3 && column(draws, "mass").unit == "kg");
    const Record predictions = read_record(folder / "predictions.csv");
    expect(predictions.axis.value().values == run.axis && column(predictions, 2).unit == "rad");
    expect(column(predictions, 2).values[2] == 3 && std::isnan(column(predictions, 2).values[1]));
    expect(column(predictions, 3).values[0] == 1.25);
  }
}

void read_a_table() {
  std::istringstream text(
      "Bench 4\nclock;force [N];travel [mm];side\n"
      "0;1,5;10;left\n250;2,5;20;left\n500;3,5;30;right\n");
  const ReadLimits limits{.file_bytes = 10000, .line_bytes = 1000, .columns = 10, .values = 100};
  const ReadOptions options{.time = "clock",
                            .rate_hz = 0,
                            .time_unit = "ms",
                            .delimiter = ';',
                            .decimal_mark = ',',
                            .header_line = 2,
                            .data_line = 3,
                            .record = 1,
                            .limits = limits,
                            .mat_reader = nullptr};
  const Record record = read_records(text, "bench", options).at(0);
  expect(record.rows() == 3 && record.line_of(1) == 4 && record.channels.size() == 3);
  const Channel& force = column(record, std::string("force"));
  expect(force.name == "force" && force.unit == "N" && force.position == 2);
  expect(find_column(record, 2) == &force && find_column(record, "speed") == nullptr);
  expect(column(record, "side").labels.at(1) == "right" && split_by(record, "side").size() == 2);
  expect(Column().empty() && Column("force").text() == "force");
  const ExperimentColumns columns{.outputs = {"travel"}, .inputs = {"force"}};
  const Experiment run = to_experiment(record, columns);
  expect_close(record.origin + run.axis[2], 0.5);
  expect(run.inputs(1, 0) == 2.5 && run.outputs(1, 0) == 20);
}

void read_responses() {
  const std::filesystem::path path = written_folder / "response.csv";
  save_csv(path, {"f [Hz]", "a", "b"}, MatrixXd{{1, 2, 90}, {2, 3, 0}, {3, 4, 45}});
  const Record record = read_records(path).at(0);
  const ResponseColumns parts{.frequency = "f", .real = "a", .imaginary = "b"};
  expect_close(to_frequency_response(record, parts).values[0].imag(), 90);
  const ResponseColumns polar{
      .magnitude = "a", .phase = "b", .phase_unit = "deg", .kind = ResponseKind::mobility};
  expect_close(to_frequency_response(record, polar).values[0].imag(), 2);

  const Channel ratio{.name = "ratio",
                      .unit = "m/N",
                      .values = Eigen::Vector2d(1, 2),
                      .imaginary = Eigen::Vector2d(-3, -4),
                      .labels = {},
                      .position = 2,
                      .kind = ResponseKind::receptance};
  const Record own{
      .name = "analyser",
      .axis = Channel{.name = "frequency", .unit = "Hz", .values = Eigen::Vector2d(5, 6)},
      .origin = 0,
      .channels = {ratio},
      .warnings = {},
      .lines = {LineRun{.row = 0, .line = 8}},
      .constants = {{"gain", 2}}};
  const FrequencyResponse response = to_frequency_response(own);
  expect(response.values[1].imag() == -4 && response.kind == ResponseKind::receptance);

  write_file(written_folder / "untimed.txt", "3\n1\n4\n");
  expect_close(to_experiment(read_record(written_folder / "untimed.txt", {.rate_hz = 4})).axis[2],
               0.5);
}

const bool listed = enlist("files", {save_and_load, read_a_table, read_responses});

}  // namespace files_programs
