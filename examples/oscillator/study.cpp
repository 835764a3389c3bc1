#include "study.hpp"

#include <cmath>
#include <utility>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/signal/delay.hpp"
#include "greyfit/signal/free_decays.hpp"

namespace oscillator {
namespace {

using greyfit::Experiment;
using greyfit::Index;
using greyfit::Interval;

// A whole record, and where the file's own axis has the record's zero.
struct Run {
  Experiment experiment;
  double origin = 0;
};

// The column that --output names, or else the only one that holds numbers, or that oscillates.
const greyfit::Channel* output_of(support::Program& program, const Options& options,
                                  const greyfit::Record& record, const greyfit::Channel* input) {
  if (!options.output.empty()) {
    return &column(record, options.output);
  }
  std::vector<const greyfit::Channel*> found;
  for (const greyfit::Channel& channel : record.channels) {
    if (&channel != input && channel.labels.empty() && !channel.values.array().isNaN().all()) {
      found.push_back(&channel);
    }
  }
  if (found.size() > 1) {
    static_cast<void>(checked_axis(record));
    found = oscillating_channels(record);
    std::erase(found, input);
    if (found.size() == 1) {
      program.warn({{"chosen_column", record.name + ": '" + found.front()->name +
                                          "' is taken for the output, as no other column "
                                          "oscillates; --output overrides that"}});
    }
  }
  return found.size() == 1 ? found.front() : nullptr;
}

Run to_run(support::Program& program, const Options& options, const greyfit::Record& record,
           Study& study) {
  const greyfit::Channel* input = options.input.empty() ? nullptr : &column(record, options.input);
  const greyfit::Channel* output = output_of(program, options, record, input);
  greyfit::ExperimentColumns columns{
      .outputs = {options.output}, .inputs = {options.input}, .needs_time = true};
  if (options.output.empty() && output != nullptr) {
    columns.outputs = {output->position > 0 ? greyfit::Column(output->position) : output->name};
  }
  Run run{greyfit::to_experiment(record, columns), record.origin};
  if (output == input) {
    throw support::UsageError("--input and --output name the same column");
  }
  if (study.output_unit.empty()) {
    study.oscillator.measured =
        stated_kind(program, options, *output).value_or(study.oscillator.measured);
  }
  study.output_name = output->name;
  to_common_unit(run.experiment.outputs.col(0), *output, record.name, study.output_unit);
  if (input != nullptr) {
    to_common_unit(run.experiment.inputs.col(0), *input, record.name, study.oscillator.input_unit);
  }
  return run;
}

// The paper's example: two runs from rest with amplitudes 1 and 2, here at 100 Hz for 20 s.
std::vector<Run> simulate_runs(const support::Program& program, const Options& options,
                               Study& study) {
  const greyfit::OscillatorModel model(
      {.forcing = greyfit::Forcing::harmonic, .measured = study.oscillator.measured},
      {.tolerance = 1e-13});
  const bool closed_form = options.method == "zero-crossing";
  study.truth = {{"linear_damping", 4},
                 {"quadratic_damping", 2},
                 {"linear_stiffness", 40},
                 {"cubic_stiffness", 10},
                 {"frequency", 4}};
  study.known = {{"linear_stiffness", 40}, {"cubic_stiffness", 10}};
  if (closed_form) {
    study.known["frequency"] = 4;
  }
  study.output_name = options.measured;
  study.output_unit = std::array{"m", "m/s", "m/s^2"}[static_cast<int>(study.oscillator.measured)];
  std::vector<Run> runs;
  for (const int number : {1, 2}) {
    Eigen::VectorXd values(11);
    values << 1, 4, 2, 40, 10, 4, number, 0, 0, 0, 0;
    Experiment run{.axis = greyfit::time_range(0, 0.01, 20),
                   .name = "run " + std::to_string(number)};
    run.outputs = predict(model, values, run);
    const double rms = std::sqrt(run.outputs.squaredNorm() / static_cast<double>(run.samples()));
    run.outputs += options.noise.value_or(closed_form ? 0 : 0.01) * rms *
                   greyfit::Random(program.seed(), number).normals(run.samples());
    study.truth["amplitude[" + std::to_string(number) + "]"] = number;
    study.truth["phase[" + std::to_string(number) + "]"] = 0;
    runs.push_back({std::move(run)});
  }
  return runs;
}

// A time on the file's axis as one on the record's. Nobody types a clock time by choice, so
// on such an axis a time that is only a duration counts from the first sample.
double on_record(support::Program& program, const Run& run, double time) {
  if (std::isfinite(time) && std::abs(time) < 0.01 * run.origin) {
    program.warn(
        {{"clock_time", run.experiment.name + " has clock times, so " + std::to_string(time) +
                            " s is counted from its first sample"}});
    return time + run.experiment.axis[0];
  }
  return time - run.origin;
}

Experiment cut(support::Program& program, const Run& run, const Interval& span) {
  const double slack =
      1e-15 * std::abs(run.origin) + 1e-12 * run.experiment.axis.cwiseAbs().maxCoeff();
  return run.experiment.segment(Interval{on_record(program, run, span.lower) - slack,
                                         on_record(program, run, span.upper) + slack});
}

std::string extent(const Run& run) {
  const Eigen::VectorXd& time = run.experiment.axis;
  return run.experiment.name + " runs from " + std::to_string(run.origin + time[0]) + " to " +
         std::to_string(run.origin + time[time.size() - 1]) + " s";
}

HeldOut cut_for_validation(support::Program& program, const std::vector<Run>& runs,
                           const std::string& word) {
  HeldOut held;
  for (Index i = 0; i < std::ssize(runs); ++i) {
    Experiment part = cut(program, runs[i], parse_interval(word, "--validate FROM:TO"));
    if (part.samples() > 2) {
      part.name += ", " + word + " s";
      held.runs.push_back(std::move(part));
      held.continues.push_back(i);
    }
  }
  if (held.runs.empty()) {
    throw support::UsageError("--validate " + word +
                              " holds too few samples: " + extent(runs.front()));
  }
  return held;
}

}  // namespace

greyfit::Record read_file(support::Program& program, const Options& options,
                          const std::string& file) {
  greyfit::Record record =
      program.read_record(file, {options.output, options.input, options.phase});
  program.warn(record.warnings);
  return record;
}

Experiment decay_in(support::Program& program, const Options& options,
                    const greyfit::Record& record, std::string& unit) {
  Study study;
  study.output_unit = unit;
  Experiment decay = to_run(program, options, record, study).experiment;
  unit = study.output_unit;
  return decay;
}

Experiment as_the_model_sees(const Experiment& run, const greyfit::OscillatorEstimate& fit) {
  const auto delay = std::ranges::find(fit.parameters, "delay", &greyfit::ParameterEstimate::name);
  return delay == fit.parameters.end()
             ? run
             : with_delayed_inputs(run, delay->value, fit.integration.interpolation);
}

Study load_study(support::Program& program, const Options& options,
                 std::vector<greyfit::Record> records) {
  Study study;
  greyfit::Oscillator& oscillator = study.oscillator;
  if (!options.terms.empty()) {
    oscillator.terms.assign(options.terms.begin(), options.terms.end());
  }
  oscillator.measured = measured_kind(options);
  study.integration.interpolation = choose<greyfit::Interpolation>(
      options.interpolation, {"hold", "linear", "cubic", "sinc", "auto"});
  if (options.harmonic || options.files.empty()) {
    oscillator.forcing = greyfit::Forcing::harmonic;
  } else if (!options.input.empty()) {
    oscillator.forcing = greyfit::Forcing::input;
  }

  std::vector<Run> runs =
      options.files.empty() ? simulate_runs(program, options, study) : std::vector<Run>{};
  for (greyfit::Record& record : records) {
    runs.push_back(to_run(program, options, std::exchange(record, {}), study));
  }
  for (const std::string& word : options.validation_spans) {
    study.held_out.push_back(cut_for_validation(program, runs, word));
  }
  for (const std::string& file : options.validation_files) {
    study.held_out.push_back(
        {{to_run(program, options, read_file(program, options, file), study).experiment}, {-1}});
  }
  for (const Run& run : runs) {
    if (study.runs.emplace_back(cut(program, run, options.span)).samples() == 0) {
      throw support::UsageError("--from and --to leave too few samples: " + extent(run));
    }
    study.origins.push_back(run.origin);
  }
  oscillator.displacement_unit = displacement_unit(study.output_unit, oscillator.measured);
  if (oscillator.input_unit.empty()) {
    oscillator.input_unit = "input";
  }
  return study;
}

}  // namespace oscillator
