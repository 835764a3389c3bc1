/// @file
/// The measurements of a modal test: frequency responses, or time records with or without forces.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit {

/// How a measured force acts.
enum class ForceKind : std::uint8_t {
  automatic,   ///< A hammer if 2% of the samples hold half of the force's power.
  hammer,      ///< One or more hits, on a structure at rest.
  continuous,  ///< Noise, a sweep, or anything else.
};

/// What one column of a time record is.
struct ModalChannel {
  std::string name{};                       ///< For messages and reports.
  ResponseKind kind = ResponseKind::other;  ///< That of an output's response to a force.
  TestPoint point{};                        ///< Where it was measured, if that is known.
  std::string unit{};                       ///< Empty for a force or a motion in SI.
};

/// The time records of one arrangement of forces and sensors. Each output gives a response to each
/// force: every output's to the first force, then to the second. Without a force, it gives one.
struct ModalRecord {
  std::vector<Experiment> runs{};       ///< Repeats, with the forces as inputs and the axis in s.
  std::vector<ModalChannel> outputs{};  ///< One for each column of the outputs, or none.
  std::vector<ModalChannel> inputs{};   ///< Likewise.
  ForceKind excitation = ForceKind::automatic;  ///< See ForceKind.
};

/// All that was measured on one structure. The responses come first in every result.
struct ModalTest {
  std::vector<MeasuredFrf> responses{};  ///< As an analyser saves them.
  std::vector<ModalRecord> records{};    ///< As they were sampled.
  std::vector<Warning> warnings{};       ///< What reading them had to assume; passed to the result.
};

/// The classical frequency response of each output, with its coherence: impact_frf() for a hammer,
/// unless a segment length or a period is given, and else estimate_frf(). The kinds are the
/// record's.
/// @throws InvalidArgument unless there is one force, and one run if Welch's method is used; or as
/// those functions.
GREYFIT_LAZY [[nodiscard]] std::vector<MeasuredFrf> frequency_responses(
    const ModalRecord& record, const FrfOptions& options = {});

namespace detail {

/// Refuses runs that differ in their columns, and a column that is constant or has a gap.
GREYFIT_LAZY void check_modal_record(const ModalRecord& record);

/// Whether a record with a force is of hits.
GREYFIT_LAZY [[nodiscard]] bool is_hammer_test(const ModalRecord& record);

/// The name, kind and points of one response of a record.
GREYFIT_LAZY [[nodiscard]] MeasuredFrf blank_response(const ModalRecord& record, Index output,
                                                      Index input);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/modal/modal_test-inl.hpp"
#endif
