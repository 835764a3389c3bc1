/// @file
/// The bodies of detail/assess/covariance.hpp.
#pragma once

#include <span>

#include "greyfit/detail/assess/covariance.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Covariance::Covariance(const ArrowColumns& root, double sd)
    : plus_(sd * root.full), shared_(root.full.rows()) {
  for (const Eigen::MatrixXd& block : root.own) {
    own_.emplace_back(sd * sd * product(block, block.transpose()));
    shared_ -= block.rows();
  }
}

/// With G the full columns of W and P its blocks, the sandwich is L L' for L = G (F G)' + P P' F'.
/// The second term Q has blocks only. If the columns of Y are an orthonormal basis of F G, then
/// L L' = (L Y)(L Y)' + Q Q' - (Q Y)(Q Y)'.
GREYFIT_LAZY Covariance::Covariance(const ArrowColumns& root, const ArrowFactor& filling)
    : shared_(filling.shared_unknowns()) {
  constexpr double rounding = 1e-12;  // Of the strongest noise; weaker directions have none.
  Eigen::MatrixXd filled(root.full.rows(), root.full.cols());
  for (Index k = 0; k < filled.cols(); ++k) {
    filled.col(k) = filling.times(root.full.col(k));
  }
  const Eigen::MatrixXd triangle = triangular_factor(filled);
  if (root.own.empty()) {
    plus_ = product(root.full, triangle.transpose());
    return;
  }
  const ScaledSvd svd(triangle, Eigen::VectorXd::Ones(filled.cols()), rounding);
  const Eigen::MatrixXd basis = product(filled, svd.inverse_root());
  minus_ = Eigen::MatrixXd::Zero(basis.rows(), basis.cols());
  Index first = shared_;
  for (Index block = 0; block < std::ssize(root.own); ++block) {
    const Eigen::MatrixXd& own = root.own[block];
    const Index size = own.rows();
    const Eigen::MatrixXd term =
        product(own, product(filling.own[block].leftCols(size), own).transpose());
    minus_.middleRows(first, size) = product(term, basis.middleRows(first, size));
    own_.push_back(product(term, term.transpose()));
    first += size;
  }
  plus_ = product(root.full, product(triangle.transpose(), svd.range()));
  plus_ += minus_;
}

GREYFIT_LAZY Eigen::VectorXd Covariance::sds() const {
  Eigen::VectorXd variances = plus_.rowwise().squaredNorm();
  Index row = shared_;
  for (const Eigen::MatrixXd& block : own_) {
    for (Index k = 0; k < block.rows(); ++k, ++row) {
      variances[row] += block(k, k) - (minus_.size() > 0 ? minus_.row(row).squaredNorm() : 0);
    }
  }
  return variances.cwiseSqrt();
}

GREYFIT_LAZY Eigen::MatrixXd Covariance::dense(Index size, std::span<const Index> places) const {
  Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd column(plus_.rows());
  auto block = own_.begin();
  for (Index j = 0, first = shared_; j < column.size(); ++j) {
    column.setZero();
    for (Index k = 0; k < plus_.cols(); ++k) {
      column += plus_(j, k) * plus_.col(k);
    }
    for (Index k = 0; k < minus_.cols(); ++k) {
      column += -minus_(j, k) * minus_.col(k);
    }
    if (j >= shared_) {
      column.segment(first, block->rows()) += block->col(j - first);
      if (j + 1 == first + block->rows()) {
        first = j + 1;
        ++block;
      }
    }
    for (Index i = 0; i < column.size() && places[j] >= 0; ++i) {
      if (places[i] >= 0) {
        whole(places[i], places[j]) = column[i];
      }
    }
  }
  return whole;
}

}  // namespace greyfit::detail
