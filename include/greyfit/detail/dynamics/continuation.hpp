/// @file
/// Follows a branch of periodic solutions as the drive changes, by pseudo-arclength continuation
/// (Keller). Each step predicts along the tangent and its last bend, and corrects across it by
/// Newton's method. The length of the arc counts each state as a share of its own swing, so the
/// steps crowd into a resonance however narrow it is.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <optional>
#include <utility>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/numeric/root.hpp"

namespace greyfit::detail::dynamics {

struct SineDrive {
  double frequency = 0;  ///< rad/s
  double amplitude = 0;
};

/// A periodic solution is a zero of residual(), which has the units of the unknowns.
class PeriodicEquations {
 public:
  using Unknowns = Eigen::Ref<const Eigen::VectorXd>;

  /// About one solution.
  struct Slopes {
    Eigen::MatrixXd jacobian;
    Eigen::VectorXd scales;  ///< The size of each unknown.
    bool stable = true;
  };

  /// Of the output.
  struct Harmonic {
    std::complex<double> value;
    double frequency;  ///< rad/s
  };

  /// @param relative_error Of a residual.
  /// @param no_events Whether Newton's method can be relied on to square its error.
  PeriodicEquations(double relative_error, bool no_events)
      : error(relative_error), smooth(no_events) {}
  PeriodicEquations(const PeriodicEquations&) = delete;
  PeriodicEquations& operator=(const PeriodicEquations&) = delete;
  virtual ~PeriodicEquations() = default;

  /// Each is NaN where the model fails.
  [[nodiscard]] virtual Eigen::VectorXd residual(const Unknowns& z, const SineDrive& drive) = 0;
  [[nodiscard]] virtual Slopes slopes(const Unknowns& z, const SineDrive& drive) = 0;
  [[nodiscard]] virtual Harmonic first_harmonic(const Unknowns& z, const SineDrive& drive) = 0;

  /// How many unknowns such a solution needs.
  [[nodiscard]] virtual Index needed(const Unknowns& z) { return z.size(); }

  /// The same solution or direction in so many unknowns.
  [[nodiscard]] virtual Eigen::VectorXd resized(const Unknowns& z, Index /*count*/) { return z; }

  const double error;
  const bool smooth;
};

/// The sizes by which states count. One that hardly swings gets that of its rounding errors.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd state_scales(const Eigen::VectorXd& swings,
                                                               const Eigen::VectorXd& levels) {
  constexpr double hardly = 1e-7;
  const double largest = swings.maxCoeff() > 0 ? hardly * swings.maxCoeff() : 1;
  return std::sqrt(static_cast<double>(swings.size())) *
         swings.cwiseMax(hardly * levels.cwiseAbs()).cwiseMax(largest);
}

class Continuation {
 public:
  /// A solution, and all that the next step needs. Vectors end with the place along the path.
  struct Point {
    Eigen::VectorXd z;
    Eigen::VectorXd scales;
    Eigen::VectorXd tangent;  ///< Of length 1 in those scales.
    Eigen::PartialPivLU<Eigen::MatrixXd> factors;
    bool stable = true;

    [[nodiscard]] Index size() const { return z.size() - 1; }
    [[nodiscard]] double place() const { return z[size()]; }
    [[nodiscard]] double advance() const { return tangent[size()]; }

    /// Newton's step for a residual, across the branch.
    GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd correction(const Eigen::VectorXd& residual) const {
      Eigen::VectorXd right = Eigen::VectorXd::Zero(z.size());
      right.head(size()) = -residual.cwiseQuotient(scales.head(size()));
      Eigen::VectorXd change = factors.solve(right);
      change.array() *= scales.array();
      return change;
    }
  };

  /// Returns whether to go on.
  using Visit = std::function<bool(const Point& point, bool fold)>;

  /// The drive goes from `first` at place 0 to `last` at place 1, in equal ratios.
  Continuation(PeriodicEquations& equations, const SineDrive& first, const SineDrive& last)
      : equations_(equations),
        first_(first),
        growth_{std::log(last.frequency / first.frequency),
                std::log(last.amplitude / first.amplitude)} {}

  [[nodiscard]] SineDrive drive(double place) const {
    return {first_.frequency * std::exp(place * growth_.frequency),
            first_.amplitude * std::exp(place * growth_.amplitude)};
  }

  /// The solution near a guess at one place, facing forwards for a `heading` of 1, or back for -1.
  /// None if it is not `within` so many swings of the guess.
  GREYFIT_LAZY [[nodiscard]] std::optional<Point> solve(const Eigen::VectorXd& guess, double place,
                                                        double heading,
                                                        double within = infinity) const {
    Eigen::VectorXd z(guess.size() + 1);
    z << guess, place;
    const Eigen::VectorXd along = heading * Eigen::VectorXd::Unit(z.size(), guess.size());
    std::optional<Point> point = corrected(z, along);
    if (point && (point->z - z).cwiseQuotient(point->scales).norm() > within) {
      return std::nullopt;
    }
    return resolved(std::move(point), along);
  }

  /// Visits each point and fold from `point` on, until the branch reaches an end of the path.
  /// @returns The last point; none if the branch was lost.
  GREYFIT_LAZY std::optional<Point> follow(Point point, double longest_step,
                                           const Visit& visit) const {
    constexpr double longest_arc = 500;  // That of fifty sharp resonances.
    constexpr double shortest = 1e-5;    // Of the longest step.
    constexpr int most_setbacks = 60;    // Without regaining the longest step.
    visit(point, false);
    double step = longest_step;
    int setbacks = 0;
    Eigen::VectorXd bend;  // Half the second derivative by the arc.
    for (double trials = 0; trials * longest_step < longest_arc; ++trials) {
      const Eigen::VectorXd guess = point.z + step * point.tangent;
      const bool steady = setbacks == 0 && bend.size() == guess.size();
      std::optional<Point> next =
          corrected(steady ? guess + step * step * bend : guess, point.tangent, close_enough);
      const bool corner = step < 0.01 * longest_step;  // As where sticking sets in.
      if (!next ||
          (next->z - guess).cwiseQuotient(point.scales).norm() > (corner ? 5 : 0.15) * step) {
        step /= 2;
        if (step < shortest * longest_step || ++setbacks > most_setbacks) {
          break;
        }
        continue;
      }
      if (next->advance() * point.advance() < 0) {
        visit_fold(point, step, visit);
      }
      if (next->place() < 0 || next->place() > 1) {
        const double end = next->place() < 0 ? 0 : 1;
        const double share = (end - point.place()) / (next->place() - point.place());
        next = solve((point.z + share * (next->z - point.z)).head(point.size()), end, 2 * end - 1);
        if (next && share > 0) {
          visit(*next, false);
        }
        return next;
      }
      bend = (next->z - guess) / (step * step);
      const Eigen::VectorXd heading = next->tangent;
      if (next = resolved(std::move(next), heading); !next) {
        break;
      }
      point = std::move(*next);
      if (!visit(point, false)) {
        break;
      }
      step = std::min(1.5 * step, longest_step);
      setbacks = step == longest_step ? 0 : setbacks;
    }
    return std::nullopt;
  }

 private:
  /// The whole path counts as five times a state's swing, so a flat curve has half of the points.
  static constexpr double path_scale = 0.2;

  /// In swings. Slopes from so near a solution give its tangent, error bars and stability,
  /// and one of Newton's steps leaves about a millionth.
  static constexpr double close_enough = 1e-3;

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residual(const Eigen::VectorXd& z,
                                                      double shift = 0) const {
    return equations_.residual(z.head(z.size() - 1), drive(z[z.size() - 1] + shift));
  }

  /// The Jacobian, bordered by the slopes along the path and by a direction near the tangent.
  GREYFIT_LAZY [[nodiscard]] Point linearised(const Eigen::VectorXd& z,
                                              const Eigen::VectorXd& excess,
                                              const Eigen::VectorXd& along) const {
    const Index size = z.size() - 1;
    const PeriodicEquations::Slopes slopes = equations_.slopes(z.head(size), drive(z[size]));
    Eigen::VectorXd scales(size + 1);
    scales << slopes.scales, path_scale;
    const double shift = std::sqrt(equations_.error);
    Eigen::MatrixXd matrix(size + 1, size + 1);
    const Eigen::VectorXd inverse = slopes.scales.cwiseInverse();
    matrix.topLeftCorner(size, size) =
        inverse.asDiagonal() * slopes.jacobian * slopes.scales.asDiagonal();
    // A leak, in the steps alone, holds a state on which nothing depends, such as a free position.
    matrix.diagonal().head(size).array() += 10 * shift;
    matrix.col(size).head(size) =
        (residual(z, shift) - excess).cwiseQuotient(slopes.scales) * (path_scale / shift);
    matrix.row(size) = along.cwiseQuotient(scales).normalized();
    Point point{
        z, std::move(scales), {}, Eigen::PartialPivLU<Eigen::MatrixXd>(matrix), slopes.stable};
    const Eigen::VectorXd last = Eigen::VectorXd::Unit(size + 1, size);
    point.tangent = point.factors.solve(last);
    point.tangent.array() *= point.scales.array() * (1 / point.tangent.norm());
    return point;
  }

  /// Newton's method, which keeps its factors for as long as they serve. The point's own are from
  /// within `stale` of it.
  GREYFIT_LAZY [[nodiscard]] std::optional<Point> corrected(Eigen::VectorXd z,
                                                            const Eigen::VectorXd& along,
                                                            double stale = 0) const {
    constexpr int most_steps = 25;
    constexpr double slow = 0.3;  // A step that shrinks less than this calls for new factors.
    const double tolerance = std::max(1e-8, 1e3 * equations_.error);
    int renewals = 8;  // Newton's method that needs more is lost.
    Eigen::VectorXd excess = residual(z);
    Point point = linearised(z, excess, along);
    double earlier = 0;
    for (int step = 0; step < most_steps && renewals >= 0; ++step) {
      // A step would only chase the residual's own error.
      bool solved =
          excess.cwiseQuotient(point.scales.head(excess.size())).norm() < 100 * equations_.error;
      double shrinking = 0;
      if (!solved) {
        const Eigen::VectorXd change = point.correction(excess);
        const double size = change.cwiseQuotient(point.scales).norm();
        if (!std::isfinite(size)) {
          break;
        }
        z += change / std::max(1.0, size);
        shrinking = step > 0 ? size / earlier : 0;
        solved = step > 0 ? size * std::min(10 * shrinking, 1.0) < tolerance
                          : size < std::max(tolerance, equations_.smooth ? stale : 0);
        earlier = size;
      }
      if (solved && (z - point.z).cwiseQuotient(point.scales).norm() <= stale) {
        point.z = z;
        return point;
      }
      excess = residual(z);
      if (solved) {
        return linearised(z, excess, along);
      }
      if (shrinking > slow) {
        point = linearised(z, excess, along);
        --renewals;
      }
    }
    return std::nullopt;
  }

  /// The same solution with as many unknowns as it needs.
  GREYFIT_LAZY [[nodiscard]] std::optional<Point> resolved(std::optional<Point> point,
                                                           Eigen::VectorXd along) const {
    for (bool first = true; point; first = false) {
      const Index size = point->size();
      const Index count = equations_.needed(point->z.head(size));
      if (count == size || (count < size && !first)) {
        break;
      }
      const auto resized = [&](const Eigen::VectorXd& vector) {
        Eigen::VectorXd other(count + 1);
        other << equations_.resized(vector.head(size), count), vector[size];
        return other;
      };
      const Eigen::VectorXd z = resized(point->z);
      along = resized(along);
      point = corrected(z, along);
    }
    return point;
  }

  /// The tangent turns back within `step` of a point.
  GREYFIT_LAZY void visit_fold(const Point& before, double step, const Visit& visit) const {
    Point nearest = before;
    const auto advance = [&](double length) {
      const auto point =
          length > 0 ? corrected(before.z + length * before.tangent, before.tangent) : before;
      if (point && std::abs(point->advance()) < std::abs(nearest.advance())) {
        nearest = *point;
      }
      return point ? point->advance() : 0;
    };
    static_cast<void>(bracketed_root(advance, 0, step, 1e-5));
    if (Interval{0, 1}.contains(nearest.place())) {
      visit(nearest, true);
    }
  }

  PeriodicEquations& equations_;
  SineDrive first_;
  SineDrive growth_;  ///< The logarithms of the ratios.
};

}  // namespace greyfit::detail::dynamics
