/// @file
/// force = rigid regressor * rigid parameters + friction columns * amplitudes, with its
/// derivatives. The same sum serves a log's own samples and its filtered rows.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/friction/friction_terms.hpp"

namespace greyfit::detail {

/// Fills a row for each axis and a column for each rigid parameter, at one sample.
using RigidRegressor = std::function<void(Index sample, Eigen::MatrixXd& rows)>;

/// FrictionTerms::columns() of each axis.
using FrictionColumns = std::vector<Eigen::MatrixXd>;

/// The parameters are the rigid ones, and then those of FrictionTerms.
struct DriveEquations {
  Index axes;
  Index rigid;
  FrictionTerms friction;

  [[nodiscard]] Index first_shape() const { return rigid + axes * friction.terms(); }

  [[nodiscard]] double force(std::span<const double> values, const Eigen::MatrixXd& rows,
                             const Eigen::MatrixXd& terms, Index sample, Index axis) const {
    double sum = 0;
    for (Index k = 0; k < rigid; ++k) {
      sum += values[k] * rows(axis, k);
    }
    for (Index term = 0; term < friction.terms(); ++term) {
      sum += values[rigid + term * axes + axis] * terms(sample, term);
    }
    return sum;
  }

  void predict(std::span<const double> values, const RigidRegressor& regressor,
               const FrictionColumns& columns, Eigen::MatrixXd& predicted) const {
    Eigen::MatrixXd rows(axes, rigid);
    for (Index sample = 0; sample < predicted.rows(); ++sample) {
      regressor(sample, rows);
      for (Index axis = 0; axis < axes; ++axis) {
        predicted(sample, axis) = force(values, rows, columns[axis], sample, axis);
      }
    }
  }

  void differentiate(std::span<const double> values, const RigidRegressor& regressor,
                     const FrictionColumns& columns, JacobianRows& out) const {
    Eigen::MatrixXd rows(axes, rigid);
    Eigen::VectorXd all(std::ssize(values));
    std::vector<double> wanted(out.wanted().size());
    for (Index sample = 0; sample < columns.front().rows(); ++sample) {
      regressor(sample, rows);
      for (Index axis = 0; axis < axes; ++axis) {
        all.setZero();
        for (Index k = 0; k < rigid; ++k) {
          all[k] = rows(axis, k);
        }
        for (Index term = 0; term < friction.terms(); ++term) {
          const Index amplitude = rigid + term * axes + axis;
          all[amplitude] = columns[axis](sample, term);
          for (Index k = 0; k < friction.shapes(); ++k) {
            all[first_shape() + k] +=
                values[amplitude] * columns[axis](sample, (k + 1) * friction.terms() + term);
          }
        }
        std::ranges::transform(out.wanted(), wanted.begin(), [&](Index k) { return all[k]; });
        out.add(sample, axis, force(values, rows, columns[axis], sample, axis), wanted);
      }
    }
  }
};

}  // namespace greyfit::detail
