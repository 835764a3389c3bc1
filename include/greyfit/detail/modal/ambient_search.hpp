/// @file
/// The modes in spectra with no measured force. Each mode has a filter across the channels, which
/// passes its shape and rejects those of its neighbours. PeakLikelihood fits its pole to the
/// filtered spectrum, and a regression of the channels on that spectrum gives its shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/modal/ambient_lines.hpp"
#include "greyfit/detail/modal/artefacts.hpp"
#include "greyfit/detail/modal/curve_rivals.hpp"
#include "greyfit/detail/modal/directions.hpp"
#include "greyfit/detail/modal/noise.hpp"
#include "greyfit/detail/modal/peak_likelihood.hpp"

namespace greyfit::detail {

/// Windows of 2, 4, 8, ... lines in which a channel has far more power than on both sides, the
/// highest first.
[[nodiscard]] inline Poles ambient_peaks(const Eigen::MatrixXcd& lines, const Interval& band,
                                         double crowding) {
  constexpr double least_ratio = 1.7;
  constexpr double significant = 4;  // Sds of the ratio's logarithm.
  constexpr double same_peak = 0.5;
  constexpr std::size_t most = 1000;
  std::vector<Candidate> candidates;
  Eigen::VectorXd sums(lines.rows() + 1);
  for (Index k = 0; k < lines.cols(); ++k) {
    sums[0] = 0;
    for (Index line = lines.rows(); line > 0;
         --line) {  // Downwards, since a drift dwarfs the rest.
      sums[lines.rows() - line + 1] = sums[lines.rows() - line] + std::norm(lines(line - 1, k));
    }
    for (Index width = 2; 8 * width < lines.rows(); width *= 2) {
      const double least =
          std::max(least_ratio,
                   std::exp(significant * std::sqrt(2 * crowding / static_cast<double>(width))));
      // Each side lies a gap away, but the band may end within the gap.
      for (Index at = width; at + 3 * width < lines.rows(); at += width / 2) {
        const double own = sums[at + width] - sums[at];
        const Index above = std::max<Index>(at - 2 * width, 0);
        if (own > least * (sums[at + 3 * width] - sums[at + 2 * width]) &&
            own > least * (sums[above + width] - sums[above])) {
          const Pole pole(-static_cast<double>(width) / 2, static_cast<double>(lines.rows() - at) -
                                                               static_cast<double>(width + 1) / 2);
          if (could_be_mode(pole, band)) {
            candidates.push_back({pole, own / static_cast<double>(width)});
          }
        }
      }
    }
  }
  return distinct_poles(std::move(candidates), most, same_peak);
}

struct AmbientMode {
  Pole pole;
  Eigen::VectorXcd shape;  ///< Of length 1.
  bool kept = false;
  Eigen::VectorXd shape_sd{};
  Eigen::Matrix2d covariance = Eigen::Matrix2d::Zero();  ///< See PeakLikelihood.
  double height = 0;
  double clarity = 0;  ///< Its evidence over the least that a mode needs.
  double dispersion = 1;
  bool peak = false;
  bool steady = false;  ///< Its amplitude is that of a tone.
  Candidate excess{};
};

class AmbientSearch {
 public:
  AmbientSearch(const AmbientLines& lines, const Interval& band)
      : lines_(lines.values),
        crowding_(lines.crowding),
        band_{std::max(band.lower, 2.0),
              std::min(band.upper, static_cast<double>(lines.size() - 2))} {}

  GREYFIT_LAZY [[nodiscard]] std::vector<AmbientMode> run(const std::vector<double>& kept,
                                                          Monitor& monitor) && {
    constexpr double usual_damping = 0.01;
    constexpr int rounds = 3;
    constexpr double worth_trying = 12;  // An excess of three and a half sds.
    Poles peaks = ambient_peaks(lines_, band_, crowding_);
    const auto try_peaks = [&] {
      std::erase_if(peaks, [&](Pole peak) {
        return !monitor.advance(0) || is_known(peak) || try_peak(peak);
      });
    };
    try_peaks();
    for (const double place : kept) {
      require(band_.contains(place), "a mode to keep is outside the band");
      const auto distance = [&](const AmbientMode& mode) {
        return std::abs(mode.pole.imag() / place - 1);
      };
      auto nearest = std::ranges::min_element(modes_, {}, distance);
      if (nearest == modes_.end() || distance(*nearest) > named_within) {
        const Pole pole(-std::max(usual_damping * place, 1.0), place);
        nearest = modes_.insert(modes_.end(), {pole, leading_direction(around(pole))});
      }
      nearest->kept = true;
    }
    settle();
    for (int round = 0; round < rounds && monitor.advance(); ++round) {
      const std::vector<AmbientMode> known = modes_;
      for (const AmbientMode& mode : known) {
        if (!try_behind(mode.pole) && mode.excess.merit > crowding_ * worth_trying) {
          try_peak(mode.excess.pole);
        }
      }
      try_peaks();  // One may have been hidden by a neighbour that is now known.
      if (modes_.size() == known.size()) {
        break;
      }
      settle();
    }
    return std::move(modes_);
  }

 private:
  static constexpr double overlapping = 0.5;   ///< The cosine of poles 1.7 bandwidths apart.
  static constexpr double inseparable = 0.95;  ///< A third of a bandwidth apart.

  /// The first of the lines within some half-widths of a pole, and their number.
  [[nodiscard]] std::pair<Index, Index> span_of(Pole pole, double widths) const {
    constexpr double narrowest = 3;  // Lines; a narrower pole takes as many as this one.
    constexpr Index least_lines = 12;
    const double place = std::clamp(pole.imag(), band_.lower, band_.upper);
    const double reach = std::min(widths * std::max(half_width_of(pole), narrowest), 0.6 * place);
    const auto end = static_cast<Index>(std::min(place + reach, band_.upper)) + 1;
    const auto first = std::min(static_cast<Index>(std::max(place - reach, band_.lower)),
                                std::max<Index>(end - least_lines, 1));
    return {first, std::max(end - first, least_lines)};
  }

  /// The lines of a peak, as columns.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXcd around(Pole pole) const {
    const auto [first, count] = span_of(pole, 1.5);
    return lines_.middleRows(first, count).transpose();
  }

  GREYFIT_LAZY [[nodiscard]] static bool alike(const AmbientMode& one, const AmbientMode& other) {
    constexpr double least_mac = 0.8;
    return std::norm(one.shape.dot(other.shape)) > least_mac;
  }

  /// Whether a pole is a line or so wide, on the peak of a far broader one, as a faint tone is.
  [[nodiscard]] static bool rides_on(const AmbientMode& one, const AmbientMode& other) {
    constexpr double far_broader = 6;
    return half_width_of(one.pole) < 1 && half_width_of(other.pole) > far_broader &&
           std::abs(one.pole.imag() - other.pole.imag()) < 2 * half_width_of(other.pole);
  }

  /// The peak of a mode that wanders is no single pole's, but has one shape.
  GREYFIT_LAZY [[nodiscard]] static bool are_one(const AmbientMode& one, const AmbientMode& other) {
    return alike(one, other) && !rides_on(one, other) && !rides_on(other, one) &&
           (resemble(one.pole, other.pole, overlapping) ||
            std::abs(one.pole.imag() / other.pole.imag() - 1) < greatest_shift);
  }

  /// The weights that give a mode's own coordinate with the least of the others and of the noise.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd filter_of(const AmbientMode& mode) const {
    Eigen::MatrixXcd inverse = Eigen::MatrixXcd::Identity(lines_.cols(), lines_.cols());
    for (const AmbientMode& other : modes_) {
      const double level = other.height * std::norm(other.pole.real()) /
                           std::norm(Pole(0, mode.pole.imag()) - other.pole);
      if (&other != &mode && level > 1) {
        const Eigen::VectorXcd pull = inverse * other.shape;
        inverse -= pull * pull.adjoint() / (1 / level + other.shape.dot(pull).real());
      }
    }
    const Eigen::VectorXcd weights = inverse * mode.shape;
    return weights.conjugate() / mode.shape.dot(weights).real();
  }

  /// A mode's pole, and then those that shape the spectrum around it.
  GREYFIT_LAZY [[nodiscard]] Poles poles_near(const AmbientMode& mode, double widths,
                                              double same_pole) const {
    Poles poles{mode.pole};
    const auto reach = static_cast<double>(span_of(mode.pole, widths).second);
    for (const AmbientMode& other : modes_) {
      if (&other != &mode &&
          std::abs(other.pole.imag() - mode.pole.imag()) < reach + 2 * half_width_of(other.pole) &&
          (alike(mode, other) || !resemble(mode.pole, other.pole, same_pole))) {
        poles.push_back(other.pole);
      }
    }
    return poles;
  }

  /// A wide span tells a peak best from its background, but may hold what the model lacks, such as
  /// a mode that is not yet known.
  GREYFIT_LAZY [[nodiscard]] PeakLikelihood likelihood_of(const AmbientMode& mode,
                                                          FilteredPower& power,
                                                          double same_pole) const {
    constexpr int narrowest = 5;  // Half-widths each way; the wider spans double it twice.
    for (int widths = 4 * narrowest;; widths /= 2) {
      const auto [first, count] = span_of(mode.pole, widths);
      PeakLikelihood fit(power.span(first, count), first, poles_near(mode, widths, same_pole));
      if (widths <= narrowest || (fit.dispersion() <= crowding_ && fit.is_peak())) {
        return fit;
      }
    }
  }

  /// Fits the pole, with a span that follows it. Those that resemble it by `same_pole`, and have
  /// another shape, are left to the filter.
  GREYFIT_LAZY void fit_pole(AmbientMode& mode, const Eigen::VectorXcd& filter,
                             double same_pole) const {
    constexpr int most_spans = 5;
    constexpr double stayed = 0.97;
    constexpr double hopeless = 0.25;  // No better span makes up for so little clarity.
    FilteredPower power(lines_, filter);
    for (int n = 0; n < most_spans; ++n) {
      const PeakLikelihood fit = likelihood_of(mode, power, same_pole);
      // The shape was chosen on the same lines, and the place among all of them.
      const double least = chi_squared_bound(
          static_cast<double>(2 * lines_.cols() + 2),
          std::log(100 * (band_.upper - band_.lower) / std::max(half_width_of(mode.pole), 1.0)));
      const double overstated = std::max(crowding_ / fit.dispersion(), 1.0);
      mode.clarity = fit.evidence() / overstated / least;
      mode.peak = fit.is_peak() && could_be_mode(fit.pole(), band_) &&
                  damping_ratio_of(fit.pole()) < heaviest;
      mode.height = std::max(fit.height(), 0.0);
      mode.covariance = overstated * fit.covariance();
      mode.dispersion = fit.dispersion() / crowding_;
      mode.excess = fit.excess();
      const bool strayed =
          !could_be_mode(fit.pole(), band_) ||
          (mode.kept && std::abs(fit.pole().imag() / mode.pole.imag() - 1) > named_within);
      if (strayed || (!mode.kept && mode.clarity < hopeless) ||
          resemble(std::exchange(mode.pole, fit.pole()), fit.pole(), stayed)) {
        return;
      }
    }
  }

  /// How much of one mode is left in a neighbour's coordinate, and the variance of that. The
  /// neighbour's force is white, but for this share of the mode times the distance of their poles.
  GREYFIT_LAZY [[nodiscard]] static std::pair<std::complex<double>, double> share_in(
      const Eigen::VectorXcd& theirs, Pole their_pole, const Eigen::VectorXcd& own, Pole pole,
      const Eigen::ArrayXcd& s) {
    constexpr double unknown = 0.25;  // The variance if the poles say nothing: any mix will do.
    Eigen::MatrixXcd columns(own.size(), 2);
    columns.col(0) = own;
    columns.col(1) = own.array() * (s - pole);
    const ComplexRegression fit(columns, theirs.array() * (s - their_pole));
    const double variance =
        fit.variances[0] * fit.residuals.squaredNorm() / static_cast<double>(own.size());
    const double information = std::norm(pole - their_pole) + variance / unknown;
    return {fit.coefficients[0] * std::conj(pole - their_pole) / information,
            variance / information};
  }

  /// Near its pole, a mode's coordinate q times (s - p) is its force, which also drives the modes
  /// around it. The shape is the part of each channel that follows q and not those.
  GREYFIT_LAZY void fit_shape(AmbientMode& mode, const Eigen::VectorXcd& filter) const {
    constexpr double widths = 3;    // Farther out, q is mostly noise.
    constexpr double nearby = 0.3;  // The cosine of poles three bandwidths apart.
    constexpr double constant =
        1.25;  // The fourth moment of a tone's envelope is 1, and a mode's 2.
    constexpr double switched = 1.07;  // Likewise 1 for a tone that comes and goes, and 1.5.
    constexpr double narrow = 0.003;   // No machine's speed wanders by more and still makes a peak.
    const auto [first, count] = span_of(mode.pole, widths);
    const auto block = lines_.middleRows(first, count);
    const Eigen::VectorXcd own = block * filter;
    const Eigen::ArrayXcd s =
        Pole(0, 1) * Eigen::ArrayXd::LinSpaced(count, static_cast<double>(first),
                                               static_cast<double>(first + count - 1));
    const Poles poles = poles_near(mode, widths, inseparable);
    Eigen::MatrixXcd others(count, std::ssize(poles));
    others.col(0) = own.array() * (s - mode.pole);
    for (Index m = 1; m < others.cols(); ++m) {
      others.col(m) = others.col(0).array() / (s - poles[m]);
    }
    const Eigen::VectorXcd apart = ComplexRegression(others, own).residuals;
    Eigen::VectorXcd shape = (block.adjoint() * apart).conjugate() / apart.squaredNorm();
    Eigen::MatrixXcd rest = block - own.lazyProduct(shape.transpose());
    Eigen::VectorXd variances = Eigen::VectorXd::Zero(shape.size());
    for (const AmbientMode& other : modes_) {
      if (&other != &mode && !alike(mode, other) && resemble(mode.pole, other.pole, nearby)) {
        const Eigen::VectorXcd theirs = filter_of(other);
        const auto [share, variance] = share_in(block * theirs, other.pole, own, mode.pole, s);
        shape += (share - shape.cwiseProduct(theirs).sum()) * other.shape;
        variances += variance * other.shape.cwiseAbs2();
        rest -= (rest * theirs).eval() * other.shape.transpose();
      }
    }
    variances +=
        rest.cwiseAbs2().transpose() * apart.cwiseAbs2() / std::pow(apart.squaredNorm(), 2);
    if (shape.allFinite()) {
      mode.shape = shape.normalized();
      mode.shape_sd = (variances / 2).cwiseSqrt() / shape.norm();
    }
    mode.steady = std::ranges::any_of(
        modes_, [&](const AmbientMode& other) { return rides_on(mode, other); });
    if (!mode.steady && (damping_ratio_of(mode.pole) < narrow || half_width_of(mode.pole) < 2)) {
      const Eigen::ArrayXd envelope = inverse_fft(own).cwiseAbs2();
      const double squares = envelope.square().mean();
      mode.steady = squares < constant * std::pow(envelope.mean(), 2) ||
                    envelope.cube().mean() * envelope.mean() < switched * squares * squares;
    }
  }

  GREYFIT_LAZY bool adopt(AmbientMode mode) {
    const bool sound = mode.peak && mode.clarity > 1 && std::ssize(modes_) < most_modes_at_once &&
                       std::ranges::none_of(
                           modes_, [&](const AmbientMode& other) { return are_one(mode, other); });
    if (sound) {
      modes_.push_back(std::move(mode));
    }
    return sound;
  }

  /// Whether a window has a mode's place and about its width. try_behind() looks further there.
  [[nodiscard]] bool is_known(Pole window) const {
    constexpr double same_peak = 0.7;
    return std::ranges::any_of(
        modes_, [&](const AmbientMode& mode) { return resemble(mode.pole, window, same_peak); });
  }

  GREYFIT_LAZY bool try_peak(Pole pole) {
    AmbientMode mode{pole, leading_direction(around(pole))};
    if (std::ranges::any_of(modes_,
                            [&](const AmbientMode& other) { return are_one(mode, other); })) {
      return false;
    }
    fit_pole(mode, filter_of(mode), 1);
    return adopt(std::move(mode));
  }

  /// Looks for a second shape in a peak.
  GREYFIT_LAZY bool try_behind(Pole pole) {
    Eigen::MatrixXcd rest = around(pole);
    std::vector<Eigen::VectorXcd> known;
    for (const AmbientMode& other : modes_) {
      if (resemble(pole, other.pole, overlapping)) {
        Eigen::VectorXcd unit = other.shape;
        for (const Eigen::VectorXcd& earlier : known) {
          unit -= earlier.dot(unit) * earlier;
        }
        known.push_back(unit.normalized());
        rest -= known.back() * (known.back().adjoint() * rest);
      }
    }
    if (std::ssize(known) >= lines_.cols()) {
      return false;
    }
    AmbientMode mode{pole, leading_direction(rest)};
    fit_pole(mode, mode.shape.conjugate(), overlapping);
    return adopt(std::move(mode));
  }

  /// Refits every mode beside the others, and drops the weakest until all are borne out.
  GREYFIT_LAZY void settle() {
    constexpr int lone_sweeps = 2;
    constexpr int crowded_sweeps = 6;  // Shapes that overlap come apart only by degrees.
    const auto standing = [&](const AmbientMode& mode) {
      const bool shadow = std::ranges::any_of(modes_, [&](const AmbientMode& other) {
        return are_one(mode, other) &&
               std::pair(mode.clarity, &mode) < std::pair(other.clarity, &other);
      });
      return mode.kept ? infinity : (mode.peak && !shadow ? mode.clarity : 0);
    };
    while (!modes_.empty()) {
      for (int sweep = 0; sweep < crowded_sweeps; ++sweep) {
        for (AmbientMode& mode : modes_) {
          if (sweep < lone_sweeps || poles_near(mode, 2, 1).size() > 1) {
            fit_shape(mode, filter_of(mode));
            fit_pole(mode, filter_of(mode), inseparable);
          }
        }
      }
      const auto weakest = std::ranges::min_element(modes_, {}, standing);
      if (standing(*weakest) > 1) {
        return;
      }
      modes_.erase(weakest);
    }
  }

  /// With more damping, a peak cannot be told from a hump in the spectrum of the unknown force.
  static constexpr double heaviest = 0.15;

  const Eigen::MatrixXcd& lines_;
  double crowding_;
  Interval band_;
  std::vector<AmbientMode> modes_;
};

}  // namespace greyfit::detail
