/// @file
/// The modal fit of a test with forces, which believes only those that pass their checks.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/force_checks.hpp"
#include "greyfit/detail/modal/unforced_fit.hpp"

namespace greyfit::detail {

/// Leaves out each run whose force is at fault, unless all are. It then returns their faults.
GREYFIT_LAZY [[nodiscard]] inline std::string drop_faulty_runs(ModalRecord& record,
                                                               Findings& findings) {
  std::vector<Experiment> sound;
  std::string faults;
  for (Index n = 0; n < std::ssize(record.runs); ++n) {
    const Experiment& run = record.runs[n];
    const bool hammer =
        is_hammer_test({.runs = {{.inputs = run.inputs}}, .excitation = record.excitation});
    const std::string fault = run.inputs.cols() == 1 ? fault_of_force(run, hammer) : "";
    if (fault.empty()) {
      sound.push_back(run);
    } else {
      faults +=
          concat(faults.empty() ? "" : ", and ", "the force in ", label_of(run, n), " ", fault);
    }
  }
  if (faults.empty() || sound.empty()) {
    return faults;
  }
  record.runs = std::move(sound);
  findings.add(modal_finding::left_out, faults + ", so only the other repeats are fitted");
  return "";
}

/// The outputs of a lone record are fitted alone if its force is at fault, or explains too little.
GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_checked(const ModalTest& test,
                                                           const ModalSettings& settings) {
  std::vector<ModalRecord> records = test.records;
  const bool lone = test.responses.empty() && records.size() == 1 &&
                    records[0].runs[0].inputs.cols() == 1 &&
                    records[0].runs[0].samples() >= least_unforced_samples;
  Findings findings;
  std::string faults;
  for (ModalRecord& record : records) {
    if (faults = drop_faulty_runs(record, findings); !faults.empty()) {
      findings.add(modal_finding::bad_force, faults,
                   "check that channel and its cable, or leave that record out");
    }
  }
  std::optional<ModalOutcome> forced;
  std::size_t least_modes = 0;  // That the outputs alone must show to replace it.
  if (faults.empty() || !lone) {
    ModalOutcome outcome = fit_forced(test.responses, records, settings);
    outcome.findings.add(findings);
    const auto explains_under = [&](double share) {
      return std::ranges::all_of(outcome.estimate.responses,
                                 [&](const FittedResponse& one) { return one.frac < share; });
    };
    const auto has = [&](const FindingKind& kind) { return outcome.findings.has(kind); };
    constexpr double little = 0.25;
    constexpr double nearly_all = 0.9;
    const bool fails = (outcome.estimate.modes.empty() && settings.drop_hz.empty()) ||
                       has(modal_finding::bad_force);
    // Where other forces drive a mode more than this one does, their motion says more of it.
    const bool shaken =
        !outcome.distorted && settings.drop_hz.empty() && explains_under(nearly_all);
    if (!lone || has(modal_finding::clipped) || !(fails || shaken || explains_under(little))) {
      return outcome;
    }
    const bool lacks = has(modal_finding::undriven) || has(modal_finding::unfitted_peak) ||
                       has(modal_finding::unresolved_damping) || has(modal_finding::not_converged);
    least_modes = outcome.estimate.modes.size() + (lacks ? 0 : 1);
    faults = concat("the force in ", label_of(records[0].runs[0], 0),
                    fails ? " explains no mode" : " explains little of the motion of some modes");
    if (!fails && !explains_under(little)) {
      forced = std::move(outcome);
    }
  }
  for (Experiment& run : records[0].runs) {
    run.inputs.resize(0, 0);
  }
  ModalOutcome outcome = fit_unforced(records[0], settings);
  if (forced && outcome.estimate.modes.size() < least_modes) {
    return std::move(*forced);
  }
  const bool none = outcome.estimate.modes.empty();
  outcome.findings.add(none ? modal_finding::bad_force : modal_finding::outputs_alone,
                       faults + (none ? ", and the outputs alone show no mode"
                                      : ", so the outputs are fitted alone"),
                       "check the force's channel, its range and its cable");
  return outcome;
}

}  // namespace greyfit::detail
