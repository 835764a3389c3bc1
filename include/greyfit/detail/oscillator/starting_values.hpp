/// @file
/// Starting values for an oscillator from its records alone, by weak-form regression.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/oscillator/finding_kinds.hpp"
#include "greyfit/detail/oscillator/weak_equations.hpp"
#include "greyfit/detail/solver/search.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

using OscillatorProblem = Problem<OscillatorModel>;

/// Sets where a parameter starts, unless it is fixed or the problem has none of that name.
GREYFIT_LAZY inline void start_at(Objective& objective, const std::string& name, double value) {
  objective.start_from(Estimate{.parameters = {{.name = name, .value = value}}});
}

GREYFIT_LAZY [[nodiscard]] inline const Parameter& parameter_of(const Objective& objective,
                                                                std::string_view name) {
  return objective.parameters()[require_one(objective.parameters(), name)];
}

GREYFIT_LAZY [[nodiscard]] inline bool has_parameter(const Objective& problem,
                                                     std::string_view name) {
  return !find_all(problem.parameters(), name).empty();
}

/// Whether nothing that is known of a parameter speaks against leaving it out.
[[nodiscard]] inline bool may_vanish(const Parameter& parameter) {
  return !parameter.fixed && parameter.prior.kind() == Prior::Kind::uniform &&
         Interval{parameter.lower, parameter.upper}.contains(0);
}

/// For methods that cannot take friction that sticks: a thousandth of the RMS velocity.
[[nodiscard]] inline double default_smoothing(double rms_velocity) { return 1e-3 * rms_velocity; }

/// Whether the problem's friction is of the kind that sticks.
GREYFIT_LAZY [[nodiscard]] inline bool sticks(const Objective& problem) {
  return has_parameter(problem, "friction_smoothing") &&
         parameter_of(problem, "friction_smoothing").value == 0;
}

/// Friction that sticks makes the acceleration jump. One sample on the wrong side of a jump would
/// stall a squared loss, so Cauchy's takes its place.
GREYFIT_LAZY [[nodiscard]] inline Loss loss_for(const Objective& problem, Measured measured,
                                                Loss loss) {
  if (measured == Measured::acceleration && sticks(problem) && loss.kind == Loss::Kind::squared) {
    loss.kind = Loss::Kind::cauchy;
  }
  return loss;
}

inline void tell_of_loss(Estimate& estimate, const Loss& used, const Loss& given) {
  if (used.kind != given.kind) {
    estimate.warnings.push_back(
        {"robust_loss",
         "dry friction makes the acceleration jump, so Cauchy's loss was used; a positive "
         "friction_smoothing or another loss overrides that"});
  }
}

/// Where to hold the input's offset: at 0, or at the mean of an input that never comes near it.
GREYFIT_LAZY [[nodiscard]] inline double plain_input_offset(const OscillatorProblem& problem) {
  const Eigen::MatrixXd& input = problem.experiments().front().inputs;
  const double width = input.maxCoeff() - input.minCoeff();
  const bool near_zero = Interval{input.minCoeff() - width, input.maxCoeff() + width}.contains(0);
  const Parameter& offset = parameter_of(problem, "input_offset");
  return std::clamp(near_zero ? 0 : input.mean(), offset.lower, offset.upper);
}

/// Starts amplitudes and phases from the values of the same forcing in quadrature.
GREYFIT_LAZY inline void start_in_polar_form(Objective& polar, const Objective& quadrature,
                                             const std::vector<Experiment>& runs) {
  for (const Parameter& parameter : quadrature.parameters()) {
    start_at(polar, parameter.name, parameter.value);
  }
  const double frequency = parameter_of(quadrature, "frequency").value;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    const double cosine = parameter_of(quadrature, indexed_name("cosine", run)).value;
    const double sine = parameter_of(quadrature, indexed_name("sine", run)).value;
    const double phase = -std::atan2(sine, cosine) - frequency * runs[run].axis[0];
    start_at(polar, indexed_name("amplitude", run), std::hypot(cosine, sine));
    start_at(polar, indexed_name("phase", run), std::remainder(phase, 2 * std::numbers::pi));
  }
}

/// Whether shifting q by a constant gives an equation with the same free terms, so that a
/// constant force cannot be told from an offset of the displacement.
GREYFIT_LAZY [[nodiscard]] inline bool offsets_are_confounded(const OscillatorProblem& problem) {
  const Oscillator& oscillator = problem.model().system();
  std::array<bool, 4> free{true, false, false, false};  // By power of q.
  int highest = 0;
  for (const Term& term : oscillator.terms) {
    const Parameter& coefficient = parameter_of(problem, term.coefficient().name);
    const TermKind kind = TermAccess::kind(term);
    const int power = static_cast<int>(kind) - static_cast<int>(TermKind::linear_stiffness) + 1;
    if (coefficient.fixed && coefficient.value == 0) {
      continue;
    }
    if (kind == TermKind::custom || kind == TermKind::van_der_pol_damping) {
      return false;
    }
    if (power > 0) {
      free[power] = !coefficient.fixed;
      highest = std::max(highest, power);
    }
  }
  const bool shift_is_free = oscillator.measured != Measured::displacement ||
                             !parameter_of(problem, "output_offset").fixed;
  return shift_is_free && !parameter_of(problem, "initial_displacement[1]").fixed &&
         std::all_of(free.begin(), free.begin() + highest, std::identity{});
}

/// An oscillator's problem with its records checked and reconstructed.
class OscillatorStart {
 public:
  GREYFIT_LAZY explicit OscillatorStart(const OscillatorProblem& problem)
      : problem_(problem), oscillator_(problem.model().system()) {
    check_parameters(problem.parameters());
    require(parameter_of(problem, "mass").value > 0, "the mass must be positive");
    double squares = 0;
    for (const Experiment& run : problem.experiments()) {
      check_run(oscillator_, run, label_of(run, std::ssize(*motions_)));
      const Eigen::VectorXd& velocity =
          motions_->emplace_back(reconstruct(oscillator_, run)).velocity;
      squares += velocity.squaredNorm() /
                 static_cast<double>(velocity.size() * problem.experiment_count());
    }
    if (sticks(problem)) {
      problem_.fix("friction_smoothing", default_smoothing(std::sqrt(squares)));
    }
    if (oscillator_.forcing == Forcing::input) {
      require(
          std::ranges::any_of(
              problem.experiments(),
              [&](const Experiment& run) {
                return (run.inputs.array() != problem.experiments().front().inputs(0, 0)).any();
              }),
          "the input is constant, so its gain cannot be found; treat the record as a free decay");
      if (!parameter_of(problem, "input_offset").fixed && offsets_are_confounded(problem)) {
        problem_.fix("input_offset", 0);
      }
    }
  }

  /// The problem given, with `friction_smoothing` and `input_offset` settled.
  [[nodiscard]] const OscillatorProblem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Motion>& motions() const { return *motions_; }

  /// Weak problems, best first: one for each likely forcing frequency, each at its minimum
  /// for that frequency and the starting offsets, without which the coefficients are linear.
  /// A harmonic forcing is in quadrature, in which it is linear.
  GREYFIT_LAZY [[nodiscard]] std::vector<Objective> regressions() const {
    std::multimap<double, Objective> fits;
    for (const double frequency : likely_frequencies()) {
      Objective weak = weak_problem(oscillator_.forcing == Forcing::harmonic ? Forcing::quadrature
                                                                             : oscillator_.forcing);
      start_at(weak, "frequency", frequency);
      const double merit = descend(weak, {"frequency", "output_offset", "input_offset"});
      fits.emplace(merit, std::move(weak));
    }

    std::vector<Objective> sorted;
    sorted.reserve(fits.size());
    for (auto& [merit, weak] : fits) {
      sorted.push_back(std::move(weak));
    }
    return sorted;
  }

  /// One of regressions(), at its minimum, with the forcing in the form that the problem has.
  GREYFIT_LAZY [[nodiscard]] Objective in_given_form(Objective weak) const {
    descend(weak);
    if (oscillator_.forcing != Forcing::harmonic) {
      return weak;
    }
    Objective polar = weak_problem(Forcing::harmonic);
    start_in_polar_form(polar, weak, problem_.experiments());
    descend(polar);
    return polar;
  }

  /// Starts a simulated problem from a weak one, and its initial states from the motion.
  GREYFIT_LAZY void hand_over(const Objective& weak, Objective& simulated) const {
    for (const Parameter& parameter : weak.parameters()) {
      start_at(simulated, parameter.name, parameter.value);
    }
    const double shift = parameter_of(weak, "output_offset").value;
    if (oscillator_.measured != Measured::displacement) {
      start_at(simulated, "output_offset", motions_->front().measured.mean());
    }
    for (Index run = 0; run < std::ssize(*motions_); ++run) {
      const Motion& motion = (*motions_)[run];
      start_at(simulated, indexed_name("initial_displacement", run),
               motion.displacement[0] - shift);
      start_at(simulated, indexed_name("initial_velocity", run), motion.velocity[0]);
    }
  }

  /// Moves a weak problem's values to its minimum with some held, and returns the merit.
  GREYFIT_LAZY static double descend(Objective& weak,
                                     std::initializer_list<std::string_view> held = {}) {
    Objective rest = weak;
    for (Parameter& parameter : rest.mutable_parameters()) {
      parameter.fixed |= std::ranges::count(held, parameter.name) > 0;
    }
    const FitSettings settings{.tolerance = 1, .precision = 0.3, .max_iterations = 20};
    const Fit fit = Fitter(rest, settings).descend(weak.values());
    weak.set_values(fit.values);
    return fit.merit;
  }

  /// First the one given, if any, and then the strongest at the end of a record. A lightly
  /// damped transient can outshine the forcing, so more than the top peak is tried.
  GREYFIT_LAZY [[nodiscard]] std::vector<double> likely_frequencies() const {
    if (oscillator_.forcing == Forcing::none || oscillator_.forcing == Forcing::input) {
      return {0};
    }
    const Parameter& given = parameter_of(problem_, "frequency");
    std::vector<double> likely;
    if (given.fixed || given.value > 0) {
      likely.push_back(given.value);
    }
    for (const Motion& motion : *motions_) {
      const Index points = motion.measured.size();
      const double resolution = 1 / (static_cast<double>(points) * motion.interval);
      for (const Index length : {points / 2, points}) {
        for (const double peak : Tones(motion.measured.tail(length), motion.interval).peaks(2)) {
          const auto close = [&](double known) { return std::abs(known - peak) < 2 * resolution; };
          if (!given.fixed && likely.size() < 5 && std::ranges::none_of(likely, close)) {
            likely.push_back(peak);
          }
        }
      }
    }
    return likely.empty() ? std::vector{motions_->front().typical_frequency} : likely;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Objective weak_problem(Forcing forcing) const {
    WeakEquations equations{oscillator_, motions_};
    equations.oscillator.forcing = forcing;
    Objective weak = Problem{equations, equations.left_sides()};
    weak.copy_parameters(problem_);
    start_at(weak, "output_offset", motions_->front().displacement.mean());
    start_at(weak, "input_offset", motions_->front().input.mean());
    if (oscillator_.measured != Measured::displacement) {
      // Integration has lost every constant, so only a simulation can find the offsets.
      weak.parameter("output_offset") = {.name = "output_offset", .fixed = true};
      if (oscillator_.forcing == Forcing::input) {
        weak.parameter("input_offset").fixed = true;
      }
    }
    return weak;
  }

  OscillatorProblem problem_;
  Oscillator oscillator_;
  std::shared_ptr<std::vector<Motion>> motions_ = std::make_shared<std::vector<Motion>>();
};

/// Completes the result of a method that does not simulate. `problem` starts at its values;
/// the initial states, and the offset unless the method gave it, are fitted by simulation,
/// which also gives the RMSE. They get no error bars, since those would leave out the
/// uncertainty of everything else. The verdict is given afresh.
GREYFIT_LAZY [[nodiscard]] inline Estimate complete_by_simulation(const Objective& problem,
                                                                  Estimate partial) {
  const std::vector<Parameter>& parameters = problem.parameters();
  Objective rest = problem;
  const auto count = std::ssize(parameters);
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(count, count);
  covariance.diagonal().setConstant(missing);
  std::vector<Index> positions;
  for (const ParameterEstimate& known : partial.parameters) {
    rest.fix(known.name, known.value);
    positions.push_back(require_one(parameters, known.name));
  }
  for (Index i = 0; i < std::ssize(positions); ++i) {
    for (Index j = 0; j < std::ssize(positions); ++j) {
      covariance(positions[i], positions[j]) = partial.covariance(i, j);
    }
  }
  Eigen::VectorXd values = rest.values();
  partial.rmse = missing;
  partial.log_likelihood = missing;
  partial.noise_sd = {};
  bool poor = true;
  if (const std::optional<Fit> fit =
          try_descent(rest, {.tolerance = 1e-4, .max_iterations = 20}, values)) {
    values = fit->values;
    partial.rmse = root_mean_square(rest, fit->model.residuals);
    poor = fits_badly(rest, *fit, tolerable_misfit * tolerable_misfit);
  }
  for (Index i = 0; i < count; ++i) {
    covariance(i, i) = parameters[i].fixed ? 0 : covariance(i, i);
  }
  set_parameters(partial, parameters, values, covariance);
  judge_status_and_parameters(partial);
  if (poor) {
    add_finding(partial, oscillator_finding::poor_fit,
                "a simulation with these values does not reproduce the record");
  }
  return partial;
}

}  // namespace greyfit::detail
