/// @file
/// The middle of a set of values, in linear time.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The median of at least one value; of an even number, the upper of the middle two.
[[nodiscard]] double middle_value(Eigen::VectorXd values);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/median-inl.hpp"
#endif
