#include "options.hpp"

#include <algorithm>

namespace fit {
namespace {

// Sets an enumeration whose values are in the order of their names.
template <typename Enumeration>
  requires std::is_enum_v<Enumeration>
auto one_of(Enumeration& target, const std::vector<std::string>& names) {
  return [&target, names](const std::string& word) {
    const auto found = std::ranges::find(names, word);
    support::require<support::UsageError>(found != names.end(), "choose from ", names[0], ", ",
                                          names[1], ", ", names[2], ", ", names[3],
                                          names.size() > 4 ? ", " + names[4] : "");
    target = static_cast<Enumeration>(found - names.begin());
  };
}

}  // namespace

void add_options(support::Program& program, Options& options) {
  program.option("MODEL", options.model,
                 "The equations, as in examples/fit/models; with none, a simulated pendulum");
  program.option("FILE...", options.files, "One for each run; with none, the model is checked");
  program.group("Data");
  program.option("--column NAME=COLUMN", options.columns,
                 "The column of an input or output, if it has another name; may be repeated");
  program.option("--from T", options.span.lower, "Fit from this time, in s on the file's axis");
  program.option("--to T", options.span.upper, "Fit up to this time");
  program.action(
      "--interpolation KIND",
      one_of(options.integration.interpolation, {"hold", "linear", "cubic", "sinc", "auto"}),
      "What the inputs did between samples: hold, linear, cubic, sinc, or auto (default), where "
      "the data choose hold or cubic for each");
  program.option(
      "--start-time T", options.integration.initial_time,
      "When the fixed states hold, in s; by default the data choose 0 or the first sample");
  program.group("Fit");
  program.option("--fix NAME=VALUE", options.fixes,
                 "Hold a parameter or an initial state; may be repeated");
  program.option("--bound NAME=LOW:HIGH", options.bounds, "Limit one; a side may be empty");
  program.action("--loss KIND",
                 one_of(options.loss.kind, {"squared", "huber", "soft-l1", "cauchy"}),
                 "Squared (default), or against outliers huber, soft-l1 or cauchy");
  program.option("--starts N", options.starts,
                 "Try random starts too, and keep the best of N, up to 10000");
  program.option("--raw", options.raw,
                 "Fit the samples as they are, from the typed values: no repair and no search");
  program.option("--complete", options.complete,
                 "Add the suggested terms to the equations, and fit those too");
  program.option("--posterior", options.posterior, "Sample the posterior, by Metropolis");
  program.group("Validation");
  program.option("--validate FROM:TO", options.validation_spans,
                 "Score a simulation of this span; may be repeated");
  program.option("--validate-file FILE", options.validation_files,
                 "Score a simulation of another run; may be repeated");
  program.option("--validate-column NAME=COLUMN", options.validation_columns,
                 "As --column, for those files alone");
  program.option("--warmup SAMPLES", options.warmup,
                 "Fit the initial state to so many first samples, and score the rest");
  program.option("--horizon SAMPLES", options.horizon,
                 "Score windows of this length, each with its own fitted initial state");
  program.group("Results");
  program.output("--predictions OUT.csv", options.predictions,
                 "Save the fitted runs' outputs, as measured and as predicted");
  program.option(
      "--emit-cpp", options.emit_cpp,
      "Print the model as a C++ system for OdeModel; after a fit, started from its values");
  program.add_read_flags();
  program.add_study_flags();
  program.call("ModelColumns::assign", "--column NAME=COLUMN");
  program.call("LeastSquares::starts", "--starts");
  program.call("Integration::initial_time", "--start-time");
  program.call("SystemFit", "a fit without --raw or --posterior");
  program.call("PredictionError", "a `noise` statement");
}

void check_options(const support::Program& program, const Options& options, bool has_noise) {
  const auto refuse = [&](const char* flag, bool idle, const char* reason) {
    support::require<support::UsageError>(!program.given(flag) || !idle, flag, " ", reason);
  };
  for (const char* flag :
       {"--column", "--validate-file", "--time", "--rate", "--time-unit", "--delimiter",
        "--decimal", "--header-line", "--data-line", "--record"}) {
    refuse(flag, options.files.empty(), "needs a file to fit");
  }
  for (const char* flag : {"--from", "--to", "--start-time", "--raw", "--complete",
                           "--interpolation", "--fix", "--bound", "--loss", "--starts",
                           "--posterior", "--validate", "--predictions", "--report", "--save"}) {
    refuse(flag, options.only_checks(), "needs a file to fit");
  }
  const bool validates = !options.validation_spans.empty() || !options.validation_files.empty();
  refuse("--warmup", !validates, "is for --validate or --validate-file");
  refuse("--horizon", !validates, "is for --validate or --validate-file");
  refuse("--validate-column", options.validation_files.empty(), "is for --validate-file");
  refuse("--from", options.span.lower >= options.span.upper, "must come before --to");
  refuse("--report", options.emit_cpp && !program.json(), "and --emit-cpp exclude each other");
  // More would take hours, and find nothing that a thousand do not.
  refuse("--starts", options.starts < 1 || options.starts > 10'000,
         "must be at least 1, and has a limit of 10000");
  refuse("--warmup", options.warmup < 0, "cannot be negative");
  refuse("--horizon", options.horizon < 1, "must be at least 1");
  refuse("--complete", options.raw, "and --raw exclude each other");
  const bool robust = options.loss.kind != greyfit::Loss::Kind::squared;
  refuse("--loss", robust && options.posterior, "and --posterior exclude each other");
  refuse("--loss", robust && has_noise, "is not for a model with noise, whose filter is Gaussian");
}

}  // namespace fit
