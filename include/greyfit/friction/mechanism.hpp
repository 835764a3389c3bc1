/// @file
/// The rigid bodies that drives move, as a regressor: forces = rows * parameters.
///
/// That is all a DriveModel needs to know of an arm, a delta robot or an axis on a spring. It adds
/// the filters, the friction, force offsets and a delay. See examples/two_link_arm.cpp.
///
///     const Mechanism sprung{
///         .parameters = {{.name = "mass", .unit = "kg"}, {.name = "stiffness", .unit = "N/m"}},
///         .regressor = [](const DriveState& at, Eigen::MatrixXd& rows) {
///           rows << at.acceleration[0], at.position[0];
///         }};
///     const Estimate fit = JointFit{}.estimate(Problem{DriveModel{sprung}, log});
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// The motion of all drives at one instant, with an entry for each.
struct DriveState {
  Eigen::VectorXd position{};      ///< m or rad
  Eigen::VectorXd velocity{};      ///< m/s or rad/s
  Eigen::VectorXd acceleration{};  ///< m/s^2 or rad/s^2
};

/// The units in which a drive is logged. They label the results; nothing is converted.
struct DriveUnits {
  std::string position = "m";  ///< "rad" for a hinge.
  std::string force = "N";     ///< "N m" for a hinge.
  bool assumed = false;        ///< `position` is only a guess, so it says nothing of the loads.

  /// The unit of an inertia, such as "kg", "kg m^2" or "V s^2/m".
  [[nodiscard]] std::string mass() const {
    if (position == "m" && force == "N") {
      return "kg";
    }
    return position == "rad" && force == "N m" ? "kg m^2" : force + " s^2/" + position;
  }
};

/// A force on one drive that a mechanism's regressor may lack. Where the logs show one, JointFit
/// and SymmetricFit add its parameters to the end of the estimate, as `name[drive]` if there are
/// several drives. q is the drive's position.
enum class LoadKind : std::uint8_t {
  spring,  ///< `spring_stiffness` q.
  /// `weight_sin` sin q + `weight_cos` cos q, unless q is a length. In any unit but "rad", a turn
  /// is `weight_period`; if the unit does not tell that, radians, degrees and turns are tried.
  weight,
  /// `cogging_sin` sin p + `cogging_cos` cos p, with p = 2 pi (q - `cogging_origin`) /
  /// `cogging_period`.
  cogging,
  /// `load_mass` of the inertia hangs on an elastic coupling. While the drive is held, it resonates
  /// at `load_frequency_hz`, with `load_damping_ratio`.
  compliance,
};

/// Something that every real mechanism satisfies: a matrix with no negative eigenvalue.
struct PhysicalCondition {
  std::string fault{};  ///< What is wrong if it does not hold, such as "the mass is negative".

  /// A symmetric matrix that is linear in the values of the mechanism's parameters.
  std::function<Eigen::MatrixXd(const Eigen::VectorXd& values)> matrix{};
};

/// The condition that the parameter at `position`, from 0, is not negative.
GREYFIT_LAZY [[nodiscard]] PhysicalCondition not_negative(Index position, std::string fault);

/// The condition that ten parameters from position `first` are those of a real body: its mass, the
/// x, y and z of its first moment, and xx, xy, xz, yy, yz, zz of its inertia about the origin.
[[nodiscard]] PhysicalCondition real_body(Index first, std::string fault);

/// What a DriveModel is made from. Only `parameters` and `regressor` are needed for one slide.
struct Mechanism {
  std::vector<DriveUnits> drives = std::vector<DriveUnits>(1);  ///< An entry for each drive.
  std::vector<Parameter> parameters{};  ///< They need no starting values, and may be redundant.

  /// Fills `rows`, which arrives as zeros, with a row for each drive and a column for each
  /// parameter. Each pass along a log calls a copy of its own with the states in order, so a
  /// mutable lambda can remember the last pose. It throws EvaluationError for an impossible state.
  /// SymmetricFit needs it to be even in the velocity, as rigid-body forces are.
  std::function<void(const DriveState& at, Eigen::MatrixXd& rows)> regressor{};

  std::vector<PhysicalCondition> conditions{};  ///< JointFit and SymmetricFit keep to these.

  /// The parameters that a fit is for, such as a mass. If it cannot tell one of them from zero, it
  /// is unreliable.
  std::vector<std::string> essential{};

  /// The parameters that are a constant force, if there are any. The model then adds no
  /// `force_offset_1` and so on.
  std::vector<std::string> offsets{};

  std::string drive_noun = "drive";        ///< For messages, such as "leg".
  std::string position_noun = "position";  ///< For messages, such as "length".
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/mechanism-inl.hpp"
#endif
