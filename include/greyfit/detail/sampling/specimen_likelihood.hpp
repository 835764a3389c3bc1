/// @file
/// From specimens and their fits to the scaled, Gaussian model that PopulationGibbs samples.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/detail/sampling/fit_doubts.hpp"
#include "greyfit/detail/sampling/population_gibbs.hpp"
#include "greyfit/detail/sampling/specimen_fits.hpp"
#include "greyfit/detail/solver/fitter.hpp"

namespace greyfit::detail {

/// The free parameters of a population as x = (value - centre) / scale. The scale is also that of
/// the half-t prior on the population's sd: five times the spread or the typical error of the
/// fits, whichever is larger, but at most half the distance between the bounds.
struct PopulationScaling {
  std::vector<Parameter> parameters;
  std::vector<Index> free;
  Eigen::VectorXd centre;
  Eigen::VectorXd scale;
  std::vector<Interval> bounds;  ///< Scaled.

  GREYFIT_LAZY PopulationScaling(std::vector<Parameter> all, const Population& fits)
      : parameters(std::move(all)),
        free(free_indices(parameters)),
        centre(gather(fits.values(), free)),
        scale(centre.size()) {
    for (Index k = 0; k < scale.size(); ++k) {
      const Parameter& parameter = parameters[free[k]];
      Eigen::VectorXd errors(std::ssize(fits.specimens));
      std::ranges::transform(fits.specimens, errors.begin(),
                             [&](const Estimate& fit) { return fit[parameter.name].sd; });
      std::sort(errors.begin(), errors.end());
      const double spread = fits.parameters[free[k]].sd;
      scale[k] = std::min(5 * std::max(spread, errors[errors.size() / 2]),
                          0.5 * (parameter.upper - parameter.lower));
      const double magnitude = centre[k] != 0 ? std::abs(centre[k]) : 1;
      scale[k] = scale[k] < infinity ? std::max(scale[k], 1e-12 * magnitude)
                                     : 5 * std::max(spread, magnitude);
      bounds.push_back(
          {(parameter.lower - centre[k]) / scale[k], (parameter.upper - centre[k]) / scale[k]});
    }
  }

  /// All of the population's parameters, moved inside the bounds.
  [[nodiscard]] Eigen::VectorXd values(const Eigen::VectorXd& scaled) const {
    Eigen::VectorXd all = values_of(parameters);
    for (Index k = 0; k < scale.size(); ++k) {
      const Parameter& parameter = parameters[free[k]];
      all[free[k]] = std::clamp(centre[k] + scale[k] * scaled[k], parameter.lower, parameter.upper);
    }
    return all;
  }

  /// A model with no specimens yet, whose mean has the parameters' bounds and priors. A wide normal
  /// stands in for the part of a prior that is not normal, so that the product is proper.
  GREYFIT_LAZY [[nodiscard]] GibbsModel prior_model() const {
    const Index size = scale.size();
    Information normal{1e-2 * Eigen::MatrixXd::Identity(size, size), Eigen::VectorXd::Zero(size)};
    for (Index k = 0; k < size; ++k) {
      if (const Prior& prior = parameters[free[k]].prior; prior.kind() == Prior::Kind::normal) {
        normal.precision(k, k) = std::pow(scale[k] / prior.scale(), 2);
        normal.linear[k] = normal.precision(k, k) * (prior.location() - centre[k]) / scale[k];
      }
    }
    return {.mean_prior = normal, .log_mean_factor = [this](const Eigen::VectorXd& mean) {
              double sum = 0;
              for (Index k = 0; k < mean.size(); ++k) {
                const Prior& prior = parameters[free[k]].prior;
                if (!bounds[k].contains(mean[k])) {
                  return -infinity;
                }
                if (prior.kind() != Prior::Kind::normal) {
                  sum += prior.log_density(centre[k] + scale[k] * mean[k]);
                }
              }
              return sum;
            }};
  }
};

/// A specimen's values with the population's parameters moved to `shared`, or as near as its
/// bounds allow, and those of its experiments fitted again.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd values_given(Objective specimen,
                                                               const Estimate& fit,
                                                               const Eigen::VectorXd& shared,
                                                               const Loss& loss) {
  specimen.start_from(fit);
  const std::span<Parameter> parameters = specimen.mutable_parameters();
  for (Index i = 0; i < shared.size(); ++i) {
    Parameter& parameter = parameters[i];
    if (!std::exchange(parameter.fixed, true)) {
      parameter.value = std::clamp(shared[i], parameter.lower, parameter.upper);
    }
  }
  return free_indices(parameters).empty()
             ? specimen.values()
             : LeastSquares{.loss = loss, .check_residuals = false}.estimate(specimen).values();
}

/// The likelihood of the population's parameters from one specimen, with its model linearised at
/// `values` and the parameters of its experiments integrated out.
/// @param inflation See variance_inflation().
/// @throws EvaluationError if the model fails there.
GREYFIT_LAZY [[nodiscard]] inline Information specimen_information(
    const Objective& specimen, const Eigen::VectorXd& values, const Eigen::VectorXd& noise_sd,
    double inflation, const Loss& loss, const PopulationScaling& scaling) {
  QuadraticModel model = quadratic_model(specimen, values, noise_sd, loss);
  require<EvaluationError>(model.finite(), "the model or its derivatives are not finite");
  model.factor = {model.factor.dense() / std::sqrt(inflation)};
  std::vector<Parameter> parameters = specimen.parameters();
  for (std::size_t i = 0; i < scaling.parameters.size(); ++i) {
    parameters[i].prior = {};  // The population is their prior now.
  }
  add_priors(model, parameters, values);

  // With the experiments' parameters first, the last rows of the factor no longer hold them.
  const Index size = scaling.scale.size();
  const Index others = model.factor.unknowns() - size;
  Eigen::MatrixXd ordered = model.factor.shared;
  ordered.leftCols(others) = model.factor.shared.middleCols(size, others);
  ordered.middleCols(others, size) = model.factor.shared.leftCols(size);
  const Eigen::MatrixXd rows = triangular_factor(ordered).block(others, others, size, size + 1);
  const Eigen::MatrixXd slopes = rows.leftCols(size) * scaling.scale.asDiagonal();
  const Eigen::VectorXd at =
      (gather(values, scaling.free) - scaling.centre).cwiseQuotient(scaling.scale);
  Information information{slopes.transpose().lazyProduct(slopes), {}};
  information.precision.diagonal() *= 1 + 64 * epsilon;  // Rounding must not make it indefinite.
  information.linear =
      information.precision.lazyProduct(at) - slopes.transpose().lazyProduct(rows.col(size));
  return information;
}

/// The same from the values and covariance that any estimator gives. It says nothing of a
/// parameter that the fit held fixed or left undetermined.
GREYFIT_LAZY [[nodiscard]] inline Information fit_information(const Estimate& fit,
                                                              const PopulationScaling& scaling) {
  const Index size = scaling.scale.size();
  require(fit.covariance.rows() == std::ssize(fit.parameters) &&
              fit.covariance.cols() == fit.covariance.rows(),
          "the estimator gives no covariance");
  std::vector<Index> seen;    // Among the population's free parameters,
  std::vector<Index> theirs;  // and among those of the fit.
  Eigen::VectorXd at = Eigen::VectorXd::Zero(size);
  for (Index k = 0; k < size; ++k) {
    const Index position = fit.index_of(scaling.parameters[scaling.free[k]].name);
    if (const ParameterEstimate& own = fit.parameters[position];
        !own.fixed && !std::isinf(own.sd)) {
      seen.push_back(k);
      theirs.push_back(position);
      at[k] = (own.value - scaling.centre[k]) / scaling.scale[k];
    }
  }
  const Eigen::LLT<Eigen::MatrixXd> cholesky(Eigen::MatrixXd(fit.covariance(theirs, theirs)));
  require(cholesky.info() == Eigen::Success,
          "the covariance of its fit is singular; declare the noise, or fix what the data cannot "
          "separate");
  Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(std::ssize(seen), size);
  for (Index row = 0; row < slopes.rows(); ++row) {
    slopes(row, seen[row]) = scaling.scale[seen[row]];
  }
  cholesky.matrixL().solveInPlace(slopes);
  Information information{slopes.transpose() * slopes, {}};
  information.precision.diagonal() *= 1 + 64 * epsilon;
  information.linear = information.precision * at;
  return information;
}

}  // namespace greyfit::detail
