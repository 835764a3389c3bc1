/// @file
/// A steady state says little about the oscillator behind it.
///
/// Any stiffness and damping can make a given sinusoid, with a forcing to match. The fit then
/// drifts to an undamped or unstable oscillator, which can follow the noise a little, and
/// there the local error bars are tight although quite different values fit as well.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/challenge/widening.hpp"
#include "greyfit/detail/oscillator/starting_values.hpp"

namespace greyfit::detail {

/// Whether a few harmonics of the forcing fit the records about as well as the model does.
GREYFIT_LAZY [[nodiscard]] inline bool shows_no_transient(const OscillatorProblem& problem,
                                                          const Estimate& fit) {
  if (problem.model().system().forcing != Forcing::harmonic) {
    return false;
  }
  constexpr Index harmonics = 5;
  constexpr Index last = 2 * harmonics + 1;
  const double frequency = fit["frequency"].value;
  double squares = 0;
  Eigen::MatrixXd rows(JacobianBlock::capacity, last + 1);
  for (const Experiment& run : problem.experiments()) {
    StreamingQr qr(last + 1);
    Index size = 0;
    for (const Index row : measured_rows(run, run.samples())) {
      for (Index k = 0; k < harmonics; ++k) {
        const auto [sine, cosine] =
            sine_cosine(static_cast<double>(k + 1) * frequency * (run.axis[row] - run.axis[0]));
        rows(size, 2 * k) = cosine;
        rows(size, 2 * k + 1) = sine;
      }
      rows(size, last - 1) = 1;
      rows(size, last) = run.outputs(row, 0);
      if (++size == rows.rows()) {
        qr.absorb(rows, std::exchange(size, 0));
      }
    }
    qr.absorb(rows, size);
    squares += qr.factor()(last, last) * qr.factor()(last, last);
  }
  constexpr double about_as_well = 1.2;  // A transient worth fitting leaves far more than this.
  return squares < about_as_well * fit.rmse * fit.rmse * static_cast<double>(fit.observations);
}

/// Widens the error bars to any rival that fits about as well but lies far outside them.
GREYFIT_LAZY inline void admit_rivals(Estimate& fit, const Objective& problem,
                                      const std::vector<Eigen::VectorXd>& rivals) {
  // An unstable oscillator gains up to about 20 in chi-squared by following the noise.
  constexpr double rival_rise = 30;
  constexpr double far_sds = 5;  // Beyond twice the distance that a rival's own rise accounts for.
  const Eigen::VectorXd values = fit.values();
  const double best = problem.log_density(values);
  std::string names;
  for (const Eigen::VectorXd& rival : rivals) {
    const double rise = 2 * (best - problem.log_density(rival));
    Eigen::VectorXd gap = rival - values;
    for (const Index i : find_all(fit.parameters, "phase")) {
      gap[i] = std::remainder(gap[i], 2 * std::numbers::pi);
    }
    bool outside = false;
    for (Index i = 0; i < gap.size() && rise < rival_rise; ++i) {
      const ParameterEstimate& parameter = fit.parameters[i];
      if (std::abs(gap[i]) >
          parameter.sd * std::sqrt(far_sds * far_sds + 4 * std::max(0.0, rise))) {
        outside = true;
        append_name(names, parameter.name);
      }
    }
    if (outside) {
      widen_by(fit, gap);
    }
  }
  if (!names.empty()) {
    add_finding(fit, oscillator_finding::steady_state,
                concat("the records show a steady state alone, which very different values of ",
                       names, " fit as well"));
  }
}

}  // namespace greyfit::detail
