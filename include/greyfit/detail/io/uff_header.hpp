/// @file
/// The eleven header lines of a Universal File's dataset 58.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/cells.hpp"
#include "greyfit/detail/io/uff_units.hpp"

namespace greyfit::detail::reading {

/// Appends the numbers of a line of Fortran fields, which may touch. False if it holds other text.
GREYFIT_LAZY [[nodiscard]] inline bool append_fortran_numbers(std::string_view line,
                                                              std::vector<double>& numbers) {
  const char mark = contains(line, ".") ? '.' : ',';
  for (line = trim(line); !line.empty(); line = trim(line)) {
    const std::string_view before = line;
    Decimal number;
    if (!take_decimal(line, mark, number)) {
      const std::string_view word = line.substr(0, line.find_first_of(" \t"));
      if (!is_gap(word) || word.ends_with('-')) {
        return false;
      }
      numbers.push_back(missing);
      line.remove_prefix(word.size());
      continue;
    }
    const bool has_exponent = number.text.find_first_of("eEdD") != std::string_view::npos;
    if (line.starts_with(mark)) {
      // In `1.0E-0032.0E-003` the exponent has run into the next number's first digit.
      std::string_view own = before.substr(0, before.size() - line.size() - 1);
      line = before.substr(own.size());
      if (!has_exponent || !take_decimal(own, mark, number) || !own.empty()) {
        return false;
      }
    } else if (!has_exponent && !number.fraction.empty() && line.size() >= 4 &&
               (line[0] == '-' || line[0] == '+') &&
               std::ranges::all_of(line.substr(1, 3), is_digit) &&
               (line.size() == 4 || (line[4] != mark && !is_digit(line[4])))) {
      // Fortran drops the E before an exponent of three digits: `1.0-100`.
      number.exponent = static_cast<int>(parse_number(line.substr(0, 4), mark).value_or(0));
      number.text = {};
      line.remove_prefix(4);
    }
    numbers.push_back(to_double(number));
  }
  return true;
}

class UffHeader {
 public:
  Index count = 0;
  bool complex = false;
  bool double_precision = false;
  bool even = false;
  double start = 0;
  double step = 0;

  /// `line` is that of the dataset's number.
  GREYFIT_LAZY UffHeader(const std::array<std::string, 11>& lines, Index line, const Source& source)
      : lines_(lines), line_(line), source_(source) {
    std::vector<double> fields;
    if (!append_fortran_numbers(lines[6], fields) || fields.size() < 3 ||
        !(fields[0] == 2 || fields[0] == 4 || fields[0] == 5 || fields[0] == 6) ||
        !(fields[1] >= 1 && fields[1] < 1e10 && fields[1] == std::floor(fields[1])) ||
        !(fields[2] == 0 || (fields[2] == 1 && fields.size() >= 5))) {
      source.fail_at(line + 7,
                     "expected the data type (2, 4, 5 or 6), the number of points, the "
                     "spacing (0 or 1), the start and the increment, not ",
                     excerpt(trim(lines[6])));
    }
    complex = fields[0] >= 5;
    double_precision = fields[0] == 4 || fields[0] == 6;
    count = static_cast<Index>(fields[1]);
    even = fields[2] == 1;
    start = even ? fields[3] : 0;
    step = even ? fields[4] : 0;
  }

  /// The numbers for each point.
  [[nodiscard]] Index stride() const { return (even ? 0 : 1) + (complex ? 2 : 1); }

  /// A record with names, units and kind, and no values yet.
  GREYFIT_LAZY [[nodiscard]] Record describe(const UffSystem& system) const {
    const UffQuantity ordinate(lines_[8]);
    const UffQuantity denominator(lines_[9]);
    const std::string_view type = node_field(0, 5);
    Channel channel{
        .name = name(ordinate),
        .unit = function_unit(type, ordinate.unit_in(system, is_rotation(response_column)),
                              denominator.unit_in(system, is_rotation(reference_column)),
                              !ordinate.unit.empty()),
        .position = 2,
        .function = derived_function(type),
        .alias = nodes(),
        .point = point_at(response_column),
        .reference = point_at(reference_column)};
    Record record{.name = source_.name(), .axis = abscissa()};
    if (!channel.function.empty() || type == "1") {
      record.channels.push_back(channel);
      return record;
    }
    // The unit is the best witness, then the codes, and last the label.
    Ratio found;
    for (const Ratio& ratio : {ratio_of_unit(channel.unit), coded_ratio(ordinate, denominator),
                               ratio_of_name(ordinate.label)}) {
      if (!found.known()) {
        found = ratio;
      } else if (ratio.known() && ratio != found && record.warnings.empty()) {
        record.warnings.push_back(source_.warning_at(
            "conflicting_kind", line_ + 9, "the function is marked as ", ratio.name(),
            " but its unit or data types make it ", found.name(), ", which is used"));
      }
    }
    (found.reciprocal ? channel.reciprocal_kind : channel.kind) = found.kind;
    record.channels.push_back(channel);
    return record;
  }

 private:
  /// Where the sixth line has each node's number. Its entity's name stands before, its direction
  /// after.
  static constexpr std::size_t response_column = 41;
  static constexpr std::size_t reference_column = 66;

  static Ratio coded_ratio(const UffQuantity& above, const UffQuantity& below) {
    const UffQuantity& motion = above.is_force() ? below : above;
    for (const auto& [type, kind] : {std::pair{UffQuantity::displacement, ResponseKind::receptance},
                                     {UffQuantity::velocity, ResponseKind::mobility},
                                     {UffQuantity::acceleration, ResponseKind::accelerance}}) {
      if (above.is_force() != below.is_force() && motion.is(type)) {
        return {kind, above.is_force()};
      }
    }
    return {};
  }

  [[nodiscard]] std::string_view node_field(std::size_t first, std::size_t width) const {
    return trim(std::string_view(lines_[5]).substr(std::min(first, lines_[5].size()), width));
  }

  [[nodiscard]] double direction_at(std::size_t first) const {
    return parse_number(node_field(first + 10, 4), '.').value_or(0);
  }

  [[nodiscard]] TestPoint point_at(std::size_t first) const {
    const double number = parse_number(node_field(first, 10), '.').value_or(0);
    const double direction = direction_at(first);
    return {.node = number > 0 && number < 0x1p31 ? static_cast<int>(number) : 0,
            .direction = std::abs(direction) <= 6 ? static_cast<int>(direction) : 0};
  }

  [[nodiscard]] bool is_rotation(std::size_t first) const {
    return std::abs(direction_at(first)) >= 4;
  }

  /// A node and direction such as `22+Z`; `first` is the column of the node's number.
  [[nodiscard]] std::string node(std::size_t first) const {
    constexpr std::array axes{"X", "Y", "Z", "RX", "RY", "RZ"};
    const double direction = direction_at(first);
    if (!(parse_number(node_field(first, 10), '.').value_or(0) > 0)) {
      return "";
    }
    const bool known = std::abs(direction) >= 1 && std::abs(direction) <= 6;
    return concat(node_field(first, 10), known ? (direction < 0 ? "-" : "+") : "",
                  known ? axes.at(static_cast<std::size_t>(std::abs(direction)) - 1) : "");
  }

  /// `response/reference`, as far as they are given, by number or else by their entities' names.
  GREYFIT_LAZY [[nodiscard]] std::string nodes() const {
    const auto place = [&](std::size_t first) {
      return node(first).empty() ? UffQuantity::text_of(node_field(first - 10, 10)) : node(first);
    };
    const std::string response = place(response_column);
    const std::string reference = place(reference_column);
    return response.empty() || reference.empty() ? response : concat(response, "/", reference);
  }

  GREYFIT_LAZY [[nodiscard]] std::string name(const UffQuantity& ordinate) const {
    const std::string response = node(response_column);
    const std::string reference = node(reference_column);
    for (const std::string& text :
         {UffQuantity::text_of(lines_[0]),
          response.empty() || reference.empty() ? "" : concat(response, "/", reference),
          split_heading(ordinate.label).name}) {
      if (!text.empty()) {
        return text;
      }
    }
    return response.empty() ? "" : concat("node ", response);
  }

  GREYFIT_LAZY [[nodiscard]] Channel abscissa() const {
    const UffQuantity quantity(lines_[7]);
    const std::string_view function = node_field(0, 5);
    std::string unit = quantity.unit;
    // Function types 1, 7 and 8 run along time; spectra, responses and coherences along frequency.
    const bool uncoded = quantity.type <= 1;
    if (unit.empty() &&
        (quantity.is(UffQuantity::time) || (uncoded && is_one_of(function, "1|7|8")))) {
      unit = "s";
    } else if (unit.empty() &&
               (quantity.is(UffQuantity::frequency) ||
                (uncoded && is_one_of(function, "2|3|4|5|6|9|10|12|18|21|24|26")))) {
      unit = "Hz";
    } else if (unit.empty() && quantity.is(UffQuantity::rpm)) {
      unit = "rpm";
    }
    const std::string usual = time_unit_of(unit) ? "time" : (hertz_per(unit) ? "frequency" : "x");
    const std::string label = split_heading(quantity.label).name;
    return {.name = label.empty() || is_unit(label) ? usual : label, .unit = unit, .position = 1};
  }

  const std::array<std::string, 11>& lines_;
  Index line_;
  const Source& source_;
};

}  // namespace greyfit::detail::reading
