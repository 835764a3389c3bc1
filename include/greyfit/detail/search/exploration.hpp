/// @file
/// Looks for other minima: a better one, and one that is as good.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "greyfit/detail/challenge/challenger.hpp"

namespace greyfit::detail {

struct Exploration {
  std::uint64_t seed = 0;
  std::function<bool()> go_on{};    ///< Asked after each start.
  std::optional<Estimate> known{};  ///< The challenged fit from the values given, if there is one.
};

/// Whether a better minimum may explain what a fit leaves.
GREYFIT_LAZY [[nodiscard]] bool calls_for_search(const Objective& given, const Estimate& fit);

/// The values at the bottom of the best valley, or those given if none is found.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd likeliest_start(const Objective& given,
                                                           std::uint64_t seed);

/// The challenged fit in the best valley that a search finds, with any other solutions.
/// @throws EvaluationError if the model fails at every start.
GREYFIT_LAZY [[nodiscard]] Estimate explored(const Objective& given, const Challenger& challenger,
                                             Exploration exploration);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/search/exploration-inl.hpp"
#endif
