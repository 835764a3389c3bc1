// A population of axes, each fitted by JointFit.
#include <numbers>

#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace axis_population_test {

using namespace greyfit;

// Against 5 N of Coulomb friction and 20 N s/m.
Experiment slide(double mass, int seed) {
  constexpr double w = std::numbers::pi / 2;
  const Eigen::VectorXd time = Eigen::VectorXd::LinSpaced(801, 0, 8);
  const Eigen::ArrayXd angle = w * time;
  const Eigen::ArrayXd velocity = w * (0.2 * angle.sin() + 0.15 * (3 * angle).sin());
  const Eigen::ArrayXd acceleration = w * w * (0.2 * angle.cos() + 0.45 * (3 * angle).cos());
  return {.axis = time,
          .inputs = -0.2 * angle.cos() - 0.05 * (3 * angle).cos(),
          .outputs = mass * acceleration + 5 * (velocity / 1e-3).tanh() + 20 * velocity +
                     0.1 * Random(seed).normals(801).array()};
}

TEST_CASE("a joint fit serves for the specimens of a population", "[slow]") {
  const DriveModel model = axis_model({.friction = FrictionLaw::coulomb_viscous,
                                       .filters = {.force_cutoff_hz = 8, .position_cutoff_hz = 24},
                                       .smoothing = 1e-3});
  const Eigen::VectorXd masses = Eigen::VectorXd::LinSpaced(10, 8, 12);
  std::vector<Problem<DriveModel>> axes;
  axes.reserve(10);
  for (int i = 0; i < 10; ++i) {
    axes.emplace_back(model, slide(masses[i], i));
  }
  const JointFit joint{.stop_margin = 0.1};
  for (const Population& population :
       {SeparateFits{}.estimate(axes, joint), Hierarchical{}.estimate(axes, joint)}) {
    CHECK(population.status == Status::converged);
    CHECK(population.specimen_values.col(population.index_of("mass")).isApprox(masses, 0.01));
  }
}

}  // namespace axis_population_test
