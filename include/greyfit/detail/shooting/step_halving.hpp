/// @file
/// Measures the error of fixed steps by halving them, in sds of the noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/shooting/shooter.hpp"
#include "greyfit/detail/shooting/stepping.hpp"

namespace greyfit::detail {

/// Halving a fourth-order step divides its error by this.
inline constexpr double halving_gain = 16;

/// If it gains less, the system has kinks, whose error is erratic.
inline constexpr double smooth_gain = 10;

/// The squared change of the standardised residuals from one prediction to another.
[[nodiscard]] inline double squared_change(const Request& request, const Eigen::VectorXd& from,
                                           const Eigen::VectorXd& to) {
  const Measurements& data = request.data;
  double sum = 0;
  for (Index output = 0; output < data.outputs; ++output) {
    double squares = 0;
    for (Index at = data.position(0, output); at < data.position(0, output + 1); ++at) {
      if (const double weight = data.weight(at); weight > 0) {
        const double size = request.residual == Residual::log_ratio ? from[at] : 1;
        const double change = from[at] == to[at] ? 0 : weight * (to[at] - from[at]) / size;
        squares += change * change;
      }
    }
    sum += squares / (request.noise_sd[output] * request.noise_sd[output]);
  }
  return sum;
}

class StepHalving {
 public:
  /// The shooter is pinned at the fit, and `noise_sd` is what its residuals show.
  /// @throws EvaluationError if the model fails, here or later.
  GREYFIT_LAZY StepHalving(Shooter& shooter, const FitSettings& settings, const Fit& fit,
                           const Eigen::VectorXd& noise_sd)
      : shooter_(shooter),
        settings_(settings),
        fit_(fit),
        noise_sd_(noise_sd),
        stepping_{shooter.steps()},
        coarse_(arrivals()) {}

  [[nodiscard]] Steps steps() const { return stepping_.steps; }

  GREYFIT_LAZY double halve() { return refine({2 * steps(), stepping_.system}); }

  /// Goes on to more steps, and returns the norm of the change.
  GREYFIT_LAZY double refine(Stepping finer) {
    last_gain_ = finer.system ? infinity : std::pow(finer.steps / steps(), 4);
    stepping_ = std::move(finer);
    before_ = std::exchange(finest_, {});
    finest_ = arrivals();
    // The links' answer is in the fit's own unit of noise.
    const double unit = fit_.noise_sd.cwiseQuotient(noise_sd_).maxCoeff();
    const std::vector<double> squares =
        shooter_.map_relays(fit_.values, noise_sd_, {}, [&](Index k, const Request& request) {
          const Arrivals& last = previous(k);
          const Linkage spread = shooter_.relays()[k].answer_to(finest_[k].ends - last.ends);
          return squared_change(request, last.outputs, finest_[k].outputs) +
                 unit * unit * std::max(0.0, spread.cost);
        });
    return std::sqrt(as_vector(squares).sum());
  }

  /// The error that the finest steps still have after such a change, if the system is smooth.
  [[nodiscard]] double left_after(double change) const { return change / (last_gain_ - 1); }

  /// Gives the shooter the values of the finest steps; or, for a `smooth` system, those of steps of
  /// no length, by Richardson's extrapolation.
  GREYFIT_LAZY void correct(bool smooth) && {
    const double beyond = smooth ? 1 / (last_gain_ - 1) : 0;
    for (Index k = 0; k < std::ssize(finest_); ++k) {
      Arrivals& fine = finest_[k];
      fine.outputs += beyond * (fine.outputs - previous(k).outputs) - coarse_[k].outputs;
      fine.ends += beyond * (fine.ends - previous(k).ends) - coarse_[k].ends;
      fine.outputs = fine.outputs.array().isFinite().select(fine.outputs, 0.0);
      shooter_.relays()[k].correct(std::move(fine));
    }
  }

 private:
  [[nodiscard]] const Arrivals& previous(Index k) const {
    return before_.empty() ? coarse_[k] : before_[k];
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Arrivals> arrivals() const {
    return shooter_.map_relays(fit_.values, noise_sd_, settings_,
                               [&](Index k, const Request& request) {
                                 const Relay& relay = shooter_.relays()[k];
                                 return relay.arrivals(request, stepping_.of(relay.legs), steps());
                               });
  }

  Shooter& shooter_;
  const FitSettings& settings_;
  const Fit& fit_;
  const Eigen::VectorXd& noise_sd_;
  Stepping stepping_;
  double last_gain_ =
      halving_gain;  ///< Infinite for a higher order, whose error is taken for none.
  std::vector<Arrivals> coarse_;
  std::vector<Arrivals> before_;
  std::vector<Arrivals> finest_;
};

}  // namespace greyfit::detail
