/// @file
/// The bodies of friction/mechanism.hpp.
#pragma once

#include <string>
#include <utility>

#include "greyfit/friction/mechanism.hpp"

namespace greyfit {

GREYFIT_LAZY PhysicalCondition not_negative(Index position, std::string fault) {
  return {std::move(fault), [position](const Eigen::VectorXd& values) -> Eigen::MatrixXd {
            detail::require(position >= 0 && position < values.size(),
                            "a condition is on parameter ", position, " of ", values.size(),
                            ", counting from 0");
            return values.segment(position, 1);
          }};
}

/// The matrix is the integral of (x, y, z, 1)' (x, y, z, 1) over the body's mass.
GREYFIT_INLINE PhysicalCondition real_body(Index first, std::string fault) {
  return {std::move(fault), [first](const Eigen::VectorXd& values) {
            detail::require(first >= 0 && first + 10 <= values.size(),
                            "a body needs ten parameters from position ", first, " of ",
                            values.size(), ", counting from 0");
            const double* const body = values.data() + first;
            const double half_trace = (body[4] + body[7] + body[9]) / 2;
            return Eigen::MatrixXd{{half_trace - body[4], -body[5], -body[6], body[1]},
                                   {-body[5], half_trace - body[7], -body[8], body[2]},
                                   {-body[6], -body[8], half_trace - body[9], body[3]},
                                   {body[1], body[2], body[3], body[0]}};
          }};
}

}  // namespace greyfit
