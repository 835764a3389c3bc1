// The modes and buckling load of any beam, or its parameters from measured responses. See
// docs/beam.md.
#include <algorithm>
#include <cmath>
#include <map>

#include "greyfit/beam/beam_file.hpp"
#include "greyfit/beam/update.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/modal_plots.hpp"
#include "support/modes.hpp"
#include "support/responses.hpp"

namespace {

using namespace greyfit;
using support::concat;
using support::Json;
using support::require;

struct Options {
  std::string description;
  std::vector<std::string> fixes;
  std::vector<double> frequencies;
  BeamUpdate update;
  bool modes_only = false;
  support::ResponseFlags flags;
};

// The beam of the simulation, as someone who had not measured it might describe it.
constexpr const char* rough_cantilever = R"({
  "parameters": {"modulus": {"value": 160e9, "lower": 50e9, "upper": 400e9, "unit": "Pa"},
                 "hammer": {"value": 0.1, "lower": 0.01, "upper": 0.5, "unit": "m"},
                 "tip_mass": {"value": 0.005, "lower": 0, "upper": 0.1, "unit": "kg"}},
  "segments": [{"length": 0.5, "section": {"width": 0.03, "height": 0.006},
                "material": {"youngs_modulus": "modulus", "density": 7850}}],
  "supports": [{"position": 0, "kind": "clamped"}],
  "masses": [{"share": 1, "mass": "tip_mass"}],
  "actuators": [{"position": "hammer"}],
  "sensors": [{"share": 1, "kind": "acceleration"}],
  "damping": {"ratios": [0.01]}})";

MeasuredFrf simulate(const BeamModel& model, const Eigen::VectorXd& truth, double load,
                     std::uint64_t seed) {
  const Eigen::VectorXd hz = Eigen::VectorXd::LinSpaced(1600, 0.5, 800);
  Eigen::VectorXcd values = frequency_response(model.beam(truth), hz, load);
  Random random(seed);
  for (std::complex<double>& value : values) {
    value *= 1.0 + 0.02 * std::complex<double>{random.normal(), random.normal()};
  }
  return {{.frequency_hz = hz, .values = values, .unit = "1/kg", .name = "simulated hit"}};
}

// NaN if the supports leave a rigid motion free.
double buckling_load(const Beam& beam) {
  return natural_modes(beam, 1).rigid_modes > 0 ? missing : critical_load(beam);
}

std::string buckling_text(double load) {
  return std::isfinite(load) ? concat("buckling load: ", format_number(load, 6), " N")
                             : "buckling load: none";
}

Plot shape_plot(std::string title, const std::string& axis) {
  return {.title = std::move(title),
          .x = {.label = axis},
          .y = {.numbers = false},
          .width = 240,
          .height = 130};
}

void describe(const BeamModel& model, const Options& options, support::Program& program) {
  constexpr Index usual_modes = 6;
  for (const char* flag : {"--first-mode", "--save"}) {
    require(!program.given(flag), flag, " needs files of responses");
  }
  Eigen::VectorXd values(std::ssize(model.parameters()));
  std::ranges::transform(model.parameters(), values.begin(), &Parameter::value);
  const Index count = program.given("--modes") ? options.update.modal.modes : usual_modes;
  const Beam given = model.beam(values);
  const Beam beam = refined_for(given, count);
  if (beam.elements() != given.elements()) {
    program.warn({{"mesh_refined", concat(given.elements(), " elements are too few for mode ",
                                          count, ", so ", beam.elements(), " are used")}});
  }
  const BeamModes modes = natural_modes(beam, count, options.update.load);
  Table table{.header = {"mode", "frequency [Hz]"}};
  Figure shapes{.columns = 3};
  Json json{{"load", options.update.load},
            {"buckling_load", buckling_load(beam)},
            {"rigid_modes", modes.rigid_modes}};
  json["positions"] = std::vector(modes.positions.begin(), modes.positions.end());
  for (Index m = 0; m < modes.frequency_hz.size(); ++m) {
    const Eigen::VectorXd shape = modes.displacement.col(m);
    const std::string hz = format_number(modes.frequency_hz[m], 6);
    table.rows.push_back({std::to_string(m + 1), hz});
    shapes.plots.push_back(shape_plot(concat("Mode ", m + 1, ", ", hz, " Hz"), "position [m]")
                               .line(modes.positions, shape));
    json["modes"].push_back({{"frequency_hz", modes.frequency_hz[m]},
                             {"displacement", std::vector(shape.begin(), shape.end())}});
  }
  const std::string heading =
      concat("Elastic modes at an axial load of ", options.update.load, " N");
  const std::string buckling = buckling_text(buckling_load(beam));
  program.out() << heading << '\n' << table << '\n' << buckling << '\n';
  program.print(json);
  if (program.wants_report()) {
    program.write(Report("Modes of a beam").text(heading).add(table).text(buckling).add(shapes));
  }
}

Table pair_table(const UpdatedBeam& fit) {
  Table table{.header = {"mode", "measured [Hz]", "model [Hz]", "error [%]", "MAC",
                         "measured damping [%]", "model damping [%]"}};
  for (const ModePair& pair : fit.pairs) {
    const Mode& mode = fit.measured.modes[pair.measured];
    table.rows.push_back({std::to_string(pair.number), format_number(mode.frequency_hz, 6),
                          format_number(pair.frequency_hz, 6),
                          format_number(100 * (pair.frequency_hz / mode.frequency_hz - 1), 2),
                          format_number(pair.mac, 3), format_number(100 * mode.damping_ratio, 3),
                          format_number(100 * pair.damping_ratio, 3)});
  }
  return table;
}

Table frac_table(const UpdatedBeam& fit) {
  Table table{.header = {"response", "FRAC", "name"}};
  for (Index k = 0; k < fit.frac.size(); ++k) {
    table.rows.push_back(
        {std::to_string(k + 1), format_number(fit.frac[k], 3), fit.measured.responses[k].name});
  }
  return table;
}

Figure paired_shapes(const UpdatedBeam& fit) {
  Figure figure{.columns = 3};
  const Eigen::VectorXd numbers =
      Eigen::VectorXd::LinSpaced(fit.frac.size(), 1, static_cast<double>(fit.frac.size()));
  for (const ModePair& pair : fit.pairs) {
    const Eigen::VectorXd measured = real_shape(fit.measured.modes[pair.measured].shape);
    const Eigen::VectorXd model = pair.shape * pair.shape.dot(measured) / pair.shape.squaredNorm();
    figure.plots.push_back(
        shape_plot(concat("Mode ", pair.number, ", MAC ", format_number(pair.mac, 3)), "response")
            .line(numbers, model, {.label = "model", .colour = 0})
            .points(numbers, measured, {.label = "measured", .colour = PlotStyle::black}));
  }
  return figure;
}

Report make_report(const UpdatedBeam& fit, double load, const SummaryOptions& options) {
  constexpr Index most_plots = 12;
  Report report("Calibration of a beam");
  report.add(fit, options).text(buckling_text(buckling_load(fit.beam)));
  report.heading("Modes").add(pair_table(fit));
  const Index count = fit.frac.size();
  if (count == 0) {
    return report;
  }
  if (count > 1) {
    report.add(paired_shapes(fit));
  }
  report.heading("The modal fit")
      .add_verdict(fit.measured.verdict, fit.measured.reason, fit.measured.advice)
      .add(mode_table(fit.measured.modes));
  report.heading("Responses").add(frac_table(fit));
  for (Index k = 0; k < count; k += 1 + (count - 1) / most_plots) {
    const FittedResponse& fitted = fit.measured.responses[k];
    const ComplexExperiment lines = fit.measured.measured[k].experiment();
    const Eigen::VectorXcd model =
        fit.scale * frequency_response(fit.beam, lines.axis, load).col(k);
    report.add(
        BodePlot(fitted.name)
            .points(lines.axis, lines.outputs, {.label = "measured", .colour = PlotStyle::grey})
            .line(lines.axis, fitted.conjugated ? Eigen::VectorXcd(model.conjugate()) : model,
                  {.label = "model", .colour = 0})
            .figure());
  }
  return report;
}

Json results_of(const UpdatedBeam& fit, double load) {
  Json json = support::to_json(fit);
  json["load"] = load;
  json["buckling_load"] = buckling_load(fit.beam);
  json["scale"] = fit.scale;
  json["fitted_responses"] = fit.fitted_responses;
  json["frac"] = std::vector(fit.frac.begin(), fit.frac.end());
  for (const ModePair& pair : fit.pairs) {
    const Mode& mode = fit.measured.modes[pair.measured];
    json["modes"].push_back({{"number", pair.number},
                             {"measured_hz", mode.frequency_hz},
                             {"model_hz", pair.frequency_hz},
                             {"mac", pair.mac},
                             {"measured_damping_ratio", mode.damping_ratio},
                             {"model_damping_ratio", pair.damping_ratio}});
  }
  json["measured_modes"] = support::to_json(fit.measured.modes);
  return json;
}

std::map<std::string, double> fixed_values(const std::vector<std::string>& fixes) {
  std::map<std::string, double> values;
  for (const std::string& fix : fixes) {
    const std::size_t equals = fix.find('=');
    require(equals != std::string::npos, "--fix takes NAME=VALUE, not '", fix, "'");
    support::parse_word(fix.substr(equals + 1), values[fix.substr(0, equals)]);
  }
  return values;
}

void run(Options& options, support::Program& program) {
  require(!program.given("--modes") || options.update.modal.modes > 0, "--modes must be positive");
  const bool simulated = options.description.empty();
  require(!simulated || options.fixes.empty(), "--fix needs a BEAM.json");
  const bool listed = !options.frequencies.empty();
  require(!listed || (!simulated && options.flags.files.empty() && !program.given("--modes")),
          "--frequencies needs a BEAM.json, and takes the place of responses and of --modes");
  for (const char* flag : {"--from", "--to", "--keep", "--drop", "--modes-only"}) {
    require(simulated || !options.flags.files.empty() || !program.given(flag), flag,
            " needs files of responses");
  }
  const BeamModel model =
      parse_beam(simulated ? rough_cantilever : program.read_text(options.description),
                 options.description, fixed_values(options.fixes));
  ModalTest test = options.flags.as_asked(options.flags.read(program));
  SummaryOptions shown;
  if (simulated) {
    const Eigen::Vector3d truth(205e9, 0.32, 0.02);
    shown.truth = {{"modulus", truth[0]}, {"hammer", truth[1]}, {"tip_mass", truth[2]}};
    test.responses = {simulate(model, truth, options.update.load, program.seed())};
  } else if (options.flags.files.empty() && !listed) {
    describe(model, options, program);
    return;
  }
  options.update.fit_responses = !options.modes_only;
  options.update.seed = program.seed();
  options.update.executor = program.executor();
  options.update.modal.progress = program.progress();
  const UpdatedBeam fit = listed ? options.update.estimate_frequencies(model, options.frequencies)
                                 : options.update.estimate_test(model, test);
  program.warn(fit.measured.warnings, "modal fit");
  program.note(fit);
  shown.warnings = false;
  program.out() << summary(fit, shown) << '\n' << pair_table(fit) << '\n';
  if (fit.frac.size() > 0) {
    program.out() << frac_table(fit) << '\n';
  }
  program.out() << buckling_text(buckling_load(fit.beam)) << '\n';
  program.print(results_of(fit, options.update.load));
  shown.warnings = true;
  if (program.wants_report()) {
    program.write(make_report(fit, options.update.load, shown));
  }
}

}  // namespace

int main(int argc, char** argv) {
  support::Program program(
      "beam", "Gives a beam's modes and buckling load, or calibrates it from measured responses.");
  Options options;
  program.option("BEAM.json", options.description,
                 "The beam, with names in place of unknown numbers. None simulates a hammer test");
  program.option("FILE...", options.flags.files,
                 "The response of each sensor to the first input, then to the second, and so on");
  program.option("--load N", options.update.load, "The axial load; compression is positive");
  program.list("--frequencies HZ,...", options.frequencies,
               "Measured natural frequencies, in place of responses");
  program.option("--first-mode N", options.update.first_mode,
                 "The number of the lowest measured mode");
  support::add_mode_flags(program, options.update.modal);
  program.option("--modes N", options.update.modal.modes,
                 "How many to list, or to take from the responses; up to 150");
  program.option("--fix NAME=VALUE", options.fixes, "Hold a parameter");
  program.option("--modes-only", options.modes_only,
                 "Do not go on to fit the responses themselves");
  program.add_study_flags();
  options.flags.declare(program);
  return program.run(argc, argv, [&] { run(options, program); });
}
