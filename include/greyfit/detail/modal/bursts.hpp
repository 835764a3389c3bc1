/// @file
/// How unsteady a record with no measured force is, and its calm part.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

/// The power in 64 blocks of a record, in the median channel. Sizes of steps give it, so that
/// neither a drift nor a spike counts.
GREYFIT_LAZY [[nodiscard]] inline Eigen::ArrayXd power_in_blocks(const Eigen::MatrixXd& signals) {
  constexpr Index blocks = 64;
  constexpr Index probes = 512;  // Samples of each.
  const Index length = (signals.rows() - 1) / blocks;
  const Index count = std::min(length, probes);
  Eigen::MatrixXd sizes(signals.cols(), blocks);
  for (Index b = 0; b < blocks; ++b) {
    sizes.col(b) =
        (signals.middleRows(b * length + 1, count) - signals.middleRows(b * length, count))
            .cwiseAbs()
            .colwise()
            .sum()
            .transpose();
  }
  const Eigen::ArrayXd means = sizes.rowwise().mean().array() + 1e-300;
  return Eigen::ArrayXd::NullaryExpr(blocks, [&](Index b) {
    return std::pow(middle_value(sizes.col(b).array() / means), 2) + epsilon;
  });
}

/// By how much bursts shorten a record: the mean square of its power over its squared mean.
GREYFIT_LAZY [[nodiscard]] inline double crowding_of(const Eigen::ArrayXd& power) {
  constexpr double steady = 2;  // A single mode under a steady force swells by less.
  const double ratio = power.square().mean() / std::pow(power.mean(), 2);
  return ratio > steady ? ratio : 1;
}

/// A record with its bursts faded out, if that makes it count as far longer.
struct CalmPart {
  Eigen::MatrixXd signals;
  Eigen::VectorXd gate;  ///< From 0 in a burst to 1 in the calm.
  double bursts = 0;     ///< Their number; 0 if there are no `signals`.

  GREYFIT_LAZY explicit CalmPart(const Eigen::MatrixXd& record) {
    constexpr double loud = 4;  // Times the median power, which a steady force seldom reaches.
    constexpr double far_longer = 3;
    constexpr Index ringing = 2;  // Blocks.
    const Eigen::ArrayXd power = power_in_blocks(record);
    const Index last = power.size() - 1;
    const double limit = loud * middle_value(power);
    // The steps show little of the slowest mode, which rings on for longest after a burst.
    const Eigen::ArrayXd calm = Eigen::ArrayXd::NullaryExpr(power.size(), [&](Index b) {
      return power.head(b + 1).tail(std::min(b, ringing) + 1).maxCoeff() < limit ? 1.0 : 0.0;
    });
    if (calm.sum() == 0 || far_longer * crowding_of(power * calm) > crowding_of(power)) {
      return;
    }

    const Index length = (record.rows() - 1) / calm.size();
    const auto edge = [&](Index b) {  // Whether the blocks on both sides of one are calm.
      return calm[std::clamp<Index>(b - 1, 0, last)] * calm[std::min(b, last)];
    };
    gate = Eigen::VectorXd::NullaryExpr(record.rows(), [&](Index row) {
      return std::lerp(edge(row / length), edge(row / length + 1),
                       static_cast<double>(row % length) / static_cast<double>(length));
    });
    signals = gate.asDiagonal() * (record.rowwise() - record.colwise().mean());
    bursts = (calm.tail(last) - calm.head(last)).abs().sum() / 2;
  }

  /// A tone with gaps has side bands, so it is taken out here and not from the spectrum.
  GREYFIT_LAZY void remove_tone(double radians_per_sample) {
    const Eigen::ArrayXd phase = Eigen::ArrayXd::LinSpaced(
        gate.size(), 0, radians_per_sample * static_cast<double>(gate.size() - 1));
    for (const double start : {0.0, std::numbers::pi / 2}) {
      const Eigen::VectorXd tone = (gate.array() * (phase + start).sin()).matrix().normalized();
      signals -= tone * (tone.transpose() * signals).eval();
    }
  }
};

}  // namespace greyfit::detail
