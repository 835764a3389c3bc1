// Fits beside Ceres with automatic differentiation: the same equations, Odeint stepper, steps,
// start and compiler flags. Ceres gets fixed-size jets and its fastest dense solver.
#include "support/comparison.hpp"

#ifdef GREYFIT_HAS_CERES
#include <ceres/ceres.h>

#include <fstream>
#include <memory>

#include "nist.hpp"
#include "support/oscillators.hpp"

namespace {

using greyfit::Experiment;
using greyfit::Index;

template <std::copyable T>
using State = std::array<T, 2>;

template <std::copyable T>
using Stepper = boost::numeric::odeint::runge_kutta4_classic<State<T>, double, State<T>, double,
                                                             boost::numeric::odeint::array_algebra>;

ceres::Solver::Summary solve(ceres::Problem& problem, ceres::Solver::Options options = {}) {
  options.logging_type = ceres::SILENT;
  if (options.linear_solver_type != ceres::DENSE_QR) {
    options.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
  }
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  return summary;
}

struct PaperResiduals {
  const Experiment* run;

  template <std::copyable T>
  [[gnu::flatten]] bool operator()(const T* shared, const T* own, T* residuals) const {
    const std::array<T, 5> parameters{shared[0], shared[1], shared[2], own[0], own[1]};
    const auto system = [&](const State<T>& x, State<T>& rate, double time) {
      rate = {x[1], bench::PaperOscillator::acceleration(parameters, x[0], x[1], time)};
    };
    State<T> state{T(0), T(0)};
    for (Index i = 0; i < run->samples(); ++i) {
      if (i > 0) {
        Stepper<T>().do_step(system, state, run->axis[i - 1], run->axis[i] - run->axis[i - 1]);
      }
      residuals[i] = state[0] - run->outputs(i, 0);
    }
    return true;
  }
};

bench::Comparison paper_fit() {
  const auto problem = bench::paper_problem();
  const auto peer = [problem] {
    Eigen::VectorXd values = problem.values();
    ceres::Problem fit;
    for (Index i = 0; i < 2; ++i) {
      const Experiment& run = problem.experiments()[i];
      fit.AddResidualBlock(new ceres::AutoDiffCostFunction<PaperResiduals, ceres::DYNAMIC, 3, 2>(
                               new PaperResiduals{&run}, static_cast<int>(run.samples())),
                           nullptr, values.data(), &values[3 + 4 * i]);
    }
    return 2 * solve(fit).final_cost;
  };
  const auto ours = [problem] { return bench::fitted_cost(problem); };
  bench::require_equal("the final cost", ours(), peer(), 1e-6);
  return {ours, peer};
}

constexpr int silverbox_steps = 4;

struct SilverboxResiduals {
  const Experiment* run;
  const std::vector<greyfit::detail::Cubic>* input;

  template <std::copyable T>
  [[gnu::flatten]] bool operator()(const T* p, T* residuals) const {
    const std::array<T, 6> parameters{p[0], p[1], p[2], p[3], p[4], p[5]};
    State<T> state{p[6], p[7]};
    for (Index i = 0; i < run->samples(); ++i) {
      residuals[i] = state[0] + parameters[5] - run->outputs(i, 0);
      const auto system = [&](const State<T>& x, State<T>& rate, double time) {
        const double u = greyfit::detail::evaluate_cubic((*input)[i], time);
        rate = {x[1], bench::Silverbox::acceleration(parameters, x[0], x[1], u)};
      };
      for (int step = 0; step < silverbox_steps; ++step) {
        Stepper<T>().do_step(system, state, step * (1.0 / silverbox_steps), 1.0 / silverbox_steps);
      }
    }
    return true;
  }
};

// Samples 40650 to 105711, the benchmark's training set.
Experiment silverbox_training() {
  std::ifstream file(bench::data_path("silverbox/SNLS80mV.csv"));
  std::string line;
  for (int skipped = 0; skipped <= 40650; ++skipped) {
    std::getline(file, line);
  }
  constexpr Index count = 105712 - 40650;
  Experiment run{greyfit::time_range(0, 1, count - 1), Eigen::MatrixXd(count, 1),
                 Eigen::MatrixXd(count, 1)};
  char comma = 0;
  for (Index i = 0; i < count; ++i) {
    file >> run.inputs(i, 0) >> comma >> run.outputs(i, 0) >> comma;
  }
  return run;
}

bench::Comparison silverbox_fit() {
  const greyfit::Problem problem{
      greyfit::OdeModel{bench::Silverbox{}, {.steps_per_sample = silverbox_steps}},
      silverbox_training()};
  const Experiment& run = problem.experiments().front();
  const greyfit::detail::Interpolant spline(run.axis, run.inputs, greyfit::Interpolation::cubic);
  std::vector<greyfit::detail::Cubic> input(run.samples());
  for (Index i = 0; i + 1 < run.samples(); ++i) {
    spline.load(run.axis, run.inputs, i, std::span(&input[i], 1));
  }
  const auto peer = [problem, input] {
    Eigen::VectorXd values = problem.values();
    ceres::Problem fit;
    fit.AddResidualBlock(new ceres::AutoDiffCostFunction<SilverboxResiduals, ceres::DYNAMIC, 8>(
                             new SilverboxResiduals{&problem.experiments().front(), &input},
                             static_cast<int>(input.size())),
                         nullptr, values.data());
    return 2 * solve(fit).final_cost;
  };
  const auto ours = [problem] { return bench::fitted_cost(problem); };
  bench::require_equal("the final cost", ours(), peer(), 1e-6);
  return {ours, peer};
}

struct NistResiduals {
  const nist::Dataset* data;

  template <std::copyable T>
  bool operator()(const T* parameters, T* residuals) const {
    data->residuals(parameters, residuals);
    return true;
  }
};

template <int Size = 9>
ceres::CostFunction* nist_cost(const nist::Dataset& data) {
  if constexpr (Size > 2) {
    if (std::ssize(data.certified) < Size) {
      return nist_cost<Size - 1>(data);
    }
  }
  return new ceres::AutoDiffCostFunction<NistResiduals, ceres::DYNAMIC, Size>(
      new NistResiduals{&data}, static_cast<int>(data.rows.size()));
}

struct NistCase {
  std::shared_ptr<const nist::Dataset> data;
  int start = 0;
  double tolerance = 0;

  [[nodiscard]] bool has_six_digits(const double* values) const {
    return std::ranges::all_of(data->certified, [&](double certified) {
      return std::abs(*values++ / certified - 1) <= 1e-6;
    });
  }

  [[nodiscard]] bool ours() const {
    return has_six_digits(
        greyfit::LeastSquares{}.estimate(nist::problem(*data, start)).values().data());
  }

  // With the QR solver, because the normal equations lose the harder problems.
  [[nodiscard]] bool peer() const {
    std::vector<double> values = data->starts.at(start);
    ceres::Problem fit;
    fit.AddResidualBlock(nist_cost(*data), nullptr, values.data());
    ceres::Solver::Options options;
    options.linear_solver_type = ceres::DENSE_QR;
    options.max_num_iterations = 10000;
    options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance =
        tolerance;
    solve(fit, options);
    return has_six_digits(values.data());
  }
};

// We use our defaults throughout. Ceres gets, for each pair of problem and start, the loosest
// tolerance that gives it six digits; a pair on which it never gets them is left out.
bench::Comparison nist_fits() {
  FLAGS_minloglevel = google::GLOG_FATAL;
  std::vector<NistCase> cases;
  for (const nist::Entry& entry : nist::entries) {
    const auto data =
        std::make_shared<const nist::Dataset>(nist::read(bench::data_path("nist"), entry));
    for (const int start : {0, 1}) {
      for (int digits = 6; digits <= 24; ++digits) {
        if (const NistCase one{data, start, std::pow(10, -digits)}; one.peer()) {
          cases.push_back(one);
          break;
        }
      }
    }
  }
  const auto ours = [cases] {
    return static_cast<double>(std::ranges::count_if(cases, &NistCase::ours));
  };
  const auto peer = [cases] {
    return static_cast<double>(std::ranges::count_if(cases, &NistCase::peer));
  };
  bench::require_equal("the number of fits with six digits", ours(), peer(), 0);
  return {ours, peer};
}

}  // namespace
#else
namespace {

bench::Comparison paper_fit() { throw bench::Skipped("Ceres is not installed"); }
constexpr auto silverbox_fit = paper_fit;
constexpr auto nist_fits = paper_fit;

}  // namespace
#endif

const bench::Registration paper_row{"oscillator_vs_ceres", "The paper's oscillator fit", "Ceres",
                                    paper_fit};
const bench::Registration silverbox_row{"silverbox_vs_ceres", "The Silverbox fit", "Ceres",
                                        silverbox_fit};
const bench::Registration nist_row{"nist_vs_ceres", "NIST to six digits", "Ceres", nist_fits};
