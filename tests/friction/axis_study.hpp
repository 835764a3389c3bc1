// Seeded logs of one axis as they are really taken, and the scoring of their fits. The simulator
// shares no code with the library's models: it steps a body that really sticks, under a controller.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/friction_choice.hpp"
#include "greyfit/numeric/random.hpp"

namespace axis_study {

using greyfit::Experiment;
using greyfit::Index;

inline constexpr double turn = 2 * std::numbers::pi;

enum class Motion : std::uint8_t { sines, sweep, moves, steps, tone };
inline constexpr std::array motion_names{"sines", "sweep", "moves", "steps", "tone"};

enum class Fault : std::uint8_t {
  none,
  spring,
  weight,
  cogging,
  compliance,
  wrapped,
  stale,
  read_late,
  spikes,
  speed,
  one_way,
  brief
};
inline constexpr std::array fault_names{"none",       "spring",  "weight",  "cogging",
                                        "compliance", "wrapped", "stale",   "read late",
                                        "spikes",     "speed",   "one way", "short"};

class Rig {
 public:
  Motion motion;
  Fault fault;
  bool arm = false;
  double mass = 0;
  double coulomb = 0;
  double viscous = 0;
  double offset = 0;
  double load = 0;   // The stiffness, the greatest weight or cogging, or the compliant mass.
  double scale = 1;  // What is logged for a radian or a metre.

  Rig(Motion how, Fault what, std::uint64_t seed) : motion(how), fault(what), random_(seed) {
    arm = random_.uniform(0, 1) < 0.5 || fault == Fault::weight || fault == Fault::wrapped;
    mass = arm ? between(0.005, 0.5) : between(0.5, 100);
    reach_ = arm ? between(0.4, 2.5) : between(0.02, 0.3);
    rate_ = turn * between(0.25, 1);
    push_ = mass * reach_ * rate_ * rate_;
    coulomb = between(0.1, 0.6) * push_;
    viscous =
        motion == Motion::steps ? between(1.5, 4) * mass * rate_ : between(0.2, 1) * mass * rate_;
    offset = random_.uniform(-0.5, 0.5) * coulomb;
    interval_ = std::array{0.002, 0.004, 0.005}.at(static_cast<std::size_t>(random_.uniform(0, 3)));
    count_ = reach_ * between(1e-5, 3e-4);
    noise_ = push_ * between(0.005, 0.04);
    phase_ = random_.uniform(0, turn);
    tones_ = {random_.uniform(1.6, 2.2), random_.uniform(2.7, 3.6)};
    load = random_.uniform(0.3, 1) * push_ / (fault == Fault::spring ? reach_ : 1);
    load *= fault == Fault::cogging ? 0.3 : 1;
    load = fault == Fault::compliance ? random_.uniform(0.3, 0.7) * mass : load;
    period_ = reach_ * between(0.15, 0.8);
    resonance_ = rate_ * random_.uniform(4.5, 9);
    damping_ = between(0.02, 0.15);
    hold_ = random_.uniform(1.5, 5);
    if (fault == Fault::weight) {  // In radians, degrees or turns, and half the time with no unit.
      scale = std::array{1.0, 360 / turn, 1 / turn}.at(seed / 7 % 3);
      angle_ = seed / 21 % 2 == 0 ? std::array{"rad", "deg", "rev"}.at(seed / 7 % 3) : "";
    }
  }

  [[nodiscard]] greyfit::DriveUnits units() const {
    return arm ? greyfit::DriveUnits{angle_, "N m"} : greyfit::DriveUnits{};
  }

  // Two ramps and two steps, or one run under the controller.
  [[nodiscard]] std::vector<Experiment> logs() {
    const double cycle = turn / rate_ * (fault == Fault::brief ? 0.25 : 1);
    if (motion != Motion::steps) {
      return {logged(6 * cycle, 0, false)};
    }
    std::vector<Experiment> all{logged(4 * cycle, 1, true), logged(1.5 * cycle, 1, false)};
    if (fault != Fault::one_way) {
      all.push_back(logged(4 * cycle, -1, true));
      all.push_back(logged(1.5 * cycle, -1, false));
    }
    return all;
  }

 private:
  struct State {
    double q = 0;
    double v = 0;
    double stretch = 0;  // Of the compliant load's coupling,
    double load_v = 0;   // and that load's speed.
  };

  double between(double low, double high) {
    return low * std::pow(high / low, random_.uniform(0, 1));
  }

  [[nodiscard]] double path(double t, double duration) const {
    const double angle = rate_ * t;
    double q = 0;
    if (motion == Motion::sines) {
      q = 0.7 * std::sin(angle + phase_) + 0.2 * std::sin(tones_[0] * angle) +
          0.08 * std::sin(tones_[1] * angle - phase_);
    } else if (motion == Motion::tone) {
      q = std::sin(angle + phase_);
    } else if (motion == Motion::sweep) {
      q = std::sin(angle * (0.5 + t / duration)) / (1 + 1.5 * t / duration);
    } else {  // Moves of several lengths, with a rest after each.
      const double move = std::floor(angle / 4.5);
      const auto stop = [&](double k) {
        return fault == Fault::one_way ? k + 0.3 * std::sin(2.4 * k + phase_)
                                       : std::sin(2.4 * k + phase_);
      };
      const double s = std::min(1.0, (angle / 4.5 - move) / 0.7);
      return reach_ * std::lerp(stop(move), stop(move + 1), s * s * s * (10 + s * (6 * s - 15)));
    }
    return reach_ * (q + (fault == Fault::one_way ? 1.6 * angle : 0));
  }

  // What the drive must overcome, but for its inertia and dry friction.
  [[nodiscard]] double burden(const State& at) const {
    double force = offset + viscous * at.v;
    force += fault == Fault::spring ? load * at.q : 0;
    force += fault == Fault::weight ? load * std::sin(at.q + phase_) : 0;
    force += fault == Fault::cogging ? load * std::sin(turn * at.q / period_ + phase_) : 0;
    return force;
  }

  void advance(State& at, double force, double step) const {
    const double hung = fault == Fault::compliance ? load : 0;
    const double pull = resonance_ * (resonance_ * at.stretch + 2 * damping_ * (at.v - at.load_v));
    const double free = at.v + step * (force - burden(at) - hung * pull) / (mass - hung);
    const double braked = step * coulomb / (mass - hung);
    const double next = std::abs(free) <= braked ? 0 : free - std::copysign(braked, free);
    at.load_v += step * pull;
    at.stretch += step * (next - at.load_v);
    at.q += step * (at.v + next) / 2;
    at.v = next;
  }

  // With `way` 0 a controller follows the path, and otherwise the force is a ramp or a step.
  Experiment logged(double duration, double way, bool ramp) {
    constexpr Index substeps = 16;
    const Index samples = std::lround(duration / interval_);
    const double step = interval_ / substeps;
    const double gain = 8 * rate_;
    const double top = coulomb + std::abs(offset) + 2.5 * push_;
    const double onset = random_.uniform(0, 5) * interval_;
    State at;
    if (way == 0) {
      at.q = path(0, duration);
      at.v = at.load_v = (path(step, duration) - at.q) / step;
    }
    std::vector<State> states;
    Experiment log{Eigen::VectorXd(samples), Eigen::MatrixXd(samples, 1),
                   Eigen::MatrixXd(samples, 1)};
    for (Index k = 0; k < samples * substeps; ++k) {
      const double t = static_cast<double>(k) * step;
      double force = way * top * (ramp ? 0.7 * t / duration : static_cast<double>(t > onset));
      if (way == 0) {
        const double wanted = path(t + step / 2, duration);
        const double speed = (path(t + step, duration) - path(t, duration)) / step;
        force = mass * gain * (gain * (wanted - at.q) + 1.4 * (speed - at.v));
      }
      states.push_back(at);
      if (k % substeps == 0) {
        log.axis[k / substeps] = t;
        log.outputs(k / substeps) = force + noise_ * random_.normal();
      }
      advance(at, force, step);
    }
    for (Index i = 0; i < samples; ++i) {
      auto when = static_cast<double>(i);
      when = fault == Fault::stale ? hold_ * std::floor(when / hold_) : when;
      when -= fault == Fault::read_late ? random_.uniform(0, 1) : 0;
      const State& read = states[std::max<Index>(0, std::lround(when * substeps))];
      log.inputs(i) = count_ * std::round(read.q / count_);
      if (fault == Fault::wrapped) {
        log.inputs(i) -= turn * std::floor(log.inputs(i) / turn);
      } else if (fault == Fault::speed) {
        log.inputs(i) = read.v + 0.005 * reach_ * rate_ * random_.normal();
      } else if (fault == Fault::spikes && random_.uniform(0, 1) < 0.01) {
        log.outputs(i) += 10 * push_ * random_.normal();
      }
    }
    log.inputs *= scale;
    return log;
  }

  greyfit::Random random_;
  double reach_ = 0;  // The size of the motion,
  double rate_ = 0;   // its frequency in rad/s,
  double push_ = 0;   // and the force that it takes.
  double interval_ = 0;
  double count_ = 0;  // The encoder's step.
  double noise_ = 0;
  double phase_ = 0;
  std::array<double, 2> tones_{};
  double period_ = 0;
  double resonance_ = 0;
  double damping_ = 0;
  double hold_ = 0;
  std::string angle_ = "rad";
};

// Log `index` of a study. Each run of 60 has every motion with every fault.
inline Rig rig_of(std::uint64_t index) {
  return {static_cast<Motion>(index % 5), static_cast<Fault>(index / 5 % 12), index};
}

struct Outcome {
  greyfit::Estimate fit{};
  bool right = false;     // Trusted, with the mass and both frictions within 10%.
  bool misleads = false;  // A value is off by 4 sd, and by 10% if `approximate` or 1% if `good`.
  std::string line{};
};

// With motion one way, Coulomb friction is right if it is not given. So is the whole fit of a
// single tone if it says that the mass cannot be told from a load.
inline Outcome outcome_of(Rig rig) {
  using greyfit::detail::concat;
  using greyfit::detail::rounded;
  const greyfit::FrictionChoice choice = greyfit::choose_friction(greyfit::Problem{
      greyfit::axis_model({.filters = {.speeds = rig.fault == Fault::speed}}, rig.units()),
      rig.logs()});
  const greyfit::FrictionLaw law = choice.model.options().friction;
  Outcome outcome{.fit = choice.fit.estimate};
  const greyfit::Verdict verdict = outcome.fit.verdict;
  const bool trusted = verdict != greyfit::Verdict::unreliable;
  outcome.right = trusted;
  outcome.line = concat(motion_names.at(static_cast<std::size_t>(rig.motion)), ", ",
                        fault_names.at(static_cast<std::size_t>(rig.fault)), ": ",
                        to_string(verdict), ", ", to_string(law));
  const double in_level = law == greyfit::FrictionLaw::asymmetric ? rig.offset : 0;
  for (const auto& [name, truth] : {std::pair("mass", rig.mass / rig.scale),
                                    {"coulomb", rig.coulomb + in_level},
                                    {"viscous", rig.viscous / rig.scale}}) {
    const greyfit::ParameterEstimate& got = outcome.fit[name];
    const double error = std::abs(got.value / truth - 1);
    const double sds = std::abs(got.value - truth) / got.sd;
    const bool unknowable = rig.fault == Fault::one_way && truth == rig.coulomb + in_level;
    outcome.right &= unknowable ? std::isinf(got.sd) : error < 0.1 && std::isfinite(got.sd);
    outcome.misleads |=
        trusted && sds > 4 && error > (verdict == greyfit::Verdict::good ? 0.01 : 0.1);
    outcome.line += concat(", ", name, " ", rounded(100 * (got.value / truth - 1), 2), "% (",
                           rounded(sds, 2), " sd)");
  }
  outcome.right |= rig.motion == Motion::tone && outcome.fit.has_warning("hidden_load");
  for (const greyfit::Warning& warning : outcome.fit.warnings) {
    outcome.line += " " + warning.code;
  }
  return outcome;
}

}  // namespace axis_study
