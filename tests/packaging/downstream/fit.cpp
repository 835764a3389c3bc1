#include <cmath>
#include <greyfit/estimate/function_models.hpp>
#include <greyfit/estimate/least_squares.hpp>
#include <iostream>

int main() {
  const Eigen::VectorXd time = Eigen::VectorXd::LinSpaced(20, 0, 1);
  const greyfit::CurveModel decay{
      {{.name = "rate", .value = 1}},
      [](double t, std::span<const double> p) { return std::exp(-p[0] * t); }};
  const greyfit::Problem problem{
      decay, greyfit::Experiment{.axis = time, .outputs = (-3 * time).array().exp()}};
  const double rate = greyfit::LeastSquares{}.estimate(problem)["rate"].value;
  std::cout << "rate " << rate << '\n';
  return std::abs(rate - 3) < 1e-6 ? 0 : 1;
}
