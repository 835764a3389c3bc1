// Identifies an oscillator's damping, stiffness and forcing from measured runs.
#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "curve.hpp"
#include "greyfit/analysis/ranking.hpp"
#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/process_noise_fit.hpp"
#include "greyfit/oscillator/weak_form.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/oscillator_report.hpp"
#include "report.hpp"
#include "results.hpp"

namespace oscillator {
namespace {

using OscillatorProblem = greyfit::Problem<greyfit::OscillatorModel>;

// Applies --bound and --fix. The delay is no parameter of the problem, but of its estimator.
void constrain(OscillatorProblem& problem, greyfit::OscillatorFit& estimator,
               const Options& options, const Study& study) {
  for (const auto& [name, value] : study.known) {
    if (std::ranges::count(problem.parameters(), name, &greyfit::Parameter::name) > 0) {
      problem.fix(name, value);
    }
  }
  for (const std::string& word : options.bounds) {
    const auto [name, range] = split_assignment(word, "--bound NAME=LOW:HIGH");
    problem.bound(name, parse_interval(range, "--bound NAME=LOW:HIGH"));
  }
  for (const std::string& word : options.fixes) {
    const auto [name, text] = split_assignment(word, "--fix NAME=VALUE");
    double value = 0;
    support::parse_word(text, value);
    if (name == "delay" && options.method == "output-error" && !options.process_noise) {
      estimator.delay = value;
    } else {
      problem.fix(name, value);
    }
  }
}

// A span of a fitted run has that run's forcing; another run has its own. `layout` gives the
// terms, the spans and the delay that go with `fit`.
std::vector<greyfit::Score> score(const greyfit::Estimate& fit,
                                  const greyfit::OscillatorEstimate& layout, const Options& options,
                                  const Study& study) {
  const greyfit::OscillatorModel model(layout.oscillator, study.integration);
  std::vector<greyfit::Score> scores;
  for (const HeldOut& held : study.held_out) {
    std::vector<greyfit::Score> parts;
    for (std::size_t i = 0; i < held.runs.size(); ++i) {
      const auto span =
          std::ranges::find(layout.spans, held.continues[i], &greyfit::FittedSpan::record);
      greyfit::Validation how{
          .warmup = options.warmup,
          .fitted = span == layout.spans.end() ? 0 : span - layout.spans.begin()};
      if (held.continues[i] >= 0 && study.oscillator.forcing == greyfit::Forcing::harmonic) {
        how.keep = {"amplitude", "phase"};
      }
      parts.push_back(validate(model, fit, as_the_model_sees(held.runs[i], layout), how));
    }
    scores.push_back(pooled(parts));
  }
  return scores;
}

// What --rank fits each subset by.
struct Validated {
  const Options& options;
  const Study& study;
  const greyfit::OscillatorEstimate& first;  // Its spans and its delay serve for all.

  [[nodiscard]] greyfit::Estimate estimate(const OscillatorProblem& problem) const {
    greyfit::Estimate fit = greyfit::OutputError{fit_options(options)}.estimate(problem);
    fit.validation = score(fit, first, options, study);
    return fit;
  }
};

// Returns the ranking, adds it to the JSON, and fixes the terms that the best subset lacks at 0.
greyfit::Table rank(support::Program& program, const Validated& method, OscillatorProblem& problem,
                    support::Json& json) {
  const bool validated = !method.study.held_out.empty();
  greyfit::TermRanking ranking{
      .criterion = validated ? greyfit::Criterion::validation : greyfit::Criterion::bic,
      .executor = program.executor(),
      .progress = program.progress()};
  for (const greyfit::Term& term : method.study.oscillator.terms) {
    const auto parameter =
        std::ranges::find(problem.parameters(), term.coefficient().name, &greyfit::Parameter::name);
    if (!term.is_linear() && !parameter->fixed) {
      ranking.terms.push_back(parameter->name);
    }
  }
  std::vector<greyfit::Experiment> runs = fitted_runs(problem.experiments(), method.first);
  for (greyfit::Experiment& run : runs) {
    run = as_the_model_sees(run, method.first);
  }
  OscillatorProblem fitted(problem.model(), std::move(runs));
  fitted.copy_parameters(problem);
  const std::vector<greyfit::RankedTerms> ranked = rank_terms(method, fitted, ranking);
  if (ranked.front().estimate.parameters.empty()) {
    throw greyfit::EvaluationError("no subset of the terms could be fitted");
  }
  greyfit::Table table{
      .header = {"nonlinear terms", "rmse", validated ? "validation rmse" : "BIC above the best"}};
  for (const auto& [terms, criterion, estimate] : ranked) {
    std::string names;
    for (const std::string& name : terms) {
      names += (names.empty() ? "" : ", ") + name;
    }
    table.rows.push_back(
        {names.empty() ? "none" : names, greyfit::format_number(estimate.rmse),
         greyfit::format_number(criterion - (validated ? 0 : ranked.front().criterion))});
    json["ranking"].push_back(
        {{"terms", terms}, {validated ? "validation_rmse" : "bic", criterion}});
  }
  for (const std::string& name : ranking.terms) {
    if (std::ranges::count(ranked.front().terms, name) == 0) {
      problem.fix(name, 0);
    }
  }
  return table;
}

greyfit::ZeroCrossing crossing_method(const Options& options) {
  greyfit::ZeroCrossing method{
      choose<greyfit::CrossingChoice>(options.crossings, {"steady", "transient", "mixed"})};
  if (options.files.empty()) {
    method.steady_from = {8, 9};  // The ones that the paper prints.
  }
  std::ranges::copy(options.steady_from, method.steady_from.begin());
  return method;
}

// Adds their times to the JSON, and returns them as a table.
greyfit::Table crossing_table(const std::vector<greyfit::RunCrossings>& crossings,
                              support::Json& json) {
  greyfit::Table table{.header = {"run", "zero of J [s]", "zero of the acceleration [s]"}};
  for (const greyfit::RunCrossings& run : crossings) {
    table.rows.push_back({std::to_string(table.rows.size() + 1),
                          greyfit::format_number(run.used.force_zero_time, 7),
                          greyfit::format_number(run.used.acceleration_zero_time, 7)});
    json["crossings"].push_back({{"force_zero_time", run.used.force_zero_time},
                                 {"acceleration_zero_time", run.used.acceleration_zero_time}});
  }
  return table;
}

greyfit::OscillatorEstimate estimate(const greyfit::OscillatorFit& estimator,
                                     const OscillatorProblem& problem, const Options& options) {
  if (options.process_noise) {
    return describe(problem, greyfit::ProcessNoiseFit{.executor = estimator.fit.executor,
                                                      .progress = estimator.fit.progress}
                                 .estimate(problem));
  }
  if (options.method == "weak-form") {
    return describe(problem, greyfit::WeakForm{}.estimate(problem));
  }
  if (options.method == "zero-crossing") {
    return describe(problem, crossing_method(options).estimate(problem));
  }
  return estimator.estimate(problem);
}

void identify_in_time(support::Program& program, const Options& options, Study study) {
  if (std::ranges::any_of(options.fixes,
                          [](const std::string& word) { return word.starts_with("mass="); })) {
    study.oscillator.mass_unit = "kg";
  }
  OscillatorProblem problem{greyfit::OscillatorModel(study.oscillator, study.integration),
                            std::move(study.runs)};
  greyfit::OscillatorFit estimator{
      .find_decays = !program.given("--from") && !program.given("--to"),
      .choose_terms = options.terms.empty() && !options.files.empty() && !options.rank,
      .check_sensor = !options.raw,
      .fit = fit_options(options)};
  estimator.fit.executor = program.executor();
  estimator.fit.progress = program.progress();
  constrain(problem, estimator, options, study);

  greyfit::OscillatorEstimate fit = estimate(estimator, problem, options);
  support::Json extra = support::Json::object();
  std::string tables;
  std::vector<greyfit::RunCrossings> crossings;
  if (options.method == "zero-crossing") {
    std::ranges::move(crossing_method(options).find(problem), std::back_inserter(crossings));
    tables = "\n" + to_string(crossing_table(crossings, extra));
  }
  // A record of mere noise has no spans, and nothing to rank or to validate.
  if (options.rank && !fit.spans.empty()) {
    tables = "\n" + to_string(rank(program, {options, study, fit}, problem, extra));
    fit = estimate(estimator, problem, options);
  }
  fit.advice = program.in_flags(fit.advice);
  if (!fit.spans.empty()) {
    fit.validation = score(fit, fit, options, study);
  }
  program.out() << summary(
                       fit,
                       {.truth = study.truth, .output_unit = study.output_unit, .warnings = false})
                << tables;
  program.note(fit);
  if (program.wants_report()) {
    program.write(make_report(study, problem, fit, !options.process_noise, crossings));
  }
  if (!options.model_file.empty()) {
    write_model(program, options, fit, study.output_name);
  }
  support::Json json = results(fit, study);
  json.update(extra);
  program.print(json);
}

void identify(support::Program& program, const Options& options) {
  check_options(program, options);
  std::vector<greyfit::Record> records(options.files.size());
  std::ranges::transform(options.files, records.begin(), [&](const std::string& file) {
    return read_file(program, options, file);
  });
  if (std::ranges::any_of(records, [](const greyfit::Record& record) {
        return frequencies_hz(record).has_value();
      })) {
    identify_curves(program, options, records);
    return;
  }
  for (const char* flag : {"--phase", "--drive"}) {
    if (program.given(flag)) {
      throw support::UsageError(support::concat(flag, " is for a resonance curve, but ",
                                                records.front().name, " runs along time"));
    }
  }
  identify_in_time(program, options, load_study(program, options, std::move(records)));
}

}  // namespace
}  // namespace oscillator

int main(int argc, char** argv) {
  support::Program program(
      "oscillator",
      "Finds the natural frequency, the damping and the forces of an oscillator, with error bars "
      "and a verdict. No starting values are needed.");
  oscillator::Options options;
  add_options(program, options);
  return program.run(argc, argv, [&] { oscillator::identify(program, options); });
}
