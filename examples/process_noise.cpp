// A spring that is shaken by a force which nobody measured. Its damping and stiffness are fitted
// to the displacement alone; then its velocity is recovered, and a filter follows it live.
#include <array>
#include <cmath>
#include <greyfit/estimate/kalman_filter.hpp>
#include <greyfit/estimate/prediction_error.hpp>
#include <greyfit/estimate/smoothing.hpp>
#include <greyfit/numeric/random.hpp>
#include <greyfit/report/text.hpp>
#include <iostream>

struct Spring {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({
        {.name = "damping", .unit = "1/s", .value = 2},
        {.name = "stiffness", .unit = "1/s^2", .value = 15},
    });
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [damping, stiffness] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -damping * v - stiffness * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// 100 s at 20 Hz, with damping 0.6, stiffness 40, process noise 1 and measurement noise 0.01.
greyfit::Experiment shaken_record() {
  constexpr double step = 0.001;
  greyfit::Random random(1);
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.05, 100)};
  run.outputs.resize(run.samples(), 1);
  double q = 0;
  double v = 0;
  for (double& measured : run.outputs.reshaped()) {
    measured = q + 0.01 * random.normal();
    for (int k = 0; k < 50; ++k) {
      v += step * (-0.6 * v - 40 * q) + std::sqrt(step) * random.normal();
      q += step * v;
    }
  }
  return run;
}

int main() try {
  const greyfit::Experiment run = shaken_record();
  const greyfit::OdeModel model{Spring{}};
  const greyfit::Problem problem{model, run};
  const greyfit::PredictionError estimator{.disturbances = {{.state = 1}}};  // A force acts on v.
  const greyfit::Estimate fit = estimator.estimate(problem);
  std::cout << fit;

  greyfit::FilterValues values = filter_values(model, fit);
  const greyfit::Smoothed motion = smooth_states(model, values, run);
  const greyfit::NormalBand ahead = forecast(model, values, run, 10);
  std::cout << "\nvelocity at 50 s: " << motion.states.mean(1000, 1) << " +- "
            << motion.states.sd(1000, 1)
            << "\ndisplacement there, foreseen 10 samples earlier: " << ahead.mean(1000, 0)
            << " +- " << ahead.sd(1000, 0) << '\n';

  values.initial_sd = Eigen::Vector2d(0.2, 1);
  const greyfit::TrackedParameter stiffness{.name = "stiffness", .sd = 5, .drift = 0.1};
  greyfit::KalmanFilter filter{model, values, {.interval = 0.05, .tracked = {stiffness}}};
  for (greyfit::Index i = 0; i < run.samples(); ++i) {
    filter.step(run.axis[i], {}, std::array{run.outputs(i, 0)});
  }
  const auto [value, sd] = filter.parameter("stiffness");
  std::cout << "stiffness, tracked to the last sample: " << value << " +- " << sd << '\n';
  return fit.verdict == greyfit::Verdict::good ? 0 : 1;
} catch (const greyfit::Error& error) {
  std::cerr << "process_noise: " << error.what() << '\n';
  return 2;
}
