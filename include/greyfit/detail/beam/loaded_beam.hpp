/// @file
/// The response of a beam at one load: its lowest modes one by one, and all others by one solve.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "greyfit/detail/beam/eigenpairs.hpp"

namespace greyfit::detail {

/// Modes with their damping, and how the inputs and outputs reach them.
struct DampedModes : BeamEigenpairs {
  ProportionalDamping<double> rayleigh{};
  Eigen::VectorXd damping;  ///< 2 ratio frequency, 1/s.
  Eigen::MatrixXd driven;   ///< [mode][input]
  Eigen::MatrixXd sensed;   ///< [mode][sensor]

  GREYFIT_LAZY DampedModes(const AssembledBeam& system, double load, Index elastic)
      : BeamEigenpairs(lowest_modes(system, load, std::max(elastic, system.damping.modes()))),
        driven(shapes.transpose() * system.inputs),
        sensed(shapes.transpose() * system.outputs) {
    require(system.channels() > 0, "a beam's response needs an actuator and a sensor");
    constexpr double coincident = 1e-9;  // Ten times the error of the subspace iteration.
    const auto& [kind, numbers] = system.damping;
    std::vector<double> frequency;
    for (Index i = rigid; i < values.size(); ++i) {
      frequency.push_back(std::sqrt(values[i]));
    }
    require<EvaluationError>(
        kind != DampingKind::two_ratios || frequency[1] > (1 + coincident) * frequency[0],
        "the two lowest modes coincide, so RayleighRatios cannot tell them apart; use "
        "ModalDamping");
    rayleigh = proportional_damping(kind, numbers, frequency.data());
    damping = values;
    for (double& value : damping) {
      value = rayleigh.mass + rayleigh.stiffness * value;
    }
    for (Index i = 0; kind == DampingKind::modal && i < std::ssize(numbers); ++i) {
      damping[rigid + i] = 2 * numbers[i] * frequency[i];
    }
    for (Index i = 0; i < sensed.cols(); ++i) {
      if (system.beam.sensors[i].kind == BeamSensor::Kind::strain) {
        std::fill_n(&sensed(0, i), rigid, 0.0);
      }
    }
  }
};

/// A beam at one load, ready for any frequency. It refers to `system`.
class LoadedBeam {
 public:
  GREYFIT_LAZY LoadedBeam(const AssembledBeam& system, double load, Index least_modes = 1)
      : system_(system), load_(load), modes_(system, load, least_modes) {
    const Eigen::MatrixXd momenta = band_product(system.matrices.mass, modes_.shapes);
    inputs_ = system.inputs - momenta * modes_.driven;
    outputs_ =
        system.outputs - momenta * Eigen::MatrixXd(modes_.shapes.transpose() * system.outputs);
  }

  [[nodiscard]] const DampedModes& modes() const { return modes_; }

  /// The lowest elastic frequency, rad/s.
  [[nodiscard]] double first_frequency() const { return std::sqrt(modes_.values[modes_.rigid]); }

  /// Fills a row with every channel at a frequency in rad/s. Unless `as_sensed`, velocities and
  /// accelerations are given as displacements.
  GREYFIT_LAZY void respond(double frequency, Eigen::MatrixXcd& target, Index row,
                            bool as_sensed = true) const {
    const std::complex<double> s(0, frequency);
    const Eigen::MatrixXcd higher = higher_modes(s);
    for (Index channel = 0; channel < target.cols(); ++channel) {
      const Index input = channel / outputs_.cols();
      const Index sensor = channel % outputs_.cols();
      const int order = as_sensed ? time_derivatives(system_.beam.sensors[sensor].kind) : 0;
      std::complex<double> sum = higher(sensor, input);
      std::complex<double> at_rest = 0;
      for (Index i = 0; i < modes_.values.size(); ++i) {
        const double residue = modes_.sensed(i, sensor) * modes_.driven(i, input);
        if (frequency != 0 || i >= modes_.rigid) {
          sum += residue / (modes_.values[i] + s * (modes_.damping[i] + s));
        } else if (residue != 0) {
          at_rest += residue * rigid_limit(order);
        }
      }
      require<EvaluationError>(std::isfinite(std::norm(sum)),
                               "the undamped beam has no bounded response at ",
                               frequency / (2 * std::numbers::pi), " Hz");
      target(row, channel) = at_rest + (order == 0 ? sum : order == 1 ? s * sum : s * s * sum);
    }
  }

  /// G(0), |G| at the first frequency, and that frequency, for the first channel.
  GREYFIT_LAZY [[nodiscard]] std::array<double, 3> features() const {
    Eigen::MatrixXcd response(2, 1);
    respond(0, response, 0, false);
    respond(first_frequency(), response, 1, false);
    return {response(0).real(), std::abs(response(1)), first_frequency()};
  }

  /// What all modes but modes() add to each displacement or strain: [sensor][input].
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXcd higher_modes(std::complex<double> s) const {
    const std::complex<double> scale = 1.0 / (1.0 + s * modes_.rayleigh.stiffness);
    std::complex<double> shift = s * (s + modes_.rayleigh.mass) * scale;
    constexpr double least_shift = 1e-10;  // Of the lowest elastic eigenvalue.
    // The inputs no longer drive the rigid modes, but the solver must not divide by zero.
    if (const double least = least_shift * modes_.values[modes_.rigid];
        modes_.rigid > 0 && std::abs(shift) < least) {
      shift = least;
    }
    Eigen::MatrixXcd motion(inputs_.rows(), inputs_.cols());
    for (Index i = 0; i < motion.size(); ++i) {
      motion(i) = scale * inputs_(i);
    }
    BeamFactor<std::complex<double>>(system_.matrices, load_, shift).solve_in_place(motion);
    return outputs_.transpose().lazyProduct(motion);
  }

 private:
  /// s^order / (s (s + damping)) as s tends to 0.
  [[nodiscard]] double rigid_limit(int order) const {
    const double damping = modes_.rayleigh.mass;
    if (order == 0 || (order == 1 && damping == 0)) {
      fail_as_mechanism("so its response at 0 Hz is unbounded; leave that frequency out");
    }
    return order == 1 ? 1 / damping : static_cast<double>(damping == 0);
  }

  const AssembledBeam& system_;
  double load_;
  DampedModes modes_;
  Eigen::MatrixXd inputs_;  ///< B and C' without what reaches `modes_`.
  Eigen::MatrixXd outputs_;
};

}  // namespace greyfit::detail
