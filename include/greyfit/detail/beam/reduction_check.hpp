/// @file
/// Holds a reduced beam against the full model.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/beam/loaded_beam.hpp"
#include "greyfit/detail/beam/reduced_beam.hpp"

namespace greyfit::detail {

/// Of a mode's frequency. Nearer to an undamped mode, any error in that frequency is magnified.
inline constexpr double least_flank = 1e-3;
/// Twice the damping ratio below which the height of the first peak is not checked, likewise.
inline constexpr double least_checked_damping = 1e-4;
/// Of the greatest static response that an input and a sensor could have; less is rounding error.
inline constexpr double vanishing_response = 1e-6;
/// Of the median response. At an antiresonance, errors are relative to this.
inline constexpr double notch_floor = 0.1;

/// The full model's answers for one set of parameter values, at several loads.
class ReductionCheck {
 public:
  explicit ReductionCheck(Eigen::VectorXd values) : values_(std::move(values)) {}

  [[nodiscard]] const Eigen::VectorXd& values() const { return values_; }
  [[nodiscard]] bool empty() const { return responses_.empty(); }

  /// Records the response across the band and on both flanks of each resonance, where an error
  /// in a frequency shows most.
  GREYFIT_LAZY void add(const AssembledBeam& system, const LoadedBeam& loaded, double load,
                        double highest_hz, Random& random) {
    constexpr int lines = 16;
    std::vector<double> frequencies{highest_hz};
    for (int line = 0; line < lines; ++line) {
      frequencies.push_back((line + random.uniform()) / lines * highest_hz);
    }
    const DampedModes& modes = loaded.modes();
    for (Index i = modes.rigid; i < modes.values.size(); ++i) {
      const double centre = std::sqrt(modes.values[i]);
      const double half_width = std::max(modes.damping[i] / 2, least_flank * centre);
      frequencies.push_back((centre - half_width) / (2 * std::numbers::pi));
      frequencies.push_back((centre + half_width) / (2 * std::numbers::pi));
    }
    std::erase_if(frequencies, [&](double hz) { return hz <= 0 || hz > highest_hz; });
    const Index count = std::ssize(frequencies);
    ComplexExperiment exact{.axis = as_vector(frequencies),
                            .inputs = Eigen::MatrixXd::Constant(count, 1, load),
                            .outputs = Eigen::MatrixXcd(count, system.channels()),
                            .weights = Eigen::MatrixXd(count, system.channels())};
    for (Index row = 0; row < count; ++row) {
      loaded.respond(2 * std::numbers::pi * exact.axis[row], exact.outputs, row);
    }
    const std::vector<double> zeros = rounding_levels(system, load, modes.values[modes.rigid]);
    weigh(system, zeros, exact);
    responses_.push_back(std::move(exact));
    if (modes.rigid == 0 && modes.damping[0] > least_checked_damping * loaded.first_frequency()) {
      features_.push_back({load, loaded.features(), zeros[0]});
    }
  }

  /// The worst relative error; infinite if the reduced model has no answer.
  GREYFIT_LAZY [[nodiscard]] double error(const ReducedBeam& beam) const {
    ReducedEvaluation evaluation(beam, as_span(values_));
    double worst = 0;
    const auto note = [&](double error) {
      worst = std::isnan(error) ? infinity : std::max(worst, error);
    };
    for (const ComplexExperiment& exact : responses_) {
      Eigen::MatrixXcd reduced(exact.samples(), exact.outputs.cols());
      if (!evaluation.respond(exact, reduced)) {
        return infinity;
      }
      for (Index i = 0; i < reduced.size(); ++i) {
        note(std::sqrt(std::norm(exact.weights(i) * (reduced(i) - exact.outputs(i)))));
      }
    }
    for (const auto& [load, exact, zero] : features_) {
      Eigen::MatrixXd reduced(1, 3);
      if (!evaluation.features(Eigen::VectorXd::Constant(1, load), reduced)) {
        return infinity;
      }
      for (Index k = 0; k < 3; ++k) {
        note(std::abs(reduced(k) - exact[k]) / std::max(std::abs(exact[k]), k < 2 ? zero : 0));
      }
    }
    return worst;
  }

 private:
  struct Features {
    double load;
    std::array<double, 3> exact;
    double zero;
  };

  /// For each channel, a size below which its displacement is as good as zero, as where symmetry
  /// keeps an actuator from a sensor: a millionth of the bound sqrt(b' K^-1 b  c' K^-1 c).
  GREYFIT_LAZY static std::vector<double> rounding_levels(const AssembledBeam& system, double load,
                                                          double shift) {
    const BeamFactor<double> factor(system.matrices, load, shift);
    Eigen::MatrixXd driven = system.inputs;
    Eigen::MatrixXd sensed = system.outputs;
    factor.solve_in_place(driven);
    factor.solve_in_place(sensed);
    std::vector<double> levels;
    for (Index input = 0; input < driven.cols(); ++input) {
      for (Index sensor = 0; sensor < sensed.cols(); ++sensor) {
        const double bound = driven.col(input).dot(system.inputs.col(input)) *
                             sensed.col(sensor).dot(system.outputs.col(sensor));
        levels.push_back(vanishing_response * std::sqrt(bound) + 1e-150);
      }
    }
    return levels;
  }

  /// Errors are relative to the response, or near an antiresonance to a tenth of its median.
  static void weigh(const AssembledBeam& system, const std::vector<double>& zeros,
                    ComplexExperiment& exact) {
    std::vector<double> sizes(exact.samples());
    for (Index channel = 0; channel < std::ssize(zeros); ++channel) {
      for (Index row = 0; row < exact.samples(); ++row) {
        sizes[row] = std::abs(exact.outputs(row, channel));
      }
      std::sort(sizes.begin(), sizes.end());
      const int order = time_derivatives(system.beam.sensors[channel % system.outputs.cols()].kind);
      const double zero = zeros[channel] * std::pow(2 * std::numbers::pi * exact.axis[0], order);
      const double floor = std::max(notch_floor * sizes[sizes.size() / 2], zero);
      for (Index row = 0; row < exact.samples(); ++row) {
        exact.weights(row, channel) = 1 / std::max(std::abs(exact.outputs(row, channel)), floor);
      }
    }
  }

  Eigen::VectorXd values_;
  std::vector<ComplexExperiment> responses_;
  std::vector<Features> features_;
};

}  // namespace greyfit::detail
