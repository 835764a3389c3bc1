#include "options.hpp"

#include <array>

#include "greyfit/core/units.hpp"

namespace oscillator {

void add_options(support::Program& program, Options& options) {
  program.option(
      "FILE...", options.files,
      "Records in time, or resonance curves with any free decays; with none, simulated data");
  program.group("Data");
  program.option(
      "--output COLUMN", options.output,
      "The measured motion, by name or position; by default the one column that oscillates");
  program.choice("--measured KIND", options.measured,
                 "What that column holds, if its unit does not say",
                 {"displacement", "velocity", "acceleration"});
  program.option("--input COLUMN", options.input, "A measured force or drive signal");
  program.option("--phase COLUMN", options.phase,
                 "A resonance curve's phase, in rad or in degrees");
  program.choice("--drive KIND", options.drive,
                 "A resonance curve's: a steady force, a base with the motion relative to it, or "
                 "one with the motion absolute; by default the curve decides",
                 {"force", "base", "transmitted"});
  program.option("--harmonic", options.harmonic, "The forcing is one unmeasured sinusoid");
  program.choice("--interpolation KIND", options.interpolation,
                 "What the input did between its samples",
                 {"hold", "linear", "cubic", "sinc", "auto"});
  program.option("--from T", options.span.lower,
                 "Fit from this time, in s on the file's axis, and do not look for the decays. For "
                 "a resonance curve, in Hz");
  program.option("--to T", options.span.upper, "Fit up to this time");
  program.option("--raw", options.raw,
                 "Trust every sample: do not look for clipping, outliers, dropouts, drift, hum or "
                 "other modes");
  program.option("--noise SHARE", options.noise, "Noise on simulated data, as a share of its RMS");
  program.group("Model");
  program.list("--terms NAME,...", options.terms,
               "Of linear_damping, quadratic_damping, cubic_damping, van_der_pol_damping, "
               "coulomb_friction, linear_stiffness, quadratic_stiffness and cubic_stiffness; by "
               "default they are chosen from the data");
  program.option("--fix NAME=VALUE", options.fixes, "Hold a parameter; may be repeated");
  program.option("--bound NAME=LOW:HIGH", options.bounds, "Limit a parameter; a side may be empty");
  program.group("Method");
  program.choice("--method NAME", options.method, "The estimator",
                 {"output-error", "weak-form", "zero-crossing"});
  program.option("--process-noise", options.process_noise,
                 "Fit an unmeasured random force as well, by a Kalman filter; with no --input, for "
                 "ambient vibration");
  program.choice("--loss KIND", options.loss, "A robust loss, against outliers",
                 {"squared", "huber", "soft-l1", "cauchy"});
  program.choice("--crossings WHICH", options.crossings, "For the zero-crossing method",
                 {"steady", "transient", "mixed"});
  program.list("--steady-from TJ,TA", options.steady_from,
               "Its steady zeros of J and of the acceleration are the first from these times, and "
               "not the last");
  program.option("--rank", options.rank,
                 "Try each subset of the nonlinear terms, and report the best: by validation if "
                 "there is any, else by BIC");
  program.group("Validation");
  program.option("--validate FROM:TO", options.validation_spans,
                 "Score a simulation of this span; may be repeated");
  program.option("--validate-file FILE", options.validation_files,
                 "Score a simulation of another run; may be repeated");
  program.option("--warmup SAMPLES", options.warmup,
                 "Fit the initial state to so many first samples, and score the rest");
  program.output("--write-model OUT.txt", options.model_file,
                 "Write what was found as a model file, for simulate and fit");
  program.add_read_flags();
  program.add_study_flags();
  program.call("OscillatorFit::find_decays", "--from or --to");
  program.call("ProcessNoiseFit", "--process-noise");
  program.call("OscillatorFit::delay", "--fix delay");
}

void check_options(const support::Program& program, const Options& options) {
  const auto refuse = [&](const std::string& flag, bool idle, const std::string& reason) {
    if (program.given(flag) && idle) {
      throw support::UsageError(flag + " " + reason);
    }
  };
  for (const char* flag :
       {"--output", "--input", "--phase", "--drive", "--time", "--rate", "--validate-file"}) {
    refuse(flag, options.files.empty(), "needs a file to fit");
  }
  refuse("--noise", !options.files.empty(), "is for simulated data, which take no file");
  refuse("--noise", options.noise.value_or(0) < 0, "cannot be negative");
  refuse("--input", options.harmonic, "and --harmonic exclude each other");
  refuse("--from", options.span.lower >= options.span.upper, "must come before --to");
  refuse("--loss", options.method != "output-error", "is for --method output-error");
  refuse("--rank", options.method != "output-error", "is for --method output-error");
  refuse("--raw", options.method != "output-error", "is for --method output-error");
  for (const char* flag :
       {"--method", "--loss", "--rank", "--raw", "--validate", "--validate-file"}) {
    refuse(flag, options.process_noise, "and --process-noise exclude each other");
  }
  refuse("--crossings", options.method != "zero-crossing", "is for --method zero-crossing");
  refuse("--steady-from", options.method != "zero-crossing" || options.crossings == "transient",
         "is for the steady crossings of --method zero-crossing");
  refuse("--steady-from", options.steady_from.size() != 2, "takes two times");
  refuse("--warmup", options.warmup < 0, "cannot be negative");
}

greyfit::LeastSquares fit_options(const Options& options) {
  return {.loss = {choose<greyfit::Loss::Kind>(options.loss,
                                               {"squared", "huber", "soft-l1", "cauchy"})}};
}

greyfit::Measured measured_kind(const Options& options) {
  return choose<greyfit::Measured>(options.measured, {"displacement", "velocity", "acceleration"});
}

std::optional<greyfit::Measured> stated_kind(const support::Program& program,
                                             const Options& options,
                                             const greyfit::Channel& channel) {
  namespace dimension = greyfit::dimension;
  std::optional<greyfit::Measured> by_unit;
  // A rate of turning counts, but a frequency in Hz may be any sensor's reading.
  const auto is = [&](const greyfit::Dimensions& along) {
    const auto about = greyfit::find_unit(channel.unit, along / dimension::length);
    return greyfit::find_unit(channel.unit, along) || (about && about->angle == 1);
  };
  if (is(dimension::acceleration)) {
    by_unit = greyfit::Measured::acceleration;
  } else if (is(dimension::velocity)) {
    by_unit = greyfit::Measured::velocity;
  } else if (is(dimension::length)) {
    by_unit = greyfit::Measured::displacement;
  }
  return program.given("--measured") ? measured_kind(options) : by_unit;
}

std::string displacement_unit(const std::string& unit, greyfit::Measured measured) {
  const auto order = static_cast<int>(measured);
  if (unit.empty() || order == 0) {
    return unit.empty() ? "unit" : unit;
  }
  for (const std::string length : {"m", "cm", "mm", "um", "in", "ft", "rad", "deg"}) {
    const auto change = greyfit::find_conversion(unit, length + (order == 1 ? "/s" : "/s^2"));
    if (change && std::abs(change->factor - 1) < 1e-12) {
      return length;
    }
  }
  return unit + (order == 1 ? " s" : " s^2");
}

void to_common_unit(Eigen::Ref<Eigen::VectorXd> values, const greyfit::Channel& channel,
                    const std::string& file, std::string& unit) {
  unit = unit.empty() ? channel.unit : unit;
  if (!channel.unit.empty() && channel.unit != unit) {
    std::ranges::transform(values, values.begin(),
                           greyfit::conversion(channel.unit, unit,
                                               support::concat("'", channel.name, "' of ", file,
                                                               ", to match an earlier file,")));
  }
}

std::pair<std::string, std::string> split_assignment(const std::string& word,
                                                     const std::string& usage) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) {
    throw support::UsageError("'" + word + "' does not fit " + usage);
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

greyfit::Interval parse_interval(const std::string& word, const std::string& usage) {
  const std::size_t colon = word.find(':');
  greyfit::Interval interval;
  if (colon != std::string::npos && colon > 0) {
    support::parse_word(word.substr(0, colon), interval.lower);
  }
  if (colon != std::string::npos && colon + 1 < word.size()) {
    support::parse_word(word.substr(colon + 1), interval.upper);
  }
  if (colon == std::string::npos || interval.lower >= interval.upper) {
    throw support::UsageError("'" + word + "' does not fit " + usage + ", with the lesser first");
  }
  return interval;
}

}  // namespace oscillator
