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
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/gram.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail::challenge {

/// What so many coefficients, picked from so many choices, gain by chance once in a thousand times.
GREYFIT_LAZY [[nodiscard]] inline double chance_gain(Index coefficients, double choices) {
  constexpr double of_one = 10.827566170662733;  // It is asked for most, and slow to find.
  return (coefficients == 1 ? of_one : chi_squared_limit(static_cast<double>(coefficients))) +
         2 * std::log(choices);
}

/// The coefficients of the fit's unknowns, and then of the rivals' columns.
struct Solution {
  Eigen::VectorXd shift;
  Eigen::VectorXd variance;
  Eigen::VectorXd gains{};  ///< In chi-squared, of each column beside those before it.
};

class Regression {
 public:
  /// @param factors On the rows; 0 leaves one out.
  /// @param colours One for each series, or none.
  GREYFIT_LAZY Regression(const Survey& survey, Eigen::VectorXd factors, Colours colours = {})
      : survey_(survey),
        factors_(std::move(factors)),
        scale_(factors_.cwiseProduct(survey.scale)),
        colours_(std::move(colours)) {
    for (const Series& one : survey.series) {
      std::vector<Run>& runs = runs_.emplace_back();
      const double* const end = scale_.data() + one.first + one.samples;
      for (const double* at = end - one.samples; at < end;) {
        const double* first = std::find_if(at, end, [](double scale) { return scale != 0; });
        at = std::find(first, end, 0.0);
        runs.push_back({first - scale_.data(), at - first});
        freedom_ += static_cast<double>(at - first);
      }
    }
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      freedom_ -= static_cast<double>(colours_[k].coefficients.size());
      const auto is_even = [&](const Eigen::VectorXd& all) {
        const auto part = all.segment(runs_[k][0].first, runs_[k][0].count);
        return part.size() > 0 && part.minCoeff() == part.maxCoeff();
      };
      even_.push_back(runs_[k].size() == 1 && is_even(factors_) && is_even(scale_));
    }
    const bool as_they_are = colours_.empty() && (factors_.array() == 1).all();
    design_ = columns_of(as_they_are ? survey.slopes
                                     : kept_.emplace_back(whitened(survey.slopes, factors_)));
    errors_ = as_they_are ? survey.errors.data()
                          : kept_.emplace_back(whitened(survey.errors, factors_)).data();
  }
  Regression(const Regression&) = delete;
  Regression& operator=(const Regression&) = delete;
  ~Regression() = default;

  /// Gives each rival its merit, and then takes them in one by one for as long as one has any.
  /// Returns the positions of those, the best first.
  GREYFIT_LAZY std::vector<Index> choose(std::vector<Rival>& rivals) {
    constexpr std::size_t most = 5;  // More are a model of noise, and no explanation.
    // With no colour the columns stay as they are, and the sums get their scale.
    const Eigen::VectorXd ones = Eigen::VectorXd::Ones(colours_.empty() ? 0 : scale_.size());
    const Eigen::VectorXd& weights = colours_.empty() ? scale_ : ones;
    std::vector<Eigen::MatrixXd> whites;
    std::vector<Eigen::MatrixXd> squares;
    Columns all;
    for (const Rival& rival : rivals) {
      const Eigen::MatrixXd& own =
          colours_.empty() ? rival.columns : whites.emplace_back(whitened(rival.columns, scale_));
      const Columns columns = columns_of(own);
      squares.push_back(own.cols() > 1 ? cross_products(columns, columns, weights.cwiseAbs2())
                                       : Eigen::MatrixXd::Constant(
                                             1, 1, own.col(0).cwiseProduct(weights).squaredNorm()));
      all.insert(all.end(), columns.begin(), columns.end());
    }
    Eigen::MatrixXd products(1, std::ssize(all));  // With each of design_and_left().
    std::vector<Index> chosen;
    while (chosen.size() < most && !rivals.empty()) {
      Columns added = design_and_left();
      added.erase(added.begin(), added.begin() + products.rows() - 1);
      products.conservativeResize(std::ssize(design_) + 1, Eigen::NoChange);
      products.bottomRows(std::ssize(added)) = cross_products(added, all, weights);
      Eigen::VectorXd merits(std::ssize(rivals));
      for (Index k = 0, first = 0; k < merits.size(); first += squares[k++].cols()) {
        const auto [gain, chance, novel] =
            gain_of(rivals[k], squares[k], products.middleCols(first, squares[k].cols()));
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
      std::ranges::copy(columns_of(kept_.emplace_back(whitened(rivals[best].columns, scale_))),
                        std::back_inserter(design_));
      fit_.reset();
    }
    return chosen;
  }

  /// Turns a rival's column into sds; 0 in the rows that do not count.
  [[nodiscard]] const Eigen::VectorXd& scale() const { return scale_; }

  GREYFIT_LAZY [[nodiscard]] Columns design_and_left() const {
    Columns columns = design_;
    columns.push_back(left().data());
    return columns;
  }

  /// Whether a rival has any merit, from the products of its one column, in sds, with itself and
  /// with those.
  GREYFIT_LAZY [[nodiscard]] bool bears_out(const Rival& rival, double square,
                                            const Eigen::MatrixXd& products) const {
    const Score score = gain_of(rival, Eigen::MatrixXd::Constant(1, 1, square), products);
    return score.gain > score.chance;
  }

  /// With some of the rivals, and with the unknowns at `held` staying as they are.
  GREYFIT_LAZY [[nodiscard]] Solution solve(const std::vector<Rival>& rivals = {},
                                            std::span<const Index> chosen = {},
                                            std::span<const Index> held = {}) const {
    if (chosen.empty() && held.empty() && std::ssize(design_) == survey_.slopes.cols()) {
      return fit().solution;
    }
    Columns columns(design_.begin(), design_.begin() + survey_.slopes.cols());
    std::vector<Eigen::MatrixXd> whites;
    for (const Index k : chosen) {
      std::ranges::copy(columns_of(whites.emplace_back(whitened(rivals[k].columns, scale_))),
                        std::back_inserter(columns));
    }
    const Eigen::VectorXd none = Eigen::VectorXd::Zero(held.empty() ? 0 : scale_.size());
    for (const Index k : held) {
      columns[k] = none.data();
    }
    return fitted(columns).solution;
  }

  /// The errors that the fit and the chosen rivals leave; in every row, if there are no colours.
  GREYFIT_LAZY [[nodiscard]] const Eigen::VectorXd& left() const { return fit().left; }

  GREYFIT_LAZY [[nodiscard]] bool leaves_white() const {
    if (!fit().white) {
      Eigen::VectorXd refilled;
      if (fit_colours_noise(static_cast<double>(fit().root.cols()), freedom_, std::ssize(runs_))) {
        const Eigen::VectorXd draw =
            std::sqrt(fit().squares /
                      std::max(1.0, freedom_ - static_cast<double>(fit().root.cols()))) *
            Random(0).normals(fit().root.cols());
        const Eigen::VectorXd shift = product(fit().root, draw);
        refilled = left();
        subtract_columns(design_, as_span(shift), refilled);
      }
      WhitenessTest test;
      for (const std::vector<Run>& runs : runs_) {
        test.add(weighed(runs, (refilled.size() > 0 ? refilled : left()).data()));
      }
      fit_->white = test.passed();
    }
    return *fit_->white;
  }

  /// Those of the errors that a solve() with some of the rivals leaves.
  GREYFIT_LAZY [[nodiscard]] Colours colours_with(const std::vector<Rival>& rivals,
                                                  std::span<const Index> chosen,
                                                  const Eigen::VectorXd& shift) const {
    Eigen::VectorXd errors = survey_.errors;
    Index next = survey_.slopes.cols();
    subtract_columns(columns_of(survey_.slopes), as_span(shift), errors);
    for (const Index k : chosen) {
      for (const auto column : rivals[k].columns.colwise()) {
        errors -= shift[next++] * survey_.scale.cwiseProduct(column);
      }
    }
    Colours colours;
    colours.reserve(runs_.size());
    for (const std::vector<Run>& runs : runs_) {
      colours.push_back(colour_of(weighed(runs, errors.data(), factors_)));
    }
    return colours;
  }

  [[nodiscard]] const Colours& colours() const { return colours_; }

  /// -2 log L of the noise that the colours were taken from, at the price of BIC.
  [[nodiscard]] double cost_of_colours() const {
    double cost = 0;
    for (std::size_t k = 0; k < colours_.size(); ++k) {
      cost += colour_cost(colours_[k], rows_in(runs_[k]));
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

  /// Rows that count, and follow one another.
  struct Run {
    Index first;
    Index count;
  };

  [[nodiscard]] static Index rows_in(const std::vector<Run>& runs) {
    return std::accumulate(runs.begin(), runs.end(), Index{0},
                           [](Index sum, Run run) { return sum + run.count; });
  }

  /// One series of a column, times any factors, without the rows that are left out.
  GREYFIT_LAZY [[nodiscard]] static Eigen::VectorXd weighed(const std::vector<Run>& runs,
                                                            const double* column,
                                                            const Eigen::VectorXd& factors = {}) {
    Eigen::VectorXd part(rows_in(runs));
    for (Index next = 0; const auto& [first, count] : runs) {
      const auto own = Eigen::VectorXd::Map(column + first, count);
      if (factors.size() > 0) {
        part.segment(next, count) = own.cwiseProduct(factors.segment(first, count));
      } else {
        part.segment(next, count) = own;
      }
      next += count;
    }
    return part;
  }

  /// With colours, the news of each series come first among its rows, and zeros after them.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd whitened(
      const Eigen::Ref<const Eigen::MatrixXd>& columns, const Eigen::VectorXd& factors) const {
    Eigen::MatrixXd result(columns.rows(), columns.cols());
    const Index plain = colours_.empty() ? columns.rows() : survey_.slopes.cols();  // The priors'.
    for (Index column = 0; column < result.cols(); ++column) {
      result.col(column).tail(plain) =
          columns.col(column).tail(plain).cwiseProduct(factors.tail(plain));
      for (std::size_t k = 0; k < colours_.size(); ++k) {
        const double sd = colours_[k].innovation_sd;
        double* const first = &result(survey_.series[k].first, column);
        const double gain = sd > 0 ? 1 / sd : 1;
        const Run run = runs_[k].front();
        double* const end =
            even_[k]
                ? write_innovations(colours_[k], columns.col(column).segment(run.first, run.count),
                                    gain * factors[run.first], first)
                : write_innovations(colours_[k],
                                    weighed(runs_[k], columns.col(column).data(), factors), gain,
                                    first);
        std::fill(end, first + survey_.series[k].samples, 0.0);
      }
    }
    return result;
  }

  GREYFIT_LAZY [[nodiscard]] Fit fitted(Columns columns) const {
    const Index count = std::ssize(columns);
    if (count == 0) {
      return {};
    }
    columns.push_back(errors_);
    const Eigen::MatrixXd products = own_products(columns, scale_.size());
    Eigen::MatrixXd factor = factor_of_products(products);
    if (!keeps_its_digits(factor, products.diagonal())) {
      factor = triangular_factor(columns, scale_.size());
    }
    const Eigen::MatrixXd square = factor.topLeftCorner(count, count);
    const ScaledSvd svd(square, square.colwise().norm(), Rival{}.least_novelty);
    const double noise = std::pow(factor(count, count), 2) / std::max(1.0, freedom_);
    const Eigen::MatrixXd root = svd.inverse_root();
    return {
        {svd.step(-factor.col(count).head(count), infinity), noise * root.rowwise().squaredNorm(),
         factor.col(count).head(count).cwiseAbs2() / noise},
        root,
        svd.rank() > 0 ? svd.singular_values()[0] / svd.singular_values()[svd.rank() - 1] : 1};
  }

  /// Of the whole design.
  GREYFIT_LAZY [[nodiscard]] const Fit& fit() const {
    if (!fit_) {
      fit_ = fitted(design_);
      Eigen::VectorXd& left = fit_->left = Eigen::VectorXd::Map(errors_, scale_.size());
      subtract_columns(design_, as_span(fit_->solution.shift), left);
      fit_->squares = left.squaredNorm();
    }
    return *fit_;
  }

  /// From the products of a rival's columns with themselves, and with design_and_left().
  GREYFIT_LAZY [[nodiscard]] Score gain_of(const Rival& rival, const Eigen::MatrixXd& squares,
                                           const Eigen::MatrixXd& products) const {
    constexpr double spare = 4;  // Fewer degrees of freedom than this say nothing of the noise.
    constexpr double rounding = 100 * epsilon;  // Of a sum of squares.
    const double least = std::max(std::pow(rival.least_novelty, 2), rounding * fit().condition);
    const Eigen::MatrixXd known =
        product(fit().root.transpose(), products.topRows(products.rows() - 1));
    Eigen::VectorXd pull = products.bottomRows(1).transpose();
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
  Eigen::VectorXd scale_;
  Colours colours_;
  std::vector<std::vector<Run>> runs_;  ///< Of each series.
  std::vector<bool> even_;  ///< Of each with a colour: it is one run, whose rows weigh the same.
  double freedom_ = 0;
  Columns design_;  ///< The whitened slopes, and then each chosen rival.
  const double* errors_ = nullptr;
  std::vector<Eigen::MatrixXd> kept_;  ///< Those of them that are not the survey's own.
  mutable std::optional<Fit> fit_;
};

}  // namespace greyfit::detail::challenge
