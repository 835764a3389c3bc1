/// @file
/// What a fit of resonance curves shows of the measurements: their noise, wild points and jumps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/resonance/curve_model.hpp"

namespace greyfit::detail::resonance {

/// The sd of the amplitude or the phase is `at_top` (amplitude / the highest)^`power`.
struct CurveNoise {
  double at_top = 0;
  double power = 0;
};

/// Sets all weights. `levels` are the points' amplitudes over the highest of all.
inline void weigh(Evidence& evidence, const std::array<CurveNoise, 2>& noise,
                  const std::vector<double>& levels) {
  constexpr double slack = 0.3;  // A frequency's error does so much of the amplitude's at the top.
  const double top = std::ranges::max(evidence.extents, {}, &CurveExtent::highest).highest;
  for (std::size_t k = 0; k < levels.size(); ++k) {
    CurvePoint& point = evidence.points[k];
    const CurveExtent& extent = evidence.extents[point.curve];
    const double share =
        noise[0].at_top * std::pow(extent.highest / top, noise[0].power) / extent.highest;
    point.weights = {1 / (noise[0].at_top * std::pow(levels[k], noise[0].power)),
                     std::isnan(point.phase) || noise[1].at_top == 0
                         ? 0
                         : 1 / (noise[1].at_top * std::pow(levels[k], noise[1].power)),
                     1 / (slack * share * extent.width)};
  }
}

[[nodiscard]] inline std::vector<double> levels_of(const Evidence& evidence,
                                                   const std::vector<Foot>& feet) {
  constexpr double faintest = 1e-3;  // No sensor follows a signal further down.
  const double top = std::ranges::max(evidence.extents, {}, &CurveExtent::highest).highest;
  std::vector<double> levels(feet.size());
  std::ranges::transform(feet, levels.begin(), [&](const Foot& foot) {
    return std::fmax(foot.place.amplitude / top, faintest);
  });
  return levels;
}

/// The likeliest of noise that is added to the signal, noise that is a share of it, and a mix.
/// @param kind 0 for the amplitude, and 1 for the phase.
GREYFIT_LAZY [[nodiscard]] inline CurveNoise noise_of(const Evidence& evidence,
                                                      const std::vector<Foot>& feet, Index kind,
                                                      double unknowns) {
  constexpr double finest = 1e-7;  // Of the highest amplitude, or of a radian.
  const std::vector<double> levels = levels_of(evidence, feet);
  const double top = std::ranges::max(evidence.extents, {}, &CurveExtent::highest).highest;
  CurveNoise best;
  double least = infinity;
  for (const double mix : {0.0, 0.5, 1.0}) {
    const double power = mix - static_cast<double>(kind);
    double squares = 0;
    double logs = 0;
    double count = 0;
    for (std::size_t k = 0; k < feet.size(); ++k) {
      if (const CurvePoint& point = evidence.points[k]; !point.wild && point.weights[kind] > 0) {
        const double miss = feet[k].across(point.miss(feet[k].place))[kind] / point.weights[kind];
        squares += std::pow(miss / std::pow(levels[k], power), 2);
        logs += 2 * power * std::log(levels[k]);
        ++count;
      }
    }
    const double sd = std::max(std::sqrt(squares / std::max(count - unknowns, count / 2)),
                               finest * (kind == 0 ? top : 1));
    if (const double score = 2 * count * std::log(sd) + logs; count > 0 && score < least) {
      least = score;
      best = {sd, power};
    }
  }
  return best;
}

/// Marks the few points that lie far from their curve, such as one that had not settled.
/// @returns Whether that changed anything.
GREYFIT_LAZY inline bool mark_wild_points(Evidence& evidence, const std::vector<Foot>& feet) {
  constexpr double far = 5.5 / 0.6745;  // In median misses: 5.5 sds.
  constexpr std::size_t one_in = 10;    // More are a fault of the model.
  std::vector<double> misses;
  std::vector<double> worst;
  for (std::size_t k = 0; k < feet.size(); ++k) {
    const CurvePoint& point = evidence.points[k];
    const Eigen::Vector2d miss = feet[k].across(point.miss(feet[k].place)).cwiseAbs();
    misses.insert(misses.end(), miss.data(), miss.data() + (point.weights[1] > 0 ? 2 : 1));
    worst.push_back(miss.maxCoeff());
  }
  // The weights are in sds already, so a median far below that is chance.
  const double limit = far * std::max(middle_value(as_vector(misses)), 0.4);
  const auto count = std::ranges::count_if(worst, [&](double miss) { return miss > limit; });
  bool changed = false;
  for (std::size_t k = 0; k < feet.size(); ++k) {
    const bool wild = worst[k] > limit && count * one_in <= feet.size();
    changed = std::exchange(evidence.points[k].wild, wild) != wild || changed;
  }
  return changed;
}

/// Without a phase, the points of a bent curve show its damping only near the tip. But if the next
/// point of a sweep fell to the other branch, the tip is known to lie between the two.
[[nodiscard]] inline std::vector<Jump> jumps_in(const Evidence& evidence,
                                                const DistanceModel& model,
                                                const Eigen::VectorXd& values, const Rig& rig) {
  constexpr double fall = 0.6;  // What is left of the amplitude, at most.
  std::vector<Jump> jumps;
  for (Index curve = 0; curve < std::ssize(evidence.extents); ++curve) {
    std::vector<CurvePoint> sweep;
    std::ranges::copy_if(evidence.points, std::back_inserter(sweep), [&](const CurvePoint& point) {
      return point.curve == curve && !point.wild;
    });
    std::ranges::sort(sweep, {}, &CurvePoint::row);
    const CurveExtent& extent = evidence.extents[curve];
    const double height = model.height(values, curve);
    const double way =
        stiffness_at(values, height) > values[place_of(TermKind::linear_stiffness)] ? 1 : -1;
    const auto last = std::ranges::max_element(sweep, {}, [&](const CurvePoint& point) {
      return point.amplitude > fall * extent.highest ? way * point.squared : -infinity;
    });
    if (last == sweep.begin() || last + 1 == sweep.end() || last->weights[1] > 0) {
      continue;
    }
    const CurvePoint& next = last[1];
    // A sweep the other way, listed backwards, falls too, but where there is only one branch.
    const bool two_branches = std::ranges::any_of(
        BentCurve(values, rig, 1, curve).arc(extent.band, height, extent.width, 200),
        [&](const Place& place) {
          return way * place.detuning < 0 && way * (last->squared - place.squared) > extent.width;
        });
    if (two_branches && next.amplitude < fall * last->amplitude &&
        way * (next.squared - last->squared) > 0) {
      const double stride =
          std::max(way * (next.squared - last->squared), way * (last->squared - last[-1].squared));
      jumps.push_back({curve, last->squared, last->squared + way * stride});
    }
  }
  return jumps;
}

}  // namespace greyfit::detail::resonance
