#include "curve.hpp"

#include <numbers>

#include "greyfit/core/units.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/report/oscillator_report.hpp"
#include "results.hpp"

namespace oscillator {
namespace {

// The column that --output names, or else the only one besides the frequency and the phase.
const greyfit::Channel& amplitude_of(const Options& options, const greyfit::Record& record,
                                     const Eigen::VectorXd& frequency_hz,
                                     const greyfit::Channel* phase) {
  if (!options.output.empty()) {
    return column(record, options.output);
  }
  std::vector<const greyfit::Channel*> found;
  std::string names;
  for (const greyfit::Channel& channel : record.channels) {
    const bool is_frequency = channel.values.normalized().isApprox(frequency_hz.normalized());
    if (&channel != phase && !is_frequency && channel.labels.empty() &&
        !channel.values.array().isNaN().all()) {
      found.push_back(&channel);
      names +=
          support::concat(names.empty() ? "" : ", ", channel.position, " '", channel.name, "'");
    }
  }
  support::require(
      found.size() == 1, record.name,
      " is a resonance curve: say which column is the amplitude (--output); the columns are ",
      names);
  return *found.front();
}

Eigen::VectorXd in_radians(const greyfit::Record& record, const greyfit::Channel& phase) {
  // A phase that passes a resonance turns by 180 degrees, so large numbers are no radians.
  const double largest = phase.values.cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
  const std::string guess = largest > 4 * std::numbers::pi ? "deg" : "rad";
  return phase.values * greyfit::conversion(phase.unit.empty() ? guess : phase.unit, "rad",
                                            "the phase of " + record.name)
                            .factor;
}

void refuse_idle_flags(const support::Program& program, const std::string& name) {
  for (const char* flag :
       {"--input", "--harmonic", "--interpolation", "--raw", "--fix", "--bound", "--method",
        "--process-noise", "--rank", "--validate", "--validate-file", "--warmup"}) {
    if (program.given(flag)) {
      throw support::UsageError(
          support::concat(flag, " is for records in time, but ", name, " is a resonance curve"));
    }
  }
}

// `common` has the name and the unit of the first curve's amplitude.
greyfit::ResonanceCurve curve_in(const Options& options, const greyfit::Record& record,
                                 const Eigen::VectorXd& frequency_hz, greyfit::Channel& common) {
  const greyfit::Channel* phase =
      options.phase.empty() ? find_column(record, "phase") : &column(record, options.phase);
  greyfit::Channel amplitude = amplitude_of(options, record, frequency_hz, phase);
  greyfit::ResonanceCurve curve{frequency_hz, amplitude.values, {}, record.name};
  if (amplitude.imaginary.size() > 0) {
    curve.amplitude = amplitude.values.binaryExpr(
        amplitude.imaginary, [](double x, double y) { return std::hypot(x, y); });
    curve.phase = amplitude.values.binaryExpr(amplitude.imaginary,
                                              [](double x, double y) { return std::atan2(y, x); });
  } else if (amplitude.unit.starts_with("dB")) {
    curve.amplitude = (amplitude.values.array() * std::numbers::ln10 / 20).exp();
    amplitude.unit.clear();
  }
  if (phase != nullptr) {
    curve.phase = in_radians(record, *phase);
  }
  to_common_unit(curve.amplitude, amplitude, record.name, common.unit);
  common.name = common.name.empty() ? amplitude.name : common.name;
  curve.amplitude =
      (frequency_hz.array() >= options.span.lower && frequency_hz.array() <= options.span.upper)
          .select(curve.amplitude, greyfit::missing);
  return curve;
}

}  // namespace

void identify_curves(support::Program& program, const Options& options,
                     const std::vector<greyfit::Record>& records) {
  greyfit::Channel amplitude;
  std::vector<greyfit::ResonanceCurve> curves;
  std::vector<greyfit::Experiment> decays;
  for (const greyfit::Record& record : records) {
    if (const std::optional<Eigen::VectorXd> frequencies = frequencies_hz(record)) {
      refuse_idle_flags(program, record.name);
      curves.push_back(curve_in(options, record, *frequencies, amplitude));
    } else {
      decays.push_back(decay_in(program, options, record, amplitude.unit));
    }
  }
  const std::string& unit = amplitude.unit;
  greyfit::ResonanceCurveFit estimator{.measured = stated_kind(program, options, amplitude),
                                       .fit = fit_options(options),
                                       .terms = options.terms};
  estimator.displacement_unit =
      displacement_unit(unit, estimator.measured.value_or(greyfit::Measured::displacement));
  if (program.given("--drive")) {
    estimator.drive = choose<greyfit::CurveDrive>(options.drive, {"force", "base", "transmitted"});
  }
  greyfit::ResonanceCurveEstimate fit = estimator.estimate(curves, decays);
  fit.advice = program.in_flags(fit.advice);
  program.out() << summary(fit, {.output_unit = unit, .warnings = false});
  program.note(fit);
  if (program.wants_report()) {
    program.write(
        oscillator_report(fit, greyfit::with_unit(amplitude.name, unit), {.output_unit = unit}));
  }
  if (!options.model_file.empty()) {
    write_model(program, options, fit, amplitude.name);
  }
  program.print(results(fit));
}

}  // namespace oscillator
