/// @file
/// Turns a uniform number into a value of a parameter that follows its prior, within its bounds.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/detail/numeric/normal_distribution.hpp"

namespace greyfit::detail {

class PriorQuantile {
 public:
  explicit PriorQuantile(Parameter parameter) : parameter_(std::move(parameter)) {
    const Prior::Kind kind = parameter_.prior.kind();
    if (kind == Prior::Kind::uniform || kind == Prior::Kind::custom) {
      require(std::isfinite(parameter_.upper - parameter_.lower), "parameter '", parameter_.name,
              "' has no range to draw from; give it both bounds or a normal or log-normal prior, "
              "or fix it");
    }
    require(kind != Prior::Kind::log_normal || parameter_.upper > 0, "parameter '", parameter_.name,
            "' has a log-normal prior, but its bounds allow no positive value");
    if (kind == Prior::Kind::custom) {
      tabulate();
    }
  }

  /// @param probability In (0, 1).
  GREYFIT_LAZY [[nodiscard]] double operator()(double probability) const {
    return std::clamp(unclamped(probability), parameter_.lower, parameter_.upper);
  }

 private:
  static constexpr Index cells = 1 << 14;

  GREYFIT_LAZY [[nodiscard]] double unclamped(double probability) const {
    const Prior& prior = parameter_.prior;
    const double lower = parameter_.lower;
    const double upper = parameter_.upper;
    const auto normal = [&](double least, double most) {
      const Interval scores{(least - prior.location()) / prior.scale(),
                            (most - prior.location()) / prior.scale()};
      return prior.location() + prior.scale() * truncated_normal_score(probability, scores);
    };
    switch (prior.kind()) {
      case Prior::Kind::normal:
        return normal(lower, upper);
      case Prior::Kind::log_normal:
        return std::exp(normal(std::log(std::max(lower, 0.0)), std::log(upper)));
      case Prior::Kind::custom: {
        const double mass = probability * cumulative_.back();
        const auto above = std::upper_bound(cumulative_.begin(), cumulative_.end() - 1, mass);
        const double within = (mass - above[-1]) / (above[0] - above[-1]);
        const auto cell = static_cast<double>(above - cumulative_.begin() - 1);
        return std::lerp(lower, upper, (cell + within) / cells);
      }
      case Prior::Kind::uniform:
        break;
    }
    return std::lerp(lower, upper, probability);
  }

  /// Treats a custom density as constant within each of many cells.
  void tabulate() {
    std::vector<double> heights(cells);
    for (Index cell = 0; cell < cells; ++cell) {
      const double share = (static_cast<double>(cell) + 0.5) / cells;
      heights[cell] =
          parameter_.prior.log_density(std::lerp(parameter_.lower, parameter_.upper, share));
    }
    const double peak = *std::ranges::max_element(heights);
    cumulative_ = {0};
    for (const double height : heights) {
      cumulative_.push_back(cumulative_.back() + std::exp(height - peak));
    }
    require(std::isfinite(cumulative_.back()), "the prior of '", parameter_.name,
            "' is zero throughout its bounds, or not a number somewhere");
    require(cumulative_.back() >= 10, "the prior of '", parameter_.name,
            "' is too narrow for its bounds to be drawn from; move them closer");
  }

  Parameter parameter_;
  std::vector<double> cumulative_;
};

}  // namespace greyfit::detail
