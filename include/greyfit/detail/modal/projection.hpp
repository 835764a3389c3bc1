/// @file
/// The best residues of each curve for given poles, and what is then left for the poles to do:
/// variable projection, with Kaufman's Jacobian. Curves that share an axis share the kernels, so
/// their sums are one matrix product.
#pragma once

#include <Eigen/Cholesky>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/pole_sums.hpp"

namespace greyfit::detail {

/// W, where W' W is the inverse of normal equations whose columns may be nearly dependent. Products
/// with W keep twice the digits that those with the inverse would.
[[nodiscard]] inline Eigen::MatrixXd inverse_root(Eigen::MatrixXd normal) {
  constexpr double least_ridge = 1e-12;  // About the rounding error of the sums.
  const Eigen::VectorXd scales = (normal.diagonal().array().abs() + 1e-300).rsqrt();
  normal = scales.asDiagonal() * normal * scales.asDiagonal();
  Eigen::LLT<Eigen::MatrixXd> factor;
  double ridge = least_ridge;
  do {
    normal.diagonal().array() += std::exchange(ridge, 30 * ridge);
    factor.compute(normal);
  } while (factor.info() != Eigen::Success && ridge < infinity);
  return factor.matrixL().solve(Eigen::MatrixXd(scales.asDiagonal()));
}

[[nodiscard]] inline Eigen::MatrixXd inverse_of_normal(Eigen::MatrixXd normal) {
  const Eigen::MatrixXd root = inverse_root(std::move(normal));
  return root.transpose() * root;
}

/// The weighted lines of some curves, ready to be summed against the kernels of any poles.
class WeightedLines {
 public:
  /// The columns of a curve's sums. The last is only for vector fitting.
  enum Column : std::uint8_t { weight, real_part, imaginary_part, power };

  WeightedLines(std::span<const Curve> curves, bool with_power) : width_(with_power ? 4 : 3) {
    for (std::size_t first = 0, end = 0; first < curves.size(); first = end) {
      const Eigen::VectorXd& x = curves[first].x;
      while (end < curves.size() && curves[end].size() == x.size() && curves[end].x == x) {
        ++end;
      }
      Batch& batch = batches_.emplace_back();
      batch = {x, Eigen::MatrixXd(x.size(), width_ * static_cast<Index>(end - first))};
      for (std::size_t k = first; k < end; ++k) {
        const Curve& curve = curves[k];
        auto own = batch.lines.middleCols(width_ * static_cast<Index>(k - first), width_);
        own.col(weight) = curve.weights;
        own.col(real_part) = curve.weights.cwiseProduct(curve.values.real());
        own.col(imaginary_part) = curve.weights.cwiseProduct(curve.values.imag()).cwiseProduct(x);
        energies_.push_back(curve.weights.dot(curve.values.cwiseAbs2()));
        if (with_power) {
          own.col(power) = curve.weights.cwiseProduct(curve.values.cwiseAbs2());
        }
      }
    }
  }

  /// For each curve, a row for each kernel and a column for each Column.
  [[nodiscard]] std::vector<Eigen::MatrixXd> sums(const Poles& poles, bool with_slopes) const {
    std::vector<Eigen::MatrixXd> all;
    for (const Batch& batch : batches_) {
      const Eigen::MatrixXd product =
          pole_kernels(poles, batch.x, with_slopes).transpose() * batch.lines;
      for (Index first = 0; first < product.cols(); first += width_) {
        all.emplace_back(product.middleCols(first, width_));
      }
    }
    return all;
  }

  /// The chi-squared of a curve that is fitted by nothing.
  [[nodiscard]] double energy(std::size_t curve) const { return energies_[curve]; }

 private:
  struct Batch {
    Eigen::VectorXd x;
    Eigen::MatrixXd lines;
  };

  Index width_;
  std::vector<Batch> batches_;
  std::vector<double> energies_;
};

/// Chi-squared as `cost + 2 gradient' d + d' normal d`, for a change d in each pole's real and
/// imaginary part.
struct PoleModel {
  double cost = 0;
  Eigen::VectorXd gradient{};
  Eigen::MatrixXd normal{};

  PoleModel& operator+=(const PoleModel& other) {
    if (gradient.size() == 0) {
      gradient = Eigen::VectorXd::Zero(other.gradient.size());
      normal = Eigen::MatrixXd::Zero(gradient.size(), gradient.size());
    }
    cost += other.cost;
    gradient += other.gradient;
    normal += other.normal;
    return *this;
  }
};

/// The linear fit of one curve at given poles.
class Projection {
 public:
  Projection(const Poles& poles, const Eigen::MatrixXd& sums, double energy) {
    const Index size = residue_position(std::ssize(poles));
    const Index slopes = size - power_count;
    const Eigen::MatrixXd products =
        PoleSums(poles, sums.col(WeightedLines::weight), Eigen::VectorXd::Zero(sums.rows()))
            .products();
    const Eigen::VectorXd target =
        PoleSums(poles, sums.col(WeightedLines::real_part), sums.col(WeightedLines::imaginary_part))
            .projections();
    const Eigen::MatrixXd root = inverse_root(products.topLeftCorner(size, size));
    const Eigen::MatrixXd cross = root * products.topRightCorner(size, slopes);
    const Eigen::VectorXd explained = root * target.head(size);
    covariance_ = root.transpose() * root;
    coefficients_ = root.transpose() * explained;
    reached_ = root.transpose() * cross;
    unit_ = {energy - explained.squaredNorm(), cross.transpose() * explained - target.tail(slopes),
             products.bottomRightCorner(slopes, slopes) - cross.transpose() * cross};
  }

  [[nodiscard]] const Eigen::VectorXd& coefficients() const { return coefficients_; }
  [[nodiscard]] PoleModel model() const { return with_residues(unit_, coefficients_); }

  /// By how much chi-squared rises if a pole is left out and the others stay where they are.
  [[nodiscard]] double evidence(Index pole) const {
    const Eigen::Vector2d residue = coefficients_.segment<2>(residue_position(pole));
    return residue.dot(precision(pole) * residue);
  }

  /// The model without that pole's term. Its own rows and columns are zero.
  [[nodiscard]] PoleModel model_without(Index pole) const {
    const Index at = residue_position(pole);
    const Eigen::MatrixXd own = precision(pole);
    const Eigen::VectorXd pull = own * coefficients_.segment(at, 2);
    const Eigen::MatrixXd freed = reached_.middleRows(at, 2);
    Eigen::VectorXd remaining = coefficients_ - covariance_.middleCols(at, 2) * pull;
    remaining.segment(at, 2).setZero();
    return with_residues({unit_.cost + evidence(pole), unit_.gradient - freed.transpose() * pull,
                          unit_.normal + freed.transpose() * own * freed},
                         remaining);
  }

 private:
  [[nodiscard]] Eigen::MatrixXd precision(Index pole) const {
    return inverse_of_normal(
        covariance_.block(residue_position(pole), residue_position(pole), 2, 2));
  }

  /// A term's derivative by its pole is in proportion to its residue.
  [[nodiscard]] static PoleModel with_residues(PoleModel model,
                                               const Eigen::VectorXd& coefficients) {
    for (Index m = 0; 2 * m < model.gradient.size(); ++m) {
      const std::complex<double> residue = residue_of(coefficients, m);
      const Eigen::Matrix2d turn{{residue.real(), residue.imag()},
                                 {-residue.imag(), residue.real()}};
      model.gradient.segment<2>(2 * m) = turn * model.gradient.segment<2>(2 * m);
      model.normal.middleRows<2>(2 * m) = turn * model.normal.middleRows<2>(2 * m);
      model.normal.middleCols<2>(2 * m) = model.normal.middleCols<2>(2 * m) * turn.transpose();
    }
    return model;
  }

  Eigen::MatrixXd covariance_;  ///< Of the coefficients.
  Eigen::VectorXd coefficients_;
  Eigen::MatrixXd reached_;  ///< The coefficients that best mimic each derivative.
  PoleModel unit_;           ///< As if every residue were 1.
};

[[nodiscard]] inline std::vector<Projection> project(const WeightedLines& lines,
                                                     const Poles& poles) {
  std::vector<Projection> projections;
  for (const Eigen::MatrixXd& sums : lines.sums(poles, true)) {
    projections.emplace_back(poles, sums, lines.energy(projections.size()));
  }
  return projections;
}

[[nodiscard]] inline PoleModel total_model(const std::vector<Projection>& projections) {
  PoleModel total;
  for (const Projection& projection : projections) {
    total += projection.model();
  }
  return total;
}

}  // namespace greyfit::detail
