#include "support/runs.hpp"

#include <cmath>

namespace support {
namespace {

using greyfit::Experiment;
using greyfit::Index;
using greyfit::Interval;

// A time on the file's axis as one on the record's. Nobody types a clock time by choice, so
// on such an axis a time that is only a duration counts from the first sample.
double on_record(Program& program, const Run& run, double time) {
  if (std::isfinite(time) && std::abs(time) < 0.01 * run.origin) {
    program.warn(
        {{"clock_time", run.experiment.name + " has clock times, so " + std::to_string(time) +
                            " s is counted from its first sample"}});
    return time + run.experiment.axis[0];
  }
  return time - run.origin;
}

std::string extent(const Run& run) {
  const Eigen::VectorXd& time = run.experiment.axis;
  return run.experiment.name + " runs from " + std::to_string(run.origin + time[0]) + " to " +
         std::to_string(run.origin + time[time.size() - 1]) + " s";
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::string& usage) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) {
    throw UsageError("'" + word + "' does not fit " + usage);
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

greyfit::Interval parse_interval(const std::string& word, const std::string& usage) {
  const std::size_t colon = word.find(':');
  greyfit::Interval interval;
  if (colon != std::string::npos && colon > 0) {
    parse_word(word.substr(0, colon), interval.lower);
  }
  if (colon != std::string::npos && colon + 1 < word.size()) {
    parse_word(word.substr(colon + 1), interval.upper);
  }
  if (colon == std::string::npos || interval.lower >= interval.upper) {
    throw UsageError("'" + word + "' does not fit " + usage + ", with the lesser first");
  }
  return interval;
}

Experiment cut(Program& program, const Run& run, const Interval& span) {
  const double slack =
      1e-15 * std::abs(run.origin) + 1e-12 * run.experiment.axis.cwiseAbs().maxCoeff();
  return run.experiment.segment(Interval{on_record(program, run, span.lower) - slack,
                                         on_record(program, run, span.upper) + slack});
}

Experiment cut_for_fit(Program& program, const Run& run, const Interval& span) {
  Experiment part = cut(program, run, span);
  require<UsageError>(part.samples() > 0, "--from and --to leave too few samples: ", extent(run));
  return part;
}

HeldOut cut_for_validation(Program& program, const std::vector<Run>& runs,
                           const std::string& word) {
  HeldOut held;
  for (Index i = 0; i < std::ssize(runs); ++i) {
    Experiment part = cut(program, runs[i], parse_interval(word, "--validate FROM:TO"));
    if (part.samples() > 2) {
      part.name += ", " + word + " s";
      held.runs.push_back(std::move(part));
      held.continues.push_back(i);
    }
  }
  if (held.runs.empty()) {
    throw UsageError("--validate " + word + " holds too few samples: " + extent(runs.front()));
  }
  return held;
}

}  // namespace support
