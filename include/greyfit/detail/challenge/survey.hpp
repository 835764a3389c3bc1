/// @file
/// A fit and its derivatives laid out in rows, which is all that a rival needs to see.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <utility>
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

  GREYFIT_LAZY [[nodiscard]] auto of(Eigen::MatrixXd& all) const {
    return all.middleRows(first, samples);
  }
  GREYFIT_LAZY [[nodiscard]] auto of(const Eigen::VectorXd& all) const {
    return all.segment(first, samples);
  }
};

/// How the model is simulated for a look at the rivals. The gaps that lanes may leave are under a
/// hundredth of the least noise that is challenged.
[[nodiscard]] inline Sweep sweep_for(const Rig<>& rig, std::span<const double> values,
                                     std::span<const Index> wanted) {
  return {.values = values.first(rig.of_model),
          .wanted = wanted,
          .steps = rig.steps,
          .tolerance = 1e-7};
}

/// Simulates an experiment into its rows of `predicted`, and of some of its slopes: `columns` has
/// one or null for each of the model's values. False if the problem is more than its model, and so
/// nothing was done.
GREYFIT_LAZY [[nodiscard]] inline bool tabulated(const Repaired& problem,
                                                 const Eigen::VectorXd& values, Index experiment,
                                                 double* predicted,
                                                 std::span<double* const> columns = {}) {
  const Rig<>& rig = problem.rig();
  if (std::ssize(rig.parameters) > rig.of_model || !problem.exact_derivatives() ||
      problem.residual() != Residual::difference) {
    return false;
  }
  std::vector<Index> wanted;
  for (Index k = 0; k < std::ssize(columns); ++k) {
    if (columns[k] != nullptr) {
      wanted.push_back(k);
    }
  }
  Leg whole{.count = rig.record(experiment).samples()};
  std::vector<double*> targets;
  for (Index first = 0; first < whole.count * problem.outputs(); first += whole.count) {
    std::ranges::transform(wanted, std::back_inserter(targets),
                           [&](Index k) { return columns[k] + first; });
    targets.push_back(predicted + first);
  }
  rig.model(experiment)
      .tabulate(sweep_for(rig, as_span(problem.model_values(values, experiment)), wanted), whole,
                targets);
  return true;
}

/// There is a row for each measured value, and after those for each unknown's prior.
struct Survey {
  /// `of` must have no weights but the user's, and must outlive this.
  /// @throws EvaluationError if the model fails at its values.
  GREYFIT_LAZY Survey(const Repaired& of, const Loss& loss, const Seen* seen = nullptr)
      : problem(of), values(of.values()) {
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
    predicted = simulated = errors = scale = Eigen::VectorXd::Zero(rows);
    slopes.resize(rows, std::ssize(unknowns));
    const Index unset = problem.experiment_count() == 1 ? slopes.cols() : rows;
    slopes.bottomRows(unset).setZero();
    std::vector<Eigen::VectorXd> residuals;
    for (Index k = 0; k < problem.experiment_count(); ++k) {
      const Index first = series[k * problem.outputs()].first;
      const Index size = std::ssize(problem.measurements(k).values);
      simulate(k, first);
      predicted.segment(first, size) = residuals.emplace_back(simulated.segment(first, size));
      to_residuals(residuals.back(), problem.measurements(k), problem.residual());
      if (seen != nullptr) {
        correct(seen->residuals[k], k, residuals.back());
      }
      errors.segment(first, size) = -residuals.back();
    }
    standardise(estimate_noise(problem, residuals, loss, 0), loss);
    add_prior_rows(count);
  }

  const Repaired& problem;
  Eigen::VectorXd values;
  std::vector<Index> unknowns;  ///< The free parameters that are not on a bound.
  std::vector<Series> series;
  Eigen::VectorXd predicted;
  Eigen::VectorXd simulated;  ///< The same with the error of the problem's steps.
  Eigen::VectorXd scale;   ///< Turns a change of the prediction into sds; 0 where none is fitted.
  Eigen::VectorXd errors;  ///< In sds: what was measured, less what is predicted.
  Eigen::MatrixXd slopes;  ///< In sds, by the unknowns.

  /// No sensor has a filter or a delay.
  [[nodiscard]] bool is_read_plainly() const { return problem.rig().instant_of(1) == 1; }

  [[nodiscard]] const Experiment& record(const Series& one) const {
    return problem.rig().record(one.experiment);
  }

  /// The rig's values for an experiment.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd values_for(Index experiment) const {
    return problem.model_values(values, experiment);
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd zeros(Index columns) const {
    return Eigen::MatrixXd::Zero(errors.size(), columns);
  }

  /// The same, where only the priors' rows are set.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd blank(Index columns) const {
    Eigen::MatrixXd all(errors.size(), columns);
    all.bottomRows(slopes.cols()).setZero();
    return all;
  }

  /// How fast the prediction changes, in each row.
  GREYFIT_LAZY [[nodiscard]] const Eigen::VectorXd& speeds() const {
    if (speeds_.size() == 0) {
      speeds_.setZero(errors.size());
      for (const Series& one : series) {
        speeds_.segment(one.first, one.samples) = speeds_in(one);
      }
    }
    return speeds_;
  }

 private:
  bool complete_ = skips_nothing(problem);
  mutable Eigen::VectorXd speeds_;

  /// Every value has the weight 1.
  [[nodiscard]] bool is_plain(const Measurements& data) const {
    return complete_ && data.weights.empty() && data.noise_factors.empty();
  }

  /// On an even axis, differences of sixth order are as good as a spline, and far quicker.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd speeds_in(const Series& one) const {
    constexpr Index edge = 16;     // Samples: a spline's far end has no effect over half as many.
    constexpr double even = 1e-4;  // Of an interval.
    const Eigen::VectorXd& axis = record(one).axis;
    const auto values = one.of(predicted);
    const Index inner = one.samples - edge;
    const double interval =
        (axis[one.samples - 1] - axis[0]) / static_cast<double>(one.samples - 1);
    const auto widths = axis.tail(one.samples - 1) - axis.head(one.samples - 1);
    if (inner < edge || (widths.array() - interval).abs().maxCoeff() > even * interval) {
      return slope_of(axis, values);
    }
    const auto rise = [&](Index k) {
      return values.segment(edge / 2 + k, inner) - values.segment(edge / 2 - k, inner);
    };
    Eigen::VectorXd slope(one.samples);
    slope.head(edge) = slope_of(axis.head(edge), values.head(edge));
    slope.tail(edge) = slope_of(axis.tail(edge), values.tail(edge));
    slope.segment(edge / 2, inner) = (45 * rise(1) - 9 * rise(2) + rise(3)) * (1 / (60 * interval));
    return slope;
  }

  /// The `exact` residuals may be of a longer record.
  void correct(const Eigen::VectorXd& exact, Index experiment, Eigen::VectorXd& residuals) {
    const Measurements& data = problem.measurements(experiment);
    const Index first = series[experiment * data.outputs].first;
    if (is_plain(data) && exact.size() == residuals.size()) {
      predicted.segment(first, exact.size()) += exact - residuals;
      residuals = exact;
      return;
    }
    for (Index output = 0; output < data.outputs; ++output) {
      const double* own = &exact[output * (exact.size() / data.outputs)];
      for (Index at = data.position(0, output); at < data.position(0, output + 1); ++at, ++own) {
        const double weight = data.weight(at);
        predicted[first + at] +=
            weight > 0 ? (*own - std::exchange(residuals[at], *own)) / weight : 0;
      }
    }
  }

  /// Sets an experiment's rows of `simulated`, and of the slopes of its residuals.
  GREYFIT_LAZY void simulate(Index experiment, Index first) {
    const Measurements& data = problem.measurements(experiment);
    const auto columns_for = [&](const std::vector<Index>& positions) {
      std::vector<double*> columns(positions.size());
      std::ranges::transform(positions, columns.begin(), [&](Index i) {
        const Index column = std::ranges::find(unknowns, i) - unknowns.begin();
        return column < slopes.cols() ? &slopes(first, column) : nullptr;
      });
      return columns;
    };
    if (tabulated(problem, values, experiment, &simulated[first],
                  columns_for(Rerouted::layout_of(problem, experiment)))) {
      for (Index at = 0; at < std::ssize(data.values) && !is_plain(data); ++at) {
        if (const double weight = data.weight(at); weight == 0) {
          slopes.row(first + at).setZero();
        } else if (weight != 1) {
          slopes.row(first + at) *= weight;
        }
      }
      return;
    }
    slopes.middleRows(first, std::ssize(data.values)).setZero();
    simulated.segment(first, std::ssize(data.values)) = problem.prediction(values, experiment);
    const std::vector<double*> columns = columns_for(problem.free_parameters(experiment));
    problem.stream_jacobian(values, experiment, [&](const JacobianBlock& block) {
      for (Index k = 0; k < std::ssize(columns); ++k) {
        for (Index row = 0; row < block.size && columns[k] != nullptr; ++row) {
          columns[k][data.position(block.samples[row], block.outputs[row])] = block.rows(row, k);
        }
      }
    });
  }

  GREYFIT_LAZY void standardise(const Eigen::VectorXd& noise, const Loss& loss) {
    Eigen::VectorXd factors = Eigen::VectorXd::Ones(errors.size());
    for (const Series& one : series) {
      const Measurements& data = problem.measurements(one.experiment);
      const double inverse_sd = noise[one.output] > 0 ? 1 / noise[one.output] : 1;
      if (is_plain(data) && loss.kind == Loss::Kind::squared) {
        factors.segment(one.first, one.samples).setConstant(inverse_sd);
        scale.segment(one.first, one.samples).setConstant(inverse_sd);
        continue;
      }
      for (Index sample = 0, row = one.first; sample < one.samples; ++sample, ++row) {
        const double weight = loss_terms(loss, errors[row] * inverse_sd).weight;
        factors[row] = weight == 1 ? inverse_sd : inverse_sd * std::sqrt(weight);
        scale[row] = factors[row] * data.weight(data.position(sample, one.output));
      }
    }
    if (problem.residual() == Residual::log_ratio) {
      scale = (predicted.array() != 0).select(scale.cwiseQuotient(predicted), scale);
    }
    errors.array() *= factors.array();
    for (auto column : slopes.colwise()) {
      column.array() *= factors.array();
    }
  }

  GREYFIT_LAZY void add_prior_rows(Index first) {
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
  std::string subject{};           ///< The state in whose rate a term stands.
  double choices = 1;              ///< Of how many it could have been picked.
  bool whole = false;              ///< Its one coefficient can only be 1.
  bool repairable = true;
  bool refines = false;  ///< It is the next order of a repair that was made.

  /// A column that keeps less than this share beside the fit's own is in the model already.
  double least_novelty = 1e-6;

  double guess = missing;  ///< The start of its shared parameter, if not the first coefficient.

  double gain = 0;   ///< Set by the regression: by how much it alone lowers chi-squared,
  double merit = 0;  ///< and by how much more than chance would.

  /// The model has it already. That is judged with no colour, since whitening would magnify the
  /// small error of a term's column into something new.
  bool in_model = false;
};

}  // namespace greyfit::detail::challenge
