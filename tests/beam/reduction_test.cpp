#include "greyfit/beam/reduction.hpp"

#include "beam/beams.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace reduction_test {
using namespace greyfit;
using testing::Rod;
using Kind = BeamSensor::Kind;

ComplexExperiment grid(const Eigen::VectorXd& hz, const Eigen::VectorXd& loads) {
  ComplexExperiment all{.axis = hz.replicate(loads.size(), 1),
                        .inputs = Eigen::VectorXd(hz.size() * loads.size())};
  for (Index row = 0; row < all.samples(); ++row) {
    all.inputs(row) = loads[row / hz.size()];
  }
  return all;
}

// A corner of the box, by the bits of its number; after the last corner, random points.
Eigen::VectorXd point(const std::vector<Parameter>& parameters, int number) {
  Random random(6, number);
  Eigen::VectorXd values(parameters.size());
  for (Index k = 0; k < values.size(); ++k) {
    const double place = number < 1 << values.size() ? (number >> k) % 2 : random.uniform();
    values[k] = std::lerp(parameters[k].lower, parameters[k].upper, place);
  }
  return values;
}

template <typename Values>
double worst_error(const Values& ours, const Values& exact) {
  double worst = 0;
  for (Index i = 0; i < exact.size(); ++i) {
    const double error = std::abs(ours(i) / exact(i) - 1.0);
    worst = std::isnan(error) ? infinity : std::max(worst, error);
  }
  return worst;
}

TEST_CASE("The reduced beam-column is within 1e-4 at every corner and inside the box", "[slow]") {
  const BeamModel full = BeamColumn{}.model();
  const BeamModel fast = full.reduced({.highest_hz = 400, .loads = {337, 2500}});
  CHECK(fast.reduction().vectors.size() == 2);
  CHECK(fast.reduction().vectors[0] + fast.reduction().vectors[1] <= 12);
  const ComplexExperiment lines =
      grid(Eigen::VectorXd::LinSpaced(401, 0, 400), BeamColumn::loads());
  const Experiment loads{.axis = BeamColumn::loads()};
  double worst = 0;
  for (int number = 0; number < 64 + 32; ++number) {
    const Eigen::VectorXd values = point(full.parameters(), number);
    const double error = worst_error(predict(fast, values, lines), predict(full, values, lines));
    CHECK(worst_error(predict(BeamFeatureModel{fast}, values, loads),
                      predict(BeamFeatureModel{full}, values, loads)) < 1e-4);
    CHECK(error > 0);  // Otherwise the full model answered.
    worst = std::max(worst, error);
  }
  CAPTURE(worst);
  CHECK(worst < 1e-4);
}

// Its modulus, a mass, a spring, a gain and a damping ratio are parameters.
BeamModel rod_model(bool free, bool symmetric, int damping) {
  return {
      {{.name = "modulus", .value = 70e9, .lower = 65e9, .upper = 80e9},
       {.name = "mass", .value = 1e-3, .lower = 0, .upper = 5e-3},
       {.name = "spring", .value = 100, .lower = 50, .upper = 200},
       {.name = "ratio", .value = 0.01, .lower = 0.005, .upper = 0.03}},
      [=](std::span<const double> p) {
        Beam beam = Rod::on({}, 16);
        beam.segments[0].material.youngs_modulus = p[0];
        beam.masses = {{.position = symmetric ? 0.2 : 0.13, .mass = p[1]}};
        if (!free) {
          beam.supports = {{0, infinity, p[2]}, {0.4, infinity, p[2]}};
        }
        beam.actuators = {{.position = 0.05, .gain = p[2]},
                          {0.3, BeamActuator::Kind::moment, 1, 1}};
        beam.sensors = {{0.1, Kind::acceleration}, {0.27, Kind::strain}, {0.35, Kind::velocity}};
        beam.damping =
            std::array<BeamDamping, 3>{ModalDamping{{p[3], 0.02}, 5}, RayleighRatios{p[3], 0.02},
                                       RayleighDamping{1e3 * p[3], 2e-6}}[damping];
        return beam;
      }};
}

TEST_CASE("Free and held beams with several channels and any damping reduce", "[slow]") {
  const auto [free, symmetric, damping] = GENERATE(table<bool, bool, int>(
      {{true, false, 0}, {true, true, 2}, {false, true, 0}, {false, false, 1}}));
  CAPTURE(free, symmetric, damping);
  const BeamModel full = rod_model(free, symmetric, damping);
  const double most_load = free ? 0 : 600;
  const BeamModel fast = full.reduced({.highest_hz = 1500, .loads = {-most_load, most_load}});
  CHECK(fast.reduction().vectors.size() == (symmetric ? 2U : 1U));
  const ComplexExperiment lines = grid(Eigen::VectorXd::LinSpaced(101, 3, 1500),
                                       Eigen::VectorXd::LinSpaced(9, -most_load, most_load));
  for (int number = 12; number < 20; ++number) {
    const Eigen::VectorXd values = point(full.parameters(), number);
    const Eigen::MatrixXcd exact = predict(full, values, lines);
    const Eigen::MatrixXcd misfit = predict(fast, values, lines) - exact;
    for (Index channel = 0; channel < exact.cols(); ++channel) {
      const double error = misfit.col(channel).norm() / exact.col(channel).norm();
      CHECK(error > 0);
      CHECK(error < 1e-4);
    }
  }
}

TEST_CASE("Outside its range a reduced beam gives the full model's answer or error") {
  const BeamModel full = BeamColumn{}.model();
  const BeamModel fast = full.reduced({.highest_hz = 400, .loads = {1000, 3200}});
  Eigen::VectorXd values = detail::values_of(full.parameters());
  const auto same = [&](double hz, double load) {
    const ComplexExperiment line = grid(Eigen::VectorXd{{hz}}, Eigen::VectorXd{{load}});
    return predict(fast, values, line) == predict(full, values, line);
  };
  CHECK_FALSE(same(100, 2000));
  CHECK(same(500, 2000));
  CHECK(same(100, 500));
  values[0] = 400;
  CHECK(same(100, 2000));
  values.head(2) << 150, -0.06;
  CHECK_THROWS_WITH(same(100, 3200), Says("buckles"));
}

TEST_CASE("A beam that cannot be reduced says which parameter is at fault") {
  const auto reduce = [](const Parameter& parameter, const auto& change) {
    return BeamModel{{parameter},
                     [&](std::span<const double> p) {
                       Beam beam = Rod::cantilever(5);
                       beam.actuators = {{.position = 0.4}};
                       beam.sensors = {{.position = 0.4}};
                       change(beam, p[0]);
                       return beam;
                     }}
        .reduced({.highest_hz = 100});
  };
  const std::function<void(Beam&, double)> radius = [](Beam& beam, double value) {
    beam.segments[0].section = CrossSection::circle(value);
  };
  const std::function<void(Beam&, double)> place = [](Beam& beam, double value) {
    beam.sensors[0].position = value;
  };
  Parameter parameter{.name = "x", .value = 0.01, .lower = 0.009, .upper = 0.011};
  CHECK_THROWS_WITH(reduce(parameter, radius), Says("not affine in 'x'"));
  CHECK_THROWS_WITH(reduce(parameter, place), Says("'x' changes its mesh"));
  parameter.upper = infinity;
  CHECK_THROWS_WITH(reduce(parameter, radius), Says("give 'x' both bounds"));
  parameter.fixed = true;
  CHECK(reduce(parameter, radius).reduction().error < 1e-4);
  CHECK_THROWS_WITH(BeamColumn{}.model().reduced({}), Says("highest frequency"));
}

}  // namespace reduction_test
