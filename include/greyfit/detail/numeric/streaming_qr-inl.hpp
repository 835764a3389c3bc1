/// @file
/// The bodies of detail/numeric/streaming_qr.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

GREYFIT_LAZY void StreamingQr::absorb(Eigen::MatrixXd& rows, Index count) {
  const Index columns = factor_.cols();
  const auto column = [&](Index k) { return rows.data() + k * rows.rows(); };
  Eigen::VectorXd products(columns);  // With the pivot; each reflection finds those of the next.
  on_widest([&]<WideValues Values>() {
    for (Index k = 0; k < columns; ++k) {
      products[k] = dot<Values>(column(0), column(k), count);
    }
    for (Index j = 0; j < columns; ++j) {
      const double diagonal = factor_(j, j);
      const bool reflects = products[j] != 0;
      const double length = -std::copysign(std::sqrt(diagonal * diagonal + products[j]), diagonal);
      const double head = diagonal - length;  // The reflector is (head, pivot).
      const double inverse_length = reflects ? 1 / length : 0;
      const double inverse_head = reflects ? 1 / head : 0;
      for (Index k = j + 1; k < columns; ++k) {
        const double change = (factor_(j, k) * head + products[k]) * inverse_length;
        factor_(j, k) += change;
        products[k] = sum_of<Values>(
            count, [share = change * inverse_head, pivot = column(j), next = column(j + 1),
                    other = column(k)]<WideValues Some>(Index i) {
              const Some value = fused(share, Some::load(pivot + i), Some::load(other + i));
              value.store(other + i);
              return value * Some::load(next + i);
            });
      }
      factor_(j, j) = reflects ? length : diagonal;
    }
  });
}

GREYFIT_LAZY void StreamingQr::add(const Eigen::MatrixXd& rows) {
  Eigen::MatrixXd workspace(std::min<Index>(128, rows.rows()), factor_.cols());
  for (Index first = 0; first < rows.rows(); first += workspace.rows()) {
    const Index count = std::min(workspace.rows(), rows.rows() - first);
    workspace.topRows(count) = rows.block(first, 0, count, workspace.cols());
    absorb(workspace, count);
  }
}

GREYFIT_LAZY Eigen::MatrixXd triangular_factor(const Eigen::MatrixXd& rows) {
  return triangular_factor(columns_of(rows), rows.rows());
}

GREYFIT_LAZY Eigen::MatrixXd triangular_factor(const Columns& columns, Index rows) {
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
