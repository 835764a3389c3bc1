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

#include <utility>
#include <vector>

#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/estimate/residual_series.hpp"
#include "greyfit/numeric/autoregression.hpp"

namespace greyfit::detail {

/// Accumulates the triangular factor of H J for one series.
class ColouredRows {
 public:
  ColouredRows(const Autoregression& noise, Index columns)
      : taps_(noise.coefficients.reverse()),
        gain_(noise.innovation_sd),
        history_(Eigen::MatrixXd::Zero(columns, taps_.size() + block)),
        qr_(columns) {}

  void add(const Eigen::Ref<const Eigen::VectorXd>& row) {
    auto next = history_.col(taps_.size() + size_);
    next = gain_ * row;
    next.noalias() += history_.middleCols(size_, taps_.size()) * taps_;
    ++total_;
    if (++size_ == block) {
      flush();
    }
  }

  /// Lets the filter ring out, for at most as long again as the series.
  [[nodiscard]] Eigen::MatrixXd finish() {
    flush();
    const Eigen::VectorXd silence = Eigen::VectorXd::Zero(history_.rows());
    const Eigen::ArrayXd quiet = 1e-5 * qr_.factor().colwise().norm().transpose();
    for (const Index end = 2 * total_; total_ < end; add(silence)) {
      if (size_ == 0 && (history_.leftCols(taps_.size()).rowwise().norm().array() <= quiet).all()) {
        break;
      }
    }
    flush();
    return qr_.factor();
  }

 private:
  static constexpr Index block = 128;

  void flush() {
    Eigen::MatrixXd rows = history_.middleCols(taps_.size(), size_).transpose();
    qr_.absorb(rows);
    history_.leftCols(taps_.size()) = history_.middleCols(size_, taps_.size()).eval();
    size_ = 0;
  }

  Eigen::VectorXd taps_;
  double gain_;
  Eigen::MatrixXd history_;  ///< Filtered rows as columns, oldest first.
  StreamingQr qr_;
  Index size_ = 0;
  Index total_ = 0;
};

/// Scales residuals as standardise() scales their rows.
[[nodiscard]] inline Eigen::VectorXd standardised(Eigen::VectorXd series, double sd,
                                                  const Loss& loss) {
  series /= sd;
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
    Eigen::VectorXd derivatives;
    ObjectiveAccess::stream(objective, values, experiment, [&](JacobianBlock& block) {
      standardise(block, noise_sd, loss);
      for (Index row = 0; row < block.size; ++row) {
        if (data.weight(data.position(block.samples[row], block.outputs[row])) > 0) {
          derivatives = block.rows.row(row).head(std::ssize(own));
          filters[block.outputs[row] * data.parts + row % data.parts].add(derivatives);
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
