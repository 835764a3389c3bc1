/// @file
/// From measured responses to curves: checked, cut to the band, scaled, and in one sign convention.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/curve_rivals.hpp"
#include "greyfit/detail/modal/findings.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit::detail {

/// For the background, one pole, and some noise.
inline constexpr Index least_curve_lines = 12;

/// The variance of an averaged response is in proportion to (1 - coherence) / coherence. A few
/// averages can give a coherence near 1 by chance, so no line counts as twice as good as the
/// median. Analysers save some coherences that are well above 1; those lines count as the median
/// does.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd incoherence_of(const Eigen::VectorXd& coherence,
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

/// Curves are added in Hz, and finish() scales their axes.
struct MeasuredCurves {
  std::vector<Curve> curves;
  std::vector<MeasuredFrf> sources;  ///< What each curve is, without lines.
  std::vector<Index> entry;          ///< Each one's place in a shape, which repeats share.
  std::vector<bool> conjugated;
  std::vector<double> spikes;           ///< The places of steady tones.
  std::vector<std::string> cut_hits;    ///< The runs that begin within their hit.
  std::vector<std::string> noisy_hits;  ///< Those with hum or noise in the force.
  std::vector<Warning> warnings;
  Findings findings;
  double highest_hz = 0;  ///< The frequency at x = 1.
  double blur = 0;        ///< The greatest MeasuredFrf::blur_hz, on that axis.
  double unaliased_hz =
      infinity;         ///< Above it, a peak may be the image of one beyond half the rate.
  double widening = 1;  ///< Of every variance, after a repair.
  bool rough = false;   ///< The curves are known to hold a smooth error.

  [[nodiscard]] double rate() const { return 2 * std::numbers::pi * highest_hz; }
  [[nodiscard]] Index entries() const { return entry.empty() ? 0 : std::ranges::max(entry) + 1; }

  GREYFIT_LAZY void add(const MeasuredFrf& response, const Interval& band_hz) {
    const std::string label =
        response.name.empty() ? concat("response ", entries() + 1) : response.name;
    const std::vector<Index> lines = usable_lines(response, band_hz, label);
    require(std::ssize(lines) >= least_curve_lines, label, " has only ", lines.size(),
            " lines in the band that are neither missing nor zero; a modal fit needs ",
            least_curve_lines);
    Curve curve{response.frequency_hz(lines), response.values(lines)};
    curve.incoherence = response.coherence.size() > 0
                            ? incoherence_of(response.coherence(lines), label)
                            : Eigen::VectorXd::Ones(curve.size());
    MeasuredFrf source{{.kind = response.kind, .unit = response.unit, .name = label}};
    if (response.coherence.size() > 0) {
      source.coherence = response.coherence(lines);
    }
    source.point = response.point;
    source.reference = response.reference;
    blur = std::max(blur, response.blur_hz);
    warnings.insert(warnings.end(), response.warnings.begin(), response.warnings.end());
    add(std::move(curve), std::move(source), entries());
  }

  GREYFIT_LAZY void add(Curve curve, MeasuredFrf source, Index place_in_shape) {
    curve.scale = std::sqrt(middle_value(curve.values.cwiseAbs2()));
    require(curve.scale > 0, source.name, " is zero on most lines");
    curve.values *= 1 / curve.scale;
    highest_hz = std::max(highest_hz, curve.x.maxCoeff());
    curves.push_back(std::move(curve));
    sources.push_back(std::move(source));
    entry.push_back(place_in_shape);
  }

  GREYFIT_LAZY void finish() {
    constexpr double faint_prominence = 1.5;  // A mode with a damping ratio of 0.35 makes as much.
    require(!curves.empty(), "a modal fit needs at least one frequency response");
    const auto add_rough = [&](const std::vector<std::string>& runs, std::string_view fault,
                               std::string advice) {
      if (!runs.empty()) {
        findings.add(
            modal_finding::rough_force,
            concat(fault, runs[0], runs.size() > 1 ? concat(" and ", runs.size() - 1, " more") : "",
                   ", which scales those entries of the shapes"),
            std::move(advice));
      }
    };
    add_rough(cut_hits, "the hit had begun before the record in ", "record with a pre-trigger");
    add_rough(noisy_hits, "the force has hum or noise in ", "");
    blur /= highest_hz;
    std::vector<double> directions;
    double majority = 0;
    for (Curve& curve : curves) {
      curve.x /= highest_hz;
      curve.settled /= highest_hz;
    }
    spikes = mute_spikes(curves);
    for (const Curve& curve : curves) {
      if (curve.terms() > 1) {  // It comes from time records, so its convention is ours.
        directions.push_back(1);
        continue;
      }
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

  /// The entry of each point, in rows, for each reference: from their nodes, or else from so many
  /// equal groups. Empty unless every cell has one.
  [[nodiscard]] Matrix<Index> table(Index references) const {
    require(references == 0 || entries() % references == 0, "cannot share ", entries(),
            " responses equally among ", references, " references");
    std::vector<TestPoint> points;
    std::vector<TestPoint> columns;
    const auto place_of = [](std::vector<TestPoint>& all, const TestPoint& one) {
      if (std::ranges::count(all, one) == 0) {
        all.push_back(one);
      }
      return std::ranges::find(all, one) - all.begin();
    };
    std::map<std::pair<Index, Index>, Index> cells;  // By column, then by row.
    for (std::size_t k = 0; k < sources.size(); ++k) {
      cells[{place_of(columns, sources[k].reference), place_of(points, sources[k].point)}] =
          entry[k];
    }
    const bool by_node =
        std::ssize(cells) == entries() && cells.size() == points.size() * columns.size();
    const Index count = by_node ? std::ssize(columns) : references;
    Matrix<Index> all(count == 0 ? 0 : entries() / count, count);
    auto cell = cells.begin();
    for (Index n = 0; n < all.size(); ++n) {
      all(n) = by_node ? (cell++)->second : n;
    }
    return all;
  }
};

}  // namespace greyfit::detail
