/// @file
/// Finds the shapes of a model's curves, with their knots and their smoothness.
///
///     Problem problem{OdeModel{Rig{}}, run};
///     const Estimate fit = fit_curves(problem);
///     const std::vector<CurvePoint> spring = Rig{}.curves[0].table(fit);
///
/// The model is a TextModel, or an OdeModel whose system has the member `curves`. It is fitted with
/// straight lines first. Knots are then laid over the arguments that the simulation reaches, closer
/// where there are more data and where the curve bends. The bends get a normal prior whose width is
/// inferred from the marginal likelihood, as in a penalised spline; so the error bars allow for
/// what the smoothing hides.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "greyfit/estimate/curve.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit {

/// What shape_curves() had to decide.
struct CurveShaping {
  /// The parameters that only scale, tilt or shift a curve. The data cannot tell them from it, so
  /// they are held.
  std::vector<std::string> shared{};
  std::vector<Warning> warnings{};  ///< `unidentifiable` for each of those, and `straight_curve`.

  /// Adds the warnings to a fit of the shaped problem. Shared parameters are shown as undetermined,
  /// and make it unreliable.
  GREYFIT_LAZY void annotate(Estimate& estimate) const;
};

namespace detail {

/// The arguments of one curve in one experiment, at the model's own values.
using CurveArguments =
    std::function<std::vector<double>(Index curve, const Eigen::VectorXd& values, Index run)>;

/// The straight lines' fit also starts from a search with this `seed`, if there is one.
GREYFIT_LAZY [[nodiscard]] CurveShaping shape_curves_of(
    Objective& problem, std::span<const greyfit::Curve> curves,
    const std::function<Estimate(bool first)>& fit, std::optional<std::uint64_t> seed,
    const CurveArguments& arguments);

/// An estimator for fits that only lead on to the next, as far as it has the options.
template <std::copyable Method>
[[nodiscard]] Method for_shaping(Method method, [[maybe_unused]] bool first) {
  if constexpr (requires { method.check_residuals; }) {
    method.check_residuals = false;
  }
  if constexpr (requires { method.tolerance; }) {
    method.tolerance = 1;  // An sd.
  }
  if constexpr (requires { method.max_iterations; }) {
    constexpr Index patience = 100;  // Beyond this a descent only creeps along a valley.
    method.max_iterations = std::min<Index>(method.max_iterations, patience);
  }
  if constexpr (requires { method.starts; }) {
    method.starts = first ? method.starts : 1;
  }
  return method;
}

}  // namespace detail

/// Sets the knots, the priors and the starts of a problem, so that any estimator can then fit it.
/// @param estimator Makes the rough fits on the way. Unless its `search` is off, values are only
/// hints.
/// @throws Error as the estimator does.
template <Model M, std::copyable Method = LeastSquares>
[[nodiscard]] CurveShaping shape_curves(Problem<M>& problem, const Method& estimator = {}) {
  const M& model = problem.model();
  const auto fit = [&](bool first) -> Estimate {
    return detail::for_shaping(estimator, first).estimate(problem);
  };
  std::optional<std::uint64_t> seed = 0;
  if constexpr (requires { estimator.seed; }) {
    seed = estimator.seed;
  }
  if constexpr (requires { estimator.search; }) {
    seed = estimator.search ? seed : std::nullopt;
  }
  if constexpr (requires { model.curves(); }) {
    return detail::shape_curves_of(problem, model.curves(), fit, seed,
                                   [&](Index curve, const Eigen::VectorXd& values, Index run) {
                                     return model.arguments_of(curve, values,
                                                               problem.experiments()[run]);
                                   });
  } else {
    return detail::shape_curves_of(problem, model.system().curves, fit, seed,
                                   [&](Index curve, const Eigen::VectorXd& values, Index run) {
                                     std::vector<double> seen;
                                     auto system = model.system();
                                     system.curves[curve].seen = &seen;
                                     static_cast<void>(predict(M(system, model.integration()),
                                                               values, problem.experiments()[run]));
                                     return seen;
                                   });
  }
}

/// Shapes the curves, and fits by least squares. The problem keeps their knots and priors.
/// @throws Error as LeastSquares::estimate() does.
template <Model M>
[[nodiscard]] Estimate fit_curves(Problem<M>& problem, const LeastSquares& estimator = {}) {
  const CurveShaping shaping = shape_curves(problem, estimator);
  Estimate fit = estimator.estimate(problem);
  shaping.annotate(fit);
  return fit;
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/curve/curve_fit-inl.hpp"
#endif
