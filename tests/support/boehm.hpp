// The stiff model of STAT5 dimerisation by Boehm et al. (2014), with time in minutes.
#pragma once

#include <array>
#include <cmath>

#include "greyfit/ode/system.hpp"

namespace testing {

struct Boehm {
  static constexpr int states = 8;
  static constexpr int outputs = 3;
  static constexpr std::array<double, 6> published{0.0269825, 1.00068e-5, 0.00617023,
                                                   0.0163679, 97749.4,    15766.5};

  static auto parameters() {
    const auto rate = [](const char* name, double exponent) {
      return greyfit::Parameter{
          .name = name, .value = std::pow(10, exponent), .lower = 1e-5, .upper = 1e5};
    };
    return std::array{rate("deg", -1.5),   rate("exp_het", -3), rate("exp_homo", -2),
                      rate("imp_het", -2), rate("imp_homo", 2), rate("phos", 4)};
  }

  static auto initial_state() {
    const auto known = [](const char* name, double value = 0) {
      return greyfit::Parameter{.name = name, .value = value, .fixed = true};
    };
    return std::array{known("a", 207.6 * 0.693),
                      known("b", 207.6 * 0.307),
                      known("aa"),
                      known("bb"),
                      known("ab"),
                      known("na"),
                      known("nb"),
                      known("nab")};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [deg, exp_het, exp_homo, imp_het, imp_homo, phos] = at.parameters;
    const auto& [a, b, aa, bb, ab, na, nb, nab] = at.state;
    constexpr double r = 0.45 / 1.4;
    const auto e = 1.25e-7 * exp(-deg * at.time) * phos;
    const std::array pairing{e * a * a, e * b * b, e * a * b};
    const std::array entering{imp_homo * aa, imp_homo * bb, imp_het * ab};
    const std::array leaving{exp_homo * na, exp_homo * nb, exp_het * nab};
    rate = {r * (2 * leaving[0] + leaving[2]) - 2 * pairing[0] - pairing[2],
            r * (2 * leaving[1] + leaving[2]) - 2 * pairing[1] - pairing[2],
            pairing[0] - entering[0],
            pairing[1] - entering[1],
            pairing[2] - entering[2],
            entering[0] * (1 / r) - leaving[0],
            entering[1] * (1 / r) - leaving[1],
            entering[2] * (1 / r) - leaving[2]};
  }

  void output(const auto& at, auto& measured) const {
    const auto& [a, b, aa, bb, ab, na, nb, nab] = at.state;
    constexpr double s = 0.107;
    measured = {(100 * ab + 200 * s * aa) / (ab + s * a + 2 * s * aa),
                (100 * ab + 200 * (1 - s) * bb) / (ab + (1 - s) * (b + 2 * bb)),
                (100 * ab + 100 * s * a + 200 * s * aa) /
                    (2 * ab + s * a + 2 * s * aa + (1 - s) * (b + 2 * bb))};
  }
};

}  // namespace testing
