/// @file
/// The linear map from a log's samples to the rows of a fit: a zero-phase low-pass, then
/// a row every 0.56 periods of its cutoff, then perhaps the even or the odd part about a
/// mirror instant. Forces and every column of the model go through the same map, so an
/// equation that holds for the samples holds for the rows.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/signal/filter.hpp"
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

/// One of each conjugate pair of the low-pass's four poles, or a value for each of those.
using Poles = Eigen::Array2cd;
using Sums = Eigen::Array2Xcd;

/// The zero-phase low-pass in partial fractions. Its response to an impulse, m samples away, is
/// Re sum of r p^|m| over the Poles, and a constant more where m is 0.
class Response {
 public:
  /// The factors of one row; see RowFilter::apply().
  struct Tap {
    Poles past = Poles::Zero();
    Poles future = Poles::Zero();
    std::array<double, 4> near{};  ///< What the two sums miss of the four samples.
  };

  /// `cutoff` is in cycles for each sample. Beyond `reach` samples the response is taken as 0.
  GREYFIT_LAZY Response(double cutoff, Index reach) : powers_(reach + 1, Poles::Ones()) {
    const double warped = std::tan(std::numbers::pi * cutoff);
    const Poles analogue(std::polar(warped, std::numbers::pi * 5 / 8),
                         std::polar(warped, std::numbers::pi * 7 / 8));
    const Poles poles = (1 + analogue) / (1 - analogue);
    residues_ = analogue / (2 * analogue.square() - 2);
    for (Index m = 1; m < reach; ++m) {
      powers_[m] = poles * powers_[m - 1];
    }
    powers_.back().setZero();
    for (Index m = 0; m < 4; ++m) {
      inverses_[m] = powers_[m].inverse();
      missed_[m] = (residues_ * (powers_[m] - inverses_[m])).real().sum();
    }
    missed_[0] = 1 / (1 + std::pow(warped, -8));
  }

  [[nodiscard]] Index reach() const { return std::ssize(powers_) - 1; }
  [[nodiscard]] const Poles& power(Index m) const { return powers_[std::min(m, reach())]; }

  /// For a row that lies `x` samples after the first of its four.
  GREYFIT_LAZY [[nodiscard]] Tap tap(double x) const {
    const std::array cubic{(1 - x) * (x - 2) * (x - 3) / 6, x * (x - 2) * (x - 3) / 2,
                           x * (1 - x) * (x - 3) / 2, x * (x - 1) * (x - 2) / 6};
    Tap tap;
    for (Index i = 0; i < 4; ++i) {
      tap.past += cubic[i] * residues_ * powers_[i];
      tap.future += cubic[i] * residues_ * inverses_[i];
      for (Index earlier = 0; earlier <= i; ++earlier) {
        tap.near[earlier] += cubic[i] * missed_[i - earlier];
      }
    }
    return tap;
  }

  /// The sums of p^m x over what lies m samples beyond an `end`, from those over the log itself.
  GREYFIT_LAZY [[nodiscard]] Sums beyond(const Eigen::VectorXd& end, Sums within) const {
    for (Index k = 0; k < end.size(); ++k) {
      within.col(k) = end[k] * (1 + power(1)) / (1 - power(1)) - within.col(k);
    }
    return within;
  }

 private:
  std::vector<Poles> powers_;
  Poles residues_;
  std::array<Poles, 4> inverses_;
  std::array<double, 4> missed_{};
};

/// Time is in samples throughout.
class RowFilter {
 public:
  /// Gives the columns' values at one sample. It is called for every sample, in order.
  using Source = std::function<void(Index sample, std::span<double> values)>;

  /// In periods of the cutoff: how far the rows keep from the log's ends, where the filter errs.
  static constexpr double end_margin = 2;

  /// Rows lie evenly on both sides of `centre`.
  GREYFIT_LAZY RowFilter(const DriveMotion& motion, double centre)
      : samples_(motion.position.rows()),
        filter_{.cutoff_hz = motion.filters.force_cutoff_hz * motion.interval} {
    const double spacing = white_spacing * period();
    const double reach = std::min(centre, last() - centre) - end_margin * period();
    const auto side = static_cast<Index>(std::max(0.0, reach / spacing));
    const double extent = (static_cast<double>(side) - 0.5) * spacing;
    instants_ = Eigen::VectorXd::LinSpaced(2 * side, centre - extent, centre + extent);
  }

  /// The centre of rows that cover the whole log.
  [[nodiscard]] static double middle_of(const DriveMotion& motion) {
    return 0.5 * static_cast<double>(motion.position.rows() - 1);
  }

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
  GREYFIT_LAZY [[nodiscard]] double noise_gain() const {
    const Index reach = settling_samples();
    return smooth(Eigen::VectorXd::Unit(2 * reach + 1, reach)).norm();
  }

  /// The low-pass alone.
  [[nodiscard]] Eigen::MatrixXd smooth(const Eigen::Ref<const Eigen::MatrixXd>& columns) const {
    return zero_phase(filter_, columns, 1);
  }

  /// The rows of whole, smoothed columns, each taken `shift` later.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd pick(const Eigen::MatrixXd& smoothed,
                                                  double shift = 0) const {
    return resample(Eigen::VectorXd::LinSpaced(samples_, 0, last()), smoothed, shifted(shift));
  }

  /// What pick() takes from smooth(), for columns that are never in memory whole, and in a small
  /// part of the time: the filter is worked out at the rows alone.
  ///
  /// A row is a cubic through four smoothed samples, the first of them at a. Through Response, it
  /// needs only those four raw samples and, for each pole p, two sums over all of them: `past` of
  /// p^(a - n) x(n) for n < a, and `future` of p^(n - a) x(n) for the others. Each sum follows from
  /// that of the neighbouring row, and from the samples between the two.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd apply(Index columns, const Source& source,
                                                   double shift = 0) const {
    const Response response(filter_.cutoff_hz, 2 * settling_samples());
    const Eigen::VectorXd instants = shifted(shift);
    std::vector<Response::Tap> taps;
    std::vector<Index> edges{0};  // The samples between one and the next are a block.
    for (const double instant : instants) {
      edges.push_back(std::clamp<Index>(static_cast<Index>(instant) - 1, 0, samples_ - 4));
      taps.push_back(response.tap(instant - static_cast<double>(edges.back())));
    }
    edges.push_back(samples_);
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(columns, rows());
    Eigen::VectorXd values(columns);
    Eigen::VectorXd first(columns);
    Sums past = Sums::Zero(2, columns);
    Sums futures = Sums::Zero(2, columns * (rows() + 1));  // Over each block alone.
    const auto add = [&](Index row, const Poles& factors, const Sums& sums) {
      result.col(row) += (sums.colwise() * factors).real().colwise().sum().matrix().transpose();
    };
    for (Index block = 0; block <= rows(); ++block) {
      past.colwise() *= response.power(edges[block + 1] - edges[block]);
      for (Index sample = edges[block]; sample < edges[block + 1]; ++sample) {
        source(sample, std::span(values.data(), values.size()));
        const Poles& ahead = response.power(edges[block + 1] - sample);
        const Poles& behind = response.power(sample - edges[block]);
        for (Index k = 0; k < columns; ++k) {
          if (const double value = values[k]; value != 0) {
            past.col(k) += value * ahead;
            futures.col(block * columns + k) += value * behind;
          }
        }
        for (Index row = block - 1; row >= 0 && sample < edges[row + 1] + 4; --row) {
          result.col(row) += taps[row].near[sample - edges[row + 1]] * values;
        }
        if (sample == 0) {
          first = values;
        }
      }
      if (block < rows()) {
        add(block, taps[block].past, past);
      }
    }
    // Beyond each end, the columns go on as their point reflections.
    Sums future = response.beyond(values, past.colwise() / response.power(1));
    future.colwise() /= response.power(1);
    for (Index block = rows(); block >= 0; --block) {
      future.colwise() *= response.power(edges[block + 1] - edges[block]);
      future += futures.middleCols(block * columns, columns);
      if (block > 0) {
        add(block - 1, taps[block - 1].future, future);
      }
    }
    past = response.beyond(first, future);
    for (Index row = 0; row < rows() && edges[row + 1] < response.reach(); ++row) {
      add(row, taps[row].past * response.power(edges[row + 1]), past);
    }
    return result.transpose();
  }

  /// For each row, taken `shift` later, the least of the samples' weights within a period of the
  /// cutoff, which is about as far as the filter spreads a disturbance. Outside the log it is 0.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd least_nearby(const Eigen::VectorXd& weights,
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
    constexpr double least = 48;  // Near the Nyquist frequency, poles are slow again.
    return std::lround(std::max(least, periods * std::min(period(), last())));
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd shifted(double shift) const {
    return (instants_.array() + shift).max(0.0).min(last());
  }

  Index samples_;
  Butterworth filter_;
  Eigen::VectorXd instants_;
};

/// The part of rows that has this parity about their middle; `whole` keeps them as they are.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd fold_rows(const Eigen::MatrixXd& rows,
                                                            Parity parity) {
  if (parity == Parity::whole) {
    return rows;
  }
  const Index half = rows.rows() / 2;
  const double sign = parity == Parity::even ? 1 : -1;
  return (rows.topRows(half) + sign * rows.bottomRows(half).colwise().reverse()) / 2;
}

/// The weights of folded rows: the lesser of each row's and its mirror image's.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd fold_weights(const Eigen::MatrixXd& weights,
                                                               Parity parity) {
  if (parity == Parity::whole) {
    return weights;
  }
  const Index half = weights.rows() / 2;
  return weights.topRows(half).cwiseMin(weights.bottomRows(half).colwise().reverse());
}

}  // namespace greyfit::detail::driving
