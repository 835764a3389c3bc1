/// @file
/// The linear map from a log's samples to the rows of a fit: a zero-phase low-pass, then
/// a row every 0.56 periods of its cutoff, then perhaps the even or the odd part about a
/// mirror instant. Forces and every column of the model go through the same map, so an
/// equation that holds for the samples holds for the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "greyfit/detail/friction/drive_equations.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit::detail {

enum class Parity : std::uint8_t { whole, even, odd };

/// Replaces each run of NaN by the line between its neighbours, and sets the weights of runs
/// longer than `tolerated` to 0.
inline void bridge_gaps(Eigen::MatrixXd& values, Eigen::MatrixXd& weights, Index tolerated) {
  const Index count = values.rows();
  for (Index k = 0; k < values.cols(); ++k) {
    for (Index first = 0, end = 0; first < count; first = ++end) {
      while (end < count && std::isnan(values(end, k))) {
        ++end;
      }
      const double after = end < count ? values(end, k) : (first > 0 ? values(first - 1, k) : 0);
      const double before = first > 0 ? values(first - 1, k) : after;
      for (Index i = first; i < end; ++i) {
        values(i, k) =
            std::lerp(before, after,
                      static_cast<double>(i - first + 1) / static_cast<double>(end - first + 1));
        weights(i, k) = end - first > tolerated ? 0 : weights(i, k);
      }
    }
  }
}

class RowFilter {
 public:
  /// Rows lie evenly on both sides of `centre`, in samples, clear of the log's ends.
  RowFilter(const DriveMotion& motion, double centre)
      : samples_(motion.position.rows()),
        filter_{.cutoff_hz = motion.filters.force_cutoff_hz * motion.interval} {
    const double spacing = 0.56 * period();  // At which filtered white noise is white again.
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
      if (std::any_of(&columns(0, k), &columns(0, k) + samples_, [](double x) { return x != 0; })) {
        used.push_back(k);
      }
    }
    Eigen::MatrixXd packed(samples_, std::ssize(used));
    for (Index k = 0; k < packed.cols(); ++k) {
      std::copy_n(&columns(0, used[k]), samples_, &packed(0, k));
    }
    packed = filter_part(packed, 0, instants_);
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(rows(), columns.cols());
    for (Index k = 0; k < packed.cols(); ++k) {
      std::copy_n(&packed(0, k), rows(), &result(0, used[k]));
    }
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
      const Index end =
          std::min<Index>(samples_, std::lround(instants[instants.size() - 1]) + margin);
      Eigen::MatrixXd part(end - first, one.size());
      for (Index sample = first; sample < end; ++sample) {
        regressor(sample, one);
        for (Index k = 0; k < one.size(); ++k) {
          part(sample - first, k) = one(k);
        }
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
      for (Index k = 0; k < weights.cols(); ++k) {
        const double* const middle = &weights(std::lround(instants_[row]), k);
        result(row, k) = *std::min_element(middle - reach, middle + reach + 1);
      }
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

/// Joins each row of the first half with its mirror image; `whole` keeps all rows as they are.
[[nodiscard]] inline Eigen::MatrixXd fold_rows(const Eigen::MatrixXd& rows, Parity parity,
                                               double (*join)(double, double)) {
  if (parity == Parity::whole) {
    return rows;
  }
  Eigen::MatrixXd half(rows.rows() / 2, rows.cols());
  for (Index k = 0; k < half.cols(); ++k) {
    for (Index i = 0; i < half.rows(); ++i) {
      half(i, k) = join(rows(i, k), rows(rows.rows() - 1 - i, k));
    }
  }
  return half;
}

/// The part of rows that has this parity about their middle.
[[nodiscard]] inline Eigen::MatrixXd fold_rows(const Eigen::MatrixXd& rows, Parity parity) {
  const auto even = +[](double own, double image) { return (own + image) / 2; };
  const auto odd = +[](double own, double image) { return (own - image) / 2; };
  return fold_rows(rows, parity, parity == Parity::even ? even : odd);
}

}  // namespace greyfit::detail
