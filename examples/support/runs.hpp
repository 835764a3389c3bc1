// The flags that programs on time records share: spans of runs, and NAME=VALUE.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "support/program.hpp"

namespace support {

// A whole record, and where the file's own axis has the record's zero.
struct Run {
  greyfit::Experiment experiment;
  double origin = 0;
};

// What gives one validation score.
struct HeldOut {
  std::vector<greyfit::Experiment> runs;
  std::vector<greyfit::Index> continues;  // The fitted run that each is cut from, or -1.
};

// Each throws UsageError; `usage` is the flag as the help shows it.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::string& usage);
greyfit::Interval parse_interval(const std::string& word, const std::string& usage);

// The samples within a span on the file's axis; there may be none.
greyfit::Experiment cut(Program& program, const Run& run, const greyfit::Interval& span);

// What --from and --to leave, and what one --validate picks. They throw UsageError for too little.
greyfit::Experiment cut_for_fit(Program& program, const Run& run, const greyfit::Interval& span);
HeldOut cut_for_validation(Program& program, const std::vector<Run>& runs, const std::string& word);

}  // namespace support
