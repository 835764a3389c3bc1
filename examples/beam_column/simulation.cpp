// A simulated batch of beam-columns. Every number here is our assumption, not the paper's.
#include <array>
#include <cmath>

#include "greyfit/io/save_csv.hpp"
#include "study.hpp"

namespace study {
namespace {

constexpr Index directions_of_a_system = 2;

// A parameter of a specimen that lies `score` standard deviations from the nominal one.
double scattered(const greyfit::Parameter& parameter, Index position, double score) {
  constexpr std::array sds{15.0, 0.004, 0.08, 0.2, 2e-4, 1.5};
  constexpr std::array log_normal{false, false, false, true, false, false};
  if (parameter.fixed) {
    return parameter.value;
  }
  return log_normal[position] ? parameter.value * std::exp(sds[position] * score)
                              : parameter.value + sds[position] * score;
}

}  // namespace

// A row for each direction of each system. The directions share 80% of the variance.
Eigen::MatrixXd draw_population(const std::vector<greyfit::Parameter>& parameters, Index systems,
                                Index directions, greyfit::Random random) {
  Eigen::MatrixXd values(systems * directions, std::ssize(parameters));
  for (Index first = 0; first < values.rows(); first += directions) {
    for (Index k = 0; k < values.cols(); ++k) {
      const greyfit::Parameter& parameter = parameters[k];
      bool inside = false;
      for (int attempt = 0; !inside; ++attempt) {
        require(attempt < 10000, "the bounds of '", parameter.name,
                "' are too narrow for the simulated scatter; widen them");
        const double shared = std::sqrt(0.8) * random.normal();
        inside = true;
        for (Index row = first; row < first + directions; ++row) {
          values(row, k) = scattered(parameter, k, shared + std::sqrt(0.2) * random.normal());
          inside &= greyfit::Interval{parameter.lower, parameter.upper}.contains(values(row, k));
        }
      }
    }
  }
  return values;
}

// Each line is multiplied by 1 + 0.02 (N + j N).
std::vector<Specimen> simulate_specimens(const greyfit::BeamModel& model, const Grid& grid,
                                         Index systems, std::uint64_t seed) {
  const Eigen::MatrixXd values = draw_population(
      model.parameters(), systems, directions_of_a_system, greyfit::Random(seed, 1001));
  greyfit::Random random(seed, 1002);
  std::vector<Specimen> specimens;
  for (Index row = 0; row < values.rows(); ++row) {
    Specimen& specimen = specimens.emplace_back(
        Specimen{std::to_string(row + 1), std::to_string(row / directions_of_a_system + 1)});
    const greyfit::Beam beam = model.beam(values.row(row));
    for (const double load : grid.loads) {
      Eigen::VectorXcd response = greyfit::frequency_response(beam, grid.frequency_hz, load);
      for (std::complex<double>& line : response) {
        line *= 1.0 + 0.02 * std::complex<double>{random.normal(), random.normal()};
      }
      specimen.curves.push_back({load,
                                 {.frequency_hz = grid.frequency_hz,
                                  .values = response,
                                  .name = concat("specimen ", specimen.name, " at ", load, " N")}});
    }
  }
  return specimens;
}

void export_specimens(const std::string& path, const std::vector<Specimen>& specimens) {
  const Index count = specimens.front().lines().samples();
  Eigen::MatrixXd table(count * std::ssize(specimens), 6);
  for (Index i = 0; i < std::ssize(specimens); ++i) {
    const greyfit::ComplexExperiment lines = specimens[i].lines();
    for (Index row = 0; row < count; ++row) {
      const std::array cells{
          std::stod(specimens[i].name), lines.inputs(row),         lines.axis[row],
          lines.outputs(row).real(),    lines.outputs(row).imag(), std::stod(specimens[i].system)};
      for (Index k = 0; k < table.cols(); ++k) {
        table(i * count + row, k) = cells[k];
      }
    }
  }
  greyfit::save_csv(path, {"specimen", "load [N]", "frequency [Hz]", "real", "imag", "system"},
                    table);
}

}  // namespace study
