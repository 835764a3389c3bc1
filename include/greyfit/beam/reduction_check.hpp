/// @file
/// Holds a reduced beam against the full model.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/beam/reduced_beam.hpp"
#include "greyfit/beam/response.hpp"

namespace greyfit::detail {

/// The full model's answers for one set of parameter values, at several loads.
class ReductionCheck {
 public:
  explicit ReductionCheck(Eigen::VectorXd values) : values_(std::move(values)) {}

  [[nodiscard]] const Eigen::VectorXd& values() const { return values_; }
  [[nodiscard]] bool empty() const { return responses_.empty(); }

  /// Records the response across the band and on both flanks of each resonance, where an error
  /// in a frequency shows most.
  void add(const AssembledBeam& system, const LoadedBeam& loaded, double load, double highest_hz,
           Random& random) {
    constexpr int lines = 16;
    std::vector<double> frequencies{highest_hz};
    for (int line = 0; line < lines; ++line) {
      frequencies.push_back((line + random.uniform()) / lines * highest_hz);
    }
    const DampedModes& modes = loaded.modes();
    for (Index i = modes.rigid; i < modes.values.size(); ++i) {
      const double centre = std::sqrt(modes.values[i]);
      const double half_width = std::max(modes.damping[i] / 2, 1e-3 * centre);
      frequencies.push_back((centre - half_width) / (2 * std::numbers::pi));
      frequencies.push_back((centre + half_width) / (2 * std::numbers::pi));
    }
    std::erase_if(frequencies, [&](double hz) { return hz <= 0 || hz > highest_hz; });
    const Index count = std::ssize(frequencies);
    ComplexExperiment exact{.axis = as_vector(frequencies),
                            .inputs = Eigen::MatrixXd::Constant(count, 1, load),
                            .outputs = Eigen::MatrixXcd(count, system.channels())};
    for (Index row = 0; row < count; ++row) {
      exact.outputs.row(row) = loaded.response(2 * std::numbers::pi * exact.axis[row]);
    }
    const Eigen::RowVectorXd zeros = rounding_levels(system, load, modes.values[modes.rigid]);
    weigh(system, zeros, exact);
    responses_.push_back(std::move(exact));
    if (modes.rigid == 0 && modes.damping[0] > 1e-4 * loaded.first_frequency()) {
      const Eigen::RowVector3d features = loaded.features();
      features_.push_back({load, features, features.cwiseAbs().cwiseMax(zeros[0])});
      features_.back().scale[2] = features[2];
    }
  }

  /// The worst relative error; infinite if the reduced model has no answer.
  [[nodiscard]] double error(const ReducedBeam& beam) const {
    ReducedEvaluation evaluation(beam, as_span(values_));
    double worst = 0;
    for (const ComplexExperiment& exact : responses_) {
      Eigen::MatrixXcd reduced(exact.samples(), exact.outputs.cols());
      if (!evaluation.respond(exact, reduced) || !reduced.allFinite()) {
        return infinity;
      }
      const Eigen::MatrixXd misfit = (reduced - exact.outputs).cwiseAbs2().cwiseSqrt();
      worst = std::max(worst, misfit.cwiseProduct(exact.weights).maxCoeff());
    }
    for (const auto& [load, exact, scale] : features_) {
      Eigen::MatrixXd reduced(1, 3);
      if (!evaluation.features(Eigen::VectorXd::Constant(1, load), reduced)) {
        return infinity;
      }
      worst = std::max(worst, (reduced - exact).cwiseAbs().cwiseQuotient(scale).maxCoeff());
    }
    return worst;
  }

 private:
  struct Features {
    double load;
    Eigen::RowVector3d exact;
    Eigen::RowVector3d scale;
  };

  /// For each channel, a size below which its displacement is as good as zero, as where symmetry
  /// keeps an actuator from a sensor: a millionth of the bound sqrt(b' K^-1 b  c' K^-1 c).
  static Eigen::RowVectorXd rounding_levels(const AssembledBeam& system, double load,
                                            double shift) {
    const BeamFactor<double> factor(system.matrices, load, shift);
    const auto compliances = [&](const Eigen::MatrixXd& forces) -> Eigen::VectorXd {
      Eigen::MatrixXd motion = forces;
      factor.solve_in_place(motion);
      return motion.cwiseProduct(forces).colwise().sum().cwiseAbs().cwiseSqrt();
    };
    const Eigen::MatrixXd bounds =
        compliances(system.outputs) * compliances(system.inputs).transpose();
    return 1e-6 * bounds.reshaped().transpose().array() + 1e-300;
  }

  /// Errors are relative to the response, or near an antiresonance to a tenth of its median.
  static void weigh(const AssembledBeam& system, const Eigen::RowVectorXd& zeros,
                    ComplexExperiment& exact) {
    exact.weights = exact.outputs.cwiseAbs();
    for (Index channel = 0; channel < zeros.size(); ++channel) {
      Eigen::VectorXd sorted = exact.weights.col(channel);
      std::sort(sorted.begin(), sorted.end());
      const int order = time_derivatives(system.beam.sensors[channel % system.outputs.cols()].kind);
      const double zero = zeros[channel] * std::pow(2 * std::numbers::pi * exact.axis[0], order);
      const double floor = std::max(0.1 * sorted[sorted.size() / 2], zero);
      exact.weights.col(channel) = exact.weights.col(channel).cwiseMax(floor).cwiseInverse();
    }
  }

  Eigen::VectorXd values_;
  std::vector<ComplexExperiment> responses_;
  std::vector<Features> features_;
};

}  // namespace greyfit::detail
