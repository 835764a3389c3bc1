// The little that the programs share: a list of themselves, and checks that count failures.
#pragma once

#include <cmath>
#include <filesystem>
#include <iostream>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace compatibility {

inline int failures = 0;
inline std::filesystem::path saved_folder;    // Files that earlier releases wrote.
inline std::filesystem::path written_folder;  // For the programs' own files.
inline std::vector<std::pair<std::string, void (*)()>> programs;

inline bool enlist(const std::string& topic, std::initializer_list<void (*)()> parts) {
  for (const auto part : parts) {
    programs.emplace_back(topic, part);
  }
  return true;
}

using Place = std::source_location;

inline void expect(bool holds, const Place& place = Place::current()) {
  if (!holds) {
    ++failures;
    std::cerr << place.file_name() << ':' << place.line() << ": failed\n";
  }
}

inline void expect_near(double found, double truth, double margin,
                        const Place& place = Place::current()) {
  const bool holds = std::abs(found - truth) <= margin;
  expect(holds, place);
  if (!holds) {
    std::cerr << "  " << found << " is not within " << margin << " of " << truth << '\n';
  }
}

// Within a share of the truth.
inline void expect_close(double found, double truth, double share = 1e-6,
                         const Place& place = Place::current()) {
  expect_near(found, truth, share * std::abs(truth), place);
}

inline void expect_text(const std::string& text, const std::string& part,
                        const Place& place = Place::current()) {
  expect(text.find(part) != std::string::npos, place);
}

template <typename Exception>
void expect_error(const auto& action, const Place& place = Place::current()) {
  bool thrown = false;
  try {
    action();
  } catch (const Exception&) {
    thrown = true;
  }
  expect(thrown, place);
}

}  // namespace compatibility
