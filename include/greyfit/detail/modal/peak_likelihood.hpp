/// @file
/// One peak in the spectrum of a random signal, by Whittle's likelihood: the power on each line is
/// exponential about
///
///     S(x) = b0 + b1 x + sum over poles of (a w^2 + c w d) / (w^2 + d^2)
///
/// with the half-width w and the distance d from the pole's place. That is the spectrum of any sum
/// of modes, whether or not their forces are correlated. Only the first pole moves.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/candidates.hpp"
#include "greyfit/detail/modal/projection.hpp"

namespace greyfit::detail {

class PeakLikelihood {
 public:
  /// @param power On consecutive lines from `first`. They are joined in bins that are narrow beside
  /// the distance to each pole.
  GREYFIT_LAZY PeakLikelihood(const Eigen::VectorXd& power, Index first, Poles poles)
      : poles_(std::move(poles)) {
    std::vector<double> places;
    std::vector<double> means;
    std::vector<double> counts;
    for (Index line = 0, count = 0; line < power.size(); line += count) {
      auto width = static_cast<double>(power.size() - line);
      for (const Pole pole : poles_) {
        width = std::min(width, half_width_of(pole) / 5 +
                                    std::abs(static_cast<double>(first + line) - pole.imag()) / 12);
      }
      count = std::max<Index>(static_cast<Index>(width), 1);
      places.push_back(static_cast<double>(first + line) + static_cast<double>(count - 1) / 2);
      means.push_back(power.segment(line, count).mean() + 1e-300);
      counts.push_back(static_cast<double>(count));
    }
    x_ = as_vector(places);
    power_ = as_vector(means);
    counts_ = as_vector(counts);
    const Poles all = poles_;
    poles_.erase(poles_.begin());
    const double without = descend(false);
    poles_ = all;
    gain_ = without - descend(true);
  }

  [[nodiscard]] Pole pole() const { return poles_.front(); }
  [[nodiscard]] double height() const { return linear_[2]; }

  /// By how much the pole lowers twice the negative log-likelihood.
  GREYFIT_LAZY [[nodiscard]] double evidence() const { return gain_ / dispersion(); }

  /// Whether it stands on a background, as a mode does. A hump between two dips needs a negative
  /// one.
  [[nodiscard]] bool is_peak() const {
    constexpr double deepest = 0.05;  // Of the height.
    constexpr double lopsided = 2;    // With more, it is a step and no peak.
    return height() > 0 && linear_[0] > -deepest * height() &&
           std::abs(linear_[3]) < lopsided * height();
  }

  /// Of the pole's place and the logarithm of its half-width.
  GREYFIT_LAZY [[nodiscard]] Eigen::Matrix2d covariance() const {
    return dispersion() * inverse_information_.bottomRightCorner<2, 2>();
  }

  /// By how much the bins scatter more than they should, as they do if the forces come in gusts.
  GREYFIT_LAZY [[nodiscard]] double dispersion() const {
    constexpr double chance = 3;  // Sds of a mean square.
    const double degrees = std::max(static_cast<double>(x_.size() - linear_.size() - 2), 1.0);
    const double ratio = deviances(fitted_).sum() / degrees / (1 + (1 / (6 * counts_)).mean());
    return ratio > 1 + chance * std::sqrt(2 / degrees) ? ratio : 1;
  }

  /// The four bins in a row that most exceed the model, as a start for another pole.
  GREYFIT_LAZY [[nodiscard]] Candidate excess() const {
    constexpr Index run = 4;
    Candidate best;
    for (Index bin = 0; bin + run <= x_.size(); ++bin) {
      const double count = counts_.segment(bin, run).sum();
      const double ratio = (counts_ * power_ / fitted_).segment(bin, run).sum() / count;
      const double merit = 2 * count * (ratio - 1 - std::log(ratio));
      if (ratio > 1 && merit > best.merit) {
        best = {{-count / 2, x_.segment(bin, run).mean()}, merit};
      }
    }
    return best;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::ArrayXd deviances(const Eigen::ArrayXd& model) const {
    return 2 * counts_ * (power_ / model - 1 - (power_ / model).log());
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd basis(const Poles& poles) const {
    Eigen::MatrixXd columns(x_.size(), 2 + 2 * std::ssize(poles));
    columns.col(0).setOnes();
    columns.col(1) = (x_ - (x_[0] + x_[x_.size() - 1]) / 2) / (x_[x_.size() - 1] - x_[0]);
    for (Index m = 0; m < std::ssize(poles); ++m) {
      const Eigen::ArrayXd d = (x_ - poles[m].imag()) / half_width_of(poles[m]);
      columns.col(2 + 2 * m) = 1 / (1 + d.square());
      columns.col(3 + 2 * m) = d / (1 + d.square());
    }
    return columns;
  }

  /// Fisher's scoring, with steps that are halved until they gain. Returns the deviance.
  GREYFIT_LAZY double descend(bool moving) {
    constexpr int most_steps = 40;
    constexpr double least_gain = 1e-3;
    Eigen::MatrixXd columns = basis(poles_);
    const Index size = columns.cols();
    linear_ = Eigen::VectorXd::Zero(size);
    linear_[0] = middle_value(power_);
    for (Index at = 2; at < size; at += 2) {
      const Eigen::ArrayXd near = counts_ * columns.col(at).array().square();
      linear_[at] = (near * power_).sum() / near.sum();
    }
    fitted_ = columns * linear_;
    double deviance = deviances(fitted_).sum();
    for (int n = 0; n < most_steps; ++n) {
      Eigen::MatrixXd slopes(x_.size(), size + (moving ? 2 : 0));
      slopes.leftCols(size) = columns;
      if (moving) {
        const Eigen::ArrayXd d = (x_ - pole().imag()) / half_width_of(pole());
        const Eigen::ArrayXd fall =
            (2 * linear_[2] * d + linear_[3] * (d.square() - 1)) / (1 + d.square()).square();
        slopes.rightCols(2) << fall / half_width_of(pole()), fall * d;
      }
      slopes.array().colwise() *= counts_.sqrt() / fitted_;
      inverse_information_ = inverse_of_normal(slopes.transpose() * slopes);
      const Eigen::VectorXd misfit = counts_.sqrt() * (power_ / fitted_ - 1);
      const Eigen::VectorXd score = slopes.transpose() * misfit;
      const Eigen::VectorXd step = inverse_information_ * score;
      if (!(step.dot(score) > least_gain) || !take(step, deviance, columns)) {
        break;
      }
    }
    return deviance;
  }

  GREYFIT_LAZY bool take(Eigen::VectorXd step, double& deviance, Eigen::MatrixXd& columns) {
    constexpr int most_halvings = 12;
    constexpr double narrowest = 0.1;  // Of a line.
    const Index size = linear_.size();
    const bool moving = step.size() > size;
    if (moving) {
      step /=
          std::max({1.0, std::abs(step[size]) / half_width_of(pole()), std::abs(step[size + 1])});
    }
    for (int n = 0; n < most_halvings; ++n, step /= 2) {
      Poles poles = poles_;
      if (moving) {
        poles[0] = {std::min(pole().real() * std::exp(step[size + 1]), -narrowest),
                    pole().imag() + step[size]};
      }
      Eigen::MatrixXd trial = moving ? basis(poles) : columns;
      const Eigen::ArrayXd model = trial * (linear_ + step.head(size));
      if (const double after = model.minCoeff() > 0 ? deviances(model).sum() : infinity;
          after < deviance) {
        deviance = after;
        columns = std::move(trial);
        poles_ = poles;
        linear_ += step.head(size);
        fitted_ = model;
        return true;
      }
    }
    return false;
  }

  Poles poles_;
  Eigen::ArrayXd x_;
  Eigen::ArrayXd power_;
  Eigen::ArrayXd counts_;
  Eigen::VectorXd linear_;
  Eigen::ArrayXd fitted_;
  Eigen::MatrixXd inverse_information_;
  double gain_ = 0;
};

}  // namespace greyfit::detail
