#include "support/own_files.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <vector>

namespace support {
namespace {

using Texts = std::vector<std::string>;

Texts split(const std::string& text, char separator) {
  Texts parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

// The whole lines among a file's first bytes.
Texts first_lines(const std::filesystem::path& path) {
  std::string start(std::size_t{1} << 18, '\0');  // Room for the headings of any table.
  std::ifstream file(path, std::ios::binary);
  file.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(file.gcount()));
  return split(start.substr(0, start.rfind('\n') + 1), '\n');
}

bool any_holds(const Texts& lines, std::ptrdiff_t first, std::string_view words) {
  return std::any_of(lines.begin(), lines.begin() + std::min(first, std::ssize(lines)),
                     [&](const std::string& line) { return line.find(words) != line.npos; });
}

// Whether each cell is empty, or a number in the fewest digits that give it back. Spreadsheets,
// loggers and scripts all spell some number otherwise: `0.0`, `1.50`, `1E-05`.
bool is_row_of_ours(const std::string& line) {
  return std::ranges::all_of(split(line, ','), [](const std::string& cell) {
    std::array<char, 32> digits{};
    const double value = std::strtod(cell.c_str(), nullptr);
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    return cell.empty() || cell == std::string(digits.data(), end);
  });
}

// --export has the headings that measurements have too, but no instrument gives 15 digits.
bool has_computed_digits(const std::string& line) {
  return std::ranges::any_of(split(line, ','),
                             [](const std::string& cell) { return cell.size() > 15; });
}

bool is_computed_table(const Texts& lines, const std::string& flag) {
  if (lines.size() < 2 || !std::all_of(lines.begin() + 1, lines.end(), is_row_of_ours)) {
    return false;
  }
  const std::string& headings = lines.front();
  if (flag == "--design") {
    return headings.starts_with("time [s],length_1 [m],") &&
           headings.ends_with(
               ",acceleration_6 [m/s^2],x [m],y [m],z [m],roll [rad],pitch [rad],yaw [rad]");
  }
  if (headings == "specimen,load [N],frequency [Hz],real,imag,system") {
    return flag == "--export" && std::all_of(lines.begin() + 1, lines.end(), has_computed_digits);
  }
  return any_holds(lines, 1, ",predicted ") || any_holds(lines, 1, ",\"predicted ");
}

bool is_report(const Texts& lines) {
  return lines.front() == "<!DOCTYPE html>" &&
         any_holds(lines, 10, R"(content="default-src 'none'; style-src 'unsafe-inline'">)");
}

bool is_estimate(const Texts& lines) {
  return lines.size() > 2 && lines[0] == "{" && lines[1].starts_with(R"(  "format": )") &&
         lines[2].starts_with(R"(  "method": ")");
}

bool is_signed(const Texts& lines, const std::string& kind) {
  const bool universal = lines.front().starts_with("    -1");
  const bool table = !universal && !lines.back().empty() && is_row_of_ours(lines.back());
  // A Universal File's first text follows its delimiter and number, and has up to seven lines.
  return any_holds(lines, universal ? 9 : 1, "Written by greyfit") &&
         universal == (kind == ".unv" || kind == ".uff") && table == (kind == ".csv") &&
         lines.front().starts_with('<') == (kind == ".svg");
}

}  // namespace

bool is_own_output(const std::filesystem::path& path, const std::string& flag,
                   const std::string& kind) {
  const Texts lines = first_lines(path);
  if (lines.empty()) {
    return false;
  }
  if (kind == ".html" || kind == ".json") {
    return kind == ".html" ? is_report(lines) : is_estimate(lines);
  }
  return is_signed(lines, kind) || (kind == ".csv" && is_computed_table(lines, flag));
}

}  // namespace support
