/// @file
/// Calibrates a beam from measured frequency responses, from a rough description and nothing else.
///
///     const UpdatedBeam fit = BeamUpdate{}.estimate(model, responses);
///
/// 1. A modal fit finds the measured modes.
/// 2. They are paired with the model's by frequency and shape. Modes that a plane beam does not
///    have, such as torsion, stay unpaired.
/// 3. The parameters are fitted to the pairs. Those that move an actuator or a sensor are searched
///    for between their bounds, so their starting values do not matter.
///    Other pairings and supports that are not ideal are tried against the result.
/// 4. The responses themselves are fitted last, and that fit is kept only if it is the better one.
#pragma once

#include <cstdint>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "greyfit/beam/updated_beam.hpp"
#include "greyfit/core/executor.hpp"
#include "greyfit/modal/modal_fit.hpp"

namespace greyfit {

/// The estimator. Unless a free parameter sets the beam's damping, each paired mode takes the
/// damping ratio that was measured, in place of the description's.
struct BeamUpdate {
  ModalFit modal{};           ///< The band, the number of modes, and the progress.
  double load = 0;            ///< Axial, N, during the measurement.
  bool fit_responses = true;  ///< Whether to try step 4.
  std::uint64_t seed = 0;     ///< For the search of the positions.
  AnyExecutor executor{};     ///< Shares out that search.
  Index first_mode =
      0;  ///< The number of the lowest measured mode, from 1; 0 lets the data decide.

  /// @param responses One for each of the model's outputs, in the order of frequency_response()
  /// unless the beam names their nodes.
  /// @throws InvalidArgument if their number or a kind disagrees with the model, if they show no
  /// mode, or as ModalFit; EvaluationError if the beam is impossible or buckles at the start.
  GREYFIT_LAZY [[nodiscard]] UpdatedBeam estimate(const BeamModel& model,
                                                  std::vector<MeasuredFrf> responses) const;

  /// The same for a test that may hold time records. With no force, only the frequencies count.
  GREYFIT_LAZY [[nodiscard]] UpdatedBeam estimate_test(const BeamModel& model,
                                                       const ModalTest& test) const;

  /// The same from natural frequencies alone. Modes may be missing from them.
  /// @throws InvalidArgument unless there are from 1 to 60, all positive.
  GREYFIT_LAZY [[nodiscard]] UpdatedBeam estimate_frequencies(
      const BeamModel& model, std::vector<double> frequency_hz) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/update-inl.hpp"
#endif
