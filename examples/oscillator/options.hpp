// The flags of the oscillator program.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/oscillator/oscillator.hpp"
#include "support/program.hpp"

namespace oscillator {

struct Options {
  std::vector<std::string> files;
  std::string output;
  std::string input;
  std::string phase;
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
  std::string interpolation = "auto";
  std::string loss = "squared";
  bool rank = false;
  bool process_noise = false;
  bool raw = false;
  std::optional<double> noise;
  std::string drive;
  std::vector<double> steady_from;
  std::string model_file;
};

void add_options(support::Program& program, Options& options);

// Refuses flags that contradict one another, or that would have no effect.
void check_options(const support::Program& program, const Options& options);

// The position of a word among its choices, as the enumerator in that position.
template <typename Enum>
  requires std::is_enum_v<Enum>
Enum choose(const std::string& word, std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(std::ranges::find(choices, word) - choices.begin());
}

// What --loss and --measured say.
greyfit::LeastSquares fit_options(const Options& options);
greyfit::Measured measured_kind(const Options& options);

// What a column holds, by --measured or by its unit; nothing if neither tells.
std::optional<greyfit::Measured> stated_kind(const support::Program& program,
                                             const Options& options,
                                             const greyfit::Channel& channel);

// "m" for a velocity in "m/s"; "V s" for one in "V".
std::string displacement_unit(const std::string& unit, greyfit::Measured measured);

// Converts a column's values to `unit`; while that is empty, the column's own becomes it.
void to_common_unit(Eigen::Ref<Eigen::VectorXd> values, const greyfit::Channel& channel,
                    const std::string& file, std::string& unit);

// The two sides of NAME=VALUE.
std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::string& usage);

// LOW:HIGH, where an empty side is open.
greyfit::Interval parse_interval(const std::string& word, const std::string& usage);

}  // namespace oscillator
