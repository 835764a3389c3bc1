/// @file
/// A beam's response at many frequencies, for the price of a few.
///
/// Once every mode up to twice the highest frequency is summed by itself, what the others add is so
/// smooth that a Chebyshev series through 20 solves gives it to rounding error.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <optional>

#include "greyfit/detail/beam/loaded_beam.hpp"

namespace greyfit::detail {

inline constexpr Index sweep_nodes = 20;

/// T_n at each place from -1 to 1, with a column for each n.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd chebyshev_basis(const Eigen::VectorXd& places) {
  Eigen::MatrixXd basis(places.size(), sweep_nodes);
  basis.col(0).setOnes();
  basis.col(1) = places;
  for (Index n = 2; n < sweep_nodes; ++n) {
    basis.col(n) = 2 * places.cwiseProduct(basis.col(n - 1)) - basis.col(n - 2);
  }
  return basis;
}

/// The series of the higher modes from 0 to `highest` rad/s, with a column for each channel.
/// Nothing if it has not converged, as under very heavy damping.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Eigen::MatrixXcd> higher_series(
    const LoadedBeam& loaded, double highest, Index channels) {
  constexpr double tolerance = 1e-11;  // The error of the modes themselves is ten times this.
  const Eigen::VectorXd places = (Eigen::ArrayXd::LinSpaced(sweep_nodes, 0.5, sweep_nodes - 0.5) *
                                  std::numbers::pi / sweep_nodes)
                                     .cos();
  Eigen::MatrixXcd samples(sweep_nodes, channels);
  for (Index n = 0; n < sweep_nodes; ++n) {
    const Eigen::MatrixXcd higher = loaded.higher_modes({0, highest * (places[n] + 1) / 2});
    samples.row(n) = Eigen::Map<const Eigen::RowVectorXcd>(higher.data(), channels);
  }
  Eigen::MatrixXcd series = chebyshev_basis(places).transpose().lazyProduct(samples);
  series *= 2.0 / sweep_nodes;
  series.row(0) *= 0.5;
  return series.bottomRows(2).norm() <= tolerance * series.norm() ? std::optional(series)
                                                                  : std::nullopt;
}

/// Every channel at each rate in rad/s, from the modes and that series. Not finite where a rate is
/// that of a mode without damping.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXcd summed_response(const AssembledBeam& system,
                                                                   const DampedModes& modes,
                                                                   const Eigen::MatrixXcd& series,
                                                                   const Eigen::ArrayXd& rates) {
  const Index count = modes.values.size();
  const Index sensors = modes.sensed.cols();
  Eigen::MatrixXd real(rates.size(), count);
  Eigen::MatrixXd imaginary(rates.size(), count);
  Eigen::MatrixXd residues(count, series.cols());
  for (Index i = 0; i < count; ++i) {
    const Eigen::ArrayXd gap = modes.values[i] - rates.square();
    const Eigen::ArrayXd inverse = 1 / (gap.square() + (modes.damping[i] * rates).square());
    real.col(i) = gap * inverse;
    imaginary.col(i) = -modes.damping[i] * rates * inverse;
    for (Index channel = 0; channel < series.cols(); ++channel) {
      residues(i, channel) =
          modes.sensed(i, channel % sensors) * modes.driven(i, channel / sensors);
    }
  }
  const Eigen::MatrixXd basis = chebyshev_basis(2 * rates / rates.maxCoeff() - 1);
  Eigen::MatrixXcd response(rates.size(), series.cols());
  response.real() = real * residues + basis * Eigen::MatrixXd(series.real());
  response.imag() = imaginary * residues + basis * Eigen::MatrixXd(series.imag());
  for (Index channel = 0; channel < response.cols(); ++channel) {
    for (int n = time_derivatives(system.beam.sensors[channel % sensors].kind); n > 0; --n) {
      response.col(channel).array() *= std::complex<double>(0, 1) * rates;
    }
  }
  return response;
}

/// How many elastic modes the series needs, or nothing if solving each line costs less.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Index> modes_for_sweep(
    const AssembledBeam& system, double load, const Eigen::ArrayXd& rates) {
  constexpr Index lines_for_a_mode = 40;  // Finding one mode costs about as many solves.
  if (rates.size() < 4 * sweep_nodes || rates.minCoeff() < 0 || rates.maxCoeff() == 0 ||
      !std::isfinite(load)) {
    return std::nullopt;
  }
  const double limit = 2 * rates.maxCoeff();
  const Index below = BeamFactor<double>(system.matrices, load, -limit * limit).negative_pivots();
  const Index elastic = std::max<Index>(below - system.rigid_modes(load), 1);
  const bool pays = (elastic - system.damping.modes()) * lines_for_a_mode < rates.size();
  return pays && below < system.freedoms() ? std::optional(elastic) : std::nullopt;
}

/// Every channel at each frequency, as frequency_response() gives them.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXcd sweep(const AssembledBeam& system, double load,
                                                         const Eigen::VectorXd& frequency_hz) {
  const Eigen::ArrayXd rates = 2 * std::numbers::pi * frequency_hz;
  const std::optional<Index> modes = modes_for_sweep(system, load, rates);
  const LoadedBeam loaded(system, load, modes.value_or(1));
  const std::optional<Eigen::MatrixXcd> series =
      modes ? higher_series(loaded, rates.maxCoeff(), system.channels()) : std::nullopt;
  Eigen::MatrixXcd response = series ? summed_response(system, loaded.modes(), *series, rates)
                                     : Eigen::MatrixXcd(rates.size(), system.channels());
  for (Index row = 0; row < rates.size(); ++row) {
    if (!series || rates[row] == 0 || !std::isfinite(std::norm(response.row(row).sum()))) {
      loaded.respond(rates[row], response, row);
    }
  }
  return response;
}

}  // namespace greyfit::detail
