/// @file
/// Ends the fit of a chaotic record, to which no step that needs one unbroken simulation applies.
#pragma once

#include <cmath>
#include <string>
#include <utility>

#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

/// The nonlinear term that the data show least, if they do not show it; or else an empty name.
GREYFIT_LAZY [[nodiscard]] inline std::string idle_term(const OscillatorProblem& problem,
                                                        const Estimate& fit) {
  std::string idlest;
  double least = TermChoice::price;
  for (const Term& term : problem.model().system().terms) {
    const ParameterEstimate& found = fit[term.coefficient().name];
    const double gain = std::pow(found.value / found.sd, 2);
    if (!term.is_linear() && may_vanish(parameter_of(problem, found.name)) && gain < least) {
      idlest = found.name;
      least = gain;
    }
  }
  return idlest;
}

/// Terms may be left out, but none is added.
GREYFIT_LAZY [[nodiscard]] inline OscillatorEstimate finish_chaotic(FitTask& task, Estimate fit,
                                                                    bool choose_terms) {
  OscillatorProblem problem = task.given;
  for (Parameter& parameter : problem.mutable_parameters()) {
    parameter.value = fit[parameter.name].value;
    parameter.fixed = fit[parameter.name].fixed;
  }
  for (std::string name; choose_terms && !(name = idle_term(problem, fit)).empty();) {
    problem.start_from(fit);
    problem.fix(name, 0);
    Estimate fewer = task.counted(task.options.estimate(problem));
    if (fewer.verdict == Verdict::unreliable) {
      break;
    }
    fit = std::move(fewer);
  }
  fit.method = "output error";
  fit.iterations = task.iterations;
  return describe(task.given, fit);
}

}  // namespace greyfit::detail
