/// @file
/// The bodies of analysis/state_space.hpp.
#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "greyfit/analysis/state_space.hpp"
#include "greyfit/detail/dynamics/exponential.hpp"

namespace greyfit {
namespace detail::dynamics {

GREYFIT_LAZY inline void check_state_space(const StateSpace& system) {
  const auto& [a, b, c, d, interval] = system;
  require(a.rows() > 0 && a.cols() == a.rows() && b.rows() == a.rows() && c.cols() == a.rows() &&
              d.rows() == c.rows() && d.cols() == b.cols(),
          "the sizes of a state space's a, b, c and d do not agree");
  require(a.allFinite() && b.allFinite() && c.allFinite() && d.allFinite(),
          "a state space has an entry that is not finite");
}

/// A similar matrix whose rows have about the norms of their columns (Osborne), so that the units
/// of the states cost no digits.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd balanced(Eigen::MatrixXd a) {
  constexpr int sweeps = 8;  // More change the norm little.
  for (Index turn = 0; turn < sweeps * a.rows(); ++turn) {
    const Index k = turn % a.rows();
    const double diagonal = std::exchange(a(k, k), 0);
    if (const double ratio = a.row(k).norm() / a.col(k).norm(); std::isnormal(ratio)) {
      const double factor = std::ldexp(1.0, std::ilogb(ratio) / 2);
      a.col(k) *= factor;
      a.row(k) /= factor;
    }
    a(k, k) = diagonal;
  }
  return a;
}

/// From the blocks of the real Schur form, which spares compiling the eigenvectors.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXcd eigenvalues(const Eigen::MatrixXd& matrix) {
  const Eigen::MatrixXd hessenberg =
      Eigen::HessenbergDecomposition<Eigen::MatrixXd>(matrix).matrixH();
  Eigen::RealSchur<Eigen::MatrixXd> schur(matrix.rows());
  const Eigen::MatrixXd& t =
      schur.computeFromHessenberg(hessenberg, Eigen::MatrixXd(), false).matrixT();
  Eigen::VectorXcd values(t.rows());
  for (Index i = 0; i < t.rows(); ++i) {
    values[i] = t(i, i);
    if (i > 0 && t(i, i - 1) != 0) {
      const double half_gap = (t(i - 1, i - 1) - t(i, i)) / 2;
      values[i - 1] = {t(i, i) + half_gap,
                       std::sqrt(std::abs(half_gap * half_gap + t(i - 1, i) * t(i, i - 1)))};
      values[i] = std::conj(values[i - 1]);
    }
  }
  return values;
}

}  // namespace detail::dynamics

GREYFIT_LAZY StateSpace discretised(const StateSpace& system, double interval) {
  detail::dynamics::check_state_space(system);
  detail::require(system.interval == 0, "the state space is sampled already");
  detail::require(interval > 0 && interval < infinity, "the sample interval cannot be ", interval);
  const Index states = system.a.rows();
  const Index inputs = system.b.cols();
  // The held inputs are further states, which do not change.
  Eigen::MatrixXd rates = Eigen::MatrixXd::Zero(states + inputs, states + inputs);
  rates.topLeftCorner(states, states) = interval * system.a;
  rates.topRightCorner(states, inputs) = interval * system.b;
  Eigen::MatrixXd step = detail::ExponentialLessIdentity<>()(rates);
  step.diagonal().array() += 1;
  return {step.topLeftCorner(states, states), step.topRightCorner(states, inputs), system.c,
          system.d, interval};
}

GREYFIT_LAZY Eigen::VectorXcd poles(const StateSpace& system) {
  detail::dynamics::check_state_space(system);
  Eigen::VectorXcd values = detail::dynamics::eigenvalues(detail::dynamics::balanced(system.a));
  std::sort(values.begin(), values.end(), [](std::complex<double> one, std::complex<double> other) {
    return std::pair(std::norm(one), -one.imag()) < std::pair(std::norm(other), -other.imag());
  });
  return values;
}

GREYFIT_LAZY Eigen::MatrixXcd transfer_matrix(const StateSpace& system, double frequency_hz) {
  detail::dynamics::check_state_space(system);
  const std::complex<double> rate(0, 2 * std::numbers::pi * frequency_hz);
  const std::complex<double> s = system.interval > 0 ? std::exp(rate * system.interval) : rate;
  // (s - a) x = b, with the real parts of x above the imaginary ones.
  const Index states = system.a.rows();
  Eigen::MatrixXd left = Eigen::MatrixXd::Zero(2 * states, 2 * states);
  left.topLeftCorner(states, states) = -system.a;
  left.bottomRightCorner(states, states) = -system.a;
  left.diagonal().array() += s.real();
  left.diagonal(states).setConstant(-s.imag());
  left.diagonal(-states).setConstant(s.imag());
  const Eigen::PartialPivLU<Eigen::MatrixXd> factors(left);
  Eigen::MatrixXcd result(system.d.rows(), system.d.cols());
  for (Index input = 0; input < result.cols(); ++input) {
    Eigen::VectorXd right = Eigen::VectorXd::Zero(2 * states);
    right.head(states) = system.b.col(input);
    const Eigen::VectorXd x = factors.solve(right);
    for (Index output = 0; output < result.rows(); ++output) {
      result(output, input) = {system.c.row(output).dot(x.head(states)) + system.d(output, input),
                               system.c.row(output).dot(x.tail(states))};
    }
  }
  return result;
}

}  // namespace greyfit
