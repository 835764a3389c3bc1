/// @file
/// Whether a force channel can be what moved the structure, as far as that shows without a model.
/// The transient of a record has the structure's poles too, so a fit finds some with any force.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include "greyfit/detail/modal/record_curves.hpp"
#include "greyfit/detail/signal/trend.hpp"

namespace greyfit::detail {

/// Whether some stretch of two spectra is more coherent than chance makes it. The mean of each
/// block of lines is left out, since a drift or a transient is the same on all of them.
GREYFIT_LAZY [[nodiscard]] inline bool are_coherent(const Eigen::VectorXcd& first,
                                                    const Eigen::VectorXcd& second) {
  constexpr Index block = 8;
  constexpr double usual = 2;        // Twice what chance gives, and what a coherence of 0.15 does.
  constexpr double greatest = 10;    // So that one tone in both proves nothing.
  constexpr double convincing = 35;  // Chance gets there in one stretch of 10^12.
  double sum = 0;
  for (Index line = drift_lines; line + block < first.size() && sum < convincing; line += block) {
    const auto rest = [&](const Eigen::VectorXcd& all) -> Eigen::VectorXcd {
      return all.segment(line, block).array() - all.segment(line, block).mean();
    };
    const double coherence = std::norm(rest(first).normalized().dot(rest(second).normalized()));
    const double surprise = -(block - 2) * std::log(std::max(1 - coherence, epsilon));
    sum = std::max(sum + std::min(surprise, greatest) - usual, 0.0);
  }
  return sum >= convincing;
}

/// Whether a motion is greater just after some hit than it was before, if the record shows that.
GREYFIT_LAZY [[nodiscard]] inline bool rises_at(const std::vector<Index>& hits,
                                                const Eigen::VectorXd& motion) {
  constexpr Index least_samples = 16;
  constexpr double rise = 1.5;
  const auto range = [&](Index first, Index count) {
    return motion.segment(first, count).maxCoeff() - motion.segment(first, count).minCoeff();
  };
  return std::ranges::any_of(hits, [&](Index hit) {
    const Index span = std::min(motion.size() / 20 + 1, motion.size() - hit);
    const Index before = std::min(span, hit / 2);  // With a gap, since the motion may lead.
    return before < least_samples || range(hit, span) > rise * range(hit - 2 * before, before);
  });
}

/// How far the power of a spectrum stands above that on both sides, at most.
GREYFIT_LAZY [[nodiscard]] inline double sharpest_peak(const Eigen::VectorXcd& spectrum) {
  constexpr Index reach = 16;
  const Eigen::VectorXd level = force_level(spectrum.cwiseAbs2(), reach + spectrum.size() / 500);
  const double least = weak_force_share * level.maxCoeff();
  double sharpest = 1;
  for (Index line = 0; line < level.size(); ++line) {
    const Index gap = 2 * reach + line / 7;
    if (line >= gap && line + gap < level.size()) {
      sharpest =
          std::max(sharpest, level[line] / std::max({level[line - gap], level[line + gap], least}));
    }
  }
  return sharpest;
}

/// Whether a hammer's pulse has a flat top. A round one has at most two equal samples there,
/// between equal flanks, and an ideal rectangle has no flanks.
GREYFIT_LAZY [[nodiscard]] inline bool is_clipped_pulse(const Eigen::VectorXd& force) {
  constexpr double steep = 0.05;  // Of the top; more than a coarse converter's step.
  const Eigen::ArrayXd size = (force.array() - middle_value(force)).abs();
  Index first = 0;
  const double top = size.maxCoeff(&first);
  Index end = first;
  while (end < size.size() && size[end] == top) {
    ++end;
  }
  if (first == 0 || end == size.size()) {
    return false;
  }
  const Eigen::Array2d flanks = Eigen::Array2d(size[first - 1], size[end]) / top;
  return end - first == 2
             ? std::abs(flanks[0] - flanks[1]) > 2 * steep
             : end - first > 2 && flanks.maxCoeff() > steep && flanks.minCoeff() < 1 - steep;
}

/// What is wrong with the one force of a run; empty if nothing is.
GREYFIT_LAZY [[nodiscard]] inline std::string fault_of_force(const Experiment& run, bool hammer) {
  constexpr double flat = 3;  // Noise stays below it, and 5% damping gives three times as much.
  constexpr Index least_checked_samples = 300;  // Fewer have too few lines to tell.
  if (run.samples() < least_checked_samples) {
    return "";
  }
  const std::vector<Index> hits =
      hammer ? pulse_starts(without_drift(run.inputs.col(0))) : std::vector<Index>{};
  FourierPlan plan(run.samples());
  // The ends of a drift leak into every line as smoothly as a decay does, and seem coherent with
  // it.
  const Eigen::VectorXcd force =
      plan.forward_real(run.inputs.col(0) - slow_trend(run.inputs.col(0), run.samples() / 4));
  bool follows = false;
  bool swapped = sharpest_peak(force) > flat * flat;
  for (Index k = 0; k < run.outputs.cols() && (swapped || !follows); ++k) {
    const Eigen::VectorXcd motion = plan.forward_real(run.outputs.col(k));
    follows =
        follows || (hammer ? rises_at(hits, run.outputs.col(k)) : are_coherent(force, motion));
    swapped = swapped && sharpest_peak(motion) < flat;
  }
  if (swapped) {
    return "resonates and the motion does not, as if the two were swapped";
  }
  if (!follows) {
    return "does not explain the motion";
  }
  return hammer && is_clipped_pulse(run.inputs.col(0)) ? "is clipped" : "";
}

}  // namespace greyfit::detail
