/// @file
/// The bodies of detail/solver/arrow_factor.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/solver/arrow_factor.hpp"

namespace greyfit::detail {

/// Calls `visit(row, column, entry)` for the stored entries of [R z], by their places in the whole.
template <MaybeConst<ArrowFactor> Factor>
void for_each_entry(Factor& factor, const std::invocable<Index, Index, double&> auto& visit) {
  const Index shared = factor.shared_unknowns();
  const Index last = factor.unknowns();
  for (Index k = 0; k <= shared; ++k) {
    for (Index row = 0; row < shared; ++row) {
      visit(row, k < shared ? k : last, factor.shared(row, k));
    }
  }
  Index first = shared;
  for (auto& block : factor.own) {
    const Index size = block.rows();
    for (Index k = 0; k < block.cols(); ++k) {
      const Index column = k < size ? first + k : k < size + shared ? k - size : last;
      for (Index row = 0; row < size; ++row) {
        visit(first + row, column, block(row, k));
      }
    }
    first += size;
  }
}

GREYFIT_INLINE Index ArrowFactor::unknowns() const {
  Index count = shared_unknowns();
  for (const Eigen::MatrixXd& block : own) {
    count += block.rows();
  }
  return count;
}

GREYFIT_INLINE bool ArrowFactor::finite() const {
  const auto is_finite = [](const Eigen::MatrixXd& block) {
    return all_finite(block.data(), block.size());
  };
  return is_finite(shared) && std::ranges::all_of(own, is_finite);
}

GREYFIT_LAZY Eigen::VectorXd ArrowFactor::column_norms() const {
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(unknowns() + 1);
  for_each_entry(*this, [&](Index, Index column, double entry) { sums[column] += entry * entry; });
  return sums.head(sums.size() - 1).cwiseSqrt();
}

GREYFIT_LAZY Eigen::VectorXd ArrowFactor::residual() const {
  Eigen::VectorXd result(unknowns());
  Index first = shared_unknowns();
  result.head(first) = shared.col(first).head(first);
  for (const Eigen::MatrixXd& block : own) {
    result.segment(first, block.rows()) = block.col(block.cols() - 1).head(block.rows());
    first += block.rows();
  }
  return result;
}

GREYFIT_LAZY double ArrowFactor::squares() const {
  return residual().squaredNorm() + std::pow(shared(shared_unknowns(), shared_unknowns()), 2);
}

GREYFIT_LAZY Eigen::VectorXd ArrowFactor::times(const Eigen::VectorXd& step) const {
  Eigen::VectorXd result = Eigen::VectorXd::Zero(step.size());
  for_each_entry(*this, [&](Index row, Index column, double entry) {
    result[row] += column < step.size() ? entry * step[column] : 0;
  });
  return result;
}

GREYFIT_LAZY Eigen::VectorXd ArrowFactor::transposed_times(const Eigen::VectorXd& rows) const {
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(rows.size() + 1);
  for_each_entry(*this,
                 [&](Index row, Index column, double entry) { sums[column] += entry * rows[row]; });
  return sums.head(rows.size());
}

GREYFIT_LAZY Eigen::MatrixXd ArrowFactor::dense() const {
  const Index last = unknowns();
  Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(last + 1, last + 1);
  for_each_entry(*this, [&](Index row, Index column, double entry) { whole(row, column) = entry; });
  whole(last, last) = shared(shared_unknowns(), shared_unknowns());
  return whole;
}

GREYFIT_LAZY ArrowFactor ArrowFactor::after(const Eigen::VectorXd& step) const {
  const Eigen::VectorXd change = times(step);
  ArrowFactor moved = *this;
  for_each_entry(moved, [&](Index row, Index column, double& entry) {
    entry += column == step.size() ? change[row] : 0;
  });
  return moved;
}

GREYFIT_LAZY void ArrowFactor::scale_columns(const Eigen::VectorXd& factors) {
  for_each_entry(*this, [&](Index, Index column, double& entry) {
    entry *= column < factors.size() ? factors[column] : 1;
  });
}

GREYFIT_LAZY void ArrowFactor::add_diagonal(const Eigen::VectorXd& slopes,
                                            const Eigen::VectorXd& residuals) {
  // The factor of some rows and of the new ones for their `count` leading columns.
  const auto joined = [&](const Eigen::MatrixXd& rows, Index first, Index count) {
    Eigen::MatrixXd added = Eigen::MatrixXd::Zero(count, rows.cols());
    for (Index k = 0; k < count; ++k) {
      added(k, k) = slopes[first + k];
      added(k, rows.cols() - 1) = residuals[first + k];
    }
    StreamingQr qr(rows.cols());
    qr.add(rows);
    qr.add(added);
    return qr.factor();
  };
  StreamingQr common(shared.cols());
  common.add(joined(shared, 0, shared_unknowns()));
  Index first = shared_unknowns();
  for (Eigen::MatrixXd& block : own) {
    const Eigen::MatrixXd factor = joined(block, first, block.rows());
    block = factor.topRows(block.rows());
    common.add(factor.bottomRightCorner(shared.rows(), shared.cols()));
    first += block.rows();
  }
  shared = common.factor();
}

}  // namespace greyfit::detail
