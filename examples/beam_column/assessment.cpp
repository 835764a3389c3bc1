// How narrow a method's prediction is, and whether it covers specimens that it has not seen.
#include <cmath>
#include <numbers>

#include "study.hpp"

namespace study {
namespace {

constexpr Index envelope_draws = 2000;

// A column for each of `curves` equal runs of lines.
Eigen::MatrixXcd respond(const Context& context, const Eigen::VectorXd& values,
                         const greyfit::ComplexExperiment& lines, Index curves) {
  Eigen::MatrixXcd response;
  context.model.predict({values.data(), static_cast<std::size_t>(values.size())}, lines, response);
  response.resize(lines.samples() / curves, curves);
  return response;
}

Bands bands_of(const Eigen::MatrixXd& draws, double probability, const Context& context,
               const Grid& grid) {
  const greyfit::ComplexExperiment lines = lines_of(grid);
  const greyfit::MonteCarlo sampler{probability, context.executor, context.progress};
  const auto propagate = [&](Eigen::MatrixXd (*view)(const Eigen::MatrixXcd&)) {
    const auto response = [&](const Eigen::VectorXd& values) {
      return view(respond(context, values, lines, grid.loads.size()));
    };
    return sampler.propagate(response, draws);
  };
  return {propagate(decibels), propagate(degrees)};
}

}  // namespace

Eigen::MatrixXd decibels(const Eigen::MatrixXcd& response) {
  Eigen::MatrixXd level(response.rows(), response.cols());
  for (Index i = 0; i < level.size(); ++i) {
    level(i) = 10 / std::numbers::ln10 * std::log(std::norm(response(i)));
  }
  return level;
}

// Each column is unwrapped from its first line.
Eigen::MatrixXd degrees(const Eigen::MatrixXcd& response) {
  Eigen::MatrixXd phase(response.rows(), response.cols());
  for (Index column = 0; column < phase.cols(); ++column) {
    double before = -90;
    for (Index row = 0; row < phase.rows(); ++row) {
      // The arctangent of a ratio is far quicker than std::arg.
      const std::complex<double> value = response(row, column);
      double angle = std::atan(value.imag() / value.real()) * (180 / std::numbers::pi) +
                     (value.real() < 0 ? 180 : 0);
      if (std::abs(before - angle) > 180) {
        angle += 360 * std::round((before - angle) / 360);
      }
      before = phase(row, column) = value == 0.0 ? before : angle;
    }
  }
  return phase;
}

Bands prior_bands(const Context& context, const Grid& grid) {
  return bands_of(greyfit::draw_prior(context.model.parameters(), envelope_draws, context.seed), 1,
                  context, grid);
}

Outcome assess(const Method& method, greyfit::Population estimate, const Results& results,
               const Context& context) {
  Outcome outcome{method, std::move(estimate)};
  if (outcome.estimate.draws.rows() == 0) {
    return outcome;
  }
  const Eigen::MatrixXd draws = greyfit::draw_parameters(
      context.model.parameters(), outcome.estimate, envelope_draws, context.seed);
  outcome.bands = bands_of(draws, 0.95, context, results.grid);
  const auto reduction = [&](const greyfit::Prediction& ours, const greyfit::Prediction& prior) {
    const Eigen::VectorXd& hz = results.grid.frequency_hz;
    return 1 - ours.envelope.area(hz) / prior.envelope.area(hz);
  };
  outcome.area_reduction = reduction(outcome.bands.magnitude, results.prior.magnitude);
  outcome.phase_area_reduction = reduction(outcome.bands.phase, results.prior.phase);
  return outcome;
}

// Of 1000 further simulated systems, without noise.
std::vector<Eigen::MatrixXd> fresh_magnitudes(const Context& context, const Grid& grid) {
  const greyfit::ComplexExperiment lines = lines_of(grid);
  const Eigen::MatrixXd values =
      draw_population(context.model.parameters(), 1000, 1, greyfit::Random(context.seed, 1003));
  std::vector<Eigen::MatrixXd> magnitudes(values.rows());
  for (Index row = 0; row < values.rows(); ++row) {
    magnitudes[row] = decibels(respond(context, values.row(row), lines, grid.loads.size()));
  }
  return magnitudes;
}

Coverage coverage_of(const Outcome& outcome, const std::vector<Eigen::MatrixXd>& magnitudes) {
  if (outcome.bands.magnitude.median.size() == 0) {
    return {};
  }
  double sum = 0;
  for (const Eigen::MatrixXd& magnitude : magnitudes) {
    sum += outcome.bands.magnitude.band.coverage(magnitude);
  }
  const double share = sum / static_cast<double>(magnitudes.size());
  return {share, share};
}

}  // namespace study
