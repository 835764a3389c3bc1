/// @file
/// Which readings a fit leaves out: those that look bad, and then those that its prediction shows
/// to be so. signal/sensor_faults.hpp finds them, and this adds what a misfit must not change.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit::detail::challenge {

GREYFIT_LAZY [[nodiscard]] inline Interval extremes_of(const Eigen::VectorXd& values) {
  return {values.minCoeff<Eigen::PropagateNumbers>(), values.maxCoeff<Eigen::PropagateNumbers>()};
}

/// The median error near a row: that of all rows, or more if the errors grow with the signal.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd usual_errors(const Eigen::VectorXd& errors,
                                                               const Eigen::VectorXd& sizes) {
  const double large = sizes.maxCoeff<Eigen::PropagateNumbers>() / 2;
  std::vector<double> all;
  std::vector<double> shares;
  for (Index row = 0; row < errors.size(); ++row) {
    if (!std::isnan(errors[row])) {
      all.push_back(errors[row]);
      if (sizes[row] > large) {
        shares.push_back(errors[row] / sizes[row]);
      }
    }
  }
  return (sizes * (shares.empty() ? 0 : middle_value(as_vector(shares))))
      .cwiseMax(all.empty() ? infinity : middle_value(as_vector(all)));
}

/// Whether the noise spans so many of the sensor's steps that no true reading stands still.
GREYFIT_LAZY [[nodiscard]] inline bool never_rests(const Eigen::VectorXd& measured) {
  constexpr double many_steps = 10;  // Three equal readings then come once in a thousand.
  return white_noise(measured) > many_steps * resolution_of(measured);
}

/// Whether so many readings tie with one at an extreme that the others' noise cannot have done it.
GREYFIT_LAZY [[nodiscard]] inline bool are_too_many_ties(const Eigen::VectorXd& measured,
                                                         double extreme, Index ties) {
  constexpr double sure = 1000;     // The odds against noise.
  constexpr Index enough = 10'000;  // Readings that show the sensor's step.
  if (ties < 1) {
    return false;
  }
  const Eigen::VectorXd others = (measured.array() == extreme).select(missing, measured);
  std::vector<double> levels;
  for (Index row = 0; row < others.size(); row += 1 + others.size() / enough) {
    if (!std::isnan(others[row])) {
      levels.push_back(others[row]);
    }
  }
  std::ranges::sort(levels);
  const double resolution = resolution_of(as_vector(levels));
  return resolution > 0 && std::pow(white_noise(others) / (3 * resolution), ties) > sure;
}

/// Takes the readings at one extreme for clipped.
GREYFIT_LAZY inline void clip_at(SensorFaults& faults, const Eigen::VectorXd& measured,
                                 double Interval::* side) {
  const double limit = extremes_of(measured).*side;
  const auto is_at_limit = [&](Index row) { return measured[row] == limit; };
  faults.range.*side = std::isfinite(faults.range.*side) ? faults.range.*side : limit;
  std::erase_if(faults.outliers, is_at_limit);
  std::erase_if(faults.clipped, is_at_limit);
  for (Index row = 0; row < measured.size(); ++row) {
    if (is_at_limit(row)) {
      faults.clipped.push_back(row);
    }
  }
  std::ranges::sort(faults.clipped);
}

/// What looks like a fault with no model. A limit at which most readings lie is taken for a rest,
/// unless they lack the noise of the others.
GREYFIT_LAZY [[nodiscard]] inline SensorFaults suspects_in(const Eigen::VectorXd& measured) {
  SensorFaults suspects = find_sensor_faults(measured);
  const Interval extremes = extremes_of(measured);
  for (const auto side : {&Interval::lower, &Interval::upper}) {
    const auto on_side = [&](Index row) {
      return 2 * std::abs(measured[row] - extremes.*side) < extremes.upper - extremes.lower;
    };
    if (2 * std::ranges::count_if(suspects.clipped, on_side) > measured.size()) {
      std::erase_if(suspects.clipped, on_side);
      suspects.range.*side = Interval{}.*side;
    }
    if (are_too_many_ties(measured, extremes.*side,
                          (measured.array() == extremes.*side).count() - 1)) {
      clip_at(suspects, measured, side);
    }
  }
  return suspects;
}

/// Readings that tie at an extreme are clipped, however far a fit has bent to meet them, unless the
/// model has that limit too. Padding before the motion begins is no limit.
GREYFIT_LAZY inline void add_ties(SensorFaults& faults, const Eigen::VectorXd& measured,
                                  const Eigen::VectorXd& predicted) {
  constexpr double alike = 1e-6;  // Of the range: a file's rounding.
  const Interval extremes = extremes_of(measured);
  for (const auto side : {&Interval::lower, &Interval::upper}) {
    const auto tied = measured.array() == extremes.*side;
    if (tied.count() < 2) {
      continue;
    }
    const double noise = white_noise(measured);
    Index padding = 0;
    while (padding < tied.size() && tied[padding] &&
           std::abs(predicted[padding] - predicted[0]) < noise) {
      ++padding;
    }
    const auto at_own_limit = (predicted.array() - extremes_of(predicted).*side).abs() <
                              alike * (extremes.upper - extremes.lower);
    if (2 * (tied && at_own_limit).count() <= tied.count() &&
        are_too_many_ties(measured, extremes.*side, tied.count() - std::max<Index>(padding, 1))) {
      clip_at(faults, measured, side);
    }
  }
}

/// An outlier that is the record's extreme, and yet falls short of its prediction, was clipped. The
/// opposite peak may be so too, which a nonlinear term would feign. So both are left out.
GREYFIT_LAZY inline void add_clipped_peaks(SensorFaults& faults, const Eigen::VectorXd& measured,
                                           const Eigen::VectorXd& predicted) {
  const Interval extremes = extremes_of(measured);
  if (faults.clipped.empty() && std::ranges::any_of(faults.outliers, [&](Index row) {
        return measured[row] == std::clamp(predicted[row], extremes.lower, extremes.upper);
      })) {
    clip_at(faults, measured, &Interval::lower);
    clip_at(faults, measured, &Interval::upper);
  }
}

/// Takes back the faults that a misfit of the model can have feigned. Real ones have errors that
/// stand out from the others, and a clipped record has a flat top to show.
GREYFIT_LAZY inline void drop_feigned(SensorFaults& faults, const Eigen::VectorXd& measured,
                                      const Eigen::VectorXd& predicted) {
  constexpr double beyond_misfit = 7.4;  // Times the median error: 5 sds.
  constexpr Index fewest_equal = 3;
  const Eigen::VectorXd errors = (measured - predicted).cwiseAbs();
  const Eigen::VectorXd sound = (faults.weights(errors.size()).array() > 0).select(errors, missing);
  const Eigen::VectorXd usual = usual_errors(sound, predicted.cwiseAbs());
  const auto is_usual = [&](Index row) { return errors[row] < beyond_misfit * usual[row]; };
  std::erase_if(faults.outliers, is_usual);
  if (std::ranges::all_of(faults.dropouts, is_usual) && !never_rests(measured)) {
    faults.dropouts.clear();
  }
  // Where the other errors are only noise, there is no misfit to feign a limit.
  const bool stands_out = !std::ranges::all_of(faults.clipped, is_usual) ||
                          (!faults.clipped.empty() && usual.minCoeff<Eigen::PropagateNumbers>() <
                                                          white_noise(sound.array().isNaN().select(
                                                              missing, measured - predicted)));
  const Interval flat = stands_out ? find_sensor_faults(measured).range : Interval{};
  const Interval found = faults.range;
  const Interval reach = extremes_of(predicted);
  for (const auto side : {&Interval::lower, &Interval::upper}) {
    const Index equal = (measured.array() == extremes_of(measured).*side).count();
    if (!stands_out || (std::isinf(flat.*side) && equal < fewest_equal)) {
      faults.range.*side = Interval{}.*side;
    }
  }
  std::erase_if(faults.clipped, [&](Index row) {
    const bool above = std::isinf(found.lower) || (std::isfinite(found.upper) &&
                                                   2 * predicted[row] > reach.lower + reach.upper);
    return std::isinf(above ? faults.range.upper : faults.range.lower);
  });
}

/// The faults that a prediction bears out. Rows at which it is NaN are passed over.
GREYFIT_LAZY [[nodiscard]] inline SensorFaults sure_faults(const Eigen::VectorXd& measured,
                                                           const Eigen::VectorXd& predicted) {
  SensorFaults faults = find_sensor_faults(measured, predicted);
  if (faults != SensorFaults{}) {
    drop_feigned(faults, measured, predicted);
  }
  const Eigen::VectorXd seen = predicted.array().isNaN().select(missing, measured);
  add_ties(faults, seen, predicted);
  add_clipped_peaks(faults, seen, predicted);
  return faults;
}

}  // namespace greyfit::detail::challenge
