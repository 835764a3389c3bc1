/// @file
/// Complex numbers over any scalar. `std::complex` is specified for the built-in
/// floating-point types only, so duals get a small class with the same members.
#pragma once

#include <complex>
#include <concepts>
#include <type_traits>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/dual_complex.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit {

/// `std::complex<Scalar>`, or its like for a Dual.
template <Number Scalar>
using Complex = std::conditional_t<std::floating_point<Scalar>, std::complex<Scalar>,
                                   detail::DualComplex<Scalar>>;

/// Returns real + j imag, for code that does not name its scalar:
///
///     return 1.0 / make_complex(k - m * omega * omega, c * omega);
template <Number Real, Number Imag>
[[nodiscard]] auto make_complex(const Real& real, const Imag& imag) {
  return Complex<decltype(real + imag)>(real, imag);
}

}  // namespace greyfit
