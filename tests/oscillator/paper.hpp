// The paper's example, integrated by code that shares nothing with the library.
#pragma once

#include <array>
#include <cmath>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace paper {

// q'' + c1 v + c2 |v| v + k q + k3 q^3 = amplitude cos(frequency t + phase)
struct Truth {
  double amplitude = 1;
  double phase = 0;
  double frequency = 4;
  double c1 = 4;
  double c2 = 2;
  double k = 40;
  double k3 = 10;
  double q0 = 0;
  double v0 = 0;
};

// Columns q, v and q'', by 40 classical Runge-Kutta steps to a sample.
inline Eigen::MatrixXd response(const Truth& p, const Eigen::VectorXd& time) {
  const auto rate = [&](double t, const Eigen::Vector2d& x) {
    return Eigen::Vector2d(x[1], p.amplitude * std::cos(p.frequency * t + p.phase) - p.c1 * x[1] -
                                     p.c2 * std::abs(x[1]) * x[1] - p.k * x[0] -
                                     p.k3 * x[0] * x[0] * x[0]);
  };
  Eigen::MatrixXd all(time.size(), 3);
  Eigen::Vector2d x(p.q0, p.v0);
  for (Eigen::Index i = 0; i < time.size(); ++i) {
    all.row(i) << x[0], x[1], rate(time[i], x)[1];
    const double h = i + 1 < time.size() ? (time[i + 1] - time[i]) / 40 : 0;
    for (int step = 0; step < 40; ++step) {
      const double t = time[i] + step * h;
      const Eigen::Vector2d a = rate(t, x);
      const Eigen::Vector2d b = rate(t + h / 2, x + h / 2 * a);
      const Eigen::Vector2d c = rate(t + h / 2, x + h / 2 * b);
      x += h / 6 * (a + 2 * b + 2 * c + rate(t + h, x + h * c));
    }
  }
  return all;
}

inline greyfit::Experiment run(const Truth& truth,
                               const Eigen::VectorXd& time = greyfit::time_range(0, 0.01, 20),
                               int column = 0) {
  return {.axis = time, .outputs = response(truth, time).col(column)};
}

inline double rms(const greyfit::Experiment& run) {
  return run.outputs.norm() / std::sqrt(static_cast<double>(run.samples()));
}

inline greyfit::Experiment noisy(greyfit::Experiment run, double sd, greyfit::Random& random) {
  run.outputs += sd * random.normals(run.samples());
  return run;
}

inline greyfit::Problem<greyfit::OscillatorModel> with_known_stiffness(
    std::vector<greyfit::Experiment> runs) {
  greyfit::Problem problem{greyfit::OscillatorModel{{.forcing = greyfit::Forcing::harmonic}},
                           std::move(runs)};
  problem.fix("linear_stiffness", 40);
  problem.fix("cubic_stiffness", 10);
  return problem;
}

}  // namespace paper
