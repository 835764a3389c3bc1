/// @file
/// Eliminates the states at which legs start, their nodes, and leaves one block for an experiment.
///
/// A leg's columns are the free parameters of the system, then its node, then a constant. Those of
/// the experiment are the same parameters, then the free initial states, then a constant. Each node
/// becomes an affine function of the latter, its `slopes`.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

struct LegFit {
  Eigen::MatrixXd factor{};  ///< Of its standardised rows.
  Eigen::MatrixXd end{};     ///< See Leg::end.
  double cost = 0;

  auto fields() { return std::tie(factor, end, cost); }
};

struct Linkage {
  Eigen::MatrixXd factor{};  ///< The experiment's, with the nodes at their best.
  Eigen::MatrixXd slopes{};  ///< Each leg's rows in turn. The last column moves the nodes there.
  double cost = 0;           ///< With the nodes at their best.
  double shift = 0;          ///< The squared change of the residuals as they move there.
  double strain = 0;         ///< The cost of the gaps at the links before that.

  auto fields() { return std::tie(factor, slopes, cost, shift, strain); }
};

/// Rows in a leg's columns, as rows in the experiment's.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd substitute_node(const Eigen::MatrixXd& rows,
                                                           const Eigen::MatrixXd& slopes);

/// Each leg must start where the one before ends. To first order that is one unbroken simulation,
/// and it is as sensitive. `start` has the slopes of node 0.
GREYFIT_LAZY [[nodiscard]] Linkage link_rigidly(std::span<const LegFit> fits,
                                                const Eigen::MatrixXd& nodes,
                                                const Eigen::MatrixXd& start);

/// A gap in state k costs (stiffness[k] gap)^2. The nodes are eliminated by orthogonal steps along
/// the legs, so chaos costs no digits.
GREYFIT_LAZY [[nodiscard]] Linkage link_elastically(std::span<const LegFit> fits,
                                                    const Eigen::MatrixXd& nodes,
                                                    const Eigen::MatrixXd& start,
                                                    const Eigen::VectorXd& stiffness);

/// Solves for the first `count` unknowns of a triangular factor, as an affine function of the rest.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd solve_leading(const Eigen::MatrixXd& factor,
                                                         Index count);

/// How much a unit change of each state changes a leg's residuals, as an RMS over the legs.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd node_norms(std::span<const LegFit> fits);

/// The logarithm of the most that a small disturbance grows by, over any stretch of the legs.
GREYFIT_LAZY [[nodiscard]] double log_growth(std::span<const LegFit> fits);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/links-inl.hpp"
#endif
