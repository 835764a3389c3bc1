/// @file
/// Tries the usual rivals on a finished fit, and widens its error bars by what they would change.
/// SlidingRegression scores them, on the fit's own Jacobian.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/widening.hpp"
#include "greyfit/detail/friction/filtered_problem.hpp"
#include "greyfit/detail/friction/load_search.hpp"

namespace greyfit::detail::driving {

/// A load that inflates the variance of an inertia by this much is barely told from it.
inline constexpr double barely_told = 4;

/// Raises the sd of parameter `k` to its `error` with such a load, but not beyond its value. The
/// others move with it along `direction`, which is 1 at `k`.
GREYFIT_LAZY inline void allow_for_load(Estimate& estimate, Index k, double error,
                                        const Eigen::VectorXd& direction, Findings& findings) {
  const double sd = std::min(std::abs(estimate.parameters[k].value), error);
  widen_by(estimate, std::sqrt(std::max(0.0, sd * sd - estimate.covariance(k, k))) * direction);
  findings.add(finding::narrow_band, "");
}

/// The parameters in which a load could hide: the essential ones or, if a mechanism with one drive
/// names none, those of its first `own` that multiply the acceleration.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::string> inertias_of(const Mechanism& mechanism,
                                                                       Index own,
                                                                       const FilteredLog& log) {
  constexpr double parallel = 0.999;  // A cosine.
  std::vector<std::string> names = mechanism.essential;
  if (names.empty() && log.drives() == 1) {
    const Eigen::VectorXd push = log.rows_of(log.motion().acceleration);
    for (Index k = 0; k < own; ++k) {
      if (log.rigid().col(k).dot(push) > parallel * log.rigid().col(k).norm() * push.norm()) {
        names.push_back(mechanism.parameters[k].name);
      }
    }
  }
  return names;
}

class DriveChallenge {
 public:
  /// `free` lists the parameters that the rows of this parity were fitted for. `model` and `logs`
  /// must outlive it.
  GREYFIT_LAZY DriveChallenge(const DriveModel& model, std::span<const FilteredLog> logs,
                              Parity parity, std::vector<Index> free,
                              const std::vector<std::string>& inertias, Estimate& estimate)
      : mechanism_(model.mechanism()),
        logs_(logs),
        parity_(parity),
        free_(std::move(free)),
        estimate_(estimate) {
    const DriveEquations equations(mechanism_, model.options().friction);
    const Eigen::VectorXd values = estimate.values();
    Eigen::MatrixXd errors;
    Eigen::MatrixXd weights;
    for (const FilteredLog& log : logs) {
      const FilteredLog::Forces forces = log.forces(values[equations.delay()]);
      const Eigen::MatrixXd fitted = filtered_forces(equations, log, as_span(values));
      append_rows(weights, fold_weights(forces.weights.cwiseProduct(log.kept()), parity));
      append_rows(errors, fold_rows(forces.values - fitted, parity));
      append_rows(rate_, fold_rows(rate_of(fitted, 1), parity));
    }
    weights.array().rowwise() *= (estimate.noise_sd.array() > 0)
                                     .select(estimate.noise_sd.cwiseInverse(), 0.0)
                                     .transpose()
                                     .array();
    jacobian_ = stacked([&](const FilteredLog& log) {
      return filtered_slopes(equations, log, as_span(values), free_);
    });
    regression_.emplace(jacobian_, weights);
    plain_ = regression_->solve(errors);
    inverse_ = regression_->covariance();
    for (const std::string& name : inertias) {
      const Index at = std::ranges::find(free_, estimate.index_of(name)) - free_.begin();
      if (at < std::ssize(free_) && inverse_(at, at) > 0) {
        essential_.push_back(at);
      }
    }
    floor_ = weighted_squares(stacked([](const FilteredLog& log) { return log.force_noise(); })) /
             (parity == Parity::whole ? 1 : 2);
    if (equations.drives == 1) {
      const Eigen::MatrixXd noise = stacked([](const FilteredLog& log) -> Eigen::MatrixXd {
        return Eigen::MatrixXd::Constant(log.filter().rows(), 1, log.motion().acceleration_noise);
      });
      noise_share_ =
          weighted_squares(noise) /
          weighted_squares(stacked([](const FilteredLog& log) { return acceleration(log); }));
    }
  }

  /// A delay adds the force's rate.
  GREYFIT_LAZY void try_delay(Findings& findings) {
    weigh(shown_shift(regression_->with(rate_, plain_)), finding::rival, "a small delay", findings);
  }

  /// Noise in the accelerations shrinks a mass by its share of them. It is known from the
  /// positions if it is white. Otherwise it shows as a roughness of the inertial force that the
  /// logged force lacks, and so does a stiff coupling.
  GREYFIT_LAZY void try_noise(Findings& findings) {
    const Eigen::MatrixXd roughness =
        stacked([](const FilteredLog& log) { return rate_of(acceleration(log), 2); });
    Eigen::VectorXd shift = shown_shift(regression_->with(roughness, plain_));

    for (const Index k : essential_) {
      const double bias =
          std::min(1.0, contrast_noise(k, inverse_(k, k))) * estimate_.parameters[free_[k]].value;
      if (std::isfinite(noise_share_) && std::abs(bias) > std::abs(shift[k])) {
        shift = inverse_.col(k) * (bias / inverse_(k, k));
      }
    }
    weigh(shift, finding::noisy_acceleration, "noise in the accelerations, or a stiff coupling,",
          findings);
  }

  /// Allows for the fitted loads, which are the rigid parameters from `own` on, where the rows
  /// barely tell them from an essential parameter. The `sliding` rows alone give these values.
  GREYFIT_LAZY void doubt_loads(Index own, const std::vector<ParameterEstimate>& sliding,
                                const std::string& words, Findings& findings) {
    Eigen::MatrixXd without = jacobian_;
    const Index drives = logs_.front().drives();
    for (Index at = 0; at < std::ssize(free_); ++at) {
      if (free_[at] >= own && free_[at] < std::ssize(mechanism_.parameters)) {
        without.middleCols(at * drives, drives).setZero();
      }
    }
    const Eigen::MatrixXd alone = SlidingRegression(without, regression_->weights()).covariance();
    for (const Index k : essential_) {
      if (inverse_(k, k) > barely_told * alone(k, k)) {
        const Eigen::VectorXd direction = of_all(inverse_.col(k) / inverse_(k, k));
        const double jolted =
            std::min(reversal_error * std::abs(estimate_.parameters[free_[k]].value),
                     free_[k] < std::ssize(sliding) ? sliding[free_[k]].sd : infinity);
        const double error = error_with(k, 0, inverse_(k, k), plain_.residuals);
        allow_for_load(estimate_, free_[k], std::max(error, jolted), direction, findings);
        if (jolted * jolted >
            barely_told * regression_->variance_of(plain_.residuals) * inverse_(k, k)) {
          findings.add(finding::rival, "only the reversals tell the inertia from " + words +
                                           "; the error bars allow for that");
        }
      }
    }
  }

  /// A load that the rows barely tell from an essential parameter widens the errors even if nothing
  /// shows it, unless `shown_only`.
  GREYFIT_LAZY void try_load(const Load& load, bool shown_only, Findings& findings) {
    const Eigen::MatrixXd columns =
        stacked([&](const FilteredLog& log) { return load_rows(log, load); });
    const SlidingRegression::Rival rival =
        regression_->with(in_drive(columns, load.drive, logs_.front().drives()), plain_);
    const std::string words = load_in_words(load, mechanism_);
    // No spring is wound up by whole turns.
    const double turn = turn_in(mechanism_.drives[load.drive]);
    const bool turns = turn > 0 && travel_of(logs_, load.drive) > turn;
    for (const Index k : shown_only || turns ? std::vector<Index>{} : essential_) {
      if (rival.spread(k, k) > barely_told * inverse_(k, k)) {
        const Eigen::VectorXd covariance = inverse_.col(k) + rival.spread.col(k);
        allow_for_load(estimate_, free_[k],
                       error_with(k, rival.shift[k], covariance[k], rival.residuals),
                       of_all(covariance / covariance[k]), findings);
      }
    }
    weigh(shown_shift(rival), finding::rival, words, findings);
  }

 private:
  GREYFIT_LAZY [[nodiscard]] static Eigen::MatrixXd acceleration(const FilteredLog& log) {
    return log.rows_of(log.motion().acceleration);
  }

  GREYFIT_LAZY [[nodiscard]] static Eigen::MatrixXd rate_of(const Eigen::MatrixXd& rows,
                                                            int order) {
    if (rows.rows() < 4) {
      return 0 * rows;
    }
    return order == 1 ? first_derivative(rows, 1) : second_derivative(rows, 1);
  }

  /// The folded rows of one log after another.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd stacked(
      const std::function<Eigen::MatrixXd(const FilteredLog&)>& rows) const {
    Eigen::MatrixXd all;
    for (const FilteredLog& log : logs_) {
      append_rows(all, fold_rows(rows(log), parity_));
    }
    return all;
  }

  GREYFIT_LAZY [[nodiscard]] double weighted_squares(const Eigen::MatrixXd& column) const {
    return column.cwiseProduct(regression_->weights()).squaredNorm();
  }

  /// Zero unless the rival gains more than chance would.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd shown_shift(
      const SlidingRegression::Rival& rival) const {
    const double limit = chi_squared_limit(static_cast<double>(rival.coefficients.size()));
    const bool shown = (plain_.residuals - rival.residuals).squaredNorm() >
                       limit * regression_->variance_of(rival.residuals);
    return (shown ? 1.0 : 0.0) * rival.shift;
  }

  /// A shift of the free parameters, as one of all.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd of_all(const Eigen::VectorXd& shift) const {
    Eigen::VectorXd all = Eigen::VectorXd::Zero(std::ssize(estimate_.parameters));
    all(free_) = shift.head(std::ssize(free_));
    return all;
  }

  /// The share of noise in what sets a parameter's column apart from the others.
  GREYFIT_LAZY [[nodiscard]] double contrast_noise(Index k, double variance) const {
    return noise_share_ == 0 ? 0 : noise_share_ * weighted_squares(jacobian_.col(k)) * variance;
  }

  /// The sd of parameter `k` with a load that moves it by `shift` and gives it this `variance`.
  /// Noise in the accelerations may have shrunk it, by the encoder's known noise or as excess_of()
  /// says, which is taken as 2 sd. At worst, which is 3 sd, all that the law misses lies along the
  /// little that sets it apart from the load.
  GREYFIT_LAZY [[nodiscard]] double error_with(Index k, double shift, double variance,
                                               const Eigen::MatrixXd& residuals) const {
    const double value = estimate_.parameters[free_[k]].value;
    const double share = std::min(1.0, contrast_noise(k, variance));
    const double squares = residuals.squaredNorm();
    const double shrunk = std::max(
        std::abs(value) * share / (1 - share),
        excess_of(squares, floor_, regression_->freedom()) * variance / std::abs(value + shift));
    const double worst = std::sqrt(
        std::max(0.0, (squares - floor_) * variance - share * std::pow(value + shift, 2)));
    return std::hypot(std::sqrt(regression_->variance_of(residuals) * variance),
                      std::max(shrunk / 2, worst / 3));
  }

  GREYFIT_LAZY void weigh(const Eigen::VectorXd& shift, const FindingKind& kind,
                          const std::string& words, Findings& findings) {
    constexpr double worth_a_word = 0.01;  // Of an essential value.
    widen_by(estimate_, of_all(shift));
    for (const Index k : essential_) {
      const ParameterEstimate& parameter = estimate_.parameters[free_[k]];
      const double share = std::abs(shift[k] / parameter.value);
      if (share > worth_a_word && std::isfinite(share + estimate_.covariance(free_[k], free_[k]))) {
        findings.add(kind, concat(words, " would change '", parameter.name, "' by ",
                                  rounded(100 * share, 2), "%; the error bars allow for that"));
      }
    }
  }

  const Mechanism& mechanism_;
  std::span<const FilteredLog> logs_;
  Parity parity_;
  std::vector<Index> free_;
  Estimate& estimate_;
  Eigen::MatrixXd rate_;  ///< Of the fitted forces.
  Eigen::MatrixXd jacobian_;
  std::optional<SlidingRegression> regression_;
  SlidingRegression::Solution plain_;
  Eigen::MatrixXd inverse_;
  std::vector<Index> essential_;  ///< Among the free parameters.
  double floor_ = 0;              ///< The weighted squares of the forces' own noise.
  double noise_share_ = 0;        ///< Of the accelerations' squares; 0 for several drives.
};

}  // namespace greyfit::detail::driving
