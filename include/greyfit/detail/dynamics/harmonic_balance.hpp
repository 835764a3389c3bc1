/// @file
/// Periodic solutions as Fourier series, by alternating between frequency and time: the series are
/// summed at even phases, the rates are found there, and their harmonics must balance those of the
/// series' own derivative. The unknowns are, for each state, its mean and a cosine and a sine for
/// each harmonic, about a state of rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <utility>

#include "greyfit/analysis/sine_sweep.hpp"
#include "greyfit/detail/dynamics/continuation.hpp"
#include "greyfit/detail/dynamics/equilibrium.hpp"
#include "greyfit/detail/dynamics/exponential.hpp"

namespace greyfit::detail::dynamics {

/// Whether a map over one period lets no disturbance grow, but for the map's own error.
GREYFIT_LAZY [[nodiscard]] inline bool is_stable(const Eigen::MatrixXd& monodromy, double error) {
  if (monodromy.rows() == 2) {  // Jury's test.
    const Eigen::Matrix2d map = monodromy / (1 + error);
    return map.determinant() < 1 && std::abs(map.trace()) < 1 + map.determinant();
  }
  return monodromy.allFinite() && poles_of(monodromy).cwiseAbs2().maxCoeff() < 1 + 2 * error;
}

/// From the slopes of the rates, a column for each of some even steps that close a period of them.
/// The commutator-free Magnus method of order 4 crosses each pair of steps. It is exact where the
/// slopes are constant, so a fast or stiff mode needs no more samples.
template <int States>
[[nodiscard]] Eigen::MatrixXd monodromy_of(const Eigen::MatrixXd& history, Index states,
                                           double step) {
  using Square = Eigen::Matrix<double, States, States>;
  const auto at = [&](Index sample) {
    return Square::Map(history.col(sample < history.cols() ? sample : 0).data(), states, states);
  };
  ExponentialLessIdentity<States> exponential(4);
  Square whole = Square::Identity(states, states);
  Square work(states, states);
  for (Index first = 0; first < history.cols(); first += 2) {
    for (const Index near : {0, 2}) {
      work = step / 6 * (3 * at(first + near) + 4 * at(first + 1) - at(first + 2 - near));
      work.noalias() = exponential(work) * whole;
      whole += work;
    }
  }
  return whole;
}

template <int...>
class FourierBalance final : public PeriodicEquations {
 public:
  /// Thrown where this balance does not suit the model: it is not symmetric after all, or needs so
  /// many harmonics that shooting is the cheaper way.
  struct Unsuited {};

  /// `sweep.at` is complete. If the rates are `symmetric`, or odd about the state of `rest`, the
  /// second half of a cycle mirrors the first. Then there is no mean and no even harmonic, which
  /// halves both the unknowns and the samples.
  FourierBalance(const ModelAccess& model, const Eigen::VectorXd& values, const SineSweep& sweep,
                 Eigen::VectorXd rest, bool symmetric)
      : PeriodicEquations(1e-14, true),
        field_(model, values, sweep.at.inputs),
        sweep_(sweep),
        rest_(std::move(rest)),
        states_(model.states),
        means_(symmetric ? 0 : 1),
        stride_(symmetric ? 2 : 1),
        now_(states_, states_) {}

  /// The highest harmonic in so many unknowns.
  [[nodiscard]] Index harmonics(Index unknowns) const {
    return 1 + stride_ * (unknowns / states_ / 2 - 1);
  }

  [[nodiscard]] Eigen::VectorXd residual(const Unknowns& z, const SineDrive& drive) override {
    evaluate(z, drive.amplitude);
    Eigen::VectorXd result = balance_ * (-1 / drive.frequency);
    for_each_pair([&](Index cosine, double order) {
      result[cosine] += order * z[cosine + 1];
      result[cosine + 1] -= order * z[cosine];
    });
    return result;
  }

  [[nodiscard]] Slopes slopes(const Unknowns& z, const SineDrive& drive) override {
    evaluate(z, drive.amplitude);
    // A column for each sample, with the slopes of the rates there, for a radian of the drive.
    for (Index sample = 0; sample < samples(); ++sample) {
      move_to(sample, 1);
      field_.by_state(VectorField::rates, now_);
      std::copy_n(now_.data(), now_.size(), history_.col(sample).data());
    }
    history_ *= 1 / drive.frequency;
    const Eigen::VectorXd scales = scales_of(z);
    Slopes result{Eigen::MatrixXd::Zero(z.size(), z.size()), Eigen::VectorXd(z.size())};
    for (Index entry = 0; entry < history_.rows(); ++entry) {
      const Index row = entry % states_;
      const Index column = entry / states_;
      auto block = result.jacobian.block(row * terms(), column * terms(), terms(), terms());
      if ((history_.row(entry).array() == history_(entry, 0)).all()) {
        block.diagonal().setConstant(-history_(entry, 0));
      } else {
        weighted_ = history_.row(entry).asDiagonal() * synthesis_;
        block.noalias() = weighted_.transpose().lazyProduct(synthesis_);
        block *= -2 / static_cast<double>(samples());
        block.topRows(means_) /= 2;
      }
      history_.row(entry) *= scales[column] / scales[row];
      result.scales.segment(row * terms(), terms()).setConstant(scales[row]);
    }
    for_each_pair([&](Index cosine, double order) {
      result.jacobian(cosine, cosine + 1) += order;
      result.jacobian(cosine + 1, cosine) -= order;
    });
    result.stable =
        is_stable(states_ == 2 ? monodromy_of<2>(history_, states_, angle(1))
                               : monodromy_of<Eigen::Dynamic>(history_, states_, angle(1)),
                  1e-5);
    return result;
  }

  /// @throws Unsuited
  [[nodiscard]] Harmonic first_harmonic(const Unknowns& z, const SineDrive& drive) override {
    constexpr double rounding = 1e-9;  // Of a rate's swing.
    evaluate(z, drive.amplitude);
    std::complex<double> sum;
    const auto add_output = [&](Index sample, double sign) {
      move_to(sample, sign);
      sum += sign * field_(VectorField::outputs)[sweep_.output] *
             std::complex(analysis_(means_, sample), -analysis_(means_ + 1, sample));
    };
    for (Index sample = 0; sample < samples(); ++sample) {
      add_output(sample, 1);
      if (stride_ == 2) {
        add_output(sample, -1);
        store_rates(mirrored_, sample);
      }
    }
    for (Index state = 0; state < states_ && stride_ == 2; ++state) {
      if ((rates_ + mirrored_).col(state).norm() > rounding * rates_.col(state).norm()) {
        throw Unsuited{};
      }
    }
    return {sum / static_cast<double>(stride_), drive.frequency};
  }

  /// The last two harmonics, an odd and an even one, must be negligible. @throws Unsuited
  [[nodiscard]] Index needed(const Unknowns& z) override {
    constexpr double negligible = 1e-4;  // Of a swing. The first harmonic's error is far smaller.
    constexpr Index most_harmonics = 40;
    constexpr Index most_unknowns = 400;
    const Index count = z.size() / states_;
    const Eigen::VectorXd scales = scales_of(z);
    const auto share_of_last = [&](Index harmonics) {
      const Index last = 2 * harmonics / stride_;
      double share = 0;
      for (Index state = 0; state < states_; ++state) {
        share = std::max(share, z.segment((state + 1) * count - last, last).norm() / scales[state]);
      }
      return share;
    };
    Index highest = harmonics(z.size());
    if (share_of_last(2) > negligible) {
      highest += 2 * (1 + highest / 8);
    } else if (highest > fewest_harmonics && share_of_last(4) < negligible / 2) {
      highest -= 2;
    }
    if (highest > most_harmonics || unknowns(highest) > most_unknowns) {
      throw Unsuited{};
    }
    return unknowns(highest);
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

  /// The response of the linear form about the state of rest.
  [[nodiscard]] Eigen::VectorXd small_swing(const SineDrive& drive) {
    const Eigen::VectorXd still = Eigen::VectorXd::Zero(unknowns(fewest_harmonics));
    Eigen::MatrixXd jacobian = slopes(still, drive).jacobian;
    jacobian.diagonal().array() += std::sqrt(error);
    const Eigen::VectorXd excess = residual(still, drive);
    const Eigen::VectorXd change = Eigen::PartialPivLU<Eigen::MatrixXd>(jacobian).solve(excess);
    return -change;
  }

 private:
  static constexpr Index fewest_harmonics = 3;

  [[nodiscard]] Index samples() const { return synthesis_.rows(); }
  [[nodiscard]] Index terms() const { return synthesis_.cols(); }

  [[nodiscard]] Index unknowns(Index highest) const {
    return states_ * (means_ + 2 * (1 + (highest - 1) / stride_));
  }

  [[nodiscard]] double angle(Index sample) const {
    return 2 * std::numbers::pi * static_cast<double>(sample) /
           static_cast<double>(stride_ * samples());
  }

  /// Visits the position of each cosine, with its harmonic. The sine is next.
  void for_each_pair(const std::invocable<Index, double> auto& visit) const {
    for (Index state = 0; state < states_; ++state) {
      for (Index term = means_, order = 1; term < terms(); term += 2, order += stride_) {
        visit(state * terms() + term, static_cast<double>(order));
      }
    }
  }

  [[nodiscard]] Eigen::VectorXd scales_of(const Unknowns& z) const {
    const Eigen::Map<const Eigen::MatrixXd> series(z.data(), z.size() / states_, states_);
    return state_scales(series.bottomRows(series.rows() - means_).colwise().norm(),
                        rest_ + static_cast<double>(means_) * series.row(0).transpose());
  }

  void tabulate(Index count) {
    // So many samples alias nothing of a cubic.
    synthesis_.setOnes(4 * (harmonics(states_ * count) + 1) / stride_, count);
    for (Index sample = 0; sample < samples(); ++sample) {
      for (Index term = means_, order = 1; term < count; term += 2, order += stride_) {
        synthesis_(sample, term) = std::cos(angle(order * sample));
        synthesis_(sample, term + 1) = std::sin(angle(order * sample));
      }
    }
    analysis_ = synthesis_.transpose() * (2 / static_cast<double>(samples()));
    analysis_.topRows(means_) /= 2;
    for (Eigen::MatrixXd* table : {&motion_, &rates_, &mirrored_}) {
      table->resize(samples(), states_);
    }
    history_.resize(states_ * states_, samples());
    balance_.resize(states_ * count);
  }

  /// The motion, its rates and their harmonics, none of which depends on the frequency.
  void evaluate(const Unknowns& z, double amplitude) {
    if (z.size() != evaluated_.size()) {
      tabulate(z.size() / states_);
    } else if (amplitude == amplitude_ && z == evaluated_) {
      return;
    }
    evaluated_ = z;
    amplitude_ = amplitude;
    for (Index state = 0; state < states_; ++state) {
      motion_.col(state).noalias() = synthesis_ * z.segment(state * terms(), terms());
    }
    for (Index sample = 0; sample < samples(); ++sample) {
      move_to(sample, 1);
      store_rates(rates_, sample);
    }
    for (Index state = 0; state < states_; ++state) {
      balance_.segment(state * terms(), terms()).noalias() = analysis_ * rates_.col(state);
    }
  }

  /// A `sign` of -1 gives the sample's mirror image.
  void move_to(Index sample, double sign) {
    for (Index state = 0; state < states_; ++state) {
      field_.state[state] = rest_[state] + sign * motion_(sample, state);
    }
    field_.inputs[sweep_.input] =
        sweep_.at.inputs[sweep_.input] + sign * amplitude_ * synthesis_(sample, means_);
  }

  void store_rates(Eigen::MatrixXd& table, Index sample) {
    table.row(sample) = field_(VectorField::rates);
  }

  VectorField field_;
  SineSweep sweep_;
  Eigen::VectorXd rest_;
  Index states_;
  Index means_;                ///< 1 if each series begins with its mean, and else 0.
  Index stride_;               ///< From one harmonic to the next.
  Eigen::MatrixXd synthesis_;  ///< From terms to samples.
  Eigen::MatrixXd analysis_;   ///< And back.

  Eigen::VectorXd evaluated_;  ///< The unknowns that the following belong to,
  double amplitude_ = 0;       ///< with this drive.
  Eigen::MatrixXd motion_;     ///< Samples by states.
  Eigen::MatrixXd rates_;      ///< Likewise.
  Eigen::VectorXd balance_;    ///< The rates' terms.

  // Storage, since a sweep would allocate each thousands of times.
  Eigen::MatrixXd mirrored_;
  Eigen::MatrixXd history_;
  Eigen::MatrixXd weighted_;
  Eigen::MatrixXd now_;
};

}  // namespace greyfit::detail::dynamics
