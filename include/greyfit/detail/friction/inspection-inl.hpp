/// @file
/// The bodies of friction/inspection.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/delay_fit.hpp"
#include "greyfit/detail/friction/force_spikes.hpp"
#include "greyfit/detail/friction/load_search.hpp"
#include "greyfit/detail/friction/log_repairs.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/friction/inspection.hpp"

namespace greyfit {
namespace detail::driving {

/// Finds the delay and the offsets.
class Inspector {
 public:
  explicit Inspector(const SlidingRows& rows)
      : rows_(rows),
        parameters_(rows.parameters),
        equations_(rows.equations),
        regression_(rows.regression()) {}

  GREYFIT_LAZY void inspect(LogInspection& found) const {
    const Parameter& delay = parameters_.back();
    found.delay = delay.value;
    if (!regression_.redundant()) {
      found.delay_sd = delay.fixed ? 0 : infinity;
      return;
    }
    if (is_open(delay)) {
      find_delay(found);
    }
    const Eigen::MatrixXd aligned = rows_.forces(found.delay);
    const SlidingRegression::Solution fit = regression_.solve(aligned);
    const auto rows = static_cast<double>((rows_.weights.array() > 0).count());
    found.noise =
        rms_where(aligned - fit.fitted, rows_.weights) * std::sqrt(rows / regression_.freedom());
    const Eigen::MatrixXd covariance =
        regression_.variance_of(fit.residuals) * regression_.covariance();
    for (Index k = 0; k < equations_.rigid; ++k) {
      const Parameter& parameter = parameters_[k];
      const double sd = covariance(k, k) > 0 ? std::sqrt(covariance(k, k)) : infinity;
      found.rigid.push_back({parameter.name, parameter.unit,
                             parameter.fixed ? parameter.value : fit.coefficients[k],
                             parameter.fixed ? 0 : sd, parameter.fixed});
    }
    find_offsets(found, fit.coefficients, covariance);
  }

 private:
  /// The delay from all rows, with a sharp law or Dahl's. His distance and a delay both make a
  /// reversal late, so a longer distance is taken only if it fits clearly better.
  GREYFIT_LAZY [[nodiscard]] DelayFit delay_of_reversals(double start) const {
    constexpr int distances = 7;
    constexpr double ratio = 3;        // Between them.
    constexpr double shortest = 1e-5;  // Of the motion's spread.
    constexpr double dip = 0.1;        // Of the rms speed: a typical Stribeck velocity.
    constexpr double clearly = 25;     // In chi-squared; other delays see other noise, too.
    const DriveMotion& motion = rows_.logs.front().motion();
    const auto fit_with = [&](FrictionLaw law, double distance) {
      const DriveEquations equations(rows_.model.mechanism(), law);
      std::vector<double> values(equations.size());
      values[equations.first_shape() + velocity_shape] = dip * rms_of(motion.velocity);
      values[equations.first_shape() + distance_shape] = distance;
      std::vector<Eigen::MatrixXd> friction(equations.drives);
      for (const FilteredLog& log : rows_.logs) {
        const auto own = log.friction(equations, values, false);
        for (Index drive = 0; drive < equations.drives; ++drive) {
          append_rows(friction[drive], (*own)[drive]);
        }
      }
      for (Index drive = 0; drive < equations.drives;
           ++drive) {  // Or a delay stands in for a spring.
        append_columns(friction[drive],
                       (rows_.is_narrow(drive) ? 1.0 : 0.0) * rows_.position.col(drive));
      }
      return DelayFit(rows_, {rows_.rigid, friction, rows_.all_weights, rows_.constants}, start);
    };
    DelayFit best = fit_with(FrictionLaw::stribeck, 0);
    for (int k = 0; k < distances; ++k) {
      DelayFit next =
          fit_with(FrictionLaw::dahl, shortest * spread_of(motion.position) * std::pow(ratio, k));
      if (best.squares - next.squares > clearly * next.variance) {
        best = std::move(next);
        best.sd = std::max(best.sd, motion.interval / 2);  // The law's state is no finer in time.
      }
    }
    return best;
  }

  /// A smooth or slow motion hides a delay while it slides, and only its reversals show it. They
  /// are believed if the sliding agrees, and the law fits them or the gain is large. They also
  /// refute a delay that only lets the sliding rows get by with less of a noisy acceleration.
  GREYFIT_LAZY void find_delay(LogInspection& found) const {
    constexpr double harmless = 0.02;      // Of a period: 7 degrees at the cutoff.
    constexpr double usual_sample = 1e-3;  // s. A logger's timing within a sample is not known.
    constexpr double vaguest = 0.1;        // Of a period; noise alone mimics an sd of about 0.3.
    constexpr double large_gain = 1.25;    // In the sum of squares.
    constexpr double refuted = 2;          // Likewise.

    const Parameter& delay = parameters_.back();
    const double least = std::max(harmless * rows_.period,
                                  std::min(rows_.logs.front().motion().interval, usual_sample));
    DelayFit fit(rows_, regression_, delay.value);
    if (!(fit.sd < least / 2)) {
      DelayFit sharper = delay_of_reversals(delay.value);
      if (fit.sds_from(rows_.forces(sharper.delay)) < beyond_chance && sharper.sd < fit.sd &&
          (sharper.white || sharper.held_squares > large_gain * sharper.squares)) {
        sharper.sd = sharper.white ? sharper.sd : std::max(sharper.sd, std::min(least, fit.sd));
        fit = std::move(sharper);
      }
    }
    // Where the residuals are not white, a missing term can pose as a small delay.
    const auto shown = [&] {
      return fit.sds_from(rows_.forces(delay.value)) > beyond_chance &&
             std::abs(fit.delay - delay.value) > (fit.white ? least / 2 : least) &&
             fit.sd < vaguest * rows_.period;
    };
    if (shown() && (rms_of(rows_.noise) > tolerable_noise * rms_of(rows_.acceleration) ||
                    rows_.is_narrow(0))) {
      if (DelayFit other = delay_of_reversals(fit.delay);
          other.held_squares > refuted * other.squares &&
          std::abs(other.delay - delay.value) < std::abs(other.delay - fit.delay)) {
        fit = std::move(other);
      }
    }
    if (shown() || !delay.fixed) {
      found.delay = fit.delay;
      found.delay_sd = fit.sd;
    }
  }

  /// The offsets' common part competes with a weight, and so gets a test of its own.
  GREYFIT_LAZY void find_offsets(LogInspection& found, const Eigen::VectorXd& coefficients,
                                 const Eigen::MatrixXd& covariance) const {
    const Index count = equations_.offsets;
    Eigen::VectorXd held(count);
    Eigen::VectorXd open(count);
    for (Index drive = 0; drive < count; ++drive) {
      const Parameter& offset = parameters_[equations_.first_offset() + drive];
      held[drive] = offset.value;
      open[drive] = offset.fixed && offset.provisional && rows_.spreads[drive] > 0 ? 1 : 0;
    }
    Eigen::VectorXd changes(count);
    Eigen::MatrixXd spread(count, count);
    bool matters = false;
    for (Index i = 0; i < count; ++i) {
      changes[i] = open[i] * coefficients[regression_.constant_of(i)];
      matters = matters || std::abs(changes[i]) > negligible_force * rows_.spreads[i];
      for (Index j = 0; j < count; ++j) {
        spread(i, j) =
            open[i] * open[j] * covariance(regression_.constant_of(i), regression_.constant_of(j));
      }
    }
    if (matters && (std::abs(changes.sum()) > beyond_chance * std::sqrt(spread.sum()) ||
                    changes.dot(spread.ldlt().solve(changes)) > chi_squared_limit(open.sum()))) {
      found.offsets = held + changes;
      found.offset_covariance = spread;
    }
  }

  const SlidingRows& rows_;
  const std::vector<Parameter>& parameters_;
  const DriveEquations& equations_;
  const SlidingRegression& regression_;
};

/// Takes a compliant load's free ringing off the forces.
GREYFIT_LAZY inline void subtract_ringing(std::vector<Experiment>& logs, const LoadTrial& trial) {
  for (Index k = 0; 2 * k < trial.ringing.size(); ++k) {
    Experiment& log = logs[k];
    for (Index i = 0; i < log.samples(); ++i) {
      log.outputs(i, trial.load.drive) -=
          free_ringing(trial.load, log.axis[i] - log.axis[0] - trial.delay)
              .dot(trial.ringing.segment(2 * k, 2));
    }
  }
}

/// How the mechanism's parameters would move with each of the other trials, and with the errors of
/// a ringing that the fit will take as known. An offset is left out, since each load counts it from
/// another position.
GREYFIT_LAZY inline void note_shifts(LogRepairs& repairs, const std::vector<LoadTrial>& trials,
                                     const Mechanism& mechanism) {
  const LoadTrial& best = trials.front();
  for (Eigen::VectorXd& earlier : repairs.shifts) {  // They were judged against residuals of 1.
    earlier *= std::min(1.0, std::sqrt(best.variance));
  }
  for (std::size_t k = best.ringing.size() > 0 ? 0 : 1; k < trials.size(); ++k) {
    const Eigen::VectorXd all = k == 0 ? Eigen::VectorXd(std::sqrt(best.variance) * best.rigid_sd)
                                       : Eigen::VectorXd(trials[k].rigid - best.rigid);
    Eigen::VectorXd& shift =
        repairs.shifts.emplace_back(all.head(std::ssize(mechanism.parameters)));
    for (const std::string& name : mechanism.offsets) {
      shift[require_one(mechanism.parameters, name)] = 0;
    }
  }
}

/// Mends the problem one fault at a time, and looks at it afresh after each.
GREYFIT_LAZY [[nodiscard]] inline LogInspection inspect_and_mend(
    const Problem<DriveModel>& problem) {
  LogRepairs repairs;
  const auto current = [&]() -> const Problem<DriveModel>& {
    return repairs.problem ? *repairs.problem : problem;
  };
  std::optional<SlidingRows> rows(std::in_place, problem);
  const auto rebuild = [&](std::vector<Experiment> logs) {
    rows.reset();
    repairs.rebuild(problem, std::move(logs));
    rows.emplace(current());
  };
  if (LevelledLogs levelled = without_spikes(problem, *rows); levelled.spikes > 0) {
    repairs.findings.add(finding::spikes,
                         concat(levelled.spikes,
                                " forces are spikes that the motion does not "
                                "show; the median of their neighbours took their place"));
    rebuild(std::move(levelled.logs));
  }
  // One missing load can leave a pattern that hides the proof of another. So a load that is not
  // sure is kept on trial, until a sure one follows it.
  LogInspection found;
  repairs.narrow = rows->is_narrow(0);
  LogRepairs proven;
  for (bool sure = true;;) {
    LogInspection now;
    Inspector(*rows).inspect(now);
    if (sure) {
      found = now;
      proven = repairs;
    }
    const std::vector<LoadTrial> trials =
        find_loads(*rows, std::ssize(problem.model().mechanism().parameters), now.delay);
    if (trials.empty() || !(sure || trials.front().sure)) {
      break;
    }
    sure = trials.front().sure;
    repairs.loads.push_back(trials.front().load);
    note_shifts(repairs, trials, problem.model().mechanism());
    std::vector<Experiment> logs = current().experiments();
    subtract_ringing(logs, trials.front());
    rebuild(std::move(logs));
  }
  rows.reset();
  repairs = std::move(proven);
  found.rigid.resize(std::min(found.rigid.size(), problem.model().mechanism().parameters.size()));
  if (repairs.problem) {  // What was mended may have hidden a fault.
    found.wiring = check_wiring(current().model(), current().experiments());
  }
  found.repairs = std::make_shared<const LogRepairs>(std::move(repairs));
  return found;
}

}  // namespace detail::driving

GREYFIT_LAZY LogInspection inspect_logs(const Problem<DriveModel>& problem) {
  detail::check_parameters(problem.parameters());
  const Parameter& delay = problem.parameters().back();
  detail::require(delay.prior.kind() == Prior::Kind::uniform || !detail::driving::is_open(delay),
                  "the delay is found before the fit, and cannot have a prior; bound it or fix it");
  const LogInspection found{.wiring = check_wiring(problem.model(), problem.experiments()),
                            .delay = delay.value};
  return found.wiring.empty() ? detail::driving::inspect_and_mend(problem) : found;
}

}  // namespace greyfit
