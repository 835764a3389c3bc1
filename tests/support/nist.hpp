// NIST's StRD nonlinear regression problems: their files and their formulas.
#pragma once

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

#include "greyfit/estimate/function_models.hpp"

namespace nist {

enum class Formula {
  bennett,
  saturation,
  chwirut,
  power,
  enso,
  eckerle,
  gauss,
  cubic_ratio,
  quadratic_ratio,
  lanczos,
  mgh09,
  mgh10,
  mgh17,
  misra_b,
  misra_c,
  misra_d,
  nelson,
  rat42,
  rat43,
  roszman
};

struct Entry {
  const char* name;
  Formula formula;
};

inline constexpr std::array<Entry, 27> entries{
    {{"Bennett5", Formula::bennett},   {"BoxBOD", Formula::saturation},
     {"Chwirut1", Formula::chwirut},   {"Chwirut2", Formula::chwirut},
     {"DanWood", Formula::power},      {"ENSO", Formula::enso},
     {"Eckerle4", Formula::eckerle},   {"Gauss1", Formula::gauss},
     {"Gauss2", Formula::gauss},       {"Gauss3", Formula::gauss},
     {"Hahn1", Formula::cubic_ratio},  {"Kirby2", Formula::quadratic_ratio},
     {"Lanczos1", Formula::lanczos},   {"Lanczos2", Formula::lanczos},
     {"Lanczos3", Formula::lanczos},   {"MGH09", Formula::mgh09},
     {"MGH10", Formula::mgh10},        {"MGH17", Formula::mgh17},
     {"Misra1a", Formula::saturation}, {"Misra1b", Formula::misra_b},
     {"Misra1c", Formula::misra_c},    {"Misra1d", Formula::misra_d},
     {"Nelson", Formula::nelson},      {"Rat42", Formula::rat42},
     {"Rat43", Formula::rat43},        {"Roszman1", Formula::roszman},
     {"Thurber", Formula::cubic_ratio}}};

template <typename T>
T evaluate(Formula formula, const T* b, double x, double second) {
  constexpr double pi = std::numbers::pi;
  const auto bell = [&](const T& centre, const T& width) {
    const T score = (x - centre) / width;
    return exp(-score * score);
  };
  const auto cycle = [&](const T& period, const T& along, const T& across) {
    const T angle = 2 * pi * x / period;
    return along * cos(angle) + across * sin(angle);
  };
  switch (formula) {
    case Formula::bennett:
      return b[0] * pow(b[1] + x, -1.0 / b[2]);
    case Formula::saturation:
      return b[0] * (1.0 - exp(-b[1] * x));
    case Formula::chwirut:
      return exp(-b[0] * x) / (b[1] + b[2] * x);
    case Formula::power:
      return b[0] * exp(b[1] * std::log(x));
    case Formula::enso:
      return b[0] + cycle(T(12.0), b[1], b[2]) + cycle(b[3], b[4], b[5]) + cycle(b[6], b[7], b[8]);
    case Formula::eckerle:
      return b[0] / b[1] * bell(b[2], std::numbers::sqrt2 * b[1]);
    case Formula::gauss:
      return b[0] * exp(-b[1] * x) + b[2] * bell(b[3], b[4]) + b[5] * bell(b[6], b[7]);
    case Formula::cubic_ratio:
      return (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) /
             (1.0 + x * (b[4] + x * (b[5] + x * b[6])));
    case Formula::quadratic_ratio:
      return (b[0] + x * (b[1] + x * b[2])) / (1.0 + x * (b[3] + x * b[4]));
    case Formula::lanczos:
      return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x);
    case Formula::mgh09:
      return b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]);
    case Formula::mgh10:
      return b[0] * exp(b[1] / (x + b[2]));
    case Formula::mgh17:
      return b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]);
    case Formula::misra_b:
      return b[0] * (1.0 - pow(1.0 + b[1] * x / 2.0, -2.0));
    case Formula::misra_c:
      return b[0] * (1.0 - 1.0 / sqrt(1.0 + 2.0 * b[1] * x));
    case Formula::misra_d:
      return b[0] * b[1] * x / (1.0 + b[1] * x);
    case Formula::nelson:
      return b[0] - b[1] * x * exp(-b[2] * second);
    case Formula::rat42:
      return b[0] / (1.0 + exp(b[1] - b[2] * x));
    case Formula::rat43:
      return b[0] / pow(1.0 + exp(b[1] - b[2] * x), 1.0 / b[3]);
    case Formula::roszman:
      break;
  }
  return b[0] - b[1] * x - atan(b[2] / (x - b[3])) / pi;
}

struct Dataset {
  Formula formula;
  std::array<std::vector<double>, 2> starts{};
  std::vector<double> certified{};
  std::vector<double> certified_sd{};
  std::vector<std::array<double, 3>> rows{};  // y, x and Nelson's second predictor

  template <typename T>
  void residuals(const T* parameters, T* result) const {
    for (const auto& [y, x, second] : rows) {
      *result++ = evaluate(formula, parameters, x, second) - y;
    }
  }
};

inline Dataset read(const std::filesystem::path& folder, const Entry& entry) {
  Dataset data{entry.formula};
  std::ifstream file(folder / (std::string(entry.name) + ".dat"));
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    std::istringstream words(line);
    std::string name;
    std::string equals;
    std::array<double, 4> values{};
    if (number > 60 && words >> values[0] >> values[1]) {
      words >> values[2];
      const double y = entry.formula == Formula::nelson ? std::log(values[0]) : values[0];
      data.rows.push_back({y, values[1], values[2]});
    } else if (number > 40 && words >> name >> equals && equals == "=") {
      words >> values[0] >> values[1] >> values[2] >> values[3];
      data.starts[0].push_back(values[0]);
      data.starts[1].push_back(values[1]);
      data.certified.push_back(values[2]);
      data.certified_sd.push_back(values[3]);
    }
  }
  return data;
}

// The dataset must outlive the problem.
inline greyfit::Objective problem(const Dataset& data, int start) {
  std::vector<greyfit::Parameter> parameters;
  for (const double value : data.starts.at(start)) {
    parameters.push_back(
        {.name = greyfit::detail::concat("b", parameters.size() + 1), .value = value});
  }
  return greyfit::residual_problem(parameters, std::ssize(data.rows), [&data](auto b, auto result) {
    data.residuals(b.data(), result.data());
  });
}

}  // namespace nist
