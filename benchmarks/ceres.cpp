// Fits beside Ceres with automatic differentiation: the same equations, Odeint stepper,
// start and compiler flags. Ceres gets fixed-size jets and its fastest dense solver.
#include "support/comparison.hpp"

#ifdef GREYFIT_HAS_CERES
#include <ceres/ceres.h>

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
  [[maybe_unused]] const greyfit::detail::FlushToZero as_we_do;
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

struct PeerFit {
  Eigen::VectorXd values;
  double cost;
};

PeerFit fit_paper(const greyfit::Problem<greyfit::OdeModel<bench::PaperOscillator>>& problem) {
  Eigen::VectorXd values = problem.values();
  ceres::Problem fit;
  for (Index i = 0; i < 2; ++i) {
    const Experiment& run = problem.experiments()[i];
    fit.AddResidualBlock(new ceres::AutoDiffCostFunction<PaperResiduals, ceres::DYNAMIC, 3, 2>(
                             new PaperResiduals{&run}, static_cast<int>(run.samples())),
                         nullptr, values.data(), &values[3 + 4 * i]);
  }
  const double cost = 2 * solve(fit).final_cost;
  return {values, cost};
}

bench::Comparison paper_fit() {
  const auto problem = bench::paper_problem();
  const auto peer = [problem] { return fit_paper(problem).cost; };
  const auto ours = [problem] { return bench::fitted_cost(problem); };
  bench::require_equal("the final cost", ours(), peer(), 1e-6);
  return {ours, peer};
}

// The fit with neither steps nor stopping in the way.
template <greyfit::OdeSystem System>
greyfit::Estimate exact_fit(const std::vector<Experiment>& runs, bool noise_per_experiment = true) {
  return greyfit::LeastSquares{.tolerance = 1e-9, .noise_per_experiment = noise_per_experiment}
      .estimate(greyfit::Problem{greyfit::OdeModel{System{}, {.tolerance = 1e-10}}, runs});
}

// The largest error of any parameter, in sds.
double error_of(const Eigen::VectorXd& values, const greyfit::Estimate& exact) {
  double most = 0;
  for (Index k = 0; const greyfit::ParameterEstimate& parameter : exact.parameters) {
    const double error = std::abs(values[k++] - parameter.value);
    most = parameter.fixed ? most : std::max(most, error / parameter.sd);
  }
  return most;
}

constexpr double allowed_error = 0.1;

void require_accurate(const std::string& side, const Eigen::VectorXd& values,
                      const greyfit::Estimate& exact) {
  bench::require_equal("1 + the error in sds of " + side, 1 + error_of(values, exact), 1,
                       allowed_error);
}

// What a user writes, with no option set.
template <greyfit::OdeSystem System>
auto default_fit(const std::vector<Experiment>& runs) {
  return [runs] {
    return greyfit::LeastSquares{}.estimate(greyfit::Problem{greyfit::OdeModel{System{}}, runs});
  };
}

// We also find that the runs differ in noise, and weigh them. Ceres is spared that second fit.
bench::Comparison paper_defaults() {
  const auto problem = bench::paper_problem();
  const std::vector<Experiment>& runs = problem.experiments();
  const auto ours = default_fit<bench::PaperOscillator>(runs);
  const auto peer = [problem] { return fit_paper(problem).values; };
  require_accurate("greyfit", ours().values(), exact_fit<bench::PaperOscillator>(runs));
  require_accurate("Ceres", peer(), exact_fit<bench::PaperOscillator>(runs, false));
  return {ours, peer};
}

struct SilverboxResiduals {
  const Experiment* run;
  const std::vector<greyfit::detail::Cubic>* input;
  int steps;

  template <std::copyable T>
  [[gnu::flatten]] bool operator()(const T* p, T* residuals) const {
    const std::array<T, 6> parameters{p[0], p[1], p[2], p[3], p[4], p[5]};
    State<T> state{p[6], p[7]};
    const double length = 1.0 / steps;
    for (Index i = 0; i < run->samples(); ++i) {
      residuals[i] = state[0] + parameters[5] - run->outputs(i, 0);
      const auto system = [&](const State<T>& x, State<T>& rate, double time) {
        const double u = greyfit::detail::evaluate_cubic((*input)[i], time);
        rate = {x[1], bench::Silverbox::acceleration(parameters, x[0], x[1], u)};
      };
      for (int step = 0; step < steps; ++step) {
        Stepper<T>().do_step(system, state, step * length, length);
      }
    }
    return true;
  }
};

auto silverbox_peer(const Experiment& run, int steps) {
  const greyfit::detail::Interpolant spline(run.axis, run.inputs, greyfit::Interpolation::cubic);
  std::vector<greyfit::detail::Cubic> input(run.samples());
  for (Index i = 0; i + 1 < run.samples(); ++i) {
    spline.load(run.axis, run.inputs, i, std::span(&input[i], 1));
  }
  const Eigen::VectorXd start =
      greyfit::Problem{greyfit::OdeModel{bench::Silverbox{}}, run}.values();
  return [=] {
    Eigen::VectorXd values = start;
    ceres::Problem fit;
    fit.AddResidualBlock(
        new ceres::AutoDiffCostFunction<SilverboxResiduals, ceres::DYNAMIC, 8>(
            new SilverboxResiduals{&run, &input, steps}, static_cast<int>(input.size())),
        nullptr, values.data());
    const double cost = 2 * solve(fit).final_cost;
    return PeerFit{values, cost};
  };
}

bench::Comparison silverbox_fit() {
  constexpr int steps = 4;
  const Experiment run = bench::silverbox_training();
  const greyfit::Problem problem{greyfit::OdeModel{bench::Silverbox{}, {.steps_per_sample = steps}},
                                 run};
  const auto peer = silverbox_peer(run, steps);
  const auto ours = [problem] { return bench::fitted_cost(problem); };
  bench::require_equal("the final cost", ours(), peer().cost, 1e-6);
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
constexpr auto paper_defaults = paper_fit;
constexpr auto nist_fits = paper_fit;

}  // namespace
#endif

const bench::Registration paper_row{"oscillator_vs_ceres", "The paper's oscillator fit, tuned",
                                    "Ceres", paper_fit};
const bench::Registration silverbox_row{"silverbox_vs_ceres", "The Silverbox fit, tuned", "Ceres",
                                        silverbox_fit};
const bench::Registration nist_row{"nist_vs_ceres", "NIST to six digits", "Ceres", nist_fits};
const bench::Registration paper_defaults_row{"oscillator_defaults_vs_ceres",
                                             "The paper's oscillator fit", "Ceres", paper_defaults};
