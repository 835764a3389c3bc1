/// @file
/// Frequency responses from records of one input x and one output y.
///
///     H1 = Sxy / Sxx     H2 = Syy / conj(Sxy)     coherence = H1 / H2
///
/// Noise on the output leaves H1 unbiased, and noise on the input H2. An output that lags the
/// input has a negative phase.
#pragma once

#include <cstdint>
#include <vector>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/core/warning.hpp"
#include "greyfit/signal/sampling.hpp"
#include "greyfit/signal/spectrum.hpp"

namespace greyfit {

/// Which ratio of spectra is taken.
enum class FrfEstimator : std::uint8_t {
  h1,  ///< For noise on the output.
  h2,  ///< For noise on the input; often better at a resonance.
};

/// A measured response, in the output's unit over the input's. A line without input is NaN.
struct MeasuredFrf : FrequencyResponse {
  Eigen::VectorXd coherence{};      ///< From 0 to 1; NaN after one average, which would give 1.
  Index averages = 0;               ///< Segments or hits.
  std::vector<Warning> warnings{};  ///< `double_hit`, `leakage`.
  TestPoint point{};                ///< Where the output was measured, if that is known.
  TestPoint reference{};            ///< Likewise the input.
  double blur_hz = 0;               ///< The half-width that a window gives to a pure tone.
};

/// For a continuous excitation, such as noise or a repeated sweep.
struct FrfOptions {
  ResponseKind kind = ResponseKind::other;    ///< What the records are; passed to the result.
  FrfEstimator estimator = FrfEstimator::h1;  ///< See FrfEstimator.
  Welch welch{};                              ///< How the record is cut up.

  /// Of a periodic input, s. Unless it is 0, the segments are single periods, with no window.
  double period = 0;
};

/// For hammer hits. Each record is transformed whole.
struct ImpactOptions {
  ResponseKind kind = ResponseKind::other;    ///< What the records are; passed to the result.
  FrfEstimator estimator = FrfEstimator::h1;  ///< See FrfEstimator.

  /// The force is taken as zero from this long after its peak, s, which keeps out its noise.
  double force_window = infinity;

  /// Both signals are multiplied by exp(-decay_rate t), 1/s, so that a response which still rings
  /// does not leak. It adds decay_rate / frequency (in rad/s) to every damping ratio.
  double decay_rate = 0;
};

/// The response of a record's one output to its one input, with the axis in s.
/// @throws InvalidArgument as sample_interval() and cross_spectra(), or if the input is constant.
GREYFIT_LAZY [[nodiscard]] MeasuredFrf estimate_frf(const Experiment& record,
                                                    const FrfOptions& options = {});

/// The response averaged over hammer hits, each a record with the force as its input.
/// @throws InvalidArgument if there is none, if they differ in length or rate, if an option is
/// negative, or as sample_interval().
GREYFIT_LAZY [[nodiscard]] MeasuredFrf impact_frf(const std::vector<Experiment>& hits,
                                                  const ImpactOptions& options = {});

/// The frequency response assurance criterion |a* b|^2 / (|a|^2 |b|^2): 1 if two responses differ
/// only by a factor. Lines that either lacks are left out.
/// @throws InvalidArgument if the lengths differ.
[[nodiscard]] double frac(const Eigen::VectorXcd& first, const Eigen::VectorXcd& second);

namespace detail {

/// As sample_interval(), but it also takes stamps that were summed in single precision.
GREYFIT_LAZY [[nodiscard]] double even_interval(const Eigen::VectorXd& time);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/frf-inl.hpp"
#endif
