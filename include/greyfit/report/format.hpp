/// @file
/// Numbers with as many digits as they deserve, whatever the locale.
#pragma once

#include <string>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/report/digits.hpp"

namespace greyfit {

/// A number to at most `digits` significant digits, such as `0.0061` or `2.1e9`; NaN is `-`.
/// Digits before the point are kept up to a million.
/// @throws InvalidArgument unless `digits` is from 1 to 17.
[[nodiscard]] std::string format_number(double value, int digits = 4);

/// The sd to two digits, and the value to the same place: `0.00610 ± 0.00020`.
/// An sd that is 0, NaN or below about 1e-10 of the value is left out. A value that would round to
/// 0 keeps two digits.
[[nodiscard]] std::string format_with_sd(double value, double sd);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/format-inl.hpp"
#endif
