/// @file
/// Where to try a pole: at the peaks of the curves, and wherever their residuals pile up.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "greyfit/detail/modal/curve.hpp"
#include "greyfit/detail/signal/peaks.hpp"

namespace greyfit::detail {

/// Whether two poles would explain much the same lines in much the same way. The measure is the
/// cosine between their terms.
[[nodiscard]] inline bool resemble(Pole first, Pole second, double least_cosine) {
  return 4 * first.real() * second.real() >
         least_cosine * least_cosine * std::norm(first + std::conj(second));
}

struct Candidate {
  Pole pole;
  double merit = 0;
};

/// The best candidates, without those that resemble a better one or one of `excluded`.
[[nodiscard]] inline Poles distinct_poles(std::vector<Candidate> candidates, std::size_t most,
                                          double cosine, const Poles& excluded = {}) {
  constexpr double same_trial = 0.8;  // A start that close would end in the same place.
  std::ranges::sort(candidates, {}, [](const Candidate& one) {
    return std::tuple(-one.merit, one.pole.imag(), one.pole.real());
  });
  Poles kept;
  for (const Candidate& candidate : candidates) {
    const auto is_among = [&](const Poles& poles, double least) {
      return std::ranges::any_of(poles,
                                 [&](Pole one) { return resemble(one, candidate.pole, least); });
    };
    if (kept.size() < most && !is_among(kept, cosine) && !is_among(excluded, same_trial)) {
      kept.push_back(candidate.pole);
    }
  }
  return kept;
}

/// The peaks of all curves at which the phase lags, each once.
GREYFIT_LAZY [[nodiscard]] inline Poles peak_poles(std::span<const Curve> curves,
                                                   double least_prominence) {
  constexpr double same_peak = 0.6;
  std::vector<Candidate> candidates;
  for (const Curve& curve : curves) {
    for (const Peak& peak : find_peaks(curve.x, curve.values, least_prominence)) {
      if (peak.resonates()) {
        candidates.push_back({{-peak.half_width, curve.x[peak.top]}, peak.prominence});
      }
    }
  }
  const std::size_t all = candidates.size();
  return distinct_poles(std::move(candidates), all, same_peak);
}

/// Any peak, other than the `known`, that is plain from below but whose far flank the band cuts.
GREYFIT_LAZY [[nodiscard]] inline Poles cut_peaks(std::span<const Curve> curves,
                                                  const Poles& known) {
  constexpr double barely = 1.05;  // The least prominence that is not the ripple of a good curve.
  std::vector<Candidate> candidates;
  for (const Curve& curve : curves) {
    const Index last = curve.size() / 2;
    const Eigen::VectorXd x = curve.x.tail(last);
    const Eigen::VectorXcd values = curve.response().tail(last);
    for (const Peak& peak : find_peaks(x, values, barely)) {
      if (peak.resonates() && x[peak.top] + 2 * peak.half_width > x[last - 1] &&
          std::abs(values[peak.top]) > plain_prominence * std::abs(values[peak.left_foot])) {
        candidates.push_back({{-peak.half_width, x[peak.top]}, peak.prominence});
      }
    }
  }
  return distinct_poles(std::move(candidates), 1, 1, known);
}

/// Every curve's lines together, thinned to about as many as the longest has.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd common_axis(std::span<const Curve> curves) {
  std::vector<double> all;
  Index longest = 0;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    const Eigen::VectorXd& x = curves[k].x;
    if (k == 0 || x.size() != curves[k - 1].size() || x != curves[k - 1].x) {
      all.insert(all.end(), x.begin(), x.end());
      longest = std::max(longest, x.size());
    }
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  Eigen::VectorXd axis(longest);
  for (Index i = 0; i < longest; ++i) {
    axis[i] = all[i * (std::ssize(all) - 1) / (longest - 1)];
  }
  return axis;
}

/// For windows of 2, 4, 8, ... lines of `axis` that overlap by half, by how much a constant in each
/// would lower chi-squared. A pole of that width would lower it by about twice as much.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Eigen::VectorXd> window_gains(
    std::span<const Curve> curves, const Eigen::VectorXd& axis) {
  std::vector<Eigen::VectorXd> gains;
  for (Index cells = axis.size(); cells >= 2; cells = (cells + 1) / 2) {
    gains.emplace_back(Eigen::VectorXd::Zero(cells - 1));
  }
  for (const Curve& curve : curves) {
    Eigen::VectorXcd sums = Eigen::VectorXcd::Zero(axis.size() + 1);
    Eigen::VectorXd weights = Eigen::VectorXd::Zero(axis.size() + 1);
    for (Index line = 0, cell = 0; line < curve.size(); ++line) {
      while (axis[cell] < curve.x[line]) {
        ++cell;
      }
      sums[cell] += curve.weights[line] * curve.residuals[line];
      weights[cell] += curve.weights[line];
    }
    for (Eigen::VectorXd& level : gains) {
      for (Index cell = 0; cell <= level.size(); ++cell) {
        const bool last = cell == level.size();
        const std::complex<double> sum = sums[cell] + (last ? 0.0 : sums[cell + 1]);
        const double weight = weights[cell] + (last ? 0.0 : weights[cell + 1]);
        if (!last && weight > 0) {
          level[cell] += std::norm(sum) / weight;
        }
        if (cell % 2 == 0) {
          sums[cell / 2] = sum;
          weights[cell / 2] = weight;
        }
      }
    }
  }
  return gains;
}

/// A pole for each window that would gain more than `least_gain`, and more than its neighbours.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Candidate> residual_candidates(
    std::span<const Curve> curves, const Eigen::VectorXd& axis, double least_gain) {
  constexpr double widths_in_window = 2.8;  // The window that best resembles a pole's term.
  std::vector<Candidate> candidates;
  Index step = 1;
  for (const Eigen::VectorXd& level : window_gains(curves, axis)) {
    for (Index cell = 0; cell < level.size(); ++cell) {
      if (level[cell] > least_gain && level[cell] >= level[std::max<Index>(cell - 1, 0)] &&
          level[cell] >= level[std::min(cell + 1, level.size() - 1)]) {
        const double from = axis[cell * step];
        const double to = axis[std::min((cell + 2) * step, axis.size()) - 1];
        candidates.push_back({{(from - to) / widths_in_window, (from + to) / 2}, level[cell]});
      }
    }
    step *= 2;
  }
  return candidates;
}

}  // namespace greyfit::detail
