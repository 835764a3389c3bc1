/// @file
/// The rivals of the sensors. Their columns follow from the prediction, with no simulation.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/detail/numeric/sine_cosine.hpp"
#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail::challenge {

/// About so many faults of a sensor or the drive are tried on each channel.
inline constexpr double usual_faults = 6;

/// The power of a series at `padding` lines for each one that it resolves. Its samples are put on
/// an even grid, since a gap must not shift the phase.
struct Periodogram {
  static constexpr Index padding = 4;

  GREYFIT_LAZY Periodogram(const Eigen::VectorXd& axis, const Eigen::VectorXd& values) {
    const double interval = typical_interval(axis);
    const auto size = static_cast<Index>(std::bit_ceil<std::size_t>(padding * axis.size()));
    Eigen::VectorXd padded = Eigen::VectorXd::Zero(size);
    const double mean = values.mean();
    for (Index i = 0; i < axis.size() && (axis[i] - axis[0]) / interval < size - 1.0; ++i) {
      padded[std::lround((axis[i] - axis[0]) / interval)] = values[i] - mean;
    }
    power = real_fft(padded).cwiseAbs2();
    spacing = 1 / (interval * static_cast<double>(size));
    resolution = (size + axis.size() - 1) / axis.size();
  }

  Eigen::VectorXd power;
  double spacing = 0;    ///< Hz
  Index resolution = 1;  ///< The lines in one cycle over the record.

  GREYFIT_LAZY [[nodiscard]] auto around(Index line, Index cycles) const {
    const Index first = std::max<Index>(0, line - cycles * resolution);
    return power.segment(first, std::min(power.size(), line + cycles * resolution + 1) - first);
  }
};

/// The frequency of the peak in the errors that stands highest above its surroundings; NaN if there
/// is none. A harmonic of a steady motion is the system's doing, so it is no hum.
GREYFIT_LAZY [[nodiscard]] inline double likeliest_hum(const Survey& survey, const Series& one,
                                                       const Eigen::VectorXd& errors) {
  constexpr Index fewest_cycles = 8;  // A slower one cannot be told from a wander.
  constexpr Index surroundings = 16;  // Cycles on each side.
  constexpr double high = 8;          // Times their median; the lines of noise seldom reach it.
  constexpr double pure = 0.75;       // A steady tone has 90% of its power within a cycle of it.
  const Periodogram left(survey.record(one).axis, one.of(errors));
  const Periodogram motion(survey.record(one).axis, one.of(survey.predicted));
  Index tone = 0;
  motion.power.maxCoeff(&tone);
  const bool steady = tone > fewest_cycles * motion.resolution &&
                      motion.around(tone, 1).sum() > pure * motion.power.sum();
  const Eigen::VectorXd& power = left.power;
  double best = high;
  double hz = missing;
  for (Index line = fewest_cycles * left.resolution; line + 1 < power.size(); ++line) {
    const Index order = steady ? (line + tone / 2) / tone : 0;
    if (power[line] < std::max(power[line - 1], power[line + 1]) ||
        power[line] < left.around(line, surroundings).maxCoeff() ||
        left.around(line, 1).sum() < pure * left.around(line, surroundings / 2).sum() ||
        (order > 0 && std::abs(line - order * tone) <= order + left.resolution)) {
      continue;
    }
    if (const double height = power[line] / middle_value(left.around(line, surroundings));
        height > best) {
      const double bend = 2 * power[line] - power[line - 1] - power[line + 1];
      best = height;
      hz = left.spacing *
           (static_cast<double>(line) + (power[line + 1] - power[line - 1]) / (2 * bend));
    }
  }
  return hz;
}

/// A delay of many samples is beyond any linearisation, so it starts where the prediction is most
/// like the measurement. NaN if that is within two samples.
GREYFIT_LAZY [[nodiscard]] inline double likeliest_delay(const Survey& survey, const Series& one) {
  constexpr Index longest = 200;  // Samples; and a quarter of the record.
  const Eigen::VectorXd predicted =
      one.of(survey.predicted).array() - one.of(survey.predicted).mean();
  Eigen::VectorXd measured = survey.record(one).outputs.col(one.output);
  measured = measured.array().isNaN().select(one.of(survey.predicted), measured);
  measured.array() -= measured.mean();
  Columns later(1 + std::min(longest, one.samples / 4));
  measured.conservativeResizeLike(Eigen::VectorXd::Zero(one.samples + std::ssize(later)));
  std::iota(later.begin(), later.end(), measured.data());
  const Eigen::VectorXd likeness =
      cross_products({predicted.data()}, later, Eigen::VectorXd::Ones(one.samples)).transpose();
  Index lag = 0;
  likeness.maxCoeff(&lag);
  return lag > 2 ? static_cast<double>(lag) * typical_interval(survey.record(one).axis) : missing;
}

/// A fault's columns are in the order of its sensor_parameters(), with each experiment's own last.
/// `pattern` is what the fit's parameters cannot take up of the errors; empty if that is white.
GREYFIT_LAZY inline void add_sensor_rivals(const Survey& survey, const Eigen::VectorXd& pattern,
                                           Index output, std::vector<Rival>& rivals) {
  const Index runs = survey.problem.experiment_count();
  const Series& first = survey.series[output];
  const double hz = pattern.size() > 0 ? likeliest_hum(survey, first, pattern) : missing;
  const auto rival = [&](Kind kind, Index columns) {
    return Rival{
        .columns = survey.zeros(columns), .repair = {kind, output}, .choices = usual_faults};
  };
  Rival offset = rival(Kind::offset, runs);
  Rival drift = rival(Kind::drift, runs);
  Rival hum = rival(Kind::hum, std::isnan(hz) ? 0 : 2 * runs);
  Rival coupling = rival(Kind::ac_coupling, 1 + runs);
  Rival delay = rival(Kind::delay, 1);
  bool driven = survey.problem.outputs() > 1;
  for (Index run = 0; run < runs; ++run) {
    const Series& one = survey.series[run * survey.problem.outputs() + output];
    const Eigen::VectorXd& axis = survey.record(one).axis;
    const Eigen::VectorXd predicted = one.of(survey.predicted);
    double integral = 0;
    for (Index i = 0, row = one.first; i < one.samples; ++i, ++row) {
      integral += i > 0 ? (axis[i] - axis[i - 1]) * (predicted[i] + predicted[i - 1]) / 2 : 0;
      offset.columns(row, run) = 1;
      drift.columns(row, run) = axis[i] - axis[0];
      if (!std::isnan(hz)) {
        const auto [sine, cosine] = sine_cosine(2 * std::numbers::pi * hz * (axis[i] - axis[0]));
        hum.columns(row, 2 * run) = cosine;
        hum.columns(row, 2 * run + 1) = sine;
      }
      coupling.columns(row, 0) = -integral;
      coupling.columns(row, 1 + run) = -1;
    }
    one.of(delay.columns) = -one.of(survey.speeds());
    driven = driven || is_driven(survey.record(one));
  }
  for (Rival* one : {&offset, &drift, &coupling}) {
    rivals.push_back(std::move(*one));
  }
  if (!std::isnan(hz)) {
    hum.guess = hz;
    hum.choices = static_cast<double>(first.samples);
    rivals.push_back(std::move(hum));
  }
  if (driven) {  // To first order a lag is a delay, so only a fit of each tells them apart.
    Rival lag = delay;
    lag.repair.kind = Kind::sensor_lag;
    delay.guess = pattern.size() > 0 ? likeliest_delay(survey, first) : missing;
    rivals.push_back(std::move(delay));
    rivals.push_back(std::move(lag));
  }
  // A filter that shows may be of a higher order, as one against aliasing is.
  if (std::ranges::count(survey.problem.rig().sensors[output].faults, Kind::sensor_lag,
                         &Sensor::Fault::kind) > 0) {
    Rival& sharper = rivals.emplace_back(rival(Kind::sensor_lag, 1));
    sharper.repairable = false;
    sharper.refines = true;
    for (Index run = 0; run < runs; ++run) {
      const Series& one = survey.series[run * survey.problem.outputs() + output];
      one.of(sharper.columns) = -slope_of(survey.record(one).axis, one.of(survey.speeds()));
    }
  }
}

}  // namespace greyfit::detail::challenge
