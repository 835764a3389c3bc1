/// @file
/// Levenberg-Marquardt with bounds, in More's trust-region form.
///
/// Each parameter is scaled by the norm of its column of the Jacobian, so the path
/// does not depend on units. A trial point is linearised at once: nearly all are
/// accepted, and a model that is simulated gives its derivatives in the same pass.
///
/// A step d takes a logarithmic parameter p to p exp(d / p), which is the step d / p in log p.
/// Points and models are of the values throughout.
///
/// Convergence is judged by the undamped Gauss-Newton step alone. A small damped
/// step, or a small change in cost, says that progress is slow and not that it is
/// complete; taking one for the other is how a start gets reported as a solution.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/solver/arrow_svd.hpp"
#include "greyfit/detail/solver/quadratic_model.hpp"

namespace greyfit::detail {

enum class Outcome : std::uint8_t { converged, out_of_iterations, stalled, cancelled };

/// One step changes a logarithmic parameter by this factor at most. While it has little effect, its
/// slope says nothing of where that effect will level off.
inline constexpr double greatest_log_stride = 10;

/// The last step of a descent, if that went as its model said.
struct Trust {
  double reach = 0;  ///< The part of the residual that it was to remove.
  double length = 0;
};

struct TrustRegionOptions {
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
  double tolerance = 1e-8;
  double precision = 0.01;  ///< In sds: the step that remains must be below this too.
  double rank_tolerance = 1e-12;
  double degrees_of_freedom = 1;  ///< Turns the cost into a noise level, and a step into sds.
  Index max_iterations = 100;
  bool linear = false;          ///< The quadratic model is exact, so the first step is not limited.
  bool relative_start = false;  ///< The first steps may change each parameter by a like share.
  std::function<bool()> go_on{};
  /// A last step that is sure to arrive is taken with no new derivatives, and leaves no residuals.
  bool foresight = false;
  /// The derivatives round off kinks of the cost, which therefore cannot judge a step below an sd.
  bool rounded = false;
  Trust trust{};                    ///< From a descent that ended nearby, on much the same cost.
  std::vector<bool> logarithmic{};  ///< Of each parameter, or empty. Ignored if `linear`.
};

/// The quadratic model at a point, or nothing if the point must be rejected.
using Lineariser = std::function<std::optional<QuadraticModel>(const Eigen::VectorXd&)>;

struct Descent {
  Eigen::VectorXd point;
  QuadraticModel model;
  Outcome outcome = Outcome::out_of_iterations;
  Index iterations = 0;
  Trust trust{};
};

class TrustRegion {
 public:
  TrustRegion(TrustRegionOptions options, Eigen::VectorXd start, QuadraticModel model)
      : options_(std::move(options)), state_{std::move(start), std::move(model)} {}

  GREYFIT_LAZY [[nodiscard]] Descent minimise(const Lineariser& linearise) &&;

 private:
  // A step's quality is the fall in cost over the fall that the model predicted.
  static constexpr double least_quality = 1e-4;     ///< A step must really descend to be taken.
  static constexpr double poor_quality = 0.25;      ///< Below it the radius shrinks.
  static constexpr double good_quality = 0.75;      ///< Above it the radius grows.
  static constexpr double linear_departure = 1e-3;  ///< So near to 1, the model holds much further.
  static constexpr double trusted_departure = 0.05;  ///< So near, it holds for a shorter step.
  static constexpr double correction_share = 0.1;    ///< Of a step: more would be another step.
  static constexpr double scale_memory = 0.9;  ///< A scale falls by no more than this in a step.
  static constexpr double most_evening = 1e3;  ///< Lets a parameter that starts near 0 still move.
  static constexpr double cost_resolution = 1e-9;  ///< Smaller changes are an integrator's noise.
  static constexpr double clear_fall = 0.99;  ///< A gradient that falls by less may be rounding.
  static constexpr double vanished_cost = 1e-60;  ///< Of the first: an exact fit at values of 0.
  static constexpr double late_share = 1e-10;     ///< Of the values, where no noise sets a scale.
  static constexpr int most_late_rejections = 4;  ///< By then the radius is well below the step.
  static constexpr double rough_allowance = 10;   ///< Times the precision, where no step descends.
  static constexpr double rough_share = 1e-8;     ///< The same for an exact fit: half the digits.

  GREYFIT_LAZY [[nodiscard]] double scaled_length(const Eigen::VectorXd& step) const;

  GREYFIT_LAZY [[nodiscard]] double parameter_size() const { return scaled_length(state_.point); }

  /// Raises the scales until the radius lets no parameter change by more than its own size,
  /// unless that is next to nothing.
  void even_out_scales();

  [[nodiscard]] bool logarithmic(Index i) const;

  /// The step that takes parameter i from one value to another.
  [[nodiscard]] double step_to(Index i, double from, double to) const;

  [[nodiscard]] Eigen::VectorXd step_between(const Eigen::VectorXd& from,
                                             const Eigen::VectorXd& to) const;

  /// The values that parameter i can reach in one step.
  [[nodiscard]] Interval limits(Index i, double from) const;

  /// Where a step ends, within those limits.
  [[nodiscard]] Eigen::VectorXd moved(Eigen::VectorXd from, const Eigen::VectorXd& step) const;

  /// Sets each scale to its column's norm, but to no less than `memory` times what it was.
  /// Returns whether any scale fell by more than half.
  GREYFIT_LAZY bool rescale(double memory);

  [[nodiscard]] double noise() const;

  /// Whether the full step is below `sds` standard deviations, or below a `share` of the
  /// parameters themselves, which is the only measure left when the fit is exact.
  GREYFIT_LAZY [[nodiscard]] bool within(double sds, double share) const;

  /// Whether the step that remains no longer matters beside the error bars.
  GREYFIT_LAZY [[nodiscard]] bool late() const { return within(options_.precision, late_share); }

  GREYFIT_LAZY [[nodiscard]] bool at_minimum() const;

  /// Rounding, or an adaptive integrator, can make the cost too rough to descend further.
  /// That still counts as converged if what remains is small beside the error bars.
  GREYFIT_LAZY [[nodiscard]] std::optional<Outcome> ending() const;

  GREYFIT_LAZY [[nodiscard]] bool finished();

  /// Whether moving parameter i in this direction would cross a bound that it is on. A logarithmic
  /// one is on the bound 0 once going there would change nothing.
  [[nodiscard]] bool blocked(Index i, double direction) const;

  /// Decomposes the model at a new point, without the parameters that a bound holds.
  GREYFIT_LAZY void survey();

  /// By how much a step lowers the cost of a quadratic model.
  GREYFIT_LAZY [[nodiscard]] static double gain_of(const Eigen::VectorXd& step,
                                                   const ArrowFactor& factor);

  /// The longest step that parameter i can take in a direction.
  [[nodiscard]] double room(Index i, double direction) const;

  /// The share of a further `step` that stays within the limits after `taken`, and the parameter
  /// that stops it, or -1.
  [[nodiscard]] std::pair<double, Index> first_stop(const Eigen::VectorXd& taken,
                                                    const Eigen::VectorXd& step) const;

  /// Follows the step to the first bound in its way, holds that parameter there,
  /// and solves again for the others, until a step fits.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd hold_in_turn(Eigen::VectorXd step) const;

  /// Holds all parameters that the step takes across a bound at once, and solves again likewise.
  /// That is quick however many they are, but need not descend.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd hold_together(Eigen::VectorXd step) const;

  /// The next point to try.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd propose() const;

  /// Near the minimum the cost changes by less than its rounding error, while the
  /// gradient still shows progress.
  GREYFIT_LAZY [[nodiscard]] bool gradient_fell(const QuadraticModel& trial) const;

  /// A straight step along a curved valley ends part way up its wall. The trial's own model
  /// shows the short way back down; this takes it if that promises a cost below `goal`.
  GREYFIT_LAZY void correct(Eigen::VectorXd& target, QuadraticModel& trial, double radius,
                            double goal, const Lineariser& linearise);

  GREYFIT_LAZY void accept(Eigen::VectorXd target, QuadraticModel model);

  GREYFIT_LAZY void try_step(const Lineariser& linearise);

  /// Takes the last step on trust, if it is short and the one before has converged fast enough.
  GREYFIT_LAZY [[nodiscard]] bool arrive();

  TrustRegionOptions options_;
  Descent state_;
  Eigen::VectorXd scales_;
  Eigen::VectorXd moving_;  ///< The scales, with 0 for a parameter that a bound holds.
  std::optional<ArrowSvd> svd_;
  double reach_ = 0;  ///< The part of the residual that a full step would remove.
  double radius_ = infinity;
  double negligible_cost_ = 0;
  int late_rejections_ = 0;
  bool stuck_ = false;
};

/// Minimises a quadratic model exactly, within bounds, with no further pass over the
/// data. A parameter whose column is zero stays where it is.
GREYFIT_LAZY [[nodiscard]] Descent solve_quadratic(const ArrowFactor& factor,
                                                   const Eigen::VectorXd& point,
                                                   TrustRegionOptions options);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/trust_region-inl.hpp"
#endif
