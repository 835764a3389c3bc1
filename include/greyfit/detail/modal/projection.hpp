/// @file
/// The best residues of each curve for given poles, and what is then left for the poles to do:
/// variable projection, with Kaufman's Jacobian.
#pragma once

#include <Eigen/Cholesky>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/weighted_lines.hpp"

namespace greyfit::detail {

/// A lower triangle W, where W' W is the inverse of normal equations whose columns may be nearly
/// dependent. Products with W keep twice the digits that those with the inverse would.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd inverse_root(Eigen::MatrixXd normal) {
  constexpr double least_ridge = 1e-12;  // About the rounding error of the sums.
  const Eigen::VectorXd scales = (normal.diagonal().array().abs() + 1e-300).rsqrt();
  normal = scales.asDiagonal() * normal * scales.asDiagonal();
  Eigen::LLT<Eigen::MatrixXd> factor;
  double ridge = least_ridge;
  do {
    normal.diagonal().array() += std::exchange(ridge, 30 * ridge);
    factor.compute(normal);
  } while (factor.info() != Eigen::Success && ridge < infinity);
  constexpr Index block = 48;  // Columns at a time, so that the zeros above them cost nothing.
  Eigen::MatrixXd root = scales.asDiagonal();
  for (Index rest = root.rows(); rest > 0; rest -= block) {
    const Index first = root.rows() - rest;
    factor.matrixLLT()
        .bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(root.block(first, first, rest, std::min(block, rest)));
  }
  return root;
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd inverse_of_normal(Eigen::MatrixXd normal) {
  const Eigen::MatrixXd root = inverse_root(std::move(normal));
  return cross_products(root, root);
}

/// Chi-squared as `cost + 2 gradient' d + d' normal d`, for a change d in each pole's real and
/// imaginary part.
struct PoleModel {
  double cost = 0;
  Eigen::VectorXd gradient{};
  Eigen::MatrixXd normal{};

  GREYFIT_LAZY PoleModel& operator+=(const PoleModel& other) {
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

/// The linear fit of one curve at given poles. Coefficients and derivatives come term by term.
class Projection {
 public:
  GREYFIT_LAZY Projection(const Poles& poles, const Eigen::MatrixXd& sums,
                          const WeightedLines& lines, std::size_t curve)
      : poles_(std::ssize(poles)), terms_(lines.terms(curve)) {
    const Index size = terms_ * residue_position(poles_);
    const Index slopes = terms_ * 2 * poles_;
    auto [products, target] = normal_equations(poles, sums);
    for (Index m = 0; terms_ > 1 && m < poles_; ++m) {
      if (half_width_of(poles[m]) > lines.settled(curve)) {
        const Index at = position(terms_ - 1, m);
        products.middleRows(at, 2).setZero();
        products.middleCols(at, 2).setZero();
        products.diagonal().segment(at, 2).setOnes();
        target.segment(at, 2).setZero();
      }
    }
    root_ = inverse_root(products.topLeftCorner(size, size));
    const Eigen::VectorXd explained = root_ * target.head(size);
    coefficients_ = root_.transpose() * explained;
    cross_ = cross_products(root_.transpose(), products.topRightCorner(size, slopes));
    unit_ = {lines.energy(curve) - explained.squaredNorm(),
             cross_.transpose() * explained - target.tail(slopes),
             products.bottomRightCorner(slopes, slopes) - cross_products(cross_, cross_)};
  }

  /// Those of the response come first.
  [[nodiscard]] const Eigen::VectorXd& coefficients() const { return coefficients_; }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd coefficients_of(Index term) const {
    return coefficients_.segment(term * residue_position(poles_), residue_position(poles_));
  }

  GREYFIT_LAZY [[nodiscard]] PoleModel model() const {
    std::vector<Index> all(poles_);
    std::iota(all.begin(), all.end(), 0);
    return model(all);
  }

  /// The model of some poles, while the others are held.
  GREYFIT_LAZY [[nodiscard]] PoleModel model(const std::vector<Index>& free) const {
    const std::vector<Index> rows = slope_rows(free);
    return with_residues({unit_.cost, unit_.gradient(rows), unit_.normal(rows, rows)},
                         coefficients_, free);
  }

  /// The same without a pole's terms. Its own rows and columns are zero.
  GREYFIT_LAZY [[nodiscard]] PoleModel model_without(Index pole,
                                                     const std::vector<Index>& free) const {
    const std::vector<Index> at = residue_rows(pole, terms_);
    const std::vector<Index> rows = slope_rows(free);
    const Eigen::MatrixXd columns = root_(Eigen::all, at);
    const Eigen::MatrixXd own = inverse_of_normal(columns.transpose() * columns);
    const Eigen::VectorXd residues = coefficients_(at);
    const Eigen::VectorXd pull = own * residues;
    const Eigen::MatrixXd freed = columns.transpose() * Eigen::MatrixXd(cross_(Eigen::all, rows));
    Eigen::VectorXd remaining = coefficients_ - root_.transpose() * (columns * pull).eval();
    remaining(at).setZero();
    PoleModel unit{unit_.cost + residues.dot(pull), unit_.gradient(rows), unit_.normal(rows, rows)};
    unit.gradient -= freed.transpose() * pull;
    unit.normal += freed.transpose() * own * freed;
    return with_residues(std::move(unit), remaining, free);
  }

  /// By how much chi-squared rises if a pole is left out and the others stay where they are.
  GREYFIT_LAZY [[nodiscard]] double evidence(Index pole) const { return evidence(pole, terms_); }

  /// The same if it is left out of the first few terms only.
  GREYFIT_LAZY [[nodiscard]] double evidence(Index pole, Index terms) const {
    const std::vector<Index> at = residue_rows(pole, terms);
    const Eigen::VectorXd residues = coefficients_(at);
    const Eigen::MatrixXd columns = root_(Eigen::all, at);
    return (inverse_root(columns.transpose() * columns) * residues).squaredNorm();
  }

  /// The mean variance of the two parts of a residue of the response, from noise and from a
  /// covariance of its pole.
  GREYFIT_LAZY [[nodiscard]] double residue_variance(Index pole,
                                                     const Eigen::Matrix2d& of_pole) const {
    const auto columns = root_.middleCols<2>(residue_position(pole));
    Eigen::Matrix2d slope = Eigen::Matrix2d::Zero();
    for (Index term = 0; term < terms_; ++term) {
      const Eigen::Matrix2d mimic =
          columns.transpose().lazyProduct(cross_.middleCols<2>(2 * (term * poles_ + pole)));
      slope += mimic * turn(coefficients_, term, pole).transpose();
    }
    return (columns.squaredNorm() + (slope * of_pole * slope.transpose()).trace()) / 2;
  }

 private:
  [[nodiscard]] Index position(Index term, Index pole) const {
    return term * residue_position(poles_) + residue_position(pole);
  }

  [[nodiscard]] std::vector<Index> residue_rows(Index pole, Index terms) const {
    std::vector<Index> rows;
    for (Index term = 0; term < terms; ++term) {
      rows.insert(rows.end(), {position(term, pole), position(term, pole) + 1});
    }
    return rows;
  }

  [[nodiscard]] std::vector<Index> slope_rows(const std::vector<Index>& poles) const {
    std::vector<Index> rows;
    for (Index term = 0; term < terms_; ++term) {
      for (const Index m : poles) {
        rows.insert(rows.end(), {2 * (term * poles_ + m), 2 * (term * poles_ + m) + 1});
      }
    }
    return rows;
  }

  /// All the coefficients come first, and then all the derivatives.
  GREYFIT_LAZY [[nodiscard]] std::pair<Eigen::MatrixXd, Eigen::VectorXd> normal_equations(
      const Poles& poles, const Eigen::MatrixXd& sums) const {
    const auto at = [&](Index column) {
      return PoleSums(poles, sums.col(column), sums.col(column + 1));
    };
    const Index size = residue_position(poles_);
    std::vector<std::vector<Index>> rows(terms_, std::vector<Index>(sums.rows()));
    for (Index term = 0; term < terms_; ++term) {
      std::iota(rows[term].begin(), rows[term].begin() + size, term * size);
      std::iota(rows[term].begin() + size, rows[term].end(), terms_ * size + term * 2 * poles_);
    }
    Eigen::MatrixXd products(terms_ * sums.rows(), terms_ * sums.rows());
    Eigen::VectorXd target(products.rows());
    products(rows[0], rows[0]) =
        PoleSums(poles, sums.col(WeightedLines::weight), Eigen::VectorXd::Zero(sums.rows()))
            .products();
    target(rows[0]) = at(WeightedLines::real_part).projections();
    for (Index later = 1; later < terms_; ++later) {
      target(rows[later]) = at(WeightedLines::column_of(-1, later)).projections();
      for (Index earlier = 0; earlier <= later; ++earlier) {
        Eigen::MatrixXd block = at(WeightedLines::column_of(earlier, later)).products();
        products(rows[later], rows[earlier]) = block;
        block.transposeInPlace();
        products(rows[earlier], rows[later]) = block;
      }
    }
    return {std::move(products), std::move(target)};
  }

  /// A term's derivative by its pole is in proportion to its residue.
  [[nodiscard]] Eigen::Matrix2d turn(const Eigen::VectorXd& coefficients, Index term,
                                     Index pole) const {
    const double real = coefficients[position(term, pole)];
    const double imaginary = coefficients[position(term, pole) + 1];
    return Eigen::Matrix2d{{real, imaginary}, {-imaginary, real}};
  }

  GREYFIT_LAZY [[nodiscard]] PoleModel with_residues(PoleModel unit,
                                                     const Eigen::VectorXd& coefficients,
                                                     const std::vector<Index>& poles) const {
    const Index size = 2 * std::ssize(poles);
    for (Index at = 0; at < terms_ * size; at += 2) {
      const Eigen::Matrix2d by = turn(coefficients, at / size, poles[at % size / 2]);
      unit.gradient.segment<2>(at) = by * unit.gradient.segment<2>(at);
      unit.normal.middleRows<2>(at) = by * unit.normal.middleRows<2>(at);
      unit.normal.middleCols<2>(at) = unit.normal.middleCols<2>(at) * by.transpose();
    }
    PoleModel sum{unit.cost, Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Zero(size, size)};
    for (Index row = 0; row < terms_; ++row) {
      sum.gradient += unit.gradient.segment(row * size, size);
      for (Index column = 0; column < terms_; ++column) {
        sum.normal += unit.normal.block(row * size, column * size, size, size);
      }
    }
    return sum;
  }

  Index poles_;
  Index terms_;
  Eigen::MatrixXd root_;   ///< W, where W' W is the covariance of the coefficients.
  Eigen::MatrixXd cross_;  ///< W' times a column gives the coefficients that mimic a derivative.
  Eigen::VectorXd coefficients_;
  PoleModel unit_;  ///< As if every residue were 1.
};

GREYFIT_LAZY [[nodiscard]] inline std::vector<Projection> project(const WeightedLines& lines,
                                                                  const Poles& poles) {
  std::vector<Projection> projections;
  for (const Eigen::MatrixXd& sums : lines.sums(poles, true)) {
    projections.emplace_back(poles, sums, lines, projections.size());
  }
  return projections;
}

GREYFIT_LAZY inline void set_residuals(Curve& curve, const Poles& poles, const Projection& fit) {
  curve.further.setZero(curve.drivers.empty() ? 0 : curve.size());
  for (Index term = 1; term < curve.terms(); ++term) {
    curve.further += curve.drivers[term - 1].cwiseProduct(
        evaluate_poles(poles, fit.coefficients_of(term), curve.x));
  }
  curve.residuals = curve.response() - evaluate_poles(poles, fit.coefficients(), curve.x);
}

GREYFIT_LAZY [[nodiscard]] inline PoleModel total_model(
    const std::vector<Projection>& projections) {
  PoleModel total;
  for (const Projection& projection : projections) {
    total += projection.model();
  }
  return total;
}

}  // namespace greyfit::detail
