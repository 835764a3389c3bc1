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
#include "greyfit/core/executor.hpp"
#include "greyfit/modal/modal_fit.hpp"

namespace greyfit {

/// A measured mode beside the updated model's.
struct ModePair {
  Index measured = 0;              ///< Its position in the modal fit's modes, from 0.
  Index number = 0;                ///< The model's elastic mode, counted from 1.
  double frequency_hz = missing;   ///< The model's.
  double damping_ratio = missing;  ///< The model's.
  Eigen::VectorXd shape{};         ///< The model's modal constants, as Mode::shape.
  double mac = missing;            ///< Of that with the real_shape() of the measured mode.
};

/// The parameters of a beam, and how well it then matches. Besides those of LeastSquares, it may
/// carry the warnings `confounded`, `mesh_refined`, `scale`, `second_solution`, `soft_support` and
/// `unpaired_mode`.
struct UpdatedBeam : Estimate {
  Beam beam{};                    ///< At the estimate, with its damping.
  ModalEstimate measured{};       ///< The modal fit, with its responses in the beam's order.
  std::vector<ModePair> pairs{};  ///< By rising frequency.
  Eigen::VectorXd frac{};         ///< Of each response with the model's; see frac().
  double scale = 1;  ///< The responses over the model's, if no parameter accounts for that factor.
  bool fitted_responses = false;  ///< The estimate is that of step 4.
  std::vector<Eigen::VectorXd>
      other_solutions{};  ///< The values under other pairings that fit too.
};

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
  [[nodiscard]] UpdatedBeam estimate(const BeamModel& model,
                                     std::vector<MeasuredFrf> responses) const;

  /// The same for a test that may hold time records. With no force, only the frequencies count.
  [[nodiscard]] UpdatedBeam estimate_test(const BeamModel& model, const ModalTest& test) const;

  /// The same from natural frequencies alone. Modes may be missing from them.
  /// @throws InvalidArgument unless there are from 1 to 60, all positive.
  [[nodiscard]] UpdatedBeam estimate_frequencies(const BeamModel& model,
                                                 std::vector<double> frequency_hz) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/update-inl.hpp"
#endif
