/// @file
/// Reads what save_estimate() and the programs' `--json` wrote.
///
///     const Eigen::MatrixXd predicted = predict(model, load_estimate("fit.json"), experiment);
///
/// Only `format`, `status` and each parameter's `value` must be there. Unknown keys are passed
/// over, so that keys can be added without a new format number.
#pragma once

#include <filesystem>
#include <string_view>

#include "greyfit/core/posterior.hpp"
#include "greyfit/io/save_estimate.hpp"

namespace greyfit {

/// The inverse of to_json(). `source` names the text in messages.
/// @throws FileError if it is not an estimate, or is of a newer format.
GREYFIT_LAZY [[nodiscard]] Estimate estimate_from_json(std::string_view json,
                                                       std::string_view source = "the estimate");

/// The same for a posterior. @throws FileError also if there are no draws.
GREYFIT_LAZY [[nodiscard]] Posterior posterior_from_json(std::string_view json,
                                                         std::string_view source = "the posterior");

/// Reads a saved estimate, or the Estimate within a saved posterior, of at most 1 GiB.
/// @throws FileError if the file cannot be read, is not an estimate, or is of a newer format.
GREYFIT_LAZY [[nodiscard]] Estimate load_estimate(const std::filesystem::path& path);

/// Reads a saved posterior. @throws FileError as load_estimate(), and if there are no draws.
GREYFIT_LAZY [[nodiscard]] Posterior load_posterior(const std::filesystem::path& path);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/load_estimate-inl.hpp"
#endif
