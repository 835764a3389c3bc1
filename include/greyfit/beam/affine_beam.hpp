/// @file
/// How the parameters of a BeamModel describe its beam.
#pragma once

#include <functional>
#include <span>

#include "greyfit/beam/description.hpp"
#include "greyfit/core/parameter.hpp"

namespace greyfit {

/// Describes the beam for one value of each parameter. It may be called from several threads.
using BeamFunction = std::function<Beam(std::span<const double>)>;

}  // namespace greyfit
