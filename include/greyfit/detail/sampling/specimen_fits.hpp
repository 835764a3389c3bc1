/// @file
/// What the estimators of a population share: each specimen's own fit, and what those say together.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/population.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/detail/sampling/fit_doubts.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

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

/// Fits by `other` if there is one, and else by `fit`. After cancelling, a specimen that was not
/// fitted has an Estimate without parameters.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Estimate> fit_specimens(
    const std::vector<Objective>& specimens, LeastSquares fit,
    const std::function<Estimate(Index)>& other, const AnyExecutor& executor,
    const ProgressCallback& progress) {
  require(!other || !has_options(fit),
          "the estimator that was given takes the place of `fit`; set the options there");
  std::mutex mutex;  // The fits share one callback, which must hear from one thread at a time.
  if (fit.progress) {
    fit.progress = [&mutex, callback = fit.progress](const Progress& now) {
      const std::scoped_lock lock(mutex);
      return callback(now);
    };
  }
  Monitor monitor(progress, "fitting specimens", std::ssize(specimens));
  return parallel_map(executor, std::ssize(specimens), [&](Index specimen) {
    if (specimen > 0 && monitor.cancelled()) {
      return Estimate{.status = Status::cancelled};
    }
    Estimate result = for_specimen(
        specimen, [&] { return other ? other(specimen) : fit.estimate(specimens[specimen]); });
    monitor.advance();
    return result;
  });
}

/// An estimator may hold a parameter that it was free to fit, or free a provisional one. The
/// population's parameter is fixed if every fit holds it.
GREYFIT_LAZY inline void follow_fits(Parameter& parameter, Population& population) {
  Index fitted = 0;
  Index held = 0;
  for (Index specimen = std::ssize(population.specimens) - 1; specimen >= 0; --specimen) {
    if (const Estimate& fit = population.specimens[specimen]; !fit.parameters.empty()) {
      const ParameterEstimate own = for_specimen(specimen, [&] { return fit[parameter.name]; });
      ++fitted;
      held += own.fixed ? 1 : 0;
      parameter.value = own.fixed ? own.value : parameter.value;
    }
  }
  parameter.fixed = held == fitted;
  if (held > 0 && held < fitted) {
    population.warnings.push_back(
        {"fixed_in_some",
         concat("the estimator held '", parameter.name, "' fixed for ", held, " of ", fitted,
                " specimens, which biases its mean and spread; fix it or free it for all")});
  }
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
/// The parameters are fixed or freed as the fits have them.
GREYFIT_LAZY [[nodiscard]] inline Population summarise_fits(std::vector<Parameter>& parameters,
                                                            std::vector<Estimate> fits) {
  const Index size = std::ssize(parameters);
  Population population;
  population.specimens = std::move(fits);
  for (Parameter& parameter : parameters) {
    follow_fits(parameter, population);
  }
  require(!free_indices(parameters).empty(),
          "the fits hold every parameter of the population fixed");
  population.specimen_values.setConstant(std::ssize(population.specimens), size, missing);
  population.status = Status::converged;
  population.rmse = population.log_likelihood = 0;
  std::vector<Index> fitted;
  for (Index specimen = 0; specimen < std::ssize(population.specimens); ++specimen) {
    const Estimate& fit = population.specimens[specimen];
    population.status = std::max(population.status, fit.status);
    if (!fit.parameters.empty()) {
      fitted.push_back(specimen);
      for (Index i = 0; i < size; ++i) {
        population.specimen_values(specimen, i) = fit[parameters[i].name].value;
      }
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
GREYFIT_LAZY [[nodiscard]] inline Index count_undetermined(const Population& population,
                                                           Index parameter) {
  return std::ranges::count_if(population.specimens, [&](const Estimate& fit) {
    return !fit.parameters.empty() && std::isinf(fit[population.parameters[parameter].name].sd);
  });
}

/// A population is no better than its worst specimen.
/// @param pooled The specimens lend one another strength, so a fit that only lacks information
/// does less harm.
inline void judge_population(Population& population, bool pooled) {
  population.doubt(Verdict::good, "the model explains every specimen down to the noise");
  std::string undetermined;
  for (const ParameterEstimate& parameter : population.parameters) {
    if (std::isinf(parameter.sd)) {
      append_name(undetermined, parameter.name);
    }
  }
  if (population.status == Status::cancelled) {
    add_finding(population, common_finding::cancelled, "the work was cancelled");
  } else if (!undetermined.empty()) {
    add_finding(population, common_finding::undetermined,
                "the fits cannot determine " + undetermined,
                "fix what you know, or excite the specimens differently");
  }
  // The odd specimen on a bound says that its own value is poorly known, and no more.
  const auto only_bounded = [](const Estimate& fit) {
    return fit.verdict == Verdict::approximate &&
           std::ranges::any_of(fit.parameters, &ParameterEstimate::at_bound) &&
           std::ranges::all_of(fit.warnings, [](const Warning& warning) {
             return warning.code == "at_bound" || warning.code == "unidentifiable";
           });
  };
  constexpr double odd = 0.25;  // Of the specimens.
  const bool few_bounded =
      static_cast<double>(std::ranges::count_if(population.specimens, only_bounded)) <=
      odd * static_cast<double>(population.specimens.size());
  for (std::size_t specimen = 0; specimen < population.specimens.size(); ++specimen) {
    const Estimate& fit = population.specimens[specimen];
    if (few_bounded && only_bounded(fit)) {
      continue;
    }
    const std::string which = concat("for specimen ", specimen + 1, ", ");
    const bool only_vague = fit.status == Status::converged && fit.has_warning("unidentifiable") &&
                            !fit.has_warning("correlated_residuals") &&
                            !fit.has_warning("poor_fit");
    if (fit.verdict != Verdict::unknown) {
      population.doubt(
          pooled && only_vague ? std::min(fit.verdict, Verdict::approximate) : fit.verdict,
          which + fit.reason, fit.advice);
    } else if (fit.status != Status::converged) {
      add_finding(population, common_finding::unfinished, which + "the fit did not converge");
    } else {
      add_finding(population, common_finding::untested, which + "the estimator gave no verdict",
                  "have it return assess() of its values");
    }
  }
  doubt_unfinished_chains(population);
  if (population.has_warning("few_specimens")) {
    add_finding(population, common_finding::inexact, "so few specimens show too narrow a spread",
                "use Hierarchical, or measure more");
  }
  if (population.has_warning("fixed_in_some")) {
    add_finding(population, common_finding::inexact,
                "the specimens were fitted with different free parameters",
                "fix or free the same ones for all");
  }
}

}  // namespace greyfit::detail
