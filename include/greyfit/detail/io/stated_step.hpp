/// @file
/// The sample interval that scalars such as `dt` and `fs` state, and the rounded stamps that it
/// mends.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/preamble.hpp"

namespace greyfit::detail::reading {

/// A variable's own name, without the structs above it and its indices.
[[nodiscard]] inline std::string_view leaf_of(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  return name.substr(0, name.find_first_of("({"));
}

/// The positions in cell and struct arrays on the way to a variable: 2 and 1 for `run(2).y{1}`.
[[nodiscard]] inline std::vector<std::string_view> indices_of(std::string_view name) {
  std::vector<std::string_view> indices;
  for (std::size_t open = name.find_first_of("({"); open != std::string_view::npos;
       open = name.find_first_of("({", open + 1)) {
    const std::string_view index = name.substr(open + 1, name.find_first_of(")}", open) - open - 1);
    if (is_position(index)) {
      indices.push_back(index);
    }
  }
  return indices;
}

struct StatedStep {
  double seconds = 0;  ///< 0 if none is stated.
  std::string name{};  ///< Of the scalar.
};

class StatedSteps {
 public:
  GREYFIT_LAZY explicit StatedSteps(const std::map<std::string, double>& constants) {
    for (const auto& [name, value] : constants) {
      const std::string leaf = fold(leaf_of(name));
      StatedSampling sampling;
      sampling.note(leaf == "ts" ? "dt" : leaf, value, is_one_of(leaf, "dt|ts") ? "s" : "", 0);
      if (sampling.step > 0 && !name.starts_with("real(") && !name.starts_with("imag(")) {
        steps_.push_back({sampling.step, name});
      }
    }
  }

  /// What the scalars nearest to a variable state, if they agree.
  [[nodiscard]] StatedStep of(std::string_view variable) const {
    StatedStep found;
    std::pair<std::ptrdiff_t, std::ptrdiff_t> nearest{-1, -1};
    for (const StatedStep& step : steps_) {
      if (const auto near = nearness(variable, step.name); near > nearest) {
        nearest = near;
        found = step;
      } else if (near == nearest && !same(step.seconds, found.seconds)) {
        found = {};
      }
    }
    return found;
  }

  /// `dt` and `1 / fs` may differ by the rounding of a 32-bit number.
  [[nodiscard]] static bool same(double one, double other) {
    return std::abs(one - other) <= std::numeric_limits<float>::epsilon() * one;
  }

 private:
  /// How many indices two names share from the start, and then how many structs.
  static std::pair<std::ptrdiff_t, std::ptrdiff_t> nearness(std::string_view variable,
                                                            std::string_view scalar) {
    const auto own = indices_of(variable);
    const auto other = indices_of(scalar);
    const auto shared = std::ranges::mismatch(own, other);
    const auto path_end = std::ranges::mismatch(variable, scalar).in1;
    const std::ptrdiff_t structs = std::count(variable.begin(), path_end, '.');
    // A scalar beside the variable, or above it, comes before one inside another struct.
    const bool encloses = structs == std::ranges::count(scalar, '.') && shared.in2 == other.end();
    return {shared.in1 - own.begin(), 2 * structs + (encloses ? 1 : 0)};
  }

  std::vector<StatedStep> steps_;
};

/// Analysers keep time as 32-bit numbers, and often add up the steps in them, so that it is uneven
/// and drifts. Where every step is one interval but for that rounding, the axis is made even.
GREYFIT_LAZY inline void even_out_single_precision(Record& record) {
  constexpr double rounding = std::numeric_limits<float>::epsilon();
  const auto is_single = [](double value) {
    return std::abs(value) < std::numeric_limits<float>::max() &&
           static_cast<float>(value) == value;
  };
  const Index steps = record.rows() - 1;
  if (!record.runs_along_time() || steps < 2 || record.origin != 0 ||
      !std::all_of(record.axis->values.begin(), record.axis->values.end(), is_single)) {
    return;
  }
  Eigen::VectorXd& time = record.axis->values;
  const auto fits = [&](double step) {
    for (Index row = 0; row < steps; ++row) {
      const double size = std::max(std::abs(time[row]), std::abs(time[row + 1])) + step;
      if (std::abs(time[row + 1] - time[row] - step) > rounding * size) {
        return false;
      }
    }
    return step > 0;
  };
  const StatedStep stated = StatedSteps(record.constants).of(record.axis->name);
  Index sharpest = 0;  // The stamps nearest to 0 have the most digits.
  time.head(steps).cwiseAbs().minCoeff(&sharpest);
  const double mean = (time[steps] - time[0]) / static_cast<double>(steps);
  for (const double step : {stated.seconds, mean, time[sharpest + 1] - time[sharpest]}) {
    if (!fits(step)) {
      continue;
    }
    Eigen::VectorXd even = even_axis(steps + 1, time[0], step);
    if (const double moved = (even - time).cwiseAbs().maxCoeff(); moved > rounding * step) {
      time = std::move(even);
      record.warnings.push_back(
          {"rounded_time",
           concat(record.name, ": its 32-bit time stamps were moved by up to ", rounded(moved, 2),
                  " s, to an even ", rounded(1 / step, 7), " Hz",
                  step == stated.seconds ? concat(" as '", stated.name, "' says") : "")});
    }
    return;
  }
}

}  // namespace greyfit::detail::reading
