#include "options.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "greyfit/io/load_estimate.hpp"
#include "support/runs.hpp"

namespace simulate {
namespace {

using greyfit::Index;
using support::UsageError;

std::pair<std::string, double> assignment(const std::string& word, const std::string& flag) {
  const auto [name, text] = support::split_assignment(word, flag + " NAME=VALUE");
  double value = 0;
  try {
    support::parse_word(text, value);
  } catch (const UsageError& error) {
    throw UsageError(support::concat(flag, " ", word, ": ", error.what()));
  }
  return {name, value};
}

// An estimate is a posterior without draws.
greyfit::Posterior load_saved(const std::string& path) {
  try {
    return greyfit::load_posterior(path);
  } catch (const greyfit::FileError&) {  // Any other fault shows again.
    return {greyfit::load_estimate(path)};
  }
}

// An input that the fit found to be held, such as a digital command, is held here too.
greyfit::Integration integration_for(const Options& options, const greyfit::Estimate& saved,
                                     bool typed) {
  using enum greyfit::Interpolation;
  const std::map<std::string, greyfit::Interpolation> kinds{{"auto", typed ? hold : automatic},
                                                            {"hold", hold},
                                                            {"linear", linear},
                                                            {"cubic", cubic},
                                                            {"sinc", sinc}};
  greyfit::Integration integration{.interpolation = kinds.at(options.interpolation)};
  for (const auto& [kind, input] : saved.repairs) {
    if (kind == greyfit::Repair::Kind::held_input && input >= 0 &&
        input < std::ssize(integration.held_inputs)) {
      integration.held_inputs.set(input);
    }
  }
  return integration;
}

}  // namespace

void add_options(support::Program& program, Options& options) {
  program.option("MODEL", options.model, "The equations, as for fit");
  program.option("INPUTS", options.file,
                 "A record with a column for each input; with --sweep, a measured curve to plot");
  program.group("Values");
  program.option("--estimate FIT.json", options.estimate,
                 "What --save wrote: its values replace the model's, and give error bars");
  program.option("--run N", options.run, "The fitted run whose initial state is taken (1)");
  program.option("--set NAME=VALUE", options.settings,
                 "A parameter or an initial state, over both of those; may be repeated");
  program.option("--at NAME=VALUE", options.at,
                 "A constant input, else 0; or a state, from which an equilibrium is looked for");
  program.group("In time");
  program.option("--to T", options.to, "Up to this time, in s. With no INPUTS, give --rate too");
  program.option("--column NAME=COLUMN", options.columns, "Another column for an input or output");
  program.choice("--interpolation KIND", options.interpolation,
                 "What the inputs do between samples", {"auto", "hold", "linear", "cubic", "sinc"});
  program.output("--predictions OUT.csv", options.predictions,
                 "Save the outputs with their sds, or the points of a sweep");
  program.group("Linear form");
  program.option("--linear", options.linear, "The state space, poles and gains at an equilibrium");
  program.option("--interval S", options.interval, "Give the matrices for inputs held so long");
  program.group("Forced response");
  program.option("--sweep FROM_HZ:TO_HZ", options.sweep, "The steady response to a sine");
  program.option("--amplitude A", options.amplitude, "Of that sine");
  program.option("--drive INPUT", options.drive, "The input that it is added to; else the first");
  program.option("--output NAME", options.output, "The output that is reported; else the first");
  program.option("--points N", options.points, "About so many for one resonance (200)");
  program.add_read_flags();
  program.add_study_flags();
  program.call("ModelColumns::assign", "--column NAME=COLUMN");
}

void check_options(const support::Program& program, const Options& options) {
  const auto refuse = [&](const char* flag, bool idle, const char* reason) {
    support::require<UsageError>(!(program.given(flag) && idle), flag, " ", reason);
  };
  const bool sweep = program.given("--sweep");
  support::require<UsageError>(!options.model.empty(), "name a model file");
  refuse("--linear", sweep, "and --sweep exclude each other");
  refuse("--linear", !options.file.empty(), "takes no file of inputs; give them with --at");
  refuse("--interval", !options.linear, "is for --linear");
  refuse("--predictions", options.linear, "is not for --linear; --json gives the matrices");
  refuse("--sweep", !options.amplitude, "needs --amplitude");
  for (const char* flag : {"--amplitude", "--drive", "--output", "--points"}) {
    refuse(flag, !sweep, "is for --sweep");
  }
  for (const char* flag : {"--to", "--rate", "--interpolation"}) {
    refuse(flag, sweep || options.linear, "is for a simulation in time");
  }
  for (const char* flag : {"--column", "--interpolation", "--time"}) {
    refuse(flag, options.file.empty(), "needs a file of inputs");
  }
  refuse("--run", options.estimate.empty(), "needs --estimate");
  refuse("--run", options.run < 1, "counts from 1");
  refuse("--save", true, "is for estimates; use --predictions or --json");
  support::require<UsageError>(
      sweep || options.linear || !options.file.empty() || (options.to && program.given("--rate")),
      "give a file of inputs, or --to and --rate, or --linear, or --sweep");
}

Signals Subject::states() const {
  Signals signals;
  for (auto state = model.parameters().end() - text.states(); state != model.parameters().end();
       ++state) {
    signals.push_back({state->name, state->unit});
  }
  return signals;
}

greyfit::OperatingPoint Subject::operating_point(const Options& options) const {
  Signals signals = text.input_signals();
  const Index inputs = std::ssize(signals);
  std::ranges::copy(states(), std::back_inserter(signals));
  greyfit::OperatingPoint point{Eigen::VectorXd::Zero(inputs), model.initial_state()};
  for (const std::string& word : options.at) {
    const auto [name, value] = assignment(word, "--at");
    const Index k = position_among(signals, name, "--at");
    (k < inputs ? point.inputs[k] : point.state[k - inputs]) = value;
  }
  return point;
}

Subject load_subject(const support::Program& program, const Options& options, bool typed) {
  const greyfit::Posterior saved =
      options.estimate.empty() ? greyfit::Posterior{} : load_saved(options.estimate);
  const greyfit::TextModel text(program.read_text(options.model),
                                integration_for(options, saved, typed), options.model);
  Subject subject{text, fitted_model(text), text.warnings()};
  std::erase_if(subject.warnings,
                [](const greyfit::Warning& warning) { return warning.code == "noise_unusable"; });
  support::require(text.curves().empty() || !options.estimate.empty(),
                   "the model has a curve of unknown shape; give its fit with --estimate");
  if (!options.estimate.empty()) {
    std::ranges::copy(subject.model.use(saved, options.run - 1),
                      std::back_inserter(subject.warnings));
  }
  const Signals inputs = text.input_signals();
  for (const std::string& word : options.settings) {
    const auto [name, value] = assignment(word, "--set");
    support::require<UsageError>(std::ranges::count(inputs, name, &Signals::value_type::name) == 0,
                                 "'", name, "' is an input; give it with --at");
    subject.model.set(name, value);
  }
  if (!text.disturbances().empty()) {
    subject.warnings.push_back(
        {"noise_left_out", "the model's random forces are left out, of the error bars too"});
  }
  return subject;
}

greyfit::ModelColumns assigned_columns(const Subject& subject, const Options& options) {
  greyfit::ModelColumns columns(subject.text);
  for (const std::string& word : options.columns) {
    const auto [name, column] = support::split_assignment(word, "--column NAME=COLUMN");
    columns.assign(name, column);
  }
  return columns;
}

support::Json list_of(const Eigen::VectorXd& values) {
  return std::vector<double>(values.begin(), values.end());
}

greyfit::Report begin_report(const std::string& title, const Subject& subject) {
  greyfit::Report report(title);
  for (const greyfit::Warning& warning : subject.warnings) {
    report.add(warning);
  }
  return report;
}

Index position_among(const Signals& signals, const std::string& name, const std::string& flag) {
  const auto found = std::ranges::find(signals, name, &Signals::value_type::name);
  std::string known;
  for (const auto& signal : signals) {
    known += (known.empty() ? "; choose from " : ", ") + signal.name;
  }
  support::require<UsageError>(found != signals.end(), flag, " cannot take '", name, "'", known);
  return found - signals.begin();
}

void finish(support::Program& program, Subject& subject, const std::vector<greyfit::Warning>& more,
            support::Json json) {
  subject.warnings.insert(subject.warnings.end(), more.begin(), more.end());
  program.warn(subject.warnings);
  json["warnings"] = support::Json::array();
  for (const auto& [code, message] : subject.warnings) {
    json["warnings"].push_back({{"code", code}, {"message", program.in_flags(message)}});
  }
  program.print(json);
}

}  // namespace simulate
