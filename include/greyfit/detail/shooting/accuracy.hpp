/// @file
/// Steps that are just fine enough for the noise.
///
/// A change of the predictions whose norm is x sds of the noise moves no parameter by more than x
/// of its own. So the search takes a few Runge-Kutta steps to a sample, which is ample for the
/// derivatives. At its end the steps are halved until the values are right to a fraction of an sd,
/// and what that adds to them is kept as a correction for the last descent. Whatever does not
/// converge as it should, such as a stiff system, a jump or data with no noise, gets the model's
/// own adaptive steps.
#pragma once

#include "greyfit/detail/shooting/shooter.hpp"

namespace greyfit::detail {

/// As local_search(), and chooses the steps if the model leaves them open. `shooter` becomes the
/// one that the fit belongs to. @throws EvaluationError as local_search() does.
GREYFIT_LAZY [[nodiscard]] Fit search_to_noise(Shooter& shooter, const FitSettings& settings,
                                               const Eigen::VectorXd& start);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/accuracy-inl.hpp"
#endif
