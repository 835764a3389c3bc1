/// @file
/// An oscillator's estimate as people read it: the verdict, then the frequency and the damping.
///
///     std::cout << fit;
///     oscillator_report(problem.experiments(), fit).save("decay.html");
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "greyfit/io/labels.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/report/html.hpp"

namespace greyfit {

/// As for any Estimate, with the natural frequency and the damping ratio after the verdict, and a
/// short table of them if they change with the amplitude.
GREYFIT_LAZY [[nodiscard]] std::string summary(const OscillatorEstimate& estimate,
                                               const SummaryOptions& options = {});

/// The same for a resonance curve.
GREYFIT_LAZY [[nodiscard]] std::string summary(const ResonanceCurveEstimate& estimate,
                                               const SummaryOptions& options = {});

/// Prints summary(estimate).
GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const OscillatorEstimate& estimate);

/// Prints summary(estimate).
GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const ResonanceCurveEstimate& estimate);

/// The frequency and the damping ratio against the amplitude, which is in `unit`, with their 95%
/// bands, over the cycles that were measured. It is empty if there is no backbone.
GREYFIT_LAZY [[nodiscard]] Figure backbone_plot(const OscillatorEstimate& estimate,
                                                const std::string& unit = "");

/// One of the records, from 0, with what was fitted, what was left out, and the model.
/// @throws InvalidArgument if the estimate is not of these records.
GREYFIT_LAZY [[nodiscard]] Plot record_plot(const std::vector<Experiment>& records, Index record,
                                            const OscillatorEstimate& estimate,
                                            const Labels& labels = {});

/// The summary, both of those plots, and the residuals of each span.
/// @throws InvalidArgument as record_plot() does.
GREYFIT_LAZY [[nodiscard]] Report oscillator_report(const std::vector<Experiment>& records,
                                                    const OscillatorEstimate& estimate,
                                                    const Labels& labels = {},
                                                    const SummaryOptions& options = {});

/// The summary, and the model over the points. `amplitude` labels their axis.
GREYFIT_LAZY [[nodiscard]] Report oscillator_report(const ResonanceCurveEstimate& estimate,
                                                    const std::string& amplitude = "amplitude",
                                                    const SummaryOptions& options = {});

/// J above the acceleration, each with the zero that is used: the paper's figures 3 to 5.
GREYFIT_LAZY [[nodiscard]] Figure crossing_plot(const RunCrossings& run);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/oscillator_report-inl.hpp"
#endif
