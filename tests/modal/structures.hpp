// Simulated structures, summed mode by mode in the textbook form.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/modal/modal_fit.hpp"
#include "greyfit/numeric/random.hpp"

namespace structures {
using namespace greyfit;

struct TrueMode {
  double hz = 0;
  double damping = 0;
  double strength = 1;
};

struct Rig {
  std::vector<TrueMode> modes{};
  Index points = 6;
  Eigen::VectorXd hz = Eigen::VectorXd::LinSpaced(761, 20, 400);
  ResponseKind kind = ResponseKind::accelerance;
  double relative_noise = 0.03;  // Of each line, in each of its two parts.
  double even_noise = 0;         // Of the RMS of the response.
  double wander = 0;             // The sd of each frequency between the points, as a share.

  // The modal constants of a string's shapes, seen from points that miss every node.
  [[nodiscard]] Eigen::VectorXcd shape(std::size_t mode) const {
    Eigen::VectorXcd constants(points);
    for (Index k = 0; k < points; ++k) {
      const double place = (static_cast<double>(k) + 0.61) / static_cast<double>(points + 1);
      constants[k] =
          modes[mode].strength * std::sin(std::numbers::pi * static_cast<double>(mode + 1) * place);
    }
    return constants;
  }

  [[nodiscard]] std::vector<MeasuredFrf> measure(std::uint64_t seed) const {
    Random random(seed);
    std::vector<MeasuredFrf> responses;
    const Eigen::ArrayXd rate = 2 * std::numbers::pi * hz;
    for (Index k = 0; k < points; ++k) {
      Eigen::VectorXcd values = Eigen::VectorXcd::Zero(hz.size());
      for (std::size_t m = 0; m < modes.size(); ++m) {
        const double natural = 2 * std::numbers::pi * modes[m].hz * (1 + wander * random.normal());
        const std::complex<double> constant = shape(m)[k];
        for (Index line = 0; line < hz.size(); ++line) {
          values[line] += constant * factor_from_receptance(kind, hz[line]) /
                          std::complex(natural * natural - rate[line] * rate[line],
                                       2 * modes[m].damping * natural * rate[line]);
        }
      }
      const double even = even_noise * values.norm() / std::sqrt(static_cast<double>(hz.size()));
      for (std::complex<double>& value : values) {
        value += std::hypot(relative_noise * std::abs(value), even) *
                 std::complex<double>{random.normal(), random.normal()};
      }
      responses.push_back({{.frequency_hz = hz, .values = values, .kind = kind}});
    }
    return responses;
  }
};

// A pair one half-power bandwidth apart, a weak mode, and a mode beyond each end of the band.
inline Rig hard_rig() {
  return {.modes = {{12, 0.02},
                    {55, 0.015},
                    {140, 0.01},
                    {142.8, 0.01},
                    {230, 0.012, 0.03},
                    {330, 0.008},
                    {440, 0.01},
                    {700, 0.01}}};
}

}  // namespace structures
