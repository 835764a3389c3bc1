#include "study.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "greyfit/equations/model_columns.hpp"
#include "greyfit/estimate/problem.hpp"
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

void assign(greyfit::ModelColumns& columns, const std::string& flag,
            const std::vector<std::string>& words) {
  std::set<std::string> seen;
  for (const std::string& word : words) {
    const auto [name, column] = support::split_assignment(word, flag + " NAME=COLUMN");
    support::require<support::UsageError>(!column.empty() && seen.insert(name).second, flag,
                                          " must give '", name, "' one column");
    try {
      columns.assign(name, column);
    } catch (const greyfit::InvalidArgument& error) {
      throw support::UsageError(support::concat(flag, " ", word, ": ", error.what()));
    }
  }
}

support::Run read(support::Program& program, greyfit::ModelColumns& columns,
                  const std::string& file, Study& study) {
  const greyfit::Record record = program.read_record(file, columns.columns());
  program.warn(record.warnings);
  greyfit::ModelRun run = columns.read(record);
  std::ranges::copy(run.warnings, std::back_inserter(study.warnings));
  return {std::move(run.experiment), run.origin};
}

// A score on samples that were fitted is no test of the model.
void note_overlap(const support::HeldOut& held, const std::string& flag, Study& study) {
  greyfit::Index shared = 0;
  greyfit::Index all = 0;
  for (std::size_t k = 0; k < held.runs.size(); ++k) {
    const greyfit::Experiment& scored = held.runs[k];
    all += scored.samples();
    for (greyfit::Index run = 0; run < std::ssize(study.runs); ++run) {
      const Eigen::MatrixXd& whole = study.records[run].experiment.outputs;
      const auto same = [](double a, double b) {
        return a == b || (std::isnan(a) && std::isnan(b));
      };
      if (held.continues[k] == run ||
          (held.continues[k] < 0 &&
           std::ranges::equal(whole.reshaped(), scored.outputs.reshaped(), same))) {
        const Eigen::VectorXd& fitted = study.runs[run].axis;
        shared += scored.segment({fitted[0], fitted[fitted.size() - 1]}).samples();
        break;
      }
    }
  }
  if (shared > 1) {  // Spans that only touch share one.
    study.warnings.push_back(
        {"validated_on_fit",
         support::concat(flag, " scores ", all, " samples, of which ", shared,
                         " were fitted, so it flatters the model; keep them apart with --from or "
                         "--to, or use another run")});
  }
}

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
  greyfit::ModelColumns columns(model);
  assign(columns, "--column", options.columns);
  for (const std::string& file : options.files) {
    study.records.push_back(read(program, columns, file, study));
  }
  if (options.files.empty()) {
    simulate(program, model, study);
  }
  for (const support::Run& record : study.records) {
    study.runs.push_back(cut_for_fit(program, record, options.span));
  }
  for (const std::string& word : options.validation_spans) {
    study.held_out.push_back(cut_for_validation(program, study.records, word));
    note_overlap(study.held_out.back(), "--validate " + word, study);
  }
  assign(columns, "--validate-column", options.validation_columns);
  for (const std::string& file : options.validation_files) {
    study.held_out.push_back({{read(program, columns, file, study).experiment}, {-1}});
    note_overlap(study.held_out.back(), "--validate-file " + file, study);
  }
  study.units = columns.output_units();
  study.labels.axis = "time [s]";
  for (std::size_t k = 0; const auto& output : model.output_signals()) {
    study.labels.outputs.push_back(greyfit::with_unit(output.name, study.units[k++]));
  }
  return study;
}

}  // namespace fit
