/// @file
/// From a Record to a FrequencyResponse, whichever way the file spells complex numbers.
#pragma once

#include <optional>
#include <string>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/to_experiment.hpp"

namespace greyfit {

/// Which columns of a record hold a frequency response. Those left out are found by their names.
struct ResponseColumns {
  Column frequency{};                  ///< In Hz unless its unit is kHz, rad/s or rpm.
  Column real{};                       ///< The real part, or a complex channel.
  Column imaginary{};                  ///< The imaginary part.
  Column magnitude{};                  ///< Linear, or 20 log10 of that if its heading says dB.
  Column phase{};                      ///< In the unit that its heading or `phase_unit` gives.
  std::string phase_unit{};            ///< `deg` or `rad`, for a heading that does not say.
  std::optional<ResponseKind> kind{};  ///< Overrides what the file's unit or names say.
};

/// The frequency of each row in Hz, in any order, as for a resonance curve. Nothing if the record
/// runs along time or has no frequency column.
/// @throws InvalidArgument if several columns could be the frequency, or one is missing.
GREYFIT_LAZY [[nodiscard]] std::optional<Eigen::VectorXd> frequencies_hz(const Record& record);

/// The frequency response in a record: a complex channel, real and imaginary columns, or magnitude
/// and phase. The kind comes from the file's unit, codes or names. Values in a known unit are
/// brought to SI, force over motion is inverted, and a sensor or force that points against its axis
/// changes the sign.
/// @throws InvalidArgument if the columns are not clear, a frequency is missing, or the phase
/// could be in degrees or radians; and for a spectrum or coherence, unless `kind` is given.
GREYFIT_LAZY [[nodiscard]] FrequencyResponse to_frequency_response(
    const Record& record, const ResponseColumns& columns = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/to_frequency_response-inl.hpp"
#endif
