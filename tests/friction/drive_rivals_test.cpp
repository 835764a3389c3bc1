// Loads, faults of encoders and loggers, and physical conditions, on motions with closed forms.
#include <Eigen/Geometry>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/physical_values.hpp"
#include "greyfit/detail/friction/row_filter.hpp"
#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/friction_choice.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"

namespace drive_rivals_test {

using namespace greyfit;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

constexpr double turn = 2 * std::numbers::pi;

// A joint of 0.03 kg m^2, 0.2 N m and 0.05 N m s/rad, on a path that is even about its middle.
struct Joint {
  std::vector<std::pair<double, double>> tones{{1, 2.5}, {0.3, 5.7}, {0.08, 9.4}, {0.02, 15}};
  double cruise = 0;
  std::function<double(double)> load = [](double) { return 0; };
  std::function<std::complex<double>(double)> inertia = [](double) { return 0.03; };
  double duration = 10;

  [[nodiscard]] Experiment log(std::uint64_t seed = 1) const {
    const Index count = std::lround(200 * duration) + 1;
    Experiment run{VectorXd::LinSpaced(count, 0, duration), MatrixXd(count, 1), MatrixXd(count, 1)};
    Random random(seed);
    for (Index i = 0; i < count; ++i) {
      const double t = run.axis[i] - duration / 2;
      double q = cruise * t;
      double v = cruise;
      double force = 0.1 + 0.01 * random.normal();
      for (const auto& [size, rate] : tones) {
        q += size * std::cos(rate * t);
        v -= size * rate * std::sin(rate * t);
        force -= (inertia(rate) * std::polar(size * rate * rate, rate * t)).real();
      }
      run.inputs(i) = 1e-5 * std::round(1e5 * q);
      run.outputs(i) = force + 0.2 * std::tanh(v / 0.01) + 0.05 * v + load(q);
    }
    return run;
  }
};

DriveModel joint_model(const DriveOptions& options = {}) {
  return axis_model(options, {"rad", "N m"});
}

Estimate fitted(const Experiment& log, const DriveOptions& options = {}) {
  return JointFit{}.estimate(Problem{joint_model(options), log});
}

void check_joint(const Estimate& fit, double within = 0.02) {
  testing::check_estimate(fit);
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK_THAT(fit["mass"].value, WithinRel(0.03, within));
  CHECK_THAT(fit["coulomb"].value, WithinRel(0.2, within));
  CHECK_THAT(fit["viscous"].value, WithinRel(0.05, within));
}

TEST_CASE("a joint with no load gains none") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Estimate fit = fitted(Joint{}.log(seed));
    check_joint(fit);
    CHECK((fit.verdict == Verdict::good && fit.parameters.size() == 5));
  }
}

TEST_CASE("a weight at any angle is fitted and predicts another log") {
  const double hanging = GENERATE(0.4, -2.1);
  Joint joint{.load = [=](double q) { return 0.8 * std::sin(q - hanging); }};
  const Problem problem{joint_model(), joint.log()};
  joint.tones = {{2, 1.1}, {0.4, 4}};
  for (const Estimate& fit : {JointFit{}.estimate(problem), SymmetricFit{}.estimate(problem)}) {
    check_joint(fit);
    CHECK(fit.index_of("delay") == 4);
    CHECK_THAT(fit["weight_sin"].value, WithinAbs(0.8 * std::cos(hanging), 0.01));
    CHECK_THAT(fit["weight_cos"].value, WithinAbs(-0.8 * std::sin(hanging), 0.01));
    CHECK(force_error(problem.model(), fit, joint.log()).moving.rmse < 0.01);
    CHECK(validate(problem.model(), fit, joint.log()).rmse < 0.03);
  }
}

TEST_CASE("a weight is found in degrees and turns, named or not") {
  using Scaled = std::pair<std::string, double>;
  const auto [unit, period] = GENERATE(Scaled{"deg", 360}, Scaled{"rev", 1}, Scaled{"", 360},
                                       Scaled{"", 1}, Scaled{"", turn});
  Experiment log = Joint{.load = [](double q) { return 0.8 * std::sin(q - 1); }}.log();
  log.inputs *= period / turn;
  const DriveModel model = axis_model({}, {unit, "N m"});
  const Estimate fit = JointFit{}.estimate(Problem{model, log});
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK_THAT(fit["weight_period"].value, WithinRel(period, 1e-12));
  CHECK_THAT(fit["weight_sin"].value, WithinAbs(0.8 * std::cos(1), 0.01));
  CHECK_THAT(fit["mass"].value, WithinRel(0.03 * turn / period, 0.02));
  CHECK(force_error(model, fit, log).moving.rmse < 0.01);
}

TEST_CASE("an encoder with a clock of its own gives the true acceleration") {
  Random random(4);
  for (int trial = 0; trial < 8; ++trial) {
    const double hold = 0.005 * random.uniform(1.2, 6);
    Experiment log = Joint{}.log();
    for (Index i = 0; i < log.samples(); ++i) {
      log.inputs(i) = 1e-6 * std::round(1e6 * std::sin(3 * hold * std::floor(log.axis[i] / hold)));
    }
    const DriveMotion motion = drive_motion(log, {.force_cutoff_hz = 4});
    const VectorXd truth = -9 * (3 * log.axis.array()).sin();
    INFO("every " << hold << " s");
    CHECK((motion.acceleration.col(0) - truth).segment(100, 1800).norm() < 0.01 * truth.norm());
  }
}

TEST_CASE("a spring and cogging are fitted together") {
  const Joint joint{.load = [](double q) { return 0.5 * q + 0.06 * std::sin(12 * q + 1); }};
  const Estimate fit = fitted(joint.log());
  check_joint(fit);
  CHECK_THAT(fit["spring_stiffness"].value, WithinRel(0.5, 0.01));
  CHECK_THAT(fit["cogging_period"].value, WithinRel(turn / 12, 0.002));
  CHECK_THAT(std::hypot(fit["cogging_sin"].value, fit["cogging_cos"].value), WithinRel(0.06, 0.03));
  CHECK(force_error(joint_model(), fit, joint.log()).moving.rmse < 0.01);
  CHECK_FALSE(fitted(joint.log(), {.loads = {}}).has_warning("spring"));
}

TEST_CASE("a compliant load is fitted from any state") {
  const auto inertia = [](double rate) {
    const std::complex<double> coupling(400, 2 * 0.05 * 20 * rate);
    return 0.01 + 0.02 * coupling / (coupling - rate * rate);
  };
  const Estimate fit = fitted(Joint{.inertia = inertia}.log());
  check_joint(fit);
  CHECK(fit.has_warning("compliant_load"));
  CHECK_THAT(fit["load_mass"].value, WithinRel(0.02, 0.15));
  CHECK_THAT(fit["load_frequency_hz"].value, WithinRel(20 / turn, 0.05));
}

TEST_CASE("a single frequency gives a mass only if loads are ruled out") {
  const Experiment log = Joint{.tones = {{0.3, 6}}}.log();
  const Estimate open = fitted(log);
  CHECK((open.verdict == Verdict::unreliable && open.has_warning("hidden_load")));
  CHECK(std::isinf(open["mass"].sd));
  check_joint(fitted(log, {.loads = {}}), 0.03);
  const Mechanism own{
      .parameters = {{.name = "inertia"}},
      .regressor = [](const DriveState& at, MatrixXd& rows) { rows = at.acceleration; }};
  CHECK(std::isinf(JointFit{}.estimate(Problem{DriveModel{own}, log})["inertia"].sd));
}

TEST_CASE("a single frequency says so though its spring makes the mass negative") {
  const double stiffness = GENERATE(0.03 * 36, 2.5);
  const Estimate fit =
      fitted(Joint{.tones = {{0.3, 6}}, .load = [=](double q) { return stiffness * q; }}.log());
  CHECK((fit.verdict == Verdict::unreliable && std::isinf(fit["mass"].sd)));
  CHECK_THAT(fit.reason, Says("a spring"));
}

TEST_CASE("two loads are found though each hides the other") {
  Joint joint{.load = [](double q) { return 0.12 * std::sin(q + 1) + 0.05 * std::sin(30 * q); }};
  const Estimate fit = fitted(joint.log());
  check_joint(fit);
  CHECK((fit.has_warning("weight") && fit.has_warning("cogging")));
}

TEST_CASE("the rows of a fit are those of the zero phase filter") {
  const double cutoff = GENERATE(0.01, 0.125, 0.25, 0.4);
  const double shift = GENERATE(0.0, -3.7, 1000.0);
  MatrixXd columns = Random(5).normals(2400).reshaped(1200, 2).array() + 3;
  columns.col(1).head(700).setZero();
  const DriveMotion motion{
      .interval = 1, .filters = {.force_cutoff_hz = cutoff}, .position = columns};
  const detail::driving::RowFilter filter(motion, 500.3);
  const MatrixXd rows = filter.apply(
      2,
      [&](Index sample, std::span<double> values) {
        values[0] = columns(sample, 0);
        values[1] = columns(sample, 1);
      },
      shift);
  CHECK((rows - filter.pick(zero_phase({.cutoff_hz = cutoff}, columns, 1), shift))
            .cwiseAbs()
            .maxCoeff() < 1e-7);
}

TEST_CASE("motion one way gives no Coulomb friction unless the offset is known") {
  Problem problem{joint_model(), Joint{.cruise = 7}.log()};
  const Estimate fit = choose_friction(problem).fit.estimate;
  CHECK((fit.verdict == Verdict::approximate && fit.has_warning("one_direction")));
  CHECK((std::isinf(fit["coulomb"].sd) && std::isinf(fit["offset"].sd)));
  CHECK_THAT(fit["mass"].value, WithinRel(0.03, 0.01));
  problem.fix("offset", 0.1);
  check_joint(JointFit{}.estimate(problem));
}

TEST_CASE("an angle that wraps at any period gives the same motion") {
  const Experiment log = Joint{.cruise = 3}.log();
  const DriveMotion plain = drive_motion(log);
  CHECK(plain.warnings.empty());
  Random random(2);
  for (const double period : {turn, random.uniform(1, 3), random.uniform(8, 20)}) {
    Experiment wrapped = log;
    wrapped.inputs -= period * (log.inputs.array() / period).round().matrix();
    const DriveMotion mended = drive_motion(wrapped, plain.filters);
    CHECK(mended.warnings.at(0).code == "wrapped");
    CHECK((mended.velocity - plain.velocity).norm() < 1e-3 * plain.velocity.norm());
  }
}

TEST_CASE("a stale encoder and spikes and speeds are allowed for") {
  const Experiment log = Joint{}.log();
  Experiment faulty = log;
  SECTION("stale") {
    for (Index i = 0; i < log.samples(); ++i) {
      faulty.inputs(i) = log.inputs(i - i % 5);
    }
    const Estimate fit = fitted(faulty);
    check_joint(fit);
    CHECK(fit.has_warning("stale_position"));
  }
  SECTION("coarse but fresh") {
    faulty.inputs = 0.02 * (log.inputs.array() / 0.02).round();
    CHECK(drive_motion(faulty).warnings.empty());
    faulty.inputs = 0.002 * (log.inputs.array() / 0.002).round();
    faulty.inputs(1000) += 1e-6;  // One step of far less than a count.
    CHECK(drive_motion(faulty).warnings.empty());
  }
  SECTION("spikes") {
    for (Index i = 37; i < log.samples(); i += 61) {
      faulty.outputs(i) += 8;
    }
    const Estimate fit = fitted(faulty);
    check_joint(fit);
    CHECK(fit.has_warning("outliers"));
  }
  SECTION("speeds") {
    faulty.inputs = first_derivative(log.inputs, 0.005) + 0.02 * Random(3).normals(log.samples());
    check_joint(fitted(faulty, {.filters = {.speeds = true}}));
  }
}

TEST_CASE("a few filtered values are not good") {
  const Estimate fit = fitted(Joint{.duration = 3}.log(), {.filters = {.force_cutoff_hz = 6}});
  CHECK((fit.verdict != Verdict::good && fit.has_warning("few_values")));
  const Problem scant{joint_model({.filters = {.force_cutoff_hz = 4}}), Joint{.duration = 3}.log()};
  CHECK_THROWS_WITH(JointFit{}.estimate(with_friction(scant, FrictionLaw::lugre)),
                    Says("left to fit"));
  CHECK(choose_friction(scant).fit.estimate.has_warning("few_values"));
}

TEST_CASE("a long log gets its law from an excerpt and its values from all of it", "[slow]") {
  Experiment log = Joint{.duration = 750}.log();
  const VectorXd speed = first_derivative(log.inputs, 0.005);
  for (Index i = 0; i < log.samples(); ++i) {
    log.outputs(i) += 0.15 * std::tanh(speed[i] / 0.01) * std::exp(-4 * speed[i] * speed[i]);
  }
  const FrictionChoice choice = choose_friction(Problem{joint_model({.smoothing = 0.01}), log});
  CHECK(choice.model.options().friction == FrictionLaw::stribeck);
  CHECK(choice.fit.estimate.observations > 8600);  // The excerpt has no more rows.
  CHECK_THAT(choice.fit.estimate["stribeck_velocity"].value, WithinRel(0.5, 0.03));
  check_joint(choice.fit.estimate);
}

TEST_CASE("a mass that is split in two cannot be negative either") {
  const Experiment log = Joint{.inertia = [](double) { return -0.03; }}.log();
  const Mechanism split{.parameters = {{.name = "first"}, {.name = "second"}},
                        .regressor = [](const DriveState& at,
                                        MatrixXd& rows) { rows.setConstant(at.acceleration[0]); },
                        .conditions = {not_negative(0, "negative"), not_negative(1, "negative")}};
  const Estimate fit = JointFit{}.estimate(Problem{DriveModel{split}, log});
  CHECK((fit.verdict == Verdict::unreliable && fit.has_warning("unphysical")));
}

// Newton's and Euler's equations for each of the ten parameters of each link, in base axes.
void arm_regressor(const DriveState& at, MatrixXd& rows) {
  const std::array<Vector3d, 6> axes{Vector3d::UnitZ(), Vector3d::UnitY(), Vector3d::UnitY(),
                                     Vector3d::UnitX(), Vector3d::UnitY(), Vector3d::UnitX()};
  const std::array lengths{0.0, 0.1, 0.4, 0.2, 0.2, 0.1};
  const std::array<std::pair<int, int>, 6> entries{
      {{0, 0}, {0, 1}, {0, 2}, {1, 1}, {1, 2}, {2, 2}}};
  Eigen::Matrix3d pose = Eigen::Matrix3d::Identity();
  Vector3d origin = Vector3d::Zero();
  Vector3d spin = Vector3d::Zero();
  Vector3d spin_rate = Vector3d::Zero();
  Vector3d push(0, 0, 9.81);
  std::vector<std::pair<Vector3d, Vector3d>> joints;  // The axis and the place of each.
  for (Index link = 0; link < 6; ++link) {
    const Vector3d step = lengths.at(link) * pose.col(0);
    origin += step;
    push += spin_rate.cross(step) + spin.cross(spin.cross(step));
    const Vector3d axis = pose * axes.at(link);
    spin_rate += at.acceleration[link] * axis + at.velocity[link] * spin.cross(axis);
    spin += at.velocity[link] * axis;
    pose = pose * Eigen::AngleAxisd(at.position[link], axes.at(link)).toRotationMatrix();
    joints.emplace_back(axis, origin);
    const auto add = [&](Index k, const Vector3d& force, const Vector3d& moment) {
      for (Index joint = 0; const auto& [along, place] : joints) {
        rows(joint++, 10 * link + k) = along.dot(moment + (origin - place).cross(force));
      }
    };
    add(0, push, Vector3d::Zero());
    for (Index k = 0; k < 3; ++k) {
      const Vector3d arm = pose.col(k);
      add(1 + k, spin_rate.cross(arm) + spin.cross(spin.cross(arm)), arm.cross(push));
    }
    for (Index k = 4; const auto& [i, j] : entries) {
      const auto times = [&, i = i, j = j](const Vector3d& rate) -> Vector3d {
        return (pose.col(i) * pose.col(j).dot(rate) + pose.col(j) * pose.col(i).dot(rate)) /
               (i == j ? 2 : 1);
      };
      add(k++, Vector3d::Zero(), times(spin_rate) + spin.cross(times(spin)));
    }
  }
}

// Each link is a slender cloud of point masses. The third joint has a spring, and the fifth
// cogging.
Experiment arm_log(std::uint64_t seed, double stiffness = 0, double cogging = 0) {
  Random bodies(1);
  VectorXd truth = VectorXd::Zero(60);
  for (Index point = 0; point < 36; ++point) {
    const Index link = point / 6;
    const double mass = 1.5 / static_cast<double>(1 + link);
    const double x = bodies.uniform(0, 0.2);
    const double y = 0.02 * bodies.normal();
    const double z = 0.02 * bodies.normal();
    truth.segment(10 * link, 10) += mass * VectorXd{{1, x, y, z, y * y + z * z, -x * y, -x * z,
                                                     x * x + z * z, -y * z, x * x + y * y}};
  }
  Random random(seed);
  const Eigen::ArrayXXd rates = (1.0 + 2 * random.normals(18).array().abs().min(2)).reshaped(6, 3);
  const Eigen::ArrayXXd phases = 3 * random.normals(18).array().reshaped(6, 3);
  Experiment log{VectorXd::LinSpaced(2001, 0, 10), MatrixXd(2001, 6), MatrixXd(2001, 6)};
  for (Index i = 0; i < log.samples(); ++i) {
    const Eigen::ArrayXXd angles = rates * log.axis[i] + phases;
    const DriveState at{(angles.sin() / rates).rowwise().sum(), angles.cos().rowwise().sum(),
                        -(angles.sin() * rates).rowwise().sum()};
    MatrixXd rows = MatrixXd::Zero(6, 60);
    arm_regressor(at, rows);
    log.inputs.row(i) = at.position;
    log.outputs.row(i) = rows * truth + 2 * (at.velocity.array() / 0.02).tanh().matrix() +
                         at.velocity + 0.5 * random.normals(6);
    log.outputs(i, 2) += stiffness * at.position[2];
    log.outputs(i, 4) += cogging * std::sin(24 * at.position[4]);
  }
  return log;
}

Mechanism six_joints(bool real) {
  Mechanism arm{.drives = std::vector(6, DriveUnits{"rad", "N m"}), .regressor = arm_regressor};
  for (Index k = 0; k < 60; ++k) {
    arm.parameters.push_back({.name = "p" + std::to_string(k)});
    if (real && k % 10 == 0) {
      arm.conditions.push_back(real_body(k, "link " + std::to_string(k / 10 + 1) + " is no body"));
    }
  }
  return arm;
}

TEST_CASE("a six joint arm gets real bodies that predict as well as the free fit", "[slow]") {
  const DriveModel real(six_joints(true), {.smoothing = 0.02});
  const DriveModel free(six_joints(false), {.smoothing = 0.02});
  const Experiment log = arm_log(2);
  const Estimate bound = JointFit{}.estimate(Problem{real, log});
  const Estimate unbound = JointFit{}.estimate(Problem{free, log});
  CHECK(bound.verdict != Verdict::unreliable);
  int unreal = 0;
  for (const PhysicalCondition& condition : real.mechanism().conditions) {
    const auto least = [&](const Estimate& fit) {
      return detail::driving::SymmetricAxes(condition.matrix(fit.values().head(60)))
          .eigenvalues()[0];
    };
    CHECK(least(bound) > -1e-9);
    unreal += least(unbound) < 0 ? 1 : 0;
  }
  CHECK(unreal > 0);
  const Experiment other = arm_log(3);
  CHECK(force_error(real, bound, other).whole.rmse <
        1.05 * force_error(free, unbound, other).whole.rmse);
}

TEST_CASE("a spring and cogging on two joints of an arm are found", "[slow]") {
  const Estimate fit = JointFit{}.estimate(
      Problem{DriveModel(six_joints(true), {.smoothing = 0.02}), arm_log(2, 8, 0.5)});
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK_THAT(fit["spring_stiffness[3]"].value, WithinRel(8, 0.05));
  CHECK_THAT(fit["cogging_period[5]"].value, WithinRel(turn / 24, 0.01));
}

}  // namespace drive_rivals_test
