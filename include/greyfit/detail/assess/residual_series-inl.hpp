/// @file
/// The bodies of detail/assess/residual_series.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <span>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"

namespace greyfit::detail {

/// One output's real or imaginary parts in one experiment, without the skipped samples.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd series_of(const Measurements& data,
                                                            std::span<const double> all,
                                                            Index output, Index part) {
  Eigen::VectorXd series(data.samples);
  Index size = 0;
  for (Index at = data.position(0, output); at < data.position(0, output + 1); ++at) {
    series[size] = all[at * data.parts + part];
    size += data.weight(at) > 0 ? 1 : 0;
  }
  return size == series.size() ? series : Eigen::VectorXd(as_vector(as_span(series).first(size)));
}

GREYFIT_LAZY bool skips_nothing(const Objective& objective) {
  Index values = 0;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    values += std::ssize(objective.measurements(experiment).values);
  }
  return objective.observations().sum() == static_cast<double>(values);
}

GREYFIT_LAZY void for_each_series(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals,
    const std::function<void(Index, Index, const SeriesView&)>& visit) {
  const bool whole = skips_nothing(objective);
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    for (Index output = 0; output < data.outputs; ++output) {
      if (whole && data.parts == 1) {
        visit(experiment, output,
              residuals[experiment].segment(output * data.samples, data.samples));
        continue;
      }
      for (Index part = 0; part < data.parts; ++part) {
        visit(experiment, output, series_of(data, as_span(residuals[experiment]), output, part));
      }
    }
  }
}

GREYFIT_LAZY Eigen::VectorXd squares_by_output(const std::vector<Eigen::VectorXd>& residuals,
                                               Index outputs) {
  Eigen::VectorXd squares = Eigen::VectorXd::Zero(outputs);
  for (const Eigen::VectorXd& all : residuals) {
    add_squares_by_output(all, squares);
  }
  return squares;
}

/// The weighted sums of a series' powers 0, 1 and 2, about its first value to keep their digits.
struct Moments {
  double total = 0;
  double sum = 0;
  double squares = 0;
};

[[nodiscard]] inline Moments moments_of(const Measurements& data, Index output, Index part) {
  double origin = missing;
  Moments moments;
  for (Index at = data.position(0, output); at < data.position(0, output + 1); ++at) {
    if (const double weight = data.weight(at); weight > 0) {
      const double value = data.values[at * data.parts + part];
      origin = std::isnan(origin) ? value : origin;
      moments.total += weight * weight;
      moments.sum += weight * weight * (value - origin);
      moments.squares += weight * weight * (value - origin) * (value - origin);
    }
  }
  return moments;
}

/// The same for real values that all have one weight, several at a time.
GREYFIT_LAZY [[nodiscard]] inline Moments moments_of(std::span<const double> values,
                                                     double weight) {
  using Several = Eigen::Array<double, 8, 1>;
  Several sums = Several::Zero();
  Several squares = Several::Zero();
  std::size_t at = 0;
  for (; at + Several::SizeAtCompileTime <= values.size(); at += Several::SizeAtCompileTime) {
    const Several offsets = Several::Map(&values[at]) - values[0];
    sums += offsets;
    squares += offsets * offsets;
  }
  for (; at < values.size(); ++at) {
    sums[0] += values[at] - values[0];
    squares[0] += (values[at] - values[0]) * (values[at] - values[0]);
  }
  return {weight * weight * static_cast<double>(values.size()), weight * weight * sums.sum(),
          weight * weight * squares.sum()};
}

/// Whether an experiment that skips nothing has real values and one weight for each output.
[[nodiscard]] inline bool evenly_weighted(const Measurements& data) {
  return data.parts == 1 && data.weights.empty();
}

GREYFIT_LAZY Eigen::MatrixXd signal_squares_by_experiment(const Objective& objective) {
  const bool logarithmic = objective.residual() == Residual::log_ratio;
  const bool whole = skips_nothing(objective);
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(objective.experiment_count(), objective.outputs());
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    for (Index series = 0; series < data.outputs * data.parts; ++series) {
      const Index output = series / data.parts;
      const auto [total, sum, squares] =
          whole && evenly_weighted(data)
              ? moments_of(data.values.subspan(data.position(0, output), data.samples),
                           1 / data.noise_factor(output))
              : moments_of(data, output, series % data.parts);
      // On a log scale the whole signal is a residual of about 1.
      if (total > 0) {
        result(experiment, output) +=
            logarithmic ? total : std::max(0.0, squares - sum * sum / total);
      }
    }
  }
  return result;
}

GREYFIT_LAZY Eigen::VectorXd signal_squares(const Objective& objective) {
  return signal_squares_by_experiment(objective).colwise().sum();
}

GREYFIT_INLINE double worst_share(const Eigen::VectorXd& part, const Eigen::VectorXd& whole) {
  double worst = 0;
  for (Index k = 0; k < whole.size(); ++k) {
    worst = std::max(worst, whole[k] > 0 ? part[k] / whole[k] : 0);
  }
  return worst;
}

/// A normal variable's sd over the median of its magnitude.
inline constexpr double sd_over_median = 1.482602218505602;

GREYFIT_LAZY Eigen::VectorXd estimate_noise(const Objective& objective,
                                            const std::vector<Eigen::VectorXd>& residuals,
                                            const Loss& loss, Index fitted) {
  const Eigen::VectorXd& counts = objective.observations();
  Eigen::VectorXd sd = squares_by_output(residuals, counts.size());
  for (Index output = 0; output < sd.size(); ++output) {
    sd[output] = std::sqrt(sd[output] / std::max(1.0, counts[output]));
  }
  if (loss.kind != Loss::Kind::squared) {
    std::vector<std::vector<double>> sizes(counts.size());
    for_each_series(objective, residuals, [&](Index, Index output, const SeriesView& series) {
      for (const double residual : series) {
        sizes[output].push_back(std::abs(residual));
      }
    });
    for (Index output = 0; output < counts.size(); ++output) {
      std::vector<double>& all = sizes[output];
      // A robust fit can make `fitted` residuals vanish, so the median passes over that many.
      if (const Index middle = (std::ssize(all) + fitted) / 2; middle < std::ssize(all)) {
        std::nth_element(all.begin(), all.begin() + middle, all.end());
        sd[output] = all[middle] > 0 ? sd_over_median * all[middle] : sd[output];
      }
    }
    return sd;
  }
  sd *= std::sqrt(counts.sum() / std::max(1.0, counts.sum() - static_cast<double>(fitted)));
  return sd;
}

GREYFIT_LAZY double root_mean_square(const Objective& objective,
                                     const std::vector<Eigen::VectorXd>& residuals) {
  const bool logarithmic = objective.residual() == Residual::log_ratio;
  const bool whole = skips_nothing(objective);
  double squares = 0;
  double count = 0;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    if (whole && !logarithmic && evenly_weighted(data) && data.noise_factors.empty()) {
      squares += residuals[experiment].squaredNorm();
      count += static_cast<double>(data.values.size());
      continue;
    }
    const auto entry = [&](const double* all, Index at) {
      return std::complex(all[at * data.parts], data.parts == 2 ? all[2 * at + 1] : 0.0);
    };
    for (Index at = 0; at < data.samples * data.outputs; ++at) {
      if (const double weight = data.weight(at); weight > 0) {
        const std::complex<double> plain = entry(residuals[experiment].data(), at) / weight;
        const std::complex<double> error =
            logarithmic ? (std::exp(plain) - 1.0) * entry(data.values.data(), at) : plain;
        squares += error.real() * error.real() + error.imag() * error.imag();
        ++count;
      }
    }
  }
  return std::sqrt(squares / count);
}

}  // namespace greyfit::detail
