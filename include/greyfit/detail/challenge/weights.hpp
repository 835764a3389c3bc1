/// @file
/// The rivals that change what a sample is worth: bad readings, and noise of unequal size.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/bad_readings.hpp"
#include "greyfit/detail/challenge/regression.hpp"

namespace greyfit::detail::challenge {

/// Noise whose variance is proportional to 1 + (size / knee)^2, where the size is that of the
/// prediction or, for jitter, of its slope.
struct NoiseShape {
  Repair repair;
  double knee = infinity;

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd size(const Eigen::VectorXd& axis,
                                                  const Eigen::VectorXd& predicted) const {
    return repair.kind == Kind::jitter ? slope_of(axis, predicted) : predicted;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd weights(const Eigen::VectorXd& sizes) const {
    return (1 + (sizes / knee).array().square()).rsqrt();
  }
};

/// What -2 log L gains from a shape of an output's noise, where the errors have these sizes.
[[nodiscard]] inline double gain_by_shape(const Survey& survey, Index output, double knee,
                                          const Eigen::VectorXd& sizes,
                                          const Eigen::VectorXd& errors) {
  const double inverse = 1 / knee;
  double count = 0;
  double plain = 0;
  double weighted = 0;
  double logarithms = 0;
  double variances = 1;  // Their product, since logarithms are slow.
  for (const Series& one : survey.series) {
    for (Index row = one.first; row < one.first + one.samples && one.output == output; ++row) {
      if (const double square = errors[row] * errors[row]; square != 0) {
        const double variance = 1 + std::pow(inverse * sizes[row], 2);
        ++count;
        plain += square;
        weighted += square / variance;
        variances *= variance;
        if (variances > 1e250) {
          logarithms += std::log(std::exchange(variances, 1));
        }
      }
    }
  }
  return count * std::log(plain / weighted) - logarithms - std::log(variances);
}

/// The shape that an output's white errors bear out best; its knee is infinite if none does.
GREYFIT_LAZY [[nodiscard]] inline NoiseShape noise_shape(const Survey& survey,
                                                         const Regression& regression,
                                                         Index output) {
  constexpr int octaves =
      12;  // Below the largest size. A lower knee changes no weight that counts.
  NoiseShape best{{Kind::unequal_noise, output}};
  double most = chance_gain(1, 2 * octaves);
  const Eigen::VectorXd& errors = regression.left();
  for (const Kind kind : {Kind::unequal_noise, Kind::jitter}) {
    const Eigen::VectorXd& sizes = kind == Kind::jitter ? survey.speeds() : survey.predicted;
    double knee = 0;
    for (const Series& one : survey.series) {
      for (Index row = one.first; row < one.first + one.samples && one.output == output; ++row) {
        if (std::abs(sizes[row]) > knee && errors[row] != 0) {
          knee = std::abs(sizes[row]);
        }
      }
    }
    double gain = 0;  // Below 0, the knee is too low already.
    for (int octave = 0; octave < octaves && gain >= 0; ++octave, knee /= 2) {
      gain = gain_by_shape(survey, output, knee, sizes, errors);
      if (gain > most) {
        most = gain;
        best = {{kind, output}, knee};
      }
    }
  }
  return best;
}

/// A delayed output begins with what happened before the record, or in a gap, which no simulation
/// knows unless nothing did. This is 0 for those of such readings that show a motion, and else 1.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd known_readings(const Experiment& record,
                                                                 Index output, double delay) {
  constexpr double moved = 4;  // In sds of the noise.
  Eigen::VectorXd known = Eigen::VectorXd::Ones(record.samples());
  if (delay == 0) {
    return known;
  }
  const auto readings = record.outputs.col(output);
  const double noise = white_noise(readings);
  const Index inwards = delay > 0 ? 1 : -1;
  std::vector<Index> edges = gaps_in(record);
  edges.push_back(delay > 0 ? 0 : record.samples());
  for (Index edge : edges) {
    edge -= delay > 0 ? 0 : 1;
    Index inner = edge;
    while (inner + inwards >= 0 && inner + inwards < record.samples() &&
           2 * std::abs(inner - edge) < record.samples() &&
           std::abs(record.axis[inner] - record.axis[edge]) < std::abs(delay)) {
      inner += inwards;
    }
    for (Index i = edge; i != inner; i += inwards) {
      known[i] = std::abs(readings[i] - readings[inner]) > moved * noise ? 0 : known[i];
    }
  }
  return known;
}

/// Factors on the rows, and why.
struct Weighting {
  std::vector<Eigen::MatrixXd> weights{};  ///< As in Setup.
  std::vector<Repair> repairs{};
  std::vector<Index> counts{};  ///< The samples that each repair leaves out.

  void note(const Repair& repair, Index count) {
    const auto known = std::ranges::find(repairs, repair) - repairs.begin();
    if (known == std::ssize(repairs)) {
      repairs.push_back(repair);
      counts.push_back(0);
    }
    counts[known] += count;
  }

  /// Leaves out one output's bad readings. With no prediction, all suspects go.
  GREYFIT_LAZY void screen(const Experiment& record, Index experiment, Index output,
                           const Eigen::VectorXd& predicted, double delay) {
    const Eigen::VectorXd known = known_readings(record, output, delay);
    Eigen::VectorXd measured = (known.array() > 0).select(record.outputs.col(output), missing);
    if (record.weights.size() > 0) {
      measured = (record.weights.col(output).array() > 0).select(measured, missing);
    }
    const SensorFaults faults =
        predicted.size() > 0 ? sure_faults(measured, predicted) : suspects_in(measured);
    weights.resize(std::max<Index>(std::ssize(weights), experiment + 1),
                   Eigen::MatrixXd::Ones(record.samples(), record.outputs.cols()));
    weights[experiment].col(output) = faults.weights(record.samples()).cwiseProduct(known);
    for (const auto& [kind, rows] :
         {std::pair{Kind::outliers, &faults.outliers}, std::pair{Kind::clipped, &faults.clipped},
          std::pair{Kind::dropouts, &faults.dropouts}}) {
      if (!rows->empty()) {
        note({kind, output}, std::ssize(*rows));
      }
    }
  }

  GREYFIT_LAZY void shape(const NoiseShape& noise, const Experiment& record, Index experiment,
                          const Eigen::VectorXd& predicted) {
    weights[experiment].col(noise.repair.channel).array() *=
        noise.weights(noise.size(record.axis, predicted)).array();
    note(noise.repair, 0);
  }
};

/// Weights as a Regression takes them.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd row_factors(
    const Survey& survey, const std::vector<Eigen::MatrixXd>& weights) {
  Eigen::VectorXd factors = Eigen::VectorXd::Ones(survey.errors.size());
  for (const Series& one : survey.series) {
    if (!weights.empty()) {
      factors.segment(one.first, one.samples) = weights[one.experiment].col(one.output);
    }
  }
  return factors;
}

/// The bad readings that are borne out by a fit without the suspects.
GREYFIT_LAZY [[nodiscard]] inline Weighting screened(const Survey& survey) {
  const auto delay = [&](const Series& one) {
    return survey.problem.rig().sensors[one.output].delay(
        as_span(survey.values_for(one.experiment)));
  };
  WhitenessTest test;
  test.add(survey.errors);
  // Times the mean size: 5 sds. Many wild readings swell the RMS so far that they hide behind it.
  constexpr double wild = 6.3;
  if (test.passed() &&
      survey.errors.cwiseAbs().maxCoeff() < wild * survey.errors.cwiseAbs().mean() &&
      survey.problem.rig().of_sensors == survey.problem.rig().of_model) {
    Weighting none;  // A bad reading that matters would have shown as a large error, or a pattern.
    for (Index run = 0; run < survey.problem.experiment_count(); ++run) {
      none.weights.emplace_back(Eigen::MatrixXd::Ones(survey.problem.measurements(run).samples,
                                                      survey.problem.outputs()));
    }
    return none;
  }
  Weighting suspects;
  for (const Series& one : survey.series) {
    suspects.screen(survey.record(one), one.experiment, one.output, {}, delay(one));
  }
  Eigen::VectorXd predicted = survey.predicted;
  if (!suspects.repairs.empty() && !survey.unknowns.empty()) {
    const Eigen::VectorXd shift =
        Regression(survey, row_factors(survey, suspects.weights)).solve().shift;
    const Eigen::VectorXd change = product(survey.slopes, shift);
    predicted.array() +=
        (survey.scale.array() != 0).select(change.array() / survey.scale.array(), 0);
  }
  Weighting confirmed;
  for (const Series& one : survey.series) {
    confirmed.screen(survey.record(one), one.experiment, one.output, one.of(predicted), delay(one));
  }
  return confirmed;
}

}  // namespace greyfit::detail::challenge
