/// @file
/// What a modal fit can find to say about its result.
#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/assess/findings.hpp"

namespace greyfit::detail {
namespace modal_finding {

// Rivals that the fit has allowed for, and choices that it has made.
inline constexpr FindingKind broad_pole{"broad_pole"};
inline constexpr FindingKind conjugated{"conjugated"};
inline constexpr FindingKind delay{"delay"};
inline constexpr FindingKind double_hit{"double_hit"};
inline constexpr FindingKind double_mode{"double_mode"};
inline constexpr FindingKind echo{"echo"};
inline constexpr FindingKind free_decay{"free_decay"};
inline constexpr FindingKind hum{"hum"};
inline constexpr FindingKind left_out{"left_out"};
inline constexpr FindingKind moving_peak{"moving_peak"};
inline constexpr FindingKind weak_force{"weak_force"};

inline constexpr FindingKind clipped{"clipped", Verdict::approximate};
inline constexpr FindingKind distorted_peak{"distorted_peak", Verdict::approximate};
inline constexpr FindingKind doubtful_mode{"doubtful_mode", Verdict::approximate};
inline constexpr FindingKind harmonic{"harmonic", Verdict::approximate};
inline constexpr FindingKind kept_mode{"kept_mode", Verdict::approximate};
inline constexpr FindingKind leakage{"leakage", Verdict::approximate};
inline constexpr FindingKind rough_force{"rough_force", Verdict::approximate};
inline constexpr FindingKind outputs_alone{"outputs_alone", Verdict::approximate, "", true};
inline constexpr FindingKind silent{
    "silent_response", Verdict::approximate,
    "unless the structure stands still there, check the sensor and its cable"};
inline constexpr FindingKind undriven{"undriven_mode", Verdict::approximate};
inline constexpr FindingKind unsteady{"unsteady", Verdict::approximate};
inline constexpr FindingKind pattern{"smooth_error", Verdict::approximate};
inline constexpr FindingKind unfitted_peak{"unfitted_peak", Verdict::approximate};
inline constexpr FindingKind unresolved_damping{"unresolved_damping", Verdict::approximate};

inline constexpr FindingKind bad_force{"bad_force", Verdict::unreliable, "", true};
inline constexpr FindingKind no_mode{"no_mode", Verdict::unreliable};
inline constexpr FindingKind not_converged{"not_converged", Verdict::unreliable};
inline constexpr FindingKind overloaded{"", Verdict::unreliable};
inline constexpr FindingKind too_few_modes{"", Verdict::unreliable};
inline constexpr FindingKind unlike{"", Verdict::unreliable};

}  // namespace modal_finding

/// Adds a finding that lists the items for which `words` gives any, if there are such.
template <class Item>
void add_for(Findings& findings, const FindingKind& kind, std::string_view before,
             const std::vector<Item>& items, const std::invocable<const Item&> auto& words,
             std::string_view after = {}, std::string advice = {}) {
  std::string list;
  for (const Item& item : items) {
    const std::string own = words(item);
    list += list.empty() || own.empty() ? own : ", " + own;
  }
  if (!list.empty()) {
    findings.add(kind, concat(before, list, after), std::move(advice));
  }
}

/// The same for some frequencies.
inline void add_at(Findings& findings, const FindingKind& kind, std::string_view before,
                   std::vector<double> hz, std::string_view after, std::string advice = {}) {
  std::ranges::sort(hz);
  add_for(
      findings, kind, concat(before, " "), hz, [](double one) { return rounded(one, 5); },
      concat(" Hz", after), std::move(advice));
}

}  // namespace greyfit::detail
