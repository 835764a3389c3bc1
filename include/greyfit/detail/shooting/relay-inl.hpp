/// @file
/// The bodies of detail/shooting/relay.hpp that make passes over the legs.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/gram.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/shooting/relay.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Relay::Relay(LegSet cut, std::vector<Index> wanted, Index parameters)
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

GREYFIT_LAZY Eigen::MatrixXd Relay::nodes_at(std::span<const double> values) const {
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

GREYFIT_LAZY Relay::Batch Relay::fit_legs(const Request& request, std::span<const Index> wanted,
                                          const Eigen::MatrixXd& nodes, Index first, Index count,
                                          bool by_products) const {
  const Sweep sweep{as_span(request.values), wanted, steps, rounded};
  const Measurements& data = request.data;
  const Index first_sample = legs.first(first);
  Batch batch{std::vector<LegFit>(count),
              Eigen::MatrixXd(legs.first(first + count) - first_sample, legs.outputs())};
  std::vector<Leg> done;
  if (request.loss.kind == Loss::Kind::squared && request.residual == Residual::difference) {
    Eigen::VectorXd scales(data.outputs);
    for (Index output = 0; output < data.outputs; ++output) {
      scales[output] = 1 / (request.noise_sd[output] * data.noise_factor(output));
    }
    done = legs.compare(
        sweep, nodes, first, count,
        {data.values, {}, data.weights, as_span(scales), as_span(request.noise_sd), by_products},
        batch.residuals);
  }
  for (std::size_t k = 0; k < done.size(); ++k) {
    batch.fits[k].cost = done[k].factor.rightCols(1).squaredNorm();
    batch.fits[k].factor = std::move(done[k].factor);
  }
  if (done.empty()) {
    std::vector<StreamingQr> factors(count, StreamingQr(std::ssize(wanted) + 1));
    done = legs.run(sweep, nodes, first, count, [&](Index leg, JacobianBlock& block) {
      to_residuals(block, data, request.residual);
      store_values(block, first_sample, batch.residuals);
      batch.fits[leg - first].cost += standardise(block, request.noise_sd, request.loss);
      factors[leg - first].absorb(block.rows, block.size);
    });
    for (Index k = 0; k < count; ++k) {
      batch.fits[k].factor = factors[k].factor();
    }
  }
  for (Index k = 0; k < count; ++k) {
    batch.fits[k].end = std::move(done[k].end);
  }
  return batch;
}

GREYFIT_LAZY void Relay::pass(const Request& request, Volley& volley) const {
  volley.fits.clear();
  volley.residuals.resize(std::ssize(request.data.values));
  for_each_batch(
      legs, request.executor,
      [&](Index first, Index count) {
        return fit_legs(request, directions_, volley.nodes, first, count, volley.by_products);
      },
      [&](Index first, Batch& batch) {
        std::ranges::move(batch.fits, std::back_inserter(volley.fits));
        place_values(batch.residuals, legs.first(first), volley.residuals);
      });
  if (!rigid() && volley.stiffness.size() == 0) {
    volley.stiffness = tightness * node_norms(volley.fits);
  }
  volley.linkage = link(volley.fits, volley.nodes, volley.stiffness);
}

GREYFIT_LAZY Volley Relay::shoot(const Request& request, Eigen::MatrixXd nodes,
                                 const Eigen::VectorXd& stiffness) const {
  Volley volley{.values = request.values, .nodes = std::move(nodes), .stiffness = stiffness};
  volley.by_products = rigid() && legs.count() > 1 && legs.simulator()->traits.lanes > 0 &&
                       (!reference || reference->by_products);
  pass(request, volley);
  if (volley.by_products) {
    Eigen::VectorXd squares(std::ssize(wanted_));
    for (Index k = 0; k < squares.size(); ++k) {
      squares[k] = volley.linkage.factor.col(k).squaredNorm();
      for (const LegFit& fit : volley.fits) {
        squares[k] +=
            k + legs.states() < std::ssize(directions_) ? fit.factor.col(k).squaredNorm() : 0;
      }
    }
    if (squares.allFinite() && !keeps_its_digits(volley.linkage.factor, squares)) {
      volley.by_products = false;
      pass(request, volley);
    }
  }
  return volley;
}

GREYFIT_LAZY Linkage Relay::link(std::span<const LegFit> fits, const Eigen::MatrixXd& nodes,
                                 const Eigen::VectorXd& stiffness) const {
  if (legs.count() == 1) {
    return {.factor = fits.front().factor, .cost = fits.front().cost};
  }
  return rigid() ? link_rigidly(fits, nodes, start_)
                 : link_elastically(fits, nodes, start_, stiffness);
}

GREYFIT_LAZY void Relay::trace(std::span<const double> values, JacobianRows& rows) const {
  const bool through_nodes = legs.count() > 1 && !rows.wanted().empty();
  if (legs.count() == 1 || !reference) {
    const LegSet whole(legs.simulator(), 1, legs.outputs());
    (legs.count() == 1 ? legs : whole)
        .run({values, rows.wanted(), steps, rounded}, {}, 0, 1,
             [&](Index, JacobianBlock& block) { rows.add(block); });
    return;
  }
  const Sweep sweep{values, through_nodes ? std::span(directions_) : rows.wanted(), steps, rounded};
  const Eigen::MatrixXd nodes = nodes_at(values);
  for (Index number = 0; number < legs.batches(); ++number) {
    const auto [first, count] = legs.batch(number);
    std::vector<std::vector<JacobianBlock>> waiting(count);  // Lanes give them out of order.
    legs.run(sweep, nodes, first, count, [&, from = first](Index leg, JacobianBlock& block) {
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

GREYFIT_LAZY Eigen::VectorXd Relay::predict(std::span<const double> values) const {
  // Steps that the user has set are those of predict() too, so no gap is left at a node.
  const bool exactly = steps == 0 && rigid() && legs.simulator()->traits.lanes > 0;
  if (legs.count() > 1 && (!reference || exactly)) {
    return LegSet(legs.simulator(), 1, legs.outputs())
        .arrivals({values, {}, steps}, {}, {})
        .outputs;
  }
  return legs.arrivals({values, {}, steps}, nodes_at(values), executor).outputs;
}

GREYFIT_LAZY Arrivals Relay::arrivals(const Request& request, const LegSet& other,
                                      Steps other_steps) const {
  const std::span<const double> values = as_span(request.values);
  return other.arrivals({values, {}, other_steps}, nodes_at(values), request.executor);
}

GREYFIT_LAZY Linkage Relay::answer_to(const Eigen::MatrixXd& gaps) const {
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

GREYFIT_LAZY void Relay::correct(Arrivals correction) {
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
