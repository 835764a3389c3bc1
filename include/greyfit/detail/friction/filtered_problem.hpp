/// @file
/// A DriveModel's problem after RowFilter.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit::detail::driving {

/// A model's forces in a log's rows, with a column for each drive.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd filtered_forces(const DriveEquations& equations,
                                                                  const FilteredLog& log,
                                                                  std::span<const double> values) {
  const auto friction = log.friction(equations, values, false);
  const Eigen::MatrixXd& rigid = log.rigid();
  Eigen::MatrixXd forces(rigid.rows(), equations.drives);
  for (Index drive = 0; drive < equations.drives; ++drive) {
    auto force = forces.col(drive);
    force.setConstant(equations.offsets > 0 ? values[equations.first_offset() + drive] : 0);
    for (Index k = 0; k < equations.rigid; ++k) {
      force += values[k] * rigid.col(k * equations.drives + drive);
    }
    for (Index term = 0; term < equations.terms; ++term) {
      force += values[equations.amplitude(term, drive)] * (*friction)[drive].col(term);
    }
  }
  return forces;
}

/// Their derivatives by the `wanted` parameters, laid out as DriveLog::rigid_rows().
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd filtered_slopes(const DriveEquations& equations,
                                                                  const FilteredLog& log,
                                                                  std::span<const double> values,
                                                                  std::span<const Index> wanted) {
  const auto friction =
      log.friction(equations, values,
                   std::ranges::any_of(wanted, [&](Index k) { return equations.is_shape(k); }));
  const Eigen::MatrixXd& rigid = log.rigid();
  const Index drives = equations.drives;
  Eigen::MatrixXd slopes(rigid.rows(), drives * std::ssize(wanted));
  Eigen::RowVectorXd flat;
  std::vector<double> all(values.size());
  for (Index row = 0; row < slopes.rows(); ++row) {
    flat = rigid.row(row);
    const auto regressor = Eigen::MatrixXd::Map(flat.data(), drives, equations.rigid);
    for (Index drive = 0; drive < drives; ++drive) {
      equations.differentiate(values, regressor.row(drive), (*friction)[drive].row(row), drive,
                              all);
      for (Index k = 0; k < std::ssize(wanted); ++k) {
        slopes(row, k * drives + drive) = all[wanted[k]];
      }
    }
  }
  return slopes;
}

/// The model of the logs' rows of one parity. Each log is an experiment, whose single input is the
/// log's position in the list. The delay is in the forces' rows, so it has no effect here.
struct FilteredModel {
  std::vector<Parameter> list;
  DriveEquations equations;
  std::span<const FilteredLog> logs;
  Parity parity;

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return list; }

  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& rows,
                            Eigen::MatrixXd& predicted) const {
    predicted =
        fold_rows(filtered_forces(equations, logs[std::lround(rows.inputs(0))], values), parity);
  }

  GREYFIT_LAZY void jacobian(std::span<const double> values, const Experiment& rows,
                             JacobianRows& out) const {
    const Eigen::MatrixXd slopes = fold_rows(
        filtered_slopes(equations, logs[std::lround(rows.inputs(0))], values, out.wanted()),
        parity);
    Eigen::MatrixXd forces;
    predict(values, rows, forces);
    std::vector<double> wanted(out.wanted().size());
    for (Index row = 0; row < forces.rows(); ++row) {
      for (Index drive = 0; drive < equations.drives; ++drive) {
        for (Index k = 0; k < std::ssize(wanted); ++k) {
          wanted[k] = slopes(row, k * equations.drives + drive);
        }
        out.add(row, drive, forces(row, drive), wanted);
      }
    }
  }
};

/// The problem of the logs' kept rows of one parity, with the noise that `original` declares. The
/// delay, which is the last of `parameters`, must be fixed.
GREYFIT_LAZY [[nodiscard]] inline Objective filtered_problem(
    const Problem<DriveModel>& original, const std::vector<Parameter>& parameters,
    std::span<const FilteredLog> logs, Parity parity) {
  const bool noise_known = original.noise().size() > 0;
  std::vector<Experiment> experiments;
  Index kept = 0;
  for (const FilteredLog& log : logs) {
    const FilteredLog::Forces forces = log.forces(parameters.back().value);
    Experiment rows{.outputs = fold_rows(forces.values, parity),
                    .weights = fold_weights(forces.weights.cwiseProduct(log.kept()), parity),
                    .name = log.label()};
    if (noise_known) {  // The weights restore the noise that filtering and folding remove.
      rows.weights *= std::sqrt(parity == Parity::whole ? 1 : 2) / log.filter().noise_gain();
    }
    const Index count = rows.outputs.rows();
    rows.axis = Eigen::VectorXd::LinSpaced(count, 1, static_cast<double>(count));
    rows.inputs.setConstant(count, 1, static_cast<double>(experiments.size()));
    kept += (rows.weights.array() > 0).count();
    experiments.push_back(std::move(rows));
  }
  require(kept > 2 * std::ssize(free_indices(parameters)), "only ", kept,
          " filtered forces are left to fit; log for longer, or lower the gate or the margin "
          "around stops");
  const DriveEquations equations(original.model().mechanism(), original.model().options().friction);
  Objective problem =
      Problem{FilteredModel{parameters, equations, logs, parity}, std::move(experiments)};
  if (noise_known) {
    problem.set_noise(original.noise());
  }
  if (original.noise_factors().size() > 0) {
    problem.set_noise_factors(original.noise_factors());
  }
  return problem;
}

}  // namespace greyfit::detail::driving
