// The rig's JSON and the logs' columns.
#pragma once

#include <string>
#include <vector>

#include "settings.hpp"
#include "support/program.hpp"

namespace stewart {

// Takes `gain` and `length_offset` from the file too, where `format` has none.
greyfit::StewartRig read_rig(const std::string& path, LogFormat& format, support::Program& program);

// Lengths in m and forces in N, at even steps.
greyfit::Experiment read_log(const std::string& path, const LogFormat& format,
                             support::Program& program);

void write_rig(const std::string& path, const greyfit::StewartRig& rig);
void write_log(const std::string& path, const greyfit::Experiment& log);

// To ten decimals, so that no cell ends in rounding error.
void save_rounded(const std::string& path, const std::vector<std::string>& headings,
                  Eigen::MatrixXd columns);

// Appends `name_1 [unit]` to `name_6 [unit]`.
void add_leg_headings(std::vector<std::string>& headings, const std::string& name,
                      const std::string& unit);

}  // namespace stewart
