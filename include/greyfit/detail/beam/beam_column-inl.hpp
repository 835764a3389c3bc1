/// @file
/// The bodies of beam/beam_column.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "greyfit/beam/beam_column.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::VectorXd BeamColumn::loads() {
  return detail::as_vector(std::to_array<double>({337, 500, 1000, 1500, 2000, 2500}));
}

GREYFIT_INLINE std::vector<Parameter> BeamColumn::parameters() {
  return {{.name = "k_re", .unit = "N m/rad", .value = 250, .lower = 150, .upper = 350},
          {.name = "k_rg", .unit = "m/rad", .value = -0.03, .lower = -0.06, .upper = 0},
          {.name = "beta", .unit = "N/V", .value = 2.5, .lower = 2, .upper = 3},
          {.name = "zeta_1", .value = 0.01, .lower = 0.004, .upper = 0.02},
          {.name = "m_s", .unit = "kg", .value = 1.5e-3, .lower = 0, .upper = 3e-3},
          {.name = "k_s", .unit = "N m/rad", .value = 12, .lower = 0, .upper = 24}};
}

GREYFIT_INLINE Beam BeamColumn::operator()(std::span<const double> values) const {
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

GREYFIT_LAZY Eigen::Matrix2cd BeamColumn::transfer_matrix(const Eigen::VectorXd& values,
                                                          double load, double frequency_hz) const {
  const Eigen::MatrixXcd plane = frequency_response(
      (*this)(detail::as_span(values)), Eigen::VectorXd::Constant(1, frequency_hz), load);
  Eigen::Matrix2cd matrix;
  matrix(0, 0) = matrix(1, 1) = plane(0, 0);
  matrix(0, 1) = matrix(1, 0) = 0;
  return matrix;
}

GREYFIT_INLINE std::vector<BeamSegment> BeamColumn::segments(double sensor_stiffness) const {
  detail::require(elements >= 4, "the beam-column needs at least 4 elements, not ", elements);
  detail::require<EvaluationError>(length > 0 && length < infinity,
                                   "the length of the beam must be positive, not ", length);
  detail::require<EvaluationError>(sensor_length > 0 && sensor_length < length,
                                   "a sensor of length ", sensor_length,
                                   " m does not fit on a beam of ", length, " m");
  const Index half = elements / 2;
  const Index covered = std::clamp<Index>(std::lround(half * sensor_length / length), 1, half - 1);
  // The membrane springs take the axial load, so the extensions bear none.
  const BeamSegment extension{.length = extension_length,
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

}  // namespace greyfit
