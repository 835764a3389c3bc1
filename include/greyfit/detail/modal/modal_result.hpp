/// @file
/// From fitted poles to a ModalEstimate: units, error bars, warnings and the verdict.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/measured_curves.hpp"
#include "greyfit/detail/modal/moving_peaks.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit::detail {

class ModalResult {
 public:
  ModalResult(const std::vector<MeasuredFrf>& responses, const MeasuredCurves& measured,
              const OrderSearch& search, const CurvePoles& fits)
      : responses_(responses),
        measured_(measured),
        curves_(measured.curves),
        search_(search),
        fits_(fits),
        rate_(2 * std::numbers::pi * measured.highest_hz) {}

  /// With the `wanted` clearest modes, or all if that is 0.
  [[nodiscard]] ModalEstimate build(Index wanted) && {
    result_.method = "modal fit";
    result_.status = search_.fit().converged ? Status::converged : Status::not_converged;
    result_.iterations = search_.iterations();
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      result_.responses.push_back(fitted_response(k));
    }
    describe_residuals();
    pool_poles();
    choose_modes(wanted);
    centre_smeared_peaks();
    describe_modes();
    warn_of_responses();
    warn_of_peaks(wanted);
    judge(wanted);
    return std::move(result_);
  }

 private:
  [[nodiscard]] FittedResponse fitted_response(std::size_t k) const {
    const Curve& curve = curves_[k];
    const Eigen::VectorXd& coefficients = fits_.fit(k).coefficients();
    FittedResponse fitted{
        .name = response_label(responses_[k], k),
        .kind = responses_[k].kind,
        .band_hz = {curve.x[0] * measured_.highest_hz, curve.x.maxCoeff() * measured_.highest_hz},
        .poles = Eigen::VectorXcd(fits_.poles()),
        .residues = Eigen::VectorXcd(fits_.poles()),
        .powers = Eigen::VectorXd(power_count),
        .conjugated = measured_.conjugated[k],
        .frac = frac(curve.values, curve.values - curve.residuals)};
    for (Index m = 0; m < fits_.poles(); ++m) {
      fitted.poles[m] = rate_ * fits_.pole(k, m);
      fitted.residues[m] = rate_ * curve.scale * residue_of(coefficients, m);
    }
    for (int n = 0; n < power_count; ++n) {
      fitted.powers[n] = curve.scale * coefficients[n] / std::pow(rate_, n + lowest_power);
    }
    return fitted;
  }

  void describe_residuals() {
    double squares = 0;
    double chi_squared = 0;
    result_.noise_sd.resize(std::ssize(curves_));
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const Curve& curve = curves_[k];
      const auto lines = static_cast<double>(curve.size());
      const double own = curve.weights.dot(curve.residuals.cwiseAbs2());
      const double power = curve.residuals.squaredNorm() * curve.scale * curve.scale;
      result_.observations += 2 * curve.size();
      result_.noise_sd[k] = std::sqrt(power / (2 * lines));
      squares += power;
      chi_squared += own;
    }
    result_.rmse = std::sqrt(squares / static_cast<double>(result_.observations));
    result_.degrees_of_freedom = std::max<Index>(
        1, result_.observations - std::ssize(curves_) * residue_position(fits_.poles()) -
               2 * fits_.poles());
    variance_factor_ = chi_squared / static_cast<double>(result_.degrees_of_freedom);
  }

  /// One value for each pole, with the covariance of their real and imaginary parts.
  void pool_poles() {
    const Index count = fits_.poles();
    Eigen::MatrixXd normal = Eigen::MatrixXd::Identity(2 * count, 2 * count);
    Eigen::VectorXd discount(2 * count);
    evidence_ = Eigen::VectorXd::Zero(count);
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      for (Index m = 0; m < count; ++m) {
        const double inflation = inflation_near(curves_[k], fits_.pole(k, m));
        discount.segment<2>(2 * m).setConstant(1 / std::sqrt(inflation));
        evidence_[m] += fits_.fit(k).evidence(m) / inflation;
      }
      normal += discount.asDiagonal() * fits_.fit(k).model().normal * discount.asDiagonal();
    }
    covariance_ = variance_factor_ * inverse_of_normal(normal);
    poles_ = fits_.curves.front().poles;
    spreads_ = Eigen::VectorXd::Zero(count);
    for (Index m = 0; m < count; ++m) {
      if (fits_.moving[m]) {
        const Scatter width = scatter_of(curves_, fits_, m, 0);
        const Scatter place = scatter_of(curves_, fits_, m, 1);
        poles_[m] = {width.mean, place.mean};
        covariance_.diagonal().segment<2>(2 * m) += Eigen::Vector2d(width.between, place.between);
        spreads_[m] = std::sqrt(place.between);
      }
    }
  }

  void choose_modes(Index wanted) {
    for (Index m = 0; m < fits_.poles(); ++m) {
      if (search_.is_mode(poles_[m])) {
        chosen_.push_back(m);
      }
    }
    if (wanted > 0 && wanted < std::ssize(chosen_)) {
      std::ranges::sort(chosen_, {}, [&](Index m) { return -evidence_[m]; });
      chosen_.resize(wanted);
    }
    std::ranges::sort(chosen_, {}, [&](Index m) { return std::abs(poles_[m]); });
  }

  void centre_smeared_peaks() {
    for (const Index m : chosen_) {
      if (const std::optional<SmearedPeak> peak = smeared_peak(curves_, fits_, m)) {
        poles_[m].imag(peak->centre);
        covariance_(2 * m + 1, 2 * m + 1) += peak->spread * peak->spread;
        smeared_.push_back(peak->centre * measured_.highest_hz);
      }
    }
  }

  [[nodiscard]] Eigen::VectorXcd shape_of(Index m) const {
    Eigen::VectorXcd shape(std::ssize(curves_));
    for (Index k = 0; k < shape.size(); ++k) {
      const FittedResponse& fitted = result_.responses[k];
      const Pole pole = fitted.poles[m];
      const Pole derivatives = fitted.kind == ResponseKind::accelerance ? pole * pole
                               : fitted.kind == ResponseKind::mobility  ? pole
                                                                        : 1.0;
      shape[k] = Pole(0, 2 * pole.imag()) * fitted.residues[m] / derivatives;
    }
    return shape;
  }

  void describe_modes() {
    const Index count = std::ssize(chosen_);
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(2 * count, covariance_.rows());
    Eigen::VectorXd values(2 * count);
    std::vector<Parameter> parameters;
    for (Index i = 0; i < count; ++i) {
      const double size = std::abs(poles_[chosen_[i]]);
      const Pole unit = poles_[chosen_[i]] / size;
      values.segment<2>(2 * i) << size * measured_.highest_hz, -unit.real();
      slopes.block<2, 2>(2 * i, 2 * chosen_[i]) << unit.real() * measured_.highest_hz,
          unit.imag() * measured_.highest_hz, -unit.imag() * unit.imag() / size,
          unit.real() * unit.imag() / size;
      parameters.push_back({.name = concat("frequency_", i + 1), .unit = "Hz"});
      parameters.push_back({.name = concat("damping_", i + 1)});
    }
    set_parameters(result_, parameters, values, slopes * covariance_ * slopes.transpose());
    for (Index i = 0; i < count; ++i) {
      result_.modes.push_back({.frequency_hz = values[2 * i],
                               .frequency_sd_hz = result_.parameters[2 * i].sd,
                               .damping_ratio = values[2 * i + 1],
                               .damping_sd = result_.parameters[2 * i + 1].sd,
                               .shape = shape_of(chosen_[i]),
                               .spread_hz = spreads_[chosen_[i]] * measured_.highest_hz});
    }
  }

  void warn_of_responses() {
    std::string names;
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      const std::vector<Warning>& own = responses_[k].warnings;
      result_.warnings.insert(result_.warnings.end(), own.begin(), own.end());
      if (measured_.conjugated[k]) {
        names += (names.empty() ? "" : ", ") + result_.responses[k].name;
      }
    }
    if (!names.empty()) {
      result_.warnings.push_back(
          {"conjugated", "the phase rises through the peaks of " + names +
                             ", which is the opposite sign convention; the conjugate was fitted"});
    }
  }

  /// Warns of some frequencies, if there are any.
  void warn_at(const std::vector<double>& hz, std::string code, const std::string& before,
               const std::string& after) {
    std::string list;
    for (const double one : hz) {
      list += (list.empty() ? " " : ", ") + rounded(one, 5);
    }
    if (!hz.empty()) {
      result_.warnings.push_back({std::move(code), before + list + " Hz" + after});
    }
  }

  void warn_of_peaks(Index wanted) {
    std::vector<double> moving;
    std::vector<double> unresolved;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      const Mode& mode = result_.modes[i];
      if (mode.spread_hz > 0) {
        moving.push_back(mode.frequency_hz);
      }
      if (mode.damping_sd > mode.damping_ratio ||
          half_width_of(poles_[chosen_[i]]) < 2 * search_.limits().half_width.lower) {
        unresolved.push_back(mode.frequency_hz);
      }
    }
    std::vector<double> unfitted;
    for (const Pole peak : search_.peaks()) {
      const auto explains_it = [&](Pole pole) {
        return search_.is_mode(pole) && explains(pole, peak);
      };
      if (wanted == 0 && std::ranges::none_of(fits_.curves, [&](const FittedPoles& own) {
            return std::ranges::any_of(own.poles, explains_it);
          })) {
        unfitted.push_back(peak.imag() * measured_.highest_hz);
      }
    }
    std::ranges::sort(unfitted);
    warn_at(moving, "moving_peak", "the peaks at",
            " move from one response to the next; each is one mode, with that spread in its sds");
    warn_at(smeared_, "distorted_peak", "no single pole describes the peaks at",
            ", so their centres are given; measure again at a steady, lower level before using the "
            "damping");
    warn_at(unresolved, "unresolved_damping", "the lines do not resolve the damping at",
            "; record for longer");
    warn_at(unfitted, "unfitted_peak", "no mode fits the peaks at",
            "; fit a narrow band around each, or look for a disturbance");
  }

  void judge(Index wanted) {
    constexpr double least_frac = 0.8;  // Below it, a pattern is half as large as the signal.
    result_.doubt(Verdict::good, "the modes explain the responses down to the noise");
    if (chosen_.empty()) {
      result_.warnings.push_back({"no_mode", "no mode stands out from the noise in the band"});
      result_.doubt(Verdict::unreliable, "the responses show no mode in the band",
                    "widen the band, and check that the column holds a frequency response");
    }
    if (result_.status != Status::converged) {
      result_.warnings.push_back({"not_converged", "the poles were still moving at the end"});
      result_.doubt(Verdict::unreliable, "the fit did not converge",
                    "fit a narrower band, or fewer modes");
    }
    const Index clear =
        std::ranges::count_if(chosen_, [&](Index m) { return evidence_[m] > search_.threshold(); });
    if (clear < wanted) {
      result_.doubt(
          Verdict::unreliable,
          concat("the data bear out only ", clear, " of the ", wanted, " modes asked for"),
          "ask for fewer, or let the data decide");
    }
    if (std::ranges::any_of(curves_, has_pattern)) {
      Eigen::VectorXd fracs(std::ssize(curves_));
      std::ranges::transform(result_.responses, fracs.begin(), &FittedResponse::frac);
      result_.doubt(middle_value(fracs) < least_frac ? Verdict::unreliable : Verdict::approximate,
                    concat("the modes leave a pattern in the responses, with a FRAC of ",
                           rounded(fracs.minCoeff(), 3), " at worst"),
                    "look for double hits, leakage or a nonlinearity, or fit a narrower band");
    }
    for (const Warning& warning : result_.warnings) {
      if (warning.code == "distorted_peak" || warning.code == "unfitted_peak" ||
          warning.code == "unresolved_damping") {
        const std::size_t split = warning.message.rfind("; ");
        result_.doubt(Verdict::approximate, warning.message.substr(0, split),
                      warning.message.substr(split + 2));
      }
    }
  }

  const std::vector<MeasuredFrf>& responses_;
  const MeasuredCurves& measured_;
  const std::vector<Curve>& curves_;
  const OrderSearch& search_;
  const CurvePoles& fits_;
  double rate_;  ///< The rad/s at x = 1.
  ModalEstimate result_;
  double variance_factor_ = 1;
  Poles poles_;
  Eigen::MatrixXd covariance_;
  Eigen::VectorXd spreads_;
  Eigen::VectorXd evidence_;
  std::vector<double> smeared_;  ///< Hz
  std::vector<Index> chosen_;    ///< The poles that are given as modes.
};

}  // namespace greyfit::detail
