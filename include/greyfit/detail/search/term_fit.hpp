/// @file
/// Fits a model with one more term, which needs no new model: a Follower adds it to the rates.
#pragma once

#include "greyfit/detail/challenge/challenger.hpp"

namespace greyfit::detail {

/// See Challenger::fit_term.
GREYFIT_LAZY [[nodiscard]] TermFit fit_with_term(const Objective& problem, const RateTerm* term,
                                                 double coefficient);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/search/term_fit-inl.hpp"
#endif
