/// @file
/// From values to places along an axis, and where its ticks go.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/report/format.hpp"
#include "greyfit/report/plot.hpp"

namespace greyfit::detail {

struct PlotTick {
  double place = 0;  ///< From 0 to 1 along the axis.
  std::string text{};
};

class PlotScale {
 public:
  explicit PlotScale(const PlotAxis& axis) : log_(axis.log), step_(axis.step), given_(axis.range) {
    require(given_.lower < given_.upper && (!log_ || given_.upper > 0), "the axis '", axis.label,
            "' cannot show the range from ", given_.lower, " to ", given_.upper);
  }

  /// Widens the range to hold a value.
  void cover(double value) {
    if (const double at = transformed(value); std::isfinite(at) && given_.contains(value)) {
      lower_ = std::min(lower_, at);
      upper_ = std::max(upper_, at);
    }
  }

  GREYFIT_LAZY void cover(const Eigen::VectorXd& values) {
    for (const double value : values) {
      cover(value);
    }
  }

  /// Settles the range, with a share of it added at each end that follows the data. With
  /// `from_zero`, an end at zero stays there, for bars to stand on.
  void finish(double padding, bool from_zero = false) {
    cover(given_.lower);
    cover(given_.upper);
    if (lower_ > upper_) {
      lower_ = 0;
      upper_ = 1;
    }
    const double size = std::max(std::abs(lower_), std::abs(upper_));
    const bool flat = upper_ - lower_ <= std::max(1e-13 * size, 1e-300);
    const double margin = !flat                   ? padding * (upper_ - lower_)
                          : log_ || size < 1e-290 ? 1
                                                  : size / 10;
    const auto held = [&](double given, double end) {
      return std::isfinite(transformed(given)) || (from_zero && !log_ && !flat && end == 0);
    };
    const bool both = held(given_.lower, lower_) && held(given_.upper, upper_);
    lower_ -= held(given_.lower, lower_) && !(flat && both) ? 0 : margin;
    upper_ += held(given_.upper, upper_) ? 0 : margin;
  }

  /// 0 at the lower end and 1 at the upper; not finite if the value has no place.
  [[nodiscard]] double place(double value) const {
    return (transformed(value) - lower_) / (upper_ - lower_);
  }

  /// Round values, at most about `count` of them.
  [[nodiscard]] std::vector<PlotTick> ticks(double count) const {
    std::vector<PlotTick> found;
    if (const double steps = (upper_ - lower_) / step_; !log_ && steps >= 2 && steps <= 2 * count) {
      for (int i = 0; i <= steps; ++i) {
        const double value = (std::ceil(lower_ / step_) + i) * step_;
        add(found, value, format_number(value, 10));
      }
      return found;
    }
    if (!log_) {
      return even_ticks(lower_, upper_, count);
    }
    const double decades = upper_ - lower_;
    if (decades < 1) {
      return even_ticks(std::pow(10.0, lower_), std::pow(10.0, upper_), count);
    }
    const auto stride = static_cast<int>(std::ceil(decades / count));
    for (auto power = static_cast<int>(std::floor(lower_)); power <= upper_; ++power) {
      for (const double digit : {1.0, 2.0, 5.0}) {
        if (digit == 1 ? power % stride == 0 : 3 * decades <= count + 1) {
          const double value = digit * std::pow(10.0, power);
          add(found, value, std::abs(power) > 3 ? concat(digit, "e", power) : format_number(value));
        }
      }
    }
    return found;
  }

 private:
  /// The very largest values have no place, so that the width of the range stays finite.
  [[nodiscard]] double transformed(double value) const {
    return log_ ? std::log10(value) : std::abs(value) < 1e307 ? value : missing;
  }

  void add(std::vector<PlotTick>& found, double value, const std::string& text) const {
    if (const double at = place(value); at > -1e-9 && at < 1 + 1e-9) {
      found.push_back({at, text});
    }
  }

  /// Multiples of 1, 2 or 5 times a power of ten.
  [[nodiscard]] std::vector<PlotTick> even_ticks(double lower, double upper, double count) const {
    const double rough = (upper - lower) / count;
    if (!std::isnormal(rough)) {
      return {};
    }
    const auto power = static_cast<int>(std::floor(std::log10(rough)));
    const double leading = shift_decimal(rough, power);
    const double digit = leading <= 1.2 ? 1 : leading <= 2.4 ? 2 : leading <= 6 ? 5 : 10;
    const double step = shift_decimal(digit, -power);
    const int last = digit == 10 ? power + 1 : power;
    const int size = decimal_exponent(std::max(std::abs(lower), std::abs(upper)), 3);
    const int exponent = size < -3 || (size > 4 && last > 0) ? size : 0;
    std::vector<PlotTick> found;
    for (int i = 0; i <= 2 * count + 2; ++i) {
      const double value = (std::floor(lower / step) + i) * step;
      add(found, value,
          value == 0 ? "0"
                     : with_decimals(shift_decimal(value, exponent), exponent - last) +
                           (exponent == 0 ? "" : "e" + std::to_string(exponent)));
    }
    return found;
  }

  bool log_;
  double step_;
  Interval given_;
  double lower_ = infinity;
  double upper_ = -infinity;
};

}  // namespace greyfit::detail
