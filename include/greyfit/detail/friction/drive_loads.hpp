/// @file
/// Forces that a mechanism's regressor may lack, as further columns of it.
///
/// | Kind | Force | Amplitudes | Shapes |
/// |---|---|---|---|
/// | spring | k q | k | |
/// | weight | s sin p + c cos p, with p = 2 pi q / period | s, c | period, which is held |
/// | cogging | s sin p + c cos p, with p = 2 pi (q - origin) / period | s, c | period, origin |
/// | compliance | m d'', with d'' + 2 z w d' + w^2 d = -q'' | m | w / 2 pi, z |
///
/// A fit is linear in the amplitudes. It is made linear in the shapes too, about the values that a
/// search found: a shape's column is the force's slope by it, and its parameter is the change. The
/// fit then takes the search's last step, and the shapes' errors reach every error bar.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/units.hpp"
#include "greyfit/detail/friction/drive_findings.hpp"
#include "greyfit/friction/mechanism.hpp"

namespace greyfit::detail::driving {

inline constexpr double radians_in_turn = 2 * std::numbers::pi;

/// A whole turn in radians, degrees and turns.
inline constexpr std::array usual_turns{radians_in_turn, 360.0, 1.0};

/// A whole turn in the unit of a drive's position: 0 for a length, and NaN if that is not known.
[[nodiscard]] inline double turn_in(const DriveUnits& units) {
  if (units.assumed) {
    return missing;
  }
  if (const auto angle = find_unit(units.position, dimension::none); angle && angle->angle == 1) {
    return radians_in_turn / angle->factor;
  }
  return find_unit(units.position, dimension::length) ? 0 : missing;
}

struct Load {
  LoadKind kind = LoadKind::spring;
  Index drive = 0;
  std::array<double, 2> shapes{};
  std::array<bool, 2> free_shapes{};
  std::array<double, 2> amplitudes{};  ///< As the search found them.
  bool in_radians = false;             ///< A weight then needs no parameter for its period.

  [[nodiscard]] Index amplitude_count() const {
    return kind == LoadKind::weight || kind == LoadKind::cogging ? 2 : 1;
  }
  [[nodiscard]] bool is_searched() const { return kind >= LoadKind::cogging; }
  [[nodiscard]] Index shape_count() const {
    return is_searched() ? 2 : static_cast<Index>(kind == LoadKind::weight && !in_radians);
  }

  /// The load itself or, for a weight in an unknown unit, one for each usual turn that the travel
  /// would not leave all but straight.
  [[nodiscard]] std::vector<Load> guesses(double travel) const {
    constexpr double least_swing = 0.02;  // Of a turn; within it a weight is a spring to 0.1%.
    if (!std::isnan(shapes[0])) {
      return {*this};
    }
    std::vector<Load> all;
    for (const double turn : usual_turns) {
      if (travel > least_swing * turn) {
        all.emplace_back(*this).shapes[0] = turn;
      }
    }
    return all;
  }

  /// The amplitudes, and then the shapes.
  [[nodiscard]] std::vector<Parameter> parameters(const Mechanism& mechanism) const {
    const std::string& position = mechanism.drives[drive].position;
    const std::string& force = mechanism.drives[drive].force;
    std::vector<Parameter> list{{"spring_stiffness", force + "/" + position}};
    if (kind == LoadKind::weight) {
      list = {{"weight_sin", force}, {"weight_cos", force}, {"weight_period", position}};
      list.resize(amplitude_count() + shape_count());
    } else if (kind == LoadKind::cogging) {
      list = {{"cogging_sin", force},
              {"cogging_cos", force},
              {"cogging_period", position},
              {"cogging_origin", position}};
    } else if (kind == LoadKind::compliance) {
      list = {{"load_mass", mechanism.drives[drive].mass()},
              {"load_frequency_hz", "Hz"},
              {"load_damping_ratio"}};
    }
    for (Index k = 0; k < std::ssize(list); ++k) {
      list[k].name =
          mechanism.drives.size() == 1 ? list[k].name : indexed_name(list[k].name, drive);
      list[k].fixed = k >= amplitude_count() && !free_shapes[k - amplitude_count()];
    }
    return list;
  }
};

/// One pass of a load's columns, with unit amplitudes, along its drive's motion.
class LoadWalk {
 public:
  explicit LoadWalk(const Load& load) : kind_(load.kind), shapes_(load.shapes) {}

  [[nodiscard]] std::array<double, 2> at(double time, double position, double acceleration) {
    if (kind_ == LoadKind::spring) {
      return {position, 0};
    }
    if (kind_ == LoadKind::compliance) {
      return {swing(time, acceleration), 0};
    }
    const double phase = radians_in_turn * (position - shapes_[1]) / shapes_[0];
    return {std::sin(phase), std::cos(phase)};
  }

 private:
  /// d'' by the trapezoidal rule, with w warped so that the resonance stays in its place. The load
  /// begins with its static deflection.
  [[nodiscard]] double swing(double time, double acceleration) {
    constexpr double greatest_angle = 1.4;  // Of half a step; the tangent has its pole just beyond.
    const double half = (time - std::exchange(time_, time)) / 2;
    if (!(half > 0)) {
      stretch_ = -acceleration;
      return 0;
    }
    if (rate_ == 0) {
      rate_ = std::tan(std::min(2 * std::numbers::pi * shapes_[0] * half, greatest_angle)) / half;
    }
    const double damping = 2 * shapes_[1] * rate_;
    const double stiffness = rate_ * rate_;
    speed_ += half * swing_;
    stretch_ += stiffness * half * (2 * speed_ - half * swing_);
    swing_ = -(acceleration + damping * speed_ + stretch_) /
             (1 + damping * half + stiffness * half * half);
    speed_ += half * swing_;
    stretch_ += stiffness * half * half * swing_;
    return swing_;
  }

  LoadKind kind_;
  std::array<double, 2> shapes_;
  double time_ = missing;
  double rate_ = 0;     ///< w
  double stretch_ = 0;  ///< w^2 d
  double speed_ = 0;    ///< d'
  double swing_ = 0;    ///< d''
};

/// A load's entries of the regressor: its amplitudes', and its free shapes' by differences.
class LoadColumns {
 public:
  explicit LoadColumns(const Load& load) : load_(load), walks_{LoadWalk(load)} {
    constexpr double nudge = 1e-7;  // Of a period or a frequency, and for a damping ratio.
    steps_ = {nudge * load.shapes[0], nudge};
    for (Index k = 0; k < load.shape_count(); ++k) {
      Load moved = load;
      moved.shapes[k] += steps_[k];
      walks_.emplace_back(moved);
    }
  }

  /// Fills them from column `first` on, and returns the next column.
  Index fill(double time, const DriveState& at, Eigen::MatrixXd& rows, Index first) {
    const Index drive = load_.drive;
    const auto of = [&](LoadWalk& walk) {
      return walk.at(time, at.position[drive], at.acceleration[drive]);
    };
    const std::array<double, 2> terms = of(walks_[0]);
    for (Index k = 0; k < load_.amplitude_count(); ++k) {
      rows(drive, first++) = terms[k];
    }
    for (Index k = 0; k < load_.shape_count(); ++k, ++first) {
      if (load_.free_shapes[k]) {
        const std::array<double, 2> moved = of(walks_[k + 1]);
        rows(drive, first) = (load_.amplitudes[0] * (moved[0] - terms[0]) +
                              load_.amplitudes[1] * (moved[1] - terms[1])) /
                             steps_[k];
      }
    }
    return first;
  }

 private:
  Load load_;
  std::vector<LoadWalk> walks_;
  std::array<double, 2> steps_{};
};

/// A mechanism's regressor with the loads' columns after its `own`.
struct LoadedRegressor {
  using Function = decltype(Mechanism::regressor);

  Function inner;
  Index own = 0;
  std::vector<LoadColumns> loads{};
  double time = 0;
  Eigen::MatrixXd part{};

  /// A compliant load needs the time, which a DriveState does not have.
  static void tell_time(Function& regressor, double time) {
    for (auto* loaded = regressor.target<LoadedRegressor>(); loaded != nullptr;
         loaded = loaded->inner.target<LoadedRegressor>()) {
      loaded->time = time;
    }
  }

  GREYFIT_LAZY void operator()(const DriveState& at, Eigen::MatrixXd& rows) {
    part.setZero(rows.rows(), own);
    inner(at, part);
    rows.leftCols(own) = part;
    Index next = own;
    for (LoadColumns& load : loads) {
      next = load.fill(time, at, rows, next);
    }
  }
};

/// The mechanism with the loads' parameters after its own.
GREYFIT_LAZY [[nodiscard]] inline Mechanism loaded_mechanism(Mechanism mechanism,
                                                             const std::vector<Load>& loads) {
  const Index own = std::ssize(mechanism.parameters);
  std::vector<LoadColumns> columns;
  for (const Load& load : loads) {
    const std::vector<Parameter> added = load.parameters(mechanism);
    mechanism.parameters.insert(mechanism.parameters.end(), added.begin(), added.end());
    columns.emplace_back(load);
  }
  mechanism.regressor = LoadedRegressor{mechanism.regressor, own, std::move(columns)};
  for (PhysicalCondition& condition : mechanism.conditions) {
    condition.matrix = [inner = condition.matrix, own](const Eigen::VectorXd& values) {
      return inner(values.head(own));
    };
  }
  return mechanism;
}

/// The loads of these kinds that a mechanism may gain: those whose names it does not use already.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Load> possible_loads(
    const Mechanism& mechanism, const std::vector<LoadKind>& kinds) {
  const auto taken = [&](const Parameter& added) {
    return !find_all(mechanism.parameters, added.name).empty();
  };
  std::vector<Load> loads;
  for (Index drive = 0; drive < std::ssize(mechanism.drives); ++drive) {
    const double turn = turn_in(mechanism.drives[drive]);
    for (const LoadKind kind : kinds) {
      const Load load{.kind = kind,
                      .drive = drive,
                      .shapes = {kind == LoadKind::weight ? turn : 0, 0},
                      .in_radians = turn == radians_in_turn};
      if ((kind != LoadKind::weight || turn != 0) &&
          std::ranges::none_of(load.parameters(mechanism), taken)) {
        loads.push_back(load);
      }
    }
  }
  return loads;
}

/// The loads that an estimate has and a mechanism lacks, with their shapes held.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Load> loads_in(const Mechanism& mechanism,
                                                             const Estimate& estimate) {
  std::vector<Load> found;
  for (Load& load : possible_loads(mechanism, {LoadKind::spring, LoadKind::weight,
                                               LoadKind::cogging, LoadKind::compliance})) {
    const std::vector<Parameter> names = load.parameters(mechanism);
    if (!find_all(estimate.parameters, names.front().name).empty()) {
      for (Index k = 0; k < load.shape_count(); ++k) {
        load.shapes[k] = estimate[names[load.amplitude_count() + k].name].value;
      }
      found.push_back(load);
    }
  }
  return found;
}

/// Such as " on leg 2"; nothing if there is one drive.
[[nodiscard]] inline std::string on_drive(const Mechanism& mechanism, Index drive) {
  return mechanism.drives.size() == 1 ? "" : concat(" on ", mechanism.drive_noun, " ", drive + 1);
}

[[nodiscard]] inline std::string load_in_words(const Load& load, const Mechanism& mechanism) {
  constexpr std::array words{"a spring", "a weight on an arm", "cogging", "a compliant load"};
  const bool either = load.kind == LoadKind::spring && turn_in(mechanism.drives[load.drive]) != 0;
  return concat(words.at(static_cast<std::size_t>(load.kind)),
                either ? " or a weight over small angles" : "", on_drive(mechanism, load.drive));
}

/// Says what was fitted. The estimate's shapes are values by now, and not changes.
GREYFIT_LAZY inline void tell_of_load(const Load& load, const Mechanism& mechanism,
                                      const Estimate& estimate, Findings& findings) {
  const std::vector<Parameter> names = load.parameters(mechanism);
  const auto value = [&](Index k) { return estimate[names[k].name].value; };
  const auto shown = [&](double number, Index k) {
    return concat(rounded(number, 3), " ", names[k].unit);
  };
  const std::string what =
      "the logs show " + load_in_words(load, mechanism) + ", which was fitted: ";
  const std::string size = shown(std::hypot(value(0), value(load.amplitude_count() - 1)), 0);
  if (load.kind == LoadKind::spring) {
    findings.add(finding::spring, what + shown(value(0), 0) + ", with the offset at position 0");
  } else if (load.kind == LoadKind::weight) {
    findings.add(
        finding::weight,
        concat(what, "up to ", size, ", hanging straight down at ",
               rounded(std::atan2(-value(1), value(0)) * load.shapes[0] / radians_in_turn, 3),
               load.in_radians ? " rad" : ", where a turn is " + rounded(load.shapes[0], 4)));
  } else if (load.kind == LoadKind::cogging) {
    findings.add(finding::cogging, concat(what, size, ", repeating every ", shown(value(2), 2),
                                          "; a weight behind a gear looks the same"));
  } else {
    findings.add(finding::compliance,
                 concat(what, shown(value(0), 0),
                        " of the inertia hangs on an elastic coupling, and resonates at ",
                        shown(value(1), 1), " while the drive is held"));
  }
}

}  // namespace greyfit::detail::driving
