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

#include <algorithm>
#include <array>
#include <cmath>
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
  [[nodiscard]] static Eigen::VectorXd loads() {
    return detail::as_vector(std::to_array<double>({337, 500, 1000, 1500, 2000, 2500}));
  }

  /// The paper's six parameters: the supports' rotational stiffness k_re + load k_rg, the stacks'
  /// force constant, the first mode's damping ratio, and the sensor's mass and stiffness.
  [[nodiscard]] static std::vector<Parameter> parameters() {
    return {{.name = "k_re", .unit = "N m/rad", .value = 250, .lower = 150, .upper = 350},
            {.name = "k_rg", .unit = "m/rad", .value = -0.03, .lower = -0.06, .upper = 0},
            {.name = "beta", .unit = "N/V", .value = 2.5, .lower = 2, .upper = 3},
            {.name = "zeta_1", .value = 0.01, .lower = 0.004, .upper = 0.02},
            {.name = "m_s", .unit = "kg", .value = 1.5e-3, .lower = 0, .upper = 3e-3},
            {.name = "k_s", .unit = "N m/rad", .value = 12, .lower = 0, .upper = 24}};
  }

  /// One bending plane, for values of parameters(). This makes a BeamColumn a BeamFunction.
  /// @throws InvalidArgument unless there are six values and at least four elements;
  /// EvaluationError if the sensor does not fit on the beam.
  [[nodiscard]] Beam operator()(std::span<const double> values) const {
    detail::require(values.size() == 6, "the beam-column has 6 parameters, not ", values.size());
    const double gain = values[2];
    const double middle = extension_length + length / 2;
    const double end = length + 2 * extension_length;
    const auto membrane = [&](double position) {
      return BeamSupport{.position = position,
                         .lateral = lateral_stiffness,
                         .rotational = values[0],
                         .lateral_per_load = lateral_stiffness_per_load,
                         .rotational_per_load = values[1]};
    };
    return {.segments = segments(values[5]),
            .supports = {{.position = 0, .lateral = piezo_stiffness},
                         membrane(extension_length),
                         membrane(extension_length + length),
                         {.position = end, .lateral = piezo_stiffness}},
            .masses = {{.position = middle, .mass = values[4]}},
            .actuators = {{.position = 0, .gain = gain}, {.position = end, .gain = gain}},
            .sensors = {{.position = middle, .kind = BeamSensor::Kind::strain, .gain = -1}},
            .damping = RayleighRatios{values[3], second_damping_ratio}};
  }

  /// The full model of one plane, with the default bounds.
  [[nodiscard]] BeamModel model() const { return {parameters(), *this}; }

  /// The paper's eq. 5: the strains in y and z for each volt in y and z, at a load in N. The two
  /// planes are alike and uncoupled. @throws EvaluationError as frequency_response().
  [[nodiscard]] Eigen::Matrix2cd transfer_matrix(const Eigen::VectorXd& values, double load,
                                                 double frequency_hz) const {
    const Eigen::MatrixXcd plane = frequency_response(
        (*this)(detail::as_span(values)), Eigen::VectorXd::Constant(1, frequency_hz), load);
    Eigen::Matrix2cd matrix;
    matrix(0, 0) = matrix(1, 1) = plane(0, 0);
    matrix(0, 1) = matrix(1, 0) = 0;
    return matrix;
  }

 private:
  [[nodiscard]] std::vector<BeamSegment> segments(double sensor_stiffness) const {
    detail::require(elements >= 4, "the beam-column needs at least 4 elements, not ", elements);
    detail::require_positive_property(length, "the length of the beam");
    detail::require<EvaluationError>(sensor_length > 0 && sensor_length < length,
                                     "a sensor of length ", sensor_length,
                                     " m does not fit on a beam of ", length, " m");
    const Index half = elements / 2;
    const Index covered =
        std::clamp<Index>(std::lround(half * sensor_length / length), 1, half - 1);
    // The membrane springs take the axial load, so the extensions bear none.
    const BeamSegment extension{
        .length = extension_length,
        .section = CrossSection::rectangle(extension_width, extension_width),
        .material = extension_material,
        .elements = 1,
        .load_share = 0};
    const BeamSegment bare{.length = (length - sensor_length) / 2,
                           .section = CrossSection::circle(radius),
                           .material = material,
                           .elements = half - covered};
    BeamSegment patch = bare;
    patch.length = sensor_length;
    patch.elements = 2 * covered;
    patch.section.second_moment += sensor_stiffness * sensor_length / material.youngs_modulus;
    return {extension, bare, patch, bare, extension};
  }
};

}  // namespace greyfit
