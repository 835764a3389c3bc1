/// @file
/// What an experiment's columns are called in files and plots.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/io/escape.hpp"

namespace greyfit {

/// Names with their units in square brackets:
///
///     Labels{.axis = "time [s]", .outputs = {"roll [rad]"}}
struct Labels {
  std::string axis{};                  ///< What the samples run along.
  std::vector<std::string> outputs{};  ///< One for each output; by default `output 1`, ...
};

/// `name [unit]`, or the name alone if there is no unit.
[[nodiscard]] inline std::string with_unit(std::string_view name, std::string_view unit) {
  return unit.empty() ? std::string(name) : detail::concat(name, " [", unit, "]");
}

/// Text from a file as one line of valid UTF-8 that is safe to print: control characters become
/// spaces.
GREYFIT_LAZY [[nodiscard]] inline std::string printable(std::string_view text) {
  return detail::printable_text(text);
}

namespace detail {

/// The two parts of `name [unit]`.
struct LabelParts {
  std::string name;
  std::string unit;

  explicit LabelParts(std::string_view label) : name(label) {
    if (const std::size_t open = label.rfind(" ["); open != label.npos && label.ends_with(']')) {
      name = label.substr(0, open);
      unit = label.substr(open + 2, label.size() - open - 3);
    }
  }
};

/// Fills in the labels that were not given.
[[nodiscard]] inline Labels completed(Labels labels, Index outputs, std::string_view axis) {
  require(labels.outputs.empty() || std::ssize(labels.outputs) == outputs, "there are ",
          labels.outputs.size(), " labels for ", outputs, " outputs");
  for (Index i = std::ssize(labels.outputs); i < outputs; ++i) {
    labels.outputs.push_back(outputs == 1 ? "output" : concat("output ", i + 1));
  }
  if (labels.axis.empty()) {
    labels.axis = axis;
  }
  return labels;
}

}  // namespace detail
}  // namespace greyfit
