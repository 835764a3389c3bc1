// Simulated time records. Each is cut from a longer one that is made line by line from the textbook
// accelerance, so it is that of a structure in continuous time, and leaks as a real one does.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/signal/fft.hpp"
#include "structures.hpp"

namespace structures {

struct Bench {
  Rig rig{};
  double rate_hz = 100;
  Index samples = 2000;
  Index lead = 6000;    // Samples before the record, in which what came earlier dies away.
  double noise = 0.02;  // Of each output's RMS.

  // What mode `m` takes of force `j`.
  [[nodiscard]] static double participation(std::size_t m, Index j) {
    return std::cos(1.1 * static_cast<double>(j * (static_cast<Index>(m) + 1)));
  }

  // `forces` has a row for the lead and the record, and `drives` is what each mode takes of each.
  [[nodiscard]] Experiment respond(const Eigen::MatrixXd& forces, const Eigen::MatrixXd& drives,
                                   Random& random) const {
    const Index length = forces.rows();
    Experiment run{
        .axis = Eigen::VectorXd::LinSpaced(samples, 0, static_cast<double>(samples - 1) / rate_hz),
        .inputs = forces.bottomRows(samples),
        .outputs = Eigen::MatrixXd::Zero(samples, rig.points)};
    for (std::size_t m = 0; m < rig.modes.size(); ++m) {
      Eigen::VectorXcd lines = real_fft(forces * drives.col(static_cast<Index>(m)));
      for (Index line = 0; line < lines.size(); ++line) {
        const double x =
            rate_hz * static_cast<double>(line) / static_cast<double>(length) / rig.modes[m].hz;
        lines[line] *= -x * x / std::complex(1 - x * x, 2 * rig.modes[m].damping * x);
      }
      const Eigen::VectorXd motion = inverse_real_fft(lines, length).tail(samples);
      const Eigen::VectorXd shape = rig.shape(m).real();
      run.outputs += motion * shape.transpose();
    }
    for (Index k = 0; k < rig.points; ++k) {
      run.outputs.col(k) += noise * run.outputs.col(k).norm() /
                            std::sqrt(static_cast<double>(samples)) * random.normals(samples);
    }
    return run;
  }

  [[nodiscard]] Eigen::MatrixXd drives(Index forces) const {
    return Eigen::MatrixXd::NullaryExpr(forces, std::ssize(rig.modes), [](Index j, Index m) {
      return participation(static_cast<std::size_t>(m), j);
    });
  }

  [[nodiscard]] Experiment shake(std::uint64_t seed, Index forces = 1) const {
    Random random(seed);
    const Eigen::MatrixXd all =
        random.normals((lead + samples) * forces).reshaped(lead + samples, forces);
    return respond(all, drives(forces), random);
  }

  // Gaussian pulses, with their peaks at these samples.
  [[nodiscard]] Experiment hit(std::uint64_t seed, const std::vector<double>& peaks = {12}) const {
    Random random(seed);
    const Eigen::ArrayXd n = Eigen::ArrayXd::LinSpaced(lead + samples, static_cast<double>(-lead),
                                                       static_cast<double>(samples - 1));
    Eigen::MatrixXd force = Eigen::MatrixXd::Zero(n.size(), 1);
    for (const double peak : peaks) {
      force.col(0).array() += random.uniform(80, 120) * (-(n - peak).square() / 3).exp();
    }
    Experiment run = respond(force, drives(1), random);
    run.inputs += 0.02 * random.normals(samples);
    return run;
  }

  // Unknown random forces, each of which drives several modes, and a steady tone.
  [[nodiscard]] Experiment ambient(std::uint64_t seed, double tone_hz = 0) const {
    Random random(seed);
    const Index forces = std::ssize(rig.modes) + 1;
    const Eigen::MatrixXd all =
        random.normals((lead + samples) * forces).reshaped(lead + samples, forces);
    Experiment run = respond(all, drives(forces), random);
    run.inputs.resize(0, 0);
    add_tone(run, tone_hz, tone_hz > 0 ? 0.5 : 0, random);
    return run;
  }

  // `size` is its amplitude over each output's RMS.
  static void add_tone(Experiment& run, double hz, double size, Random& random) {
    for (Index k = 0; k < run.outputs.cols(); ++k) {
      const double level =
          run.outputs.col(k).norm() / std::sqrt(static_cast<double>(run.samples()));
      run.outputs.col(k).array() +=
          size * level *
          (2 * std::numbers::pi * hz * run.axis.array() + random.uniform(0, 6)).sin();
    }
  }
};

inline ModalTest test_of(std::vector<Experiment> runs) {
  const std::vector<ModalChannel> outputs(runs.front().outputs.cols(),
                                          {"a", ResponseKind::accelerance});
  return {.records = {{.runs = std::move(runs), .outputs = outputs}}};
}

// 20 s, in which the first mode decays by three time constants.
inline Bench short_random_test() {
  return {.rig = {.modes = {{5.1, 0.005}, {13.3, 0.004}, {27.9, 0.008}}, .points = 1}};
}

// 1 s, after which the first mode still has 70% of its amplitude.
inline Bench ringing_hit() {
  return {.rig = {.modes = {{47, 0.0012}, {131, 0.001}, {263, 0.0015}}, .points = 1},
          .rate_hz = 2000,
          .lead = 62000};
}

// Ten minutes of four sensors.
inline Bench ambient_tower() {
  return {.rig = {.modes = {{1.4, 0.015}, {3.9, 0.01}, {6.3, 0.02}}, .points = 4},
          .rate_hz = 20,
          .samples = 12000,
          .lead = 3000,
          .noise = 0.1};
}

}  // namespace structures
