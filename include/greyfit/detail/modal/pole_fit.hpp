/// @file
/// Two ways to move poles. Vector fitting (Gustavsen and Semlyen, 1999) gets near them from far
/// away, and damped Gauss-Newton steps then find those of greatest likelihood.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/dynamics/eigenvalues.hpp"
#include "greyfit/detail/modal/projection.hpp"

namespace greyfit::detail {

/// Where a pole may lie on the scaled axis. One that is farther out is no different from the
/// powers.
struct PoleLimits {
  Interval half_width{0, 2};
  Interval place{0, 4};

  [[nodiscard]] Pole clamp(Pole pole) const {
    return {-std::clamp(std::abs(pole.real()), half_width.lower, half_width.upper),
            std::clamp(std::abs(pole.imag()), place.lower, place.upper)};
  }
};

inline void sort_by_place(Poles& poles) {
  std::ranges::sort(poles, {}, [](Pole pole) { return pole.imag(); });
}

/// One step of vector fitting. It finds the 1 + (a sum over the poles) which, times each curve,
/// is again a sum over them, and returns its zeros. Unstable ones are reflected, and real ones
/// are dropped.
GREYFIT_LAZY [[nodiscard]] inline Poles relocate(const WeightedLines& lines, const Poles& poles,
                                                 const PoleLimits& limits) {
  const Index size = 2 * std::ssize(poles);
  constexpr Index one = -lowest_power;
  const Eigen::VectorXd none = Eigen::VectorXd::Zero(power_count + size);
  Eigen::MatrixXd reduced = Eigen::MatrixXd::Zero(power_count + size, power_count + size);
  for (const Eigen::MatrixXd& sums : lines.sums(poles, false)) {
    const Eigen::MatrixXd gram = PoleSums(poles, sums.col(WeightedLines::weight), none).products();
    const Eigen::MatrixXd cross = cross_products(
        inverse_root(gram).transpose(),
        PoleSums(poles, sums.col(WeightedLines::real_part), sums.col(WeightedLines::imaginary_part))
            .products());
    reduced += PoleSums(poles, sums.col(WeightedLines::power), none).products();
    reduced -= cross_products(cross, cross);
  }
  const Eigen::VectorXd residues =
      -inverse_of_normal(reduced.bottomRightCorner(size, size)) * reduced.col(one).tail(size);
  Eigen::MatrixXd companion = Eigen::MatrixXd::Zero(size, size);
  for (Index m = 0; m < std::ssize(poles); ++m) {
    companion.block<2, 2>(2 * m, 2 * m) << poles[m].real(), poles[m].imag(), -poles[m].imag(),
        poles[m].real();
    companion.row(2 * m) -= 2 * residues.transpose();
  }
  if (size == 0 || !companion.allFinite()) {
    return poles;
  }
  Poles moved;
  for (const Pole zero : detail::poles_of(companion)) {
    moved.insert(moved.end(), zero.imag() > 0 ? 1 : 0, limits.clamp(zero));
  }
  sort_by_place(moved);
  return moved;
}

struct PoleFitOptions {
  PoleLimits limits{};
  double least_gain = 1;  ///< Converged once a step would lower chi-squared by less.
  Index max_iterations = 12;
  std::vector<bool> held{};  ///< The poles that stay where they are; empty for none.
};

/// Poles, with the fit of each curve.
struct FittedPoles {
  Poles poles{};
  std::vector<Projection> curves{};
  bool converged = true;
  Index iterations = 0;
};

/// Chi-squared about some poles, by the logarithm of each half-width and by each place in
/// half-widths. What is held, or presses on a limit, has no slope.
class PoleStep {
 public:
  GREYFIT_LAZY PoleStep(const FittedPoles& fit, const PoleFitOptions& options)
      : poles_(fit.poles), limits_(options.limits), model_(total_model(fit.curves)) {
    Eigen::VectorXd units(model_.gradient.size());
    for (Index m = 0; m < std::ssize(poles_); ++m) {
      const double width = half_width_of(poles_[m]);
      const bool held = !options.held.empty() && options.held[m];
      const auto unit = [&](double value, double slope, const Interval& range) {
        return held || (slope > 0 ? value <= range.lower : value >= range.upper) ? 0 : width;
      };
      units[2 * m] = -unit(width, -model_.gradient[2 * m], limits_.half_width);
      units[2 * m + 1] = unit(poles_[m].imag(), model_.gradient[2 * m + 1], limits_.place);
    }
    model_.gradient.array() *= units.array();
    model_.normal = units.asDiagonal() * model_.normal * units.asDiagonal();
    model_.normal.diagonal().array() += 1;  // A pole without effect has no curvature.
    step_ = -solved(model_.normal);
  }

  [[nodiscard]] double cost() const { return model_.cost; }

  /// What the step of Gauss and Newton promises.
  GREYFIT_LAZY [[nodiscard]] double gain() const { return -step_.dot(model_.gradient); }

  /// The poles after a step in which none moves by more than `reach`. One that would come near
  /// that is damped by its own gradient, so a vague pole does not slow the others.
  GREYFIT_LAZY [[nodiscard]] Poles moved(double reach) const {
    Eigen::MatrixXd damped = model_.normal;
    for (Index at = 0; at < step_.size(); at += 2) {
      const double use = std::min(step_.segment<2>(at).norm() / reach, 1.0);
      damped.diagonal().segment<2>(at).array() +=
          std::pow(use, 4) * model_.gradient.segment<2>(at).norm() / reach;
    }
    const Eigen::VectorXd step = -solved(damped);
    Poles poles = poles_;
    for (Index m = 0; m < std::ssize(poles); ++m) {
      const Eigen::Vector2d own = step.segment<2>(2 * m);
      const Eigen::Vector2d taken = own / std::max(1.0, own.norm() / reach);
      poles[m] = limits_.clamp({poles[m].real() * std::exp(taken[0]),
                                poles[m].imag() + half_width_of(poles[m]) * taken[1]});
    }
    return poles;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd solved(const Eigen::MatrixXd& normal) const {
    const Eigen::MatrixXd root = inverse_root(normal);
    return root.transpose() * (root * model_.gradient).eval();
  }

  Poles poles_;
  PoleLimits limits_;
  PoleModel model_;
  Eigen::VectorXd step_;
};

/// The poles of greatest likelihood near `poles`, for the curves' present weights. The steps are
/// taken on the normal equations, which partial fractions give far more cheaply than the rows that
/// LeastSquares would need.
GREYFIT_LAZY [[nodiscard]] inline FittedPoles fit_poles(std::span<const Curve> curves, Poles poles,
                                                        const PoleFitOptions& options) {
  const WeightedLines lines(curves, false);
  for (Pole& pole : poles) {
    pole = options.limits.clamp(pole);
  }
  FittedPoles fit{poles, project(lines, poles)};
  if (std::ranges::count(options.held, true) == std::ssize(poles)) {
    return fit;
  }
  PoleStep step(fit, options);
  constexpr double longest_reach = 2;  // Half-widths; a pole says little of what is farther.
  double reach = 1;
  for (; step.gain() > options.least_gain && fit.iterations < options.max_iterations;
       ++fit.iterations) {
    poles = step.moved(reach);
    FittedPoles trial{poles, project(lines, poles), true, fit.iterations};
    PoleStep next(trial, options);
    const bool gains = next.cost() < step.cost();
    reach = gains ? std::min(2 * reach, longest_reach) : reach / 4;
    if (gains) {
      fit = std::move(trial);
      step = std::move(next);
    }
  }
  fit.converged = !(step.gain() > options.least_gain);
  return fit;
}

}  // namespace greyfit::detail
