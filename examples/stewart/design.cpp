// The --design command: a trajectory for a rig and its limits, as CSV for a controller.
#include <cmath>

#include "files.hpp"
#include "greyfit/report/html.hpp"
#include "study.hpp"

namespace stewart {
namespace {

using greyfit::format_number;
using greyfit::Index;

// The first column of each group of six in the file.
enum CommandColumn : Index { lengths_at = 1, speeds_at = 7, accelerations_at = 13, pose_at = 19 };

Eigen::MatrixXd sample_commands(const greyfit::StewartRig& rig,
                                const greyfit::FourierTrajectory& trajectory,
                                const Settings& settings) {
  const double rest = std::round(settings.rest * settings.command_rate) / settings.command_rate;
  const double steps = std::ceil((trajectory.duration() + 2 * rest) * settings.command_rate - 1e-6);
  if (steps > 1e7) {
    throw support::UsageError("the trajectory would have " + format_number(steps) +
                              " rows; lower --command-rate, --period or --rest");
  }
  Eigen::MatrixXd table(static_cast<Index>(steps) + 1, pose_at + 6);
  for (Index row = 0; row < table.rows(); ++row) {
    const double time = table(row, 0) = static_cast<double>(row) / settings.command_rate;
    const greyfit::LegMotion<> legs =
        greyfit::inverse_kinematics(rig, trajectory.state(time - rest));
    const Eigen::Matrix<double, 6, 3> pose = trajectory.coordinates(time - rest);
    for (Index k = 0; k < 6; ++k) {
      table(row, lengths_at + k) = legs.length[k];
      table(row, speeds_at + k) = legs.speed[k];
      table(row, accelerations_at + k) = legs.acceleration[k];
      table(row, pose_at + k) = pose(k, 0);
    }
  }
  return table;
}

// With a length offset, the file holds what the encoders read, as the logs do.
void save_commands(Eigen::MatrixXd table, const Settings& settings) {
  std::vector<std::string> headings{"time [s]"};
  add_leg_headings(headings, "length", "m");
  add_leg_headings(headings, "speed", "m/s");
  add_leg_headings(headings, "acceleration", "m/s^2");
  headings.insert(headings.end(),
                  {"x [m]", "y [m]", "z [m]", "roll [rad]", "pitch [rad]", "yaw [rad]"});
  for (Index leg = 0; leg < 6; ++leg) {
    table.col(lengths_at + leg).array() -= settings.format.offset_of(leg);
  }
  save_rounded(settings.design, headings, table);
}

greyfit::Table figure_table(const greyfit::Excitation& used, const greyfit::MotionLimits& limits) {
  const auto row = [](const char* name, double value, double limit) {
    return std::vector<std::string>{name, format_number(value),
                                    limit > 0 && std::isfinite(limit) ? format_number(limit) : ""};
  };
  return {{"figure", "value", "limit"},
          {row("shortest leg [m]", used.length.lower, limits.length.lower),
           row("longest leg [m]", used.length.upper, limits.length.upper),
           row("speed [m/s]", used.speed, limits.speed),
           row("acceleration [m/s^2]", used.acceleration, limits.acceleration),
           row("translation [m]", used.translation, limits.translation),
           row("angle [rad]", used.angle, limits.angle),
           row("condition of the Jacobian", used.jacobian_condition, limits.jacobian_condition),
           row("condition of the regressor", used.condition, 0),
           row("speed span", used.speed_span, 0)}};
}

support::Json design_json(const greyfit::FourierTrajectory& trajectory,
                          const greyfit::Excitation& used) {
  support::Json json{{"period", trajectory.period},
                     {"min_length", used.length.lower},
                     {"max_length", used.length.upper},
                     {"speed", used.speed},
                     {"acceleration", used.acceleration},
                     {"translation", used.translation},
                     {"angle", used.angle},
                     {"jacobian_condition", used.jacobian_condition},
                     {"condition", used.condition},
                     {"speed_span", used.speed_span}};
  for (Index row = 0; row < 6; ++row) {
    for (Index k = 0; k < trajectory.a.cols(); ++k) {
      json["a"][row][k] = trajectory.a(row, k);
      json["b"][row][k] = trajectory.b(row, k);
    }
  }
  return {{"design", json}};
}

greyfit::Plot command_plot(const Eigen::MatrixXd& table, Index first, const std::string& label,
                           const greyfit::Interval& limits) {
  greyfit::Plot plot{.x = {.label = "time [s]"}, .y = {.label = label}};
  for (Index leg = 0; leg < 6; ++leg) {
    plot.line(table.col(0), table.col(first + leg), {.label = "leg " + std::to_string(leg + 1)});
  }
  for (const double limit : {limits.lower, limits.upper}) {
    plot.horizontal_line(limit, {.colour = greyfit::PlotStyle::black, .dashed = true});
  }
  return plot;
}

}  // namespace

void run_design(const greyfit::StewartRig& rig, const Settings& settings,
                support::Program& program) {
  if (!program.given("--stroke") || !program.given("--max-speed") ||
      !program.given("--max-acceleration")) {
    throw support::UsageError("--design needs --stroke, --max-speed and --max-acceleration");
  }
  if (!(settings.command_rate > 0 && settings.rest >= 0)) {
    throw support::UsageError("--command-rate must be positive, and --rest not negative");
  }
  greyfit::MotionLimits limits = settings.limits;
  if (limits.jacobian_condition == 0) {
    limits.jacobian_condition =
        2 * greyfit::jacobian_condition(rig, greyfit::platform_pose(rig.home));
  }
  greyfit::DesignOptions options = settings.search;
  options.legs = settings.legs();
  options.seed = program.seed();
  options.executor = program.executor();
  options.progress = program.progress();
  const auto trajectory = greyfit::mirrored(greyfit::design_trajectory(rig, limits, options));
  const auto used = greyfit::measure_excitation(rig, trajectory, limits.speed, options.legs);
  const Eigen::MatrixXd commands = sample_commands(rig, trajectory, settings);
  save_commands(commands, settings);

  const std::string words =
      "Wrote " + settings.design + ": " + format_number(trajectory.period) +
      " s out and the same path back, from home to home. Collisions, the passive joints' angles "
      "and the drives' forces were not checked; run it slowly first.";
  program.out() << figure_table(used, limits) << "\n" << words << "\n";
  program.print(design_json(trajectory, used));
  if (program.wants_report()) {
    greyfit::Report report("Stewart platform excitation");
    report.text(words).add(figure_table(used, limits));
    report.add(command_plot(commands, lengths_at, "length [m]", limits.length))
        .add(command_plot(commands, speeds_at, "speed [m/s]", {-limits.speed, limits.speed}))
        .add(command_plot(commands, accelerations_at, "acceleration [m/s^2]",
                          {-limits.acceleration, limits.acceleration}));
    program.write(report);
  }
}

}  // namespace stewart
