/// @file
/// The linear map from a log's samples to the rows of a fit: a zero-phase low-pass, then
/// a row every 0.56 periods of its cutoff, then perhaps the even or the odd part about a
/// mirror instant. Forces and every column of the model go through the same map, so an
/// equation that holds for the samples holds for the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit::detail::driving {

enum class Parity : std::uint8_t { whole, even, odd };

/// Replaces each run of NaN by the line between its neighbours, and sets the weights of runs
/// longer than `tolerated` to 0.
inline void bridge_gaps(Eigen::VectorXd& values, Eigen::VectorXd& weights, Index tolerated) {
  const Index count = values.size();
  for (Index first = 0, end = 0; first < count; first = ++end) {
    while (end < count && std::isnan(values[end])) {
      ++end;
    }
    const double after = end < count ? values[end] : (first > 0 ? values[first - 1] : 0);
    const double before = first > 0 ? values[first - 1] : after;
    for (Index i = first; i < end; ++i) {
      values[i] = std::lerp(
          before, after, static_cast<double>(i - first + 1) / static_cast<double>(end - first + 1));
      weights[i] = end - first > tolerated ? 0 : weights[i];
    }
  }
}

/// Time is in samples throughout.
class RowFilter {
 public:
  /// Gives the columns' values at one sample. It is called for every sample, in order.
  using Source = std::function<void(Index sample, std::span<double> values)>;

  /// In periods of the cutoff: how far the rows keep from the log's ends, where the filter errs.
  static constexpr double end_margin = 2;

  /// Rows lie evenly on both sides of `centre`.
  RowFilter(const DriveMotion& motion, double centre)
      : samples_(motion.position.rows()),
        filter_{.cutoff_hz = motion.filters.force_cutoff_hz * motion.interval} {
    const double spacing = white_spacing * period();
    const double reach = std::min(centre, last() - centre) - end_margin * period();
    const auto side = static_cast<Index>(std::max(0.0, reach / spacing));
    const double extent = (static_cast<double>(side) - 0.5) * spacing;
    instants_ = Eigen::VectorXd::LinSpaced(2 * side, centre - extent, centre + extent);
  }

  /// Rows that cover the whole log.
  explicit RowFilter(const DriveMotion& motion)
      : RowFilter(motion, 0.5 * static_cast<double>(motion.position.rows() - 1)) {}

  /// Of the cutoff.
  [[nodiscard]] double period() const { return 1 / filter_.cutoff_hz; }

  [[nodiscard]] Index rows() const { return instants_.size(); }

  /// Where a row lies.
  [[nodiscard]] double instant(Index row) const { return instants_[row]; }

  /// What passes of a wave with so many cycles in a sample.
  [[nodiscard]] double gain(double frequency) const {
    const double ratio =
        std::tan(std::numbers::pi * frequency) / std::tan(std::numbers::pi * filter_.cutoff_hz);
    return 1 / (1 + std::pow(ratio, 2 * filter_.order));
  }

  /// The sd of the rows of unit white noise.
  [[nodiscard]] double noise_gain() const {
    const Index reach = settling_samples();
    return smooth(Eigen::VectorXd::Unit(2 * reach + 1, reach)).norm();
  }

  /// The low-pass alone.
  [[nodiscard]] Eigen::MatrixXd smooth(const Eigen::Ref<const Eigen::MatrixXd>& columns) const {
    return zero_phase(filter_, columns, 1);
  }

  /// The rows of whole, smoothed columns, each taken `shift` later.
  [[nodiscard]] Eigen::MatrixXd pick(const Eigen::MatrixXd& smoothed, double shift = 0) const {
    return interpolate(smoothed, 0, (instants_.array() + shift).max(0.0).min(last()));
  }

  /// The rows of columns that are never in memory whole. They are taken a stretch at a time, with
  /// margins in which the filter settles.
  [[nodiscard]] Eigen::MatrixXd apply(Index columns, const Source& source) const {
    constexpr Index cells = 4096;  // Of a stretch's rows; its samples then fit in the cache.
    const Index stretch = std::clamp<Index>(cells / std::max<Index>(1, columns), 32, 512);
    const Index margin = settling_samples() + 2;
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(rows(), columns);
    Eigen::MatrixXd overlap(0, columns);
    Eigen::RowVectorXd values(columns);
    Index next = 0;
    const auto skip_to = [&](Index sample) {
      for (; next < sample; ++next) {
        source(next, std::span(values.data(), values.size()));
      }
    };
    for (Index row = 0; row < rows(); row += stretch) {
      const Eigen::VectorXd instants = instants_.segment(row, std::min(stretch, rows() - row));
      const Index first = std::max<Index>(0, std::lround(instants[0]) - margin);
      const Index end =
          std::min<Index>(samples_, std::lround(instants[instants.size() - 1]) + margin);
      skip_to(first);
      Eigen::MatrixXd part(end - first, columns);
      part.topRows(next - first) = overlap.bottomRows(next - first);
      while (next < end) {
        skip_to(next + 1);
        part.row(next - 1 - first) = values;
      }
      result.middleRows(row, instants.size()) = filter_part(part, first, instants);
      overlap = part.bottomRows(std::min(part.rows(), 2 * margin));
    }
    skip_to(samples_);
    return result;
  }

  /// For each row, taken `shift` later, the least of the samples' weights within a period of the
  /// cutoff, which is about as far as the filter spreads a disturbance. Outside the log it is 0.
  [[nodiscard]] Eigen::VectorXd least_nearby(const Eigen::VectorXd& weights,
                                             double shift = 0) const {
    const Index reach = std::lround(period());
    Eigen::VectorXd result = Eigen::VectorXd::Zero(rows());
    for (Index row = 0; row < rows(); ++row) {
      const Index middle = std::lround(std::clamp(instants_[row] + shift, 0.0, last()));
      if (middle >= reach && middle + reach < samples_) {
        result[row] = weights.segment(middle - reach, 2 * reach + 1).minCoeff();
      }
    }
    return result;
  }

 private:
  /// In periods of the cutoff: the spacing at which filtered white noise is white again.
  static constexpr double white_spacing = 0.56;

  [[nodiscard]] double last() const { return static_cast<double>(samples_ - 1); }

  /// Over this many samples, the filter's slowest pole decays to 1e-7.
  [[nodiscard]] Index settling_samples() const {
    constexpr double periods = 7;
    constexpr double least = 32;  // Near the Nyquist frequency, poles are slow again.
    return std::lround(std::max(least, periods * std::min(period(), last())));
  }

  [[nodiscard]] static Eigen::MatrixXd interpolate(const Eigen::MatrixXd& part, Index first,
                                                   const Eigen::VectorXd& instants) {
    const auto start = static_cast<double>(first);
    const double end = start + static_cast<double>(part.rows() - 1);
    return resample(Eigen::VectorXd::LinSpaced(part.rows(), start, end), part, instants);
  }

  /// Columns of zeros, which are common, cost nothing.
  [[nodiscard]] Eigen::MatrixXd filter_part(const Eigen::MatrixXd& part, Index first,
                                            const Eigen::VectorXd& instants) const {
    std::vector<Index> used;
    for (Index k = 0; k < part.cols(); ++k) {
      if (!part.col(k).isZero(0)) {
        used.push_back(k);
      }
    }
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(instants.size(), part.cols());
    if (!used.empty()) {
      result(Eigen::all, used) = interpolate(smooth(part(Eigen::all, used)), first, instants);
    }
    return result;
  }

  Index samples_;
  Butterworth filter_;
  Eigen::VectorXd instants_;
};

/// The part of rows that has this parity about their middle; `whole` keeps them as they are.
[[nodiscard]] inline Eigen::MatrixXd fold_rows(const Eigen::MatrixXd& rows, Parity parity) {
  if (parity == Parity::whole) {
    return rows;
  }
  const Index half = rows.rows() / 2;
  const double sign = parity == Parity::even ? 1 : -1;
  return (rows.topRows(half) + sign * rows.bottomRows(half).colwise().reverse()) / 2;
}

/// The weights of folded rows: the lesser of each row's and its mirror image's.
[[nodiscard]] inline Eigen::MatrixXd fold_weights(const Eigen::MatrixXd& weights, Parity parity) {
  if (parity == Parity::whole) {
    return weights;
  }
  const Index half = weights.rows() / 2;
  return weights.topRows(half).cwiseMin(weights.bottomRows(half).colwise().reverse());
}

}  // namespace greyfit::detail::driving
