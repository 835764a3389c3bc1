// Fits a batch of springs on all the processes of an MPI job.
//
//     mpirun -n 2 cluster
#include <iostream>

#include "greyfit/core/mpi_executor.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/population.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/text.hpp"

using namespace greyfit;

// Stands in for reading files. Every rank needs all specimens, and makes the same ones.
std::vector<Objective> measure_springs() {
  const CurveModel spring{
      {{.name = "stiffness", .unit = "N/mm", .value = 10.0}, {.name = "preload", .unit = "N"}},
      [](double travel, const auto& p) { return p[0] * travel + p[1]; }};
  Random random(1);
  std::vector<Objective> specimens;
  for (int specimen = 0; specimen < 40; ++specimen) {
    const Eigen::Vector2d truth{12 + 0.5 * random.normal(), 30 + 2 * random.normal()};
    Experiment run{.axis = Eigen::VectorXd::LinSpaced(50, 0, 10)};
    run.outputs = predict(spring, truth, run) + 0.5 * random.normals(50);
    specimens.push_back(Problem{spring, run});
  }
  return specimens;
}

int main() {
  const MpiSession mpi;
  const std::vector<Objective> specimens = measure_springs();
  const Population population = SeparateFits{.executor = mpi.executor()}.estimate(specimens);
  if (mpi.rank() == 0) {
    std::cout << specimens.size() << " springs on " << mpi.ranks()
              << " ranks: " << to_string(population.status) << '\n'
              << population;
  }
  return population.status == Status::converged ? 0 : 1;
}
