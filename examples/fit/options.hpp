// The command line of the fit program.
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/loss.hpp"
#include "greyfit/ode/integration.hpp"
#include "support/program.hpp"

namespace fit {

struct Options {
  std::string model{};
  std::vector<std::string> files{};
  std::vector<std::string> columns{};
  greyfit::Interval span{};
  greyfit::Integration integration{};
  std::vector<std::string> fixes{};
  std::vector<std::string> bounds{};
  greyfit::Loss loss{};
  greyfit::Index starts = 1;
  bool posterior = false;
  bool raw = false;
  bool complete = false;
  std::vector<std::string> validation_spans{};
  std::vector<std::string> validation_files{};
  std::vector<std::string> validation_columns{};
  greyfit::Index warmup = 0;
  greyfit::Index horizon = 0;
  std::string predictions{};
  bool emit_cpp = false;

  // Whether there is a model and nothing to fit it to.
  [[nodiscard]] bool only_checks() const { return !model.empty() && files.empty(); }
};

void add_options(support::Program& program, Options& options);

// Refuses a flag that would have no effect. Throws UsageError.
void check_options(const support::Program& program, const Options& options, bool has_noise);

}  // namespace fit
