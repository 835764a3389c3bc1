/// @file
/// The one pass over the lines that a fit at given poles needs. Curves that share an axis share the
/// kernels, so their sums are one matrix product.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "greyfit/detail/modal/pole_sums.hpp"
#include "greyfit/detail/numeric/tall.hpp"

namespace greyfit::detail {

/// left' right. Long columns go to the widest registers, which Eigen has only if the build names
/// them.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd cross_products(const Eigen::MatrixXd& left,
                                                                 const Eigen::MatrixXd& right) {
  constexpr Index long_column = 96;
  return left.rows() < long_column ? Eigen::MatrixXd(left.transpose() * right)
                                   : cross_products(columns_of(left), columns_of(right),
                                                    Eigen::VectorXd::Ones(left.rows()));
}

/// The weighted lines of some curves, ready to be summed against the kernels of any poles.
class WeightedLines {
 public:
  /// The first columns of a curve's sums. The last is only for vector fitting, which takes no
  /// further terms.
  enum Column : std::uint8_t { weight, real_part, imaginary_part, power };

  /// The column of the real part of the weight between two terms; the imaginary part is next. Term
  /// `later` is at least 1, and `earlier` is -1 for the values.
  [[nodiscard]] static Index column_of(Index earlier, Index later) {
    return power + (later - 1) * (later + 4) + 2 * (earlier + 1);
  }

  GREYFIT_LAZY WeightedLines(std::span<const Curve> curves, bool with_power) : curves_(curves) {
    for (std::size_t first = 0, end = 0; first < curves.size(); first = end) {
      const Eigen::VectorXd& x = curves[first].x;
      const Index terms = curves[first].terms();
      while (end < curves.size() && curves[end].size() == x.size() && curves[end].x == x &&
             curves[end].terms() == terms) {
        ++end;
      }
      const Index width = with_power ? power + 1 : column_of(-1, terms);
      Batch& batch = batches_.emplace_back();
      batch = {x, Eigen::MatrixXd(x.size(), width * static_cast<Index>(end - first)), width};
      for (std::size_t k = first; k < end; ++k) {
        fill(batch, width * static_cast<Index>(k - first), curves[k], with_power);
        energies_.push_back(curves[k].weights.dot(curves[k].values.cwiseAbs2()));
      }
    }
  }

  /// For each curve, a row for each kernel and a column for each Column.
  GREYFIT_LAZY [[nodiscard]] std::vector<Eigen::MatrixXd> sums(const Poles& poles,
                                                               bool with_slopes) const {
    std::vector<Eigen::MatrixXd> all;
    for (const Batch& batch : batches_) {
      const Eigen::MatrixXd product =
          cross_products(pole_kernels(poles, batch.x, with_slopes), batch.lines);
      for (Index first = 0; first < product.cols(); first += batch.width) {
        all.emplace_back(product.middleCols(first, batch.width));
      }
    }
    return all;
  }

  /// The chi-squared of a curve that is fitted by nothing.
  [[nodiscard]] double energy(std::size_t curve) const { return energies_[curve]; }

  [[nodiscard]] double settled(std::size_t curve) const { return curves_[curve].settled; }
  [[nodiscard]] Index terms(std::size_t curve) const { return curves_[curve].terms(); }

 private:
  struct Batch {
    Eigen::VectorXd x;
    Eigen::MatrixXd lines;
    Index width = 0;
  };

  GREYFIT_LAZY static void fill(Batch& batch, Index first, const Curve& curve, bool with_power) {
    const auto put = [&](Index column, const Eigen::VectorXcd& factor) {
      batch.lines.col(first + column) = curve.weights.cwiseProduct(factor.real());
      batch.lines.col(first + column + 1) =
          curve.weights.cwiseProduct(factor.imag()).cwiseProduct(curve.x);
    };
    batch.lines.col(first + weight) = curve.weights;
    put(real_part, curve.values);
    if (with_power) {
      batch.lines.col(first + power) = curve.weights.cwiseProduct(curve.values.cwiseAbs2());
      return;
    }
    for (Index later = 1; later < curve.terms(); ++later) {
      const Eigen::VectorXcd turned = curve.drivers[later - 1].conjugate();
      put(column_of(-1, later), turned.cwiseProduct(curve.values));
      put(column_of(0, later), turned);
      for (Index earlier = 1; earlier <= later; ++earlier) {
        put(column_of(earlier, later), turned.cwiseProduct(curve.drivers[earlier - 1]));
      }
    }
  }

  std::span<const Curve> curves_;
  std::vector<Batch> batches_;
  std::vector<double> energies_;
};

}  // namespace greyfit::detail
