/// @file
/// The rival that a record's first readings are not the system's, as while a filter settles.
///
/// A free initial state takes up most of such an error, and a motion that soon dies away then has
/// wrong values and residuals that look like noise. So the first rows are taken out of the
/// linearised fit one by one. Each adds r^2 / (1 - h) to the fall in chi-squared, where r is its
/// residual and h its leverage in the fit that still has it.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/challenge/rivalry.hpp"

namespace greyfit::detail::challenge {

/// The chance of a rival that gains so much chi-squared, though too little to be taken.
[[nodiscard]] inline double chance_of_hint(double gain) {
  constexpr double even_odds = 4;  // The gain at which it is as likely as not.
  return 1 / (1 + std::exp((even_odds - gain) / 2));
}

/// The likeliest such beginning of one series.
struct Settling {
  Index rows = 0;
  Eigen::VectorXd shift{};  ///< Of the survey's unknowns, without those rows.
  double chance = 0;
  bool shown = false;  ///< Noise would not gain as much.
};

/// One for each of the survey's series; none if the errors have a pattern elsewhere. It counts only
/// if it beats the rival that won, which may have mimicked it.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Settling> find_settling(const Rivalry& rivalry) {
  constexpr Index most_rows = 16;  // A slower filter leaves a pattern.
  constexpr double price = 4;  // In chi-squared: a stray row may lie anywhere in 7 times the noise.
  const Survey& survey = rivalry.survey;
  const Index count = std::ssize(survey.unknowns);
  // Only what is left out counts, since noise that seems to grow with the signal may be just this.
  const Eigen::VectorXd factors = row_factors(survey, rivalry.weighting.weights).cwiseSign();
  const Eigen::VectorXd errors = factors.cwiseProduct(survey.errors);
  double early = 0;
  for (const Series& one : survey.series) {
    early += one.of(errors).head(std::min(most_rows, one.samples / 8)).squaredNorm();
  }
  if (count == 0 || (!rivalry.white && 2 * early < errors.squaredNorm())) {
    return {};
  }
  const bool weighed = (factors.array() != 1).any();
  const Eigen::MatrixXd copy =
      weighed ? Eigen::MatrixXd(factors.asDiagonal() * survey.slopes) : Eigen::MatrixXd();
  Columns design = columns_of(weighed ? copy : survey.slopes);
  design.push_back(errors.data());
  const Eigen::MatrixXd factor = triangular_factor(design, errors.size());
  const Eigen::MatrixXd square = factor.topLeftCorner(count, count);
  const ScaledSvd svd(square, square.colwise().norm(), Rival{}.least_novelty);
  const Eigen::MatrixXd root = svd.inverse_root();
  const Eigen::VectorXd minimum = svd.step(-factor.col(count).head(count), infinity);
  const auto freedom = static_cast<double>((errors.array() != 0).count() - 2 * count);
  const double winner = rivalry.chosen.empty() ? 0 : rivalry.rivals[rivalry.chosen.front()].gain;
  std::vector<Settling> found;
  for (const Series& one : survey.series) {
    Settling& best = found.emplace_back(Settling{.shift = Eigen::VectorXd::Zero(count)});
    Eigen::MatrixXd covariance = product(root, root.transpose());
    Eigen::VectorXd shift = best.shift;
    double left = 1;  // Of the sum of squares.
    double most = -infinity;
    Index taken = 0;
    // Readings that are left out already speak for it, as they would if they were seen.
    const bool suspect = survey.scale[one.first] * factors[one.first] == 0;
    const Index next = std::min(most_rows, one.samples / 8);
    for (Index i = 0, row = one.first; i < next; ++i, ++row) {
      const Eigen::VectorXd slopes = factors[row] * survey.slopes.row(row).transpose();
      const Eigen::VectorXd pull = product(covariance, slopes);
      const double spare = 1 - slopes.dot(pull);
      const double error = errors[row] - slopes.dot(minimum + shift);
      if (errors[row] == 0 || !(spare > Rival{}.least_novelty)) {
        continue;
      }
      shift -= error / spare * pull;
      left -= std::pow(error / factor(count, count), 2) / spare;
      // The noise may be greater where the motion is, as with a coarse sensor or a clock's jitter.
      const Eigen::VectorXd later =
          errors.segment(row + 1, next) -
          factors.segment(row + 1, next)
              .cwiseProduct(product(survey.slopes.middleRows(row + 1, next), minimum + shift));
      const double usual = std::max(left, epsilon) * std::pow(factor(count, count), 2) / freedom;
      const double fall =
          -(freedom - static_cast<double>(++taken)) * std::log(std::max(left, epsilon));
      const double gain =
          fall / std::fmax(1, later.squaredNorm() / (static_cast<double>(next) * usual));
      covariance += product(pull / spare, pull.transpose());
      const double merit = gain - price * static_cast<double>(taken - (suspect ? 1 : 0));
      if (merit > most) {
        most = merit;
        const bool beats = fall > winner;
        best = {i + 1, shift, beats ? chance_of_hint(merit) : 0,
                beats && gain > chance_gain(taken, suspect ? 1 : most_rows)};
      }
    }
  }
  return found;
}

}  // namespace greyfit::detail::challenge
