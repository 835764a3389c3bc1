/// @file
/// What a sampled signal did between its samples.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/signal/sampling.hpp"

namespace greyfit {

/// The choice matters: a smooth input that is taken as held arrives half a sample late.
enum class Interpolation : std::uint8_t {
  hold,    ///< Constant until the next sample, as from a digital controller.
  linear,  ///< Straight lines.
  cubic,   ///< A cubic spline with not-a-knot ends.
  sinc,    ///< Band-limited, to 1e-3 up to 0.8 of the Nyquist frequency. Needs even sampling.
};

namespace detail {

/// The second derivatives at the knots of the not-a-knot cubic spline.
[[nodiscard]] inline Eigen::VectorXd spline_curvatures(
    const Eigen::VectorXd& knots, const Eigen::Ref<const Eigen::VectorXd>& values) {
  const Index last = knots.size() - 1;
  const auto width = [&](Index i) { return knots[i + 1] - knots[i]; };
  const auto kink = [&](Index i) {
    return (values[i + 1] - values[i]) / width(i) - (values[i] - values[i - 1]) / width(i - 1);
  };
  if (last < 3) {
    return Eigen::VectorXd::Constant(last + 1, last == 2 ? 2 * kink(1) / (knots[2] - knots[0]) : 0);
  }
  // Each end lies on the line through its two neighbours, which leaves a tridiagonal system.
  const double first_ratio = width(0) / width(1);
  const double last_ratio = width(last - 1) / width(last - 2);
  Eigen::VectorXd curvatures = Eigen::VectorXd::Zero(last + 1);
  Eigen::VectorXd upper = Eigen::VectorXd::Zero(last);
  for (Index i = 1; i < last; ++i) {
    double below = width(i - 1);
    double above = width(i);
    double diagonal = 2 * (below + above);
    if (i == 1) {
      diagonal += below * (1 + first_ratio);
      above -= below * first_ratio;
    } else if (i == last - 1) {
      diagonal += above * (1 + last_ratio);
      below -= above * last_ratio;
    }
    diagonal -= below * upper[i - 1];
    upper[i] = i < last - 1 ? above / diagonal : 0;
    curvatures[i] = (6 * kink(i) - below * curvatures[i - 1]) / diagonal;
  }
  for (Index i = last - 2; i > 0; --i) {
    curvatures[i] -= upper[i] * curvatures[i + 1];
  }
  curvatures[0] = curvatures[1] + first_ratio * (curvatures[1] - curvatures[2]);
  curvatures[last] =
      curvatures[last - 1] + last_ratio * (curvatures[last - 1] - curvatures[last - 2]);
  return curvatures;
}

/// `factor` points for each interval, by a sinc under a Blackman window 64 samples long.
/// Beyond its ends the signal is continued by point reflection.
[[nodiscard]] inline Eigen::VectorXd upsample(const Eigen::Ref<const Eigen::VectorXd>& values,
                                              Index factor) {
  constexpr Index reach = 32;
  const Index last = values.size() - 1;
  Eigen::VectorXd padded(values.size() + 2 * reach);
  padded.segment(reach, values.size()) = values;
  for (Index k = 1; k <= reach; ++k) {
    padded[reach - k] = 2 * values[0] - values[std::min(k, last)];
    padded[reach + last + k] = 2 * values[last] - values[std::max<Index>(last - k, 0)];
  }
  Eigen::VectorXd fine(last * factor + 1);
  for (Index i = 0; i <= last; ++i) {
    fine[i * factor] = values[i];
  }
  Eigen::VectorXd kernel(2 * reach);
  for (Index phase = 1; phase < factor; ++phase) {
    for (Index k = 0; k < kernel.size(); ++k) {
      const double x =
          std::numbers::pi * (static_cast<double>(k - reach + 1) -
                              static_cast<double>(phase) / static_cast<double>(factor));
      kernel[k] =
          std::sin(x) / x * (0.42 + 0.5 * std::cos(x / reach) + 0.08 * std::cos(2 * x / reach));
    }
    kernel /= kernel.sum();
    for (Index i = 0; i < last; ++i) {
      fine[i * factor + phase] = kernel.dot(padded.segment(i + 1, kernel.size()));
    }
  }
  return fine;
}

/// Coefficients of 1, s, s^2 and s^3, where s runs from 0 to 1 across a piece.
using Cubic = std::array<double, 4>;

[[nodiscard]] inline double evaluate_cubic(const Cubic& cubic, double s) {
  return (cubic[0] + cubic[1] * s) + s * s * (cubic[2] + cubic[3] * s);
}

/// Gives each interval of sampled columns as one or more cubic pieces of equal width.
/// It keeps only what the samples themselves do not hold.
class Interpolant {
 public:
  Interpolant(const Eigen::VectorXd& time, const Eigen::MatrixXd& columns, Interpolation kind)
      : kind_(columns.size() == 0 || time.size() < 2 ? Interpolation::hold : kind) {
    if (kind_ == Interpolation::sinc) {
      static_cast<void>(sample_interval(time));
      const Index count = (time.size() - 1) * pieces() + 1;
      const Eigen::VectorXd knots =
          Eigen::VectorXd::LinSpaced(count, 0, static_cast<double>(count - 1));
      for (Index column = 0; column < columns.cols(); ++column) {
        fine_.push_back(upsample(columns.col(column), pieces()));
        curvatures_.push_back(spline_curvatures(knots, fine_.back()));
      }
    }
    for (Index column = 0; kind_ == Interpolation::cubic && column < columns.cols(); ++column) {
      curvatures_.push_back(spline_curvatures(time, columns.col(column)));
    }
  }

  [[nodiscard]] Index pieces() const { return kind_ == Interpolation::sinc ? 4 : 1; }

  /// Fills `cubics` with the pieces() of each column in turn, for the interval that starts
  /// at `sample`. `time` and `columns` are those that the constructor saw.
  void load(const Eigen::VectorXd& time, const Eigen::MatrixXd& columns, Index sample,
            std::span<Cubic> cubics) const {
    const Index next = std::min(sample + 1, time.size() - 1);
    for (Index column = 0; column < std::ssize(cubics) / pieces(); ++column) {
      const double start = columns(sample, column);
      if (kind_ == Interpolation::sinc) {
        for (Index piece = 0; piece < pieces(); ++piece) {
          const Index at = sample * pieces() + piece;
          cubics[column * pieces() + piece] =
              spline_piece(fine_[column][at], fine_[column][at + 1], curvatures_[column], at, 1);
        }
      } else if (kind_ == Interpolation::cubic) {
        cubics[column] = spline_piece(start, columns(next, column), curvatures_[column], sample,
                                      time[next] - time[sample]);
      } else {
        cubics[column] = {start, kind_ == Interpolation::hold ? 0 : columns(next, column) - start};
      }
    }
  }

 private:
  static Cubic spline_piece(double start, double end, const Eigen::VectorXd& curvatures, Index at,
                            double width) {
    const double left = curvatures[at] * width * width * (1.0 / 6);
    const double right = curvatures[at + 1] * width * width * (1.0 / 6);
    return {start, end - start - 2 * left - right, 3 * left, right - left};
  }

  Interpolation kind_;
  std::vector<Eigen::VectorXd> fine_;
  std::vector<Eigen::VectorXd> curvatures_;
};

}  // namespace detail
}  // namespace greyfit
