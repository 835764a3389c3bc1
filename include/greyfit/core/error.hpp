/// @file
/// The exceptions that greyfit throws. Each message names the offender and,
/// where there is one, the remedy. Not converging is a Status, never an error.
#pragma once

#include <concepts>
#include <iomanip>
#include <locale>
#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace greyfit {

/// The base of every greyfit exception.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument, an option or the data cannot be used.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written. The message gives file, line and cause.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A model has no answer at these parameters: a simulation diverged, a beam
/// buckled, a pose is singular. Fits and chains reject such a point and go on,
/// so throw this from your own model too.
class EvaluationError : public Error {
 public:
  using Error::Error;
};

namespace detail {

template <typename T>
concept Printable = requires(std::ostream& stream, const T& value) { stream << value; };

/// Joins the parts as a stream prints them, whatever the global locale.
template <Printable... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(10);
  (stream << ... << parts);
  return stream.str();
}

/// A number for a message, to a few significant digits.
[[nodiscard]] inline std::string rounded(double value, int digits) {
  return concat(std::setprecision(digits), value);
}

/// Throws. Kept out of line so that a check costs a hot loop one branch.
template <std::derived_from<Error> Exception = InvalidArgument, Printable... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(const Parts&... parts) {
  throw Exception(concat(parts...));
}

template <std::derived_from<Error> Exception = InvalidArgument, Printable... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail<Exception>(parts...);
  }
}

}  // namespace detail
}  // namespace greyfit
