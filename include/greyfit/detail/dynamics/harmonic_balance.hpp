/// @file
/// Periodic solutions as Fourier series, by alternating between frequency and time: the series are
/// summed at even phases, the rates are found there, and their harmonics must balance those of the
/// series' own derivative. The unknowns are, for each state, its mean and a cosine and a sine for
/// each harmonic.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/analysis/sine_sweep.hpp"
#include "greyfit/detail/dynamics/continuation.hpp"
#include "greyfit/detail/dynamics/equilibrium.hpp"
#include "greyfit/detail/dynamics/exponential.hpp"

namespace greyfit::detail::dynamics {

/// Whether a map over one period lets no disturbance grow, but for the map's own error.
[[nodiscard]] inline bool is_stable(const Eigen::MatrixXd& monodromy, double error) {
  return monodromy.allFinite() && poles_of(monodromy).cwiseAbs2().maxCoeff() < 1 + 2 * error;
}

class FourierBalance final : public PeriodicEquations {
 public:
  static constexpr Index fewest_harmonics = 3;

  /// Thrown where shooting is the cheaper way.
  struct TooManyHarmonics {};

  /// `sweep.at` is complete.
  FourierBalance(const ModelAccess& model, const Eigen::VectorXd& values, const SineSweep& sweep)
      : PeriodicEquations(1e-14),
        field_(model, values, sweep.at.inputs),
        sweep_(sweep),
        states_(model.states) {}

  [[nodiscard]] Eigen::VectorXd residual(const Unknowns& z, const SineDrive& drive) override {
    sum_series(z);
    for (Index sample = 0; sample < samples(); ++sample) {
      move_to(sample, drive);
      rates_.row(sample) = field_(VectorField::rates);
    }
    Eigen::VectorXd result(z.size());
    for (Index state = 0; state < states_; ++state) {
      auto own = result.segment(state * terms(), terms());
      own.noalias() = analysis_ * rates_.col(state);
      own /= -drive.frequency;
      for (Index k = 1; 2 * k < terms(); ++k) {
        own[2 * k - 1] += static_cast<double>(k) * z[state * terms() + 2 * k];
        own[2 * k] -= static_cast<double>(k) * z[state * terms() + 2 * k - 1];
      }
    }
    return result;
  }

  [[nodiscard]] Slopes slopes(const Unknowns& z, const SineDrive& drive) override {
    sum_series(z);
    // A row for each sample, with the slopes of the rates there, for a radian of the drive.
    Eigen::MatrixXd history(samples(), states_ * states_);
    Eigen::MatrixXd now(states_, states_);
    for (Index sample = 0; sample < samples(); ++sample) {
      move_to(sample, drive);
      field_.by_state(VectorField::rates, now);
      history.row(sample) = Eigen::VectorXd::Map(now.data(), now.size()) / drive.frequency;
    }
    Slopes result{Eigen::MatrixXd::Zero(z.size(), z.size()), Eigen::VectorXd(z.size())};
    for (Index entry = 0; entry < history.cols(); ++entry) {
      auto block = result.jacobian.block(entry % states_ * terms(), entry / states_ * terms(),
                                         terms(), terms());
      if (history.col(entry).minCoeff() == history.col(entry).maxCoeff()) {
        block.diagonal().setConstant(-history(0, entry));
      } else {
        weighted_ = history.col(entry).asDiagonal() * synthesis_;
        block.noalias() -= analysis_ * weighted_;
      }
    }
    const Eigen::VectorXd scales = scales_of(z);
    for (Index state = 0; state < states_; ++state) {
      const Index mean = state * terms();
      result.scales.segment(mean, terms()).setConstant(scales[state]);
      for (Index k = 1; 2 * k < terms(); ++k) {
        result.jacobian(mean + 2 * k - 1, mean + 2 * k) += static_cast<double>(k);
        result.jacobian(mean + 2 * k, mean + 2 * k - 1) -= static_cast<double>(k);
      }
    }
    for (Index entry = 0; entry < history.cols(); ++entry) {
      history.col(entry) *= scales[entry / states_] / scales[entry % states_];
    }
    result.stable = is_stable(monodromy(history), 1e-5);
    return result;
  }

  [[nodiscard]] Harmonic first_harmonic(const Unknowns& z, const SineDrive& drive) override {
    sum_series(z);
    std::complex<double> sum;
    for (Index sample = 0; sample < samples(); ++sample) {
      move_to(sample, drive);
      sum += field_(VectorField::outputs)[sweep_.output] *
             std::complex(analysis_(1, sample), -analysis_(2, sample));
    }
    return {sum, drive.frequency};
  }

  /// The last two harmonics, an odd and an even one, must be negligible.
  [[nodiscard]] Index needed(const Unknowns& z) override {
    constexpr double negligible = 1e-4;  // Of a swing. The first harmonic's error is far smaller.
    constexpr Index most_harmonics = 40;
    constexpr Index most_unknowns = 400;
    const Index count = z.size() / states_;
    const Eigen::VectorXd scales = scales_of(z);
    const auto share_of_last = [&](Index harmonics) {
      double share = 0;
      for (Index state = 0; state < states_; ++state) {
        share =
            std::max(share, z.segment((state + 1) * count - 2 * harmonics, 2 * harmonics).norm() /
                                scales[state]);
      }
      return share;
    };
    Index harmonics = count / 2;
    if (share_of_last(2) > negligible) {
      harmonics += 2 * (1 + harmonics / 8);
    } else if (harmonics > fewest_harmonics && share_of_last(4) < negligible / 2) {
      harmonics -= 2;
    }
    if (harmonics > most_harmonics || states_ * (2 * harmonics + 1) > most_unknowns) {
      throw TooManyHarmonics{};
    }
    return states_ * (2 * harmonics + 1);
  }

  [[nodiscard]] Eigen::VectorXd resized(const Unknowns& z, Index count) override {
    const Index kept = std::min(count, z.size()) / states_;
    Eigen::VectorXd other = Eigen::VectorXd::Zero(count);
    for (Index state = 0; state < states_; ++state) {
      other.segment(state * (count / states_), kept) =
          z.segment(state * (z.size() / states_), kept);
    }
    return other;
  }

  /// The response of the linear form about a state of rest.
  [[nodiscard]] Eigen::VectorXd small_swing(const Eigen::VectorXd& rest, const SineDrive& drive) {
    Eigen::VectorXd z = resized(rest, states_ * (2 * fewest_harmonics + 1));
    Eigen::MatrixXd jacobian = slopes(z, drive).jacobian;
    jacobian.diagonal().array() += std::sqrt(error);
    const Eigen::VectorXd excess = residual(z, drive);
    const Eigen::VectorXd change = Eigen::PartialPivLU<Eigen::MatrixXd>(jacobian).solve(excess);
    return z - change;
  }

 private:
  [[nodiscard]] Index samples() const { return synthesis_.rows(); }
  [[nodiscard]] Index terms() const { return synthesis_.cols(); }

  [[nodiscard]] Eigen::VectorXd scales_of(const Unknowns& z) const {
    const Eigen::Map<const Eigen::MatrixXd> series(z.data(), z.size() / states_, states_);
    return state_scales(series.bottomRows(series.rows() - 1).colwise().norm(), series.row(0));
  }

  void sum_series(const Unknowns& z) {
    if (const Index count = z.size() / states_; count != terms()) {
      synthesis_.setOnes(2 * count + 2, count);  // So many samples alias nothing of a cubic.
      for (Index sample = 0; sample < samples(); ++sample) {
        for (Index k = 1; 2 * k < count; ++k) {
          const double angle = 2 * std::numbers::pi * static_cast<double>(k * sample) /
                               static_cast<double>(samples());
          synthesis_(sample, 2 * k - 1) = std::cos(angle);
          synthesis_(sample, 2 * k) = std::sin(angle);
        }
      }
      analysis_ = synthesis_.transpose() * (2 / static_cast<double>(samples()));
      analysis_.row(0) /= 2;
      motion_.resize(samples(), states_);
      rates_.resize(samples(), states_);
    }
    for (Index state = 0; state < states_; ++state) {
      motion_.col(state).noalias() = synthesis_ * z.segment(state * terms(), terms());
    }
  }

  void move_to(Index sample, const SineDrive& drive) {
    for (Index state = 0; state < states_; ++state) {
      field_.state[state] = motion_(sample, state);
    }
    field_.inputs[sweep_.input] =
        sweep_.at.inputs[sweep_.input] + drive.amplitude * synthesis_(sample, 1);
  }

  /// By the commutator-free Magnus method of order 4, on each pair of intervals. It is exact where
  /// the slopes are constant, so a fast or stiff mode needs no more samples.
  [[nodiscard]] Eigen::MatrixXd monodromy(const Eigen::MatrixXd& history) {
    const double weight = std::numbers::pi / (3 * static_cast<double>(samples()));
    Eigen::MatrixXd whole = Eigen::MatrixXd::Identity(states_, states_);
    Eigen::MatrixXd exponent(states_, states_);
    Eigen::MatrixXd change(states_, states_);
    for (Index half = 0; half < samples(); ++half) {
      const Index middle = half | 1;
      const Index near = (half + half % 2) % samples();
      const Index far = (2 * middle - half - half % 2) % samples();
      for (Index entry = 0; entry < history.cols(); ++entry) {
        exponent(entry) =
            weight * (3 * history(near, entry) + 4 * history(middle, entry) - history(far, entry));
      }
      change.noalias() = exponential_(exponent) * whole;
      whole += change;
    }
    return whole;
  }

  VectorField field_;
  SineSweep sweep_;
  Index states_;
  Eigen::MatrixXd synthesis_;  ///< From terms to samples.
  Eigen::MatrixXd analysis_;   ///< And back.
  Eigen::MatrixXd motion_;     ///< Samples by states.
  Eigen::MatrixXd rates_;      ///< Likewise.
  Eigen::MatrixXd weighted_;
  ExponentialLessIdentity exponential_{4};
};

}  // namespace greyfit::detail::dynamics
