/// @file
/// The bodies of friction/axis_model.hpp.
#pragma once

#include "greyfit/friction/axis_model.hpp"

namespace greyfit {

GREYFIT_INLINE DriveModel axis_model(const DriveOptions& options, const DriveUnits& units) {
  const auto regressor = [](const DriveState& at, Eigen::MatrixXd& rows) {
    rows(0, 0) = at.acceleration[0];
    rows(0, 1) = 1;
  };
  return DriveModel({.drives = {units},
                     .parameters = {{.name = "mass", .unit = units.mass()},
                                    {.name = "offset", .unit = units.force}},
                     .regressor = regressor,
                     .conditions = {not_negative(0, "the mass is negative")},
                     .essential = {"mass"},
                     .offsets = {"offset"}},
                    options);
}

}  // namespace greyfit
