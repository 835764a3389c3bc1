/// @file
/// Starting values from the amplitudes alone. With the side of the backbone that each point is on,
/// and the height T of the tip, the balance is a regression in k, k3 and the force:
///
///     w^2 = k + 3/4 k3 X^2 - side force sqrt(1 / X^2 - 1 / T^2).
///
/// The sides are tried for backbones through the highest point, and T over a few multiples of it.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/resonance/curve_model.hpp"

namespace greyfit::detail::resonance {

class CurveStarts {
 public:
  /// Refers to the evidence.
  CurveStarts(const Evidence& evidence, const Rig& rig)
      : points_(evidence.points), rig_(rig), tops_(evidence.extents.size()) {
    for (std::size_t k = 0; k < points_.size(); ++k) {
      const CurvePoint& point = points_[k];
      heights_.push_back(point.squared > 0 ? point.amplitude / rig.sensed(std::sqrt(point.squared))
                                           : 0);
      if (point.amplitude == evidence.extents[point.curve].highest) {
        tops_[point.curve] = k;
      }
    }
    top_ = std::ranges::max(tops_, {}, [&](std::size_t k) { return points_[k].amplitude; });
  }

  /// Those that are finite and physical.
  GREYFIT_LAZY [[nodiscard]] std::vector<Eigen::VectorXd> all(bool bent) const {
    constexpr int backbones = 24;
    const CurvePoint& top = points_[top_];
    const auto [lowest, highest] = std::ranges::minmax(points_, {}, &CurvePoint::squared);
    std::set<std::vector<bool>> splits;
    for (int k = 0; k <= (bent ? backbones : 0); ++k) {
      const double foot = std::lerp(lowest.squared, highest.squared, (k - 0.5) / backbones);
      const double bend = k == 0 ? 0 : top.squared - foot;
      for (const double margin : {-1e-9, 1e-9}) {  // The highest point may be on either side.
        std::vector<bool> below(points_.size());
        for (std::size_t i = 0; i < below.size(); ++i) {
          const double share = heights_[i] / heights_[top_];
          below[i] = points_[i].squared * (1 + margin) < top.squared + bend * (share * share - 1);
        }
        splits.insert(below);
      }
    }
    std::vector<Eigen::VectorXd> starts;
    for (const std::vector<bool>& below : splits) {
      for (const double tip : {1.02, 1.2, 2.5}) {
        const Eigen::VectorXd values = regression(below, tip, bent);
        if (values.allFinite() && values[place_of(TermKind::linear_stiffness)] > 0 &&
            values.tail(std::ssize(tops_)).minCoeff() > 0) {
          starts.push_back(values);
        }
      }
    }
    starts.push_back(plain());
    return starts;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd regression(const std::vector<bool>& below, double tip,
                                                        bool bent) const {
    const Index curves = std::ssize(tops_);
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(std::ssize(points_), 3 + curves);
    for (Index k = 0; k < rows.rows(); ++k) {
      const CurvePoint& point = points_[k];
      const double height = heights_[k];
      const double share = point.amplitude / (tip * points_[tops_[point.curve]].amplitude);
      // Each row is multiplied by the height, since the noise spoils low points most.
      rows(k, 0) = height;
      rows(k, 1) = bent ? 0.75 * height * height * height : 0;
      rows(k, 2 + point.curve) = (below[k] ? -1 : 1) * rig_.driven(std::sqrt(point.squared)) *
                                 std::sqrt(1 - share * share);
      rows(k, 2 + curves) = -height * point.squared;
      rows.row(k) *= height > 0 ? std::sqrt(share) : 0;
    }
    const Eigen::VectorXd sizes = rows.colwise().norm().cwiseMax(1e-300);
    rows *= sizes.cwiseInverse().asDiagonal();
    const Eigen::MatrixXd normal = product(rows.transpose(), rows);
    if (!normal.allFinite()) {
      return Eigen::VectorXd::Constant(gains_at + curves, missing);
    }
    const Index last = 2 + curves;
    const Eigen::VectorXd found = sizes[last] * ScaledSvd(normal.topLeftCorner(last, last),
                                                          normal.diagonal().head(last), 1e-13)
                                                    .step(normal.col(last).head(last), infinity)
                                                    .cwiseQuotient(sizes.head(last));
    const double rate = std::sqrt(points_[top_].squared);
    Eigen::VectorXd values = Eigen::VectorXd::Zero(gains_at + curves);
    values[place_of(TermKind::linear_stiffness)] = found[0];
    values[place_of(TermKind::cubic_stiffness)] = found[1];
    values.tail(curves) = found.tail(curves);
    values[place_of(TermKind::linear_damping)] =
        found[2 + points_[top_].curve] * rig_.driven(rate) / (rate * tip * heights_[top_]);
    return values;
  }

  /// A well damped resonance at the highest point, for when no regression is physical.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd plain() const {
    const double squared =
        points_[top_].squared > 0 ? points_[top_].squared : points_.back().squared / 4;
    const double rate = std::sqrt(squared);
    Eigen::VectorXd values = Eigen::VectorXd::Zero(gains_at + std::ssize(tops_));
    values[place_of(TermKind::linear_stiffness)] = squared;
    values[place_of(TermKind::linear_damping)] = rate / 2;
    for (Index curve = 0; curve < std::ssize(tops_); ++curve) {
      values[gains_at + curve] =
          points_[tops_[curve]].amplitude * squared / (2 * rig_.sensed(rate) * rig_.driven(rate));
    }
    return values;
  }

  const std::vector<CurvePoint>& points_;
  Rig rig_;
  std::vector<double> heights_;
  std::vector<std::size_t> tops_;  ///< Each curve's highest point.
  std::size_t top_ = 0;            ///< And the highest of all.
};

}  // namespace greyfit::detail::resonance
