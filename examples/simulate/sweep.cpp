// simulate --sweep
#include <cmath>
#include <numbers>

#include "greyfit/io/columns.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/report/dynamics_report.hpp"
#include "options.hpp"
#include "support/runs.hpp"

namespace simulate {
namespace {

using greyfit::SteadyPoint;
using Points = std::vector<SteadyPoint>;

support::Json points_json(const Points& points) {
  support::Json json = support::Json::array();
  for (const SteadyPoint& point : points) {
    json.push_back({{"frequency_hz", point.frequency_hz},
                    {"amplitude", point.amplitude},
                    {"phase", point.phase},
                    {"stable", point.stable},
                    {"branch", point.branch},
                    {"frequency_hz_sd", point.frequency_hz_sd},
                    {"amplitude_sd", point.amplitude_sd},
                    {"phase_sd", point.phase_sd}});
  }
  return json;
}

// The ends, the highest point and the folds.
greyfit::Table landmarks(const greyfit::ForcedResponse& curve, const std::string& amplitude) {
  greyfit::Table table{.header = {"", "frequency [Hz]", amplitude, "phase [rad]"}};
  const auto add = [&](const char* what, const SteadyPoint& point) {
    table.rows.push_back({what, greyfit::format_with_sd(point.frequency_hz, point.frequency_hz_sd),
                          greyfit::format_with_sd(point.amplitude, point.amplitude_sd),
                          greyfit::format_with_sd(point.phase, point.phase_sd)});
  };
  add("first", curve.points.front());
  add("highest", std::ranges::max(curve.points, {}, &SteadyPoint::amplitude));
  for (const SteadyPoint& fold : curve.folds) {
    add("fold", fold);
  }
  add("last", curve.points.back());
  return table;
}

void save_points(const std::string& path, const Points& points, const std::string& amplitude) {
  Eigen::MatrixXd table(std::ssize(points), 6);
  for (greyfit::Index row = 0; const SteadyPoint& point : points) {
    table.row(row++) << point.frequency_hz, point.amplitude, point.amplitude_sd, point.phase,
        point.phase_sd, point.stable ? 1 : 0;
  }
  greyfit::save_csv(path,
                    {"frequency [Hz]", "predicted " + amplitude, "sd of " + amplitude,
                     "phase [rad]", "sd of phase [rad]", "stable"},
                    table);
}

// The amplitude is the output's column, or else the one named `amplitude`.
void add_measured_curve(support::Program& program, const std::string& file, const std::string& name,
                        const std::string& unit, greyfit::Figure& figure) {
  const greyfit::Record record = program.read_record(file);
  program.warn(record.warnings);
  const std::optional<Eigen::VectorXd> hz = frequencies_hz(record);
  support::require(hz.has_value(), "with --sweep, ", record.name, " must run along a frequency");
  const auto add = [&](greyfit::Plot& plot, const greyfit::Channel& channel,
                       const std::string& wanted, const std::string& label) {
    const double factor =
        channel.unit.empty() || wanted.empty()
            ? 1
            : greyfit::conversion(channel.unit, wanted, "'" + channel.name + "'").factor;
    plot.points(*hz, factor * channel.values, {.label = label, .colour = 1, .width = 5});
  };
  const bool named =
      find_column(record, name) != nullptr || find_column(record, "amplitude") == nullptr;
  add(figure.plots[0], column(record, named ? name : "amplitude"), unit, "measured");
  if (const greyfit::Channel* phase = find_column(record, "phase")) {
    add(figure.plots[1], *phase, "rad", "");
  }
}

}  // namespace

void run_sweep(support::Program& program, const Options& options) {
  Subject subject = load_subject(program, options);
  const Signals inputs = subject.text.input_signals();
  const Signals outputs = subject.text.output_signals();
  const greyfit::SineSweep sweep{
      .hz = support::parse_interval(options.sweep, "--sweep FROM_HZ:TO_HZ"),
      .amplitude = *options.amplitude,
      .input = program.given("--drive") ? position_among(inputs, options.drive, "--drive") : 0,
      .output = program.given("--output") ? position_among(outputs, options.output, "--output") : 0,
      .at = subject.operating_point(options),
      .points = options.points};
  const greyfit::ForcedResponse curve = forced_response(subject.model, sweep);
  const auto& output = outputs[sweep.output];
  const std::string amplitude = greyfit::with_unit("amplitude", output.unit);
  greyfit::Figure figure = forced_response_plot(curve, amplitude);
  if (!options.file.empty()) {
    add_measured_curve(program, options.file,
                       assigned_columns(subject, options).columns()[inputs.size() + sweep.output],
                       output.unit, figure);
  }
  const std::string how = support::concat(
      curve.points.size(), " points of '", output.name, "', with '", inputs[sweep.input].name,
      "' driven at an amplitude of ", sweep.amplitude, ", by ",
      curve.harmonics > 0 ? support::concat("the balance of up to ", curve.harmonics, " harmonics")
                          : "shooting");
  if (!options.predictions.empty()) {
    save_points(options.predictions, curve.points, amplitude);
  }
  program.out() << how << "\n\n" << landmarks(curve, amplitude);
  finish(program, subject, curve.warnings,
         {{"input", inputs[sweep.input].name},
          {"output", output.name},
          {"harmonics", curve.harmonics},
          {"points", points_json(curve.points)},
          {"folds", points_json(curve.folds)},
          {"backbone", points_json(curve.backbone)}});
  if (program.wants_report()) {
    program.write(begin_report("Forced response", subject)
                      .text(how)
                      .add(figure)
                      .add(landmarks(curve, amplitude)));
  }
}

}  // namespace simulate
