/// @file
/// The bodies of oscillator/resonance_curve.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/description.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"

namespace greyfit {
namespace detail {

/// Its outputs are the amplitude, and the phase if `lag` is not 0.
struct SteadyResponse {
  Measured measured = Measured::displacement;
  double lag = 0;  ///< 1 if the phase is given as a lag, and -1 if as a lead.

  [[nodiscard]] Index outputs() const { return lag == 0 ? 1 : 2; }

  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all{{.name = "linear_damping", .unit = "1/s", .lower = 0},
                               {.name = "linear_stiffness", .unit = "1/s^2", .lower = 0},
                               {.name = "input_gain"},
                               {.name = "phase_offset", .unit = "rad"}};
    all.resize(2 + outputs());
    return all;
  }

  template <Number Scalar>
  void predict(std::span<const Scalar> values, const Experiment& curve,
               Matrix<Scalar>& predicted) const {
    for (Index point = 0; point < curve.samples(); ++point) {
      const double rate = 2 * std::numbers::pi * curve.axis[point];
      const Scalar along = values[1] - rate * rate;
      const Scalar across = values[0] * rate;
      predicted(point, 0) = values[2] * std::pow(rate, static_cast<int>(measured)) /
                            sqrt(along * along + across * across);
      if (lag != 0) {
        predicted(point, 1) = values[3] + lag * atan2(across, along);
      }
    }
  }
};

/// The points that have an amplitude, by rising frequency, with the phase unwrapped.
[[nodiscard]] inline ResonanceCurve in_order(const ResonanceCurve& curve) {
  const std::string label = curve.name.empty() ? "the resonance curve" : curve.name;
  const Index count = curve.frequency_hz.size();
  require(
      curve.amplitude.size() == count && (curve.phase.size() == 0 || curve.phase.size() == count),
      label, " needs an amplitude, and a phase if it has any, at each of its ", count,
      " frequencies");
  require(curve.frequency_hz.allFinite(), label, " has a missing frequency");
  std::vector<Index> rows;
  for (Index row = 0; row < count; ++row) {
    require(curve.frequency_hz[row] >= 0 && !(curve.amplitude[row] < 0), label,
            " has a negative frequency or amplitude in row ", row + 1,
            "; convert decibels to a ratio");
    if (!std::isnan(curve.amplitude[row])) {
      rows.push_back(row);
    }
  }
  constexpr std::size_t fewest_points = 5;
  require(rows.size() >= fewest_points, label, " has too few points: ", rows.size(),
          ", where at least ", fewest_points, " are needed");
  std::ranges::sort(rows, {}, [&](Index row) { return std::pair(curve.frequency_hz[row], row); });
  ResonanceCurve sorted{curve.frequency_hz(rows), curve.amplitude(rows), {}, label};
  require(
      sorted.frequency_hz[0] < sorted.frequency_hz.maxCoeff() && sorted.amplitude.maxCoeff() > 0,
      label, " has only one frequency, or no amplitude");
  if (!curve.phase.array().isNaN().all()) {
    sorted.phase = curve.phase(rows);
    for (double earlier = missing; double& phase : sorted.phase) {
      phase = std::isnan(earlier) ? phase
                                  : earlier + std::remainder(phase - earlier, 2 * std::numbers::pi);
      earlier = std::isnan(phase) ? earlier : phase;
    }
  }
  return sorted;
}

/// The best of a grid of frequencies around the peak and of damping ratios, with the gain
/// regressed.
[[nodiscard]] inline Eigen::VectorXd guess_response(const SteadyResponse& model,
                                                    const Experiment& curve) {
  Index peak = 0;
  curve.outputs.col(0).maxCoeff(&peak);
  Eigen::VectorXd best;
  double least = infinity;
  for (const Index side : {std::max<Index>(peak - 1, 0), std::min(peak + 1, curve.samples() - 1)}) {
    for (const double share : {0.0, 0.2, 0.4}) {
      const double natural = 2 * std::numbers::pi *
                             std::max(std::lerp(curve.axis[peak], curve.axis[side], share),
                                      1e-3 * curve.axis.maxCoeff());
      for (int step = 0; step <= 20; ++step) {
        Eigen::VectorXd values =
            Eigen::Vector4d(2 * std::ldexp(natural, -step), natural * natural, 1, 0)
                .head(2 + model.outputs());
        const Eigen::MatrixXd shape = predict(model, values, curve);
        values[2] = shape.col(0).dot(curve.outputs.col(0)) / shape.col(0).squaredNorm();
        if (const double misfit = (values[2] * shape.col(0) - curve.outputs.col(0)).norm();
            misfit < least) {
          least = misfit;
          best = values;
        }
      }
    }
  }
  require(best.size() > 0, curve.name, " has values too large to fit");
  if (model.outputs() == 2) {
    const Eigen::ArrayXd gap = curve.outputs.col(1) - predict(model, best, curve).col(1);
    best[3] = gap.isNaN().select(0, gap).sum() / static_cast<double>(gap.isFinite().count());
  }
  return best;
}

}  // namespace detail

GREYFIT_INLINE ResonanceCurveEstimate
ResonanceCurveFit::estimate(const ResonanceCurve& curve) const {
  constexpr double clearly_better = 5;  // In log likelihood.
  constexpr Index drawn_points = 400;
  ResonanceCurveEstimate result;
  result.curve = detail::in_order(curve);
  Experiment points{.axis = result.curve.frequency_hz,
                    .outputs = result.curve.amplitude,
                    .name = result.curve.name};
  detail::SteadyResponse model;
  if (const Eigen::VectorXd& phase = result.curve.phase; phase.size() > 0) {
    points.outputs.conservativeResize(Eigen::NoChange, 2);
    points.outputs.col(1) = phase;
    std::vector<double> known;
    std::ranges::copy_if(phase, std::back_inserter(known),
                         [](double one) { return !std::isnan(one); });
    model.lag = known.back() > known.front() ? 1 : -1;
  }
  for (const Measured kind : {Measured::displacement, Measured::velocity, Measured::acceleration}) {
    if (measured.value_or(kind) != kind) {
      continue;
    }
    Problem problem{detail::SteadyResponse{kind, model.lag}, points};
    problem.set_values(detail::guess_response(problem.model(), points));
    Estimate found = fit.estimate(problem);
    const double needed = result.measured == Measured::displacement ? clearly_better : 0;
    if (result.parameters.empty() || found.log_likelihood > result.log_likelihood + needed) {
      static_cast<Estimate&>(result) = std::move(found);
      result.measured = model.measured = kind;
    }
  }
  result.method = "resonance curve";
  result.natural_frequency_hz = derive(result, [](const ParameterValues& values) {
    return std::sqrt(values["linear_stiffness"]) / (2 * std::numbers::pi);
  });
  result.damping_ratio = derive(result, [](const ParameterValues& values) {
    return values["linear_damping"] / (2 * std::sqrt(values["linear_stiffness"]));
  });
  const Interval band{points.axis[0], points.axis[points.samples() - 1]};
  if (!band.contains(result.natural_frequency_hz.value)) {
    result.doubt(Verdict::unreliable,
                 "the resonance lies outside the frequencies that were measured",
                 "measure on both sides of the peak");
  }
  if (!(result.damping_ratio.sd < result.damping_ratio.value / 2)) {
    result.doubt(Verdict::unreliable, "the points do not show the width of the peak",
                 "measure more points near it");
  }
  detail::judge_resonance(result, {missing, result.natural_frequency_hz, result.damping_ratio}, {});
  const Experiment grid{.axis = Eigen::VectorXd::LinSpaced(drawn_points, band.lower, band.upper)};
  const Eigen::MatrixXd drawn = predict(model, result.values(), grid);
  result.model = {grid.axis, drawn.col(0), model.lag != 0 ? drawn.rightCols(1) : Eigen::VectorXd(),
                  "model"};
  return result;
}

}  // namespace greyfit
