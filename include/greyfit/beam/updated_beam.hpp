/// @file
/// The result of a BeamUpdate.
#pragma once

#include <vector>

#include "greyfit/beam/description.hpp"
#include "greyfit/modal/modal_estimate.hpp"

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
/// `unpaired_mode`. Its `other_solutions` are the values under other pairings that fit too.
struct UpdatedBeam : Estimate {
  Beam beam{};                    ///< At the estimate, with its damping.
  ModalEstimate measured{};       ///< The modal fit, with its responses in the beam's order.
  std::vector<ModePair> pairs{};  ///< By rising frequency.
  Eigen::VectorXd frac{};         ///< Of each response with the model's; see frac().
  double scale = 1;  ///< The responses over the model's, if no parameter accounts for that factor.
  bool fitted_responses = false;  ///< The estimate is that of step 4.
};

}  // namespace greyfit
