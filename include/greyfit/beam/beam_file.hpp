/// @file
/// A beam as JSON, in which any real number may be the name of a parameter. docs/beam.md has the
/// layout.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "greyfit/beam/model.hpp"

namespace greyfit {

/// The model that a beam file's text describes. Parameters keep the units that it gives them.
/// @param source Names the text in messages.
/// @param fixed Parameters to hold, with their values.
/// @throws FileError with the place of the fault, such as a unit of the wrong kind.
GREYFIT_LAZY [[nodiscard]] BeamModel parse_beam(std::string_view text, std::string_view source,
                                                const std::map<std::string, double>& fixed = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/beam_file-inl.hpp"
#endif
