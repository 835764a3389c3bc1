/// @file
/// A frequency response function (FRF) that knows its kind and unit.
///
/// The sign convention is x(t) = Re(X exp(j w t)), so mobility = j w receptance,
/// accelerance = -w^2 receptance, and a damped receptance has Im H < 0.
#pragma once

#include <complex>
#include <numbers>
#include <string>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// What a frequency response divides by what.
enum class ResponseKind {
  receptance,   ///< Displacement over force.
  mobility,     ///< Velocity over force.
  accelerance,  ///< Acceleration over force.
  other,        ///< Any other ratio, or one that the source does not state.
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(ResponseKind kind) {
  switch (kind) {
    case ResponseKind::receptance:
      return "receptance";
    case ResponseKind::mobility:
      return "mobility";
    case ResponseKind::accelerance:
      return "accelerance";
    case ResponseKind::other:
      break;
  }
  return "other";
}

/// The factor 1, j w or -w^2 that turns a receptance into `kind`. Multiply a model by it rather
/// than dividing the data, and a line at 0 Hz needs no special care.
/// @throws InvalidArgument for ResponseKind::other.
[[nodiscard]] inline std::complex<double> factor_from_receptance(ResponseKind kind,
                                                                 double frequency_hz) {
  detail::require(kind != ResponseKind::other,
                  "the kind of the frequency response is not known; set it to receptance, "
                  "mobility or accelerance");
  const double rate = 2 * std::numbers::pi * frequency_hz;
  if (kind == ResponseKind::mobility) {
    return {0, rate};
  }
  return kind == ResponseKind::accelerance ? -rate * rate : 1;
}

/// One complex ratio at each frequency.
struct FrequencyResponse {
  Eigen::VectorXd frequency_hz{};           ///< Hz.
  Eigen::VectorXcd values{};                ///< In `unit`; NaN where a line is missing.
  ResponseKind kind = ResponseKind::other;  ///< Never guessed from the values.
  std::string unit{};                       ///< As the source gives it, such as `m/N` or `g/N`.
  std::string name{};                       ///< For messages and reports.

  /// The same data for a Problem: the axis is in Hz and there is one output.
  [[nodiscard]] ComplexExperiment experiment() const {
    return {.axis = frequency_hz, .outputs = values, .name = name};
  }
};

}  // namespace greyfit
