/// @file
/// The bodies of detail/numeric/autoregression.hpp.
#pragma once

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

/// Autocorrelations at lags beyond a tenth of a series are too poorly known to use.
inline constexpr Index samples_for_each_lag = 10;

/// The sums for so many lags stay in registers together.
inline constexpr Index lags_at_once = 11;

/// Adds the sum of x[t] x[t + lag + K] over t < count to each sums[K]. x goes on beyond `count`.
template <WideValues Values, Index... K>
[[gnu::always_inline]] inline void add_lagged_products(
    const double* x, Index count, Index lag, double* sums,
    std::integer_sequence<Index, K...> /*lags*/) {
  Values partial[]{(void(K), Values())...};
  for (Index t = 0; t < count; t += Values::size) {
    const Values now = Values::load(x + t);
    ((partial[K] = fused(now, Values::load(x + t + lag + K), partial[K])), ...);
  }
  ((sums[K] += partial[K].sum()), ...);
}

GREYFIT_LAZY inline void add_lagged_products(const double* x, Index count, double* sums,
                                             Index lags) {
  on_widest([=]<WideValues Values>() {
    for (Index lag = 0; lag < lags; lag += lags_at_once) {
      add_lagged_products<Values>(x, count, lag, sums + lag,
                                  std::make_integer_sequence<Index, lags_at_once>{});
    }
  });
}

/// For x = scale * series, the sums of x[t] x[t + lag] for lags 0 to `last` at least. With two
/// `powers`, a second column has the same for the squares of x.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd lagged_products(const SeriesView& series,
                                                                  double scale, Index last,
                                                                  Index powers,
                                                                  const AnyExecutor& executor) {
  constexpr Index tile = 1024;        // It stays in the first cache for all lags.
  constexpr Index chunk = 64 * tile;  // Long enough to be worth a thread.
  const Index lags = (last / lags_at_once + 1) * lags_at_once;
  const auto of_chunk = [&](Index position) {
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(lags, powers);
    Eigen::VectorXd x(std::min(tile, in_whole_lines(series.size())) + lags);
    const Index end = std::min((position + 1) * chunk, series.size());
    for (Index first = position * chunk; first < end; first += tile) {
      const Index filled = std::min(x.size(), series.size() - first);
      const Index count = std::min(tile, in_whole_lines(filled));
      x.head(filled) = scale * series.segment(first, filled);
      x.tail(x.size() - filled).setZero();
      add_lagged_products(x.data(), count, &sums(0, 0), lags);
      if (powers == 2) {
        x = x.cwiseProduct(x);
        add_lagged_products(x.data(), count, &sums(0, 1), lags);
      }
    }
    return sums;
  };
  const Index chunks = (series.size() + chunk - 1) / chunk;
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(lags, powers);
  for (const Eigen::MatrixXd& sums :
       parallel_map(chunks > 1 ? executor : AnyExecutor(), chunks, of_chunk)) {
    total += sums;
  }
  return total;
}

GREYFIT_LAZY double chi_squared_limit(double degrees) {
  constexpr double false_alarms = 1e-3;
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  using ChiSquared = boost::math::chi_squared_distribution<double, InDouble>;
  return degrees > 0 ? quantile(complement(ChiSquared(degrees), false_alarms)) : 0;
}

GREYFIT_LAZY void WhitenessTest::add(const SeriesView& series, const AnyExecutor& executor) {
  constexpr Index most_lags = 10;  // More would dilute a correlation between neighbours.
  const Index lags = std::min(most_lags, series.size() / samples_for_each_lag);
  const double size = series.norm();
  if (lags == 0 || size == 0) {
    return;
  }
  const Eigen::MatrixXd sums = lagged_products(series, 1 / size, lags, 2, executor);
  const auto products = sums.col(0);
  const auto variances = sums.col(1);
  for (Index lag = 1; lag <= lags; ++lag) {
    statistic_ += variances[lag] > 0 ? products[lag] * products[lag] / variances[lag] : 0;
    strongest_ = std::max(strongest_, std::abs(products[lag]) / products[0]);
  }
  degrees_ += static_cast<double>(lags);
}

GREYFIT_LAZY bool WhitenessTest::passed() const {
  return degrees_ == 0 || statistic_ <= chi_squared_limit(degrees_);
}

GREYFIT_LAZY Autoregression fit_autoregression(const SeriesView& series,
                                               const AnyExecutor& executor) {
  if (series.size() == 0) {
    return {};
  }
  const auto count = static_cast<double>(series.size());
  constexpr Index highest_order = 64;  // Bounds the cost of filtering a Jacobian.
  const Index most = std::min(highest_order, series.size() / samples_for_each_lag);
  const Eigen::VectorXd sums = lagged_products(series, 1, most, 1, executor);
  std::vector<double> coefficients;
  double variance = sums[0] / count;
  Autoregression best{.coefficients = {}, .innovation_sd = std::sqrt(variance)};
  double best_criterion = count * std::log(variance);
  for (Index order = 1; order <= most && variance > 0; ++order) {
    const std::vector<double> reversed(coefficients.rbegin(), coefficients.rend());
    const double reflection =
        (sums[order] - as_vector(reversed).dot(sums.segment(1, order - 1))) / (count * variance);
    Eigen::VectorXd::Map(coefficients.data(), order - 1) -= reflection * as_vector(reversed);
    coefficients.push_back(reflection);
    variance *= 1 - reflection * reflection;
    const double criterion =
        count * std::log(variance) + static_cast<double>(order) * std::log(count);
    if (criterion < best_criterion) {
      best_criterion = criterion;
      best = {.coefficients = coefficients, .innovation_sd = std::sqrt(variance)};
    }
  }
  return best;
}

/// Sets 8 registers of values to the sum of taps[m] x[t + m], and `gain` times the `newest`. Four
/// taps that lie a register apart share their loads.
template <WideValues Values>
[[gnu::always_inline]] inline void set_filtered(const double* x, std::span<const double> taps,
                                                const double* newest, double gain, double* values) {
  constexpr Index size = Values::size;
  Values sums[]{{}, {}, {}, {}, {}, {}, {}, {}};
  for (Index first = 0; first < std::ssize(taps); first += 4 * size) {
    for (Index m = first; m < first + size; ++m) {
      const Values four[]{taps[m], taps[m + size], taps[m + 2 * size], taps[m + 3 * size]};
#pragma GCC unroll 11
      for (Index k = 0; k < 11; ++k) {
        const Values loaded = Values::load(x + m + k * size);
#pragma GCC unroll 4
        for (Index tap = 0; tap < 4; ++tap) {
          if (k >= tap && k - tap < 8) {
            sums[k - tap] = fused(four[tap], loaded, sums[k - tap]);
          }
        }
      }
    }
  }
#pragma GCC unroll 8
  for (Index k = 0; k < 8; ++k) {
    fused(gain, Values::load(newest + k * size), sums[k]).store(values + k * size);
  }
}

GREYFIT_LAZY double* write_innovations(const Autoregression& colour, const SeriesView& series,
                                       double factor, double* news) {
  const Index order = std::ssize(colour.coefficients);
  std::vector<double> taps(order + 4 * line_of_doubles);  // The oldest first, and then zeros.
  std::ranges::transform(colour.coefficients, taps.rend() - order,
                         [&](double coefficient) { return -factor * coefficient; });
  on_widest([&, x = series.data()]<WideValues Values>() {
    constexpr Index group = 4 * Values::size;
    const std::span<const double> whole(taps.data(), (order + group - 1) / group * group);
    Index t = 0;
    for (; t + 2 * group + std::ssize(whole) <= series.size(); t += 2 * group) {
      set_filtered<Values>(x + t, whole, x + t + order, factor, news + t);
    }
    for (; t + order < series.size(); ++t) {
      news[t] = factor * x[t + order] + dot<Values>(taps.data(), x + t, order);
    }
  });
  return news + (series.size() - order);
}

GREYFIT_LAZY Eigen::VectorXd innovations(const Autoregression& colour, const SeriesView& series) {
  Eigen::VectorXd news(series.size() - std::ssize(colour.coefficients));
  write_innovations(colour, series, 1, news.data());
  return news;
}

}  // namespace greyfit::detail
