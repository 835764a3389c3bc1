/// @file
/// Estimates as JSON that loads back exactly; see load_estimate().
///
/// JSON has no NaN or infinity. NaN is written as `null`, and the infinities as the strings
/// `"Infinity"` and `"-Infinity"`. So that scripts find a number or `null` in every `sd`, an
/// infinite one is `null` with `"undetermined": true` beside it.
#pragma once

#include <filesystem>
#include <string>

#include "greyfit/core/posterior.hpp"
#include "greyfit/io/write_file.hpp"

namespace greyfit {

/// Every member of an estimate, as a JSON object.
GREYFIT_LAZY [[nodiscard]] std::string to_json(const Estimate& estimate);

/// The same for a posterior, with its diagnostics and draws.
GREYFIT_LAZY [[nodiscard]] std::string to_json(const Posterior& posterior);

/// Writes to_json() to a file. @throws FileError, and then leaves an earlier file whole.
GREYFIT_LAZY void save_estimate(const std::filesystem::path& path, const Estimate& estimate);

/// The same for a posterior, with its draws. Of a Population, only this part is written: save its
/// `specimens` one by one.
GREYFIT_LAZY void save_estimate(const std::filesystem::path& path, const Posterior& posterior);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/save_estimate-inl.hpp"
#endif
