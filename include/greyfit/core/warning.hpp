/// @file
/// A doubt about a result that does not stop it from being returned.
#pragma once

#include <string>

namespace greyfit {

/// Something that the user should know before trusting a result.
struct Warning {
  std::string code{};     ///< A stable name for scripts, such as `at_bound`.
  std::string message{};  ///< The cause and the remedy, for people.

  bool operator==(const Warning&) const = default;
};

}  // namespace greyfit
