// workloads_ceres FOLDER NAME: prints the seconds that Ceres takes for one of the six fits. It has
// fixed-size jets, inputs that are tabulated beforehand, and the fewest steps that are accurate
// enough, by the classical method or by Dormand and Prince's, whichever is faster.
#include <ceres/ceres.h>

#include <boost/math/interpolators/cardinal_cubic_b_spline.hpp>
#include <ctime>
#include <iostream>
#include <limits>
#include <numeric>

#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "workloads.hpp"

namespace {

using bench::workloads::Files;
using bench::workloads::Workload;

// Row s leads to stage s, and the last row to the end of the step.
template <int Stages>
using Tableau = std::array<std::array<double, Stages>, Stages + 1>;

constexpr Tableau<4> classical{{{}, {0.5}, {0, 0.5}, {0, 0, 1}, {1. / 6, 1. / 3, 1. / 3, 1. / 6}}};
constexpr Tableau<6> dormand_prince{
    {{},
     {1. / 5},
     {3. / 40, 9. / 40},
     {44. / 45, -56. / 15, 32. / 9},
     {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
     {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
     {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}}};

template <Workload Work, const auto& Method>
struct Residuals {
  static constexpr int stages = Method.size() - 1;

  const Files* files;
  const double* inputs;  // For each stage of each step.
  int steps;

  template <std::copyable T>
  [[gnu::flatten]] bool operator()(const T* given, T* residuals) const {
    std::array<T, Work::parameters> p;
    std::copy_n(given, p.size(), p.begin());
    std::array<T, Work::states> x{};
    std::copy(given + p.size(), given + Work::start.size(), x.begin());
    const double* input = inputs;
    const double length = files->interval / steps;
    for (std::size_t at = 0; at < files->outputs.size(); at += Work::outputs) {
      std::array<T, Work::outputs> y;
      Work::read(p.data(), x.data(), y.data());
      for (int k = 0; k < Work::outputs; ++k) {
        residuals[at + k] = y[k] - files->outputs[at + k];
      }
      for (int taken = 0; taken < steps; ++taken, input += stages) {
        step(p.data(), x, input, length);
      }
    }
    return true;
  }

  template <std::copyable T>
  static void step(const T* p, std::array<T, Work::states>& x, const double* input, double length) {
    T rates[stages][Work::states];
    T point[Work::states];
#pragma GCC unroll 7
    for (int stage = 0; stage <= stages; ++stage) {
#pragma GCC unroll 3
      for (int k = 0; k < Work::states; ++k) {
        T sum = x[k];
#pragma GCC unroll 6
        for (int earlier = 0; earlier < stage; ++earlier) {
          if (Method[stage][earlier] != 0) {
            sum += length * Method[stage][earlier] * rates[earlier][k];
          }
        }
        (stage < stages ? point[k] : x[k]) = sum;
      }
      if (stage < stages) {
        Work::rates(p, point, input[stage], rates[stage]);
      }
    }
  }
};

template <Workload Work, const auto& Method>
double seconds_with(const Files& files) {
  constexpr int most_steps = 16;
  constexpr int turns = 5;
  const auto last = static_cast<double>(files.input.size() - 1);
  const boost::math::interpolators::cardinal_cubic_b_spline<double> spline(
      files.input.data(), files.input.size(), 0, 1);
  for (int steps = 1; steps <= most_steps; ++steps) {
    std::vector<double> inputs;
    for (std::size_t step = 0; step < files.input.size() * steps; ++step) {
      for (const auto& row : std::span(Method).first(Method.size() - 1)) {
        const double reach = std::accumulate(row.begin(), row.end(), static_cast<double>(step));
        inputs.push_back(spline(std::min(last, reach / steps)));
      }
    }
    double least = std::numeric_limits<double>::infinity();
    for (int turn = 0; turn < turns; ++turn) {
      using Cost = Residuals<Work, Method>;
      const std::clock_t begun = std::clock();
      auto values = Work::start;
      ceres::Problem problem;
      problem.AddResidualBlock(
          new ceres::AutoDiffCostFunction<Cost, ceres::DYNAMIC, Work::start.size()>(
              new Cost{&files, inputs.data(), steps}, static_cast<int>(files.outputs.size())),
          nullptr, values.data());
      ceres::Solver::Options options;
      options.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
      options.logging_type = ceres::SILENT;
      ceres::Solver::Summary summary;
      ceres::Solve(options, &problem, &summary);
      if (!files.is_accurate(std::span(values).first(Work::parameters))) {
        break;
      }
      least = std::min(least, static_cast<double>(std::clock() - begun) / CLOCKS_PER_SEC);
    }
    if (std::isfinite(least)) {
      return least;
    }
  }
  return std::numeric_limits<double>::infinity();
}

template <Workload Work>
void report(const std::string& folder, const std::string& name) {
  if (name == Work::name) {
    const Files files(folder + "/" + name, Work::outputs);
    std::cout << std::min(seconds_with<Work, classical>(files),
                          seconds_with<Work, dormand_prince>(files))
              << '\n';
  }
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) {
    return 2;
  }
  [[maybe_unused]] const greyfit::detail::FlushToZero as_we_do;
  std::apply([&]<Workload... Work>(Work...) { (report<Work>(words[1], words[2]), ...); },
             bench::workloads::All{});
}
