// Records in segments: a chaotic one beside CasADi, and a long one on two threads.
#include <thread>

#include "greyfit/io/save_csv.hpp"
#include "lorenz.hpp"
#include "support/comparison.hpp"
#include "support/oscillators.hpp"

namespace {

bench::Comparison chaotic_fit() {
  const auto problem = lorenz::problem(0);
  const greyfit::Experiment& run = problem.experiments().front();
  Eigen::MatrixXd table(run.samples(), 3);
  table << run.axis, run.outputs;
  const std::string file = bench::scratch_path("lorenz.csv").string();
  greyfit::save_csv(file, {"t", "x", "y"}, table);
  std::vector<std::string> arguments{file};
  for (const double start : problem.values().head(3).eval()) {
    arguments.push_back(std::to_string(start));
  }
  const std::vector<double> printed = bench::run_python_peer("lorenz_casadi.py", arguments);
  const auto ours = [problem] { return greyfit::LeastSquares{}.estimate(problem); };
  const greyfit::Estimate fit = ours();
  for (std::size_t k = 0; k < lorenz::truth.size(); ++k) {
    const greyfit::ParameterEstimate& found = fit.parameters[k];
    bench::require_equal(found.name, printed.at(k + 1), found.value, found.sd / found.value);
  }
  return {.ours = ours, .peer_seconds = printed[0]};
}

bench::Comparison two_threads() {
  if (std::thread::hardware_concurrency() < 2) {
    throw bench::Skipped("only one core");
  }
  const greyfit::Objective problem = bench::driven_oscillator(1'000'000, 1, {});
  const auto fit_on = [&](const greyfit::AnyExecutor& executor) {
    return [problem, executor] {
      return greyfit::LeastSquares{.executor = executor}.estimate(problem).values();
    };
  };
  const auto threaded = fit_on(greyfit::ThreadExecutor{2});
  const auto serial = fit_on({});
  bench::require_equal("the difference", (threaded() - serial()).norm(), 0, 0);
  return {.ours = threaded, .peer = serial, .wall_clock = true};
}

const bench::Registration casadi_row{"shooting_vs_casadi", "A chaotic fit by multiple shooting",
                                     "CasADi with IPOPT", chaotic_fit};
const bench::Registration threads_row{
    "long_record_two_threads", "A million samples fitted on 2 threads", "Serial", two_threads};

}  // namespace
