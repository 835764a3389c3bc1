#include "estimation.hpp"

#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/estimate/prediction_error.hpp"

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

Result estimate(const support::Program& program, const Options& options,
                const TextProblem& problem) {
  greyfit::Metropolis sampler{.fit = {.loss = options.loss,
                                      .starts = options.starts,
                                      .seed = program.seed(),
                                      .executor = program.executor(),
                                      .progress = program.progress()},
                              .seed = program.seed(),
                              .executor = program.executor(),
                              .progress = program.progress()};
  const greyfit::PredictionError filter{.disturbances = problem.model().disturbances(),
                                        .starts = options.starts,
                                        .seed = program.seed(),
                                        .executor = program.executor(),
                                        .progress = program.progress()};
  Result result;
  if (!filter.disturbances.empty()) {
    result.fit = filter.estimate(problem);
    if (options.posterior) {
      sampler.fit = {};
      result.posterior = sampler.estimate(filter.density(problem, result.fit));
      result.posterior->rmse = result.fit.rmse;
      result.posterior->doubt(result.fit.verdict, result.fit.reason, result.fit.advice);
    }
  } else if (options.posterior) {
    result.posterior = sampler.estimate(problem);
    fill_in_states(problem, *result.posterior);
    result.fit = static_cast<const Estimate&>(*result.posterior);
  } else {
    result.fit = sampler.fit.estimate(problem);
    fill_in_states(problem, result.fit);
  }
  return result;
}

}  // namespace fit
