#include "study.hpp"

#include <algorithm>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/numeric/random.hpp"

namespace fit {

const char* const demo_model = R"(# A pendulum that swings widely, simulated with 0.01 rad of noise.
parameter stiffness = 8 in 0:inf [1/s^2]
parameter damping = 0.1 in 0:inf [1/s]
state q = 2 [rad]
state v = 0 [rad/s]
q' = v
v' = -stiffness*sin(q) - damping*v
output angle = q
)";

namespace {

using Signals = std::vector<greyfit::TextModel::Signal>;

// The inputs and then the outputs, each with the column that holds it.
class Wiring {
 public:
  explicit Wiring(const greyfit::TextModel& model)
      : signals_(model.input_signals()), inputs_(std::ssize(signals_)) {
    std::ranges::copy(model.output_signals(), std::back_inserter(signals_));
    columns_.resize(signals_.size());
    std::ranges::transform(signals_, columns_.begin(), &Signals::value_type::name);
    units_.resize(signals_.size());
  }

  void rewire(const std::string& flag, const std::vector<std::string>& words) {
    std::vector<std::string> seen;
    for (const std::string& word : words) {
      const auto [name, column] = support::split_assignment(word, flag + " NAME=COLUMN");
      const auto signal = std::ranges::find(signals_, name, &Signals::value_type::name);
      std::string known;
      for (const auto& one : signals_) {
        known += (known.empty() ? "" : ", ") + one.name;
      }
      support::require<support::UsageError>(signal != signals_.end(), flag, " ", word,
                                            ": the model has no input or output '", name,
                                            "'; choose from ", known);
      support::require<support::UsageError>(!column.empty() && std::ranges::count(seen, name) == 0,
                                            flag, " must give '", name, "' one column");
      columns_[signal - signals_.begin()] = column;
      seen.push_back(name);
    }
  }

  [[nodiscard]] support::Run read(support::Program& program, const std::string& model_file,
                                  const std::string& file) {
    const greyfit::Record record = program.read_record(file, columns_);
    program.warn(record.warnings);
    for (std::size_t k = 0; k < signals_.size(); ++k) {
      take_unit(program, record, k, channel(record, model_file, k));
    }
    const greyfit::ExperimentColumns wanted{
        .outputs = {columns_.begin() + inputs_, columns_.end()},
        .inputs = {columns_.begin(), columns_.begin() + inputs_},
        .needs_time = true};
    return {greyfit::to_experiment(record, wanted), record.origin};
  }

  // The files' where they give one, and else the model's.
  [[nodiscard]] std::vector<std::string> output_units() const {
    std::vector<std::string> units(units_.begin() + inputs_, units_.end());
    for (std::size_t k = 0; k < units.size(); ++k) {
      units[k] = units[k].empty() ? signals_[inputs_ + k].unit : units[k];
    }
    return units;
  }

 private:
  [[nodiscard]] const greyfit::Channel& channel(const greyfit::Record& record,
                                                const std::string& model_file,
                                                std::size_t k) const {
    const auto& signal = signals_[k];
    try {
      return column(record, columns_[k]);
    } catch (const greyfit::InvalidArgument& error) {
      throw greyfit::InvalidArgument(
          support::concat(model_file, ":", signal.line, ":", signal.column, ": '", signal.name,
                          "' needs a column, but ", error.what(), ". Name one with --column ",
                          signal.name, "=COLUMN"));
    }
  }

  void take_unit(support::Program& program, const greyfit::Record& record, std::size_t k,
                 const greyfit::Channel& channel) {
    if (channel.unit.empty() || channel.unit == units_[k]) {
      return;
    }
    const std::string fact = record.name + " has '" + channel.name + "' in " + channel.unit;
    support::require(units_[k].empty(), fact, ", but an earlier file has it in ", units_[k]);
    units_[k] = channel.unit;
    if (!signals_[k].unit.empty() && signals_[k].unit != channel.unit) {
      program.warn({{"unlike_units", fact + ", but the model has '" + signals_[k].name + "' in " +
                                         signals_[k].unit + "; nothing is converted"}});
    }
  }

  Signals signals_;
  greyfit::Index inputs_;
  std::vector<std::string> columns_;
  std::vector<std::string> units_;  // As the files have them.
};

void simulate(const support::Program& program, const greyfit::TextModel& model, Study& study) {
  study.truth = {{"stiffness", 9.81}, {"damping", 0.2}, {"q[1]", 2.2}, {"v[1]", 0}};
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.02, 20), .name = "a simulated run"};
  run.outputs = predict(model, Eigen::Vector4d(9.81, 0.2, 2.2, 0), run) +
                0.01 * greyfit::Random(program.seed()).normals(run.samples());
  study.records.push_back({run});
}

}  // namespace

Study load_study(support::Program& program, const Options& options,
                 const greyfit::TextModel& model) {
  Study study;
  Wiring wiring(model);
  wiring.rewire("--column", options.columns);
  for (const std::string& file : options.files) {
    study.records.push_back(wiring.read(program, options.model, file));
  }
  if (options.files.empty()) {
    simulate(program, model, study);
  }
  for (const support::Run& record : study.records) {
    study.runs.push_back(cut_for_fit(program, record, options.span));
  }
  for (const std::string& word : options.validation_spans) {
    study.held_out.push_back(cut_for_validation(program, study.records, word));
  }
  wiring.rewire("--validate-column", options.validation_columns);
  for (const std::string& file : options.validation_files) {
    study.held_out.push_back({{wiring.read(program, options.model, file).experiment}, {-1}});
  }
  study.units = wiring.output_units();
  study.labels.axis = "time [s]";
  for (std::size_t k = 0; const auto& output : model.output_signals()) {
    study.labels.outputs.push_back(greyfit::with_unit(output.name, study.units[k++]));
  }
  return study;
}

}  // namespace fit
