/// @file
/// The bodies of modal/modal_estimate.hpp.
#pragma once

#include <numbers>

#include "greyfit/detail/modal/curve.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::VectorXcd FittedResponse::synthesise(
    const Eigen::VectorXd& frequency_hz) const {
  detail::require(residues.size() == poles.size() && powers.size() == detail::power_count,
                  "a fitted response needs a residue for each pole, and five powers");
  Eigen::VectorXd coefficients(detail::residue_position(poles.size()));
  coefficients.head(detail::power_count) = powers;
  for (Index m = 0; m < poles.size(); ++m) {
    coefficients.segment<2>(detail::residue_position(m)) << residues[m].real(), residues[m].imag();
  }
  Eigen::VectorXcd values = detail::evaluate_poles({poles.begin(), poles.end()}, coefficients,
                                                   2 * std::numbers::pi * frequency_hz);
  values.array() *= (detail::Pole(0, -2 * std::numbers::pi * delay) * frequency_hz.array()).exp();
  return conjugated ? Eigen::VectorXcd(values.conjugate()) : values;
}

GREYFIT_LAZY double mac(const Eigen::VectorXcd& first, const Eigen::VectorXcd& second) {
  detail::require(first.size() == second.size(), "cannot compare shapes of ", first.size(), " and ",
                  second.size(), " points");
  return std::norm(first.stableNormalized().dot(second.stableNormalized()));
}

GREYFIT_LAZY Eigen::MatrixXd mac(const std::vector<Mode>& first, const std::vector<Mode>& second) {
  Eigen::MatrixXd table(std::ssize(first), std::ssize(second));
  for (Index row = 0; row < table.rows(); ++row) {
    for (Index column = 0; column < table.cols(); ++column) {
      table(row, column) = mac(first[row].shape, second[column].shape);
    }
  }
  return table;
}

GREYFIT_LAZY Eigen::VectorXd real_shape(const Eigen::VectorXcd& shape) {
  // Squaring folds the entries that are out of phase onto those that are in phase.
  const double angle = std::arg(shape.array().square().sum()) / 2;
  const Eigen::VectorXd real = (shape * std::polar(1.0, -angle)).real();
  double greatest = 0;
  for (const double entry : real) {
    greatest = std::abs(entry) > std::abs(greatest) ? entry : greatest;
  }
  return real / (greatest == 0 ? 1 : greatest);
}

}  // namespace greyfit
