/// @file
/// From measured responses to curves: checked, cut to the band, scaled, and in one sign convention.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/modal/order_search.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit::detail {

[[nodiscard]] inline std::string response_label(const FrequencyResponse& response, std::size_t k) {
  return response.name.empty() ? concat("response ", k + 1) : response.name;
}

/// The variance of an averaged response is in proportion to (1 - coherence) / coherence. A few
/// averages can give a coherence near 1 by chance, so no line counts as twice as good as the
/// median. Analysers save some coherences that are well above 1; those lines count as the median
/// does.
[[nodiscard]] inline Eigen::VectorXd incoherence_of(const Eigen::VectorXd& coherence,
                                                    const std::string& label) {
  constexpr double greatest = 1.001;
  require((coherence.array() < 0).count() == 0 &&
              2 * (coherence.array() > greatest).count() < coherence.size(),
          label, " has a coherence that does not lie from 0 to 1");
  constexpr double least = 1e-4;  // Rounding leaves as much in a coherence that is saved as 1.
  Eigen::ArrayXd ratio = (1 / coherence.array() - 1).max(least);
  std::vector<double> known;
  for (Index line = 0; line < ratio.size(); ++line) {
    if (coherence[line] <= greatest) {
      known.push_back(ratio[line]);
    }
  }
  const double typical = known.empty() ? 1 : middle_value(as_vector(known));
  return (coherence.array() <= greatest).select((ratio / typical + 1) / 2, 1.0);
}

[[nodiscard]] inline std::vector<Index> usable_lines(const MeasuredFrf& response,
                                                     const Interval& band_hz,
                                                     const std::string& label) {
  const Eigen::VectorXd& hz = response.frequency_hz;
  require(response.values.size() == hz.size(), label, " has ", response.values.size(),
          " values for ", hz.size(), " frequencies");
  require(response.coherence.size() == 0 || response.coherence.size() == hz.size(), label, " has ",
          response.coherence.size(), " coherences for ", hz.size(), " frequencies");
  std::vector<Index> lines;
  for (Index line = 0; line < hz.size(); ++line) {
    require(std::isfinite(hz[line]) && (line == 0 || hz[line] > hz[line - 1]), label,
            ": the frequencies must rise, but ", hz[line], " Hz in row ", line + 1, " does not");
    if (hz[line] <= 0 || !band_hz.contains(hz[line])) {
      continue;
    }
    const double power = std::norm(response.values[line]);
    const double coherence = response.coherence.size() > 0 ? response.coherence[line] : missing;
    require(!std::isinf(power), label, " is infinite at ", hz[line], " Hz");
    if (power > 0 && coherence != 0) {
      lines.push_back(line);
    }
  }
  return lines;
}

struct MeasuredCurves {
  std::vector<Curve> curves;
  std::vector<bool> conjugated;
  double highest_hz = 0;  ///< The frequency at x = 1.

  MeasuredCurves(const std::vector<MeasuredFrf>& responses, const Interval& band_hz) {
    require(!responses.empty(), "a modal fit needs at least one frequency response");
    require(band_hz.lower < band_hz.upper, "the band from ", band_hz.lower, " to ", band_hz.upper,
            " Hz is empty");
    for (std::size_t k = 0; k < responses.size(); ++k) {
      add(responses[k], band_hz, response_label(responses[k], k));
    }
    std::vector<double> directions;
    double majority = 0;
    for (Curve& curve : curves) {
      curve.x /= highest_hz;
      directions.push_back(phase_direction(find_peaks(curve.x, curve.values, faint_prominence)));
      majority += directions.back();
    }
    for (std::size_t k = 0; k < curves.size(); ++k) {
      conjugated.push_back((directions[k] != 0 ? directions[k] : majority) < 0);
      if (conjugated.back()) {
        curves[k].values = curves[k].values.conjugate();
      }
    }
  }

 private:
  /// A mode with a damping ratio of 0.35 makes such a peak.
  static constexpr double faint_prominence = 1.5;

  void add(const MeasuredFrf& response, const Interval& band_hz, const std::string& label) {
    constexpr Index least_lines = 12;  // For the background, one pole, and some noise.
    const std::vector<Index> lines = usable_lines(response, band_hz, label);
    require(std::ssize(lines) >= least_lines, label, " has only ", lines.size(),
            " lines in the band that are neither missing nor zero; a modal fit needs ",
            least_lines);
    Curve& curve = curves.emplace_back();
    curve.x = response.frequency_hz(lines);
    curve.values = response.values(lines);
    curve.scale = std::sqrt(middle_value(curve.values.cwiseAbs2()));
    curve.values *= 1 / curve.scale;
    curve.incoherence = response.coherence.size() > 0
                            ? incoherence_of(response.coherence(lines), label)
                            : Eigen::VectorXd::Ones(curve.size());
    highest_hz = std::max(highest_hz, curve.x.maxCoeff());
  }
};

}  // namespace greyfit::detail
