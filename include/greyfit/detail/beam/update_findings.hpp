/// @file
/// What a beam update can find to say about its result.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/beam/updated_beam.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/beam/paired_beam.hpp"

namespace greyfit::detail {
namespace beam_finding {

inline constexpr FindingKind confounded{"confounded"};
inline constexpr FindingKind mesh_refined{"mesh_refined"};
inline constexpr FindingKind scale{"scale"};
inline constexpr FindingKind soft_support{"soft_support"};
inline constexpr FindingKind unpaired_mode{"unpaired_mode"};
inline constexpr FindingKind only_modes{"", Verdict::approximate};
inline constexpr FindingKind second_solution{"second_solution", Verdict::unreliable};
inline constexpr FindingKind unlike{"", Verdict::unreliable};

}  // namespace beam_finding

[[nodiscard]] inline bool is_determined(const Estimate& result) {
  return std::ranges::none_of(result.parameters, [](const ParameterEstimate& one) {
    return !(one.sd < std::abs(one.value)) && !one.fixed;
  });
}

[[nodiscard]] inline double worst_frequency(const UpdatedBeam& result) {
  double worst = 0;
  for (const ModePair& pair : result.pairs) {
    worst = std::max(
        worst, std::abs(pair.frequency_hz / result.measured.modes[pair.measured].frequency_hz - 1));
  }
  return worst;
}

GREYFIT_LAZY inline void find_in_beam_parameters(const Estimate& result, Findings& findings) {
  constexpr double inseparable = 0.99;  // Either one's sd is then 7 times what it would be alone.
  const std::vector<ParameterEstimate>& all = result.parameters;
  std::string undetermined;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::isinf(all[i].sd)) {
      undetermined += concat(undetermined.empty() ? "'" : ", '", all[i].name, "'");
    }
    if (all[i].at_bound) {
      findings.add(common_finding::on_bound, concat("'", all[i].name, "' is on a bound"),
                   "widen the bound, or fix it there");
    }
    for (std::size_t j = i + 1; j < all.size(); ++j) {
      const double correlation = result.correlation(all[i].name, all[j].name);
      if (std::abs(correlation) > inseparable) {
        findings.add(
            beam_finding::confounded,
            concat("'", all[i].name, "' and '", all[j].name,
                   "' have nearly the same effect (correlation ", rounded(correlation, 4), ")"),
            "measure one of them and fix it");
      }
    }
  }
  if (!undetermined.empty()) {
    findings.add(common_finding::undetermined, "the data do not determine " + undetermined,
                 "fix one of them, or measure more modes");
  }
}

GREYFIT_LAZY inline void find_in_beam_match(const UpdatedBeam& result, const PairedBeam& best,
                                            Findings& findings) {
  constexpr double worst_error = 0.05;  // In a frequency, which is 10% in a stiffness.
  constexpr double least_mac = 0.8;
  for (Index i = 0; i < std::ssize(result.measured.modes); ++i) {
    if (std::ranges::count(result.pairs, i, &ModePair::measured) == 0) {
      findings.add(
          beam_finding::unpaired_mode,
          concat("the beam has no mode like the measured one at ",
                 rounded(result.measured.modes[i].frequency_hz, 5), " Hz, which is left out"),
          "it may twist, or bend sideways");
    }
  }
  if (result.scale != 1) {
    findings.add(beam_finding::scale,
                 concat("the responses are ", rounded(result.scale, 4), " times the model's"),
                 "check their unit, and the sensors' gain and sign");
  }
  std::string match =
      concat("the frequencies match within ", rounded(100 * worst_frequency(result), 2), "%");
  bool shapes_differ = false;
  if (result.frac.size() > 0) {
    const double mac = std::ranges::min(result.pairs, {}, &ModePair::mac).mac;
    match += concat(" and the shapes with a MAC of ", rounded(mac, 3), " at worst");
    shapes_differ =
        !(mac >= least_mac) || best.shape_variance() * shape_match * shape_match > 1 - least_mac;
  }
  if (worst_frequency(result) > worst_error || shapes_differ) {
    findings.add(beam_finding::unlike, "the beam is unlike the measured one: " + match,
                 "check the supports, the positions and the order of the responses");
  }
  if (2 * result.pairs.size() < result.measured.modes.size()) {
    findings.add(beam_finding::unlike, "most measured modes have no partner in the beam",
                 "check the supports and the geometry, or narrow the band");
  }
  if (result.measured.verdict == Verdict::unreliable) {
    findings.add(beam_finding::unlike, result.measured.reason, result.measured.advice);
  }
  if (!result.fitted_responses) {
    findings.add(beam_finding::only_modes, "only the modes were fitted: " + match,
                 "for a closer match free a support's stiffness or a mass, or allow for shear");
  }
}

}  // namespace greyfit::detail
