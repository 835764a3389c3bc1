/// @file
/// The five methods on one set of logs, and which of them to believe.
///
///     const Problem problem{stewart_model(rig, {.friction = FrictionLaw::dahl}), logs};
///     const StewartComparison study = compare_stewart_methods(problem, held_out);
///     if (study.best) use(study.results[*study.best].fit.estimate);
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/friction/drive_fit.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/symmetry.hpp"
#include "greyfit/stewart/model.hpp"

namespace greyfit {

/// The first, second and fourth have the names that Xu et al. (2023) give them.
enum class StewartMethod : std::uint8_t {
  tm,        ///< JointFit with Coulomb and viscous friction.
  sm,        ///< SymmetricFit with the same.
  sm_gated,  ///< SymmetricFit with no friction law; it predicts no forces.
  sm_non,    ///< SymmetricFit with pre-sliding friction.
  joint,     ///< JointFit with the law of the problem's model.
};

/// All of them, in order.
inline constexpr std::array stewart_methods{StewartMethod::tm, StewartMethod::sm,
                                            StewartMethod::sm_gated, StewartMethod::sm_non,
                                            StewartMethod::joint};

/// The method as it is spelled in C++, in JSON and on a command line.
[[nodiscard]] std::string_view to_string(StewartMethod method);

/// What is compared, and how.
struct StewartComparisonOptions {
  /// By default all that suit the logs. One that is named here and does not suit them is an error.
  std::vector<StewartMethod> methods{};

  std::map<std::string, double> fixed{};  ///< Held in every method that has such a parameter.
  double gate = missing;                  ///< m/s; for `sm_gated`. See SymmetricFit.
  std::vector<double> mirrors{};          ///< s; see SymmetricFit.

  /// s; see JointFit. If one is given, it is kept to even where the stops are poorly predicted.
  std::optional<double> stop_margin{};

  ForceScoring scoring{};  ///< Of the force errors.
  AnyExecutor executor{};  ///< Shares out the methods.
};

/// The result of compare_stewart_methods().
struct StewartComparison {
  /// What one log's motion is like.
  struct Log {
    LogFilters filters{};   ///< As chosen.
    Symmetry symmetry{};    ///< The best that it has.
    double top_speed = 0;   ///< m/s; of any leg.
    double speed_span = 0;  ///< See speed_span(); up to the top speed of all the logs.
  };

  /// One method's fit. It is scored on the held-out logs, or on the fitted ones if there are none.
  struct Result {
    StewartMethod method{};        ///< Which.
    FrictionLaw friction{};        ///< Its law.
    DriveFit fit{};                ///< Its `validation` has ForceError::all of each held-out log.
    std::vector<Score> moving{};   ///< ForceError::moving of each scored log.
    double rmse = missing;         ///< N; ForceError::all over the scored logs.
    double rmse_moving = missing;  ///< N; the same for ForceError::moving.
  };

  std::vector<Log> logs{};          ///< The fitted logs, then the held-out ones.
  LogInspection inspection{};       ///< Of the fitted logs; every method uses it.
  std::vector<Result> results{};    ///< In the order of StewartMethod.
  std::vector<Warning> warnings{};  ///< About the logs, not about one method.

  /// The position in `results` of the one to predict forces with; none if all are unreliable.
  std::optional<std::size_t> best{};
  std::optional<std::size_t> best_inertia{};  ///< The same for the inertial parameters alone.

  Verdict verdict = Verdict::unknown;  ///< That of `best`, or else unreliable.
  std::string reason{};                ///< Why.
  std::string advice{};                ///< The recommendation in words, or what to mend.
};

/// Fits the problem by each method. The least force error is recommended, among the fits that are
/// not unreliable, and first among those that have the symmetry that they need. For the inertia,
/// `sm_gated` is recommended where the symmetry is good, since it assumes no friction law.
/// @throws InvalidArgument if no method has a parameter that is to be fixed, and as the
/// estimators do.
GREYFIT_LAZY [[nodiscard]] StewartComparison compare_stewart_methods(
    const Problem<DriveModel>& problem, const std::vector<Experiment>& held_out = {},
    const StewartComparisonOptions& options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/comparison-inl.hpp"
#endif
