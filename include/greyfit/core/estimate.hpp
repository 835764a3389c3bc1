/// @file
/// What every estimator returns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/core/repair.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/core/warning.hpp"

namespace greyfit {

/// How an estimator ended. With any status but `converged`, the values are the
/// best found so far and should not be trusted.
enum class Status : std::uint8_t {
  converged,      ///< The estimator's own test of convergence passed.
  not_converged,  ///< It did not; a warning gives the cause.
  cancelled,      ///< The progress callback asked to stop.
};

/// The status as it is spelled in JSON.
[[nodiscard]] constexpr std::string_view to_string(Status status) {
  switch (status) {
    case Status::converged:
      return "converged";
    case Status::cancelled:
      return "cancelled";
    case Status::not_converged:
      break;
  }
  return "not_converged";
}

/// How far a result can be trusted, from best to worst.
enum class Verdict : std::uint8_t {
  unknown,      ///< None was given, as in a file that release 0.1 saved.
  good,         ///< The model explains the data down to noise, and the error bars hold.
  approximate,  ///< It misses something. The error bars are widened by what that would change.
  unreliable,   ///< Do not use the values.
};

/// The verdict as it is spelled in JSON.
[[nodiscard]] constexpr std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::good:
      return "good";
    case Verdict::approximate:
      return "approximate";
    case Verdict::unreliable:
      return "unreliable";
    case Verdict::unknown:
      break;
  }
  return "unknown";
}

/// The result for one parameter.
struct ParameterEstimate {
  std::string name{};     ///< The parameter's name.
  std::string unit{};     ///< The unit of `value` and `sd`.
  double value = 0;       ///< The estimate.
  double sd = missing;    ///< 0 if fixed, infinite if undetermined, NaN if the method gives none.
  bool fixed = false;     ///< It was held, not estimated.
  bool at_bound = false;  ///< It ended on a bound, so `sd` describes one side only.
  bool per_experiment = false;  ///< It is one experiment's own. This is not saved,
  bool vague = false;  ///< nor is this: very different values fit as well, as a warning tells.
};

/// How well a free simulation matches data that the fit did not see.
struct Score {
  double rmse = missing;         ///< In the unit of the output.
  double fit_percent = missing;  ///< 100 (1 - |measured - predicted| / |measured - mean|).
  Index samples = 0;             ///< How many values were scored.
  std::vector<Score> outputs{};  ///< The same for each output, if there are several.
  Index horizon = 0;  ///< Samples in each window that had its own initial state; 0 for no windows.
};

/// Parameter values with their uncertainty, and the reasons to doubt them.
///
///     if (fit.verdict == Verdict::good) use(fit["damping"].value, fit["damping"].sd);
struct Estimate {
  std::string method{};                         ///< The estimator's name.
  Status status = Status::not_converged;        ///< How it ended.
  std::vector<ParameterEstimate> parameters{};  ///< All of them, in the problem's order.
  Eigen::MatrixXd covariance{};                 ///< In that order; sd^2 on the diagonal.
  std::vector<Warning> warnings{};              ///< Read these.
  double rmse = missing;            ///< Of the unweighted residuals, in the outputs' unit.
  Eigen::VectorXd noise_sd{};       ///< Of each output's weighted residuals.
  bool noise_known = false;         ///< `noise_sd` was given, not estimated from the residuals.
  double log_likelihood = missing;  ///< Gaussian, at the estimate.
  Index observations = 0;           ///< Real values that were fitted; a complex one counts twice.
  Index degrees_of_freedom = 0;     ///< Observations less the combinations that they determine.
  Index iterations = 0;             ///< Trial steps taken.
  std::vector<Score> validation{};  ///< Scores on held-out data, where the caller adds them.
  Verdict verdict = Verdict::unknown;  ///< Read this first.
  std::string reason{};                ///< Why the verdict is what it is.
  std::string advice{};                ///< What to try next; empty if there is nothing to mend.

  /// Where experiments differ in noise, each one's over `noise_sd`: a row for each experiment and a
  /// column for each output. Otherwise empty.
  Eigen::MatrixXd noise_factors{};

  /// 0, unless the motion is chaotic: then no simulation can follow a whole record, `rmse` is that
  /// of joined segments, and validate() scores windows of so many samples.
  Index horizon = 0;

  std::vector<Repair> repairs{};          ///< What the fit allowed for; each has a warning too.
  std::vector<Suggestion> suggestions{};  ///< Terms that the model seems to lack, the best first.

  /// Other values that fit the data as well: a row for each such solution, and a column for each
  /// of `parameters`.
  Eigen::MatrixXd other_solutions{};

  /// The position of a parameter. `name` also finds `name[1]` if it is the only copy.
  /// @throws InvalidArgument if there is no such parameter.
  GREYFIT_LAZY [[nodiscard]] Index index_of(std::string_view name) const;

  /// The result for a parameter. @throws InvalidArgument if there is none.
  GREYFIT_LAZY [[nodiscard]] const ParameterEstimate& operator[](std::string_view name) const;

  /// All values, in the order of `parameters`.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd values() const;

  /// The correlation of two estimates; NaN if either is fixed or undetermined.
  /// @throws InvalidArgument if there is no such parameter.
  GREYFIT_LAZY [[nodiscard]] double correlation(std::string_view first,
                                                std::string_view second) const;

  /// Whether there is a warning with this code.
  [[nodiscard]] bool has_warning(std::string_view code) const;

  /// Takes on a verdict, with its reason and advice, if it is worse than the present one.
  void doubt(Verdict worse, std::string why, std::string remedy = {});
};

namespace detail {

/// Fills in `parameters` and `covariance`, both over all parameters, fixed ones included.
void set_parameters(Estimate& estimate, std::span<const Parameter> parameters,
                    const Eigen::VectorXd& values, const Eigen::MatrixXd& covariance);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/estimate-inl.hpp"
#endif
