// Compiled by short_error.cmake: as it stands, and then without each of the model's members.
#include <array>

#include "greyfit/estimate/problem.hpp"

struct Constant {
#ifndef LACKS_parameters
  static auto parameters() { return std::to_array<greyfit::Parameter>({{.name = "level"}}); }
#endif
#ifndef LACKS_predict
  static void predict(std::span<const double> values, const greyfit::Experiment& /*experiment*/,
                      Eigen::MatrixXd& predicted) {
    predicted.setConstant(values[0]);
  }
#endif
};

int main() {
#ifdef __clang__
  // Where it deduces the type, Clang 19 says that it is no Model, but not why.
  const greyfit::Problem<Constant> problem{Constant{}, greyfit::Experiment{}};
#else
  const greyfit::Problem problem{Constant{}, greyfit::Experiment{}};
#endif
}
