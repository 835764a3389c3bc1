/// @file
/// The bodies of detail/assess/correlated_noise.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/numeric/wide.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// Accumulates the triangular factor of H J for one series.
class ColouredRows {
 public:
  GREYFIT_LAZY ColouredRows(const Autoregression& noise, double gain, Index columns)
      : taps_(noise.coefficients),
        gain_(gain * noise.innovation_sd),
        filtered_(block, columns),
        qr_(columns) {
    taps_.resize((taps_.size() + stride - 1) / stride * stride);
    std::ranges::reverse(taps_);
    history_.setZero(in_whole_lines(columns), order() + block);
  }

  /// Takes in one row of a block; a null block is a row of zeros.
  GREYFIT_LAZY void add(const Eigen::MatrixXd* rows, Index row) {
    for (Index k = 0; k < filtered_.cols(); ++k) {
      history_(k, order() + size_) = rows != nullptr ? gain_ * (*rows)(row, k) : 0;
    }
    ++total_;
    if (++size_ == block) {
      flush();
    }
  }

  /// Lets the filter ring out, for at most as long again as the series.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd finish() {
    flush();
    for (const Index end = 2 * total_; total_ < end && (size_ > 0 || ringing());) {
      add(nullptr, 0);
    }
    flush();
    return qr_.factor();
  }

 private:
  static constexpr Index block = 128;  ///< Rows that stay in the cache.
  static constexpr Index stride =
      4;  ///< Rows that are filtered together, so that no sum waits for another.

  [[nodiscard]] Index order() const { return std::ssize(taps_); }

  GREYFIT_LAZY [[nodiscard]] bool ringing() const {
    constexpr double faded = 1e-5;  // What is left cannot change an error bar.
    for (Index k = 0; k < filtered_.cols(); ++k) {
      if (history_.row(k).head(order()).norm() > faded * qr_.factor().col(k).norm()) {
        return true;
      }
    }
    return false;
  }

  /// Filters `stride` rows of some columns in place. `oldest` is `order()` rows before them.
  template <WideValues Row>
  [[gnu::always_inline]] void filter(double* oldest) const {
    const Index apart = history_.rows();
    const auto row = [&](Index k) { return Row::load(oldest + k * apart); };
    const Index last = order() - 1;
    const double* tap = taps_.data();
    Row first = row(last + 1) + tap[0] * row(0) + tap[1] * row(1) + tap[2] * row(2);
    Row second = row(last + 2) + tap[0] * row(1) + tap[1] * row(2);
    Row third = row(last + 3) + tap[0] * row(2);
    Row fourth = row(last + 4);
    for (Index k = 3; k <= last; ++k) {
      const Row past = row(k);
      first = fused(tap[k], past, first);
      second = fused(tap[k - 1], past, second);
      third = fused(tap[k - 2], past, third);
      fourth = fused(tap[k - 3], past, fourth);
    }
    second = second + tap[last] * first;
    third = third + tap[last - 1] * first + tap[last] * second;
    fourth = fourth + tap[last - 2] * first + tap[last - 1] * second + tap[last] * third;
    first.store(oldest + (last + 1) * apart);
    second.store(oldest + (last + 2) * apart);
    third.store(oldest + (last + 3) * apart);
    fourth.store(oldest + (last + 4) * apart);
  }

  GREYFIT_LAZY void flush() {
    on_widest([&]<WideValues Row>() {
      for (Index row = 0; row < size_ && order() > 0; row += stride) {
        for (Index k = 0; k < history_.rows(); k += Row::size) {
          filter<Row>(&history_(k, row));
        }
      }
    });
    for (Index k = 0; k < filtered_.cols(); ++k) {
      for (Index row = 0; row < size_; ++row) {
        filtered_(row, k) = history_(k, order() + row);
      }
    }
    qr_.absorb(filtered_, size_);
    if (size_ > 0) {
      const double* recent = history_.data() + size_ * history_.rows();
      std::copy(recent, recent + order() * history_.rows(), history_.data());
    }
    size_ = 0;
  }

  std::vector<double> taps_;  ///< Oldest first, with zeros up to a multiple of the stride.
  double gain_;
  Eigen::MatrixXd history_;  ///< A column for each row: past outputs, then inputs that wait.
  Eigen::MatrixXd filtered_;
  StreamingQr qr_;
  Index size_ = 0;
  Index total_ = 0;
};

/// Calls `visit(experiment, output, series)` with residuals that have the robust weights of their
/// rows, but their own unit.
GREYFIT_LAZY inline void for_each_weighted_series(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals,
    const Eigen::VectorXd& noise_sd, const Loss& loss,
    const std::function<void(Index, Index, const SeriesView&)>& visit) {
  for_each_series(objective, residuals,
                  [&](Index experiment, Index output, const SeriesView& series) {
                    if (loss.kind == Loss::Kind::squared) {
                      visit(experiment, output, series);
                      return;
                    }
                    Eigen::VectorXd weighted = series;
                    for (double& residual : weighted) {
                      residual *= std::sqrt(loss_terms(loss, residual / noise_sd[output]).weight);
                    }
                    visit(experiment, output, weighted);
                  });
}

GREYFIT_LAZY WhitenessTest test_whiteness(const Objective& objective,
                                          const std::vector<Eigen::VectorXd>& residuals,
                                          const Eigen::VectorXd& noise_sd, const Loss& loss,
                                          const AnyExecutor& executor) {
  WhitenessTest test;
  for_each_weighted_series(objective, residuals, noise_sd, loss,
                           [&](Index experiment, Index, const SeriesView& series) {
                             if (objective.measurements(experiment).ordered) {
                               test.add(series, executor);
                             }
                           });
  return test;
}

GREYFIT_LAZY std::vector<Eigen::VectorXd> residuals_at_draw(const Objective& objective,
                                                            const Eigen::VectorXd& values,
                                                            std::vector<Eigen::VectorXd> residuals,
                                                            const ArrowColumns& root, double sd) {
  Random random(0);
  Eigen::VectorXd draw = product(root.full, random.normals(root.full.cols()));
  Index first = draw.size();
  std::ranges::for_each(root.own, [&](const Eigen::MatrixXd& block) { first -= block.rows(); });
  for (const Eigen::MatrixXd& block : root.own) {
    draw.segment(first, block.rows()) += product(block, random.normals(block.cols()));
    first += block.rows();
  }
  Eigen::VectorXd change = Eigen::VectorXd::Zero(values.size());
  for (Index k = 0; const Index position : objective.free_parameters()) {
    change[position] = sd * draw[k++];
  }
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const std::vector<Index> free = objective.free_parameters(experiment);
    objective.stream_jacobian(values, experiment, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        const Index at = data.position(block.samples[row], block.outputs[row]);
        for (Index k = 0; k < std::ssize(free); ++k) {
          residuals[experiment][at * data.parts + row % data.parts] +=
              block.rows(row, k) * change[free[k]];
        }
      }
    });
  }
  return residuals;
}

GREYFIT_LAZY ArrowFactor coloured_factor(const Objective& objective, const Eigen::VectorXd& values,
                                         const std::vector<Eigen::VectorXd>& residuals,
                                         const Eigen::VectorXd& noise_sd, const Loss& loss,
                                         double gain, const AnyExecutor& executor) {
  const Index count = objective.experiment_count();
  std::vector<std::vector<Autoregression>> noises(count);
  for_each_weighted_series(objective, residuals, noise_sd, loss,
                           [&](Index experiment, Index, const SeriesView& series) {
                             noises[experiment].push_back(fit_autoregression(series, executor));
                           });
  const bool whole = skips_nothing(objective);
  const auto of_experiment = [&](Index experiment) -> Eigen::MatrixXd {
    const Measurements& data = objective.measurements(experiment);
    const Index columns = std::ssize(objective.free_parameters(experiment));
    std::vector<ColouredRows> filters;
    filters.reserve(noises[experiment].size());
    for (const Autoregression& noise : noises[experiment]) {
      filters.emplace_back(noise, gain / noise_sd[std::ssize(filters) / data.parts], columns);
    }
    objective.stream_jacobian(values, experiment, [&](JacobianBlock& block) {
      standardise(block, noise_sd, loss);
      for (Index row = 0; row < block.size; ++row) {
        if (whole || data.weight(data.position(block.samples[row], block.outputs[row])) > 0) {
          filters[block.outputs[row] * data.parts + (row & (data.parts - 1))].add(&block.rows, row);
        }
      }
    });
    StreamingQr qr(columns + 1);
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(columns, columns + 1);
    for (ColouredRows& filter : filters) {
      rows.leftCols(columns) = filter.finish();
      qr.add(rows);
    }
    return qr.factor();
  };
  return join_factors(objective,
                      parallel_map(count > 1 ? executor : AnyExecutor(), count, of_experiment));
}

}  // namespace greyfit::detail
