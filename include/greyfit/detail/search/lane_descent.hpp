/// @file
/// Levenberg-Marquardt on a Follower, from starts that may be wrong by many decades.
///
/// One pass in lanes gives the differences, and another tries eight dampings at once in two
/// geometries. Adding a step lets a value change its sign; multiplying by one lets it change its
/// size.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "greyfit/detail/search/follower.hpp"

namespace greyfit::detail::search {

struct Candidate {
  Eigen::VectorXd values{};  ///< Of Follower::unknowns.
  double cost = infinity;    ///< The share of the variance that it leaves.
};

class LaneDescent {
 public:
  GREYFIT_LAZY LaneDescent(Follower& follower, const Objective& problem)
      : follower_(follower),
        lower_(Eigen::VectorXd::Constant(std::ssize(follower.unknowns) + 1,
                                         -infinity)),  // A term's too.
        upper_(-lower_) {
    for (Index k = 0; k < std::ssize(follower.unknowns); ++k) {
      const Parameter& parameter = problem.parameters()[follower.unknowns[k]];
      constexpr double least_positive = 1e-30;
      lower_[k] = std::max(parameter.lower, parameter.log_scale ? least_positive : -infinity);
      upper_[k] = parameter.upper;
    }
  }

  /// The costs of the candidates, which are first moved within the bounds.
  GREYFIT_LAZY [[nodiscard]] Lanes costs(Points& candidates) {
    for (Index k = 0; k < candidates.cols(); ++k) {
      candidates.col(k) = candidates.col(k).max(lower_[k]).min(upper_[k]);
    }
    const Points errors = follower_.errors(candidates);
    Lanes sums = Lanes::Zero();
    for (Index i = 0; i < errors.cols(); ++i) {
      sums += errors.col(i).square();
    }
    return (sums.isFinite() && candidates.isFinite().rowwise().all()).select(sums, infinity);
  }

  /// The best of them, and its lane.
  GREYFIT_LAZY [[nodiscard]] Candidate best_of(Points candidates, Index* lane = nullptr) {
    Index best = 0;
    const double cost = costs(candidates).minCoeff(&best);
    if (lane != nullptr) {
      *lane = best;
    }
    return {candidates.row(best).transpose(), cost};
  }

  /// Stops when an iteration gains less than `precision` of the cost. One that is far above `rival`
  /// must gain much more, or is given up.
  GREYFIT_LAZY [[nodiscard]] Candidate descend(const Eigen::VectorXd& start, double precision,
                                               double rival = infinity) {
    constexpr int most_iterations = 40;
    constexpr double hopeless = 0.01;  // At this rate, no iterations that are left halve the cost.
    Candidate at = best_of(in_every_lane(start));
    double damping = 1e-3;
    for (int iteration = 0, slow = 0; iteration < most_iterations && slow < 2 && at.cost < infinity;
         ++iteration) {
      Index lane = 0;
      Candidate next = best_of(steps_from(at, damping), &lane);
      const double least_gain = at.cost > 2 * rival ? hopeless : precision;
      slow = next.cost < (1 - least_gain) * at.cost ? 0 : slow + 1;
      if (next.cost < at.cost) {
        at = std::move(next);
        damping = std::clamp(damping_in(lane, damping), 1e-7, 1e3);
      } else {
        damping *= 1e4;
      }
    }
    return at;
  }

 private:
  static constexpr Index dampings = Field::lanes / 2;

  /// A decade apart, around the last that served.
  [[nodiscard]] static double damping_in(Index lane, double middle) {
    return middle * std::pow(10.0, static_cast<double>(lane % dampings) - 0.5 * dampings);
  }

  /// The slopes of the errors by the unknowns, and the errors in a last column.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd linearised(const Eigen::VectorXd& values) {
    constexpr double nudge = 1e-6;  // Of a value, or of 1 where that is 0.
    const Index count = values.size();
    Eigen::MatrixXd rows;
    for (Index first = 0; first < count; first += Field::lanes - 1) {
      const Index width = std::min<Index>(Field::lanes - 1, count - first);
      Points moved = in_every_lane(values);
      for (Index k = first; k < first + width; ++k) {
        const double change = nudge * (values[k] != 0 ? std::abs(values[k]) : 1);
        moved(1 + k - first, k) += values[k] + change <= upper_[k] ? change : -change;
      }
      const Points errors = follower_.errors(moved);
      rows.resize(errors.cols(), count + 1);
      rows.col(count) = errors.row(0).transpose();
      for (Index k = first; k < first + width; ++k) {
        rows.col(k) = (errors.row(1 + k - first) - errors.row(0)).transpose() /
                      (moved(1 + k - first, k) - values[k]);
        if (!rows.col(k).allFinite()) {
          rows.col(k).setZero();
        }
      }
    }
    return rows;
  }

  GREYFIT_LAZY [[nodiscard]] Points steps_from(const Candidate& at, double damping) {
    constexpr double longest = 4;  // In the logarithm: a factor of 55.
    const Index count = at.values.size();
    const Eigen::MatrixXd rows = linearised(at.values);
    Eigen::MatrixXd products(count + 1, count + 1);
    for (Index i = 0; i <= count; ++i) {
      for (Index j = 0; j <= i; ++j) {
        products(i, j) = products(j, i) = rows.col(i).dot(rows.col(j));
      }
    }
    const Eigen::ArrayXd norms = products.diagonal().head(count).array().sqrt();
    const Eigen::ArrayXd by_effect = (norms > 0).select(std::sqrt(at.cost) / norms, 0);
    const Eigen::ArrayXd by_size =
        (at.values.array() != 0).select(at.values.array().abs(), by_effect);
    Points trials = in_every_lane(at.values);
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      const Eigen::VectorXd scale = lane < dampings ? by_effect : by_size;
      Eigen::MatrixXd normal =
          scale.asDiagonal() * products.topLeftCorner(count, count) * scale.asDiagonal();
      normal.diagonal().array() += at.cost * damping_in(lane, damping);
      const Eigen::VectorXd step =
          normal.llt().solve(-scale.cwiseProduct(products.col(count).head(count)));
      for (Index k = 0; k < count; ++k) {
        const double value = at.values[k];
        const double change = scale[k] * step[k];
        trials(lane, k) = lane < dampings || value == 0
                              ? value + change
                              : value * std::exp(std::clamp(change / value, -longest, longest));
      }
    }
    return trials;
  }

  Follower& follower_;
  Eigen::VectorXd lower_;
  Eigen::VectorXd upper_;
};

}  // namespace greyfit::detail::search
