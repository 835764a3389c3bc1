/// @file
/// The bodies of detail/signal/interpolant.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/signal/sampling.hpp"

namespace greyfit::detail {

/// The second derivatives at the knots of the not-a-knot cubic spline.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd spline_curvatures(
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
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd upsample(
    const Eigen::Ref<const Eigen::VectorXd>& values, Index factor) {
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

/// Whether a signal makes most of its way in steps with next to no change before and after them.
[[nodiscard]] inline bool is_staircase(const Eigen::Ref<const Eigen::VectorXd>& values) {
  constexpr double next_to_none = 0.1;  // Of the step: no curve that the samples resolve bends so.
  const Index last = values.size() - 1;
  const auto change = [&](Index i) {
    return i >= 0 && i < last ? std::abs(values[i + 1] - values[i]) : 0;
  };
  double in_steps = 0;
  double in_all = 0;
  for (Index i = 0; i < last; ++i) {
    const double square = change(i) * change(i);
    in_steps += std::max(change(i - 1), change(i + 1)) < next_to_none * change(i) ? square : 0;
    in_all += square;
  }
  return last > 1 && 2 * in_steps > in_all;
}

GREYFIT_LAZY Interpolant::Interpolant(const Eigen::VectorXd& time, const Eigen::MatrixXd& columns,
                                      Interpolation kind, const std::bitset<64>& held,
                                      const std::bitset<64>& smooth)
    : kinds_(columns.size() == 0 ? 0 : columns.cols(),
             time.size() < 2 ? Interpolation::hold : kind),
      curvatures_(kinds_.size()) {
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const auto column = columns.col(static_cast<Index>(k));
    if (kinds_[k] == Interpolation::automatic) {
      const bool known = k < held.size() && (held[k] || smooth[k]);
      kinds_[k] =
          (known ? held[k] : is_staircase(column)) ? Interpolation::hold : Interpolation::cubic;
    }
    if (kinds_[k] == Interpolation::cubic) {
      curvatures_[k] = spline_curvatures(time, column);
    } else if (kinds_[k] == Interpolation::sinc) {
      static_cast<void>(sample_interval(time));
      Eigen::VectorXd& fine = fine_.emplace_back(upsample(column, sinc_pieces));
      curvatures_[k] = spline_curvatures(
          Eigen::VectorXd::LinSpaced(fine.size(), 0, static_cast<double>(fine.size() - 1)), fine);
      for (Eigen::VectorXd* knots : {&fine, &curvatures_[k]}) {
        knots->conservativeResizeLike(Eigen::VectorXd::Zero(time.size() * sinc_pieces));
      }
    }
  }
}

}  // namespace greyfit::detail
