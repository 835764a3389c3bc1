/// @file
/// A named unknown of a model, with its unit, start, bounds and prior.
#pragma once

#include <concepts>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/prior.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// One parameter. Only the name is needed:
///
///     {.name = "damping", .unit = "1/s", .value = 0.5, .lower = 0.0}
struct Parameter {
  std::string name{};           ///< Unique within a model.
  std::string unit{};           ///< For reports; nothing is converted.
  double value = 0;             ///< Where a search starts, or the value if fixed.
  double lower = -infinity;     ///< The least value allowed.
  double upper = infinity;      ///< The greatest value allowed.
  bool fixed = false;           ///< Held at `value`.
  bool per_experiment = false;  ///< One copy for each experiment: `name[1]`, `name[2]`, ...
  Prior prior{};                ///< Uniform between the bounds unless given.
  /// With `fixed`: an estimator that can tell may free it if the data need it. Objective::fix() and
  /// release() clear this.
  bool provisional = false;
  /// Searched by its logarithm, which suits a positive value whose size is not known to a factor of
  /// ten. Its start, bounds, prior and result are still of the value itself.
  bool log_scale = false;
};

/// What `parameters()` returns: an array or a vector of Parameter.
template <typename T>
concept ParameterList =
    std::ranges::sized_range<T> && std::same_as<std::ranges::range_value_t<T>, Parameter>;

namespace detail {

template <typename T>
concept Named = requires(const T& item) {
  { item.name } -> std::convertible_to<std::string_view>;
};

template <ParameterList List>
[[nodiscard]] std::vector<Parameter> to_vector(const List& parameters) {
  return {parameters.begin(), parameters.end()};
}

/// The name of an experiment's own copy of a parameter; `experiment` counts from 0.
[[nodiscard]] std::string indexed_name(std::string_view name, Index experiment);

/// The positions of `name`, or of all its copies `name[1]`, `name[2]`, ...
template <Named Item>
[[nodiscard]] std::vector<Index> find_all(const std::vector<Item>& items, std::string_view name) {
  std::vector<Index> found;
  for (Index i = 0; i < std::ssize(items); ++i) {
    const std::string_view candidate = items[i].name;
    if (candidate == name) {
      return {i};
    }
    if (candidate.starts_with(name) && candidate[name.size()] == '[') {
      found.push_back(i);
    }
  }
  return found;
}

/// As find_all, but a name that is not there is an error that lists those that are.
template <Named Item>
[[nodiscard]] std::vector<Index> require_all(const std::vector<Item>& items,
                                             std::string_view name) {
  std::vector<Index> found = find_all(items, name);
  if (found.empty()) {
    std::string known;
    for (const Item& item : items) {
      known += (known.empty() ? "" : ", ") + item.name;
    }
    fail("there is no parameter '", name, "'; choose from ", known);
  }
  return found;
}

template <Named Item>
[[nodiscard]] Index require_one(const std::vector<Item>& items, std::string_view name) {
  const std::vector<Index> found = require_all(items, name);
  require(found.size() == 1, "each experiment has its own '", name, "'; ask for '", name, "[1]', '",
          name, "[2]' and so on");
  return found.front();
}

/// Refuses empty or repeated names, crossed bounds and values outside them.
void check_parameters(std::span<const Parameter> parameters);

[[nodiscard]] Eigen::VectorXd values_of(std::span<const Parameter> parameters);

[[nodiscard]] std::vector<Index> free_indices(std::span<const Parameter> parameters);

/// The joint log prior of the free parameters: minus infinity outside the bounds.
[[nodiscard]] double log_prior(std::span<const Parameter> parameters,
                               const Eigen::VectorXd& values);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/parameter-inl.hpp"
#endif
