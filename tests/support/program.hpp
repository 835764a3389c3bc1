// Runs an example program and keeps what it printed.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/data.hpp"

namespace testing {

inline std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

struct ProgramResult {
  int status = -1;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

inline ProgramResult run_program(const std::string& name, const std::vector<std::string>& words) {
  const auto quoted = [](const std::string& word) {
    std::string text = "'";
    for (const char letter : word) {
      text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    return text + "'";
  };
  const Scratch scratch;
  std::string command = quoted(std::string(GREYFIT_PROGRAM_DIR) + "/" + name);
  for (const std::string& word : words) {
    command += " " + quoted(word);
  }
  command += " >" + quoted(scratch.path("out")) + " 2>" + quoted(scratch.path("err"));
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text(scratch.path("out")),
          read_text(scratch.path("err"))};
}

// What a program prints with --json. It must succeed.
inline nlohmann::json json_of(const std::string& name, std::vector<std::string> words) {
  words.emplace_back("--json");
  const ProgramResult result = run_program(name, words);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

}  // namespace testing
