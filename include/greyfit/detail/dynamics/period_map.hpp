/// @file
/// Periodic solutions by shooting: the unknowns are the state at the drive's crest, to which a
/// simulation of one period must return. It locates each switch, so friction really sticks.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>
#include <utility>

#include "greyfit/detail/dynamics/harmonic_balance.hpp"

namespace greyfit::detail::dynamics {

template <int...>
class PeriodMap final : public PeriodicEquations {
 public:
  /// `sweep.at` is complete. It refers to the model.
  PeriodMap(const ModelAccess& model, Eigen::VectorXd values, const SineSweep& sweep)
      : PeriodicEquations(integration_error, false),
        model_(model),
        values_(std::move(values)),
        sweep_(sweep),
        delay_(longest_delay(*model.equations(values_, false))) {}

  [[nodiscard]] Eigen::VectorXd residual(const Unknowns& z, const SineDrive& drive) override {
    return z - advance(z, drive, 0, samples);
  }

  [[nodiscard]] Slopes slopes(const Unknowns& z, const SineDrive& drive) override {
    constexpr Index parts = 8;
    Eigen::VectorXd state = z;
    Eigen::VectorXd lowest = z;
    Eigen::VectorXd highest = z;
    for (Index part = 0; part < parts && state.allFinite(); ++part) {
      state = advance(state, drive, part * samples / parts, samples / parts);
      lowest = lowest.cwiseMin(state);
      highest = highest.cwiseMax(state);
    }
    const Eigen::VectorXd scales = state_scales((highest - lowest) / 2, z);
    const Eigen::VectorXd end = advance(z, drive, 0, samples);
    Eigen::MatrixXd monodromy(z.size(), z.size());
    for (Index k = 0; k < z.size(); ++k) {
      const double shift = std::sqrt(error) * std::max(scales[k], 1e-3 * std::abs(z[k]));
      state = z;
      state[k] += shift;
      monodromy.col(k) = (advance(state, drive, 0, samples) - end) / shift;
    }
    const double doubt = 10 * std::sqrt(error);
    Eigen::MatrixXd jacobian = Eigen::MatrixXd::Identity(z.size(), z.size()) - monodromy;
    for (Index k = 0; k < z.size(); ++k) {
      // A state on which nothing depends, such as a free position, would follow every error.
      if (jacobian.col(k).cwiseQuotient(scales).norm() * scales[k] < doubt) {
        jacobian(k, k) = 1;
      }
    }
    return {jacobian, scales, is_stable(monodromy, doubt)};
  }

  [[nodiscard]] Harmonic first_harmonic(const Unknowns& z, const SineDrive& drive) override {
    const bool solved = advance(z, drive, 0, samples).allFinite();
    std::complex<double> sum = solved ? 0 : missing;
    for (Index sample = 0; sample < samples; ++sample) {
      sum += (outputs_(sample, sweep_.output) - outputs_(0, sweep_.output)) *
             std::polar(2.0 / samples, -angle(sample));
    }
    return {sum, drive.frequency};
  }

  /// Simulates until Newton's method is likely to do the rest.
  [[nodiscard]] Eigen::VectorXd settled(Eigen::VectorXd state, const SineDrive& drive) {
    constexpr int periods = 100;
    for (int period = 0; period < periods && state.allFinite(); ++period) {
      state = advance(state, drive, 0, samples);
    }
    return state;
  }

 private:
  static constexpr Index samples = 128;  ///< Cubics through so many miss a sine by under 1e-6.
  static constexpr Index margin = 4;     ///< Samples beyond each end, where cubics are worse.
  static constexpr Index most_steps = 20'000;  ///< In a period; a trial that needs more is lost.
  static constexpr double integration_error = 1e-10;

  [[nodiscard]] static double longest_delay(const hybrid::Equations& equations) {
    return equations.delays.empty() ? 0 : std::ranges::max(equations.delays);
  }

  [[nodiscard]] static double angle(Index sample) {
    return 2 * std::numbers::pi * static_cast<double>(sample) / samples;
  }

  /// One period of the drive, after as much of it as a delay looks back on.
  void prepare(const SineDrive& drive) {
    constexpr double longest_lead = 1e6;  // Samples.
    if (simulator_ && drive.frequency == drive_.frequency && drive.amplitude == drive_.amplitude) {
      return;
    }
    simulator_.reset();
    drive_ = drive;
    const double delayed = std::ceil(delay_ * drive.frequency / angle(1));
    require<EvaluationError>(delayed >= 0 && delayed < longest_lead, "the delay is too long");
    lead_ = margin + static_cast<Index>(delayed);
    run_.axis.resize(lead_ + samples + 1 + margin);
    run_.inputs = sweep_.at.inputs.transpose().replicate(run_.samples(), 1);
    for (Index row = 0; row < run_.samples(); ++row) {
      run_.axis[row] = angle(row) / drive.frequency;
      run_.inputs(row, sweep_.input) += drive.amplitude * std::cos(angle(row - lead_));
    }
    simulator_ = model_.simulator(
        std::make_shared<const Course>(run_, Integration{.tolerance = integration_error,
                                                         .max_steps = most_steps,
                                                         .interpolation = Interpolation::cubic}));
  }

  [[nodiscard]] Eigen::VectorXd advance(const Eigen::VectorXd& state, const SineDrive& drive,
                                        Index first, Index count) {
    outputs_.setZero(samples, model_.outputs);
    Eigen::VectorXd end = Eigen::VectorXd::Constant(state.size(), missing);
    if (!state.allFinite() || !std::isnormal(drive.frequency) || !std::isfinite(drive.amplitude)) {
      return end;
    }
    try {
      prepare(drive);
      JacobianRows rows({},
                        [&](const JacobianBlock& block) { store_values(block, lead_, outputs_); });
      Leg leg{.first = lead_ + first, .count = count, .start = as_span(state), .rows = &rows};
      simulator_->advance({as_span(values_), {}}, {&leg, 1});
      rows.finish();
      end = leg.end.col(0);
    } catch (const EvaluationError&) {
      simulator_.reset();  // The step that led here is rejected.
    }
    return end;
  }

  const ModelAccess& model_;
  Eigen::VectorXd values_;
  SineSweep sweep_;
  double delay_;
  SineDrive drive_;
  Index lead_ = 0;
  Experiment run_;
  std::shared_ptr<const Simulator> simulator_;
  Eigen::MatrixXd outputs_;
};

}  // namespace greyfit::detail::dynamics
