/// @file
/// The bodies of detail/numeric/streaming_qr.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void StreamingQr::absorb(Eigen::MatrixXd& rows, Index count) {
  on_widest([&]<WideValues Values>() {
    for (Index j = 0; j < factor_.cols(); ++j) {
      const double* pivot = rows.data() + j * rows.rows();
      const double below = dot<Values>(pivot, pivot, count);
      if (below == 0) {
        continue;
      }
      const double diagonal = factor_(j, j);
      const double length = -std::copysign(std::sqrt(diagonal * diagonal + below), diagonal);
      const double head = diagonal - length;  // The reflector is (head, pivot).
      const double inverse_length = 1 / length;
      const double inverse_head = 1 / head;
      for (Index k = j + 1; k < factor_.cols(); ++k) {
        double* other = rows.data() + k * rows.rows();
        const double change =
            (factor_(j, k) * head + dot<Values>(pivot, other, count)) * inverse_length;
        factor_(j, k) += change;
        each_of<Values>(count, [=]<WideValues Some>(Index i) {
          fused(change * inverse_head, Some::load(pivot + i), Some::load(other + i))
              .store(other + i);
        });
      }
      factor_(j, j) = length;
    }
  });
}

GREYFIT_INLINE void StreamingQr::add(const Eigen::MatrixXd& rows) {
  Eigen::MatrixXd workspace(std::min<Index>(128, rows.rows()), factor_.cols());
  for (Index first = 0; first < rows.rows(); first += workspace.rows()) {
    const Index count = std::min(workspace.rows(), rows.rows() - first);
    workspace.topRows(count) = rows.block(first, 0, count, workspace.cols());
    absorb(workspace, count);
  }
}

GREYFIT_INLINE Eigen::MatrixXd triangular_factor(const Eigen::MatrixXd& rows) {
  return triangular_factor(columns_of(rows), rows.rows());
}

GREYFIT_INLINE Eigen::MatrixXd triangular_factor(const Columns& columns, Index rows) {
  constexpr Index block =
      272;  // Enough to repay a reflector's root; and no power of 2, for the cache.
  StreamingQr qr(std::ssize(columns));
  Eigen::MatrixXd workspace(std::min(block, rows), std::ssize(columns));
  for (Index first = 0; first < rows; first += block) {
    const Index count = std::min(block, rows - first);
    for (Index k = 0; k < workspace.cols(); ++k) {
      std::copy_n(columns[k] + first, count, &workspace(0, k));
    }
    qr.absorb(workspace, count);
  }
  return qr.factor();
}

}  // namespace greyfit::detail
