/// @file
/// The bodies of estimate/curve_fit.hpp.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/curve/spline_choices.hpp"
#include "greyfit/detail/numeric/inflation.hpp"
#include "greyfit/detail/search/exploration.hpp"
#include "greyfit/estimate/curve_fit.hpp"

namespace greyfit {
namespace detail::curves {

/// One curve among the parameters of a problem, which it refers to.
class Shape {
 public:
  GREYFIT_LAZY Shape(Objective& problem, const Curve& curve)
      : curve_(curve),
        first_(require_one(problem.parameters(), curve.name + ".at_0")),
        own_(problem.mutable_parameters().subspan(first_, Curve::size)) {}

  [[nodiscard]] const Curve& curve() const { return curve_; }
  [[nodiscard]] bool holds(Index k) const { return k >= first_ && k < first_ + Curve::size; }
  [[nodiscard]] bool straight() const { return own_[2].prior.kind() != Prior::Kind::normal; }

  /// Lays new knots, and keeps the shape as well as they allow.
  GREYFIT_LAZY void cover(std::span<const double> arguments, const Estimate& fit) {
    const Eigen::VectorXd old = values_of(own_);
    const std::vector<double> knots = place_knots(arguments, as_span(old));
    if (straight()) {
      // At first, a few bends together may undo the slope, or make one that undoes the value.
      const double value = Curve{}(as_span(old), arguments[arguments.size() / 2]);
      const double sd = fit[own_[1].name].sd;
      const double slope = std::max({std::abs(old[1]), std::isfinite(sd) ? sd : 0,
                                     std::abs(value) / (arguments.back() - arguments.front())});
      set_width(slope > 0 ? slope / 2 : 1);
    } else {
      redraw(old, knots);
    }
    for (Index k = 0; k < Curve::knots; ++k) {
      own_[Curve::coefficients + k].value = knots[k];
    }
  }

  /// A fit that takes `repeats` residuals for as many observations overrates the data by that
  /// factor. The width is then found for what they are worth, and narrowed by as much as they are
  /// overrated.
  GREYFIT_LAZY void smooth(const Estimate& fit, double repeats) {
    const Index first = fit.index_of(own_[2].name);
    if (!straight() && fit.covariance.rows() >= first + Curve::bends) {
      set_width(likely_width(own_[2].prior.scale(),
                             fit.values().segment(first, Curve::bends) / std::sqrt(repeats),
                             fit.covariance.block(first, first, Curve::bends, Curve::bends)));
    }
  }

 private:
  /// Before the motion reaches a bend, the derivative by it is rounding alone. Adaptive steps would
  /// chase that, unless the bend has a size to measure it against. So none starts at exactly 0.
  void set_width(double width) {
    constexpr double slight = 1e-4;
    for (Parameter& bend : own_.subspan(2, Curve::bends)) {
      bend.fixed = false;
      bend.value = bend.value != 0 ? bend.value : slight * width;
      bend.prior = Prior::normal(0, width);
    }
  }

  /// Fits the free coefficients for the new knots to the old curve.
  GREYFIT_LAZY void redraw(const Eigen::VectorXd& old, const std::vector<double>& knots) {
    constexpr Index points = 4;  // Between two knots; a cubic needs so many.
    const Index rows = points * (Curve::bends - 1) + 1;
    std::vector<double> values(Curve::coefficients);
    values.insert(values.end(), knots.begin(), knots.end());
    Eigen::MatrixXd basis(rows, Curve::coefficients);
    Eigen::VectorXd target(rows);
    for (Index row = 0; row < rows; ++row) {
      const double x = std::lerp(knots[1 + row / points], knots[2 + row / points],
                                 static_cast<double>(row % points) / points);
      target[row] = Curve{}(as_span(old), x);
      for (Index k = 0; k < Curve::coefficients; ++k) {
        values[k] = 1;
        const double effect = Curve{}(values, x);
        values[k] = 0;
        target[row] -= old[k] * effect;
        basis(row, k) = own_[k].fixed ? 0 : effect;
      }
    }
    constexpr double ridge = 1e-12;  // Above rounding; it keeps the coefficients that are fixed.
    Eigen::MatrixXd normal = basis.transpose() * basis;
    for (double& entry : normal.diagonal()) {
      entry = entry > 0 ? entry * (1 + ridge) : 1;
    }
    const Eigen::VectorXd pull = basis.transpose() * target;
    const Eigen::VectorXd change = Eigen::LLT<Eigen::MatrixXd>(normal).solve(pull);
    for (Index k = 0; k < Curve::coefficients && change.allFinite(); ++k) {
      own_[k].value = std::clamp(old[k] + change[k], own_[k].lower, own_[k].upper);
    }
  }

  const Curve& curve_;
  Index first_;
  std::span<Parameter> own_;
};

/// The beginnings of long records, for a quick look.
GREYFIT_LAZY [[nodiscard]] inline Objective excerpt_of(const Objective& problem) {
  constexpr double most_values = 5000;
  const double share = most_values / problem.observations().sum();
  return share < 1 && problem.causal() ? problem.head(share) : problem;
}

/// J'J at the problem's values, scaled to a diagonal of 1 where that is not 0.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd overlaps(const Objective& problem) {
  const Index count = std::ssize(problem.parameters());
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
  for (Index run = 0; run < problem.experiment_count(); ++run) {
    const std::vector<Index> free = problem.free_parameters(run);
    const Eigen::MatrixXd columns = problem.jacobian(problem.values(), run)(Eigen::all, free);
    const Eigen::MatrixXd own = columns.transpose() * columns;
    normal(free, free) += own;
  }
  const Eigen::VectorXd scales = normal.diagonal().unaryExpr(
      [](double square) { return square > 0 ? 1 / std::sqrt(square) : 0; });
  return scales.asDiagonal() * normal * scales.asDiagonal();
}

/// The parameters whose effect a curve can mimic, but for a share `least`, and the others cannot.
/// Each comes with its curve. Initial states go first, as they move along with any scale or offset.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::pair<Index, const Curve*>> mimicked(
    const Objective& problem, std::span<const Shape> shapes, double least) {
  constexpr double nothing = 1e-11;  // Of a squared column: what is left is rounding.
  const auto eliminate = [&](Eigen::MatrixXd& normal, Index k) {
    if (normal(k, k) > nothing) {
      const Eigen::VectorXd column = normal.col(k) / std::sqrt(normal(k, k));
      normal -= column * column.transpose();
    }
  };
  std::vector<Index> others = problem.free_parameters();
  std::erase_if(others, [&](Index k) {
    return std::ranges::any_of(shapes, [&](const Shape& shape) { return shape.holds(k); });
  });
  const auto is_own = [&](Index k) { return problem.parameters()[k].per_experiment; };
  std::rotate(others.begin(), std::find_if(others.begin(), others.end(), is_own), others.end());
  std::vector<std::pair<Index, const Curve*>> found;
  Eigen::MatrixXd all;
  try {
    all = overlaps(problem);
  } catch (const EvaluationError&) {
    return found;  // A model with noise may have no free simulation.
  }
  for (const Shape& shape : shapes) {
    Eigen::MatrixXd without = all;
    Eigen::MatrixXd with = all;
    for (Index k = 0; k < all.rows(); ++k) {
      if (shape.holds(k)) {
        eliminate(with, k);
      }
    }
    for (const Index k : others) {
      if (std::ranges::count(found, k, &std::pair<Index, const Curve*>::first) > 0) {
        continue;
      }
      if (without(k, k) * least * least > nothing && with(k, k) < without(k, k) * least * least) {
        found.emplace_back(k, &shape.curve());
      } else {
        eliminate(with, k);
        eliminate(without, k);
      }
    }
  }
  return found;
}

/// A curve's arguments in all experiments, sorted; none if they do not vary.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> reached(const Objective& problem, Index curve,
                                                              const CurveArguments& arguments) {
  std::vector<double> all;
  for (Index run = 0; run < problem.experiment_count(); ++run) {
    try {
      const std::vector<double> some =
          arguments(curve, problem.model_values(problem.values(), run), run);
      all.insert(all.end(), some.begin(), some.end());
    } catch (const EvaluationError&) {
      continue;  // The other experiments, or the last knots, have to do.
    }
  }
  std::erase_if(all, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(all);
  constexpr double narrowest = 1e-6;  // Of the arguments' size; their cubes would lose all digits.
  const bool varies = !all.empty() && all.back() - all.front() > narrowest * std::abs(all.back());
  return varies ? all : std::vector<double>{};
}

/// The inflation_of() a fit's residuals; 1 if it has unknowns of its own, as a filter's noise is.
GREYFIT_LAZY [[nodiscard]] inline double residuals_alike(const Objective& problem,
                                                         const Estimate& fit) {
  if (fit.parameters.size() > problem.parameters().size()) {
    return 1;
  }
  std::vector<Eigen::VectorXd> residuals(problem.experiment_count());
  try {
    for (Index run = 0; run < problem.experiment_count(); ++run) {
      residuals[run] = problem.residuals(problem.values(), run);
    }
  } catch (const EvaluationError&) {
    return 1;
  }
  std::vector<double> all;
  for_each_series(problem, residuals, [&](Index, Index output, const SeriesView& series) {
    for (const double residual : series) {
      all.push_back(residual / fit.noise_sd[output]);
    }
    all.push_back(0);
  });
  return inflation_of(as_vector(all));
}

/// The fit with straight lines, from the values given or from the best that a search finds.
GREYFIT_LAZY [[nodiscard]] inline Estimate straight_fit(Objective& problem,
                                                        const std::function<Estimate(bool)>& fit,
                                                        std::optional<std::uint64_t> seed) {
  if (!seed || !can_be_challenged(problem)) {
    return fit(true);
  }
  constexpr double clearly_less = 0.99;  // A twin must not displace what the given values point to.
  const Eigen::VectorXd given = problem.values();
  std::optional<Estimate> best;
  const auto try_start = [&](const Eigen::VectorXd& start) {
    problem.set_values(start);
    try {
      Estimate found = fit(true);
      if (!best || found.status == Status::cancelled || found.rmse < clearly_less * best->rmse) {
        best = std::move(found);
      }
    } catch (const EvaluationError&) {
      problem.set_values(given);
    }
  };
  try_start(given);
  if (!best || best->status != Status::cancelled) {
    try_start(likeliest_start(problem, *seed));
  }
  return best ? std::move(*best) : fit(true);  // Which throws.
}

}  // namespace detail::curves

GREYFIT_LAZY CurveShaping detail::shape_curves_of(Objective& problem,
                                                  std::span<const greyfit::Curve> curves,
                                                  const std::function<Estimate(bool)>& fit,
                                                  std::optional<std::uint64_t> seed,
                                                  const CurveArguments& arguments) {
  using detail::curves::mimicked, detail::curves::reached, detail::curves::Shape;
  constexpr int rounds = 6;         // Each about halves the knots' distance at a kink.
  constexpr double settled = 1e-3;  // A change of the RMSE: new knots no longer help.
  // A straight line mimics a scale exactly, and a spline a scaled argument as well as it can bend.
  constexpr double exactly = 1e-4;
  constexpr double closely = 0.05;
  CurveShaping result;
  if (curves.empty()) {
    return result;
  }
  std::vector<Shape> shapes;
  shapes.reserve(curves.size());
  for (const greyfit::Curve& curve : curves) {
    shapes.emplace_back(problem, curve);
  }
  Estimate last = detail::curves::straight_fit(problem, fit, seed);
  problem.start_from(last);
  auto shared = mimicked(detail::curves::excerpt_of(problem), shapes, exactly);
  if (!shared.empty()) {
    shared = mimicked(problem, shapes, exactly);
  }
  const auto hold = [&](bool held) {
    for (const auto& [k, curve] : shared) {
      problem.mutable_parameters()[k].fixed = held;
    }
  };
  hold(true);
  for (int round = 0; round < rounds && last.status != Status::cancelled; ++round) {
    for (Index k = 0; k < std::ssize(shapes); ++k) {
      if (const std::vector<double> seen = reached(problem, k, arguments); !seen.empty()) {
        shapes[k].cover(seen, last);
      }
    }
    const double before = last.rmse;
    last = fit(false);
    problem.start_from(last);
    const double repeats =
        detail::curves::residuals_alike(detail::curves::excerpt_of(problem), last);
    for (Shape& shape : shapes) {
      shape.smooth(last, repeats);
    }
    if (round > 1 && std::abs(last.rmse - before) < settled * before) {
      break;
    }
  }
  if (!shared.empty()) {  // What only a straight line could mimic is set free again.
    hold(false);
    const auto still = mimicked(problem, shapes, closely);
    std::erase_if(shared, [&](const auto& one) { return std::ranges::count(still, one) == 0; });
    hold(true);
  }
  for (const auto& [k, curve] : shared) {
    const Parameter& held = problem.parameters()[k];
    result.shared.push_back(held.name);
    result.warnings.push_back(
        {"unidentifiable",
         concat("'", held.name, "' shares a scale or an offset with the curve '", curve->name,
                "', so the data cannot tell them apart; the curve is the one for ", held.name,
                " = ", held.value)});
  }
  for (const Shape& shape : shapes) {
    if (shape.straight() && last.status != Status::cancelled) {
      result.warnings.push_back(
          {"straight_curve", concat("the argument of '", shape.curve().name,
                                    "' does not vary in a simulation, so it has no shape")});
    }
  }
  return result;
}

GREYFIT_LAZY void CurveShaping::annotate(Estimate& estimate) const {
  estimate.warnings.insert(estimate.warnings.end(), warnings.begin(), warnings.end());
  std::string names;
  for (const std::string& name : shared) {
    const Index k = estimate.index_of(name);
    estimate.parameters[k].fixed = false;
    estimate.parameters[k].sd = infinity;
    if (k < estimate.covariance.rows()) {
      estimate.covariance(k, k) = infinity;
    }
    names += (names.empty() ? "" : ", ") + name;
  }
  if (!shared.empty()) {
    detail::add_finding(
        estimate, detail::common_finding::undetermined,
        "the data cannot tell " + names + " from a curve",
        "fix " + names + ", or the curve's value or slope at 0, whichever is known");
  }
}

}  // namespace greyfit
