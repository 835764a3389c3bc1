// Fits the equations in a text file to measured runs. docs/equations.md is the manual.
#include <cctype>
#include <filesystem>
#include <iostream>

#include "estimation.hpp"
#include "greyfit/analysis/validation.hpp"
#include "greyfit/estimate/curve_fit.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "results.hpp"

namespace fit {
namespace {

using greyfit::Estimate;
using greyfit::Index;
using greyfit::Parameter;
using greyfit::TextModel;

void constrain(TextProblem& problem, const Options& options) {
  for (const std::string& word : options.bounds) {
    const auto [name, range] = support::split_assignment(word, "--bound NAME=LOW:HIGH");
    problem.bound(name, support::parse_interval(range, "--bound NAME=LOW:HIGH"));
  }
  for (const std::string& word : options.fixes) {
    const auto [name, text] = support::split_assignment(word, "--fix NAME=VALUE");
    double value = 0;
    support::parse_word(text, value);
    problem.fix(name, value);
    const auto states = states_of(problem.model());
    const auto state = std::ranges::find(states, name.substr(0, name.find('[')), &Parameter::name);
    support::require<support::UsageError>(
        state == states.end() || !problem.model().starts_from_formula(state - states.begin()),
        "--fix ", word, ": the model works that state out from its parameters; fix those");
  }
}

// A state is known only where the fitted run begins. For a span that begins elsewhere it is
// refitted, or if a formula gives it, the simulation runs up to the span from there.
greyfit::Score score_span(const TextModel& model, const Estimate& fit, const Study& study,
                          greyfit::Experiment span, greyfit::Validation how) {
  const double beginning = study.runs[how.fitted].axis[0];
  bool runs_up = false;
  for (Index k = 0; k < model.states() && span.axis[0] != beginning; ++k) {
    runs_up = runs_up || model.starts_from_formula(k);
    how.refit.push_back(states_of(model)[k].name);
  }
  if (runs_up) {
    support::require<support::UsageError>(
        span.axis[0] > beginning,
        "--validate cannot begin before the fitted span does, where the "
        "model's formulas give the initial state");
    const Index scored = span.samples();
    span = study.records[how.fitted].experiment.segment({beginning, span.axis[scored - 1]});
    span.weights.setZero(span.samples(), span.outputs.cols());
    span.weights.bottomRows(scored).setOnes();
    how.refit.clear();
    how.warmup += how.warmup > 0 ? span.samples() - scored : 0;
  }
  return validate(model, fit, span, how);
}

std::vector<greyfit::Score> score(const TextModel& model, const Estimate& fit,
                                  const Options& options, const Study& study) {
  std::vector<greyfit::Score> scores;
  for (const auto& [runs, continues] : study.held_out) {
    std::vector<greyfit::Score> parts(runs.size());
    for (std::size_t k = 0; k < runs.size(); ++k) {
      const greyfit::Validation how{.warmup = options.warmup,
                                    .fitted = std::max<Index>(continues[k], 0),
                                    .horizon = options.horizon};
      parts[k] = continues[k] < 0 ? validate(model, fit, runs[k], how)
                                  : score_span(model, fit, study, runs[k], how);
    }
    scores.push_back(parts.size() == 1 ? parts[0] : pooled(parts));
  }
  return scores;
}

// `double_pendulum.txt` gives DoublePendulum.
std::string struct_name(const Options& options) {
  std::string name;
  bool begins_word = true;
  for (const unsigned char letter : std::filesystem::path(options.model).stem().string()) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(begins_word ? std::toupper(letter) : letter);
    }
    begins_word = std::isalnum(letter) == 0;
  }
  return name.empty() ? "System" : name;
}

// The model's unknowns as the first run has them, starting from the fit.
std::vector<Parameter> fitted_unknowns(TextProblem problem, const Estimate& fit) {
  problem.start_from(fit);
  std::vector<Parameter> unknowns = problem.model().parameters();
  for (Parameter& unknown : unknowns) {
    unknown = problem.parameter(unknown.name + (unknown.per_experiment ? "[1]" : ""));
  }
  return unknowns;
}

void check(support::Program& program, const Options& options, const TextModel& model) {
  support::Json json = listing_json(model);
  if (options.emit_cpp) {
    json["cpp"] = model.to_cpp(struct_name(options));
  }
  program.out() << (options.emit_cpp ? json["cpp"].get<std::string>() : listing(model));
  program.print(json);
}

void present(support::Program& program, const Options& options, const Study& study,
             const TextProblem& problem, const Result& result) {
  greyfit::SummaryOptions shown = summary_options(study);
  shown.warnings = false;
  support::Json json;
  const auto show = [&](const auto& estimate) {
    program.note(estimate);
    // The covariance of a thousand runs takes longer to write out than they take to fit.
    json = program.json() ? support::to_json(estimate) : support::Json();
    (options.emit_cpp && !program.json() ? std::cerr : program.out())
        << summary(without_bends(problem.model(), estimate), shown)
        << curves_text(problem.model(), estimate);
  };
  result.posterior ? show(*result.posterior) : show(result.fit);
  json["time_unit"] = problem.model().time_unit();
  if (!problem.model().curves().empty()) {
    json["curves"] = curves_json(problem.model(), result.fit);
  }
  if (!options.predictions.empty()) {
    save_predictions(options.predictions, study, problem, result.fit);
  }
  if (options.emit_cpp) {
    json["cpp"] =
        problem.model().to_cpp(struct_name(options), fitted_unknowns(problem, result.fit));
    program.out() << json["cpp"].get<std::string>();
  }
  program.print(json);
  if (program.wants_report()) {
    const std::string name = std::filesystem::path(options.model).filename().string();
    program.write(make_report(name.empty() ? "A simulated pendulum" : "Fit of " + name, study,
                              problem, result));
  }
}

greyfit::CurveShaping shape(const support::Program& program, const Options& options,
                            TextProblem& problem) {
  if (const auto disturbances = problem.model().disturbances(); !disturbances.empty()) {
    return shape_curves(problem, greyfit::PredictionError{.disturbances = disturbances,
                                                          .starts = options.starts,
                                                          .seed = program.seed(),
                                                          .executor = program.executor(),
                                                          .progress = program.progress()});
  }
  return shape_curves(problem, descent_options(program, options));
}

void run(support::Program& program, const Options& options) {
  const TextModel model = options.model.empty() ? TextModel(demo_model, options.integration)
                                                : TextModel(program.read_text(options.model),
                                                            options.integration, options.model);
  check_options(program, options, !model.disturbances().empty());
  for (const greyfit::Warning& warning : model.warnings()) {
    support::require(options.only_checks() || warning.code != "noise_unusable", warning.message);
  }
  if (options.only_checks()) {
    program.warn(model.warnings());
    check(program, options, model);
    return;
  }
  const Study study = load_study(program, options, model);
  TextProblem problem{model, study.runs};
  constrain(problem, options);
  const greyfit::CurveShaping shaping = shape(program, options, problem);
  Result result = estimate(program, options, problem);
  Estimate& shown = result.posterior ? *result.posterior : result.fit;
  shaping.annotate(shown);
  for (const std::vector<greyfit::Warning>& earlier : {study.warnings, model.warnings()}) {
    shown.warnings.insert(shown.warnings.begin(), earlier.begin(), earlier.end());
  }
  shown.validation = score(problem.model(), result.fit, options, study);
  shown.advice = program.in_flags(shown.advice);
  present(program, options, study, problem, result);
}

}  // namespace
}  // namespace fit

int main(int argc, char** argv) {
  support::Program program("fit",
                           "Fits the differential equations in a text file to measured runs, with "
                           "error bars and a verdict. docs/equations.md has the format.");
  fit::Options options;
  add_options(program, options);
  return program.run(argc, argv, [&] { fit::run(program, options); });
}
