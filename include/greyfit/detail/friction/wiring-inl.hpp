/// @file
/// The bodies of friction/wiring.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/detail/friction/sliding_regression.hpp"
#include "greyfit/friction/wiring.hpp"

namespace greyfit {
namespace detail::driving {

/// A guess at where each drive's signals are in the logs.
struct Wiring {
  std::vector<Index> position;  ///< The column of each drive's position,
  std::vector<Index> force;     ///< and of its force.
  Eigen::VectorXd sign;         ///< Of each column of forces.
  double error = infinity;      ///< The mean over the drives of the share of variance unexplained.
};

class WiringSearch {
 public:
  GREYFIT_LAZY WiringSearch(const DriveModel& model, const std::vector<Experiment>& logs)
      : mechanism_(model.mechanism()), drives_(model.outputs()), spreads_(drives_) {
    Eigen::MatrixXd present;
    for (const Experiment& raw : logs) {
      FilteredLog log(model, raw);
      log.keep_sliding_only();
      const DriveMotion& motion = log.motion();
      motions_.push_back(
          {.interval = motion.interval * (log.filter().instant(1) - log.filter().instant(0)),
           .position = log.rows_of(motion.position),
           .velocity = log.rows_of(motion.velocity),
           .acceleration = log.rows_of(motion.acceleration)});
      const FilteredLog::Forces forces = log.forces(0);
      append_rows(velocity_, motions_.back().velocity);
      append_rows(sliding_, log.kept());
      append_rows(forces_, forces.values);
      append_rows(present, (forces.weights.array() > 0).cast<double>());
    }
    const Eigen::VectorXd complete = present.rowwise().minCoeff();
    sliding_.array().colwise() *= complete.array();
    for (Index drive = 0; drive < drives_; ++drive) {
      spreads_[drive] = spread_where(forces_.col(drive), complete);
    }
  }

  /// Makes the best exchange for as long as one helps.
  GREYFIT_LAZY [[nodiscard]] Wiring run() const {
    constexpr double helpful = 0.9;     // One of several faults explains only a part of the error.
    constexpr double convincing = 0.5;  // No exchange of sound columns comes near this.
    Wiring logged{std::vector<Index>(drives_), {}, Eigen::VectorXd::Ones(drives_)};
    std::iota(logged.position.begin(), logged.position.end(), 0);
    logged.force = logged.position;
    logged = judged(logged, rigid_rows(logged));
    Wiring best = logged;
    for (Index round = 1; round < 2 * drives_ - 1; ++round) {
      const Wiring next = best_neighbour(best);
      if (!(next.error < helpful * best.error)) {
        break;
      }
      best = next;
    }
    return best.error < convincing * logged.error ? best : logged;
  }

 private:
  /// The regressor of the filtered motion, which while drives slide is nearly the filtered
  /// regressor, at a small part of the cost. Empty if the mechanism cannot move so.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd rigid_rows(const Wiring& wiring) const {
    Eigen::MatrixXd rows(forces_.rows(), drives_ * std::ssize(mechanism_.parameters));
    Index next = 0;
    try {
      for (const DriveMotion& logged : motions_) {
        const DriveMotion motion{.interval = logged.interval,
                                 .position = logged.position(Eigen::all, wiring.position),
                                 .velocity = logged.velocity(Eigen::all, wiring.position),
                                 .acceleration = logged.acceleration(Eigen::all, wiring.position)};
        RigidWalk walk(mechanism_, motion, "");
        for (Index row = 0; row < motion.position.rows(); ++row) {
          rows.row(next++) = Eigen::RowVectorXd::Map(walk.at(row).data(), rows.cols());
        }
      }
    } catch (const InvalidArgument&) {
      return {};
    }
    return rows;
  }

  /// Whether friction pushes a drive along, by more than the fit's error. Unless the drive slides
  /// both ways, its friction cannot be told from a constant.
  GREYFIT_LAZY [[nodiscard]] static bool pushes(const Eigen::VectorXd& friction,
                                                const Eigen::VectorXd& residuals,
                                                const Eigen::VectorXd& weighted_velocity) {
    constexpr double least_share = 0.05;  // Of the rows, in each direction.
    const auto forward = static_cast<double>((weighted_velocity.array() > 0).count());
    const auto backward = static_cast<double>((weighted_velocity.array() < 0).count());
    const double count = forward + backward;
    const double resistance = (friction.array() * weighted_velocity.array().sign()).sum() / count;
    return std::min(forward, backward) > least_share * count &&
           -resistance > residuals.norm() / std::sqrt(count);
  }

  /// Whether the masses have the right sign. A spring's force, logged late, pushes as well.
  GREYFIT_LAZY [[nodiscard]] bool has_positive_masses(const Eigen::VectorXd& coefficients) const {
    const Eigen::VectorXd values = coefficients.head(std::ssize(mechanism_.parameters));
    return !mechanism_.conditions.empty() &&
           std::ranges::all_of(mechanism_.conditions, [&](const PhysicalCondition& condition) {
             return condition.matrix(values).trace() > 0;
           });
  }

  /// The wiring with its error, and with the signs that make friction resist.
  GREYFIT_LAZY [[nodiscard]] Wiring judged(Wiring wiring, const Eigen::MatrixXd& rigid) const {
    wiring.error = infinity;
    if (rigid.rows() == 0) {
      return wiring;
    }
    const Eigen::MatrixXd velocity = velocity_(Eigen::all, wiring.position);
    Eigen::MatrixXd weights = sliding_(Eigen::all, wiring.position);
    for (Index drive = 0; drive < drives_; ++drive) {
      const double spread = spreads_[wiring.force[drive]];
      weights.col(drive) *= spread > 0 ? 1 / spread : 0;
    }
    const SlidingRegression regression(rigid, SlidingRegression::smooth_friction(velocity), weights,
                                       std::vector(drives_, true));
    if (!regression.redundant()) {
      return wiring;
    }
    const auto solve = [&] {
      return regression.solve(
          Eigen::MatrixXd(forces_ * wiring.sign.asDiagonal())(Eigen::all, wiring.force));
    };
    const SlidingRegression::Solution first = solve();
    Eigen::VectorXd flips = Eigen::VectorXd::Ones(drives_);
    for (Index drive = 0; drive < drives_; ++drive) {
      if (pushes(regression.friction(first, drive).cwiseProduct(weights.col(drive)),
                 first.residuals.col(drive),
                 velocity.col(drive).cwiseProduct(weights.col(drive)))) {
        flips[wiring.force[drive]] = -1;
      }
    }
    if (flips.maxCoeff() > 0 || !has_positive_masses(first.coefficients)) {
      wiring.sign.array() *= flips.array();
    }
    wiring.error = solve().residuals.squaredNorm() / regression.freedom();
    return wiring;
  }

  GREYFIT_LAZY [[nodiscard]] Wiring best_neighbour(const Wiring& from) const {
    Wiring best;
    const auto consider = [&](const Wiring& guess, const Eigen::MatrixXd& rigid) {
      if (Wiring tried = judged(guess, rigid); tried.error < best.error) {
        best = std::move(tried);
      }
    };
    const Eigen::MatrixXd unmoved = rigid_rows(from);
    for (Index first = 0; first < drives_; ++first) {
      Wiring flipped = from;
      flipped.sign[first] *= -1;
      consider(flipped, unmoved);
      for (Index second = first + 1; second < drives_; ++second) {
        Wiring guess = from;
        std::swap(guess.force[first], guess.force[second]);
        consider(guess, unmoved);
        std::swap(guess.position[first], guess.position[second]);
        const Eigen::MatrixXd moved = rigid_rows(guess);
        consider(guess, moved);
        guess.force = from.force;
        consider(guess, moved);
      }
    }
    return best;
  }

  const Mechanism& mechanism_;
  Index drives_;
  std::vector<DriveMotion> motions_;  ///< Of each log, at its rows.
  Eigen::MatrixXd velocity_;
  Eigen::MatrixXd sliding_;
  Eigen::MatrixXd forces_;
  Eigen::VectorXd spreads_;
};

/// Such as "legs 1, 2 and 5".
[[nodiscard]] inline std::string drives_in_words(const Mechanism& mechanism,
                                                 const std::vector<Index>& drives) {
  std::string words = mechanism.drive_noun + (drives.size() > 1 ? "s " : " ");
  for (std::size_t k = 0; k < drives.size(); ++k) {
    words += concat(k == 0 ? "" : (k + 1 == drives.size() ? " and " : ", "), drives[k] + 1);
  }
  return words;
}

/// Adds a fault for each cycle of the columns. `what` is such as "forces".
inline void name_exchanges(std::vector<WiringFault>& faults, const Mechanism& mechanism,
                           std::vector<Index> column_of, WiringFault::Kind kind,
                           const std::string& what) {
  for (Index first = 0; first < std::ssize(column_of); ++first) {
    std::vector<Index> cycle;
    for (Index at = first; column_of[at] != at;) {
      cycle.push_back(at);
      at = std::exchange(column_of[at], at);
    }
    if (!cycle.empty()) {
      faults.push_back(
          {kind, cycle,
           concat("the ", what, " of ", drives_in_words(mechanism, cycle), " are swapped",
                  cycle.size() > 2 ? ", each logged in the place of the next" : "")});
    }
  }
}

}  // namespace detail::driving

GREYFIT_LAZY std::vector<WiringFault> check_wiring(const DriveModel& model,
                                                   const std::vector<Experiment>& logs) {
  namespace driving = detail::driving;
  using Kind = WiringFault::Kind;
  detail::require(!logs.empty(), "there is no log to check the wiring of");
  const Mechanism& mechanism = model.mechanism();
  const driving::Wiring found = driving::WiringSearch(model, logs).run();
  std::vector<WiringFault> faults;
  std::vector<Index> flipped;
  for (Index drive = 0; drive < model.outputs(); ++drive) {
    if (found.sign[drive] < 0) {
      flipped.push_back(drive);
    }
  }
  if (!flipped.empty()) {
    const std::string whose = std::ssize(flipped) == model.outputs()
                                  ? "all " + mechanism.drive_noun + "s"
                                  : driving::drives_in_words(mechanism, flipped);
    faults.push_back(
        {Kind::flipped_sign, flipped,
         "the sign of the force is flipped" + (model.outputs() > 1 ? " on " + whose : "")});
  }
  const std::string positions = mechanism.position_noun + "s";
  if (found.position == found.force) {
    driving::name_exchanges(faults, mechanism, found.force, Kind::swapped_drives,
                            positions + " and forces");
  } else {
    driving::name_exchanges(faults, mechanism, found.force, Kind::swapped_forces, "forces");
    driving::name_exchanges(faults, mechanism, found.position, Kind::swapped_positions, positions);
  }
  return faults;
}

}  // namespace greyfit
