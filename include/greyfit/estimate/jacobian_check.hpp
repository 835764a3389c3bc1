/// @file
/// Compares a model's derivatives with finite differences.
#pragma once

#include <string>

#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// The worst disagreement that check_jacobian() found.
struct JacobianCheck {
  double error = 0;         ///< |given - differences| / the larger norm, for that parameter.
  std::string parameter{};  ///< The parameter whose derivatives disagree most.
};

/// Checks the derivatives by each free parameter at the problem's values. A smooth model
/// with right derivatives gives an error below about 1e-5. Use it on a hand-written
/// `jacobian()`, and on a model with a jump, which dual numbers do not see.
/// @throws EvaluationError if the model fails there.
GREYFIT_LAZY [[nodiscard]] JacobianCheck check_jacobian(const Objective& objective);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/problem/jacobian_check-inl.hpp"
#endif
