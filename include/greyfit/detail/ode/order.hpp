/// @file
/// The Runge-Kutta methods that lanes offer.
#pragma once

#include <cstdint>

namespace greyfit::detail {

enum class Order : std::uint8_t { fourth, fifth, eighth };

/// The rates that one step takes.
[[nodiscard]] constexpr double stages_of(Order order) {
  return order == Order::fourth ? 4 : order == Order::fifth ? 6 : 12;
}

}  // namespace greyfit::detail
