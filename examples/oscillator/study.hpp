// The model and the runs that the oscillator program works on, from files or simulated.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "options.hpp"

namespace oscillator {

// The runs behind one validation score.
struct HeldOut {
  std::vector<greyfit::Experiment> runs;
  std::vector<greyfit::Index> continues;  // For each, the fitted run that it is a span of, or -1.
};

struct Study {
  greyfit::Oscillator oscillator;
  greyfit::Integration integration;
  std::vector<greyfit::Experiment> runs;
  std::vector<double> origins;  // Where each run's zero lies on its file's axis.
  std::vector<HeldOut> held_out;
  std::string output_name;
  std::string output_unit;
  std::map<std::string, double> known;  // Fixed without being asked.
  std::map<std::string, double> truth;  // Shown beside the estimate, never given to it.
};

greyfit::Record read_file(support::Program& program, const Options& options,
                          const std::string& file);

// A record's motion, converted to `unit` as by to_common_unit().
greyfit::Experiment decay_in(support::Program& program, const Options& options,
                             const greyfit::Record& record, std::string& unit);

// A run with its input as late as the fit found it to act.
greyfit::Experiment as_the_model_sees(const greyfit::Experiment& run,
                                      const greyfit::OscillatorEstimate& fit);

// Has a record for each file.
Study load_study(support::Program& program, const Options& options,
                 std::vector<greyfit::Record> records);

}  // namespace oscillator
