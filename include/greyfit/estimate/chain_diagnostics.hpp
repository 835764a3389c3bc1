/// @file
/// Whether Markov chains have mixed, and how many independent draws they are worth, after
/// Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), "Rank-normalization, folding, and
/// localization: an improved R-hat for assessing convergence of MCMC".
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/detail/numeric/normal_distribution.hpp"

namespace greyfit {

/// The diagnostics of one quantity. Chains that never move, or have fewer than 4 draws, get an
/// infinite R-hat and no effective samples.
struct ChainDiagnostics {
  double r_hat = infinity;  ///< Rank-normalised split R-hat: the worse of bulk and folded.
  double bulk_ess = 0;      ///< Effective sample size of the rank-normalised draws.
  double tail_ess = 0;      ///< The lesser of those of the 5% and the 95% quantile.

  /// Whether R-hat is under 1.01 and both effective sample sizes reach 400.
  [[nodiscard]] bool converged() const {
    return r_hat < 1.01 && bulk_ess >= 400 && tail_ess >= 400;
  }
};

namespace detail {

/// Each chain, a column, becomes two; the middle draw of an odd length is left out.
[[nodiscard]] inline Eigen::MatrixXd split_chains(const Eigen::Ref<const Eigen::MatrixXd>& chains) {
  const Index half = chains.rows() / 2;
  Eigen::MatrixXd halves(half, 2 * chains.cols());
  halves.leftCols(chains.cols()) = chains.topRows(half);
  halves.rightCols(chains.cols()) = chains.bottomRows(half);
  return halves;
}

struct ChainVariances {
  Eigen::MatrixXd centred;  ///< Each chain less its own mean.
  double within = 0;
  double pooled = 0;  ///< Overestimates the variance until the chains have mixed.

  explicit ChainVariances(const Eigen::MatrixXd& chains) : centred(chains) {
    const auto length = static_cast<double>(chains.rows());
    const auto count = static_cast<double>(chains.cols());
    Eigen::VectorXd means(chains.cols());
    for (Index chain = 0; chain < chains.cols(); ++chain) {
      means[chain] = chains.col(chain).mean();
      centred.col(chain).array() -= means[chain];
    }
    within = centred.squaredNorm() / (count * (length - 1));
    pooled = within * (length - 1) / length +
             (means.array() - means.mean()).square().sum() / (count - 1);
  }

  [[nodiscard]] double r_hat() const { return within > 0 ? std::sqrt(pooled / within) : infinity; }

  [[nodiscard]] double autocorrelation(Index lag) const {
    const Index overlap = centred.rows() - lag;
    double sum = 0;
    for (Index chain = 0; chain < centred.cols(); ++chain) {
      sum += centred.col(chain).head(overlap).dot(centred.col(chain).tail(overlap));
    }
    return lag == 0 ? 1 : 1 - (within - sum / static_cast<double>(centred.size())) / pooled;
  }
};

/// The effective sample size for the mean of two or more chains, by Geyer's initial monotone
/// sequence.
[[nodiscard]] inline double effective_size(const Eigen::MatrixXd& chains) {
  constexpr Index longest_lag = 512;
  constexpr Index batch = 16;
  const ChainVariances variances(chains);
  if (!(variances.pooled > 0 && std::isfinite(variances.pooled))) {
    return 0;
  }
  double time = -1;
  double pair = infinity;
  for (Index lag = 0; lag + 1 < chains.rows(); lag += 2) {
    if (lag == longest_lag && chains.rows() > 4 * longest_lag) {
      // Batch means have the same mean and a shorter memory, which keeps the cost linear.
      Eigen::MatrixXd means(chains.rows() / batch, chains.cols());
      for (Index row = 0; row < means.rows(); ++row) {
        means.row(row) = chains.middleRows(row * batch, batch).colwise().mean();
      }
      return effective_size(means) * variances.pooled / ChainVariances(means).pooled;
    }
    pair = std::min(pair, variances.autocorrelation(lag) + variances.autocorrelation(lag + 1));
    if (pair <= 0) {
      break;
    }
    time += 2 * pair;
  }
  const auto size = static_cast<double>(chains.size());
  return size / std::max(time, 1 / std::log10(size));
}

/// Diagnoses quantities with the same number of draws, which share their normal scores.
class ChainDiagnoser {
 public:
  [[nodiscard]] ChainDiagnostics operator()(const Eigen::Ref<const Eigen::MatrixXd>& chains) {
    if (chains.rows() < 4 || !chains.allFinite()) {
      return {};
    }
    const Eigen::MatrixXd halves = split_chains(chains);
    std::vector<Draw> draws(halves.size());
    for (Index i = 0; i < halves.size(); ++i) {
      draws[i] = {halves(i), i};
    }
    std::sort(draws.begin(), draws.end(), by_value);
    Eigen::VectorXd sorted(halves.size());
    std::ranges::transform(draws, sorted.begin(), &Draw::first);
    if (sorted[0] == sorted[sorted.size() - 1]) {
      return {};
    }
    const Eigen::MatrixXd bulk = normal_scores(draws, halves.rows());
    fold(draws, sorted_quantile(sorted, 0.5));
    const auto size_below = [&](double probability) {
      return effective_size(
          (halves.array() <= sorted_quantile(sorted, probability)).cast<double>());
    };
    return {.r_hat = std::max(ChainVariances(bulk).r_hat(),
                              ChainVariances(normal_scores(draws, halves.rows())).r_hat()),
            .bulk_ess = effective_size(bulk),
            .tail_ess = std::min(size_below(0.05), size_below(0.95))};
  }

 private:
  using Draw = std::pair<double, Index>;  ///< A value and where it came from.
  static constexpr auto by_value = [](const Draw& a, const Draw& b) { return a.first < b.first; };

  /// Replaces sorted draws by their distances from the median, sorted.
  static void fold(std::vector<Draw>& draws, double median) {
    const auto middle = std::lower_bound(draws.begin(), draws.end(), Draw{median, 0}, by_value);
    for (Draw& draw : draws) {
      draw.first = std::abs(draw.first - median);
    }
    std::vector<Draw> merged(draws.size());
    std::merge(std::reverse_iterator(middle), draws.rend(), middle, draws.end(), merged.begin(),
               by_value);
    draws = std::move(merged);
  }

  /// The normal quantile of each draw's rank; tied draws share their mean rank.
  Eigen::MatrixXd normal_scores(const std::vector<Draw>& sorted, Index length) {
    const Index size = std::ssize(sorted);
    scores_.resize(2 * size, missing);
    Eigen::MatrixXd result(length, size / length);
    for (Index first = 0, last = 0; first < size; first = ++last) {
      while (last + 1 < size && sorted[last + 1].first == sorted[first].first) {
        ++last;
      }
      double& score = scores_[first + last];
      if (std::isnan(score)) {
        const double rank = 1 + 0.5 * static_cast<double>(first + last);
        score = normal_score((rank - 0.375) / (static_cast<double>(size) + 0.25));
      }
      for (Index i = first; i <= last; ++i) {
        result(sorted[i].second) = score;
      }
    }
    return result;
  }

  std::vector<double> scores_;  ///< By twice the rank, filled on demand.
};

/// The first `length` draws of each chain, chain after chain.
[[nodiscard]] inline Eigen::MatrixXd stack_chains(const std::vector<Eigen::MatrixXd>& chains,
                                                  Index length) {
  Eigen::MatrixXd draws(length * std::ssize(chains), chains.front().cols());
  for (Index chain = 0; chain < std::ssize(chains); ++chain) {
    draws.middleRows(chain * length, length) = chains[chain].topRows(length);
  }
  return draws;
}

/// One column of draws that are stored chain after chain, with a column for each chain.
[[nodiscard]] inline Eigen::Map<const Eigen::MatrixXd> chains_of(const Eigen::MatrixXd& draws,
                                                                 Index column, Index chains) {
  return {draws.col(column).data(), draws.rows() / chains, chains};
}

/// Stores each free parameter's diagnostics and sets the status, with a warning on failure.
inline void judge_chains(Posterior& posterior, const std::vector<ChainDiagnostics>& diagnostics,
                         std::string_view remedy) {
  const Index count = std::ssize(posterior.parameters);
  posterior.r_hat = posterior.bulk_ess = posterior.tail_ess =
      Eigen::VectorXd::Constant(count, missing);
  std::string names;
  double r_hat = 0;
  double size = infinity;
  for (Index i = 0; i < count; ++i) {
    if (posterior.parameters[i].fixed) {
      continue;
    }
    posterior.r_hat[i] = diagnostics[i].r_hat;
    posterior.bulk_ess[i] = diagnostics[i].bulk_ess;
    posterior.tail_ess[i] = diagnostics[i].tail_ess;
    if (!diagnostics[i].converged()) {
      names += (names.empty() ? "" : ", ") + posterior.parameters[i].name;
      r_hat = std::max(r_hat, diagnostics[i].r_hat);
      size = std::min({size, diagnostics[i].bulk_ess, diagnostics[i].tail_ess});
    }
  }
  posterior.status = names.empty() ? Status::converged : Status::not_converged;
  if (!names.empty()) {
    posterior.warnings.push_back(
        {"not_converged",
         concat("the chains have not converged for ", names, ": R-hat is up to ",
                std::ceil(1e3 * r_hat) / 1e3, " (needs under 1.01) and the effective sample size ",
                "as low as ", std::floor(size), " (needs 400), so do not trust the error bars; ",
                remedy)});
  }
}

/// The sample covariance of the rows.
[[nodiscard]] inline Eigen::MatrixXd covariance_of_rows(const Eigen::MatrixXd& rows) {
  const Eigen::MatrixXd centred = rows.rowwise() - rows.colwise().mean();
  return centred.transpose().lazyProduct(centred) / static_cast<double>(rows.rows() - 1);
}

/// Sets the values and covariance to the moments of the rows; a fixed parameter keeps its value.
inline void set_moments(Estimate& estimate, std::span<const Parameter> parameters,
                        const Eigen::MatrixXd& rows) {
  Eigen::VectorXd mean = rows.colwise().mean();
  Eigen::MatrixXd covariance = covariance_of_rows(rows);
  for (Index i = 0; i < mean.size(); ++i) {
    mean[i] = std::max(parameters[i].lower, std::min(mean[i], parameters[i].upper));
    if (parameters[i].fixed) {
      mean[i] = parameters[i].value;
      covariance.row(i).setZero();
      covariance.col(i).setZero();
    }
  }
  set_parameters(estimate, parameters, mean, covariance);
}

/// Takes away the error bar that an undetermined parameter's draws happen to give it.
inline void mark_undetermined(Estimate& estimate, Index parameter) {
  estimate.parameters[parameter].sd = infinity;
  estimate.covariance(parameter, parameter) = infinity;
}

}  // namespace detail

/// Diagnoses any quantity, such as a function of the parameters.
/// @param chains A column for each chain and a row for each draw.
/// @throws InvalidArgument if there is no chain.
[[nodiscard]] inline ChainDiagnostics diagnose_chains(const Eigen::MatrixXd& chains) {
  detail::require(chains.cols() > 0, "there is no chain to diagnose");
  return detail::ChainDiagnoser{}(chains);
}

}  // namespace greyfit
