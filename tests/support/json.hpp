// Reads the reference values, which were computed independently of greyfit.
#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "support/data.hpp"

namespace testing {

inline nlohmann::json read_json(const std::filesystem::path& path) {
  return nlohmann::json::parse(std::ifstream(path));
}

inline nlohmann::json reference(const std::string& name) {
  return read_json(source_path("tests/reference/" + name + ".json"));
}

}  // namespace testing
