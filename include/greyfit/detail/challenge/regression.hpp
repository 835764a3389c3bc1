/// @file
/// Scores rivals from one linearisation.
///
/// A rival's columns are regressed on the errors, beside the fit's own Jacobian. The fall in
/// chi-squared is the score test of that rival, and the change in the fit's coefficients says how
/// far each parameter would move. Errors with a colour would favour any smooth column, so rows and
/// columns can first be whitened by an autoregression, as Cochrane and Orcutt did.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit::detail::challenge {

/// What so many coefficients, picked from so many choices, gain by chance once in a thousand times.
[[nodiscard]] inline double chance_gain(Index coefficients, double choices) {
  return chi_squared_limit(static_cast<double>(coefficients)) + 2 * std::log(choices);
}

/// The coefficients of the fit's unknowns, and then of the rivals' columns.
struct Solution {
  Eigen::VectorXd shift;
  Eigen::VectorXd variance;
};

class Regression {
 public:
  /// @param factors On the rows; 0 leaves one out.
  /// @param colours One for each series, or none.
  Regression(const Survey& survey, const Eigen::VectorXd& factors, Colours colours = {})
      : survey_(survey), factors_(factors), colours_(std::move(colours)) {
    for (const Series& one : survey.series) {
      std::vector<Index>& rows = fitted_.emplace_back();
      for (Index row = one.first; row < one.first + one.samples; ++row) {
        if (factors[row] * survey.scale[row] != 0) {
          rows.push_back(row);
        }
      }
      freedom_ += static_cast<double>(rows.size());
    }
    for (const Autoregression& colour : colours_) {
      freedom_ -= static_cast<double>(colour.coefficients.size());
    }
    slopes_ = whitened(survey.slopes, factors);
    left_ = errors_ = whitened(survey.errors, factors);
    remove(slopes_, Rival{}.least_novelty);
  }

  /// Gives each rival its merit, and then takes them in one by one for as long as one has any.
  /// Returns the positions of those, the best first.
  std::vector<Index> choose(std::vector<Rival>& rivals) {
    constexpr std::size_t most = 5;  // More are a model of noise, and no explanation.
    const Eigen::VectorXd scale = factors_.cwiseProduct(survey_.scale);
    std::vector<Candidate> candidates;
    candidates.reserve(rivals.size());
    for (const Rival& rival : rivals) {
      Eigen::MatrixXd columns = whitened(rival.columns, scale);
      Eigen::VectorXd least = rival.least_novelty * columns.colwise().norm();
      candidates.push_back({std::move(columns), std::move(least)});
    }
    std::vector<Index> chosen;
    for (std::size_t known = 0; chosen.size() < most && !rivals.empty();) {
      Eigen::VectorXd merits(std::ssize(rivals));
      for (Index k = 0; k < merits.size(); ++k) {
        project(candidates[k].columns, std::span(basis_).subspan(known));
        const auto [gain, chance] = gain_of(rivals[k], candidates[k]);
        merits[k] = std::ranges::count(chosen, k) > 0 ? 0 : gain - chance;
        if (chosen.empty()) {
          rivals[k].gain = gain;
          rivals[k].merit = merits[k];
        }
      }
      known = basis_.size();
      Index best = 0;
      if (!(merits.maxCoeff(&best) > 0)) {
        break;
      }
      chosen.push_back(best);
      remove(candidates[best].columns, Rival{}.least_novelty);
    }
    return chosen;
  }

  /// With some of the rivals, and with the unknowns at `held` staying as they are.
  [[nodiscard]] Solution solve(const std::vector<Rival>& rivals = {},
                               std::span<const Index> chosen = {},
                               std::span<const Index> held = {}) const {
    Eigen::MatrixXd all = slopes_;
    const auto append = [&](const Eigen::MatrixXd& columns) {
      all.conservativeResize(Eigen::NoChange, all.cols() + columns.cols());
      all.rightCols(columns.cols()) = columns;
    };
    for (const Index k : chosen) {
      append(whitened(rivals[k].columns, factors_.cwiseProduct(survey_.scale)));
    }
    const Index count = all.cols();
    if (count == 0) {
      return {};
    }
    for (const Index k : held) {
      all.col(k).setZero();
    }
    append(errors_);
    const Eigen::MatrixXd factor = triangular_factor(all);
    const Eigen::MatrixXd square = factor.topLeftCorner(count, count);
    const ScaledSvd svd(square, square.colwise().norm(), Rival{}.least_novelty);
    const Eigen::VectorXd shift = svd.step(-factor.col(count).head(count), infinity);
    const double noise = std::pow(factor(count, count), 2) / std::max(1.0, freedom_);
    return {shift, noise * svd.inverse_root().rowwise().squaredNorm()};
  }

  /// The errors that the fit and the chosen rivals leave, in every row.
  [[nodiscard]] const Eigen::MatrixXd& left() const { return left_; }

  [[nodiscard]] bool leaves_white() const {
    WhitenessTest test;
    for (std::size_t k = 0; k < fitted_.size(); ++k) {
      test.add(fitted_in(k, left_.col(0)));
    }
    return test.passed();
  }

  /// Those of the errors that a fit with some of the rivals leaves.
  [[nodiscard]] Colours colours_with(const std::vector<Rival>& rivals,
                                     std::span<const Index> chosen) const {
    const Eigen::VectorXd shift = solve(rivals, chosen).shift;
    Eigen::VectorXd errors = survey_.errors;
    Index next = 0;
    for (; next < slopes_.cols(); ++next) {
      errors -= shift[next] * survey_.slopes.col(next);
    }
    for (const Index k : chosen) {
      for (Index column = 0; column < rivals[k].columns.cols(); ++column) {
        errors -= shift[next++] * survey_.scale.cwiseProduct(rivals[k].columns.col(column));
      }
    }
    errors.array() *= factors_.array();
    Colours colours(fitted_.size());
    for (std::size_t k = 0; k < colours.size(); ++k) {
      colours[k] = colour_of(fitted_in(k, errors));
    }
    return colours;
  }

  /// -2 log L of the noise that the colours were taken from, at the price of BIC.
  [[nodiscard]] double cost_of_colours() const {
    double cost = 0;
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      cost += colour_cost(colours_[k], std::ssize(fitted_[k]));
    }
    return cost;
  }

 private:
  struct Candidate {
    Eigen::MatrixXd columns;  ///< What the basis cannot give of them.
    Eigen::VectorXd least;    ///< For each, the norm below which nothing is new in it.
  };

  /// One series of a column, without the rows that are left out.
  [[nodiscard]] Eigen::VectorXd fitted_in(std::size_t series, const SeriesView& column) const {
    Eigen::VectorXd part(std::ssize(fitted_[series]));
    std::ranges::transform(fitted_[series], part.begin(), [&](Index row) { return column[row]; });
    return part;
  }

  [[nodiscard]] Eigen::MatrixXd whitened(const Eigen::MatrixXd& columns,
                                         const Eigen::VectorXd& factors) const {
    Eigen::MatrixXd result = factors.asDiagonal() * columns;
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      const std::vector<Index>& rows = fitted_[k];
      const auto& [coefficients, sd] = colours_[k];
      const Index order = std::ssize(coefficients);
      for (Index column = 0; column < result.cols() && sd > 0; ++column) {
        const Eigen::VectorXd raw = fitted_in(k, result.col(column));
        Eigen::VectorXd white = raw;
        for (Index lag = 1; lag <= order; ++lag) {
          white.tail(raw.size() - lag) -= coefficients[lag - 1] * raw.head(raw.size() - lag);
        }
        for (Index i = 0; i < raw.size(); ++i) {
          result(rows[i], column) = i < order ? 0 : white[i] / sd;
        }
      }
    }
    return result;
  }

  static void project(Eigen::MatrixXd& columns, std::span<const Eigen::VectorXd> basis) {
    for (Index k = 0; k < columns.cols(); ++k) {
      for (const Eigen::VectorXd& direction : basis) {
        columns.col(k) -= direction.dot(columns.col(k)) * direction;
      }
    }
  }

  /// Extends an orthonormal basis by what is new in the columns.
  static void extend(std::vector<Eigen::VectorXd>& basis, const Eigen::MatrixXd& columns,
                     const Eigen::VectorXd& least) {
    for (Index k = 0; k < columns.cols(); ++k) {
      Eigen::MatrixXd column = columns.col(k);
      project(column, basis);
      if (const double norm = column.norm(); norm > least[k]) {
        basis.emplace_back(column / norm);
      }
    }
  }

  void remove(const Eigen::MatrixXd& columns, double least_novelty) {
    const std::size_t before = basis_.size();
    extend(basis_, columns, least_novelty * columns.colwise().norm());
    project(left_, std::span(basis_).subspan(before));
  }

  /// The ratio of likelihoods with the noise unknown, and what chance would give.
  [[nodiscard]] std::pair<double, double> gain_of(const Rival& rival,
                                                  const Candidate& candidate) const {
    constexpr double spare = 4;  // Fewer degrees of freedom than this say nothing of the noise.
    std::vector<Eigen::VectorXd> own;
    Eigen::MatrixXd after = left_;
    if (rival.whole) {
      after -= candidate.columns;
    } else {
      extend(own, candidate.columns, candidate.least);
      project(after, own);
    }
    const double freedom = freedom_ - static_cast<double>(basis_.size() + own.size()) - spare;
    const double gain = freedom * std::log(left_.squaredNorm() / after.squaredNorm());
    const Index coefficients = std::max<Index>(1, std::ssize(own));
    const double chance =
        (colours_.empty() ? 1 : colour_allowance) * chance_gain(coefficients, rival.choices);
    return {freedom > 0 && !std::isnan(gain) ? gain : 0, chance};
  }

  const Survey& survey_;
  Eigen::VectorXd factors_;
  Colours colours_;
  std::vector<std::vector<Index>> fitted_;  ///< The rows of each series that count.
  double freedom_ = 0;
  Eigen::MatrixXd slopes_;
  Eigen::MatrixXd errors_;
  Eigen::MatrixXd left_;
  std::vector<Eigen::VectorXd> basis_;  ///< Of the slopes and the chosen rivals.
};

}  // namespace greyfit::detail::challenge
