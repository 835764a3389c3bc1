// Pinocchio on the open tree of a Stewart platform: a free platform, and six legs of two hinges
// and a slide. Only its own call is timed; the tree's joint motion is worked out beforehand, and
// the loops are closed afterwards. It prints seconds for all samples, then every leg force.
//
//     stewart_pinocchio regressor|dynamics FILE
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>
#include <pinocchio/algorithm/regressor.hpp>
#include <pinocchio/algorithm/rnea.hpp>
#include <string>
#include <vector>

#include "stewart_work.hpp"

namespace {

namespace pin = pinocchio;
using Eigen::Matrix3d;
using Eigen::Vector3d;
using Eigen::VectorXd;
using Joints = Eigen::Map<const Eigen::Matrix<double, 6, 3>>;

struct TreeState {
  VectorXd position = VectorXd::Zero(25);
  VectorXd velocity = VectorXd::Zero(24);
  VectorXd acceleration = VectorXd::Zero(24);
  Eigen::MatrixXd closure = Eigen::MatrixXd::Zero(24, 6);  // The tree's velocity for each twist.
};

pin::Model open_tree(const double* header) {
  const Joints base(header);
  const double* const body = header + 39;
  const double* const leg = header + 52;
  const auto slender = [](double mass, double centre, double inertia) {
    return pin::Inertia(mass, Vector3d(0, 0, centre),
                        Matrix3d(Vector3d(inertia, inertia, 0).asDiagonal()));
  };
  const pin::SE3 here = pin::SE3::Identity();
  pin::Model model;
  model.gravity.linear() = Vector3d(header + 36);
  const auto platform = model.addJoint(0, pin::JointModelFreeFlyer(), here, "platform");
  model.appendBodyToJoint(platform, pin::Inertia(body[0], Vector3d(body + 1), Matrix3d(body + 4)));
  for (int i = 0; i < 6; ++i) {
    const std::string name = std::to_string(i);
    const pin::SE3 foot(Matrix3d::Identity(), Vector3d(base.row(i)));
    const auto cross = model.addJoint(0, pin::JointModelRX(), foot, "cross" + name);
    const auto cylinder = model.addJoint(cross, pin::JointModelRY(), here, "cylinder" + name);
    const auto rod = model.addJoint(cylinder, pin::JointModelPZ(), here, "rod" + name);
    model.appendBodyToJoint(cylinder, slender(leg[0], leg[1], leg[2]));
    model.appendBodyToJoint(rod, slender(leg[3], -leg[4], leg[5]));
    model.armature[model.idx_vs[rod]] = leg[6];
  }
  return model;
}

// A leg's tip is at l s, with s = (sin b, -sin a cos b, cos a cos b).
TreeState tree_state(const double* header, const double* state) {
  const Matrix3d rotation(state + 3);
  const Vector3d speed(state + 12);
  const Vector3d spin(state + 15);
  const Vector3d push(state + 18);
  const Vector3d spin_rate(state + 21);
  TreeState tree;
  tree.position.head<3>() = Vector3d(state);
  tree.position.segment<4>(3) = Eigen::Quaterniond(rotation).coeffs();
  tree.closure.block<3, 3>(0, 0) = tree.closure.block<3, 3>(3, 3) = rotation.transpose();
  tree.acceleration.head<3>() = rotation.transpose() * (push - spin.cross(speed));
  tree.acceleration.segment<3>(3) = rotation.transpose() * spin_rate;
  for (int i = 0; i < 6; ++i) {
    const Vector3d arm = rotation * Vector3d(Joints(header + 18).row(i));
    const Vector3d tip = Vector3d(state) + arm - Vector3d(Joints(header).row(i));
    const double length = tip.norm();
    const Vector3d along = tip / length;
    const double first = std::atan2(-along.y(), along.z());
    const Vector3d first_axis = Vector3d::UnitX();
    const Vector3d second_axis(0, std::cos(first), std::sin(first));
    Matrix3d jacobian;
    jacobian.col(0) = first_axis.cross(tip);
    jacobian.col(1) = second_axis.cross(tip);
    jacobian.col(2) = along;
    const Matrix3d inverse = jacobian.inverse();
    const Vector3d rates = inverse * (speed + spin.cross(arm));
    const Vector3d turn = rates[0] * first_axis + rates[1] * second_axis;
    const Vector3d coasting = rates[0] * rates[1] * first_axis.cross(second_axis).cross(tip) +
                              turn.cross(turn.cross(tip)) + 2 * rates[2] * turn.cross(along);
    tree.position.segment<3>(7 + 3 * i) = Vector3d(first, std::asin(along.x()), length);
    tree.closure.block<3, 3>(6 + 3 * i, 0) = inverse;
    tree.closure.block<3, 3>(6 + 3 * i, 3) = -inverse * pin::skew(arm);
    tree.acceleration.segment<3>(6 + 3 * i) =
        inverse * (push + spin_rate.cross(arm) + spin.cross(spin.cross(arm)) - coasting);
  }
  tree.velocity = tree.closure * VectorXd::Map(state + 12, 6);
  return tree;
}

// By virtual work.
void print_leg_forces(const TreeState& tree, const VectorXd& torques) {
  Eigen::MatrixXd transposed(6, 6);
  for (int i = 0; i < 6; ++i) {
    transposed.col(i) = tree.closure.row(8 + 3 * i);
  }
  const VectorXd forces = transposed.inverse() * (tree.closure.transpose() * torques);
  for (const double force : forces) {
    std::printf("%.17g\n", force);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using stewart_work::header_size;
  using stewart_work::state_size;
  std::ifstream file(argc == 3 ? argv[2] : "");
  const std::vector<double> numbers{std::istream_iterator<double>(file), {}};
  if (numbers.size() != header_size + state_size * stewart_work::samples) {
    return 2;
  }
  const bool regressor = std::string(argv[1]) == "regressor";
  const pin::Model model = open_tree(numbers.data());
  pin::Data data(model);
  std::vector<TreeState> states;
  for (std::size_t at = header_size; at < numbers.size(); at += state_size) {
    states.push_back(tree_state(numbers.data(), &numbers[at]));
  }
  const auto call = [&](const TreeState& tree) {
    if (regressor) {
      pin::computeJointTorqueRegressor(model, data, tree.position, tree.velocity,
                                       tree.acceleration);
    } else {
      pin::rnea(model, data, tree.position, tree.velocity, tree.acceleration);
    }
  };

  constexpr int repeats = 40;
  double best = HUGE_VAL;
  for (int round = 0; round < 5; ++round) {
    const std::clock_t start = std::clock();
    for (int repeat = 0; repeat < repeats; ++repeat) {
      std::ranges::for_each(states, call);
    }
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / repeats);
  }
  std::printf("%.9g\n", best);

  VectorXd parameters(10 * (model.njoints - 1));
  for (int joint = 1; joint < model.njoints; ++joint) {
    parameters.segment<10>(10 * (joint - 1)) = model.inertias[joint].toDynamicParameters();
  }
  for (const TreeState& tree : states) {
    call(tree);
    print_leg_forces(tree, regressor ? VectorXd(data.jointTorqueRegressor * parameters +
                                                model.armature.cwiseProduct(tree.acceleration))
                                     : data.tau);
  }
}
