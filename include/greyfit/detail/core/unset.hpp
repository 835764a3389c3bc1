/// @file
/// Numeric defaults that can be told from the same number set by hand.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// A few units in the last place above `value`. So an option keeps its meaning for code that reads
/// or scales it, and a user who types `value` is still obeyed to the letter.
[[nodiscard]] constexpr double unset(double value) { return value * (1 + 4 * epsilon); }

}  // namespace greyfit::detail
