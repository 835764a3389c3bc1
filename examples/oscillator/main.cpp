// Identifies an oscillator's damping, stiffness and forcing from measured runs.
#include <algorithm>
#include <string>
#include <vector>

#include "greyfit/analysis/ranking.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/weak_form.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/report/text.hpp"
#include "report.hpp"

namespace oscillator {
namespace {

using OscillatorProblem = greyfit::Problem<greyfit::OscillatorModel>;

void constrain(OscillatorProblem& problem, const Options& options, const Study& study) {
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
    problem.fix(name, value);
  }
}

// A span of a fitted run has that run's forcing; another run has its own.
std::vector<greyfit::Score> score(const OscillatorProblem& problem, const greyfit::Estimate& fit,
                                  const Options& options, const Study& study) {
  std::vector<greyfit::Score> scores;
  for (const HeldOut& held : study.held_out) {
    std::vector<greyfit::Score> parts;
    for (std::size_t i = 0; i < held.runs.size(); ++i) {
      greyfit::Validation how{.warmup = options.warmup,
                              .fitted = std::max<greyfit::Index>(0, held.continues[i])};
      if (held.continues[i] >= 0 && study.oscillator.forcing == greyfit::Forcing::harmonic) {
        how.keep = {"amplitude", "phase"};
      }
      parts.push_back(validate(problem.model(), fit, held.runs[i], how));
    }
    scores.push_back(pooled(parts));
  }
  return scores;
}

// The estimator that the flags choose, followed by the validation that they ask for.
struct Method {
  const Options& options;
  const Study& study;
  greyfit::LeastSquares least_squares;

  [[nodiscard]] greyfit::Estimate estimate(const OscillatorProblem& problem) const {
    greyfit::Estimate fit;
    if (options.method == "weak-form") {
      fit = greyfit::WeakForm{}.estimate(problem);
    } else if (options.method == "zero-crossing") {
      fit = greyfit::ZeroCrossing{choose<greyfit::CrossingChoice>(options.crossings,
                                                                  {"steady", "transient", "mixed"})}
                .estimate(problem);
    } else {
      fit = greyfit::OutputError{least_squares}.estimate(problem);
    }
    fit.validation = score(problem, fit, options, study);
    return fit;
  }
};

// Prints the ranking, adds it to the JSON, and returns the best fit.
greyfit::Estimate rank(support::Program& program, const Method& method,
                       const OscillatorProblem& problem, support::Json& json) {
  const bool validated = !method.study.held_out.empty();
  greyfit::TermRanking ranking{
      .criterion = validated ? greyfit::Criterion::validation : greyfit::Criterion::bic,
      .executor = program.executor(),
      .progress = program.progress()};
  for (const greyfit::Term& term : method.study.oscillator.terms) {
    const auto parameter =
        std::ranges::find(problem.parameters(), term.coefficient().name, &greyfit::Parameter::name);
    if (!parameter->name.starts_with("linear_") && !parameter->fixed) {
      ranking.terms.push_back(parameter->name);
    }
  }
  const std::vector<greyfit::RankedTerms> ranked = rank_terms(method, problem, ranking);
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
  program.out() << table << '\n';
  return ranked.front().estimate;
}

void identify(support::Program& program, const Options& options) {
  check_options(program, options);
  Study study = load_study(program, options);
  if (std::ranges::any_of(options.fixes,
                          [](const std::string& word) { return word.starts_with("mass="); })) {
    study.oscillator.mass_unit = "kg";
  }
  OscillatorProblem problem{greyfit::OscillatorModel(study.oscillator, study.integration),
                            std::move(study.runs)};
  constrain(problem, options, study);

  Method method{options,
                study,
                {.loss = {choose<greyfit::Loss::Kind>(options.loss,
                                                      {"squared", "huber", "soft-l1", "cauchy"})}}};
  if (!options.rank) {
    method.least_squares.executor = program.executor();
    method.least_squares.progress = program.progress();
  }
  support::Json extra = support::Json::object();
  const greyfit::Estimate fit =
      options.rank ? rank(program, method, problem, extra) : method.estimate(problem);

  program.out() << summary(
      fit, {.truth = study.truth, .output_unit = study.output_unit, .warnings = false});
  program.note(fit);
  support::Json json = support::to_json(fit);
  json.update(extra);
  for (const auto& [name, value] : study.truth) {
    json["truth"][name] = value;
  }
  if (program.wants_report()) {
    program.write(make_report(study, problem, fit));
  }
  program.print(json);
}

}  // namespace
}  // namespace oscillator

int main(int argc, char** argv) {
  support::Program program("oscillator",
                           "Finds the damping, stiffness and forcing of an oscillator, with error "
                           "bars. No starting values are needed.");
  oscillator::Options options;
  add_options(program, options);
  return program.run(argc, argv, [&] { oscillator::identify(program, options); });
}
