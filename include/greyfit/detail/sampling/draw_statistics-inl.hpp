/// @file
/// The bodies of detail/sampling/draw_statistics.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/numeric/normal_distribution.hpp"
#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Eigen::MatrixXd split_chains(const Eigen::Ref<const Eigen::MatrixXd>& chains) {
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

  GREYFIT_LAZY explicit ChainVariances(const Eigen::MatrixXd& chains) : centred(chains) {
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

  GREYFIT_LAZY [[nodiscard]] double autocorrelation(Index lag) const {
    const Index overlap = centred.rows() - lag;
    double sum = 0;
    for (Index chain = 0; chain < centred.cols(); ++chain) {
      sum += centred.col(chain).head(overlap).dot(centred.col(chain).tail(overlap));
    }
    return lag == 0 ? 1 : 1 - (within - sum / static_cast<double>(centred.size())) / pooled;
  }
};

GREYFIT_LAZY double effective_size(const Eigen::MatrixXd& chains) {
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

GREYFIT_LAZY ChainDiagnostics
ChainDiagnoser::operator()(const Eigen::Ref<const Eigen::MatrixXd>& chains) {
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
    return effective_size((halves.array() <= sorted_quantile(sorted, probability)).cast<double>());
  };
  return {.r_hat = std::max(ChainVariances(bulk).r_hat(),
                            ChainVariances(normal_scores(draws, halves.rows())).r_hat()),
          .bulk_ess = effective_size(bulk),
          .tail_ess = std::min(size_below(0.05), size_below(0.95))};
}

GREYFIT_INLINE void ChainDiagnoser::fold(std::vector<Draw>& draws, double median) {
  const auto middle = std::lower_bound(draws.begin(), draws.end(), Draw{median, 0}, by_value);
  for (Draw& draw : draws) {
    draw.first = std::abs(draw.first - median);
  }
  std::vector<Draw> merged(draws.size());
  std::merge(std::reverse_iterator(middle), draws.rend(), middle, draws.end(), merged.begin(),
             by_value);
  draws = std::move(merged);
}

GREYFIT_LAZY Eigen::MatrixXd ChainDiagnoser::normal_scores(const std::vector<Draw>& sorted,
                                                           Index length) {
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

GREYFIT_LAZY Eigen::MatrixXd stack_chains(const std::vector<Eigen::MatrixXd>& chains,
                                          Index length) {
  Eigen::MatrixXd draws(length * std::ssize(chains), chains.front().cols());
  for (Index chain = 0; chain < std::ssize(chains); ++chain) {
    draws.middleRows(chain * length, length) = chains[chain].topRows(length);
  }
  return draws;
}

GREYFIT_LAZY Eigen::Map<const Eigen::MatrixXd> chains_of(const Eigen::MatrixXd& draws, Index column,
                                                         Index chains) {
  return {draws.col(column).data(), draws.rows() / chains, chains};
}

GREYFIT_LAZY void judge_chains(Posterior& posterior,
                               const std::vector<ChainDiagnostics>& diagnostics,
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

GREYFIT_INLINE void doubt_unfinished_chains(Posterior& posterior) {
  if (posterior.status == Status::cancelled) {
    add_finding(posterior, common_finding::cancelled, "the sampling was cancelled");
  } else if (posterior.status != Status::converged) {
    add_finding(posterior, common_finding::unfinished, "the chains have not converged",
                "raise draws, or limit weak parameters with bounds or priors");
  }
}

GREYFIT_LAZY Eigen::MatrixXd covariance_of_rows(const Eigen::MatrixXd& rows) {
  const Eigen::MatrixXd centred = rows.rowwise() - rows.colwise().mean();
  return centred.transpose().lazyProduct(centred) / static_cast<double>(rows.rows() - 1);
}

GREYFIT_LAZY void set_moments(Estimate& estimate, std::span<const Parameter> parameters,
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

GREYFIT_INLINE void mark_undetermined(Estimate& estimate, Index parameter) {
  estimate.parameters[parameter].sd = infinity;
  estimate.covariance(parameter, parameter) = infinity;
}

}  // namespace greyfit::detail
