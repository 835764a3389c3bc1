/// @file
/// Turns parameters into dual numbers, a chunk of the wanted derivatives at a time.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit::detail {

/// Variable k of the result is `values[wanted[first + k]]`; the rest are constants.
template <int Width>
[[nodiscard]] std::vector<Dual<Width>> seed(std::span<const double> values,
                                            std::span<const Index> wanted, Index first) {
  std::vector<Dual<Width>> seeded(values.begin(), values.end());
  for (Index k = first; k < std::min(first + Width, std::ssize(wanted)); ++k) {
    seeded[wanted[k]] = Dual<Width>::variable(values[wanted[k]], k - first);
  }
  return seeded;
}

}  // namespace greyfit::detail
