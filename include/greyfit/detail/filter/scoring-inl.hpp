/// @file
/// The bodies of detail/filter/scoring.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/scoring.hpp"
#include "greyfit/detail/numeric/finite_difference.hpp"

namespace greyfit::detail {

class ScoringEvaluator final : public Evaluator {
 public:
  ScoringEvaluator(FilterProblem problem, Differences differences)
      : problem_(std::move(problem)), differences_(differences) {
    for (Index run = 0; run < problem_.given().experiment_count(); ++run) {
      const FilterRecord& record = problem_.record(run);
      const Index rows = 2 * record.experiment.outputs.size() + 1;
      observed_.push_back({.values = zeros_.emplace_back(rows, 0.0),
                           .weights = {},
                           .samples = rows,
                           .outputs = 1,
                           .label = record.label});
      floors_.push_back(least_log_variances(record));
    }
  }

  [[nodiscard]] const std::vector<Measurements>& observed() const override { return observed_; }
  [[nodiscard]] bool exact() const override { return false; }
  [[nodiscard]] bool causal() const override { return false; }
  [[nodiscard]] std::shared_ptr<const Evaluator> head(double /*fraction*/) const override {
    return nullptr;
  }

  [[nodiscard]] Eigen::VectorXd predict(Index run,
                                        std::span<const double> unknowns) const override {
    const Eigen::VectorXd pairs = pairs_at(run, unknowns);
    Eigen::VectorXd residuals = Eigen::VectorXd::Zero(pairs.size() + 1);
    for (Index row = 0; row < pairs.size(); row += 2) {
      residuals[row] = pairs[row];
    }
    residuals[pairs.size()] = last_residual(run, pairs);
    return residuals;
  }

  void differentiate(Index run, std::span<const double> unknowns, std::span<const Interval> bounds,
                     JacobianRows& rows) const override {
    const VectorFunction function = [&](const Eigen::VectorXd& at) {
      return pairs_at(run, as_span(at));
    };
    const Eigen::VectorXd point = as_vector(unknowns);
    const Eigen::VectorXd pairs = function(point);
    Eigen::MatrixXd slopes(pairs.size(), std::ssize(bounds));
    for (Index k = 0; k < slopes.cols(); ++k) {
      if (differences_ == Differences::central ||
          !forward_difference(function, point, pairs, rows.wanted()[k], bounds[k], slopes.col(k))) {
        slopes.col(k) = finite_difference(function, point, pairs, rows.wanted().subspan(k, 1),
                                          bounds.subspan(k, 1));
      }
    }
    const double last = last_residual(run, pairs);
    Eigen::VectorXd of_error(slopes.cols());
    Eigen::VectorXd of_variance(slopes.cols());
    Eigen::VectorXd of_last = Eigen::VectorXd::Zero(slopes.cols());
    for (Index row = 0; row < pairs.size(); row += 2) {
      const double z = pairs[row];
      for (Index k = 0; k < slopes.cols(); ++k) {
        of_variance[k] = slopes(row + 1, k);
        of_error[k] = slopes(row, k) + z * of_variance[k] / std::numbers::sqrt2;
        of_last[k] += (1 - z * z) * of_variance[k] / (std::numbers::sqrt2 * last);
      }
      rows.add(row, 0, z, as_span(of_error));
      rows.add(row + 1, 0, 0.0, as_span(of_variance));
    }
    rows.add(pairs.size(), 0, last, as_span(of_last));
  }

 private:
  /// The sum of l0, less 1 so that the last residual is never 0.
  [[nodiscard]] double least_log_variances(const FilterRecord& record) const {
    constexpr double margin = 10;  // For each measurement; it keeps the last row's slopes small.
    double sum = -1;
    for (Index output = 0; output < problem_.model().outputs; ++output) {
      const Index k = std::ssize(problem_.disturbances()) + output;
      const double least = problem_.noise_units()[k] * std::sqrt(problem_.noise()[k].lower);
      for (const Index sample : record.measured_samples(output, record.experiment.samples())) {
        sum += 2 * std::log(least / record.weight(sample, output)) - margin;
      }
    }
    return sum;
  }

  /// z and l / sqrt(2) of each output of each sample in turn.
  [[nodiscard]] Eigen::VectorXd pairs_at(Index run, std::span<const double> unknowns) const {
    const Innovations found = problem_.innovations(run, unknowns);
    Eigen::VectorXd pairs(2 * found.standardised.size());
    for (Index sample = 0, row = 0; sample < found.standardised.rows(); ++sample) {
      for (Index output = 0; output < found.standardised.cols(); ++output) {
        pairs[row++] = found.standardised(sample, output);
        pairs[row++] = found.log_variance(sample, output) / std::numbers::sqrt2;
      }
    }
    return pairs;
  }

  [[nodiscard]] double last_residual(Index run, const Eigen::VectorXd& pairs) const {
    const double sum = pairs.reshaped(2, pairs.size() / 2).row(1).sum();
    return std::sqrt(std::numbers::sqrt2 * sum - floors_[run]);
  }

  /// Returns false if no step up is clear of both rounding and curvature.
  [[nodiscard]] static bool forward_difference(const VectorFunction& function,
                                               const Eigen::VectorXd& point,
                                               const Eigen::VectorXd& centre, Index coordinate,
                                               const Interval& bounds,
                                               Eigen::Ref<Eigen::VectorXd> slope) {
    constexpr double relative_step = 1e-5;
    constexpr Interval useful{1e-8, 1e-2};  // The RMS change in the pairs, which are of order 1.
    constexpr double aim = 1e-5;
    double step = relative_step * (point[coordinate] == 0 ? 1 : std::abs(point[coordinate]));
    Eigen::VectorXd moved = point;
    for (int attempt = 0; attempt < 3 && bounds.contains(point[coordinate] + step); ++attempt) {
      moved[coordinate] = point[coordinate] + step;
      try {
        slope = function(moved) - centre;
      } catch (const EvaluationError&) {
        return false;
      }
      const double change = slope.norm() / std::sqrt(static_cast<double>(slope.size()));
      if (useful.contains(change)) {
        slope /= moved[coordinate] - point[coordinate];
        return true;
      }
      if (!(change > 0)) {
        return false;
      }
      step *= aim / change;
    }
    return false;
  }

  FilterProblem problem_;
  Differences differences_;
  std::vector<std::vector<double>> zeros_;  ///< What each experiment's rows are compared with.
  std::vector<Measurements> observed_;
  std::vector<double> floors_;
};

[[nodiscard]] inline std::vector<Parameter> unknowns_of(const FilterProblem& problem) {
  std::vector<Parameter> unknowns = problem.model().parameters;
  unknowns.resize(problem.model().first_state());
  unknowns.insert(unknowns.end(), problem.noise().begin(), problem.noise().end());
  return unknowns;
}

GREYFIT_INLINE ScoringObjective::ScoringObjective(const FilterProblem& problem,
                                                  Differences differences)
    : Objective(unknowns_of(problem), std::make_shared<ScoringEvaluator>(problem, differences)) {
  copy_parameters(problem.given());
  set_noise(1);
}

GREYFIT_INLINE Eigen::MatrixXd score_covariance(const ScoringObjective& objective,
                                                const Eigen::VectorXd& values) {
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(values.size(), values.size());
  for (Index run = 0; run < objective.experiment_count(); ++run) {
    const std::vector<Index> free = objective.free_parameters(run);
    const Index pairs = objective.measurements(run).samples / 2;
    // As many stretches as each has measurements balances their length against their number.
    const Index length = 1 + static_cast<Index>(std::sqrt(static_cast<double>(pairs)));
    Eigen::MatrixXd scores = Eigen::MatrixXd::Zero(values.size(), pairs / length + 1);
    double z = 0;
    objective.stream_jacobian(values, run, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size && block.samples[row] < 2 * pairs; ++row) {
        const bool of_error = block.samples[row] % 2 == 0;
        z = of_error ? block.rows(row, std::ssize(free)) : z;
        const double factor = of_error ? z : (1 - z * z) / std::numbers::sqrt2;
        for (Index k = 0; k < std::ssize(free); ++k) {
          scores(free[k], block.samples[row] / 2 / length) += factor * block.rows(row, k);
        }
      }
    });
    total += scores.lazyProduct(scores.transpose());
  }
  return total;
}

}  // namespace greyfit::detail
