// What the command line chose.
#pragma once

#include <string>
#include <vector>

#include "greyfit/stewart/comparison.hpp"
#include "greyfit/stewart/design.hpp"
#include "support/drive_flags.hpp"

namespace stewart {

// How to find the lengths and forces in a log. The lists are empty, or hold one value or six.
struct LogFormat {
  std::vector<std::string> lengths{};
  std::vector<std::string> forces{};
  std::vector<double> gain{};           // N/A
  std::vector<double> length_offset{};  // m

  [[nodiscard]] double gain_of(greyfit::Index leg) const { return gain[leg % std::ssize(gain)]; }
  [[nodiscard]] double offset_of(greyfit::Index leg) const {
    return length_offset.empty() ? 0 : length_offset[leg % std::ssize(length_offset)];
  }
};

struct Settings {
  std::string rig{};
  std::vector<std::string> logs{};
  std::vector<std::string> validation{};
  LogFormat format{};

  std::vector<std::string> methods{};  // Empty means all that suit the logs.
  bool distinct_legs = false;
  support::DriveFlags drives{};
  greyfit::StewartComparisonOptions comparison{};
  std::string predictions{};

  double bandwidth = 100;  // Of the demo's controller.
  std::string demo_folder{};

  std::string design{};
  greyfit::MotionLimits limits{};
  greyfit::DesignOptions search{};
  double command_rate = 1000;
  double rest = 0.5;

  [[nodiscard]] greyfit::Legs legs() const {
    return distinct_legs ? greyfit::Legs::distinct : greyfit::Legs::identical;
  }
};

}  // namespace stewart
