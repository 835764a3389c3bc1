/// @file
/// A state in which all rates are zero.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <optional>

#include "greyfit/detail/dynamics/eigenvalues.hpp"
#include "greyfit/detail/dynamics/vector_field.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail::dynamics {

/// Damped Newton steps, each of least norm, so a state on which no rate depends stays where it is.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Eigen::VectorXd> nearest_equilibrium(
    VectorField& field, Eigen::VectorXd state) {
  constexpr int most_steps = 200;  // A double root, as of quadratic drag, only halves each time.
  constexpr int most_halvings = 40;
  constexpr double at_rest = 1e-9;  // Of the terms in the rates, or of the distance at the start.
  const auto rates_at = [&](const Eigen::VectorXd& place) -> Eigen::VectorXd {
    field.move_to(place);
    return field(VectorField::rates);
  };
  Eigen::VectorXd rates = rates_at(state);
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(state.size());  // Make distances of rates.
  double first_distance = 0;
  double terms = 0;
  bool moved = true;
  for (int step = 0; step < most_steps && moved && !rates.isZero(0); ++step) {
    field.move_to(state);
    const Eigen::MatrixXd slopes = field.by_state(VectorField::rates);
    if (!slopes.allFinite() || !rates.allFinite()) {
      return std::nullopt;
    }
    const Eigen::ArrayXd norms = slopes.rowwise().norm();
    if ((norms == 0 && rates.array() != 0).any()) {
      return std::nullopt;
    }
    weights = (norms > 0).select(norms.inverse(), 0);
    first_distance = step == 0 ? weights.cwiseProduct(rates).norm() : first_distance;
    const Eigen::MatrixXd scaled = weights.asDiagonal() * slopes;
    terms = product(scaled.cwiseAbs(), state.cwiseAbs()).norm();
    const ScaledSvd solver(scaled, scaled.colwise().norm(), 1e-12);
    const Eigen::VectorXd change = solver.step(weights.cwiseProduct(rates), infinity);
    moved = false;
    for (int halving = 0; halving < most_halvings && !moved; ++halving) {
      const Eigen::VectorXd trial = state + std::ldexp(1.0, -halving) * change;
      const Eigen::VectorXd there = rates_at(trial);
      moved = weights.cwiseProduct(there).norm() < weights.cwiseProduct(rates).norm();
      state = moved ? trial : state;
      rates = moved ? there : rates;
    }
  }
  if (!(weights.cwiseProduct(rates).norm() <= at_rest * (first_distance + terms))) {
    return std::nullopt;
  }
  return state;
}

/// Lets the system run down, in implicit Euler steps that grow, but never outrun an unstable pole.
/// They damp any swing, and end near an equilibrium that attracts.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd run_down(VectorField& field,
                                                           Eigen::VectorXd state) {
  constexpr int steps = 200;
  constexpr double growth = 1.2;  // So the steps pass 15 decades of time constants.
  double length = 0;
  for (int step = 0; step < steps; ++step) {
    field.move_to(state);
    const Eigen::VectorXd rates = field(VectorField::rates);
    if (rates.isZero(0)) {
      break;
    }
    Eigen::MatrixXd slopes = field.by_state(VectorField::rates);
    slopes = slopes.array().isFinite().select(slopes, 0).eval();  // As of a square root at 0.
    const Eigen::VectorXcd roots = poles_of(slopes);
    const double fastest = std::abs(roots[roots.size() - 1]);
    length = step > 0 ? growth * length : (fastest > 0 ? 0.5 / fastest : 1e-6);
    if (const double unstable = roots.real().maxCoeff(); unstable > 0) {
      length = std::min(length, 0.5 / unstable);
    }
    slopes = -slopes;
    slopes.diagonal().array() += 1 / length;
    const Eigen::VectorXd change = Eigen::PartialPivLU<Eigen::MatrixXd>(slopes).solve(rates);
    field.move_to(state + change);
    if (change.allFinite() && field(VectorField::rates).allFinite()) {
      state += change;
    } else {
      length /= 4;
    }
  }
  return state;
}

}  // namespace greyfit::detail::dynamics
