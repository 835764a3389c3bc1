/// @file
/// Measurements as a file holds them: named channels along one axis.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/core/warning.hpp"

namespace greyfit {

/// Where on a structure a sensor or a force is, as a Universal File numbers it.
struct TestPoint {
  int node = 0;  ///< 0 if the file gives none.
  /// 1, 2 or 3 along X, Y or Z, and 4, 5 or 6 about them; negative against the axis; 0 for none.
  int direction = 0;

  bool operator==(const TestPoint&) const = default;
};

/// One measured quantity.
struct Channel {
  std::string name{};                 ///< As in the file, without a unit in brackets.
  std::string unit{};                 ///< As in the file; empty if it gives none.
  Eigen::VectorXd values{};           ///< One for each row; NaN where a cell is empty.
  Eigen::VectorXd imaginary{};        ///< The imaginary parts; empty for a real channel.
  std::vector<std::string> labels{};  ///< A text column's distinct texts; `values` index them.
  int position = 0;  ///< Its column in the file, from 1; 0 for an axis that was computed.
  ResponseKind kind = ResponseKind::other;  ///< Where the file states what a ratio is.
  /// What the file says that the values are, where they are derived from signals and are no
  /// response: `auto spectrum`, `cross spectrum`, `power spectral density`, `coherence`, ...
  std::string function{};
  /// A second name that finds the column: a Universal File's nodes and directions, such as
  /// `1+Z/22-X`, or a Simulink signal's label.
  std::string alias{};
  TestPoint point{};      ///< Where it was measured. The values are along the signed direction.
  TestPoint reference{};  ///< Where the denominator of a ratio was measured.
  /// Where the file states that a ratio is force over motion, the kind that its reciprocal is.
  ResponseKind reciprocal_kind = ResponseKind::other;
};

/// Rows from `row` on (counted from 0) stand on consecutive lines from `line` (counted from 1).
struct LineRun {
  Index row = 0;   ///< The first row of the run.
  Index line = 0;  ///< Its line in the file.
};

/// Channels of equal length, sampled together.
struct Record {
  std::string name{};               ///< Where it came from, for messages.
  std::optional<Channel> axis{};    ///< Time in s or frequency in Hz, counted from `origin`.
  double origin = 0;                ///< Taken off a clock time so that the axis keeps its digits.
  std::vector<Channel> channels{};  ///< The quantities along the axis.
  std::vector<Warning> warnings{};  ///< What the reader had to assume or pass over.
  std::vector<LineRun> lines{};     ///< Where the rows stand in a text file, for messages.
  std::map<std::string, double> constants{};  ///< Single numbers saved beside the channels.
  /// The unit that the file's times had before they became seconds: `s`, `ms`, `min`, `h`, ...
  /// Empty where nothing states one, and seconds were assumed.
  std::string time_unit = "s";

  /// The number of samples in each channel.
  [[nodiscard]] Index rows() const {
    if (axis) {
      return axis->values.size();
    }
    return channels.empty() ? 0 : channels.front().values.size();
  }

  /// Whether there is an axis, and it is time.
  [[nodiscard]] bool runs_along_time() const { return axis && axis->unit == "s"; }

  /// The line of the file that holds a row, or 0 if that is not known.
  [[nodiscard]] Index line_of(Index row) const {
    const auto after = std::ranges::upper_bound(lines, row, {}, &LineRun::row);
    return after == lines.begin() ? 0 : std::prev(after)->line + (row - std::prev(after)->row);
  }
};

}  // namespace greyfit
