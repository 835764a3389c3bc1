/// @file
/// The bodies of estimate/hierarchical.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/sampling/specimen_likelihood.hpp"
#include "greyfit/estimate/hierarchical.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY inline void require_error_bars(const Estimate& fit,
                                            std::span<const Parameter> parameters) {
  const bool noisy = fit.degrees_of_freedom > 0 && (fit.noise_sd.array() > 0).all();
  require(fit.noise_known || fit.noise_sd.size() == 0 || noisy,
          "it is fitted exactly, so its noise is unknown; declare it with set_noise()");
  for (const Parameter& parameter : parameters) {
    require(parameter.fixed || !std::isnan(fit[parameter.name].sd), "the estimator gives '",
            parameter.name, "' no error bar, which Hierarchical needs; SeparateFits does not");
  }
}

struct GibbsStretch {
  GibbsState end{};
  Eigen::MatrixXd draws{};          ///< A row a draw: a new specimen, the mean, the sds; scaled.
  Eigen::MatrixXd specimen_sums{};  ///< Over the draws; a row for each specimen.
  bool cancelled = false;
};

auto fields(MaybeConst<GibbsStretch> auto& item) {
  return std::tie(item.end, item.draws, item.specimen_sums, item.cancelled);
}

class HierarchicalRun {
 public:
  /// With no `specimens`, their likelihoods are the normals of the population's fits.
  GREYFIT_LAZY HierarchicalRun(const Hierarchical& options, std::vector<Objective> specimens,
                               const std::vector<Parameter>& parameters, Population& population)
      : options_(options),
        specimens_(std::move(specimens)),
        population_(population),
        scaling_(parameters, population),
        size_(scaling_.scale.size()),
        model_(scaling_.prior_model()),
        monitor_(std::in_place, options.progress, "hierarchical: warming up",
                 options.warmup * options.chains) {}

  GREYFIT_LAZY void run() {
    linearise_at_fits();
    scatter();
    const Index third = options_.warmup / 3;
    for (int round = 0; round < 2 && third > 0 && !cancelled_; ++round) {
      advance(third, 1);
      relinearise();
    }
    advance(options_.warmup - 2 * third, 1);
    const Population fits = population_;
    for (const Index thinning : {1, 3, 9}) {
      monitor_.emplace(options_.progress, "hierarchical: sampling",
                       options_.draws * options_.chains);
      advance(options_.draws, std::min<Index>(options_.draws, 4), thinning);
      if (draws_.rows() == 0) {
        break;
      }
      population_ = fits;
      if (summarise() || cancelled_ || draws_.rows() < draws_worth_retrying) {
        break;
      }
    }
    population_.status = std::max(population_.status, fits.status);
    population_.status = cancelled_ ? Status::cancelled : population_.status;
  }

 private:
  [[nodiscard]] Index count() const { return std::ssize(population_.specimens); }

  GREYFIT_LAZY [[nodiscard]] Information information(Index i, const Eigen::VectorXd& values) const {
    return specimen_information(specimens_[i], values, population_.specimens[i].noise_sd,
                                inflations_[i], options_.fit.loss, scaling_);
  }

  GREYFIT_LAZY void linearise_at_fits() {
    if (specimens_.empty()) {
      for (Index i = 0; i < count(); ++i) {
        model_.specimens.push_back(
            for_specimen(i, [&] { return fit_information(population_.specimens[i], scaling_); }));
      }
      return;
    }
    for (Index i = 0; i < count(); ++i) {
      specimens_[i].set_noise_factors(population_.specimens[i].noise_factors);
    }
    inflations_ = parallel_map(options_.executor, count(), [&](Index i) {
      return variance_inflation(specimens_[i], population_.specimens[i], options_.fit.loss);
    });
    model_.specimens = parallel_map(options_.executor, count(), [&](Index i) {
      return for_specimen(i, [&] { return information(i, population_.specimens[i].values()); });
    });
  }

  GREYFIT_LAZY void relinearise() {
    if (cancelled_ || specimens_.empty()) {
      return;
    }
    model_.specimens = parallel_map(options_.executor, count(), [&](Index i) {
      try {
        const Eigen::VectorXd shared = scaling_.values(specimen_means_.row(i));
        return information(
            i, values_given(specimens_[i], population_.specimens[i], shared, options_.fit.loss));
      } catch (const EvaluationError&) {
        return model_.specimens[i];  // The last point at which the model worked must do.
      }
    });
  }

  /// Starts with sds from far below to above that of the fits, which is about 0.2.
  GREYFIT_LAZY void scatter() {
    Random random(options_.seed);
    for (Index chain = 0; chain < options_.chains; ++chain) {
      GibbsState& state = states_.emplace_back(
          GibbsState{Eigen::VectorXd(size_), Eigen::MatrixXd::Zero(size_, size_)});
      for (Index k = 0; k < size_; ++k) {
        const Interval& bounds = scaling_.bounds[k];
        state.mean[k] = random.uniform(std::max(bounds.lower, -0.2), std::min(bounds.upper, 0.2));
        state.precision(k, k) = std::pow(10, random.uniform(0, 3));
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] GibbsStretch run_chain(Index chain, Index length, Index thinning) {
    PopulationGibbs gibbs(model_, states_[chain], Random(options_.seed, streams_ + chain));
    Eigen::MatrixXd draws(length, 3 * size_);
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(count(), size_);
    Index row = 0;
    for (bool going = !monitor_->cancelled(); row < length && going; going = monitor_->advance()) {
      for (Index sweep = 0; sweep < thinning; ++sweep) {
        gibbs.sweep();
      }
      const Eigen::VectorXd& mean = gibbs.state().mean;
      const Eigen::MatrixXd root = gibbs.spread_root();
      draws.row(row).segment(0, size_) =
          bounded_normal(mean, root, scaling_.bounds, gibbs.random());
      draws.row(row).segment(size_, size_) = mean;
      draws.row(row++).segment(2 * size_, size_) = root.rowwise().norm();
      sums += gibbs.specimens();
    }
    return {gibbs.state(), draws.topRows(row), sums, monitor_->cancelled()};
  }

  /// Runs the chains in turns, so that cancelling leaves them equally long.
  GREYFIT_LAZY void advance(Index draws, Index turns, Index thinning = 1) {
    std::vector<Eigen::MatrixXd> drawn(options_.chains, Eigen::MatrixXd(draws, 3 * size_));
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(count(), size_);
    Index length = 0;
    Index summed = 0;
    for (Index turn = 1; turn <= turns && !cancelled_; ++turn) {
      Index part = draws * turn / turns - length;
      const std::vector<GibbsStretch> stretches =
          parallel_map(options_.executor, options_.chains,
                       [&](Index chain) { return run_chain(chain, part, thinning); });
      streams_ += options_.chains;
      for (Index chain = 0; chain < options_.chains; ++chain) {
        const GibbsStretch& stretch = stretches[chain];
        states_[chain] = stretch.end;
        drawn[chain].middleRows(length, stretch.draws.rows()) = stretch.draws;
        part = std::min(part, stretch.draws.rows());
        sums += stretch.specimen_sums;
        summed += stretch.draws.rows();
        cancelled_ = cancelled_ || stretch.cancelled;
      }
      length += part;
    }
    specimen_means_ = sums / static_cast<double>(summed);
    draws_ = stack_chains(drawn, length);
  }

  /// Returns whether the chains have converged.
  GREYFIT_LAZY bool summarise() {
    population_.chains = options_.chains;
    population_.draws.resize(draws_.rows(), std::ssize(scaling_.parameters));
    for (Index row = 0; row < draws_.rows(); ++row) {
      population_.draws.row(row) = scaling_.values(draws_.row(row).head(size_));
    }
    set_moments(population_, scaling_.parameters, population_.draws);
    const Eigen::MatrixXd of_mean = covariance_of_rows(draws_.middleCols(size_, size_));
    std::vector<ChainDiagnostics> diagnostics(scaling_.parameters.size());
    ChainDiagnoser diagnose;
    for (Index k = 0; k < size_; ++k) {
      const Index i = scaling_.free[k];
      const ChainDiagnostics mean = diagnose(chains_of(draws_, size_ + k, options_.chains));
      const ChainDiagnostics sd = diagnose(chains_of(draws_, 2 * size_ + k, options_.chains));
      diagnostics[i] = {std::max(mean.r_hat, sd.r_hat), std::min(mean.bulk_ess, sd.bulk_ess),
                        std::min(mean.tail_ess, sd.tail_ess)};
      population_.standard_error[i] = scaling_.scale[k] * std::sqrt(of_mean(k, k));
      const Parameter& parameter = scaling_.parameters[i];
      population_.specimen_values.col(i) =
          (scaling_.centre[k] + scaling_.scale[k] * specimen_means_.col(k).array())
              .max(parameter.lower)
              .min(parameter.upper);
      // No data reach it, so only our default priors hold it in.
      if (count_undetermined(population_, i) == count() && of_mean(k, k) > 0.25 &&
          std::isinf(parameter.upper - parameter.lower)) {
        mark_undetermined(population_, i);
        population_.standard_error[i] = infinity;
      }
    }
    judge_chains(population_, diagnostics, "raise draws, or fix parameters that no specimen shows");
    return population_.status == Status::converged;
  }

  const Hierarchical& options_;
  std::vector<Objective> specimens_;
  Population& population_;
  PopulationScaling scaling_;
  Index size_;
  GibbsModel model_;
  std::optional<Monitor> monitor_;
  std::vector<double> inflations_;
  std::vector<GibbsState> states_;
  Eigen::MatrixXd draws_;           ///< The latest, chain after chain; see GibbsStretch.
  Eigen::MatrixXd specimen_means_;  ///< Over the latest sweeps; scaled.
  std::uint64_t streams_ = 1;       ///< The next unused random stream.
  bool cancelled_ = false;
};

}  // namespace detail

GREYFIT_LAZY Population Hierarchical::estimate(const std::vector<Objective>& specimens) const {
  return estimate_by(specimens, nullptr);
}

GREYFIT_LAZY Population Hierarchical::estimate_by(
    const std::vector<Objective>& specimens, const std::function<Estimate(Index)>& other) const {
  detail::require(draws > 0, "a chain needs at least one draw, not ", draws);
  detail::require(chains > 0, "a sampler needs at least one chain, not ", chains);
  detail::require(warmup >= 0, "the warm-up cannot be ", warmup, " sweeps");
  std::vector<Parameter> parameters = detail::population_parameters(specimens);
  Population population = detail::summarise_fits(
      parameters, detail::fit_specimens(specimens, fit, other, executor, progress));
  population.method = "hierarchical";
  if (population.status != Status::cancelled) {
    for (Index i = 0; i < std::ssize(specimens); ++i) {
      detail::for_specimen(
          i, [&] { detail::require_error_bars(population.specimens[i], parameters); });
    }
    detail::HierarchicalRun(*this, other ? std::vector<Objective>() : specimens, parameters,
                            population)
        .run();
  }
  detail::judge_population(population, true);
  return population;
}

}  // namespace greyfit
