/// @file
/// The bodies of detail/assess/verdict.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/assess/verdict.hpp"

namespace greyfit::detail {

/// A run with less than this share of an output's RMS is judged against that share, since a run
/// at rest is nearly all residual whatever the model.
inline constexpr double quietest_run = 0.1;

GREYFIT_LAZY double gain_by_chance(double unknowns, double observations) {
  return chi_squared_limit(unknowns) + 2 * std::log(observations);
}

inline constexpr std::string_view down_to_noise = "the model explains the data down to the noise";

GREYFIT_INLINE void find_in_status(const Estimate& estimate, Findings& findings) {
  if (estimate.status == Status::cancelled) {
    findings.add(common_finding::cancelled, "the fit was cancelled");
  } else if (estimate.status != Status::converged) {
    findings.add(common_finding::not_converged, "the fit did not converge");
  }
}

inline void find_in_parameters(const Estimate& estimate, Findings& findings) {
  if (estimate.has_warning("too_few_samples")) {
    findings.add(common_finding::too_few_samples, "there are no more observations than unknowns");
  }
  std::string undetermined;
  std::string bounded;
  Index shared = 0;
  Index vague = 0;
  Index on_bounds = 0;
  for (const ParameterEstimate& parameter : estimate.parameters) {
    // An experiment's own parameters are not what was asked for.
    if (parameter.fixed || parameter.per_experiment) {
      continue;
    }
    ++shared;
    vague += parameter.vague ? 1 : 0;
    if (std::isinf(parameter.sd)) {
      append_name(undetermined, parameter.name);
    } else if (parameter.at_bound) {
      ++on_bounds;
      append_name(bounded, parameter.name);
    }
  }
  if (!undetermined.empty()) {
    findings.add(common_finding::undetermined, "the data cannot determine " + undetermined);
  } else if (2 * vague > shared) {
    findings.add(common_finding::undetermined, "very different values fit the data as well");
  }
  if (on_bounds > 0) {
    findings.add(on_bounds > 1 && 2 * on_bounds > shared ? common_finding::mostly_on_bounds
                                                         : common_finding::on_bound,
                 "the bounds, not the data, decide " + bounded,
                 "check the bounds, and the signs and units of the data");
  }
}

GREYFIT_INLINE void judge_status_and_parameters(Estimate& estimate) {
  Findings findings;
  find_in_status(estimate, findings);
  find_in_parameters(estimate, findings);
  findings.judge(estimate, std::string(down_to_noise));
}

GREYFIT_LAZY Misfit worst_misfit(const Objective& objective,
                                 const std::vector<Eigen::VectorXd>& residuals,
                                 const AnyExecutor& executor) {
  const Eigen::MatrixXd signals = signal_squares_by_experiment(objective);
  const Eigen::VectorXd totals = signals.colwise().sum();
  const Eigen::VectorXd& counts = objective.observations();
  Misfit worst;
  for_each_series(
      objective, residuals, [&](Index experiment, Index output, const SeriesView& series) {
        const Measurements& data = objective.measurements(experiment);
        const auto count = static_cast<double>(series.size());
        const double signal =
            std::max(signals(experiment, output) / (count * static_cast<double>(data.parts)),
                     quietest_run * quietest_run * totals[output] / counts[output]);
        if (!data.ordered || !(signal > 0) || series.size() == 0) {
          return;
        }
        const double innovation = fit_autoregression(series, executor).innovation_sd;
        const double pattern = series.squaredNorm() / count - innovation * innovation;
        if (const double share = std::sqrt(pattern / signal); share > worst.share) {
          worst = {share, concat(data.outputs > 1 ? concat(" in output ", output + 1) : "",
                                 objective.experiment_count() > 1 ? " in " + data.label : "")};
        }
      });
  return worst;
}

/// Whether the predictions change along the axis. If not, the model is of the levels alone.
GREYFIT_LAZY [[nodiscard]] inline bool predictions_vary(const Objective& objective,
                                                        const Eigen::VectorXd& values) {
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const Eigen::VectorXd predicted = objective.prediction(values, experiment);
    for (Index at = data.parts; at < predicted.size(); ++at) {
      if (at / data.parts % data.samples > 0 && predicted[at] != predicted[at - data.parts]) {
        return true;
      }
    }
  }
  return false;
}

GREYFIT_LAZY [[nodiscard]] inline bool explains_only_noise(
    const Estimate& estimate, const Objective& objective,
    const std::vector<Eigen::VectorXd>& residuals, double inflation) {
  const Eigen::VectorXd signal = signal_squares(objective);
  const Eigen::VectorXd squares = squares_by_output(residuals, objective.outputs());
  double gain = 0;
  for (Index output = 0; output < signal.size(); ++output) {
    const double sd = estimate.noise_sd[output];
    gain += sd > 0 ? std::max(0.0, signal[output] - squares[output]) / (sd * sd) : 0;
  }
  const auto observations = static_cast<double>(estimate.observations);
  const double unknowns = observations - static_cast<double>(estimate.degrees_of_freedom);
  return unknowns > 0 && signal.sum() > 0 &&
         gain < std::max(1.0, inflation) * gain_by_chance(unknowns, observations) &&
         predictions_vary(objective, estimate.values());
}

GREYFIT_LAZY void judge(Estimate& estimate, const Objective& objective,
                        const std::vector<Eigen::VectorXd>& residuals,
                        const ResidualFindings& findings, const AnyExecutor& executor) {
  Findings all;
  if (!findings.exact && estimate.status == Status::converged &&
      explains_only_noise(estimate, objective, residuals, findings.inflation)) {
    all.add(common_finding::only_noise, "the fit explains no more than it would of noise alone");
  }
  find_in_status(estimate, all);
  find_in_parameters(estimate, all);
  if (!findings.white) {
    const Misfit misfit = worst_misfit(objective, residuals, executor);
    const bool small = misfit.share <= tolerable_misfit;
    std::string advice = small ? "look for a missing term, and validate on other data"
                               : "try other starts or another model, and look for a disturbance";
    if (objective.causal()) {
      advice += "; PredictionError fits an unmeasured force as process noise";
    }
    all.add(small ? common_finding::misfit : common_finding::large_misfit,
            concat("the model leaves a pattern of ", rounded(100 * misfit.share, 2),
                   "% of the signal unexplained", misfit.where),
            advice);
  }
  if (estimate.noise_known && estimate.has_warning("poor_fit")) {
    const double unexplained =
        worst_share(squares_by_output(residuals, objective.outputs()), signal_squares(objective));
    all.add(std::sqrt(unexplained) <= tolerable_misfit ? common_finding::misfit
                                                       : common_finding::large_misfit,
            "the residuals far exceed the declared noise", "check the model and the noise");
  }
  if (!findings.tested && !findings.exact) {
    all.add(common_finding::untested, "the residuals were not tested for a pattern");
  }
  if (estimate.has_warning("prior_ignored")) {
    all.add(common_finding::prior_ignored, "a custom prior was left out");
  }
  all.judge(estimate, std::string(down_to_noise));
}

}  // namespace greyfit::detail
