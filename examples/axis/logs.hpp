// The logs of one axis: from a file, or simulated.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "greyfit/core/experiment.hpp"
#include "greyfit/friction/mechanism.hpp"
#include "support/program.hpp"

namespace axis {

struct LogFormat {
  std::string position{};
  std::string speed{};  // In place of a position.
  std::string force{};
  std::optional<double> gain{};
  std::string position_unit{};  // In place of the file's.
  std::string force_unit{};
};

struct Log {
  greyfit::Experiment samples{};  // At even steps.
  greyfit::DriveUnits units{};    // SI, where the columns' units are known ones.
  bool speeds = false;            // Its input is the rate of the position.
};

Log read_log(const std::string& path, const LogFormat& format, support::Program& program);

// A slide with the parameters of simulated_truth(). Each `run` has a path of its own.
Log simulate_log(int run, std::uint64_t seed);
const std::map<std::string, double>& simulated_truth();

}  // namespace axis
