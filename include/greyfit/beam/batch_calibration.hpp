/// @file
/// Calibrates a batch of nominally equal beams, each measured at several axial loads, and checks
/// how well the result predicts a beam that it has not seen. `forward_paper` and `pooled_paper` are
/// the two methods of the paper that beam_column.hpp names; the others and the coverage are ours.
///
///     const BatchCalibration pooled{.method = BatchCalibration::Method::pooled};
///     const Population estimate = pooled.estimate(model, specimens);
///     const BandCoverage coverage = pooled.cross_validate(model, specimens);
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "greyfit/core/frequency_response.hpp"
#include "greyfit/estimate/population.hpp"

namespace greyfit {

/// A beam's one response at one load, without missing lines.
struct BeamCurve {
  double load = 0;               ///< Axial, N.
  FrequencyResponse response{};  ///< By rising frequency.
};

/// One beam, or one bending plane of one.
struct BeamSpecimen {
  std::string name{};               ///< For messages.
  std::string system{};             ///< Specimens that share one are held out together.
  std::vector<BeamCurve> curves{};  ///< Its measurements.

  /// All curves as one experiment for a BeamModel.
  /// @throws InvalidArgument unless each has a value for each frequency.
  [[nodiscard]] ComplexExperiment lines() const;

  /// The sd of the log magnitude, from the median of its second differences. It needs no model.
  GREYFIT_LAZY [[nodiscard]] double relative_noise() const;
};

/// The share of unseen magnitudes that lie inside a predicted 95% band; NaN if it is not known.
struct BandCoverage {
  double plain = missing;       ///< Of the band as it is, which describes a beam without noise.
  double with_noise = missing;  ///< Of the band widened by the noise of the measurement.
  Index folds = 0;              ///< Of the cross-validation, if there was one.

  /// Whether it is below 85%, where sampling error seldom takes a true 95% band.
  [[nodiscard]] bool fails() const { return with_noise < 0.85; }
};

/// The estimator. It is far faster with a model that is reduced().
struct BatchCalibration {
  /// How the specimens are combined.
  enum class Method : std::uint8_t {
    forward_paper,  ///< Fits each by its plain residuals (eq. 8), then independent normals.
    forward,        ///< Fits each by its log residuals, then a normal with full covariance.
    pooled,         ///< One posterior for all, from frf_features() (eq. 10). It is the mean beam's.
    hierarchical,   ///< Infers the mean and covariance of the population; see Hierarchical.
    /// The posterior of `pooled` by the paper's Algorithm 1: one chain of plain Metropolis steps.
    /// The paper gives no proposal, so ours has the posterior's shape, and its 27% of acceptance.
    pooled_paper,
  };

  Method method = Method::hierarchical;  ///< See Method.
  Index draws = 50000;  ///< Of `pooled`; `hierarchical` makes 1/25 of them, or 2000, in each chain.
  Eigen::VectorXd feature_sd{};  ///< Of the three features, for `pooled`; empty estimates them.
  std::uint64_t seed = 0;        ///< For the draws.
  AnyExecutor executor{};        ///< Shares out specimens and chains.
  ProgressCallback progress{};   ///< Hears of the fits and the sampling.

  /// The distribution of a new specimen's parameters. The forward methods give a lone specimen's
  /// own error bars. Besides its estimator's, the warnings are `few_specimens`, `flipped_sign`,
  /// `no_peak` and `poor_fit`.
  /// @throws InvalidArgument if there is no specimen, if the model has several outputs, if
  /// `hierarchical` has one specimen, or if `pooled` finds no peak.
  GREYFIT_LAZY [[nodiscard]] Population estimate(const BeamModel& model,
                                                 const std::vector<BeamSpecimen>& specimens) const;

  /// Holds out each of up to five folds of whole systems, calibrates on the rest, and scores up to
  /// 600 lines of each held-out specimen. Unknown if a fold would leave under two specimens.
  /// @throws InvalidArgument as estimate().
  GREYFIT_LAZY [[nodiscard]] BandCoverage cross_validate(
      const BeamModel& model, const std::vector<BeamSpecimen>& specimens) const;

  /// If the coverage of an estimate fails, adds the warning `poor_coverage`. The verdict is then at
  /// best `approximate`, and `unreliable` below 50%.
  void judge(const BandCoverage& coverage, Estimate& estimate) const;

  /// Whether the method gives one posterior for all specimens.
  [[nodiscard]] bool is_pooled() const {
    return method == Method::pooled || method == Method::pooled_paper;
  }
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/batch_calibration-inl.hpp"
#include "greyfit/detail/beam/batch_coverage-inl.hpp"
#endif
