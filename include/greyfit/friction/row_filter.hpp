/// @file
/// The linear map from a log's samples to the rows of a fit: a zero-phase low-pass, then
/// 2.5 rows for each period of its cutoff, then perhaps the even or the odd part about a
/// mirror instant. Forces and every column of the model go through the same map, so an
/// equation that holds for the samples holds for the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "greyfit/friction/drive_equations.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit::detail {

enum class Parity : std::uint8_t { whole, even, odd };

/// Replaces each run of NaN by the line between its neighbours. Returns 0 for the samples
/// of runs longer than `tolerated`, else 1.
inline Eigen::ArrayXd bridge_gaps(Eigen::Ref<Eigen::VectorXd> values, Index tolerated) {
  const Index count = values.size();
  Eigen::ArrayXd sound = Eigen::ArrayXd::Ones(count);
  for (Index first = 0; first < count; ++first) {
    Index end = first;
    while (end < count && std::isnan(values[end])) {
      ++end;
    }
    if (end > first) {
      const double after = end < count ? values[end] : (first > 0 ? values[first - 1] : 0);
      const double before = first > 0 ? values[first - 1] : after;
      const Index length = end - first;
      values.segment(first, length) =
          Eigen::VectorXd::LinSpaced(length + 2, before, after).segment(1, length);
      sound.segment(first, length) = length > tolerated ? 0 : 1;
      first = end;
    }
  }
  return sound;
}

class RowFilter {
 public:
  /// Rows lie evenly on both sides of `centre`, in samples, clear of the log's ends.
  RowFilter(const DriveMotion& motion, double centre)
      : samples_(motion.position.rows()),
        filter_{.cutoff_hz = motion.filters.force_cutoff_hz * motion.interval} {
    const double spacing = 0.4 * period();
    const double reach =
        std::min(centre, static_cast<double>(samples_ - 1) - centre) - 2 * period();
    const auto side = static_cast<Index>(std::max(0.0, reach / spacing));
    const double extent = (static_cast<double>(side) - 0.5) * spacing;
    instants_ = Eigen::VectorXd::LinSpaced(2 * side, centre - extent, centre + extent);
  }

  /// Of the cutoff, in samples.
  [[nodiscard]] double period() const { return 1 / filter_.cutoff_hz; }

  [[nodiscard]] Index rows() const { return instants_.size(); }

  /// The rows of whole columns. Columns of zeros, which are common, cost nothing.
  [[nodiscard]] Eigen::MatrixXd apply(const Eigen::MatrixXd& columns) const {
    std::vector<Index> used;
    for (Index k = 0; k < columns.cols(); ++k) {
      if (!columns.col(k).isZero(0)) {
        used.push_back(k);
      }
    }
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(rows(), columns.cols());
    result(Eigen::seqN(0, rows()), used) =
        filter_part(columns(Eigen::seqN(0, samples_), used), 0, instants_);
    return result;
  }

  /// The rows of a regressor, each flattened. It is taken a stretch at a time, with
  /// margins in which the filter settles, so that it is never in memory whole.
  [[nodiscard]] Eigen::MatrixXd apply(const RigidRegressor& regressor, Index axes,
                                      Index parameters) const {
    constexpr Index stretch = 256;
    const Index margin = settling_samples(filter_, 1) + 2;
    Eigen::MatrixXd result(rows(), axes * parameters);
    Eigen::MatrixXd one(axes, parameters);
    for (Index row = 0; row < rows(); row += stretch) {
      const Eigen::VectorXd instants = instants_.segment(row, std::min(stretch, rows() - row));
      const Index first = std::max<Index>(0, std::lround(instants[0]) - margin);
      const Index end = std::min<Index>(samples_, std::lround(instants.maxCoeff()) + margin);
      Eigen::MatrixXd part(end - first, one.size());
      for (Index sample = first; sample < end; ++sample) {
        regressor(sample, one);
        part.row(sample - first) = Eigen::Map<const Eigen::RowVectorXd>(one.data(), one.size());
      }
      result.middleRows(row, instants.size()) = filter_part(part, first, instants);
    }
    return result;
  }

  /// For each row, the least of the samples' weights within a period of the cutoff, which
  /// is about as far as the filter spreads a disturbance.
  [[nodiscard]] Eigen::MatrixXd least_nearby(const Eigen::MatrixXd& weights) const {
    const Index reach = std::lround(period());
    Eigen::MatrixXd result(rows(), weights.cols());
    for (Index row = 0; row < rows(); ++row) {
      result.row(row) = weights.middleRows(std::lround(instants_[row]) - reach, 2 * reach + 1)
                            .colwise()
                            .minCoeff();
    }
    return result;
  }

 private:
  [[nodiscard]] Eigen::MatrixXd filter_part(const Eigen::MatrixXd& part, Index first,
                                            const Eigen::VectorXd& instants) const {
    const auto start = static_cast<double>(first);
    return resample(Eigen::VectorXd::LinSpaced(part.rows(), start,
                                               start + static_cast<double>(part.rows() - 1)),
                    zero_phase(filter_, part, 1), instants);
  }

  Index samples_;
  Butterworth filter_;  ///< With time in samples.
  Eigen::VectorXd instants_;
};

/// The part of rows that has this parity about their middle.
[[nodiscard]] inline Eigen::MatrixXd fold_rows(const Eigen::MatrixXd& rows, Parity parity) {
  if (parity == Parity::whole) {
    return rows;
  }
  const Index half = rows.rows() / 2;
  const double side = parity == Parity::even ? 1 : -1;
  return 0.5 * (rows.topRows(half) + side * rows.bottomRows(half).colwise().reverse());
}

}  // namespace greyfit::detail
