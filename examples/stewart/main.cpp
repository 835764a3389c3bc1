// Identifies a Stewart platform's inertia and friction from logs, or designs the run to log.
// docs/stewart.md is the manual.
#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include "files.hpp"
#include "study.hpp"

namespace stewart {
namespace {

std::vector<double> parse_numbers(const std::string& text, char separator) {
  std::vector<double> numbers;
  std::istringstream words(text + separator);
  for (std::string word; std::getline(words, word, separator);) {
    support::parse_word(word, numbers.emplace_back());
  }
  return numbers;
}

void add_log_options(support::Program& program, Settings& settings) {
  const auto per_leg = [&](const char* usage, std::vector<double>& target, const char* help) {
    const auto take = [&target](const std::string& word) {
      target = parse_numbers(word, ',');
      if (target.size() != 1 && target.size() != 6) {
        throw support::UsageError("give one value, or one for each of the six legs");
      }
    };
    program.action(usage, take, help);
  };
  program.option("LOG...", settings.logs, "The logs to fit; with none, a simulated study runs");
  program.option("--rig RIG.json", settings.rig, "The joints, the home pose and gravity");
  program.option("--validate LOG", settings.validation, "A log to score on; may be repeated");
  program.group("Columns");
  program.list("--lengths COLUMN,...", settings.format.lengths,
               "Six; length_1 to length_6 by default");
  program.list("--forces COLUMN,...", settings.format.forces,
               "Six; force_1 to force_6, or current_1 to current_6, by default");
  per_leg("--gain N/A,...", settings.format.gain, "Force for each ampere; one value or six");
  per_leg("--length-offset M,...", settings.format.length_offset,
          "Added to logged lengths to reach from joint to joint; one value or six");
}

void add_fit_options(support::Program& program, Settings& settings) {
  std::vector<std::string> methods;
  methods.reserve(greyfit::stewart_methods.size());
  for (const greyfit::StewartMethod method : greyfit::stewart_methods) {
    methods.emplace_back(to_string(method));
  }
  greyfit::StewartComparisonOptions& options = settings.comparison;
  program.group("Methods");
  program.list("--methods NAME,...", settings.methods, "By default all that suit the logs",
               methods);
  settings.drives.add_to(program, "Of the joint fit; dahl by default");
  program.option("--distinct-legs", settings.distinct_legs, "Each leg has its own inertia");
  program.option("--gate M/S", options.gate, "The least speed that sm_gated uses");
  program.action(
      "--mirror S,...",
      [&options](const std::string& word) { options.mirrors = parse_numbers(word, ','); },
      "Each fitted log's mirror instant; found from the data by default");
  program.option("--score-cutoff HZ", options.scoring.cutoff_hz, "For the rmse; 20 by default");
  program.output("--predictions FILE.csv", settings.predictions,
                 "Saves the recommended method's filtered forces for the first scored log");
  program.group("Simulated study");
  program.option("--bandwidth RAD/S", settings.bandwidth,
                 "Of the controller: 100 by default, 15 is soft");
  program.option("--write-demo FOLDER", settings.demo_folder, "Writes its rig and logs, and stops");
}

void add_design_options(support::Program& program, Settings& settings) {
  greyfit::MotionLimits& limits = settings.limits;
  const auto stroke = [&limits](const std::string& word) {
    const std::vector<double> ends = parse_numbers(word, ':');
    if (ends.size() != 2) {
      throw support::UsageError("'" + word + "' is not SHORTEST:LONGEST");
    }
    limits.length = {ends[0], ends[1]};
  };
  program.group("Trajectory design");
  program.output("--design FILE.csv", settings.design, "Designs a symmetric run and writes it");
  program.action("--stroke M:M", stroke, "The shortest and longest leg, from joint to joint");
  program.option("--max-speed M/S", limits.speed, "Of a leg");
  program.option("--max-acceleration M/S2", limits.acceleration, "Of a leg");
  program.option("--max-translation M", limits.translation, "Of x, y and z from home");
  program.option("--max-angle RAD", limits.angle, "Of roll, pitch and yaw from home");
  program.option("--max-condition X", limits.jacobian_condition,
                 "Of the Jacobian; twice that at home by default");
  program.option("--period S", settings.search.period,
                 "Of one pass; chosen from the limits by default");
  program.option("--harmonics N", settings.search.harmonics, "5 by default");
  program.option("--starts N", settings.search.starts, "Of the search; 2 by default");
  program.option("--command-rate HZ", settings.command_rate, "Of the file's rows; 1000 by default");
  program.option("--rest S", settings.rest, "Before and after the run; 0.5 by default");
}

// An option that would have no effect is refused.
void refuse(const support::Program& program, const std::vector<std::string>& options,
            const std::string& reason) {
  for (const std::string& option : options) {
    if (program.given(option)) {
      throw support::UsageError(option + " " += reason);
    }
  }
}

void write_demo(const Data& data, const std::filesystem::path& folder, support::Program& program) {
  program.fill_folder("--write-demo", folder, [&](const std::filesystem::path& draft) {
    write_rig((draft / "rig.json").string(), data.rig);
    for (const auto* group : {&data.logs, &data.validation}) {
      for (const greyfit::Experiment& log : *group) {
        write_log((draft / (log.name + ".csv")).string(), log);
      }
    }
  });
  program.out() << "Wrote rig.json and three logs to " << folder.string() << "\n";
  program.print({{"folder", folder.string()}});
}

Data read_data(Settings& settings, support::Program& program) {
  refuse(program, {"--bandwidth", "--write-demo"},
         "is for the simulated study, which takes no logs");
  if (settings.rig.empty()) {
    throw support::UsageError("logs need the platform's geometry; give it with --rig RIG.json");
  }
  Data data{read_rig(settings.rig, settings.format, program)};
  if (std::ranges::count(settings.format.gain, 0.0) > 0) {
    throw support::UsageError("a gain cannot be 0");
  }
  for (const std::string& path : settings.logs) {
    data.logs.push_back(read_log(path, settings.format, program));
  }
  for (const std::string& path : settings.validation) {
    data.validation.push_back(read_log(path, settings.format, program));
  }
  return data;
}

void run(Settings& settings, support::Program& program) {
  if (!settings.design.empty()) {
    refuse(program, {"--validate", "--methods", "--predictions", "--write-demo"},
           "does not go with --design");
    if (!settings.logs.empty() || settings.rig.empty()) {
      throw support::UsageError(
          "--design needs --rig, and takes no logs; --write-demo writes a rig");
    }
    run_design(read_rig(settings.rig, settings.format, program), settings, program);
    return;
  }
  refuse(program,
         {"--stroke", "--max-speed", "--max-acceleration", "--max-translation", "--max-angle",
          "--max-condition", "--period", "--harmonics", "--starts", "--command-rate", "--rest"},
         "is for --design");
  if (settings.logs.empty()) {
    refuse(program, {"--rig", "--validate", "--gain", "--lengths", "--forces", "--length-offset"},
           "needs at least one log to fit");
  }
  Data data =
      settings.logs.empty() ? simulate_data(settings, program) : read_data(settings, program);
  if (settings.demo_folder.empty()) {
    present(run_study(std::move(data), settings, program), settings, program);
  } else {
    write_demo(data, settings.demo_folder, program);
  }
}

}  // namespace
}  // namespace stewart

int main(int argc, char** argv) {
  support::Program program("stewart",
                           "Identifies a Stewart platform's inertia and friction from logs of leg "
                           "lengths and forces, or designs the run to log.");
  stewart::Settings settings;
  stewart::add_log_options(program, settings);
  stewart::add_fit_options(program, settings);
  stewart::add_design_options(program, settings);
  program.add_read_flags();
  program.add_study_flags();
  return program.run(argc, argv, [&] { stewart::run(settings, program); });
}
