/// @file
/// The exceptions that greyfit throws. Each message names the offender and,
/// where there is one, the remedy. Not converging is a Status, never an error.
#pragma once

#include <concepts>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>

#include "greyfit/core/types.hpp"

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

/// Refers to anything printable, so that each message does not compile a stream of its own.
class MessagePart {
 public:
  explicit MessagePart(const char* text)
      : value_(text), print_([](std::ostream& stream, const void* value) {
          stream << static_cast<const char*>(value);
        }) {}

  template <Printable T>
  explicit MessagePart(const T& part)
      : value_(&part), print_([](std::ostream& stream, const void* value) {
          stream << *static_cast<const T*>(value);
        }) {}

  void print(std::ostream& stream) const { print_(stream, value_); }

 private:
  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

[[nodiscard]] std::string join_parts(std::initializer_list<MessagePart> parts);

/// Joins the parts as a stream prints them, whatever the global locale.
template <Printable... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  return join_parts({MessagePart(parts)...});
}

/// A number for a message, to a few significant digits.
[[nodiscard]] std::string rounded(double value, int digits);

/// Throws. Kept out of line so that a check costs a hot loop one branch.
template <std::derived_from<Error> Exception = InvalidArgument, Printable... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(const Parts&... parts) {
  throw Exception(join_parts({MessagePart(parts)...}));
}

template <std::derived_from<Error> Exception = InvalidArgument, Printable... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail<Exception>(parts...);
  }
}

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/error-inl.hpp"
#endif
