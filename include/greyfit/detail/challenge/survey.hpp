/// @file
/// A fit and its derivatives laid out in rows, which is all that a rival needs to see.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/detail/challenge/challenger.hpp"
#include "greyfit/detail/challenge/rig.hpp"
#include "greyfit/detail/problem/loss_terms.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/solver/quadratic_model.hpp"

namespace greyfit::detail::challenge {

/// The rows of one output in one experiment.
struct Series {
  Index experiment;
  Index output;
  Index first;
  Index samples;

  [[nodiscard]] auto of(Eigen::MatrixXd& all) const { return all.middleRows(first, samples); }
  [[nodiscard]] auto of(const Eigen::VectorXd& all) const { return all.segment(first, samples); }
};

/// There is a row for each measured value, and after those for each unknown's prior.
struct Survey {
  /// `of` must have no weights but the user's, and must outlive this.
  /// @throws EvaluationError if the model fails at its values.
  Survey(const Repaired& of, const Loss& loss) : problem(of), values(of.values()) {
    for (const Index i : problem.free_parameters()) {
      const Parameter& parameter = problem.parameters()[i];
      if (parameter.lower < parameter.value && parameter.value < parameter.upper) {
        unknowns.push_back(i);
      }
    }
    Index count = 0;
    for (Index k = 0; k < problem.experiment_count(); ++k) {
      for (Index output = 0; output < problem.outputs(); ++output) {
        series.push_back({k, output, count, problem.measurements(k).samples});
        count += series.back().samples;
      }
    }
    const Index rows = count + std::ssize(unknowns);
    predicted = errors = scale = Eigen::VectorXd::Zero(rows);
    slopes.setZero(rows, std::ssize(unknowns));
    std::vector<Eigen::VectorXd> residuals;
    for (Index k = 0; k < problem.experiment_count(); ++k) {
      const Index first = series[k * problem.outputs()].first;
      const Index size = residuals.emplace_back(problem.prediction(values, k)).size();
      predicted.segment(first, size) = residuals.back();
      to_residuals(residuals.back(), problem.measurements(k), problem.residual());
      const Eigen::MatrixXd jacobian = problem.jacobian(values, k);
      errors.segment(first, size) = -residuals.back();
      for (Index column = 0; column < slopes.cols(); ++column) {
        slopes.col(column).segment(first, size) = jacobian.col(unknowns[column]);
      }
    }
    standardise(estimate_noise(problem, residuals, loss, 0), loss);
    add_prior_rows(count);
  }

  const Repaired& problem;
  Eigen::VectorXd values;
  std::vector<Index> unknowns;  ///< The free parameters that are not on a bound.
  std::vector<Series> series;
  Eigen::VectorXd predicted;
  Eigen::VectorXd scale;   ///< Turns a change of the prediction into sds; 0 where none is fitted.
  Eigen::VectorXd errors;  ///< In sds: what was measured, less what is predicted.
  Eigen::MatrixXd slopes;  ///< In sds, by the unknowns.

  [[nodiscard]] const Experiment& record(const Series& one) const {
    return problem.rig().record(one.experiment);
  }

  /// The rig's values for an experiment.
  [[nodiscard]] Eigen::VectorXd values_for(Index experiment) const {
    return problem.model_values(values, experiment);
  }

  [[nodiscard]] Eigen::MatrixXd zeros(Index columns) const {
    return Eigen::MatrixXd::Zero(errors.size(), columns);
  }

 private:
  void standardise(const Eigen::VectorXd& noise, const Loss& loss) {
    for (const Series& one : series) {
      const Measurements& data = problem.measurements(one.experiment);
      const double sd = noise[one.output] > 0 ? noise[one.output] : 1;
      for (Index sample = 0, row = one.first; sample < one.samples; ++sample, ++row) {
        const double factor = std::sqrt(loss_terms(loss, errors[row] / sd).weight) / sd;
        const double weight = data.weight(data.position(sample, one.output));
        const bool relative = problem.residual() == Residual::log_ratio && predicted[row] != 0;
        scale[row] = factor * weight / (relative ? predicted[row] : 1);
        errors[row] *= factor;
        slopes.row(row) *= factor;
      }
    }
  }

  void add_prior_rows(Index first) {
    const std::vector<Index> free = problem.free_parameters();
    const PriorRows priors = prior_rows(problem.parameters(), values);
    for (Index column = 0; column < slopes.cols(); ++column) {
      const Index k = std::ranges::find(free, unknowns[column]) - free.begin();
      slopes(first + column, column) = priors.slopes[k];
      errors[first + column] = -priors.residuals[k];
    }
  }
};

/// Another explanation of a record. To add one, give its columns in a function like those of
/// sensor_rivals.hpp, and call that from Rivalry.
struct Rival {
  Eigen::MatrixXd columns{};       ///< What each of its coefficients adds to the prediction.
  Repair repair{};                 ///< What it is, unless it is a term.
  std::optional<RateTerm> term{};  ///< A term is never repaired.
  std::string subject{};           ///< The input, output or state that it concerns.
  double choices = 1;              ///< Of how many it could have been picked.
  bool whole = false;              ///< Its one coefficient can only be 1.
  bool repairable = true;

  /// A column that keeps less than this share beside the fit's own is in the model already.
  double least_novelty = 1e-6;

  double guess = missing;  ///< The start of its shared parameter, if not the first coefficient.

  double gain = 0;   ///< Set by the regression: by how much it alone lowers chi-squared,
  double merit = 0;  ///< and by how much more than chance would.
};

}  // namespace greyfit::detail::challenge
