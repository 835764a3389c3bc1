/// @file
/// The bodies of oscillator/resonance_curve.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/oscillator/finding_kinds.hpp"
#include "greyfit/detail/resonance/curve_search.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"

namespace greyfit {
namespace detail::resonance {

[[nodiscard]] inline std::string curve_label(const ResonanceCurve& curve) {
  return curve.name.empty() ? "the resonance curve" : curve.name;
}

/// Adds the points that have an amplitude, by rising frequency.
GREYFIT_LAZY inline void add_curve(Evidence& evidence, const ResonanceCurve& curve) {
  constexpr std::size_t fewest_points = 5;
  constexpr double largest = 1e50;  // Its sixth power must be finite.
  const std::string label = curve_label(curve);
  const Index count = curve.frequency_hz.size();
  require(
      curve.amplitude.size() == count && (curve.phase.size() == 0 || curve.phase.size() == count),
      label, " needs an amplitude, and a phase if it has any, at each of its ", count,
      " frequencies");
  require(curve.frequency_hz.allFinite(), label, " has a missing frequency");
  std::vector<CurvePoint> points;
  CurveExtent extent;
  for (Index row = 0; row < count; ++row) {
    const double amplitude = curve.amplitude[row];
    require(curve.frequency_hz[row] >= 0 && !(amplitude < 0), label,
            " has a negative frequency or amplitude in row ", row + 1,
            "; convert decibels to a ratio");
    const double squared = std::pow(turn * curve.frequency_hz[row], 2);
    const double phase = curve.phase.size() > 0 ? curve.phase[row] : missing;
    require(squared < largest && !(amplitude > largest) && !std::isinf(phase), label,
            " has values too large to fit");
    if (!std::isnan(amplitude)) {
      points.push_back({std::ssize(evidence.extents), row, squared, amplitude,
                        std::remainder(phase, turn), Eigen::Vector3d::Zero()});
      extent.band = {std::min(extent.band.lower, squared), std::max(extent.band.upper, squared)};
      extent.highest = std::max(extent.highest, amplitude);
    }
  }
  require(points.size() >= fewest_points, label, " has too few points: ", points.size(),
          ", where at least ", fewest_points, " are needed");
  require(extent.band.lower < extent.band.upper && extent.highest > 1 / largest, label,
          " has only one frequency, or no amplitude");
  extent.width = (extent.band.upper - extent.band.lower) / 20;  // Until a fit shows it.
  std::ranges::sort(points, {},
                    [](const CurvePoint& one) { return std::pair(one.squared, one.row); });
  for (double earlier = missing; CurvePoint & point : points) {
    if (!std::isnan(point.phase)) {  // A jump turns it by less than half a turn.
      point.phase += std::isnan(earlier) ? 0 : turn * std::round((earlier - point.phase) / turn);
      earlier = point.phase;
    }
  }
  evidence.points.insert(evidence.points.end(), points.begin(), points.end());
  evidence.extents.push_back(extent);
}

/// Those that the options allow, the most usual first.
[[nodiscard]] inline std::vector<Rig> possible_rigs(std::optional<Measured> measured,
                                                    std::optional<CurveDrive> drive) {
  std::vector<Rig> rigs;
  for (const CurveDrive how : {CurveDrive::force, CurveDrive::base, CurveDrive::transmitted}) {
    for (const Measured what :
         {Measured::displacement, Measured::velocity, Measured::acceleration}) {
      const bool usual = how == CurveDrive::force || what == Measured::displacement;
      if (measured.value_or(what) == what && drive.value_or(how) == how &&
          (usual || measured || drive)) {
        rigs.push_back({what, how});
      }
    }
  }
  return rigs;
}

[[nodiscard]] inline Freedoms freedoms_of(const std::vector<std::string>& terms) {
  Freedoms free;
  for (const std::string& name : terms) {
    free.set(place_of(TermAccess::kind(Term(name))));
  }
  return free;
}

[[nodiscard]] inline Oscillator oscillator_with(const Freedoms& free, Measured measured,
                                                const std::string& unit) {
  Oscillator oscillator{.terms = {}, .measured = measured, .displacement_unit = unit};
  for (Index k = 0; k < offset_at; ++k) {
    if (free[k]) {
      oscillator.terms.emplace_back(std::string(term_table[k].name));
    }
  }
  return oscillator;
}

/// Fits the decays with the terms that either kind of record shows, and passes the search their
/// likelihood, as a normal one. @returns The doubts that this adds.
GREYFIT_LAZY [[nodiscard]] inline Estimate join_decays(CurveSearch& search,
                                                       const std::vector<Experiment>& decays,
                                                       const ResonanceCurveFit& options) {
  Freedoms terms = search.best().free;
  const auto fit = [&](bool choose) {
    const Oscillator oscillator = oscillator_with(terms, search.best().rig.measured, "");
    return OscillatorFit{.choose_terms = choose, .fit = options.fit}.estimate(
        Problem{OscillatorModel(oscillator), decays});
  };
  if (options.terms.empty()) {
    for (const ParameterEstimate& parameter : fit(true).parameters) {
      const auto* entry = std::ranges::find(term_table, parameter.name, &TermEntry::name);
      if (entry != term_table.end() && !parameter.fixed) {
        terms.set(entry - term_table.begin());
      }
    }
  }
  const OscillatorEstimate found = fit(false);
  std::vector<Index> own;
  std::vector<Index> theirs;
  for (Index k = 0; k < offset_at && found.verdict != Verdict::unreliable; ++k) {
    if (terms[k]) {
      own.push_back(k);
      theirs.push_back(found.index_of(term_table[k].name));
    }
  }
  Estimate doubts{.warnings = found.warnings};
  doubts.doubt(found.verdict, "in the decays, " + found.reason, found.advice);
  const Index count = std::ssize(own);
  if (count == 0 || !found.covariance(theirs, theirs).allFinite()) {
    add_finding(doubts, oscillator_finding::idle_decays, "the decays do not determine the terms");
    return doubts;
  }
  // Along the principal axes of the correlations, the errors are independent.
  const Eigen::MatrixXd covariance = found.covariance(theirs, theirs);
  const Eigen::VectorXd sds = covariance.diagonal().cwiseSqrt().cwiseMax(1e-300);
  const ScaledSvd axes(covariance.cwiseQuotient(product(sds, sds.transpose())),
                       Eigen::VectorXd::Ones(count), 1e-14);
  const Eigen::MatrixXd root =
      axes.singular_values().head(axes.rank()).cwiseSqrt().cwiseInverse().asDiagonal() *
      axes.range().transpose() * sds.cwiseInverse().asDiagonal();
  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(root.rows(), offset_at);
  rows(Eigen::all, own) = root;
  const double disagreement = search.add_decays(terms, rows, product(root, found.values()(theirs)));
  // Chance passes this about once in 1000.
  const double chance = 10 + 2.2 * static_cast<double>(count);
  if (!(disagreement < chance)) {
    add_finding(doubts, oscillator_finding::unlike_decays,
                "the decays and the curves are not those of one oscillator");
  }
  return doubts;
}

/// The frequency, the damping ratio and the backbone, from an estimate of all values.
GREYFIT_LAZY inline void describe_oscillation(ResonanceCurveEstimate& result,
                                              const CurveSearch& search) {
  constexpr int rows = 25;
  const Explanation& best = search.best();
  const auto with_doubt = [&](const std::function<double(const Eigen::VectorXd&)>& figure) {
    const Uncertain found =
        derive(result, [&](const ParameterValues& values) { return figure(values.all()); });
    const double added = search.doubt_about([&](const Eigen::VectorXd& values) -> Eigen::VectorXd {
      return Eigen::VectorXd::Constant(1, figure(values));
    })(0, 0);
    return Uncertain{found.value, std::sqrt(found.sd * found.sd + added)};
  };
  const auto rate = [](const Eigen::VectorXd& values, double height) {
    return std::sqrt(stiffness_at(values, height));
  };
  const auto equivalent = [&](double height, double frequency_at) {
    return EquivalentLinear{height * best.rig.sensed(rate(best.values, height)),
                            with_doubt([&](const Eigen::VectorXd& values) {
                              return rate(values, frequency_at) / turn;
                            }),
                            with_doubt([&](const Eigen::VectorXd& values) {
                              const double own = rate(values, height);
                              return damping_force(values, height, own) /
                                     (2 * height * own * rate(values, frequency_at));
                            })};
  };
  // The points say most of the damping where they are highest.
  double highest = 0;
  double moment = 0;
  double total = 0;
  for (const Foot& foot : search.model(best).feet(best.values)) {
    highest = std::max(highest, foot.place.height);
    moment += std::pow(foot.place.height, 5);
    total += std::pow(foot.place.height, 4);
  }
  const EquivalentLinear typical = equivalent(moment / total, 0);
  result.natural_frequency_hz = typical.frequency_hz;
  result.damping_ratio = typical.damping_ratio;
  const Freedoms damping = freedoms_of(
      {"quadratic_damping", "cubic_damping", "van_der_pol_damping", "coulomb_friction"});
  const Freedoms stiffness = freedoms_of({"quadratic_stiffness", "cubic_stiffness"});
  result.at_amplitude = (best.free & damping).any() ? typical.amplitude : missing;
  for (int row = 1; row <= rows && (best.free & (damping | stiffness)).any(); ++row) {
    result.backbone.push_back(equivalent(highest * row / rows, highest * row / rows));
  }
}

/// The points and the model's curves, and how far they are apart.
GREYFIT_LAZY inline void describe_curves(ResonanceCurveEstimate& result, const CurveSearch& search,
                                         const std::vector<ResonanceCurve>& given) {
  constexpr int drawn_points = 1000;
  const Explanation& best = search.best();
  const Evidence& evidence = search.evidence();
  const DistanceModel model = search.model(best);
  const Eigen::VectorXd values = result.values();
  const std::vector<Foot> feet = model.feet(values);
  double squares = 0;
  double count = 0;
  std::string wild;
  for (Index curve = 0; curve < std::ssize(given); ++curve) {
    std::array<std::vector<double>, 3> columns;
    const auto take = [&](std::string name) {
      const auto [hz, amplitude, phase] = std::exchange(columns, {});
      const bool phased = !given[curve].phase.array().isNaN().all();
      return ResonanceCurve{as_vector(hz), as_vector(amplitude),
                            as_vector(phase).head(phased ? std::ssize(phase) : 0), std::move(name)};
    };
    const auto add = [&](double hz, double amplitude, double phase) {
      columns[0].push_back(hz);
      columns[1].push_back(amplitude);
      columns[2].push_back(phase);
    };
    for (std::size_t k = 0; k < feet.size(); ++k) {
      const CurvePoint& point = evidence.points[k];
      const Place& foot = feet[k].place;
      if (point.curve == curve) {
        add(given[curve].frequency_hz[point.row], point.amplitude,
            foot.phase + std::remainder(point.phase - foot.phase, turn));
        squares += point.wild ? 0 : std::pow(foot.amplitude - point.amplitude, 2);
        count += point.wild ? 0 : 1;
        wild += point.wild ? concat(wild.empty() ? "" : ", ", "point ", point.row + 1, " of ",
                                    curve_label(given[curve]))
                           : "";
      }
    }
    result.curves.push_back(take(curve_label(given[curve])));
    const CurveExtent& extent = evidence.extents[curve];
    for (const Place& place :
         BentCurve(values, best.rig, best.lag, curve)
             .arc(extent.band, model.height(values, curve), extent.width, drawn_points)) {
      if (extent.band.contains(place.squared)) {
        add(std::sqrt(place.squared) / turn, place.amplitude, place.phase);
      }
    }
    result.models.push_back(take("model"));
  }
  result.curve = result.curves.front();
  result.model = result.models.front();
  result.rmse = std::sqrt(squares / count);
  result.noise_sd = Eigen::Vector2d(search.noise()[0].at_top, search.noise()[1].at_top)
                        .head(best.free[offset_at] ? 2 : 1);
  for (const CurvePoint& point : evidence.points) {  // From sds back to the points' own units.
    result.log_likelihood +=
        point.wild ? 0 : std::log(point.weights[0] * (point.weights[1] > 0 ? point.weights[1] : 1));
  }
  if (!wild.empty()) {
    result.warnings.push_back({"outliers", "left out, as far from the curve: " + wild +
                                               "; the motion may not have settled"});
  }
}

/// Widens the error bars for the choice, and keeps the values that apply, with their units.
GREYFIT_LAZY inline void present_parameters(ResonanceCurveEstimate& result,
                                            const CurveSearch& search,
                                            const ResonanceCurveFit& options) {
  const Freedoms free = search.best().free;
  const Freedoms shown =
      free | freedoms_of(options.terms.empty()
                             ? std::vector<std::string>{"quadratic_damping", "cubic_stiffness"}
                             : options.terms);
  const Eigen::MatrixXd doubt = search.doubt_about([&](Eigen::VectorXd values) {
    for (Index k = 0; k < gains_at; ++k) {
      values[k] = free[k] ? values[k] : 0;
    }
    return values;
  });
  std::vector<Index> order{place_of(TermKind::linear_damping),
                           place_of(TermKind::linear_stiffness)};
  for (Index k = gains_at; k < doubt.rows(); ++k) {
    order.push_back(k);
  }
  for (Index turn_of = -1; turn_of < gains_at; ++turn_of) {
    const Index k = turn_of < 0 ? offset_at : turn_of;
    if (shown[k] && std::ranges::count(order, k) == 0) {
      order.push_back(k);
    }
  }
  const std::string unit =
      options.displacement_unit +
      std::array{"", " s", " s^2"}[options.measured ? 0 : static_cast<int>(result.measured)];
  const std::vector<Parameter> labelled =
      oscillator_with(Freedoms().set(), result.measured, unit).parameters();
  const Eigen::MatrixXd covariance = result.covariance + doubt;
  std::vector<ParameterEstimate> kept;
  for (const Index k : order) {
    kept.push_back(result.parameters[k]);
    kept.back().sd = std::sqrt(covariance(k, k));
    if (k < gains_at) {
      kept.back().unit = k < offset_at ? labelled[1 + k].unit : (k == offset_at ? "rad" : "s");
    }
  }
  result.parameters = std::move(kept);
  result.covariance = covariance(order, order);
}

inline void judge_curves(ResonanceCurveEstimate& result, const Evidence& evidence) {
  const double natural = std::pow(turn * result.natural_frequency_hz.value, 2);
  const double bent = result.backbone.empty()
                          ? natural
                          : std::pow(turn * result.backbone.back().frequency_hz.value, 2);
  if (std::ranges::none_of(evidence.extents, [&](const CurveExtent& extent) {
        return extent.band.lower <= std::fmax(natural, bent) &&
               std::fmin(natural, bent) <= extent.band.upper;
      })) {
    add_finding(result, oscillator_finding::off_resonance,
                "the resonance lies outside the frequencies that were measured");
  }
  if (!(result.damping_ratio.sd < result.damping_ratio.value / 2)) {
    add_finding(result, oscillator_finding::no_width,
                "the points do not show the width of the peak");
  }
  if (!(result.natural_frequency_hz.sd < result.natural_frequency_hz.value / 4)) {
    add_finding(result, oscillator_finding::no_peak, "the points show no resonance");
  }
  for (const Jump& jump : evidence.jumps) {
    result.warnings.push_back(
        {"jump_used",
         concat("with no phase, the damping rests on the jump between ",
                rounded(std::sqrt(jump.from) / turn, 4), " and ",
                rounded(std::sqrt(std::abs(jump.to)) / turn, 4),
                " Hz, which is taken for the fold; if a knock set it off, the damping is lower")});
  }
}

}  // namespace detail::resonance

GREYFIT_LAZY ResonanceCurveEstimate ResonanceCurveFit::estimate(const ResonanceCurve& curve) const {
  return estimate(std::vector{curve});
}

GREYFIT_LAZY ResonanceCurveEstimate ResonanceCurveFit::estimate(
    const std::vector<ResonanceCurve>& curves, const std::vector<Experiment>& decays) const {
  namespace resonance = detail::resonance;
  detail::require(!curves.empty(), "there is no resonance curve to fit");
  resonance::Evidence evidence;
  for (const ResonanceCurve& curve : curves) {
    resonance::add_curve(evidence, curve);
  }
  resonance::Freedoms first = resonance::freedoms_of(terms);
  resonance::Freedoms optional;
  if (terms.empty()) {
    first = resonance::freedoms_of({"linear_damping", "linear_stiffness", "cubic_stiffness"});
    optional = resonance::freedoms_of(
        {"quadratic_damping", "cubic_damping", "coulomb_friction", "cubic_stiffness"});
  }
  detail::require(first[resonance::place_of(detail::TermKind::linear_stiffness)],
                  "the terms of a resonance curve must include linear_stiffness");
  const bool phased = std::ranges::any_of(
      evidence.points, [](const resonance::CurvePoint& point) { return !std::isnan(point.phase); });
  first[resonance::offset_at] = phased;
  optional[resonance::delay_at] = phased;

  resonance::CurveSearch search(std::move(evidence), resonance::possible_rigs(measured, drive),
                                first, optional, fit);
  const Estimate doubts =
      decays.empty() ? Estimate{} : resonance::join_decays(search, decays, *this);
  ResonanceCurveEstimate result{search.conclusion(), search.best().rig.measured};
  result.method = "resonance curve";
  result.drive = search.best().rig.drive;
  result.warnings.insert(result.warnings.end(), doubts.warnings.begin(), doubts.warnings.end());
  const detail::FindingKind of_decays{.at_best = doubts.verdict,
                                      .is_cause = doubts.verdict == Verdict::unreliable};
  detail::Findings().add(of_decays, doubts.reason, doubts.advice).amend(result);
  resonance::describe_oscillation(result, search);
  resonance::describe_curves(result, search, curves);
  resonance::present_parameters(result, search, *this);
  resonance::judge_curves(result, search.evidence());
  return result;
}

}  // namespace greyfit
