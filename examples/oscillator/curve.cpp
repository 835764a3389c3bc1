#include "curve.hpp"

#include <numbers>

#include "greyfit/io/columns.hpp"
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
  const bool degrees = phase.unit.starts_with("deg") || phase.unit == "\xC2\xB0";
  // A phase that passes a resonance turns by 180 degrees, so large numbers are no radians.
  const double largest = phase.values.cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
  support::require(degrees || phase.unit.empty() || phase.unit.starts_with("rad"), record.name,
                   ": the phase is in '", phase.unit, "'; give it in rad or deg");
  return phase.values * (degrees || (phase.unit.empty() && largest > 4 * std::numbers::pi)
                             ? std::numbers::pi / 180
                             : 1);
}

void refuse_idle_flags(const support::Program& program, const Options& options,
                       const std::string& name) {
  for (const char* flag :
       {"--input", "--harmonic", "--interpolation", "--raw", "--terms", "--fix", "--bound",
        "--method", "--process-noise", "--rank", "--validate", "--validate-file", "--warmup"}) {
    if (program.given(flag)) {
      throw support::UsageError(
          support::concat(flag, " is for records in time, but ", name, " is a resonance curve"));
    }
  }
  if (options.files.size() > 1) {
    throw support::UsageError(name + " is a resonance curve, which is fitted by itself");
  }
}

}  // namespace

void identify_curve(support::Program& program, const Options& options,
                    const greyfit::Record& record, const Eigen::VectorXd& frequency_hz) {
  refuse_idle_flags(program, options, record.name);
  const greyfit::Channel* phase =
      options.phase.empty() ? find_column(record, "phase") : &column(record, options.phase);
  const greyfit::Channel& amplitude = amplitude_of(options, record, frequency_hz, phase);
  greyfit::ResonanceCurve curve{frequency_hz, amplitude.values, {}, record.name};
  std::string unit = amplitude.unit;
  if (amplitude.imaginary.size() > 0) {
    curve.amplitude = amplitude.values.binaryExpr(
        amplitude.imaginary, [](double x, double y) { return std::hypot(x, y); });
    curve.phase = amplitude.values.binaryExpr(amplitude.imaginary,
                                              [](double x, double y) { return std::atan2(y, x); });
  } else if (unit.starts_with("dB")) {
    curve.amplitude = (amplitude.values.array() * std::numbers::ln10 / 20).exp();
    unit.clear();
  }
  if (phase != nullptr) {
    curve.phase = in_radians(record, *phase);
  }
  curve.amplitude =
      (frequency_hz.array() >= options.span.lower && frequency_hz.array() <= options.span.upper)
          .select(curve.amplitude, greyfit::missing);

  greyfit::ResonanceCurveFit estimator{.fit = fit_options(options)};
  if (program.given("--measured")) {
    estimator.measured = measured_kind(options);
  }
  const greyfit::ResonanceCurveEstimate fit = estimator.estimate(curve);
  program.out() << summary(fit, {.output_unit = unit, .warnings = false});
  program.note(fit);
  if (program.wants_report()) {
    program.write(
        oscillator_report(fit, greyfit::with_unit(amplitude.name, unit), {.output_unit = unit}));
  }
  program.print(results(fit));
}

}  // namespace oscillator
