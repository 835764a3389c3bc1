/// @file
/// The bodies of detail/shooting/relay.hpp that make passes over the legs.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/shooting/relay.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Relay::Relay(LegSet cut, std::vector<Index> wanted, Index parameters)
    : legs(std::move(cut)), wanted_(std::move(wanted)), directions_(wanted_) {
  if (legs.count() == 1) {
    return;
  }
  const Index first_state = parameters - legs.states();
  std::erase_if(directions_, [&](Index k) { return k >= first_state; });
  start_.setZero(legs.states(), std::ssize(wanted_) + 1);
  for (auto column = std::ssize(directions_); column < std::ssize(wanted_); ++column) {
    start_(wanted_[column] - first_state, column) = 1;
  }
  directions_.reserve(directions_.size() + legs.states());
  for (Index k = first_state; k < parameters; ++k) {
    directions_.push_back(k);
  }
}

GREYFIT_INLINE Eigen::MatrixXd Relay::nodes_at(std::span<const double> values) const {
  if (legs.count() == 1) {
    return {};
  }
  Eigen::MatrixXd nodes = reference->nodes;
  const Eigen::MatrixXd& slopes = reference->linkage.slopes;
  Eigen::Map<Eigen::VectorXd> all(nodes.data(), nodes.size());
  for (Index k = 0; k < slopes.cols(); ++k) {
    all += slopes.col(k) *
           (k < std::ssize(wanted_) ? values[wanted_[k]] - reference->values[wanted_[k]] : 1);
  }
  return nodes;
}

GREYFIT_INLINE void Relay::adopt(Volley volley) {
  trusted_.resize(0);
  if (!volley.kept.empty()) {
    replay_ =
        std::make_shared<Replay>(legs.simulator(), directions_, std::exchange(volley.kept, {}));
  }
  if (legs.count() > 1) {
    reference = std::move(volley);
  }
}

GREYFIT_INLINE void Relay::forget() {
  reference.reset();
  replay_.reset();
}

GREYFIT_INLINE Relay::Batch Relay::fit_legs(const Request& request, std::span<const Index> wanted,
                                            const Eigen::MatrixXd& nodes, Index first,
                                            Index count) const {
  std::vector<LegFit> fits(count);
  std::vector<StreamingQr> factors(count, StreamingQr(std::ssize(wanted) + 1));
  const Index first_sample = legs.first(first);
  Eigen::MatrixXd residuals(legs.first(first + count) - first_sample, legs.outputs());
  const bool played = has_kept(as_span(request.values));
  std::vector<KeptLeg> kept(keeps_rows && !played ? count : 0);
  const auto absorb = [&](Index leg, JacobianBlock& block) {
    to_residuals(block, request.data, request.residual);
    store_values(block, first_sample, residuals);
    fits[leg - first].cost += standardise(block, request.noise_sd, request.loss);
    factors[leg - first].absorb(block.rows, block.size);
  };
  const LegSet source = played ? legs.through(replay_) : legs;
  std::vector<Eigen::MatrixXd> ends =
      source.run({as_span(request.values), wanted, steps}, nodes, first, count, absorb, kept);
  for (Index k = 0; k < count; ++k) {
    fits[k].factor = factors[k].factor();
    fits[k].end = std::move(ends[k]);
  }
  return {std::move(fits), std::move(residuals), std::move(kept)};
}

GREYFIT_INLINE Volley Relay::shoot(const Request& request, Eigen::MatrixXd nodes,
                                   const Eigen::VectorXd& stiffness) const {
  Volley volley{.values = request.values, .nodes = std::move(nodes), .stiffness = stiffness};
  volley.residuals.resize(std::ssize(request.data.values));
  for_each_batch(
      legs, request.executor,
      [&](Index first, Index count) {
        return fit_legs(request, directions_, volley.nodes, first, count);
      },
      [&](Index first, Batch& batch) {
        std::ranges::move(batch.fits, std::back_inserter(volley.fits));
        std::ranges::move(batch.kept, std::back_inserter(volley.kept));
        place_values(batch.residuals, legs.first(first), volley.residuals);
      });
  if (!rigid() && stiffness.size() == 0) {
    volley.stiffness = tightness * node_norms(volley.fits);
  }
  volley.linkage = link(volley.fits, volley.nodes, volley.stiffness);
  return volley;
}

GREYFIT_INLINE Linkage Relay::link(std::span<const LegFit> fits, const Eigen::MatrixXd& nodes,
                                   const Eigen::VectorXd& stiffness) const {
  if (legs.count() == 1) {
    return {.factor = fits.front().factor, .cost = fits.front().cost};
  }
  return rigid() ? link_rigidly(fits, nodes, start_)
                 : link_elastically(fits, nodes, start_, stiffness);
}

GREYFIT_INLINE void Relay::trace(std::span<const double> values, JacobianRows& rows) const {
  const bool through_nodes = legs.count() > 1 && !rows.wanted().empty();
  const bool played = replay_ && std::ranges::equal(values, as_span(trusted_));
  const LegSet source = played ? legs.through(replay_) : legs;
  if (legs.count() == 1 || !reference) {
    const LegSet whole(legs.simulator(), 1, legs.outputs());
    (legs.count() == 1 ? source : whole)
        .run({values, rows.wanted(), steps}, {}, 0, 1,
             [&](Index, JacobianBlock& block) { rows.add(block); });
    return;
  }
  const Sweep sweep{values, through_nodes ? std::span(directions_) : rows.wanted(), steps};
  const Eigen::MatrixXd nodes = nodes_at(values);
  for (Index number = 0; number < legs.batches(); ++number) {
    const auto [first, count] = legs.batch(number);
    std::vector<std::vector<JacobianBlock>> waiting(count);  // Lanes give them out of order.
    source.run(sweep, nodes, first, count, [&, from = first](Index leg, JacobianBlock& block) {
      JacobianBlock& kept = waiting[leg - from].emplace_back(block);
      if (through_nodes) {
        Eigen::MatrixXd slopes =
            reference->linkage.slopes.middleRows(leg * legs.states(), legs.states());
        slopes.rightCols(1).setZero();
        kept.rows = substitute_node(block.rows, slopes);
      }
    });
    for (std::vector<JacobianBlock>& blocks : waiting) {
      std::ranges::for_each(blocks, [&](JacobianBlock& block) { rows.add(block); });
    }
  }
}

GREYFIT_INLINE Eigen::VectorXd Relay::predict(std::span<const double> values) const {
  if (legs.count() > 1 && !reference) {
    return LegSet(legs.simulator(), 1, legs.outputs())
        .arrivals({values, {}, steps}, {}, {})
        .outputs;
  }
  return legs.arrivals({values, {}, steps}, nodes_at(values), executor).outputs;
}

GREYFIT_INLINE Arrivals Relay::arrivals(const Request& request, Steps other_steps) const {
  const std::span<const double> values = as_span(request.values);
  const bool kept = has_kept(values);
  const LegSet plain(kept && other_steps == steps ? replay_ : legs.simulator(), legs.count(),
                     legs.outputs());
  // Passes with different steps are subtracted, so all start where the kept one did.
  return plain.arrivals({values, {}, other_steps}, kept ? replay_->nodes() : nodes_at(values),
                        request.executor);
}

GREYFIT_INLINE Linkage Relay::answer_to(const Eigen::MatrixXd& gaps) const {
  if (legs.count() == 1) {
    return {};
  }
  std::vector<LegFit> fits = reference->fits;
  for (Index leg = 0; leg < legs.count(); ++leg) {
    fits[leg].cost = 0;
    fits[leg].factor.rightCols(1).setZero();
    fits[leg].end.rightCols(1) = gaps.col(leg);
  }
  return link(fits, Eigen::MatrixXd::Zero(gaps.rows(), gaps.cols()), reference->stiffness);
}

GREYFIT_INLINE void Relay::correct(Arrivals correction) {
  if (legs.count() > 1) {
    Eigen::MatrixXd gaps = correction.ends;
    if (legs.correction) {
      gaps -= legs.correction->ends;
    }
    reference->linkage.slopes.rightCols(1) += answer_to(gaps).slopes.rightCols(1);
  }
  legs.correction = std::make_shared<const Arrivals>(std::move(correction));
}

}  // namespace greyfit::detail
