// Calibrates a batch of beam-columns in four ways, and checks each prediction on specimens that
// the calibration did not see. docs/beam.md explains the methods and the files.
#include <algorithm>

#include "study.hpp"

namespace study {
namespace {

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> methods{"forward_paper", "forward", "pooled", "hierarchical"};
  Index draws = 50000;
  std::string settings;
  std::vector<std::string> fixes;
  std::vector<double> loads;
  std::vector<double> feature_sds;
  greyfit::Interval band_hz;
  greyfit::ResponseColumns columns;
  Index systems = 30;
  std::string export_path;
};

void declare(support::Program& program, Options& options) {
  program.option("FILE...", options.files,
                 "Strain for each volt: tables with the columns specimen, load [N], frequency "
                 "[Hz], real, imag and optionally system, or UFF files, or time records of voltage "
                 "and strain. None simulates a batch");
  program.list("--methods NAME,...", options.methods,
               "The calibrations to run; all but pooled_paper by default",
               {"forward_paper", "forward", "pooled", "pooled_paper", "hierarchical"});
  program.option("--draws N", options.draws,
                 "Of the pooled posterior (50000); more also lengthens the hierarchical chains");
  program.option(
      "--settings FILE.json", options.settings,
      R"(Geometry and prior, as in {"length": 0.5, "parameters": {"k_s": {"upper": 30}}})");
  program.option("--fix NAME=VALUE", options.fixes, "Hold k_re, k_rg, beta, zeta_1, m_s or k_s");
  program.list("--loads N,...", options.loads,
               "The axial load of each response in a file that has no load column");
  program.option("--from HZ", options.band_hz.lower, "Leave out the lines below");
  program.option("--to HZ", options.band_hz.upper, "Leave out the lines above");
  program.list("--feature-sd STATIC,PEAK,RAD_PER_S", options.feature_sds,
               "The measurement sds for 'pooled'; estimated from the curves by default");
  program.option("--systems N", options.systems, "To simulate, each in two directions (30)");
  program.output("--export FILE.csv", options.export_path, "Save the simulated responses");
  program.add_study_flags();
  support::add_column_flags(program, options.columns);
  program.add_read_flags();
}

void check(const Options& options, const support::Program& program) {
  require(options.draws >= 100, "--draws must be at least 100, not ", options.draws);
  require(options.systems > 0, "--systems must be positive, not ", options.systems);
  require(options.feature_sds.empty() || options.feature_sds.size() == 3,
          "--feature-sd takes three numbers");
  for (const char* flag : {"--systems", "--export"}) {
    require(options.files.empty() || !program.given(flag), flag, " is for a study without files");
  }
  for (const char* flag : {"--loads", "--from", "--to"}) {
    require(!options.files.empty() || !program.given(flag), flag, " is for a study of files");
  }
}

std::vector<Specimen> get_specimens(const Options& options, const greyfit::BeamModel& model,
                                    support::Program& program) {
  if (!options.files.empty()) {
    return read_specimens(options.files, {options.loads, options.band_hz, options.columns},
                          program);
  }
  const Grid grid{greyfit::BeamColumn::loads(), Eigen::VectorXd::LinSpaced(400, 1, 400)};
  std::vector<Specimen> specimens =
      simulate_specimens(model, grid, options.systems, program.seed());
  if (!options.export_path.empty()) {
    export_specimens(options.export_path, specimens);
  }
  return specimens;
}

greyfit::BeamModel fastest_model(const greyfit::BeamModel& full, const Grid& grid,
                                 support::Program& program) {
  const greyfit::Interval loads{grid.loads.minCoeff(), grid.loads.maxCoeff()};
  // A load beyond buckling is reported here, before any work is done.
  Eigen::VectorXd nominal(std::ssize(full.parameters()));
  std::ranges::transform(full.parameters(), nominal.begin(), &greyfit::Parameter::value);
  static_cast<void>(greyfit::natural_modes(full.beam(nominal), 1, loads.upper));
  try {
    return full.reduced({.highest_hz = grid.frequency_hz.maxCoeff(), .loads = loads});
  } catch (const greyfit::Error& error) {
    program.warn({{"not_reduced", std::string("using the slow full model: ") + error.what()}});
    return full;
  }
}

Outcome true_population(const Results& results, const Context& context) {
  greyfit::Population truth;
  truth.draws =
      draw_population(context.model.parameters(), 20000, 1, greyfit::Random(context.seed, 1004));
  for (const greyfit::Parameter& parameter : context.model.parameters()) {
    const Eigen::ArrayXd values = truth.draws.col(std::ssize(truth.parameters));
    const double mean = parameter.fixed ? parameter.value : values.mean();
    truth.parameters.push_back({.name = parameter.name,
                                .unit = parameter.unit,
                                .value = mean,
                                .sd = std::sqrt((values - mean).square().mean()),
                                .fixed = parameter.fixed});
  }
  return assess({.name = "true population"}, std::move(truth), results, context);
}

void run_methods(const Options& options, const Context& context, Results& results,
                 support::Program& program) {
  std::vector<Eigen::MatrixXd> fresh;
  if (options.files.empty()) {
    fresh = fresh_magnitudes(context, results.grid);
    results.truth = true_population(results, context);
    results.truth->coverage = coverage_of(*results.truth, fresh);
  }
  for (const std::string& name : options.methods) {
    const Method method = method_named(name);
    if (method.kind == Method::Kind::hierarchical && results.specimens.size() == 1 &&
        !program.given("--methods")) {
      program.warn({{"few_specimens", "left out, because it needs two specimens or more"}}, name);
      continue;
    }
    const greyfit::BatchCalibration estimator = calibration(method, context);
    Outcome outcome =
        assess(method, estimator.estimate(context.model, results.specimens), results, context);
    outcome.coverage = fresh.empty() ? estimator.cross_validate(context.model, results.specimens)
                                     : coverage_of(outcome, fresh);
    results.folds = outcome.coverage.folds;
    estimator.judge(outcome.coverage, outcome.estimate);
    program.note(outcome.estimate, name);
    results.methods.push_back(std::move(outcome));
  }
}

void print(std::ostream& out, const Results& results, const Context& context) {
  greyfit::SummaryOptions options = summary_options(results);
  options.warnings = false;
  out << "Beam-column: " << introduction(results) << "\n\n";
  if (const Outcome* best = tightest(results)) {
    const greyfit::Estimate& estimate = best->estimate;
    out << greyfit::verdict_text(estimate.verdict, estimate.reason, estimate.advice) << '\n';
  }
  for (const std::string& line : answer_lines(results)) {
    out << line << '\n';
  }
  out << '\n' << comparison_table(results) << '\n' << coverage_note(results) << '\n';
  out << "\nTotal Sobol indices over the prior\n" << sensitivity_table(results);
  for (const Outcome& outcome : results.methods) {
    const greyfit::Estimate& plain = outcome.estimate;
    out << '\n'
        << outcome.name << ": " << outcome.description << '\n'
        << (outcome.estimate.chains > 1 ? greyfit::summary(outcome.estimate, options)
                                        : greyfit::summary(plain, options));
  }
  out << "\nPrior bounds and 95% ranges\n" << range_table(results, context);
}

void run(const Options& options, support::Program& program) {
  check(options, program);
  const Settings settings = read_settings(options.settings, options.fixes, program);
  const greyfit::BeamModel full{settings.parameters, settings.rig};
  Results results{.specimens = get_specimens(options, full, program)};
  results.grid = grid_of(results.specimens);
  const Context context{.model = fastest_model(full, results.grid, program),
                        .draws = options.draws,
                        .feature_sd = Eigen::VectorXd::Map(options.feature_sds.data(),
                                                           std::ssize(options.feature_sds)),
                        .seed = program.seed(),
                        .executor = program.executor(),
                        .progress = program.progress()};
  results.sensitivity = screen(context, results.grid);
  results.prior = prior_bands(context, results.grid);
  program.warn(results.prior.magnitude.warnings, "prior");
  run_methods(options, context, results, program);
  print(program.out(), results, context);
  program.print(to_json(results));
  if (program.wants_report()) {
    program.write(make_report(results, context));
  }
}

}  // namespace
}  // namespace study

int main(int argc, char** argv) {
  support::Program program("beam_column",
                           "Calibrates a batch of beam-columns from their frequency responses.");
  study::Options options;
  study::declare(program, options);
  return program.run(argc, argv, [&] { study::run(options, program); });
}
