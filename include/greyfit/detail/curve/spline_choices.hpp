/// @file
/// The two things that the data choose for a curve: its knots and its smoothness.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "greyfit/estimate/curve.hpp"

namespace greyfit::detail::curves {

using greyfit::Curve;  // Not the modal fit's detail::Curve.

/// Knots that share out equally a sum of three things: the range, the samples, and the changes of
/// slope in the curve so far. Those count most, so that a kink or a step draws many knots.
/// @param arguments Sorted, and not all alike.
/// @param own The curve's parameters.
[[nodiscard]] inline std::vector<double> place_knots(std::span<const double> arguments,
                                                     std::span<const double> own) {
  constexpr double for_bending = 4;  // A third of the knots are left for the rest.
  const double lower = arguments.front();
  const double upper = arguments.back();
  const std::span<const double> old = own.subspan(Curve::coefficients);
  const auto bending = [&](double x) {
    double sum = 0;
    for (Index k = 1; k <= Curve::bends; ++k) {
      const double width = old[k + 1] - old[k - 1];
      sum += std::abs(own[1 + k]) * std::clamp((x - old[k - 1]) / width, 0.0, 1.0);
    }
    return sum;
  };
  const double all_bending = bending(upper) - bending(lower);
  const auto share = [&](double x) {
    const double of_range = (x - lower) / (upper - lower);
    const auto below = std::ranges::lower_bound(arguments, x) - arguments.begin();
    return (of_range + static_cast<double>(below) / static_cast<double>(arguments.size()) +
            for_bending *
                (all_bending > 0 ? (bending(x) - bending(lower)) / all_bending : of_range)) /
           (2 + for_bending);
  };
  constexpr double closest = 1e-3;  // Of the range: a body at rest would draw all knots to a point.
  constexpr int halvings = 30;
  std::vector<double> knots(Curve::knots, lower);
  for (Index k = 2; k < Curve::bends; ++k) {
    double left = knots[k - 1] + closest * (upper - lower);
    double right = upper - closest * (upper - lower) * static_cast<double>(Curve::bends - k);
    for (int halving = 0; halving < halvings; ++halving) {
      const double middle = (left + right) / 2;
      (share(middle) * (Curve::bends - 1) < static_cast<double>(k - 1) ? left : right) = middle;
    }
    knots[k] = left;
  }
  knots[Curve::bends] = upper;
  knots.front() = 2 * lower - knots[2];
  knots.back() = 2 * upper - knots[Curve::bends - 1];
  return knots;
}

/// The mean of the width of the bends' prior, given the data and a flat prior on that width.
///
/// A fit with width w gave the bends the mean m and the covariance C. The data alone thus have the
/// precision H = 1/C - 1/w^2 and the pull g = m/C, and any other width v has the log evidence
/// (g' (H + 1/v^2)^-1 g - log det(1 + v^2 H)) / 2. The width stays if C is not positive definite.
GREYFIT_LAZY [[nodiscard]] inline double likely_width(double width, const Eigen::VectorXd& mean,
                                                      const Eigen::MatrixXd& covariance) {
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(mean.size(), mean.size());
  const Eigen::LLT<Eigen::MatrixXd> posterior(covariance / (width * width));
  if (!covariance.allFinite() || posterior.info() != Eigen::Success) {
    return width;
  }
  const Eigen::MatrixXd precision = posterior.solve(identity) - identity;
  const Eigen::VectorXd pull = posterior.solve(mean / width);
  // The linearisation says little about a prior that is over ten times wider.
  const Eigen::ArrayXd ratios = Eigen::ArrayXd::LinSpaced(81, std::log(1e-3), std::log(10.0)).exp();
  Eigen::ArrayXd evidence = Eigen::ArrayXd::Constant(ratios.size(), -infinity);
  for (Index k = 0; k < ratios.size(); ++k) {
    const double square = ratios[k] * ratios[k];
    const Eigen::LLT<Eigen::MatrixXd> trial(identity + square * precision);
    if (trial.info() == Eigen::Success) {
      evidence[k] = square * pull.dot(trial.solve(pull)) / 2 -
                    trial.matrixLLT().diagonal().array().log().sum();
    }
  }
  const Eigen::ArrayXd weights = (evidence - evidence.maxCoeff()).exp() * ratios;
  const double ratio = (weights * ratios).sum() / weights.sum();
  return std::isfinite(ratio) ? width * ratio : width;
}

}  // namespace greyfit::detail::curves
