/// @file
/// What the simulations of one experiment share: the instants to pass, the inputs and the budget.
#pragma once

#include <algorithm>
#include <string>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/ode/integration.hpp"

namespace greyfit::detail {

/// A part of a Course, from one of its instants to another.
struct Passage {
  Index first = 0;
  Index last = 0;
};

/// Runge-Kutta steps to a sample: a whole number.
using Steps = double;

class Course {
 public:
  /// @throws InvalidArgument if the options or the time are malformed, or fixed steps would exceed
  /// the budget.
  GREYFIT_LAZY Course(const Experiment& of, const Integration& options);

  const Experiment& experiment;
  Integration integration;
  double interval;    ///< s; the typical one,
  double widest = 0;  ///< and the longest.

  /// The instants from the initial state on: lead() of them, and then the samples.
  [[nodiscard]] const Eigen::VectorXd& time() const { return rows().axis; }
  [[nodiscard]] Index lead() const { return time().size() - experiment.samples(); }
  [[nodiscard]] Passage whole() const { return {0, time().size() - 1}; }
  [[nodiscard]] const Eigen::MatrixXd& input_samples() const { return rows().inputs; }
  [[nodiscard]] const Interpolant& inputs() const { return inputs_; }
  [[nodiscard]] Index input_count() const {
    return input_samples().size() == 0 ? 0 : input_samples().cols();
  }

  /// The steps that one simulation may take.
  [[nodiscard]] Index budget() const;

  /// Whether the options leave the steps to a fit, and fixed ones would be within the budget.
  [[nodiscard]] bool steps_are_open() const;

  /// Those that are asked for, or else those of the options; 0 stands for adaptive ones.
  [[nodiscard]] Steps steps_or_own(Steps asked) const {
    return asked > 0 ? asked : static_cast<Steps>(integration.steps_per_sample);
  }

  /// The fixed steps across an interval, where `density` is the steps in a second.
  [[nodiscard]] static double fixed_steps(double width, double density) {
    return std::max(width * density + 0.5, 1.0);
  }

  /// Whether every interval gets as many of them as the typical one.
  [[nodiscard]] bool is_even_for(Steps steps) const {
    return widest * steps < (steps + 0.49) * interval &&
           (steps == 1 || narrowest_ * steps > (steps - 0.49) * interval);
  }

  /// @throws EvaluationError if a step from so long after the start has shrunk to nothing.
  void require_progress(double elapsed, double length) const {
    if (!(length > 4 * epsilon * elapsed && length > 1e-30 * interval)) [[unlikely]] {
      fail<EvaluationError>("the simulation cannot get past t = ", time()[0] + elapsed,
                            " s: the solution blows up there, or is not finite");
    }
  }

  /// @throws EvaluationError always: fixed steps have lost the solution by this time.
  [[noreturn]] static void blow_up(double time);

  /// @throws EvaluationError always: the adaptive steps ran out so long after the start.
  [[noreturn]] void run_out_of_steps(double elapsed) const;

 private:
  GREYFIT_LAZY static Integration checked(const Experiment& experiment, const Integration& options);

  [[nodiscard]] const Experiment& rows() const {
    return lead_in_.samples() > 0 ? lead_in_ : experiment;
  }

  /// The experiment's time and inputs, with instants added at its own pace from the initial time
  /// on. Empty if that is its first sample.
  GREYFIT_LAZY [[nodiscard]] Experiment lead_in() const;

  [[nodiscard]] std::string describe_gap(Index row) const;

  void require_fixed_steps_in_budget() const;

  Experiment lead_in_;
  Interpolant inputs_;
  double narrowest_ = infinity;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/course-inl.hpp"
#endif
