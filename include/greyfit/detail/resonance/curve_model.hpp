/// @file
/// Resonance curves as a Model, whose residuals are the distances of the points from them.
///
/// A point belongs to the branch that it lies nearest to. Its frequency counts as very nearly
/// exact, and not quite, so the cost stays smooth as a fold moves past it (orthogonal distance
/// regression).
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/resonance/bent_curve.hpp"

namespace greyfit::detail::resonance {

struct CurvePoint {
  Index curve = 0;
  Index row = 0;       ///< In the curve as it was given.
  double squared = 0;  ///< w^2
  double amplitude = 0;
  double phase = missing;
  Eigen::Vector3d weights{};  ///< One over the sd of amplitude, phase and w^2; 0 without a phase.
  bool wild = false;          ///< It is left out.

  [[nodiscard]] Eigen::Vector3d miss(const Place& place) const {
    return {weights[0] * (place.amplitude - amplitude),
            weights[1] > 0 ? weights[1] * std::remainder(place.phase - phase, turn) : 0,
            weights[2] * (place.squared - squared)};
  }
};

struct CurveExtent {
  Interval band{infinity, 0};  ///< Of w^2.
  double highest = 0;          ///< Amplitude.
  double width = 0;            ///< Of the resonance, in w^2.
};

/// A sweep left its resonant branch somewhere in a range of w^2, so the fold is there.
struct Jump {
  Index curve = 0;
  double from = 0;
  double to = 0;
};

/// All that is fitted.
struct Evidence {
  std::vector<CurvePoint> points;  ///< By curve, and then by frequency.
  std::vector<CurveExtent> extents;
  std::vector<Jump> jumps;

  /// What decays say: `decay_rows` times the coefficients is `decay_values`, to an sd of 1.
  Eigen::MatrixXd decay_rows;
  Eigen::VectorXd decay_values;
};

/// The place on its curve that a point is nearest to.
struct Foot {
  Place place;
  Eigen::Vector3d along{0, 0, 1};  ///< The curve's direction there, of length 1, in sds.

  /// The two parts of a miss that lie across the curve, by the reflection that turns the curve's
  /// direction into that of frequency. Away from a fold they are the misses of amplitude and phase.
  GREYFIT_LAZY [[nodiscard]] Eigen::Vector2d across(const Eigen::Vector3d& miss) const {
    const Eigen::Vector3d mirror = (along[2] < 0 ? -1.0 : 1.0) * along + Eigen::Vector3d(0, 0, 1);
    return (miss - mirror * (mirror.dot(miss) / mirror[2])).head<2>();
  }
};

/// The nearest of an arc's chords. Only a phase can show that a point is on an unstable branch.
GREYFIT_LAZY [[nodiscard]] inline Place nearest_on(const std::vector<Place>& arc,
                                                   const CurvePoint& point) {
  Place nearest;
  double least = infinity;
  for (const bool spanning : {true, false}) {
    for (std::size_t k = 1; k < arc.size(); ++k) {
      const auto [lower, upper] = std::minmax(arc[k - 1].squared, arc[k].squared);
      const double gap = point.weights[2] * std::max(lower - point.squared, point.squared - upper);
      if ((gap <= 0) != spanning || (gap > 0 && gap * gap > least) ||
          (arc[k].squared < arc[k - 1].squared && point.weights[1] == 0)) {
        continue;
      }
      const Eigen::Vector3d start = point.miss(arc[k - 1]);
      Eigen::Vector3d chord = point.miss(arc[k]) - start;
      chord[1] = point.weights[1] * (arc[k].phase - arc[k - 1].phase);
      const double share = std::clamp(-start.dot(chord) / chord.squaredNorm(), 0.0, 1.0);
      if (const double distance = (start + share * chord).squaredNorm(); distance < least) {
        least = distance;
        nearest = {std::lerp(arc[k - 1].detuning, arc[k].detuning, share), arc[k].height};
      }
    }
  }
  return nearest;
}

/// Slides along the curve from a place near the foot, by Newton's method with a secant's curvature.
GREYFIT_LAZY [[nodiscard]] inline Foot foot_from(const BentCurve& curve, const Place& near,
                                                 const CurvePoint& point, double width) {
  constexpr int most_steps = 20;
  constexpr double close = 1e-4;  // In sds; across() takes out the rest.
  Foot foot{curve.at(near.detuning, near.height)};
  double earlier_pull = missing;
  double change = 0;
  for (int step = 0; step < most_steps; ++step) {
    const Place here = foot.place;
    const Eigen::Vector3d miss = point.miss(here);
    const double shift = 1e-6 * (width + std::abs(here.detuning));
    const Eigen::Vector3d slope =
        (point.miss(curve.at(here.detuning + shift, here.height)) - miss) / shift;
    foot.along = slope.normalized();
    if (!(std::abs(foot.along.dot(miss)) > close)) {
      break;
    }
    const double pull = slope.dot(miss);
    const double curvature = (pull - std::exchange(earlier_pull, pull)) / change;
    change = -pull / (curvature > 0 ? curvature : slope.squaredNorm());
    Place next = curve.at(here.detuning + change, here.height);
    while (!(point.miss(next).norm() <= miss.norm())) {
      change /= 4;
      if (!(std::abs(change) * slope.norm() > close)) {
        return foot;
      }
      next = curve.at(here.detuning + change, here.height);
    }
    foot.place = next;
  }
  return foot;
}

/// Its one output has each point's amplitude, then each phase, then the jumps and the decays' rows.
class DistanceModel {
 public:
  /// Refers to the evidence.
  DistanceModel(const Evidence& evidence, const Rig& rig, double lag,
                std::vector<Parameter> parameters)
      : evidence_(&evidence), rig_(rig), lag_(lag), parameters_(std::move(parameters)) {}

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// The displacement of a curve's highest point, roughly.
  [[nodiscard]] double height(const Eigen::VectorXd& values, Index curve) const {
    return evidence_->extents[curve].highest /
           rig_.sensed(std::sqrt(values[place_of(TermKind::linear_stiffness)]));
  }

  /// Keeps each point on the branch that it is on at these values, so that the cost has no steps.
  GREYFIT_LAZY void pin(const Eigen::VectorXd& values) { pinned_ = feet(values); }

  /// One for each point, wild ones too.
  GREYFIT_LAZY [[nodiscard]] std::vector<Foot> feet(const Eigen::VectorXd& values) const {
    constexpr int chords = 100;  // Enough to tell the branches apart.
    std::vector<Foot> found;
    std::vector<Place> arc;
    for (Index drawn = -1; const CurvePoint& point : evidence_->points) {
      const BentCurve curve(values, rig_, lag_, point.curve);
      const CurveExtent& extent = evidence_->extents[point.curve];
      if (pinned_.empty() && std::exchange(drawn, point.curve) != point.curve) {
        arc = curve.arc(extent.band, height(values, point.curve), extent.width, chords);
      }
      const Place near = pinned_.empty() ? nearest_on(arc, point) : pinned_[found.size()].place;
      found.push_back(foot_from(curve, near, point, extent.width));
    }
    return found;
  }

  /// In sds. The feet may be those of values nearby, which changes nothing to first order.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residuals(const Eigen::VectorXd& values,
                                                       const std::vector<Foot>& feet) const {
    std::vector<double> rows;
    std::vector<double> phases;
    for (std::size_t k = 0; k < feet.size(); ++k) {
      if (const CurvePoint& point = evidence_->points[k]; !point.wild) {
        const Place place = BentCurve(values, rig_, lag_, point.curve)
                                .at(feet[k].place.detuning, feet[k].place.height);
        const Eigen::Vector2d miss = feet[k].across(point.miss(place));
        rows.push_back(miss[0]);
        phases.insert(phases.end(), point.weights[1] > 0 ? 1 : 0, miss[1]);
      }
    }
    rows.insert(rows.end(), phases.begin(), phases.end());
    for (const Jump& jump : evidence_->jumps) {
      rows.push_back(miss_of(jump, values));
    }
    for (Index k = 0; k < evidence_->decay_values.size(); ++k) {
      rows.push_back(evidence_->decay_rows.row(k).dot(values.head(offset_at)) -
                     evidence_->decay_values[k]);
    }
    return as_vector(rows);
  }

  /// What residuals() are added to: the measurements in sds, each kind about its mean.
  GREYFIT_LAZY [[nodiscard]] Experiment experiment() const {
    std::vector<double> rows;
    for (const Index kind : {0, 1}) {
      const auto first = std::ssize(rows);
      std::vector<double> weights;
      for (const CurvePoint& point : evidence_->points) {
        if (!point.wild && point.weights[kind] > 0) {
          weights.push_back(point.weights[kind]);
          rows.push_back(weights.back() * (kind == 0 ? point.amplitude : point.phase));
        }
      }
      const auto level = as_vector(weights);
      auto own = Eigen::VectorXd::Map(rows.data() + first, level.size());
      own -= level * (level.dot(own) / level.squaredNorm());
    }
    rows.resize(rows.size() + evidence_->jumps.size() + evidence_->decay_values.size());
    const Index count = std::ssize(rows);
    return {.axis = Eigen::VectorXd::LinSpaced(count, 1, static_cast<double>(count)),
            .outputs = as_vector(rows),
            .name = "the resonance curve"};
  }

  GREYFIT_LAZY void predict(std::span<const double> values, const Experiment& run,
                            Eigen::MatrixXd& predicted) const {
    predicted = run.outputs + residuals(as_vector(values), feet(as_vector(values)));
  }

  GREYFIT_LAZY void jacobian(std::span<const double> given, const Experiment& run,
                             JacobianRows& rows) const {
    const Eigen::VectorXd values = as_vector(given);
    const std::vector<Foot> found = feet(values);
    const Eigen::VectorXd centre = residuals(values, found);
    Eigen::MatrixXd slopes(std::ssize(rows.wanted()), centre.size());
    for (Index k = 0; k < slopes.rows(); ++k) {
      Eigen::VectorXd moved = values;
      const Index position = rows.wanted()[k];
      moved[position] += 1e-6 * scale(values, position);
      slopes.row(k) = (residuals(moved, found) - centre) / (moved[position] - values[position]);
    }
    for (Index row = 0; row < centre.size(); ++row) {
      rows.add(row, 0, run.outputs(row) + centre[row], as_span(slopes.col(row)));
    }
  }

  /// A change of one value that changes the curves by about their own size.
  [[nodiscard]] double scale(const Eigen::VectorXd& values, Index position) const {
    const double rate = std::sqrt(values[place_of(TermKind::linear_stiffness)]);
    if (position >= offset_at) {
      return position >= gains_at ? values[position] : (position == delay_at ? 1 / rate : 1);
    }
    const TermEntry& term = term_table[position];
    return evidence_->extents[0].width * std::pow(height(values, 0), term.length_power) /
           std::pow(rate, 2 + term.time_power);
  }

 private:
  /// At the tip of a bent curve the damping takes the whole force, and the fold is just beyond.
  [[nodiscard]] double miss_of(const Jump& jump, const Eigen::VectorXd& values) const {
    constexpr double early = 0.04;  // Of the height: a sweep in steps falls off before the fold.
    const double linear = values[place_of(TermKind::linear_stiffness)];
    const double fold = (jump.from + jump.to) / 2;
    const double width = evidence_->extents[jump.curve].width;
    const double bend = fold - linear - width * width / (4 * (fold - linear));
    double tip = height(values, jump.curve);
    for (int round = 0; round < 4; ++round) {
      tip *= std::sqrt(bend / (stiffness_at(values, tip) - linear));
    }
    const double share = damping_force(values, tip, std::sqrt(fold)) /
                         BentCurve(values, rig_, lag_, jump.curve).force(std::sqrt(fold));
    const double sd = std::hypot(early, (jump.to - jump.from) / (2 * std::sqrt(12.0) * bend));
    return std::isfinite(share) ? (share - 1) / sd : 0;
  }

  const Evidence* evidence_;
  Rig rig_;
  double lag_;
  std::vector<Parameter> parameters_;
  std::vector<Foot> pinned_;
};

}  // namespace greyfit::detail::resonance
