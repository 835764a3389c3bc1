/// @file
/// Which parameters a response depends on, over the whole range of their priors.
///
/// The first-order index of x_i is Var E[y | x_i] / Var y, and the total index is
/// E Var[y | all but x_i] / Var y. With two independent points A and B, and A_i being A with
/// x_i from B, they are estimated from
///
///     Cov(y(B), y(A_i) - y(A))      and      E (y(A_i) - y(A))^2 / 2
///
/// (Saltelli's and Jansen's estimators), which no added constant changes. The points are a Sobol
/// sequence under 16 random scramblings; the intervals come from the scatter between those.
///
/// The indices say what matters, not what can be identified: two parameters can both matter and
/// still be confounded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/analysis/response.hpp"
#include "greyfit/core/progress.hpp"

namespace greyfit {

/// The shares of the variance that one parameter causes. Sampling error can put an estimate a
/// little outside [0, 1].
struct SobolIndex {
  std::string name{};                               ///< The parameter's name.
  double first_order = missing;                     ///< By itself.
  double total = missing;                           ///< By itself and with others.
  Interval first_order_interval{missing, missing};  ///< With 95% confidence.
  Interval total_interval{missing, missing};        ///< With 95% confidence.
};

/// Sobol indices. They are NaN where the response is constant.
struct Sensitivity {
  Status status = Status::converged;  ///< Or cancelled: then they rest on fewer samples, or none.
  std::vector<SobolIndex> indices{};  ///< Of the free parameters, for the outputs' summed variance.
  Eigen::MatrixXd first_order_by_output{};  ///< A row for each value of the response, column-major.
  Eigen::MatrixXd total_by_output{};        ///< Likewise; a column for each of `indices`.
  Index evaluated = 0;                      ///< Calls of the response.
  Index failed = 0;                 ///< Those that gave no answer; their samples are left out.
  std::vector<Warning> warnings{};  ///< `failed_evaluations`, `constant_output`.

  /// The indices of a parameter. @throws InvalidArgument if it is not among the free ones.
  GREYFIT_LAZY [[nodiscard]] const SobolIndex& operator[](std::string_view name) const;
};

/// Variance-based sensitivity analysis. Parameters vary independently, each by its prior.
///
///     const Sensitivity sensitivity = Sobol{}.analyse(problem);
struct Sobol {
  Index samples = 32768;        ///< Each costs 2 + free parameters calls. Best a power of 2.
  std::uint64_t seed = 0;       ///< Of the scramblings.
  AnyExecutor executor{};       ///< Where the samples are evaluated.
  ProgressCallback progress{};  ///< Counts samples.

  /// @throws InvalidArgument for under 32 samples, or a uniform or custom prior that lacks a
  /// bound; EvaluationError if every sample fails.
  template <Response F>
  [[nodiscard]] Sensitivity analyse(const std::vector<Parameter>& parameters,
                                    const F& response) const;

  /// The same for all predictions of a problem, experiment after experiment; of a complex output,
  /// its magnitude. If the outputs differ in unit, analyse a response that scales them.
  GREYFIT_LAZY [[nodiscard]] Sensitivity analyse(const Objective& problem) const;
};

namespace detail {

GREYFIT_LAZY [[nodiscard]] Sensitivity sobol_indices(const Sobol& options,
                                                     const std::vector<Parameter>& parameters,
                                                     const ResponseFunction& response);

}  // namespace detail

template <Response F>
Sensitivity Sobol::analyse(const std::vector<Parameter>& parameters, const F& response) const {
  return detail::sobol_indices(*this, parameters, detail::erase_response(response));
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/sobol-inl.hpp"
#endif
