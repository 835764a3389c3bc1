// How narrow a method's prediction is, and whether it covers specimens that it has not seen.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "study.hpp"

namespace study {
namespace {

constexpr Index envelope_draws = 2000;

// A column for each of `curves` equal runs of lines.
Eigen::MatrixXcd respond(const Context& context, const Eigen::VectorXd& values,
                         const greyfit::ComplexExperiment& lines, Index curves) {
  Eigen::MatrixXcd response;
  context.model.predict(greyfit::detail::as_span(values), lines, response);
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

// At most 600 lines, spread over all curves.
greyfit::ComplexExperiment some_lines(const Specimen& specimen) {
  greyfit::ComplexExperiment lines = lines_of(specimen);
  const Index count = std::min<Index>(lines.samples(), 600);
  for (Index i = 0; i < count; ++i) {
    const Index row = i * lines.samples() / count;
    lines.axis[i] = lines.axis[row];
    lines.inputs(i) = lines.inputs(row);
    lines.outputs(i) = lines.outputs(row);
  }
  return lines.segment(0, count);
}

// The 95% band of a measurement: the spread and the noise add in quadrature.
greyfit::Band widened(const greyfit::Prediction& prediction, double relative_sd) {
  const double noise = 1.96 * 20 / std::numbers::ln10 * relative_sd;
  greyfit::Band band = prediction.band;
  for (Index i = 0; i < band.lower.size(); ++i) {
    const double middle = prediction.median(i);
    band.lower(i) = middle - std::hypot(band.lower(i) - middle, noise);
    band.upper(i) = middle + std::hypot(band.upper(i) - middle, noise);
  }
  return band;
}

// Adds each held-out specimen's coverage to `sum`.
void add_coverage(const Eigen::MatrixXd& draws, const std::vector<Specimen>& held_out,
                  const Context& context, Coverage& sum) {
  greyfit::ComplexExperiment lines;
  greyfit::Prediction prediction;
  for (const Specimen& specimen : held_out) {
    const greyfit::ComplexExperiment previous = std::exchange(lines, some_lines(specimen));
    if (lines.samples() != previous.samples() || lines.axis != previous.axis ||
        lines.inputs != previous.inputs) {
      const auto response = [&](const Eigen::VectorXd& values) {
        return decibels(respond(context, values, lines, 1));
      };
      prediction = greyfit::MonteCarlo{.executor = context.executor}.propagate(response, draws);
    }
    const Eigen::MatrixXd measured = decibels(lines.outputs);
    sum.plain += prediction.band.coverage(measured);
    sum.with_noise += widened(prediction, relative_noise(specimen)).coverage(measured);
  }
}

// Numbers the systems in the order in which they appear.
std::map<std::string, Index> number_systems(const std::vector<Specimen>& specimens) {
  std::map<std::string, Index> numbers;
  for (const Specimen& specimen : specimens) {
    numbers.emplace(specimen.system, std::ssize(numbers));
  }
  return numbers;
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
      const double angle = std::arg(response(row, column)) * 180 / std::numbers::pi;
      before = phase(row, column) = angle + 360 * std::round((before - angle) / 360);
    }
  }
  return phase;
}

// The sd of the log magnitude, from the median size of its second differences. It needs no model.
double relative_noise(const Specimen& specimen) {
  std::vector<double> bends;
  for (const Curve& curve : specimen.curves) {
    const Eigen::VectorXcd& h = curve.response.values;
    for (Index i = 1; i + 1 < h.size(); ++i) {
      bends.push_back(std::abs(std::log(std::abs(h[i - 1] * h[i + 1]) / std::norm(h[i]))));
    }
  }
  std::ranges::sort(bends);
  return bends.empty() ? 0 : bends[bends.size() / 2] / (0.6745 * std::sqrt(6.0));
}

Bands prior_bands(const Context& context, const Grid& grid) {
  return bands_of(greyfit::draw_prior(context.model.parameters(), envelope_draws, context.seed), 1,
                  context, grid);
}

Outcome assess(std::string name, greyfit::Population estimate, const Results& results,
               const Context& context) {
  Outcome outcome{.name = std::move(name), .estimate = std::move(estimate)};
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

// Five, or as many as there are systems; 0 if a fold would leave too few specimens to calibrate.
Index fold_count(const std::vector<Specimen>& specimens) {
  const std::map<std::string, Index> systems = number_systems(specimens);
  const Index folds = std::min<Index>(std::ssize(systems), 5);
  std::vector<Index> held_out(folds);
  for (const Specimen& specimen : specimens) {
    ++held_out[systems.at(specimen.system) % folds];
  }
  return std::ssize(specimens) - std::ranges::max(held_out) >= 2 ? folds : 0;
}

// Each system is left out once, and scored by a calibration on the other folds.
Coverage cross_validate(const std::string& method, const Results& results, const Context& context) {
  const std::map<std::string, Index> systems = number_systems(results.specimens);
  Context brief = context;
  brief.draws = std::min<Index>(context.draws, 8000);
  Coverage sum{0, 0};
  double count = 0;
  for (Index fold = 0; fold < results.folds; ++fold) {
    std::vector<Specimen> kept;
    std::vector<Specimen> held_out;
    for (const Specimen& specimen : results.specimens) {
      (systems.at(specimen.system) % results.folds == fold ? held_out : kept).push_back(specimen);
    }
    const greyfit::Population estimate = calibrate(method, kept, brief);
    if (estimate.draws.rows() == 0) {
      return {};
    }
    add_coverage(greyfit::draw_parameters(context.model.parameters(), estimate, 1000, context.seed),
                 held_out, context, sum);
    count += static_cast<double>(held_out.size());
  }
  return count > 0 ? Coverage{sum.plain / count, sum.with_noise / count} : Coverage{};
}

}  // namespace study
