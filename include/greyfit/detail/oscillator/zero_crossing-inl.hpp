/// @file
/// The bodies of oscillator/zero_crossing.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/oscillator/starting_values.hpp"
#include "greyfit/detail/signal/local_polynomial.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/signal/zero_crossings.hpp"

namespace greyfit {
namespace detail {

/// One run's displacement and its derivatives at any time, and J = m q'' + R(q) from them.
class SampledResponse {
 public:
  GREYFIT_LAZY SampledResponse(const OscillatorProblem& problem, const Experiment& run,
                               Index window)
      : problem_(problem), window_(window) {
    const std::vector<Index> rows = measured_rows(run, run.samples());
    require(std::ssize(rows) > 2 * window, "a window of ", window,
            " samples is too long for a record of ", rows.size());
    time_ = gather(run.axis, rows);
    displacement_ =
        gather(run.outputs.col(0), rows).array() - parameter_of(problem, "output_offset").value;
  }

  GREYFIT_LAZY [[nodiscard]] CrossingData<double> crossings(const ZeroCrossing& method) const {
    const CrossingChoice choice = method.crossings;
    const auto force = [&](double t) {
      const LocalPolynomial q = around(t);
      return mass() * q(t, 2) + restoring(q(t)).value;
    };
    const double force_zero =
        zero_of(force, choice == CrossingChoice::steady, method.steady_from[0], "J");
    const double turn =
        zero_of([&](double t) { return around(t)(t, 2); }, choice != CrossingChoice::transient,
                method.steady_from[1], "the acceleration");
    const LocalPolynomial q = around(turn);
    return {force_zero, around(force_zero)(force_zero, 1), turn,
            mass() * q(turn, 3) + restoring(q(turn)).by_displacement * q(turn, 1)};
  }

  GREYFIT_LAZY [[nodiscard]] RunCrossings signals(const ZeroCrossing& method) const {
    const Eigen::VectorXd time = time_.segment(window_ / 2, time_.size() - window_);
    RunCrossings run{crossings(method), time, time, time};
    for (Index k = 0; k < time.size(); ++k) {
      const LocalPolynomial q = around(time[k]);
      run.acceleration[k] = q(time[k], 2);
      run.force[k] = mass() * run.acceleration[k] + restoring(q(time[k])).value;
    }
    return run;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] double mass() const { return parameter_of(problem_, "mass").value; }

  GREYFIT_LAZY [[nodiscard]] LocalForce restoring(double q) const {
    LocalForce sum;
    for (const Term& term : problem_.model().system().terms) {
      const LocalForce force = TermAccess::force(term, q, 0, 0, 0);
      const double coefficient = parameter_of(problem_, term.coefficient().name).value;
      sum.value += coefficient * force.value;
      sum.by_displacement += coefficient * force.by_displacement;
    }
    return sum;
  }

  GREYFIT_LAZY [[nodiscard]] LocalPolynomial around(double time) const {
    const Index after = std::ranges::upper_bound(time_, time) - time_.begin();
    const Index first = std::clamp<Index>(after - window_ / 2, 0, time_.size() - window_);
    return {time_.segment(first, window_), displacement_.segment(first, window_), 9};
  }

  /// The first zero that has a whole window around it. A steady one is the first `from` a time, or
  /// else the last.
  GREYFIT_LAZY [[nodiscard]] double zero_of(const std::function<double(double)>& function,
                                            bool steady, double from, std::string_view what) const {
    const bool last = steady && std::isnan(from);
    const Index skipped =
        steady && !last ? std::ranges::lower_bound(time_, from) - time_.begin() : 0;
    const Index first = std::max(window_ / 2, skipped);
    const Index usable = time_.size() - window_ + window_ / 2 - first;
    require(usable > 1, "the record ends before ", from, " s");
    for (Index length = std::min<Index>(256, usable);; length = std::min(2 * length, usable)) {
      const Eigen::VectorXd grid = time_.segment(first + (last ? usable - length : 0), length);
      if (const std::vector<Crossing> found = zero_crossings(function, grid); !found.empty()) {
        return (last ? found.back() : found.front()).time;
      }
      require(length < usable, what, " never crosses zero in the record");
    }
  }

  const OscillatorProblem& problem_;
  Index window_;
  Eigen::VectorXd time_;
  Eigen::VectorXd displacement_;
};

/// Refuses a problem that is not the paper's.
GREYFIT_LAZY inline void check_paper_setting(const OscillatorProblem& problem, Index window) {
  require(window >= 10, "the window needs at least 10 samples, not ", window);
  const Oscillator& oscillator = problem.model().system();
  require(
      problem.experiment_count() == 2 && oscillator.forcing == Forcing::harmonic &&
          oscillator.measured == Measured::displacement,
      "the zero-crossing method needs the displacement in exactly two runs with harmonic forcing");
  std::string unknown;
  Index dampings = 0;
  for (const Term& term : oscillator.terms) {
    const Parameter& coefficient = parameter_of(problem, term.coefficient().name);
    if (TermAccess::kind(term) <= TermKind::quadratic_damping) {
      dampings += coefficient.fixed ? 0 : 1;
    } else if (!coefficient.fixed) {
      append_name(unknown, coefficient.name);
    }
    require(TermAccess::kind(term) <= TermKind::quadratic_damping ||
                TermAccess::force(term, 1, 1, 0, 1).by_velocity == 0,
            "the zero-crossing method has no place for '", coefficient.name, "'");
  }
  require(dampings == 2,
          "the zero-crossing method finds linear_damping and quadratic_damping; "
          "include both, and fix neither");
  for (const char* name : {"mass", "frequency"}) {
    if (!parameter_of(problem, name).fixed) {
      append_name(unknown, name);
    }
  }
  require(unknown.empty(),
          "the zero-crossing method needs the mass, the restoring force and the "
          "frequency; fix ",
          unknown);
  for (Index run = 0; run < 2; ++run) {
    check_run(oscillator, problem.experiments()[run], label_of(problem.experiments()[run], run));
    require(!parameter_of(problem, indexed_name("amplitude", run)).fixed,
            "the zero-crossing method finds the amplitudes; do not fix them");
  }
}

}  // namespace detail

GREYFIT_LAZY std::array<RunCrossings, 2> ZeroCrossing::find(
    const Problem<OscillatorModel>& problem) const {
  detail::check_paper_setting(problem, window);
  return {detail::SampledResponse(problem, problem.experiments()[0], window).signals(*this),
          detail::SampledResponse(problem, problem.experiments()[1], window).signals(*this)};
}

GREYFIT_LAZY Estimate ZeroCrossing::estimate(const Problem<OscillatorModel>& problem) const {
  detail::check_paper_setting(problem, window);
  Objective known = problem;
  const double frequency = known.parameter("frequency").value;
  std::array<CrossingData<double>, 2> data;
  for (Index run = 0; run < 2; ++run) {
    Parameter& phase = known.parameter(detail::indexed_name("phase", run));
    phase.fixed = true;
    data[run] =
        detail::SampledResponse(problem, problem.experiments()[run], window).crossings(*this);
    data[run].force_zero_time += phase.value / frequency;
    data[run].acceleration_zero_time += phase.value / frequency;
  }
  known.parameter("output_offset").fixed = true;
  const ClosedForm<double> solution = solve_closed_form(data[0], data[1], frequency);
  Estimate result{
      .method = "zero crossings",
      .status = Status::converged,
      .parameters = {{.name = "linear_damping", .value = solution.linear_damping},
                     {.name = "quadratic_damping", .value = solution.quadratic_damping},
                     {.name = "amplitude[1]", .value = solution.amplitudes[0]},
                     {.name = "amplitude[2]", .value = solution.amplitudes[1]}},
      .covariance = Eigen::MatrixXd::Constant(4, 4, missing),
      .warnings = {{"no_error_bars",
                    detail::concat("the closed form gives no error bars and magnifies noise "
                                   "enormously (delta ",
                                   detail::rounded(solution.delta, 3), ", condition number ",
                                   detail::rounded(solution.condition_number, 5), ")")}},
      .observations = 4};
  result = detail::complete_by_simulation(known, std::move(result));
  constexpr double clean = 1e-6;  // Of the signal's RMS. A third derivative magnifies more to 10%.
  const double signal = std::sqrt(detail::signal_squares(known).sum() / known.observations().sum());
  namespace found = detail::oscillator_finding;
  detail::add_finding(result,
                      result.rmse < clean * signal ? found::rough_method : found::unsound_method,
                      "the closed form has no error bars, and magnifies any noise enormously");
  return result;
}

}  // namespace greyfit
