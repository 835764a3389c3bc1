/// @file
/// The parameters of a drive fit that the logs give only in combinations.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/detail/friction/drive_verdict.hpp"
#include "greyfit/estimate/base_parameters.hpp"

namespace greyfit::detail::driving {

struct Undetermined {
  BaseParameters base{};           ///< The combinations of the rigid parameters, or none.
  std::vector<Index> redundant{};  ///< All but the leader of each, which the fit holds.
  std::vector<Index> explained{};  ///< Those that have no error bar, and a finding to say why.

  GREYFIT_LAZY void give_up(Estimate& estimate, const std::vector<Index>& undetermined) {
    for (const Index k : undetermined) {
      estimate.covariance.row(k).setZero();
      estimate.covariance.col(k).setZero();
      estimate.covariance(k, k) = estimate.parameters[k].sd = infinity;
      estimate.parameters[k].fixed = false;
      explained.push_back(k);
    }
  }

  /// Moves each leading parameter's error bar to its combination.
  GREYFIT_LAZY void list_base_parameters(DriveFit& fit) {
    Estimate& estimate = fit.estimate;
    std::vector<Index> undetermined = redundant;
    for (std::size_t row = 0; row < base.names.size(); ++row) {
      fit.base_parameters.push_back(estimate[base.names[row]]);
      fit.base_parameters.back().name = base.formulas[row];
      fit.base_parameters.back().value =
          base.combinations.row(static_cast<Index>(row)).dot(estimate.values());
      if (base.formulas[row] != base.names[row]) {
        undetermined.push_back(estimate.index_of(base.names[row]));
      }
      explained.push_back(estimate.index_of(base.names[row]));
    }
    give_up(estimate, undetermined);
  }

  /// For each redundant parameter, the change in it and in its leaders that moves no force.
  GREYFIT_LAZY [[nodiscard]] std::vector<Eigen::VectorXd> unseen_directions(
      const Estimate& estimate, Index rigid) const {
    std::vector<Eigen::VectorXd> unseen;
    for (const Index k : redundant) {
      Eigen::VectorXd& direction = unseen.emplace_back(Eigen::VectorXd::Unit(rigid, k));
      for (Index row = 0; row < std::ssize(base.names); ++row) {
        direction[estimate.index_of(base.names[row])] = -base.combinations(row, k);
      }
    }
    return unseen;
  }

  void note_base_parameters(const DriveFit& fit, Findings& findings) const {
    if (redundant.empty()) {
      return;
    }
    std::string table;
    for (const ParameterEstimate& one : fit.base_parameters) {
      table += concat(table.empty() ? ": " : "; ", one.name, " = ", rounded(one.value, 5), " (sd ",
                      rounded(one.sd, 2), ")");
    }
    findings.add(finding::redundant, concat("the logs determine only ", fit.base_parameters.size(),
                                            " base parameters of the mechanism", table));
  }

  /// With motion one way, Coulomb friction is a constant force. Only its sum with the offset is
  /// known, unless the user holds one of them.
  GREYFIT_LAZY void give_up_one_way(Estimate& estimate, const Problem<DriveModel>& problem,
                                    std::span<const FilteredLog> logs, Findings& findings) {
    const Mechanism& mechanism = problem.model().mechanism();
    const DriveEquations equations(mechanism, problem.model().options().friction);
    if (equations.terms == 0 || equations.law == FrictionLaw::asymmetric) {
      return;  // The second has the offset in its levels, by definition.
    }
    for (Index drive = 0; drive < equations.drives; ++drive) {
      std::vector<Index> alike{equations.amplitude(0, drive)};
      if (equations.offsets > 0) {
        alike.push_back(equations.first_offset() + drive);
      } else if (equations.drives == 1) {
        alike.push_back(estimate.index_of(mechanism.offsets.front()));
      }
      const auto held = [&](Index k) { return !is_open(problem.parameters()[k]); };
      if (alike.size() == 1 || std::ranges::any_of(alike, held) || !slides_one_way(logs, drive)) {
        continue;
      }
      const double way = std::copysign(1.0, logs.front().motion().velocity.col(drive).sum());
      const ParameterEstimate& coulomb = estimate.parameters[alike[0]];
      const ParameterEstimate& offset = estimate.parameters[alike[1]];
      findings.add(finding::one_way, concat("the motion", on_drive(mechanism, drive),
                                            " is in one direction only, so the logs give just '",
                                            coulomb.name, way > 0 ? "' + '" : "' - '", offset.name,
                                            "' = ", rounded(coulomb.value + way * offset.value, 4),
                                            " ", coulomb.unit));
      give_up(estimate, alike);
    }
  }
};

}  // namespace greyfit::detail::driving
