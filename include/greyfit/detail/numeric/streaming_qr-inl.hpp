/// @file
/// The bodies of detail/numeric/streaming_qr.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void StreamingQr::absorb(Eigen::MatrixXd& rows, Index count) {
  for (Index j = 0; j < factor_.cols(); ++j) {
    const auto pivot = rows.col(j).head(count);
    const double below = pivot.squaredNorm();
    if (below == 0) {
      continue;
    }
    const double diagonal = factor_(j, j);
    const double length = -std::copysign(std::sqrt(diagonal * diagonal + below), diagonal);
    const double head = diagonal - length;  // The reflector is (head, pivot).
    const double inverse_length = 1 / length;
    const double inverse_head = 1 / head;
    for (Index k = j + 1; k < factor_.cols(); ++k) {
      auto other = rows.col(k).head(count);
      const double change = (factor_(j, k) * head + pivot.dot(other)) * inverse_length;
      factor_(j, k) += change;
      other += (change * inverse_head) * pivot;
    }
    factor_(j, j) = length;
  }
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
  StreamingQr qr(rows.cols());
  qr.add(rows);
  return qr.factor();
}

}  // namespace greyfit::detail
