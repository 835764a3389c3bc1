#include "estimation.hpp"

#include "greyfit/equations/completion.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/system_fit.hpp"

namespace fit {
namespace {

using greyfit::Estimate;
using greyfit::Index;
using greyfit::TextModel;

// A state that starts from a formula is shown with the formula's value.
void fill_in_states(const TextProblem& problem, Estimate& fit) {
  const TextModel& model = problem.model();
  for (Index run = 0; run < problem.experiment_count(); ++run) {
    const Eigen::VectorXd start = model.initial_state(model_values(model, fit, run));
    for (Index k = 0; k < model.states(); ++k) {
      const std::string name = support::concat(states_of(model)[k].name, "[", run + 1, "]");
      fit.parameters[fit.index_of(name)].value = start[k];
    }
  }
}

}  // namespace

greyfit::LeastSquares descent_options(const support::Program& program, const Options& options) {
  return {.loss = options.loss,
          .starts = options.starts,
          .seed = program.seed(),
          .executor = program.executor(),
          .progress = program.progress(),
          .search = !options.raw};
}

Result estimate(const support::Program& program, const Options& options, TextProblem& problem) {
  const greyfit::SystemFit repairing{.fit = descent_options(program, options),
                                     .disturbances = problem.model().disturbances()};
  const greyfit::PredictionError filter{.disturbances = repairing.disturbances,
                                        .starts = options.starts,
                                        .seed = program.seed(),
                                        .executor = program.executor(),
                                        .progress = program.progress()};
  const bool disturbed = !filter.disturbances.empty();
  Result result;
  if (options.complete) {
    result.fit = complete(problem, repairing);
    problem.start_from(result.fit);
  }
  if (options.posterior) {
    greyfit::Metropolis sampler{
        .seed = program.seed(), .executor = program.executor(), .progress = program.progress()};
    if (disturbed) {
      result.fit = filter.estimate(problem);
      result.posterior = sampler.estimate(filter.density(problem, result.fit));
      result.posterior->rmse = result.fit.rmse;
      result.posterior->doubt(result.fit.verdict, result.fit.reason, result.fit.advice);
      return result;
    }
    sampler.fit = repairing.fit;
    result.posterior = sampler.estimate(problem);
    fill_in_states(problem, *result.posterior);
    result.fit = static_cast<const Estimate&>(*result.posterior);
    return result;
  }
  if (options.raw) {
    result.fit = disturbed ? Estimate(filter.estimate(problem)) : repairing.fit.estimate(problem);
  } else if (!options.complete) {
    result.fit = repairing.estimate(problem);
  }
  fill_in_states(problem, result.fit);
  return result;
}

}  // namespace fit
