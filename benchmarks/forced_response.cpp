// A bent resonance curve by harmonic balance, against simulating each point to its steady state.
#include "greyfit/analysis/forced_response.hpp"

#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <complex>
#include <numbers>

#include "support/comparison.hpp"

namespace {

// A damping ratio of 1%, and a peak that is bent by 10%.
constexpr double swept_damping = 0.02;
constexpr double swept_cubic = 0.28;
constexpr double swept_force = 0.022;

struct SweptDuffing {
  static constexpr int states = 2;
  static auto parameters() {
    return std::to_array<greyfit::Parameter>(
        {{.name = "damping", .value = swept_damping}, {.name = "cubic", .value = swept_cubic}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [q, v] = at.state;
    rate = {v, at.input[0] - at.parameters[0] * v - (1 + at.parameters[1] * q * q) * q};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// Goes on from `state` in so many steps to a cycle, with the drive from a table, until the first
// harmonic seems to have settled to `tolerance`.
template <int steps>
double settled_amplitude(std::array<double, 2>& state, double hz, double tolerance) {
  static const auto turns = [] {
    std::array<std::complex<double>, 2 * steps + 1> table;
    for (int k = 0; k <= 2 * steps; ++k) {
      table[k] = std::polar(1.0, std::numbers::pi * k / steps);
    }
    return table;
  }();
  const double period = 1 / hz;
  const auto rates = [&](const std::array<double, 2>& x, std::array<double, 2>& rate, double half) {
    const double scale = period / (2 * steps);  // The time is counted in half steps.
    rate = {scale * x[1], scale * (swept_force * turns[static_cast<std::size_t>(half)].real() -
                                   swept_damping * x[1] - (1 + swept_cubic * x[0] * x[0]) * x[0])};
  };
  boost::numeric::odeint::runge_kutta4<std::array<double, 2>> stepper;
  std::complex<double> earlier;
  for (int quiet = 0;;) {
    std::complex<double> harmonic;
    for (int k = 0; k < 2 * steps; k += 2) {
      harmonic += state[0] * turns[k] * (2.0 / steps);
      stepper.do_step(rates, state, k, 2.0);
    }
    const double left = std::abs(harmonic - earlier) / (swept_damping / 2 * period);
    quiet = left < tolerance * std::abs(harmonic) ? quiet + 1 : 0;
    if (earlier = harmonic; quiet == 3) {
      return std::abs(harmonic);
    }
  }
}

// Sweeps up to the first fold and down to the second, each point from the one before. It cannot
// find the unstable branch, and skips it.
template <int steps>
std::vector<double> simulated(const std::vector<greyfit::SteadyPoint>& points, double tolerance) {
  std::vector<double> amplitudes(points.size(), greyfit::missing);
  for (const bool rising : {true, false}) {
    std::array<double, 2> state{};
    for (std::size_t k = rising ? 0 : points.size() - 1; points[k].stable; rising ? ++k : --k) {
      amplitudes[k] = settled_amplitude<steps>(state, points[k].frequency_hz, tolerance);
    }
  }
  return amplitudes;
}

// Ours must be right to 1e-4. The peer aims at that too, but near a fold it creeps, and stops
// early.
bench::Comparison balance_against_simulation() {
  const greyfit::FittedModel model = fitted_model(greyfit::OdeModel{SweptDuffing{}});
  const auto ours = [model] {
    return forced_response(
        model, {.hz = {0.13, 0.2}, .amplitude = swept_force, .points = 200, .backbone = false});
  };
  const std::vector<greyfit::SteadyPoint> points = ours().points;
  const auto peer = [points] { return simulated<64>(points, 1e-4); };
  const std::vector<double> rough = peer();
  const std::vector<double> exact = simulated<256>(points, 1e-7);
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (points[k].stable) {
      bench::require_equal("amplitude", points[k].amplitude, exact[k], 1e-4);
      bench::require_equal("the peer's amplitude", rough[k], exact[k], 2e-3);
    }
  }
  return {ours, peer};
}

const bench::Registration forced_row{"forced_response_vs_simulation",
                                     "A Duffing oscillator's curve of 200 points",
                                     "Odeint to each steady state", balance_against_simulation};

}  // namespace
