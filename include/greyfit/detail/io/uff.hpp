/// @file
/// Reads functions (datasets 58 and 58b) from Universal Files, and passes over other datasets.
///
/// A dataset stands between two lines of `-1`. Number 58 has five lines of text; then the function
/// type and its nodes; the layout and count; and one line each for the abscissa, the ordinate, its
/// denominator and the z axis. The eight layouts are real or complex, single or double, with an
/// even or a listed abscissa. Writers stray from the fixed columns, so numbers are found by their
/// form, and 58b's count of bytes is often wrong, so the count of points rules.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/record_choice.hpp"
#include "greyfit/detail/io/source.hpp"
#include "greyfit/detail/io/uff_header.hpp"

namespace greyfit::detail::reading {

/// Whether a file starts with a line of `-1` and a line that gives a dataset's number.
GREYFIT_LAZY [[nodiscard]] inline bool starts_like_uff(std::string_view start) {
  const auto next_line = [&] {
    start.remove_prefix(std::min(start.find_first_not_of("\r\n \t"), start.size()));
    const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
    start.remove_prefix(line.size());
    return trim(line);
  };
  if (next_line() != "-1") {
    return false;
  }
  const std::string_view type = next_line();
  const std::string number = fold(type.substr(0, type.find_first_of(" \t")));
  if (number == "58b" || (number == "58" && trim(start).size() < 8)) {
    return true;
  }
  // A column of whole numbers may start with -1 too, but has no text. Nor have the nodes and
  // elements.
  const auto is_text = [](char letter) {
    return letter > '@' && !contains("eEnNaA", {&letter, 1});
  };
  return !number.empty() && number.size() <= 4 && std::ranges::all_of(number, is_digit) &&
         (std::ranges::any_of(start, is_text) ||
          (is_one_of(number, "15|2411|2412") && contains(next_line(), " ")));
}

/// Functions of one name get their nodes and their type added to it, as far as those differ.
GREYFIT_LAZY inline void tell_apart(std::vector<Record>& records) {
  std::map<std::string, std::vector<Channel*>> namesakes;
  for (Record& record : records) {
    namesakes[record.channels.front().name].push_back(&record.channels.front());
  }
  for (const auto& entry : namesakes) {
    const std::vector<Channel*>& channels = entry.second;
    const auto differ = [&](std::string Channel::* member) {
      return std::ranges::any_of(
          channels, [&](const Channel* one) { return one->*member != channels.front()->*member; });
    };
    const bool by_nodes = differ(&Channel::alias);
    const bool by_type = differ(&Channel::function);
    for (Channel* channel : channels) {
      const std::string added =
          clean(concat(by_nodes ? channel->alias : "", " ", by_type ? channel->function : ""));
      channel->name =
          added.empty() ? channel->name : clean(concat(channel->name, " (", added, ")"));
    }
  }
}

/// How many of the functions on one axis were measured together. A sensor that comes again belongs
/// to the next hit, and each hit has as many functions.
[[nodiscard]] inline std::size_t functions_per_hit(const std::vector<Record>& functions) {
  std::map<std::string, std::size_t> seen;
  for (std::size_t at = 0; at < functions.size(); ++at) {
    const Channel& channel = functions[at].channels.front();
    const auto [earlier, is_new] =
        seen.try_emplace(concat(channel.name, "\n", channel.alias, "\n", channel.unit), at);
    if (!is_new) {
      return at - earlier->second;
    }
  }
  return functions.size();
}

/// Time functions that were measured together become the channels of one record.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> join_time_functions(
    std::vector<Record> functions) {
  std::vector<std::vector<Record>> groups;
  std::vector<std::size_t> timed;
  for (Record& function : functions) {
    const bool joins = function.runs_along_time() && function.channels.front().function.empty();
    const auto same = std::ranges::find_if(
        timed, [&](std::size_t at) { return have_same_axis(function, groups[at].front()); });
    if (joins && same != timed.end()) {
      groups[*same].push_back(std::move(function));
      continue;
    }
    if (joins) {
      timed.push_back(groups.size());
    }
    groups.emplace_back().push_back(std::move(function));
  }
  std::vector<Record> records;
  for (std::vector<Record>& group : groups) {
    const std::string name = group.front().name;
    const std::size_t count = functions_per_hit(group);
    std::vector<Record> hit;
    for (std::size_t at = 0; at < group.size(); ++at) {
      hit.push_back(std::move(group[at]));
      if (hit.size() == count || at + 1 == group.size()) {
        records.push_back(hit.size() > 1 ? join(std::move(hit), name) : std::move(hit.front()));
        hit = {};
      }
    }
  }
  return records;
}

class UffReader {
 public:
  explicit UffReader(Source& source) : source_(source) {}

  GREYFIT_LAZY [[nodiscard]] std::vector<Record> read() && {
    std::vector<Record> records;
    while (const auto line = source_.next_line()) {
      const std::string type = fold(*line);
      if (type.empty() || type == "-1") {
        continue;
      }
      const std::string number = type.substr(0, type.find_first_of(" \t"));
      if (number == "58" || number == "58b") {
        records.push_back(read_function(number == "58b" ? type.substr(3) : "", number == "58b"));
        continue;
      }
      if (!is_digit(number.front())) {
        source_.fail_at(source_.line_number(), "expected the number of a dataset, not ",
                        excerpt(type));
      }
      if (number == "164") {
        read_system();
      } else {
        skip_dataset();
      }
    }
    require<FileError>(!records.empty(), source_.name(),
                       " is a Universal File without a function (dataset 58 or 58b)");
    tell_apart(records);
    return join_time_functions(std::move(records));
  }

 private:
  GREYFIT_LAZY std::string_view needed_line() {
    const auto line = source_.next_line();
    if (!line) {
      source_.fail_at(source_.line_number(), "the file ends inside a dataset; was it cut short?");
    }
    return *line;
  }

  /// Data may be a lone -1 too, but in a wider field than the six columns of the delimiter.
  static bool is_delimiter(std::string_view line) {
    return trim(line) == "-1" && line.find('-') <= 6;
  }

  GREYFIT_LAZY void skip_dataset() {
    for (auto line = source_.next_line(); line && !is_delimiter(*line);) {
      line = source_.next_line();
    }
  }

  /// Dataset 164 has the system's code on its first line, and its factors on the next.
  GREYFIT_LAZY void read_system() {
    const double code = parse_number(trim(needed_line().substr(0, 10)), '.').value_or(0);
    std::vector<double> factors;
    if (const auto line = source_.next_line(); line && !is_delimiter(*line)) {
      if (!append_fortran_numbers(*line, factors)) {
        factors.clear();
      }
      skip_dataset();
    }
    system_ = UffSystem(code, factors);
  }

  GREYFIT_LAZY Record read_function(const std::string& binary_fields, bool binary) {
    const Index first_line = source_.line_number();
    std::array<std::string, 11> lines;
    for (std::string& line : lines) {
      line = needed_line();
    }
    const UffHeader header(lines, first_line, source_);
    source_.count_values(header.count * (header.complex ? 3 : 2));
    Record record = header.describe(system_);
    const std::vector<double> numbers =
        binary ? read_binary(header, binary_fields, first_line) : read_text(header, record);
    const auto every = [&](Index offset) -> Eigen::VectorXd {
      return Eigen::Map<const Eigen::VectorXd, 0, Eigen::InnerStride<>>(
          numbers.data() + offset, header.count, Eigen::InnerStride<>(header.stride()));
    };
    const Index first = header.even ? 0 : 1;
    record.channels[0].values = every(first);
    if (header.complex) {
      record.channels[0].imaginary = every(first + 1);
    }
    record.axis->values =
        header.even ? even_axis(header.count, header.start, header.step) : every(0);
    if (const auto unit = time_unit_of(record.axis->unit)) {
      record.axis->values =
          record.axis->values.unaryExpr([&](double value) { return unit->to_seconds(value); });
      record.axis->unit = "s";
      record.time_unit = unit->symbol();
    } else if (const auto hertz = hertz_per(record.axis->unit)) {
      record.axis->values *= *hertz;
      record.axis->unit = "Hz";
    }
    if (header.even && !(header.step > 0) && header.count > 1) {
      record.axis.reset();
      record.warnings.push_back(
          source_.warning_at("no_interval", first_line + 7,
                             "the abscissa has no increment; give it with ReadOptions::rate_hz"));
    }
    return record;
  }

  /// Storage grows with what is read, never by the declared count.
  GREYFIT_LAZY std::vector<double> read_text(const UffHeader& header, Record& record) {
    const auto wanted = static_cast<std::size_t>(header.count * header.stride());
    std::vector<double> numbers;
    bool surplus = false;
    while (true) {
      const auto line = source_.next_line();
      if (!line || is_delimiter(*line)) {
        // Without the closing line, the last number may have lost digits.
        if (!line || numbers.size() < wanted) {
          source_.fail_at(source_.line_number(), "the function ends ",
                          line ? "" : "without its closing -1 ", "after ",
                          std::ssize(numbers) / header.stride(), " of the ", header.count,
                          " points that it declares; was the file cut short?");
        }
        break;
      }
      if (!append_fortran_numbers(*line, numbers)) {
        source_.fail_at(source_.line_number(), excerpt(*line), " is not a row of numbers");
      }
      for (; numbers.size() > wanted; numbers.pop_back()) {
        surplus = surplus || numbers.back() != 0;
      }
    }
    if (surplus) {
      record.warnings.push_back(source_.warning_at("surplus_values", source_.line_number(),
                                                   "values beyond the declared ", header.count,
                                                   " points were passed over"));
    }
    return numbers;
  }

  /// Whether the closing `-1` follows `offset` bytes ahead.
  GREYFIT_LAZY bool closes_after(std::size_t offset) {
    const std::string_view ahead = source_.peek(offset + 12);
    if (ahead.size() < offset) {
      return false;
    }
    const std::string_view rest = ahead.substr(offset);
    const std::size_t first = std::min(rest.find_first_not_of("\r\n "), rest.size());
    return rest.substr(first).starts_with("-1");
  }

  GREYFIT_LAZY std::vector<double> read_binary(const UffHeader& header, const std::string& text,
                                               Index line) {
    std::vector<double> fields;
    if (!append_fortran_numbers(text, fields) || fields.size() < 2 ||
        (fields[0] != 1 && fields[0] != 2)) {
      source_.fail_at(line, "dataset 58b must give its byte order, 1 or 2, and its number format");
    }
    if (fields[1] != 2) {
      source_.fail_at(line, "the numbers are not in IEEE 754 format; export the file as text");
    }
    const auto count = static_cast<std::size_t>(header.count);
    const std::size_t size = header.double_precision ? 8 : 4;
    std::vector<std::size_t> sizes(header.complex ? 2 : 1, size);
    std::size_t bytes = count * size * sizes.size();
    if (!header.even) {
      // The format has a single-precision abscissa, but some writers make it double.
      sizes.insert(sizes.begin(), closes_after(bytes + 4 * count) ? 4 : size);
      bytes += count * sizes.front();
    }
    const double declared = fields.size() > 3 ? fields[3] : 0;
    const bool padded = !closes_after(bytes) && declared > static_cast<double>(bytes) &&
                        declared < static_cast<double>(bytes) + 4096;
    const std::size_t block = padded ? static_cast<std::size_t>(declared) : bytes;
    if (!closes_after(block)) {
      source_.fail_at(line, "the ", header.count,
                      " binary points are not followed by -1; the file "
                      "was cut short, or changed by a transfer as text");
    }
    std::vector<double> numbers;
    numbers.reserve(count * sizes.size());
    for (std::string_view data = source_.peek(bytes); !data.empty();) {
      for (const std::size_t width : sizes) {
        numbers.push_back(decode_ieee(data.substr(0, width), fields[0] == 2));
        data.remove_prefix(width);
      }
    }
    source_.skip(block);
    return numbers;
  }

  Source& source_;
  UffSystem system_;
};

}  // namespace greyfit::detail::reading
