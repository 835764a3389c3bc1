// Small inputs that are read whole: settings, rigs and models.
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "support/program.hpp"

namespace support {
namespace {

using greyfit::FileError;

constexpr std::size_t most_bytes = std::size_t{1} << 20;
constexpr int most_levels = 64;          // Copying and printing JSON recurse.
constexpr std::size_t most_keys = 1000;  // Of one object; finding a key takes a pass over them.

// A pass that keeps no values, so that its time is linear in the text.
void check_limits(const std::string& text, const std::string& path) {
  using Event = Json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  const auto visit = [&](int depth, Event event, const Json& item) {
    require<FileError>(depth < most_levels, path, " is nested beyond the limit of ", most_levels,
                       " levels");
    if (event == Event::object_start) {
      keys.emplace_back();
    } else if (event == Event::object_end) {
      keys.pop_back();
    } else if (event == Event::key) {
      require<FileError>(keys.back().insert(item.get<std::string>()).second, path, ": the key '",
                         item.get<std::string>(), "' is given twice");
      require<FileError>(keys.back().size() <= most_keys, path,
                         ": an object has more than the limit of ", most_keys, " keys");
    }
    return event == Event::object_start || event == Event::array_start || event == Event::key;
  };
  [[maybe_unused]] const Json nothing = Json::parse(text, visit);
}

}  // namespace

std::string Program::read_text(const std::string& path) const {
  guard_.reads(path);
  require<FileError>(!std::filesystem::is_directory(path), path, " is a folder; name a file in it");
  std::ifstream file(path, std::ios::binary);
  require<FileError>(file.is_open(), "cannot open ", path);
  std::string text(most_bytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  require<FileError>(!file.bad(), "cannot read ", path);
  text.resize(static_cast<std::size_t>(file.gcount()));
  require<FileError>(text.size() <= most_bytes, path, " is larger than the limit of 1 MiB");
  return text;
}

Json Program::read_json(const std::string& path) const {
  const std::string text = read_text(path);
  try {
    check_limits(text, path);
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string cause = error.what();  // It starts with a code in square brackets.
    throw FileError(path + " is not valid JSON:" + cause.substr(cause.find(']') + 1));
  }
}

}  // namespace support
