/// @file
/// The bodies of estimate/curve.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/estimate/curve.hpp"

namespace greyfit {

GREYFIT_INLINE std::vector<Parameter> Curve::parameters() const {
  const bool compound = argument_unit.find_first_of("/ *") != std::string::npos;
  const std::string per =
      unit.empty() || argument_unit.empty()
          ? ""
          : unit + (compound ? "/(" + argument_unit + ")" : "/" + argument_unit);
  std::vector<Parameter> all{{.name = name + ".at_0", .unit = unit},
                             {.name = name + ".slope_at_0", .unit = per, .value = slope}};
  for (Index k = 1; k <= bends; ++k) {
    all.push_back({.name = detail::concat(name, ".bend", k), .unit = per, .fixed = true});
  }
  for (Index k = 1; k <= knots; ++k) {
    all.push_back({.name = detail::concat(name, ".knot", k),
                   .unit = argument_unit,
                   .value = static_cast<double>(2 * k - knots - 1) / (bends - 1),
                   .fixed = true});
  }
  return all;
}

GREYFIT_LAZY Interval Curve::range(const Estimate& estimate) const {
  return {estimate[name + ".knot2"].value,
          estimate[detail::concat(name, ".knot", knots - 1)].value};
}

GREYFIT_LAZY CurvePoint Curve::at(const Estimate& estimate, double x) const {
  const Index start = estimate.index_of(name + ".at_0");
  detail::require(estimate.index_of(detail::concat(name, ".knot", knots)) == start + size - 1,
                  "the estimate does not hold the parameters of '", name, "' in their order");
  const Eigen::VectorXd fitted = estimate.values().segment(start, size);
  std::vector<double> values(fitted.begin(), fitted.end());
  const Curve alone{};
  CurvePoint point{x, alone(values, x), missing};
  if (estimate.covariance.rows() < start + size) {
    return point;
  }
  // The curve is linear in its coefficients.
  std::vector<double> slopes(coefficients);
  std::fill_n(values.begin(), coefficients, 0.0);
  for (Index k = 0; k < coefficients; ++k) {
    values[k] = 1;
    slopes[k] = alone(values, x);
    values[k] = 0;
  }
  double variance = 0;
  for (Index i = 0; i < coefficients; ++i) {
    for (Index j = 0; j < coefficients; ++j) {
      variance += slopes[i] * slopes[j] * estimate.covariance(start + i, start + j);
    }
  }
  point.sd = std::isfinite(variance) ? std::sqrt(std::max(variance, 0.0)) : infinity;
  return point;
}

GREYFIT_LAZY std::vector<CurvePoint> Curve::table(const Estimate& estimate, Index points) const {
  detail::require(points >= 2, "a curve's table needs at least 2 points, not ", points);
  const auto [lower, upper] = range(estimate);
  std::vector<CurvePoint> rows(points);
  for (Index k = 0; k < points; ++k) {
    rows[k] = at(estimate,
                 std::lerp(lower, upper, static_cast<double>(k) / static_cast<double>(points - 1)));
  }
  return rows;
}

GREYFIT_INLINE std::vector<Parameter> with_curves(std::vector<Parameter> own,
                                                  std::span<const Curve> curves) {
  for (const Curve& curve : curves) {
    detail::require(curve.first == std::ssize(own), "the parameters of the curve '", curve.name,
                    "' begin at ", own.size(), "; set its `first` to that");
    const std::vector<Parameter> more = curve.parameters();
    own.insert(own.end(), more.begin(), more.end());
  }
  return own;
}

}  // namespace greyfit
