// Populations of straight lines, whose posteriors have closed forms.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"

namespace testing {

inline std::vector<greyfit::Parameter> line_parameters() {
  return {{.name = "offset", .unit = "m", .lower = -50.0, .upper = 50.0},
          {.name = "slope", .value = 1.0, .lower = -50.0, .upper = 50.0}};
}

// y = offset + slope x. Any further parameters add to the slope.
struct Line {
  std::vector<greyfit::Parameter> list = line_parameters();

  [[nodiscard]] std::vector<greyfit::Parameter> parameters() const { return list; }

  void regressor(const greyfit::Experiment& experiment, Eigen::Index sample,
                 Eigen::MatrixXd& rows) const {
    rows.setConstant(experiment.axis[sample]);
    rows(0, 0) = 1;
  }
};

// Samples on an axis from -1 to 1, so that the errors of offset and slope are independent.
inline greyfit::Experiment line_run(double offset, double slope, double noise, Eigen::Index samples,
                                    greyfit::Random& random) {
  const Eigen::VectorXd axis = Eigen::VectorXd::LinSpaced(samples, -1, 1);
  return {.axis = axis,
          .outputs = (offset + slope * axis.array()).matrix() + noise * random.normals(samples)};
}

struct LinePopulation {
  int count = 50;
  double noise = 0.1;
  double offset_sd = 0.5;  // About a mean of 1.
  double slope_sd = 0.2;   // About a mean of 2.
  double correlation = 0;
  Line model{};
};

// Ten samples of each specimen, with the noise declared.
inline std::vector<greyfit::Objective> lines(const LinePopulation& truth, std::uint64_t seed) {
  greyfit::Random random(seed);
  std::vector<greyfit::Objective> specimens;
  for (int i = 0; i < truth.count; ++i) {
    const double first = random.normal();
    const double second = truth.correlation * first +
                          std::sqrt(1 - truth.correlation * truth.correlation) * random.normal();
    specimens.push_back(greyfit::Problem{
        truth.model, line_run(1 + truth.offset_sd * first, 2 + truth.slope_sd * second, truth.noise,
                              10, random)});
    specimens.back().set_noise(truth.noise);
  }
  return specimens;
}

}  // namespace testing
