/// @file
/// Error bars for residuals that are correlated along the axis.
///
/// With noise of covariance S, least squares has the covariance
///
///     (J'J)^-1 J'S J (J'J)^-1.
///
/// Each series of residuals is modelled as white noise through an autoregressive
/// filter H, so that J'S J = (H J)'(H J): the filter runs down the columns of J as
/// they stream by, and neither S nor J is stored. Series are taken to be
/// independent of one another.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/solver/linearisation.hpp"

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
      double* past = column_data(history_, k) + size_;
      past[order_] =
          dot(past, taps_.data(), order_) + (rows != nullptr ? gain_ * (*rows)(row, k) : 0);
      filtered_(size_, k) = past[order_];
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
    const Eigen::VectorXd recent = norms_of_columns(corner(history_, order_, history_.cols()));
    return worst_share(recent, norms_of_columns(qr_.factor())) > 1e-5;
  }

  void flush() {
    qr_.absorb(filtered_, size_);
    for (Index k = 0; size_ > 0 && k < history_.cols(); ++k) {
      double* column = column_data(history_, k);
      std::copy(column + size_, column + size_ + order_, column);
    }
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

[[nodiscard]] inline WhitenessTest test_whiteness(const Objective& objective,
                                                  const std::vector<Eigen::VectorXd>& residuals,
                                                  const Eigen::VectorXd& noise_sd,
                                                  const Loss& loss) {
  WhitenessTest test;
  for_each_series(objective, residuals,
                  [&](Index experiment, Index output, Eigen::VectorXd series) {
                    if (ObjectiveAccess::observed(objective, experiment).ordered) {
                      test.add(standardised(std::move(series), noise_sd[output], loss));
                    }
                  });
  return test;
}

/// The triangular factor of J'S J over the free parameters, from one more pass.
[[nodiscard]] inline Eigen::MatrixXd coloured_factor(const Objective& objective,
                                                     const Eigen::VectorXd& values,
                                                     const std::vector<Eigen::VectorXd>& residuals,
                                                     const Eigen::VectorXd& noise_sd,
                                                     const Loss& loss) {
  std::vector<std::vector<Autoregression>> noises(objective.experiment_count());
  for_each_series(
      objective, residuals, [&](Index experiment, Index output, Eigen::VectorXd series) {
        noises[experiment].push_back(
            fit_autoregression(standardised(std::move(series), noise_sd[output], loss)));
      });
  const std::vector<Index> free = free_indices(objective.parameters());
  StreamingQr all(std::ssize(free));
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Observed& data = ObjectiveAccess::observed(objective, experiment);
    const std::vector<Index> own = ObjectiveAccess::free_in(objective, experiment);
    std::vector<ColouredRows> filters;
    for (const Autoregression& noise : noises[experiment]) {
      filters.emplace_back(noise, std::ssize(own));
    }

    ObjectiveAccess::stream(objective, values, experiment, [&](JacobianBlock& block) {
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
