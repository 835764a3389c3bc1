/// @file
/// Widens error bars by the doubt about which terms and repairs an oscillator has.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

struct ChoiceDoubt {
  Oscillator oscillator;  ///< With every term that it might have.
  Estimate spread;        ///< The chosen values, and as a covariance, how far their rivals lie.

  /// That a fit of the same oscillator, or one of its `rivals`, is right, with even chances.
  GREYFIT_LAZY [[nodiscard]] static ChoiceDoubt between(const Oscillator& oscillator,
                                                        Estimate chosen,
                                                        const std::vector<Estimate>& rivals) {
    const Index count = std::ssize(chosen.parameters);
    chosen.covariance.setZero(count, count);
    for (const Estimate& rival : rivals) {
      Eigen::VectorXd gap = Eigen::VectorXd::Zero(count);
      for (Index i = 0; i < count; ++i) {
        for (const Index k : find_all(rival.parameters, chosen.parameters[i].name)) {
          gap[i] = rival.parameters[k].value - chosen.parameters[i].value;
        }
      }
      chosen.covariance += gap * gap.transpose() / static_cast<double>(rivals.size() + 1);
    }
    for (Index i = 0; i < count; ++i) {
      chosen.parameters[i].sd = std::sqrt(chosen.covariance(i, i));
    }
    return {oscillator, std::move(chosen)};
  }

  GREYFIT_LAZY void widen(OscillatorEstimate& result) const {
    widen_parameters(result);
    widen_motion(result.typical);
    std::ranges::for_each(result.backbone, [&](EquivalentLinear& at) { widen_motion(at); });
  }

 private:
  void widen_parameters(Estimate& estimate) const {
    std::vector<Index> from;
    std::vector<Index> to;
    for (Index i = 0; i < std::ssize(spread.parameters); ++i) {
      const auto found = std::ranges::find(estimate.parameters, spread.parameters[i].name,
                                           &ParameterEstimate::name);
      if (found != estimate.parameters.end() && !found->fixed && std::isfinite(found->sd)) {
        from.push_back(i);
        to.push_back(found - estimate.parameters.begin());
      }
    }
    for (std::size_t j = 0; j < to.size(); ++j) {
      for (std::size_t k = 0; k < to.size(); ++k) {
        estimate.covariance(to[j], to[k]) += spread.covariance(from[j], from[k]);
      }
      estimate.parameters[to[j]].sd = std::sqrt(estimate.covariance(to[j], to[j]));
    }
  }

  GREYFIT_LAZY void widen_motion(EquivalentLinear& at) const {
    if (at.amplitude > 0) {
      const EquivalentLinear doubt = equivalent_linear(oscillator, spread, at.amplitude);
      at.frequency_hz.sd = std::hypot(at.frequency_hz.sd, std::fmax(0, doubt.frequency_hz.sd));
      at.damping_ratio.sd = std::hypot(at.damping_ratio.sd, std::fmax(0, doubt.damping_ratio.sd));
    }
  }
};

}  // namespace greyfit::detail
