/// @file
/// The bodies of modal/modal_fit.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/modal/modal_result.hpp"
#include "greyfit/modal/modal_fit.hpp"

namespace greyfit {

GREYFIT_INLINE ModalEstimate ModalFit::estimate(const std::vector<MeasuredFrf>& responses) const {
  detail::require(modes >= 0, "the number of modes cannot be ", modes);
  detail::MeasuredCurves measured(responses, band_hz);
  detail::OrderSearch search(measured.curves);
  detail::require(modes <= search.most_poles(), "cannot fit ", modes, " modes: these lines hold ",
                  search.most_poles(), " at most");
  search.run(modes);
  const detail::CurvePoles fits = detail::MovingPeaks(measured.curves, search).run(modes);
  return detail::ModalResult(responses, measured, search, fits).build(modes);
}

GREYFIT_INLINE std::vector<StabilisationPole> ModalFit::stabilisation(
    const std::vector<MeasuredFrf>& responses, Index highest_order) const {
  constexpr Index most_orders = 20;
  constexpr int relocations = 5;
  constexpr double starting_damping = 0.01;
  constexpr double stable_shift = 0.4;  // In half-widths.
  detail::require(highest_order > 0, "the highest order must be positive, not ", highest_order);
  detail::MeasuredCurves measured(responses, band_hz);
  const detail::OrderSearch search(measured.curves);
  std::ranges::for_each(measured.curves, detail::weigh_by_roughness);
  const detail::WeightedLines lines(measured.curves, true);
  const Eigen::VectorXd axis = detail::common_axis(measured.curves);
  const Index highest = std::min(highest_order, search.most_poles());
  const Index step = (highest + most_orders - 1) / most_orders;
  std::vector<StabilisationPole> diagram;
  detail::Poles before;
  for (Index order = step; order <= highest; order += step) {
    // Each order starts afresh, so that no pole is stable merely by inheritance.
    detail::Poles poles;
    for (Index m = 0; m < order; ++m) {
      const double place = axis[(2 * m + 1) * axis.size() / (2 * order)];
      poles.emplace_back(-starting_damping * place, place);
    }
    for (int relocation = 0; relocation < relocations; ++relocation) {
      poles = detail::relocate(lines, poles, search.limits());
    }
    for (const detail::Pole pole : poles) {
      const bool stable = std::ranges::any_of(before, [&](detail::Pole earlier) {
        return std::abs(pole - earlier) < stable_shift * detail::half_width_of(pole);
      });
      if (search.is_mode(pole)) {
        diagram.push_back(
            {order, std::abs(pole) * measured.highest_hz, detail::damping_ratio_of(pole), stable});
      }
    }
    before = poles;
  }
  return diagram;
}

}  // namespace greyfit
