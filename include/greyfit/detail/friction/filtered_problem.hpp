/// @file
/// A DriveModel's problem after RowFilter.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit::detail::driving {

/// The model of the logs' rows of one parity. Each log is an experiment, whose single input is the
/// log's position in the list. The delay is in the forces' rows, so it has no effect here.
class FilteredModel {
 public:
  FilteredModel(std::vector<Parameter> parameters, const DriveEquations& equations,
                std::span<const FilteredLog> logs, Parity parity)
      : parameters_(std::move(parameters)), equations_(equations), logs_(logs), parity_(parity) {}

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  void predict(std::span<const double> values, const Experiment& rows,
               Eigen::MatrixXd& predicted) const {
    for_each_row(values, rows, false,
                 [&](Index row, Index drive, const RowView& rigid, const RowView& friction) {
                   predicted(row, drive) = equations_.force(values, rigid, friction, drive);
                 });
  }

  void jacobian(std::span<const double> values, const Experiment& rows, JacobianRows& out) const {
    const bool slopes =
        std::ranges::any_of(out.wanted(), [&](Index k) { return equations_.is_shape(k); });
    std::vector<double> all(values.size());
    std::vector<double> wanted(out.wanted().size());
    for_each_row(values, rows, slopes,
                 [&](Index row, Index drive, const RowView& rigid, const RowView& friction) {
                   equations_.differentiate(values, rigid, friction, drive, all);
                   std::ranges::transform(out.wanted(), wanted.begin(),
                                          [&](Index k) { return all[k]; });
                   out.add(row, drive, equations_.force(values, rigid, friction, drive), wanted);
                 });
  }

  /// For one of the logs, with rows of no parity: the derivatives by every parameter, laid out as
  /// DriveLog::rigid_rows(). `predicted` must have the shape of the log's rows.
  [[nodiscard]] Eigen::MatrixXd linearised(std::span<const double> values, std::size_t log,
                                           Eigen::MatrixXd& predicted) const {
    const Index count = predicted.rows();
    Eigen::MatrixXd slopes(count, equations_.drives * equations_.size());
    std::vector<double> all(values.size());
    for_each_row(
        values, {Eigen::VectorXd(count), Eigen::MatrixXd::Constant(1, 1, static_cast<double>(log))},
        true, [&](Index row, Index drive, const RowView& rigid, const RowView& friction) {
          predicted(row, drive) = equations_.force(values, rigid, friction, drive);
          equations_.differentiate(values, rigid, friction, drive, all);
          for (Index k = 0; k < equations_.size(); ++k) {
            slopes(row, k * equations_.drives + drive) = all[k];
          }
        });
    return slopes;
  }

 private:
  void fold(const Eigen::MatrixXd& columns, Index row, Eigen::RowVectorXd& folded) const {
    folded = columns.row(row);
    if (parity_ != Parity::whole) {
      const double sign = parity_ == Parity::even ? 1 : -1;
      folded = (folded + sign * columns.row(columns.rows() - 1 - row)) / 2;
    }
  }

  void for_each_row(
      std::span<const double> values, const Experiment& rows, bool slopes,
      const std::function<void(Index, Index, const RowView&, const RowView&)>& visit) const {
    const FilteredLog& log = logs_[static_cast<std::size_t>(rows.inputs(0))];
    const Eigen::MatrixXd& rigid = log.rigid();
    const auto friction = log.friction(equations_, values, slopes);
    Eigen::RowVectorXd flat;
    Eigen::RowVectorXd terms;
    for (Index row = 0; row < rows.samples(); ++row) {
      fold(rigid, row, flat);
      const auto regressor = Eigen::MatrixXd::Map(flat.data(), equations_.drives, equations_.rigid);
      for (Index drive = 0; drive < equations_.drives; ++drive) {
        fold((*friction)[drive], row, terms);
        visit(row, drive, regressor.row(drive), terms);
      }
    }
  }

  std::vector<Parameter> parameters_;
  DriveEquations equations_;
  std::span<const FilteredLog> logs_;
  Parity parity_;
};

/// The problem of the logs' kept rows of one parity, with the noise that `original` declares. The
/// delay, which is the last of `parameters`, must be fixed.
[[nodiscard]] inline Objective filtered_problem(const Problem<DriveModel>& original,
                                                const std::vector<Parameter>& parameters,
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
      Problem{FilteredModel(parameters, equations, logs, parity), std::move(experiments)};
  if (noise_known) {
    problem.set_noise(original.noise());
  }
  if (original.noise_factors().size() > 0) {
    problem.set_noise_factors(original.noise_factors());
  }
  return problem;
}

}  // namespace greyfit::detail::driving
