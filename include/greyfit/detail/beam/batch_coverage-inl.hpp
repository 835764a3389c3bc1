/// @file
/// The cross-validation of beam/batch_calibration.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/analysis/draws.hpp"
#include "greyfit/analysis/envelope.hpp"
#include "greyfit/beam/batch_calibration.hpp"

namespace greyfit {
namespace detail {

/// Lines that are spread evenly over all of a specimen's curves.
GREYFIT_LAZY [[nodiscard]] inline ComplexExperiment scored_lines(const BeamSpecimen& specimen) {
  constexpr Index most = 600;
  ComplexExperiment lines = specimen.lines();
  const Index count = std::min(lines.samples(), most);
  for (Index i = 0; i < count; ++i) {
    const Index row = i * lines.samples() / count;
    lines.axis[i] = lines.axis[row];
    lines.inputs(i) = lines.inputs(row);
    lines.outputs(i) = lines.outputs(row);
  }
  return lines.segment(0, count);
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd log_magnitude(const Eigen::MatrixXcd& response) {
  return response.cwiseAbs2().array().log() / 2;
}

/// The 95% band of a measurement: the spread and the noise add in quadrature.
[[nodiscard]] inline Band widened_band(const Prediction& prediction, double noise_sd) {
  constexpr double sds_in_band = 1.96;
  Band band = prediction.band;
  for (Index i = 0; i < band.lower.size(); ++i) {
    const double middle = prediction.median(i);
    band.lower(i) = middle - std::hypot(band.lower(i) - middle, sds_in_band * noise_sd);
    band.upper(i) = middle + std::hypot(band.upper(i) - middle, sds_in_band * noise_sd);
  }
  return band;
}

/// Adds each held-out specimen's coverage to `sum`.
GREYFIT_LAZY inline void add_coverage(const BeamModel& model, const Eigen::MatrixXd& draws,
                                      const std::vector<BeamSpecimen>& held_out,
                                      const AnyExecutor& executor, BandCoverage& sum) {
  ComplexExperiment lines;
  Prediction prediction;
  for (const BeamSpecimen& specimen : held_out) {
    const ComplexExperiment previous = std::exchange(lines, scored_lines(specimen));
    if (lines.samples() != previous.samples() || lines.axis != previous.axis ||
        lines.inputs != previous.inputs) {
      const auto response = [&](const Eigen::VectorXd& values) {
        Eigen::MatrixXcd predicted;
        model.predict(as_span(values), lines, predicted);
        return log_magnitude(predicted);
      };
      prediction = MonteCarlo{.executor = executor}.propagate(response, draws);
    }
    const Eigen::MatrixXd measured = log_magnitude(lines.outputs);
    sum.plain += prediction.band.coverage(measured);
    sum.with_noise += widened_band(prediction, specimen.relative_noise()).coverage(measured);
  }
}

/// Each specimen's fold. Systems are dealt out in the order in which they appear, and a specimen
/// that names none is a system by itself.
[[nodiscard]] inline std::vector<Index> folds_of(const std::vector<BeamSpecimen>& specimens) {
  constexpr Index most_folds = 5;
  std::map<std::string, Index> numbers;
  std::vector<Index> folds;
  Index systems = 0;
  for (const BeamSpecimen& specimen : specimens) {
    if (specimen.system.empty() || !numbers.contains(specimen.system)) {
      numbers[specimen.system] = systems++;
    }
    folds.push_back(numbers[specimen.system] % most_folds);
  }
  return folds;
}

}  // namespace detail

GREYFIT_LAZY BandCoverage BatchCalibration::cross_validate(
    const BeamModel& model, const std::vector<BeamSpecimen>& specimens) const {
  constexpr Index brief_draws = 8000;  // Enough for a band, and there are five calibrations.
  constexpr Index band_draws = 1000;
  detail::require(!specimens.empty(), "a calibration needs at least one specimen");
  const std::vector<Index> folds = detail::folds_of(specimens);
  BatchCalibration brief = *this;
  brief.draws = std::min(draws, brief_draws);
  BandCoverage sum{0, 0, std::ranges::max(folds) + 1};
  for (Index fold = 0; fold < sum.folds; ++fold) {
    std::vector<BeamSpecimen> kept;
    std::vector<BeamSpecimen> held_out;
    for (std::size_t i = 0; i < specimens.size(); ++i) {
      (folds[i] == fold ? held_out : kept).push_back(specimens[i]);
    }
    if (kept.size() < 2) {
      return {};
    }
    const Population fitted = brief.estimate(model, kept);
    if (fitted.draws.rows() == 0) {
      return {.folds = sum.folds};
    }
    detail::add_coverage(model, draw_parameters(model.parameters(), fitted, band_draws, seed),
                         held_out, executor, sum);
  }
  const auto count = static_cast<double>(specimens.size());
  return {sum.plain / count, sum.with_noise / count, sum.folds};
}

}  // namespace greyfit
