/// @file
/// Coordinates in which a posterior is close to a standard normal, so that simple proposals work.
///
/// Three invertible maps lead from such a "white" point w to the free parameters x:
///
///     v_k = spread_k w_k + a quadratic in v_1 ... v_(k-1)     bends a curved ridge
///     z   = centre + factor v, maybe in reverse order         scales and correlates
///     x_k = z_k, or an exponential or logistic function of it keeps within the bounds
///
/// Only the last has a Jacobian that varies. All three are fitted to draws by maximum likelihood.
/// A poor fit costs time, never correctness.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit::detail {

/// Coordinates that gain less than this are no better, and the plainer ones are kept.
inline constexpr double negligible_entropy = 1e-3;

[[nodiscard]] inline bool transforms(const Interval& range) {
  return range.lower > -infinity || range.upper < infinity;
}

/// Maps the inside of an interval onto the whole line: the identity, a logarithm or a logit.
[[nodiscard]] inline double unbounded(double value, const Interval& range) {
  const bool below = range.lower > -infinity;
  const bool above = range.upper < infinity;
  if (!below && !above) {
    return value;
  }
  return (below ? std::log(value - range.lower) : 0) - (above ? std::log(range.upper - value) : 0);
}

/// The inverse of unbounded().
[[nodiscard]] inline double bounded(double coordinate, const Interval& range) {
  if (range.upper == infinity) {
    return range.lower == -infinity ? coordinate : range.lower + std::exp(coordinate);
  }
  if (range.lower == -infinity) {
    return range.upper - std::exp(-coordinate);
  }
  const double margin = (range.upper - range.lower) / (1 + std::exp(std::abs(coordinate)));
  return coordinate < 0 ? range.lower + margin : range.upper - margin;
}

/// The derivative of bounded() where it takes this value; zero on a bound.
[[nodiscard]] inline double bounded_slope(double value, const Interval& range) {
  if (range.upper == infinity) {
    return range.lower == -infinity ? 1 : value - range.lower;
  }
  if (range.lower == -infinity) {
    return range.upper - value;
  }
  return (value - range.lower) * ((range.upper - value) / (range.upper - range.lower));
}

/// The position of v_k in the list of terms 1, v0, v0 v0, v1, v0 v1, v1 v1, v2, ...
[[nodiscard]] constexpr Index term_of(Index k) { return (k + 1) * (k + 2) / 2; }

/// Fills in the terms that v_k brings.
inline void add_terms(Eigen::VectorXd& terms, const Eigen::VectorXd& point, Index k) {
  terms[term_of(k)] = point[k];
  for (Index j = 0; j <= k; ++j) {
    terms[term_of(k) + 1 + j] = point[j] * point[k];
  }
}

struct ChainCoordinates {
  std::vector<Interval> ranges{};  ///< The whole line where a parameter is not transformed.
  Eigen::VectorXd centre{};
  Eigen::MatrixXd factor{};  ///< Lower triangular.
  Eigen::MatrixXd bend{};    ///< Column k: the coefficients of the terms before v_k. May be empty.
  Eigen::VectorXd spread{};
  bool reversed = false;  ///< Only later coordinates can bend with earlier ones, so order matters.

  [[nodiscard]] Index size() const { return centre.size(); }

  [[nodiscard]] Index parameter_at(Index k) const { return reversed ? size() - 1 - k : k; }

  /// Turns a white point into parameter values in place, and returns the log Jacobian up to a
  /// constant. `terms` is workspace.
  GREYFIT_LAZY double to_values(Eigen::VectorXd& point, Eigen::VectorXd& terms) const {
    terms.resize(bend.rows());
    for (Index k = 0; k < bend.cols(); ++k) {
      terms[0] = 1;
      point[k] = spread[k] * point[k] + bend.col(k).head(term_of(k)).dot(terms.head(term_of(k)));
      add_terms(terms, point, k);
    }
    for (Index k = size() - 1; k >= 0; --k) {
      double sum = 0;
      for (Index j = 0; j <= k; ++j) {
        sum += factor(k, j) * point[j];
      }
      point[k] = sum;
    }
    if (reversed) {
      std::reverse(point.data(), point.data() + size());
    }
    double log_jacobian = 0;
    for (Index k = 0; k < size(); ++k) {
      point[k] = bounded(centre[k] + point[k], ranges[k]);
      if (const double slope = bounded_slope(point[k], ranges[k]); slope != 1) {
        log_jacobian += std::log(slope);
      }
    }
    return log_jacobian;
  }

  /// The point v of these parameter values.
  [[nodiscard]] Eigen::VectorXd to_bent(const Eigen::VectorXd& values) const {
    Eigen::VectorXd point(size());
    for (Index k = 0; k < size(); ++k) {
      const Index i = parameter_at(k);
      double rest = unbounded(values[i], ranges[i]) - centre[i];
      for (Index j = 0; j < k; ++j) {
        rest -= factor(k, j) * point[j];
      }
      point[k] = rest / factor(k, k);
    }
    return point;
  }

  /// The inverse of to_values().
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd to_white(const Eigen::VectorXd& values) const {
    const Eigen::VectorXd bent = to_bent(values);
    Eigen::VectorXd white = bent;
    Eigen::VectorXd terms = Eigen::VectorXd::Ones(bend.rows());
    for (Index k = 0; k < bend.cols(); ++k) {
      white[k] = (bent[k] - bend.col(k).head(term_of(k)).dot(terms.head(term_of(k)))) / spread[k];
      add_terms(terms, bent, k);
    }
    return white;
  }
};

auto fields(MaybeConst<ChainCoordinates> auto& item) {
  return std::tie(item.ranges, item.centre, item.factor, item.bend, item.spread, item.reversed);
}

GREYFIT_LAZY [[nodiscard]] inline double mean_log_slope(const Eigen::MatrixXd& draws, Index column,
                                                        const Interval& range) {
  const auto log_slope = [&](double value) { return std::log(bounded_slope(value, range)); };
  return transforms(range) ? draws.col(column).unaryExpr(log_slope).mean() : 0;
}

/// Chooses which parameters to transform: those that make the draws, in rows, likeliest under a
/// normal. A logarithm suits a skewed parameter, but would bend a straight ridge.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Interval> choose_ranges(
    const Eigen::MatrixXd& draws, const std::vector<Interval>& bounds) {
  const Index size = draws.cols();
  Eigen::MatrixXd both(draws.rows(), 2 * size);
  Eigen::VectorXd log_slopes(size);
  std::vector<Index> candidates;
  for (Index k = 0; k < size; ++k) {
    const auto column = draws.col(k).array();
    both.col(k) = column;
    both.col(size + k) = column.unaryExpr([&](double x) { return unbounded(x, bounds[k]); });
    log_slopes[k] = mean_log_slope(draws, k, bounds[k]);
    if (!both.col(size + k).allFinite()) {
      both.col(size + k) = column;
    } else if (transforms(bounds[k])) {
      candidates.push_back(k);
    }
  }
  const Eigen::MatrixXd root = triangular_factor(both.rowwise() - both.colwise().mean());
  const auto entropy = [&](const std::vector<bool>& transformed) {
    Eigen::MatrixXd chosen(2 * size, size);
    double sum = 0;
    for (Index k = 0; k < size; ++k) {
      chosen.col(k) = root.col(transformed[k] ? size + k : k);
      sum += transformed[k] ? log_slopes[k] : 0;
    }
    return sum + triangular_factor(chosen).diagonal().array().abs().log().sum();
  };
  // Parameters on one ridge must change together, so search from "none" and from "all".
  std::vector<Interval> ranges(size);
  double best = infinity;
  for (const bool all : {false, true}) {
    std::vector<bool> transformed(size);
    for (const Index k : candidates) {
      transformed[k] = all;
    }
    double least = entropy(transformed);
    for (const Index k : candidates) {
      transformed[k] = !all;
      const double trial = entropy(transformed);
      transformed[k] = trial < least - negligible_entropy ? !all : all;
      least = transformed[k] == all ? least : trial;
    }
    if (least < best - negligible_entropy) {
      best = least;
      for (Index k = 0; k < size; ++k) {
        ranges[k] = transformed[k] ? bounds[k] : Interval{};
      }
    }
  }
  return ranges;
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd bent_rows(const ChainCoordinates& coordinates,
                                                            const Eigen::MatrixXd& draws) {
  Eigen::MatrixXd rows(draws.rows(), draws.cols());
  for (Index row = 0; row < draws.rows(); ++row) {
    rows.row(row) = coordinates.to_bent(draws.row(row));
  }
  return rows;
}

/// Moves the factor to the covariance of the draws, as far as their noise allows (the shrinkage
/// of Ledoit and Wolf). The covariance is never formed, for a narrow ridge would not survive that.
GREYFIT_LAZY inline void fit_factor(ChainCoordinates& coordinates, const Eigen::MatrixXd& draws,
                                    double effective) {
  const Index size = coordinates.size();
  const Eigen::MatrixXd root =
      triangular_factor(bent_rows(coordinates, draws)) / std::sqrt(draws.rows());
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(size, size);
  const double level = std::clamp(root.squaredNorm() / static_cast<double>(size), 1e-6, 1.0);
  const double noise = level * level * static_cast<double>(size * (size + 1)) / effective;
  const Eigen::MatrixXd change = root.transpose().lazyProduct(root) - level * identity;
  const double shrinkage = std::clamp(noise / change.squaredNorm(), 1e-6, 0.5);
  Eigen::MatrixXd stacked(2 * size, size);
  stacked.topRows(size) = std::sqrt(1 - shrinkage) * root;
  stacked.bottomRows(size) = std::sqrt(shrinkage * level) * identity;
  coordinates.factor =
      coordinates.factor.lazyProduct(triangular_factor(stacked).transpose()).eval();
}

/// Regresses each v_k on the terms before it, and keeps the regressions that explain clearly more
/// than chance would. One triangular factor holds them all, because they are nested.
/// Returns the fall in entropy, less what chance would give.
GREYFIT_LAZY inline double fit_bend(ChainCoordinates& coordinates, const Eigen::MatrixXd& draws,
                                    double effective) {
  constexpr Index most_bent = 12;     // The terms grow with the square of this.
  constexpr double least_gain = 0.1;  // A straight fit that is within 5% in sd will do.
  const Index size = std::min(coordinates.size(), most_bent);
  const Eigen::MatrixXd bent = bent_rows(coordinates, draws);
  Eigen::VectorXd terms = Eigen::VectorXd::Ones(term_of(size));
  Eigen::MatrixXd design(draws.rows(), term_of(size - 1) + 1);
  for (Index row = 0; row < draws.rows(); ++row) {
    const Eigen::VectorXd point = bent.row(row);
    for (Index k = 0; k < size; ++k) {
      add_terms(terms, point, k);
    }
    design.row(row) = terms.head(design.cols());
  }
  const Eigen::MatrixXd root = triangular_factor(design) / std::sqrt(draws.rows());
  Eigen::MatrixXd bend = Eigen::MatrixXd::Zero(terms.size(), size);
  Eigen::VectorXd spread = Eigen::VectorXd::Ones(size);
  double total = 0;
  for (Index k = 1; k < size && draws.rows() > 10 * term_of(k); ++k) {
    const Index count = term_of(k);
    const double left = std::abs(root(count, count));
    const double gain = 2 * std::log(root.col(count).norm() / left);
    Eigen::VectorXd coefficients = root.col(count).head(count);
    for (Index j = count - 1; j >= 0; --j) {
      coefficients[j] /= root(j, j);
      coefficients.head(j) -= double{coefficients[j]} * root.col(j).head(j);
    }
    if (gain > least_gain + 2 * static_cast<double>(count) / effective && std::isfinite(gain) &&
        coefficients.allFinite()) {
      bend.col(k).head(count) = coefficients;
      spread[k] = left;
      total += gain / 2 - static_cast<double>(count) / effective;
    }
  }
  if (total > 0) {
    coordinates.bend = bend;
    coordinates.spread = spread;
  }
  return total;
}

/// Up to a constant, that of the parameters if the points v were normal with the draws' covariance.
GREYFIT_LAZY [[nodiscard]] inline double normal_entropy(const ChainCoordinates& coordinates,
                                                        const Eigen::MatrixXd& draws) {
  const Eigen::MatrixXd root = triangular_factor(bent_rows(coordinates, draws));
  double entropy =
      root.diagonal().cwiseProduct(coordinates.factor.diagonal()).array().abs().log().sum();
  for (Index k = 0; k < draws.cols(); ++k) {
    entropy += mean_log_slope(draws, k, coordinates.ranges[k]);
  }
  return entropy;
}

/// The coordinates without a bend that suit the draws under these transformations.
GREYFIT_LAZY [[nodiscard]] inline ChainCoordinates fit_straight(const ChainCoordinates& old,
                                                                std::vector<Interval> ranges,
                                                                const Eigen::MatrixXd& draws,
                                                                double effective) {
  ChainCoordinates next{.ranges = std::move(ranges),
                        .centre = old.centre,
                        .factor = old.factor,
                        .reversed = old.reversed};
  for (Index k = 0; k < next.size(); ++k) {
    const Interval& range = next.ranges[k];
    next.centre[k] = draws.col(k).unaryExpr([&](double x) { return unbounded(x, range); }).mean();
    const double middle = draws.col(k).mean();
    next.factor.row(next.parameter_at(k)) *=
        bounded_slope(middle, old.ranges[k]) / bounded_slope(middle, range);
  }
  fit_factor(next, draws, effective);
  return next;
}

/// The coordinates that suit these draws, which are worth `effective` independent ones. A
/// transformation that helps a straight fit can spoil a bent one, so "none" is tried too.
GREYFIT_LAZY [[nodiscard]] inline ChainCoordinates refit(const ChainCoordinates& old,
                                                         const Eigen::MatrixXd& draws,
                                                         double effective,
                                                         const std::vector<Interval>& bounds) {
  ChainCoordinates best = old;
  double least = infinity;
  for (const auto& ranges : {choose_ranges(draws, bounds), std::vector<Interval>(old.size())}) {
    const bool plain = std::ranges::none_of(ranges, transforms);
    const ChainCoordinates straight = fit_straight(old, ranges, draws, effective);
    const double entropy = normal_entropy(straight, draws);
    for (const bool mirrored : {false, true}) {
      ChainCoordinates next = straight;
      if (mirrored) {
        next.reversed = !next.reversed;
        next.factor = triangular_factor(next.factor.transpose().rowwise().reverse()).transpose();
      }
      // A bend in the parameters themselves tends to hold beyond the draws, so it wins a near tie.
      const double gain = fit_bend(next, draws, effective);
      const double left = entropy - gain * (plain ? 1.2 : 1);
      if (std::isfinite(left) && left < least) {
        least = left;
        best = std::move(next);
      }
    }
    if (plain) {
      break;
    }
  }
  return best;
}

}  // namespace greyfit::detail
