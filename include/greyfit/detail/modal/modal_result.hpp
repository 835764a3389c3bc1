/// @file
/// From fitted poles to a ModalEstimate: its responses, modes and shapes, in units.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/harmonics.hpp"
#include "greyfit/detail/modal/result_findings.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit::detail {

class ModalResult {
 public:
  /// The findings go to `measured`, and nothing is judged yet.
  GREYFIT_LAZY ModalResult(MeasuredCurves& measured, const OrderSearch& search,
                           const CurvePoles& fits)
      : measured_(measured),
        curves_(measured.curves),
        findings_(measured.findings),
        search_(search),
        fits_(fits),
        errors_(measured, search, fits),
        rate_(measured.rate()) {}

  GREYFIT_LAZY [[nodiscard]] ModalEstimate build(const ModalSettings& settings) && {
    result_.method = "modal fit";
    result_.driven = settings.driven;
    result_.status = search_.cancelled() ? Status::cancelled
                     : errors_.settled   ? Status::converged
                                         : Status::not_converged;
    result_.iterations = search_.iterations();
    result_.warnings = measured_.warnings;
    describe_responses();
    std::vector<FoundMode> modes;
    std::vector<PoleRole> roles;
    const PoleRoles role_of(measured_, search_, fits_, errors_);
    for (Index m = 0; m < fits_.poles(); ++m) {
      if (roles.emplace_back(role_of(m, settings.modes == 0)) < PoleRole::background) {
        modes.push_back({mode_of(m), errors_.evidence[m] / search_.threshold(),
                         search_.is_kept(errors_.poles, m), m});
        modes.back().mode.doubtful = roles.back() != PoleRole::mode;
      }
    }
    leave_out_harmonics(modes, settings.driven, search_.distorted(), findings_);
    split_double_modes(modes, measured_.table(settings.references), findings_);
    choose_modes(modes, settings.modes, settings.drop_hz, findings_);
    list_modes(result_, modes, errors_.correlation());
    if (result_.status != Status::converged) {
      findings_.add(modal_finding::not_converged, "the poles were still moving at the end",
                    "fit a narrower band, or fewer modes");
    }
    const ResultFindings find{measured_, search_, fits_, errors_, roles, result_, findings_};
    find.in_responses(settings.driven);
    find.in_modes(modes);
    find.in_other_poles();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double hz(double place) const { return place * measured_.highest_hz; }

  GREYFIT_LAZY [[nodiscard]] FittedResponse fitted_response(std::size_t k) const {
    const Curve& curve = curves_[k];
    const MeasuredFrf& source = measured_.sources[k];
    const Eigen::VectorXd& coefficients = fits_.fit(k).coefficients();
    // The lines of a time record count by their force.
    const Eigen::VectorXd force = curve.incoherence.array().pow(curve.drivers.empty() ? 0 : -0.5);
    const Eigen::VectorXcd values = curve.response().cwiseProduct(force);
    FittedResponse fitted{.name = source.name,
                          .kind = source.kind,
                          .band_hz = {hz(curve.x[0]), hz(curve.x.maxCoeff())},
                          .poles = Eigen::VectorXcd(fits_.poles()),
                          .residues = Eigen::VectorXcd(fits_.poles()),
                          .powers = Eigen::VectorXd(power_count),
                          .conjugated = measured_.conjugated[k],
                          .frac = frac(values, values - curve.residuals.cwiseProduct(force)),
                          .delay = curve.delay / rate_,
                          .point = source.point,
                          .reference = source.reference};
    for (Index m = 0; m < fits_.poles(); ++m) {
      fitted.poles[m] = rate_ * fits_.pole(k, m);
      fitted.residues[m] = rate_ * curve.scale * residue_of(coefficients, m);
    }
    for (int n = 0; n < power_count; ++n) {
      fitted.powers[n] = curve.scale * coefficients[n] / std::pow(rate_, n + lowest_power);
    }
    return fitted;
  }

  /// Of repeated runs, the one that is fitted best stands for all.
  GREYFIT_LAZY void describe_responses() {
    result_.responses.resize(measured_.entries());
    result_.measured.resize(measured_.entries());
    result_.noise_sd.resize(measured_.entries());
    double squares = 0;
    Index values = 0;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Curve& curve = curves_[k];
      const Index entry = measured_.entry[k];
      const double power = curve.residuals.squaredNorm() * curve.scale * curve.scale;
      squares += power;
      values += 2 * curve.size();
      FittedResponse fitted = fitted_response(k);
      if (fitted.frac <= result_.responses[entry].frac) {
        continue;
      }
      result_.responses[entry] = std::move(fitted);
      result_.noise_sd[entry] = std::sqrt(power / static_cast<double>(2 * curve.size()));
      MeasuredFrf& lines = result_.measured[entry] = measured_.sources[k];
      lines.frequency_hz = measured_.highest_hz * curve.x;
      lines.values = curve.scale * curve.response();
      if (curve.delay != 0) {
        lines.values.array() *= (Pole(0, -curve.delay) * curve.x.array()).exp();
      }
      if (measured_.conjugated[k]) {
        lines.values = lines.values.conjugate();
      }
    }
    result_.rmse = std::sqrt(squares / static_cast<double>(values));
    result_.observations = values / search_.copies();
    result_.degrees_of_freedom = errors_.degrees_of_freedom / search_.copies();
  }

  /// The constants of repeated runs are averaged by their variances.
  GREYFIT_LAZY [[nodiscard]] Mode mode_of(Index m) const {
    const double size = std::abs(errors_.poles[m]);
    const Eigen::Vector2d sds = errors_.mode_covariance(m, m).diagonal().cwiseSqrt();
    Mode mode{.frequency_hz = hz(size),
              .frequency_sd_hz = hz(sds[0]),
              .damping_ratio = damping_ratio_of(errors_.poles[m]),
              .damping_sd = sds[1],
              .shape = Eigen::VectorXcd::Zero(measured_.entries()),
              .spread_hz = hz(errors_.spreads[m])};
    Eigen::ArrayXd weights = Eigen::ArrayXd::Zero(measured_.entries());
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Pole pole = rate_ * fits_.pole(k, m);
      const ResponseKind kind = measured_.sources[k].kind;
      const Pole derivatives = kind == ResponseKind::accelerance ? pole * pole
                               : kind == ResponseKind::mobility  ? pole
                                                                 : 1.0;
      const Pole factor = Pole(0, 2 * pole.imag()) * rate_ * curves_[k].scale / derivatives;
      const auto [residue, variance] = errors_.residue(k, m);
      const double weight = 1 / (std::norm(factor) * variance);
      mode.shape[measured_.entry[k]] += weight * factor * residue;
      weights[measured_.entry[k]] += weight;
    }
    mode.shape.array() *= weights.inverse();
    mode.shape_sd = weights.rsqrt();
    return mode;
  }

  const MeasuredCurves& measured_;
  const std::vector<Curve>& curves_;
  Findings& findings_;
  const OrderSearch& search_;
  const CurvePoles& fits_;
  PoleErrors errors_;
  double rate_;  ///< The rad/s at x = 1.
  ModalEstimate result_;
};

}  // namespace greyfit::detail
