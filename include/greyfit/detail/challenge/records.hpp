/// @file
/// What can be read off a record with no model.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/detail/signal/typical_interval.hpp"

namespace greyfit::detail::challenge {

/// The sd of the white noise on a smooth signal, from its third differences; 0 if there are none.
GREYFIT_LAZY [[nodiscard]] inline double white_noise(
    const Eigen::Ref<const Eigen::VectorXd>& signal) {
  constexpr double median_of_unit_noise = 3.0164;  // 0.6745 sqrt(1 + 9 + 9 + 1)
  std::vector<double> sizes;
  for (Index i = 3; i < signal.size(); ++i) {
    const double change = signal[i] - 3 * signal[i - 1] + 3 * signal[i - 2] - signal[i - 3];
    if (std::isfinite(change)) {
      sizes.push_back(std::abs(change));
    }
  }
  return sizes.empty() ? 0 : middle_value(as_vector(sizes)) / median_of_unit_noise;
}

/// Of the values that are not NaN; 0 if there are none.
GREYFIT_LAZY [[nodiscard]] inline double mean_of(const Eigen::VectorXd& values) {
  const Index count = (!values.array().isNaN()).count();
  return values.array().isNaN().select(0, values).sum() /
         static_cast<double>(std::max<Index>(count, 1));
}

GREYFIT_LAZY [[nodiscard]] inline bool input_varies(const Experiment& record, Index input) {
  return record.inputs.col(input).minCoeff() < record.inputs.col(input).maxCoeff();
}

[[nodiscard]] inline Index input_count(const Experiment& record) {
  return record.inputs.size() == 0 ? 0 : record.inputs.cols();
}

GREYFIT_LAZY [[nodiscard]] inline bool is_driven(const Experiment& record) {
  for (Index input = 0; input < input_count(record); ++input) {
    if (input_varies(record, input)) {
      return true;
    }
  }
  return false;
}

/// The samples that follow a gap in which the inputs are unknown, in order.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> gaps_in(const Experiment& record) {
  constexpr double wide = 2.5;      // Usual intervals. A spline bridges a single lost sample.
  constexpr std::size_t most = 32;  // The widest. Each costs an unknown for each state.
  if (!is_driven(record)) {
    return {};
  }
  const auto width = [&](Index i) { return record.axis[i] - record.axis[i - 1]; };
  const double usual = typical_interval(record.axis);
  std::vector<Index> gaps;
  for (Index i = 1; i < record.samples(); ++i) {
    if (width(i) > wide * usual) {
      gaps.push_back(i);
    }
  }
  std::ranges::sort(gaps, std::greater{}, width);
  gaps.resize(std::min(gaps.size(), most));
  std::ranges::sort(gaps);
  return gaps;
}

/// The slope of a sampled signal at its samples.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd slope_of(const Eigen::VectorXd& time,
                                                           const Eigen::MatrixXd& signal) {
  const Interpolant spline(time, signal, Interpolation::cubic);
  Eigen::VectorXd slope = Eigen::VectorXd::Zero(time.size());
  for (Index i = 0; i + 1 < time.size(); ++i) {
    Cubic piece;
    spline.load(time, signal, i, {&piece, 1});
    slope[i] = piece[1] / (time[i + 1] - time[i]);
    slope[i + 1] = (piece[1] + 2 * piece[2] + 3 * piece[3]) / (time[i + 1] - time[i]);
  }
  return slope;
}

}  // namespace greyfit::detail::challenge
