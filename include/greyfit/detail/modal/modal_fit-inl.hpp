/// @file
/// The bodies of modal/modal_fit.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/checked_fit.hpp"
#include "greyfit/modal/modal_fit.hpp"

namespace greyfit {

namespace detail {

[[nodiscard]] inline ModalSettings settings_of(const ModalFit& fit) {
  require(fit.modes >= 0, "the number of modes cannot be ", fit.modes);
  require(fit.modes <= most_modes_at_once && std::ssize(fit.keep_hz) <= most_modes_at_once,
          "cannot fit ", std::max(fit.modes, std::ssize(fit.keep_hz)),
          " modes at once; the limit is ", most_modes_at_once);
  require(fit.references >= 0, "the number of references cannot be ", fit.references);
  require(fit.band_hz.lower < fit.band_hz.upper, "the band from ", fit.band_hz.lower, " to ",
          fit.band_hz.upper, " Hz is empty");
  return {fit.band_hz, fit.modes, fit.keep_hz, fit.drop_hz, fit.references, fit.progress};
}

[[nodiscard]] inline ModalEstimate judged(ModalOutcome outcome) {
  outcome.findings.judge(outcome.estimate, "the modes explain the responses down to the noise");
  return std::move(outcome.estimate);
}

}  // namespace detail

GREYFIT_LAZY ModalEstimate ModalFit::estimate(const std::vector<MeasuredFrf>& responses) const {
  return detail::judged(detail::fit_forced(responses, {}, detail::settings_of(*this)));
}

GREYFIT_LAZY ModalEstimate ModalFit::estimate_test(const ModalTest& test) const {
  detail::ModalSettings settings = detail::settings_of(*this);
  for (const ModalRecord& record : test.records) {
    detail::check_modal_record(record);
  }
  const bool alone = test.responses.empty() && test.records.size() == 1;
  const bool forced = std::ranges::all_of(test.records, [](const ModalRecord& record) {
    return record.runs.front().inputs.cols() > 0;
  });
  detail::require(forced || alone,
                  "records with no force cannot be joined into one shape unless they were sampled "
                  "together; put the channels in one record, or give the records as repeats");
  if (alone && references == 0) {
    settings.references = test.records.front().runs.front().inputs.cols();
  }
  detail::ModalOutcome outcome = forced ? detail::fit_checked(test, settings)
                                        : detail::fit_unforced(test.records.front(), settings);
  std::vector<Warning>& warnings = outcome.estimate.warnings;
  warnings.insert(warnings.begin(), test.warnings.begin(), test.warnings.end());
  return detail::judged(std::move(outcome));
}

GREYFIT_LAZY std::vector<StabilisationPole> ModalFit::stabilisation(
    const std::vector<MeasuredFrf>& responses, Index highest_order) const {
  constexpr Index most_orders = 20;
  constexpr int relocations = 5;
  constexpr double starting_damping = 0.01;
  constexpr double stable_shift = 0.4;  // In half-widths.
  detail::require(highest_order > 0, "the highest order must be positive, not ", highest_order);
  detail::MeasuredCurves measured =
      detail::curves_of(responses, {}, detail::settings_of(*this).band_hz);
  const detail::OrderSearch search(measured.curves);
  for (detail::Curve& curve : measured.curves) {
    detail::weigh_by_roughness(curve);
  }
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
