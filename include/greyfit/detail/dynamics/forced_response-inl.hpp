/// @file
/// The bodies of analysis/forced_response.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/analysis/forced_response.hpp"
#include "greyfit/detail/dynamics/period_map.hpp"
#include "greyfit/detail/dynamics/phase_lock.hpp"
#include "greyfit/detail/dynamics/spread.hpp"

namespace greyfit {
namespace detail::dynamics {

/// One sweep by one method.
class CurveTracer {
  using Point = Continuation::Point;
  using Family =
      std::vector<std::unique_ptr<PeriodicEquations>>;  ///< At each probe, then the centre.

 public:
  /// By harmonic balance about a state of `rest`, or without one by shooting.
  GREYFIT_LAZY CurveTracer(const FittedModel& model, const SineSweep& sweep,
                           const std::optional<Eigen::VectorXd>& rest, bool symmetric = false)
      : sweep_(sweep), spread_(model.values(), model.covariance()) {
    std::vector<Eigen::VectorXd> values = spread_.probes();
    values.push_back(model.values());
    for (const Eigen::VectorXd& one : values) {
      if (rest) {
        family_.push_back(
            std::make_unique<FourierBalance<>>(model.access(), one, sweep, *rest, symmetric));
        balance_ = static_cast<FourierBalance<>*>(family_.back().get());
      } else {
        family_.push_back(std::make_unique<PeriodMap<>>(model.access(), one, sweep));
      }
    }
  }

  /// From the lowest frequency up, with a new start beyond each place where the branch is lost.
  /// Then down from the highest, if a start there finds another solution.
  GREYFIT_LAZY [[nodiscard]] ForcedResponse run() && {
    constexpr double skip = 0.05;  // Of the range.
    const Continuation path(*family_.back(), {turn * sweep_.hz.lower, sweep_.amplitude},
                            {turn * sweep_.hz.upper, sweep_.amplitude});
    std::optional<Point> end;
    for (double place = 0; place < 1 && !end; place = std::max(place, furthest_) + skip) {
      end = trace(path, start(path, place, 1));
      if (!end && result_.warnings.empty()) {
        result_.warnings.push_back(
            {"incomplete_curve",
             concat("the curve could not be followed beyond ",
                    rounded(path.drive(furthest_).frequency / turn, 4),
                    " Hz, and is taken up again where it can be; the motion may grow without "
                    "limit there, or not repeat with each cycle")});
      }
    }
    const std::optional<Point> top = start(path, 1, -1);
    if (top && !(end && end->place() == 1 && alike(path, *top, *end))) {
      const auto points = std::ssize(result_.points);
      const auto folds = std::ssize(result_.folds);
      trace(path, top);
      std::reverse(result_.points.begin() + points, result_.points.end());
      std::reverse(result_.folds.begin() + folds, result_.folds.end());
    }
    if (sweep_.backbone && peak_ && peak_->place() > 0 && peak_->place() < 1) {
      trace_backbone(path.drive(peak_->place()));
    }
    return std::move(result_);
  }

 private:
  static constexpr double turn = 2 * std::numbers::pi;
  static constexpr double arc_of_resonance = 10;  ///< With its flanks, as Continuation measures it.

  /// The solution that the model finds from rest.
  GREYFIT_LAZY [[nodiscard]] std::optional<Point> start(const Continuation& path, double place,
                                                        double heading) const {
    constexpr double faint = 1e-4;  // Of the drive: the response is then nearly linear.
    constexpr double stride = 0.5;
    constexpr double nearly_linear = 0.1;  // Of the swing; no fold lies on the way to such a one.
    const SineDrive drive = path.drive(place);
    if (balance_ == nullptr) {
      return path.solve(static_cast<PeriodMap<>&>(*family_.back()).settled(sweep_.at.state, drive),
                        place, heading);
    }
    const Eigen::VectorXd linear = balance_->small_swing(drive);
    std::optional<Point> point = path.solve(linear, place, heading, nearly_linear);
    if (point) {
      return point;
    }
    const Continuation rising(*balance_, {drive.frequency, faint * drive.amplitude}, drive);
    point = rising.solve(balance_->small_swing(rising.drive(0)), 0, 1);
    point = point ? rising.follow(*point, stride, [](const Point&, bool) { return true; }) : point;
    return point && point->place() == 1 ? path.solve(point->z.head(point->size()), place, heading)
                                        : std::nullopt;
  }

  GREYFIT_LAZY [[nodiscard]] bool alike(const Continuation& path, const Point& one,
                                        const Point& other) const {
    const auto value = [&](const Point& point) {
      return family_.back()->first_harmonic(point.z.head(point.size()), path.drive(1)).value;
    };
    return std::abs(value(one) - value(other)) <= 1e-3 * std::abs(value(one));
  }

  GREYFIT_LAZY std::optional<Point> trace(const Continuation& path,
                                          const std::optional<Point>& first) {
    if (!first) {
      return std::nullopt;
    }
    const Index branch = result_.points.empty() ? 0 : result_.points.back().branch + 1;
    const auto visit = [&](const Point& point, bool fold) {
      SteadyPoint found = measure(family_, path, point, !fold);
      found.branch = branch;
      if (!result_.points.empty()) {
        const double earlier = result_.points.back().phase;
        found.phase = earlier + std::remainder(found.phase - earlier, turn);
      }
      (fold ? result_.folds : result_.points).push_back(found);
      furthest_ = std::max(furthest_, point.place());
      if (balance_ != nullptr) {
        result_.harmonics = std::max(result_.harmonics, balance_->harmonics(point.size()));
      }
      if (sweep_.backbone && found.amplitude > highest_.amplitude) {
        highest_ = found;
        peak_ = point;
      }
      return true;
    };
    return path.follow(*first, arc_of_resonance / static_cast<double>(sweep_.points), visit);
  }

  /// In phase resonance the output is a whole number of quarter turns from the drive.
  GREYFIT_LAZY void trace_backbone(const SineDrive& at_peak) {
    constexpr double least = 0.02;  // Of the drive, or of the peak.
    constexpr double stride = 0.15;
    const double phase = turn / 4 * std::round(highest_.phase / (turn / 4));
    Family locked;
    for (const auto& one : family_) {
      locked.push_back(std::make_unique<PhaseLock<>>(*one, phase));
    }
    const Continuation path(*locked.back(), at_peak,
                            {at_peak.frequency, least * at_peak.amplitude});
    Eigen::VectorXd guess = peak_->z;
    guess[peak_->size()] = std::log(at_peak.frequency);
    if (const std::optional<Point> first = path.solve(guess, 0, 1)) {
      path.follow(*first, stride, [&](const Point& point, bool fold) {
        if (!fold) {
          result_.backbone.push_back(measure(locked, path, point, true));
        }
        return result_.backbone.back().amplitude > least * highest_.amplitude;
      });
    }
    std::ranges::reverse(result_.backbone);
  }

  /// One Newton step gives the solution at each probe: across the branch, or at the same drive.
  GREYFIT_LAZY [[nodiscard]] SteadyPoint measure(const Family& family, const Continuation& path,
                                                 const Point& point, bool same_drive) const {
    const Index size = point.size();
    const SineDrive drive = path.drive(point.place());
    const auto centre = family.back()->first_harmonic(point.z.head(size), drive);
    const auto figures = [&](const PeriodicEquations::Harmonic& one) -> Eigen::VectorXd {
      return Eigen::VectorXd{{one.frequency / turn, std::abs(one.value),
                              std::arg(one.value * std::conj(centre.value))}};
    };
    const Eigen::VectorXd value = figures(centre);
    const Eigen::VectorXd left = spread_.probes().empty()
                                     ? Eigen::VectorXd()
                                     : family.back()->residual(point.z.head(size), drive);
    const Eigen::VectorXd sd = spread_.sd(value, [&](std::size_t probe) {
      Eigen::VectorXd change =
          point.correction(family[probe]->residual(point.z.head(size), drive) - left);
      if (same_drive) {
        change -= change[size] / point.advance() * point.tangent;
        change[size] = 0;
      }
      const Eigen::VectorXd z = point.z + change;
      return figures(family[probe]->first_harmonic(z.head(size), path.drive(z[size])));
    });
    return {value[0], value[1], std::arg(centre.value), point.stable, 0, sd[0], sd[1], sd[2]};
  }

  const SineSweep& sweep_;
  Spread spread_;
  Family family_;
  FourierBalance<>* balance_ = nullptr;  ///< The centre, unless it is shot.
  ForcedResponse result_;
  double furthest_ = 0;
  SteadyPoint highest_;
  std::optional<Point> peak_;
};

GREYFIT_LAZY [[nodiscard]] inline SineSweep completed_sweep(const FittedModel& model,
                                                            SineSweep sweep) {
  constexpr Index most_points = 100'000;
  const ModelAccess& access = model.access();
  require(access.inputs > 0, "the model has no input to drive; declare one, and add it to a rate");
  require(sweep.input >= 0 && sweep.input < access.inputs && sweep.output >= 0 &&
              sweep.output < access.outputs,
          "the model has ", access.inputs, " inputs and ", access.outputs,
          " outputs, which a sweep counts from 0");
  require(sweep.hz.lower >= 0 && sweep.hz.lower < sweep.hz.upper && sweep.hz.upper < infinity,
          "a sweep needs a finite range of frequencies that are not negative, the lesser first");
  require(sweep.amplitude > 0 && sweep.amplitude < infinity,
          "the amplitude of a sweep must be positive, not ", sweep.amplitude);
  require(sweep.points >= 20 && sweep.points <= most_points, "a sweep has from 20 to ", most_points,
          " points, not ", sweep.points);
  sweep.hz.lower = sweep.hz.lower > 0 ? sweep.hz.lower : sweep.hz.upper / 100;
  sweep.at = completed_point(model, sweep.at);
  return sweep;
}

/// Says where every solution at a frequency is unstable.
inline void warn_of_unrest(ForcedResponse& curve) {
  const std::vector<SteadyPoint>& points = curve.points;
  std::vector<Interval> steady;  // Each run of stable points, out to its neighbours.
  for (std::size_t k = 0; k < points.size(); ++k) {
    const bool joined = k > 0 && points[k - 1].stable;
    if (points[k].stable && !joined) {
      const double before = points[k > 0 ? k - 1 : 0].frequency_hz;
      steady.push_back({before, before});
    }
    if (points[k].stable || joined) {
      steady.back() = {std::min(steady.back().lower, points[k].frequency_hz),
                       std::max(steady.back().upper, points[k].frequency_hz)};
    }
  }
  Interval unrest{infinity, 0};
  for (const SteadyPoint& point : points) {
    if (std::ranges::none_of(
            steady, [&](const Interval& run) { return run.contains(point.frequency_hz); })) {
      unrest = {std::min(unrest.lower, point.frequency_hz),
                std::max(unrest.upper, point.frequency_hz)};
    }
  }
  if (unrest.upper > 0) {
    curve.warnings.push_back(
        {"no_stable_solution",
         concat("at frequencies from ", rounded(unrest.lower, 4), " to ", rounded(unrest.upper, 4),
                " Hz no solution on the curve is stable, so the real motion is another; simulate "
                "it in time")});
  }
}

}  // namespace detail::dynamics

GREYFIT_LAZY ForcedResponse forced_response(const FittedModel& model, const SineSweep& sweep) {
  namespace dynamics = detail::dynamics;
  const SineSweep whole = dynamics::completed_sweep(model, sweep);
  dynamics::VectorField field(model.access(), model.values(), whole.at.inputs);
  field.move_to(whole.at.state.array() + 0.1234);  // The time may multiply a state that is 0.
  detail::require(!field.changes_with_time(),
                  "the model's rates depend on the time, so its response to a sine does not "
                  "repeat; let an input be its only drive");
  ForcedResponse curve;
  if (model.access().smooth(model.values())) {
    const auto rest =
        dynamics::nearest_equilibrium(field, dynamics::run_down(field, whole.at.state));
    for (const bool symmetric : {true, false}) {
      try {
        if (rest && curve.points.empty()) {
          curve = dynamics::CurveTracer(model, whole, rest, symmetric).run();
        }
      } catch (const dynamics::FourierBalance<>::Unsuited&) {
        curve = {};
      }
    }
  }
  if (curve.points.empty()) {
    curve = dynamics::CurveTracer(model, whole, std::nullopt).run();
  }
  detail::require<EvaluationError>(
      !curve.points.empty(),
      "no motion was found that repeats with each cycle of the drive; the model may drift or be "
      "unstable, so simulate it in time");
  dynamics::warn_of_unrest(curve);
  return curve;
}

}  // namespace greyfit
