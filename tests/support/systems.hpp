// Small systems with known solutions, and noise to put on them.
#pragma once

#include <array>
#include <cmath>

#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace testing {

// q'' + c v + k q + k3 q^3 = u, where u is 0 if there is no input.
struct Duffing {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 0.5},
                                              {.name = "stiffness", .value = 30.0},
                                              {.name = "hardening", .value = 0.0}});
  }

  static auto initial_state() {
    return std::to_array<greyfit::Parameter>({{.name = "q0", .value = 1.0}, {.name = "v0"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, (at.input.size() > 0 ? at.input[0] : 0.0) - c * v - k * q - k3 * q * q * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

inline Eigen::VectorXd values(std::initializer_list<double> list) {
  return Eigen::Map<const Eigen::VectorXd>(list.begin(), std::ssize(list));
}

// The exact free response of q'' + c v + k q = 0.
inline Eigen::VectorXd linear_decay(const Eigen::VectorXd& time, double c, double k, double q0,
                                    double v0) {
  const double frequency = std::sqrt(k - c * c / 4);
  Eigen::VectorXd q(time.size());
  for (Eigen::Index i = 0; i < q.size(); ++i) {
    const double t = time[i] - time[0];
    q[i] = std::exp(-c * t / 2) *
           (q0 * std::cos(frequency * t) + (v0 + c * q0 / 2) / frequency * std::sin(frequency * t));
  }
  return q;
}

inline Eigen::VectorXd with_noise(const Eigen::VectorXd& clean, double sd, std::uint64_t seed,
                                  std::uint64_t stream = 0) {
  return clean + sd * greyfit::Random(seed, stream).normals(clean.size());
}

}  // namespace testing
