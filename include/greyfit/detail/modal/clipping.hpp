/// @file
/// Restores the samples that a clipped sensor lost, from the modes and the samples that it kept.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/detail/modal/record_curves.hpp"
#include "greyfit/signal/fft.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit::detail {

/// Whether a sensor ran into the end of its range. The greatest or least value then recurs, and
/// more often than the next one, which it does not in a periodic signal. That is proof if the next
/// one is many steps of the converter away, and otherwise find_sensor_faults() decides.
GREYFIT_LAZY [[nodiscard]] inline bool is_clipped(const Eigen::Ref<const Eigen::VectorXd>& signal) {
  constexpr double sure = 1000;  // The odds against a tie by chance.
  const auto has_limit = [&](const auto& values) {
    const double top = values.maxCoeff();
    const Index ties = (values == top).count();
    const double next = ties > 1 ? (values < top).select(values, -infinity).maxCoeff() : top;
    if (ties == 1 || ties < 2 * (values == next).count()) {
      return false;
    }
    const Eigen::ArrayXd steps =
        (signal.tail(signal.size() - 1) - signal.head(signal.size() - 1)).cwiseAbs();
    const double odds = (top - next) / (steps > 0).select(steps, infinity).minCoeff();
    return std::pow(odds / 3, ties - 1) > sure || !find_sensor_faults(signal).clipped.empty();
  };
  return has_limit(signal.array()) || has_limit(-signal.array()) || has_limit(signal.array().abs());
}

/// The rows at which a clipped output has its greatest or least value.
struct ClippedOutput {
  std::size_t record = 0;
  std::size_t run = 0;
  Index output = 0;
  std::vector<Index> rows;
};

GREYFIT_LAZY [[nodiscard]] inline std::vector<ClippedOutput> clipped_outputs(
    std::span<const ModalRecord> records) {
  std::vector<ClippedOutput> all;
  for (std::size_t record = 0; record < records.size(); ++record) {
    for (std::size_t run = 0; run < records[record].runs.size(); ++run) {
      const Eigen::MatrixXd& outputs = records[record].runs[run].outputs;
      for (Index output = 0; output < outputs.cols(); ++output) {
        if (const auto signal = outputs.col(output); is_clipped(signal)) {
          std::vector<Index>& rows = all.emplace_back(ClippedOutput{record, run, output, {}}).rows;
          const Interval range{signal.minCoeff(), signal.maxCoeff()};
          for (Index row = 0; row < signal.size(); ++row) {
            rows.insert(rows.end(),
                        signal[row] == range.lower || signal[row] == range.upper ? 1 : 0, row);
          }
        }
      }
    }
  }
  return all;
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

/// One output as the least-squares fit of all but some `rows` gives it, which makes those unknowns.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd predicted_without(const Experiment& run,
                                                                    Index output,
                                                                    const std::vector<Index>& rows,
                                                                    const Poles& poles,
                                                                    bool hammer) {
  Experiment drive{.axis = run.axis, .inputs = run.inputs};
  if (hammer && run.inputs.cols() == 1) {
    drive.inputs = gated(without_drift(run.inputs.col(0)));
  }
  Eigen::MatrixXd basis = response_basis(drive, poles);
  const Eigen::MatrixXd lost = basis(rows, Eigen::all);
  basis(rows, Eigen::all).setZero();
  const Eigen::MatrixXd root = inverse_root(cross_products(basis, basis));
  const Eigen::VectorXd explained = root * (basis.transpose() * run.outputs.col(output));
  basis(rows, Eigen::all) = lost;
  return basis * (root.transpose() * explained);
}

}  // namespace greyfit::detail
