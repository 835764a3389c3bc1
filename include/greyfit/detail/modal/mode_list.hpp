/// @file
/// The last steps of every modal fit: which modes are listed, and their entries in the Estimate.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/modal/curve.hpp"
#include "greyfit/detail/modal/directions.hpp"
#include "greyfit/detail/modal/findings.hpp"
#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit::detail {

/// The members of ModalFit.
struct ModalSettings {
  Interval band_hz{};
  Index modes = 0;
  std::vector<double> keep_hz{};
  std::vector<double> drop_hz{};
  Index references = 0;
  ProgressCallback progress{};
  bool driven = true;  ///< Otherwise the responses are the spectra of a free decay.
};

/// An estimate that has not been judged yet.
struct ModalOutcome {
  ModalEstimate estimate{};
  Findings findings{};
  bool distorted = false;  ///< Most responses keep a pattern.
};

struct FoundMode {
  Mode mode{};
  double clarity = 0;  ///< Its evidence over the least that a mode needs.
  bool kept = false;   ///< The user asked for it.
  Index pole = 0;      ///< Its place in a correlation matrix of frequencies and damping ratios.
};

/// Leaves the modes that are not dropped, or the `wanted` clearest of them, by rising frequency.
GREYFIT_LAZY inline void choose_modes(std::vector<FoundMode>& modes, Index wanted,
                                      const std::vector<double>& drop_hz, Findings& findings) {
  std::vector<double> left_out;
  for (const double hz : drop_hz) {
    const auto distance = [&](const FoundMode& one) {
      return std::abs(one.mode.frequency_hz / hz - 1);
    };
    const auto nearest = std::ranges::min_element(modes, {}, distance);
    require(nearest != modes.end() && distance(*nearest) < named_within,
            "there is no mode to drop within 2% of ", hz, " Hz");
    left_out.push_back(nearest->mode.frequency_hz);
    modes.erase(nearest);
  }
  std::ranges::sort(modes, {}, [](const FoundMode& one) {
    return std::tuple(!one.kept, -one.clarity, -one.mode.shape.norm());
  });
  for (; wanted > 0 && std::ssize(modes) > wanted; modes.pop_back()) {
    left_out.push_back(modes.back().mode.frequency_hz);
  }
  std::ranges::sort(modes, {}, [](const FoundMode& one) {
    return std::pair(one.mode.frequency_hz, -one.mode.shape.norm());
  });
  add_at(findings, modal_finding::left_out, "as asked, the modes at", left_out, " are not listed");
  if (modes.empty()) {
    findings.add(modal_finding::no_mode, "no mode stands out from the noise in the band",
                 "widen the band, and check that the columns hold the structure's motion");
  }
  std::vector<double> doubtful;
  Index clear = 0;
  for (const FoundMode& one : modes) {
    clear += one.clarity > 1 || one.kept ? 1 : 0;
    if (one.kept && one.clarity <= 1) {
      doubtful.push_back(one.mode.frequency_hz);
    }
  }
  if (clear < wanted) {
    findings.add(modal_finding::too_few_modes,
                 concat("the data bear out only ", clear, " of the ", wanted, " modes asked for"),
                 "ask for fewer, or let the data decide");
  }
  add_at(findings, modal_finding::kept_mode, "the modes at", doubtful,
         " are kept as asked, but do not stand out from the noise");
}

/// One mode's constants are a product of one factor for each point and one for each reference. If
/// a table of them needs a second such product, the peak is two modes, and both are listed.
/// @param table The response of each point, in rows, to each reference.
GREYFIT_LAZY inline void split_double_modes(std::vector<FoundMode>& modes,
                                            const Matrix<Index>& table, Findings& findings) {
  constexpr double least_share = 0.25;  // Less may come of hits that miss their points.
  constexpr double clear = 25;          // Times the variance of the constants.
  std::vector<double> doubled;
  for (std::size_t m = 0, count = modes.size();
       m < count && std::min(table.rows(), table.cols()) > 1; ++m) {
    Mode& mode = modes[m].mode;
    const bool alone =
        std::ranges::count_if(modes, [&](const FoundMode& other) {
          return std::abs(other.mode.frequency_hz / mode.frequency_hz - 1) <= mode.damping_ratio;
        }) == 1;
    const Eigen::MatrixXcd constants = table.unaryExpr([&](Index k) { return mode.shape[k]; });
    const Eigen::VectorXcd first = leading_direction(constants);
    const Eigen::MatrixXcd rest = constants - first * (first.adjoint() * constants);
    if (alone && rest.norm() > least_share * constants.norm() &&
        rest.squaredNorm() > clear * mode.shape_sd.squaredNorm()) {
      FoundMode second = modes[m];
      for (Index cell = 0; cell < table.size(); ++cell) {
        second.mode.shape[table(cell)] = rest(cell);
      }
      mode.shape -= second.mode.shape;
      doubled.push_back(mode.frequency_hz);
      modes.push_back(std::move(second));
    }
  }
  add_at(findings, modal_finding::double_mode, "the references see two shapes in the peaks at",
         doubled, "; each is listed as two modes, and any mix of their shapes is as right");
}

/// Sets the modes and the parameters. `correlation` has two rows for each FoundMode::pole.
GREYFIT_LAZY inline void list_modes(ModalEstimate& result, const std::vector<FoundMode>& modes,
                                    const Eigen::MatrixXd& correlation) {
  const Index count = std::ssize(modes);
  Eigen::VectorXd values(2 * count);
  Eigen::VectorXd sds(2 * count);
  std::vector<Parameter> parameters;
  std::vector<Index> rows;
  for (Index i = 0; i < count; ++i) {
    const Mode& mode = result.modes.emplace_back(modes[i].mode);
    values.segment<2>(2 * i) << mode.frequency_hz, mode.damping_ratio;
    sds.segment<2>(2 * i) << mode.frequency_sd_hz, mode.damping_sd;
    parameters.push_back({.name = concat("frequency_", i + 1), .unit = "Hz"});
    parameters.push_back({.name = concat("damping_", i + 1)});
    rows.insert(rows.end(), {2 * modes[i].pole, 2 * modes[i].pole + 1});
  }
  const Eigen::MatrixXd chosen = correlation(rows, rows);
  set_parameters(result, parameters, values, sds.asDiagonal() * chosen * sds.asDiagonal());
}

}  // namespace greyfit::detail
