/// @file
/// The legs of one experiment, with the iteration that keeps their nodes where they belong.
///
/// With rigid links the legs are only a way to share out one unbroken simulation among lanes and
/// threads. With elastic ones this is multiple shooting, and for each trial of the parameters the
/// nodes go to their best places, as in variable projection.
#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/shooting/leg_set.hpp"
#include "greyfit/detail/shooting/links.hpp"
#include "greyfit/detail/solver/quadratic_model.hpp"

namespace greyfit::detail {

/// What is asked of one experiment.
struct Request {
  const Measurements& data;
  Residual residual;
  Eigen::VectorXd values;  ///< The model's own.
  const Eigen::VectorXd& noise_sd;
  const Loss& loss;
  const AnyExecutor& executor;
};

/// A pass over all legs.
struct Volley {
  Eigen::VectorXd values{};  ///< The model's own.
  Eigen::MatrixXd nodes{};   ///< A column for each leg; that of leg 0 is not used.
  Eigen::VectorXd stiffness{};
  std::vector<LegFit> fits{};
  Linkage linkage{};
  Eigen::VectorXd residuals{};
  bool by_products = false;  ///< See Comparison.

  auto fields() {
    return std::tie(values, nodes, stiffness, fits, linkage, residuals, by_products);
  }
};

class Relay {
 public:
  /// `wanted` has the positions of the free ones among the model's `parameters`.
  GREYFIT_LAZY Relay(LegSet cut, std::vector<Index> wanted, Index parameters);

  /// @throws EvaluationError if the model fails.
  GREYFIT_LAZY [[nodiscard]] Volley linearise(const Request& request) const;

  /// Starts the nodes from the data. Each leg is fitted in turn, starting near where the one before
  /// has ended, so states that are not measured are drawn along as in an observer.
  /// @throws EvaluationError if the model fails.
  GREYFIT_LAZY void seed(const Request& request);

  /// Streams the predictions near the reference, or else those of one unbroken simulation.
  GREYFIT_LAZY void trace(std::span<const double> values, JacobianRows& rows) const;

  /// The same with no derivatives, in the order of Measurements.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd predict(std::span<const double> values) const;

  /// The values of `other` legs, which are cut alike, from the reference's nodes.
  GREYFIT_LAZY [[nodiscard]] Arrivals arrivals(const Request& request, const LegSet& other,
                                               Steps other_steps) const;

  /// Links the reference's legs as if their only residuals were these gaps at their ends.
  GREYFIT_LAZY [[nodiscard]] Linkage answer_to(const Eigen::MatrixXd& gaps) const;

  /// Makes the legs give `correction` more than plain steps do, and moves the nodes to suit.
  GREYFIT_LAZY void correct(Arrivals correction);

  LegSet legs;
  Steps steps = 0;       ///< See Sweep,
  bool rounded = false;  ///< and likewise.

  AnyExecutor executor{};  ///< For predict().

  /// The stiffness of the links over node_norms(); infinite for rigid ones.
  double tightness = infinity;

  /// Where the nodes of the next pass are foreseen from. Elastic links need one.
  std::optional<Volley> reference{};

 private:
  [[nodiscard]] bool rigid() const { return tightness == infinity; }

  /// The nodes that the reference foresees at other values.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd nodes_at(std::span<const double> values) const;

  /// The fits of some legs.
  struct Batch {
    std::vector<LegFit> fits{};
    Eigen::MatrixXd residuals{};  ///< A column for each output.

    auto fields() { return std::tie(fits, residuals); }
  };

  /// Fits `count` legs from `first` on.
  GREYFIT_LAZY [[nodiscard]] Batch fit_legs(const Request& request, std::span<const Index> wanted,
                                            const Eigen::MatrixXd& nodes, Index first, Index count,
                                            bool by_products = false) const;

  /// Sets what follows from a volley's nodes.
  GREYFIT_LAZY void pass(const Request& request, Volley& volley) const;

  /// Elastic links with no `stiffness` get it from this pass.
  GREYFIT_LAZY [[nodiscard]] Volley shoot(const Request& request, Eigen::MatrixXd nodes,
                                          const Eigen::VectorXd& stiffness = {}) const;

  GREYFIT_LAZY [[nodiscard]] Linkage link(std::span<const LegFit> fits,
                                          const Eigen::MatrixXd& nodes,
                                          const Eigen::VectorXd& stiffness) const;

  GREYFIT_LAZY [[nodiscard]] Volley close_gaps(const Request& request) const;

  GREYFIT_LAZY [[nodiscard]] Volley relax_nodes(const Request& request) const;

  std::vector<Index> wanted_;
  std::vector<Index> directions_;  ///< What a leg is differentiated by.
  Eigen::MatrixXd start_;          ///< The slopes of node 0.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/node_search-inl.hpp"
#include "greyfit/detail/shooting/relay-inl.hpp"
#endif
