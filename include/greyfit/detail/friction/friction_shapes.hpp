/// @file
/// Starts and bounds for a friction law's shapes, from which variable projection descends.
///
/// The cost has local minima in the shapes: a wide Stribeck dip of the wrong sign, for one, mimics
/// drag. So they are first tried at values that span what a motion can show, and a descent starts
/// in each promising valley.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_equations.hpp"
#include "greyfit/estimate/variable_projection.hpp"

namespace greyfit::detail::driving {

/// Whether a fit looks for the shapes' valley, or is already in it.
enum class Start : std::uint8_t { unknown, given };

class ShapeFit {
 public:
  GREYFIT_LAZY ShapeFit(Objective objective, const DriveEquations& equations,
                        const DriveMotion& motion, const LeastSquares& options)
      : objective_(std::move(objective)), equations_(equations), fit_{.fit = options} {
    constexpr double longest_presliding = 0.03;  // Of the motion's spread.
    for (Index k = 0; k < equations.size(); ++k) {
      if (!equations.is_shape(k)) {
        fit_.linear.push_back(objective_.parameters()[k].name);
      }
    }
    velocity_ = confined(velocity_shape, rms_of(motion.velocity), 1.7, 9);
    distance_ = confined(distance_shape, longest_presliding * spread_of(motion.position), 3, 7);
  }

  GREYFIT_LAZY [[nodiscard]] Estimate run(Start start) {
    constexpr double wide_dip = 0.3;  // Of the rms speed; so wide a dip may be drag in disguise.
    if (start == Start::given) {
      return fit_.estimate(objective_);
    }
    start_at(velocity_, typical * velocity_.largest);
    if (distance_.free()) {
      start_at(distance_, valleys(distance_).front());
    }
    if (!velocity_.free()) {
      return fit_.estimate(objective_);
    }
    Estimate best;
    const auto descend_from = [&](double value) {
      start_at(velocity_, value);
      if (best.status != Status::cancelled) {
        Estimate next = fit_.estimate(objective_);
        if (!(best.rmse <= next.rmse) || next.status == Status::cancelled) {
          best = std::move(next);
        }
      }
    };
    std::ranges::for_each(valleys(velocity_), descend_from);
    if (best[velocity_.name].value > wide_dip * velocity_.largest) {
      descend_from(typical * velocity_.largest);  // A rough distance can hide the true dip.
    }
    return best;
  }

 private:
  /// A shape is tried at `count` values that fall from `largest` by `ratio`.
  struct Ladder {
    std::string name{};  ///< Empty if the shape is absent or fixed.
    double largest = 0;
    double ratio = 0;
    int count = 0;

    [[nodiscard]] bool free() const { return !name.empty(); }
  };

  static constexpr double typical = 0.1;  ///< Of a ladder's largest value.

  /// Bounds a shape that the user has not, to where it still has an effect.
  GREYFIT_LAZY [[nodiscard]] Ladder confined(Index shape, double largest, double ratio, int count) {
    constexpr Interval reach{1e-4, 3};  // Times `largest`.
    if (shape >= equations_.shapes) {
      return {};
    }
    const Parameter& given = objective_.parameters()[equations_.first_shape() + shape];
    if (given.fixed) {
      return {};
    }
    if (given.lower < reach.lower * largest && given.upper == infinity) {
      objective_.bound(given.name, {reach.lower * largest, reach.upper * largest});
    }
    return {given.name, largest, ratio, count};
  }

  GREYFIT_LAZY void start_at(const Ladder& ladder, double value) {
    if (ladder.free()) {
      Parameter& shape = objective_.parameter(ladder.name);
      shape.value = std::clamp(value, shape.lower, shape.upper);
    }
  }

  /// The best value on a ladder, and the next best local minimum if it is a rival. The other shapes
  /// are held.
  GREYFIT_LAZY [[nodiscard]] std::vector<double> valleys(const Ladder& ladder) {
    constexpr double rival = 2;  // Times the best rmse; descents can reorder those within it.
    Objective trial = objective_;
    trial.set_noise(1.0);
    for (Index k = equations_.first_shape(); k < equations_.first_offset(); ++k) {
      trial.fix(objective_.parameters()[k].name, objective_.parameters()[k].value);
    }
    const Parameter& shape = objective_.parameter(ladder.name);
    const VariableProjection solve{fit_.linear, {.tolerance = 1, .check_residuals = false}};
    std::vector<std::pair<double, double>> tried;  // The rmse, and the value.
    for (int k = 0; k < ladder.count; ++k) {
      const double value =
          std::clamp(ladder.largest / std::pow(ladder.ratio, k), shape.lower, shape.upper);
      trial.fix(ladder.name, value);
      tried.emplace_back(solve.estimate(trial).rmse, value);
    }
    std::vector<std::pair<double, double>> minima;
    for (int k = 0; k < ladder.count; ++k) {
      if ((k == 0 || tried[k] < tried[k - 1]) &&
          (k == ladder.count - 1 || tried[k] <= tried[k + 1])) {
        minima.push_back(tried[k]);
      }
    }
    std::ranges::sort(minima);
    if (minima.size() > 1 && minima[1].first < rival * minima[0].first) {
      return {minima[0].second, minima[1].second};
    }
    return {minima.at(0).second};
  }

  Objective objective_;
  DriveEquations equations_;
  VariableProjection fit_;
  Ladder velocity_;
  Ladder distance_;
};

}  // namespace greyfit::detail::driving
