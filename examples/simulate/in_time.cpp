// simulate MODEL INPUTS
#include <cmath>

#include "greyfit/io/columns.hpp"
#include "greyfit/io/read_options.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/report/dynamics_report.hpp"
#include "greyfit/report/html.hpp"
#include "options.hpp"
#include "support/runs.hpp"

namespace simulate {
namespace {

// With the outputs, for the plot, if the file has them all.
support::Run run_in_file(support::Program& program, const Options& options, Subject& subject,
                         greyfit::ModelColumns& columns) {
  const auto first_output = columns.columns().begin() + std::ssize(subject.text.input_signals());
  const greyfit::Record record =
      program.read_record(options.file, {columns.columns().begin(), first_output});
  program.warn(record.warnings);
  const bool measured = std::all_of(first_output, columns.columns().end(), [&](const auto& name) {
    return find_column(record, name) != nullptr;
  });
  const greyfit::ModelRun run = measured ? columns.read(record) : columns.read_inputs(record);
  subject.warnings.insert(subject.warnings.end(), run.warnings.begin(), run.warnings.end());
  const greyfit::Experiment part = cut(program, support::Run{run.experiment, run.origin},
                                       {.upper = options.to.value_or(greyfit::infinity)});
  support::require<support::UsageError>(part.samples() > 0, "--to lies before the first sample of ",
                                        record.name);
  return {part, run.origin};
}

support::Run constant_run(const support::Program& program, const Options& options,
                          Subject& subject) {
  constexpr double most_samples = 1e7;
  const double rate = program.read_options().rate_hz;
  support::require<support::UsageError>(*options.to > 0 && *options.to * rate <= most_samples,
                                        "--to must be positive, and give at most 1e7 samples");
  greyfit::Experiment run{.axis = greyfit::time_range(0, 1 / rate, *options.to)};
  run.inputs = subject.operating_point(options).inputs.transpose().replicate(run.samples(), 1);
  if (run.inputs.cols() > 0 && options.at.empty()) {
    subject.warnings.push_back({"no_inputs", "the inputs are 0; give a file of them, or --at"});
  }
  return {run};
}

greyfit::Table excerpt(const support::Run& run, const greyfit::Forecast& forecast,
                       const greyfit::Labels& labels) {
  constexpr greyfit::Index parts = 10;
  greyfit::Table table{.header = labels.outputs};
  table.header.insert(table.header.begin(), labels.axis);
  const greyfit::Index last = run.experiment.samples() - 1;
  for (greyfit::Index part = 0; part <= std::min(parts, last); ++part) {
    const greyfit::Index row = last > parts ? part * last / parts : part;
    table.rows.push_back({greyfit::format_number(run.origin + run.experiment.axis[row], 12)});
    for (greyfit::Index k = 0; k < forecast.value.cols(); ++k) {
      table.rows.back().push_back(
          greyfit::format_with_sd(forecast.value(row, k), forecast.sd(row, k)));
    }
  }
  return table;
}

}  // namespace

void run_in_time(support::Program& program, const Options& options) {
  constexpr greyfit::Index rows_of_a_record = 10;  // Fewer cannot be samples of a smooth signal.
  Subject subject = load_subject(program, options);
  for (const std::string& word : options.at) {
    support::require<support::UsageError>(options.file.empty(),
                                          "--at and a file of inputs exclude each other");
    static_cast<void>(position_among(subject.text.input_signals(), word.substr(0, word.find('=')),
                                     "a state starts where --set says, so --at"));
  }
  greyfit::ModelColumns columns = assigned_columns(subject, options);
  const support::Run run = options.file.empty() ? constant_run(program, options, subject)
                                                : run_in_file(program, options, subject, columns);
  if (!options.file.empty() && run.experiment.inputs.size() > 0 &&
      run.experiment.samples() < rows_of_a_record && options.interpolation == "auto") {
    subject.model = load_subject(program, options, true).model;
    subject.warnings.push_back({"held_input",
                                "so few rows are taken for a plan, and each input is held until "
                                "the next; --interpolation overrides that"});
  }
  const greyfit::Forecast found = forecast(subject.model, run.experiment, program.executor());

  const Signals outputs = subject.text.output_signals();
  const std::vector<std::string> units = columns.output_units();
  greyfit::Labels labels{"time [s]"};
  std::vector<std::string> headings{labels.axis};
  Eigen::MatrixXd table(found.value.rows(), 1 + 2 * found.value.cols());
  table.col(0) = run.experiment.axis.array() + run.origin;
  support::Json json{{"time", list_of(table.col(0))}};
  for (greyfit::Index k = 0; k < found.value.cols(); ++k) {
    labels.outputs.push_back(greyfit::with_unit(outputs[k].name, units[k]));
    headings.insert(headings.end(),
                    {"predicted " + labels.outputs[k], "sd of " + labels.outputs[k]});
    table.col(1 + 2 * k) = found.value.col(k);
    table.col(2 + 2 * k) = found.sd.col(k);
    if (program.json()) {
      json["outputs"][outputs[k].name] = {{"value", list_of(found.value.col(k))},
                                          {"sd", list_of(found.sd.col(k))},
                                          {"unit", units[k]}};
    }
  }
  if (!options.predictions.empty()) {
    greyfit::save_csv(options.predictions, headings, table);
  }
  program.out() << excerpt(run, found, labels);
  finish(program, subject, found.warnings, json);
  if (program.wants_report()) {
    program.write(begin_report("Simulation", subject)
                      .add(forecast_plot(run.experiment, found, labels))
                      .add(excerpt(run, found, labels)));
  }
}

}  // namespace simulate
