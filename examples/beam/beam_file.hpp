// A beam as JSON, in which any real number may be the name of a parameter. docs/beam.md has the
// layout.
#pragma once

#include <string>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "support/program.hpp"

namespace beam_file {

// `fixes` are NAME=VALUE. Throws greyfit::FileError with `path` and the place of the fault.
greyfit::BeamModel to_model(const support::Json& json, const std::string& path,
                            const std::vector<std::string>& fixes);

}  // namespace beam_file
