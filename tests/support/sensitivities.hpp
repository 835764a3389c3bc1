// The derivatives of a simulation, as the model gives them and by careful differences.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace testing {

// A row for each output at each sample, output after output; the values are in a last column.
template <greyfit::OdeSystem System>
Eigen::MatrixXd sensitivities(const greyfit::OdeModel<System>& model, const Eigen::VectorXd& values,
                              const greyfit::Experiment& run, Eigen::Index count) {
  std::vector<Eigen::Index> wanted(count);
  std::iota(wanted.begin(), wanted.end(), 0);
  Eigen::MatrixXd all(run.samples() * model.outputs(), count + 1);
  greyfit::JacobianRows rows(wanted, [&](greyfit::JacobianBlock& block) {
    for (Eigen::Index i = 0; i < block.size; ++i) {
      all.row(block.outputs[i] * run.samples() + block.samples[i]) = block.rows.row(i);
    }
  });
  model.jacobian(std::span(values.data(), values.size()), run, rows);
  rows.finish();
  return all;
}

// The worst relative error in a column of `given`, against the values of `function` and its central
// differences of fourth order, whose steps are a `share` of each value.
inline double error_against(const Eigen::MatrixXd& given, const Eigen::VectorXd& values,
                            const std::function<Eigen::MatrixXd(const Eigen::VectorXd&)>& function,
                            double share = 1e-5) {
  const auto moved = [&](Eigen::Index k, double step) -> Eigen::VectorXd {
    Eigen::VectorXd point = values;
    point[k] += step;
    return function(point).reshaped();
  };
  const Eigen::Index count = given.cols() - 1;
  double worst = (given.col(count) - moved(0, 0)).norm() / given.col(count).norm();
  for (Eigen::Index k = 0; k < count; ++k) {
    const double h = share * std::abs(values[k]);
    const Eigen::VectorXd expected =
        (8 * (moved(k, h) - moved(k, -h)) - (moved(k, 2 * h) - moved(k, -2 * h))) / (12 * h);
    const double error = (given.col(k) - expected).norm() / expected.norm();
    worst = error <= worst ? worst : (std::isnan(error) ? greyfit::infinity : error);
  }
  return worst;
}

// The same for the model with its own options, against its simulations at a fine tolerance.
template <greyfit::OdeSystem System>
double error_against_differences(const greyfit::OdeModel<System>& model,
                                 const Eigen::VectorXd& values, const greyfit::Experiment& run,
                                 Eigen::Index count, double share = 1e-5) {
  greyfit::Integration options = model.integration();
  options.tolerance = 1e-13;
  options.steps_per_sample = 0;
  const greyfit::OdeModel fine{model.system(), options};
  return error_against(
      sensitivities(model, values, run, count), values,
      [&](const Eigen::VectorXd& point) { return predict(fine, point, run); }, share);
}

}  // namespace testing
