// The screening and the four calibrations. Each is a generic estimator on a beam model.
#include <cmath>
#include <map>

#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/signal/resonance.hpp"
#include "study.hpp"

namespace study {
namespace {

using greyfit::Population;

std::vector<greyfit::Objective> frf_problems(const std::vector<Specimen>& specimens,
                                             const Context& context, greyfit::Residual residual) {
  std::vector<greyfit::Objective> problems;
  for (const Specimen& specimen : specimens) {
    problems.push_back(greyfit::Problem{context.model, lines_of(specimen)});
    problems.back().set_residual(residual);
  }
  return problems;
}

// With one specimen there is no spread to find, only that specimen's error bars.
Population lone_specimen(const greyfit::Objective& problem, const Context& context) {
  Population population;
  greyfit::Estimate& fit = population;
  fit = greyfit::LeastSquares{}.estimate(problem);
  population.specimens = {fit};
  population.specimen_values = fit.values().transpose();
  if (fit.covariance.allFinite()) {
    population.draws = greyfit::draw_parameters(problem.parameters(), fit, 4000, context.seed);
  }
  fit.warnings.push_back({"few_specimens",
                          "one specimen shows nothing of the spread between specimens, so these "
                          "error bars hold for this one alone"});
  return population;
}

// The features of every curve that has a peak.
struct FeatureTable {
  std::map<double, std::vector<std::array<double, 3>>> by_load;
  Eigen::VectorXd sd = Eigen::VectorXd::Zero(3);  // The root mean square over the curves.
  std::vector<greyfit::Warning> warnings;

  explicit FeatureTable(const std::vector<Specimen>& specimens) {
    std::vector<std::string> failures;
    double count = 0;
    for (const Specimen& specimen : specimens) {
      for (const auto& [load, response] : specimen.curves) {
        try {
          const greyfit::FrfFeatures features = greyfit::frf_features(response);
          by_load[load].push_back(features.values);
          for (Index k = 0; k < 3; ++k) {
            sd[k] += features.sd[k] * features.sd[k];
          }
          ++count;
        } catch (const greyfit::EvaluationError& error) {
          failures.emplace_back(error.what());
        }
      }
    }
    if (count == 0) {
      greyfit::detail::fail(failures.front(), ", or leave 'pooled' out of --methods");
    }
    if (!failures.empty()) {
      warnings.push_back(
          {"no_peak", greyfit::detail::concat(
                          failures.size(), " curves are left out; the first: ", failures.front())});
    }
    for (double& value : sd) {
      value = std::sqrt(value / count);
    }
  }

  // A sum of squares over n specimens is n times the square about their mean, plus a constant.
  [[nodiscard]] greyfit::Experiment means() const {
    const Index loads = std::ssize(by_load);
    greyfit::Experiment means{.axis = Eigen::VectorXd(loads),
                              .outputs = Eigen::MatrixXd::Zero(loads, 3),
                              .weights = Eigen::MatrixXd(loads, 3)};
    Index row = 0;
    for (const auto& [load, all] : by_load) {
      const auto count = static_cast<double>(all.size());
      for (Index k = 0; k < 3; ++k) {
        for (const std::array<double, 3>& features : all) {
          means.outputs(row, k) += features[k] / count;
        }
        means.weights(row, k) = std::sqrt(count);
      }
      means.axis[row++] = load;
    }
    return means;
  }
};

// The paper's eq. 10, with its minus sign restored.
Population pooled(const std::vector<Specimen>& specimens, const Context& context) {
  const FeatureTable table(specimens);
  greyfit::Problem problem{greyfit::BeamFeatureModel{context.model}, table.means()};
  problem.set_noise(context.feature_sd.size() > 0 ? context.feature_sd : table.sd);
  constexpr Index chains = 4;
  Population population;
  greyfit::Posterior& posterior = population;
  posterior = greyfit::Metropolis{.draws = (context.draws + chains - 1) / chains,
                                  .chains = chains,
                                  .fit = {.check_residuals = false},
                                  .seed = context.seed,
                                  .executor = context.executor,
                                  .progress = context.progress}
                  .estimate(problem);
  posterior.warnings.insert(posterior.warnings.end(), table.warnings.begin(), table.warnings.end());
  // The features have three units, so give the misfit of the responses, as the other methods do.
  double squares = 0;
  double count = 0;
  for (const greyfit::Objective& one :
       frf_problems(specimens, context, greyfit::Residual::difference)) {
    const Eigen::VectorXd residuals = one.residuals(posterior.values(), 0);
    squares += residuals.squaredNorm();
    count += static_cast<double>(residuals.size());
  }
  posterior.rmse = std::sqrt(squares / count);
  posterior.degrees_of_freedom += std::lround(count) - posterior.observations;
  posterior.observations = std::lround(count);
  return population;
}

// Warns if the fits miss the curves by far more than the curves' own roughness.
void check_misfit(Population& population, const std::vector<Specimen>& specimens) {
  std::vector<std::size_t> poor;
  for (std::size_t i = 0; i < population.specimens.size(); ++i) {
    if (population.specimens[i].noise_sd[0] > 0.02 + 3 * relative_noise(specimens[i])) {
      poor.push_back(i);
    }
  }
  if (!poor.empty()) {
    population.warnings.push_back(
        {"poor_fit",
         greyfit::detail::concat(
             "the model misses ", poor.size(), " of ", specimens.size(),
             " specimens by far more than their noise, such as specimen ", specimens[poor[0]].name,
             "; check the geometry and bounds (--settings), the unit (strain for each volt), and ",
             "that the phase falls from 0 to -180 degrees through the resonance")});
  }
}

}  // namespace

greyfit::Sensitivity screen(const Context& context, const Grid& grid) {
  const greyfit::BeamFeatureModel model{context.model};
  const greyfit::Experiment loads{.axis = grid.loads};
  const auto features = [&](const Eigen::VectorXd& values) {
    Eigen::MatrixXd predicted;
    model.predict(greyfit::detail::as_span(values), loads, predicted);
    return predicted;
  };
  return greyfit::Sobol{.samples = 4096,
                        .seed = context.seed,
                        .executor = context.executor,
                        .progress = context.progress}
      .analyse(model.parameters(), features);
}

Population calibrate(const std::string& method, const std::vector<Specimen>& specimens,
                     const Context& context) {
  if (method == "pooled") {
    return pooled(specimens, context);
  }
  const bool as_printed = method == "forward_paper";
  const std::vector<greyfit::Objective> problems =
      frf_problems(specimens, context,
                   as_printed ? greyfit::Residual::difference : greyfit::Residual::log_ratio);
  Population population;
  if (method == "hierarchical") {
    population = greyfit::Hierarchical{.draws = std::max<Index>(2000, context.draws / 25),
                                       .seed = context.seed,
                                       .executor = context.executor,
                                       .progress = context.progress}
                     .estimate(problems);
  } else if (problems.size() == 1) {
    population = lone_specimen(problems.front(), context);
  } else {
    population = greyfit::SeparateFits{.independent = as_printed,
                                       .seed = context.seed,
                                       .executor = context.executor,
                                       .progress = context.progress}
                     .estimate(problems);
  }
  if (!as_printed) {
    check_misfit(population, specimens);
  }
  return population;
}

}  // namespace study
