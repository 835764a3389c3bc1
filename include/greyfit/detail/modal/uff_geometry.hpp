/// @file
/// The nodes and trace lines of a Universal File. A node is seven numbers in both of its datasets:
/// label, two coordinate systems, colour, x, y and z.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/uff_header.hpp"

namespace greyfit::detail::modal_files {

inline constexpr std::size_t most_nodes = 10'000;

/// A label in a file, which is a whole number of up to nine digits.
[[nodiscard]] inline int node_label(double value, const std::string& file) {
  constexpr double greatest = 1e9;
  require<FileError>(std::abs(value) < greatest && value == std::round(value), file, ": ", value,
                     " is not the number of a node or a direction");
  return static_cast<int>(value);
}

struct FileNodes {
  std::string file;
  std::vector<int> labels{};
  std::vector<std::array<double, 3>> places{};
  std::vector<std::array<int, 2>> lines{};  ///< By label.
  std::map<int, Index> rows{};

  /// A node may come again, in the same place.
  void add(int label, const std::array<double, 3>& place) {
    require<FileError>(std::isfinite(place[0] + place[1] + place[2]), file, ": node ", label,
                       " lacks a coordinate");
    const auto [found, is_new] = rows.emplace(label, std::ssize(labels));
    if (is_new) {
      require<FileError>(labels.size() < most_nodes, file, " has over ", most_nodes, " nodes");
      labels.push_back(label);
      places.push_back(place);
    }
    require<FileError>(places[found->second] == place, file, ": node ", label, " is in two places");
  }
};

/// The numbers of a dataset up to its closing line, but for those of one line of text.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> dataset_numbers(reading::Source& source,
                                                                      Index text_line) {
  std::vector<double> numbers;
  for (Index n = 0;; ++n) {
    const std::optional<std::string_view> line = source.next_line();
    require<FileError>(line.has_value(), source.name(), " ends within a dataset");
    if (reading::trim(*line) == "-1") {
      return numbers;
    }
    require<FileError>(n == text_line || reading::append_fortran_numbers(*line, numbers),
                       source.name(), ", line ", source.line_number(), ": expected numbers");
  }
}

GREYFIT_LAZY [[nodiscard]] inline FileNodes uff_nodes(reading::Source& source) {
  constexpr std::size_t node_fields = 7;
  constexpr std::size_t trace_fields = 3;  // Its number, its count of nodes, and its colour.
  FileNodes nodes{source.name()};
  bool opened = false;
  bool has_systems = false;
  bool uses_systems = false;
  // Binary data hold no line that is -1 alone, so counting those lines is enough to skip a dataset.
  while (const std::optional<std::string_view> line = source.next_line()) {
    if (reading::trim(*line) != "-1" || std::exchange(opened, !opened)) {
      continue;
    }
    const std::string type(reading::trim(source.next_line().value_or("")));
    has_systems = has_systems || type == "18" || type == "2420";
    if (type == "15" || type == "2411") {
      const std::vector<double> all = dataset_numbers(source, -1);
      require<FileError>(all.size() % node_fields == 0, nodes.file, ": a node of dataset ", type,
                         " is incomplete");
      for (std::size_t at = 0; at < all.size(); at += node_fields) {
        nodes.add(node_label(all[at], nodes.file), {all[at + 4], all[at + 5], all[at + 6]});
        uses_systems = uses_systems || all[at + 1] != all[1] || all[at + 2] != all[1];
      }
      opened = false;
    } else if (type == "82") {
      const std::vector<double> all = dataset_numbers(source, 1);
      for (std::size_t at = trace_fields + 1; at < all.size(); ++at) {
        if (all[at - 1] != 0 && all[at] != 0) {  // A zero lifts the pen.
          nodes.lines.push_back(
              {node_label(all[at - 1], nodes.file), node_label(all[at], nodes.file)});
        }
      }
      opened = false;
    }
  }
  require<FileError>(!has_systems || !uses_systems, nodes.file,
                     " has nodes in local coordinate systems; export them in the global one");
  return nodes;
}

}  // namespace greyfit::detail::modal_files
