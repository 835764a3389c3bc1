/// @file
/// Measurements as a file holds them: named channels along one axis.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/core/warning.hpp"

namespace greyfit {

/// One measured quantity.
struct Channel {
  std::string name{};           ///< As in the file, without the unit.
  std::string unit{};           ///< As in the file; empty if it gives none.
  Eigen::VectorXd values{};     ///< One for each row; NaN where a cell is empty.
  Eigen::VectorXd imaginary{};  ///< The imaginary parts; empty for a real channel.
};

/// Channels of equal length, sampled together.
struct Record {
  std::string name{};               ///< Where it came from, for messages.
  std::optional<Channel> axis{};    ///< Time in s or frequency in Hz, counted from `origin`.
  double origin = 0;                ///< Taken off a clock time so that the axis keeps its digits.
  std::vector<Channel> channels{};  ///< The quantities along the axis.
  std::vector<Warning> warnings{};  ///< What the reader had to assume or pass over.

  /// The number of samples in each channel.
  [[nodiscard]] Index rows() const {
    if (axis) {
      return axis->values.size();
    }
    return channels.empty() ? 0 : channels.front().values.size();
  }
};

}  // namespace greyfit
