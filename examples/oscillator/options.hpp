// The flags of the oscillator program.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"
#include "support/program.hpp"

namespace oscillator {

struct Options {
  std::vector<std::string> files;
  std::string output;
  std::string input;
  std::string measured = "displacement";
  bool harmonic = false;
  std::vector<std::string> terms;
  std::vector<std::string> fixes;
  std::vector<std::string> bounds;
  greyfit::Interval span;
  std::vector<std::string> validation_spans;
  std::vector<std::string> validation_files;
  greyfit::Index warmup = 0;
  std::string method = "output-error";
  std::string crossings = "steady";
  std::string interpolation = "cubic";
  std::string loss = "squared";
  bool rank = false;
  std::optional<double> noise;
};

void add_options(support::Program& program, Options& options);

// Refuses flags that contradict one another, or that would have no effect.
void check_options(const support::Program& program, const Options& options);

// The two sides of NAME=VALUE.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::string& usage);

// LOW:HIGH, where an empty side is open.
greyfit::Interval parse_interval(const std::string& word, const std::string& usage);

}  // namespace oscillator
