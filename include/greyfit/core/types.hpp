/// @file
/// The scalar concept and the array types used throughout.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <span>

/// GREYFIT_INLINE marks a body that does not depend on the user's types. It is inline in the
/// header-only form, and compiled once where `greyfit::compiled` defines GREYFIT_COMPILED.
///
/// GREYFIT_LAZY marks a function that computes with Eigen, or calls one that does. A plain function
/// would instantiate all that it names in every file that includes it, used or not. Header-only it
/// is therefore a template with no arguments, which costs that only where it is called.
#ifdef GREYFIT_COMPILED
#define GREYFIT_INLINE
#define GREYFIT_LAZY
#else
#define GREYFIT_INLINE inline
#define GREYFIT_LAZY template <int...>
#endif

namespace greyfit {

/// The signed type of every size and position.
using Index = Eigen::Index;

/// A real scalar: `float`, `double`, `long double` or a Dual.
template <typename T>
concept Number = !std::integral<T> && std::constructible_from<T, double> && requires(T a, T b) {
  { a + b } -> std::convertible_to<T>;
  { a* b } -> std::convertible_to<T>;
  { a / b } -> std::convertible_to<T>;
  { -a } -> std::convertible_to<T>;
  { a < b } -> std::convertible_to<bool>;
};

/// A column of run-time length.
template <std::copyable Scalar>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

/// A matrix of run-time size.
template <std::copyable Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

/// An open bound, or an error bar that the data do not limit.
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A missing sample, or a figure that does not apply.
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// A closed range of one quantity.
struct Interval {
  double lower = -infinity;  ///< The least value.
  double upper = infinity;   ///< The greatest value.

  /// Whether lower <= value <= upper.
  [[nodiscard]] bool contains(double value) const { return lower <= value && value <= upper; }
};

namespace detail {

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

#ifdef GREYFIT_COMPILED
/// Flags such as -march and -fsanitize change how Eigen allocates, and a matrix must be freed as it
/// was allocated. greyfit::compiled defines this for its own flags, so a mismatch fails to link.
template <int Alignment, bool PlainMalloc>
bool compile_greyfit_with_the_same_flags();

template <>
bool compile_greyfit_with_the_same_flags<EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED>();

inline const bool flags_agree =
    compile_greyfit_with_the_same_flags<EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED>();
#endif

[[nodiscard]] inline std::span<const double> as_span(const Eigen::VectorXd& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::Map<const Eigen::VectorXd> as_vector(
    std::span<const double> values) {
  return {values.data(), static_cast<Index>(values.size())};
}

[[nodiscard]] inline bool all_finite(const double* values, Index size) {
  return std::all_of(values, values + size, [](double value) { return std::isfinite(value); });
}

}  // namespace detail
}  // namespace greyfit

// An older Boost uses std::unary_function unless it is told that libc++ has dropped that.
#if defined(_LIBCPP_VERSION) && !defined(BOOST_NO_CXX98_FUNCTION_BASE)
#define BOOST_NO_CXX98_FUNCTION_BASE
#endif
