/// @file
/// Noise with a colour, which is the rival of all rivals: it explains any pattern a little.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/sine_cosine.hpp"

namespace greyfit::detail::challenge {

/// One for each series.
using Colours = std::vector<Autoregression>;

/// On what a rival may gain by chance, where the noise has a colour. This is estimated from what
/// the rival leaves, which flatters it: at a unit root, the limit of Dickey and Fuller is about
/// twice that of chi-squared.
inline constexpr double colour_allowance = 2;

/// An autoregression of a series. Its ends are tapered first, or a sharp resonance would leak into
/// all other frequencies, and be whitened too little.
GREYFIT_LAZY [[nodiscard]] inline Autoregression colour_of(const SeriesView& series) {
  Eigen::VectorXd tapered = series;
  const Index edge = series.size() / 10;
  for (Index i = 0; i < edge; ++i) {
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(edge);
    const double rise = (1 - sine_cosine(std::numbers::pi * share).cosine) / 2;
    tapered[i] *= rise;
    tapered[series.size() - 1 - i] *= rise;
  }
  Autoregression colour = fit_autoregression(tapered);
  const Eigen::VectorXd news = innovations(colour, series);
  colour.innovation_sd = news.norm() / std::sqrt(std::max(1.0, static_cast<double>(news.size())));
  return colour;
}

/// -2 log L of so many values, at the price of BIC.
[[nodiscard]] inline double colour_cost(const Autoregression& colour, Index values) {
  const auto count = static_cast<double>(values);
  return colour.innovation_sd > 0
             ? 2 * count * std::log(colour.innovation_sd) +
                   static_cast<double>(colour.coefficients.size()) * std::log(count)
             : 0;
}

}  // namespace greyfit::detail::challenge
