/// @file
/// The bodies of io/to_frequency_response.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/channel_checks.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/response_units.hpp"
#include "greyfit/io/to_frequency_response.hpp"

namespace greyfit {
namespace detail::reading {

/// The column that is given, or else the only one for which `fits` holds, or null.
template <std::predicate<const Channel&> Test>
[[nodiscard]] const Channel* pick(const Record& record, const Column& given, std::string_view what,
                                  const Test& fits) {
  std::vector<const Channel*> found;
  if (!given.empty()) {
    found.push_back(&column(record, given));
  } else {
    found = all_columns(record);
    std::erase_if(found, [&](const Channel* channel) { return !fits(*channel); });
  }
  require(found.size() <= 1, record.name, ": ", what, " could be any of ", list_columns(found),
          "; say which");
  if (found.empty()) {
    return nullptr;
  }
  require_numbers(record, *found.front());
  return found.front();
}

GREYFIT_LAZY [[nodiscard]] inline const Channel* pick_named(const Record& record,
                                                            const Column& given,
                                                            std::string_view what,
                                                            std::string_view words) {
  return pick(record, given, what,
              [&](const Channel& channel) { return has_word(channel.name, words); });
}

/// A phase without a unit is known to be in degrees only if it jumps by more than 2 pi.
GREYFIT_LAZY [[nodiscard]] inline double radians_per_unit(const Record& record,
                                                          const Channel& phase,
                                                          const std::string& given) {
  const std::string unit = given.empty() ? concat(phase.name, " ", phase.unit) : given;
  if (const auto angle = find_unit(given.empty() ? phase.unit : given, dimension::none);
      angle && angle->angle == 1) {
    return angle->factor;
  }
  if (has_word(unit, "rad|radian|radians")) {
    return 1;
  }
  const Index steps = phase.values.size() - 1;
  const bool jumps =
      ((phase.values.tail(steps) - phase.values.head(steps)).array().abs() > 7).any();
  require(has_word(unit, "deg|degree|degrees|\xC2\xB0|grad") || (given.empty() && jumps),
          record.name,  // °
          ": the phase '", phase.name,
          "' may be in degrees or radians; add [deg] or [rad] to its "
          "heading, or set ResponseColumns::phase_unit");
  return std::numbers::pi / 180;
}

GREYFIT_LAZY inline void set_from_polar(FrequencyResponse& response, const Record& record,
                                        const Channel& magnitude, const Channel& phase,
                                        const std::string& phase_unit) {
  const bool decibels = contains(fold(magnitude.unit), "db") || has_word(magnitude.name, "db") ||
                        magnitude.name.ends_with("dB");
  const double radians = radians_per_unit(record, phase, phase_unit);
  // `dB re 1e-6 m/N` gives the reference and its unit.
  double reference = 1;
  response.unit = magnitude.unit;
  if (decibels) {
    std::string_view rest = magnitude.unit;
    const auto drop = [&](std::string_view word) {
      if (fold(rest).starts_with(word)) {
        rest = without_brackets(trim(rest).substr(word.size()));
      }
    };
    for (const std::string_view word : {"db", ",", "ref", "re", "."}) {
      drop(word);
    }
    if (Decimal number; !rest.starts_with("1/") && take_decimal(rest, '.', number)) {
      reference = to_double(number);
    }
    response.unit = trim(rest);
  }
  response.values.resize(record.rows());
  for (Index row = 0; row < record.rows(); ++row) {
    const double level = magnitude.values[row];
    if (!decibels && level < 0) {
      fail(place_of(record, row),
           ": the magnitude is negative; if it is in decibels, add [dB] to "
           "its heading");
    }
    const double size = decibels ? reference * std::pow(10.0, level / 20) : level;
    if (size > largest_measurement) {
      fail(place_of(record, row), ": ", level, " dB is too large for a measurement");
    }
    const double angle = radians * phase.values[row];
    response.values[row] = {size * std::cos(angle), size * std::sin(angle)};
  }
}

/// Sets the values and unit, and returns the channel that describes them.
GREYFIT_LAZY inline const Channel& set_values(FrequencyResponse& response, const Record& record,
                                              const ResponseColumns& columns) {
  if (columns.magnitude.empty() && columns.phase.empty()) {
    const Channel* real = pick(record, columns.real, "the real part", [&](const Channel& channel) {
      return (channel.imaginary.size() > 0 &&
              (channel.function.empty() || record.channels.size() == 1)) ||
             has_word(channel.name, "real|re|realteil");
    });
    const bool complex = real != nullptr && real->imaginary.size() > 0;
    const Channel* imaginary =
        complex ? real
                : pick_named(record, columns.imaginary, "the imaginary part",
                             "imag|imaginary|im|imagin\xC3\xA4rteil");  // imaginärteil
    if (real != nullptr && imaginary != nullptr) {
      const bool both = !real->unit.empty() && !imaginary->unit.empty();
      const auto alike = both ? find_conversion(imaginary->unit, real->unit) : Conversion{};
      require(alike.has_value(), record.name, ": the real part is in ", real->unit,
              " but the imaginary part in ", imaginary->unit);
      response.values.resize(record.rows());
      response.values.real() = real->values;
      response.values.imag() = (complex ? real->imaginary : imaginary->values) * alike->factor;
      response.unit = real->unit.empty() ? imaginary->unit : real->unit;
      return *real;
    }
  }
  const Channel* magnitude =
      pick(record, columns.magnitude, "the magnitude", [](const Channel& channel) {
        return has_word(channel.name, "magnitude|mag|amplitude|amp|ampl|abs|modulus|gain|betrag") ||
               channel.name.starts_with('|') || fold(channel.unit).starts_with("db");
      });
  const Channel* phase = pick_named(record, columns.phase, "the phase", "phase|angle|arg|pha|phi");
  require(magnitude != nullptr && phase != nullptr, record.name,
          ": a frequency response needs columns 'real' and 'imag', or 'magnitude' and 'phase'; "
          "the columns are ",
          list_columns(all_columns(record)));
  set_from_polar(response, record, *magnitude, *phase, columns.phase_unit);
  return *magnitude;
}

/// Brings a response to SI units, to motion over force, and to the positive axes.
GREYFIT_LAZY inline void standardise(FrequencyResponse& response, const Channel& source) {
  const std::optional<Unit> unit = response_unit(response.unit);
  Ratio ratio = source.reciprocal_kind == ResponseKind::other ? Ratio{source.kind}
                                                              : Ratio{source.reciprocal_kind, true};
  for (const Ratio& witness : {unit ? ratio_of(*unit) : Ratio{}, ratio_of_name(source.name)}) {
    ratio = ratio.known() ? ratio : witness;
  }
  response.kind = ratio.kind;
  const bool opposed = (source.point.direction < 0) != (source.reference.direction < 0);
  const double factor = unit ? unit->factor : 1;
  response.values *= opposed ? -factor : factor;
  if (ratio.reciprocal) {
    for (std::complex<double>& value : response.values) {
      value = std::abs(value) > 0 ? 1.0 / value : std::complex(missing, missing);
    }
  }
  if (unit && (factor != 1 || ratio.reciprocal)) {
    response.unit = response_symbol(unit->pow(ratio.reciprocal ? -1 : 1));
  } else if (ratio.reciprocal && !response.unit.empty()) {
    response.unit = concat("1/(", response.unit, ")");
  }
}

GREYFIT_LAZY [[nodiscard]] inline std::optional<Eigen::VectorXd> frequencies_in(
    const Record& record, const Column& given) {
  const bool has_axis = record.axis && record.axis->unit == "Hz" && given.empty();
  const Channel* frequency =
      has_axis ? &*record.axis : pick(record, given, "the frequency", [](const Channel& one) {
        return frequency_scale(one).has_value();
      });
  if (frequency == nullptr) {
    for (const Channel& channel : record.channels) {
      if (has_word(channel.name, frequency_words)) {
        require_numbers(record, channel);
      }
    }
    return std::nullopt;
  }
  require_no_gaps(record, *frequency, "the frequency");
  require_plausible(record, *frequency);
  const auto scale = frequency->unit.empty() ? frequency_scale(*frequency).value_or(1)
                                             : hertz_per(frequency->unit);
  // A first column without a heading is taken for time, until it is named as the frequency.
  const bool assumed = record.axis && frequency == &*record.axis && frequency->position > 0 &&
                       std::ranges::count(record.warnings, "assumed_time", &Warning::code) > 0;
  require(scale || assumed, record.name, ": '", frequency->unit, "' is not a unit of frequency");
  return Eigen::VectorXd(frequency->values * scale.value_or(1));
}

}  // namespace detail::reading

GREYFIT_LAZY std::optional<Eigen::VectorXd> frequencies_hz(const Record& record) {
  return record.runs_along_time() ? std::nullopt : detail::reading::frequencies_in(record, {});
}

GREYFIT_LAZY FrequencyResponse to_frequency_response(const Record& record,
                                                     const ResponseColumns& columns) {
  namespace reading = detail::reading;
  std::optional<Eigen::VectorXd> hertz = reading::frequencies_in(record, columns.frequency);
  if (!hertz) {
    detail::fail(record.name, " has no frequency column; its columns are ",
                 reading::list_columns(reading::all_columns(record)));
  }
  FrequencyResponse response{.frequency_hz = std::move(*hertz), .name = record.name};
  const Channel& source = reading::set_values(response, record, columns);
  detail::require(source.function.empty() || columns.kind, record.name, ": the file marks '",
                  source.name, "' as ", source.function, ", not as a frequency response");
  reading::standardise(response, source);
  response.kind = columns.kind.value_or(response.kind);
  return response;
}

}  // namespace greyfit
