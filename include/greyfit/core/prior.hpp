/// @file
/// What is known about a parameter before the measurement.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// A prior density, cut off at its parameter's bounds. The default is uniform
/// between them.
///
///     {.name = "mass", .value = 2.0, .lower = 0.0, .prior = Prior::normal(2.0, 0.1)}
class Prior {
 public:
  /// The families of density.
  enum class Kind : std::uint8_t { uniform, normal, log_normal, custom };

  /// The uniform prior.
  Prior() = default;

  /// x ~ N(mean, sd^2), in the parameter's unit.
  /// @throws InvalidArgument unless both are finite and sd > 0.
  [[nodiscard]] static Prior normal(double mean, double sd) { return {Kind::normal, mean, sd}; }

  /// log x ~ N(log_mean, log_sd^2).
  /// @throws InvalidArgument unless both are finite and log_sd > 0.
  [[nodiscard]] static Prior log_normal(double log_mean, double log_sd) {
    return {Kind::log_normal, log_mean, log_sd};
  }

  /// Any density, given by its logarithm up to a constant.
  /// @throws InvalidArgument if the function is empty.
  [[nodiscard]] static Prior custom(std::function<double(double)> log_density) {
    detail::require(static_cast<bool>(log_density), "a custom prior needs a log density");
    Prior prior;
    prior.kind_ = Kind::custom;
    prior.custom_ = std::move(log_density);
    return prior;
  }

  /// The family.
  [[nodiscard]] Kind kind() const { return kind_; }

  /// The mean of x (normal) or of log x (log-normal).
  [[nodiscard]] double location() const { return location_; }

  /// The standard deviation of x (normal) or of log x (log-normal).
  [[nodiscard]] double scale() const { return scale_; }

  /// The log density up to a constant, without the bounds.
  [[nodiscard]] double log_density(double value) const {
    switch (kind_) {
      case Kind::normal:
        return log_bell(value);
      case Kind::log_normal:
        return value > 0 ? log_bell(std::log(value)) - std::log(value) : -infinity;
      case Kind::custom:
        return custom_(value);
      case Kind::uniform:
        break;
    }
    return 0;
  }

 private:
  Prior(Kind kind, double location, double scale)
      : kind_(kind), location_(location), scale_(scale) {
    detail::require(std::isfinite(location) && std::isfinite(scale) && scale > 0,
                    "a prior needs a finite mean and a positive sd, not ", location, " and ",
                    scale);
  }

  [[nodiscard]] double log_bell(double value) const {
    const double score = (value - location_) / scale_;
    return -0.5 * score * score;
  }

  Kind kind_ = Kind::uniform;
  double location_ = 0;
  double scale_ = infinity;
  std::function<double(double)> custom_;
};

}  // namespace greyfit
