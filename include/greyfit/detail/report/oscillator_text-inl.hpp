/// @file
/// The bodies of report/oscillator_text.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "greyfit/io/labels.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/oscillator_text.hpp"

namespace greyfit {
namespace detail {

class OscillatorWriter {
 public:
  /// Refers to the estimate.
  explicit OscillatorWriter(const Estimate& estimate) : estimate_(estimate) {}

  /// Whether the estimate has a parameter that is not held at 0.
  GREYFIT_LAZY [[nodiscard]] bool has(std::string_view name) const {
    const std::vector<Index> copies = find_all(estimate_.parameters, name);
    return !copies.empty() &&
           !(estimate_.parameters[copies[0]].fixed && estimate_.parameters[copies[0]].value == 0);
  }

  /// Declares a parameter, with its first copy's value. @returns Its name.
  GREYFIT_LAZY std::string declared(const std::string& name) {
    const ParameterEstimate& found =
        estimate_.parameters[require_all(estimate_.parameters, name)[0]];
    require(std::isfinite(found.value), "the estimate has no value of '", name, "' to write");
    add(concat("parameter ", name, " = ", format_number(found.value, 12),
               found.name != name ? " per_run" : "", found.fixed ? " fixed" : "",
               found.unit.empty() ? "" : "  # ", printable(found.unit)));
    return name;
  }

  /// Declares the coefficients of the built-in terms. @returns Their forces, each subtracted.
  GREYFIT_LAZY std::string forces() {
    const std::string sign =
        has("friction_smoothing") ? "tanh(v/" + declared("friction_smoothing") + ")" : "sign(v)";
    const std::array<std::string, term_table.size()> formulas{"v",  "abs(v)*v", "v^3", "q^2*v",
                                                              sign, "q",        "q^2", "q^3"};
    std::string sum;
    for (std::size_t k = 0; k < formulas.size(); ++k) {
      if (const std::string name(term_table[k].name); has(name)) {
        sum += " - " + declared(name) + "*" + formulas[k];
      }
    }
    return sum;
  }

  void add(const std::string& line) { text_ += line + "\n"; }

  /// Ends with the rates and the output, whose formula is `measured` and then `added`.
  GREYFIT_LAZY [[nodiscard]] std::string finished(const std::string& acceleration,
                                                  Measured measured, const std::string& added,
                                                  std::string_view output) {
    constexpr std::string_view taken =
        " t pi e in if log exp fixed per_run delay before when noise curve constant parameter "
        "state "
        "input output abs sign min max sqrt sin cos tan asin acos atan atan2 sinh cosh tanh force "
        "base_acceleration mass frequency phase ";
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const bool plain =
        !output.empty() && is_letter(output[0]) &&
        std::ranges::all_of(
            output, [&](char c) { return is_letter(c) || c == '_' || (c >= '0' && c <= '9'); }) &&
        taken.find(concat(" ", output, " ")) == std::string_view::npos &&
        find_all(estimate_.parameters, output).empty();
    add("\nq' = v\nv' = " +
        (acceleration.starts_with(" - ") ? "-" + acceleration.substr(3) : acceleration));
    add(concat("output ", plain ? output : "y", " = ",
               std::array{"q", "v", "v'"}[static_cast<int>(measured)], added));
    return concat("# Written by greyfit\n# An oscillator, from a fit that is ",
                  to_string(estimate_.verdict), ". Its numbers are in the units of that fit.\n",
                  text_);
  }

 private:
  const Estimate& estimate_;
  std::string text_;
};

}  // namespace detail

GREYFIT_LAZY std::string model_text(const OscillatorEstimate& estimate, std::string_view output) {
  const Oscillator& oscillator = estimate.oscillator;
  detail::require(detail::position_of(oscillator, detail::TermKind::custom) < 0,
                  "a term of your own cannot be written as text");
  detail::OscillatorWriter writer(estimate);
  std::string force = writer.forces();
  if (oscillator.forcing == Forcing::input) {
    const std::string gain = writer.declared("input_gain");
    force = gain +
            (writer.has("input_offset") ? "*(force - " + writer.declared("input_offset") + ")"
                                        : "*force") +
            force;
    // A model's input cannot act early.
    const bool late = writer.has("delay") && estimate["delay"].value > 0;
    writer.add("input force" +
               (late ? " delay " + format_number(estimate["delay"].value, 12) : ""));
  } else if (oscillator.forcing == Forcing::none) {
    writer.add("# To drive it, add the line `input force`, and `+ force` to v'.");
  } else {
    const bool polar = oscillator.forcing == Forcing::harmonic;
    writer.declared("frequency");
    writer.declared(polar ? "amplitude" : "cosine");
    writer.declared(polar ? "phase" : "sine");
    const std::string since = detail::concat(
        "frequency*(t - ",
        format_number(estimate.spans.empty() ? 0 : estimate.spans[0].time.lower, 15), ")");
    force = (polar ? "amplitude*cos(frequency*t + phase)"
                   : "cosine*cos(" + since + ") + sine*sin(" + since + ")") +
            force;
  }
  if (estimate["mass"].value != 1 || !estimate["mass"].fixed) {
    force = "(" + force + ")/" + writer.declared("mass");
  }
  const std::string offset =
      writer.has("output_offset") ? " + " + writer.declared("output_offset") : "";
  writer.declared("initial_displacement");
  writer.declared("initial_velocity");
  writer.add("state q = initial_displacement fixed\nstate v = initial_velocity fixed");
  return writer.finished(force, oscillator.measured, offset, output);
}

GREYFIT_LAZY std::string model_text(const ResonanceCurveEstimate& estimate,
                                    std::string_view output) {
  detail::OscillatorWriter writer(estimate);
  const std::string forces = writer.forces();
  const bool forced = estimate.drive == CurveDrive::force;
  const bool absolute =
      estimate.drive == CurveDrive::transmitted && estimate.measured == Measured::acceleration;
  const std::string drive =
      forced ? writer.declared("input_gain") + "*force" : "-base_acceleration";
  writer.add(forced ? "input force  # 1 is the level of the first curve"
                    : "input base_acceleration  # q is relative to the base");
  writer.add("state q = 0 fixed\nstate v = 0 fixed");
  return writer.finished(drive + forces, estimate.measured, absolute ? " + base_acceleration" : "",
                         output);
}

}  // namespace greyfit
