/// @file
/// What a faulty sensor makes of a signal, and the parameters of each fault.
///
/// A signal is a matrix with a row for each instant. Its last column is the value, and the others
/// are changes of that, such as derivatives, which go through the sensor's linear part alone. A
/// filter or a delay needs the signal between the samples, so it is then given at `thirds` instants
/// in each interval: with the next sample they define one cubic, which straddles no kink.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/core/repair.hpp"

namespace greyfit::detail::challenge {

using Kind = Repair::Kind;

inline constexpr Index thirds = 3;

[[nodiscard]] constexpr bool needs_thirds(Kind kind) {
  return kind == Kind::sensor_lag || kind == Kind::ac_coupling || kind == Kind::delay;
}

[[nodiscard]] constexpr bool concerns_input(Kind kind) {
  return kind == Kind::held_input || kind == Kind::smooth_input || kind == Kind::noisy_input ||
         kind == Kind::input_spikes;
}

/// The sizes that a record gives to the parameters of a fault.
struct Scales {
  double signal;
  double interval;  ///< s
  double duration;  ///< s
};

struct SensorParameter {
  Parameter parameter;
  double scale;
};

/// At most one is shared by the experiments. Where the first is 0, and for a hum the second too,
/// the fault is absent.
[[nodiscard]] inline std::vector<SensorParameter> sensor_parameters(Kind kind, const Scales& of) {
  const auto own = [](const char* name, double scale) {
    return SensorParameter{{.name = name, .per_experiment = true}, scale};
  };
  constexpr double least_lag = 1e-3;  // Of the interval: it is none, but can be divided by.
  switch (kind) {
    case Kind::offset:
      return {own("offset", of.signal)};
    case Kind::drift:
      return {own("drift", of.signal / of.duration)};
    case Kind::hum:
      return {own("hum_cos", of.signal),
              own("hum_sin", of.signal),
              {{.name = "hum_hz", .unit = "Hz"}, 1 / of.duration}};
    case Kind::sensor_lag:
      return {{{.name = "lag", .unit = "s", .value = of.interval, .lower = least_lag * of.interval},
               of.interval},
              own("lag_start", of.signal)};
    case Kind::ac_coupling:
      return {{{.name = "corner", .unit = "1/s", .lower = 0}, 1 / of.duration},
              own("level", of.signal)};
    case Kind::delay:
      return {{{.name = "delay", .unit = "s"}, of.interval}};
    default:
      return {};
  }
}

/// Solves z' = rate (signal - z) from `start`, exactly for a signal that is a parabola in each
/// step.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd low_pass(const Eigen::VectorXd& axis,
                                                           const Eigen::MatrixXd& signal,
                                                           double rate,
                                                           const Eigen::RowVectorXd& start) {
  constexpr double small = 1e-3;  // Below this the closed forms cancel, and their series hold.
  Eigen::MatrixXd filtered(signal.rows(), signal.cols());
  filtered.row(0) = start;
  for (Index sample = 0; sample + 1 < axis.size(); ++sample) {
    const double x = rate * (axis[sample + 1] - axis[sample]) / thirds;
    const double rise = -std::expm1(-x);
    const double by_slope = std::abs(x) < small ? x / 2 - x * x / 6 : 1 - rise / x;
    const double by_curvature = std::abs(x) < small ? -x / 12 : (rise / x - 1 + rise / 2) / x;
    for (Index column = 0; column < signal.cols(); ++column) {
      const double* y = &signal(thirds * sample, column);
      double* z = &filtered(thirds * sample, column);
      const double early = y[0] - 2 * y[1] + y[2];
      const double late = y[1] - 2 * y[2] + y[3];
      const std::array curvature{1.5 * early - 0.5 * late, (early + late) / 2,
                                 1.5 * late - 0.5 * early};
      for (Index i = 0; i < thirds; ++i) {
        z[i + 1] = z[i] + rise * (y[i] - z[i]) + by_slope * (y[i + 1] - y[i]) +
                   by_curvature * curvature[i];
      }
    }
  }
  return filtered;
}

/// The signal `delay` before each sample. Beyond the record it keeps its end values.
[[nodiscard]] inline Eigen::MatrixXd sampled_late(const Eigen::VectorXd& axis,
                                                  const Eigen::MatrixXd& signal, double delay) {
  Eigen::MatrixXd late(axis.size(), signal.cols());
  for (Index sample = 0, piece = 0; sample < axis.size(); ++sample) {
    const double time = axis[sample] - delay;
    while (piece + 2 < axis.size() && time >= axis[piece + 1]) {
      ++piece;
    }
    const double s =
        thirds * std::clamp((time - axis[piece]) / (axis[piece + 1] - axis[piece]), 0.0, 1.0);
    const std::array lagrange{-(s - 1) * (s - 2) * (s - 3) / 6, s * (s - 2) * (s - 3) / 2,
                              -s * (s - 1) * (s - 3) / 2, s * (s - 1) * (s - 2) / 6};
    for (Index column = 0; column < signal.cols(); ++column) {
      const double* y = &signal(thirds * piece, column);
      late(sample, column) =
          lagrange[0] * y[0] + lagrange[1] * y[1] + lagrange[2] * y[2] + lagrange[3] * y[3];
    }
  }
  return late;
}

/// The faults of one output.
struct Sensor {
  struct Fault {
    Kind kind;
    Index first;  ///< The position of its sensor_parameters() among the values.
  };

  std::vector<Fault> faults{};

  /// The model's own offsets: each one's position among the values, and what 1 of it adds. They are
  /// the sensor's zero, which an AC coupling does not take away.
  std::vector<std::pair<Index, double>> zeros{};

  [[nodiscard]] double delay(std::span<const double> values) const {
    double sum = 0;
    for (const auto& [kind, first] : faults) {
      sum += kind == Kind::delay ? values[first] : 0;
    }
    return sum;
  }

  /// What is added to the readings whatever the signal.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd additions(std::span<const double> values,
                                                       const Eigen::VectorXd& axis) const {
    Eigen::VectorXd sum = Eigen::VectorXd::Zero(axis.size());
    for (const auto& [kind, first] : faults) {
      for (Index i = 0; i < axis.size() && !needs_thirds(kind); ++i) {
        const double elapsed = axis[i] - axis[0];
        if (kind == Kind::hum) {
          const double angle = 2 * std::numbers::pi * values[first + 2] * elapsed;
          sum[i] += values[first] * std::cos(angle) + values[first + 1] * std::sin(angle);
        } else {
          sum[i] += values[first] * (kind == Kind::drift ? elapsed : 1);
        }
      }
    }
    return sum;
  }

  /// The readings at the samples.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd read(std::span<const double> values,
                                                  const Eigen::VectorXd& axis,
                                                  Eigen::MatrixXd signal) const {
    const Index last = signal.cols() - 1;
    for (const auto& [kind, first] : faults) {
      Eigen::RowVectorXd start = Eigen::RowVectorXd::Zero(signal.cols());
      if (kind == Kind::sensor_lag) {
        start = signal.row(0);
        start[last] += values[first + 1];
        signal = low_pass(axis, signal, 1 / values[first], start);
      } else if (kind == Kind::ac_coupling) {
        start[last] = values[first + 1];
        double zero = 0;
        for (const auto& [position, gain] : zeros) {
          zero += gain * values[position];
        }
        signal.col(last).array() -= zero;
        signal -= low_pass(axis, signal, values[first], start);
        signal.col(last).array() += zero;
      }
    }
    if (signal.rows() > axis.size()) {
      signal = sampled_late(axis, signal, delay(values));
    }
    signal.col(last) += additions(values, axis);
    return signal;
  }
};

}  // namespace greyfit::detail::challenge
