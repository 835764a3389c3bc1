/// @file
/// What the stages of a drive fit find, and the one place where that becomes a verdict.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/estimate.hpp"

namespace greyfit::detail::driving {

struct Finding {
  /// Of those with the worst verdict, the first gives the reason.
  enum class Kind : std::uint8_t {
    wiring,
    cancelled,
    not_converged,
    unphysical,
    hidden_load,
    large_misfit,
    biased_inertia,
    unexcited,
    undetermined,

    one_way,
    poor_symmetry,
    few_values,
    misfit,
    noisy_acceleration,
    rival,
    vague_detail,
    at_bound,
    poor_at_stops,
    prior_ignored,
    untested,

    wrapped,
    stale,
    spikes,
    gaps,
    delay,
    offsets,
    spring,
    weight,
    cogging,
    compliance,
    simulated,
    stops_fitted,
    made_physical,
    redundant,
  };

  Kind kind = Kind::wiring;
  std::string message{};
};

using Findings = std::vector<Finding>;

[[nodiscard]] inline bool has(const Findings& findings, Finding::Kind kind) {
  return std::ranges::count(findings, kind, &Finding::kind) > 0;
}

struct Consequence {
  Verdict verdict = Verdict::good;
  std::string_view code{};  ///< Of its warning; empty for none.
  std::string_view advice{};
};

[[nodiscard]] inline Consequence consequence_of(Finding::Kind kind) {
  using enum Finding::Kind;
  constexpr Verdict bad = Verdict::unreliable;
  constexpr Verdict rough = Verdict::approximate;
  constexpr Verdict good = Verdict::good;
  constexpr std::string_view excite = "log a run that moves each drive both ways at many speeds";
  constexpr std::string_view extend =
      "try another friction law, look for a missing term, and validate on another run";
  // clang-format off
  switch (kind) {
    case wiring: return {bad, "wiring", "mend the logs' columns, and fit again"};
    case cancelled: return {bad, "", "let it run to its end"};
    case not_converged: return {bad, "", "allow it more iterations, or try a simpler friction law"};
    case unphysical: return {bad, "unphysical", "check the signs, the units and the geometry"};
    case hidden_load: return {bad, "hidden_load",
        "add a run at another frequency, or say with DriveOptions::loads that there is no such load"};
    case large_misfit: return {bad, "", extend};
    case biased_inertia: return {bad, "", "use the joint fit with a richer friction law"};
    case unexcited: return {bad, "unidentifiable", "log a run that accelerates more"};
    case undetermined: return {bad, "", excite};
    case one_way: return {rough, "one_direction", "add a run the other way, or fix the offset"};
    case poor_symmetry: return {rough, "poor_symmetry", "stiffen the controller, or use the joint fit"};
    case few_values: return {rough, "few_values", "log for longer"};
    case misfit: return {rough, "", extend};
    case noisy_acceleration: return {rough, "noisy_acceleration",
        "move faster, lower the force cutoff, or use a finer encoder"};
    case rival: return {rough, "rival", "log a run with more frequencies and a longer travel"};
    case vague_detail: return {rough, "", excite};
    case at_bound: return {rough, "", "check the bound, or try another friction law"};
    case poor_at_stops: return {rough, "poor_at_stops",
        "to predict forces at the stops, use the joint fit with Dahl or LuGre friction"};
    case prior_ignored: return {rough, "", "use Metropolis"};
    case untested: return {rough, "", "set check_residuals"};
    case wrapped: return {good, "wrapped"};
    case stale: return {good, "stale_position"};
    case spikes: return {good, "outliers"};
    case gaps: return {good, "missing_samples"};
    case delay: return {good, "delay"};
    case offsets: return {good, "force_offsets"};
    case spring: return {good, "spring"};
    case weight: return {good, "weight"};
    case cogging: return {good, "cogging"};
    case compliance: return {good, "compliant_load"};
    case simulated: return {good, "simulated"};
    case stops_fitted: return {good, "stops_fitted"};
    case made_physical: return {good, "made_physical"};
    case redundant: return {good, "unidentifiable"};
  }
  // clang-format on
  return {};
}

[[nodiscard]] inline Warning warning_of(const Finding& finding) {
  return {std::string(consequence_of(finding.kind).code), finding.message};
}

/// Replaces the verdict of an estimate's least squares, which sees one equation's filtered rows and
/// takes a friction shape for as important as a mass. The findings' warnings come first.
inline void judge_findings(Estimate& estimate, const Findings& findings) {
  std::map<Finding::Kind, std::vector<Finding>> by_kind;
  for (const Finding& finding : findings) {
    by_kind[finding.kind].push_back(finding);
  }
  estimate.verdict = Verdict::unknown;
  estimate.doubt(Verdict::good, "the model explains the forces down to the noise");
  std::vector<Warning> warnings;
  for (const auto& [kind, alike] : by_kind) {
    const Consequence consequence = consequence_of(kind);
    std::string reason;
    for (const Finding& finding : alike) {
      reason += (reason.empty() ? "" : ", and ") + finding.message;
      if (!consequence.code.empty()) {
        warnings.push_back(warning_of(finding));
      }
    }
    estimate.doubt(consequence.verdict, reason, std::string(consequence.advice));
  }
  estimate.warnings.insert(estimate.warnings.begin(), warnings.begin(), warnings.end());
}

}  // namespace greyfit::detail::driving
