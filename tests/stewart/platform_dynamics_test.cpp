#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/numeric/dual.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"
#include "greyfit/stewart/trajectory.hpp"
#include "support/json.hpp"

namespace platform_dynamics_test {

using namespace greyfit;
using Eigen::Vector3d;
using Eigen::VectorXd;

// Lists of lists are read row by row.
std::vector<double> numbers(const nlohmann::json& json) {
  std::vector<double> all;
  for (const auto& item : json) {
    for (const auto& value : item) {  // A number is a list of itself.
      all.push_back(value.get<double>());
    }
  }
  return all;
}

void check_near(const auto& ours, const auto& expected, double tolerance) {
  REQUIRE(std::ssize(ours) == std::ssize(expected));
  for (Index i = 0; i < std::ssize(ours); ++i) {
    CHECK_THAT(ours.data()[i], WithinAbs(expected.data()[i], tolerance));
  }
}

void scatter_about(auto& values, double spread, Random& random) {
  for (double& value : std::span(values.data(), values.size())) {
    value += random.uniform(-spread, spread);
  }
}

StewartRig random_rig(Random& random) {
  StewartRig rig = symmetric_rig(
      {.platform_radius = random.uniform(0.3, 0.6), .height = random.uniform(0.5, 1)});
  scatter_about(rig.base_joints, 0.06, random);
  scatter_about(rig.platform_joints, 0.06, random);
  scatter_about(rig.gravity, 4, random);
  return rig;
}

StewartBodies random_bodies(Random& random) {
  StewartBodies bodies;
  scatter_about(bodies.centre, 0.1, random);
  for (LegBodies& leg : bodies.legs) {
    const auto some = [&](double size) { return size * random.uniform(0.5, 2); };
    leg = {some(2), some(0.2), some(0.04), some(1), some(0.2), some(0.01), some(30)};
  }
  return bodies;
}

FourierTrajectory random_path(const StewartRig& rig, Random& random) {
  FourierTrajectory path{.centre = rig.home, .period = 1};
  path.a = path.b = FourierTrajectory::Coefficients::Zero(6, 2);
  scatter_about(path.a, 0.4, random);
  scatter_about(path.b, 0.4, random);
  return path;
}

// Kinetic plus potential, from the bodies themselves.
double energy(const StewartRig& rig, const StewartBodies& bodies, const PlatformState<>& state) {
  const Vector3d speed = state.twist.head<3>();
  const Vector3d spin = state.twist.tail<3>();
  const auto of_point = [&](double mass, const Vector3d& place, const Vector3d& velocity) {
    return mass * (velocity.squaredNorm() / 2 - rig.gravity.dot(place));
  };
  const Vector3d centre = state.pose.rotation * bodies.centre;
  const Vector3d own_spin = Eigen::Matrix3d(state.pose.rotation.transpose()) * spin;
  double sum = of_point(bodies.mass, state.pose.position + centre, speed + spin.cross(centre)) +
               own_spin.dot(Vector3d(bodies.inertia * own_spin)) / 2;
  for (Index i = 0; i < 6; ++i) {
    const auto& [m1, c1, inertia1, m2, c2, inertia2, rotor] = bodies.legs[i];
    const Vector3d foot = rig.base_joints.row(i);
    const Vector3d arm = state.pose.rotation * Vector3d(rig.platform_joints.row(i));
    const Vector3d tip = state.pose.position + arm;
    const Vector3d velocity = speed + spin.cross(arm);
    const double length = Vector3d(tip - foot).norm();
    const Vector3d along = Vector3d(tip - foot) / length;
    const Vector3d turning = Vector3d(velocity - along.dot(velocity) * along) / length;
    sum += of_point(m1, foot + c1 * along, c1 * turning) +
           of_point(m2, tip - c2 * along, velocity - c2 * turning) +
           (inertia1 + inertia2) * turning.squaredNorm() / 2 +
           rotor * std::pow(along.dot(velocity), 2) / 2;
  }
  return sum;
}

TEST_CASE("the platform's kinematics and forces match the reference") {
  const auto reference = testing::reference("stewart");
  const StewartRig rig = symmetric_rig();
  StewartBodies bodies;
  for (Index i = 0; i < 6; ++i) {
    const auto leg = numbers(reference["legs"][i]);
    bodies.legs[i] = {leg[0], leg[1], leg[2], leg[3], leg[4], leg[5], leg[6]};
  }
  const StewartInertia<> inertia = base_inertia(rig, bodies);
  const VectorXd values = detail::values_of(stewart_parameters(Legs::distinct, inertia));
  check_near(values, numbers(reference["base_parameters_34"]), 1e-12);
  REQUIRE(reference["states"].size() == 8);
  for (const auto& known : reference["states"]) {
    const PlatformState<> state{{Vector3d(numbers(known["position"]).data()),
                                 Eigen::Matrix3d(numbers(known["rotation"]).data()).transpose()},
                                Vector6<>(numbers(known["twist"]).data()),
                                Vector6<>(numbers(known["acceleration"]).data())};
    const LegMotion<> legs = inverse_kinematics(rig, state);
    check_near(legs.length, numbers(known["leg_lengths"]), 1e-14);
    check_near(legs.speed, numbers(known["leg_rates"]), 1e-13);
    check_near(legs.acceleration, numbers(known["leg_accelerations"]), 1e-12);
    check_near(Matrix6<>(leg_jacobian(rig, state.pose).transpose()), numbers(known["jacobian"]),
               1e-14);
    check_near(inverse_dynamics(rig, inertia, state), numbers(known["forces"]), 1e-10);
    check_near(Vector6<>(stewart_regressor<Legs::distinct>(rig, state).lazyProduct(values)),
               numbers(known["forces_pinocchio"]), 1e-10);
  }
}

TEST_CASE("the published trajectories and their mirror images match the reference") {
  const auto printed = testing::reference("stewart_trajectories")["trajectories"];
  const auto samples = testing::reference("stewart")["mirrored_trajectory_samples"];
  const StewartRig rig = symmetric_rig();
  for (const int number : {1, 2, 3}) {
    const std::string name = "S" + std::to_string(number);
    const FourierTrajectory path = mirrored(published_trajectory(number, rig.home));
    check_near(Eigen::MatrixXd(path.a.transpose()), numbers(printed[name]["a"]), 1e-15);
    check_near(Eigen::MatrixXd(path.b.transpose()), numbers(printed[name]["b"]), 1e-15);
    for (std::size_t i = 0; i < 3; ++i) {
      const PlatformState<> state = path.state(samples[name]["t"][i]);
      check_near(state.twist, numbers(samples[name]["twist"][i]), 1e-13);
      check_near(inverse_kinematics(rig, state.pose), numbers(samples[name]["leg_lengths"][i]),
                 1e-13);
    }
    CHECK(path.state(21).acceleration.norm() == 0);
  }
  FourierTrajectory misprint = published_trajectory(3, rig.home);
  misprint.a(5, 4) *= -1;
  CHECK_THROWS_WITH(mirrored(misprint), Says("at rest"));
}

TEST_CASE("on random platforms every form of the dynamics agrees and power balances") {
  Random random(7);
  for (int trial = 0; trial < 30; ++trial) {
    const StewartRig rig = random_rig(random);
    const StewartBodies bodies = random_bodies(random);
    const StewartInertia<> inertia = base_inertia(rig, bodies);
    const FourierTrajectory path = random_path(rig, random);
    const PlatformState<> state = path.state(0.3);
    const Vector6<> forces = inverse_dynamics(rig, inertia, state);

    const VectorXd all = detail::values_of(stewart_parameters(Legs::distinct, inertia));
    const VectorXd shared = detail::values_of(stewart_parameters(Legs::identical, inertia));
    check_near(Vector6<>(stewart_regressor<Legs::distinct>(rig, state).lazyProduct(all)), forces,
               1e-9);
    check_near(Vector6<>(stewart_regressor<Legs::identical>(rig, state).lazyProduct(shared)),
               inverse_dynamics(rig, stewart_inertia(Legs::identical, shared), state), 1e-9);
    check_near(forward_dynamics(rig, inertia, state, forces), state.acceleration, 1e-9);

    const auto [mass, coriolis, gravity] = platform_dynamics(rig, inertia, state);
    check_near(mass, Matrix6<>(mass.transpose()), 1e-11);
    check_near(Vector6<>(mass * state.acceleration + coriolis * state.twist + gravity),
               Vector6<>(Matrix6<>(leg_jacobian(rig, state.pose).transpose()) * forces), 1e-9);

    const LegMotion<> legs = inverse_kinematics(rig, state);
    const double gained =
        energy(rig, bodies, path.state(0.3 + 1e-6)) - energy(rig, bodies, path.state(0.3 - 1e-6));
    CHECK_THAT(forces.dot(legs.speed), WithinAbs(gained / 2e-6, 1e-5));

    const PlatformState<> found = forward_kinematics(rig, legs, platform_pose(rig.home));
    check_near(found.pose.position, state.pose.position, 1e-12);
    check_near(found.pose.rotation, state.pose.rotation, 1e-12);
    check_near(found.twist, state.twist, 1e-11);
    check_near(found.acceleration, state.acceleration, 1e-10);
  }
}

// The rank of the forces of many random sets of bodies, which knows nothing of the grouping.
Index rank_of_forces(const StewartRig& rig, Legs legs) {
  Random random(8);
  std::vector<PlatformState<>> states(20);
  for (PlatformState<>& state : states) {
    state = random_path(rig, random).state(0.1);
  }
  Eigen::MatrixXd forces(120, 50);
  for (Index k = 0; k < forces.cols(); ++k) {
    StewartBodies bodies = random_bodies(random);
    bodies.mass = random.uniform(10, 40);
    Eigen::Matrix3d change = Eigen::Matrix3d::Zero();
    scatter_about(change, 0.03, random);
    bodies.inertia += change + Eigen::Matrix3d(change.transpose());
    if (legs == Legs::identical) {
      bodies.legs.fill(LegBodies{bodies.legs[0]});
    }
    for (Index i = 0; i < 20; ++i) {
      std::ranges::copy(inverse_dynamics(rig, base_inertia(rig, bodies), states[i]),
                        &forces(6 * i, k));
    }
  }
  return detail::ScaledSvd(detail::triangular_factor(forces), VectorXd::Ones(50), 1e-11).rank();
}

TEST_CASE("a platform has 14 or 34 base parameters and fewer without gravity") {
  StewartRig rig = symmetric_rig();
  CHECK(rank_of_forces(rig, Legs::identical) == 14);
  CHECK(rank_of_forces(rig, Legs::distinct) == 34);
  rig.gravity.setZero();
  CHECK(rank_of_forces(rig, Legs::identical) == 13);
  CHECK(rank_of_forces(rig, Legs::distinct) == 28);
}

TEST_CASE("the platform's dynamics work on dual numbers") {
  using Slope = Dual<1>;
  const StewartRig rig = symmetric_rig();
  const auto force = [&]<typename Scalar>(const Scalar& roll) {
    Vector6<Scalar> place = rig.home.cast<Scalar>();
    place[3] = roll;
    const StewartInertia<Scalar> inertia{.mass = Scalar(30.0)};
    return inverse_dynamics(rig, inertia, platform_state(place, place, place))[2];
  };
  CHECK_THAT(force(Slope::variable(0.1, 0)).derivative(0),
             WithinRel((force(0.1 + 1e-6) - force(0.1 - 1e-6)) / 2e-6, 1e-6));
}

TEST_CASE("singular and unreachable poses get clear errors") {
  StewartRig rig = symmetric_rig();
  const StewartInertia<> inertia = base_inertia(rig, {});
  const PlatformPose<> home = platform_pose(rig.home);
  CHECK_THROWS_WITH(forward_kinematics(rig, Vector6<>{0.7, 0.7, 0.7, 0.7, 0.7, 3.0}, home),
                    Says("unreachable"));
  CHECK_THROWS_WITH(forward_kinematics(rig, Vector6<>{0.7, 0.7, missing, 0.7, 0.7, 0.7}, home),
                    Says("unreachable"));
  rig.home[5] = std::numbers::pi / 2;  // Fichter's singularity.
  const PlatformState<> turned{platform_pose(rig.home)};
  CHECK(jacobian_condition(rig, turned.pose) > 1e12);
  CHECK_THROWS_AS(inverse_dynamics(rig, inertia, turned), EvaluationError);
  CHECK_THROWS_WITH(stewart_regressor<Legs::identical>(rig, turned), Says("singular"));
  CHECK_THROWS_WITH(check_rig(rig), Says("home pose is singular"));
  CHECK_THROWS_WITH(check_rig({}), Says("home pose is singular"));
}

TEST_CASE("an inertia that breaks the triangle inequality is refused") {
  const StewartRig rig = symmetric_rig();
  StewartBodies bodies{.inertia = Eigen::Matrix3d{{1, 0, 0}, {0, 1, 0}, {0, 0, 3}}};
  CHECK_THROWS_WITH(base_inertia(rig, bodies), Says("triangle inequality"));
  bodies.inertia(2, 2) = 2;  // A flat plate.
  StewartInertia<> base = base_inertia(rig, bodies);
  CHECK(physical_faults(base).empty());
  base.inertia(2, 2) += 1;
  base.rotor_mass[4] = -1;
  CHECK(physical_faults(base).size() == 2);
}

}  // namespace platform_dynamics_test
