/// @file
/// A model from text, for forecast(), linear_form() and forced_response().
#pragma once

#include "greyfit/analysis/fitted_model.hpp"
#include "greyfit/equations/text_model.hpp"

namespace greyfit {

/// With the values that its text gives. A parameter without one needs FittedModel::use() or set().
GREYFIT_LAZY [[nodiscard]] FittedModel fitted_model(const TextModel& model);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/equations/text_system-inl.hpp"
#endif
