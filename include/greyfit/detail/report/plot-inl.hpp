/// @file
/// The bodies of report/plot.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/report/plot.hpp"

namespace greyfit {

GREYFIT_INLINE Plot& Plot::line(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
                                PlotStyle style) {
  return add({Kind::line, std::move(style), xs, matching(xs, ys)});
}

GREYFIT_INLINE Plot& Plot::points(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
                                  PlotStyle style) {
  return add({Kind::points, std::move(style), xs, matching(xs, ys)});
}

GREYFIT_INLINE Plot& Plot::band(const Eigen::VectorXd& xs, const Eigen::VectorXd& lower,
                                const Eigen::VectorXd& upper, PlotStyle style) {
  return add({Kind::band, std::move(style), xs, {}, matching(xs, lower), matching(xs, upper)});
}

GREYFIT_INLINE Plot& Plot::error_bars(const Eigen::VectorXd& xs, const Eigen::VectorXd& ys,
                                      const Eigen::VectorXd& lower, const Eigen::VectorXd& upper,
                                      PlotStyle style) {
  return add({Kind::whiskers, std::move(style), xs, matching(xs, ys), matching(xs, lower),
              matching(xs, upper)});
}

GREYFIT_LAZY Plot& Plot::bars(const std::vector<std::string>& names, const Eigen::VectorXd& values,
                              PlotStyle style, const Eigen::VectorXd& lower,
                              const Eigen::VectorXd& upper) {
  const Eigen::VectorXd places = Eigen::VectorXd::Zero(std::ssize(names));
  detail::PlotSeries added{Kind::bars, std::move(style), places, matching(places, values)};
  if (lower.size() + upper.size() > 0) {
    added.lower = matching(places, lower);
    added.upper = matching(places, upper);
  }
  for (Index i = 0; i < places.size(); ++i) {
    const Index place = std::ranges::find(categories, names[i]) - categories.begin();
    if (place == std::ssize(categories)) {
      categories.push_back(names[i]);
    }
    added.x[i] = static_cast<double>(place);
  }
  return add(std::move(added));
}

GREYFIT_LAZY Plot& Plot::histogram(const Eigen::VectorXd& values, PlotStyle style) {
  std::vector<double> kept;
  for (const double value : values) {
    if (const double place = x.log ? std::log10(value) : value; std::isfinite(place)) {
      kept.push_back(place);
    }
  }
  if (kept.empty()) {
    return *this;
  }
  const auto [least, most] = std::ranges::minmax(kept);
  const auto count = static_cast<double>(kept.size());
  const auto bins = static_cast<Index>(std::clamp(2 * std::cbrt(count), 1.0, 60.0));  // Rice
  const double margin = most > least ? 0 : least == 0 ? 0.5 : 1e-3 * std::abs(least);
  const double step = (most - least + 2 * margin) / static_cast<double>(bins);
  Eigen::VectorXd edges = Eigen::VectorXd::LinSpaced(bins + 1, least - margin, most + margin);
  Eigen::VectorXd density = Eigen::VectorXd::Zero(bins);
  for (const double place : kept) {
    const double bin = std::fmin((place - least + margin) / step, static_cast<double>(bins - 1));
    density[static_cast<Index>(bin)] += 1 / (count * step);
  }
  for (double& edge : edges) {
    edge = x.log ? std::pow(10.0, edge) : edge;
  }
  return add({Kind::steps, std::move(style), edges, density});
}

GREYFIT_LAZY Plot& Plot::horizontal_line(double at, PlotStyle style) {
  return add({Kind::horizontal, std::move(style), {}, Eigen::VectorXd::Constant(1, at)});
}

GREYFIT_LAZY Plot& Plot::vertical_line(double at, PlotStyle style) {
  return add({Kind::vertical, std::move(style), Eigen::VectorXd::Constant(1, at)});
}

GREYFIT_INLINE Eigen::VectorXd Plot::matching(const Eigen::VectorXd& xs,
                                              const Eigen::VectorXd& ys) const {
  detail::require(xs.size() == ys.size(), "the plot '", title, "' was given ", ys.size(),
                  " values for ", xs.size(), " places");
  return ys;
}

GREYFIT_INLINE Plot& Plot::add(detail::PlotSeries added) {
  const auto uses = [&](int colour) {
    return std::ranges::count(series, colour, [](const auto& one) { return one.style.colour; });
  };
  if (int& colour = added.style.colour; colour < 0) {
    colour = 0;
    for (int other = 1; other < PlotStyle::grey; ++other) {
      colour = uses(other) < uses(colour) ? other : colour;
    }
  }
  series.push_back(std::move(added));
  return *this;
}

}  // namespace greyfit
