/// @file
/// Turns predictions and their derivatives into weighted residuals and theirs.
#pragma once

#include <cmath>
#include <complex>

#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/estimate/measurements.hpp"
#include "greyfit/estimate/residual.hpp"

namespace greyfit::detail {

/// Turns `parts` real numbers of a prediction, in place, into the weighted residual.
inline void to_residual(double* value, const Measurements& observed, Index at, Residual kind) {
  const double weight = observed.weight(at);
  const double* measured = &observed.values[at * observed.parts];
  // Where both are exactly 0, as a mobility is at 0 Hz, they agree though they have no ratio.
  const Index last = observed.parts - 1;
  const bool zeros = value[0] == 0 && value[last] == 0 && measured[0] == 0 && measured[last] == 0;
  if (weight == 0 || kind == Residual::difference || zeros) {
    for (Index part = 0; part < observed.parts; ++part) {
      value[part] = weight == 0 ? 0 : weight * (value[part] - measured[part]);
    }
  } else if (observed.parts == 1) {
    *value = weight * std::log(*value / *measured);
  } else {
    // The angle is that of predicted times conj(measured), so it never needs unwrapping.
    const double along = value[0] * measured[0] + value[1] * measured[1];
    const double across = value[1] * measured[0] - value[0] * measured[1];
    const double ratio = (value[0] * value[0] + value[1] * value[1]) /
                         (measured[0] * measured[0] + measured[1] * measured[1]);
    value[0] = weight * 0.5 * std::log(ratio);
    value[1] = weight * std::atan2(across, along);
  }
}

/// Whether each residual is the prediction less the measurement, unless that is missing.
[[nodiscard]] inline bool plain_residuals(const Measurements& observed, Residual kind) {
  return kind == Residual::difference && observed.parts == 1 && observed.weights.empty() &&
         observed.noise_factors.empty();
}

/// Turns the prediction of a whole experiment into its weighted residuals.
inline void to_residuals(Eigen::VectorXd& values, const Measurements& observed, Residual kind) {
  const Index count = observed.samples * observed.outputs;
  if (plain_residuals(observed, kind)) {
    for (Index at = 0; at < count; ++at) {
      values[at] = std::isnan(observed.values[at]) ? 0 : values[at] - observed.values[at];
    }
    return;
  }
  for (Index at = 0; at < count; ++at) {
    to_residual(&values[at * observed.parts], observed, at, kind);
  }
}

/// Adds one experiment's sum of squared residuals of each output to `squares`.
GREYFIT_LAZY inline void add_squares_by_output(const Eigen::VectorXd& residuals,
                                               Eigen::VectorXd& squares) {
  const Index length = residuals.size() / squares.size();
  for (Index output = 0; output < squares.size(); ++output) {
    squares[output] += residuals.segment(output * length, length).squaredNorm();
  }
}

/// But for a constant, from each output's sum of squares and its count. If the `noise` is empty, it
/// is integrated out.
[[nodiscard]] inline double log_likelihood_of(const Eigen::VectorXd& squares,
                                              const Eigen::VectorXd& counts,
                                              const Eigen::VectorXd& noise) {
  double sum = 0;
  for (Index output = 0; output < squares.size(); ++output) {
    if (counts[output] > 0) {
      sum -= noise.size() > 0 ? 0.5 * squares[output] / (noise[output] * noise[output])
                              : 0.5 * counts[output] * std::log(squares[output]);
    }
  }
  return sum;
}

/// Applies d log z = dz / z to the derivatives of the value that starts in `row`.
inline void divide_by_prediction(Eigen::MatrixXd& rows, Index row, Index parts) {
  const Index last = rows.cols() - 1;
  const std::complex<double> value(rows(row, last), parts == 2 ? rows(row + 1, last) : 0.0);
  const std::complex<double> inverse = value == 0.0 ? 0.0 : std::conj(value) / std::norm(value);
  for (Index k = 0; k < last; ++k) {
    const double real = rows(row, k);
    const double imag = parts == 2 ? rows(row + 1, k) : 0.0;
    rows(row, k) = real * inverse.real() - imag * inverse.imag();
    if (parts == 2) {
      rows(row + 1, k) = real * inverse.imag() + imag * inverse.real();
    }
  }
}

/// Turns a block of predictions and their derivatives into residuals and theirs.
/// The rows of skipped samples become zero.
GREYFIT_LAZY inline void to_residuals(JacobianBlock& block, const Measurements& observed,
                                      Residual kind) {
  const Index last = block.rows.cols() - 1;
  const bool plain = plain_residuals(observed, kind);
  Eigen::Array<double, JacobianBlock::capacity, 1> weights;
  for (Index row = 0; row < block.size; row += observed.parts) {
    const Index sample = block.samples[row];
    const Index output = block.outputs[row];
    if (sample < 0 || sample >= observed.samples || output < 0 || output >= observed.outputs) {
      fail("the model's jacobian() gave sample ", sample, " of output ", output, ", which ",
           observed.label, " does not have");
    }
    const Index at = observed.position(sample, output);
    if (const double measured = observed.values[at]; plain && !std::isnan(measured)) {
      block.rows(row, last) -= measured;
      continue;
    }
    const double weight = observed.weight(at);
    if (kind == Residual::log_ratio) {
      divide_by_prediction(block.rows, row, observed.parts);
    }
    if (weight == 0) {
      block.rows.block(row, 0, observed.parts, last).setZero();
    }
    weights[row] = weights[row + observed.parts - 1] = weight;
    if (kind == Residual::difference && observed.parts == 1 && weight != 0) {
      block.rows(row, last) = weight * (block.rows(row, last) - observed.values[at]);
    } else {
      to_residual(&block.rows(row, last), observed, at, kind);
    }
  }
  for (Index k = 0; !plain && k < last; ++k) {
    block.rows.col(k).head(block.size).array() *= weights.head(block.size);
  }
}

}  // namespace greyfit::detail
