/// @file
/// The misfit between paired modes, as a problem for LeastSquares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/beam/model.hpp"
#include "greyfit/detail/beam/pairing.hpp"
#include "greyfit/estimate/function_models.hpp"

namespace greyfit::detail {

/// The sds of the residuals, as shares: how closely a sound beam model can be expected to match.
inline constexpr double frequency_match = 1e-3;
inline constexpr double shape_match = 0.1;
inline constexpr double damping_match = 0.1;
inline constexpr double scale_match = 10;  ///< Of its logarithm: it may be anything.

/// Which free parameters move a point along the beam, and whether any sets the damping.
struct ParameterRoles {
  std::vector<Index> places;
  bool damps = false;

  explicit ParameterRoles(const BeamModel& model) {
    constexpr double nudge = 1e-4;
    const Eigen::VectorXd start = values_of(model.parameters());
    const Beam nominal = model.beam(start);
    for (const Index i : free_indices(model.parameters())) {
      const Parameter& parameter = model.parameters()[i];
      const double step = std::min(nudge * (start[i] == 0 ? 1 : std::abs(start[i])),
                                   (parameter.upper - parameter.lower) / 2);
      Eigen::VectorXd values = start;
      values[i] += start[i] + step <= parameter.upper ? step : -step;
      const Beam moved = model.beam(values);
      if (moved.length() == nominal.length() && points_of(moved) != points_of(nominal)) {
        places.push_back(i);
      }
      damps =
          damps || damping_law(moved.damping, 0).numbers != damping_law(nominal.damping, 0).numbers;
    }
  }

 private:
  [[nodiscard]] static std::vector<double> points_of(const Beam& beam) {
    std::vector<double> points(beam.actuators.size() + beam.sensors.size());
    const auto rest =
        std::ranges::transform(beam.actuators, points.begin(), &BeamActuator::position);
    std::ranges::transform(beam.sensors, rest.out, &BeamSensor::position);
    return points;
  }
};

/// The residuals of each pair are its frequency, its damping ratio if that is fitted, and its modal
/// constants. Each is in units of its sd above.
struct ModeMatch {
  enum class Shapes : std::uint8_t {
    ignored,
    any_scale,  ///< The model's may be multiplied by one factor, the best.
    any_sign,   ///< They may be multiplied by -1.
  };

  const BeamModel* model;
  const std::vector<Mode>* measured;
  Pairing pairing;
  double load;
  bool damps;
  Shapes shapes = Shapes::any_scale;

  [[nodiscard]] Index count() const { return std::ssize(pairing.pairs); }
  [[nodiscard]] Index points() const { return measured->front().shape.size(); }
  [[nodiscard]] Index rows() const { return count() * (2 + points()) + 1; }

  GREYFIT_LAZY [[nodiscard]] std::vector<Mode> modes_at(const Eigen::VectorXd& values) const {
    Beam beam = model->beam(values);
    beam.damping = damps ? beam.damping : BeamDamping{};
    return modes_as_measured(std::move(beam), load, pairing.pairs.back().second + 1);
  }

  /// The measured modal constants, then the model's: a column for each pair, over the measured RMS.
  GREYFIT_LAZY [[nodiscard]] std::pair<Eigen::MatrixXd, Eigen::MatrixXd> constants(
      const std::vector<Mode>& modes) const {
    Eigen::MatrixXd theirs(points(), count());
    Eigen::MatrixXd ours(points(), count());
    for (Index n = 0; n < count(); ++n) {
      const Eigen::VectorXcd& shape = (*measured)[pairing.pairs[n].first].shape;
      const double turn = std::arg(shape.array().square().sum()) / 2;
      const double size = shape.norm() / std::sqrt(static_cast<double>(points()));
      theirs.col(n) = (shape * std::polar(1 / size, -turn)).real();
      ours.col(n) = modes[pairing.pairs[n].second].shape.real() / size;
    }
    return {theirs, ours};
  }

  /// The factor that best takes the model's constants to the measured ones.
  GREYFIT_LAZY [[nodiscard]] double scale(const std::vector<Mode>& modes) const {
    const auto [theirs, ours] = constants(modes);
    return theirs.cwiseProduct(ours).sum() / (ours.squaredNorm() + 1e-300);
  }

  /// The frequencies' residuals come first, and the shapes' last.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residuals(const Eigen::VectorXd& values) const {
    const std::vector<Mode> modes = modes_at(values);
    Eigen::VectorXd all = Eigen::VectorXd::Zero(rows());
    for (Index n = 0; n < count(); ++n) {
      const Mode& theirs = (*measured)[pairing.pairs[n].first];
      const Mode& ours = modes[pairing.pairs[n].second];
      all[n] = std::log(ours.frequency_hz / theirs.frequency_hz) /
               std::hypot(frequency_match, theirs.frequency_sd_hz / theirs.frequency_hz);
      if (damps) {
        all[count() + n] = (ours.damping_ratio - theirs.damping_ratio) /
                           std::hypot(damping_match * theirs.damping_ratio, theirs.damping_sd);
      }
    }
    if (shapes != Shapes::ignored) {
      const double best = scale(modes);
      const auto [theirs, ours] = constants(modes);
      // Without this faint pull, a gain would have no effect, and would wander with rounding error.
      all[2 * count()] = std::log(std::abs(best) + 1e-300) / scale_match;
      Eigen::Map<Eigen::MatrixXd>(&all[2 * count() + 1], points(), count()) =
          ((shapes == Shapes::any_scale ? best : std::copysign(1.0, best)) * ours - theirs) /
          shape_match;
    }
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] Objective problem(std::vector<Parameter> parameters) const {
    Objective made = residual_problem(
        std::move(parameters), rows(),
        [match = *this](std::span<const double> values, std::span<double> target) {
          std::ranges::copy(as_span(match.residuals(as_vector(values))), target.begin());
        });
    made.set_noise(1.0);
    return made;
  }
};

}  // namespace greyfit::detail
