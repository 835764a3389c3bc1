/// @file
/// A Gibbs sampler for specimens x_i ~ N(mean, S) that are each seen through a Gaussian likelihood
///
///     log L_i(x) = h_i'x - x'H_i x / 2,
///
/// where H_i may be singular. Parameters are scaled so that the prior of S is Huang and Wand's
/// (2013) with unit scales: each sd is half-t with 2 degrees of freedom and each correlation is
/// uniform. With P the inverse of S, and nu = 2,
///
///     P | w ~ Wishart(nu + d - 1, inverse of diag(w)),    w_k / (2 nu) ~ Gamma(1 / 2, 1).
///
/// A sweep draws the mean with the specimens integrated out, then the specimens, then w and P.
/// That alone crawls where the data say little, for S and the specimens hold each other in place.
/// So the sweep ends by stretching and shearing both together (Liu and Sabatti's generalised
/// Gibbs).
#pragma once

#include <Eigen/Eigenvalues>
#include <boost/random/gamma_distribution.hpp>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/numeric/small_cholesky.hpp"
#include "greyfit/detail/sampling/bounded_normal.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// The Gaussian exp(linear'x - x'precision x / 2).
struct Information {
  Eigen::MatrixXd precision{};
  Eigen::VectorXd linear{};
};

struct GibbsState {
  Eigen::VectorXd mean{};
  Eigen::MatrixXd precision{};  ///< P.
};

auto fields(MaybeConst<Information> auto& item) { return std::tie(item.precision, item.linear); }
auto fields(MaybeConst<GibbsState> auto& item) { return std::tie(item.mean, item.precision); }

struct GibbsModel {
  std::vector<Information> specimens{};
  Information mean_prior{};                                         ///< Must be proper.
  std::function<double(const Eigen::VectorXd&)> log_mean_factor{};  ///< The rest of that prior.
};

class PopulationGibbs {
 public:
  GREYFIT_LAZY PopulationGibbs(const GibbsModel& model, GibbsState start, const Random& random)
      : model_(&model),
        size_(start.mean.size()),
        count_(std::ssize(model.specimens)),
        state_(std::move(start)),
        random_(random),
        factors_(count_),
        deviations_(count_, size_),
        gradients_(count_, size_) {
    Eigen::MatrixXd total = Eigen::MatrixXd::Zero(size_, size_);
    for (const Information& specimen : model.specimens) {
      total += specimen.precision;
    }
    principal_ = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(total).eigenvectors();
    for (Index k = 0; k < size_; ++k) {
      axes_.push_back(direction(Eigen::VectorXd::Unit(size_, k)));
      principal_axes_.push_back(direction(principal_.col(k)));
    }
  }

  GREYFIT_LAZY void sweep() {
    draw_mean();
    draw_specimens();
    draw_weights();
    draw_precision();
    for (Index k = 0; size_ > 1 && k < size_; ++k) {
      shear(k);
    }
    for (Index k = 0; k < size_; ++k) {
      stretch(axes_[k], axes_[k].along, static_cast<double>(size_ + 1));
      const Direction& principal = principal_axes_[k];
      stretch(principal, principal.along, static_cast<double>(size_ + 1));
      // The part of a deviation along this axis that the other axes do not predict.
      const Eigen::VectorXd pull = state_.precision * principal.along;
      stretch(principal, pull / pull.dot(principal.along), 2);
    }
  }

  [[nodiscard]] const GibbsState& state() const { return state_; }

  /// A row for each specimen.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd specimens() const {
    return deviations_.rowwise() + state_.mean.transpose();
  }

  /// A matrix whose product with its transpose is S.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd spread_root() const {
    Eigen::MatrixXd rows = Eigen::MatrixXd::Identity(size_, size_);
    SmallCholesky(state_.precision).solve_upper(rows);
    return rows.transpose();
  }

  [[nodiscard]] Random& random() { return random_; }

 private:
  static constexpr double nu = 2;

  /// What moving specimens along a unit vector u does to their likelihoods.
  struct Direction {
    Eigen::VectorXd along;
    Eigen::MatrixXd pulls;       ///< H_i u in row i.
    Eigen::VectorXd curvatures;  ///< u'H_i u.
  };

  GREYFIT_LAZY [[nodiscard]] Direction direction(const Eigen::VectorXd& along) const {
    Eigen::MatrixXd pulls(count_, size_);
    for (Index i = 0; i < count_; ++i) {
      pulls.row(i) = model_->specimens[i].precision * along;
    }
    return {along, pulls, (pulls * along).cwiseMax(0)};
  }

  GREYFIT_LAZY double gamma(double shape) {
    return boost::random::gamma_distribution<double>(shape)(random_);
  }

  /// Turns the linear term of a Gaussian with this precision into a draw from it.
  GREYFIT_LAZY void draw_in_place(const SmallCholesky& precision, Eigen::VectorXd& linear) {
    precision.solve_lower(as_row(linear));
    for (double& value : linear) {
      value += random_.normal();
    }
    precision.solve_upper(as_row(linear));
  }

  /// Without x_i, a specimen tells the mean P (H + P)^-1 [H h], a form in which nothing cancels.
  GREYFIT_LAZY void draw_mean() {
    Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(size_ + 1, size_);
    Eigen::MatrixXd term(size_ + 1, size_);
    Eigen::MatrixXd joint(size_, size_);
    for (Index i = 0; i < count_; ++i) {
      const Information& specimen = model_->specimens[i];
      joint = specimen.precision + state_.precision;
      factors_[i].compute(joint);
      term.topRows(size_) = specimen.precision;
      term.row(size_) = specimen.linear;
      factors_[i].solve_lower(term);
      factors_[i].solve_upper(term);
      sum += term;
    }
    term = sum * state_.precision;
    const SmallCholesky precision(term.topRows(size_) + model_->mean_prior.precision);
    Eigen::VectorXd centre = term.row(size_).transpose() + model_->mean_prior.linear;
    precision.solve_lower(as_row(centre));
    precision.solve_upper(as_row(centre));
    for (int step = 0; step < 3; ++step) {
      Eigen::VectorXd deviate = Eigen::VectorXd::Zero(size_);
      draw_in_place(precision, deviate);
      state_.mean = elliptical_step(state_.mean, centre, deviate, model_->log_mean_factor, random_);
    }
  }

  GREYFIT_LAZY void draw_specimens() {
    Eigen::VectorXd deviation(size_);
    for (Index i = 0; i < count_; ++i) {
      const Information& specimen = model_->specimens[i];
      // As a block, which cannot be resized: g++ 12 misreads the resizing as a use after free.
      deviation.head(size_) = specimen.linear - specimen.precision.lazyProduct(state_.mean);
      gradients_.row(i) = deviation;
      draw_in_place(factors_[i], deviation);
      deviations_.row(i) = deviation;
      gradients_.row(i) -= specimen.precision.lazyProduct(deviation);
    }
  }

  GREYFIT_LAZY void draw_weights() {
    weights_.resize(size_);
    for (Index k = 0; k < size_; ++k) {
      weights_[k] = 2 * nu * gamma(0.5 * (nu + static_cast<double>(size_))) /
                    (nu * state_.precision(k, k) + 1);
    }
  }

  /// Bartlett's decomposition of the Wishart distribution.
  GREYFIT_LAZY void draw_precision() {
    Eigen::MatrixXd scatter = deviations_.transpose() * deviations_;
    scatter.diagonal() += weights_;
    Eigen::MatrixXd root = Eigen::MatrixXd::Zero(size_, size_);
    for (Index k = 0; k < size_; ++k) {
      root(k, k) = std::sqrt(2 * gamma(0.5 * (nu + static_cast<double>(size_ + count_ - 1 - k))));
      root.col(k).head(k) = random_.normals(k);
    }
    SmallCholesky(scatter).solve_upper(root);
    state_.precision = root.transpose() * root;
  }

  /// Maps each deviation by T = I + u v', and S to T S T'.
  GREYFIT_LAZY void transform(const Direction& u, const Eigen::VectorXd& v) {
    const Eigen::VectorXd moves = deviations_ * v;
    const Eigen::VectorXd back = v / (1 + v.dot(u.along));  // The inverse of T is I - u back'.
    const Eigen::VectorXd pull = state_.precision * u.along;
    const Eigen::VectorXd half = pull - 0.5 * pull.dot(u.along) * back;
    for (Index k = 0; k < size_; ++k) {
      deviations_.col(k) += u.along[k] * moves;
      gradients_.col(k) -= moves.cwiseProduct(u.pulls.col(k));
      state_.precision.col(k) -= back[k] * half + half[k] * back;
    }
  }

  /// With v at right angles to u, the density is Gaussian in v, given the weights.
  GREYFIT_LAZY void shear(Index k) {
    const Direction& u = principal_axes_[k];
    Eigen::MatrixXd across(size_, size_ - 1);
    across.leftCols(k) = principal_.leftCols(k);
    across.rightCols(size_ - 1 - k) = principal_.rightCols(size_ - 1 - k);
    const Eigen::VectorXd pull = state_.precision * u.along;
    Eigen::MatrixXd precision =
        deviations_.transpose() * Eigen::MatrixXd(u.curvatures.asDiagonal() * deviations_);
    precision.diagonal() += pull.dot(u.along) * weights_;
    const Eigen::VectorXd linear =
        deviations_.transpose() * (gradients_ * u.along) + weights_.cwiseProduct(pull);
    const SmallCholesky factor(across.transpose() * precision * across);
    if (factor.positive_definite()) {
      Eigen::VectorXd amounts = across.transpose() * linear;
      draw_in_place(factor, amounts);
      transform(u, across * amounts);
    }
  }

  /// Multiplies the coordinate v'x along u by c, where v'u = 1, by a few Metropolis steps in log c
  /// with the weights integrated out. The map's Jacobian in S is c to the power `power`.
  GREYFIT_LAZY void stretch(const Direction& u, const Eigen::VectorXd& v, double power) {
    const Eigen::VectorXd coordinates = deviations_ * v;
    const double slope = coordinates.dot(gradients_ * u.along);
    const double curvature = coordinates.cwiseAbs2().dot(u.curvatures);
    const Eigen::VectorXd pull = state_.precision * u.along;
    const double stiffness = pull.dot(u.along);
    const auto dimensions = static_cast<double>(size_);
    const auto log_density = [&](double log_factor) {
      const double change = std::expm1(log_factor);
      double sum =
          change * (slope - 0.5 * change * curvature) + (power - nu - 2 * dimensions) * log_factor;
      for (Index k = 0; k < size_; ++k) {
        const double back = v[k] * change / (1 + change);
        const double diagonal = state_.precision(k, k) + back * (back * stiffness - 2 * pull[k]);
        sum -= 0.5 * (nu + dimensions) * std::log(nu * diagonal + 1);
      }
      return sum;
    };
    double log_factor = 0;
    double present = log_density(0);
    for (const double step : {1.5, 0.5, 0.15, 0.5}) {
      const double trial = log_factor + step * random_.normal();
      if (const double height = log_density(trial);
          height - present > std::log(random_.uniform())) {
        log_factor = trial;
        present = height;
      }
    }
    if (log_factor != 0) {
      transform(u, std::expm1(log_factor) * v);
    }
  }

  const GibbsModel* model_;
  Index size_;
  Index count_;
  GibbsState state_;
  Random random_;
  std::vector<SmallCholesky> factors_;  ///< Of H_i + P.
  Eigen::MatrixXd deviations_;          ///< x_i - mean in row i.
  Eigen::MatrixXd gradients_;           ///< h_i - H_i x_i in row i.
  Eigen::VectorXd weights_;
  Eigen::MatrixXd principal_;  ///< The directions that the data see best and worst, in columns.
  std::vector<Direction> axes_;
  std::vector<Direction> principal_axes_;
};

}  // namespace greyfit::detail
