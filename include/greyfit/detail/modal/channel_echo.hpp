/// @file
/// The rival of an echo, or of a second hit that one channel missed. It ripples a response evenly
/// along the axis. Broad poles can follow that, and the modes' own poles take up a part of it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/pole_evidence.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail {

/// Of chi-squared, which an echo must explain.
inline constexpr double least_echo_share = 0.1;

/// A curve with one echo taken out, in place of any other.
GREYFIT_LAZY [[nodiscard]] inline Curve without_echo(Curve curve, const Echo& echo) {
  const auto factor = [&](const Echo& one, int sign) -> Eigen::ArrayXcd {
    const Eigen::ArrayXcd sum = 1 + one.size * (Pole(0, -one.delay) * curve.x.array()).exp();
    return one.power == sign ? sum : Eigen::ArrayXcd(sum.inverse());
  };
  curve.multiply(factor(echo, -1) * factor(std::exchange(curve.echo, echo), 1));
  return curve;
}

/// Starts for the echo that best explains the residuals, among those that ripple the band at least
/// once; none if it explains little. The poles hide most of a short echo, so shorter ones follow.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Echo> apparent_echoes(const Curve& curve) {
  constexpr std::size_t most = 3;
  const auto cells = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(curve.size())));
  const double top = curve.x.maxCoeff();
  const Eigen::VectorXcd fitted = curve.values - curve.residuals;
  Eigen::VectorXcd products = Eigen::VectorXcd::Zero(8 * cells);
  for (Index line = 0; line < curve.size(); ++line) {
    products[std::lround(curve.x[line] / top * static_cast<double>(cells))] +=
        curve.weights[line] * fitted[line] * std::conj(curve.residuals[line]);
  }
  const double power = curve.weights.dot(fitted.cwiseAbs2());
  const Eigen::VectorXd sizes = fft(products).head(4 * cells).real() / power;
  const Index first = std::lround(8 * top / (top - curve.x[0]));
  std::vector<Echo> echoes;
  for (Index end = sizes.size(), best = 0; end > first && echoes.size() < most;
       end = 3 * best / 4) {
    const double size = sizes.segment(first, end - first).cwiseAbs().maxCoeff(&best);
    if (echoes.empty() && !(size * size * power > least_echo_share * chi_squared_of(curve))) {
      break;
    }
    best += first;
    echoes.push_back({sizes[best], std::numbers::pi / 4 * static_cast<double>(best) / top});
  }
  return echoes;
}

/// Fits an echo and some poles to one curve, to which it refers.
class EchoFit {
 public:
  EchoFit(const Curve& curve, Poles poles, const PoleLimits& limits)
      : curve_(curve), poles_(std::move(poles)), limits_(limits) {}

  /// The curve without an echo, and with the residuals of the poles that then fit it best.
  GREYFIT_LAZY [[nodiscard]] Curve at(const Echo& echo,
                                      Index steps = PoleFitOptions{}.max_iterations) {
    Curve own = without_echo(curve_, echo);
    const FittedPoles fit = fit_poles(
        {&own, 1}, poles_, {.limits = limits_, .least_gain = 0.01, .max_iterations = steps});
    poles_ = fit.poles;
    set_residuals(own, poles_, fit.curves.front());
    return own;
  }

  /// The same for the best echo near a start, by Gauss and Newton.
  GREYFIT_LAZY [[nodiscard]] Curve descend(const Echo& start) {
    constexpr int most_steps = 8;
    constexpr double nudge = 0.002;  // In size and in rad, for the slopes.
    Curve own = at(start);
    for (int n = 0; n < most_steps; ++n) {
      const auto [size, delay, power] = own.echo;
      const Eigen::VectorXd root = own.weights.cwiseSqrt();
      Eigen::MatrixXcd slopes(own.size(), 2);
      slopes.col(0) =
          (at({size + nudge, delay, power}).residuals - own.residuals).cwiseProduct(root);
      slopes.col(1) =
          (at({size, delay + nudge, power}).residuals - own.residuals).cwiseProduct(root);
      const Eigen::VectorXd step = -nudge * inverse_of_normal((slopes.adjoint() * slopes).real()) *
                                   (slopes.adjoint() * own.residuals.cwiseProduct(root)).real();
      Curve next = at(
          {std::clamp(size + step[0], -0.9, 0.9), delay + std::clamp(step[1], -1.0, 1.0), power});
      if (!(chi_squared_of(next) < 0.99 * chi_squared_of(own))) {
        break;
      }
      own = std::move(next);
    }
    return own;
  }

  /// The better of an echo in the response and one in the force, which differ by its square.
  GREYFIT_LAZY [[nodiscard]] Curve in_either_channel(const Echo& start) {
    Curve one = descend(start);
    if (2 * chi_squared_of(one) > chi_squared_of(curve_) && curve_.echo.size == 0) {
      return one;  // It is too faint for its square to show.
    }
    const Curve other = descend({-one.echo.size, one.echo.delay, -one.echo.power});
    return chi_squared_of(other) < chi_squared_of(one) ? other : one;
  }

 private:
  const Curve& curve_;
  Poles poles_;
  PoleLimits limits_;
};

/// Takes an echo from a curve if these poles then leave no pattern, and fit it better than they or
/// its own do with the echo. One that has been taken out is refined.
/// @param own The poles are those that left the curve's residuals.
GREYFIT_LAZY inline bool remove_echo(Curve& curve, const Poles& poles, bool own,
                                     const PoleLimits& limits) {
  constexpr Index few_steps = 2;
  if (curve.echo.size != 0) {
    curve = EchoFit(curve, poles, limits).in_either_channel(curve.echo);
    return true;
  }
  if (!has_pattern(curve) || (own && apparent_echoes(curve).empty())) {
    return false;
  }
  for (const Echo& start : apparent_echoes(EchoFit(curve, poles, limits).at({}, few_steps))) {
    EchoFit fit(curve, poles, limits);
    Curve best = fit.in_either_channel(start);
    if (!has_pattern(best) &&
        chi_squared_of(best) <
            (1 - least_echo_share) * std::min(chi_squared_of(fit.at({})), chi_squared_of(curve))) {
      curve = std::move(best);
      return true;
    }
  }
  return false;
}

}  // namespace greyfit::detail
