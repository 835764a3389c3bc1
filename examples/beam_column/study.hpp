// What the parts of the beam-column study hand to one another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/analysis/sobol.hpp"
#include "greyfit/beam/batch_calibration.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/html.hpp"
#include "support/program.hpp"
#include "support/responses.hpp"

namespace study {

using greyfit::Index;
using support::concat;
using support::require;

// The beam and the prior.
struct Settings {
  greyfit::BeamColumn rig{};
  std::vector<greyfit::Parameter> parameters = greyfit::BeamColumn::parameters();
};

// The curves are in strain for each volt, and a specimen is one direction of one beam.
using Curve = greyfit::BeamCurve;
using Specimen = greyfit::BeamSpecimen;
using Coverage = greyfit::BandCoverage;

// What the files leave unsaid.
struct Reading {
  std::vector<double> loads{};  // Of the responses in a file that has no load column.
  greyfit::Interval band_hz{};
  greyfit::ResponseColumns columns{};
};

// The loads and frequencies at which envelopes are compared.
struct Grid {
  Eigen::VectorXd loads{};
  Eigen::VectorXd frequency_hz{};
};

// What every calibration needs besides its specimens.
struct Context {
  greyfit::BeamModel model;
  Index draws = 0;
  Eigen::VectorXd feature_sd{};  // Empty if they are to be estimated.
  std::uint64_t seed = 0;
  greyfit::AnyExecutor executor{};
  greyfit::ProgressCallback progress{};
};

// A prediction on a Grid, with a column for each load.
struct Bands {
  greyfit::Prediction magnitude{};  // dB re 1 strain/V
  greyfit::Prediction phase{};      // degrees
};

// A calibration as the user names it.
struct Method {
  using Kind = greyfit::BatchCalibration::Method;
  std::string name{};
  Kind kind{};
  std::string description{};
};

// A distribution of the parameters, and how well it predicts.
struct Outcome : Method {
  greyfit::Population estimate{};
  Bands bands{};
  double area_reduction = greyfit::missing;
  double phase_area_reduction = greyfit::missing;
  Coverage coverage{};
};

struct Results {
  std::vector<Specimen> specimens{};
  Grid grid{};
  greyfit::Sensitivity sensitivity{};
  Bands prior{};
  std::vector<Outcome> methods{};
  std::optional<Outcome> truth{};  // The population that was simulated.
  Index folds = 0;                 // Of the cross-validation, on measured specimens.
};

// settings.cpp
Settings read_settings(const std::string& path, const std::vector<std::string>& fixes,
                       support::Program& program);

// specimens.cpp
std::vector<Specimen> read_specimens(const std::vector<std::string>& files, const Reading& reading,
                                     support::Program& program);
greyfit::ComplexExperiment lines_of(const Grid& grid);
Grid grid_of(const std::vector<Specimen>& specimens);

// simulation.cpp
Eigen::MatrixXd draw_population(const std::vector<greyfit::Parameter>& parameters, Index systems,
                                Index directions, greyfit::Random random);
std::vector<Specimen> simulate_specimens(const greyfit::BeamModel& model, const Grid& grid,
                                         Index systems, std::uint64_t seed);
void export_specimens(const std::string& path, const std::vector<Specimen>& specimens);

// methods.cpp
greyfit::Sensitivity screen(const Context& context, const Grid& grid);
Method method_named(const std::string& name);
greyfit::BatchCalibration calibration(const Method& method, const Context& context);

// assessment.cpp
Eigen::MatrixXd decibels(const Eigen::MatrixXcd& response);
Eigen::MatrixXd degrees(const Eigen::MatrixXcd& response);
Bands prior_bands(const Context& context, const Grid& grid);
Outcome assess(const Method& method, greyfit::Population estimate, const Results& results,
               const Context& context);
std::vector<Eigen::MatrixXd> fresh_magnitudes(const Context& context, const Grid& grid);
Coverage coverage_of(const Outcome& outcome, const std::vector<Eigen::MatrixXd>& magnitudes);

// tables.cpp
std::string introduction(const Results& results);
const Outcome* tightest(const Results& results);  // Of the methods that cover; null if none does.
std::vector<std::string> answer_lines(const Results& results);
std::string coverage_note(const Results& results);
greyfit::SummaryOptions summary_options(const Results& results);
greyfit::Table sensitivity_table(const Results& results);
greyfit::Table range_table(const Results& results, const Context& context);
greyfit::Table comparison_table(const Results& results);
support::Json to_json(const Results& results);

// report.cpp
greyfit::Report make_report(const Results& results, const Context& context);

}  // namespace study
