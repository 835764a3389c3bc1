/// @file
/// Populations: specimens of one design, each with its own parameter values.
///
///     std::vector<Objective> specimens;
///     for (const Experiment& run : runs) specimens.push_back(Problem{model, run});
///     const Population population = SeparateFits{}.estimate(specimens);
///
/// Pooling all specimens in one Problem answers another question: it finds the mean specimen, with
/// error bars that shrink as specimens are added, and so predicts none of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/posterior.hpp"
#include "greyfit/detail/core/batch.hpp"
#include "greyfit/detail/numeric/bounded_normal.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// `value`, `sd`, `covariance` and `draws` describe a new specimen; the draws lie within the first
/// specimen's bounds. Parameters that each experiment has for itself are not among them. `rmse`,
/// `observations` and the like are those of the specimens' fits together.
struct Population : Posterior {
  std::vector<Estimate> specimens{};  ///< Each specimen's fit by itself, in the order given.
  Eigen::MatrixXd specimen_values{};  ///< The method's estimate of each specimen, in rows.
  Eigen::VectorXd standard_error{};   ///< Of the population's mean, for each parameter.
};

/// Fits each specimen by itself, and a normal to the results. The spread includes the error of the
/// fits, so it is too wide where that is not small; Hierarchical takes it out. There are no Markov
/// chains: the draws are independent, and R-hat and the effective sample sizes are NaN.
struct SeparateFits {
  bool independent = false;  ///< Ignores the correlations between parameters.
  Index draws = 4000;        ///< New specimens to draw.
  // With braces, g++ 12 at -O3 gives users a false warning of an uninitialised member.
  LeastSquares fit = LeastSquares();  ///< Fits each specimen.
  std::uint64_t seed = 0;             ///< For the draws.
  AnyExecutor executor{};             ///< Shares out the specimens.
  ProgressCallback progress{};        ///< Counts specimens. Cancelling keeps those fitted so far.

  /// It has converged if every fit has; the fits' warnings are counted by code.
  /// @throws InvalidArgument for under two specimens or ones whose parameters differ, and whatever
  /// a fit throws, with the specimen's number.
  [[nodiscard]] Population estimate(const std::vector<Objective>& specimens) const;
};

namespace detail {

/// The parameters of a population: an Objective lists them before those of its experiments.
[[nodiscard]] inline std::vector<Parameter> population_parameters(
    const std::vector<Objective>& specimens) {
  require(specimens.size() >= 2, "a population needs at least two specimens, not ",
          specimens.size());
  const auto shared = [](const Objective& specimen) {
    const std::vector<Parameter>& all = specimen.parameters();
    return std::vector(all.begin(), std::ranges::find(all, true, &Parameter::per_experiment));
  };
  std::vector<Parameter> parameters = shared(specimens.front());
  require(!free_indices(parameters).empty(),
          "a population needs a free parameter that is not one for each experiment");
  for (std::size_t specimen = 1; specimen < specimens.size(); ++specimen) {
    const std::vector<Parameter> own = shared(specimens[specimen]);
    require(std::ranges::equal(own, parameters, {}, &Parameter::name, &Parameter::name),
            "specimen ", specimen + 1, " has other parameters than specimen 1; use one model");
    for (std::size_t i = 0; i < own.size(); ++i) {
      require(own[i].fixed == parameters[i].fixed, "'", own[i].name, "' is fixed in only one of ",
              "specimens 1 and ", specimen + 1, "; fix it in all or in none");
    }
  }
  return parameters;
}

/// Does some work for a specimen, and adds its number to an error.
template <std::invocable Work>
auto for_specimen(Index specimen, const Work& work) {
  try {
    return work();
  } catch (const EvaluationError& error) {
    fail<EvaluationError>("specimen ", specimen + 1, ": ", error.what());
  } catch (const InvalidArgument& error) {
    fail("specimen ", specimen + 1, ": ", error.what());
  }
}

/// After cancelling, a specimen that was not fitted has an Estimate without parameters.
[[nodiscard]] inline std::vector<Estimate> fit_specimens(const std::vector<Objective>& specimens,
                                                         const LeastSquares& fit,
                                                         const AnyExecutor& executor,
                                                         const ProgressCallback& progress) {
  Monitor monitor(progress, "fitting specimens", std::ssize(specimens));
  return run_batch(executor, std::ssize(specimens), [&](Index specimen) {
    if (specimen > 0 && monitor.cancelled()) {
      return Estimate{.status = Status::cancelled};
    }
    Estimate result = for_specimen(specimen, [&] { return fit.estimate(specimens[specimen]); });
    monitor.advance();
    return result;
  });
}

/// One warning for each code, which counts the specimens and quotes the first.
inline void gather_warnings(Population& population) {
  const std::vector<Estimate>& fits = population.specimens;
  for (std::size_t specimen = 0; specimen < fits.size(); ++specimen) {
    for (const auto& [code, message] : fits[specimen].warnings) {
      if (!population.has_warning(code)) {
        const auto count = std::ranges::count_if(
            fits, [&code = code](const Estimate& fit) { return fit.has_warning(code); });
        population.warnings.push_back(
            {code, concat("in the fits of ", count, " of ", fits.size(),
                          " specimens, such as specimen ", specimen + 1, ": ", message)});
      }
    }
  }
}

/// What is known from the fits alone: the moments of their values, their status and warnings.
[[nodiscard]] inline Population summarise_fits(std::vector<Parameter> parameters,
                                               std::vector<Estimate> fits) {
  const Index size = std::ssize(parameters);
  Population population;
  population.specimens = std::move(fits);
  population.specimen_values.setConstant(std::ssize(population.specimens), size, missing);
  population.status = Status::converged;
  population.rmse = population.log_likelihood = 0;
  std::vector<Index> fitted;
  for (Index specimen = 0; specimen < std::ssize(population.specimens); ++specimen) {
    const Estimate& fit = population.specimens[specimen];
    population.status = std::max(population.status, fit.status);
    if (!fit.parameters.empty()) {
      fitted.push_back(specimen);
      population.specimen_values.row(specimen) = fit.values().head(size);
      population.rmse += fit.rmse * fit.rmse * static_cast<double>(fit.observations);
      population.log_likelihood += fit.log_likelihood;
      population.observations += fit.observations;
      population.degrees_of_freedom += fit.degrees_of_freedom;
      population.iterations += fit.iterations;
    }
  }
  population.rmse = std::sqrt(population.rmse / static_cast<double>(population.observations));
  gather_warnings(population);
  Eigen::MatrixXd values(std::ssize(fitted), size);
  for (Index row = 0; row < values.rows(); ++row) {
    values.row(row) = population.specimen_values.row(fitted[row]);
  }
  for (Index i = 0; i < size; ++i) {
    if (parameters[i].fixed && (values.col(i).array() != parameters[i].value).any()) {
      population.warnings.push_back(
          {"fixed_values_differ",
           concat("'", parameters[i].name, "' is fixed at different values; ",
                  "a new specimen is given that of specimen 1")});
    }
  }
  set_moments(population, parameters, values);
  population.standard_error =
      (population.covariance.diagonal() / static_cast<double>(fitted.size())).cwiseSqrt();
  population.draws.resize(0, size);
  population.chains = 1;
  population.r_hat = population.bulk_ess = population.tail_ess =
      Eigen::VectorXd::Constant(size, missing);
  return population;
}

/// How many specimens' fits give a parameter an infinite sd.
[[nodiscard]] inline Index count_undetermined(const Population& population, Index parameter) {
  return std::ranges::count_if(population.specimens, [&](const Estimate& fit) {
    return !fit.parameters.empty() && std::isinf(fit.parameters[parameter].sd);
  });
}

}  // namespace detail

inline Population SeparateFits::estimate(const std::vector<Objective>& specimens) const {
  detail::require(draws > 0, "the number of draws must be positive, not ", draws);
  const std::vector<Parameter> parameters = detail::population_parameters(specimens);
  Population population =
      detail::summarise_fits(parameters, detail::fit_specimens(specimens, fit, executor, progress));
  population.method = independent ? "separate fits, independent" : "separate fits";
  const std::vector<Index> free = detail::free_indices(parameters);
  if (independent) {
    population.covariance = Eigen::MatrixXd(population.covariance.diagonal().asDiagonal());
  }
  if (specimens.size() < std::max<std::size_t>(10, independent ? 0 : 2 * free.size())) {
    population.warnings.push_back(
        {"few_specimens", detail::concat("a normal fitted to only ", specimens.size(),
                                         " specimens covers fewer new ",
                                         "ones than it claims; Hierarchical allows for that")});
  }
  if (population.covariance.allFinite()) {
    std::vector<Interval> bounds(parameters.size());
    for (const Index i : free) {
      bounds[i] = {parameters[i].lower, parameters[i].upper};
    }
    const Eigen::VectorXd mean = population.values();
    const Eigen::MatrixXd root = detail::covariance_root(population.covariance);
    Random random(seed);
    population.draws.resize(draws, mean.size());
    for (Index row = 0; row < draws; ++row) {
      population.draws.row(row) = detail::bounded_normal(mean, root, bounds, random);
    }
  }
  for (const Index i : free) {
    // Fits leave an undetermined parameter where it started, which would pass for agreement.
    if (detail::count_undetermined(population, i) > 0) {
      detail::mark_undetermined(population, i);
      population.standard_error[i] = infinity;
    }
  }
  return population;
}

}  // namespace greyfit
