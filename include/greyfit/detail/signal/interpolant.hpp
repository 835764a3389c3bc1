/// @file
/// Sampled signals as cubic pieces, for each kind of Interpolation.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/signal/interpolation.hpp"

namespace greyfit::detail {

/// Coefficients of 1, s, s^2 and s^3, where s runs from 0 to 1 across a piece.
using Cubic = std::array<double, 4>;

[[nodiscard]] inline double evaluate_cubic(const Cubic& cubic, double s) {
  return (cubic[0] + cubic[1] * s) + s * s * (cubic[2] + cubic[3] * s);
}

/// Gives each interval of sampled columns as one or more cubic pieces of equal width.
/// It keeps only what the samples themselves do not hold.
class Interpolant {
 public:
  /// With Interpolation::automatic, `held` and `smooth` name the columns that are known to be so.
  GREYFIT_LAZY Interpolant(const Eigen::VectorXd& time, const Eigen::MatrixXd& columns,
                           Interpolation kind, const std::bitset<64>& held = {},
                           const std::bitset<64>& smooth = {});

  [[nodiscard]] Index pieces() const { return fine_.empty() ? 1 : sinc_pieces; }

  /// Never `automatic`.
  [[nodiscard]] Interpolation kind(Index column) const { return kinds_[column]; }

  [[nodiscard]] bool holds_any() const {
    return std::ranges::find(kinds_, Interpolation::hold) != kinds_.end();
  }

  /// A column's values at the start of each piece, and its curvatures there, or null for none. They
  /// go on for all the pieces of the last sample.
  GREYFIT_LAZY [[nodiscard]] std::pair<const double*, const double*> knots(
      const Eigen::MatrixXd& columns, Index column) const {
    return {fine_.empty() ? columns.col(column).data() : fine_[column].data(),
            curvatures_[column].size() > 0 ? curvatures_[column].data() : nullptr};
  }

  /// Fills `cubics` with the pieces() of each column in turn, for the interval that starts
  /// at `sample`. `time` and `columns` are those that the constructor saw.
  void load(const Eigen::VectorXd& time, const Eigen::MatrixXd& columns, Index sample,
            std::span<Cubic> cubics) const {
    const Index next = std::min(sample + 1, time.size() - 1);
    for (Index column = 0; column < std::ssize(cubics) / pieces(); ++column) {
      const double start = columns(sample, column);
      if (kinds_[column] == Interpolation::sinc) {
        for (Index piece = 0; piece < pieces(); ++piece) {
          const Index at = sample * pieces() + piece;
          cubics[column * pieces() + piece] =
              spline_piece(fine_[column][at], fine_[column][at + 1], curvatures_[column], at, 1);
        }
      } else if (kinds_[column] == Interpolation::cubic) {
        cubics[column] = spline_piece(start, columns(next, column), curvatures_[column], sample,
                                      time[next] - time[sample]);
      } else {
        cubics[column] = {
            start, kinds_[column] == Interpolation::hold ? 0 : columns(next, column) - start};
      }
    }
  }

 private:
  static constexpr Index sinc_pieces = 4;

  static Cubic spline_piece(double start, double end, const Eigen::VectorXd& curvatures, Index at,
                            double width) {
    const double left = curvatures[at] * width * width * (1.0 / 6);
    const double right = curvatures[at + 1] * width * width * (1.0 / 6);
    return {start, end - start - 2 * left - right, 3 * left, right - left};
  }

  std::vector<Interpolation> kinds_;
  std::vector<Eigen::VectorXd> fine_;
  std::vector<Eigen::VectorXd> curvatures_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/interpolant-inl.hpp"
#endif
