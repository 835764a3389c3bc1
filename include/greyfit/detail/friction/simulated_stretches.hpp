/// @file
/// The fit of one drive by simulation, for logs whose filtered derivatives cannot serve: a step
/// accelerates only next to a stop, and a poor encoder's noise shrinks a mass.
///
/// Each stretch in which the drive slides one way is simulated from the logged force, by central
/// differences at the log's own samples. The force's noise would make a free simulation wander, so
/// the logged positions correct it, with Kalman's gain. The residuals are the scaled corrections:
/// their squares sum to the least change in the logged forces and positions, each over its noise,
/// that satisfies the equation of motion. That is total least squares, which noise does not bias,
/// and it needs neither a filter nor the initial states.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/encoder_faults.hpp"
#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/detail/friction/friction_shapes.hpp"
#include "greyfit/detail/friction/residual_fit.hpp"

namespace greyfit::detail::driving {

/// The variance of each reading's noise, from the fourth differences near it: it grows with the
/// speed if the encoder is read at uneven times. Noise that is not white, as after interpolation,
/// is larger over longer steps, and is taken at that size.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd reading_variances(const Eigen::VectorXd& position,
                                                                    double quantum) {
  constexpr Index reach = 20;  // To each side; fewer differences give a noisy variance.
  constexpr Index longer = 4;
  constexpr double most_colour = 10;  // Beyond it, the longer steps see the motion itself.
  const Index count = position.size();
  const double floor =
      std::max(quantum / std::sqrt(12.0), epsilon * position.cwiseAbs().maxCoeff());
  const double colour = std::clamp(noise_by_differences(position, 4, longer) /
                                       std::max(floor, noise_by_differences(position, 4)),
                                   1.0, most_colour);
  const Eigen::VectorXd squares = differences_of(position, 4, 1).array().square() / 70;
  Eigen::VectorXd variances(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = std::max<Index>(0, std::min(i - 2 - reach, squares.size() - 2 * reach));
    const double near = squares.segment(first, std::min(2 * reach, squares.size() - first)).mean();
    variances[i] = colour * colour * std::max(near, floor * floor);
  }
  return variances;
}

class SimulatedStretches {
 public:
  [[nodiscard]] static bool suits(const DriveModel& model) {
    const FrictionLaw law = model.options().friction;
    return model.outputs() == 1 &&
           (law == FrictionLaw::coulomb_viscous || law == FrictionLaw::asymmetric);
  }

  GREYFIT_LAZY explicit SimulatedStretches(const Problem<DriveModel>& problem)
      : mechanism_(problem.model().mechanism()),
        equations_(mechanism_, problem.model().options().friction),
        speeds_(problem.model().options().filters.speeds) {
    constexpr double least_noise = 1e-3;  // Of the force; no model is truer than that.
    for (const Experiment& raw : problem.experiments()) {
      const FilteredLog log(problem.model(), raw);
      const auto [force, weights] = log.bridged_force(0);
      const double noise =
          problem.noise().size() > 0 ? problem.noise()[0] : noise_by_differences(force, 2);
      force_noise_ = std::max({force_noise_, noise, least_noise * rms_of(force)});
      forces_.push_back(force);
      add_log(log.motion(), mend_positions(raw, log.label()).values, quantum_of(raw.inputs),
              weights);
    }
  }

  /// The number of residuals.
  [[nodiscard]] Index size() const { return size_; }

  /// s; of the first log.
  [[nodiscard]] double interval() const { return stretches_.front().interval; }

  /// Values that give the mass which would take up all of the force.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd rough_values() const {
    double force = 0;
    for (const Eigen::VectorXd& own : forces_) {
      force = std::max(force, rms_of(own));
    }
    const Eigen::VectorXd& inertia = stretches_.front().inertia;
    return inertia * (force > 0 ? force / greatest_acceleration_ / inertia.squaredNorm() : missing);
  }

  /// The inertia that a quick push meets.
  GREYFIT_LAZY [[nodiscard]] double quick_mass(const Eigen::VectorXd& values) const {
    return stretches_.front().inertia.dot(values);
  }

  /// Takes what the model misses for a further noise in the force.
  void scale_force_noise(double factor) { force_noise_ *= factor; }
  [[nodiscard]] double force_noise() const { return force_noise_; }

  /// In the unit of the force: noise alone leaves an rms of force_noise(). `weighing` gives the
  /// values that the simulation has where it carries one correction on to the next.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residuals(std::span<const double> values,
                                                       std::span<const double> weighing) const {
    Eigen::VectorXd all(size_);
    Index next = 0;
    for (const Stretch& stretch : stretches_) {
      all.segment(next, stretch.columns.rows()) = corrections(stretch, values, weighing);
      next += stretch.columns.rows();
    }
    return all;
  }

  /// The values that fit best while the weighing is held, which makes the fit linear.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd solve_held(const std::vector<Parameter>& parameters,
                                                        const Eigen::VectorXd& weighing) const {
    return fit_series(
               parameters, size_,
               [&](std::span<const double> values) { return residuals(values, as_span(weighing)); },
               {.tolerance = 1e-2, .check_residuals = false})
        .values();
  }

  /// With no start, the weighing is first held at a rough mass. A free delay must be near its
  /// start, for it acts through the force's rate.
  GREYFIT_LAZY [[nodiscard]] Estimate solve(std::vector<Parameter> parameters, LeastSquares options,
                                            Start start) const {
    options.starts = 1;
    if (start == Start::unknown) {
      Eigen::VectorXd held = rough_values();
      held[equations_.delay()] = parameters.back().value;
      for (int round = 0; round < 2; ++round) {
        held = solve_held(parameters, held);
        for (Index k = 0; k < held.size(); ++k) {
          parameters[k].value = held[k];
        }
      }
    }
    const auto series = [&, delay = parameters.back().value](std::span<const double> values) {
      std::vector<double> weighing(values.begin(), values.end());
      weighing.back() = delay;
      return residuals(values, weighing);
    };
    return fit_series(std::move(parameters), size_, series, options);
  }

 private:
  /// Its equations are those of all its samples but the first and the last.
  struct Stretch {
    std::size_t log = 0;
    Index first = 0;
    double way = 1;
    double interval = 0;
    Eigen::VectorXd variances{};
    Eigen::MatrixXd columns{};  ///< The force's slopes by every parameter, on the raw motion.
    Eigen::VectorXd inertia{};  ///< The slopes of its mass,
    Index viscous = 0;          ///< and the position of its damping.
  };

  /// Summed speeds are positions half a sample later.
  GREYFIT_LAZY void add_log(const DriveMotion& motion, const Eigen::VectorXd& readings,
                            double quantum, const Eigen::VectorXd& weights) {
    const std::size_t known = stretches_.size();
    find_stretches(motion, readings, quantum, weights);
    const Eigen::MatrixXd position =
        speeds_ ? running_sums(readings, motion.interval) : Eigen::MatrixXd(readings);
    DriveMotion raw{.interval = motion.interval,
                    .position = position,
                    .velocity = first_derivative(position, motion.interval),
                    .acceleration = second_derivative(position, motion.interval)};
    raw.acceleration(0) = 0;  // It is a guess, and would set a compliant load ringing.
    // Noise is quick, so the mass that it meets is that for a push which alternates.
    DriveMotion pushed = raw;
    const double push = 1 + rms_of(raw.acceleration);
    const auto push_at = [&](Index sample) { return sample % 2 == 0 ? push : -push; };
    for (Index sample = 0; sample < position.rows(); ++sample) {
      pushed.acceleration(sample) += push_at(sample);
    }
    RigidWalk walk(mechanism_, raw, "the log");
    RigidWalk pushed_walk(mechanism_, pushed, "the log");
    Index sample = 0;
    for (Stretch& stretch : std::span(stretches_).subspan(known)) {
      const Index rows = stretch.variances.size() - 2;
      const bool backward = stretch.way < 0 && equations_.terms > basic_terms;
      stretch.viscous = equations_.amplitude(backward ? basic_terms + 1 : 1, 0);
      stretch.columns.setZero(rows, equations_.size());
      stretch.inertia.setZero(equations_.size());
      for (; sample <= stretch.first + rows; ++sample) {
        const Eigen::MatrixXd& rigid = walk.at(sample);
        const Eigen::MatrixXd& moved = pushed_walk.at(sample);
        if (sample > stretch.first) {
          stretch.columns.row(sample - stretch.first - 1).head(equations_.rigid) = rigid;
          stretch.inertia.head(equations_.rigid) +=
              (moved - rigid).transpose() / (push_at(sample) * static_cast<double>(rows));
        }
      }
      stretch.columns.col(stretch.viscous - 1).setConstant(stretch.way);
      stretch.columns.col(stretch.viscous) = raw.velocity.middleRows(stretch.first + 1, rows);
      stretch.columns.middleCols(equations_.first_offset(), equations_.offsets).setOnes();
      size_ += rows;
    }
  }

  GREYFIT_LAZY void find_stretches(const DriveMotion& motion, const Eigen::VectorXd& readings,
                                   double quantum, const Eigen::VectorXd& weights) {
    constexpr double slow_share = 0.05;  // Of the peak speed; below it friction is no longer plain.
    constexpr double clearly = 3;        // Sds of a reading.
    constexpr Index shortest = 24;       // Samples, for the noise to be measured.
    const auto speed = motion.velocity.col(0);
    const double slow = slow_share * speed.cwiseAbs().maxCoeff();
    for (Index first = 0, end = 0; first < speed.size(); first = std::max(end, first + 1)) {
      const double way = std::copysign(1.0, speed[first]);
      for (end = first; end < speed.size() && way * speed[end] > slow && weights[end] > 0;) {
        ++end;
      }
      if (end - first < shortest) {
        continue;
      }
      // The filtered speed begins before the drive does, so the readings must have left the stop.
      const Eigen::VectorXd run = way * readings.segment(first, end - first);
      const Eigen::VectorXd variances = reading_variances(run, quantum);
      const auto at_stop = [&](Index sample, Index stop) {
        return (speeds_ ? run[sample] : std::abs(run[sample] - run[stop])) <=
               clearly * std::sqrt(variances[stop]);
      };
      Index from = 1;
      Index last = run.size() - 2;
      while (from < last && at_stop(from, 0)) {
        ++from;
      }
      while (from < last && at_stop(last, run.size() - 1)) {
        --last;
      }
      if (const Index count = last - from + 1; count >= shortest) {
        stretches_.push_back({.log = forces_.size() - 1,
                              .first = first + from,
                              .way = way,
                              .interval = motion.interval,
                              .variances = reading_variances(run.segment(from, count), quantum)});
        greatest_acceleration_ = std::max(
            greatest_acceleration_, rms_of(motion.acceleration.middleRows(first, end - first)));
      }
    }
  }

  /// The state is the simulation less the log: p at a sample, and d, its change from the one
  /// before.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd corrections(const Stretch& stretch,
                                                         std::span<const double> values,
                                                         std::span<const double> weighing) const {
    constexpr double jump = 8;   // Sds of the force. When it came is known only to a sample.
    constexpr double reach = 4;  // Samples to each side, which take most noise out of its rate.
    const Index count = equations_.size();
    const double step = stretch.interval;
    const double mass =
        stretch.inertia.dot(Eigen::VectorXd::Map(weighing.data(), count)) / (step * step);
    const double drag = weighing[stretch.viscous] / (2 * step);
    const double give = 1 / (mass + drag);
    const double kept = (mass - drag) * give;
    const Eigen::VectorXd& force = forces_[stretch.log];
    const auto force_at = [&](double sample) {
      const double at = std::clamp(sample, 0.0, static_cast<double>(force.size() - 1));
      const Index whole = std::min(static_cast<Index>(at), force.size() - 2);
      return std::lerp(force[whole], force[whole + 1], at - static_cast<double>(whole));
    };
    Eigen::VectorXd result = stretch.columns * Eigen::VectorXd::Map(values.data(), count);
    const double first =
        static_cast<double>(stretch.first + 1) + (speeds_ ? 0.5 : 0) + weighing.back() / step;
    const double last = first + static_cast<double>(result.size() - 1);
    double p = 0;
    double d = 0;
    const double to_travel = speeds_ ? step * step : 1;
    double pp = to_travel * stretch.variances[1];
    double pd = pp;
    double dd = speeds_ ? pp : pp + stretch.variances[0];
    for (Index row = 0; row < result.size(); ++row) {
      const double sample = first + static_cast<double>(row);
      const double before = std::max(first, sample - reach);
      const double after = std::min(last, sample + reach);
      const double rate = (force_at(after) - force_at(before)) / ((after - before) * step);
      const double change = force_at(sample + 1) - force_at(sample - 1);
      const double doubt = std::abs(change) > jump * force_noise_ ? change * change / 12 : 0;
      d = kept * d +
          give * (force_at(sample) + (values.back() - weighing.back()) * rate - result[row]);
      p += d;
      dd = kept * kept * dd + give * give * (force_noise_ * force_noise_ + doubt);
      pp += 2 * kept * pd + dd;
      pd = kept * pd + dd;
      if (speeds_) {  // It is the change that was read.
        p = d;
        pp = pd = dd;
      }
      const double noise = to_travel * stretch.variances[row + 2];
      const double total = pp + noise;
      result[row] = force_noise_ * p / std::sqrt(total);
      d -= pd / total * p;
      dd -= pd / total * pd;
      p *= noise / total;
      pp *= noise / total;
      pd *= noise / total;
    }
    return result;
  }

  Mechanism mechanism_;
  DriveEquations equations_;
  bool speeds_;
  std::vector<Eigen::VectorXd> forces_;  ///< Of each log.
  std::vector<Stretch> stretches_;
  Index size_ = 0;
  double force_noise_ = 0;
  double greatest_acceleration_ = 0;
};

}  // namespace greyfit::detail::driving
