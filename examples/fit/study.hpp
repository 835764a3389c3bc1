// The runs that the fit program works on: read from files, or simulated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/io/labels.hpp"
#include "options.hpp"
#include "support/runs.hpp"

namespace fit {

struct Study {
  std::vector<support::Run> records{};      // Whole.
  std::vector<greyfit::Experiment> runs{};  // What is fitted of each.
  std::vector<support::HeldOut> held_out{};
  std::vector<std::string> units{};  // Of the outputs.
  greyfit::Labels labels{};
  std::vector<greyfit::Warning> warnings{};  // What had to be assumed of the files.
  std::map<std::string, double> truth{};     // For the demo; shown, and never given to the fit.
};

// The text of the model that is fitted when none is given.
extern const char* const demo_model;

Study load_study(support::Program& program, const Options& options,
                 const greyfit::TextModel& model);

}  // namespace fit
