/// @file
/// The kinds of finding that only an oscillator's fit has. docs/oscillator.md explains their
/// warnings.
#pragma once

#include <string_view>

#include "greyfit/detail/assess/findings.hpp"

namespace greyfit::detail::oscillator_finding {

inline constexpr Verdict bad = Verdict::unreliable;
inline constexpr Verdict rough = Verdict::approximate;
inline constexpr std::string_view choose_span =
    "choose the span yourself: see OscillatorFit::find_decays";
inline constexpr std::string_view simulate = "use output error";
inline constexpr std::string_view undrive =
    "fit only a part in which nothing drives the system, or give the force as an input";

inline constexpr FindingKind no_oscillation{
    "no_oscillation", bad, "check the column and the span, or excite the system more"};
inline constexpr FindingKind steady_state{
    "unidentifiable", bad, "include the transient, or fix the phase or the stiffness"};
inline constexpr FindingKind grows{"negative_damping", bad, undrive};
inline constexpr FindingKind no_spring{"", bad, "check the span and the terms"};
inline constexpr FindingKind no_frequency{
    "", bad, "record a motion that swings, with less noise, or fix the stiffness"};
inline constexpr FindingKind no_damping{
    "", bad, "record more cycles, and make sure that nothing drives the system"};
inline constexpr FindingKind disturbed{"", bad, "measure it, or fit it with ProcessNoiseFit"};
inline constexpr FindingKind idle_drive{
    "", bad, "check the input and the sensor, or fit the record as a free decay"};
inline constexpr FindingKind wrong_span{"", bad, choose_span};
inline constexpr FindingKind sensor_creeps{"", bad,
                                           "record without AC coupling, and from the release on"};
inline constexpr FindingKind poor_fit{"poor_fit", bad, simulate};
inline constexpr FindingKind unsound_method{"", bad, simulate};

inline constexpr FindingKind off_resonance{"", bad, "measure on both sides of the peak"};
inline constexpr FindingKind no_peak{"", bad,
                                     "measure a wider range of frequencies, with less noise"};
inline constexpr FindingKind no_width{
    "", bad, "measure more points near it, or the phase; on a bent curve, sweep towards its tip"};
inline constexpr FindingKind idle_decays{"", bad, "leave them out"};
inline constexpr FindingKind unlike_decays{
    "unlike_decays", bad, "check their units, and fit each kind by itself to compare them"};

inline constexpr FindingKind partly_grows{"negative_damping", rough, undrive};
inline constexpr FindingKind vague_span{"", rough, choose_span};
inline constexpr FindingKind noisy_input{
    "", rough, "log the input with less noise, or fit it with ProcessNoiseFit"};
inline constexpr FindingKind forced_mode{"", rough, "fit a model with both modes"};
inline constexpr FindingKind vague_friction{"", rough, "sample faster, or measure the velocity"};
inline constexpr FindingKind rough_method{"", rough, simulate};

}  // namespace greyfit::detail::oscillator_finding
