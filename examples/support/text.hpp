// Messages from parts.
#pragma once

#include <concepts>
#include <ostream>
#include <sstream>
#include <string>

#include "greyfit/core/error.hpp"

namespace support {

template <typename T>
concept Streamable = requires(std::ostream& stream, const T& part) { stream << part; };

// The parts one after another, numbers with up to 10 digits.
[[nodiscard]] std::string concat(const Streamable auto&... parts) {
  std::ostringstream text;
  text.precision(10);
  (text << ... << parts);
  return text.str();
}

// Throws, with the parts as the message, unless the condition holds.
template <std::derived_from<std::exception> Exception = greyfit::InvalidArgument>
void require(bool condition, const Streamable auto&... parts) {
  if (!condition) {
    throw Exception(concat(parts...));
  }
}

}  // namespace support
