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

namespace greyfit::detail {

/// z and l / sqrt(2) of each output of each sample in turn, and their slopes by some unknowns.
class InnovationSlopes {
 public:
  /// @throws EvaluationError if the filter blows up.
  GREYFIT_LAZY InnovationSlopes(const FilterProblem& problem, Index run,
                                std::span<const double> unknowns, std::span<const Index> wanted,
                                std::span<const Interval> bounds, Differences differences)
      : pairs(Eigen::VectorXd::Zero(2 * problem.record(run).experiment.outputs.size())),
        slopes(pairs.size(), std::ssize(wanted)),
        problem_(problem),
        run_(run),
        point_(as_vector(unknowns)),
        central_(differences == Differences::central) {
    constexpr int attempts = 3;
    for (Index k = 0; k < slopes.cols(); ++k) {
      const double size = std::abs(point_[wanted[k]]);
      open_.push_back({k, wanted[k], bounds[k], relative_step * (size > 0 ? size : 1)});
    }
    try {
      differentiate(central_);
    } catch (const EvaluationError&) {  // The model may end just below a value.
      if (!central_) {
        throw;
      }
      differentiate(false);
    }
    for (int attempt = 1; attempt < attempts && resize_steps(); ++attempt) {
      const Eigen::MatrixXd before = slopes;
      try {
        differentiate(central_);
      } catch (const EvaluationError&) {
        slopes = before;
        return;
      }
    }
  }

  Eigen::VectorXd pairs;
  Eigen::MatrixXd slopes;

 private:
  static constexpr double relative_step = 1e-5;  ///< About the cube root of epsilon.

  struct Column {
    Index column;
    Index unknown;
    Interval bounds;
    double step;
  };

  /// A filter at one moved unknown, whose change from the centre adds to a column.
  struct Probe {
    Index column;
    Index unknown;
    double offset;
    double weight;
  };

  /// Keeps the columns whose steps were not clear of both rounding and curvature, with new ones.
  GREYFIT_LAZY [[nodiscard]] bool resize_steps() {
    // The RMS change in the pairs, which are of order 1.
    const Interval useful{central_ ? 1e-6 : 1e-8, 1e-2};
    constexpr double aim = 1e-5;
    std::vector<Column> still;
    for (Column one : open_) {
      const double change =
          one.step * slopes.col(one.column).norm() / std::sqrt(static_cast<double>(pairs.size()));
      if (change > 0 ? !useful.contains(change) : one.step < relative_step) {
        one.step = change > 0 ? one.step * aim / change : relative_step;
        still.push_back(one);
      }
    }
    open_ = std::move(still);
    return !open_.empty();
  }

  /// A central difference that has no room on one side becomes a parabola on the other.
  GREYFIT_LAZY void differentiate(bool both_sides) {
    std::vector<Probe> probes;
    for (Column& one : open_) {
      const double value = point_[one.unknown];
      const double above = one.bounds.upper - value;
      const double below = value - one.bounds.lower;
      one.step = std::min(one.step, std::max(above, below) / 3);
      const double a = (value + (above > 2 * one.step ? one.step : -one.step)) - value;
      const double b =
          (value + (both_sides && one.step < std::min(above, below) ? -a : 2 * a)) - value;
      slopes.col(one.column).setZero();
      if (a != 0) {
        probes.push_back({one.column, one.unknown, a, central_ ? b / (a * (b - a)) : 1 / a});
      }
      if (a != 0 && central_) {
        probes.push_back({one.column, one.unknown, b, a / (b * (a - b))});
      }
    }
    std::span<const Probe> rest = probes;
    do {
      const std::size_t count = std::min<std::size_t>(rest.size(), Field::lanes - 1);
      filter(rest.first(count));
      rest = rest.subspan(count);
    } while (!rest.empty());
  }

  /// The centre has the first lane.
  GREYFIT_LAZY void filter(std::span<const Probe> probes) {
    std::vector<FilterValues> lanes{problem_.values(run_, as_span(point_))};
    for (const Probe& probe : probes) {
      Eigen::VectorXd moved = point_;
      moved[probe.unknown] += probe.offset;
      lanes.push_back(problem_.values(run_, as_span(moved)));
    }
    const FilterRecord& record = problem_.record(run_);
    RecordPass<FilterLanes> pass(problem_.model(), record, lanes, problem_.prepared(run_).steps);
    const auto store = [&](Index row, const FilterLanes& found) {
      pairs[row] = found[0];
      for (Index k = 0; k < std::ssize(probes); ++k) {
        slopes(row, probes[k].column) += probes[k].weight * (found[1 + k] - found[0]);
      }
    };
    for (Index sample = 0; sample < record.experiment.samples(); ++sample) {
      pass.move_to(sample);
      pass.measure(sample, [&](Index output, const Innovation<FilterLanes>& innovation) {
        const Index row = 2 * (sample * problem_.model().outputs + output);
        store(row, innovation.error / innovation.variance.sqrt());
        store(row + 1, innovation.variance.log() * (1 / std::numbers::sqrt2));
      });
    }
  }

  const FilterProblem& problem_;
  Index run_;
  Eigen::VectorXd point_;
  bool central_;
  std::vector<Column> open_;  ///< Those that are still to be found.
};

template <int...>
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
    const Eigen::VectorXd pairs =
        InnovationSlopes(problem_, run, unknowns, {}, {}, Differences::forward).pairs;
    Eigen::VectorXd residuals = Eigen::VectorXd::Zero(pairs.size() + 1);
    for (Index row = 0; row < pairs.size(); row += 2) {
      residuals[row] = pairs[row];
    }
    residuals[pairs.size()] = last_residual(run, pairs);
    return residuals;
  }

  void differentiate(Index run, std::span<const double> unknowns, std::span<const Interval> bounds,
                     JacobianRows& rows) const override {
    const InnovationSlopes found(problem_, run, unknowns, rows.wanted(), bounds, differences_);
    const Eigen::VectorXd& pairs = found.pairs;
    const Eigen::MatrixXd& slopes = found.slopes;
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

  [[nodiscard]] double last_residual(Index run, const Eigen::VectorXd& pairs) const {
    const double sum = pairs.reshaped(2, pairs.size() / 2).row(1).sum();
    return std::sqrt(std::numbers::sqrt2 * sum - floors_[run]);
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

GREYFIT_LAZY ScoringObjective::ScoringObjective(const FilterProblem& problem,
                                                Differences differences)
    : Objective(unknowns_of(problem), std::make_shared<ScoringEvaluator<>>(problem, differences)) {
  copy_parameters(problem.given());
  set_noise(1);
}

GREYFIT_LAZY Eigen::MatrixXd score_covariance(const ScoringObjective& objective,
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
