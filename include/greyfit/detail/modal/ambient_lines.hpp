/// @file
/// The spectra of a record with no measured force, and the removal of its steady tones. Places on
/// the axis are counted in lines.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/bursts.hpp"
#include "greyfit/detail/modal/curve.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail {

class AmbientLines {
 public:
  Eigen::MatrixXcd values;  ///< A column for each channel, with a median power near 1.
  Eigen::VectorXd scales;   ///< What each was divided by, in its unit over the root of Hz.
  double spacing_hz = 0;
  std::vector<double> tones;  ///< Their places.
  double crowding = 1;        ///< So many lines in a row are as one, if the motion comes in bursts.

  /// The last few samples are left out if that makes the transform fast.
  GREYFIT_LAZY AmbientLines(const Eigen::MatrixXd& signals, double interval)
      : scales(signals.cols()) {
    constexpr Index probes = 4096;  // Lines that give a median.
    Index samples = signals.rows();
    while (fast_fft_length(samples - samples % 4) > signals.rows()) {
      samples -= 1 + samples / 1000;
    }
    samples = fast_fft_length(samples - samples % 4);
    const auto length = static_cast<double>(samples);
    spacing_hz = 1 / (interval * length);
    const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(samples, -1, 1).normalized();
    const auto edge = static_cast<Index>(taper * length);
    const Eigen::ArrayXd rise =
        Eigen::ArrayXd::LinSpaced(edge + 1, 0, std::numbers::pi / 2).head(edge).sin().square();
    FourierPlan plan(samples);
    values.resize(samples / 2 + 1, signals.cols());
    Eigen::VectorXd signal(samples);
    for (Index k = 0; k < signals.cols(); ++k) {
      const auto column = signals.col(k).head(samples);
      signal = (column - ramp.dot(column) * ramp).array() - column.mean();
      signal.head(edge).array() *= rise;
      signal.tail(edge - 1).array() *= rise.tail(edge - 1).reverse();
      const Eigen::VectorXcd spectrum = plan.forward_real(signal);
      const double size =
          std::sqrt(middle_value(
              spectrum(Eigen::seq(1, Eigen::last, 1 + spectrum.size() / probes)).cwiseAbs2())) +
          1e-300;
      values.col(k) = spectrum * (1 / size);
      scales[k] = size * std::sqrt(2 * interval / length);
    }
    remove_tones();
    crowding = crowding_of(power_in_blocks(signals));
  }

  [[nodiscard]] Index size() const { return values.rows(); }

 private:
  /// The share of the record at each end that a cosine tapers, which keeps far lines apart.
  static constexpr double taper = 0.02;

  /// The spectrum of a tapered tone on some lines.
  GREYFIT_LAZY [[nodiscard]] static Eigen::VectorXcd tone_at(double place, Index first,
                                                             Index count) {
    const auto sinc = [](double x) {
      return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
    };
    Eigen::VectorXcd kernel(count);
    for (Index i = 0; i < count; ++i) {
      const double d = static_cast<double>(first + i) - place;
      kernel[i] = sinc((1 - taper) * d) * (sinc(taper * d - 0.5) + sinc(taper * d + 0.5)) *
                  std::polar(1.0, -std::numbers::pi * d);
    }
    return kernel.normalized();
  }

  /// The place near a line at which a tone explains most.
  GREYFIT_LAZY [[nodiscard]] double best_place(Index line) const {
    constexpr int halvings = 24;
    const auto explained = [&](double place) {
      return (values.middleRows(line - core, 2 * core + 1).adjoint() *
              tone_at(place, line - core, 2 * core + 1))
          .squaredNorm();
    };
    auto place = static_cast<double>(line);
    for (int n = 1; n <= halvings; ++n) {
      const double step = std::ldexp(1.0, -n);
      place = std::ranges::max({place, place - step, place + step}, {}, explained);
    }
    return place;
  }

  /// One sinusoid explains the whole of a tone's peak. The lines of a mode's peak are independent
  /// of each other, however narrow it is, so most of them remain.
  GREYFIT_LAZY void remove_tones() {
    constexpr Index side = 16;
    constexpr Index skirt = 400;  // Lines; beyond them a tone is 120 dB down.
    constexpr double stands_out =
        25;  // Times the median beside it; noise does so on one line in a million.
    constexpr double no_trace = 4;
    Eigen::VectorXd power = values.rowwise().squaredNorm();
    const auto beside = [&](Index line) {
      return std::max(middle_value(power.segment(line - core - side, side)),
                      middle_value(power.segment(line + core + 1, side)));
    };
    for (Index line = core + side; line + core + side < size(); ++line) {
      // A tone between two lines is in both.
      const double own = power[line] + std::max(power[line - 1], power[line + 1]);
      if (power[line] < power[line - 1] || power[line] < power[line + 1] ||
          own < stands_out * power.segment(line + core + 1, side).minCoeff() ||
          power[line] < power.segment(line - core, 2 * core + 1).maxCoeff() ||
          own < stands_out * beside(line)) {
        continue;
      }
      const double place = best_place(line);
      const Index first = std::max<Index>(line - skirt, 0);
      const Index count = std::min(line + skirt, size()) - first;
      const Eigen::VectorXcd tone = tone_at(place, first, count);
      const auto near = tone.segment(line - core - first, 2 * core + 1);
      const Eigen::RowVectorXcd amplitudes =
          near.adjoint() * values.middleRows(line - core, 2 * core + 1) / near.squaredNorm();
      const Eigen::MatrixXcd rest = values.middleRows(first, count) - tone * amplitudes;
      const Eigen::VectorXd left = rest.rowwise().squaredNorm();
      const double trace = left.segment(line - core - first, 2 * core + 1).mean();
      const double around = std::max(middle_value(left.segment(line - first - core - side, side)),
                                     middle_value(left.segment(line - first + core + 1, side)));
      if (trace < no_trace * around || no_trace * stands_out * trace < amplitudes.squaredNorm()) {
        values.middleRows(first, count) = rest;
        power.segment(first, count) = left;
        tones.push_back(place);
      }
    }
  }

  static constexpr Index core = 3;  ///< Lines each way that hold 94% of a tone.
};

/// The power of a mix of the channels. A fit asks for spans that overlap, so it keeps what it has.
class FilteredPower {
 public:
  /// Refers to the lines.
  FilteredPower(const Eigen::MatrixXcd& lines, Eigen::VectorXcd filter)
      : lines_(lines), filter_(std::move(filter)) {}

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd span(Index first, Index count) {
    first_ = power_.size() == 0 ? first : first_;
    const Index end = first_ + power_.size();
    const Index below = std::max<Index>(first_ - first, 0);
    const Index above = std::max<Index>(first + count - end, 0);
    Eigen::VectorXd wider(below + power_.size() + above);
    wider.head(below) = power_of(first_ - below, below);
    wider.segment(below, power_.size()) = power_;
    wider.tail(above) = power_of(end, above);
    power_ = std::move(wider);
    first_ -= below;
    return power_.segment(first - first_, count);
  }

 private:
  /// A column of complex numbers is one of twice as many real ones, and those are summed fastest.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd power_of(Index first, Index count) const {
    Columns columns;
    for (Index k = 0; k < lines_.cols(); ++k) {
      columns.push_back(reinterpret_cast<const double*>(lines_.col(k).data() + first));
    }
    const auto mixed = [&](const Eigen::VectorXd& factors) {
      Eigen::VectorXd sum = Eigen::VectorXd::Zero(2 * count);
      subtract_columns(columns, {factors.data(), columns.size()}, sum);
      return sum;
    };
    const Eigen::VectorXd real = mixed(filter_.real());
    const Eigen::VectorXd imaginary = mixed(filter_.imag());
    return Eigen::VectorXd::NullaryExpr(count, [&](Index n) {
      return std::norm(
          Pole(real[2 * n] - imaginary[2 * n + 1], real[2 * n + 1] + imaginary[2 * n]));
    });
  }

  const Eigen::MatrixXcd& lines_;
  Eigen::VectorXcd filter_;
  Index first_ = 0;
  Eigen::VectorXd power_;
};

}  // namespace greyfit::detail
