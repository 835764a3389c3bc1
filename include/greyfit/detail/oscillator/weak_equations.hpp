/// @file
/// The oscillator's equation in weak form, as a Model.
///
/// Multiplied by a smooth bump p(t) and integrated by parts, q'' = a(q, v, t) becomes
///
///     integral of p'' q  =  integral of p a(q, v, t),
///
/// so the measurement is never differentiated twice. The bump is (1 - x^2)^6, a period
/// and a half long, and each of its positions gives one equation. Where q comes from
/// integrating a velocity or an acceleration, the bump is differenced as many times, which
/// makes it blind to what drift is left.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "greyfit/detail/oscillator/motion.hpp"

namespace greyfit::detail {

/// The bump for one run, and its second derivative.
struct TestFunction {
  GREYFIT_LAZY TestFunction(const Motion& motion, Measured measured) {
    const Index points = motion.measured.size();
    const Index length =
        std::clamp<Index>(std::lround(1.5 * motion.period()), 12, std::max<Index>(12, points / 4));
    const double half_width = static_cast<double>(length) * motion.interval / 2;
    shape = curvature = Eigen::VectorXd::Zero(length + 2);
    for (Index i = 0; i <= length; ++i) {
      const double x = 2 * static_cast<double>(i) / static_cast<double>(length) - 1;
      const double square = (1 - x * x) * (1 - x * x);
      shape[i] = square * square * square;
      curvature[i] = 12 * square * square * (11 * x * x - 1) / (half_width * half_width);
    }
    // An offset, however large, must vanish exactly.
    curvature -= curvature.sum() / shape.sum() * shape;
    for (int order = 0; order < static_cast<int>(measured); ++order) {
      std::adjacent_difference(shape.data(), shape.data() + shape.size(), shape.data());
      std::adjacent_difference(curvature.data(), curvature.data() + shape.size(), curvature.data());
    }
    const double scale = 1 / shape.norm();
    shape *= scale;
    curvature *= scale;
    hop = std::max<Index>(1, length / 6);
    count = (points - shape.size() + 1) / hop;
  }

  /// Where position k begins. At even steps, a forcing far too fast would alias onto the
  /// true one and fit as well, so the steps are dithered by the golden ratio.
  [[nodiscard]] Index start(Index k) const {
    const double dither = std::fmod(std::numbers::phi * static_cast<double>(k), 1.0);
    return k * hop + static_cast<Index>(dither * static_cast<double>(hop));
  }

  Eigen::VectorXd shape;
  Eigen::VectorXd curvature;
  Index hop;
  Index count;
};

/// Has the parameters of the oscillator without its initial state. `output_offset` is what
/// to take off the reconstructed displacement, whatever was measured.
struct WeakEquations {
  Oscillator oscillator;
  std::shared_ptr<const std::vector<Motion>> motions;

  /// The left sides for each run. The input column says which run it is.
  GREYFIT_LAZY [[nodiscard]] std::vector<Experiment> left_sides() const {
    std::vector<Experiment> all;
    for (const Motion& motion : *motions) {
      const TestFunction bump(motion, oscillator.measured);
      Experiment sides{
          .axis = Eigen::VectorXd::LinSpaced(bump.count, 0, 1),
          .inputs = Eigen::VectorXd::Constant(bump.count, static_cast<double>(all.size())),
          .outputs = Eigen::VectorXd(bump.count)};
      for (Index k = 0; k < bump.count; ++k) {
        sides.outputs(k, 0) =
            bump.curvature.dot(motion.displacement.segment(bump.start(k), bump.shape.size()));
      }
      all.push_back(std::move(sides));
    }
    return all;
  }

  [[nodiscard]] std::vector<Parameter> parameters() const { return oscillator.parameters(); }

  template <Number Scalar>
  void predict(std::span<const Scalar> values, const Experiment& sides,
               Matrix<Scalar>& right) const {
    struct Point {
      double time;
      double elapsed;
      std::array<Scalar, 2> state;
      std::array<double, 1> input;
      std::span<const Scalar> parameters;
    };
    const Motion& motion = (*motions)[static_cast<std::size_t>(sides.inputs(0, 0))];
    const TestFunction bump(motion, oscillator.measured);
    const Scalar& offset = values[offset_position(oscillator.terms, oscillator.forcing)];
    std::vector<Scalar> accelerations;
    accelerations.reserve(motion.measured.size());
    for (Index i = 0; i < motion.measured.size(); ++i) {
      const double elapsed = motion.lead + static_cast<double>(i) * motion.interval;
      accelerations.push_back(
          oscillator.acceleration(Point{motion.origin + elapsed,
                                        elapsed,
                                        {motion.displacement[i] - offset, motion.velocity[i]},
                                        {motion.input[i]},
                                        values}));
    }
    for (Index k = 0; k < bump.count; ++k) {
      const Scalar* first = &accelerations[bump.start(k)];
      Scalar sum = 0;
      for (Index i = 0; i < bump.shape.size(); ++i) {
        sum += bump.shape[i] * first[i];
      }
      right(k, 0) = sum;
    }
  }
};

}  // namespace greyfit::detail
