/// @file
/// Measured responses as the outputs of a beam.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/beam/pairing.hpp"
#include "greyfit/modal/modal_estimate.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit::detail {

/// Puts the responses of a modal fit in this order.
GREYFIT_LAZY inline void reorder_responses(ModalEstimate& fit, const std::vector<Index>& order) {
  const ModalEstimate before = fit;
  for (std::size_t k = 0; k < order.size(); ++k) {
    fit.responses[k] = before.responses[order[k]];
    fit.measured[k] = before.measured[order[k]];
  }
  fit.noise_sd = before.noise_sd(order);
  for (std::size_t m = 0; m < fit.modes.size(); ++m) {
    fit.modes[m].shape = before.modes[m].shape(order);
    fit.modes[m].shape_sd = before.modes[m].shape_sd(order);
  }
}

/// The response for each output of a beam whose sensors or actuators name their nodes.
[[nodiscard]] inline std::vector<Index> order_by_node(
    const Beam& beam, const std::vector<FittedResponse>& responses) {
  std::vector<Index> order;
  for (std::size_t channel = 0; channel < responses.size(); ++channel) {
    const int sensor = beam.sensors[channel % beam.sensors.size()].node;
    const auto actuator = std::ranges::find(
        beam.actuators, static_cast<Index>(channel / beam.sensors.size()), &BeamActuator::input);
    const int force = actuator == beam.actuators.end() ? 0 : actuator->node;
    const auto fits = [&](Index k) {
      return (sensor == 0 || responses[k].point.node == sensor) &&
             (force == 0 || responses[k].reference.node == force) &&
             std::ranges::count(order, k) == 0;
    };
    Index k = 0;
    while (k < std::ssize(responses) && !fits(k)) {
      ++k;
    }
    require(k < std::ssize(responses), "no response is left",
            sensor == 0 ? "" : concat(" at node ", sensor),
            force == 0 ? "" : concat(" to a force at node ", force),
            "; check the nodes of the beam");
    order.push_back(k);
  }
  return order;
}

/// Puts the responses in the order of a beam's outputs, and gives each the kind that its sensor
/// measures. If only the responses name nodes, they go by rising node where that suits the beam
/// better than the order given.
GREYFIT_LAZY inline void place_responses(const Beam& beam, Index channels, double load,
                                         ModalEstimate& fit) {
  constexpr std::array kinds{ResponseKind::receptance, ResponseKind::mobility,
                             ResponseKind::accelerance};
  require(channels == std::ssize(fit.responses), "the beam has ", channels,
          " responses (its sensors times its inputs), but ", fit.responses.size(),
          " were measured");
  reorder_responses(fit, order_by_node(beam, fit.responses));
  std::vector<Index> rising(channels);
  std::iota(rising.begin(), rising.end(), 0);
  std::ranges::sort(rising, {}, [&](Index k) {
    return std::tuple(fit.responses[k].reference.node, fit.responses[k].point.node, k);
  });
  const bool unnamed =
      std::ranges::count(beam.sensors, 0, &BeamSensor::node) == std::ssize(beam.sensors) &&
      std::ranges::count(beam.actuators, 0, &BeamActuator::node) == std::ssize(beam.actuators);
  if (unnamed && !std::ranges::is_sorted(rising) && !fit.modes.empty()) {
    const std::vector<Mode> own =
        modes_up_to(beam, load, 2 * fit.modes.back().frequency_hz, std::ssize(fit.modes));
    ModalEstimate sorted = fit;
    reorder_responses(sorted, rising);
    if (mac(sorted.modes, own).rowwise().maxCoeff().sum() >
        mac(fit.modes, own).rowwise().maxCoeff().sum()) {
      fit = std::move(sorted);
      fit.warnings.push_back(
          {"placed_by_node",
           "the responses are taken by rising node, which suits the beam better than their order "
           "in the files; give its sensors or actuators a node to say otherwise"});
    }
  }
  for (Index k = 0; k < channels; ++k) {
    const std::size_t sensor = k % beam.sensors.size();
    const int derivatives = time_derivatives(beam.sensors[sensor].kind);
    ResponseKind& kind = fit.responses[k].kind;
    require(kind == kinds[derivatives] || kind == ResponseKind::other, "response ", k + 1,
            " holds ", to_string(kind), ", but sensor ", sensor + 1, " gives ",
            to_string(kinds[derivatives]), "; change the sensor's kind");
    for (Mode& mode : fit.modes) {  // A response of no kind was taken for a receptance.
      const std::complex<double> pole =
          std::polar(2 * std::numbers::pi * mode.frequency_hz, std::acos(-mode.damping_ratio));
      const std::complex<double> factor =
          std::pow(pole, kind == ResponseKind::other ? -derivatives : 0);
      mode.shape[k] *= factor;
      mode.shape_sd[k] *= std::abs(factor);
    }
    kind = fit.measured[k].kind = kinds[derivatives];
  }
}

/// The lines that the modal fit used, in greyfit's sign convention and without their delay.
GREYFIT_LAZY [[nodiscard]] inline std::vector<MeasuredFrf> lines_for_beam(
    const ModalEstimate& fit) {
  std::vector<MeasuredFrf> responses = fit.measured;
  for (std::size_t k = 0; k < responses.size(); ++k) {
    MeasuredFrf& response = responses[k];
    if (fit.responses[k].conjugated) {
      response.values = response.values.conjugate();
    }
    const std::complex<double> turn(0, 2 * std::numbers::pi * fit.responses[k].delay);
    response.values.array() *= (turn * response.frequency_hz.array()).exp();
  }
  return responses;
}

/// Whether the size of the responses says anything of the beam. It does not if they state a unit
/// that is no motion or strain over a force, such as V/V, and the beam has no gain to stand for it.
[[nodiscard]] inline bool has_known_scale(const std::vector<MeasuredFrf>& responses,
                                          const BeamModel& model) {
  const auto is_known = [](const MeasuredFrf& response) {
    return response.unit.empty() ||
           std::ranges::any_of(
               std::array{dimension::none, dimension::length, dimension::velocity,
                          dimension::acceleration},
               [&](const Dimensions& above) {
                 return find_unit(response.unit, above / dimension::force).has_value();
               });
  };
  Eigen::VectorXd values = values_of(model.parameters());
  for (const Index i : free_indices(model.parameters())) {  // A free gain may start at 1.
    values[i] = std::nextafter(values[i], 0.0);
  }
  const Beam beam = model.beam(values);
  const auto has_gain = [](const auto& one) { return std::abs(one.gain) != 1; };
  return std::ranges::all_of(responses, is_known) || std::ranges::any_of(beam.sensors, has_gain) ||
         std::ranges::any_of(beam.actuators, has_gain);
}

/// What a beam gives on the lines of each response.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Eigen::VectorXcd> predicted_lines(
    const std::vector<MeasuredFrf>& responses, const Beam& beam, double load) {
  std::vector<Eigen::VectorXcd> all;
  Eigen::MatrixXcd predicted;
  for (Index k = 0; k < std::ssize(responses); ++k) {
    const Eigen::VectorXd& hz = responses[k].frequency_hz;
    if (k == 0 || !std::ranges::equal(as_span(hz), as_span(responses[k - 1].frequency_hz))) {
      predicted = frequency_response(beam, hz, load);
    }
    all.emplace_back(predicted.col(k));
  }
  return all;
}

/// The mean share by which a beam misses a line, which no one line can make more than 1.
GREYFIT_LAZY [[nodiscard]] inline double line_misfit(const std::vector<MeasuredFrf>& responses,
                                                     const Beam& beam, double scale, double load) {
  const std::vector<Eigen::VectorXcd> predicted = predicted_lines(responses, beam, load);
  double sum = 0;
  for (std::size_t k = 0; k < responses.size(); ++k) {
    const Eigen::ArrayXcd ours = scale * predicted[k];
    const auto theirs = responses[k].values.array();
    sum += ((ours - theirs).abs() / (ours.abs() + theirs.abs() + 1e-300)).mean();
  }
  return sum / static_cast<double>(responses.size());
}

/// Evenly chosen lines of all responses, over the scale. One that a response lacks has no weight.
GREYFIT_LAZY [[nodiscard]] inline ComplexExperiment some_lines(
    const std::vector<MeasuredFrf>& responses, double scale, double load) {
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
