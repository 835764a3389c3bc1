// The paper's fit beside SciPy, and an ensemble of simulations beside a plain Odeint loop.
#include <fstream>

#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ensemble.hpp"
#include "support/comparison.hpp"
#include "support/oscillators.hpp"

namespace {

using greyfit::Index;

bench::Comparison beside_scipy() {
  const auto problem = bench::paper_problem();
  const std::filesystem::path path = bench::scratch_path("oscillator.txt");
  std::ofstream file(path);
  file.precision(17);
  const auto& runs = problem.experiments();
  for (Index i = 0; i < runs[0].samples(); ++i) {
    file << runs[0].axis[i] << ' ' << runs[0].outputs(i, 0) << ' ' << runs[1].outputs(i, 0) << '\n';
  }
  file.close();
  const std::vector<double> peer = bench::run_python_peer("scipy_oscillator.py", {path.string()});
  const auto ours = [problem] { return bench::fitted_cost(problem); };
  bench::require_equal("the final cost", ours(), peer.at(1), 1e-4);
  return {.ours = ours, .peer_seconds = peer.at(0)};
}

struct Duffing {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "c"}, {.name = "k"}, {.name = "k3"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -c * v - (k + k3 * q * q) * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

constexpr int steps_per_sample = 4;

[[gnu::flatten]] Eigen::MatrixXd plain_odeint(const Eigen::VectorXd& p,
                                              const Eigen::VectorXd& time) {
  using State = std::array<double, 2>;
  const auto system = [c = p[0], k = p[1], k3 = p[2]](const State& x, State& rate, double) {
    rate = {x[1], -c * x[1] - (k + k3 * x[0] * x[0]) * x[0]};
  };
  boost::numeric::odeint::runge_kutta4_classic<State, double, State, double,
                                               boost::numeric::odeint::array_algebra>
      stepper;
  State state{p[3], p[4]};
  Eigen::MatrixXd response(time.size(), 1);
  response(0, 0) = state[0];
  for (Index i = 1; i < time.size(); ++i) {
    for (int step = 0; step < steps_per_sample; ++step) {
      stepper.do_step(system, state, 0.0, (time[i] - time[i - 1]) / steps_per_sample);
    }
    response(i, 0) = state[0];
  }
  return response;
}

bench::Comparison ensemble() {
  const greyfit::Experiment run{.axis = greyfit::time_range(0, 0.02, 10)};
  greyfit::Random random(1);
  Eigen::MatrixXd draws(256, 5);
  for (Index i = 0; i < draws.rows(); ++i) {
    draws.row(i) << random.uniform(0.2, 0.6), random.uniform(25, 35), random.uniform(0, 10), 1, 0;
  }
  const auto ours = [=] {
    return predict_ensemble(greyfit::OdeModel{Duffing{}, {.steps_per_sample = steps_per_sample}},
                            draws, run);
  };
  const auto peer = [=] {
    std::vector<Eigen::MatrixXd> all(draws.rows());
    for (Index i = 0; i < draws.rows(); ++i) {
      all[i] = plain_odeint(draws.row(i), run.axis);
    }
    return all;
  };
  const auto mine = ours();
  const auto theirs = peer();
  for (std::size_t i = 0; i < mine.size(); ++i) {
    bench::require_equal("a response", 1 + (mine[i] - theirs[i]).norm(), 1, 1e-10);
  }
  return {ours, peer};
}

const bench::Registration scipy_row{"oscillator_vs_scipy", "The paper's oscillator fit", "SciPy",
                                    beside_scipy};
const bench::Registration ensemble_row{"ensemble_vs_odeint", "256 Duffing simulations",
                                       "Odeint in a loop", ensemble};

}  // namespace
