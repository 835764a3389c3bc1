/// @file
/// A term that a model may lack.
#pragma once

#include <functional>
#include <span>
#include <string>

namespace greyfit {

/// It is tried in each rate, with a coefficient of its own:
///
///     CandidateTerm{"sin(q)", [](auto state, auto) { return std::sin(state[0]); }}
struct CandidateTerm {
  std::string name{};  ///< Becomes Suggestion::term.
  /// At a state and inputs.
  std::function<double(std::span<const double> state, std::span<const double> inputs)> value{};
};

}  // namespace greyfit
