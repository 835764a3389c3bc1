// Six ODE fits, as generic code that greyfit and Ceres both call. Each has a record NAME.csv, a
// model file NAME.txt, and in NAME.exact each parameter's value and sd from very fine steps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace bench::workloads {

using std::abs;
using std::sin;

// `start` has the parameters, and then the initial state if that is fitted.
template <typename Work>
concept Workload = Work::states > 0 && Work::start.size() >= Work::parameters;

struct Silverbox {
  static constexpr std::string_view name = "silverbox";
  static constexpr int states = 2, parameters = 6, outputs = 1;
  static constexpr std::array start{0.06, 0.5, 1.5, 0.45, 0.0, 0.0, 0.0, 0.0};

  static void rates(const auto* p, const auto* x, double u, auto* rate) {
    rate[0] = x[1];
    rate[1] = p[3] * u + p[4] - p[0] * x[1] - (p[1] + p[2] * x[0] * x[0]) * x[0];
  }
  static void read(const auto* p, const auto* x, auto* y) { y[0] = x[0] + p[5]; }
};

struct Short {
  static constexpr std::string_view name = "short";
  static constexpr int states = 2, parameters = 5, outputs = 1;
  static constexpr std::array start{3.5, 2.5, 38.0, 5.0, 1.1, 0.0, 0.0};

  static void rates(const auto* p, const auto* x, double u, auto* rate) {
    rate[0] = x[1];
    rate[1] = p[4] * u - (p[0] + p[1] * abs(x[1])) * x[1] - (p[2] + p[3] * x[0] * x[0]) * x[0];
  }
  static void read(const auto* /*p*/, const auto* x, auto* y) { y[0] = x[0]; }
};

struct Pendulum {
  static constexpr std::string_view name = "pendulum";
  static constexpr int states = 2, parameters = 4, outputs = 1;
  static constexpr std::array start{60.0, 2.4, 0.9, 0.0, 0.0, 0.0};

  static void rates(const auto* p, const auto* x, double u, auto* rate) {
    rate[0] = x[1];
    rate[1] = p[2] * u - p[0] * sin(x[0]) - p[1] * x[1];
  }
  static void read(const auto* p, const auto* x, auto* y) { y[0] = x[0] + p[3]; }
};

struct Decay {
  static constexpr std::string_view name = "decay";
  static constexpr int states = 2, parameters = 4, outputs = 1;
  static constexpr std::array start{0.021, 40.005, 1.99, 0.0, 1.0, 0.0};

  static void rates(const auto* p, const auto* x, double /*u*/, auto* rate) {
    rate[0] = x[1];
    rate[1] = -(p[0] * x[1]) - (p[1] + p[2] * x[0] * x[0]) * x[0];
  }
  static void read(const auto* p, const auto* x, auto* y) { y[0] = x[0] + p[3]; }
};

struct BoucWen {
  static constexpr std::string_view name = "boucwen";
  static constexpr int states = 3, parameters = 5, outputs = 1;
  static constexpr std::array start{8.0, 52.0, 45.0, 0.7, -1.0, 0.0, 0.0, 0.0};

  static void rates(const auto* p, const auto* x, double u, auto* rate) {
    rate[0] = x[1];
    rate[1] = 500.0 * (u - p[1] * x[0] - x[2]) - 0.5 * p[0] * x[1];
    rate[2] = p[2] * x[1] - p[3] * abs(x[1]) * x[2] - p[4] * x[1] * abs(x[2]);
  }
  static void read(const auto* /*p*/, const auto* x, auto* y) { y[0] = x[0]; }
};

// Ten masses in a row, from rest, with the force on the last.
struct Chain {
  static constexpr std::string_view name = "chain";
  static constexpr int masses = 10, states = 2 * masses, parameters = 2 * masses + 1, outputs = 3;
  static constexpr std::array start{1.02,  1.145, 1.205, 1.008, 0.866, 0.792, 0.963,
                                    1.109, 1.222, 1.061, 0.1,   0.1,   0.1,   0.1,
                                    0.1,   0.1,   0.1,   0.1,   0.1,   0.1,   0.4};

  template <std::copyable T>
  static void rates(const T* p, const T* x, double u, T* rate) {
    const T* v = x + masses;
    T outer(u);
    for (int k = masses - 1; k >= 0; --k) {
      const T stretch = k > 0 ? x[k] - x[k - 1] : x[k];
      const T speed = k > 0 ? v[k] - v[k - 1] : v[k];
      const T inner = (p[k] + p[states] * (stretch * stretch)) * stretch + p[masses + k] * speed;
      rate[k] = v[k];
      rate[masses + k] = outer - inner;
      outer = inner;
    }
  }
  static void read(const auto* /*p*/, const auto* x, auto* y) {
    y[0] = x[1];
    y[1] = x[5];
    y[2] = x[9];
  }
};

using All = std::tuple<Silverbox, Short, Pendulum, Decay, BoucWen, Chain>;

inline constexpr double allowed_error = 0.1;  // In sds.

struct Files {
  // `stem` is the path without an extension.
  Files(const std::string& stem, int output_count) {
    std::ifstream record(stem + ".csv");
    std::string heading;
    std::getline(record, heading);
    char comma = 0;
    for (double now = 0, value = 0; record >> now >> comma >> value;) {
      interval = input.size() == 1 ? now : interval;
      input.push_back(value);
      for (int k = 0; k < output_count && record >> comma >> value; ++k) {
        outputs.push_back(value);
      }
    }
    std::ifstream table(stem + ".exact");
    for (std::array<double, 3> row{}; table >> row[0] >> row[1] >> row[2];) {
      exact.push_back(row);
    }
  }

  double interval = 0;
  std::vector<double> input;
  std::vector<double> outputs;  // Sample after sample.
  std::vector<std::array<double, 3>> exact;

  [[nodiscard]] bool is_accurate(std::span<const double> parameters) const {
    return std::ranges::equal(parameters, std::span(exact).first(parameters.size()),
                              [](double value, const std::array<double, 3>& row) {
                                return std::abs(value - row[0]) <= allowed_error * row[1];
                              });
  }
};

}  // namespace bench::workloads
