/// @file
/// The bodies of beam/response.hpp.
#pragma once

#include <cmath>

#include "greyfit/beam/response.hpp"
#include "greyfit/detail/beam/sweep.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::MatrixXcd frequency_response(const Beam& beam,
                                                 const Eigen::VectorXd& frequency_hz, double load) {
  detail::require(std::isfinite(frequency_hz.sum()), "a frequency is missing or infinite");
  const detail::AssembledBeam system(beam);
  return detail::sweep(system, load, frequency_hz);
}

}  // namespace greyfit
