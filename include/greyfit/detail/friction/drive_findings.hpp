/// @file
/// The kinds of finding that only a drive fit has. docs/friction.md explains their warnings.
#pragma once

#include <string_view>

#include "greyfit/detail/assess/findings.hpp"

namespace greyfit::detail::driving::finding {

inline constexpr Verdict bad = Verdict::unreliable;
inline constexpr Verdict rough = Verdict::approximate;
inline constexpr std::string_view excite =
    "log a run that moves each drive both ways at many speeds";
inline constexpr std::string_view extend =
    "try another friction law, look for a missing term, and validate on another run";

inline constexpr FindingKind wiring{"wiring", bad, "mend the logs' columns, and fit again", true};
inline constexpr FindingKind unphysical{"unphysical", bad,
                                        "check the signs, the units and the geometry"};
inline constexpr FindingKind hidden_load{
    "hidden_load", bad,
    "add a run at another frequency, or say with DriveOptions::loads that there is no such load"};
inline constexpr FindingKind large_misfit{"", bad, extend};
inline constexpr FindingKind biased_inertia{"", bad,
                                            "use the joint fit with a richer friction law"};
inline constexpr FindingKind unexcited{"unidentifiable", bad, "log a run that accelerates more"};
inline constexpr FindingKind undetermined{"", bad, excite};

inline constexpr FindingKind one_way{"one_direction", rough,
                                     "add a run the other way, or fix the offset", true};
inline constexpr FindingKind poor_symmetry{"poor_symmetry", rough,
                                           "stiffen the controller, or use the joint fit", true};
inline constexpr FindingKind few_values{"few_values", rough, "log for longer", true};
inline constexpr FindingKind misfit{"", rough, extend};
inline constexpr FindingKind noisy_acceleration{
    "noisy_acceleration", rough, "move faster, lower the force cutoff, or use a finer encoder"};
inline constexpr FindingKind rival{"rival", rough,
                                   "log a run with more frequencies and a longer travel"};
inline constexpr FindingKind vague_detail{"", rough, excite};
inline constexpr FindingKind at_bound{"", rough, "check the bound, or try another friction law"};
inline constexpr FindingKind poor_at_stops{
    "poor_at_stops", rough,
    "to predict forces at the stops, use the joint fit with Dahl or LuGre friction"};

inline constexpr FindingKind narrow_band{};  ///< A load is barely told from the inertia.
inline constexpr FindingKind correlated{};   ///< LeastSquares has warned of such residuals.
inline constexpr FindingKind wrapped{"wrapped"};
inline constexpr FindingKind stale{"stale_position"};
inline constexpr FindingKind spikes{"outliers"};
inline constexpr FindingKind gaps{"missing_samples"};
inline constexpr FindingKind delay{"delay"};
inline constexpr FindingKind offsets{"force_offsets"};
inline constexpr FindingKind spring{"spring"};
inline constexpr FindingKind weight{"weight"};
inline constexpr FindingKind cogging{"cogging"};
inline constexpr FindingKind compliance{"compliant_load"};
inline constexpr FindingKind simulated{"simulated"};
inline constexpr FindingKind stops_fitted{"stops_fitted"};
inline constexpr FindingKind made_physical{"made_physical"};
inline constexpr FindingKind redundant{"unidentifiable"};

}  // namespace greyfit::detail::driving::finding
