// Resonance curves as a rig measures them: a stepped sine, simulated in time, with noise.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "greyfit/numeric/random.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"

namespace swept {

using greyfit::Index;
using std::numbers::pi;

// q'' + 2 ratio v + drag |v| v + q + cubic q^3 = force cos(w t), with time in radians.
struct System {
  double ratio = 0.01;
  double cubic = 0;
  double drag = 0;
  double force = 0.02;
  bool base = false;  // The force grows as w^2.
};

// The first harmonic at each frequency in turn. The drive glides from one to the next.
inline std::vector<std::complex<double>> sweep(const System& system,
                                               const std::vector<double>& rates) {
  constexpr int each = 32;
  using State = std::complex<double>;  // q and v.
  std::array<double, 2 * each + 1> cosine{};
  for (int k = 0; k <= 2 * each; ++k) {
    cosine[k] = std::cos(pi * k / each);
  }
  const int cycles = static_cast<int>(2.5 / system.ratio);
  State state;
  std::vector<std::complex<double>> found;
  for (double earlier = rates[0]; const double wanted : rates) {
    std::complex<double> sum;
    for (int step = 0; step < cycles * each; ++step) {
      const double rate = std::lerp(earlier, wanted, std::min(1.0, 2.5 * step / (cycles * each)));
      const double h = 2 * pi / (rate * each);
      const auto slope = [&](State at, int half) {
        const double q = at.real();
        const double v = at.imag();
        return State(
            v, system.force * (system.base ? rate * rate : 1) * cosine[2 * (step % each) + half] -
                   (2 * system.ratio + system.drag * std::abs(v)) * v - q -
                   system.cubic * q * q * q);
      };
      if (step >= (cycles - 1) * each) {
        sum += state.real() * std::polar(2.0 / each, -2 * pi * step / each);
      }
      const State a = slope(state, 0);
      const State b = slope(state + h / 2 * a, 1);
      const State c = slope(state + h / 2 * b, 1);
      state += h / 6 * (a + 2.0 * (b + c) + slope(state + h * c, 2));
    }
    found.push_back(sum);
    earlier = wanted;
  }
  return found;
}

struct Case {
  System system;
  double hz = 1;    // The natural frequency.
  double size = 1;  // The unit of q.
  bool phased = true;
  bool shared_noise = false;  // It is a share of the signal.
  double noise = 0.01;
  double bend = 0;
  int ways = 0;  // 0 towards the tip, 1 both ways, 2 away from it.
  Index points = 40;

  [[nodiscard]] double stiffness() const { return std::pow(2 * pi * hz, 2); }
  [[nodiscard]] double damping() const { return 4 * pi * hz * system.ratio; }

  // It takes this share of the damping at the tip.
  void add_drag(double share) {
    system.drag = share * 2 * system.ratio * 3 * pi / (8 * (1 + bend));
    system.ratio *= 1 - share;
  }

  [[nodiscard]] greyfit::ResonanceCurve measure(greyfit::Random& random) const {
    const double margin = 0.02 + 4 * system.ratio;
    const double from = bend < 0 ? 1 + margin : 1 - margin;
    const double to = 1 + bend + (bend < 0 ? -margin : margin);
    const double start = random.uniform();
    std::vector<double> rates;
    for (Index k = 0; k < points; ++k) {
      const double share = (static_cast<double>(k) + start) / static_cast<double>(points);
      rates.push_back(
          std::lerp(from, to, std::array{share, 1 - std::abs(1 - 2 * share), 1 - share}[ways]));
    }
    greyfit::ResonanceCurve curve{Eigen::VectorXd(points), Eigen::VectorXd(points),
                                  Eigen::VectorXd(phased ? points : 0)};
    for (Index k = 0; std::complex<double> value : sweep(system, rates)) {
      value += noise * (shared_noise ? std::abs(value) : 1) *
               std::complex<double>{random.normal(), random.normal()};
      curve.frequency_hz[k] = hz * rates[k];
      curve.amplitude[k] = size * std::abs(value);
      if (phased) {
        curve.phase[k] = std::arg(value);
      }
      ++k;
    }
    return curve;
  }
};

// The tip is at an amplitude of 1, and lies `bend` above the natural frequency.
inline Case bent(double ratio, double bend, bool base = false) {
  const double tip = 1 + bend;
  return {.system = {ratio, (tip * tip - 1) / 0.75, 0, 2 * ratio * (base ? 1 / tip : tip), base},
          .bend = bend};
}

inline Case draw(greyfit::Random& random, bool linear) {
  const double ratio = 0.005 * std::pow(8, random.uniform());
  const double bend = random.uniform(-0.1, 0.2);
  // A base drives a hardening spring ever harder, and its curve has no tip beyond this.
  Case one = bent(ratio, linear ? 0 : bend, random.uniform() < 0.2 && bend < 0.1);
  one.hz = std::pow(10, random.uniform(-1, 3));
  one.size = std::pow(10, random.uniform(-4, 2));
  one.phased = random.uniform() < 0.5;
  one.shared_noise = random.uniform() < 0.5;
  one.noise = random.uniform(0.003, 0.02);
  one.ways = static_cast<int>(random() % 2);
  one.points = 20 + static_cast<Index>(random() % 41);
  return one;
}

}  // namespace swept
