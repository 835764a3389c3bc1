/// @file
/// What a curve shows before any pole is fitted: its outline, and the spikes of steady
/// tones.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/projection.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/signal/peaks.hpp"

namespace greyfit::detail {

/// The complex coefficients of least squares with their variances for unit noise, by the real
/// normal equations.
struct ComplexRegression {
  Eigen::VectorXcd coefficients;
  Eigen::VectorXd variances;
  Eigen::VectorXcd residuals;

  GREYFIT_LAZY ComplexRegression(const Eigen::MatrixXcd& columns, const Eigen::VectorXcd& values) {
    const Index count = columns.cols();
    Eigen::MatrixXd real(2 * columns.rows(), 2 * count);
    real << columns.real(), -columns.imag(), columns.imag(), columns.real();
    Eigen::VectorXd target(real.rows());
    target << values.real(), values.imag();
    const Eigen::MatrixXd inverse = inverse_of_normal(real.transpose() * real);
    const Eigen::VectorXd solution = inverse * (real.transpose() * target);
    target -= real * solution;
    coefficients = solution.head(count) + Pole(0, 1) * solution.tail(count);
    variances = inverse.diagonal().head(count);
    residuals = target.head(values.size()) + Pole(0, 1) * target.tail(values.size());
  }
};

/// The response in each block of lines, apart from the other forces.
GREYFIT_LAZY [[nodiscard]] inline Curve outline_of(const Curve& curve) {
  const Index blocks = curve.size() / curve.block;
  Curve outline{Eigen::VectorXd(blocks), Eigen::VectorXcd(blocks), Eigen::VectorXd(blocks)};
  Eigen::MatrixXcd columns(curve.block, curve.forces());
  for (Index b = 0; b < blocks; ++b) {
    const Index first = b * curve.block;
    const Eigen::VectorXd root = curve.incoherence.segment(first, curve.block).array().rsqrt();
    columns.col(0) = root;
    for (Index force = 1; force < curve.forces(); ++force) {
      columns.col(force) = curve.drivers[force - 1].segment(first, curve.block).cwiseProduct(root);
    }
    const ComplexRegression fit(columns,
                                curve.values.segment(first, curve.block).cwiseProduct(root));
    outline.x[b] = curve.x.segment(first, curve.block).dot(root.cwiseAbs2()) / root.squaredNorm();
    outline.values[b] = fit.coefficients[0];
    outline.incoherence[b] = fit.variances[0];
  }
  return outline;
}

/// None unless a curve has further terms.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Curve> outlines_of(const std::vector<Curve>& curves) {
  std::vector<Curve> outlines;
  if (std::ranges::any_of(curves, [](const Curve& curve) { return curve.terms() > 1; })) {
    std::ranges::transform(curves, std::back_inserter(outlines),
                           [](const Curve& curve) { return outline_of(curve); });
  }
  return outlines;
}

/// A window spreads a steady tone over so many lines each way.
inline constexpr Index tone_lobe = 2;

enum class SharpLine : std::uint8_t { unclear, spike, pole };

/// A spike stands out with no flanks. Those of a pole fall off only as one over the distance,
/// however narrow it is.
GREYFIT_LAZY [[nodiscard]] inline SharpLine classify_line(const Curve& curve, Index line,
                                                          Index flank) {
  constexpr double clear = 8;        // Sds of the misfit of the flanks.
  constexpr double significant = 4;  // Sds of the residue.
  constexpr double sharper = 5;      // A pole peaks at so many residues if it is 0.2 lines wide.
  Eigen::MatrixXcd columns(2 * flank, 4);
  Eigen::VectorXcd values(2 * flank);
  const double spacing = curve.spacing_at(curve.x[line]);
  for (Index i = 0; i < 2 * flank; ++i) {
    const Index other = line + (i % 2 == 0 ? 1 : -1) * (tone_lobe + 1 + i / 2);
    const double distance = (curve.x[other] - curve.x[line]) / spacing;
    columns.row(i) << 1, distance, distance * distance, 1 / distance;
    values[i] = curve.values[other];
  }
  const ComplexRegression fit(columns, values);
  const double noise = fit.residuals.norm() / std::sqrt(static_cast<double>(4 * flank - 8));
  const double height = std::abs(curve.values[line] - fit.coefficients[0]);
  const double residue = std::abs(fit.coefficients[3]);
  if (residue > significant * noise * std::sqrt(fit.variances[3])) {
    return SharpLine::pole;
  }
  return height > clear * noise && height > sharper * residue ? SharpLine::spike
                                                              : SharpLine::unclear;
}

/// The lines at which a curve bends far more than noise does, and than it does nearby.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> sharp_lines(const Curve& curve, Index margin) {
  constexpr double suspect = 10;  // A second difference of so many noise sds; noise gives 2.4.
  constexpr Index nearby = 5;
  const auto bend = [&](Index line) {
    return std::norm(curve.values[line - 1] + curve.values[line + 1] - 2.0 * curve.values[line]);
  };
  std::vector<Index> lines;
  for (Index line = margin; line + margin < curve.size(); ++line) {
    const double own = bend(line);
    if (own > bend(line - 1) && own >= bend(line + 1) &&
        own > suspect * suspect * std::min(bend(line - nearby), bend(line + nearby)) &&
        own > suspect * std::max(bend(line - nearby), bend(line + nearby)) &&
        own > std::pow(suspect * noise_near(curve.values, line), 2)) {
      lines.push_back(line);
    }
  }
  return lines;
}

/// Takes the weight from each spike that no other curve shows to be a pole, and returns their
/// places.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> mute_spikes(std::vector<Curve>& curves) {
  constexpr Index flank = 10;
  constexpr double muted = 1e12;
  std::vector<std::pair<Curve*, Index>> spikes;
  std::vector<double> poles;
  for (Curve& curve : curves) {
    for (const Index line :
         curve.terms() == 1 ? sharp_lines(curve, flank + tone_lobe) : std::vector<Index>{}) {
      const SharpLine kind = classify_line(curve, line, flank);
      if (kind == SharpLine::spike) {
        spikes.emplace_back(&curve, line);
      } else if (kind == SharpLine::pole) {
        poles.push_back(curve.x[line]);
      }
    }
  }
  std::vector<double> places;
  for (const auto& [curve, line] : spikes) {
    const Index before = line - tone_lobe - 1;
    const Index after = line + tone_lobe + 1;
    const Interval lobe{curve->x[before], curve->x[after]};
    if (std::ranges::any_of(poles, [&](double place) { return lobe.contains(place); })) {
      continue;
    }
    places.push_back(curve->x[line]);
    for (Index inside = before + 1; inside < after; ++inside) {
      const double share = static_cast<double>(inside - before) / (2 * tone_lobe + 2);
      curve->values[inside] = (1 - share) * curve->values[before] + share * curve->values[after];
      curve->incoherence[inside] = muted;
    }
  }
  return places;
}

}  // namespace greyfit::detail
