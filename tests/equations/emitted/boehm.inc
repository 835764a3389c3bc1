// The dimerisation of STAT5, by Boehm et al. (2014). Time is in minutes, and the rates span ten decades.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct Boehm {
  static constexpr int states = 8;
  static constexpr int outputs = 3;
  static constexpr bool lanes = true;

  static constexpr double r = 0.32142857142857145;  // the nucleus's volume over the cytoplasm's
  static constexpr double s = 0.107;

  static auto parameters() {
    return std::array<greyfit::Parameter, 6>{{
        {.name = "deg", .value = 0.03162277660168379, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
        {.name = "exp_het", .value = 0.001, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
        {.name = "exp_homo", .value = 0.01, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
        {.name = "imp_het", .value = 0.01, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
        {.name = "imp_homo", .value = 100.0, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
        {.name = "phos", .value = 10000.0, .lower = 1e-05, .upper = 1e+05, .log_scale = true},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 8>{{
        {.name = "a", .value = 143.86679999999998, .fixed = true},
        {.name = "b", .value = 63.7332, .fixed = true},
        {.name = "aa", .value = 0.0, .fixed = true},
        {.name = "bb", .value = 0.0, .fixed = true},
        {.name = "ab", .value = 0.0, .fixed = true},
        {.name = "na", .value = 0.0, .fixed = true},
        {.name = "nb", .value = 0.0, .fixed = true},
        {.name = "nab", .value = 0.0, .fixed = true},
    }};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [deg, exp_het, exp_homo, imp_het, imp_homo, phos] = at.parameters;
    const auto& [a, b, aa, bb, ab, na, nb, nab] = at.state;
    const auto e = 1.25e-07 * exp(-deg * at.time) * phos;
    rate[0] = -2.0 * e * (a * a) - e * a * b + r * (2.0 * exp_homo * na + exp_het * nab);
    rate[1] = -2.0 * e * (b * b) - e * a * b + r * (2.0 * exp_homo * nb + exp_het * nab);
    rate[2] = e * (a * a) - imp_homo * aa;
    rate[3] = e * (b * b) - imp_homo * bb;
    rate[4] = e * a * b - imp_het * ab;
    rate[5] = imp_homo * aa / r - exp_homo * na;
    rate[6] = imp_homo * bb / r - exp_homo * nb;
    rate[7] = imp_het * ab / r - exp_het * nab;
  }

  void output(const auto& at, auto& measured) const {
    const auto& [a, b, aa, bb, ab, na, nb, nab] = at.state;
    measured[0] = (100.0 * ab + 200.0 * s * aa) / (ab + s * a + 2.0 * s * aa);  // pSTAT5A_rel
    measured[1] = (100.0 * ab + 200.0 * (1.0 - s) * bb) / (ab + (1.0 - s) * (b + 2.0 * bb));  // pSTAT5B_rel
    measured[2] = (100.0 * ab + 100.0 * s * a + 200.0 * s * aa) / (2.0 * ab + s * a + 2.0 * s * aa + (1.0 - s) * (b + 2.0 * bb));  // rSTAT5A_rel
  }
};
