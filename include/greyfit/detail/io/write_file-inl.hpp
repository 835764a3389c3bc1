/// @file
/// The bodies of io/write_file.hpp.
#pragma once

#include <filesystem>
#include <string_view>

#include "greyfit/detail/io/atomic_file.hpp"
#include "greyfit/io/write_file.hpp"

namespace greyfit {

GREYFIT_INLINE void write_file(const std::filesystem::path& path, std::string_view contents) {
  detail::AtomicFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace greyfit
