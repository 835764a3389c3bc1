/// @file
/// A beam's modes as a hammer test would show them, and which measured mode is which of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/beam/loaded_beam.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit::detail {

/// A beam is no model of higher modes.
inline constexpr Index most_paired_modes = 60;

/// The lowest elastic modes, with a real modal constant for each channel as their shapes.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Mode> modes_as_measured(Beam beam, double load,
                                                                      Index count) {
  const AssembledBeam system(std::move(beam));
  const DampedModes found(system, load, count);
  const Index sensors = found.sensed.cols();
  std::vector<Mode> modes;
  for (Index i = found.rigid; i < found.rigid + count; ++i) {
    const double rate = std::sqrt(found.values[i]);
    Mode& mode = modes.emplace_back(Mode{.frequency_hz = rate / (2 * std::numbers::pi),
                                         .damping_ratio = found.damping[i] / (2 * rate),
                                         .shape = Eigen::VectorXcd(system.channels())});
    for (Index channel = 0; channel < system.channels(); ++channel) {
      mode.shape[channel] = found.sensed(i, channel % sensors) * found.driven(i, channel / sensors);
    }
  }
  return modes;
}

/// The modes up to a frequency, at least `least` of them, as far as the mesh can be believed.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Mode> modes_up_to(const Beam& beam, double load,
                                                                double hz, Index least) {
  const AssembledBeam system(beam);
  const double rate = 2 * std::numbers::pi * hz;
  const Index below = BeamFactor<double>(system.matrices, load, -rate * rate).negative_pivots();
  const Index available = std::min(most_paired_modes, system.freedoms() - system.rigid_modes(load));
  return modes_as_measured(beam, load, std::min(std::max(below, least), available));
}

/// Positions among the measured modes and among the model's, both rising.
struct Pairing {
  std::vector<std::pair<Index, Index>> pairs{};
  double merit = 0;
};

/// The best pairs that keep the modes in order, once the model's frequencies are multiplied by
/// `stretch`. `likeness` is from 0 to 1, with a row for each measured mode.
[[nodiscard]] inline Pairing pair_in_order(const std::vector<Mode>& measured,
                                           const std::vector<Mode>& model,
                                           const Eigen::MatrixXd& likeness, double stretch) {
  constexpr double width = 0.06;  // How far the ratios of an assumed beam's frequencies may be off.
  constexpr double least_gain = 0.05;
  constexpr double unseen_cost = 0.3;  // A model's mode may be missed, if a point lies on its node.
  std::vector<Pairing> chains;         // The best that ends in each possible pair.
  Pairing best;
  for (Index i = 0; i < std::ssize(measured); ++i) {
    for (Index j = 0; j < std::ssize(model); ++j) {
      const double miss = std::log(stretch * model[j].frequency_hz / measured[i].frequency_hz);
      const double gain = likeness(i, j) * std::exp(-0.5 * std::pow(miss / width, 2));
      if (gain < least_gain) {
        continue;
      }
      Pairing chain;
      for (const Pairing& earlier : chains) {
        const auto [last_i, last_j] = earlier.pairs.back();
        const double merit = earlier.merit - unseen_cost * static_cast<double>(j - last_j - 1);
        if (last_i < i && last_j < j && merit > chain.merit) {
          chain = {earlier.pairs, merit};
        }
      }
      chain.pairs.emplace_back(i, j);
      chain.merit += gain;
      best = chain.merit > best.merit ? chain : best;
      chains.push_back(std::move(chain));
    }
  }
  return best;
}

/// @param by_shape Whether the model's points are where they should be.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd likeness_of(const std::vector<Mode>& measured,
                                                              const std::vector<Mode>& model,
                                                              bool by_shape) {
  constexpr double unlike = 0.2;  // What a pair is worth if only its frequencies agree.
  if (by_shape) {
    return unlike + (1 - unlike) * mac(measured, model).array();
  }
  return Eigen::MatrixXd::Ones(std::ssize(measured), std::ssize(model));
}

/// The pairings that are nearly as good as the best, the likeliest first, if all of the model's
/// frequencies may be off by one factor of up to `greatest_stretch`.
[[nodiscard]] inline std::vector<Pairing> rough_pairings(const std::vector<Mode>& measured,
                                                         const std::vector<Mode>& model,
                                                         const Eigen::MatrixXd& likeness,
                                                         double greatest_stretch) {
  constexpr double stretch_cost = 0.1;  // For each factor of e; it settles ties.
  constexpr double nearly = 0.5;        // Half of what one pair is worth.
  constexpr std::size_t most = 6;
  std::vector<Pairing> all{pair_in_order(measured, model, likeness, 1)};
  for (Index trial = 0; trial < likeness.size(); ++trial) {
    const double stretch = measured[trial % likeness.rows()].frequency_hz /
                           model[trial / likeness.rows()].frequency_hz;
    if (std::max(stretch, 1 / stretch) <= greatest_stretch) {
      all.push_back(pair_in_order(measured, model, likeness, stretch));
      all.back().merit -= stretch_cost * std::abs(std::log(stretch));
    }
  }
  std::ranges::sort(all, {}, [](const Pairing& one) { return std::pair(-one.merit, one.pairs); });
  std::vector<Pairing> kept;
  for (const Pairing& one : all) {
    if (kept.size() < most && !one.pairs.empty() && one.merit > all.front().merit - nearly &&
        std::ranges::count(kept, one.pairs, &Pairing::pairs) == 0) {
      kept.push_back(one);
    }
  }
  return kept;
}

}  // namespace greyfit::detail
