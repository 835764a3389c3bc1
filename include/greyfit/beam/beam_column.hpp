/// @file
/// The beam-column with piezo-elastic supports of "Forward vs. Bayesian Inference Parameter
/// Calibration: Two Approaches for Non-deterministic Parameter Calibration of a Beam-Column Model".
///
///     piezo stack   membrane spring        strain gauges        membrane spring   piezo stack
///          |==============|--------------------[####]--------------------|==============|
///             extension                         beam                         extension
///
/// Values marked "paper" are the authors'. Their tables were not available to us, so all others,
/// and every parameter's value and bounds, are our assumptions.
#pragma once

#include <span>
#include <vector>

#include "greyfit/beam/model.hpp"

namespace greyfit {

/// The fixed properties. The input is the stacks' voltage, and the output the strain at midspan,
/// on the face that a positive voltage stretches.
struct BeamColumn {
  double length = 0.4;                        ///< m; paper.
  double radius = 4e-3;                       ///< m; paper.
  Material material{75.8e9, 2790};            ///< Paper.
  double extension_length = 8.1e-3;           ///< m; paper.
  double extension_width = 12e-3;             ///< The side of its square section, m; paper.
  Material extension_material{210e9, 7810};   ///< Paper.
  double lateral_stiffness = 30e6;            ///< Of a membrane spring without load, N/m.
  double lateral_stiffness_per_load = -1000;  ///< 1/m; see BeamSupport.
  double piezo_stiffness = 22e6;              ///< Of a piezo stack, N/m.
  double sensor_length = 40e-3;               ///< The length that the gauges stiffen, m.
  double second_damping_ratio = 0.01;         ///< With `zeta_1`, it sets the Rayleigh damping.
  Index elements = 20;                        ///< Between the supports; equal if a multiple of 20.

  /// The paper's six axial loads, N.
  GREYFIT_LAZY [[nodiscard]] static Eigen::VectorXd loads();

  /// The paper's six parameters: the supports' rotational stiffness k_re + load k_rg, the stacks'
  /// force constant, the first mode's damping ratio, and the sensor's mass and stiffness.
  [[nodiscard]] static std::vector<Parameter> parameters();

  /// One bending plane, for values of parameters(). This makes a BeamColumn a BeamFunction.
  /// @throws InvalidArgument unless there are six values and at least four elements;
  /// EvaluationError if the sensor does not fit on the beam.
  [[nodiscard]] Beam operator()(std::span<const double> values) const;

  /// The full model of one plane, with the default bounds.
  GREYFIT_LAZY [[nodiscard]] BeamModel model() const { return {parameters(), *this}; }

  /// The paper's eq. 5: the strains in y and z for each volt in y and z, at a load in N. The two
  /// planes are alike and uncoupled. @throws EvaluationError as frequency_response().
  GREYFIT_LAZY [[nodiscard]] Eigen::Matrix2cd transfer_matrix(const Eigen::VectorXd& values,
                                                              double load,
                                                              double frequency_hz) const;

 private:
  [[nodiscard]] std::vector<BeamSegment> segments(double sensor_stiffness) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/beam_column-inl.hpp"
#endif
