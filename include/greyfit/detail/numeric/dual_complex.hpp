/// @file
/// What Complex is for a dual number: the members of `std::complex` that models use.
#pragma once

#include <complex>

#include "greyfit/core/types.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit::detail {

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
  friend DualComplex sqrt(const DualComplex& z) {
    if (z.real_ == Scalar(0.0) && z.imag_ == Scalar(0.0)) {
      return {sqrt(z.real_), sqrt(z.imag_)};  // The logarithm has no value here.
    }
    return exp(0.5 * log(z));
  }

 private:
  Scalar real_{};
  Scalar imag_{};
};

}  // namespace greyfit::detail
