/// @file
/// Restores the samples that a clipped sensor lost, from the modes and the samples that it kept.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "greyfit/detail/modal/record_curves.hpp"
#include "greyfit/signal/fft.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit::detail {

/// The rows at which a signal sits on its greatest or least value. A rounded or periodic signal
/// also repeats those, but no more often than the values next to them.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> clipped_rows(
    const Eigen::Ref<const Eigen::VectorXd>& signal) {
  constexpr Index least_rows = 4;
  constexpr Index times_as_often = 3;
  constexpr double alike = 0.95;  // A range is about the same both ways.
  const auto is_limit = [](const auto& values, double top) {
    const Index on_top = (values == top).count();
    return on_top >= least_rows &&
           on_top > times_as_often *
                        (values == (values < top).select(values, -infinity).maxCoeff()).count();
  };
  const double highest = signal.maxCoeff();
  const double lowest = signal.minCoeff();
  const bool above = is_limit(signal.array(), highest);
  const bool below = is_limit(-signal.array(), -lowest);
  const bool even = std::min(highest, -lowest) > alike * std::max(highest, -lowest);
  std::vector<Index> rows;
  for (Index n = 0; (above || below) && n < signal.size(); ++n) {
    if ((signal[n] == highest && (above || even)) || (signal[n] == lowest && (below || even))) {
      rows.push_back(n);
    }
  }
  return rows;
}

/// The signals of which a response with these poles, in rad/s, is a sum: each pole's forced and
/// free motion and their derivatives by the pole, each force and two of its derivatives, and an
/// offset.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd response_basis(const Experiment& run,
                                                                 const Poles& poles) {
  const Index samples = run.samples();
  const double interval = even_interval(run.axis);
  const auto steps = [](Index count) {
    return Eigen::ArrayXd::LinSpaced(count, 0, static_cast<double>(count - 1));
  };
  const Eigen::ArrayXd time = interval * steps(samples);
  const Eigen::ArrayXcd s =
      Pole(0, 2 * std::numbers::pi / (interval * static_cast<double>(samples))) *
      steps(samples / 2 + 1);
  const Index forces = run.inputs.cols();
  Eigen::MatrixXd basis(samples, 4 * std::ssize(poles) * (forces + 1) + 3 * forces + 1);
  Index column = 0;
  basis.col(column++).setOnes();
  for (Index force = 0; force < forces; ++force) {
    const Eigen::ArrayXcd spectrum = real_fft(run.inputs.col(force));
    const auto add = [&](const Eigen::ArrayXcd& response) {
      basis.col(column++) = inverse_real_fft(response * spectrum, samples);
    };
    add(Eigen::ArrayXcd::Ones(s.size()));
    add(s);
    add(s * s);
    for (const Pole pole : poles) {
      const Eigen::ArrayXcd term = ((s - pole) * (s - std::conj(pole))).inverse();
      const Eigen::ArrayXcd square = term * term;
      add(term);
      add(s * term);
      add(square);
      add(s * square);
    }
  }
  for (const Pole pole : poles) {
    const Eigen::ArrayXcd motion = (pole * time).exp();
    basis.middleCols(column, 4) << motion.real(), motion.imag(), time * motion.real(),
        time * motion.imag();
    column += 4;
  }
  return basis;
}

/// Replaces the clipped rows of one output by the least-squares fit of all its others.
GREYFIT_LAZY inline void restore_clipped(Experiment& run, Index output,
                                         const std::vector<Index>& rows, const Poles& poles,
                                         bool hammer) {
  Experiment drive{.axis = run.axis, .inputs = run.inputs};
  if (hammer && run.inputs.cols() == 1) {
    drive.inputs = gated(without_drift(run.inputs.col(0)));
  }
  Eigen::MatrixXd basis = response_basis(drive, poles);
  const Eigen::MatrixXd lost = basis(rows, Eigen::all);
  basis(rows, Eigen::all).setZero();
  const Eigen::MatrixXd root = inverse_root(basis.transpose() * basis);
  const Eigen::VectorXd explained = root * (basis.transpose() * run.outputs.col(output));
  const Eigen::VectorXd restored = lost * (root.transpose() * explained);
  run.outputs(rows, output) = restored;
}

}  // namespace greyfit::detail
