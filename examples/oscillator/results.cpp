#include "results.hpp"

#include <array>
#include <cmath>

namespace oscillator {
namespace {

using support::Json;

Json with_sd(const greyfit::Uncertain& derived) {
  return std::isnan(derived.value) ? Json() : Json{{"value", derived.value}, {"sd", derived.sd}};
}

// Null stands for what has no meaning.
Json with_resonance(const greyfit::Estimate& fit, const greyfit::EquivalentLinear& typical,
                    const std::vector<greyfit::EquivalentLinear>& backbone) {
  Json json = support::to_json(fit);
  json["natural_frequency_hz"] = with_sd(typical.frequency_hz);
  json["damping_ratio"] = with_sd(typical.damping_ratio);
  json["at_amplitude"] =
      std::isnan(typical.frequency_hz.value) ? greyfit::missing : typical.amplitude;
  json["backbone"] = json["spans"] = nullptr;
  for (const auto& [amplitude, frequency_hz, damping_ratio] : backbone) {
    json["backbone"].push_back({{"amplitude", amplitude},
                                {"frequency_hz", frequency_hz.value},
                                {"damping_ratio", damping_ratio.value},
                                {"frequency_hz_sd", frequency_hz.sd},
                                {"damping_ratio_sd", damping_ratio.sd}});
  }
  return json;
}

}  // namespace

Json results(const greyfit::OscillatorEstimate& fit, const Study& study) {
  Json json = with_resonance(fit, fit.typical, fit.backbone);
  for (const greyfit::FittedSpan& span : fit.spans) {
    const double origin = study.origins[span.record];
    json["spans"].push_back({{"from", origin + span.time.lower},
                             {"to", origin + span.time.upper},
                             {"file", span.record + 1}});
  }
  json["other_modes"] = Json::array();
  for (const auto& [frequency_hz, damping_ratio] : fit.other_modes) {
    json["other_modes"].push_back(
        {{"frequency_hz", with_sd(frequency_hz)}, {"damping_ratio", with_sd(damping_ratio)}});
  }
  for (const auto& [name, value] : study.truth) {
    json["truth"][name] = value;
  }
  return json;
}

Json results(const greyfit::ResonanceCurveEstimate& fit) {
  Json json = with_resonance(fit, {fit.at_amplitude, fit.natural_frequency_hz, fit.damping_ratio},
                             fit.backbone);
  json["drive"] = std::array{"force", "base", "transmitted"}[static_cast<int>(fit.drive)];
  json["measured"] =
      std::array{"displacement", "velocity", "acceleration"}[static_cast<int>(fit.measured)];
  return json;
}

}  // namespace oscillator
