/// @file
/// Measured responses as the outputs of a beam.
#pragma once

#include <array>
#include <complex>
#include <map>
#include <utility>
#include <vector>

#include "greyfit/detail/beam/assembly.hpp"
#include "greyfit/modal/modal_estimate.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit::detail {

/// Checks the responses against the sensors, and gives each the kind that its sensor measures.
inline void match_kinds(const Beam& beam, Index channels, std::vector<MeasuredFrf>& responses) {
  constexpr std::array kinds{ResponseKind::receptance, ResponseKind::mobility,
                             ResponseKind::accelerance};
  require(channels == std::ssize(responses) && channels > 0, "the beam has ", channels,
          " responses (its sensors times its inputs), but ", responses.size(), " were measured");
  for (std::size_t k = 0; k < responses.size(); ++k) {
    const std::size_t sensor = k % beam.sensors.size();
    const ResponseKind kind = kinds[time_derivatives(beam.sensors[sensor].kind)];
    require(responses[k].kind == kind || responses[k].kind == ResponseKind::other, "response ",
            k + 1, " holds ", to_string(responses[k].kind), ", but sensor ", sensor + 1, " gives ",
            to_string(kind), "; change the sensor's kind");
    responses[k].kind = kind;
  }
}

/// Leaves the lines that the modal fit used, in greyfit's sign convention.
inline void cut_to_fitted_lines(std::vector<MeasuredFrf>& responses, const ModalEstimate& fit,
                                const Interval& band_hz) {
  for (std::size_t k = 0; k < responses.size(); ++k) {
    MeasuredFrf& response = responses[k];
    std::vector<Index> kept;
    for (Index line = 0; line < response.values.size(); ++line) {
      const double hz = response.frequency_hz[line];
      if (hz > 0 && band_hz.contains(hz) && std::norm(response.values[line]) > 0) {
        kept.push_back(line);
      }
    }
    response.frequency_hz = Eigen::VectorXd(response.frequency_hz(kept));
    response.values = Eigen::VectorXcd(response.values(kept));
    if (fit.responses[k].conjugated) {
      response.values = response.values.conjugate();
    }
  }
}

/// Evenly chosen lines of all responses, over the scale. One that a response lacks has no weight.
[[nodiscard]] inline ComplexExperiment some_lines(const std::vector<MeasuredFrf>& responses,
                                                  double scale, double load) {
  constexpr Index most_values = 8000;  // More would add time, and nothing that the model can use.
  const Index channels = std::ssize(responses);
  std::map<double, std::vector<std::pair<Index, std::complex<double>>>> lines;
  for (Index k = 0; k < channels; ++k) {
    const MeasuredFrf& response = responses[k];
    const Index step = 1 + response.values.size() * channels / most_values;
    for (Index line = 0; line < response.values.size(); line += step) {
      lines[response.frequency_hz[line]].emplace_back(k, response.values[line] / scale);
    }
  }
  const Index rows = std::ssize(lines);
  ComplexExperiment all{.axis = Eigen::VectorXd(rows),
                        .inputs = Eigen::MatrixXd::Constant(rows, 1, load),
                        .outputs = Eigen::MatrixXcd::Ones(rows, channels),
                        .weights = Eigen::MatrixXd::Zero(rows, channels),
                        .name = "the responses"};
  Index row = 0;
  for (const auto& [hz, values] : lines) {
    for (const auto& [channel, value] : values) {
      all.outputs(row, channel) = value;
      all.weights(row, channel) = 1;
    }
    all.axis[row++] = hz;
  }
  return all;
}

}  // namespace greyfit::detail
