// Random oscillators, recorded with the defects of real tests. The simulator shares nothing with
// the library but its random numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

#include "greyfit/numeric/random.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace field {

using greyfit::Index;
using std::numbers::pi;

enum Drive { decay, harmonic, noise, sweep, impact, step };
constexpr std::array<std::string_view, 6> drives{"decay", "harmonic", "random",
                                                 "swept", "impact",   "step"};

// Those up to `taps` are for decays, and those from `input_noise` on for a measured input.
enum Defect {
  pulled,
  held,
  tapped,
  driven,
  stopped,
  taps,
  clean,
  clipping,
  outliers,
  dropouts,
  drift,
  hum,
  second_mode,
  ac_coupling,
  anti_alias,
  quantised,
  jitter,
  input_noise,
  delay
};
constexpr std::array<std::string_view, 19> defects{"rest, then a pull",
                                                   "held",
                                                   "rest, then a hit",
                                                   "driven, then off",
                                                   "stopped by hand",
                                                   "three hits",
                                                   "clean",
                                                   "clipping",
                                                   "outliers",
                                                   "held dropouts",
                                                   "drift",
                                                   "hum",
                                                   "second mode",
                                                   "AC coupling",
                                                   "anti-alias filter",
                                                   "quantisation",
                                                   "jitter",
                                                   "noise on the input",
                                                   "delay"};

// In units of 1 / pace and of size: q'' + 2 ratio v + drag |v| v + friction sign v + q + hardening
// q^3 = force
struct Case {
  Drive drive = decay;
  Defect defect = clean;
  int order = 0;  // Of the derivative that is measured.
  double pace = 1;
  double size = 1;
  double ratio = 0;
  double drag = 0;
  double friction = 0;
  double hardening = 0;
  double samples_a_period = 0;
  double duration = 0;
  double noise = 0;

  // The undamped frequency in Hz and the damping ratio at a measured amplitude.
  [[nodiscard]] std::array<double, 2> at(double amplitude) const {
    double w = 1;
    double x = 0;
    for (int round = 0; round < 50; ++round) {
      x = amplitude / (size * std::pow(pace * w, order));
      w = std::sqrt(1 + 0.75 * hardening * x * x);
    }
    const double damping = 2 * ratio + 8 / (3 * pi) * drag * w * x + 4 * friction / (pi * w * x);
    return {pace * w / (2 * pi), damping / (2 * w)};
  }
};

inline double log_uniform(greyfit::Random& random, double low, double high) {
  return std::exp(random.uniform(std::log(low), std::log(high)));
}

// Even seeds are decays, and the others take the kinds of forcing in turn.
inline Case draw_case(int seed, greyfit::Random& random) {
  Case c;
  const int turn = seed / 2;
  c.drive = seed % 2 == 0 ? decay : static_cast<Drive>(1 + turn % 5);
  c.defect = static_cast<Defect>(
      c.drive == decay ? turn % input_noise : clean + turn / 5 % (c.drive == harmonic ? 11 : 13));
  c.order = static_cast<int>(random.uniform(0, 3));
  c.pace = log_uniform(random, 0.5, 5000);
  c.size = log_uniform(random, 1e-4, 10);
  c.ratio = log_uniform(random, 0.001, 2);
  c.samples_a_period = log_uniform(random, c.ratio > 0.3 ? 20 : 5, 500);
  c.noise = log_uniform(random, 0.001, 0.3);
  const double rate = c.ratio < 1 ? c.ratio : c.ratio - std::sqrt(c.ratio * c.ratio - 1);
  const double wanted = std::max(random.uniform(1.5, 5) / rate, c.drive == decay ? 20.0 : 80.0);
  const double interval = 2 * pi / c.samples_a_period;
  c.duration = std::max(std::min({wanted, 150 * 2 * pi, 10'000 * interval}), 150 * interval);
  if (c.ratio < 0.2 && random.uniform(0, 1) < 0.5) {
    c.drag = random.uniform(0, 1) < 0.6 ? random.uniform(0.5, 3) * c.ratio : 0;
    c.hardening = random.uniform(0, 1) < 0.6 ? random.uniform(-0.1, 0.25) : 0;
    c.friction = c.drive == decay && random.uniform(0, 1) < 0.3
                     ? 0.2 * std::min(c.ratio, 1 / c.duration)
                     : 0;
  }
  return c;
}

class Rig {
 public:
  Rig(const Case& c, greyfit::Random& random)
      : c_(c), random_(random), interval_(2 * pi / c.samples_a_period) {
    const bool late = c.defect < stopped || c.defect == taps || c.drive >= impact;
    begin_ = late ? random.uniform(0.1, 0.4) * c.duration : 0;
    tone_ = random.uniform(0, 1) < 0.5 ? random.uniform(0.5, 0.85) : random.uniform(1.2, 1.6);
    other_ = c.samples_a_period < 12 ? random.uniform(0.25, 0.45)
                                     : random.uniform(2.3, std::min(6.0, 0.4 * c.samples_a_period));
    lag_ = c.defect == delay ? random.uniform(-1, 4) * std::max(interval_, 0.1) : 0;
    corner_ = c.defect == ac_coupling ? random.uniform(0.01, 0.08) : 0.6 * pi / interval_;
    for (double& phase : phases_) {
      phase = random.uniform(0, 2 * pi);
    }
    const bool free = c.drive == decay && (c.defect == stopped || c.defect >= clean);
    const double angle = c.ratio < 0.2 ? phases_[0] : 0;
    x_[0] = free ? std::cos(angle) : c.defect == held ? 1 : 0;
    x_[1] = free ? std::sin(angle) : 0;
    x_[2] = c.drive == decay ? 1 : 0;
  }

  greyfit::Experiment record() {
    const double end = begin_ + c_.duration * (c_.defect == taps      ? 3
                                               : c_.defect == stopped ? 1.3
                                                                      : 1);
    const auto count = static_cast<Index>(end / interval_);
    greyfit::Experiment run{.axis = Eigen::VectorXd(count), .outputs = Eigen::VectorXd(count)};
    Eigen::VectorXd input(count);
    double now = 0;
    for (Index i = 0; i < count; ++i) {
      const double instant = (static_cast<double>(i) +
                              (c_.defect == jitter && i > 0 ? random_.uniform(-0.3, 0.3) : 0)) *
                             interval_;
      const int steps = 4 + static_cast<int>((instant - now) * (50 + 10 * c_.ratio));
      for (int k = 0; k < steps; ++k) {
        advance(now + (instant - now) * k / steps, (instant - now) / steps);
      }
      now = instant;
      run.axis[i] = instant / c_.pace;
      run.outputs(i, 0) = reading(instant);
      input[i] = force(instant);
    }
    spoil(run.outputs, run.axis * c_.pace);
    run.outputs *= c_.size * std::pow(c_.pace, c_.order);
    if (c_.drive > harmonic) {
      const double rms = input.norm() / std::sqrt(static_cast<double>(count));
      run.inputs = input + (c_.defect == input_noise ? random_.uniform(0.005, 0.05) : 0) * rms *
                               random_.normals(count);
    }
    return run;
  }

 private:
  using State = Eigen::Matrix<double, 6, 1>;  // q, v, the second mode's, and a filter's two.

  [[nodiscard]] double force(double t) const {
    const double width = std::max(1.2 * interval_, 0.15);
    const double memory = std::min(1 / c_.ratio, c_.duration / 2);
    double sum = 0;
    switch (c_.drive) {
      case harmonic:
        return 0.6 * std::hypot(1 - tone_ * tone_, 2 * c_.ratio * tone_) *
               std::cos(tone_ * t + phases_[1]);
      case noise:
        for (std::size_t k = 0; k < phases_.size(); ++k) {
          sum += std::cos((0.2 + 0.05 * (static_cast<double>(k) + phases_[k] / 7)) * t +
                          40 * phases_[k]);
        }
        return sum * 0.2 / std::sqrt(std::max(1.0, memory));
      case sweep:
        return std::sin(0.4 * t + 0.6 * t * t / c_.duration) *
               std::max(2 * c_.ratio, std::sqrt(0.8 / c_.duration));
      case impact:
        return std::exp(-std::pow((t - begin_) / width, 2)) / (width * std::sqrt(pi));
      case step:
        return 0.25 * (1 + std::tanh((t - begin_) / width));
      case decay:
        break;
    }
    if (c_.defect == tapped || c_.defect == taps) {
      const double since =
          c_.defect == taps && t > begin_ ? std::fmod(t - begin_, c_.duration) : t - begin_;
      return since > 0 && since < 0.3 ? 5 * std::sin(pi * since / 0.3) : 0;
    }
    return 0;
  }

  [[nodiscard]] State rate(double t, const State& x) const {
    const double push = force(t - lag_);
    const double grip = c_.defect == stopped && t > c_.duration ? 1.0 : 0;
    State r;
    r[0] = x[1];
    r[1] = push - (2 * c_.ratio + grip + c_.drag * std::abs(x[1])) * x[1] - x[0] -
           c_.hardening * std::pow(x[0], 3) -
           (x[1] > 0   ? c_.friction
            : x[1] < 0 ? -c_.friction
                       : 0);
    r[2] = other_ * x[3];
    r[3] = other_ * (push - x[2] - 2 * std::min(c_.ratio, 0.03) * x[3]);
    const double sensed = c_.order < 2 ? x[c_.order] : r[1];
    r[4] = corner_ * (c_.defect == ac_coupling ? sensed - x[4] : x[5]);
    r[5] = c_.defect == anti_alias ? corner_ * (sensed - x[4] - std::numbers::sqrt2 * x[5]) : 0;
    return r;
  }

  // Before the release, a hand or a drive decides the motion: q, v and q''.
  [[nodiscard]] std::array<double, 3> imposed(double t) const {
    if (c_.defect == driven) {
      const double w = c_.ratio < 0.05 ? 1 + 0.1 * (tone_ - 1) : tone_;
      return {std::cos(w * t), -w * std::sin(w * t), -w * w * std::cos(w * t)};
    }
    const double length = std::min(begin_ / 2, 12.0);
    const double angle =
        c_.defect == held ? pi : pi * std::clamp((t - begin_) / length + 1.2, 0.0, 1.0);
    const double speed = angle > 0 && angle < pi ? pi / length : 0;
    return {(1 - std::cos(angle)) / 2, speed * std::sin(angle) / 2,
            speed * speed * std::cos(angle) / 2};
  }

  [[nodiscard]] bool is_imposed(double t) const {
    return t <= begin_ && (c_.defect <= held || c_.defect == driven);
  }

  void advance(double t, double h) {
    if (is_imposed(t + h)) {
      x_[0] = imposed(t + h)[0];
      x_[1] = imposed(t + h)[1];
      return;
    }
    const State a = rate(t, x_);
    const State b = rate(t + h / 2, x_ + h / 2 * a);
    const State c = rate(t + h / 2, x_ + h / 2 * b);
    x_ += h / 6 * (a + 2 * b + 2 * c + rate(t + h, x_ + h * c));
  }

  [[nodiscard]] double reading(double t) const {
    const double sensed = is_imposed(t)  ? imposed(t)[c_.order]
                          : c_.order < 2 ? x_[c_.order]
                                         : rate(t, x_)[1];
    return c_.defect == anti_alias ? x_[4]
                                   : sensed - (c_.defect == ac_coupling ? x_[4] : 0) +
                                         (c_.defect == second_mode ? 0.15 * x_[2] : 0);
  }

  void spoil(Eigen::MatrixXd& y, const Eigen::VectorXd& t) {
    const Index count = y.rows();
    const double rms = std::sqrt((y.array() - y.mean()).square().mean());
    const double peak = y.cwiseAbs().maxCoeff();
    const auto anywhere = [&] {
      return static_cast<Index>(random_.uniform(1, static_cast<double>(count - 12)));
    };
    y += c_.noise * rms * random_.normals(count);
    if (c_.defect == clipping) {
      const double limit = random_.uniform(0.5, 0.85) * peak;
      y = y.cwiseMin(limit).cwiseMax(-limit);
    } else if (c_.defect == drift) {
      const Eigen::ArrayXd place = t / t[count - 1];
      y.array() +=
          rms * (random_.uniform(-1, 1) * place + random_.uniform(-0.5, 0.5) * place.square());
    } else if (c_.defect == hum) {
      y.array() += random_.uniform(0.05, 0.4) * rms * (other_ * t.array() + phases_[2]).sin();
    } else if (c_.defect == quantised) {
      const double unit = peak / log_uniform(random_, 16, 256);
      y = (y.array() / unit).round() * unit;
    }
    for (Index k = 0; c_.defect == outliers && k < 2 + count / 200; ++k) {
      y(anywhere(), 0) += random_.uniform(0.5, 3) * (k % 2 == 0 ? peak : -peak);
    }
    for (Index k = 0; c_.defect == dropouts && k < 3; ++k) {
      const Index first = anywhere();
      y.middleRows(first, std::min(count - 1 - first, 4 + count / 100))
          .setConstant(y(first - 1, 0));
    }
    y.array() += rms * random_.normal();
  }

  Case c_;
  greyfit::Random& random_;
  double interval_;
  double begin_ = 0;
  double tone_ = 0;
  double other_ = 0;
  double lag_ = 0;
  double corner_ = 0;
  std::array<double, 28> phases_{};
  State x_ = State::Zero();
};

inline greyfit::Oscillator oscillator_for(const Case& c) {
  using greyfit::Forcing;
  return {.forcing = c.drive == decay      ? Forcing::none
                     : c.drive == harmonic ? Forcing::harmonic
                                           : Forcing::input,
          .measured = static_cast<greyfit::Measured>(c.order)};
}

}  // namespace field
