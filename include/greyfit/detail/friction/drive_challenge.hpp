/// @file
/// Tries the usual rivals on a finished fit, and widens its error bars by what they would change.
///
/// A rival is a few more columns Z beside the Jacobian J. With C = (J'J)^-1 J'Z, its own part is
/// Z - J C. Regressing the residuals on that gives its coefficients g, the fall in chi-squared, and
/// the shift -C g of the parameters, all from one linearisation.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/detail/friction/filtered_problem.hpp"
#include "greyfit/detail/friction/load_search.hpp"

namespace greyfit::detail::driving {

/// Adds a shift of the leading parameters to the errors of those that have a finite one.
inline void widen_by(Estimate& estimate, Eigen::VectorXd shift) {
  const Index count = shift.size();
  for (Index k = 0; k < count; ++k) {
    const double variance = estimate.covariance(k, k);
    shift[k] = variance > 0 && std::isfinite(variance + shift[k]) ? shift[k] : 0;
  }
  estimate.covariance.topLeftCorner(count, count) += shift * shift.transpose();
}

/// Widens for a load that the logs barely tell from parameter `k`, which one sd of it would move by
/// `shift`. If that leaves the parameter useless, it is given up.
inline void allow_for_load(Estimate& estimate, Index k, const Eigen::VectorXd& shift,
                           const std::string& load, Findings& findings) {
  constexpr double useless = 0.1;  // Of a value: the most that `approximate` may be off by.
  const ParameterEstimate& parameter = estimate.parameters[k];
  if (std::abs(shift[k]) < useless * std::abs(parameter.value)) {
    widen_by(estimate, shift);
  } else if (std::sqrt(estimate.covariance(k, k)) < std::abs(parameter.value)) {
    findings.add(finding::hidden_load,
                 concat("the motion cannot tell '", parameter.name, "' from ", load,
                        ", as at a single frequency; with no such load it is ",
                        rounded(parameter.value, 4)));
    estimate.covariance(k, k) = infinity;
  }
}

/// (A'A)^-1, in which a column counts for nothing if its norm is negligible beside its `size`.
[[nodiscard]] inline Eigen::MatrixXd inverse_normal(const Eigen::MatrixXd& columns,
                                                    const Eigen::VectorXd& sizes) {
  constexpr double ridge = 1e-12;  // Just above rounding, so redundant columns do no harm.
  const Eigen::VectorXd scales = (sizes.array() > 0).select(sizes.cwiseInverse(), 0.0);
  Eigen::MatrixXd normal = columns.transpose() * columns;
  normal = scales.asDiagonal() * normal * scales.asDiagonal();
  normal.diagonal().array() += ridge;
  const Eigen::MatrixXd inverse = normal.ldlt().solve(Eigen::MatrixXd(scales.asDiagonal()));
  return scales.asDiagonal() * inverse;
}

class DriveChallenge {
 public:
  /// `free` lists the parameters that the rows of this parity were fitted for. `model` and `logs`
  /// must outlive it.
  DriveChallenge(const DriveModel& model, std::span<const FilteredLog> logs, Parity parity,
                 const std::vector<Index>& free, Estimate& estimate)
      : model_(model),
        logs_(logs),
        parity_(parity),
        estimate_(estimate),
        equations_(model.mechanism(), model.options().friction) {
    const Eigen::VectorXd values = estimate.values();
    const FilteredModel filtered({}, equations_, logs, Parity::whole);
    std::vector<Eigen::MatrixXd> slopes;
    for (std::size_t k = 0; k < logs.size(); ++k) {
      const FilteredLog::Forces forces = logs[k].forces(values[equations_.delay()]);
      weights_.push_back(fold_weights(forces.weights.cwiseProduct(logs[k].kept()), parity));
      fitted_.push_back(forces.values);
      slopes.push_back(filtered.linearised(as_span(values), k, fitted_.back()));
      errors_.emplace_back(forces.values - fitted_.back());
    }
    for (Index drive = 0; drive < equations_.drives; ++drive) {
      const double noise = estimate.noise_sd[drive];
      for (Eigen::MatrixXd& weights : weights_) {
        weights.col(drive) *= noise > 0 ? 1 / noise : 0;
      }
    }
    residuals_ = stacked(errors_);
    jacobian_.setZero(residuals_.rows(), equations_.size());
    const Eigen::MatrixXd all = stacked(slopes);
    for (const Index k : free) {
      jacobian_.col(k) = all.col(k);
    }
    inverse_ = inverse_normal(jacobian_, jacobian_.colwise().norm());
    residuals_ -= jacobian_ * (inverse_ * (jacobian_.transpose() * residuals_));
    freedom_ = static_cast<double>((residuals_.array() != 0).count() - std::ssize(free));
    for (const std::string& name : model.mechanism().essential) {
      if (const Index k = estimate.index_of(name); inverse_(k, k) > 0) {
        essential_.push_back(k);
      }
    }
  }

  /// A delay adds the force's rate.
  void try_delay(Findings& findings) {
    std::vector<Eigen::MatrixXd> rate;
    rate.reserve(fitted_.size());
    for (const Eigen::MatrixXd& force : fitted_) {
      rate.push_back(first_derivative_of(force));
    }
    weigh(score(stacked(rate)), finding::rival, "a small delay", findings);
  }

  /// Noise in the accelerations shrinks a mass by its share of them. It is known from the
  /// positions if it is white. Otherwise it shows as a roughness of the inertial force that the
  /// logged force lacks, and so does a stiff coupling.
  void try_noise(Findings& findings) {
    std::vector<Eigen::MatrixXd> roughness;
    std::vector<Eigen::MatrixXd> acceleration;
    std::vector<Eigen::MatrixXd> noise;
    for (const FilteredLog& log : logs_) {
      acceleration.push_back(log.rows_of(log.motion().acceleration));
      roughness.push_back(second_difference_of(acceleration.back()));
      noise.emplace_back(Eigen::MatrixXd::Constant(log.filter().rows(), log.drives(),
                                                   log.motion().acceleration_noise));
    }
    Rival rough = score(stacked(roughness));
    if (equations_.drives == 1) {
      noise_share_ = stacked(noise).squaredNorm() / stacked(acceleration).squaredNorm();
    }
    for (const Index k : essential_) {
      const double bias = std::min(1.0, contrast_noise(k, 0)) * estimate_.parameters[k].value;
      if (std::isfinite(noise_share_) &&
          std::abs(bias) > (rough.shown ? std::abs(rough.shift[k]) : 0)) {
        rough = {.shift = inverse_.col(k) * (bias / inverse_(k, k)), .shown = true};
      }
    }
    weigh(rough, finding::noisy_acceleration, "noise in the accelerations, or a stiff coupling,",
          findings);
  }

  /// Call try_noise() first. A load that the rows barely tell from an essential parameter widens
  /// the errors even if nothing shows it, unless `shown_only`.
  void try_load(const Load& load, bool shown_only, Findings& findings) {
    constexpr double barely_told = 4;  // Times the variance.
    const Index drives = equations_.drives;
    std::vector<Eigen::MatrixXd> columns;
    double travel = 0;
    for (const FilteredLog& log : logs_) {
      const Eigen::MatrixXd own = load_rows(log, load);
      Eigen::MatrixXd& all =
          columns.emplace_back(Eigen::MatrixXd::Zero(own.rows(), drives * own.cols()));
      for (Index k = 0; k < own.cols(); ++k) {
        all.col(k * drives + load.drive) = own.col(k);
      }
      const auto position = log.motion().position.col(load.drive);
      travel = std::max(travel, position.maxCoeff() - position.minCoeff());
    }
    Rival rival = score(stacked(columns));
    const std::string words = load_in_words(load, model_.mechanism());
    // No spring is wound up by whole turns.
    const bool turns =
        model_.mechanism().drives[load.drive].position == "rad" && travel > 2 * std::numbers::pi;
    for (const Index k : shown_only || turns ? std::vector<Index>{} : essential_) {
      const double spread = rival.spread(k, k);
      if (spread > barely_told * inverse_(k, k)) {
        const bool mimics = contrast_noise(k, spread) > most_noise_in_contrast;
        const double factor = mimics ? infinity : std::sqrt(rival.variance / spread);
        allow_for_load(estimate_, k, factor * rival.spread.col(k), words, findings);
      }
    }
    weigh(rival, finding::rival, words, findings);
  }

 private:
  struct Rival {
    Eigen::VectorXd shift{};
    bool shown = false;
    Eigen::MatrixXd spread{};  ///< What it would add to the covariance, for residuals of 1.
    double variance = 0;       ///< Of the residuals with it, allowing for their correlation.
  };

  [[nodiscard]] static Eigen::MatrixXd first_derivative_of(const Eigen::MatrixXd& rows) {
    return rows.rows() < 4 ? Eigen::MatrixXd(0 * rows) : first_derivative(rows, 1);
  }

  [[nodiscard]] static Eigen::MatrixXd second_difference_of(const Eigen::MatrixXd& rows) {
    return rows.rows() < 4 ? Eigen::MatrixXd(0 * rows) : second_derivative(rows, 1);
  }

  /// Each log's columns, laid out as DriveLog::rigid_rows(), as weighted rows of the fit.
  [[nodiscard]] Eigen::MatrixXd stacked(const std::vector<Eigen::MatrixXd>& columns) const {
    const Index drives = equations_.drives;
    Eigen::MatrixXd all;
    for (std::size_t log = 0; log < columns.size(); ++log) {
      Eigen::MatrixXd rows = fold_rows(columns[log], parity_);
      rows.resize(rows.rows() * drives, rows.cols() / drives);  // Keeps the values, in their order.
      append_rows(all, weights_[log].reshaped().asDiagonal() * rows);
    }
    return all;
  }

  [[nodiscard]] Rival score(const Eigen::MatrixXd& columns) const {
    const Eigen::MatrixXd mimicked = inverse_ * (jacobian_.transpose() * columns);
    const Eigen::MatrixXd own = columns - jacobian_ * mimicked;
    const Eigen::MatrixXd inverse = inverse_normal(own, columns.colwise().norm());
    const Eigen::MatrixXd coefficients = inverse * (own.transpose() * residuals_);
    const Eigen::MatrixXd explained = own * coefficients;
    const Eigen::MatrixXd left = residuals_ - explained;
    const double variance = inflation_of(left) * left.squaredNorm() / std::max(1.0, freedom_);
    return {.shift = -mimicked * coefficients,
            .shown = explained.squaredNorm() >
                     chi_squared_limit(static_cast<double>(columns.cols())) * variance,
            .spread = mimicked * inverse * mimicked.transpose(),
            .variance = variance};
  }

  /// The share of noise in what sets a parameter's column apart from the others.
  [[nodiscard]] double contrast_noise(Index k, double added_spread) const {
    return noise_share_ * jacobian_.col(k).squaredNorm() * (inverse_(k, k) + added_spread);
  }

  void weigh(const Rival& rival, const FindingKind& kind, const std::string& words,
             Findings& findings) {
    constexpr double worth_a_word = 0.01;  // Of an essential value.
    if (!rival.shown) {
      return;
    }
    widen_by(estimate_, rival.shift);
    for (const Index k : essential_) {
      const ParameterEstimate& parameter = estimate_.parameters[k];
      const double share = std::abs(rival.shift[k] / parameter.value);
      if (share > worth_a_word && std::isfinite(share + estimate_.covariance(k, k))) {
        findings.add(kind, concat(words, " would change '", parameter.name, "' by ",
                                  rounded(100 * share, 2), "%; the error bars allow for that"));
      }
    }
  }

  const DriveModel& model_;
  std::span<const FilteredLog> logs_;
  Parity parity_;
  Estimate& estimate_;
  DriveEquations equations_;
  std::vector<Eigen::MatrixXd> weights_;  ///< Of each log,
  std::vector<Eigen::MatrixXd> fitted_;   ///< its fitted forces,
  std::vector<Eigen::MatrixXd> errors_;   ///< and what they leave.
  Eigen::MatrixXd residuals_;
  Eigen::MatrixXd jacobian_;
  Eigen::MatrixXd inverse_;
  std::vector<Index> essential_;
  double freedom_ = 0;
  double noise_share_ = 0;  ///< Of the accelerations' squares; 0 for several drives.
};

}  // namespace greyfit::detail::driving
