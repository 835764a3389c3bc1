/// @file
/// The bodies of oscillator/weak_form.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/starting_values.hpp"
#include "greyfit/oscillator/weak_form.hpp"

namespace greyfit {
namespace detail {

/// Drops a parameter by putting the last one in its place.
GREYFIT_LAZY inline void forget(Estimate& estimate, Index position) {
  const Index last = std::ssize(estimate.parameters) - 1;
  estimate.covariance.row(position) = estimate.covariance.row(last);
  estimate.covariance.col(position) = estimate.covariance.col(last);
  std::swap(estimate.parameters[position], estimate.parameters[last]);
  estimate.parameters.pop_back();
}

}  // namespace detail

GREYFIT_LAZY Estimate WeakForm::estimate(const Problem<OscillatorModel>& problem) const {
  const detail::OscillatorStart start(problem);
  std::vector<Objective> regressions = start.regressions();
  std::vector<double> merits(regressions.size());
  std::ranges::transform(regressions, merits.begin(),
                         [](Objective& one) { return detail::OscillatorStart::descend(one); });
  Objective weak =
      start.in_given_form(regressions[std::ranges::min_element(merits) - merits.begin()]);
  // The equations overlap, so their spread does not tell each run's noise.
  Estimate result = LeastSquares{.tolerance = 1e-6, .noise_per_experiment = false}.estimate(weak);
  result.method = "weak form";
  // Overlapping test functions always correlate the equations; the error bars allow for it.
  std::erase_if(result.warnings,
                [](const Warning& warning) { return warning.code == "correlated_residuals"; });
  if (!std::ranges::all_of(start.motions(), &detail::Motion::whole)) {
    result.warnings.push_back({"partial_record",
                               "the weak form used only the beginning of so long a record; "
                               "output error uses all of it"});
  }
  weak.start_from(result);
  Objective simulated = start.problem();
  start.hand_over(weak, simulated);
  if (problem.model().system().measured != Measured::displacement) {
    for (const char* name : {"output_offset", "input_offset"}) {
      for (const Index position : detail::find_all(result.parameters, name)) {
        detail::forget(result, position);
      }
    }
  }
  result = detail::complete_by_simulation(simulated, std::move(result));
  detail::add_finding(result, detail::oscillator_finding::rough_method,
                      "noise biases the weak form, and its error bars leave that out");
  return result;
}

}  // namespace greyfit
