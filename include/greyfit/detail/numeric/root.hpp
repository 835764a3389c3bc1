/// @file
/// Root finding in one variable.
#pragma once

#include <functional>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The root of a function that changes sign between two points, to a share of their distance.
GREYFIT_LAZY [[nodiscard]] double bracketed_root(const std::function<double(double)>& function,
                                                 double first, double last, double share);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/root-inl.hpp"
#endif
