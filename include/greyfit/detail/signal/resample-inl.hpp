/// @file
/// The bodies of signal/resample.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/signal/resample.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::MatrixXd resample(const Eigen::VectorXd& time,
                                      const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                      const Eigen::VectorXd& new_time) {
  const Index count = time.size();
  detail::require(count >= 2 && columns.rows() == count,
                  "resampling needs a row for each of at least 2 time stamps, but has ",
                  columns.rows(), " rows and ", count, " stamps");
  detail::require_increasing(time, "the record");
  const Index points = std::min<Index>(4, count);
  const double slack = 1e-6 * (time[1] - time[0]) + 4 * detail::epsilon * std::abs(time[count - 1]);
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(new_time.size(), columns.cols());
  for (Index row = 0; row < new_time.size(); ++row) {
    const double instant = new_time[row];
    detail::require(instant >= time[0] - slack && instant <= time[count - 1] + slack,
                    "cannot resample at ", instant, ", outside the record's ", time[0], " to ",
                    time[count - 1]);
    const Index after = std::upper_bound(time.data(), time.data() + count, instant) - time.data();
    const Index first = std::clamp<Index>(after - 2, 0, count - points);
    for (Index i = first; i < first + points; ++i) {
      double weight = 1;
      for (Index j = first; j < first + points; ++j) {
        weight *= j == i ? 1 : (instant - time[j]) / (time[i] - time[j]);
      }
      for (Index k = 0; k < columns.cols() && weight != 0; ++k) {
        result(row, k) += weight * columns(i, k);
      }
    }
  }
  return result;
}

GREYFIT_LAZY Experiment resample(const Experiment& experiment, double interval) {
  detail::require_sample_interval(interval);
  const std::string label = detail::label_of(experiment, 0);
  detail::check_experiment(experiment, label);
  detail::require_increasing(experiment.axis, label);
  detail::require(experiment.weights.size() == 0, label, ": resample before setting weights");
  const Eigen::VectorXd& time = experiment.axis;
  const double steps = std::floor((time[time.size() - 1] - time[0]) / interval + 1e-7);
  detail::require(steps < 2e9, label, ": an interval of ", interval, " gives too many samples");
  Experiment even{.axis = Eigen::VectorXd::LinSpaced(static_cast<Index>(steps) + 1, time[0],
                                                     time[0] + steps * interval),
                  .name = experiment.name};
  if (experiment.inputs.size() > 0) {
    even.inputs = resample(time, experiment.inputs, even.axis);
  }
  if (experiment.outputs.size() > 0) {
    even.outputs = resample(time, experiment.outputs, even.axis);
  }
  return even;
}

GREYFIT_INLINE Eigen::MatrixXd decimate(const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                        Index factor) {
  detail::require(factor >= 1, "the decimation factor must be at least 1, not ", factor);
  if (factor == 1) {
    return columns;
  }
  const Eigen::MatrixXd smooth =
      zero_phase({.order = 8, .cutoff_hz = 0.4 / static_cast<double>(factor)}, columns, 1.0);
  Eigen::MatrixXd kept((smooth.rows() - 1) / factor + 1, smooth.cols());
  for (Index row = 0; row < kept.rows(); ++row) {
    for (Index k = 0; k < kept.cols(); ++k) {
      kept(row, k) = smooth(row * factor, k);
    }
  }
  return kept;
}

}  // namespace greyfit
