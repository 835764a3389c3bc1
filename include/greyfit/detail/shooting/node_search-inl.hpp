/// @file
/// The bodies of detail/shooting/relay.hpp that look for the nodes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/shooting/relay.hpp"

namespace greyfit::detail {

/// The nodes, moved by a share of the way to their best places.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd moved_nodes(const Volley& volley, double share) {
  Eigen::MatrixXd nodes = volley.nodes;
  const Eigen::MatrixXd& slopes = volley.linkage.slopes;
  Eigen::VectorXd::Map(nodes.data(), nodes.size()) += share * slopes.col(slopes.cols() - 1);
  return nodes;
}

/// Whether moving the nodes would change the residuals by less than a multiple of what moving the
/// parameters still would, or by less than a share of one observation's variance.
GREYFIT_LAZY [[nodiscard]] inline bool nodes_lag_by_less(const Volley& volley, double of_gain,
                                                         double of_variance) {
  const Linkage& linkage = volley.linkage;
  const Index unknowns = linkage.factor.cols() - 1;
  const double gain = linkage.factor.col(unknowns).head(unknowns).squaredNorm();
  const double variance = linkage.cost / static_cast<double>(volley.residuals.size());
  return linkage.shift <= of_gain * gain + of_variance * variance;
}

GREYFIT_LAZY Volley Relay::linearise(const Request& request) const {
  if (legs.count() == 1) {
    return shoot(request, {});
  }
  return rigid() ? close_gaps(request) : relax_nodes(request);
}

GREYFIT_LAZY Volley Relay::close_gaps(const Request& request) const {
  // The linkage allows for the gaps to first order, so they may be sizeable until the last pass.
  constexpr double of_gain = 10;
  constexpr double of_variance = 0.01;
  constexpr double of_cost = 0.01;
  constexpr int newton_passes = 2;
  constexpr double first_gaps = 1e-3;  // Of a state: Newton's method goes on from there.
  const Sweep sweep{as_span(request.values), {}, steps};
  try {
    Eigen::MatrixXd nodes = reference ? nodes_at(sweep.values) : legs.thread(sweep, first_gaps);
    for (int pass = 0; pass < newton_passes; ++pass) {
      Volley volley = shoot(request, std::move(nodes));
      if (nodes_lag_by_less(volley, of_gain, of_variance) &&
          volley.linkage.shift <= of_cost * volley.linkage.cost) {
        return volley;
      }
      nodes = moved_nodes(volley, 1);
    }
  } catch (const EvaluationError&) {  // NOLINT(bugprone-empty-catch)
    // A wrong node may be the cause.
  }
  return shoot(request, legs.thread(sweep, 0));
}

GREYFIT_LAZY Volley Relay::relax_nodes(const Request& request) const {
  // The cost must be known better than the fall that the next step of the parameters promises.
  constexpr double of_gain = 0.1;
  constexpr double of_variance = 1e-4;
  constexpr int most_passes = 8;
  const auto cost_of = [](const Volley& volley) {
    return volley.linkage.cost + volley.linkage.shift;
  };
  Volley best = shoot(request, nodes_at(as_span(request.values)), reference->stiffness);
  double share = 1;
  for (int pass = 0; !nodes_lag_by_less(best, of_gain, of_variance); ++pass) {
    if (pass == most_passes || !std::isfinite(cost_of(best))) {
      best.linkage.cost = cost_of(best);
      best.linkage.slopes.rightCols(1).setZero();
      break;
    }
    std::optional<Volley> trial;
    try {
      trial = shoot(request, moved_nodes(best, share), best.stiffness);
    } catch (const EvaluationError&) {
      trial.reset();
    }
    const bool better = trial && cost_of(*trial) < cost_of(best);
    share = better ? std::min(1.0, 2 * share) : share / 4;
    if (better) {
      best = std::move(*trial);
    }
  }
  return best;
}

GREYFIT_LAZY void Relay::seed(const Request& request) {
  constexpr int most_trials = 4;  // For each leg. The whole relay is relaxed afterwards.
  const Index states = legs.states();
  const std::span<const Index> by_node = std::span(directions_).last(states);
  Eigen::MatrixXd nodes = Eigen::MatrixXd::Zero(states, legs.count());
  Eigen::VectorXd squares = Eigen::VectorXd::Zero(states);
  const auto fit_at = [&](Index leg) {
    return std::move(fit_legs(request, by_node, nodes, leg, 1).fits.front());
  };
  LegFit fit = fit_at(0);
  for (Index leg = 1; leg < legs.count(); ++leg) {
    const Eigen::VectorXd arrival = fit.end.col(states);
    nodes.col(leg) = arrival;
    fit = fit_at(leg);
    squares += node_norms(std::span(&fit, 1)).cwiseAbs2();
    const Eigen::VectorXd stiffness = tightness * (squares / static_cast<double>(leg)).cwiseSqrt();
    Eigen::VectorXd gap = Eigen::VectorXd::Zero(states);
    double share = 1;
    for (int trial = 0; trial < most_trials; ++trial) {
      Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(2 * states + 1, states + 1);
      rows.diagonal().head(states) = stiffness;
      rows.col(states).head(states) = stiffness.cwiseProduct(gap);
      rows.bottomRows(states + 1) = fit.factor;
      const double cost = fit.cost + rows.col(states).head(states).squaredNorm();
      const Eigen::VectorXd wider = gap + share * solve_leading(triangular_factor(rows), states);
      nodes.col(leg) = arrival + wider;
      try {
        LegFit other = fit_at(leg);
        if (other.cost + stiffness.cwiseProduct(wider).squaredNorm() < cost) {
          fit = std::move(other);
          gap = wider;
          continue;
        }
        share /= 4;
      } catch (const EvaluationError&) {
        share /= 4;
      }
    }
    nodes.col(leg) = arrival + gap;
  }
  reference = Volley{.values = request.values, .nodes = std::move(nodes)};
  reference->linkage.slopes.setZero(states * legs.count(), start_.cols());
}

}  // namespace greyfit::detail
