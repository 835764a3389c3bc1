/// @file
/// The bodies of core/error.hpp.
#pragma once

#include <iomanip>
#include <locale>
#include <sstream>
#include <string>

#include "greyfit/core/error.hpp"

namespace greyfit::detail {

GREYFIT_INLINE std::string join_parts(std::initializer_list<MessagePart> parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(10);
  for (const MessagePart& part : parts) {
    part.print(stream);
  }
  return stream.str();
}

GREYFIT_INLINE std::string rounded(double value, int digits) {
  return concat(std::setprecision(digits), value);
}

}  // namespace greyfit::detail
