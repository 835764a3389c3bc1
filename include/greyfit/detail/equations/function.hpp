/// @file
/// Some of a model's nodes, evaluated on bundles. A tape gives their values and the partial
/// derivatives that are not zero, and the chain rule does the rest. So many states cost little if
/// each meets only a few others.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "greyfit/detail/equations/description.hpp"
#include "greyfit/detail/expression/tape.hpp"
#include "greyfit/detail/ode/equations.hpp"

namespace greyfit::detail::equations {

class Function {
 public:
  /// @throws FileError if the derivatives take the graph beyond its limit.
  GREYFIT_LAZY Function(Description& model, std::vector<Node> nodes)
      : layout_(model.layout), size_(std::ssize(nodes)) {
    std::vector<bool> steady(layout_.size());
    std::fill_n(steady.begin(), layout_.parameters, true);
    values_ = {model.graph, nodes, steady};
    const std::vector<Node> results = nodes;
    for (const Node node : model.graph.needed_for(results)) {
      if (model.graph[node].operation != Operation::variable) {
        continue;
      }
      const Index variable = model.graph[node].variable();
      const bool input = variable >= layout_.input(0) && variable < layout_.held(0);
      if (variable >= layout_.time() && (!input || model.delays.empty())) {
        continue;
      }
      const std::vector<Node> slopes = model.graph.derivatives(results, variable);
      require<FileError>(model.graph.size() <= most_terms, model.script.file,
                         " has, with its derivatives, more than the limit of ", most_terms,
                         " terms");
      for (Index row = 0; row < size_; ++row) {
        if (slopes[row] != Graph::zero) {
          slopes_.push_back({row, variable});
          nodes.push_back(slopes[row]);
        }
      }
    }
    with_slopes_ = {model.graph, nodes, steady};
  }

 private:
  friend class Evaluation;

  struct Slope {
    Index row;
    Index variable;
  };

  Layout layout_;
  Index size_;
  expression::Tape values_;
  expression::Tape with_slopes_;  ///< Its results go on with one for each of `slopes_`.
  std::vector<Slope> slopes_;
};

/// The parameters' values, and which of a bundle's lanes has the derivatives by each.
struct Seeds {
  std::vector<double> values;
  std::vector<Index> lane_of;  ///< 0 for none.
  Index lanes = 1;

  /// `wanted` holds positions among the parameters; those beyond them get a lane and no more.
  Seeds(std::span<const double> parameters, std::span<const Index> wanted)
      : values(parameters.begin(), parameters.end()), lane_of(parameters.size()) {
    for (const Index position : wanted) {
      if (position < std::ssize(lane_of)) {
        lane_of[position] = lanes;
      }
      ++lanes;
    }
  }
};

/// The working storage of a Function, for one thread. It refers to the function and the seeds.
class Evaluation {
 public:
  GREYFIT_LAZY Evaluation(const Function& function, const Seeds& seeds)
      : function_(function),
        seeds_(seeds),
        tape_(seeds.lanes > 1 ? function.with_slopes_ : function.values_),
        registers_(tape_.registers()) {
    take_parameters();
  }

  /// To be called when the seeds' values have changed.
  GREYFIT_LAZY void take_parameters() {
    std::ranges::copy(seeds_.values, registers_.begin());
    tape_.prepare(registers_.data());
  }

  GREYFIT_LAZY void operator()(const hybrid::Situation& at, hybrid::Bundle& results) {
    const Layout& layout = function_.layout_;
    const Index lanes = seeds_.lanes;
    double* const registers = registers_.data();
    registers[layout.time()] = at.time;
    for (Index k = 0; k < layout.states; ++k) {
      registers[layout.state(k)] = at.state[k * lanes];
    }
    for (Index k = 0; k < layout.inputs; ++k) {
      registers[layout.input(k)] = at.inputs[k * lanes];
    }
    std::ranges::copy(at.held, registers + layout.held(0));
    std::ranges::copy(at.sides, registers + layout.side(0));
    tape_.run(registers);
    results.assign(function_.size_ * lanes, 0.0);
    for (Index row = 0; row < function_.size_; ++row) {
      results[row * lanes] = registers[tape_.result(row)];
    }
    if (lanes > 1) {
      add_derivatives(at, results);
    }
  }

 private:
  GREYFIT_LAZY void add_derivatives(const hybrid::Situation& at, hybrid::Bundle& results) const {
    const Layout& layout = function_.layout_;
    const Index lanes = seeds_.lanes;
    const double* next_slope = registers_.data() + tape_.result(function_.size_);
    for (const auto& [row, variable] : function_.slopes_) {
      const double slope = *next_slope++;
      double* const target = &results[row * lanes];
      if (variable >= layout.input(0)) {
        chain(target, slope, &at.inputs[(variable - layout.input(0)) * lanes]);
      } else if (variable >= layout.state(0)) {
        chain(target, slope, &at.state[(variable - layout.state(0)) * lanes]);
      } else if (const Index lane = seeds_.lane_of[variable]; lane > 0) {
        target[lane] += slope;
      }
    }
  }

  /// As in Dual, what has no effect on a variable has none through an infinite slope.
  GREYFIT_LAZY void chain(double* target, double slope, const double* source) const {
    const Index count = seeds_.lanes - 1;
    auto derivatives = Eigen::ArrayXd::Map(target + 1, count);
    const auto of_variable = Eigen::ArrayXd::Map(source + 1, count);
    if (std::isfinite(slope)) [[likely]] {
      derivatives += slope * of_variable;
    } else {
      derivatives += (of_variable == 0).select(0, slope * of_variable);
    }
  }

  const Function& function_;
  const Seeds& seeds_;
  const expression::Tape& tape_;
  std::vector<double> registers_;
};

}  // namespace greyfit::detail::equations
