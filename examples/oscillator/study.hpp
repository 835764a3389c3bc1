// The model and the runs that the oscillator program works on, from files or simulated.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "greyfit/oscillator/oscillator.hpp"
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
  std::vector<HeldOut> held_out;
  std::string output_name;
  std::string output_unit;
  std::map<std::string, double> known;  // Fixed without being asked.
  std::map<std::string, double> truth;  // Shown beside the estimate, never given to it.
};

Study load_study(support::Program& program, const Options& options);

// The position of a word among its choices, as the enumerator in that position.
template <typename Enum>
  requires std::is_enum_v<Enum>
Enum choose(const std::string& word, std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(std::ranges::find(choices, word) - choices.begin());
}

}  // namespace oscillator
