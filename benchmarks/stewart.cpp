// The Stewart platform's regressor and inverse dynamics, against Pinocchio on the open tree.
// Our time includes closing the loops; Pinocchio's does not.
#include <benchmark/benchmark.h>

#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "greyfit/stewart/regressor.hpp"
#include "greyfit/stewart/trajectory.hpp"
#include "peers/stewart_work.hpp"
#include "support/comparison.hpp"

#ifndef GREYFIT_PINOCCHIO_PEER
#define GREYFIT_PINOCCHIO_PEER ""
#endif

namespace {

using greyfit::Legs;
using greyfit::PlatformState;

struct StewartWork {
  greyfit::StewartRig rig = greyfit::symmetric_rig();
  greyfit::StewartBodies bodies;
  greyfit::StewartInertia<> inertia = greyfit::base_inertia(rig, bodies);
  std::vector<PlatformState<>> states;

  StewartWork() {
    const greyfit::FourierTrajectory run = greyfit::published_trajectory(1, rig.home);
    for (int i = 0; i < stewart_work::samples; ++i) {
      states.push_back(run.state(run.period * i / stewart_work::samples));
    }
  }

  void save(const std::string& path) const {
    std::ofstream file(path);
    file.precision(17);
    const auto write = [&](const auto&... matrices) {
      for (const std::span<const double> part :
           {std::span<const double>(matrices.data(), matrices.size())...}) {
        for (const double value : part) {
          file << value << '\n';
        }
      }
    };
    const auto& [m1, c1, inertia1, m2, c2, inertia2, rotor] = bodies.legs[0];
    write(rig.base_joints, rig.platform_joints, rig.gravity, std::array{bodies.mass}, bodies.centre,
          bodies.inertia, std::array{m1, c1, inertia1, m2, c2, inertia2, rotor});
    for (const PlatformState<>& state : states) {
      write(state.pose.position, state.pose.rotation, state.twist, state.acceleration);
    }
  }

  // The peer's seconds, once its forces are found to equal ours.
  double run_peer(const std::string& task,
                  const std::function<greyfit::Vector6<>(const PlatformState<>&)>& forces) const {
    if (std::string(GREYFIT_PINOCCHIO_PEER).empty()) {
      throw bench::Skipped("Pinocchio 3 or later is not installed");
    }
    const std::string path = bench::scratch_path("stewart_states.txt").string();
    save(path);
    const std::vector<double> printed = bench::run_peer({GREYFIT_PINOCCHIO_PEER, task, path});
    for (std::size_t i = 0; i < states.size(); ++i) {
      const greyfit::Vector6<> ours = forces(states[i]);
      for (int leg = 0; leg < 6; ++leg) {
        bench::require_equal("a leg's force", ours[leg], printed.at(1 + 6 * i + leg), 1e-9);
      }
    }
    return printed.at(0);
  }
};

const bench::Registration regressor_row{
    "stewart_regressor_vs_pinocchio", "Stewart regressor, 34 columns", "Pinocchio, open tree", [] {
      const StewartWork work;
      const Eigen::VectorXd values =
          greyfit::detail::values_of(greyfit::stewart_parameters(Legs::distinct, work.inertia));
      const double seconds = work.run_peer("regressor", [&](const PlatformState<>& state) {
        return greyfit::Vector6<>(
            greyfit::stewart_regressor<Legs::distinct>(work.rig, state).lazyProduct(values));
      });
      const auto ours = [work] {
        for (const PlatformState<>& state : work.states) {
          auto regressor = greyfit::stewart_regressor<Legs::distinct>(work.rig, state);
          benchmark::DoNotOptimize(regressor);
        }
      };
      return bench::Comparison{.ours = ours, .peer_seconds = seconds};
    }};

const bench::Registration dynamics_row{
    "stewart_dynamics_vs_pinocchio", "Stewart inverse dynamics", "Pinocchio, open tree", [] {
      const StewartWork work;
      const double seconds = work.run_peer("dynamics", [&](const PlatformState<>& state) {
        return greyfit::inverse_dynamics(work.rig, work.inertia, state);
      });
      const auto ours = [work] {
        for (const PlatformState<>& state : work.states) {
          auto forces = greyfit::inverse_dynamics(work.rig, work.inertia, state);
          benchmark::DoNotOptimize(forces);
        }
      };
      return bench::Comparison{.ours = ours, .peer_seconds = seconds};
    }};

}  // namespace
