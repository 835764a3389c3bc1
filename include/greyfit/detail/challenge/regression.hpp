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
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/numeric/tall.hpp"

namespace greyfit::detail::challenge {

/// What so many coefficients, picked from so many choices, gain by chance once in a thousand times.
[[nodiscard]] inline double chance_gain(Index coefficients, double choices) {
  constexpr double of_one = 10.827566170662733;  // It is asked for most, and slow to find.
  return (coefficients == 1 ? of_one : chi_squared_limit(static_cast<double>(coefficients))) +
         2 * std::log(choices);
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
      : survey_(survey),
        factors_(factors),
        scale_(factors.cwiseProduct(survey.scale)),
        colours_(std::move(colours)),
        freedom_(static_cast<double>((scale_.array() != 0).count())) {
    for (const Autoregression& colour : colours_) {
      freedom_ -= static_cast<double>(colour.coefficients.size());
    }
    design_.push_back(whitened(survey.slopes, factors));
    errors_ = whitened(survey.errors, factors);
  }

  /// Gives each rival its merit, and then takes them in one by one for as long as one has any.
  /// Returns the positions of those, the best first.
  std::vector<Index> choose(std::vector<Rival>& rivals) {
    constexpr std::size_t most = 5;  // More are a model of noise, and no explanation.
    // With no colour the columns stay as they are, and the sums get their scale.
    const Eigen::VectorXd weights =
        colours_.empty() ? scale_ : Eigen::VectorXd::Ones(scale_.size());
    const Eigen::VectorXd squared_weights = weights.cwiseAbs2();
    std::vector<Eigen::MatrixXd> whites;
    std::vector<Eigen::MatrixXd> squares;
    Columns all;
    for (const Rival& rival : rivals) {
      const Columns own = columns_of(
          colours_.empty() ? rival.columns : whites.emplace_back(whitened(rival.columns, scale_)));
      squares.push_back(cross_products(own, own, squared_weights));
      all.insert(all.end(), own.begin(), own.end());
    }
    Eigen::MatrixXd products(0, std::ssize(all));  // With each column of the design.
    std::vector<Index> chosen;
    while (chosen.size() < most && !rivals.empty()) {
      const Index added = design_.back().cols();
      products.conservativeResize(products.rows() + added, Eigen::NoChange);
      products.bottomRows(added) = cross_products(columns_of(design_.back()), all, weights);
      const Eigen::MatrixXd known = product(fit().root.transpose(), products);
      const Eigen::MatrixXd pulls = cross_products({left().data()}, all, weights);
      Eigen::VectorXd merits(std::ssize(rivals));
      for (Index k = 0, first = 0; k < merits.size(); first += squares[k++].cols()) {
        const Index count = squares[k].cols();
        const auto [gain, chance, novel] =
            gain_of(rivals[k], squares[k], known.middleCols(first, count),
                    pulls.middleCols(first, count).transpose());
        if (chosen.empty() && colours_.empty()) {
          rivals[k].in_model = !novel && rivals[k].term;
        }
        merits[k] = rivals[k].in_model || std::ranges::count(chosen, k) > 0 ? 0 : gain - chance;
        if (chosen.empty()) {
          rivals[k].gain = gain;
          rivals[k].merit = merits[k];
        }
      }
      Index best = 0;
      if (!(merits.maxCoeff(&best) > 0)) {
        break;
      }
      chosen.push_back(best);
      design_.push_back(whitened(rivals[best].columns, scale_));
      fit_.reset();
    }
    return chosen;
  }

  /// With some of the rivals, and with the unknowns at `held` staying as they are.
  [[nodiscard]] Solution solve(const std::vector<Rival>& rivals = {},
                               std::span<const Index> chosen = {},
                               std::span<const Index> held = {}) const {
    if (chosen.empty() && held.empty() && design_.size() == 1) {
      return fit().solution;
    }
    Columns columns = columns_of(design_.front());
    std::vector<Eigen::MatrixXd> whites;
    for (const Index k : chosen) {
      std::ranges::copy(columns_of(whites.emplace_back(whitened(rivals[k].columns, scale_))),
                        std::back_inserter(columns));
    }
    const Eigen::VectorXd none = Eigen::VectorXd::Zero(held.empty() ? 0 : errors_.size());
    for (const Index k : held) {
      columns[k] = none.data();
    }
    return fitted(columns).solution;
  }

  /// The errors that the fit and the chosen rivals leave, in every row.
  [[nodiscard]] const Eigen::VectorXd& left() const { return fit().left; }

  [[nodiscard]] bool leaves_white() const {
    if (!fit().white) {
      WhitenessTest test;
      for (const Series& one : survey_.series) {
        test.add(fitted_in(one, left().data()));
      }
      fit_->white = test.passed();
    }
    return *fit_->white;
  }

  /// Those of the errors that a fit with some of the rivals leaves.
  [[nodiscard]] Colours colours_with(const std::vector<Rival>& rivals,
                                     std::span<const Index> chosen) const {
    const Eigen::VectorXd shift = solve(rivals, chosen).shift;
    Eigen::VectorXd errors = survey_.errors;
    Index next = survey_.slopes.cols();
    subtract_columns(columns_of(survey_.slopes), as_span(shift), errors);
    for (const Index k : chosen) {
      for (const auto column : rivals[k].columns.colwise()) {
        errors -= shift[next++] * survey_.scale.cwiseProduct(column);
      }
    }
    errors.array() *= factors_.array();
    Colours colours;
    for (const Series& one : survey_.series) {
      colours.push_back(colour_of(fitted_in(one, errors.data())));
    }
    return colours;
  }

  /// -2 log L of the noise that the colours were taken from, at the price of BIC.
  [[nodiscard]] double cost_of_colours() const {
    double cost = 0;
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      cost += colour_cost(colours_[k], (survey_.series[k].of(scale_).array() != 0).count());
    }
    return cost;
  }

 private:
  struct Score {
    double gain;    ///< The ratio of likelihoods, with the noise unknown.
    double chance;  ///< What chance would give.
    bool novel;     ///< The design cannot give all of its columns.
  };

  struct Fit {
    Solution solution{};
    Eigen::MatrixXd root{};  ///< The columns times this are an orthonormal basis of them.
    double condition = 1;
    Eigen::VectorXd left{};
    double squares = 0;  ///< Of what is left.
    std::optional<bool> white{};
  };

  [[nodiscard]] bool is_whole(const Series& one) const {
    return (one.of(scale_).array() != 0).all();
  }

  /// One series of a column, without the rows that are left out.
  [[nodiscard]] Eigen::VectorXd fitted_in(const Series& one, const double* column) const {
    Eigen::VectorXd part(one.samples);
    Index count = 0;
    for (Index row = one.first; row < one.first + one.samples; ++row) {
      part[count] = column[row];
      count += scale_[row] != 0 ? 1 : 0;
    }
    part.conservativeResize(count);
    return part;
  }

  [[nodiscard]] Eigen::MatrixXd whitened(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                         const Eigen::VectorXd& factors) const {
    Eigen::MatrixXd result = columns.array().colwise() * factors.array();
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      const Series& one = survey_.series[k];
      const Index order = std::ssize(colours_[k].coefficients);
      const double inverse_sd = 1 / colours_[k].innovation_sd;
      const bool whole = is_whole(one);
      for (Index column = 0; column < result.cols() && inverse_sd < infinity; ++column) {
        auto own = one.of(result).col(column);
        if (whole) {
          own.tail(one.samples - order) = inverse_sd * innovations(colours_[k], own);
          own.head(order).setZero();
          continue;
        }
        const Eigen::VectorXd news = innovations(colours_[k], fitted_in(one, &result(0, column)));
        for (Index i = 0, next = -order; i < one.samples; ++i) {
          const bool counts = scale_[one.first + i] != 0;
          own[i] = counts && next >= 0 ? inverse_sd * news[next] : 0;
          next += counts ? 1 : 0;
        }
      }
    }
    return result;
  }

  [[nodiscard]] Fit fitted(Columns columns) const {
    const Index count = std::ssize(columns);
    if (count == 0) {
      return {};
    }
    columns.push_back(errors_.data());
    const Eigen::MatrixXd factor = triangular_factor(columns, errors_.size());
    const Eigen::MatrixXd square = factor.topLeftCorner(count, count);
    const ScaledSvd svd(square, square.colwise().norm(), Rival{}.least_novelty);
    const double noise = std::pow(factor(count, count), 2) / std::max(1.0, freedom_);
    const Eigen::MatrixXd root = svd.inverse_root();
    return {
        {svd.step(-factor.col(count).head(count), infinity), noise * root.rowwise().squaredNorm()},
        root,
        svd.rank() > 0 ? svd.singular_values()[0] / svd.singular_values()[svd.rank() - 1] : 1};
  }

  /// Of the whole design.
  [[nodiscard]] const Fit& fit() const {
    if (!fit_) {
      Columns columns;
      for (const Eigen::MatrixXd& part : design_) {
        std::ranges::copy(columns_of(part), std::back_inserter(columns));
      }
      fit_ = fitted(columns);
      Eigen::VectorXd& left = fit_->left = errors_;
      subtract_columns(columns, as_span(fit_->solution.shift), left);
      fit_->squares = left.squaredNorm();
    }
    return *fit_;
  }

  /// From the products of a rival's columns with themselves, with the design's basis and with what
  /// is left.
  [[nodiscard]] Score gain_of(const Rival& rival, const Eigen::MatrixXd& squares,
                              const Eigen::MatrixXd& known, Eigen::VectorXd pull) const {
    constexpr double spare = 4;  // Fewer degrees of freedom than this say nothing of the noise.
    constexpr double rounding = 100 * epsilon;  // Of a sum of squares.
    const double least = std::max(std::pow(rival.least_novelty, 2), rounding * fit().condition);
    Eigen::MatrixXd novel = squares - product(known.transpose(), known);
    double fall = rival.whole ? 2 * pull[0] - novel(0, 0) : 0;
    Index own = 0;
    for (Index k = 0; k < pull.size() && !rival.whole; ++k) {  // Cholesky's elimination.
      if (novel(k, k) > least * squares(k, k)) {
        const Eigen::VectorXd shares = novel.col(k) / novel(k, k);
        fall += pull[k] * pull[k] / novel(k, k);
        pull -= double{pull[k]} * shares;
        novel -= product(shares, novel.row(k));
        ++own;
      }
    }
    const double freedom = freedom_ - static_cast<double>(known.rows() + own) - spare;
    const double gain = -freedom * std::log(std::max(1 - fall / fit().squares, rounding));
    const double chance = (colours_.empty() ? 1 : colour_allowance) *
                          chance_gain(std::max<Index>(1, own), rival.choices);
    return {freedom > 0 && !std::isnan(gain) ? gain : 0, chance, own > 0};
  }

  const Survey& survey_;
  Eigen::VectorXd factors_;
  Eigen::VectorXd scale_;  ///< Turns a rival's column into sds; 0 in the rows that do not count.
  Colours colours_;
  double freedom_;
  std::vector<Eigen::MatrixXd> design_;  ///< The whitened slopes, and then each chosen rival.
  Eigen::VectorXd errors_;
  mutable std::optional<Fit> fit_;
};

}  // namespace greyfit::detail::challenge
