// Where the tests find measured data, reference values and scratch space.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>

#include "support/catch.hpp"

namespace testing {

inline std::filesystem::path data_path(const std::string& relative) {
  return std::filesystem::path(GREYFIT_DATA_DIR) / relative;
}

inline std::filesystem::path source_path(const std::string& relative) {
  return std::filesystem::path(GREYFIT_SOURCE_DIR) / relative;
}

// False after marking the test as skipped. CI must have the data, so there it fails instead.
inline bool has_data(const std::string& relative) {
  if (std::filesystem::exists(data_path(relative))) {
    return true;
  }
  if (std::getenv("CI") != nullptr) {
    FAIL("CI needs " << data_path(relative));
  }
  std::cout << "SKIPPED-FOR-LACK-OF " << data_path(relative) << '\n';
  return false;
}

// A folder that is removed with everything in it at the end of the test.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (std::filesystem::temp_directory_path() / "greyfit-XXXXXX").string();
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }

  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace testing

// The first line of a test that reads measured data.
#define REQUIRE_DATA(relative)        \
  if (!testing::has_data(relative)) { \
    return;                           \
  }
