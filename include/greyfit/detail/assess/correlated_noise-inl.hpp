/// @file
/// The bodies of detail/assess/correlated_noise.hpp.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/correlated_noise.hpp"

namespace greyfit::detail {

/// Accumulates the triangular factor of H J for one series.
class ColouredRows {
 public:
  ColouredRows(const Autoregression& noise, Index columns)
      : taps_(noise.coefficients.rbegin(), noise.coefficients.rend()),
        order_(std::ssize(taps_)),
        gain_(noise.innovation_sd),
        history_(Eigen::MatrixXd::Zero(order_ + block, columns)),
        filtered_(block, columns),
        qr_(columns) {}

  /// Takes in one row of a block; a null block is a row of zeros.
  void add(const Eigen::MatrixXd* rows, Index row) {
    for (Index k = 0; k < history_.cols(); ++k) {
      const double input = rows != nullptr ? gain_ * (*rows)(row, k) : 0;
      filtered_(size_, k) = history_(size_ + order_, k) =
          history_.col(k).segment(size_, order_).dot(as_vector(taps_)) + input;
    }
    ++total_;
    if (++size_ == block) {
      flush();
    }
  }

  /// Lets the filter ring out, for at most as long again as the series.
  [[nodiscard]] Eigen::MatrixXd finish() {
    flush();
    for (const Index end = 2 * total_; total_ < end && (size_ > 0 || ringing());) {
      add(nullptr, 0);
    }
    flush();
    return qr_.factor();
  }

 private:
  static constexpr Index block = 128;

  [[nodiscard]] bool ringing() const {
    constexpr double faded = 1e-5;  // What is left cannot change an error bar.
    return worst_share(history_.topRows(order_).colwise().norm(), qr_.factor().colwise().norm()) >
           faded;
  }

  void flush() {
    qr_.absorb(filtered_, size_);
    history_.topRows(order_) = history_.middleRows(size_, order_).eval();
    size_ = 0;
  }

  std::vector<double> taps_;
  Index order_;
  double gain_;
  Eigen::MatrixXd history_;  ///< The filter's outputs, oldest first.
  Eigen::MatrixXd filtered_;
  StreamingQr qr_;
  Index size_ = 0;
  Index total_ = 0;
};

/// Scales residuals as standardise() scales their rows.
[[nodiscard]] inline Eigen::VectorXd standardised(Eigen::VectorXd series, double sd,
                                                  const Loss& loss) {
  series *= 1 / sd;
  if (loss.kind != Loss::Kind::squared) {
    for (double& residual : series) {
      residual *= std::sqrt(loss_terms(loss, residual).weight);
    }
  }
  return series;
}

GREYFIT_INLINE WhitenessTest test_whiteness(const Objective& objective,
                                            const std::vector<Eigen::VectorXd>& residuals,
                                            const Eigen::VectorXd& noise_sd, const Loss& loss) {
  WhitenessTest test;
  for_each_series(objective, residuals,
                  [&](Index experiment, Index output, Eigen::VectorXd series) {
                    if (objective.measurements(experiment).ordered) {
                      test.add(standardised(std::move(series), noise_sd[output], loss));
                    }
                  });
  return test;
}

GREYFIT_INLINE Eigen::MatrixXd coloured_factor(const Objective& objective,
                                               const Eigen::VectorXd& values,
                                               const std::vector<Eigen::VectorXd>& residuals,
                                               const Eigen::VectorXd& noise_sd, const Loss& loss) {
  std::vector<std::vector<Autoregression>> noises(objective.experiment_count());
  for_each_series(
      objective, residuals, [&](Index experiment, Index output, Eigen::VectorXd series) {
        noises[experiment].push_back(
            fit_autoregression(standardised(std::move(series), noise_sd[output], loss)));
      });
  const std::vector<Index> free = objective.free_parameters();
  StreamingQr all(std::ssize(free));
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const std::vector<Index> own = objective.free_parameters(experiment);
    std::vector<ColouredRows> filters;
    for (const Autoregression& noise : noises[experiment]) {
      filters.emplace_back(noise, std::ssize(own));
    }

    objective.stream_jacobian(values, experiment, [&](JacobianBlock& block) {
      standardise(block, noise_sd, loss);
      for (Index row = 0; row < block.size; ++row) {
        if (data.weight(data.position(block.samples[row], block.outputs[row])) > 0) {
          filters[block.outputs[row] * data.parts + row % data.parts].add(&block.rows, row);
        }
      }
    });
    for (ColouredRows& filter : filters) {
      all.add(spread_columns(filter.finish(), own, free));
    }
  }
  return all.factor();
}

}  // namespace greyfit::detail
