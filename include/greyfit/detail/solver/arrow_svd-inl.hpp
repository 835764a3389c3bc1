/// @file
/// The bodies of detail/solver/arrow_svd.hpp.
#pragma once

#include <cmath>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/solver/arrow_svd.hpp"

namespace greyfit::detail {

GREYFIT_LAZY ArrowSvd::ArrowSvd(const ArrowFactor& factor, const Eigen::VectorXd& scales,
                                double tolerance)
    : scales_(scales) {
  const Index size = factor.shared_unknowns();
  if (factor.own.empty()) {
    shared_.emplace(factor.shared.topLeftCorner(size, size), scales, tolerance);
    residual_ = factor.residual();
    root_.full = shared_->inverse_root();
    null_space_.full = shared_->null_space();
    return;
  }
  inverse_scales_ = (scales.array() > 0).select(scales.cwiseInverse(), 0.0);
  const double whole = factor.column_norms().cwiseProduct(inverse_scales_).maxCoeff();
  const Eigen::MatrixXd rest = eliminate(factor, tolerance, whole).topRows(size);
  residual_ = rest.col(size);

  StreamingQr metric(size);
  metric.add(Eigen::MatrixXd::Identity(size, size));
  metric.add(own_values_.cwiseInverse().asDiagonal() * coupling_);
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(size);
  const Eigen::MatrixXd basis = ScaledSvd(metric.factor(), ones, 0).inverse_root();
  shared_.emplace(product(rest.leftCols(size), basis), ones, tolerance, whole);
  reduced_ = product(shared_->range().transpose(), rest);
  root_.full = followed(product(basis, shared_->inverse_root()));
  null_space_.full = scales.asDiagonal() * followed(product(basis, shared_->null_space()));
  null_space_.full.topRows(size) =
      product(basis, shared_->null_space());  // Where a scale is 0 too.
}

GREYFIT_LAZY Eigen::MatrixXd ArrowSvd::eliminate(const ArrowFactor& factor, double tolerance,
                                                 double whole) {
  const Index shared = factor.shared_unknowns();
  Eigen::VectorXd units = Eigen::VectorXd::Ones(shared + 1);
  units.head(shared) = inverse_scales_.head(shared);
  StreamingQr rest(shared + 1);
  rest.add(factor.shared * units.asDiagonal());
  Eigen::MatrixXd reached(scales_.size() - shared, shared + 1);
  Eigen::VectorXd values(reached.rows());
  Index first = shared;
  Index rank = 0;
  for (const Eigen::MatrixXd& block : factor.own) {
    const Index size = block.rows();
    const ScaledSvd svd(block.leftCols(size), scales_.segment(first, size), tolerance, whole);
    const Eigen::MatrixXd others = block.rightCols(shared + 1) * units.asDiagonal();
    const Eigen::MatrixXd along = product(svd.range().transpose(), others);
    if (svd.rank() < size) {
      rest.add(others - product(svd.range(), along));
    }
    reached.middleRows(rank, svd.rank()) = along;
    values.segment(rank, svd.rank()) = svd.singular_values().head(svd.rank());
    root_.own.push_back(svd.inverse_root());
    null_space_.own.push_back(svd.null_space());
    first += size;
    rank += svd.rank();
  }
  own_values_ = values.head(rank);
  coupling_ = reached.topLeftCorner(rank, shared);
  own_residual_ = reached.col(shared).head(rank);
  return rest.factor();
}

GREYFIT_LAZY Eigen::VectorXd ArrowSvd::expanded(const Eigen::VectorXd& x,
                                                const Eigen::VectorXd& changes) const {
  Eigen::VectorXd step = Eigen::VectorXd::Zero(scales_.size());
  Index row = 0;
  for (; row < x.size(); ++row) {
    step[row] = inverse_scales_[row] * x[row];
  }
  Index column = 0;
  for (const Eigen::MatrixXd& root : root_.own) {
    for (Index k = 0; k < root.cols(); ++k) {
      step.segment(row, root.rows()) += changes[column++] * root.col(k);
    }
    row += root.rows();
  }
  return step;
}

GREYFIT_LAZY Eigen::MatrixXd ArrowSvd::followed(const Eigen::MatrixXd& columns) const {
  const Eigen::MatrixXd changes = product(coupling_, columns);
  Eigen::MatrixXd steps(scales_.size(), columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) {
    steps.col(k) = expanded(columns.col(k), -changes.col(k));
  }
  return steps;
}

GREYFIT_LAZY double ArrowSvd::reach() const {
  const Eigen::VectorXd along = shared_->range().transpose() * residual_;
  return std::sqrt(along.squaredNorm() + own_residual_.squaredNorm());
}

GREYFIT_LAZY Eigen::VectorXd ArrowSvd::spread() const {
  Eigen::VectorXd squares = root_.full.rowwise().squaredNorm();
  Index row = residual_.size();
  for (const Eigen::MatrixXd& root : root_.own) {
    for (Index k = 0; k < root.rows(); ++k) {
      squares[row++] += root.row(k).squaredNorm();
    }
  }
  return squares.cwiseSqrt();
}

GREYFIT_LAZY double ArrowSvd::whitened_norm(const Eigen::VectorXd& gradient) const {
  double squares = product(root_.full.transpose(), gradient).squaredNorm();
  Index row = residual_.size();
  for (const Eigen::MatrixXd& root : root_.own) {
    squares += product(root.transpose(), gradient.segment(row, root.rows())).squaredNorm();
    row += root.rows();
  }
  return std::sqrt(squares);
}

GREYFIT_LAZY Eigen::VectorXd ArrowSvd::shortest_full_step() const {
  Eigen::VectorXd step = expanded(Eigen::VectorXd::Zero(residual_.size()), -own_residual_);
  step -= Eigen::VectorXd(product(root_.full, reduced_.col(residual_.size())));
  const Eigen::MatrixXd& null = null_space_.full;
  const Eigen::VectorXd idle = product(null, product(null.transpose(), scales_.cwiseProduct(step)));
  return step - inverse_scales_.cwiseProduct(idle);
}

/// A row s y + b x + z whose own unknown y is damped by l keeps l / (s^2 + l) of its square.
GREYFIT_LAZY double ArrowSvd::damped_step(double damping, Eigen::VectorXd& step) const {
  const Index size = residual_.size();
  const auto curvature = [&](Index k) { return own_values_[k] * own_values_[k] + damping; };
  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(own_values_.size() + size, size + 1);
  for (Index k = 0; k < own_values_.size(); ++k) {
    const double kept = std::sqrt(damping / curvature(k));
    for (Index j = 0; j <= size; ++j) {
      rows(k, j) = kept * (j < size ? coupling_(k, j) : own_residual_[k]);
    }
  }
  for (Index j = 0; j < size; ++j) {
    rows(own_values_.size() + j, j) = std::sqrt(damping);
  }
  StreamingQr qr(size + 1);
  qr.add(reduced_);
  qr.add(rows);
  const ScaledSvd svd(qr.factor().topLeftCorner(size, size), Eigen::VectorXd::Ones(size), 0);
  const Eigen::VectorXd x = svd.step(qr.factor().col(size).head(size), infinity);

  Eigen::VectorXd changes = product(coupling_, x);
  Eigen::VectorXd pull(changes.size());
  double slope = 0;
  for (Index k = 0; k < changes.size(); ++k) {
    const double y = -own_values_[k] * (changes[k] + own_residual_[k]) / curvature(k);
    changes[k] = own_values_[k] * y;
    pull[k] = changes[k] / curvature(k);
    slope += y * y / curvature(k);
  }
  step = expanded(x, changes);
  const Eigen::VectorXd left = x - Eigen::VectorXd(product(coupling_.transpose(), pull));
  return slope + product(svd.inverse_root().transpose(), left).squaredNorm();
}

GREYFIT_LAZY Eigen::VectorXd ArrowSvd::step(double radius) const {
  if (root_.own.empty()) {
    return shared_->step(residual_, radius);
  }
  Eigen::VectorXd step = shortest_full_step();
  double slope = std::pow(whitened_norm(scales_.cwiseProduct(scales_.cwiseProduct(step))), 2);
  for (DampingSearch search(radius);
       search.raise(scales_.cwiseProduct(step).squaredNorm(), slope);) {
    slope = damped_step(search.damping(), step);
  }
  return step;
}

}  // namespace greyfit::detail
