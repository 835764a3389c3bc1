/// @file
/// From time records to curves, with no window: the ratio of two whole spectra, with the drivers of
/// the terms that make it exact.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/measured_curves.hpp"
#include "greyfit/detail/modal/noise.hpp"
#include "greyfit/modal/modal_test.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail {

/// The first sample of each pulse of a hammer's force, which has no offset.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> pulse_starts(const Eigen::VectorXd& force) {
  constexpr double hit = 0.1;         // Of the peak; it ripples the spectrum by as much.
  constexpr double died_down = 0.03;  // About the noise and ringing of a hammer.
  Index peak = 0;
  force.cwiseAbs().maxCoeff(&peak);
  std::vector<Index> starts;
  Index quiet = -1;
  bool inside = false;
  for (Index n = 0; n < force.size(); ++n) {
    const double share = force[n] / force[peak];
    if ((n == peak || share > hit) && !std::exchange(inside, true)) {
      starts.push_back(std::max<Index>(quiet, 0));
    } else if (share < died_down) {
      inside = false;
      quiet = n;
    }
  }
  return starts;
}

/// Below this share of its greatest power, a force is too weak. The customary limit is 10 to 20 dB.
inline constexpr double weak_force_share = 1e-3;

/// The running mean of a power spectrum, in which a drift counts no more than the lines above it.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd force_level(Eigen::VectorXd power, Index reach) {
  if (power.size() > 2 * drift_lines) {
    power.head(drift_lines) =
        power.head(drift_lines).cwiseMin(power.segment(drift_lines, drift_lines).maxCoeff());
  }
  return running_mean(power, reach);
}

/// A hammer's force, less the level to which it returns.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd without_drift(Eigen::VectorXd force) {
  constexpr Index most_blocks = 16;
  constexpr Index least_samples = 512;  // Several times the length of a soft hit.
  if (const Index half = force.size() / 2; half >= least_samples) {
    // The medians are level at the ends, where the hit is.
    force -= (middle_value(force.tail(half)) - middle_value(force.head(half))) *
             Eigen::VectorXd::LinSpaced(force.size(), -1, 1);
  }
  return force.array() -
         joined_medians(force, std::clamp<Index>(force.size() / least_samples, 1, most_blocks));
}

/// The rows up to the last in which some motion is more than a step of the converter from its end.
/// Padding, and a decay that has sunk below that step, are free of noise and would make the rest
/// of it look like modes.
GREYFIT_LAZY [[nodiscard]] inline Index living_rows(const Eigen::MatrixXd& motions) {
  constexpr double few = 0.9;
  Index rows = 0;
  for (Index k = 0; k < motions.cols() && rows < motions.rows() - 1; ++k) {
    const Eigen::ArrayXd apart = (motions.col(k).array() - motions(Eigen::last, k)).abs();
    const double step = (apart > 0).select(apart, infinity).minCoeff();
    Index end = apart.size();
    while (end > rows && apart[end - 1] < 1.5 * step) {
      --end;
    }
    rows = std::max(rows, end);
  }
  return static_cast<double>(rows) < few * static_cast<double>(motions.rows()) ? rows
                                                                               : motions.rows();
}

/// Between its pulses a hammer exerts no force, and its noise there would bias the peaks. This is
/// the force with zeros wherever it is no more than noise.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd gated(const Eigen::VectorXd& force) {
  constexpr Index reach = 16;
  constexpr double above_noise = 8;  // Times the median square, which is 3.6 variances.
  constexpr double faint = 1e-3;     // Of the greatest square; more is no noise between pulses.
  const Eigen::VectorXd squares = force.cwiseAbs2();
  const double noise = middle_value(squares);
  const double least = noise < faint * squares.maxCoeff() / above_noise ? above_noise * noise : 0;
  return (running_mean(squares, reach).array() >= least).select(force, 0.0);
}

/// The spectra of one run.
class RunSpectra {
 public:
  GREYFIT_LAZY RunSpectra(const Experiment& run, bool hammer, MeasuredCurves& target)
      : target_(target), label_(label_of(run, 0)), interval_(even_interval(run.axis)) {
    Eigen::MatrixXd signals(run.samples(), run.inputs.cols() + run.outputs.cols());
    signals << run.inputs, run.outputs;
    for (Index k = 0; k < signals.cols(); ++k) {
      signals.col(k).array() -= middle_value(signals.col(k));
    }
    forces_ = run.inputs.cols();
    block_ = lines_in_block * forces_;
    if (hammer && forces_ == 1) {
      allow_for_hits(signals);
    }
    spacing_hz_ = 1 / (interval_ * static_cast<double>(signals.rows()));
    FourierPlan plan(signals.rows());
    lines_.resize(signals.rows() / 2 + 1, signals.cols());
    for (Index k = 0; k < signals.cols(); ++k) {
      lines_.col(k) = plan.forward_real(signals.col(k));
    }
    require_independent_forces();
  }

  /// Adds the curves of every output to one force. Their entries follow `first_entry`.
  GREYFIT_LAZY void add_curves(const ModalRecord& record, Index force, Index first_entry,
                               const Interval& band_hz) const {
    const Eigen::VectorXd power = lines_.col(force).cwiseAbs2();
    const std::vector<std::vector<Index>> groups = grouped(usable(power, band_hz));
    const Index count = std::ssize(groups);
    require(count >= least_curve_lines * (forces_ + 1), label_, " has only ", count,
            " lines with force in the band; a modal fit needs ", least_curve_lines * (forces_ + 1));
    // Every column over the force, and then 1 over it: each group's mean, weighted by its power.
    Eigen::MatrixXcd ratios = Eigen::MatrixXcd::Zero(count, lines_.cols() + 1);
    Eigen::ArrayXd hz = Eigen::ArrayXd::Zero(count);
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(count);
    for (Index g = 0; g < count; ++g) {
      for (const Index line : groups[g]) {
        const std::complex<double> turn = std::conj(lines_(line, force));
        ratios.row(g).head(lines_.cols()) += turn * lines_.row(line);
        ratios(g, lines_.cols()) += turn;
        hz[g] += power[line] * spacing_hz_ * static_cast<double>(line);
        total[g] += power[line];
      }
      ratios.row(g) /= total[g];
    }
    Curve shared{.x = hz / total,
                 .incoherence = middle_value(total) / total,
                 .settled = settled_hz_,
                 .block = block_,
                 .restless = restless_};
    for (Index other = 0; other < forces_; ++other) {
      if (other != force) {
        shared.drivers.emplace_back(ratios.col(other));
      }
    }
    shared.drivers.emplace_back(ratios.col(lines_.cols()));
    for (Eigen::VectorXcd& driver : shared.drivers) {
      driver /= std::sqrt(middle_value(driver.cwiseAbs2()));
    }
    for (Index output = 0; forces_ + output < lines_.cols(); ++output) {
      Curve curve = shared;
      curve.values = ratios.col(forces_ + output);
      target_.add(std::move(curve), blank_response(record, output, force), first_entry + output);
    }
  }

 private:
  /// The ratio on one line of a random force may be wild, but not that over so many.
  static constexpr Index lines_in_block = 4;

  /// What a hammer reads between its pulses is also in them, where it is a smooth error.
  GREYFIT_LAZY void gate_force(Eigen::Ref<Eigen::VectorXd> force) {
    constexpr double slight = 0.003;  // Of the peak. As a hum it is 2% of a short impulse.
    constexpr double begun = 0.1;
    const Eigen::VectorXd read = without_drift(force);
    const double peak = read.cwiseAbs().maxCoeff();
    const bool cut = std::abs(read[0]) > begun * peak;
    force = gated(read);
    if (cut || middle_value(read.cwiseAbs()) > slight * peak) {
      target_.rough = true;
      (cut ? target_.cut_hits : target_.noisy_hits).push_back(label_);
    }
  }

  GREYFIT_LAZY void allow_for_hits(Eigen::MatrixXd& signals) {
    constexpr double died_away = 9;         // Time constants, which leave 0.01%.
    constexpr double bounce = 0.5;          // Seconds; nobody strikes again on purpose any sooner.
    constexpr double protected_band = 0.4;  // Of the rate; a converter's filter passes up to 0.6.
    target_.unaliased_hz = std::min(target_.unaliased_hz, protected_band / interval_);
    gate_force(signals.col(0));
    const std::vector<Index> starts = pulse_starts(signals.col(0));
    if (const Index living = living_rows(signals.rightCols(signals.cols() - 1));
        living > starts.back() + 16 * least_curve_lines) {
      signals.conservativeResize(living, Eigen::NoChange);
    }
    const Index samples = signals.rows();
    const auto level = [&](Index first, Index count) {
      return signals.block(first, 1, count, signals.cols() - 1).norm() /
             std::sqrt(static_cast<double>(count));
    };
    bool bounced = false;
    for (std::size_t n = 1; n < starts.size(); ++n) {
      const Index gap = starts[n] - starts[n - 1];
      const Index part = gap / 4 + 1;
      bounced = bounced || (static_cast<double>(gap) * interval_ < bounce &&
                            level(starts[n] - part, part) > level(starts[n - 1], part) / 4);
    }
    if (bounced) {
      target_.findings.add(modal_finding::double_hit,
                           label_ + " holds a double hit; the notches in its force count for less");
    }
    block_ = starts.size() > 1 ? block_ : 1;
    settled_hz_ = died_away /
                  (2 * std::numbers::pi * interval_ * static_cast<double>(samples - starts.back()));
    // Only the rest before a hit tells its response from the transient. Where the record shows that
    // the structure was at rest, but only briefly, that rest is lengthened.
    constexpr Index shares = 20;  // More padding would correlate the noise of neighbouring lines.
    constexpr double at_rest = 0.2;   // Of the level at the end.
    constexpr double dwarfed = 0.01;  // Or of that after the hit, which moves a shape by as little.
    const Index wanted = samples / shares + 1;
    const Index before = starts.front() / 2;
    restless_ = before > 0 &&
                level(0, before) >
                    dwarfed * level(starts.front(), std::min(wanted, samples - starts.front()));
    if (starts.front() < wanted &&
        (before == 0 || level(0, before) < std::max(at_rest * level(samples - wanted, wanted),
                                                    dwarfed * level(starts.front(), wanted)))) {
      Eigen::MatrixXd longer =
          Eigen::MatrixXd::Zero(samples + wanted - starts.front(), signals.cols());
      longer.bottomRows(samples) = signals;
      signals = std::move(longer);
    }
  }

  GREYFIT_LAZY void require_independent_forces() const {
    constexpr double alike = 0.9;  // The coherence at which the noise of a response triples.
    constexpr Index block = 32;
    for (Index first = 0; first < forces_; ++first) {
      for (Index second = 0; second < first; ++second) {
        double shared = 0;
        double total = 0;
        for (Index line = 1; line + block <= lines_.rows(); line += block) {
          const auto one = lines_.col(first).segment(line, block);
          const auto other = lines_.col(second).segment(line, block);
          shared += std::norm(one.dot(other));
          total += one.squaredNorm() * other.squaredNorm();
        }
        require(shared <= alike * total, label_, ": forces ", second + 1, " and ", first + 1,
                " move together, so their responses cannot be told apart; give only one of them");
      }
    }
  }

  /// The lines in the band at which the force is more than noise. An end of the band that is not
  /// given lies where the force has fallen by 30 dB.
  GREYFIT_LAZY [[nodiscard]] std::vector<Index> usable(const Eigen::VectorXd& power,
                                                       const Interval& band_hz) const {
    constexpr double notch = 0.02;  // Of the power around it; or a line that a period leaves out.
    const Eigen::VectorXd level = force_level(power, power.size() / 100 + 4);
    const double least = weak_force_share * level.maxCoeff();
    Index first = 1;
    Index end = power.size() - 1;
    while (!(band_hz.lower > 0) && first < end && level[first] < least) {
      ++first;
    }
    while (std::isinf(band_hz.upper) && end > first && level[end - 1] < least) {
      --end;
    }
    if (first > 1 || end < power.size() - 1) {
      target_.findings.add(modal_finding::weak_force,
                           concat(label_, " has little force outside ",
                                  rounded(spacing_hz_ * static_cast<double>(first), 4), " to ",
                                  rounded(spacing_hz_ * static_cast<double>(end), 4),
                                  " Hz, so only that band is fitted"),
                           "give the band to override that");
    }
    std::vector<Index> lines;
    for (Index line = first; line < end; ++line) {
      if (power[line] > std::max(notch * level[line], epsilon * least) &&
          band_hz.contains(spacing_hz_ * static_cast<double>(line))) {
        lines.push_back(line);
      }
    }
    return lines;
  }

  /// A long record has far more lines than any peak needs, and those that are close are joined.
  [[nodiscard]] static std::vector<std::vector<Index>> grouped(const std::vector<Index>& lines) {
    constexpr Index finest = 10'000;  // That broadens a damping ratio of 0.05% by under 1%.
    std::vector<std::vector<Index>> groups;
    for (const Index line : lines) {
      if (groups.empty() || line - groups.back().front() >= line / finest) {
        groups.emplace_back();
      }
      groups.back().push_back(line);
    }
    return groups;
  }

  MeasuredCurves& target_;
  std::string label_;
  double interval_;
  double spacing_hz_ = 0;
  double settled_hz_ = infinity;
  Index forces_ = 0;
  Index block_ = 1;
  bool restless_ = false;
  Eigen::MatrixXcd lines_;  ///< The forces, then the outputs.
};

GREYFIT_LAZY inline void add_record(MeasuredCurves& measured, const ModalRecord& record,
                                    const Interval& band_hz) {
  const Index first_entry = measured.entries();
  for (const Experiment& run : record.runs) {
    const RunSpectra spectra(run, is_hammer_test(record), measured);
    for (Index force = 0; force < run.inputs.cols(); ++force) {
      spectra.add_curves(record, force, first_entry + force * run.outputs.cols(), band_hz);
    }
  }
}

}  // namespace greyfit::detail
