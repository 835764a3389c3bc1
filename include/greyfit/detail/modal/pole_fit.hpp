/// @file
/// Two ways to move poles. Vector fitting (Gustavsen and Semlyen, 1999) gets near them from far
/// away, and LeastSquares then finds those of greatest likelihood.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/projection.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

/// Where a pole may lie on the scaled axis. One that is farther out is no different from the
/// powers.
struct PoleLimits {
  Interval half_width{0, 2};
  Interval place{0, 4};

  [[nodiscard]] Pole clamp(Pole pole) const {
    return {-std::clamp(std::abs(pole.real()), half_width.lower, half_width.upper),
            std::clamp(std::abs(pole.imag()), place.lower, place.upper)};
  }
};

inline void sort_by_place(Poles& poles) {
  std::ranges::sort(poles, {}, [](Pole pole) { return pole.imag(); });
}

/// One of each conjugate pair, from the blocks of the real Schur form. Eigen::EigenSolver would do
/// the same, but compiles the eigenvectors too, which takes longer than all the rest of a modal
/// fit.
[[nodiscard]] inline Poles complex_eigenvalues(const Eigen::MatrixXd& matrix) {
  const Eigen::MatrixXd hessenberg =
      Eigen::HessenbergDecomposition<Eigen::MatrixXd>(matrix).matrixH();
  Eigen::RealSchur<Eigen::MatrixXd> schur(matrix.rows());
  const Eigen::MatrixXd& t =
      schur.computeFromHessenberg(hessenberg, Eigen::MatrixXd(), false).matrixT();
  Poles values;
  for (Index i = 0; i + 1 < t.rows(); ++i) {
    const double half_gap = (t(i, i) - t(i + 1, i + 1)) / 2;
    if (const double square = -half_gap * half_gap - t(i, i + 1) * t(i + 1, i); square > 0) {
      values.emplace_back(t(i, i) - half_gap, std::sqrt(square));
    }
  }
  return values;
}

/// One step of vector fitting. It finds the 1 + (a sum over the poles) which, times each curve,
/// is again a sum over them, and returns its zeros. Unstable ones are reflected, and real ones
/// are dropped.
[[nodiscard]] inline Poles relocate(const WeightedLines& lines, const Poles& poles,
                                    const PoleLimits& limits) {
  const Index size = 2 * std::ssize(poles);
  constexpr Index one = -lowest_power;
  const Eigen::VectorXd none = Eigen::VectorXd::Zero(power_count + size);
  Eigen::MatrixXd reduced = Eigen::MatrixXd::Zero(power_count + size, power_count + size);
  for (const Eigen::MatrixXd& sums : lines.sums(poles, false)) {
    const Eigen::MatrixXd gram = PoleSums(poles, sums.col(WeightedLines::weight), none).products();
    const Eigen::MatrixXd cross =
        inverse_root(gram) *
        PoleSums(poles, sums.col(WeightedLines::real_part), sums.col(WeightedLines::imaginary_part))
            .products();
    reduced += PoleSums(poles, sums.col(WeightedLines::power), none).products();
    reduced -= cross.transpose() * cross;
  }
  const Eigen::VectorXd residues =
      -inverse_of_normal(reduced.bottomRightCorner(size, size)) * reduced.col(one).tail(size);
  Eigen::MatrixXd companion = Eigen::MatrixXd::Zero(size, size);
  for (Index m = 0; m < std::ssize(poles); ++m) {
    companion.block<2, 2>(2 * m, 2 * m) << poles[m].real(), poles[m].imag(), -poles[m].imag(),
        poles[m].real();
    companion.row(2 * m) -= 2 * residues.transpose();
  }
  if (size == 0 || !companion.allFinite()) {
    return poles;
  }
  Poles moved = complex_eigenvalues(companion);
  for (Pole& pole : moved) {
    pole = limits.clamp(pole);
  }
  sort_by_place(moved);
  return moved;
}

struct PoleFitOptions {
  PoleLimits limits{};
  double least_gain = 1;  ///< Converged once a step would lower chi-squared by less.
  Index max_iterations = 12;
  std::vector<bool> held{};  ///< The poles that stay where they are; empty for none.
};

/// Poles, with the fit of each curve.
struct FittedPoles {
  Poles poles{};
  std::vector<Projection> curves{};
  bool converged = true;
  Index iterations = 0;
};

/// The poles as a Model. Its parameters are the logarithm of each half-width and each place, and
/// its rows are the triangular factor of the lines' rows, so the solver's work does not grow with
/// them.
class ProjectedPoles {
 public:
  ProjectedPoles(const WeightedLines& lines, const Poles& start, PoleFitOptions options)
      : lines_(&lines), start_(start), options_(std::move(options)) {
    options_.held.resize(start.size());
  }

  [[nodiscard]] std::vector<Parameter> parameters() const {
    const auto& [widths, places] = options_.limits;
    std::vector<Parameter> all;
    for (std::size_t m = 0; m < start_.size(); ++m) {
      const Pole pole = options_.limits.clamp(start_[m]);
      all.push_back({concat("log_half_width_", m + 1), "", std::log(half_width_of(pole)),
                     std::log(widths.lower), std::log(widths.upper), options_.held[m]});
      all.push_back(
          {concat("place_", m + 1), "", pole.imag(), places.lower, places.upper, options_.held[m]});
    }
    return all;
  }

  void predict(std::span<const double> values, const Experiment& /*zeros*/,
               Eigen::MatrixXd& predicted) const {
    predicted = at(values).rows.rightCols(1);
  }

  void jacobian(std::span<const double> values, const Experiment& /*zeros*/,
                JacobianRows& rows) const {
    const Eigen::MatrixXd& all = at(values).rows;
    std::vector<double> slopes(rows.wanted().size());
    for (Index row = 0; row < all.rows(); ++row) {
      std::ranges::transform(rows.wanted(), slopes.begin(), [&](Index k) { return all(row, k); });
      rows.add(row, 0, all(row, all.cols() - 1), slopes);
    }
  }

  /// The slopes, and the residuals in the last column.
  [[nodiscard]] Eigen::MatrixXd rows(std::span<const double> values) const {
    return at(values).rows;
  }

  [[nodiscard]] FittedPoles fitted(std::span<const double> values) const { return at(values).fit; }

 private:
  struct Point {
    std::vector<double> values;
    FittedPoles fit;
    Eigen::MatrixXd rows;
  };

  /// The solver asks for a point more than once, and ends on one of the last few.
  [[nodiscard]] const Point& at(std::span<const double> values) const {
    constexpr std::size_t remembered = 3;
    for (const Point& point : *recent_) {
      if (std::ranges::equal(point.values, values)) {
        return point;
      }
    }
    Point point{{values.begin(), values.end()}, {}, {}};
    for (std::size_t m = 0; m < start_.size(); ++m) {
      point.fit.poles.emplace_back(-std::exp(values[2 * m]), values[2 * m + 1]);
    }
    point.fit.curves = project(*lines_, point.fit.poles);
    point.rows = factor_of(total_model(point.fit.curves), point.fit.poles);
    if (recent_->size() == remembered) {
      recent_->erase(recent_->begin());
    }
    return recent_->emplace_back(std::move(point));
  }

  [[nodiscard]] Eigen::MatrixXd factor_of(PoleModel model, const Poles& poles) const {
    const Index size = model.gradient.size();
    Eigen::VectorXd chain(size);
    for (Index m = 0; m < std::ssize(poles); ++m) {
      chain.segment<2>(2 * m) << poles[m].real(), 1;
      chain.segment<2>(2 * m) *= options_.held[m] ? 0 : 1;
    }
    model.normal = chain.asDiagonal() * model.normal * chain.asDiagonal();
    // A pole without effect has no curvature. This keeps its step within about its own width.
    for (Index m = 0; m < std::ssize(poles); ++m) {
      model.normal(2 * m, 2 * m) += 1;
      model.normal(2 * m + 1, 2 * m + 1) += 1 / (poles[m].real() * poles[m].real());
    }
    const Eigen::MatrixXd root = inverse_root(model.normal);
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(size + 1, size + 1);
    rows.topLeftCorner(size, size) = root.triangularView<Eigen::Lower>()
                                         .solve(Eigen::MatrixXd::Identity(size, size))
                                         .transpose();
    auto residual = rows.col(size).head(size);
    residual = root * chain.cwiseProduct(model.gradient).eval();
    // The solver cannot know how many lines these rows stand for, so convergence is decided here.
    if (residual.squaredNorm() < options_.least_gain) {
      residual.setZero();
    }
    rows(size, size) = std::sqrt(std::max(model.cost - residual.squaredNorm(), 0.0));
    return rows;
  }

  const WeightedLines* lines_;
  Poles start_;
  PoleFitOptions options_;
  std::shared_ptr<std::vector<Point>> recent_ = std::make_shared<std::vector<Point>>();
};

/// The steps of Gauss and Newton, halved until they gain. The rows of ProjectedPoles are
/// triangular, so each is one back substitution, where LeastSquares would take an SVD.
[[nodiscard]] inline FittedPoles step_poles(const ProjectedPoles& model, Index max_iterations) {
  const std::vector<Parameter> parameters = model.parameters();
  const Index size = std::ssize(parameters);
  Eigen::VectorXd values = values_of(parameters);
  Eigen::MatrixXd rows = model.rows(as_span(values));
  double length = 1;
  Index iterations = 0;
  for (; iterations < max_iterations && !rows.col(size).head(size).isZero(0); ++iterations) {
    const Eigen::VectorXd residuals = rows.col(size).head(size);
    Eigen::VectorXd trial =
        rows.topLeftCorner(size, size).triangularView<Eigen::Upper>().solve(residuals);
    for (Index i = 0; i < size; ++i) {
      // No pole moves by more than its width, or changes that by more than a factor of e.
      const double reach = i % 2 == 0 ? 1 : std::exp(values[i - 1]);
      trial[i] = std::clamp(values[i] - length * std::clamp(trial[i], -reach, reach),
                            parameters[i].lower, parameters[i].upper);
    }
    Eigen::MatrixXd after = model.rows(as_span(trial));
    const bool gains = after.col(size).squaredNorm() < rows.col(size).squaredNorm();
    length = gains ? std::min(2 * length, 1.0) : length / 2;
    if (gains) {
      values = trial;
      rows = std::move(after);
    }
  }
  FittedPoles fit = model.fitted(as_span(values));
  fit.converged = iterations < max_iterations;
  fit.iterations = iterations;
  return fit;
}

/// The poles of greatest likelihood near `start`, for the curves' present weights.
[[nodiscard]] inline FittedPoles fit_poles(std::span<const Curve> curves, const Poles& start,
                                           const PoleFitOptions& options) {
  const WeightedLines lines(curves, false);
  if (std::ranges::count(options.held, true) == std::ssize(start)) {
    return {start, project(lines, start)};
  }
  const ProjectedPoles model(lines, start, options);
  constexpr std::size_t many = 40;  // From here on, the SVDs would take longer than all else.
  if (start.size() > many) {
    return step_poles(model, options.max_iterations);
  }
  const Index rows = 2 * std::ssize(start) + 1;
  Problem problem{model, Experiment{.axis = Eigen::VectorXd::Zero(rows),
                                    .outputs = Eigen::MatrixXd::Zero(rows, 1),
                                    .name = "the modal fit"}};
  problem.set_noise(1.0);
  const Estimate estimate =
      LeastSquares{.max_iterations = options.max_iterations, .check_residuals = false}.estimate(
          problem);
  FittedPoles fit = model.fitted(as_span(estimate.values()));
  fit.converged = estimate.status == Status::converged;
  fit.iterations = estimate.iterations;
  return fit;
}

}  // namespace greyfit::detail
