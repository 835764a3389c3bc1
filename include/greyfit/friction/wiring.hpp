/// @file
/// Finds forces with the wrong sign, and columns that belong to another drive.
///
/// While a drive slides, its force is that of the rigid bodies plus a smooth function of its
/// speed. Every exchange of two drives' forces, positions or both is tried on those samples, and
/// a fault is reported if mending it at least halves the squared error. A drive whose friction
/// pushes it along has the wrong sign.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

/// One mistake in how logs were recorded.
struct WiringFault {
  /// The kinds of mistake.
  enum class Kind : std::uint8_t {
    flipped_sign,       ///< The forces of these drives have the wrong sign.
    swapped_forces,     ///< Each of them has the force of the one before it in the list.
    swapped_positions,  ///< The same for their positions.
    swapped_drives,     ///< The same for both, so the drives are misnumbered.
  };

  Kind kind = Kind::flipped_sign;  ///< What is wrong.
  std::vector<Index> drives{};     ///< The columns in the log, counted from 0.
  std::string message{};           ///< The same in words, with the drives counted from 1.
};

/// The faults that the logs share; none if they slide too little to tell. It works where the
/// positions, as they are wired, fit no pose.
/// @throws InvalidArgument if a log does not suit the model's filters or its number of drives.
GREYFIT_LAZY [[nodiscard]] std::vector<WiringFault> check_wiring(
    const DriveModel& model, const std::vector<Experiment>& logs);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/wiring-inl.hpp"
#endif
