// The oscillator fits that are timed, written as a user would write them. The peers call the same
// `acceleration` functions.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "support/comparison.hpp"

namespace bench {

// Fits, and returns the sum of squares. It stops where Ceres's defaults do: when a step would lower
// the cost by under 1e-6 of itself, which is a step of sqrt(1e-6 samples) sds. Like Ceres it does
// not test the residuals or weigh the runs; unlike Ceres it also gives the covariance.
template <greyfit::Model M>
double fitted_cost(const greyfit::Problem<M>& problem) {
  const auto samples =
      static_cast<double>(problem.experiment_count() * problem.experiments()[0].samples());
  const greyfit::LeastSquares fitter{.tolerance = std::sqrt(1e-6 * samples),
                                     .check_residuals = false,
                                     .noise_per_experiment = false};
  const double rmse = fitter.estimate(problem).rmse;
  return rmse * rmse * samples;
}

// The paper's example from rest, with mass and stiffness known.
struct PaperOscillator {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>(
        {{.name = "c1", .value = 3.5},
         {.name = "c2", .value = 2.5},
         {.name = "frequency", .value = 4.005},
         {.name = "cosine", .value = 1.5, .per_experiment = true},
         {.name = "sine", .value = 0.1, .per_experiment = true}});
  }

  static auto initial_state() {
    return std::to_array<greyfit::Parameter>(
        {{.name = "q0", .fixed = true}, {.name = "v0", .fixed = true}});
  }

  template <std::copyable T>
  static T acceleration(const std::array<T, 5>& parameters, const T& q, const T& v, double time) {
    const auto& [c1, c2, frequency, cosine, sine] = parameters;
    const T angle = frequency * time;
    return cosine * cos(angle) + sine * sin(angle) - (c1 + c2 * abs(v)) * v -
           (40.0 + 10.0 * q * q) * q;
  }

  void derivative(const auto& at, auto& rate) const {
    rate = {at.state[1], acceleration(at.parameters, at.state[0], at.state[1], at.time)};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// Two runs of 20 s at 100 Hz with 1% noise, and one Runge-Kutta step to a sample.
inline greyfit::Problem<greyfit::OdeModel<PaperOscillator>> paper_problem() {
  std::vector<greyfit::Experiment> runs;
  greyfit::Random random(1);
  for (const double amplitude : {1.0, 2.0}) {
    Eigen::VectorXd truth(7);
    truth << 4, 2, 4, amplitude, 0, 0, 0;
    greyfit::Experiment run{.axis = greyfit::time_range(0, 0.01, 20)};
    run.outputs = predict(greyfit::OdeModel{PaperOscillator{}}, truth, run);
    run.outputs += 0.01 * run.outputs.norm() / std::sqrt(2001.0) * random.normals(2001);
    runs.push_back(run);
  }
  return {greyfit::OdeModel{PaperOscillator{}, {.steps_per_sample = 1}}, runs};
}

// A Duffing oscillator with offsets, with time counted in samples.
struct Silverbox {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 0.06},
                                              {.name = "stiffness", .value = 0.5},
                                              {.name = "cubic_stiffness", .value = 1.5},
                                              {.name = "gain", .value = 0.45},
                                              {.name = "bias"},
                                              {.name = "output_offset"}});
  }

  template <std::copyable T>
  static T acceleration(const std::array<T, 6>& parameters, const T& q, const T& v,
                        const auto& input) {
    const auto& [c, k, k3, gain, bias, output_offset] = parameters;
    return gain * input + bias - c * v - (k + k3 * q * q) * q;
  }

  void derivative(const auto& at, auto& rate) const {
    rate = {at.state[1], acceleration(at.parameters, at.state[0], at.state[1], at.input[0])};
  }

  void output(const auto& at, auto& measured) const {
    measured[0] = at.state[0] + at.parameters[5];
  }
};

// Samples 40650 to 105711, the benchmark's training set.
inline greyfit::Experiment silverbox_training() {
  const greyfit::Record record =
      greyfit::read_record(data_path("silverbox/SNLS80mV.csv"), {.rate_hz = 1});
  return to_experiment(record, {.outputs = {"V2"}, .inputs = {"V1"}})
      .segment(40650, 105712 - 40650);
}

// Silverbox's equations, driven by noise.
inline greyfit::Objective driven_oscillator(greyfit::Index samples, std::uint64_t seed,
                                            const greyfit::Integration& integration = {
                                                .steps_per_sample = 1}) {
  const greyfit::OdeModel model{Silverbox{}, integration};
  greyfit::Random random(seed);
  greyfit::Experiment run{.axis = greyfit::time_range(0, 1, static_cast<double>(samples - 1))};
  run.inputs = 0.02 * random.normals(samples);
  Eigen::VectorXd truth(8);
  truth << 0.07 + 0.003 * random.normal(), 0.49, 2, 0.5, 0, 0, 0, 0;
  run.outputs = predict(model, truth, run) + 3e-4 * random.normals(samples);
  return greyfit::Problem{model, run};
}

}  // namespace bench
