/// @file
/// Random candidates, where the values given, the record's scales and the units say to look.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "greyfit/core/units.hpp"
#include "greyfit/detail/search/follower.hpp"

namespace greyfit::detail::search {

class Draws {
 public:
  /// The problem and the follower must outlive this.
  GREYFIT_LAZY Draws(const Objective& problem, const Follower& follower, std::uint64_t seed)
      : problem_(problem),
        follower_(follower),
        random_(seed),
        time_(static_cast<double>(follower.memory) *
              (follower.record().axis.maxCoeff() - follower.record().axis[0]) /
              static_cast<double>(follower.record().samples())) {
    for (const Parameter& parameter : problem.parameters()) {
      units_.push_back(find_unit(parameter.unit));
    }
  }

  /// One of the numbers below `count`.
  [[nodiscard]] Index any_of(Index count) {
    return static_cast<Index>(random_() % static_cast<std::uint64_t>(count));
  }

  /// A candidate in each lane: around the values given, or else at natural sizes.
  GREYFIT_LAZY [[nodiscard]] Points fresh(bool near_given) {
    Points candidates(Field::lanes, follower_.unknowns.size());
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      choose_base_sizes(lane);
      for (Index k = 0; k < candidates.cols(); ++k) {
        candidates(lane, k) = value(k, near_given);
      }
    }
    return candidates;
  }

  /// The same around another candidate, with some values drawn afresh.
  GREYFIT_LAZY [[nodiscard]] Points varied(const Eigen::VectorXd& parent) {
    Points candidates(Field::lanes, parent.size());
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      choose_base_sizes(lane);
      for (Index k = 0; k < candidates.cols(); ++k) {
        const double draw = random_.uniform();
        candidates(lane, k) = draw < 0.3 ? value(k, draw < 0.1) : parent[k] * decades(0.5);
      }
    }
    return candidates;
  }

 private:
  using Powers = Eigen::Matrix<double, 6, 1>;

  /// A factor whose logarithm is normal, with an sd of so many decades.
  GREYFIT_LAZY [[nodiscard]] double decades(double sd) {
    return std::pow(10.0, sd * random_.normal());
  }

  [[nodiscard]] static Powers powers_of(const Unit& unit) {
    return Powers(unit.dimensions.powers.data());
  }

  /// Dimensional analysis, for every other lane: a size for each of kg, m, s and the rest, of which
  /// every unit is a product. The time is the record's, and a measured state has the size of its
  /// readings. What that leaves open puts one unknown near 1 in its own unit, or many decades off.
  GREYFIT_LAZY void choose_base_sizes(Index lane) {
    base_sizes_.reset();
    if (lane % 2 == 0 ||
        std::ranges::none_of(follower_.unknowns, [&](Index i) { return units_[i].has_value(); })) {
      return;
    }
    const Powers of_time(dimension::time.powers.data());
    Powers logs = std::log(time_) * of_time;
    const auto fix = [&](Index position, double size) {
      if (const std::optional<Unit>& unit = units_[position]; unit && size > 0) {
        const Powers open = powers_of(*unit) - powers_of(*unit).dot(of_time) * of_time;
        logs += (std::log(size * unit->factor) - powers_of(*unit).dot(logs)) * open /
                std::max(open.squaredNorm(), epsilon);
      }
    };
    const Index chosen = follower_.unknowns[any_of(std::ssize(follower_.unknowns))];
    const double size = decades(any_of(2) == 0 ? 2 : 8);
    constexpr int sweeps = 8;  // Each condition disturbs the others less than the last time.
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      fix(chosen, size);
      for (const auto& [position, reading] : follower_.measured_sizes) {
        fix(position, reading);
      }
    }
    base_sizes_ = logs;
  }

  /// Without units: a product of small powers of the record's own time, output and input, which is
  /// what a coefficient in any consistent units is near.
  GREYFIT_LAZY [[nodiscard]] double natural_size(Index position) {
    if (const std::optional<Unit>& unit = units_[position]; unit && base_sizes_) {
      return std::exp(powers_of(*unit).dot(*base_sizes_)) / unit->factor;
    }
    const auto size_in = [&](const Eigen::MatrixXd& columns) {
      const double size =
          columns.size() == 0
              ? 0
              : columns.col(any_of(columns.cols())).cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
      return size > 0 ? size : 1;
    };
    constexpr std::array of_time{0, 0, -1, -1, -1, -2, -2, 1};
    constexpr std::array of_output{0, 0, 0, 0, -1, -1, 1, -2};
    return std::pow(time_, of_time[any_of(of_time.size())]) *
           std::pow(size_in(follower_.record().outputs), of_output[any_of(of_output.size())]) *
           std::pow(size_in(follower_.record().inputs), any_of(4) == 0 ? 1 : 0);
  }

  GREYFIT_LAZY [[nodiscard]] double value(Index k, bool near_given) {
    constexpr double negative = 0.1;  // Equations are mostly written for positive values.
    constexpr double wide = 100;      // Bounds that are so far apart are meant in decades.
    const Parameter& parameter = problem_.parameters()[follower_.unknowns[k]];
    const double lower = parameter.lower;
    const double upper = parameter.upper;
    const bool state = parameter.per_experiment;
    if (std::isfinite(upper - lower) && random_.uniform() < 0.5) {
      return lower > 0 && upper > wide * lower ? lower * std::pow(upper / lower, random_.uniform())
                                               : random_.uniform(lower, upper);
    }
    if (state && random_.uniform() < 0.5) {
      return random_.uniform() < 0.5 ? parameter.value : 0;
    }
    const double size = near_given && parameter.value != 0
                            ? parameter.value * decades(1.5)
                            : natural_size(follower_.unknowns[k]) * decades(0.7);
    return lower < 0 && (upper <= 0 || random_.uniform() < (state ? 0.3 : negative)) && size > 0
               ? -size
               : size;
  }

  const Objective& problem_;
  const Follower& follower_;
  Random random_;
  double time_;                             ///< s over which an output forgets half of itself.
  std::vector<std::optional<Unit>> units_;  ///< Of the problem's parameters.
  std::optional<Powers> base_sizes_;        ///< Their logarithms in SI, for this candidate.
};

}  // namespace greyfit::detail::search
