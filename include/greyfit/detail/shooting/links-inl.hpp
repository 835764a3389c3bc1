/// @file
/// The bodies of detail/shooting/links.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/shooting/links.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Eigen::MatrixXd substitute_node(const Eigen::MatrixXd& rows,
                                             const Eigen::MatrixXd& slopes) {
  const Index shared = rows.cols() - slopes.rows() - 1;
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(rows.rows(), slopes.cols());
  result.leftCols(shared) = rows.leftCols(shared);
  result.rightCols(1) = rows.rightCols(1);
  for (Index column = 0; column < slopes.cols(); ++column) {
    for (Index state = 0; state < slopes.rows(); ++state) {
      result.col(column) += slopes(state, column) * rows.col(shared + state);
    }
  }
  return result;
}

/// The rows of the gap between the end of a leg and the next node.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd gap_after(std::span<const LegFit> fits,
                                                            const Eigen::MatrixXd& nodes,
                                                            Index leg) {
  Eigen::MatrixXd gap = fits[leg].end;
  gap.col(gap.cols() - 1) -= nodes.col(leg + 1);
  return gap;
}

GREYFIT_LAZY Linkage link_rigidly(std::span<const LegFit> fits, const Eigen::MatrixXd& nodes,
                                  const Eigen::MatrixXd& start) {
  const Index states = start.rows();
  const Index last = start.cols() - 1;
  Linkage result{.slopes = Eigen::MatrixXd(states * std::ssize(fits), last + 1)};
  const Index height = fits.front().factor.rows();
  Eigen::MatrixXd all(height * std::ssize(fits), last + 1);
  Eigen::MatrixXd slopes = start;
  for (Index leg = 0; leg < std::ssize(fits); ++leg) {
    result.slopes.middleRows(leg * states, states) = slopes;
    auto rows = all.middleRows(leg * height, height);
    rows = substitute_node(fits[leg].factor, slopes);
    const auto before = fits[leg].factor.col(fits[leg].factor.cols() - 1);
    const Eigen::VectorXd change = rows.col(last) - before;
    result.shift += change.squaredNorm();
    result.cost += fits[leg].cost + change.squaredNorm() + 2 * change.dot(before);
    if (leg + 1 < std::ssize(fits)) {
      slopes = substitute_node(gap_after(fits, nodes, leg), slopes);
    }
  }
  result.factor = triangular_factor(all);
  return result;
}

GREYFIT_LAZY Eigen::MatrixXd solve_leading(const Eigen::MatrixXd& factor, Index count) {
  Eigen::MatrixXd solution = -factor.topRightCorner(count, factor.cols() - count);
  for (Index k = count - 1; k >= 0; --k) {
    for (Index later = k + 1; later < count; ++later) {
      solution.row(k) -= factor(k, later) * solution.row(later);
    }
    solution.row(k) /= factor(k, k);
  }
  return solution;
}

GREYFIT_LAZY Linkage link_elastically(std::span<const LegFit> fits, const Eigen::MatrixXd& nodes,
                                      const Eigen::MatrixXd& start,
                                      const Eigen::VectorXd& stiffness) {
  const Index states = start.rows();
  const Index width = start.cols();
  const Index own = fits.front().factor.cols();
  const Index shared = own - states - 1;
  Linkage result{.slopes = Eigen::MatrixXd(states * std::ssize(fits), width)};

  // The columns of each stage are a leg's node, the next node, and those of the experiment.
  std::vector<Eigen::MatrixXd> by_next(fits.size());
  Eigen::MatrixXd carried = Eigen::MatrixXd::Zero(states + width, states + width);
  Eigen::MatrixXd rows(own + states, own);
  for (Index leg = 0; leg < std::ssize(fits); ++leg) {
    const bool linked = leg + 1 < std::ssize(fits);
    Eigen::MatrixXd stage = Eigen::MatrixXd::Zero(rows.rows() + carried.rows(), 2 * states + width);
    rows.topRows(own) = fits[leg].factor;
    rows.bottomRows(states).setZero();
    if (linked) {
      rows.bottomRows(states) = stiffness.asDiagonal() * gap_after(fits, nodes, leg);
      stage.block(own, states, states, states).diagonal() = -stiffness;
    }
    result.strain += rows.col(own - 1).tail(states).squaredNorm();
    result.cost += fits[leg].cost;
    if (leg == 0) {
      stage.topRightCorner(rows.rows(), width) = substitute_node(rows, start);
    } else {
      stage.topLeftCorner(rows.rows(), states) = rows.middleCols(shared, states);
      stage.block(0, 2 * states, rows.rows(), shared) = rows.leftCols(shared);
      stage.topRightCorner(rows.rows(), 1) = rows.rightCols(1);
    }
    stage.bottomLeftCorner(carried.rows(), states) = carried.leftCols(states);
    stage.bottomRightCorner(carried.rows(), width) = carried.rightCols(width);
    const Eigen::MatrixXd factor = triangular_factor(stage);
    if (leg > 0) {
      by_next[leg] = solve_leading(factor, states);
      result.shift += factor.col(factor.cols() - 1).head(states).squaredNorm();
    }
    carried = factor.bottomRightCorner(states + width, states + width);
  }
  result.factor = carried.bottomRightCorner(width, width);
  result.cost += result.strain - result.shift;

  Eigen::MatrixXd next = Eigen::MatrixXd::Zero(states, width);
  for (Index leg = std::ssize(fits) - 1; leg > 0; --leg) {
    const Eigen::MatrixXd through_next = by_next[leg].leftCols(states).lazyProduct(next);
    next = through_next + by_next[leg].rightCols(width);
    result.slopes.middleRows(leg * states, states) = next;
  }
  result.slopes.topRows(states) = start;
  return result;
}

GREYFIT_LAZY Eigen::VectorXd node_norms(std::span<const LegFit> fits) {
  Eigen::VectorXd norms(fits.front().end.rows());
  for (Index k = 0; k < norms.size(); ++k) {
    double squares = 0;
    for (const LegFit& fit : fits) {
      squares += fit.factor.col(fit.factor.cols() - 1 - norms.size() + k).squaredNorm();
    }
    // A state that no output feels is set by its links alone, whatever their stiffness.
    norms[k] = squares > 0 ? std::sqrt(squares / static_cast<double>(fits.size())) : 1;
  }
  return norms;
}

GREYFIT_LAZY double log_growth(std::span<const LegFit> fits) {
  const Eigen::VectorXd norms = node_norms(fits);
  const Index states = norms.size();
  Eigen::MatrixXd disturbances = norms.cwiseInverse().asDiagonal();
  double growth = 0;
  double most = 0;
  for (const LegFit& fit : fits) {
    const Eigen::MatrixXd moved =
        fit.end.middleCols(fit.end.cols() - 1 - states, states).lazyProduct(disturbances);
    const double factor = Eigen::MatrixXd(norms.asDiagonal() * moved).norm();
    if (factor > 0) {
      disturbances = moved / factor;
      growth = std::max(0.0, growth + std::log(factor));
      most = std::max(most, growth);
    }
  }
  return most;
}

}  // namespace greyfit::detail
