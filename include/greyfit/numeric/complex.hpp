/// @file
/// Complex numbers over any scalar. `std::complex` is specified for the built-in
/// floating-point types only, so duals get a small class with the same members.
#pragma once

#include <complex>
#include <concepts>
#include <type_traits>

#include "greyfit/core/types.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit {

namespace detail {

template <Number Scalar>
class DualComplex {
 public:
  DualComplex() = default;
  DualComplex(const Scalar& real, const Scalar& imag = {}) : real_(real), imag_(imag) {}
  DualComplex(double real) : real_(real) {}
  DualComplex(std::complex<double> z) : real_(z.real()), imag_(z.imag()) {}

  [[nodiscard]] const Scalar& real() const { return real_; }
  [[nodiscard]] const Scalar& imag() const { return imag_; }

  friend DualComplex operator-(const DualComplex& z) { return {-z.real_, -z.imag_}; }
  friend DualComplex operator+(const DualComplex& z, const DualComplex& w) {
    return {z.real_ + w.real_, z.imag_ + w.imag_};
  }
  friend DualComplex operator-(const DualComplex& z, const DualComplex& w) { return z + -w; }
  friend DualComplex operator*(const DualComplex& z, const DualComplex& w) {
    return {z.real_ * w.real_ - z.imag_ * w.imag_, z.real_ * w.imag_ + z.imag_ * w.real_};
  }
  friend DualComplex operator/(const DualComplex& z, const DualComplex& w) {
    const Scalar inverse = 1.0 / norm(w);
    return z * DualComplex{w.real_ * inverse, -w.imag_ * inverse};
  }
  DualComplex& operator+=(const DualComplex& w) { return *this = *this + w; }
  DualComplex& operator-=(const DualComplex& w) { return *this = *this - w; }
  DualComplex& operator*=(const DualComplex& w) { return *this = *this * w; }
  DualComplex& operator/=(const DualComplex& w) { return *this = *this / w; }

  friend DualComplex conj(const DualComplex& z) { return {z.real_, -z.imag_}; }
  friend Scalar norm(const DualComplex& z) { return z.real_ * z.real_ + z.imag_ * z.imag_; }
  friend Scalar abs(const DualComplex& z) { return hypot(z.real_, z.imag_); }
  friend Scalar arg(const DualComplex& z) { return atan2(z.imag_, z.real_); }
  friend DualComplex log(const DualComplex& z) { return {log(abs(z)), arg(z)}; }
  friend DualComplex exp(const DualComplex& z) {
    const Scalar length = exp(z.real_);
    return {length * cos(z.imag_), length * sin(z.imag_)};
  }
  friend DualComplex sqrt(const DualComplex& z) { return exp(0.5 * log(z)); }

 private:
  Scalar real_{};
  Scalar imag_{};
};

}  // namespace detail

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
