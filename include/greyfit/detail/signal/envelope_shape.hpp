/// @file
/// Where the envelope of an oscillation is that of a free decay.
///
/// Every law of damping makes an envelope fall ever more slowly, or with dry friction in a straight
/// line. So a free decay is a stretch that falls and is convex. A rise is a new excitation, and a
/// concave corner is a drive that is switched off or a hand that stops the motion.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "greyfit/detail/signal/demodulation.hpp"

namespace greyfit::detail {

/// A decay, in windows of the envelope.
struct EnvelopeStretch {
  Index first = 0;
  Index last = 0;
  bool after_drive = false;  ///< It begins at a corner, and not at a peak.
  bool interrupted = false;  ///< It ends at a corner or a rise, and not with the record.
  double energy = 0;         ///< The sum of its squared amplitudes.
};

class EnvelopeShape {
 public:
  /// `envelope` has at least one amplitude.
  GREYFIT_LAZY explicit EnvelopeShape(const Demodulation& envelope)
      : level_(as_vector(envelope.amplitude)) {
    bridge_gaps();
    smooth(envelope.amplitude_sd);
    measure_roughness();
  }

  [[nodiscard]] const Eigen::VectorXd& level() const { return level_; }

  /// The windows on each side that were averaged into a level.
  [[nodiscard]] Index smoothing() const { return smoothing_; }

  /// The decays, in order. One that never falls is returned too: a fit must judge it.
  GREYFIT_LAZY [[nodiscard]] std::vector<EnvelopeStretch> decays() const {
    constexpr double weakest_decay = 0.1;  // Of the largest amplitude; below it, a bump.
    std::vector<EnvelopeStretch> found;
    for (const Hump& hump : humps()) {
      const double top = level_[hump.peak];
      if (top < level_.maxCoeff() &&
          top < std::max(weakest_decay * level_.maxCoeff(), 2 * tolerance(0))) {
        continue;
      }
      EnvelopeStretch stretch{
          .first = hump.valley, .last = hump.end, .interrupted = hump.end < level_.size() - 1};
      while (level_[stretch.first] < top - std::min(tolerance(top) / 2, 0.2 * top)) {
        ++stretch.first;
      }
      while (!hump.beats && cut_at_corner(stretch)) {
      }
      cut_silence(stretch);
      stretch.energy =
          level_.segment(stretch.first, stretch.last - stretch.first + 1).squaredNorm();
      found.push_back(stretch);
    }
    return found;
  }

 private:
  /// The envelope from one valley, over a peak, to the next.
  struct Hump {
    Index valley = 0;
    Index peak = 0;
    Index end = 0;
    bool beats = false;  ///< It has slow rises within it, as two close modes make.
  };

  /// The most that noise and ripple move a level. Hundreds of windows reach 3 sds each way.
  [[nodiscard]] double tolerance(double level) const {
    return 6 * std::max(sd_, roughness_ * level);
  }

  /// The windows that a sudden change is spread over, on each side of it.
  [[nodiscard]] Index blur() const { return Demodulation::hops_a_side + smoothing_; }

  GREYFIT_LAZY void bridge_gaps() {
    double known = *std::ranges::find_if(level_, [](double one) { return !std::isnan(one); });
    for (double& one : level_) {
      known = one = std::isnan(one) ? known : one;
    }
  }

  /// Averages until the noise is small beside the peak, but never over much of the decay.
  GREYFIT_LAZY void smooth(double sd) {
    constexpr double wanted_noise = 0.01;
    const double top = level_.maxCoeff();
    const auto high = static_cast<double>((level_.array() > top / 2).count());
    // Windows overlap, so it takes three to count as one more.
    const double wanted = 3 * std::pow(sd / (wanted_noise * top), 2) - 2;
    smoothing_ = static_cast<Index>(std::fmax(0, std::fmin(wanted, high / 8) / 2));
    sd_ = sd * std::sqrt(3 / static_cast<double>(2 * smoothing_ + 3));
    std::vector<double> sums{0};
    for (const double one : level_) {
      sums.push_back(sums.back() + one);
    }
    for (Index k = 0; k < level_.size(); ++k) {
      const Index first = std::max<Index>(0, k - smoothing_);
      const Index end = std::min(level_.size(), k + smoothing_ + 1);
      level_[k] = (sums[end] - sums[first]) / static_cast<double>(end - first);
    }
  }

  /// The ripple that other tones leave, from second differences of the logarithm.
  GREYFIT_LAZY void measure_roughness() {
    const double top = level_.maxCoeff();
    std::vector<double> bends;
    for (Index k = blur(); k + blur() < level_.size(); ++k) {
      const double sides = std::sqrt(level_[k - blur()] * level_[k + blur()]);
      if (std::min(level_[k - blur()], level_[k + blur()]) > top / 4) {
        bends.push_back(std::abs(std::log(level_[k] / sides)));
      }
    }
    constexpr Index fewest_bends = 12;  // Of fewer, a single corner makes up the median.
    roughness_ =
        std::max(1e-3, std::ssize(bends) < fewest_bends ? 0 : middle_value(as_vector(bends)));
  }

  /// Whether a rise is an excitation: sudden, or from near rest.
  [[nodiscard]] bool excites(const Hump& hump) const {
    const double rise = level_[hump.peak] - level_[hump.valley];
    double steepest = 0;
    for (Index k = hump.valley; k < hump.peak; ++k) {
      steepest = std::max(steepest, level_[std::min(hump.peak, k + 2 * blur())] - level_[k]);
    }
    return steepest > 0.9 * rise || level_[hump.valley] < 0.2 * level_[hump.peak] + 2 * sd_;
  }

  [[nodiscard]] std::vector<Hump> humps() const {
    constexpr double least_rise = 0.1;  // Of the new level.
    std::vector<Hump> all{{}};
    for (Index k = 1; k < level_.size(); ++k) {
      Hump& hump = all.back();
      const double margin = std::max(tolerance(level_[k]), least_rise * level_[k]);
      const bool has_fallen =
          level_[hump.peak] - level_[hump.end] > tolerance(level_[hump.end]) / 2;
      if (has_fallen && level_[k] - level_[hump.end] > margin) {
        all.push_back({hump.end, k, k});
      } else if (!has_fallen && level_[k] > level_[hump.peak]) {
        hump.peak = hump.end = k;
      } else if (level_[k] < level_[hump.end]) {
        hump.end = k;
      }
    }
    all.back().end = level_.size() - 1;
    std::vector<Hump> merged;
    for (const Hump& hump : all) {
      if (merged.empty() || excites(hump)) {
        merged.push_back(hump);
      } else {
        Hump& earlier = merged.back();
        earlier = {earlier.valley,
                   level_[hump.peak] > level_[earlier.peak] ? hump.peak : earlier.peak, hump.end,
                   true};
      }
    }
    return merged;
  }

  /// The window that stands farthest above the stretch's convex hull, if by more than noise.
  [[nodiscard]] std::optional<Index> corner_of(const EnvelopeStretch& stretch) const {
    const auto above = [&](Index left, Index k, Index right) {
      const double share = static_cast<double>(k - left) / static_cast<double>(right - left);
      return level_[k] - std::lerp(level_[left], level_[right], share);
    };
    std::vector<Index> hull;
    for (Index k = stretch.first; k <= stretch.last; ++k) {
      while (hull.size() > 1 && above(hull[hull.size() - 2], hull.back(), k) >= 0) {
        hull.pop_back();
      }
      hull.push_back(k);
    }
    std::optional<Index> corner;
    double highest = 0;
    for (std::size_t side = 1; side < hull.size(); ++side) {
      for (Index k = hull[side - 1] + 1; k < hull[side]; ++k) {
        const double height = above(hull[side - 1], k, hull[side]);
        if (height > std::max(highest, tolerance(level_[k]))) {
          highest = height;
          corner = k;
        }
      }
    }
    return corner;
  }

  /// The fall for each window, by least squares.
  GREYFIT_LAZY [[nodiscard]] double fall(Index first, Index last) const {
    const Index count = last - first + 1;
    const double half = static_cast<double>(count - 1) / 2;
    const Eigen::VectorXd place = Eigen::VectorXd::LinSpaced(count, -half, half);
    return count > 1 ? -place.dot(level_.segment(first, count)) / place.squaredNorm() : 0;
  }

  /// Cuts off a drive before a corner, or a stop after one. Returns whether there was one.
  GREYFIT_LAZY bool cut_at_corner(EnvelopeStretch& stretch) const {
    const std::optional<Index> found = corner_of(stretch);
    if (!found) {
      return false;
    }
    const Index corner = *found;
    Index fallen = corner + 1;
    while (fallen < stretch.last && level_[fallen] > 0.7 * level_[corner]) {
      ++fallen;
    }
    const Index halfway = (stretch.first + corner) / 2;
    const double before = fall(halfway, std::max(halfway, corner - blur() / 2));
    constexpr double sharpest_bend = 2.5;  // A decay that steepens less only wobbles.
    if (fall(corner, fallen) < sharpest_bend * before) {
      return false;
    }
    constexpr double steady_drive = 0.02;  // The share by which its amplitude may sink.
    const double sunk = before * static_cast<double>(corner - halfway);
    const bool sudden = fallen - corner <= 2 * blur();  // A hand stops a motion in a few cycles.
    const bool faded = level_[corner] < level_[stretch.first] / 2;  // As no drive does.
    if ((sudden || faded) && corner - stretch.first > 2 * blur() &&
        sunk > std::max(steady_drive * level_[corner], tolerance(level_[corner]) / 2)) {
      stretch.last = corner;
      stretch.interrupted = true;
    } else {
      stretch.first = corner;
      stretch.after_drive = true;
    }
    return true;
  }

  /// Ends a decay once it has been below the noise for half as long as it was above.
  void cut_silence(EnvelopeStretch& stretch) const {
    constexpr double negligible = 0.01;  // Of the first amplitude, for a record with no noise.
    const double quiet = std::max(2 * sd_ * std::sqrt(static_cast<double>(2 * smoothing_ + 3) / 3),
                                  negligible * level_[stretch.first]);
    Index silent = stretch.first;
    while (silent < stretch.last && level_[silent] > quiet) {
      ++silent;
    }
    if (const Index end = silent + (silent - stretch.first) / 2 + 2 * blur();
        end + blur() < stretch.last) {
      stretch.last = end;
      stretch.interrupted = true;
    }
  }

  Eigen::VectorXd level_;
  Index smoothing_ = 0;
  double sd_ = 0;
  double roughness_ = 0;  ///< A share of the level.
};

}  // namespace greyfit::detail
