/// @file
/// Writing a file whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// Replaces a file's contents. If that fails, an earlier file of the name stays whole.
/// @throws FileError with the cause.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/write_file-inl.hpp"
#endif
